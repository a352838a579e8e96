"""Shapes of arrays and objects.

An object can fail a schema in as many ways as the schema has properties. A shape for each would
multiply under `oneOf`, so the ways stay together as one `Clause`, of which a shape can have many.
"""

from __future__ import annotations

from typing import Any

import cython

from tokenseam.automata import expression as regular
from tokenseam.automata.language import matches

if not cython.compiled:
    from tokenseam.constraints.schema.scalars import tighter
    from tokenseam.constraints.schema.values import Algebra, Shape, Term

from tokenseam.constraints.schema.values import ANY, ARRAY, NEVER, OBJECT


class Arrays(Shape):
    if not cython.compiled:
        prefix: tuple[Any, ...]
        rest: Term
        low: int
        high: int
        # (start, atom, low, high): of the items from `start` on, `low` to `high` are in `atom`.
        tallies: tuple[Any, ...]
        # The subschemas, if any, that ask for distinct items and, negated, for a repeated one.
        distinct: Any
        repeated: Any

    def __init__(self, low: cython.longlong, high: cython.longlong) -> None:
        self.kind = ARRAY
        self.prefix = self.tallies = ()
        self.rest = ANY
        self.low = low
        self.high = high
        self.distinct = self.repeated = None

    def item(self, index: cython.longlong) -> Term:
        term: Term = self.prefix[index] if index < len(self.prefix) else self.rest
        return term

    def meet(self, other: Any, algebra: Algebra) -> Shape | None:
        if self.excludes(other, algebra):
            return None
        arrays: Arrays = other
        result: Arrays = Arrays(max(self.low, arrays.low), tighter(self.high, arrays.high))
        size = max(len(self.prefix), len(arrays.prefix))
        algebra.spend(10 + size)
        result.prefix = tuple(
            [algebra.conjoin(self.item(index), arrays.item(index)) for index in range(size)]
        )
        result.rest = algebra.conjoin(self.rest, arrays.rest)
        result.tallies = tuple(dict.fromkeys(self.tallies + arrays.tallies))
        result.distinct = self.distinct or arrays.distinct
        result.repeated = self.repeated or arrays.repeated
        if result.repeated and (result.distinct or 0 <= result.high < 2):
            return None
        for start, atom, low, _ in result.tallies:
            if low and start >= size and algebra.are_disjoint(result.rest, atom):
                return None
        return result

    def excludes(self, other: Any, algebra: Algebra) -> cython.bint:
        arrays: Arrays = other
        low = max(self.low, arrays.low)
        if 0 <= tighter(self.high, arrays.high) < low:
            return True
        for index in range(min(low, max(len(self.prefix), len(arrays.prefix)) + 1)):
            if algebra.are_disjoint(self.item(index), arrays.item(index)):
                return True
        return False

    def complement(self) -> list[Any]:
        shapes = []
        shape: Arrays
        term: Term
        if self.low:
            shapes.append(Arrays(0, self.low - 1))
        if self.high >= 0:
            shapes.append(Arrays(self.high + 1, -1))
        for index, term in enumerate(self.prefix):
            if term is not ANY:
                shape = Arrays(index + 1, -1)
                shape.prefix = (*[ANY] * index, term.negation())
                shapes.append(shape)
        tallies = []
        if self.rest is not ANY:
            tallies.append((len(self.prefix), self.rest.negation(), 1, -1))
        for start, atom, low, high in self.tallies:
            if low:
                tallies.append((start, atom, 0, low - 1))
            if high >= 0:
                tallies.append((start, atom, high + 1, -1))
        for tally in tallies:
            shape = Arrays(tally[0] + tally[2], -1)
            shape.tallies = (tally,)
            shapes.append(shape)
        if self.distinct:
            shape = Arrays(2, -1)
            shape.repeated = self.distinct
            shapes.append(shape)
        return shapes


class Clause:
    """Holds for an object of which at least one of these is true."""

    if not cython.compiled:
        missing: tuple[Any, ...]  # this key is absent
        witnesses: tuple[Any, ...]  # (key, atom): this key is present, with a value in the atom
        # (names, expression, atom): so is some key that matches and is not among the names
        strays: tuple[Any, ...]

    def __init__(
        self, missing: tuple[Any, ...], witnesses: tuple[Any, ...], strays: tuple[Any, ...]
    ) -> None:
        self.missing = missing
        self.witnesses = witnesses
        self.strays = strays

    def widened(self, other: Clause) -> Clause:
        return Clause(
            self.missing + other.missing,
            self.witnesses + other.witnesses,
            self.strays + other.strays,
        )


def key_matches(expression: Any, key: Any) -> cython.bint:
    return expression is regular.ANY_TEXT or matches(expression, key)


