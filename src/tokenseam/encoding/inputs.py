"""Input that is not plain text: bytes, lone surrogates, and characters that have no token."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Final, Literal

from tokenseam.errors import ArgumentError, EncodeError

Errors = Literal["strict", "replace", "ignore"]

_SURROGATE: Final = "[\ud800-\udfff]"
_ESCAPES: Final = "[\udc80-\udcff]+"


def check_errors(errors: object) -> None:
    if errors not in ("strict", "replace", "ignore"):
        raise ArgumentError(f'errors is {errors!r}; give "strict", "replace" or "ignore"')


class Source:
    """The characters to encode for an input, and the way back from them to places in it."""

    def __init__(self, given: object, errors: Errors, spells_bytes: bool, base: int = 0) -> None:
        """`base` is the place of this input in a longer one."""
        if not isinstance(given, str | bytes | bytearray | memoryview):
            hint = "; use encode_batch for several" if isinstance(given, list | tuple) else ""
            raise ArgumentError(
                f"the text to encode is {type(given).__name__}, not str or bytes{hint}"
            )
        self.is_bytes, self.base = not isinstance(given, str), base
        self.has_escapes = False
        self._edits: list[tuple[int, int]] = []  # from this character on, add this many
        if isinstance(given, str):
            self.text = self._original = given
        else:
            try:
                self.text = self._original = str(given, "utf-8")
                return
            except UnicodeDecodeError:
                self.text = self._original = str(given, "utf-8", "surrogateescape")
        if self.text.isascii() or not (found := re.search(_SURROGATE, self.text)):
            return
        if self.is_bytes and spells_bytes:
            self.has_escapes = True
        elif errors == "strict":
            raise self._ill_formed(found.start())
        else:
            self._repair("\ufffd" if errors == "replace" else "")

    def _ill_formed(self, at: int) -> EncodeError:
        code = ord(self.text[at])
        if self.is_bytes:
            cause = f"byte {code & 255:02X} at {self._where(at)} is not UTF-8 and has no token"
        else:
            cause = f"U+{code:04X} at {self._where(at)} is a lone surrogate, not a character"
        return EncodeError(f'{cause}; pass errors="replace" for U+FFFD, or "ignore" to drop it')

    def _repair(self, mark: str) -> None:
        """One `mark` for each surrogate or, as in Python, each broken sequence of bytes."""
        parts, done, size, shift = [], 0, 0, 0
        for found in re.finditer(_ESCAPES if self.is_bytes else _SURROGATE, self.text):
            start, stop = found.span()
            count = len(mark)
            if self.is_bytes:
                count *= len(found[0].encode(errors="surrogateescape").decode(errors="replace"))
            parts += [self.text[done:start], mark * count]
            size += start - done + count
            shift += stop - start - count
            self._edits.append((size, shift))
            done = stop
        self.text = "".join([*parts, self.text[done:]])

    def _in_original(self, at: int, is_stop: bool = False) -> int:
        # What was dropped at the very end of a span is not part of it.
        place = bisect_right(self._edits, at, key=lambda edit: edit[0])
        if (
            is_stop
            and place
            and self._edits[place - 1][0] == at
            and self.text[at - 1 : at] != "\ufffd"
        ):
            place -= 1
        return at + (self._edits[place - 1][1] if place else 0)

    def size(self, count: int) -> int:
        """How much of the input the first `count` characters took."""
        count = self._in_original(count)
        return (
            len(self._original[:count].encode(errors="surrogateescape")) if self.is_bytes else count
        )

    def _where(self, at: int) -> str:
        return f"{'offset' if self.is_bytes else 'position'} {self.base + self.size(at)}"

    def spans(self, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Spans of `text` as spans of the input."""
        if self._edits:
            spans = [
                (self._in_original(low), self._in_original(high, high > low)) for low, high in spans
            ]
        if self.is_bytes and not self._original.isascii():
            sizes = (len(char.encode(errors="surrogateescape")) for char in self._original)
            places = list(accumulate(sizes, initial=0))
            spans = [(places[low], places[high]) for low, high in spans]
        return spans

    def in_text(self, spans: Sequence[tuple[int, int]]) -> Sequence[tuple[int, int]]:
        """Spans of a `str` as spans of `text`, which lacks the surrogates that were dropped."""
        if len(self.text) == len(self._original):
            return spans
        gone = [found.start() for found in re.finditer(_SURROGATE, self._original)]
        return [(a - bisect_left(gone, a), b - bisect_left(gone, b)) for a, b in spans]

    def no_token(self, at: int) -> EncodeError:
        char = self.text[at]
        name = (
            f"byte {ord(char) & 255:02X}"
            if re.match(_ESCAPES, char)
            else f"{char!r} (U+{ord(char):04X})"
        )
        return EncodeError(
            f"this tokenizer has no token for {name} at {self._where(at)}; "
            'pass errors="ignore" to drop it'
        )
