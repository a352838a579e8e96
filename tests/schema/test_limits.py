"""Large, deep, exploding and ill-formed schemas work or get an error of ours."""

import copy
import random

import pytest

import tokenseam as ts
from tests.schema.judging import acceptor
from tests.schema.test_algebra import random_schema


def nested(wrap, depth):
    schema = {"type": "null"}
    for _ in range(depth):
        schema = wrap(schema)
    return schema


@pytest.mark.parametrize("depth", [500, 5000])
def test_deep_values(depth):
    arrays = acceptor(nested(lambda inner: {"type": "array", "items": inner}, depth))
    assert arrays("[" * depth + "null" + "]" * depth)
    assert not arrays("[" * depth + "true" + "]" * depth)
    objects = acceptor(nested(lambda inner: {"properties": {"a": inner}, "required": ["a"]}, depth))
    assert objects('{"a":' * depth + "null" + "}" * depth)
    assert not objects('{"a":' * depth + "true" + "}" * depth)


@pytest.mark.parametrize("keyword", ["allOf", "anyOf", "oneOf"])
def test_deep_combinators(keyword):
    assert acceptor(nested(lambda inner: {keyword: [inner]}, 100))("null")
    with pytest.raises(ts.LimitError, match=f"#/{keyword}/0/"):
        ts.json_schema(nested(lambda inner: {keyword: [inner]}, 500))


def test_a_subschema_that_is_used_twice_is_read_once():
    accepts = acceptor(nested(lambda inner: {"prefixItems": [inner, inner]}, 200))
    assert accepts("[[[],[]],[]]")


def test_exploding_combinators():
    choices = [
        {
            "anyOf": [
                {"patternProperties": {f"^a{n}$": False}},
                {"patternProperties": {f"^b{n}$": False}},
            ]
        }
        for n in range(40)
    ]
    with pytest.raises(ts.LimitError, match="too many cases"):
        ts.json_schema({"properties": {"x": {"allOf": choices}}})


def test_wide_schemas():
    names = [f"name {number}" for number in range(20_000)]
    for schema in ({"enum": names}, {"oneOf": [{"const": name} for name in names]}):
        accepts = acceptor(schema)
        assert accepts('"name 19999"')
        assert not accepts('"name 20000"')
    accepts = acceptor({"properties": {name: {"type": "null"} for name in names[:3000]}})
    assert accepts('{"name 5":null,"name 2999":null}')
    assert not accepts('{"name 2999":1}')


def test_many_conditions_on_one_key():
    cases = [
        {"if": {"properties": {"kind": {"const": n}}}, "then": {"required": [f"a{n}"]}}
        for n in range(40)
    ]
    accepts = acceptor({"properties": {"kind": {}}, "required": ["kind"], "allOf": cases})
    assert accepts('{"kind":7,"a7":0}')
    assert not accepts('{"kind":7,"a8":0}')


JUNK = [None, True, -1, 1.5, 10**400, float("inf"), "", "#", "#/a/0", "//[", [], [[]], [None], {}]
JUNK += [{1: 2}, {"a": None}, b"a", {"a"}, "\ud800"]
EXTRA = ["$id", "$schema", "$ref", "$dynamicRef", "$anchor", "format", "dependencies", "type"]


def test_damaged_schemas():
    rng = random.Random(0)
    refused = 0
    for _ in range(1500):
        schema = {"allOf": [random_schema(rng, 2)]}
        places = [schema]
        for place in places:
            parts = place.values() if isinstance(place, dict) else place
            places += [part for part in parts if part and isinstance(part, (dict, list))]
        for place in rng.sample(places, 2):
            keys = [*place, rng.choice(EXTRA)] if isinstance(place, dict) else range(len(place))
            place[rng.choice(keys)] = copy.copy(rng.choice(JUNK))
        try:
            ts.json_schema(schema, lenient=rng.random() < 0.5)
        except ts.Error:
            refused += 1
    assert 200 < refused < 1300


def test_many_independent_conditions():
    properties = {f"{name}{n}": {} for n in range(30) for name in "ab"}
    cases = [
        {"if": {"required": [f"a{n}"]}, "then": {"properties": {f"b{n}": {"type": "null"}}}}
        for n in range(30)
    ]
    accepts = acceptor({"type": "object", "properties": properties, "allOf": cases})
    assert accepts('{"a0":1,"b0":null,"b20":1,"a29":1,"b29":null}')
    assert not accepts('{"a0":1,"b0":null,"a29":1,"b29":1}')
