"""Finds what `$ref` and its kin point at, within one document. Nothing is ever fetched."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Final
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

# A schema that names no known draft is read as 2020-12, with older spellings understood as well.
UNSTATED: Final = 9999
_DRAFTS: Final = {
    "json-schema.org/draft-03/schema": 3,
    "json-schema.org/draft-04/schema": 4,
    "json-schema.org/draft-06/schema": 6,
    "json-schema.org/draft-07/schema": 7,
    "json-schema.org/draft/2019-09/schema": 2019,
    "json-schema.org/draft/2020-12/schema": 2020,
}
_DATA: Final = frozenset({"const", "enum", "default", "examples"})
_MAPS: Final = frozenset(
    {"$defs", "definitions", "properties", "patternProperties", "dependencies", "dependentSchemas"}
)
# The name under which `$recursiveAnchor` is kept among the dynamic anchors.
_RECURSIVE: Final = ""


class UnresolvedError(Exception):
    """Carries the reason."""


def draft_of(schema: Any, default: int) -> int:
    name = schema.get("$schema") if isinstance(schema, dict) else None
    if not isinstance(name, str):
        return default
    return _DRAFTS.get(name.partition("://")[2].rstrip("#"), default)


def _identifier(schema: dict[str, Any], draft: int) -> str:
    name = schema.get("id" if draft == 4 else "$id")
    return name if isinstance(name, str) and (draft > 7 or "$ref" not in schema) else ""


def _joined(base: str, reference: str) -> str:
    try:
        return reference if urlsplit(reference).scheme else urljoin(base, reference)
    except ValueError:
        return reference


class Scope:
    """A schema resource, as reached with some dynamic anchors in force."""

    __slots__ = ("anchors", "draft", "resource", "targets", "terms")

    def __init__(self, resource: Any, draft: int, anchors: dict[str, Any]) -> None:
        self.resource = resource
        self.draft = draft
        self.anchors = anchors  # name: the outermost resource, the root aside, that has it
        self.terms: dict[int, Any] = {}
        self.targets: dict[str, Any] = {}


class _Index:
    """The identifiers of a document. Most documents never need it."""

    def __init__(self, root: Any, draft: int) -> None:
        self.resources: dict[str, Any] = {"": root}
        self.addresses: dict[int, str] = {id(root): ""}
        self.anchors: dict[tuple[int, str], Any] = {}
        self.dynamic: dict[int, dict[str, Any]] = {}
        seen = set()
        pending = [(root, root, draft)]
        while pending:
            schema, resource, draft = pending.pop()
            if id(schema) in seen:
                continue
            seen.add(id(schema))
            if isinstance(schema, dict):
                address, _, fragment = _identifier(schema, draft).partition("#")
                if address:
                    address = _joined(self.addresses[id(resource)], address)
                    resource, draft = schema, draft_of(schema, draft)
                    self.addresses[id(schema)] = address
                    self.resources.setdefault(address, schema)
                self._add_anchors(schema, resource, fragment)
            pending += [(child, resource, draft) for child in _children(schema)]

    def _add_anchors(self, schema: dict[str, Any], resource: Any, fragment: str) -> None:
        dynamic = schema.get("$dynamicAnchor")
        for name in (fragment, schema.get("$anchor"), dynamic):
            if name and isinstance(name, str):
                self.anchors[id(resource), name] = schema
        if schema is resource and schema.get("$recursiveAnchor") is True:
            dynamic = _RECURSIVE
        if isinstance(dynamic, str):
            self.dynamic.setdefault(id(resource), {})[dynamic] = schema


def _children(schema: Any) -> Iterator[Any]:
    if isinstance(schema, dict):
        for keyword, value in schema.items():
            if keyword in _MAPS and isinstance(value, dict):
                yield from value.values()
            elif isinstance(value, (dict, list, tuple)) and keyword not in _DATA:
                yield value
    elif isinstance(schema, (list, tuple)):
        yield from schema


class Document:
    def __init__(self, root: Any) -> None:
        self.root = root
        self.scope = Scope(root, draft_of(root, UNSTATED), {})
        self.latest = Scope(None, UNSTATED, {})
        self._scopes: dict[tuple[Any, ...], Scope] = {(id(root),): self.scope}

    @cached_property
    def _index(self) -> _Index:
        return _Index(self.root, self.scope.draft)

    @cached_property
    def _places(self) -> dict[int, tuple[Any, Any]]:
        places: dict[int, tuple[Any, Any]] = {id(self.root): (None, None)}
        pending = [self.root] if isinstance(self.root, dict) else []
        for parent in pending:
            for key, child in parent.items() if isinstance(parent, dict) else enumerate(parent):
                if isinstance(child, (dict, list, tuple)) and id(child) not in places:
                    places[id(child)] = (parent, key)
                    pending.append(child)  # type: ignore[arg-type]
        return places

    def pointer(self, schema: Any) -> str:
        """Where a subschema lies. It is searched for, so that success pays nothing for it."""
        steps = []
        parent, key = self._places.get(id(schema), (None, None))
        while parent is not None:
            steps.append(escaped(key))
            parent, key = self._places[id(parent)]
        return "/".join(["#", *reversed(steps)])

    def scope_of(self, schema: dict[str, Any], outer: Scope) -> Scope:
        """The scope inside a subschema, which is a new one if it has an address of its own."""
        name = _identifier(schema, outer.draft)
        return outer if not name or name[0] == "#" else self._enter(schema, outer)

    def _enter(self, resource: Any, outer: Scope) -> Scope:
        if resource is outer.resource:
            return outer
        draft = draft_of(resource, outer.draft if resource is not self.root else self.scope.draft)
        anchors = outer.anchors
        if draft > 7 and resource is not self.root:
            anchors = dict.fromkeys(self._index.dynamic.get(id(resource), ()), resource) | anchors
        key = (id(resource), *sorted([(name, id(owner)) for name, owner in anchors.items()]))
        if key not in self._scopes:
            self._scopes[key] = Scope(resource, draft, anchors)
        return self._scopes[key]

    def resolve(self, reference: Any, scope: Scope, dynamic: bool = False) -> tuple[Any, Scope]:
        if not isinstance(reference, str):
            raise UnresolvedError("must be a string")
        address, _, fragment = reference.partition("#")
        origin = scope
        if address:
            base = self._index.addresses.get(id(scope.resource), "")
            resource = self._index.resources.get(urldefrag(_joined(base, address)).url)
            if resource is None:
                raise UnresolvedError(
                    f"{reference!r} is outside this schema and is never fetched (copy it into "
                    "$defs, with its $id)"
                )
            scope = self._enter(resource, scope)
        if "%" in fragment:
            fragment = unquote(fragment)
        if fragment.startswith("/"):
            return self._follow(fragment, scope, reference)
        if dynamic and fragment in self._index.dynamic.get(id(scope.resource), ()):
            for owner in (self.root, origin.anchors.get(fragment), scope.resource):
                if fragment in self._index.dynamic.get(id(owner), ()):
                    return self._index.dynamic[id(owner)][fragment], self._enter(owner, origin)
        if not fragment:
            return scope.resource, scope
        if (id(scope.resource), fragment) not in self._index.anchors:
            raise UnresolvedError(f"{reference!r} names no anchor")
        return self._index.anchors[id(scope.resource), fragment], scope

    def _follow(self, pointer: str, scope: Scope, reference: str) -> tuple[Any, Scope]:
        target = scope.resource
        for step in pointer[1:].split("/"):
            if isinstance(target, dict) and ("$id" in target or "id" in target):
                scope = self.scope_of(target, scope)
            if "~" in step:
                step = step.replace("~1", "/").replace("~0", "~")
            try:
                is_index = isinstance(target, (list, tuple)) and step.isdecimal()
                target = target[int(step) if is_index else step]
            except (LookupError, TypeError, ValueError):
                raise UnresolvedError(f"{reference!r} points at nothing") from None
        if not isinstance(target, (dict, bool)):
            raise UnresolvedError(f"{reference!r} points at something that is not a schema")
        return target, scope


def escaped(key: Any) -> str:
    """A key as a step of a JSON pointer, safe to print."""
    step = str(key).replace("~", "~0").replace("/", "~1")
    return step if step.isprintable() else repr(step)[1:-1]
