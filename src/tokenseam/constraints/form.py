"""The one grammar form that every constraint is lowered to. It knows no tokenizer.

A grammar is a graph of nodes. The leaves are literals and lexemes, which the matcher runs as
automata with masks that all constraints share; so the more of a language lies inside lexemes, and
the more those recur, the faster it runs. A lexeme may end wherever it can: there is no
longest-match rule, and its look-arounds see its own text alone.

Nodes may be shared freely and are expanded lazily. Only a `rule` may close a cycle. A rule is also
parsed once for all the branches that reach it at one place, which keeps ambiguity polynomial.
Branches that match nothing are dropped when a matcher is made.
"""

from __future__ import annotations

from typing import Any, Final

import cython

from tokenseam.automata import expression as regular
from tokenseam.automata.expression import Expression

LITERAL: Final = 0
LEXEME: Final = 1
STRING_REST: Final = 2
TOKEN: Final = 3
MARKERS: Final = 4
DEADLINE: Final = 5
SEQUENCE: Final = 6
EITHER: Final = 7
REPEAT: Final = 8
RULE: Final = 9


class Node:
    """Made by the functions of this module. Compares by identity."""

    if not cython.compiled:
        kind: int
        parts: tuple[Node, ...]
        value: Any
        low: int
        high: int

    def define(self, body: Node) -> Node:
        """Gives a rule its body, and returns the rule."""
        self.parts = (body,)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """As flat rows, since a grammar can be far deeper than the call stack."""
        nodes = {self: 0}
        rows = []
        waiting = [self]
        for node in waiting:
            for part in node.parts:
                if nodes.setdefault(part, len(nodes)) == len(waiting):
                    waiting.append(part)
            parts = [nodes[part] for part in node.parts]
            rows.append((node.kind, parts, node.value, node.low, node.high))
        return _from_rows, (rows,)


def _from_rows(rows: list[Any]) -> Node:
    nodes = [_node(row[0], (), row[2]) for row in rows]
    node: Node
    for node, (_, parts, _, low, high) in zip(nodes, rows, strict=True):
        node.parts = tuple([nodes[part] for part in parts])
        node.low = low
        node.high = high
    first: Node = nodes[0]
    return first


@cython.cfunc
def _node(kind: cython.int, parts: tuple[Node, ...], value: Any) -> Node:
    node: Node = Node.__new__(Node)
    node.kind = kind
    node.parts = parts
    node.value = value
    node.low = 0
    node.high = 0
    return node


NOTHING: Final = _node(EITHER, (), None)
EMPTY: Final = _node(SEQUENCE, (), None)


def literal(text: str) -> Node:
    """Fixed text, which holds no surrogate."""
    return _node(LITERAL, (), text) if text else EMPTY


def lexeme(expression: Expression) -> Node:
    """A match of a regular expression, which may be empty."""
    return NOTHING if expression is regular.NOTHING else _node(LEXEME, (), expression)


def string_rest(expression: Expression) -> Node:
    """A JSON string after its opening quote, closing quote included, in any spelling.

    `expression` matches the string's value, with escapes undone. Lone surrogates never match.
    """
    return NOTHING if expression is regular.NOTHING else _node(STRING_REST, (), expression)


def token(name: str | int, *, required: bool = True) -> Node:
    """A control token or marker, by spelling or id.

    Where the vocabulary has no such token, that is an error if `required`, or else matches nothing.
    """
    node: Node = _node(TOKEN, (), name)
    node.low = required
    return node


def any_marker(excluded: tuple[str | int, ...] = ()) -> Node:
    """Any one marker that neither ends generation nor is in `excluded`, by spelling or id."""
    return _node(MARKERS, (), excluded)


def deadline(tokens: int) -> Node:
    """Matches no text, and only once `tokens` tokens have been generated.

    From then on, as soon as a token ends where a deadline can follow, every other branch is
    dropped. There must be a way to finish that does not pass the deadline.
    """
    node: Node = _node(DEADLINE, (), None)
    node.low = tokens
    return node


def sequence(*parts: Node) -> Node:
    return sequence_of(parts)


def sequence_of(parts: tuple[Node, ...]) -> Node:
    nothing = NOTHING
    for part in parts:
        if part is nothing:
            return NOTHING
    return _joined(SEQUENCE, parts, EMPTY)


def either(*parts: Node) -> Node:
    return either_of(parts)


def either_of(parts: tuple[Node, ...]) -> Node:
    return _joined(EITHER, parts, NOTHING)


@cython.cfunc
def _joined(kind: cython.int, parts: tuple[Node, ...], neutral: Node) -> Node:
    for part in parts:
        if part is neutral:
            parts = tuple([kept for kept in parts if kept is not neutral])
            break
    if len(parts) > 1:
        return _node(kind, parts, None)
    return parts[0] if parts else neutral


def repeat(body: Node, low: cython.longlong = 0, high: cython.longlong = -1) -> Node:
    """`low` to `high` copies, with no upper bound if `high` is -1. Counts are never unrolled."""
    if 0 <= high < low:
        return NOTHING
    if high == 0 or body is EMPTY:
        return EMPTY
    if body is NOTHING:
        return NOTHING if low else EMPTY
    if low == high == 1:
        return body
    node: Node = _node(REPEAT, (body,), None)
    node.low = low
    node.high = high
    return node


def optional(body: Node) -> Node:
    return either_of((body, EMPTY))


def rule(name: str = "") -> Node:
    """A node that can be used before `define` gives it a body. Any recursion is allowed."""
    return _node(RULE, (NOTHING,), name)
