"""Anchors, word boundaries and atomic groups in terms of `ahead` and `behind`.

Look-around makes every state of an automaton costlier, so this module also rewrites it away where
its place in the pattern already decides it.
"""

import sys
from functools import cache
from typing import Final

from tokenseam.automata import charsets, dialects
from tokenseam.automata import expression as regular
from tokenseam.automata.dialects import Dialect
from tokenseam.automata.expression import (
    ANY_CHAR,
    ANY_TEXT,
    EMPTY,
    NOTHING,
    UNBOUNDED,
    CharSet,
    Expression,
    Operator,
    chars,
    either,
    repeat,
    sequence,
)

START: Final = regular.behind(EMPTY)
END: Final = regular.ahead(EMPTY)
LAST_LINE_END: Final = regular.ahead(regular.optional(chars((10, 11))))
ANCHORS: Final = {"start": START, "end": END, "last line end": LAST_LINE_END}

# An atomic group is rewritten by unrolling its counts, into a tree that may be this large and deep.
_MAX_ATOMIC_STEPS: Final = 100


def look_ahead(body: Expression, negative: bool = False) -> Expression:
    rest = _padded(body, -1)
    return regular.ahead(regular.complement(rest) if negative else rest)


def look_behind(body: Expression, negative: bool = False) -> Expression | None:
    """None where the body looks ahead, other than at its very end."""
    if not _looks_ahead(body):
        start = _padded(body, 0)
        return regular.behind(regular.complement(start) if negative else start)
    if body.operator is Operator.AHEAD:
        return regular.ahead(regular.complement(body.parts[0])) if negative else body
    if body.operator is Operator.EITHER:
        pieces, any_holds = body.parts, not negative
    elif body.operator is Operator.SEQUENCE and _is_assertion(body.parts[-1]):
        pieces, any_holds = (sequence(*body.parts[:-1]), body.parts[-1]), negative
    else:
        return None
    found = [test for piece in pieces if (test := look_behind(piece, negative))]
    if len(found) < len(pieces):
        return None
    return either(*found) if any_holds else sequence(*found)


def _looks_ahead(node: Expression) -> bool:
    if node.operator is Operator.BEHIND:
        return False
    return node.operator is Operator.AHEAD or any(map(_looks_ahead, node.parts))


def _is_assertion(node: Expression) -> bool:
    if node.operator in (Operator.SEQUENCE, Operator.EITHER):
        return all(map(_is_assertion, node.parts))
    return node.operator in (Operator.AHEAD, Operator.BEHIND)


def looks_outside(node: Expression) -> bool:
    """Whether a pattern may open with a look behind it, or close with a look ahead of it."""
    return _has_at_edge(node, Operator.BEHIND, 0) or _has_at_edge(node, Operator.AHEAD, -1)


def _has_at_edge(node: Expression, operator: Operator, edge: int) -> bool:
    if node.operator in (Operator.AHEAD, Operator.BEHIND):
        return node.operator is operator
    if node.operator is not Operator.SEQUENCE:
        return any(_has_at_edge(part, operator, edge) for part in node.parts)
    for part in reversed(node.parts) if edge else node.parts:
        if _has_at_edge(part, operator, edge):
            return True
        if not _is_assertion(part):
            break
    return False


@cache
def line_start(dialect: Dialect) -> Expression:
    after_line = sequence(ANY_TEXT, chars(dialect.line_ends))
    if dialect is dialects.ONIGURUMA:
        return either(START, sequence(regular.behind(after_line), look_ahead(ANY_CHAR)))
    return regular.behind(regular.optional(after_line))


@cache
def line_end(dialect: Dialect) -> Expression:
    return regular.ahead(regular.optional(sequence(chars(dialect.line_ends), ANY_TEXT)))


