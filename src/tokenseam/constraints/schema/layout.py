"""The punctuation and whitespace of JSON text, as nodes that all schemas share."""

from __future__ import annotations

from functools import cache
from typing import Any, Final

import cython

from tokenseam.automata import expression as regular
from tokenseam.constraints import form
from tokenseam.constraints.schema import numerals

if not cython.compiled:
    from tokenseam.constraints.form import Node, either_of, sequence_of

# Indentation that follows the nesting is not context-free. Deeper values go on one line.
MAX_INDENTED_DEPTH: Final = 24

QUOTE: Final = form.literal('"')
ANY_STRING_REST: Final = form.string_rest(regular.ANY_TEXT)
ANY_STRING: Final = form.sequence(QUOTE, ANY_STRING_REST)
ANY_NUMBER: Final = form.lexeme(numerals.NUMBER)


class Brackets:
    """A container is `start` and then either `empty`, or `lead` and entries up to `close`.

    Each entry is followed by the layout's `trail`, and then by its `comma` or by `close`.
    """

    if not cython.compiled:
        start: Node
        empty: Node
        lead: Node
        close: Node

    def __init__(self, pair: str, gap: Node, inside: str, outside: str) -> None:
        self.start = form.sequence(form.literal(pair[0]), gap)
        self.empty = form.literal(pair[1])
        self.lead = form.literal(inside)
        self.close = form.literal(outside + pair[1])

    def around(self, entries: Node, may_be_empty: cython.bint) -> Node:
        body = sequence_of((self.lead, entries))
        if may_be_empty:
            body = either_of((self.empty, body))
        return sequence_of((self.start, body))


class Layout:
    """For the values at one depth."""

    if not cython.compiled:
        array: Brackets
        record: Brackets
        trail: Node
        comma: Node
        next_key: Node
        colon: Node
        inner: Layout
        any_value: Node
        any_array: Node
        any_object: Node

    def __init__(
        self, comma: str, colon: Node, gap: Node, outside: str = "", inner: Any = None
    ) -> None:
        inside = comma[1:] if outside else ""
        self.array = Brackets("[]", gap, inside, outside)
        self.record = Brackets("{}", gap, inside, outside)
        self.trail = gap
        self.comma = form.sequence(form.literal(comma), gap)
        self.next_key = form.sequence(self.comma, QUOTE)
        self.colon = colon
        self.inner = inner or self
        self.any_value = form.rule("any value")
        item = form.sequence(self.inner.any_value, gap)
        items = form.repeat(form.sequence(self.comma, item))
        self.any_array = self.array.around(form.sequence(item, items, self.array.close), True)
        member = form.sequence(ANY_STRING_REST, colon, item)
        members = form.repeat(form.sequence(self.next_key, member))
        self.any_object = self.record.around(
            form.sequence(QUOTE, member, members, self.record.close), True
        )
        words = [form.literal(word) for word in ("null", "true", "false")]
        self.any_value.define(
            form.either(ANY_STRING, ANY_NUMBER, self.any_array, self.any_object, *words)
        )


def _flexible() -> Any:
    blank = regular.words(" \t")
    breaks = regular.repeat(regular.words(["\n", "\r\n"]), 1, 2)
    lines = regular.sequence(regular.optional(blank), breaks, regular.repeat(blank, 0, 40))
    gap = form.lexeme(regular.either(regular.repeat(blank, 0, 4), lines))
    narrow = form.lexeme(regular.repeat(regular.words(" \t\r\n"), 0, 4))
    return Layout(",", form.sequence(narrow, form.literal(":"), narrow), gap)


BY_NAME: Final = {
    "flexible": _flexible(),
    "compact": Layout(",", form.literal(":"), form.EMPTY),
    "spaced": Layout(", ", form.literal(": "), form.EMPTY),
}


@cache
def indented(width: int) -> Any:
    layout = BY_NAME["spaced"]
    for depth in reversed(range(MAX_INDENTED_DEPTH)):
        outside = "\n" + " " * (width * depth)
        layout = Layout(f",{outside}{' ' * width}", layout.colon, form.EMPTY, outside, layout)
    return layout
