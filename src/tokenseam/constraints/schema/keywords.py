"""Reads the keywords that speak of a value itself or of its children: all but the combinators."""

from __future__ import annotations

from functools import lru_cache
from math import isfinite
from typing import Any, Final

import cython

from tokenseam.automata import expression as regular
from tokenseam.automata.syntax import parse_search
from tokenseam.constraints.schema import formats, vocabulary
from tokenseam.constraints.schema.containers import CLOSED
from tokenseam.constraints.schema.references import Document, UnresolvedError, escaped
from tokenseam.constraints.schema.scalars import (
    NO_HIGH,
    NO_LOW,
    common_multiple,
    exact,
    integers,
    string_language,
)
from tokenseam.constraints.schema.values import (
    ANY,
    ARRAY,
    EVERY_KIND,
    EVERYTHING,
    FALSE,
    NEVER,
    NONE,
    NUMBER,
    OBJECT,
    STRING,
    TRUE,
    known_term,
)
from tokenseam.errors import ConstraintError

if not cython.compiled:
    from tokenseam.constraints.schema.containers import Arrays, Objects, key_matches
    from tokenseam.constraints.schema.scalars import Choice, Numbers, Strings
    from tokenseam.constraints.schema.values import Algebra, Term, Values, make_values

# No text is this long, so a larger upper bound is none.
MAX_COUNT: Final = 2**31 - 2

_INTEGER: Final = 128
_TYPES: Final = {
    "null": NONE,
    "boolean": TRUE | FALSE,
    "number": NUMBER,
    "integer": _INTEGER,
    "string": STRING,
    "array": ARRAY,
    "object": OBJECT,
}
INTEGERS: Final = integers()


def _type_term(kinds: int) -> Any:
    values = make_values(kinds & EVERY_KIND, [INTEGERS] if kinds == _INTEGER else [])
    return known_term(values, Algebra().complement(values))


_TYPE_TERMS: Final[dict[str, Term]] = {name: _type_term(kinds) for name, kinds in _TYPES.items()}


@lru_cache(maxsize=2048)
def _search(pattern: Any) -> Any:
    return parse_search(str(pattern), dialect="ecma")


