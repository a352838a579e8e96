"""Tool calls, each with arguments that follow its tool's own schema."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final, NamedTuple

from tokenseam.constraints import composition, form
from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.form import Node
from tokenseam.constraints.schema.lowering import json_schema
from tokenseam.constraints.thinking import GAP
from tokenseam.errors import ArgumentError, ConstraintError, LimitError

_NO_ARGUMENTS: Final = {"type": "object", "additionalProperties": False}
_SCHEMA_KEYS: Final = ("parameters", "input_schema", "inputSchema")
_OTHER_KEYS: Final = frozenset({"type", "name", "description", "strict"})


class ToolCall(NamedTuple):
    name: str
    arguments: Any


def tool_calls(
    tools: Iterable[Mapping[str, Any]] | Mapping[str, Any],
    *,
    required: bool = False,
    max_calls: int | None = None,
    open: str = "<tool_call>",
    close: str = "</tool_call>",
    arguments_key: str = "arguments",
    **schema_options: Any,
) -> Constraint:
    """Calls of the form `open {"name": ..., "arguments": ...} close`. `parse` lists them.

    `tools` is a list of definitions as chat APIs take them, or a mapping from names to schemas.
    Free text may stand around the calls, and there may be none; with `required`, there is at least
    one call and no free text. `schema_options` go to `json_schema`.
    """
    composition.check_marker("arguments_key", arguments_key)
    if open != "" or not required:
        composition.check_marker("open, which tells a call from free text,", open)
    if close != "":
        composition.check_marker("close", close)
    if max_calls is not None:
        composition.check_count("max_calls", max_calls, 1)
    arguments: dict[str, Constraint] = {}
    for name, schema in _definitions(tools):
        composition.check_marker("a tool's name", name)
        if name in arguments:
            raise ArgumentError(f"two tools are named {name!r}; rename one")
        try:
            arguments[name] = json_schema(_of_object(schema), **schema_options)
        except (ConstraintError, LimitError) as error:
            raise type(error)(f"tool {name!r}: {error}") from None
    if not arguments:
        raise ArgumentError("tools is empty; for free text alone, use text()")
    call = form.rule("call").define(_call(arguments, arguments_key, close))
    most = -1 if max_calls is None else max_calls
    if required:
        root = form.sequence(
            form.repeat(form.sequence(GAP, composition.spelled(open), call), 1, most), GAP
        )
    else:
        calls = form.repeat(form.sequence(composition.text_through(open), call), 0, most)
        root = form.sequence(calls, composition.text_without(open))
    return Constraint(
        root,
        f"calls of {', '.join(arguments)}",
        parse=_CallReader(arguments, open, close, arguments_key).calls,
        not_enforced=tuple(
            f"tool {name!r}: {note}" for name, one in arguments.items() for note in one.not_enforced
        ),
    )


def _definitions(tools: object) -> Iterator[tuple[Any, Any]]:
    if isinstance(tools, Mapping):
        if isinstance(tools.get("name"), str) or tools.get("type") == "function":
            raise ArgumentError("tools is one definition; put it in a list")
        yield from tools.items()
        return
    if isinstance(tools, str | bytes) or not isinstance(tools, Iterable):
        raise ArgumentError(f"tools is a list or a mapping, not {type(tools).__name__}")
    for index, tool in enumerate(tools):
        definition = tool.get("function", tool) if isinstance(tool, Mapping) else None
        if not isinstance(definition, Mapping) or "name" not in definition:
            raise ArgumentError(f'tool {index} must be a dict with a "name" and "parameters"')
        key = next((key for key in _SCHEMA_KEYS if key in definition), None)
        if key is None and (unknown := sorted(map(str, definition.keys() - _OTHER_KEYS))):
            raise ArgumentError(
                f'tool {index} has {unknown[0]!r} but no "parameters"; put its schema there'
            )
        yield definition["name"], definition[key] if key else None


def _of_object(schema: Any) -> Any:
    """Arguments are an object, though definitions often leave that unsaid."""
    if schema is None or schema == {}:
        return _NO_ARGUMENTS
    return {"type": "object", **schema} if isinstance(schema, Mapping) else schema


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _spaced(*parts: str | Node) -> Node:
    nodes = [form.literal(part) if isinstance(part, str) else part for part in parts]
    return form.sequence(*[one for node in nodes for one in (GAP, node)])


def _call(arguments: dict[str, Constraint], key: str, close: str) -> Node:
    """A call after its opening marker."""
    middle = _spaced(",", _quoted(key), ":")
    tools = [
        form.sequence(form.literal(_quoted(name)), middle, GAP, schema.root)
        for name, schema in arguments.items()
    ]
    end = [composition.spelled(close)] if close else []
    return _spaced("{", '"name"', ":", form.either(*tools), "}", *end)


class _CallReader:
    def __init__(self, arguments: dict[str, Constraint], open: str, close: str, key: str) -> None:
        self.arguments = {_quoted(name): (name, schema) for name, schema in arguments.items()}
        self.open = open
        self.close = close
        self.key = key

    def calls(self, text: str) -> list[ToolCall]:
        key = re.escape(_quoted(self.key))
        head = re.compile(rf'\s*\{{\s*"name"\s*:\s*("(?:[^"\\]|\\.)*")\s*,\s*{key}\s*:\s*')
        tail = re.compile(rf"\s*\}}\s*?{re.escape(self.close)}")
        calls = []
        at, end = 0, len(text.rstrip())
        while at < end and (at := text.find(self.open, at)) >= 0:
            opening = head.match(text, at + len(self.open))
            if opening is None or opening[1] not in self.arguments:
                raise self.unreadable(at)
            try:
                _, stop = json.JSONDecoder().raw_decode(text, opening.end())
            except (ValueError, RecursionError):
                raise self.unreadable(at) from None
            if (closing := tail.match(text, stop)) is None:
                raise self.unreadable(at)
            name, schema = self.arguments[opening[1]]
            calls.append(ToolCall(name, schema.parse(text[opening.end() : stop])))
            at = closing.end()
        return calls

    def unreadable(self, at: int) -> ConstraintError:
        return ConstraintError(f"the text at index {at} is no complete call of a known tool")
