"""The normalizers, pre-tokenizers and post-processors of tokenizer.json."""

from binascii import a2b_base64
from collections.abc import Iterator
from typing import Any

from tokenseam import spec
from tokenseam.errors import LimitError, LoadError
from tokenseam.formats.limits import MAX_STEPS

_REQUIRED: Any = object()
_JSON_TYPES = {
    bool: "true or false",
    int: "a whole number",
    str: "a string",
    list: "a list",
    dict: "an object",
}
_BEHAVIORS: dict[str, spec.Behavior] = {
    "Removed": "removed",
    "Isolated": "isolated",
    "MergedWithPrevious": "merged_with_previous",
    "MergedWithNext": "merged_with_next",
    "Contiguous": "contiguous",
}
# Old files give no "type". `tokenizers` then takes the first component whose keys are all there.
_TYPE_BY_KEY = {
    "normalizers": {
        "handle_chinese_chars": "BertNormalizer",
        "strip_left": "Strip",
        "normalizers": "Sequence",
        "precompiled_charsmap": "Precompiled",
        "pattern": "Replace",
        "prepend": "Prepend",
    },
    "pretokenizers": {},
    "processors": {
        "trim_offsets": "RobertaProcessing",
        "sep": "BertProcessing",
        "single": "TemplateProcessing",
    },
    "decoders": {
        "suffix": "BPEDecoder",
        "prefix": "WordPiece",
        "word_delimiter_token": "CTC",
        "pattern": "Replace",
        "start": "Strip",
    },
}


class Component:
    """A JSON object and its place in the file."""

    def __init__(self, fields: Any, place: str) -> None:
        if not isinstance(fields, dict):
            raise LoadError(f"{place} is not an object")
        self.fields = fields
        self.place = place
        self.type: str = self.get("type", str, "")

    def get(self, key: str, json_type: type, default: Any = _REQUIRED) -> Any:
        value = self.fields.get(key)
        if value is None and default is not _REQUIRED:
            return default
        if type(value) is not json_type:
            raise LoadError(f"{self.place}.{key} must be {_JSON_TYPES[json_type]}")
        return value

    def child(self, key: str) -> "Component":
        return Component(self.fields.get(key), f"{self.place}.{key}")

    def choice(self, key: str, choices: Any, default: Any = _REQUIRED) -> Any:
        value = self.get(key, str, default)
        if value not in choices:
            raise LoadError(f"{self.place}.{key} is {value!r}, not one of {', '.join(choices)}")
        return value

    def character(self, key: str) -> str:
        value: str = self.get(key, str)
        if len(value) != 1:
            raise LoadError(f"{self.place}.{key} must be one character")
        return value

    def pattern(self) -> str | spec.Pattern:
        pattern = self.child("pattern")
        if "Regex" in pattern.fields:
            return spec.Pattern(pattern.get("Regex", str))
        literal: str = pattern.get("String", str)
        return literal

    def unknown(self) -> LoadError:
        what = f"the unknown type {self.type!r}" if self.type else "no type"
        return LoadError(f"{self.place} has {what}; only those of `tokenizers` can be honoured")


def flatten(value: Any, place: str, key: str) -> list[Component]:
    """The steps of a component in order, with each Sequence opened. `key` holds a Sequence's."""
    pending = [] if value is None else [Component(value, place)]
    steps: list[Component] = []
    for _ in range(MAX_STEPS + 1):
        if not pending:
            return steps
        step = pending.pop()
        if not step.type:
            known = _TYPE_BY_KEY[key].items()
            step.type = next((name for field, name in known if field in step.fields), "")
        if step.type == "Sequence":
            parts = enumerate(step.get(key, list))
            pending += [Component(part, f"{step.place}.{key}[{n}]") for n, part in parts][::-1]
        else:
            steps.append(step)
    raise LimitError(f"{place} has over {MAX_STEPS} steps, which is the limit")


