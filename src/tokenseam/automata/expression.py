"""Regular expressions over Unicode scalar values, as immutable trees.

Parsers and lowerings build these; automata are made from them. Nodes compare by identity, and a
node that is used twice is converted once, so share the ones that recur. Build nodes with the
functions here, which keep `NOTHING` and `EMPTY` out of larger trees.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import partial
from typing import Any, Final

import cython

UNBOUNDED: Final = -1

# Sorted bounds (start, stop, start, stop, ...) of half-open ranges that neither touch nor overlap.
CharSet = tuple[int, ...]
ALL_CHARS: Final[CharSet] = (0, 0xD800, 0xE000, 0x110000)


class Operator(IntEnum):
    CHARS = 0
    WORDS = 1
    SEQUENCE = 2
    EITHER = 3
    REPEAT = 4
    BOTH = 5
    COMPLEMENT = 6
    LENGTH = 7
    MULTIPLE = 8
    AHEAD = 9
    BEHIND = 10
    ATOMIC = 11


# Trees have no cycles, and caches keep many, so the garbage collector is spared them.
@cython.no_gc
@cython.cclass
class Expression:
    def __init__(
        self,
        operator: Operator,
        parts: "tuple[Expression, ...]" = (),
        *,
        chars: CharSet = (),
        words: tuple[str, ...] = (),
        low: int = 0,
        high: int = 0,
        lazy: bool = False,
    ) -> None:
        self.operator = operator
        self.parts = parts
        self.chars = chars
        self.words = words
        self.low = low
        self.high = high
        self.lazy = lazy

    def __reduce__(self) -> tuple[Any, ...]:
        fields = {name: getattr(self, name) for name in ("chars", "words", "low", "high", "lazy")}
        return partial(Expression, **fields), (self.operator, self.parts)


NOTHING: Final = Expression(Operator.EITHER)
EMPTY: Final = Expression(Operator.SEQUENCE)
ANY_CHAR: Final = Expression(Operator.CHARS, chars=ALL_CHARS)
ANY_TEXT: Final = Expression(Operator.REPEAT, (ANY_CHAR,), high=UNBOUNDED)


def chars(members: CharSet) -> Expression:
    """One character of a set, which holds no surrogate."""
    return Expression(Operator.CHARS, chars=members) if members else NOTHING


def words(texts: Iterable[str]) -> Expression:
    """Any one of some fixed texts, in no order of priority. Far cheaper than `either` of each."""
    unique = tuple(sorted(set(texts)))
    return Expression(Operator.WORDS, words=unique) if unique else NOTHING


def literal(text: str) -> Expression:
    return Expression(Operator.WORDS, words=(text,)) if text else EMPTY


def sequence(*parts: Expression) -> Expression:
    if NOTHING in parts:
        return NOTHING
    return _joined(Operator.SEQUENCE, parts, EMPTY)


def either(*parts: Expression) -> Expression:
    """Alternatives, kept in their order of priority."""
    return _joined(Operator.EITHER, parts, NOTHING)


def both(*parts: Expression) -> Expression:
    """The texts that every part matches."""
    if NOTHING in parts:
        return NOTHING
    return _joined(Operator.BOTH, parts, ANY_TEXT)


def _joined(operator: Operator, parts: tuple[Expression, ...], neutral: Expression) -> Expression:
    if neutral in parts:
        parts = tuple([part for part in parts if part is not neutral])
    if len(parts) > 1:
        return Expression(operator, parts)
    return parts[0] if parts else neutral


def repeat(
    body: Expression, low: int = 0, high: int = UNBOUNDED, *, lazy: bool = False
) -> Expression:
    """`low` to `high` copies. Counts are never unrolled. `lazy` sets priority alone."""
    if high != UNBOUNDED and high < low:
        return NOTHING
    if high == 0 or body is EMPTY:
        return EMPTY
    if body is NOTHING:
        return NOTHING if low else EMPTY
    if low == high == 1:
        return body
    return Expression(Operator.REPEAT, (body,), low=low, high=high, lazy=lazy)


def optional(body: Expression) -> Expression:
    return repeat(body, 0, 1)


def complement(body: Expression) -> Expression:
    """The texts that `body` does not match."""
    if body is NOTHING:
        return ANY_TEXT
    if body is ANY_TEXT:
        return NOTHING
    if body.operator is Operator.COMPLEMENT:
        return body.parts[0]
    return Expression(Operator.COMPLEMENT, (body,))


def with_length(body: Expression, low: int = 0, high: int = UNBOUNDED) -> Expression:
    """The matches of `body` that are `low` to `high` code points long."""
    if body is NOTHING or (high != UNBOUNDED and high < low):
        return NOTHING
    if low == 0 and high == UNBOUNDED:
        return body
    return Expression(Operator.LENGTH, (body,), low=low, high=high)


def multiple_of(modulus: int) -> Expression:
    """Texts whose ASCII digits, with all else ignored, spell a multiple of `modulus` (< 2**31)."""
    return ANY_TEXT if modulus == 1 else Expression(Operator.MULTIPLE, high=modulus)


def ahead(rest: Expression) -> Expression:
    """Matches no text, where all that follows matches `rest`.

    `(?=x)` is `ahead(sequence(x, ANY_TEXT))`, `(?!x)` takes the complement of that sequence, and
    the end of the text is `ahead(EMPTY)`.
    """
    return Expression(Operator.AHEAD, (rest,))


def behind(start: Expression) -> Expression:
    """Matches no text, where all that came before matches `start`, which holds no `ahead`."""
    return Expression(Operator.BEHIND, (start,))


def atomic(body: Expression) -> Expression:
    """The first match of `body` by priority, never given back. For split patterns alone."""
    return Expression(Operator.ATOMIC, (body,))