def word_boundary(
    dialect: Dialect, word: CharSet, negative: bool, before: Expression, after: Expression
) -> Expression:
    """`\\b` or `\\B` between two items. A neighbour often settles one side of the test."""
    letter = chars(word)
    word_before = sequence(ANY_TEXT, letter)
    behinds = regular.behind(regular.complement(word_before)), regular.behind(word_before)
    aheads = look_ahead(letter, True), look_ahead(letter)
    left, right = _is_word(before, word, -1), _is_word(after, word, 0)
    if left is not None and right is not None:
        return EMPTY if (left == right) == negative else NOTHING
    if right is not None:
        return behinds[right == negative]
    if left is not None:
        return aheads[left == negative]
    if not negative:
        return either(sequence(behinds[0], aheads[1]), sequence(behinds[1], aheads[0]))
    neither = sequence(behinds[0], aheads[0])
    if dialect is dialects.PYTHON and sys.version_info < (3, 14):
        # There `\B` never matches in an empty text.
        some_text = either(regular.behind(repeat(ANY_CHAR, 1)), look_ahead(ANY_CHAR))
        neither = sequence(neither, some_text)
    return either(neither, sequence(behinds[1], aheads[1]))


def _is_word(node: Expression, word: CharSet, edge: int) -> bool | None:
    """Whether every match has a word character at an edge (0 or -1), or another; else None."""
    if node.operator is Operator.CHARS:
        shared = charsets.intersection(node.chars, word)
        return True if shared == node.chars else None if shared else False
    if node.operator is Operator.WORDS and "" not in node.words:
        found: set[bool | None] = {charsets.contains(word, ord(text[edge])) for text in node.words}
    elif node.operator is Operator.EITHER:
        found = {_is_word(part, word, edge) for part in node.parts}
    elif node.parts and (node.operator is Operator.SEQUENCE or node.low):
        return _is_word(node.parts[edge], word, edge)
    else:
        return None
    return found.pop() if len(found) == 1 else None


def whole_match(pattern: Expression, dialect: Dialect) -> Expression:
    """The same language, for a pattern that starts and ends where the text does."""
    pattern = _without(pattern, (START, line_start(dialect)), 0)
    return _lifted(_without(pattern, (END, LAST_LINE_END, line_end(dialect)), -1))


def search(pattern: Expression, dialect: Dialect) -> Expression:
    """The texts that contain a match."""
    return whole_match(_padded(_padded(pattern, 0), -1), dialect)


def _with_edge(node: Expression, edge: int, part: Expression) -> Expression:
    return sequence(*node.parts[:-1], part) if edge else sequence(part, *node.parts[1:])


def _without(node: Expression, anchors: tuple[Expression, ...], edge: int) -> Expression:
    """Drops anchors that hold at an edge of the text (0 or -1) from that edge of `node`."""
    if node in anchors:
        return EMPTY
    if node.operator is Operator.EITHER:
        parts = tuple([_without(part, anchors, edge) for part in node.parts])
        return node if parts == node.parts else either(*parts)
    if node.operator is Operator.REPEAT and node.high == 1:
        body = _without(node.parts[0], anchors, edge)
        return node if body is node.parts[0] else regular.optional(body)
    if node.operator is not Operator.SEQUENCE or node is EMPTY:
        return node
    kept = list(node.parts)
    while kept and (outer := _without(kept[edge], anchors, edge)) is not kept[edge]:
        kept[edge] = outer
        if outer is not EMPTY:
            break
        del kept[edge]
    return node if tuple(kept) == node.parts else sequence(*kept)


def _padded(node: Expression, edge: int) -> Expression:
    """Any text and then `node` (edge 0), or the reverse (edge -1). An anchor needs no padding."""
    if not _is_anchored(node, edge):
        return sequence(node, ANY_TEXT) if edge else sequence(ANY_TEXT, node)
    if node.operator is Operator.SEQUENCE:
        return _with_edge(node, edge, _padded(node.parts[edge], edge))
    if node.operator is Operator.EITHER:
        return either(*[_padded(part, edge) for part in node.parts])
    return node.parts[0]


def _is_anchored(node: Expression, edge: int) -> bool:
    if node.operator is Operator.SEQUENCE:
        return node is not EMPTY and _is_anchored(node.parts[edge], edge)
    if node.operator is Operator.EITHER:
        return any(_is_anchored(part, edge) for part in node.parts)
    return node in ((END, LAST_LINE_END) if edge else (START,))


