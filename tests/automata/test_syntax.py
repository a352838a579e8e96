"""Whole patterns against Python's `re` and node's RegExp, and what the parser refuses."""

# ruff: noqa: SIM905

import json
import os
import random
import re
import shutil
import subprocess
import warnings
from itertools import product

import pytest

import tokenseam as ts
from tokenseam.automata import lookaround
from tokenseam.automata.dialects import DIALECTS
from tokenseam.automata.expression import ANY_TEXT, Operator
from tokenseam.automata.language import matches
from tokenseam.automata.syntax import parse, parse_search

SCALE = 40 if os.environ.get("TOKENSEAM_EXHAUSTIVE") else 1
TEXTS = ["".join(chars) for size in range(4) for chars in product("abA \n", repeat=size)]
ATOMS = [*"aaabbA .", "ab", "[ab]", "[^a]", r"\w", r"\W", r"\s", r"\n", "é", ""]
ANCHORS = ["^", "$", r"\b", r"\B"]
COUNTS = ["*", "+", "?", "{2}", "{0,2}", "{1,}", "{2,3}"]
SCRAPS = [
    *r"ab01()[]{}|*+?^$.-,:=!<>#\\ ",
    *r"\d \b \x4 \0 \1 (? (?: (?i) (?x) [^ {1, \u0061".split(),
]


def random_pattern(rng, python, depth=3):
    def part():
        return random_pattern(rng, python, depth - 1)

    roll = rng.random()
    if depth == 0 or roll < 0.15:
        anchors = ANCHORS + [r"\A", r"\Z"] * python
        return rng.choice(anchors if rng.random() < 0.2 else ATOMS)
    if roll < 0.45:
        return "".join(part() for _ in range(rng.randint(2, 3)))
    if roll < 0.6:
        return f"({part()}|{part()})"
    if roll < 0.8:
        return f"(?:{part()}){rng.choice(COUNTS)}{rng.choice(['', '', '?', '+' * python])}"
    groups = ["?=", "?!", "?<=", "?<!"] + ["?>", "?>", "?i:", "?s:", "?m:"] * python
    return f"({rng.choice(groups)}{part()})"


def some_texts(rng, count, letters="aabbA \né"):
    longer = ["".join(rng.choices(letters, k=rng.randint(1, 7))) for _ in range(count)]
    return TEXTS[:6] + rng.sample(TEXTS, count) + longer


def compiled_by_re(pattern):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return re.compile(pattern)
        except re.error:
            return None


def is_limitation(error):
    return re.search("atomic group|looks ahead from|not regular", str(error))


@pytest.mark.law
def test_patterns_match_as_in_re():
    rng = random.Random(2)
    compared = 0
    for _ in range(250 * SCALE):
        # `re` can lose track of a capturing group in a possessive repeat, so none captures.
        pattern = re.sub(r"\((?!\?)", "(?:", random_pattern(rng, python=True))
        if (reference := compiled_by_re(pattern)) is None:
            continue
        try:
            whole, anywhere = parse(pattern), parse_search(pattern, "python")
        except ts.ConstraintError as error:
            assert is_limitation(error)
            continue
        compared += 1
        for text in some_texts(rng, 8 if SCALE == 1 else 40):
            assert matches(whole, text) == bool(reference.fullmatch(text)), (pattern, text)
            assert matches(anywhere, text) == bool(reference.search(text)), (pattern, text)
    assert compared > 150 * SCALE


def scrap_texts(rng, pattern):
    picked = ["".join(char for char in pattern if rng.random() < 0.5) for _ in range(20)]
    return [pattern, "", *pattern, *picked, *some_texts(rng, 5, "ab01\0\1\b")]


def test_odd_syntax_is_read_as_in_re():
    rng = random.Random(3)
    for _ in range(4000 * SCALE):
        pattern = "".join(rng.choices(SCRAPS, k=rng.randint(1, 7)))
        reference = compiled_by_re(pattern)
        try:
            tree = parse(pattern)
        except ts.ConstraintError as error:
            assert reference is None or is_limitation(error), pattern
            continue
        assert reference is not None or re.search(r"\(\?<|#.*\\$", pattern), pattern
        for text in scrap_texts(rng, pattern) if reference else ():
            assert matches(tree, text) == bool(reference.fullmatch(text)), (pattern, text)


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_patterns_match_as_in_node():
    rng = random.Random(4)
    jobs = [
        (
            random_pattern(rng, python=False),
            rng.choice(["", "", "i", "m", "s"]),
            some_texts(rng, 12),
        )
        for _ in range(500 * SCALE)
    ]
    for _ in range(3000 * SCALE):
        pattern = "".join(rng.choices(SCRAPS, k=rng.randint(1, 7)))
        jobs.append((pattern, "", scrap_texts(rng, pattern)))
    script = """const jobs = JSON.parse(require("fs").readFileSync(0, "utf8"));
    console.log(JSON.stringify(jobs.map(([source, flags, texts]) => {
      try { const regex = RegExp(source, flags); return texts.map((text) => regex.test(text)); }
      catch { return null; } })))"""
    answers = json.loads(
        subprocess.check_output(["node", "-e", script], input=json.dumps(jobs).encode())
    )
    for (pattern, flags, texts), expected in zip(jobs, answers, strict=True):
        if expected is None:
            continue
        try:
            tree = parse_search(pattern, "ecma", flags)
        except ts.ConstraintError as error:
            assert is_limitation(error), pattern
            continue
        assert [matches(tree, text) for text in texts] == expected, (pattern, flags)


