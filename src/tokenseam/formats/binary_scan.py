"""Reads the long lists of the formats that are not JSON into tables."""

from array import array
from typing import Any

import cython

from tokenseam.errors import LimitError, LoadError
from tokenseam.formats.limits import MAX_IDS

if not cython.compiled:
    from tokenseam.formats.table import Builder, Table, as_array
    from tokenseam.native import F32, F64, I32, U8, IntVector, f32, f64, i32, u8

_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_SEXTETS = array("i", [_BASE64.find(byte) for byte in range(256)])


def scan_ranks(source: bytes) -> tuple[Table, Any]:
    """The tokens and ranks of lines like `IHRoZQ== 279`."""
    bits: cython.int
    held: cython.int
    rank: cython.int
    start: cython.Py_ssize_t
    well_formed: cython.bint
    text: U8 = u8(source)
    size: cython.Py_ssize_t = len(source)
    sextets: I32 = i32(_SEXTETS)
    limit: cython.int = MAX_IDS
    tokens: Builder = Builder(size)
    out: U8 = tokens.text
    ranks: IntVector = IntVector(1024)
    at: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t = 0
    while at < size:
        if text[at] <= 0x20:
            at += 1
            continue
        bits = held = rank = 0
        start = at
        while at < size and sextets[text[at]] >= 0:
            bits = (bits << 6 | sextets[text[at]]) & 0xFFFF
            held += 6
            at += 1
            if held >= 8:
                held -= 8
                out[end] = bits >> held & 0xFF
                end += 1
        while at < size and text[at] == 0x3D:
            at += 1
        # Whisper's file spells an empty token as a lone "=".
        well_formed = ((at - start) & 3 == 0 and held != 6) or text[start] == 0x3D
        start = at
        while at < size and text[at] in b" \t":
            at += 1
        well_formed = well_formed and start < at < size and 0x30 <= text[at] <= 0x39
        while at < size and 0x30 <= text[at] <= 0x39 and rank < limit:
            rank = 10 * rank + text[at] - 0x30
            at += 1
        if rank >= limit or ranks.size == limit:
            raise LimitError(f"{_line(source, at)} has a rank past the limit of {limit:,} ids")
        while at < size and text[at] in b" \t":
            at += 1
        if not well_formed or (at < size and text[at] not in b"\r\n"):
            raise LoadError(f"{_line(source, at)} is not a token in base64, a space and a rank")
        tokens.bounds.push(end)
        ranks.push(rank)
    return tokens.finish(), as_array(ranks)


def _line(source: bytes, at: int) -> str:
    return "line " + str(source.count(b"\n", 0, at) + 1)


@cython.final
@cython.cclass
class _Message:
    """A place in a protocol buffer. After `next_field`, a value of any type but a varint lies from
    `start` to `at`."""

    text: U8
    at: cython.Py_ssize_t
    start: cython.Py_ssize_t
    key: cython.ulonglong
    value: cython.ulonglong

    @cython.cfunc
    def broken(self) -> Exception:
        return LoadError(f"the protocol buffer is cut short or damaged at byte {self.at:,}")

    @cython.cfunc
    @cython.inline
    def varint(self, stop: cython.Py_ssize_t) -> cython.int:
        byte: cython.ulonglong
        shift: cython.int = 0
        self.value = 0
        while self.at < stop and shift < 64:
            byte = self.text[self.at]
            self.at += 1
            self.value |= (byte & (0x7F if shift < 63 else 1)) << shift
            if byte < 0x80:
                return 0
            shift += 7
        raise self.broken()

    @cython.cfunc
    def next_field(self, stop: cython.Py_ssize_t) -> cython.int:
        self.varint(stop)
        self.key = self.value
        wire_type: cython.int = self.key & 7
        if wire_type == 0:
            return self.varint(stop)
        if wire_type == 2:
            self.varint(stop)
        elif wire_type in (1, 5):
            self.value = 8 if wire_type == 1 else 4
        else:
            raise self.broken()
        if self.value > cython.cast(cython.ulonglong, stop - self.at):
            raise self.broken()
        self.start = self.at
        self.at += self.value
        return 0


@cython.cfunc
def _message(source: bytes) -> _Message:
    message: _Message = _Message()
    message.text = u8(source)
    message.at = 0
    return message


def scan_fields(source: bytes) -> dict[int, int | bytes]:
    """The last value of each field of a protocol buffer, by number."""
    message: _Message = _message(source)
    fields: dict[int, int | bytes] = {}
    while message.at < len(source):
        message.next_field(len(source))
        if message.key < 2048:  # no field that is read has a number of 256 or more
            is_number: cython.bint = message.key & 7 == 0
            fields[message.key >> 3] = (
                message.value if is_number else source[message.start : message.at]
            )
    return fields


