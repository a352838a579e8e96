# cython: binding=False
"""Joins the bytes of tokens, and reads them as UTF-8."""

from __future__ import annotations

from collections.abc import Iterable
from operator import getitem, index
from typing import Any, SupportsIndex

import cython

from tokenseam.errors import ArgumentError
from tokenseam.vocabulary import Kind, Vocabulary

if cython.compiled:
    from cython.cimports.cpython.bytearray import PyByteArray_FromStringAndSize
    from cython.cimports.cpython.unicode import PyUnicode_DecodeUTF8
    from cython.cimports.libc.string import memcpy
else:
    from tokenseam.native import I32, I64, U8, i32, i64, u8

CONTROL = cython.declare(cython.int, Kind.CONTROL)
MISSING = cython.declare(cython.int, Kind.MISSING)

# A short token is copied as one block of this size, with no branch on its length. So the source
# and the target both end in this much slack.
SLACK = cython.declare(cython.Py_ssize_t, 16)


def as_id_list(ids: Any) -> list[Any]:
    """Any sequence of ids as a list, whose items are still to be checked."""
    if type(ids) is list:
        return ids
    if getattr(ids, "ndim", 1) > 1:
        raise ArgumentError(f"ids have the shape {tuple(ids.shape)}; pass one row at a time")
    # An array or tensor converts itself far faster than it iterates.
    items = ids.tolist() if hasattr(ids, "tolist") else ids
    if isinstance(items, (str, bytes, bytearray)) or not isinstance(items, Iterable):
        raise ArgumentError(f"ids must be a sequence of integers, not {type(items).__name__}")
    return list(items)


