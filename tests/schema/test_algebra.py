"""Random schemas of every keyword, against the `jsonschema` package."""

import json
import os
import random
from itertools import permutations, product

import pytest

import tokenseam as ts
from tests.schema.judging import byte_tokenizer, dumps, random_text, validator

pytestmark = pytest.mark.law

KEYS = ["a", "b", "ab"]
SCALARS = [None, True, False, 0, 1, 2, 3, -1, 1.5, "", "a", "b", "ab", "é😊"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
PATTERNS = ["a", "^a$", "b$", "^[ab]*$", "^.$"]


def random_value(rng, depth=2):
    kind = rng.randrange(4) if depth else 0
    if kind < 2 - (depth == 2):
        return rng.choice(SCALARS)
    if kind == 2:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    keys = rng.sample([*KEYS, "c"], rng.randrange(4 if depth == 2 else 3))
    return {key: random_value(rng, depth - 1) for key in keys}


def random_schema(rng, depth, is_child=False):
    if rng.random() < 0.08:
        return rng.random() < 0.6

    def same():
        return random_schema(rng, depth - 1, is_child)

    def child():
        return random_schema(rng, depth - 1, True)

    def some(make):
        return [make() for _ in range(rng.randint(1, 3))]

    def keys():
        return rng.sample(KEYS, rng.randint(1, 2))

    def small():
        return rng.randrange(3)

    makers = {
        "type": lambda: rng.choice([rng.choice(TYPES), rng.sample(TYPES, 3)]),
        "enum": lambda: some(lambda: random_value(rng, small() // 2)),
        "const": lambda: random_value(rng, small() // 2),
        "multipleOf": lambda: rng.choice([2, 3, 0.5, 1]),
        "pattern": lambda: rng.choice(PATTERNS),
        "required": keys,
        "dependentRequired": lambda: {key: keys() for key in keys()},
        "uniqueItems": lambda: True,
    }
    for keyword in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"):
        makers[keyword] = lambda: rng.choice([-1, 0, 1, 1.5, 2])
    for size in ("Length", "Items", "Properties"):
        makers[f"min{size}"] = makers[f"max{size}"] = small
    if is_child:
        makers["$ref"] = lambda: "#"
    nesting = {
        **dict.fromkeys(("allOf", "anyOf", "oneOf"), lambda: some(same)),
        **dict.fromkeys(("not", "if"), same),
        **dict.fromkeys(("items", "contains", "additionalProperties"), child),
        **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties"), child),
        "prefixItems": lambda: some(child),
        "properties": lambda: {key: child() for key in keys()},
        "patternProperties": lambda: {rng.choice(PATTERNS): child()},
        "propertyNames": lambda: random_schema(rng, 0),
        "dependentSchemas": lambda: {rng.choice(KEYS): same()},
    }
    schema = {}
    for _ in range(rng.randint(1, 3)):
        source = nesting if depth and rng.random() < 0.7 else makers
        keyword = rng.choice([*source, "type", "required"] if source is makers else list(source))
        schema[keyword] = source[keyword]()
    if "if" in schema:
        schema |= {keyword: same() for keyword in ("then", "else") if rng.random() < 0.7}
    if "contains" in schema:
        schema |= {key: small() for key in ("minContains", "maxContains") if rng.random() < 0.4}
    return schema


def orderings(value):
    if isinstance(value, list):
        return [list(items) for items in product(*map(orderings, value))]
    if not isinstance(value, dict):
        return [value]
    return [
        dict(zip(keys, items, strict=True))
        for keys in permutations(value)
        for items in product(*[orderings(value[key]) for key in keys])
    ]


def has_few_keys(value):
    """Whether no object has two keys, which some schemas could not keep distinct."""
    if isinstance(value, dict):
        return len(value) < 2 and all(map(has_few_keys, value.values()))
    return not isinstance(value, list) or all(map(has_few_keys, value))


def check(seed):
    """Returns how many values were accepted, and how many valid ones were not."""
    rng = random.Random(seed)
    schema = random_schema(rng, rng.randint(1, 3))
    is_valid = validator(schema).is_valid
    values = SCALARS + [random_value(rng) for _ in range(25)]
    try:
        matcher = ts.Matcher(byte_tokenizer(), ts.json_schema(schema))
    except ts.Error as error:
        if "lenient" not in str(error) and not isinstance(error, ts.LimitError):
            assert not [v for v in values if has_few_keys(v) and is_valid(v)], (schema, error)
        return 0, 0
    accepted = missed = 0
    for value in values:
        is_accepted = any(matcher.accepts_text(dumps(each)) for each in orderings(value)[:50])
        if is_accepted != is_valid(value):
            assert not is_accepted and not has_few_keys(value), (schema, value)
            missed += 1
        accepted += is_accepted
    for _ in range(4):
        text = random_text(matcher, rng, 200)
        # Python's `$` also matches before a last newline, and its `.` matches other line ends.
        if text is not None and not any(end in text.lower() for end in ("\\n", "\\r", "\\u")):
            assert is_valid(json.loads(text)), (schema, text)
    return accepted, missed


def test_a_value_has_an_accepted_text_just_if_it_is_valid(request):
    count = 60 if request.config.getoption("--uncompiled") else 600
    if os.environ.get("TOKENSEAM_EXHAUSTIVE"):
        count = 20_000
    accepted, missed = map(sum, zip(*map(check, range(count)), strict=True))
    assert missed < accepted / 100
