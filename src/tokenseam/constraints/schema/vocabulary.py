"""Which keywords each draft has, as a bit for each group. Any other keyword is an annotation."""

from typing import Any, Final

from tokenseam.constraints.schema.references import UNSTATED
from tokenseam.constraints.schema.values import ARRAY, NUMBER, OBJECT, STRING

# The keywords for one kind of value have that kind's bit.
TYPE: Final = 1 << 8
ENUM: Final = 1 << 9
CONST: Final = 1 << 10
KEYS: Final = 1 << 11
REF: Final = 1 << 12
COMBINATOR: Final = 1 << 13
UNEVALUATED: Final = 1 << 14
IDENTIFIER: Final = 1 << 15

TYPED: Final = TYPE | NUMBER | STRING | ARRAY | OBJECT
IN_PLACE: Final = REF | COMBINATOR

NO_ENTRIES: Final[dict[str, Any]] = {}

# The bits, the first and last draft, and the keywords.
_GROUPS: Final = (
    (TYPE, 4, UNSTATED, "type"),
    (ENUM, 4, UNSTATED, "enum"),
    (CONST, 6, UNSTATED, "const"),
    (NUMBER, 4, UNSTATED, "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf"),
    (STRING, 4, UNSTATED, "minLength maxLength pattern format"),
    (ARRAY, 4, UNSTATED, "items minItems maxItems uniqueItems"),
    (ARRAY, 6, UNSTATED, "contains"),
    (ARRAY, 2020, UNSTATED, "prefixItems"),
    (OBJECT, 4, UNSTATED, "properties required additionalProperties"),
    (OBJECT | KEYS, 4, UNSTATED, "patternProperties minProperties maxProperties"),
    (OBJECT | KEYS, 6, UNSTATED, "propertyNames"),
    (REF, 4, UNSTATED, "$ref"),
    (COMBINATOR, 4, UNSTATED, "allOf anyOf oneOf not dependencies"),
    (COMBINATOR, 7, UNSTATED, "if"),
    (COMBINATOR, 2019, UNSTATED, "dependentRequired dependentSchemas $recursiveRef"),
    (COMBINATOR, 2020, UNSTATED, "$dynamicRef"),
    (UNEVALUATED, 2019, UNSTATED, "unevaluatedProperties unevaluatedItems"),
    (IDENTIFIER, 4, 4, "id"),
    (IDENTIFIER, 6, UNSTATED, "$id"),
)

BY_DRAFT: Final = {
    draft: {
        keyword: bits
        for bits, first, last, keywords in _GROUPS
        if first <= draft <= last
        for keyword in keywords.split()
    }
    for draft in (3, 4, 6, 7, 2019, 2020, UNSTATED)
}