def unfinished_length(data: U8, size: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """How many of the last bytes start a character that more bytes can still finish."""
    length: cython.Py_ssize_t = 1
    while length < 3 and length < size and data[size - length] & 0xC0 == 0x80:
        length += 1
    if length > size:
        return 0
    lead: cython.int = data[size - length]
    if not 0xC2 <= lead <= 0xF4 or length > 1 + (lead >= 0xE0) + (lead >= 0xF0):
        return 0
    if length > 1:
        # These leads narrow their second byte, against overlong forms, surrogates and overflow.
        second: cython.int = data[size - length + 1]
        low: cython.int = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
        high: cython.int = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
        if not low <= second <= high:
            return 0
    return 0 if length == 2 + (lead >= 0xE0) + (lead >= 0xF0) else length


def text_of(data: U8, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> str:
    text: str
    if cython.compiled:
        first = cython.cast(cython.p_char, cython.address(data[start]))
        text = PyUnicode_DecodeUTF8(first, end - start, "replace")
    else:
        text = str(data[start:end], "utf-8", "replace")
    return text


@cython.cfunc
@cython.inline
def _allocate(size: cython.Py_ssize_t) -> bytearray:
    buffer: bytearray
    if cython.compiled:
        buffer = PyByteArray_FromStringAndSize(cython.NULL, size)
    else:
        buffer = bytearray(size)
    return buffer


@cython.cfunc
@cython.inline
def _copy(
    target: U8, at: cython.Py_ssize_t, source: U8, start: cython.Py_ssize_t, size: cython.Py_ssize_t
) -> cython.int:
    if cython.compiled:
        memcpy(cython.address(target[at]), cython.address(source[start]), size)
    else:
        target[at : at + size] = source[start : start + size]
    return 0


@cython.cfunc
def _is_integer_array(ids: Any) -> cython.bint:
    return type(ids).__name__ == "ndarray" and ids.ndim == 1 and ids.dtype.kind in "iu"


@cython.cfunc
@cython.inline
def _small_int(value: Any) -> cython.Py_ssize_t:
    """A plain int that could be an id, as it is; -1 for anything else."""
    try:
        number: cython.Py_ssize_t = value if type(value) is int else -1
    except OverflowError:
        return -1
    return number if 0 <= number <= 0x7FFFFFFF else -1


class Decoder:
    """A vocabulary behind typed pointers. It may be shared between threads."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.size = len(vocabulary)
        self.dummy_space = vocabulary.dummy_space
        self.padded = vocabulary.data + bytes(SLACK)
        self.data = u8(self.padded)
        self.offsets = i32(vocabulary.offsets)
        self.kinds = u8(vocabulary.kinds)
        # Streams keep here the text of each token that is whole characters and nothing special.
        self.texts: list[Any] = [None] * self.size
        self.signature_buffer = bytearray(4 * self.size)
        self.signatures = i32(self.signature_buffer)

    def position(self, token_id: Any) -> cython.Py_ssize_t:
        """The id as a C integer, or -1 if it has no token."""
        try:
            at: cython.Py_ssize_t = token_id if type(token_id) is int else index(token_id)
        except (TypeError, OverflowError):
            return -1
        return at if 0 <= at < self.size and self.kinds[at] != MISSING else -1

    def checked(self, token_id: Any) -> cython.Py_ssize_t:
        at: cython.Py_ssize_t = self.position(token_id)
        if at >= 0:
            return at
        if isinstance(token_id, (list, tuple)) or getattr(token_id, "ndim", 0) > 0:
            raise ArgumentError("found a sequence where one id belongs; pass one row at a time")
        raise self.vocabulary.no_such_token(
            token_id.item() if hasattr(token_id, "item") else token_id
        )

    def checked_ids(self, ids: Iterable[SupportsIndex]) -> list[int]:
        return [self.checked(token_id) for token_id in as_id_list(ids)]

    def decode(self, ids: Iterable[SupportsIndex], skip_special: bool = True) -> str:
        text: str = self.joined(ids, skip_special, True)
        return text

    def decode_bytes(self, ids: Iterable[SupportsIndex], skip_special: bool = True) -> bytes:
        data: bytes = self.joined(ids, skip_special, False)
        return data

    def joined(self, given: Any, skip_special: cython.bint, as_text: cython.bint) -> Any:
        """Finds all the tokens before it copies any, so that their cache misses overlap."""
        in_place: cython.bint = type(given) is not list and _is_integer_array(given)
        ids: list[Any] = None if in_place else as_id_list(given)  # type: ignore[assignment]
        count: cython.Py_ssize_t = len(given) if in_place else len(ids)
        # Each id, and then in its place its token's start and length.
        scratch = given.astype("int64") if in_place else _allocate(8 * count)
        slots: I64 = i64(scratch)
        place: cython.Py_ssize_t
        if not in_place:
            for place in range(count):
                slots[place] = _small_int(ids[place])

        offsets: I32 = self.offsets
        kinds: U8 = self.kinds
        known: cython.Py_ssize_t = self.size
        unusual: cython.int = CONTROL if skip_special else MISSING
        end: cython.Py_ssize_t = 0
        at: cython.longlong
        length: cython.longlong
        for place in range(count):
            at = slots[place]
            if not 0 <= at < known or kinds[at] >= unusual:
                at = self.checked(getitem(given if in_place else ids, place))
            length = 0 if kinds[at] >= unusual else offsets[at + 1] - offsets[at]
            slots[place] = length << 32 | offsets[at]
            end += length

        buffer: bytearray = _allocate(end + SLACK)
        out: U8 = u8(buffer)
        data: U8 = self.data
        end = 0
        for place in range(count):
            length = slots[place] >> 32
            if length <= 16:
                _copy(out, end, data, slots[place] & 0x7FFFFFFF, 16)
            else:
                _copy(out, end, data, slots[place] & 0x7FFFFFFF, length)
            end += length
        start: cython.Py_ssize_t = self.dummy_space and end > 0 and out[0] == 0x20
        return text_of(out, start, end) if as_text else bytes(out[start:end])

    def unfinished_tail(self, ids: list[Any]) -> bytes:
        """The start of a character that `ids` leave unfinished. Reads only the last few ids."""
        tail: bytes = b""
        at: cython.Py_ssize_t
        for token_id in reversed(ids):
            at = self.checked(token_id)
            if self.kinds[at] != CONTROL:
                tail = bytes(self.data[self.offsets[at] : self.offsets[at + 1]]) + tail
            if len(tail) >= 3:
                break
        return tail[len(tail) - unfinished_length(u8(tail), len(tail)) :]
