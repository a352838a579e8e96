# cython: annotation_typing=False, infer_types=True, cdivision=True
"""The ids of words and atoms already spelled.

An entry is four 64-bit words. Three are the key: up to 12 characters of 16 bits, padded with FFFF,
read straight from a narrowed copy of the text, or up to 23 of ASCII. The fourth holds the level
(word or atom: a model may spell the same text differently as each), a count and up to three 20-bit
ids. A count of 0 means that the ids are in the arena, or not known. Any other text is keyed by its
hash, the place of its characters in the arena, and its length.

A block of items is looked up at once, so that their waits for memory overlap. An item that is new
gets an entry with no ids, which the model may then `fill`. An item is at its home or in the other
entry of that cache line, which a new item takes over if both are in use. The table starts afresh
when the arena is full, or when too many entries never got ids.
"""

import sys

import cython

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.native import I32, U16

_SHORT = 12
_PACKED = 23
_LONG = 96
_LOW_BYTES = 0x00FF00FF00FF00FF
_NOT_ASCII = 0xFF80FF80FF80FF80
_WIDE = 0xD800  # stands for any character that 16 bits cannot hold; no text has it
_HASHED = 0xD801 << 48
_NO_LEVEL = 3 << 62  # that of an added token, which never gets an entry
_IDS = (1 << 62) - 1
_FIRST_BITS = 13
_MOST_BITS = 19
_MOST_ARENA = 1 << 22
_BATCH = 128
_WORD = 0xFFFFFFFFFFFFFFFF
_MIX_0 = 0x9E3779B97F4A7C15
_MIX_1 = 0xC2B2AE3D27D4EB4F
_MIX_2 = 0x165667B19E3779F9


