"""Hundreds of thousands of short byte strings, without an object for each.

Loading is mostly moving spellings about: into id order, out of an alphabet, through a look-up for
each merge. A `Table` keeps them end to end in one buffer, which is also how a spec holds them.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from mmap import mmap
from typing import Any

import cython

from tokenseam.errors import LimitError

if not cython.compiled:
    from tokenseam.native import I32, U8, IntVector, i32, u8

# Differs from run to run, so that no file can be made to fill one chain of slots.
SEED = hash(b"tokenseam") & 0xFFFFFFFFFFFFFFFF

_MAX_BYTES = 1 << 29
_SCANS_PER_INDEX = 24  # building the index takes as long as about so many scans
_BYTE_TOKEN = re.compile(rb"<0x([0-9A-Fa-f]{2})>")
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_SHIFTED = sorted({*range(256)}.difference(_PRINTABLE))
# The byte that each character of GPT-2's alphabet stands for, by code point, or -1.
_BYTE_OF_LETTER = array("i", [-1 if byte in _SHIFTED else byte for byte in range(256)] + _SHIFTED)


def table_of(strings: Iterable[bytes]) -> Table:
    listed = list(strings)
    return Table(b"".join(listed), array("i", accumulate(map(len, listed), initial=0)))


def as_array(vector: IntVector) -> Any:
    result = array("i")
    result.frombytes(memoryview(vector.storage)[: 4 * vector.size])
    return result


class Builder:
    """Takes up to `capacity` bytes, unchecked. Write a string to `text`, then push its end."""

    def __init__(self, capacity: int) -> None:
        if capacity > _MAX_BYTES:
            raise LimitError(f"the tokens take over {_MAX_BYTES:,} bytes, which is the limit")
        self.storage = mmap(-1, capacity + 1)  # pages that are never written cost nothing
        self.text = u8(self.storage)
        self.bounds = IntVector(1024)
        self.bounds.push(0)

    def add(self, text: U8, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> cython.int:
        at: cython.Py_ssize_t
        end: cython.Py_ssize_t = self.bounds.data[self.bounds.size - 1]
        out: U8 = self.text
        for at in range(start, stop):
            out[end] = text[at]
            end += 1
        return self.bounds.push(end)

    def copy(self, table: Table, first: cython.Py_ssize_t, last: cython.Py_ssize_t) -> cython.int:
        """Adds the strings of `table` from number `first` up to `last`."""
        at: cython.Py_ssize_t
        bounds: I32 = table.bounds
        text: U8 = table.text
        out: U8 = self.text
        shift: cython.int = self.bounds.data[self.bounds.size - 1] - bounds[first]
        for at in range(bounds[first], bounds[last]):
            out[at + shift] = text[at]
        self.bounds.extend(bounds, first + 1, last + 1)
        moved: I32 = self.bounds.data
        for at in range(self.bounds.size - (last - first), self.bounds.size):
            moved[at] += shift
        return 0

    def finish(self) -> Table:
        size: cython.Py_ssize_t = self.bounds.data[self.bounds.size - 1]
        return Table(self.storage[:size], as_array(self.bounds))


class Table:
    """String `n` is `data[offsets[n]:offsets[n + 1]]`."""

    def __init__(self, data: bytes, offsets: Any) -> None:
        self.data = data
        self.offsets = offsets
        self.size = len(offsets) - 1
        self.text = u8(data)
        self.bounds = i32(offsets)
        self.slot_storage: Any = None
        self.scans_left = _SCANS_PER_INDEX
        self.has_twins = False

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, number: int) -> bytes:
        return self.data[self.offsets[number] : self.offsets[number + 1]]

    def to_list(self) -> list[bytes]:
        return [self.data[start:stop] for start, stop in pairwise(self.offsets)]

    def first_ill_formed(self) -> int | None:
        """The number of the first string that is not UTF-8."""
        number: cython.Py_ssize_t
        try:
            self.data.decode()
        except UnicodeDecodeError as error:
            return bisect_right(self.offsets, error.start) - 1
        for number in range(self.size):
            if self.bounds[number] < self.bounds[number + 1] and (
                self.text[self.bounds[number]] & 0xC0 == 0x80
            ):
                return number
        return None

    # Looking up

    def find(self, string: bytes) -> int | None:
        """The highest number that a string has. The empty string is never found."""
        number: cython.Py_ssize_t
        text: U8 = u8(string)
        size: cython.Py_ssize_t = len(string)
        if not 0 < size <= len(self.data):
            return None
        if self.scans_left and self.slot_storage is None:
            self.scans_left -= 1
            bounds: I32 = self.bounds
            own: U8 = self.text
            first: cython.int = text[0]
            for number in range(self.size - 1, -1, -1):
                # One rare condition, where the two in turn would often be mispredicted.
                is_alike: cython.bint = (bounds[number + 1] - bounds[number] == size) & (
                    own[max(bounds[number + 1] - size, 0)] == first
                )
                if is_alike and self.holds(number, text, 0, size):
                    return number
            return None
        self.build_index()
        found: cython.int = self.slots[self.slot_of(text, 0, size)]
        return found - 1 if found else None

    def holds(
        self, number: cython.Py_ssize_t, text: U8, start: cython.Py_ssize_t, stop: cython.Py_ssize_t
    ) -> cython.bint:
        """Whether string `number` is `text[start:stop]`."""
        own: cython.Py_ssize_t = self.bounds[number]
        if self.bounds[number + 1] - own != stop - start:
            return False
        while start < stop and text[start] == self.text[own]:
            start += 1
            own += 1
        return start == stop

    def build_index(self) -> cython.int:
        number: cython.Py_ssize_t
        slot: cython.Py_ssize_t
        if self.slot_storage is not None:
            return 0
        bits: cython.int = int(3 * self.size + 1).bit_length()
        self.shift = 64 - bits
        self.mask = (1 << bits) - 1
        self.slot_storage = bytearray(4 << bits)
        self.slots = i32(self.slot_storage)  # a string's number plus one, or 0
        bounds: I32 = self.bounds
        for number in range(self.size):
            if bounds[number] < bounds[number + 1]:
                slot = self.slot_of(self.text, bounds[number], bounds[number + 1])
                self.has_twins |= self.slots[slot] != 0
                self.slots[slot] = number + 1
        return 0

    def slot_of(
        self, text: U8, start: cython.Py_ssize_t, stop: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """The slot that holds a string, or else the free one where it belongs."""
        at: cython.Py_ssize_t
        found: cython.int
        code: cython.ulonglong = SEED
        multiplier: cython.ulonglong = 0x9E3779B97F4A7C15
        every_bit: cython.ulonglong = 0xFFFFFFFFFFFFFFFF
        for at in range(start, stop):
            code = ((code ^ text[at]) * multiplier) & every_bit
        slot: cython.Py_ssize_t = code >> self.shift
        while True:
            found = self.slots[slot]
            if found == 0 or self.holds(found - 1, text, start, stop):
                return slot
            slot = (slot + 1) & self.mask

    def merges(self, halves: Table, prefix_size: cython.Py_ssize_t = 0) -> tuple[Any, list[int]]:
        """Left, right and merged ids for each two strings of `halves`, and the numbers of the
        merges left out because one of the three is no token. A right half sheds its prefix."""
        number: cython.Py_ssize_t
        start: cython.Py_ssize_t
        middle: cython.Py_ssize_t
        stop: cython.Py_ssize_t
        left: cython.int
        right: cython.int
        merged: cython.int = 0
        self.build_index()
        count: cython.Py_ssize_t = halves.size // 2
        result = array("i", [0]) * max(3 * count, 1)
        out: I32 = i32(result)
        size: cython.Py_ssize_t = 0
        text: U8 = halves.text
        slots: I32 = self.slots
        left_out = []
        for number in range(count):
            start = halves.bounds[2 * number]
            middle = halves.bounds[2 * number + 1]
            stop = halves.bounds[2 * number + 2]
            left = slots[self.slot_of(text, start, middle)]
            right = slots[self.slot_of(text, middle, stop)]
            if prefix_size:
                joined = halves.data[start:middle] + halves.data[middle + prefix_size : stop]
                merged = slots[self.slot_of(u8(joined), 0, len(joined))]
            elif not merged or self.has_twins:
                merged = slots[self.slot_of(text, start, stop)]
            # Most files list their merges by result, so it is the next token or the same again.
            elif merged < self.size and self.holds(merged, text, start, stop):
                merged += 1
            elif not self.holds(merged - 1, text, start, stop):
                merged = slots[self.slot_of(text, start, stop)]
            if left and right and merged:
                out[size] = left - 1
                out[size + 1] = right - 1
                out[size + 2] = merged - 1
                size += 3
            else:
                left_out.append(number)
        return (result if size == len(result) else result[:size]), left_out

    # Making others

    def placed(self, ids: Any) -> tuple[Table, bytes, int | None]:
        """Moves string `n` to number `ids[n]`, which is not negative. Also gives a 1 for each
        number that has a string, and a number that two strings claim, if any."""
        number: cython.Py_ssize_t = 0
        source: cython.int
        wanted: I32 = i32(ids)
        while number < self.size and wanted[number] == number:
            number += 1
        if number == self.size:
            return self, b"\1" * self.size, None
        size: cython.Py_ssize_t = max(ids) + 1
        source_storage = bytearray(4 * size)
        sources: I32 = i32(source_storage)
        present = bytearray(size)
        flags: U8 = u8(present)
        shared = None
        for number in range(self.size):
            if flags[wanted[number]]:
                shared = wanted[number]
            flags[wanted[number]] = 1
            sources[wanted[number]] = number
        builder: Builder = Builder(len(self.data))
        for number in range(size):
            source = sources[number]
            builder.add(self.text, self.bounds[source], self.bounds[source + flags[number]])
        return builder.finish(), bytes(present), shared

    def updated(self, changes: Mapping[int, bytes]) -> Table:
        """Sets some strings. Numbers that this adds between them have the empty string."""
        if not changes:
            return self
        builder: Builder = Builder(len(self.data) + sum(map(len, changes.values())))
        done: cython.Py_ssize_t = 0
        last: cython.Py_ssize_t = self.size
        for changed in sorted({*changes, self.size}):
            builder.copy(self, min(done, last), min(changed, last))
            for _ in range(max(done, last), changed):
                builder.add(self.text, 0, 0)
            done = changed
            if changed in changes:
                string = changes[changed]
                builder.add(u8(string), 0, len(string))
                done += 1
        return builder.finish()

    def replaced(self, old: bytes, new: bytes) -> Table:
        """Replaces within each string. `old` is not empty."""
        number: cython.Py_ssize_t
        at: cython.Py_ssize_t
        stop: cython.Py_ssize_t
        step: cython.Py_ssize_t
        old_size: cython.Py_ssize_t = len(old)
        new_size: cython.Py_ssize_t = len(new)
        sought: U8 = u8(old)
        put: U8 = u8(new)
        growth = self.data.count(old[:1]) * new_size if new_size > old_size else 0
        builder: Builder = Builder(len(self.data) + growth)
        out: U8 = builder.text
        text: U8 = self.text
        end: cython.Py_ssize_t = 0
        for number in range(self.size):
            at = self.bounds[number]
            stop = self.bounds[number + 1]
            while at < stop:
                step = 0
                while step < old_size and at + step < stop and text[at + step] == sought[step]:
                    step += 1
                if step == old_size:
                    for step in range(new_size):
                        out[end + step] = put[step]
                    end += new_size
                    at += old_size
                else:
                    out[end] = text[at]
                    end += 1
                    at += 1
            builder.bounds.push(end)
        return builder.finish()

    def spaced(self, prefix: bytes | None = None) -> Table:
        """Takes `prefix` off the strings that have it, and puts a space before the others."""
        number: cython.Py_ssize_t
        at: cython.Py_ssize_t
        start: cython.Py_ssize_t
        stop: cython.Py_ssize_t
        mark: bytes = prefix or b""
        size: cython.Py_ssize_t = -1 if prefix is None else len(mark)
        sought: U8 = u8(mark)
        builder: Builder = Builder(len(self.data) + self.size)
        end: cython.Py_ssize_t = 0
        for number in range(self.size):
            start = self.bounds[number]
            stop = self.bounds[number + 1]
            at = 0
            while at < size and start + at < stop and self.text[start + at] == sought[at]:
                at += 1
            if at == size:
                start += size
            elif start < stop:
                builder.text[end] = 0x20
                end += 1
            for at in range(start, stop):
                builder.text[end] = self.text[at]
                end += 1
            builder.bounds.push(end)
        return builder.finish()

    def out_of_alphabet(self) -> tuple[Table, list[int]]:
        """Undoes GPT-2's alphabet. Strings with other characters stay, and are listed."""
        number: cython.Py_ssize_t
        at: cython.Py_ssize_t
        stop: cython.Py_ssize_t
        end: cython.Py_ssize_t
        letter: cython.int
        letters: cython.int = len(_BYTE_OF_LETTER)
        byte_of: I32 = i32(_BYTE_OF_LETTER)
        builder: Builder = Builder(len(self.data))
        out: U8 = builder.text
        text: U8 = self.text
        outside = []
        for number in range(self.size):
            at = self.bounds[number]
            stop = self.bounds[number + 1]
            end = builder.bounds.data[number]
            while at < stop:
                letter = text[at]
                if letter >= 0x80:
                    if letter & 0xE0 != 0xC0 or at + 1 == stop:
                        break
                    letter = (letter & 0x1F) << 6 | text[at + 1] & 0x3F
                if letter >= letters or byte_of[letter] < 0:
                    break
                out[end] = byte_of[letter]
                end += 1
                at += 1 + (letter >= 0x80)
            if at < stop:
                outside.append(number)
                builder.add(text, self.bounds[number], stop)
            else:
                builder.bounds.push(end)
        return builder.finish(), outside

    def byte_tokens(self) -> dict[int, bytes]:
        """The byte of each string like `<0xC3>`, by number."""
        number: cython.Py_ssize_t
        start: cython.Py_ssize_t
        found = {}
        for number in range(self.size):
            start = self.bounds[number]
            if self.bounds[number + 1] - start == 6 and self.text[start] == 0x3C:
                match = _BYTE_TOKEN.fullmatch(self.data, start, start + 6)
                if match:
                    found[number] = bytes([int(match[1], 16)])
        return found
