"""Regexes, schemas and grammars that are ill-formed, or merely odd."""

import json
import random
from pathlib import Path

import pytest

import tokenseam as ts
from tests.formats.samples import rounds
from tests.release.fuzzing import ODD_NUMBERS, ODD_VALUES, outcomes, spliced, walk

EXAMPLES = Path(__file__).parents[2] / "examples"
COUNTS = [str(number) for number in ODD_NUMBERS] + ["9" * 5000, "²", "٣"]
CHARACTERS = [*"ab01 -^$.|*+?()[]{},\\/\"'#:<>!=&~\n\r\t\0é終😊\ud800\ufeff\U0010ffff"]
SYNTAX = r"""
    (?: (?= (?! (?<= (?<! (?> (?P<n> (?P=n) (?<n> (?# (?(1) (?i) (?x) (?a) (?-i: (?ms: *?
    \b \B \A \Z \z \d \W \s \1 \0 \777 \x \x4 \xff \u \ud800 \U00110000 \UFFFFFFFF \u{
    \p \p{ \p{L} \P{Han} \p{^L} \p{sc=} \N{ \N{DASH} \N{SPACE} \c \k< [^ [:alpha:] && --
    \x{FFFFFFFFFF} \u{110000} {2,1} {,3} ++ [z-a] [\d-a] [^\s\S] \R \h \G \K \Q \E
"""
REGEX_WORDS = [
    *CHARACTERS,
    *(f"{{{count}{end}}}" for count in COUNTS for end in ("", ",")),
    *SYNTAX.split(),
]
REGEXES = [
    r"(?i)[a-f\d]{2,4}(-\w+)*",
    r"^(?=.*\d)(?!ab).{3,}$",
    r"(?x) \b(?P<word> a | \p{Han}+? ) (?<=a) # note",
    r"(?:\x41|\u00e9|[^\]\n]){0,3}\.?",
]
GRAMMAR_WORDS = [*REGEX_WORDS, '""', '"a"', r'"\x"', r'"\u12"']
GRAMMAR_WORDS += ["<think>", "<end>", "!<think>", "<[", "]>", "<[3-1]>"]
GRAMMAR_WORDS += [f"<[{count}]>" for count in COUNTS] + [f"<[0-{count}]>" for count in COUNTS]
WORDS = {
    "gbnf": [*GRAMMAR_WORDS, "::=", " root ", "\nroot ::= ", "\na ::= a ", " a "],
    "lark": [
        *GRAMMAR_WORDS,
        *(f"~{count}" for count in COUNTS),
        *(f"\n%{word} " for word in ("ignore", "import", "extend", "override", "declare", "x")),
        *(" start ", " A ", "\nA: A ", "\nt{x}: t{t{x}}", " t{A} ", "..", "->", ".2", '"i', "/i"),
        *("common.", "common.WS", " //", "/a*/", "/\\b/", "/(?<!a)/", "/a*?/"),
    ],
}
GRAMMARS = {
    "gbnf": ['root ::= ("a" [^b-d\\n]{1,3} | <think> a)*\na ::= "(" a? ")" . # note\n'],
    "lark": [
        'start: t{A}+ ["b"i] -> x\nt{x}: x ("," x)~1..2 | "(" start ")"\n'
        'A.2: /a\\b/i | "0".."9" B\n'
        "B: /x*?y/\n%import common (WS, INT)\n%ignore WS\n%extend A: INT\n"
    ],
}

