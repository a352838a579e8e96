"""Masks skip most of the vocabulary. Random lexemes check that against taking each token."""

import random

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.matcher.helpers import allowed, allowed_one_by_one, byte_tokenizer, constraint_of
from tokenseam.automata import expression as x
from tokenseam.automata.syntax import parse
from tokenseam.constraints import form

ATOMS = [".", "[a-z]", r"\w", r"\S", r"\s", r"[^\n]", "[a-z ]", r"\d", "[A-Za-z_]", r"\p{L}", " "]
ATOMS += ["[^e]", "-", "e", "in", r"\n", "[а-я]", r"[^\x00-\x7f]", '"', r"\\", "(?s:.)", "[^,-]"]
COUNTS = ["", "", "*", "+", "?", "{3}", "{0,2}", "{2,9}", "{1,18}", "{17,40}", "{0,150}"]


def random_pattern(rng, depth=2):
    items = []
    for _ in range(rng.randint(1, 3)):
        atom = rng.choice(ATOMS)
        if depth and rng.random() < 0.25:
            branches = [random_pattern(rng, depth - 1) for _ in range(rng.randint(1, 2))]
            atom = f"(?:{'|'.join(branches)})"
        items.append(atom + rng.choice(COUNTS[: 8 if depth < 2 else None]))
    return "".join(items)


def random_expression(rng):
    def searched():
        return x.sequence(x.ANY_TEXT, parse(random_pattern(rng, 0)), x.ANY_TEXT)

    body = parse(random_pattern(rng))
    words = x.words(rng.sample(["", "a", "in", "é", ".", "a\n", "the.", "_", "1"], 3))
    low = rng.choice([0, 0, 1, 5])
    return rng.choice(
        [
            body,
            body,
            x.repeat(parse(rng.choice(ATOMS)), 9 * low, 9 * low + rng.randrange(40)),
            x.with_length(body, low, low + rng.choice([4, 17, 22, 60, 300])),
            x.both(searched(), x.complement(words)),
            x.both(searched(), searched()),
            x.complement(searched()),
            x.sequence(x.ANY_TEXT, body),
            x.complement(words),
        ]
    )


def check_random_lexemes(seed, vocabulary_size, count):
    rng, real = random.Random(seed), tokenizers.load("llama3")
    tokens = [real.token_bytes(token) for token in rng.sample(range(256, 128000), vocabulary_size)]
    tokens += [token + rng.choice([b'"', b'",', b"\n", b",a"]) for token in tokens[:30]]
    tokens += [b" " * 30, b"-" * 19, b"a" * 41, "é".encode() * 18, b"ab " * 8][: rng.randrange(6)]
    tok = byte_tokenizer(tokens, dummy_space=rng.random() < 0.3)
    checked = 0
    for _ in range(count):
        leaf = rng.choice([form.lexeme, form.string_rest])(random_expression(rng))
        root = rng.choice([leaf, form.repeat(form.sequence(leaf, form.literal(",")), 1)])
        try:
            matcher = ts.Matcher(tok, constraint_of(root))
        except ts.ConstraintError:
            continue
        for _ in range(6):
            mask = allowed(matcher)
            assert mask == allowed_one_by_one(matcher)
            assert matcher.advance(rng.choice(sorted(mask)))
            checked += 1
    assert checked > count


@pytest.mark.law
@pytest.mark.parametrize("seed", range(2))
def test_small_vocabularies(seed):
    check_random_lexemes(seed, 300, 12)


@pytest.mark.parametrize("seed", range(2, 4))
def test_large_vocabularies(seed):
    check_random_lexemes(seed, 6000, 40)


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(4, 44))
def test_many_vocabularies(seed):
    check_random_lexemes(seed, [200, 1500, 8000][seed % 3], 100)
