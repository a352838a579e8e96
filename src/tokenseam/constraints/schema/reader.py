"""Reads a subschema, or its negation, as a set of values.

A subschema is the intersection of its keywords, and its negation the union of theirs. Each
combinator is negated by its own rule, so only the shapes of plain keywords are ever complemented.
A keyword that a lenient reading skips allows everything, negated or not.
"""

from __future__ import annotations

from typing import Any

import cython

from tokenseam.constraints.schema import vocabulary
from tokenseam.constraints.schema.containers import with_clauses
from tokenseam.constraints.schema.references import UnresolvedError, escaped
from tokenseam.constraints.schema.unevaluated import unevaluated_rule
from tokenseam.constraints.schema.values import (
    ANY,
    EVERY_KIND,
    EVERYTHING,
    MANY_SHAPES,
    NEVER,
    OBJECT,
)

if not cython.compiled:
    from tokenseam.constraints.schema.containers import Clause
    from tokenseam.constraints.schema.keywords import KeywordReader
    from tokenseam.constraints.schema.scalars import Choice
    from tokenseam.constraints.schema.values import Term, Values, make_values


class Reader(KeywordReader):
    def read(self, term: Term) -> Values:
        keywords: cython.int = term.keywords
        refusals: cython.int = self.refusals
        parts: list[Any] = []
        if keywords & vocabulary.TYPED:
            parts.append(self.typed(term))
        if keywords & vocabulary.ENUM:
            parts.append(self.listed(term, "enum"))
        if keywords & vocabulary.CONST:
            parts.append(self.listed(term, "const"))
        if term.is_negative:
            parts = [self.complement(part) for part in parts]
            for keyword in self.combinators(term):
                parts.append(self.failing(term, keyword))
            if keywords & vocabulary.UNEVALUATED:
                parts.append(self.evaluate(unevaluated_rule(self, term).negation()))
            return self.join(parts) if refusals == self.refusals else EVERYTHING
        values: Values = EVERYTHING
        for part in parts:
            values = self.meet(values, part)
        if keywords & vocabulary.IN_PLACE:
            for keyword in self.combinators(term):
                values = self.passing(term, keyword, values)
        if keywords & vocabulary.UNEVALUATED:
            values = self.meet(values, self.evaluate(unevaluated_rule(self, term)))
        return values

    def combinators(self, term: Term) -> list[Any]:
        """The keywords that apply other schemas to the same value."""
        if term.keywords & vocabulary.IN_PLACE == vocabulary.REF:
            return ["$ref"]
        table: dict[Any, Any] = vocabulary.BY_DRAFT[term.scope.draft]
        return [keyword for keyword in term.schema if table.get(keyword, 0) & vocabulary.IN_PLACE]

    def referred(self, term: Term, keyword: Any) -> Term:
        try:
            if keyword == "$ref":
                return self.target(term.schema[keyword], term.scope)
            schema, scope = self.document.resolve(term.schema[keyword], term.scope, True)
        except UnresolvedError as error:
            self.refuse(term.schema, keyword, str(error))
            return ANY
        return self.term(schema, scope)

    def branches(self, term: Term, keyword: Any) -> list[Any]:
        branches = self.children(term, keyword)
        if not branches:
            self.refuse(term.schema, keyword, "must hold at least one schema")
        return branches or [ANY]

    def passing(self, term: Term, keyword: Any, values: Values) -> Values:
        """Those of the values that pass a combinator."""
        self.current = term.schema
        if keyword == "allOf":
            for branch in self.children(term, keyword):
                values = self.meet(values, self.evaluate(branch))
            return values
        if keyword == "anyOf":
            sets = [self.evaluate(branch) for branch in self.branches(term, keyword)]
            return self.meet(values, self.join(sets))
        if keyword == "oneOf":
            return self.exactly_one(values, self.branches(term, keyword))
        if keyword == "not":
            refusals: cython.int = self.refusals
            barred = self.optional_child(term, keyword)
            return self.without(values, barred) if refusals == self.refusals else values
        if keyword == "if":
            then = self.optional_child(term, "then")
            otherwise = self.optional_child(term, "else")
            return self.conditional(values, self.optional_child(term, "if"), then, otherwise)
        if keyword.startswith("$"):
            return self.meet(values, self.evaluate(self.referred(term, keyword)))
        clauses = []
        for key, needed in self.dependents(term, keyword):
            if isinstance(needed, Term):
                values = self.conditional(values, self.having(key), needed, ANY)
            else:
                clauses += [Clause((key,), ((name, ANY),), ()) for name in needed if name != key]
        if not clauses:
            return values
        return self.meet(values, make_values(EVERY_KIND & ~OBJECT, [with_clauses(tuple(clauses))]))

    def failing(self, term: Term, keyword: Any) -> Values:
        """The values that fail a combinator."""
        self.current = term.schema
        branch: Term
        if keyword == "allOf":
            branches = self.children(term, keyword)
            return self.join([self.evaluate(branch.negation()) for branch in branches])
        if keyword in ("anyOf", "oneOf"):
            branches = self.branches(term, keyword)
            neither: Values = EVERYTHING
            for branch in branches:
                neither = self.without(neither, branch)
            sets = [neither]
            if keyword == "oneOf":
                for at, branch in enumerate(branches):
                    earlier = self.join([self.evaluate(other) for other in branches[:at]])
                    self.spend(at)
                    sets.append(self.meet(earlier, self.evaluate(branch)))
            return self.join(sets)
        if keyword == "not":
            return self.evaluate(self.optional_child(term, keyword))
        if keyword == "if":
            then = self.optional_child(term, "then").negation()
            otherwise = self.optional_child(term, "else").negation()
            return self.conditional(EVERYTHING, self.optional_child(term, "if"), then, otherwise)
        if keyword.startswith("$"):
            return self.evaluate(self.referred(term, keyword).negation())
        sets = []
        for key, needed in self.dependents(term, keyword):
            branch = needed if isinstance(needed, Term) else self.made({"required": list(needed)})
            sets.append(self.without(self.evaluate(self.having(key)), branch))
        return self.join(sets)

    def having(self, key: Any) -> Term:
        return self.made({"type": "object", "required": [key]})

    def dependents(self, term: Term, keyword: Any) -> list[Any]:
        """Each key, with the names or the term that its presence calls for."""
        found: list[Any] = []
        for key, needed in self.mapping(term.schema, keyword).items():
            if keyword == "dependentRequired" or isinstance(needed, (list, tuple)):
                found.append((key, self.names(term.schema, f"{keyword}/{escaped(key)}", needed)))
            else:
                found.append((key, self.child(term, keyword, needed, key)))
        return found

    def conditional(self, values: Values, test: Term, then: Term, otherwise: Term) -> Values:
        if then is otherwise:
            return self.meet(values, self.evaluate(then))
        if len(values.shapes) > MANY_SHAPES:
            return self.meet(values, self.conditional(EVERYTHING, test, then, otherwise))
        sets = []
        if then is not NEVER:
            sets.append(self.meet(self.meet(values, self.evaluate(test)), self.evaluate(then)))
        if otherwise is not NEVER:
            sets.append(self.meet(self.without(values, test), self.evaluate(otherwise)))
        return self.join(sets)

    def exactly_one(self, values: Values, branches: list[Any]) -> Values:
        branch: Term
        other: Term
        # Branches that only list constants can be thousands: count them instead of pairing them.
        counts: dict[Any, Any] = {}
        listing = []
        general = []
        for at, branch in enumerate(branches):
            choice = _only_choice(self.evaluate(branch))
            if choice is None:
                general.append(at)
                continue
            listing.append(at)
            for item in choice.items:
                counts[item] = counts.get(item, 0) + 1
        are_distinct = len(counts) == sum(counts.values())
        sets = []
        for at, branch in enumerate(branches):
            own: Values = self.evaluate(branch)
            is_clear = are_distinct and _only_choice(own) is not None
            own = self.meet(values, own)
            for rival in general if is_clear else general + listing:
                if rival != at:
                    other = branches[rival]
                    self.spend(1)
                    own = self.without(own, other)
            sets.append(own)
        return self.join(sets)


@cython.cfunc
def _only_choice(values: Values) -> Choice | None:
    if values.whole or len(values.shapes) != 1 or not isinstance(values.shapes[0], Choice):
        return None
    return values.shapes[0]