class Objects(Shape):
    if not cython.compiled:
        properties: dict[Any, Any]  # in declared order; a term here is all that its key must meet
        required: dict[Any, Any]  # an ordered set
        # (patterns, other): an undeclared key meets the atom of each (expression, atom) that it
        # matches, or `other` if it matches none.
        rules: tuple[Any, ...]
        clauses: tuple[Any, ...]
        low: int
        high: int
        source: Any  # the subschema that gave a count

    def __init__(self, properties: dict[Any, Any], required: dict[Any, Any]) -> None:
        self.kind = OBJECT
        self.properties = properties
        self.required = required
        self.rules = self.clauses = ()
        self.low = 0
        self.high = -1
        self.source = None

    def value(self, key: Any, algebra: Algebra) -> Term:
        declared: Term | None = self.properties.get(key)
        if declared is not None:
            return declared
        term: Term = ANY
        for patterns, other in self.rules:
            for expression, atom in patterns:
                algebra.spend(3)
                if key_matches(expression, key):
                    term = algebra.conjoin(term, atom)
                    other = ANY
            term = algebra.conjoin(term, other)
        return term

    def meet(self, other: Any, algebra: Algebra) -> Shape | None:
        if self.excludes(other, algebra):
            return None
        objects: Objects = other
        properties = {}
        for key, term in self.properties.items():
            properties[key] = algebra.conjoin(term, objects.value(key, algebra))
        for key, term in objects.properties.items():
            if key not in properties:
                properties[key] = algebra.conjoin(self.value(key, algebra), term)
        result: Objects = Objects(properties, self.required | objects.required)
        result.rules = _united(self.rules, objects.rules)
        result.clauses = _united(self.clauses, objects.clauses)
        result.low = max(self.low, objects.low)
        result.high = tighter(self.high, objects.high)
        result.source = self.source if self.low > objects.low else objects.source or self.source
        algebra.spend(10 + len(properties) + len(result.clauses))
        if 0 <= result.high < len(result.required):
            return None
        for clause in result.clauses:
            if not result.may_meet(clause, algebra):
                return None
        return result

    def may_meet(self, clause: Clause, algebra: Algebra) -> cython.bint:
        if clause.strays:
            return True
        for key in clause.missing:
            if key not in self.required:
                return True
        for key, atom in clause.witnesses:
            algebra.spend(2)
            if not algebra.are_disjoint(self.value(key, algebra), atom):
                return True
        return False

    def excludes(self, other: Any, algebra: Algebra) -> cython.bint:
        objects: Objects = other
        if 0 <= tighter(self.high, objects.high) < max(self.low, objects.low):
            return True
        for required in (self.required, objects.required):
            for key in required:
                algebra.spend(1)
                if algebra.are_disjoint(self.value(key, algebra), objects.value(key, algebra)):
                    return True
        return False

    def as_clauses(self, limit: cython.int) -> list[Any] | None:
        if self.rules or self.low or self.high >= 0 or len(self.properties) > limit:
            return None
        clauses = list(self.clauses)
        term: Term
        for key, term in self.properties.items():
            if term is not ANY:
                clauses += [Clause((key,), ((key, atom),), ()) for atom in term.atoms()]
        clauses += [Clause((), ((key, ANY),), ()) for key in self.required]
        return None if limit == 0 and self.required else clauses

    def merge(self, other: Any, limit: cython.int) -> Shape | None:
        objects: Objects = other
        first = self.as_clauses(limit)
        second = objects.as_clauses(limit)
        if first is None or second is None or len(first) * len(second) > max(limit, 1):
            return None
        return with_clauses(tuple([one.widened(another) for one in first for another in second]))

    def complement(self) -> list[Any]:
        term: Term
        atom: Term
        witnesses = []
        for key, term in self.properties.items():
            if term is not ANY:
                witnesses += [(key, atom.negation()) for atom in term.atoms()]
        strays = []
        for patterns, term in self.rules:
            for expression, atom in patterns:
                if atom is not ANY:
                    strays.append((self.properties, expression, atom.negation()))
            if term is not ANY:
                unmatched = regular.complement(regular.either(*[pair[0] for pair in patterns]))
                strays.append((self.properties, unmatched, term.negation()))
        shapes = []
        if self.low > len(self.required):
            shapes.append(self.counted(0, self.low - 1))
        if self.high >= 0:
            shapes.append(self.counted(self.high + 1, -1))
        if self.required or witnesses or strays:
            clause = Clause(tuple(self.required), tuple(witnesses), tuple(strays))
            shapes.append(with_clauses((clause,)))
        return shapes

    def counted(self, low: cython.longlong, high: cython.longlong) -> Objects:
        shape: Objects = Objects({}, {})
        shape.low = low
        shape.high = high
        shape.source = self.source
        return shape


CLOSED = (((), NEVER),)


def with_clauses(clauses: tuple[Any, ...]) -> Objects:
    shape: Objects = Objects({}, {})
    shape.clauses = clauses
    return shape


@cython.cfunc
def _united(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return first + tuple([part for part in second if part not in first]) if second else first