SCHEMA_KEYWORDS = ["items", "additionalItems", "contains", "unevaluatedItems", "not", "if", "then"]
SCHEMA_KEYWORDS += ["else", "additionalProperties", "propertyNames", "unevaluatedProperties"]
LIST_KEYWORDS = ["allOf", "anyOf", "oneOf", "prefixItems", "items"]
MAP_KEYWORDS = ["properties", "patternProperties", "$defs", "dependentSchemas", "dependencies"]
NUMBER_KEYWORDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]
NUMBER_KEYWORDS += [
    side + counted
    for side in ("min", "max")
    for counted in ("Length", "Items", "Properties", "Contains")
]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
REFERENCES = ["#", "#/$defs/a", "#/properties/a", "#/allOf/0", "#/allOf/²", "#a", "#/%ff~2", "//["]
OTHER_KEYWORDS = {
    "type": [*TYPES, TYPES[:3], TYPES[4:]],
    "enum": [[1, "a", None], [[1], {"a": 1.0}], ODD_VALUES],
    "const": ODD_VALUES,
    "required": [["a"], ["a", "b"], ["\ud800"]],
    "dependentRequired": [{"a": ["b"]}],
    "pattern": ["^a+$", "b", "\\d{2}", "(", "^$"],
    "format": ["date", "uuid", "ipv4", "other"],
    "uniqueItems": [True],
    "$schema": [
        "http://json-schema.org/draft-04/schema#",
        "http://json-schema.org/draft-07/schema",
    ],
    **dict.fromkeys(["$ref", "$dynamicRef", "$recursiveRef", "$id", "id"], REFERENCES),
    **dict.fromkeys(["$anchor", "$dynamicAnchor", "$recursiveAnchor"], ("a", True)),
    **dict.fromkeys(NUMBER_KEYWORDS, (0, 1, 2, 3, 10, 2.5)),
}
KEYWORDS = [*SCHEMA_KEYWORDS, *LIST_KEYWORDS, *MAP_KEYWORDS * 2, *OTHER_KEYWORDS, *["type"] * 5]


def random_schema(rng, depth=3):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice([True, False, {}, {"type": rng.choice(TYPES)}])
    return {key: random_value(key, rng, depth) for key in rng.sample(KEYWORDS, rng.randint(1, 4))}


def random_value(keyword, rng, depth):
    if rng.random() < (0.3 if keyword in NUMBER_KEYWORDS else 0.05):
        return rng.choice(ODD_VALUES)
    if keyword in OTHER_KEYWORDS:
        return rng.choice(OTHER_KEYWORDS[keyword])
    if keyword in MAP_KEYWORDS:
        return {key: random_schema(rng, depth - 1) for key in rng.sample(["a", "b", "^é", ""], 2)}
    if keyword in LIST_KEYWORDS and (keyword != "items" or rng.random() < 0.3):
        return [random_schema(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    return random_schema(rng, depth - 1)


def random_pattern(rng):
    if rng.random() < 0.5:
        return spliced(rng.choice(REGEXES), REGEX_WORDS, rng)
    return "".join(rng.choices(REGEX_WORDS, k=rng.randint(1, 5)))


def regex(rng):
    pattern = random_pattern(rng)
    walk(ts.regex(pattern), rng)


def schema_pattern(rng):
    pattern = random_pattern(rng)
    walk(ts.json_schema({"type": "string", "pattern": pattern}), rng)


def schema(rng):
    source = random_schema(rng)
    if rng.random() < 0.1:
        source = spliced(json.dumps(source), [*CHARACTERS, *COUNTS, "1e999", "\\ud800"], rng)
    walk(ts.json_schema(source, lenient=rng.random() < 0.3), rng, 20)


def grammar(syntax, rng):
    examples = [path.read_text(encoding="utf-8") for path in sorted(EXAMPLES.glob("*." + syntax))]
    source = spliced(rng.choice(GRAMMARS[syntax] * 6 + examples), WORDS[syntax], rng)
    walk(ts.grammar(source, syntax=syntax), rng)


def lark(rng):
    grammar("lark", rng)


def gbnf(rng):
    grammar("gbnf", rng)


CASES = [regex, schema_pattern, schema, lark, gbnf]


@pytest.mark.law
@pytest.mark.parametrize("count", rounds(60, 20_000))
@pytest.mark.parametrize("case", CASES)
def test_a_constraint_works_or_is_refused(case, count):
    assert outcomes(case, random.Random(0), count) == {"works", "refused"}
