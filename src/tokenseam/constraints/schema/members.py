"""The members of one shape of object.

Keys that the shape names come in order, each at most once, so the text is a walk along them. A
state of the walk holds the clauses still to be met and, where it matters, the count of members;
most objects have one state at each key. From a state, `keys` is the rest of the object after the
opening quote of a further key, and `tail` is the rest after a member.

Other keys can repeat, and a parser keeps the last. So they count once toward a minimum, and one
whose value must meet a clause is the last member. They may stand wherever no required key is still
to come, which leaves the text before a required key forced.
"""

from __future__ import annotations

from typing import Any, Final

import cython

from tokenseam.automata import expression as regular
from tokenseam.constraints import form
from tokenseam.constraints.form import NOTHING
from tokenseam.constraints.schema.layout import ANY_STRING_REST
from tokenseam.constraints.schema.regions import cut, overlap, partition
from tokenseam.constraints.schema.values import ANY, MAX_STEPS, NEVER

if not cython.compiled:
    from tokenseam.constraints.form import Node, either_of, literal, repeat, sequence_of
    from tokenseam.constraints.schema.containers import Clause, Objects, key_matches
    from tokenseam.constraints.schema.keywords import KeywordReader
    from tokenseam.constraints.schema.layout import Layout
    from tokenseam.constraints.schema.leaves import spelled_rest
    from tokenseam.constraints.schema.scalars import any_of
    from tokenseam.constraints.schema.values import Term

# Of other keys that are counted one by one, as they are while a clause is still to be met.
_MAX_UNROLLED: Final = 100


@cython.cfunc
def _bit(index: Any) -> Any:
    """A Python integer: a shape may have more clauses than a C integer has bits."""
    return 1 << index


class NodeSource:
    """What an object needs of the writer."""

    if not cython.compiled:
        reader: KeywordReader

    def node(self, term: Term, layout: Layout, is_shared: cython.bint) -> Node:
        raise NotImplementedError

    def entry(self, term: Term, layout: Layout, is_shared: cython.bint) -> Node:
        """A value inside a container, and the whitespace after it."""
        return sequence_of((self.node(term, layout.inner, is_shared), layout.trail))


