"""Rewrites a grammar as written into one with the same language and cheaper masks.

The costly masks are those of a *wide* loop, one over a class that thousands of tokens fit in. Such
a mask is worked out once for each state of its lexeme and then serves every place and every
grammar. So parts without recursion are joined into lexemes, which takes single characters away
from the parser; but a lexeme is cut just after a wide loop, so that the loop's state does not
depend on what follows it.
"""

from __future__ import annotations

from typing import Final

from tokenseam.automata import charsets, syntax
from tokenseam.automata import expression as regular
from tokenseam.automata.expression import Expression, Operator
from tokenseam.constraints import form
from tokenseam.constraints.form import Node
from tokenseam.constraints.grammars.recursion import callees_first, with_loops

_WIDE_CLASS: Final = 20  # characters
_MAX_LOOPS: Final = 2  # in alternatives or a repeat that become one lexeme
_MAX_LEXEME: Final = 2000  # parts
_MAX_DEPTH: Final = 60
_MAX_INLINED: Final = 12  # leaves of a rule that is copied to where it is used


class _Piece:
    """A part of the grammar, with the ways that it can be written."""

    def __init__(self, node: Node | None = None, expression: Expression | None = None) -> None:
        self.node = node  # made on demand
        self.expression = expression  # None unless it may be part of a larger lexeme
        self.items: list[_Piece] = []  # of a sequence
        self.is_broad = False  # it has a wide class
        self.loops = 0  # wide ones
        self.size = 1  # of the expression
        self.depth = 1
        self.leaves = 1  # of the node

    def absorb(self, part: _Piece) -> None:
        self.is_broad |= part.is_broad
        self.loops += part.loops
        self.size += part.size
        self.depth = max(self.depth, part.depth + 1)


def fold(root: Node) -> Node:
    folder = _Folder()
    order, recursive = callees_first([root])
    for rule in order:
        folder.define(rule, with_loops(rule) if rule in recursive else rule.parts[0])
    return _node(folder.pieces[root])


class _Folder:
    def __init__(self) -> None:
        self.pieces: dict[Node, _Piece] = {}
        self.measured: dict[Expression, _Piece] = {}

    def define(self, rule: Node, body: Node) -> _Piece:
        piece = self.piece(body)
        if rule in self.pieces:
            _node(self.pieces[rule]).define(_node(piece))
        elif piece.leaves > _MAX_INLINED or piece.depth > _MAX_DEPTH:
            self.pieces[rule] = _Piece(form.rule(rule.value).define(_node(piece)))
        else:
            self.pieces[rule] = piece
        return self.pieces[rule]

    def piece(self, node: Node) -> _Piece:
        piece = self.pieces.get(node)
        if piece is not None:
            return piece
        if node.kind == form.RULE and not node.value:
            return self.define(node, node.parts[0])
        if node.kind == form.RULE:
            piece = _Piece(form.rule(node.value))  # `define` has yet to reach it.
        elif node.kind == form.LITERAL:
            piece = _Piece(node, syntax.fixed(node.value))
        elif node.kind == form.LEXEME:
            piece = self.measure(node.value)
            piece.node = node
        elif node.kind == form.SEQUENCE:
            piece = _sequence([self.piece(part) for part in node.parts])
        elif node.kind == form.EITHER:
            piece = _either([self.piece(part) for part in node.parts])
        elif node.kind == form.REPEAT:
            piece = _repeat(self.piece(node.parts[0]), node.low, node.high)
        else:
            piece = _Piece(node)
        self.pieces[node] = piece
        return piece

    def measure(self, expression: Expression) -> _Piece:
        piece = self.measured.get(expression)
        if piece is None:
            self.measured[expression] = piece = _Piece(None, expression)
            piece.is_broad = charsets.size(expression.chars) >= _WIDE_CLASS
            for part in map(self.measure, expression.parts):
                piece.absorb(part)
                if part.expression is None:
                    piece.expression = None
            if expression.operator is Operator.REPEAT:
                _count_loop(piece, expression.high)
            elif expression.operator in (Operator.AHEAD, Operator.BEHIND):
                piece.expression = None  # It must see its own text alone.
            elif expression.operator is Operator.LENGTH:
                piece.expression = None  # A gap, whose masks serve after every terminal.
        return piece


def _count_loop(piece: _Piece, high: int) -> None:
    if piece.is_broad and not 0 <= high <= 2:
        piece.loops = max(piece.loops, 1)


def _joined(parts: list[_Piece]) -> tuple[_Piece, list[Expression] | None]:
    """A piece that sums up some parts, and their expressions if one lexeme may hold them all."""
    piece = _Piece()
    piece.leaves = 0
    for part in parts:
        piece.absorb(part)
        piece.leaves += part.leaves
    expressions = [part.expression for part in parts if part.expression is not None]
    fits = piece.loops <= _MAX_LOOPS and piece.size <= _MAX_LEXEME and piece.depth <= _MAX_DEPTH
    if not fits or len(expressions) < len(parts):
        return piece, None
    piece.leaves = 1
    return piece, expressions


def _sequence(parts: list[_Piece]) -> _Piece:
    piece, expressions = _joined(parts)
    for part in parts:
        piece.items += part.items if 0 < len(part.items) <= _MAX_INLINED else [part]
    if expressions is not None:
        piece.expression = regular.sequence(*expressions)
    if not parts:
        piece.node = form.EMPTY
    return piece


def _either(parts: list[_Piece]) -> _Piece:
    piece, expressions = _joined(parts)
    if expressions is not None:
        piece.expression = syntax.any_of(expressions)
    if expressions is None or piece.loops or all(_is_literal(part) for part in parts):
        piece.node = form.either_of(tuple([_node(part) for part in parts]))
    return piece


def _repeat(body: _Piece, low: int, high: int) -> _Piece:
    piece, expressions = _joined([body])
    _count_loop(piece, high)
    if expressions is not None:
        piece.expression = regular.repeat(expressions[0], low, high)
    if expressions is None or (high == 1 and (body.loops or _is_literal(body))):
        piece.node = form.repeat(_node(body), low, high)
    return piece


def _is_literal(piece: _Piece) -> bool:
    return piece.node is not None and piece.node.kind == form.LITERAL


def _node(piece: _Piece) -> Node:
    if piece.node is None:
        if piece.items:
            piece.node = form.sequence_of(tuple([_run_node(run) for run in _runs(piece.items)]))
        else:
            assert piece.expression is not None
            piece.node = form.lexeme(piece.expression)
    return piece.node


def _runs(items: list[_Piece]) -> list[list[_Piece]]:
    """Cuts a sequence into the stretches that each become one node."""
    runs: list[list[_Piece]] = []
    is_open = False
    for item in items:
        joins = item.expression is not None and not (item.items and item.loops > 1)
        if is_open and joins:
            runs[-1].append(item)
        else:
            runs.append([item])
        is_open = joins and not item.loops and len(runs[-1]) < _MAX_DEPTH
    return runs


def _run_node(run: list[_Piece]) -> Node:
    if len(run) == 1:
        return _node(run[0])
    if all(_is_literal(item) for item in run):
        return form.literal("".join([_node(item).value for item in run]))
    return form.lexeme(regular.sequence(*[item.expression or regular.NOTHING for item in run]))