class Cache:
    def __init__(self, narrow: Buffer) -> None:
        self.narrow = narrow
        self.padding = Buffer(8 * (_SHORT + 1))
        for length in range(_SHORT + 1):
            for at in range(length, _SHORT):
                self.padding.shorts[16 * length + at] = 0xFFFF
        self.arena = Buffer(is_dense=False)
        self.keys = Buffer(8 * _BATCH)  # a key, and its level << 62 | its home
        self.values = Buffer()  # for each item of the block: its entry's last word, as it was
        self.slots = Buffer()  # and where that entry is, if it had no ids
        self.longer = Buffer(_BATCH)
        self.fresh = Buffer()  # the items that were new
        self._start(_FIRST_BITS)

    def _start(self, bits: int) -> int:
        self.table = Buffer((8 << bits) - 64)  # Its slack makes it a whole number of pages.
        self.table.longs[3] = _NO_LEVEL  # Entry 0 is for items that have none.
        self.shift = 64 - bits
        self.unfilled = 0
        # New entries until it grows. A large table must have been replaced a few times over.
        self.credit = 1 << bits >> 2 if bits == _FIRST_BITS else 4 << bits
        return 0

    def _make_room(self) -> int:
        bits, old = 64 - self.shift, self.table
        if self.credit > 0:
            self.arena.size = 0
            return self._start(bits)
        if bits == _MOST_BITS:
            self.credit = 4 << bits
            return 0
        self._start(min(bits + 4, _MOST_BITS))
        source, entries = old.longs, self.table.longs
        for at in range(4, 4 << bits, 4):
            if source[at + 3] & _IDS:
                second = 0 if source[at + 2] >> 48 == 0xD801 else source[at + 1]
                mixed = _mixed(source[at], second, source[at + 2], source[at + 3] >> 62)
                slot = mixed >> self.shift << 2
                slot ^= 4 * (entries[slot + 3] != 0)
                for part in range(4 if slot else 0):
                    entries[slot + part] = source[at + part]
        return 0

    def read(self, chars: I32, count: int) -> int:
        """Takes the text that later calls give positions in."""
        self.narrow.room(count // 2 + 1)
        self.chars = chars
        units = self.narrow.shorts
        wide = cython.declare(cython.int, 0)
        for at in range(count):
            units[at] = chars[at] & 0xFFFF
            wide |= chars[at] + 1
        self.has_wide, self.is_latin = wide > 0xFFFF, wide <= 0xFF
        for at in range(count if self.has_wide else 0):
            units[at] = chars[at] if chars[at] < 0xFFFF else 0xD800
        return 0

    def look(self, items: I32, count: int) -> int:
        """Finds the entries of a block of items: (start, stop, tag), as the Speller has them."""
        is_clogged = self.unfilled > 1 << (62 - self.shift) or self.arena.size > _MOST_ARENA
        if is_clogged or self.credit <= 0:
            with cython.gil:
                self._make_room()
        if 2 * count > self.values.capacity:
            self.values.room(2 * count)
            self.slots.room(self.values.capacity)
        self.fresh.size = 0
        entries, keys = self.table.longs, self.keys.longs
        slots, values = self.slots.ints, self.values.longs
        for low in range(0, count, 128):
            size = min(128, count - low)
            for turn in range(self._make_keys(items, low, size)):
                self._make_long_key(items, low + self.longer.ints[turn], 4 * self.longer.ints[turn])
            for at in range(size):
                slot = keys[4 * at + 3] & 0x7FFFFFFF
                if (
                    (entries[slot] ^ keys[4 * at])
                    | (entries[slot + 1] ^ keys[4 * at + 1])
                    | (entries[slot + 2] ^ keys[4 * at + 2])
                    | (entries[slot + 3] ^ keys[4 * at + 3]) >> 62
                ):
                    slot = self._find(items, low + at, 4 * at)
                slots[low + at], values[low + at] = slot, entries[slot + 3]
        return 0

    def _make_keys(self, items: I32, low: int, size: int) -> int:
        """Keys the short items and requests their entries. Returns how many are left `longer`."""
        units, padding, keys = self.narrow.shorts, self.padding.longs, self.keys.longs
        shift, lines, count = self.shift, self.table.ints, 0
        for at in range(size):
            start = items[3 * (low + at)]
            length = items[3 * (low + at) + 1] - start
            if length > 12:
                self.longer.ints[count] = at
                count += 1
                continue
            level = 2 + min(items[3 * (low + at) + 2], 1)
            first = _four(units, start) | padding[4 * length]
            second = _four(units, start + 4) | padding[4 * length + 1]
            third = _four(units, start + 8) | padding[4 * length + 2]
            slot = _mixed(first, second, third, level) >> shift << 2
            _expect(lines, 2 * slot)
            keys[4 * at] = first
            keys[4 * at + 1] = second
            keys[4 * at + 2] = third
            keys[4 * at + 3] = level << 62 | slot
        return count

    def _make_long_key(self, items: I32, item: int, key: int) -> None:
        start, level = items[3 * item], 2 + min(items[3 * item + 2], 1)
        length = items[3 * item + 1] - start
        if not (length <= _PACKED and self._pack(start, length, level, key)):
            self._hash(start, start + min(length, _LONG), level, key)

    def _find(self, items: I32, item: int, key: int) -> int:
        """An item's entry, which is made if need be; or 0. Entries without ids never move."""
        start, stop = items[3 * item], items[3 * item + 1]
        if items[3 * item + 2] > 0 or stop - start > _LONG:
            return 0
        keys, entries = self.keys.longs, self.table.longs
        level, is_hashed = keys[key + 3] >> 62, keys[key + 2] >> 48 == 0xD801
        if self.has_wide and not is_hashed and self._has_wide(start, stop):
            self._hash(start, stop, level, key)
            is_hashed = True
        home = keys[key + 3] & 0x7FFFFFFF
        for probe in range(0 if is_hashed else 4, 8, 4):
            slot = home ^ probe
            differs = entries[slot] ^ keys[key] | entries[slot + 2] ^ keys[key + 2]
            if not differs | entries[slot + 3] >> 62 ^ level and (
                self._is_kept(entries[slot + 1], start, stop)
                if is_hashed
                else entries[slot + 1] == keys[key + 1]
            ):
                if not (entries[slot + 3] & _IDS and entries[home + 3] & _IDS):
                    return slot
                for part in range(4):  # What is asked for moves home, where it is found fastest.
                    word = entries[home + part]
                    entries[home + part], entries[slot + part] = entries[slot + part], word
                return home
        slot = home ^ 4 * (entries[home + 3] != 0)
        if entries[slot + 3] and not entries[slot + 3] & _IDS:
            slot = home
            if not entries[slot + 3] & _IDS:
                return 0
        if is_hashed:
            keys[key + 1] = self.arena.size
            self._keep(self.chars, start, stop)
        for part in range(3):
            entries[slot + part] = keys[key + part]
        entries[slot + 3] = level << 62
        self.credit -= 1
        self.unfilled += 1
        self.fresh.push(item)
        return slot

    def _has_wide(self, start: int, stop: int) -> bool:
        for at in range(start, stop):  # noqa: SIM110
            if self.narrow.shorts[at] == _WIDE:
                return True
        return False

    def _pack(self, start: int, length: int, level: int, key: int) -> bool:
        """Keys ASCII text with its later characters in the high bytes of the first twelve."""
        keys, units, padding = self.keys.longs, self.narrow.shorts, self.padding.longs
        seen = 0
        for part in range(3):
            absent = padding[4 * (length - 11) + part]
            low, high = _four(units, start + 4 * part), _four(units, start + 11 + 4 * part)
            seen |= low | high & ~absent
            keys[key + part] = low | ((high | absent) & _LOW_BYTES) << 8
        shorts = self.keys.shorts
        shorts[4 * key] = units[start] & 255 | 0xD900  # a surrogate, so no plain key
        self._aim(_mixed(keys[key], keys[key + 1], keys[key + 2], level), level, key)
        return seen & _NOT_ASCII == 0

    def _aim(self, mixed: int, level: int, key: int) -> None:
        slot = mixed >> self.shift << 2
        self.keys.longs[key + 3] = level << 62 | slot
        _expect(self.table.ints, 2 * slot)

    def _hash(self, start: int, stop: int, level: int, key: int) -> None:
        keys, units, mixed = self.keys.longs, self.narrow.shorts, _MIX_1
        if self.has_wide and self._has_wide(start, stop):
            for at in range(start, stop):
                mixed = (mixed + self.chars[at]) * _MIX_0 & _WORD
        else:
            for at in range(start, stop - 4, 4):
                mixed = ((mixed ^ mixed >> 29) + _four(units, at)) * _MIX_0 & _WORD
            mixed = (mixed ^ mixed >> 29) + _four(units, stop - 4) & _WORD
        keys[key] = mixed
        keys[key + 1] = _WORD  # no place in the arena, so `look` leaves it to `_find`
        keys[key + 2] = _HASHED | stop - start
        self._aim(_mixed(mixed, 0, keys[key + 2], level), level, key)

    def _is_kept(self, place: int, start: int, stop: int) -> bool:
        kept, chars = self.arena.ints, self.chars
        differs = cython.declare(cython.int, 0)
        for at in range(stop - start):
            differs |= kept[place + at] ^ chars[start + at]
        return differs == 0

    def recall(self, at: int, stop: int, ids: Buffer) -> int:
        """Appends the ids of items from `at` on while they are known; returns where that ends."""
        if ids.size + 3 * (stop - at) > ids.capacity:
            ids.room(3 * (stop - at))
        values, out, size = self.values.longs, ids.ints, ids.size
        while at < stop:
            value = values[at]
            out[size] = value & 0xFFFFF
            out[size + 1] = value >> 20 & 0xFFFFF
            out[size + 2] = value >> 40 & 0xFFFFF
            size += value >> 60 & 3
            if not value >> 60 & 3:
                count, place = value >> 32 & 0xFFFF, value & 0xFFFFFFF
                if not count:
                    values[at] = self._value(at)
                    if values[at] == value:
                        break
                    continue
                if size + count + 3 * (stop - at) > ids.capacity:
                    ids.size = size
                    ids.room(count + 3 * (stop - at))
                    out = ids.ints
                for step in range(0, count, 16):
                    _copy_sixteen(out, size + step, self.arena.ints, place + step)
                size += count
            at += 1
        ids.size = size
        return at

    def _value(self, item: int) -> int:
        value = self.values.longs[item]
        return value if value & _IDS else self.table.longs[self.slots.ints[item] + 3]

    def single(self, item: int) -> int:
        """The id of an item that is known to have just one, or else -1."""
        value = self._value(item)
        return value & 0xFFFFF if value >> 60 & 3 == 1 else -1

    def fill(self, item: int, ids: I32, start: int, stop: int) -> int:
        """Gives a fresh item its ids. Two ints past them are read."""
        count = stop - start
        first = ids[start]
        second = ids[start + 1] if count > 1 else 0
        third = ids[start + 2] if count > 2 else 0
        if 1 <= count <= 3 and first | second | third <= 0xFFFFF:
            value = ((count << 20 | third) << 20 | second) << 20 | first
        else:
            value = count << 32 | self.arena.size
            self._keep(ids, start, stop)
        entries, slot = self.table.longs, self.slots.ints[item]
        self.unfilled -= 1
        entries[slot + 3] |= value * (0 < count <= 0xFFFF)
        self.values.longs[item] = entries[slot + 3]
        return 0

    def _keep(self, values: I32, start: int, stop: int) -> int:
        if self.arena.size + stop - start > self.arena.capacity:
            self.arena.room(stop - start)
        for step in range(0, stop - start, 16):
            _copy_sixteen(self.arena.ints, self.arena.size + step, values, start + step)
        self.arena.size += stop - start
        return 0


def _mixed(first: int, second: int, third: int, level: int) -> int:
    return ((first + level) * _MIX_0 + second * _MIX_1 + third * _MIX_2) & _WORD


def _four(units: U16, at: int) -> int:
    if cython.compiled:
        return cython.cast(cython.p_ulonglong, cython.address(units[at]))[0]
    else:
        return int.from_bytes(units[at : at + 4], sys.byteorder)


def _expect(ints: I32, at: int) -> None:
    if cython.compiled:
        prefetch(cython.address(ints[at]))  # type: ignore[name-defined]  # noqa: F821


def _copy_sixteen(out: I32, to: int, source: I32, start: int) -> None:
    if cython.compiled:
        memcpy(cython.address(out[to]), cython.address(source[start]), 64)  # type: ignore # noqa
    else:
        out[to : to + 16] = source[start : start + 16]
