"""Grammars against Lark's own Earley parser and a small recognizer, and their error messages."""

import json
import os
import random
from itertools import product
from pathlib import Path

import lark
import pytest

import tokenseam as ts
from tests.constraints.byte_model import accepts, byte_tokenizer, ids_of, random_text, takes
from tokenseam.constraints.grammars.terminals import LIBRARY

SCALE = 20 if os.environ.get("TOKENSEAM_EXHAUSTIVE") else 1
EXAMPLES = Path(__file__).parents[2] / "examples"


def texts(letters, longest):
    return ["".join(one) for size in range(longest + 1) for one in product(letters, repeat=size)]


def parses(parser, text):
    try:
        parser.parse(text)
    except lark.UnexpectedInput:
        return False
    return True


def earley(source):
    return lark.Lark(source, lexer="dynamic_complete", ambiguity="forest")


def random_body(rng, depth=2):
    """A tree of ("text", s), ("class", s), ("rule", n), ("all" | "any", parts), ("times", ...)."""
    roll = rng.random()
    if depth == 0 or roll < 0.15:
        return rng.choice(
            [("text", "a"), ("text", "b"), ("text", "ab"), ("class", "a-z"), ("class", "b-c")]
            + [("rule", rng.randrange(3))] * 4
        )
    parts = [random_body(rng, depth - 1) for _ in range(rng.randint(2, 3))]
    if roll < 0.8:
        return ("all" if roll < 0.5 else "any"), parts
    return "times", parts[0], *rng.choice([(0, 1), (0, 1), (0, None), (1, None), (2, 3)])


def written(body, syntax):
    kind, value = body[:2]
    if kind in ("all", "any"):
        return "(" + (" " if kind == "all" else " | ").join(written(x, syntax) for x in value) + ")"
    if kind == "times":
        counted = "~2..3" if syntax == "lark" else "{2,3}"
        mark = {(0, 1): "?", (0, None): "*", (1, None): "+"}.get(body[2:], counted)
        return f"({written(value, syntax)}){mark}"
    if kind == "class":
        return f"/[{value}]/" if syntax == "lark" else f"[{value}]"
    return f'"{value}"' if kind == "text" else f"r{value}"


def short_sentences(bodies, longest):
    """The sentences of rule 0 over "ab", as the least fixed point of the rules."""

    def joined(left, right):
        return {x + y for x in left for y in right if len(x + y) <= longest}

    def of(body):
        kind, value = body[:2]
        if kind == "any":
            return set().union(*map(of, value))
        if kind in ("all", "times"):
            low, high = body[2:] or (len(value), len(value))
            parts = map(of, value) if kind == "all" else [of(value)] * (high or longest + 1)
            prefixes = [{""}]
            for part in parts:
                prefixes.append(joined(prefixes[-1], part))
            return set().union(*prefixes[low:])
        return known[value] if kind == "rule" else {value} if kind == "text" else {value[0], "b"}

    known = [set() for _ in bodies]
    while (grown := [of(body) for body in bodies]) != known:
        known = grown
    return known[0]


@pytest.mark.law
@pytest.mark.parametrize("syntax", ["lark", "gbnf"])
def test_random_grammars_have_their_language(syntax):
    rng = random.Random(syntax)
    sign = ":" if syntax == "lark" else " ::="
    for _ in range(30 * SCALE):
        bodies = [("any", [random_body(rng), random_body(rng)]) for _ in range(3)]
        source = "\n".join(f"r{n}{sign} {written(body, syntax)}" for n, body in enumerate(bodies))
        if expected := short_sentences(bodies, 4):
            constraint = ts.grammar(source, syntax, start="r0")
            assert {text for text in texts("ab", 4) if accepts(constraint, text)} == expected, (
                source
            )


