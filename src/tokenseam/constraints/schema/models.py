"""The schema of a Pydantic type, narrowed to the texts that Pydantic can validate.

Pydantic's own schema leaves out some of what it checks: that a union's tag is present, that a key
is an integer, that a string is a decimal. This module is imported only where Pydantic is installed.
"""

from collections.abc import Callable
from typing import Any, Final

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from tokenseam.constraints.schema import formats

_DECIMAL: Final = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,6})?$"
_DECIMAL_LIMITS: Final = ("ge", "gt", "le", "lt", "multiple_of", "max_digits", "decimal_places")
# Pydantic's own names for formats.
_FORMATS: Final[dict[str, dict[str, Any]]] = {
    "base64": {"pattern": formats.BASE64},
    "ipvanyaddress": {"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]},
    **{
        f"uuid{version}": {"format": "uuid", "pattern": f"^.{{14}}{version}.{{4}}[89abAB]"}
        for version in range(1, 9)
    },
}


def schema_of_model(kind: Any) -> tuple[Any, Callable[[str], Any]]:
    adapter: Any = kind if isinstance(kind, TypeAdapter) else TypeAdapter(kind)
    schema = adapter.json_schema(schema_generator=_Generator)
    for model in (schema, *schema.get("$defs", {}).values()):
        # Other keys would be generated only to be thrown away.
        if "properties" in model:
            model.setdefault("additionalProperties", False)
    return schema, adapter.validate_json


class _Generator(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> dict[str, Any]:
        result = super().generate_inner(schema)
        name = result.get("format")
        if isinstance(name, str) and name in _FORMATS:
            return _with(result, _FORMATS[name])
        return result

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        result = super().tagged_union_schema(schema)
        if "discriminator" in result:  # The tag is needed even where it has a default.
            result["required"] = [result["discriminator"]["propertyName"]]
        return result

    def dict_schema(self, schema: Any) -> dict[str, Any]:
        result = super().dict_schema(schema)
        if "patternProperties" in result:
            result["additionalProperties"] = False
        if schema.get("keys_schema", {}).get("type") == "int":
            result["propertyNames"] = {"pattern": formats.INTEGER}
        return result

    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        number = super().decimal_schema(schema)["anyOf"][0]
        if all(schema.get(limit) is None for limit in _DECIMAL_LIMITS):
            return {"anyOf": [number, {"type": "string", "pattern": _DECIMAL}]}
        digits, places = schema.get("max_digits"), schema.get("decimal_places")
        if digits is None:
            return number if places is None else _with(number, {"multipleOf": _power(-places)})
        shapes = [
            {
                "multipleOf": _power(-after),
                "exclusiveMinimum": -(10 ** (digits - after)),
                "exclusiveMaximum": 10 ** (digits - after),
            }
            for after in (range(digits + 1) if places is None else [min(places, digits)])
        ]
        return _with(number, {"anyOf": shapes})

    def datetime_schema(self, schema: Any) -> dict[str, Any]:
        if schema.get("tz_constraint") == "naive":
            return {"type": "string", "pattern": formats.LOCAL_DATE_TIME}
        return super().datetime_schema(schema)

    def url_schema(self, schema: Any) -> dict[str, Any]:
        result = super().url_schema(schema)
        if schemes := schema.get("allowed_schemes"):
            names = "|".join(schemes).replace("+", r"\+").replace(".", r"\.")
            return _with(result, {"pattern": f"^({names})://"})
        return result


def _with(schema: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    others = schema.get("allOf", [])
    return schema if more in others else schema | {"allOf": [*others, more]}


def _power(exponent: int) -> float:
    return float(f"1e{exponent}")
