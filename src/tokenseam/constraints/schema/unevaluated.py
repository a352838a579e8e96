"""Restates `unevaluatedProperties` and `unevaluatedItems` with plainer keywords.

Which children count as evaluated depends on which branches a value passes. So the values are cut
into cases, each a list of terms that hold and what is then evaluated. Within a case the keywords
act like `additionalProperties` and `items`.
"""

from typing import Any, NamedTuple

from tokenseam.constraints.schema import vocabulary
from tokenseam.constraints.schema.values import MAX_DEPTH, CycleError, Term

_KEYWORDS = ("unevaluatedProperties", "unevaluatedItems")


class _Case(NamedTuple):
    conditions: tuple[Term, ...] = ()
    names: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    contained: tuple[Term, ...] = ()
    prefix: int = 0
    all_keys: bool = False
    all_items: bool = False

    def together(self, other: "_Case") -> "_Case":
        return _Case(
            self.conditions + other.conditions,
            self.names + other.names,
            self.patterns + other.patterns,
            self.contained + other.contained,
            max(self.prefix, other.prefix),
            self.all_keys or other.all_keys,
            self.all_items or other.all_items,
        )


def unevaluated_rule(reader: Any, term: Term) -> Any:
    """A term that, among values that pass the other keywords, says what these two say."""
    keys, items = (reader.optional_child(term, keyword) for keyword in _KEYWORDS)
    options = []
    for case in _cases(reader, term, ()):
        rule: dict[str, Any] = {}
        if not case.all_keys and _KEYWORDS[0] in term.schema:
            rule["properties"] = dict.fromkeys(case.names, True)
            rule["patternProperties"] = dict.fromkeys(case.patterns, True)
            rule["additionalProperties"] = keys
        if not case.all_items and _KEYWORDS[1] in term.schema:
            rule["prefixItems"] = [True] * case.prefix
            rule["items"] = {"anyOf": [*case.contained, items]} if case.contained else items
        options.append({"allOf": [*case.conditions, rule]})
    return reader.made({"anyOf": options})


def _cases(reader: Any, term: Term, outer: tuple[Term, ...]) -> list[_Case]:
    """For the values that pass a term. No value is in two cases."""
    if term.schema is None:
        return [_Case()]
    if term in outer or len(outer) > MAX_DEPTH:
        raise CycleError(term.schema)
    cases = [_own(reader, term, is_inner=bool(outer))]
    outer += (term,)

    def given(branch: Term) -> list[_Case]:
        return [_Case((branch,)).together(case) for case in _cases(reader, branch, outer)]

    def fork(test: Term, passed: list[_Case], failed: list[_Case]) -> list[_Case]:
        if not any(any(case[1:]) for case in passed + failed):
            return [_Case()]
        return passed + _product(reader, [_Case((test.negation(),))], failed)

    for keyword in reader.combinators(term) if term.keywords & vocabulary.IN_PLACE else ():
        factors = []
        if keyword == "allOf":
            factors = [_cases(reader, branch, outer) for branch in reader.children(term, keyword)]
        elif keyword == "anyOf":
            branches = reader.branches(term, keyword)
            factors = [fork(branch, given(branch), [_Case()]) for branch in branches]
        elif keyword == "oneOf":
            factors = [
                [case for branch in reader.branches(term, keyword) for case in given(branch)]
            ]
        elif keyword == "if":
            test, then, otherwise = (reader.optional_child(term, k) for k in ("if", "then", "else"))
            passed = _product(reader, given(test), _cases(reader, then, outer))
            factors = [fork(test, passed, _cases(reader, otherwise, outer))]
        elif keyword.startswith("$"):
            factors = [_cases(reader, reader.referred(term, keyword), outer)]
        elif keyword != "not":
            for key, needed in reader.dependents(term, keyword):
                if isinstance(needed, Term):
                    test = reader.having(key)
                    passed = _product(reader, [_Case((test,))], _cases(reader, needed, outer))
                    factors.append(fork(test, passed, [_Case()]))
        for factor in factors:
            cases = _product(reader, cases, factor)
    return cases


def _product(reader: Any, first: list[_Case], second: list[_Case]) -> list[_Case]:
    reader.spend(100 * len(first) * len(second))
    return [one.together(other) for one in first for other in second]


def _own(reader: Any, term: Term, *, is_inner: bool) -> _Case:
    schema = term.schema
    items = schema.get("items")
    is_tuple = isinstance(items, (list, tuple))
    counts_contained = "contains" in schema and term.scope.draft >= 2020
    return _Case(
        names=tuple(reader.mapping(schema, "properties")),
        patterns=tuple(reader.mapping(schema, "patternProperties")),
        contained=(reader.optional_child(term, "contains"),) if counts_contained else (),
        prefix=len(reader.children(term, "items" if is_tuple else "prefixItems")),
        all_keys="additionalProperties" in schema or (is_inner and _KEYWORDS[0] in schema),
        all_items=("additionalItems" if is_tuple else "items") in schema
        or (is_inner and _KEYWORDS[1] in schema),
    )
