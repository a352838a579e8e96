"""The text that `%ignore` lets stand at the start and after each terminal.

A gap after a terminal is one thread of the parser, where one before each next terminal is many.
Blanks and comments are lexemes of their own, so their masks serve after every terminal.

Lexemes may end wherever they can, but a line comment must not: the rest of its line would pass for
code. So an ignored terminal such as `#[^\\n]*`, which is some text and then a loop over a class,
has to be followed by a character outside that class, or by the end of the text.
"""

from typing import Final

from tokenseam.automata import charsets, syntax
from tokenseam.automata import expression as regular
from tokenseam.automata.expression import UNBOUNDED, CharSet, Expression, Operator
from tokenseam.constraints import form
from tokenseam.constraints.form import Node
from tokenseam.constraints.grammars.neighbours import narrowed

MAX_COMMENTS: Final = 16  # in one gap
MAX_COMMENT_LENGTH: Final = 1000


class Padding:
    def __init__(self, ignored: list[Expression], most: int | None) -> None:
        self.is_bounded = most is not None
        self.line_comments: list[tuple[Expression, CharSet]] = []  # each with what may follow it
        blanks, comments = [], []
        for terminal in ignored if most != 0 else ():
            for unit in _units(terminal):
                if not _has_loop(unit):
                    blanks.append(unit)
                elif loop := _last_loop(unit):
                    self.line_comments.append((unit, charsets.complement(loop)))
                else:
                    comments.append(unit)
        blank = syntax.any_of(blanks)
        for text, stops in self.line_comments:
            comments.append(regular.sequence(text, narrowed(blank, stops, -1)))
        run = _lexeme(regular.repeat(blank), most)
        commented = form.sequence(self.comment(regular.either(*comments)), run)
        self.gap = form.sequence(run, form.repeat(commented, 0, MAX_COMMENTS if most else -1))

    def comment(self, text: Expression) -> Node:
        return _lexeme(text, MAX_COMMENT_LENGTH if self.is_bounded else None)

    def whole(self, start: Node) -> Node:
        last = self.comment(regular.either(*[text for text, _ in self.line_comments]))
        return form.sequence(self.gap, start, form.repeat(last, 0, 1))

    def padded(self, terminal: Node, before: Node = form.EMPTY, after: Node = form.EMPTY) -> Node:
        """A terminal between its tests of its neighbours, and then a gap."""
        ways = [form.sequence(before, terminal)]
        for comment, stops in self.line_comments:
            if terminal.kind == form.LEXEME:
                ending = form.lexeme(narrowed(terminal.value, stops, -1))
            elif terminal.kind == form.LITERAL and charsets.contains(stops, ord(terminal.value[0])):
                ending = terminal
            else:
                continue
            ways.append(form.sequence(self.comment(comment), before, ending))
        return form.sequence(form.either(*ways), after, self.gap)


def _lexeme(text: Expression, most: int | None) -> Node:
    if text is regular.EMPTY:
        return form.EMPTY
    return form.lexeme(regular.with_length(text, 0, UNBOUNDED if most is None else most))


def _units(terminal: Expression) -> list[Expression]:
    """The alternatives of a terminal that is repeated anyway, where `x+` says no more than `x`."""
    if terminal.operator is Operator.EITHER or (
        terminal.operator is Operator.REPEAT and terminal.low <= 1
    ):
        return [unit for part in terminal.parts for unit in _units(part)]
    return [terminal]


def _has_loop(node: Expression) -> bool:
    return node.high == UNBOUNDED or any(map(_has_loop, node.parts))


def _last_loop(node: Expression) -> CharSet:
    """The class of the unbounded loop that ends a pattern, if one does."""
    while node.operator is Operator.SEQUENCE and node.parts:
        node = node.parts[-1]
    return node.parts[0].chars if node.operator is Operator.REPEAT and node.high < 0 else ()
