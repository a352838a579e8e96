"""Users' text and tokens' bytes as they are shown: nothing can act on a terminal, or hide."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from typing import Final

_NAMED: Final = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_NOT_PLAIN: Final = re.compile(r"[^ -~]")
# Python calls these printable, but they leave no mark.
_BLANK: Final = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")
_MOST_CHARS: Final = 60
_MOST_LISTED: Final = 8


def escape(char: str) -> str:
    """A character as Python spells it. A byte that is not UTF-8 is `\\xNN`, and nothing else is."""
    code = ord(char)
    if char in _NAMED:
        return _NAMED[char]
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def visible(text: str, *, spells_marks: bool = False) -> str:
    """Escapes what has no glyph. A combining mark with nothing to join gets a dotted circle."""

    def show(match: re.Match[str]) -> str:
        char = match[0]
        if not char.isprintable() or char in _BLANK:
            return escape(char)
        if unicodedata.category(char)[0] != "M":
            return char
        is_loose = text[match.start() - 1 : match.start()] in (" ", "")
        if spells_marks or (is_loose and "VARIATION" in unicodedata.name(char, "")):
            return escape(char)
        return "◌" * is_loose + char

    return _NOT_PLAIN.sub(show, text)


def shared_start(first: Sequence[object], second: Sequence[object]) -> int:
    """How many of their first items are the same."""
    return sum(takewhile(bool, map(eq, first, second)))


def as_text(data: str | bytes) -> str:
    return data if isinstance(data, str) else data.decode(errors="surrogateescape")


def quoted(data: str | bytes) -> str:
    """For a message: in quotes, exact to the character, and cut short if it is long."""
    text = as_text(data)
    start = text[:_MOST_CHARS].replace("\\", r"\\").replace('"', r"\"")
    rest = f"... ({len(text):,} characters)" if len(text) > _MOST_CHARS else ""
    return f'"{visible(start, spells_marks=True)}"{rest}'


def listed(items: Sequence[object]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(map(str, items[:_MOST_LISTED])) + (f" and {more:,} more" if more > 0 else "")


def counted(count: int, noun: str, one: str = "", several: str = "") -> str:
    """`counted(2, "token", "has", "have")` is "2 tokens have"."""
    return (f"1 {noun} {one}" if count == 1 else f"{count:,} {noun}s {several}").rstrip()
