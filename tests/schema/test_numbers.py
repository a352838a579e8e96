"""Number texts against exact arithmetic, both as written and as a parser reads them."""

import json
import operator
import random
from fractions import Fraction
from math import inf, nextafter

import pytest

import tokenseam as ts
from tests.schema.judging import byte_tokenizer, random_text

pytestmark = pytest.mark.law

EDGES = [0, 1, -1, 7, 10, 99, 100, 255, -128, 0.1, 0.25, -2.5, 1e-7, 0.003, 19.99, 1.5e20, 1e23]
EDGES += [2**63 - 1, -(2**63), 2**53 + 1, 1.7976931348623157e308, 5e-324]
TESTS = {
    "minimum": operator.ge,
    "exclusiveMinimum": operator.gt,
    "maximum": operator.le,
    "exclusiveMaximum": operator.lt,
    "multipleOf": lambda value, step: Fraction(str(value)) % Fraction(str(step)) == 0,
}


def is_valid(schema, value, read=lambda bound: bound):
    if schema["type"] == "integer" and value != int(value):
        return False
    return all(test(value, read(schema[key])) for key, test in TESTS.items() if key in schema)


def samples(schema, rng):
    for edge in [value for value in schema.values() if not isinstance(value, str)] + [0]:
        yield from (edge, nextafter(edge, inf), nextafter(edge, -inf), edge * 3, edge / 10)
        yield from (int(edge) + step for step in (-10, -1, 0, 1, 10))
        yield from (round(edge + rng.uniform(-2, 2), places) for places in (0, 1, 2, 3))


def test_bounds_and_steps(request):
    rng = random.Random(0)
    accepted = 0
    for _ in range(12 if request.config.getoption("--uncompiled") else 250):
        low, high = sorted(rng.sample(EDGES, 2))
        schema = {"type": rng.choice(["number", "number", "integer"])}
        if rng.random() < 0.8:
            schema[rng.choice(["minimum", "exclusiveMinimum"])] = low
        if rng.random() < 0.7 or len(schema) == 1:
            schema[rng.choice(["maximum", "exclusiveMaximum"])] = high
        if rng.random() < 0.3:
            schema["multipleOf"] = rng.choice([1, 3, 20, 0.01, 0.25, 2.5])
        values = [value for value in samples(schema, rng) if abs(value) != inf]
        # Those that have a spelling for certain.
        plain = [
            value
            for value in values
            if is_valid(schema, value)
            and (1e-300 < abs(value) < 2**53 or repr(value) in ("0", "0.0"))
            and (schema["type"] == "number" or isinstance(value, int))
            and ("multipleOf" not in schema or (len(repr(value)) < 16 and "e" not in repr(value)))
        ]
        try:
            matcher = ts.Matcher(byte_tokenizer(), ts.json_schema(schema))
        except ts.ConstraintError:
            assert not plain, schema
            continue
        for value in values:
            if matcher.accepts_text(repr(value)):
                accepted += 1
                assert is_valid(schema, value), (schema, value)
            else:
                assert repr(value) not in map(repr, plain), (schema, value)
        for text in filter(None, (random_text(matcher, rng) for _ in range(5))):
            assert is_valid(schema, json.loads(text)), (schema, text)
            assert is_valid(schema, Fraction(text), lambda bound: Fraction(str(bound))), text
    assert accepted
