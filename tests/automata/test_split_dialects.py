"""Trees of split patterns, run by a small backtracking matcher, against the real engines."""

import os
import random

import pytest
import tiktoken
import tokenizers

import tokenseam as ts
from tokenseam.automata import charsets
from tokenseam.automata.expression import UNBOUNDED, Operator
from tokenseam.automata.syntax import parse

SCALE = 30 if os.environ.get("TOKENSEAM_EXHAUSTIVE") else 1
ATOMS = [*"aabB .", "ab", "[ab]", "[^a]", r"\w", r"\s", r"\n", "(?i:b)", "(?:a|ab)", "(?:ab|a| )"]
COUNTS = ["", "", "", "*", "+", "?", "{2}", "{1,2}", "{,2}", "{2,}"]
ASSERTIONS = ["^", "$", r"\b", r"\B", r"\A", r"\z", r"(?!\S)", "(?=a)", "(?<=b)", "(?<! )", "(?i)"]


def ends(node, text, at):
    """Where the matches that start at `at` end, best first."""
    operator = node.operator
    if operator is Operator.CHARS:
        if at < len(text) and charsets.contains(node.chars, ord(text[at])):
            yield at + 1
    elif operator is Operator.WORDS:
        yield from (at + len(word) for word in node.words if text.startswith(word, at))
    elif operator is Operator.EITHER:
        for part in node.parts:
            yield from ends(part, text, at)
    elif operator is Operator.SEQUENCE:
        yield from sequence_ends(node.parts, text, at)
    elif operator is Operator.REPEAT:
        yield from repeat_ends(node, text, at, 0)
    elif operator is Operator.ATOMIC:
        yield from list(ends(node.parts[0], text, at))[:1]
    elif operator is Operator.COMPLEMENT:
        yield from set(range(at, len(text) + 1)) - set(ends(node.parts[0], text, at))
    else:
        start, stop = (at, len(text)) if operator is Operator.AHEAD else (0, at)
        if stop in ends(node.parts[0], text, start):
            yield at


def sequence_ends(parts, text, at):
    if not parts:
        yield at
    for end in ends(parts[0], text, at) if parts else ():
        yield from sequence_ends(parts[1:], text, end)


def repeat_ends(node, text, at, count):
    if node.lazy and count >= node.low:
        yield at
    if node.high == UNBOUNDED or count < node.high:
        for end in ends(node.parts[0], text, at):
            yield from repeat_ends(node, text, end, count + 1) if end > at else [at]
    if not node.lazy and count >= node.low:
        yield at


def our_matches(tree, text):
    found, at = [], 0
    while at < len(text):
        end = next(ends(tree, text, at), at)
        if end > at:
            found.append(text[at:end])
        at = max(end, at + 1)
    return found


def random_pattern(rng):
    """It matches no empty text, on which the engines' callers differ."""

    def item():
        if rng.random() < 0.2:
            return rng.choice(ASSERTIONS)
        count = rng.choice(COUNTS)
        return rng.choice(ATOMS) + count + rng.choice(["", "", "?", "+"] if count else [""])

    def branch():
        items = [item() for _ in range(rng.randrange(3))]
        items.insert(rng.randint(0, len(items)), rng.choice(ATOMS))
        return rng.choice(["{}", "{}", "(?>{})", "(?m:{})"]).format("".join(items))

    return "|".join(branch() for _ in range(rng.randint(1, 3)))


def oniguruma(pattern):
    split = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "removed", invert=True)
    return lambda text: "".join(piece for piece, _ in split.pre_tokenize_str(text))


def rust(pattern):
    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return lambda text: bytes(encoding.encode_ordinary(text)).decode()


@pytest.mark.parametrize("engine", [oniguruma, rust])
def test_the_same_text_is_matched(engine):
    rng = random.Random(engine.__name__)
    compared = 0
    for _ in range(200 * SCALE):
        pattern = random_pattern(rng)
        try:
            tree = parse(pattern, engine.__name__)
        except ts.ConstraintError as error:
            assert "flags must open" in str(error)
            continue
        matched_in = engine(pattern)
        compared += 1
        for _ in range(12):
            text = "".join(rng.choices("aaabbAB \né", k=rng.randint(1, 9)))
            assert "".join(our_matches(tree, text)) == matched_in(text), (pattern, text)
    assert compared > 150 * SCALE