class Members:
    """Gives `first`, the object after the quote of its first key, and `may_be_empty`."""

    if not cython.compiled:
        source: NodeSource
        reader: KeywordReader
        shape: Objects
        layout: Layout
        is_shared: bool
        names: list[Any]
        low: int
        high: int
        strays: list[Any]  # (bit of the clause, names, expression, atom)
        others: list[Any]  # (key, term, the clauses that any such member meets, tests of its value)
        other: Node  # any member whose key the shape does not name
        loop: Node
        endings: dict[Any, Any]
        first: Node
        may_be_empty: bool

    def __init__(
        self, source: NodeSource, shape: Objects, layout: Layout, is_shared: cython.bint
    ) -> None:
        self.source = source
        self.reader = source.reader
        self.shape = shape
        self.layout = layout
        self.is_shared = is_shared or len(shape.clauses) > 0
        self.gather_names()
        self.gather_others()
        self.low = shape.low if shape.low > len(shape.required) else 0
        self.high = shape.high
        if self.other is NOTHING and self.high >= len(self.names):
            self.high = -1
        if self.other is not NOTHING and self.low > len(self.names) + 1:
            reason = "keys that are not declared cannot be kept distinct, so they count as one"
            keyword = "minProperties" if "minProperties" in shape.source else "maxProperties"
            self.reader.refuse(shape.source, keyword, reason)
            self.low = len(self.names) + 1
        self.loop = form.EMPTY
        if self.high < 0:
            self.loop = repeat(sequence_of((layout.next_key, self.other)))
        self.may_be_empty = not (shape.required or self.low)
        if shape.clauses or self.low or self.high >= 0:
            self.walk_states()
        else:
            self.walk()

    def gather_names(self) -> None:
        shape = self.shape
        names = shape.properties | shape.required
        clause: Clause
        self.strays = []
        for at, clause in enumerate(shape.clauses):
            for key, _ in clause.witnesses:
                names[key] = None
            for key in clause.missing:
                names[key] = None
            for stray in clause.strays:
                self.strays.append((_bit(at), *stray))
                names.update(stray[0])
        self.names = list(names)

    def regions(self) -> list[Any]:
        """The keys that may stand without being named, as (expression, term of their values)."""
        reader = self.reader
        regions: list[Any] = [(regular.ANY_TEXT, ANY)]
        for patterns, other in self.shape.rules:
            if not patterns:
                regions = [(region, reader.conjoin(term, other)) for region, term in regions]
                continue
            pieces = partition(tuple([pair[0] for pair in patterns]))
            reader.spend(MAX_STEPS if pieces is None else 100 * len(pieces) * len(regions))
            finer = []
            for piece, matched in pieces or ():
                own = ANY if matched else other
                for at in matched:
                    own = reader.conjoin(own, patterns[at][1])
                for region, term in regions if own is not NEVER else ():
                    common = overlap(region, piece)
                    if common is not None:
                        finer.append((common, reader.conjoin(term, own)))
            regions = finer
        return [pair for pair in regions if pair[1] is not NEVER]

    def gather_others(self) -> None:
        reader = self.reader
        regions: list[Any] = [(region, term, ()) for region, term in self.regions()]
        for bit, _, pattern, atom in self.strays:
            finer = []
            for region, term, tests in regions:
                inside, outside = region, None
                if pattern is not regular.ANY_TEXT:
                    reader.spend(300)
                    inside, outside = cut(region, pattern)
                if inside is not None:
                    finer.append((inside, term, (*tests, (bit, atom))))
                if outside is not None:
                    finer.append((outside, term, tests))
            regions = finer
        self.others = []
        members = []
        for region, term, tests in regions:
            key = self.other_key(region)
            members.append(self.member(key, term))
            met = 0
            for bit, atom in tests:
                if reader.are_disjoint(term, atom.negation()):
                    met |= bit
            self.others.append((key, term, met, tests))
        self.other = either_of(tuple(members))

    def other_key(self, region: Any) -> Node:
        names = self.names
        if region is not regular.ANY_TEXT:
            names = [name for name in names if key_matches(region, name)]
        elif not names:
            return ANY_STRING_REST
        return form.string_rest(regular.both(region, regular.complement(any_of(names))))

    def member(self, key: Node, term: Term) -> Node:
        value = self.source.entry(term, self.layout, self.is_shared)
        return sequence_of((key, self.layout.colon, value))

    def tail(self, keys: Node, may_close: cython.bint, is_free: cython.bint) -> Node:
        layout = self.layout
        node = sequence_of((layout.next_key, keys))
        if may_close:
            node = either_of((layout.record.close, node))
        return sequence_of((self.loop, node)) if is_free else node

    def begin(self, keys: Node, tail: Node) -> None:
        self.first = keys
        if self.high < 0 and not self.shape.required:
            self.first = either_of((keys, sequence_of((self.other, tail))))

    def walk(self) -> None:
        """With one state at each key."""
        keys: Node = NOTHING
        is_free = True
        tail = self.tail(keys, True, True)
        for name in reversed(self.names):
            key = literal(spelled_rest(name))
            taken = sequence_of((self.member(key, self.shape.value(name, self.reader)), tail))
            if name in self.shape.required:
                keys = taken
                is_free = False
            else:
                keys = either_of((taken, keys))
            tail = self.tail(keys, is_free, is_free)
        self.begin(keys, tail)

    def walk_states(self) -> None:
        shape = self.shape
        missing: dict[Any, Any] = {}
        tests: dict[Any, Any] = {name: {} for name in self.names}
        clause: Clause
        for at, clause in enumerate(shape.clauses):
            self.may_be_empty = self.may_be_empty and len(clause.missing) > 0
            for name in clause.missing:
                if name not in shape.required:
                    missing[name] = missing.get(name, 0) | _bit(at)
            for name, atom in clause.witnesses:
                tests[name][atom] = tests[name].get(atom, 0) | _bit(at)
        for bit, named, expression, atom in self.strays:
            for name in self.names:
                if name not in named and key_matches(expression, name):
                    tests[name][atom] = tests[name].get(atom, 0) | bit
        start = (_bit(len(shape.clauses)) - 1, 0)
        moves = self.explore(start, missing, tests)

        self.endings = {}
        reached: dict[Any, Any] = {}
        for state in moves.pop():
            keys = self.ending(state[0], state[1])
            may_close = not state[0] and state[1] >= self.low
            reached[state] = (keys, may_close, self.tail(keys, may_close, True))
        is_free = True
        for name in reversed(self.names):
            is_free = is_free and name not in shape.required
            earlier = {}
            for state, (skipped, taken) in moves.pop().items():
                options = [sequence_of((node, reached[to][2])) for node, to in taken]
                may_close = False
                if skipped is not None:
                    options.append(reached[skipped][0])
                    may_close = reached[skipped][1]
                keys = either_of(tuple(options))
                earlier[state] = (keys, may_close, self.tail(keys, may_close, is_free))
            reached = earlier
        self.begin(reached[start][0], reached[start][2])

    def explore(self, start: Any, missing: dict[Any, Any], tests: dict[Any, Any]) -> list[Any]:
        """For each name, by state: the state if it is absent, and each (member, state) if not.

        The states after the last name end the list.
        """
        reader = self.reader
        # The clauses that can still be met after each name. A state with any other one is dead.
        hopes = [0]
        for _, _, _, stray_tests in self.others:
            for bit, _ in stray_tests:
                hopes[0] |= bit
        terms = [self.shape.value(name, reader) for name in self.names]
        for at in range(len(terms) - 1, 0, -1):
            hope = hopes[-1] | missing.get(self.names[at], 0)
            for atom, bits in tests[self.names[at]].items():
                if bits & ~hope and not reader.are_disjoint(terms[at], atom):
                    hope |= bits
            hopes.append(hope)
        moves = []
        states: dict[Any, Any] = {start: None}
        for at, name in enumerate(self.names):
            hope = hopes.pop()
            key = literal(spelled_rest(name))
            kinds: dict[Any, Any] = {}
            following: dict[Any, Any] = {}
            for state in states:
                unmet, count = state
                reader.spend(25)
                skipped = None
                left = unmet & ~missing.get(name, 0)
                if name not in self.shape.required and not left & ~hope:
                    skipped = (left, count)
                    following[skipped] = None
                taken = []
                wanted = tuple([(bits, atom) for atom, bits in tests[name].items() if bits & unmet])
                if wanted not in kinds:
                    kinds[wanted] = [
                        [*pair, None] for pair in reader.split(terms[at], list(wanted))
                    ]
                for kind in kinds[wanted] if count != self.high else ():
                    left = unmet & ~kind[1]
                    if left & ~hope:
                        continue
                    if kind[2] is None:
                        kind[2] = self.member(key, kind[0])
                    if kind[2] is not NOTHING:
                        reader.spend(5)
                        target = (left, count + 1 if self.high >= 0 else min(count + 1, self.low))
                        taken.append((kind[2], target))
                        following[target] = None
                states[state] = (skipped, taken)
            moves.append(states)
            states = following
        return [*moves, states]

    def ending(self, unmet: Any, count: cython.longlong) -> Node:
        """The `keys` of a state after the last name, beyond what `loop` allows there."""
        if count + 1 < self.low or count == self.high or self.other is NOTHING:
            return NOTHING
        layout = self.layout
        if not unmet:
            if self.high < 0:
                last = sequence_of((self.other, layout.record.close))
                return last if count < self.low else NOTHING
            more = repeat(sequence_of((layout.next_key, self.other)), 0, self.high - count - 1)
            return sequence_of((self.other, more, layout.record.close))
        node: Node | None = self.endings.get((unmet, count))
        if node is not None:
            return node
        self.reader.spend(30 * len(self.others))
        if self.high - count > _MAX_UNROLLED or len(self.endings) > 100 * _MAX_UNROLLED:
            self.reader.spend(MAX_STEPS)
        options = []
        for key, term, met, tests in self.others:
            left = unmet & ~met
            if left != unmet or self.high >= 0:
                keys = self.ending(left, count + 1 if self.high >= 0 else self.low)
                tail = self.tail(keys, not left, True)
                options.append(sequence_of((self.member(key, term), tail)))
            if left:
                for part, passed in self.reader.split(term, [t for t in tests if t[0] & left]):
                    if not left & ~passed:
                        last = self.member(key, part)
                        options.append(sequence_of((last, layout.record.close)))
        node = self.endings[unmet, count] = either_of(tuple(options))
        return node