@pytest.mark.parametrize(
    ("dialect", "pattern", "good", "bad"),
    [
        ("python", r"(?x) a b+ # note", "abb", "a b"),
        ("python", r"(?P<word>\p{Lu})\N{SNOWMAN}\101", "É☃A", "é☃A"),
        ("python", r"(?i)straße(?-i:x)", "STRAẞEx", "STRASSEx"),
        ("python", r"(?a:\w)\w", "aé", "éa"),
        ("python", r"a*+a|b", "b", "aa"),
        ("python", r"(?>a|ab)c", "ac", "abc"),
        ("python", r"\d{1,5000}+x", "1" * 5000 + "x", "1" * 5001 + "x"),
        ("python", r".*(?<=\bcat\b)", "a cat", "scat"),
        ("ecma", r"\uD83D\uDE00\u{1F600}.", "😀😀😀", "😀😀\u2028"),
        ("ecma", r"[\w-.]+\-\_\d", "a-.-_1", "a-.-_٣"),
        ("ecma", r"a{,2}", "a{,2}", "aa"),
        ("ecma", r"(?i)(?<x>a)", "A", "b"),
    ],
)
def test_examples(dialect, pattern, good, bad):
    tree = parse(pattern, dialect)
    assert matches(tree, good)
    assert not matches(tree, bad)


def nodes(tree):
    yield tree
    for part in tree.parts:
        yield from nodes(part)


@pytest.mark.parametrize("pattern", ["^[a-z]+$", "^a$|^b+$", "(^a|^b)(c$|d$)", r"^(?=.*\d)\w+$"])
def test_anchors_at_the_edges_leave_no_look_around(pattern):
    for tree in parse(pattern), parse_search(pattern):
        assert not {Operator.AHEAD, Operator.BEHIND} & {node.operator for node in nodes(tree)}
        assert "(?=" in pattern or ANY_TEXT not in nodes(tree)


def test_split_dialects_keep_priority():
    first, second, end = parse(r"ab|a{1,3}+|$", "rust").parts
    assert (first.words, second.operator, end) == (("ab",), Operator.ATOMIC, lookaround.END)
    outer = parse(r"a{1,3}+", "oniguruma")
    assert (outer.low, outer.high, outer.parts[0].high) == (1, -1, 3)
    assert parse("a{2}?", "oniguruma").low == 0
    assert parse("a++", "oniguruma").operator is Operator.ATOMIC
    assert parse("a+?", "rust").lazy
    assert not parse("(?U)a+?", "rust").lazy


@pytest.mark.parametrize(
    ("dialect", "pattern", "message"),
    [
        ("python", r"(a)\1", "column 4 .*not regular"),
        ("python", r"(?P<a>x)(?P=a)", "column 9 .*not regular"),
        ("python", r"(a)?(?(1)b)", "column 5 .*not regular"),
        ("python", "ab(c", r"column 3 .*never closed"),
        ("python", "(?x)a\n [z-a]", "line 2, column 3 .*backwards"),
        ("python", r"x\p{Klingon}", "column 2 .*unknown property"),
        ("python", "a(?i)", "column 2 .*flags must open"),
        ("python", "(?:a?)*+", "column 7 .*atomic"),
        ("python", r"(?<=a(?=b).)", "column 1 .*looks ahead"),
        ("ecma", r"\1(a)", "column 1 .*not regular"),
        ("ecma", r"a\Z", r"column 2 .*no escape \\Z"),
        ("oniguruma", "(?i:ss)", "folds to one character"),
    ],
)
def test_refusals_name_the_column(dialect, pattern, message):
    with pytest.raises(ts.ConstraintError, match=re.compile(message, re.DOTALL)):
        parse(pattern, dialect)


@pytest.mark.parametrize(
    "pattern",
    ["(" * 5000, "a{99999999999999999999}", "a" * 1_000_001],
    ids=["nesting", "count", "length"],
)
def test_limits(pattern):
    with pytest.raises(ts.LimitError):
        parse(pattern)


def test_any_input_parses_or_is_refused():
    rng = random.Random(5)
    scraps = [
        *SCRAPS,
        *r"\p{ \N{ \x{ \u{ \U \c \k< [: :] && -- ~~ (?P< (?# L ß".split(),
        "\ud800",
        "\0",
    ]
    refused = 0
    for _ in range(3000 * SCALE):
        pattern = "".join(rng.choices(scraps, k=rng.randint(1, 9)))
        for dialect in DIALECTS:
            try:
                parse(pattern, dialect)
            except ts.Error as error:
                refused += 1
                assert "column" in str(error)
    assert 0 < refused < 12000 * SCALE
