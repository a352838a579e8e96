"""Arrays whose items are counted (`contains`) or compared (`uniqueItems`).

A state holds the index, a count for each tally and the set of constants used so far. Each only
grows and is capped where it stops mattering, so the only cycles among states are loops.
Items can be compared only where they come from a short list.
"""

from math import ceil, floor
from typing import Any, Final

from tokenseam.constraints import form
from tokenseam.constraints.form import NOTHING, Node
from tokenseam.constraints.schema.scalars import Choice, Numbers
from tokenseam.constraints.schema.values import FALSE, NONE, TRUE

# Of the sets of constants that an array may have used. It allows any array of 10 constants.
MAX_SETS: Final = 1024
_MAX_CONSTANTS: Final = 200
_REPEATED: Final = -1
_WORDS: Final = {NONE: None, TRUE: True, FALSE: False}

_State = tuple[int, tuple[int, ...], int]


def counted_items(writer: Any, shape: Any, layout: Any) -> Node:
    """One or more items, and the closing bracket."""
    return _Machine(writer, shape, layout).first_item()


def _constants(values: Any) -> list[Any] | None:
    """None unless the set is a short list of scalars."""
    if values.whole & ~(NONE | TRUE | FALSE):
        return None
    found: list[Any] = [word for kind, word in _WORDS.items() if kind & values.whole]
    for shape in values.shapes:
        if isinstance(shape, Choice):
            found += shape.items
        elif isinstance(shape, Numbers) and shape.step is not None and shape.step % 1 == 0:
            low, high = shape.low[0], shape.high[0]
            if high - low > _MAX_CONSTANTS:
                return None
            found += [n for n in range(ceil(low), floor(high) + 1) if shape.holds(n)]
        else:
            return None
    return found


class _Machine:
    def __init__(self, writer: Any, shape: Any, layout: Any) -> None:
        self.writer, self.reader, self.shape, self.layout = writer, writer.reader, shape, layout
        self.varied = max([len(shape.prefix), *[tally[0] for tally in shape.tallies]])
        self.constants = self.compared_constants()
        self.kinds: dict[int, list[tuple[Node, int, int]]] = {}

    def compared_constants(self) -> list[Any] | None:
        """A term for each value that an item can have; None if items are not to be compared."""
        shape = self.shape
        source = shape.distinct or shape.repeated
        if not source or 0 <= shape.high < 2:
            return None
        terms = (*shape.prefix, shape.rest)[: shape.high if shape.high >= 0 else None]
        lists = [_constants(self.reader.evaluate(term)) for term in terms]
        if None in lists:
            reason = "items can be compared only if they come from a short list of scalars"
        else:
            found = {(isinstance(v, bool), v): v for values in lists for v in values or ()}
            sets = ways = 1
            for size in range(1, len(found) + 1 if shape.high < 0 else shape.high):
                ways = ways * (len(found) - size + 1) // size
                sets += ways
                if sets > MAX_SETS or not ways:
                    break
            if sets <= MAX_SETS and len(found) <= _MAX_CONSTANTS:
                return [self.reader.constant(value) for value in found.values()]
            reason = f"{len(found)} values make too many sets to follow without a lower maxItems"
        self.reader.refuse(source, "uniqueItems", reason)
        return None

    def kinds_at(self, index: int) -> list[tuple[Node, int, int]]:
        """Each kind of item: its node, the tallies that count it, and its constant's bit."""
        index = min(index, self.varied)
        if index not in self.kinds:
            reader, term = self.reader, self.shape.item(index)
            tests = [(1 << at, t[1]) for at, t in enumerate(self.shape.tallies) if t[0] <= index]
            options = [(term, 0)]
            if self.constants is not None:
                options = [
                    (reader.conjoin(term, c), 1 << at) for at, c in enumerate(self.constants)
                ]
            kinds = [
                (self.writer.entry(part, self.layout, True), counted, bit)
                for option, bit in options
                for part, counted in reader.split(option, tests)
            ]
            self.kinds[index] = [kind for kind in kinds if kind[0] is not NOTHING]
        return self.kinds[index]

    def is_met(self, state: _State) -> bool:
        _, counts, used = state
        if self.shape.repeated and self.constants is not None and used != _REPEATED:
            return False
        return all(count >= t[2] for count, t in zip(counts, self.shape.tallies, strict=True))

    def is_settled(self, state: _State) -> bool:
        """Whether any items may follow."""
        if self.shape.distinct and self.constants is not None:
            return False
        return self.is_met(state) and all(tally[3] < 0 for tally in self.shape.tallies)

    def moves(self, state: _State) -> list[tuple[Node, _State]]:
        shape = self.shape
        index, counts, used = state
        if index == shape.high:
            return []
        following = index + 1 if shape.high >= 0 else min(index + 1, max(self.varied, shape.low, 1))
        moves = []
        for node, counted, bit in self.kinds_at(index):
            self.reader.spend(40)
            if used & bit and shape.distinct:
                continue
            after = []
            for at, (_, _, low, high) in enumerate(shape.tallies):
                count = counts[at] + (counted >> at & 1)
                if 0 <= high < count:
                    break
                after.append(count if high >= 0 else min(count, low))
            else:
                seen = _REPEATED if used & bit else used | bit
                if following == shape.high and shape.distinct:
                    seen = 0
                moves.append((node, (following, tuple(after), seen)))
        return moves

    def first_item(self) -> Node:
        shape, layout = self.shape, self.layout
        start: _State = (0, (0,) * len(shape.tallies), 0)
        moves: dict[_State, list[tuple[Node, _State]]] = {}
        pending = [start]
        while pending:
            state = pending.pop()
            if state not in moves:
                moves[state] = [] if self.is_settled(state) else self.moves(state)
                pending += [target for _, target in moves[state]]
        tails: dict[_State, Node] = {}
        items = NOTHING
        for state in sorted(moves, key=_progress, reverse=True):
            if self.is_settled(state):
                items = self.writer.items(shape, layout, state[0], True)
            else:
                onward = [form.sequence(n, tails[to]) for n, to in moves[state] if to != state]
                items = form.either(*onward)
            loop = form.either(*[node for node, target in moves[state] if target == state])
            close = layout.array.close if state[0] >= shape.low and self.is_met(state) else NOTHING
            tails[state] = form.sequence(
                form.repeat(form.sequence(layout.comma, loop)),
                form.either(close, form.sequence(layout.comma, items)),
            )
        return items


def _progress(state: _State) -> tuple[int, int, bool, int]:
    index, counts, used = state
    return index, sum(counts), used == _REPEATED, used