LARK_CASES = {
    "left recursion": ('start: start "a" | "b" |', "ab"),
    "ambiguity": ('start: start "+" start | "-" start | start "!" | "1"', "+-!1"),
    "mutual recursion": ('start: b "x" | "y"\nb: start "z" | start start', "xyz"),
    "palindromes": ('start: "a" start "a" | "b" start "b" | "a" | "b" |', "ab"),
    "templates": ('start: two{sep{"a", B}}\nsep{x, s}: x (s x)*\ntwo{x}: x x\nB: "b"', "ab"),
    "template as argument": ('start: use{two, "a"}\nuse{f, x}: f{x} "b"\ntwo{x}: x x', "ab"),
    "recursive template": ('start: n{"a"}\nn{x}: x | "(" n{x} ")"', "a()"),
    "counts and ranges": ('start: ("a".."b")~2..3 C~0..1\nC: "c"~2', "abc"),
    "modifiers": (
        '?start.2: _x -> one\n\n  // note\n  | y\n_x: "a"i # note\n!y: ["b"] "c"',
        "aAbc",
    ),
    "override and extend": ('start: A b\nA: "a"\nb: "b"\n%extend A: "c"\n%override b: "a"+', "abc"),
    "escapes": (r'start: "\"" | "\\" | "\x61\u0062" | "\a" | /\/+/', '"\\ab/'),
    "ignore": ('start: A ("," A)*\nA: /a+/\n%ignore " "', "a, "),
    "line comments": ('start: "a"+ "b"\n%ignore /#[^\\n]*/\n%ignore /\\s+/', "ab#\n"),
    "comments before line ends": ('start: ("a" "\\n")+\n%ignore /#.*/', "a#\n"),
    "lazy terminals": ('start: S "a"?\nS: "<" /.*?/ ">" | /x.+?x/', "<>ax"),
    "look-around": ('start: A "b" A\nA: /(?!aa)[ac]{2}|c(?<!a)c./', "abc"),
    "word boundaries": ('start: (/\\bab\\b/ | "a" | "-")+\n%ignore " "', "ab- "),
    "neighbours": ('start: (A | "1" | b)~2..3\nA: /0(?!1)|(?<=1)2(?=0)/\nb: A "2" |', "012"),
    "line anchors": ('start: (/^a/m | /b$/m | "\\n" | /c\\Z/)+', "abc\n"),
    "flags": ("start: /a . # note\n b/isx", "aAb\n"),
}


@pytest.mark.parametrize("name", LARK_CASES)
def test_lark_features_as_in_lark(name):
    source, letters = LARK_CASES[name]
    constraint, parser = ts.grammar(source), earley(source)
    samples = texts(letters, 5 if len(letters) < 4 or SCALE > 1 else 4)
    expected = [text for text in samples if parses(parser, text)]
    assert expected
    assert [text for text in samples if accepts(constraint, text)] == expected


@pytest.mark.parametrize("path", [path for path in LIBRARY if "._STRING" not in path])
def test_imports_as_in_lark(path):
    source = f"start: X\n%import {path} -> X"
    constraint, parser = ts.grammar(source), lark.Lark(source, parser="lalr")
    rng = random.Random(path)
    for _ in range(12 * SCALE):
        text = random_text(constraint, rng, 'aeEZ_01+-.*/"\\# \t\r\n\xa0')
        changed = [text[:at] + rng.choice(["", *'e1."\\*/\n']) + text[at + 1 :] for at in range(6)]
        assert parses(parser, text), text
        for other in changed:
            assert accepts(constraint, other) == parses(parser, other), other


def example(name):
    return ts.grammar((EXAMPLES / name).read_text(), name.rpartition(".")[2])


@pytest.mark.parametrize("name", ["arithmetic.lark", "sql.lark"])
def test_walks_through_the_examples_parse_in_lark(name):
    constraint, parser = example(name), earley((EXAMPLES / name).read_text())
    rng = random.Random(name)
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZa1 ()+-*/=<>,.;'"
    for _ in range(8 * SCALE):
        text = random_text(constraint, rng, letters)
        assert parses(parser, text), text


def test_examples():
    query = "SELECT a.b, COUNT(*) AS n FROM t JOIN u ON x = 'it''s' WHERE y IN (1, 2.5) LIMIT 3;"
    assert accepts(example("sql.lark"), query)
    assert not accepts(example("sql.lark"), query.replace("FROM", "FORM"))
    assert accepts(example("arithmetic.lark"), "2 ** -f(x, 1e3) % (y + 1)")
    assert accepts(example("program.gbnf"), 'fn f(a) {\n  if a < 1 {\n    g("é");\n  }\n}')
    rng = random.Random(0)
    for _ in range(20):
        text = random_text(example("json.gbnf"), rng, '{}[]",:\\u0123.-eEtrfalsn é')
        assert isinstance(json.loads(text), list | dict)


