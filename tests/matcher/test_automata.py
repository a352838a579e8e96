"""The derivative automaton against the definition of each operator."""

import random
from functools import cache
from itertools import product

import pytest

from tokenseam import LimitError
from tokenseam.automata import expression as x
from tokenseam.automata.charsets import contains, from_text
from tokenseam.automata.expression import Operator
from tokenseam.automata.language import is_empty, matches

TEXTS = ["".join(letters) for size in range(6) for letters in product("a1é", repeat=size)]


def oracle(expression, text):
    @cache
    def spans(node, start, stop):
        piece, parts = text[start:stop], node.parts
        match node.operator:
            case Operator.CHARS:
                return len(piece) == 1 and contains(node.chars, ord(piece))
            case Operator.WORDS:
                return piece in node.words
            case Operator.SEQUENCE:
                return chain(parts, start, stop)
            case Operator.EITHER:
                return any(spans(part, start, stop) for part in parts)
            case Operator.BOTH:
                return all(spans(part, start, stop) for part in parts)
            case Operator.COMPLEMENT:
                return not spans(parts[0], start, stop)
            case Operator.REPEAT:
                most = node.low + len(piece) if node.high < 0 else node.high
                return any(chain(parts * count, start, stop) for count in range(node.low, most + 1))
            case Operator.LENGTH:
                fits = node.low <= len(piece) and (node.high < 0 or len(piece) <= node.high)
                return fits and spans(parts[0], start, stop)
            case Operator.MULTIPLE:
                return int("0" + "".join(filter(str.isdigit, piece))) % node.high == 0
            case Operator.AHEAD:
                return not piece and spans(parts[0], start, len(text))
            case Operator.BEHIND:
                return not piece and spans(parts[0], 0, start)

    @cache
    def chain(parts, start, stop):
        if not parts:
            return start == stop
        cuts = range(start, stop + 1)
        return any(spans(parts[0], start, cut) and chain(parts[1:], cut, stop) for cut in cuts)

    return spans(expression, 0, len(text))


def random_expression(rng, depth, ahead=True):
    """Look-aheads stand only where the text they see is the whole text."""

    def part(ahead=ahead):
        return random_expression(rng, depth - 1, ahead)

    low = rng.randrange(3)
    high = rng.choice([x.UNBOUNDED, low, low + 1, low + 2])
    leaves = [
        lambda: x.chars(from_text("".join(rng.sample("a1é", rng.randint(1, 3))))),
        lambda: x.words(rng.sample(TEXTS[:40], rng.randint(1, 3))),
        lambda: rng.choice([x.ANY_TEXT, x.ANY_CHAR, x.EMPTY, x.multiple_of(rng.choice([3, 11]))]),
    ]
    branches = [
        lambda: x.sequence(part(), part()),
        lambda: x.sequence(part(), part(), part()),
        lambda: x.either(part(), part()),
        lambda: x.repeat(part(), low, high),
        lambda: x.both(part(False), part(False)),
        lambda: x.complement(part(False)),
        lambda: x.with_length(part(False), low, high),
        lambda: x.behind(x.sequence(rng.choice([x.ANY_TEXT, x.EMPTY]), part(False))),
    ]
    if ahead:
        branches.append(lambda: x.ahead(x.sequence(part(), x.ANY_TEXT)))
        branches.append(lambda: x.ahead(x.complement(x.sequence(part(), x.ANY_TEXT))))
    return rng.choice(branches if depth and rng.random() < 0.85 else leaves)()


@pytest.mark.law
@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_match_as_defined(seed):
    rng = random.Random(seed)
    for _ in range(120):
        expression = random_expression(rng, 3)
        for text in TEXTS[:13] + rng.sample(TEXTS, 12):
            expected = oracle(expression, text)
            assert matches(expression, text) == expected, text
            assert is_empty(x.both(expression, x.literal(text))) != expected, text
            assert not (expected and is_empty(expression))


def test_emptiness_is_decided_past_large_counts():
    pairs = x.repeat(x.literal("ab"))
    assert is_empty(x.with_length(pairs, 20_001, 20_001))
    assert not is_empty(x.with_length(pairs, 20_000, 20_001))


def test_nesting_has_a_limit():
    expression = x.literal("a")
    for _ in range(5000):
        expression = x.sequence(x.repeat(expression), x.literal("b"))
    with pytest.raises(LimitError, match="nests"):
        is_empty(expression)
