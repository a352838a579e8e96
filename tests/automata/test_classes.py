"""Character classes of each dialect against the dialect's own engine."""

# ruff: noqa: SIM905

import json
import os
import random
import re
import shutil
import subprocess
import unicodedata

import pytest
import tiktoken
import tokenizers

from tokenseam.automata import charsets, unicode
from tokenseam.automata.expression import ALL_CHARS, NOTHING, Operator
from tokenseam.automata.syntax import parse

EXHAUSTIVE = os.environ.get("TOKENSEAM_EXHAUSTIVE")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


def members(pattern, dialect):
    tree = parse(pattern, dialect)
    assert tree is NOTHING or tree.operator is Operator.CHARS
    return tree.chars


def probes(found):
    """Every code point, or Latin and those on each side of every bound."""
    edges = {*range(0x250), *found, *(bound - 1 for bound in found)}
    codes = range(0x110000) if EXHAUSTIVE else edges
    return "".join(chr(code) for code in sorted(codes) if charsets.contains(ALL_CHARS, code))


def assert_same(pattern, dialect, matched_in):
    found = members(pattern, dialect)
    text = probes(found)
    ours = {char for char in text if charsets.contains(found, ord(char))}
    assert sorted(f"{ord(char):X}" for char in ours ^ set(matched_in(text)))[:20] == []


@pytest.mark.law
def test_set_algebra():
    rng = random.Random(1)
    universe = [*range(12), *range(0xD7FD, 0xD800), *range(0xE000, 0xE003), 0x10FFFF]
    for _ in range(200):
        first, second = (set(rng.sample(universe, rng.randrange(12))) for _ in range(2))
        left, right = (charsets.from_text("".join(map(chr, codes))) for codes in (first, second))
        for found, expected in [
            (charsets.union(left, right, left), first | second),
            (charsets.intersection(left, right), first & second),
            (charsets.difference(left, right), first - second),
            (charsets.symmetric_difference(left, right), first ^ second),
            (charsets.intersection(left, charsets.complement(right)), first - second),
        ]:
            assert list(found) == sorted(set(found))
            assert charsets.size(found) == len(expected)
            assert {code for code in universe if charsets.contains(found, code)} == expected
    assert charsets.span(0, 0x10FFFF) == charsets.complement(()) == ALL_CHARS
    assert charsets.from_text("\ud800") == ()


@pytest.mark.parametrize(
    "pattern",
    r"""\w \d \s \W . (?s). (?a)\w (?a)\s [^\W\d_] (?i)[a-z] (?i)[^k] (?ai)[k-s] (?i)\w (?i)[\W]
    (?i)[À-ӿ] (?i)[\u1e00-\uffff] (?i)[\U00010400-\U00010420] []-a] [\b\0\17\N{SNOWMAN}]
    """.split(),
)
def test_python_classes(pattern):
    assert_same(pattern, "python", re.compile(pattern).findall)


def test_python_case_folding_of_each_letter():
    letters = "".join(c for c in map(chr, range(0x1F000)) if c.lower() != c or c.upper() != c)
    for letter in letters if EXHAUSTIVE else [*letters[::23], *"iıİsſkKµςßẞǅΐﬅ\u0345"]:
        expected = charsets.from_text("".join(re.findall(f"(?i){letter}", letters)))
        assert members(f"(?i){letter}", "python") == expected, letter


@pytest.mark.skipif(unicode.PYTHONS not in unicode.VERSIONS, reason="a newer Unicode")
@pytest.mark.parametrize("name", ["L", "Lu", "Ll", "Lo", "M", "N", "P", "S", "Z", "Cn"])
def test_python_properties_follow_unicodedata(name):
    def matched_in(text):
        return [char for char in text if unicodedata.category(char).startswith(name)]

    assert_same(rf"\p{{{name}}}", "python", matched_in)


@needs_node
@pytest.mark.parametrize(
    "pattern",
    r"""\w \d \s \S . [^] [] \p{L} \p{Letter} \P{Lu} \p{Script=Greek} \p{scx=Deva} \p{Emoji}
    \p{Alpha} [\cJ\0\u{1F600}-\uD83D\uDE4F] (?i)\w (?i)\W (?i)[^a-ӿ] (?i)\P{Lu}""".split(),
)
def test_ecma_classes(pattern):
    script = """const [source, flags, text] = JSON.parse(require("fs").readFileSync(0, "utf8"));
    console.log(JSON.stringify([process.versions.unicode, text.match(RegExp(source, flags))]))"""

    def matched_in(text):
        job = [pattern.removeprefix("(?i)"), "gui" if pattern.startswith("(?i)") else "gu", text]
        output = subprocess.check_output(["node", "-e", script], input=json.dumps(job).encode())
        version, found = json.loads(output)
        if version != "17.0" and "\\p" in pattern.lower():
            pytest.skip(f"this node has Unicode {version}")
        return found or []

    assert_same(pattern, "ecma", matched_in)


SPLIT_CLASSES = r"""\w [\w] \W \d \s \h . \p{L} \p{N} \p{Lu} \p{Ll} \p{Lt} \p{Lm} \p{Lo} \p{M} \p{P}
\p{S} \p{Han} \p{Hiragana} \P{Alphabetic} [^\r\n\p{L}\p{N}] [\p{L}&&[^\p{Han}]] [a-z&&[^aeiou]x]
[[:alpha:]] [[:punct:]] [[:^space:]] [[:alnum:]] [[:upper:]] [[:graph:]] [[:print:]] [[:blank:]]
[[:cntrl:]] [[:word:]] [[:xdigit:]] (?i:s) (?i:k) (?i:i) (?i:[sdmt]) (?i:[^a-z]) (?i:\p{Lu})
[\x{4e00}-\x{9fa5}\e\x41] []a-] [--/] [!-/:-@\[-`{-~]""".split()


@pytest.mark.parametrize(
    "pattern", [*SPLIT_CLASSES, r"\p{^L}", r"\p{Punct}", r"\p{Word}", r"\p{Alnum}", "(?m:.)"]
)
def test_oniguruma_classes(pattern):
    def matched_in(text):
        rest = tokenizers.normalizers.Replace(tokenizers.Regex(pattern), "").normalize_str(text)
        return set(text) - set(rest)

    assert_same(pattern, "oniguruma", matched_in)


@pytest.mark.parametrize(
    "pattern", [*SPLIT_CLASSES, r"\pL", r"[\w--\d]", r"[a-g~~c-k]", r"(?i:\P{Lu})", "(?s:.)"]
)
def test_rust_classes(pattern):
    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    assert_same(pattern, "rust", lambda text: bytes(encoding.encode_ordinary(text)).decode())