def _lifted(node: Expression) -> Expression:
    """Look-ahead at the start of a whole match is an intersection."""
    if node.operator is Operator.AHEAD:
        return regular.both(node.parts[0], EMPTY)
    if node.operator is Operator.EITHER:
        parts = tuple([_lifted(part) for part in node.parts])
        return node if parts == node.parts else either(*parts)
    if node.operator is not Operator.SEQUENCE:
        return node
    rest = list(reversed(node.parts))
    tests = []
    while rest and rest[-1].operator in (Operator.AHEAD, Operator.SEQUENCE):
        first = rest.pop()
        if first.operator is Operator.AHEAD:
            tests.append(first.parts[0])
        else:
            rest.extend(reversed(first.parts))
    return regular.both(sequence(*reversed(rest)), *tests) if tests else node


class _InexactError(Exception):
    pass


def first_match(body: Expression) -> Expression | None:
    """An atomic group as look-ahead, or None where that would not be exact or small.

    A backtracking engine takes a choice only if each earlier choice cannot finish the group. So
    each choice is guarded by negative look-ahead: the earlier choices, then the group's rest.
    """
    try:
        return _first_match(body, EMPTY, [_MAX_ATOMIC_STEPS])
    except _InexactError:
        return None


def _first_match(node: Expression, rest: Expression, steps: list[int]) -> Expression:
    if node.operator not in (Operator.SEQUENCE, Operator.EITHER, Operator.REPEAT):
        return node
    steps[0] -= len(node.parts)
    if steps[0] < 0:
        raise _InexactError
    parts: list[Expression] = []
    if node.operator is Operator.SEQUENCE:
        for at, part in enumerate(node.parts):
            parts.append(_first_match(part, sequence(*node.parts[at + 1 :], rest), steps))
        return sequence(*parts)
    if node.operator is Operator.EITHER:
        for at, part in enumerate(node.parts):
            guard = _unless(either(*node.parts[:at]), rest)
            parts.append(sequence(guard, _first_match(part, rest, steps)))
        return either(*parts)
    return _first_repeat(node, rest, steps)


def _first_repeat(node: Expression, rest: Expression, steps: list[int]) -> Expression:
    body, low, high = node.parts[0], node.low, node.high
    if high != 1 and _may_be_empty(body):
        raise _InexactError  # Engines differ in what an empty iteration does.
    is_plain = body.operator is Operator.CHARS
    if is_plain and (low == high or (node.lazy and rest is EMPTY)):
        return repeat(body, low, low)
    if is_plain and rest is EMPTY and high != UNBOUNDED:
        short = sequence(repeat(body, low, high - 1), look_ahead(body, True))
        return either(repeat(body, high, high), short)
    if low:
        count = low if is_plain else 1
        more = repeat(body, low - count, max(high - count, UNBOUNDED), lazy=node.lazy)
        return _first_match(sequence(repeat(body, count, count), more), rest, steps)
    if high != UNBOUNDED:
        more = sequence(body, repeat(body, 0, high - 1, lazy=node.lazy))
        choices = (EMPTY, more) if node.lazy else (more, EMPTY)
        return _first_match(either(*choices), rest, steps)
    step = _first_match(body, sequence(node, rest), steps)
    if node.lazy:
        return repeat(sequence(_unless(EMPTY, rest), step))
    return sequence(repeat(step), _unless(body if rest is EMPTY else repeat(body, 1), rest))


def _unless(choice: Expression, rest: Expression) -> Expression:
    if choice is NOTHING:
        return EMPTY
    whole = sequence(choice, rest)
    return NOTHING if whole is EMPTY else look_ahead(whole, True)


def _may_be_empty(node: Expression) -> bool:
    if node.operator in (Operator.CHARS, Operator.WORDS):
        return False
    if node.operator is Operator.SEQUENCE:
        return all(map(_may_be_empty, node.parts))
    if node.operator is Operator.EITHER or node.low:
        return any(map(_may_be_empty, node.parts))
    return True
