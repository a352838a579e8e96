"""What the corpus and the random schemas leave out: drafts, spellings, layouts, refusals."""

import json
from collections import OrderedDict

import pytest

import tokenseam as ts
from tests.schema.judging import acceptor, byte_tokenizer

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
INTEGER = {"type": "integer"}
PAIR = {"properties": {"a": INTEGER, "b": INTEGER}}
TREE_2019 = {
    "$schema": DRAFT_2019,
    "$id": "https://example.com/strict",
    "$recursiveAnchor": True,
    "$ref": "tree",
    "unevaluatedProperties": False,
    "$defs": {
        "tree": {
            "$id": "tree",
            "$recursiveAnchor": True,
            "properties": {"next": {"$recursiveRef": "#"}},
        }
    },
}

# A schema, texts that it accepts, and texts that it does not.
CASES = [
    ({"enum": ["é"]}, ['"é"'], ['"e"']),
    ({"type": "string"}, ['"\\t"', '"\\ud83d\\ude0a😊"'], ['"\t"', '"\\ud83d"', ' ""', '"" ']),
    ({"type": "string", "pattern": "b"}, ['"abc"', '"\\u0062"'], ['"ac"']),
    ({"type": "string", "pattern": "^\\d$"}, ['"1"'], ['"٣"', '"1\\n"']),
    ({"minLength": 2, "maxLength": 2}, ['"😊\\ud83d\\ude0a"'], ['"\\ud83d\\ude0a"', '"abc"']),
    ({"pattern": "^a+$", "maxLength": 2}, ['"aa"'], ['"aaa"']),
    ({"type": "string", "maxLength": 10**30}, ['"a"'], ["1"]),
    ({"type": "integer", "multipleOf": 5}, ["-35", "0"], ["7", "05"]),
    ({"not": {"const": 1}}, ["2", "1.5", '"1"'], ["1", "1.0", "1e0", "1.00000000000000000001"]),
    ({"not": {"const": "a"}}, ['"b"'], ['"a"', '"\\u0061"']),
    ({"not": INTEGER}, ["0.5"], ["1.0", "1e2", "9007199254740992.5"]),
    ({"not": {"const": {"a": 1, "b": 2}}}, ['{"a":1}'], ['{"a":1,"b":2}', '{"b":2,"a":1}']),
    (PAIR, ['{"a":1,"b":2}', '{"c":0,"a":1,"d":0}'], ['{"b":2,"a":1}', '{"a":1,"a":1}']),
    (PAIR, ['{"\\u0063":"x"}'], ['{"\\u0061":"x"}']),
    (PAIR | {"required": ["a"]}, ['{"a":1,"c":0,"b":2}'], ['{"c":0,"a":1}']),
    (PAIR | {"minProperties": 2}, ['{"a":1,"c":0}'], ['{"c":0,"c":0}']),
    ({"not": {"additionalProperties": INTEGER}}, ['{"a":1,"b":""}'], ['{"a":"","a":1}']),
    ({"properties": {"\ud800": INTEGER}, "required": ["\ud800"]}, ['{"\\ud800":1}'], ["{}"]),
    ({"items": {"enum": [1, True, "a"]}, "uniqueItems": True}, ['["a",1,true]'], ["[1,true,1]"]),
    ({"uniqueItems": True, "maxItems": 1}, ["[{}]"], ["[1,2]"]),
    ({"items": {"type": "boolean"}, "not": {"uniqueItems": True}}, ["[true,true]"], ["[true]"]),
    ({"contains": INTEGER, "maxItems": 500}, ['["",1,""]'], ['[""]', "[]"]),
    ({"$schema": DRAFT_4, "minimum": 1, "exclusiveMinimum": True}, ["1.5"], ["1"]),
    ({"$schema": DRAFT_4, "items": [INTEGER], "additionalItems": False}, ["[1]"], ["[1,2]"]),
    ({"$schema": DRAFT_4, "dependencies": {"a": ["b"]}}, ['{"b":1}'], ['{"a":1}']),
    (
        {
            "$schema": DRAFT_4,
            "not": {"id": "#x", "type": "null"},
            "anyOf": [{"not": {"$ref": "#x"}}],
        },
        ["1"],
        ["null"],
    ),
    (
        {"$schema": DRAFT_7, "$ref": "#/$defs/a", "maximum": 0, "$defs": {"a": INTEGER}},
        ["1"],
        ['""'],
    ),
    ({"$ref": "#/$defs/a", "maximum": 0, "$defs": {"a": INTEGER}}, ["0"], ["1"]),
    (TREE_2019, ['{"next":{"next":{}}}'], ['{"next":{"other":1}}']),
    (OrderedDict(properties=OrderedDict(a=INTEGER), required=("a",)), ['{"a":1}'], ["{}"]),
    ({"format": "no-such-format"}, ['"anything"'], []),
    ('\ufeff{\r\n"type": "null"\r\n}\r\n', ["null"], ["1"]),
    ('{"type": "null"}'.encode("utf-16"), ["null"], ["1"]),
    (True, ['[{"a":[1e5,null]}]'], ["[1,]", "01", "NaN"]),
]