def scan_pieces(source: bytes) -> tuple[Table, Any, bytes, dict[int, bytes]]:
    """The spellings, scores and types in a SentencePiece model, and its other messages."""
    stop: cython.Py_ssize_t
    first: cython.Py_ssize_t
    last: cython.Py_ssize_t
    score: cython.Py_ssize_t
    kind: cython.int
    message: _Message = _message(source)
    text: U8 = message.text
    size: cython.Py_ssize_t = len(source)
    limit: cython.int = MAX_IDS
    spellings: Builder = Builder(size)
    scores: IntVector = IntVector(1024)  # the bits of each float
    types = bytearray()
    others: dict[int, bytearray] = {}
    while message.at < size:
        message.next_field(size)
        if message.key != 0x0A:
            if message.key in (0x12, 0x1A, 0x2A):  # a repeated message is merged with the first
                others.setdefault(message.key >> 3, bytearray()).extend(
                    source[message.start : message.at]
                )
            continue
        if scores.size == limit:
            raise LimitError(f"the model has over {limit:,} pieces, which is the limit")
        stop = message.at
        message.at = message.start
        first = last = score = 0
        kind = 1
        while message.at < stop:
            message.next_field(stop)
            if message.key == 0x0A:
                first, last = message.start, message.at
            elif message.key == 0x15:
                score = message.start
            elif message.key == 0x18 and 1 <= message.value <= 6:
                kind = message.value
        spellings.add(text, first, last)
        scores.push(_little_int(text, score) if score else 0)
        types.append(kind)
    floats = widened(as_array(scores))
    return spellings.finish(), floats, bytes(types), {n: bytes(m) for n, m in others.items()}


def widened(singles: Any) -> Any:
    """The doubles of an array whose items hold the bits of floats."""
    at: cython.Py_ssize_t
    doubles = array("d", [0.0]) * len(singles)
    if doubles:
        source: F32 = f32(singles)
        out: F64 = f64(doubles)
        for at in range(len(singles)):
            out[at] = source[at]
    return doubles


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _little_int(text: U8, at: cython.Py_ssize_t) -> cython.int:
    top: cython.int = (text[at + 3] ^ 0x80) - 0x80
    return top * 0x1000000 + (text[at + 2] << 16 | text[at + 1] << 8 | text[at])


def scan_strings(
    source: Any, at: cython.Py_ssize_t, count: cython.Py_ssize_t, big_endian: cython.bint
) -> tuple[Table | None, int]:
    """Reads `count` GGUF strings, each after its length in 8 bytes, and gives where they end.
    If `source` is too short there is no table, and the number is the least that it needs."""
    length: cython.Py_ssize_t
    step: cython.int
    text: U8 = u8(source)
    size: cython.Py_ssize_t = len(source)
    strings: Builder = Builder(size - at)
    while count:
        if at + 8 > size:
            return None, at + 8 * count
        length = 0
        for step in range(8):
            length = min(length << 8 | text[at + (step if big_endian else 7 - step)], 0x7FFFFF00)
        at += 8
        count -= 1
        if length > size - at:
            return None, at + length + 8 * count
        strings.add(text, at, at + length)
        at += length
    return strings.finish(), at


def scan_lines(source: bytes, limit: cython.Py_ssize_t, are_merges: cython.bint) -> Table:
    """Lines without the blanks at their ends. Merges have no empty line, and none for a version."""
    start: cython.Py_ssize_t
    stop: cython.Py_ssize_t
    text: U8 = u8(source)
    size: cython.Py_ssize_t = len(source)
    while size and text[size - 1] in b"\r\n \t":
        size -= 1
    lines: Builder = Builder(size)
    at: cython.Py_ssize_t = 0
    while at < size:
        if lines.bounds.size > limit:
            raise LimitError(f"it has over {limit:,} lines, which is the limit")
        start = at
        while at < size and text[at] not in b"\r\n":
            at += 1
        stop = at
        at += 1 + (at + 1 < size and text[at] == 0x0D and text[at + 1] == 0x0A)
        while stop > start and text[stop - 1] in b" \t":
            stop -= 1
        is_version: cython.bint = text[start] == 0x23 and source.startswith(b"#version", start)
        if not (are_merges and (start == stop or is_version)):
            lines.add(text, start, stop)
    return lines.finish()


def halves_of(lines: Table) -> Table:
    """Cuts each string at its first space that does not start it. Without one, a half is empty."""
    number: cython.Py_ssize_t
    start: cython.Py_ssize_t
    middle: cython.Py_ssize_t
    stop: cython.Py_ssize_t
    halves: Builder = Builder(len(lines.data))
    for number in range(lines.size):
        start = lines.bounds[number]
        stop = lines.bounds[number + 1]
        middle = min(start + 1, stop)
        while middle < stop and lines.text[middle] != 0x20:
            middle += 1
        halves.add(lines.text, start, middle)
        halves.add(lines.text, middle + 1, stop)
    return halves.finish()
