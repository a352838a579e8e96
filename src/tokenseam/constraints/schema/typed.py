"""A schema and a decoder for a Python type.

Pydantic describes and decodes its own types. msgspec decodes the rest; their schema is written
here, because msgspec's own allows texts that it cannot decode, such as any string for a datetime.
"""

import typing
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, Final

import msgspec
from msgspec import inspect

from tokenseam.constraints.schema import formats
from tokenseam.errors import ArgumentError, ConstraintError

_PYDANTIC: Final = ("pydantic", "annotated_types")
_LIMITS: Final = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
    "pattern": "pattern",
}
_SIZES: Final = {"string": "Length", "array": "Items", "object": "Properties"}
_DURATION: Final = (
    r"^P([0-9]{1,8}D|([0-9]{1,8}D)?T(?=.)([0-9]{1,8}H)?([0-9]{1,8}M)?([0-9]{1,8}S)?)$"
)
_PLAIN: Final[dict[type, dict[str, Any]]] = {
    inspect.AnyType: {},
    inspect.RawType: {},
    inspect.NoneType: {"type": "null"},
    inspect.BoolType: {"type": "boolean"},
    inspect.IntType: {"type": "integer"},
    inspect.FloatType: {"type": "number"},
    inspect.StrType: {"type": "string"},
    inspect.BytesType: {"type": "string", "pattern": formats.BASE64},
    inspect.ByteArrayType: {"type": "string", "pattern": formats.BASE64},
    inspect.DateTimeType: {"type": "string", "format": "date-time"},
    inspect.DateType: {"type": "string", "format": "date"},
    inspect.TimeType: {"type": "string", "format": "time"},
    inspect.TimeDeltaType: {"type": "string", "pattern": _DURATION},
    inspect.UUIDType: {"type": "string", "format": "uuid"},
    inspect.DecimalType: {"type": "number"},
}
_RECORDS: Final = (
    inspect.DataclassType,
    inspect.TypedDictType,
    inspect.StructType,
    inspect.NamedTupleType,
)


def schema_of_type(kind: Any) -> tuple[Any, Callable[[str], Any]]:
    is_type = isinstance(kind, type | typing.NewType) or typing.get_origin(kind) is not None
    if not is_type and not hasattr(kind, "__value__") and not hasattr(kind, "validate_json"):
        raise ArgumentError(
            f"A {type(kind).__name__} is not a schema. Give a dict, JSON text, a Pydantic model or "
            "a typed class."
        )
    try:
        if not _involves_pydantic(kind, set()):
            try:
                definitions: dict[str, Any] = {}
                schema = _describe(inspect.type_info(kind), definitions)
                msgspec.json.Decoder(kind)  # refuses what it cannot decode, but cannot be pickled
                return {**schema, "$defs": definitions}, partial(msgspec.json.decode, type=kind)
            except TypeError:
                # Such as a union of dataclasses, which only Pydantic can tell apart.
                if not find_spec("pydantic"):
                    raise
        from tokenseam.constraints.schema.models import schema_of_model

        return schema_of_model(kind)
    except (TypeError, NameError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise ConstraintError(
            f"{kind!r} has no JSON Schema: {reason} Use types that JSON can hold, or give a schema."
        ) from error


def _involves_pydantic(kind: Any, seen: set[int]) -> bool:
    owner = kind if isinstance(kind, type) else type(kind)
    if any(base.__module__.startswith(_PYDANTIC) for base in owner.__mro__):
        return True
    parts = list(typing.get_args(kind))
    if isinstance(kind, type) and id(kind) not in seen:
        seen.add(id(kind))
        if hasattr(kind, "__pydantic_validator__"):
            return True
        parts += typing.get_type_hints(kind, include_extras=True).values()
    return any(_involves_pydantic(part, seen) for part in parts)


def _describe(info: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    if isinstance(info, inspect.Metadata):
        return _describe(info.type, definitions) | (info.extra_json_schema or {})
    if isinstance(info, _RECORDS):
        name = f"{getattr(info.cls, '__name__', 'type')}-{id(info)}"
        if name not in definitions:
            definitions[name] = True
            definitions[name] = _record(info, definitions)
        return {"$ref": f"#/$defs/{name}"}
    schema = _unlimited(info, definitions)
    limits = dict(_LIMITS)
    if size := _SIZES.get(schema.get("type", "")):
        limits |= {"min_length": f"min{size}", "max_length": f"max{size}"}
    for attribute, keyword in limits.items():
        if getattr(info, attribute, None) is not None:
            schema[keyword] = getattr(info, attribute)
    return schema


def _unlimited(info: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    if isinstance(info, inspect.DateTimeType) and info.tz is False:
        return {"type": "string", "pattern": formats.LOCAL_DATE_TIME}
    if type(info) in _PLAIN:
        return dict(_PLAIN[type(info)])
    if isinstance(info, inspect.LiteralType):
        return {"enum": list(info.values)}
    if isinstance(info, inspect.EnumType):
        return {"enum": [member.value for member in info.cls]}
    if isinstance(info, inspect.UnionType):
        return {"anyOf": [_describe(option, definitions) for option in info.types]}
    if isinstance(info, inspect.TupleType):
        return _row(
            [_describe(item, definitions) for item in info.item_types], len(info.item_types)
        )
    if isinstance(info, inspect.CollectionType):
        schema = {"type": "array", "items": _describe(info.item_type, definitions)}
        # A repeated item does a set no harm, unless it must reach a size.
        is_set = isinstance(info, (inspect.SetType, inspect.FrozenSetType))
        return schema | {"uniqueItems": is_set and (info.min_length or 0) > 1}
    if isinstance(info, inspect.DictType):
        keys = _describe(info.key_type, definitions)
        if keys == {"type": "integer"}:
            keys = {"pattern": formats.INTEGER}
        elif keys.get("type", "string") != "string":
            raise TypeError("keys must be strings or plain integers.")
        values = _describe(info.value_type, definitions)
        return {"type": "object", "propertyNames": keys, "additionalProperties": values}
    raise TypeError(f"{getattr(info, 'cls', info)!r} is not a type that JSON can hold.")


def _row(items: list[Any], required: int) -> dict[str, Any]:
    return {"type": "array", "prefixItems": items, "items": False, "minItems": required}


def _record(info: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    fields = list(info.fields)
    is_row = isinstance(info, inspect.NamedTupleType) or getattr(info, "array_like", False)
    if not is_row:
        declared = list(typing.get_type_hints(typing.get_origin(info.cls) or info.cls))
        fields.sort(key=lambda field: declared.index(field.name))
    properties = {field.encode_name: _describe(field.type, definitions) for field in fields}
    required = [field.encode_name for field in fields if field.required]
    if getattr(info, "tag_field", None) is not None:
        properties = {info.tag_field: {"const": info.tag}, **properties}
        required.append(info.tag_field)
    if is_row:
        return _row(list(properties.values()), len(required))
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }
