"""Sets of JSON values, and their intersection, union and complement.

A `Values` holds some kinds of value whole, and a union of `Shape`s of the other kinds. The shape of
an array or object names the sets of its children by `Term`s, which are evaluated on demand; that is
what lets a schema be recursive. A term is a subschema, the negation of one, or a conjunction of
those. Negation is pushed down to the keywords, so a document has finitely many terms.

Nothing here is about text. Complementing text would let `not` accept `1.0` for `1`.
"""

from __future__ import annotations

from typing import Any, Final

import cython

from tokenseam.errors import LimitError

NONE: Final = 1
TRUE: Final = 2
FALSE: Final = 4
NUMBER: Final = 8
STRING: Final = 16
ARRAY: Final = 32
OBJECT: Final = 64
EVERY_KIND: Final = 127

# Of combinators and references applied to one value. Nesting of the values themselves is free.
MAX_DEPTH: Final = 120
# Steps of work that is not linear in the schema. A step takes some tenths of a microsecond.
MAX_STEPS: Final = 1_500_000
# How far into children the search for an empty set looks. It only prunes, so it may give up.
PROBE_DEPTH: Final = 3
# Past this many shapes, further alternatives become clauses, which do not multiply them.
MANY_SHAPES: Final = 16
_MAX_CLAUSES: Final = 64
_STEPS_A_RANGE: Final = 300  # of numbers, to write out its texts


class CycleError(Exception):
    """A term is needed for its own evaluation."""


class Shape:
    """Some of the values of one kind. Immutable once made."""

    if not cython.compiled:
        kind: int

    def meet(self, other: Any, algebra: Algebra) -> Shape | None:
        """The intersection with a shape of the same kind; None where it is plainly empty."""
        raise NotImplementedError

    def excludes(self, other: Any, algebra: Algebra) -> cython.bint:
        """Whether the intersection is plainly empty."""
        return self.meet(other, algebra) is None

    def merge(self, other: Any, limit: cython.int) -> Shape | None:
        """The union with a shape of the same kind, if it is one shape of up to `limit` clauses.

        With a limit of 0, only where neither shape has an order of keys to lose.
        """
        return None

    def complement(self) -> list[Any]:
        """The other values of this kind. Only for the shape of one subschema's own keywords."""
        raise NotImplementedError


class Values:
    if not cython.compiled:
        whole: int
        shapes: tuple[Any, ...]

    def __init__(self, whole: cython.int, shapes: tuple[Any, ...]) -> None:
        self.whole = whole
        self.shapes = shapes


WHOLE: Final = tuple([Values(kinds, ()) for kinds in range(EVERY_KIND + 1)])
EVERYTHING: Final = WHOLE[EVERY_KIND]
NO_VALUES: Final = WHOLE[0]


def make_values(whole: cython.int, shapes: list[Any]) -> Values:
    result: Values = Values(whole, tuple(shapes)) if shapes else WHOLE[whole]
    return result


class Term:
    """A set of values that is worked out when first needed. Compares by identity."""

    if not cython.compiled:
        schema: Any
        scope: Any
        keywords: int  # a bit for each group of keywords that the schema uses
        is_negative: bool
        is_busy: bool
        is_shared: bool
        factors: tuple[Any, ...]  # of a conjunction; empty for any other term
        opposite: Term | None
        values: Values | None

    def __init__(self, schema: Any, scope: Any, keywords: cython.int) -> None:
        self.schema = schema
        self.scope = scope
        self.keywords = keywords
        self.is_negative = self.is_busy = self.is_shared = False
        self.factors = ()
        self.opposite = None
        self.values = None

    def negation(self) -> Term:
        """Not for a conjunction."""
        if self.opposite is None:
            self.opposite = Term(self.schema, self.scope, self.keywords)
            self.opposite.is_negative = True
            self.opposite.is_shared = True
            self.opposite.opposite = self
        return self.opposite

    def atoms(self) -> tuple[Any, ...]:
        return self.factors or (self,)


def known_term(values: Values, others: Values) -> Term:
    """A term for a set and its complement, which any number of schemas can share."""
    term: Term = Term(None, None, 0)
    term.values = values
    term.negation().values = others
    return term


ANY: Final = known_term(EVERYTHING, NO_VALUES)
NEVER: Final = ANY.negation()


