"""Strings that remember which of their characters a chat template wrote.

Only those characters may spell a control token. The template's literals start out marked, and the
operations here carry the marks along. Any other operation gives a plain `str`, which has none, so
a gap in this module can turn a control token into text but never text into a control token.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, SupportsIndex

from markupsafe import Markup, escape

_CUTS = {"strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "trim"}
_SPLITS = {"split", "rsplit", "splitlines", "partition", "rpartition"}
_IN_PLACE = {"upper", "lower", "title", "capitalize", "swapcase", "string"}
_FIRST_STAND_IN = 0x10F000  # for private use


class Authored(str):
    """`_marks` has a 1 for each character that the template wrote. It is hidden from templates."""

    _marks = b""

    def __str__(self) -> str:
        return self

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        marks = marks_of(self)[key]
        return marked(
            str.__getitem__(self, key), bytes([marks]) if isinstance(marks, int) else marks
        )


class _AuthoredMarkup(Markup):
    """What the filter `safe` gives. Adding it to a string escapes that string for HTML."""

    _marks = b""

    def __str__(self) -> str:
        return self


def marks_of(text: str) -> bytes:
    return getattr(text, "_marks", b"") or bytes(len(text))


def marked(text: str, marks: bytes) -> str:
    result = Authored(text)
    result._marks = marks
    return result


def authored(text: str) -> str:
    return marked(text, b"\1" * len(text))


def is_authored(value: Any) -> bool:
    """Numbers count, since a template may number its tokens."""
    if isinstance(value, str):
        return 0 not in marks_of(value)
    return value is None or isinstance(value, int | float)


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    return authored(str(value)) if type(value) is int else str(value)


def joined(parts: Sequence[str], separator: str = "") -> str:
    marks = [getattr(part, "_marks", b"") or bytes(len(part)) for part in parts]
    return marked(str.join(separator, parts), marks_of(separator).join(marks))


def added(left: str, right: str) -> str:
    if not isinstance(left, Markup) and not isinstance(right, Markup):
        return joined([left, right])
    return _as_markup(joined([_escaped(left), _escaped(right)]))


def _escaped(text: str) -> str:
    if not isinstance(text, Markup):
        for char in "&<>'\"":
            text = joined(list(_located(text, text.split(char), 1)), str(escape(char)))
    return text


def _as_markup(text: str) -> str:
    result = _AuthoredMarkup(text)
    result._marks = marks_of(text)
    return result


def plain_spans(text: str) -> list[tuple[int, int]]:
    """The stretches that the template did not write."""
    marks = marks_of(text) + b"\1"
    spans = []
    start = marks.find(0)
    while start >= 0:
        stop = marks.find(1, start)
        spans.append((start, stop))
        start = marks.find(0, stop)
    return spans


def carry(name: str, text: str, arguments: Sequence[Any], result: Any) -> Any:
    """Marks the result of the string method or filter `name`."""
    is_replaced = name == "replace" and len(arguments) > 1 and arguments[0]
    if is_replaced and (type(text) is Authored or is_authored(arguments[1])):
        limit = arguments[2] if arguments[2:] and arguments[2] is not None else -1
        old = str(arguments[0])
        pieces = _located(text, text.split(old, limit), len(old))
        return _checked(joined(list(pieces), text_of(arguments[1])), result)
    if type(text) is not Authored:
        return result
    if name == "safe":
        return _as_markup(text)
    if name in _SPLITS:
        separator = arguments[0] if arguments and isinstance(arguments[0], str) else ""
        return type(result)(_located(text, result, len(separator) if "split" in name else 0))
    if not isinstance(result, str) or isinstance(result, Markup):
        return result
    if name in _CUTS:
        is_from_left = name in ("lstrip", "removeprefix")
        start = len(text) - len(result) if is_from_left else text.find(result)
        return text[start : start + len(result)]
    if name in _IN_PLACE and len(result) == len(text):
        return marked(result, marks_of(text))
    if name == "indent":
        return _indented(text, result)
    return authored(result) if is_authored(text) and all(map(is_authored, arguments)) else result


def _located(text: str, pieces: Iterable[str], gap: int) -> Iterator[str]:
    at = 0
    for piece in pieces:
        at = text.find(piece, at)
        yield text[at : at + len(piece)]
        at += len(piece) + gap


def _indented(text: str, result: str) -> str:
    parts = []
    lines = _located(text, text.splitlines(), 0)
    for line, new in zip(lines, result.split("\n"), strict=False):
        parts.append(joined([new[: len(new) - len(line)], line]))
    return _checked(joined(parts + [""] * result.endswith("\n"), "\n"), result)


def formatted(form: str, values: Any, apply: Callable[[Any], str]) -> str:
    """`apply(values)` fills in `form`. A second run, with a stand-in for each string among the
    values, shows where they went."""
    result = apply(values)
    if not is_authored(form):
        return result
    originals: list[str] = []

    def stand_in(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(stand_in, value))
        if isinstance(value, dict):
            return {key: stand_in(part) for key, part in value.items()}
        if isinstance(value, float) or (type(value) is int and "c" not in form):
            return value
        originals.append(text_of(value))
        return chr(_FIRST_STAND_IN + len(originals) - 1)

    try:
        outline = apply(stand_in(values))
    except (TypeError, ValueError, LookupError):
        return result
    numbers = [ord(char) - _FIRST_STAND_IN for char in outline]
    parts = [
        originals[number] if 0 <= number < len(originals) else authored(char)
        for char, number in zip(outline, numbers, strict=True)
    ]
    return _checked(joined(parts), result)


def _checked(rebuilt: str, result: str) -> str:
    return rebuilt if rebuilt == result and not isinstance(result, Markup) else result
