"""XGrammar's structural tags, in which servers describe a model's format for tool calls.

Their strings spell control tokens and markers as text, so reading one takes a vocabulary.
"""

import re
from collections.abc import Sequence
from typing import Any, Final

import msgspec

from tokenseam.automata import expression as regular
from tokenseam.automata.expression import ANY_TEXT
from tokenseam.constraints import composition, form
from tokenseam.constraints.basic import regex
from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.form import Node
from tokenseam.constraints.grammars import grammar
from tokenseam.constraints.schema.lowering import json_schema
from tokenseam.errors import ConstraintError
from tokenseam.vocabulary import Kind, Vocabulary

_COUNTS: Final = {"optional": (0, 1), "plus": (1, -1), "star": (0, -1)}
# What each format may hold besides its type. Any other field must be left at its default.
_FIELDS: Final = {
    "const_string": {"value"},
    "json_schema": {"json_schema", "style", "any_order", "max_whitespace_cnt"},
    "regex": {"pattern"},
    "grammar": {"grammar", "syntax"},
    "token": {"token"},
    "any_text": {"excludes"},
    "sequence": {"elements"},
    "or": {"elements"},
    "tag": {"begin", "content", "end"},
    "triggered_tags": {"triggers", "tags", "at_least_one", "stop_after_first", "excludes"},
    "tags_with_separator": {"tags", "separator", "at_least_one", "stop_after_first"},
    "repeat": {"content", "min", "max"},
} | {name: {"content"} for name in _COUNTS}


class TagReader:
    """`schema_options` go to `json_schema`."""

    def __init__(self, vocabulary: Vocabulary, **schema_options: Any) -> None:
        named = {
            vocabulary.token_bytes(token).decode(errors="replace")
            for token, kind in enumerate(vocabulary.kinds)
            if kind in (Kind.MARKER, Kind.CONTROL)
        } - {""}
        longest_first = sorted(named, key=len, reverse=True)
        self.named = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        self.schema_options = schema_options

    def read(self, source: str) -> Constraint:
        """Either `{"format": ...}`, or the older `{"structures": ..., "triggers": ...}`."""
        try:
            tag = msgspec.json.decode(source)
            root = self.node(_from_structures(tag) if "format" not in tag else tag["format"], ())
        except KeyError as error:
            raise ConstraintError(f"the structural tag lacks the field {error}") from None
        except (msgspec.DecodeError, TypeError, AttributeError, RecursionError) as error:
            raise ConstraintError(f"the structural tag is ill-formed: {error}") from None
        return Constraint(root, "structural tag")

    def node(self, part: dict[str, Any], ends: Sequence[str]) -> Node:
        """`ends` close the enclosing tag, so free text must not hold them."""
        kind = part["type"]
        if kind not in _FIELDS:
            raise _unsupported(f"the format {kind!r}")
        for field in part.keys() - _FIELDS[kind] - {"type"}:
            if part[field] not in (None, []):
                raise _unsupported(f"{field!r} of the format {kind!r}")
        match kind:
            case "const_string":
                return self.literal(part["value"])
            case "json_schema":
                if part.get("style", "json") != "json":
                    raise _unsupported(f"the style {part['style']!r}")
                # Any order and any amount of blanks are permissions, which need not be taken up.
                options = self.schema_options
                if part.get("max_whitespace_cnt") is not None:
                    options = options | {"whitespace": "compact"}
                return json_schema(part["json_schema"], **options).root
            case "regex":
                return regex(part["pattern"]).root
            case "grammar":
                is_lark = part.get("syntax") == "lark"
                return grammar(part["grammar"], "lark" if is_lark else "gbnf").root
            case "token":
                return composition.token(part["token"]).root
            case "any_text":
                return self.free_text([*ends, *part.get("excludes", ())], ends)
            case "sequence" | "or":
                join = form.sequence if kind == "sequence" else form.either
                return join(*[self.node(each, ends) for each in part["elements"]])
            case "tag":
                return self.tag(part)
            case "triggered_tags":
                return self.triggered(part, ends)
            case "tags_with_separator":
                one = form.either(*map(self.tag, part["tags"]))
                more = form.repeat(form.sequence(self.literal(part["separator"]), one))
                tags = one if part.get("stop_after_first") else form.sequence(one, more)
                return tags if part.get("at_least_one") else form.optional(tags)
        low, high = _COUNTS.get(kind) or (part["min"], part["max"])
        composition.check_count("min", low)
        composition.check_count("max", high, -1)
        return form.repeat(self.node(part["content"], ends), low, high)

    def literal(self, text: str) -> Node:
        pieces = self.named.split(text)
        return form.sequence(
            *[
                composition.spelled(piece) if at % 2 else form.literal(piece)
                for at, piece in enumerate(pieces)
            ]
        )

    def edge(self, edge: Any) -> Node:
        return self.literal(edge) if isinstance(edge, str) else self.node(edge, ())

    def tag(self, part: dict[str, Any]) -> Node:
        ends = part["end"] if isinstance(part["end"], list) else [part["end"]]
        content = self.node(part["content"], [end for end in ends if end and isinstance(end, str)])
        return form.sequence(self.edge(part["begin"]), content, form.either(*map(self.edge, ends)))

    def triggered(self, part: dict[str, Any], ends: Sequence[str]) -> Node:
        triggers, begins = part["triggers"], [tag["begin"] for tag in part["tags"]]
        for begin in begins:
            if not begin.startswith(tuple(triggers)):
                raise ConstraintError(f"the tag that begins with {begin!r} has no trigger")
        excluded = [*triggers, *ends, *part.get("excludes", ())]
        one = form.either(*map(self.tag, part["tags"]))
        after_text = form.sequence(self.free_text(excluded, begins), one)
        first = one if part.get("at_least_one") else after_text
        last = self.free_text(excluded, ends)
        if not part.get("stop_after_first"):
            first = form.sequence(first, form.repeat(after_text), last)
        return first if part.get("at_least_one") else form.either(first, last)

    def free_text(self, excluded: Sequence[str], followers: Sequence[str]) -> Node:
        """Text with no excluded string, nor the start of one that a follower would finish."""
        if not all(excluded):
            raise ConstraintError("a trigger or excluded string of the structural tag is empty")
        starts = [
            text[:at]
            for text in excluded
            for at in range(1, len(text))
            if any(follower.startswith(text[at:]) for follower in followers)
        ]
        inside = regular.sequence(ANY_TEXT, regular.words(excluded), ANY_TEXT)
        at_end = regular.sequence(ANY_TEXT, regular.words(starts))
        stretch = form.lexeme(regular.complement(inside))
        last = form.lexeme(regular.complement(regular.either(inside, at_end)))
        markers = tuple(name for text in excluded for name in self.named.findall(text))
        return form.sequence(form.repeat(form.sequence(stretch, form.any_marker(markers))), last)


def _from_structures(tag: dict[str, Any]) -> dict[str, Any]:
    tags = [
        each | {"content": {"type": "json_schema", "json_schema": each.get("schema") or {}}}
        for each in tag["structures"]
    ]
    settings = {"triggers": tag["triggers"], "at_least_one": tag.get("at_least_one")}
    return {"type": "triggered_tags", "tags": tags} | settings


def _unsupported(what: str) -> ConstraintError:
    return ConstraintError(
        f"{what} of structural tags is not supported; use the xgrammar back end for this request"
    )
