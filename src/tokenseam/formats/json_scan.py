"""Reads the two big values of a JSON tokenizer, its vocabulary and its merges, into tables.

A JSON library has already found where each value ends and that it is well formed. What is left is
to check its shape and copy its strings out, which is ten times quicker without making objects.
"""

from array import array
from typing import Any

import cython

from tokenseam.errors import LimitError, LoadError
from tokenseam.formats.limits import MAX_IDS, MAX_MERGES

if not cython.compiled:
    from tokenseam.formats.table import Builder, Table, as_array
    from tokenseam.native import U8, IntVector, u8

_ESCAPES = bytes.maketrans(b"bfnrt", b"\b\f\n\r\t")


@cython.final
@cython.cclass
class _Cursor:
    source: Any
    text: U8
    at: cython.Py_ssize_t
    size: cython.Py_ssize_t
    strings: Builder
    place: str
    shape: str
    entry: cython.Py_ssize_t

    def __init__(self, source: Any, place: str, shape: str) -> None:
        self.source = source
        self.text = u8(source)
        self.at = 0
        self.size = len(source)
        self.strings = Builder(self.size)  # no string grows when it is unescaped
        self.place = place
        self.shape = shape
        self.entry = -1

    @cython.cfunc
    def misshapen(self) -> Exception:
        if self.entry < 0:
            return LoadError(f"{self.place} has the wrong JSON type; each entry is {self.shape}")
        return LoadError(f"entry {self.entry} of {self.place} is not {self.shape}")

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def peek(self) -> cython.int:
        """Moves past white space, commas and colons, and gives the byte there, or 0 at the end."""
        byte: cython.int
        at: cython.Py_ssize_t = self.at
        while at < self.size:
            byte = self.text[at]
            if byte > 0x20 and byte != 0x2C and byte != 0x3A:
                self.at = at
                return byte
            at += 1
        self.at = at
        return 0

    @cython.cfunc
    @cython.inline
    def expect(self, byte: cython.int) -> cython.int:
        if self.peek() != byte:
            raise self.misshapen()
        self.at += 1
        return 0

    @cython.cfunc
    @cython.inline
    def next_entry(self, closer: cython.int, limit: cython.Py_ssize_t) -> cython.bint:
        self.entry += 1
        if self.peek() == closer:
            return False
        if self.entry == limit:
            raise LimitError(f"{self.place} has over {limit:,} entries, which is the limit")
        return True

    @cython.cfunc
    def string(self) -> cython.int:
        byte: cython.int
        self.expect(0x22)
        text: U8 = self.text
        out: U8 = self.strings.text
        bounds: IntVector = self.strings.bounds
        end: cython.Py_ssize_t = bounds.data[bounds.size - 1]
        at: cython.Py_ssize_t = self.at
        size: cython.Py_ssize_t = self.size
        while at < size:
            byte = text[at]
            at += 1
            if byte == 0x22:
                self.at = at
                return bounds.push(end)
            if byte == 0x5C:
                self.at = at
                end = self.escape(end)
                at = self.at
            else:
                out[end] = byte
                end += 1
        raise self.misshapen()

    @cython.cfunc
    def escape(self, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Writes the character that follows a backslash, and gives the new end."""
        out: U8 = self.strings.text
        if self.at == self.size:
            raise self.misshapen()
        code: cython.int = self.text[self.at]
        self.at += 1
        if code != 0x75:
            out[end] = u8(_ESCAPES)[code]
            return end + 1
        code = self.hexadecimal()
        if 0xD800 <= code < 0xDC00:
            self.at += 2
            code = 0x10000 + ((code & 0x3FF) << 10 | self.hexadecimal() & 0x3FF)
        if code < 0x80:
            out[end] = code
            return end + 1
        tails: cython.int = 1 + (code >= 0x800) + (code >= 0x10000)
        out[end] = (0xFF80 >> tails | code >> 6 * tails) & 0xFF
        while tails:
            tails -= 1
            end += 1
            out[end] = 0x80 | code >> 6 * tails & 0x3F
        return end + 1

    @cython.cfunc
    def hexadecimal(self) -> cython.int:
        at: cython.Py_ssize_t
        if self.at + 4 > self.size:
            raise self.misshapen()
        value: cython.int = 0
        for at in range(self.at, self.at + 4):
            value = (value << 4 | (self.text[at] & 15) + 9 * (self.text[at] >> 6)) & 0xFFFF
        self.at += 4
        return value

    @cython.cfunc
    def token_id(self, limit: cython.int) -> cython.int:
        if not 0x30 <= self.peek() <= 0x39:
            raise self.misshapen()
        value: cython.int = 0
        while self.at < self.size and 0x30 <= self.text[self.at] <= 0x39:
            value = 10 * value + self.text[self.at] - 0x30
            self.at += 1
            if value >= limit:
                raise LimitError(
                    f"entry {self.entry} of {self.place} has an id of {limit:,} or more, "
                    "which is past the limit"
                )
        if self.at < self.size and self.text[self.at] in b".eE":
            raise self.misshapen()
        return value

    @cython.cfunc
    def score(self) -> cython.double:
        """Reads a number as serde_json does, which `tokenizers` uses: the digits that fit in 64
        bits, scaled by one power of ten. That can miss the nearest double, and break a tie."""
        byte: cython.int = self.peek()
        negative: cython.bint = byte == 0x2D
        if not negative and not 0x30 <= byte <= 0x39:
            raise self.misshapen()
        self.at += negative
        digits: cython.ulonglong = 0
        roomy: cython.ulonglong = 1844674407370955161  # a tenth of 2**64
        power: cython.longlong = 0
        in_fraction: cython.bint = False
        full: cython.bint = False
        while self.at < self.size:
            byte = self.text[self.at]
            if byte == 0x2E:
                in_fraction = True
            elif 0x30 <= byte <= 0x39:
                full = full or digits > roomy or (digits == roomy and byte > 0x35)
                if not full:
                    digits = 10 * digits + (byte - 0x30)
                power += full - in_fraction
            else:
                break
            self.at += 1
        if byte in b"eE":
            power += self.exponent()
        value: cython.double = cython.cast(cython.double, digits)
        while power < -308 and value != 0:
            value /= 1e308
            power += 308
        if power > 308:
            raise self.misshapen()
        if value != 0:
            scale: cython.double = _POWERS[abs(power)]
            value = value * scale if power >= 0 else value / scale
        return -value if negative else value

    @cython.cfunc
    def exponent(self) -> cython.int:
        value: cython.int = 0
        sign: cython.int = 1
        self.at += 1
        while self.at < self.size and self.text[self.at] in b"+-0123456789":
            if self.text[self.at] == 0x2D:
                sign = -1
            elif self.text[self.at] != 0x2B:
                value = min(10 * value + self.text[self.at] - 0x30, 1_000_000)
            self.at += 1
        return sign * value

    @cython.cfunc
    def halve(self) -> cython.int:
        """Makes two strings of the last one, which has one space."""
        at: cython.Py_ssize_t
        bounds: IntVector = self.strings.bounds
        out: U8 = self.strings.text
        stop: cython.Py_ssize_t = bounds.data[bounds.size - 1]
        middle: cython.Py_ssize_t = bounds.data[bounds.size - 2]
        while middle < stop and out[middle] != 0x20:
            middle += 1
        if middle == stop:
            raise self.misshapen()
        for at in range(middle + 1, stop):
            if out[at] == 0x20:
                raise self.misshapen()
            out[at - 1] = out[at]
        bounds.data[bounds.size - 1] = middle
        return bounds.push(stop - 1)

    @cython.cfunc
    def is_at_version_line(self) -> cython.bint:
        return self.text[self.at + 1] == 0x23 and (
            bytes(memoryview(self.source)[self.at : self.at + 9]) == b'"#version'
        )

    @cython.cfunc
    def finish(self) -> Table:
        table: Table = self.strings.finish()
        return table


_POWERS: list[float] = [float(f"1e{power}") for power in range(309)]


def scan_ids(source: Any, place: str) -> tuple[Table, Any]:
    """The keys and values of `{"token": id, ...}`."""
    cursor: _Cursor = _Cursor(source, place, "a token with a whole number as its id")
    limit: cython.int = MAX_IDS
    ids: IntVector = IntVector(1024)
    cursor.expect(0x7B)
    while cursor.next_entry(0x7D, limit):
        cursor.string()
        ids.push(cursor.token_id(limit))
    return cursor.finish(), as_array(ids)


def scan_scores(source: Any, place: str) -> tuple[Table, Any]:
    """The two columns of `[["token", score], ...]`."""
    cursor: _Cursor = _Cursor(source, place, "a pair of a token and its score")
    limit: cython.int = MAX_IDS
    scores = array("d")
    cursor.expect(0x5B)
    while cursor.next_entry(0x5D, limit):
        cursor.expect(0x5B)
        cursor.string()
        scores.append(cursor.score())
        cursor.expect(0x5D)
    return cursor.finish(), scores


def scan_merges(source: Any, place: str) -> Table:
    """The halves of `["left right", ...]` or `[["left", "right"], ...]`, in order."""
    cursor: _Cursor = _Cursor(source, place, "a pair of tokens, or two tokens and a space between")
    limit: cython.int = MAX_MERGES
    cursor.expect(0x5B)
    while cursor.next_entry(0x5D, limit):
        if cursor.peek() == 0x5B:
            cursor.at += 1
            cursor.string()
            cursor.string()
            cursor.expect(0x5D)
        elif cursor.at + 9 < cursor.size and cursor.is_at_version_line():
            cursor.string()
            cursor.strings.bounds.size -= 1
        else:
            cursor.string()
            cursor.halve()
    return cursor.finish()