def test_ignored_text_is_bounded():
    source = 'start: "a" "b"\n%import common.WS\n%ignore WS'
    assert accepts(ts.grammar(source), " " * 64 + "a" + "\n" * 64 + "b" + " " * 64)
    for text in [" " * 65, "a" + " " * 65, "ab" + " " * 65]:
        assert not takes(ts.grammar(source), ids_of(text))
    assert not accepts(ts.grammar(source, max_ignored=0), "a b")
    assert accepts(ts.grammar(source, max_ignored=None), "a" + " " * 1000 + "b")
    source += "\n%import common (C_COMMENT, SH_COMMENT)\n%ignore C_COMMENT | SH_COMMENT"
    assert accepts(ts.grammar(source), "a" + "/* x */ # y\n" * 8 + "b#" + "z" * 999)
    for text in ["a" + "/**/" * 17, "a#" + "z" * 1001]:
        assert not takes(ts.grammar(source), ids_of(text))
        assert takes(ts.grammar(source, max_ignored=None), ids_of(text))


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        (r'root ::= [ぁ-ゟ]+ "\u7d42\U0001F600\x21"', "あ終😀!", "ア終😀!"),
        (r'root ::= [^\n\]a-]+ "\n"', "b#\n", "b-\n"),
        ('root ::= "ab"{2} "c"{1,} "d"{0,2} .', "ababccdd\n", "abbc."),
        ('root ::= a-b |\n "#" # note\na-b ::= (\n "x" # note\n "y"\n)\n', "xy", "x"),
        ('root ::= "a" ws "b"\nws ::= | " " ws', "a   b", "a\tb"),
    ],
)
def test_gbnf(source, good, bad):
    assert accepts(ts.grammar(source, "gbnf"), good)
    assert not accepts(ts.grammar(source, "gbnf"), bad)


@pytest.mark.parametrize(("syntax", "rule"), [("lark", "start:"), ("gbnf", "root ::=")])
def test_lines_may_end_in_a_carriage_return_alone(syntax, rule):
    assert accepts(ts.grammar(f'# one\r{rule} "a" # two\r  | "b"\r', syntax), "b")
    with pytest.raises(ts.ConstraintError, match="line 3, column 3"):
        ts.grammar(f'# one\r{rule} "a"\r| b', syntax)


def test_counts_in_braces_as_in_llguidance():
    counted = ts.grammar('start: a{2} B{1,} "c"{,1} t{"d"}{1,2}\na: "a"\nB: /b/{2}\nt{x}: x')
    assert accepts(counted, "aabbd") and accepts(counted, "aabbbbcdd")
    assert not any(accepts(counted, text) for text in ("abbd", "aabd", "aabbccd", "aabbddd"))


def test_line_ends_in_gbnf_text_are_kept():
    line = ts.grammar('root ::= [^\r\n]* "\r\n"', "gbnf")
    assert accepts(line, "a\r\n")
    assert not accepts(line, "a\n") and not accepts(line, "\r\r\n")


def test_token_references():
    (opener,), (closer,), (other,) = map(ids_of, ["{<think>}", "{</think>}", "{<tool_call>}"])
    for source in [
        'root ::= <think> thought </think> "a"\nthought ::= !</think>*',
        f'root ::= <[{opener}]> !<[{closer}]>* <[{closer}-{other}]> "a"',
    ]:
        constraint = ts.grammar(source, "gbnf")
        assert takes(constraint, ids_of("{<think>}x{<tool_call>}é{</think>}a"), complete=True)
        assert not takes(constraint, ids_of("<"))
        assert not takes(constraint, ids_of("{<think>}{</think>}{</think>}"))
    assert takes(ts.grammar('start: <think> "a"'), ids_of("{<think>}a"), complete=True)
    with pytest.raises(ts.ConstraintError, match="<nothing>"):
        ts.Matcher(byte_tokenizer(), ts.grammar("root ::= <nothing>", "gbnf"))


@pytest.mark.parametrize("name", ["sql.lark", "json.gbnf"])
def test_a_byte_order_mark_and_crlf_change_nothing(name):
    source = "\ufeff\r\n" + (EXAMPLES / name).read_text().replace("\n", " \r\n").rstrip()
    text = "SELECT a FROM b;" if name == "sql.lark" else '{"a": [1]}'
    assert accepts(ts.grammar(source, name.rpartition(".")[2]), text)