class Algebra:
    """The operations on sets, under one budget of work. A subclass reads the subschemas."""

    if not cython.compiled:
        conjunctions: dict[Any, Any]
        steps: int
        depth: int
        probes: int
        current: Any  # the subschema to blame for a limit

    def __init__(self) -> None:
        self.conjunctions = {}
        self.steps = self.depth = self.probes = 0
        self.current = None

    def read(self, term: Term) -> Values:
        raise NotImplementedError

    def locate(self, schema: Any) -> str:
        raise NotImplementedError

    def spend(self, steps: cython.longlong) -> None:
        self.steps += steps
        if self.steps >= MAX_STEPS:
            raise LimitError(
                f"JSON Schema at {self.locate(self.current)}: the keywords combine into too many "
                "cases. Use fewer overlapping alternatives, or give each a property with its own "
                "required const."
            )

    def evaluate(self, term: Term) -> Values:
        if term.values is not None:
            return term.values
        if term.is_busy:
            raise CycleError(term.schema)
        if self.depth >= MAX_DEPTH:
            raise LimitError(
                f"JSON Schema at {self.locate(term.schema)}: combinators and references are nested "
                f"more than {MAX_DEPTH} deep. Flatten them."
            )
        term.is_busy = True
        self.depth += 1
        result: Values = EVERYTHING
        try:
            if term.factors:
                for factor in term.factors:
                    result = self.meet(result, self.evaluate(factor))
            else:
                result = self.read(term)
        finally:
            term.is_busy = False
            self.depth -= 1
        term.values = result
        return result

    def conjoin(self, first: Term, second: Term) -> Term:
        if first is second or second is ANY or first is NEVER:
            return first
        if first is ANY or second is NEVER:
            return second
        factors = first.atoms()
        atom: Term
        for atom in second.atoms():
            if atom.opposite in factors:
                return NEVER
            if atom not in factors:
                factors += (atom,)
        self.spend(len(factors))
        term: Term | None = self.conjunctions.get(factors)
        if term is None:
            term = self.conjunctions[factors] = Term(first.schema or second.schema, None, 0)
            term.factors = factors
            term.is_shared = True
        return term

    def meet(self, first: Values, second: Values) -> Values:
        if first is second or second is EVERYTHING:
            return first
        if first is EVERYTHING:
            return second
        shape: Shape
        other: Shape
        if len(first.shapes) > MANY_SHAPES and 1 < len(second.shapes) <= MANY_SHAPES:
            second = self.unite([second], _MAX_CLAUSES)
        shapes = []
        self.spend(len(first.shapes) * len(second.shapes))
        for shape in first.shapes:
            if shape.kind & second.whole:
                shapes.append(shape)
                continue
            for other in second.shapes:
                if other.kind == shape.kind:
                    common = shape if shape is other else shape.meet(other, self)
                    if common is not None:
                        shapes.append(common)
        for other in second.shapes:
            if other.kind & first.whole:
                shapes.append(other)
        return make_values(first.whole & second.whole, shapes)

    def join(self, sets: list[Any]) -> Values:
        if len(sets) == 1:
            only: Values = sets[0]
            return only
        return self.unite(sets, 0)

    def unite(self, sets: list[Any], limit: cython.int) -> Values:
        values: Values
        shape: Shape
        last: Shape
        whole: cython.int = 0
        for values in sets:
            whole |= values.whole
        shapes: list[Any] = []
        seen = set()
        for values in sets:
            for shape in values.shapes:
                if shape.kind & whole or shape in seen:
                    continue
                seen.add(shape)
                if shapes:
                    last = shapes[-1]
                    merged = last.merge(shape, limit) if last.kind == shape.kind else None
                    if merged is not None:
                        shapes[-1] = merged
                        continue
                shapes.append(shape)
        return make_values(whole, shapes)

    def complement(self, values: Values) -> Values:
        """Of the values that a subschema's own keywords allow."""
        shape: Shape
        result: Values = WHOLE[EVERY_KIND & ~values.whole]
        for shape in values.shapes:
            others = shape.complement()
            self.spend(_STEPS_A_RANGE * len(others) if shape.kind == NUMBER else 0)
            result = self.meet(result, make_values(EVERY_KIND & ~shape.kind, others))
        return result

    def misses(self, shape: Shape, values: Values) -> cython.bint:
        """Whether a shape plainly has nothing in common with a set."""
        if shape.kind & values.whole:
            return False
        other: Shape
        self.spend(len(values.shapes))
        for other in values.shapes:
            if other.kind == shape.kind and (other is shape or not shape.excludes(other, self)):
                return False
        return True

    def are_apart(self, first: Values, second: Values) -> cython.bint:
        """Whether two sets plainly have nothing in common."""
        if first.whole & second.whole:
            return False
        shape: Shape
        for shape in second.shapes:
            if shape.kind & first.whole:
                return False
        for shape in first.shapes:  # noqa: SIM110 (a generator would cost a closure)
            if not self.misses(shape, second):
                return False
        return True

    def are_disjoint(self, first: Term, second: Term) -> cython.bint:
        """Whether two terms plainly have nothing in common. Safe while either is being read."""
        if first is NEVER or second is NEVER or second.opposite is first:
            return True
        if second.opposite in first.factors:
            return True
        if self.probes >= PROBE_DEPTH or first.is_busy or second.is_busy:
            return False
        self.probes += 1
        try:
            return self.are_apart(self.evaluate(first), self.evaluate(second))
        except CycleError:
            self.spend(20)
            return False
        finally:
            self.probes -= 1

    def without(self, values: Values, term: Term) -> Values:
        """Takes the term's negation only for the shapes that overlap it."""
        removed: Values = self.evaluate(term)
        if self.are_apart(values, removed):
            return values
        clear = []
        overlapping = []
        for shape in values.shapes:
            if self.misses(shape, removed):
                clear.append(shape)
            else:
                overlapping.append(shape)
        rest = self.meet(make_values(values.whole, overlapping), self.evaluate(term.negation()))
        return self.join([make_values(0, clear), rest])

    def split(self, term: Term, tests: list[Any]) -> list[Any]:
        """Cuts a term by (bits, atom) tests into (part, the bits of the tests that it passes)."""
        parts: list[Any] = [(term, 0)]
        part: Term
        test: Term
        for bits, test in tests:
            finer = []
            for part, passed in parts:
                self.spend(4)
                if self.are_disjoint(part, test.negation()):
                    finer.append((part, passed | bits))
                elif self.are_disjoint(part, test):
                    finer.append((part, passed))
                else:
                    finer.append((self.conjoin(part, test), passed | bits))
                    finer.append((self.conjoin(part, test.negation()), passed))
            parts = finer
        return parts