class KeywordReader(Algebra):
    if not cython.compiled:
        document: Any
        is_lenient: bool
        not_enforced: dict[Any, Any]
        refusals: int
        aliases: int

    def __init__(self, root: Any, lenient: cython.bint) -> None:
        Algebra.__init__(self)
        self.document = Document(root)
        self.is_lenient = lenient
        self.not_enforced = {}
        self.refusals = self.aliases = 0

    def locate(self, schema: Any) -> str:
        return str(self.document.pointer(schema))

    def refuse(self, schema: Any, keyword: Any, reason: str) -> None:
        """Raises, unless lenient. The caller then goes on as if the keyword were not there."""
        place = f"{self.locate(schema)}/{keyword}"
        if not self.is_lenient:
            raise ConstraintError(
                f"JSON Schema at {place}: {reason}. Change it, or pass lenient=True to leave it "
                "unchecked."
            )
        self.refusals += 1
        self.not_enforced.setdefault(place, f"{place}: {reason}")

    def term(self, schema: Any, scope: Any) -> Term:
        """For a dict, a boolean or, in a schema that is made here, a term."""
        if not isinstance(schema, dict):
            given: Term = schema if isinstance(schema, Term) else ANY if schema else NEVER
            return given
        table: dict[Any, Any] = vocabulary.BY_DRAFT[scope.draft]
        keywords: cython.int = 0
        for keyword in schema:
            keywords |= table.get(keyword, 0)
        if keywords & vocabulary.IDENTIFIER:
            keywords &= ~vocabulary.IDENTIFIER
            if keywords & ~vocabulary.TYPE:
                inner = self.document.scope_of(schema, scope)
                if inner.draft != scope.draft:
                    return self.term(schema, inner)
                scope = inner
        if not keywords:
            return ANY
        term: Term | None
        if keywords == vocabulary.TYPE and isinstance(schema["type"], str):
            term = _TYPE_TERMS.get(schema["type"])
            if term is not None:
                return term
        if keywords & vocabulary.REF and scope.draft <= 7:
            keywords = vocabulary.REF
        # A bare reference is its target, so that both are seen to be one set. A long chain or a
        # fault is left for the reading.
        if keywords == vocabulary.REF and self.aliases < 8:
            self.aliases += 1
            try:
                return self.target(schema["$ref"], scope)
            except UnresolvedError:
                pass
            finally:
                self.aliases -= 1
        terms: dict[Any, Any] = scope.terms
        address = id(schema)
        term = terms.get(address)
        if term is None:
            term = terms[address] = Term(schema, scope, keywords)
        return term

    def target(self, reference: Any, scope: Any) -> Term:
        term: Term | None = scope.targets.get(reference) if isinstance(reference, str) else None
        if term is None:
            schema, inner = self.document.resolve(reference, scope)
            term = scope.targets[reference] = self.term(schema, inner)
            if term.schema is not None:
                term.is_shared = True
        return term

    def child(self, parent: Term, keyword: Any, schema: Any, key: Any = None) -> Term:
        if isinstance(schema, (dict, bool, Term)):
            return self.term(schema, parent.scope)
        path = keyword if key is None else f"{keyword}/{escaped(key)}"
        self.refuse(parent.schema, path, "a schema must be an object or a boolean")
        return ANY

    def optional_child(self, parent: Term, keyword: Any) -> Term:
        if keyword not in parent.schema:
            return ANY
        return self.child(parent, keyword, parent.schema[keyword])

    def children(self, parent: Term, keyword: Any) -> list[Any]:
        schemas = parent.schema.get(keyword, ())
        if not isinstance(schemas, (list, tuple)):
            self.refuse(parent.schema, keyword, "must be an array of schemas")
            return []
        return [self.child(parent, keyword, schema, at) for at, schema in enumerate(schemas)]

    def mapping(self, schema: Any, keyword: Any) -> Any:
        found = schema.get(keyword, vocabulary.NO_ENTRIES)
        if isinstance(found, dict):
            for key in found:
                if not isinstance(key, str):
                    break
            else:
                return found
        self.refuse(schema, keyword, "must be an object with strings for keys")
        return {}

    def names(self, schema: Any, keyword: Any, found: Any) -> dict[Any, Any]:
        names: dict[Any, Any] = {}
        if isinstance(found, (list, tuple)):
            for name in found:
                if not isinstance(name, str):
                    break
                names[name] = None
            else:
                return names
        self.refuse(schema, keyword, "must be an array of strings")
        return {}

    def number(self, schema: Any, keyword: Any) -> Any:
        if keyword not in schema:
            return None
        value = schema[keyword]
        if _is_number(value):
            return value
        self.refuse(schema, keyword, "must be a number within the range of a float")
        return None

    def count(self, schema: Any, keyword: Any, unstated: cython.longlong) -> cython.longlong:
        value = self.number(schema, keyword)
        if value is None or (value > MAX_COUNT and unstated < 0):
            return unstated
        if 0 <= value <= MAX_COUNT and value == int(value):
            return int(value)
        self.refuse(schema, keyword, f"must be a whole number from 0 to {MAX_COUNT}")
        return unstated

    def pattern(self, schema: Any, keyword: Any, pattern: Any) -> Any:
        """None if it is refused."""
        try:
            if isinstance(pattern, str):
                return _search(pattern)
            reason = "must be a string"
        except ConstraintError as error:
            reason = str(error).rstrip(".")
        self.refuse(schema, keyword, reason)
        return None

    def typed(self, term: Term) -> Values:
        """What `type` and the keywords for each type allow."""
        keywords: cython.int = term.keywords
        kinds: cython.int = self.kinds(term.schema) if keywords & vocabulary.TYPE else EVERY_KIND
        shapes: list[Any] = []
        if kinds & (NUMBER | _INTEGER) and keywords & NUMBER:
            shapes.append(self.numbers(term.schema, not kinds & NUMBER))
        elif kinds & _INTEGER and not kinds & NUMBER:
            shapes.append(INTEGERS)
        keywords &= kinds
        if keywords & STRING:
            strings = self.strings(term)
            if strings is None:
                keywords &= ~STRING
            else:
                shapes.append(strings)
        if keywords & ARRAY:
            shapes.append(self.arrays(term))
        if keywords & OBJECT:
            shapes.append(self.objects(term))
        return make_values(kinds & EVERY_KIND & ~keywords, shapes)

    def kinds(self, schema: Any) -> cython.int:
        names = schema["type"]
        kinds: cython.int = 0
        for name in names if isinstance(names, (list, tuple)) else (names,):
            if not isinstance(name, str) or name not in _TYPES:
                self.refuse(schema, "type", f"{name!r} is none of {', '.join(_TYPES)}")
                return EVERY_KIND
            kinds |= _TYPES[name]
        return kinds

    def numbers(self, schema: Any, is_integer: cython.bint) -> Numbers:
        shape: Numbers = Numbers(
            max(NO_LOW, *self.bounds(schema, "minimum", "exclusiveMinimum", 1)),
            min(NO_HIGH, *self.bounds(schema, "maximum", "exclusiveMaximum", -1)),
        )
        step = self.number(schema, "multipleOf")
        if step is not None and step <= 0:
            self.refuse(schema, "multipleOf", "must be above 0")
        elif step is not None:
            shape.step = exact(step)
            shape.source = schema
        if is_integer:
            shape.step = common_multiple(shape.step, 1)
            shape.is_integer = True
        return shape

    def bounds(self, schema: Any, inclusive: Any, exclusive: Any, side: Any) -> list[Any]:
        bounds = [NO_LOW if side > 0 else NO_HIGH]
        flag = schema.get(exclusive, False)
        value = self.number(schema, inclusive)
        if value is not None:
            bounds.append((value, side if flag is True else 0))
        value = None if isinstance(flag, bool) else self.number(schema, exclusive)
        if value is not None:
            bounds.append((value, side))
        return bounds

    def strings(self, term: Term) -> Strings | None:
        """None for all strings."""
        schema = term.schema
        expression = regular.ANY_TEXT
        if "pattern" in schema:
            expression = self.pattern(schema, "pattern", schema["pattern"]) or expression
        name = schema.get("format")
        # What lies outside a part of a format may well be inside the format.
        if isinstance(name, str) and not (term.is_negative and name in formats.PARTIAL):
            known = formats.language(name)
            if known is not None:
                is_alone = expression is regular.ANY_TEXT
                expression = known if is_alone else regular.both(expression, known)
        low = self.count(schema, "minLength", 0)
        high = self.count(schema, "maxLength", -1)
        if expression is regular.ANY_TEXT and low == 0 and high < 0:
            return None
        return Strings(expression, low, high)

    def arrays(self, term: Term) -> Arrays:
        schema = term.schema
        draft = term.scope.draft
        shape: Arrays = Arrays(
            self.count(schema, "minItems", 0), self.count(schema, "maxItems", -1)
        )
        if isinstance(schema.get("items"), (list, tuple)):
            shape.prefix = tuple(self.children(term, "items"))
            shape.rest = self.optional_child(term, "additionalItems")
        else:
            if "prefixItems" in schema and draft >= 2020:
                shape.prefix = tuple(self.children(term, "prefixItems"))
            shape.rest = self.optional_child(term, "items")
        if "contains" in schema and draft >= 6:
            low = self.count(schema, "minContains", 1) if draft >= 2019 else 1
            high = self.count(schema, "maxContains", -1) if draft >= 2019 else -1
            shape.tallies = ((0, self.optional_child(term, "contains"), low, high),)
        unique = schema.get("uniqueItems", False)
        if unique is True:
            shape.distinct = schema
        elif unique is not False:
            self.refuse(schema, "uniqueItems", "must be a boolean")
        return shape

    def objects(self, term: Term) -> Objects:
        schema = term.schema
        properties = {}
        for key, child in self.mapping(schema, "properties").items():
            properties[key] = self.child(term, "properties", child, key)
        required = self.names(schema, "required", schema.get("required", ()))
        shape: Objects = Objects(properties, required)
        other = self.optional_child(term, "additionalProperties")
        if not term.keywords & vocabulary.KEYS:
            if other is not ANY:
                shape.rules = (((), other),)
            return shape
        patterns = []
        for pattern, child in self.mapping(schema, "patternProperties").items():
            expression = self.pattern(schema, f"patternProperties/{escaped(pattern)}", pattern)
            if expression is None:
                other = ANY  # which keys are additional is no longer known
            else:
                patterns.append((expression, self.child(term, "patternProperties", child, pattern)))
        self.add_rule(shape, tuple(patterns), other)
        if "propertyNames" in schema and term.scope.draft >= 6:
            names = self.optional_child(term, "propertyNames")
            if term.is_negative:
                barred = string_language(self.evaluate(names.negation()))
            else:
                barred = regular.complement(string_language(self.evaluate(names)))
            if barred is not regular.NOTHING:
                self.add_rule(shape, ((barred, NEVER),), ANY)
        shape.low = self.count(schema, "minProperties", 0)
        shape.high = self.count(schema, "maxProperties", -1)
        shape.source = schema
        return shape

    def add_rule(self, shape: Objects, patterns: tuple[Any, ...], other: Term) -> None:
        if patterns or other is not ANY:
            shape.rules += ((patterns, other),)
        for expression, atom in patterns:
            for key, term in shape.properties.items():
                if key_matches(expression, key):
                    shape.properties[key] = self.conjoin(term, atom)

    def listed(self, term: Term, keyword: Any) -> Values:
        """What `enum` or `const` allows."""
        items = (term.schema[keyword],) if keyword == "const" else term.schema[keyword]
        if not isinstance(items, (list, tuple)):
            self.refuse(term.schema, keyword, "must be an array")
            return EVERYTHING
        whole: cython.int = 0
        strings: dict[Any, Any] = {}
        numbers: dict[Any, Any] = {}
        shapes: list[Any] = []
        for item in items:
            if isinstance(item, str):
                strings[item] = None
            elif item is None or isinstance(item, bool):
                whole |= NONE if item is None else TRUE if item else FALSE
            elif _is_number(item):
                numbers[item] = None
            elif isinstance(item, (list, tuple)):
                array: Arrays = Arrays(len(item), len(item))
                array.prefix = tuple([self.constant(part) for part in item])
                shapes.append(array)
            elif isinstance(item, dict) and all([isinstance(key, str) for key in item]):  # noqa: C419
                members = {key: self.constant(part) for key, part in item.items()}
                record: Objects = Objects(members, dict.fromkeys(item))
                record.rules = CLOSED
                shapes.append(record)
            else:
                self.refuse(term.schema, keyword, f"holds a {type(item).__name__} that is not JSON")
                return EVERYTHING
        if strings:
            shapes.append(Choice(STRING, strings))
        if numbers:
            shapes.append(Choice(NUMBER, numbers))
        return make_values(whole, shapes)

    def constant(self, value: Any) -> Term:
        """One term for one object, which a schema made in Python may hold twice, or in itself."""
        self.spend(1)
        terms: dict[Any, Any] = self.document.latest.terms
        address = -id(value)  # a subschema has its positive address
        term: Term | None = terms.get(address)
        if term is None:
            term = terms[address] = self.made({"const": value})
        else:
            term.is_shared = True
        return term

    def made(self, schema: dict[Any, Any]) -> Term:
        """For a schema that is made here, whatever the draft of the document."""
        return self.term(schema, self.document.latest)


@cython.cfunc
def _is_number(value: Any) -> cython.bint:
    if isinstance(value, float):
        return isfinite(value)
    return isinstance(value, int) and not isinstance(value, bool) and value.bit_length() < 1024