@pytest.mark.parametrize(
    ("syntax", "source", "message"),
    [
        ("lark", 'start: item\nitems: "a"', "line 1, column 8 .*did you mean items"),
        ("lark", "start: INT", "line 1, column 8 .*%import common.INT"),
        ("lark", 'start: "a"\n  | ("b"\n', r"line 2, column 5 .*\( is never closed"),
        ("lark", 'start: "a', 'line 1, column 8 .*" is never closed'),
        ("lark", "start: 'a'", "line 1, column 8 .*double quotes"),
        ("lark", "\nstart: /(a)\\1/", "line 2, column 12 .*not regular"),
        ("lark", 'start: A\nA: "a" A', "line 2, column 1 .*refers to itself"),
        ("lark", 'start: A\nA: b\nb: "b"', "line 2, column 4 .*cannot hold the rule b"),
        ("lark", 'start: "a"\nstart: "b"', "line 2, column 1 .*twice"),
        ("lark", "start: A\n%declare A", "line 1, column 8 .*only declared"),
        ("lark", "start: A\n%import .secrets.A", "line 2, column 9 .*only common"),
        ("lark", "start: A\nA: /a(?!bc)/", "line 2, column 1 .*one character only"),
        ("lark", 'start: t{"a", "b"}\nt{x}: x', "line 1, column 8 .*takes 1 arguments"),
        ("lark", 'start: "a"~3..2', "line 1, column 11 .*least count"),
        ("lark", 'root ::= "a"', 'line 1, column 6 .*syntax="gbnf"'),
        ("lark", 'start: %json {\n"type": "null"}', "line 1, column 8 .*json_schema"),
        ("lark", 'top: "a"', "no rule named start.*start='top'"),
        ("lark", 'start: "a" start', "matches no text"),
        ("gbnf", 'root ::= "a"\n  b', "line 2, column 3 .*b is not defined"),
        ("gbnf", "root ::= [a\\d]", r"line 1, column 12 .*no escape \\d"),
        ("gbnf", "root ::= [az-a]", "line 1, column 12 .*backwards"),
        ("gbnf", 'root ::= ("a"\nb ::= "b"', r"line 1, column 10 .*\( is never closed"),
        ("gbnf", 'root ::= "\\uD83D"', "line 1, column 10 .*surrogate"),
        ("gbnf", "root ::= !<a>", "line 1, column 10 .*negated token"),
        ("gbnf", 'start: "a"', 'line 1, column 6 .*syntax="lark"'),
        ("gbnf", "", "no rule named root"),
    ],
)
def test_errors_name_the_place(syntax, source, message):
    with pytest.raises(ts.ConstraintError, match=message):
        ts.grammar(source, syntax)


@pytest.mark.parametrize(
    "source",
    [
        "start: " + "(" * 5000,
        'start: "a"' + "?" * 5000,
        'start: t{"a"}\nt{x}: x | t{u{x}}\nu{x}: x x',
        'start: A40\nA0: "a"\n' + "".join(f"A{n + 1}: A{n} A{n}\n" for n in range(40)),
    ],
    ids=["groups", "repeats", "templates", "terminals"],
)
def test_limits(source):
    with pytest.raises(ts.LimitError, match="line"):
        ts.grammar(source)


def test_long_chains_and_doubling_rules():
    chain = "".join(f'r{n} ::= "a" r{n + 1} | "b"\n' for n in range(3000)) + 'r3000 ::= "c"'
    assert accepts(ts.grammar(chain, "gbnf", start="r0"), "a" * 3000 + "c")
    doubling = "".join(f'r{n} ::= r{n + 1} r{n + 1} | "b"\n' for n in range(60)) + 'r60 ::= "c"'
    assert accepts(ts.grammar(doubling, "gbnf", start="r0"), "bbbbb")


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.[lg][ab][rn][kf]")))
def test_a_damaged_grammar_compiles_or_is_refused(name):
    rng = random.Random(name)
    source = (EXAMPLES / name).read_text()
    scraps = [
        *'()[]{}|*?~"/\\<>!:,.\n%a1Aé\0\ud800',
        "",
        "..",
        "->",
        "::=",
        "%ignore ",
        "\n%extend ",
    ]
    refused = 0
    for _ in range(150 * SCALE):
        at = rng.randrange(len(source))
        tail = source[at + rng.randrange(4) :] if rng.random() < 0.9 else ""
        try:
            ts.grammar(source[:at] + rng.choice(scraps) + tail, name.rpartition(".")[2])
        except ts.ConstraintError:
            refused += 1
    assert 0 < refused < 150 * SCALE
