"""`json_schema`: from what a user holds to a constraint."""

import gc
import json
from collections.abc import Callable
from functools import partial
from typing import Any, Final, Literal

from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.form import NOTHING, Node
from tokenseam.constraints.schema import layout
from tokenseam.constraints.schema.reader import Reader
from tokenseam.constraints.schema.values import CycleError
from tokenseam.constraints.schema.writer import Writer
from tokenseam.errors import ArgumentError, ConstraintError, LimitError

MAX_INDENT: Final = 16


def json_schema(
    schema: Any,
    *,
    whitespace: Literal["flexible", "compact", "spaced"] = "flexible",
    indent: int | None = None,
    lenient: bool = False,
) -> Constraint:
    """The JSON texts that a schema accepts, with keys in declared order.

    `schema` is a dict, JSON text, or a type such as a Pydantic model, dataclass or TypedDict; the
    constraint's `parse` gives a value of that type. `whitespace` is bounded but otherwise free,
    absent ("compact"), or one space after each comma and colon ("spaced"); `indent` fixes the
    layout of `json.dumps(..., indent=indent)` instead. A keyword that cannot be enforced exactly is
    an error, or with `lenient` is listed in the constraint's `not_enforced`.
    """
    chosen = _layout(whitespace, indent)
    decode: Callable[[str], Any] = json.loads
    if isinstance(schema, (str, bytes)):
        schema = _from_text(schema)
    elif not isinstance(schema, (dict, bool)):
        from tokenseam.constraints.schema.typed import schema_of_type

        schema, decode = schema_of_type(schema)
    # Collections on the way would age the short-lived terms, which then bring on full ones.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        root, not_enforced = _lower(schema, chosen, lenient)
    finally:
        if was_collecting:
            gc.enable()
    return Constraint(root, "JSON Schema", parse=partial(_parse, decode), not_enforced=not_enforced)


def _lower(schema: Any, chosen: Any, lenient: bool) -> tuple[Node, tuple[str, ...]]:
    reader = Reader(schema, lenient)
    scope = reader.document.scope
    if scope.draft == 3:
        raise ConstraintError(
            "JSON Schema at #/$schema: draft 3 is not read. Use draft 4 or later."
        )
    try:
        root = Writer(reader).write(reader.term(schema, scope), chosen)
    except CycleError as error:
        raise ConstraintError(
            f"JSON Schema at {reader.locate(error.args[0])}: it refers to itself for the same "
            "value. Put the reference inside a property or an item."
        ) from None
    except RecursionError:
        raise LimitError("JSON Schema at #: it is nested too deeply. Flatten it.") from None
    if root is NOTHING:
        raise ConstraintError(
            "JSON Schema at #: no value meets it. Look for keywords that contradict each other."
        )
    return root, tuple(reader.not_enforced.values())


def _layout(whitespace: str, indent: int | None) -> Any:
    if not isinstance(whitespace, str) or whitespace not in layout.BY_NAME:
        raise ArgumentError(f"whitespace is {whitespace!r}; use one of {', '.join(layout.BY_NAME)}")
    if indent is None:
        return layout.BY_NAME[whitespace]
    if whitespace != "flexible":
        raise ArgumentError(f"whitespace={whitespace!r} and indent each fix the layout; give one")
    if type(indent) is not int or not 0 <= indent <= MAX_INDENT:
        raise ArgumentError(f"indent is {indent!r}; use a whole number from 0 to {MAX_INDENT}")
    return layout.indented(indent)


def _from_text(text: str | bytes) -> Any:
    try:
        schema = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except RecursionError:
        raise LimitError("The schema's text is nested too deeply. Flatten it with $ref.") from None
    except ValueError as error:
        raise ConstraintError(
            f"The schema is not JSON: {error}. Give the text of a schema, a dict or a type."
        ) from None
    if not isinstance(schema, (dict, bool)):
        raise ConstraintError("JSON Schema at #: a schema must be an object or a boolean.")
    return schema


def _parse(decode: Callable[[str], Any], text: str) -> Any:
    try:
        return decode(text)
    except (ValueError, RecursionError) as error:
        raise ConstraintError(f"The text is not a complete value of the schema: {error}") from error