@pytest.mark.parametrize(("schema", "accepted", "rejected"), CASES)
def test_texts(schema, accepted, rejected):
    accepts = acceptor(schema)
    assert [text for text in accepted + rejected if accepts(text)] == accepted


VALUE = {"a": [1, {"b": None, "c": []}, {}], "d": "x"}
SHAPED = {"properties": {"a": {"prefixItems": [INTEGER], "items": {"required": []}}}}
LAYOUTS = [
    ({"whitespace": "compact"}, {"separators": (",", ":")}),
    ({"whitespace": "spaced"}, {}),
    ({"indent": 0}, {"indent": 0}),
    ({"indent": 2}, {"indent": 2}),
    ({"indent": 4}, {"indent": 4}),
]


@pytest.mark.parametrize("schema", [True, SHAPED, {"const": VALUE}])
def test_each_layout_allows_one_text_and_the_default_allows_all(schema):
    texts = [json.dumps(VALUE, **style) for _, style in LAYOUTS]
    for (options, _), text in zip(LAYOUTS, texts, strict=True):
        assert list(filter(acceptor(schema, **options), texts)) == [text]
    texts += [json.dumps(VALUE, indent="\t", separators=(" ,", " : ")).replace("\n", "\r\n")]
    assert all(map(acceptor(schema), texts))


@pytest.mark.parametrize("padding", [b" \n", b"\n ", b"\t\r\n"])
def test_a_model_that_prefers_whitespace_still_finishes(padding):
    schema = {"type": "object", "properties": {"a": {"const": 1}}, "required": ["a"]}
    matcher = ts.Matcher(byte_tokenizer(), ts.json_schema(schema))
    for _ in range(120):
        any(map(matcher.advance, padding + b'}{a":1'))
    assert matcher.is_complete


REFUSED = [
    (
        {"properties": {"a/b": {"uniqueItems": True}}},
        "#/properties/a~1b/uniqueItems",
        '{"a/b":[1,1]}',
    ),
    ({"items": {"pattern": "(a)\\1"}}, "#/items/pattern", '["b"]'),
    ({"not": {"pattern": "("}}, "#/not/pattern", '"b"'),
    ({"anyOf": [{"$ref": "https://example.com/a.json"}]}, "#/anyOf/0/$ref", "1"),
    ({"not": {"$ref": "#/nowhere"}}, "#/not/$ref", "1"),
    ({"minProperties": 3}, "#/minProperties", '{"a":1}'),
    ({"multipleOf": 1234567}, "#/multipleOf", "1"),
    (
        {"patternProperties": {"(": True}, "additionalProperties": False},
        "#/patternProperties/(",
        '{"a":1}',
    ),
    ({"properties": {"a": {"required": True}}}, "#/properties/a/required", '{"a":{}}'),
    ({"properties": {"a": "string"}}, "#/properties/a", '{"a":1}'),
    ({"type": "str"}, "#/type", "1"),
    ({"minimum": "3"}, "#/minimum", "1"),
    ({"maxLength": -1}, "#/maxLength", '"a"'),
    ({"const": float("nan")}, "#/const", "1"),
]


@pytest.mark.parametrize(("schema", "pointer", "text"), REFUSED)
def test_what_is_not_enforced_is_named(schema, pointer, text):
    with pytest.raises(ts.ConstraintError) as raised:
        ts.json_schema(schema)
    assert f" {pointer}: " in str(raised.value)
    (note,) = ts.json_schema(schema, lenient=True).not_enforced
    assert note.startswith(f"{pointer}: ")
    assert acceptor(schema, lenient=True)(text)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (False, "no value"),
        ({"type": "integer", "minimum": 0.1, "maximum": 0.9}, "no value"),
        ({"allOf": [{"$ref": "#"}]}, "refers to itself"),
        ({"$ref": "#"}, "refers to itself"),
        ({"$schema": "http://json-schema.org/draft-03/schema#"}, "draft 3"),
        ('{"type":\n}', "line 2 column 1"),
        ("[]", "must be an object"),
        (3, "not a schema"),
    ],
)
def test_errors_that_lenience_does_not_lift(schema, message):
    with pytest.raises(ts.Error, match=message):
        ts.json_schema(schema, lenient=True)


@pytest.mark.parametrize(
    "options", [{"whitespace": "none"}, {"indent": -1}, {"indent": 2, "whitespace": "compact"}]
)
def test_bad_layouts(options):
    with pytest.raises(ts.ArgumentError):
        ts.json_schema({}, **options)


def test_parse_gives_the_value_of_a_complete_text():
    constraint = ts.json_schema(PAIR)
    assert constraint.parse('{"a": 1}') == {"a": 1}
    with pytest.raises(ts.ConstraintError):
        constraint.parse('{"a": 1')