def read_normalizers(value: Any) -> Iterator[spec.Normalizer]:
    for step in flatten(value, "normalizer", "normalizers"):
        match step.type:
            case "NFC" | "NFD" | "NFKC" | "NFKD" as form:
                yield spec.UnicodeForm(form)
            case "Lowercase":
                yield spec.Lowercase()
            case "StripAccents":
                yield spec.StripAccents()
            case "Nmt":
                yield spec.Nmt()
            case "ByteLevel":
                yield spec.ByteAlphabet()
            case "Strip":
                yield spec.Strip(step.get("strip_left", bool), step.get("strip_right", bool))
            case "Prepend":
                yield spec.Prepend(step.get("prepend", str))
            case "Replace":
                yield spec.Replace(step.pattern(), step.get("content", str))
            case "Precompiled":
                try:
                    charsmap = a2b_base64(step.get("precompiled_charsmap", str, ""))
                except ValueError:
                    raise LoadError(f"{step.place}.precompiled_charsmap is not base64") from None
                if charsmap:
                    yield spec.Precompiled(charsmap)
            case "BertNormalizer" | "Bert":
                lowercase = step.get("lowercase", bool)
                yield spec.BertNormalizer(
                    step.get("clean_text", bool),
                    step.get("handle_chinese_chars", bool),
                    step.get("strip_accents", bool, lowercase),
                    lowercase,
                )
            case _:
                raise step.unknown()


def read_pre_tokenizers(value: Any) -> Iterator[spec.PreTokenizer]:
    for step in flatten(value, "pre_tokenizer", "pretokenizers"):
        match step.type:
            case "ByteLevel":
                yield spec.ByteLevel(
                    step.get("add_prefix_space", bool), step.get("use_regex", bool, True)
                )
            case "Split":
                behavior = _BEHAVIORS[step.choice("behavior", _BEHAVIORS)]
                yield spec.Split(step.pattern(), behavior, step.get("invert", bool, False))
            case "CharDelimiterSplit":
                yield spec.Split(step.character("delimiter"), "removed")
            case "Metaspace":
                scheme = "always" if step.get("add_prefix_space", bool, True) else "never"
                yield spec.Metaspace(
                    step.character("replacement"),
                    step.choice("prepend_scheme", ("always", "first", "never"), scheme),
                    step.get("split", bool, True),
                )
            case "Punctuation":
                yield spec.Punctuation(_BEHAVIORS[step.choice("behavior", _BEHAVIORS, "Isolated")])
            case "Digits":
                yield spec.Digits(step.get("individual_digits", bool))
            case "FixedLength":
                if step.get("length", int, 5) < 1:
                    raise LoadError(f"{step.place}.length must be 1 or more")
                yield spec.FixedLength(step.get("length", int, 5))
            case "Whitespace" | "WhitespaceSplit" | "BertPreTokenizer" | "UnicodeScripts":
                yield getattr(spec, step.type)()
            case _:
                raise step.unknown()


def read_framing(value: Any) -> spec.Framing:
    before: list[int] = []
    after: list[int] = []
    trims = []
    for step in flatten(value, "post_processor", "processors"):
        match step.type:
            case "TemplateProcessing":
                first, last = _template(step)
            case "BertProcessing" | "RobertaProcessing":
                first, last = [_token_id(step, "cls")], [_token_id(step, "sep")]
            case "ByteLevel":
                first, last = [], []
            case _:
                raise step.unknown()
        before, after = first + before, after + last
        if step.type in ("ByteLevel", "RobertaProcessing") and step.get("trim_offsets", bool, True):
            trims.append(spec.TrimOffsets(step.get("add_prefix_space", bool, True)))
    return spec.Framing(tuple(before), tuple(after), tuple(trims))


def _token_id(step: Component, key: str) -> int:
    match step.get(key, list):
        case [str(), int(token_id)]:
            return token_id
    raise LoadError(f"{step.place}.{key} must be a token and its id")


def _template(step: Component) -> tuple[list[int], list[int]]:
    sides: list[list[int]] = [[]]
    for number, fields in enumerate(step.get("single", list)[: MAX_STEPS + 1]):
        part = Component(fields, f"{step.place}.single[{number}]")
        if "Sequence" in part.fields:
            part.child("Sequence").choice("id", ["A"])
            sides.append([])
            continue
        name = part.child("SpecialToken").get("id", str)
        token = step.child("special_tokens").child(name)
        ids = token.get("ids", list)
        if not all(type(token_id) is int for token_id in ids):
            raise LoadError(f"{token.place}.ids must be whole numbers")
        sides[-1] += ids
        if number == MAX_STEPS or len(sides[-1]) > MAX_STEPS:
            raise LimitError(f"{step.place}.single has over {MAX_STEPS} parts, which is the limit")
    if len(sides) != 2:
        raise LoadError(f"{step.place}.single must hold the text, $A, exactly once")
    return sides[0], sides[1]
