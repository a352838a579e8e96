# cython: annotation_typing=False, infer_types=True, cdivision=True
"""The ids of words and atoms already spelled.

An entry is four 64-bit words. Three are the key: up to 12 characters of 16 bits, padded with FFFF,
read straight from a narrowed copy of the text. The fourth holds the level (word or atom: a model
may spell the same text differently as each), a count and up to three 20-bit ids. A count of 0 means
that the ids are in the arena. Text that is longer, or has a character of more than 16 bits, is
keyed by its hash, and its characters follow its ids in the arena, to be compared.

The table grows to a bound and then starts afresh.
"""

import sys

import cython

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.native import I32, U16

_SHORT = 12
_LONG = 96
_WIDE = 0xD800  # stands for any character that 16 bits cannot hold; no text has it
_HASHED = 0xD801 << 48
_FIRST_BITS = 15
_MOST_BITS = 19
_MOST_PROBES = 32
_MOST_ARENA = 1 << 22
_BATCH = 256
_WORD = 0xFFFFFFFFFFFFFFFF
_MIX_0 = 0x9E3779B97F4A7C15
_MIX_1 = 0xC2B2AE3D27D4EB4F
_MIX_2 = 0x165667B19E3779F9


class Cache:
    def __init__(self, narrow: Buffer) -> None:
        self.narrow = narrow
        self.is_on = True
        self.padding = Buffer(8 * (_SHORT + 1))
        for length in range(_SHORT + 1):
            for at in range(length, _SHORT):
                self.padding.shorts[16 * length + at] = 0xFFFF
        self.arena = Buffer()
        self._start(_FIRST_BITS)

    def _start(self, bits: int) -> int:
        self.table = Buffer(8 * ((1 << bits) + _MOST_PROBES))
        self.shift = 64 - bits
        self.free = (1 << bits) // 2
        return 0

    def _make_room(self) -> int:
        bits, old = 64 - self.shift, self.table
        if bits == _MOST_BITS or self.arena.size > _MOST_ARENA:
            self.arena.size = 0
            return self._start(bits)
        self._start(bits + 2)
        entries = old.longs
        for slot in range(0, 4 * ((1 << bits) + _MOST_PROBES), 4):
            if entries[slot + 3]:
                self._put(entries[slot], entries[slot + 1], entries[slot + 2], entries[slot + 3])
        return 0

    def read(self, chars: I32, count: int) -> int:
        """Takes the text that later calls give positions in."""
        self.narrow.room(count // 2 + 1)
        self.chars = chars
        units = self.narrow.shorts
        wide = cython.declare(cython.int, 0)
        for at in range(count):
            char = chars[at]
            units[at] = char if char < 0xFFFF else 0xD800
            wide |= char >= 0xFFFF
        self.has_wide = wide != 0
        return 0

    def _slot(self, first: int, second: int, third: int, level: int) -> int:
        """The entry with this key, or else -1 minus the one to put it in."""
        entries = self.table.longs
        mixed = (first * _MIX_0 + second * _MIX_1 + third * _MIX_2 + (level << 62)) & _WORD
        slot = cython.declare(cython.Py_ssize_t, mixed >> self.shift << 2)
        last = slot + 4 * _MOST_PROBES
        while (
            (entries[slot] ^ first)
            | (entries[slot + 1] ^ second)
            | (entries[slot + 2] ^ third)
            | (entries[slot + 3] >> 62 ^ level)
        ):
            if not entries[slot + 3] or slot == last:
                return -1 - slot
            slot += 4
        return slot

    def recall(self, spans: I32, at: int, stop: int, level: int, ids: Buffer) -> int:
        """Appends the ids of spans from `at` on while they are known; returns where that ends."""
        units, padding, entries = self.narrow.shorts, self.padding.longs, self.table.longs
        while at < stop and self.is_on:
            if ids.size + 16 * _BATCH > ids.capacity:
                ids.room(16 * _BATCH)
            out, size = ids.ints, ids.size
            pause = min(stop, at + 3 * _BATCH)
            while at < pause:
                start = spans[at]
                length = spans[at + 1] - start
                if length > 12 or spans[at + 2]:
                    slot = -1 if spans[at + 2] else self._hashed_slot(start, start + length, level)
                else:
                    slot = self._slot(
                        _four(units, start) | padding[4 * length],
                        _four(units, start + 4) | padding[4 * length + 1],
                        _four(units, start + 8) | padding[4 * length + 2],
                        level,
                    )
                    if slot < 0 and self.has_wide and not self._is_short(start, start + length):
                        slot = self._hashed_slot(start, start + length, level)
                if slot < 0:
                    ids.size = size
                    return at
                value = entries[slot + 3]
                out[size] = value & 0xFFFFF
                out[size + 1] = value >> 20 & 0xFFFFF
                out[size + 2] = value >> 40 & 0xFFFFF
                size += value >> 60 & 3
                at += 3
                if not value >> 60 & 3:
                    count = cython.declare(cython.Py_ssize_t, value >> 32 & 0xFFFF)
                    place = cython.declare(cython.Py_ssize_t, value & 0xFFFFFFF)
                    if count > 16:
                        ids.size = size
                        ids.room(count + 16 * _BATCH)
                        out = ids.ints
                    for step in range(0, count, 16):
                        _copy_sixteen(out, size + step, self.arena.ints, place + step)
                    size += count
            ids.size = size
        return at

    def _is_short(self, start: int, stop: int) -> bool:
        for at in range(start, stop if self.has_wide else start):
            if self.narrow.shorts[at] == _WIDE:
                return False
        return stop - start <= _SHORT

    def _hash(self, start: int, stop: int) -> int:
        mixed = _MIX_1
        for at in range(start, stop):
            mixed = (mixed + self.chars[at]) * _MIX_0 & _WORD
        return mixed ^ mixed >> 32

    def _hashed_slot(self, start: int, stop: int, level: int) -> int:
        if stop - start > _LONG:
            return -1
        slot = self._slot(self._hash(start, stop), stop - start, _HASHED, level)
        if slot >= 0:
            value = self.table.longs[slot + 3]
            place = cython.declare(cython.Py_ssize_t, (value & 0xFFFFFFF) + (value >> 32 & 0xFFFF))
            for at in range(start, stop):
                if self.arena.ints[place + at - start] != self.chars[at]:
                    return -1
        return slot

    def store(self, start: int, stop: int, level: int, ids: Buffer, first: int) -> int:
        """Remembers that some text is spelled by the ids from `first` on."""
        count = ids.size - first
        if not self.is_on or stop - start > _LONG or count > 0xFFFF:
            return 0
        if self.free <= 0 or self.arena.size > _MOST_ARENA:
            with cython.gil:
                self._make_room()
        is_short = self._is_short(start, stop)
        value = 0
        fits = is_short and 1 <= count <= 3
        for at in range(ids.size - 1, first - 1 if fits else ids.size - 1, -1):
            fits = fits and ids.ints[at] <= 0xFFFFF
            value = value << 20 | ids.ints[at]
        if fits:
            value |= cython.cast(cython.ulonglong, count) << 60
        else:
            value = cython.cast(cython.ulonglong, count) << 32 | self.arena.size
            self._keep(ids.ints, first, ids.size)
        value |= level << 62
        if not is_short:
            self._keep(self.chars, start, stop)
            return self._put(self._hash(start, stop), stop - start, _HASHED, value)
        units, padding, row = self.narrow.shorts, self.padding.longs, 4 * (stop - start)
        return self._put(
            _four(units, start) | padding[row],
            _four(units, start + 4) | padding[row + 1],
            _four(units, start + 8) | padding[row + 2],
            value,
        )

    def _keep(self, values: I32, start: int, stop: int) -> int:
        self.arena.room(stop - start)
        for at in range(start, stop):
            self.arena.ints[self.arena.size + at - start] = values[at]
        self.arena.size += stop - start
        return 0

    def _put(self, first: int, second: int, third: int, value: int) -> int:
        slot = self._slot(first, second, third, value >> 62)
        slot = max(slot, -1 - slot)
        entries = self.table.longs
        entries[slot] = first
        entries[slot + 1] = second
        entries[slot + 2] = third
        entries[slot + 3] = value
        self.free -= 1
        return 0


def _four(units: U16, at: int) -> int:
    if cython.compiled:
        return cython.cast(cython.p_ulonglong, cython.address(units[at]))[0]
    else:
        return int.from_bytes(units[at : at + 4], sys.byteorder)


def _copy_sixteen(out: I32, to: int, source: I32, start: int) -> None:
    if cython.compiled:
        memcpy(cython.address(out[to]), cython.address(source[start]), 64)  # type: ignore # noqa
    else:
        out[to : to + 16] = source[start : start + 16]
