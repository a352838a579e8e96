"""Turns sets of values into nodes of the grammar form."""

from __future__ import annotations

from typing import Any, Final

import cython

from tokenseam.constraints import form
from tokenseam.constraints.form import NOTHING
from tokenseam.constraints.schema.counted import counted_items
from tokenseam.constraints.schema.layout import ANY_NUMBER, ANY_STRING, QUOTE
from tokenseam.constraints.schema.leaves import string_node
from tokenseam.constraints.schema.values import (
    ARRAY,
    EVERY_KIND,
    FALSE,
    NONE,
    NUMBER,
    OBJECT,
    STRING,
    TRUE,
)

if not cython.compiled:
    from tokenseam.constraints.form import Node, either_of, repeat, sequence_of
    from tokenseam.constraints.schema.containers import Arrays, Objects
    from tokenseam.constraints.schema.layout import Layout
    from tokenseam.constraints.schema.leaves import (
        listed_strings,
        number_node,
        one_of,
        spelled_numbers,
    )
    from tokenseam.constraints.schema.members import Members, NodeSource
    from tokenseam.constraints.schema.scalars import Choice, Numbers, Strings
    from tokenseam.constraints.schema.values import Shape, Term, Values

# Deeper containers wait in a queue behind a rule, so that nesting never fills the call stack.
_MAX_RECURSION: Final = 24

_SCALARS: Final = (
    (STRING, ANY_STRING),
    (NUMBER, ANY_NUMBER),
    (TRUE, form.literal("true")),
    (FALSE, form.literal("false")),
    (NONE, form.literal("null")),
)
_WHOLE_SCALARS: Final = tuple(
    [
        form.either(*[node for kind, node in _SCALARS if kind & kinds])
        for kinds in range(min(ARRAY, OBJECT))
    ]
)


class Writer(NodeSource):
    if not cython.compiled:
        nodes: dict[Any, Any]  # by layout and set; None while it is being written
        waiting: list[Any]
        nesting: int

    def __init__(self, reader: Any) -> None:
        self.reader = reader
        self.nodes = {}
        self.waiting = []
        self.nesting = 0

    def write(self, term: Term, layout: Layout) -> Node:
        root = self.node(term, layout, False)
        while self.waiting:
            rule, values, layout, self.reader.current = self.waiting.pop()
            rule.define(self.body(values, layout))
        return root

    def node(self, term: Term, layout: Layout, is_shared: cython.bint) -> Node:
        values: Values = self.reader.evaluate(term)
        if not values.shapes:
            return self.whole(values.whole, layout)
        key = values if layout.inner is layout else (layout, values)
        node: Node | None = self.nodes.get(key)
        if node is not None:
            return node
        if key in self.nodes or self.nesting >= _MAX_RECURSION:
            node = form.rule()
            if key not in self.nodes:
                self.waiting.append((node, values, layout, term.schema))
            self.nodes[key] = node
            return node
        self.nodes[key] = None
        outer = self.reader.current
        self.reader.current = term.schema or outer
        self.nesting += 1
        body = self.body(values, layout)
        self.nesting -= 1
        self.reader.current = outer
        node = self.nodes[key]
        if node is None and body is not NOTHING and (is_shared or term.is_shared):
            shape: Shape
            for shape in values.shapes:
                if shape.kind & (ARRAY | OBJECT):
                    node = form.rule()
                    break
        node = body if node is None else node.define(body)
        self.nodes[key] = node
        return node

    def whole(self, kinds: cython.int, layout: Layout) -> Node:
        if kinds == EVERY_KIND:
            return layout.any_value
        scalars: Node = _WHOLE_SCALARS[kinds & ~(ARRAY | OBJECT)]
        if not kinds & (ARRAY | OBJECT):
            return scalars
        array = layout.any_array if kinds & ARRAY else NOTHING
        return either_of((scalars, array, layout.any_object if kinds & OBJECT else NOTHING))

    def body(self, values: Values, layout: Layout) -> Node:
        """Alternatives of one kind share their opening."""
        options = [self.whole(values.whole, layout)]
        strings: dict[Any, Any] = {}
        numbers: dict[Any, Any] = {}
        arrays = []
        objects = []
        shape: Shape
        for shape in values.shapes:
            if shape.kind == OBJECT:
                objects.append(shape)
            elif shape.kind == ARRAY:
                arrays.append(shape)
            elif isinstance(shape, Choice):
                choice: Choice = shape
                (strings if shape.kind == STRING else numbers).update(choice.items)
            elif isinstance(shape, Strings):
                texts: Strings = shape
                options.append(string_node(texts.expression, texts.low, texts.high))
            elif isinstance(shape, Numbers):
                options.append(number_node(shape, self.reader))
        if strings:
            options.append(listed_strings(strings))
        if numbers:
            options.append(one_of(spelled_numbers(numbers)))
        if arrays:
            options.append(self.arrays(arrays, layout))
        if objects:
            options.append(self.objects(objects, layout))
        return either_of(tuple(options))

    def objects(self, shapes: list[Any], layout: Layout) -> Node:
        shape: Objects
        firsts = []
        may_be_empty = False
        for shape in shapes:
            members: Members = Members(self, shape, layout, len(shapes) > 1)
            firsts.append(members.first)
            may_be_empty = may_be_empty or members.may_be_empty
        entries = sequence_of((QUOTE, either_of(tuple(firsts))))
        return layout.record.around(entries, may_be_empty)

    def arrays(self, shapes: list[Any], layout: Layout) -> Node:
        shape: Arrays
        firsts = []
        may_be_empty = False
        for shape in shapes:
            if 0 <= shape.high < shape.low:
                continue
            if shape.tallies or shape.distinct or shape.repeated:
                firsts.append(counted_items(self, shape, layout))
            else:
                firsts.append(self.items(shape, layout, 0, len(shapes) > 1))
            if not (shape.low or shape.repeated or [1 for tally in shape.tallies if tally[2]]):
                may_be_empty = True
        return layout.array.around(either_of(tuple(firsts)), may_be_empty)

    def items(
        self, shape: Arrays, layout: Layout, start: cython.longlong, is_shared: cython.bint
    ) -> Node:
        """One or more items from index `start` on, and the closing bracket."""
        high: cython.longlong = shape.high
        end: cython.longlong = max(start, len(shape.prefix))
        node: Node = NOTHING
        if high < 0 or end < high:
            item = self.entry(shape.rest, layout, is_shared)
            more = repeat(
                sequence_of((layout.comma, item)),
                max(shape.low - end - 1, 0),
                high if high < 0 else high - end - 1,
            )
            node = sequence_of((item, more, layout.array.close))
        else:
            end = high
        index: cython.longlong
        for index in range(end - 1, start - 1, -1):
            close = layout.array.close if index + 1 >= shape.low else NOTHING
            after = either_of((close, sequence_of((layout.comma, node))))
            node = sequence_of((self.entry(shape.prefix[index], layout, is_shared), after))
        return node
