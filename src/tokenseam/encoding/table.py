# cython: annotation_typing=False, infer_types=True, cdivision=True
"""The two tables that BPE asks: merges by their halves, and pieces by their bytes.

They are far larger than a core's cache, so waiting for memory is nearly all of a lookup's cost.
Hence lookups come in batches, whose buckets are all requested before any is read, and a bucket is
one cache line: three keys of two words, their ranks, and a word of notes. A key's second word also
holds the 21-bit id. The notes are a count, and a bit for each key that had to move on to the next
bucket; so a key that is absent almost never needs a second line.

An *ask* is two ints: the ids of two halves, or the start and stop of some bytes. Its scratch `keys`
are four words: the key, its bucket << 4 | its bit, and a place in the queue of unfinished asks. The
answer, rank << 32 | id or else all ones, replaces the first.
"""

from array import array

import cython

from tokenseam.errors import LoadError
from tokenseam.spec import Pieces

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.native import I32, U8, U64, i32, u8

_NONE = 0xFFFFFFFFFFFFFFFF
_MIX_0 = 0x9E3779B97F4A7C15
_MIX_1 = 0xC2B2AE3D27D4EB4F
_HASHED = 1 << 42
_BATCH = 256


class Table:
    def __init__(self, size: int) -> None:
        self.count = size * 5 // 9 + 2
        self.buckets = Buffer(16 * self.count)

    def make_keys(self, octets: U8, asks: I32, count: int, keys: U64) -> None:
        """Also requests their buckets."""

    def is_same(self, piece: int, octets: U8, start: int, stop: int) -> bool:
        """Whether the piece that has a hashed key is the one asked for."""
        return True

    def find_all(self, octets: U8, asks: I32, count: int, keys: U64) -> None:
        self.make_keys(octets, asks, count, keys)
        buckets, notes = self.buckets.longs, self.buckets.ints
        for turn in range(count if count <= 16 else 0):  # With so few, a second wait costs more.
            _expect(buckets, (keys[4 * turn + 2] >> 4) + 8)
        while count:
            queued, count = count, 0
            for turn in range(queued):
                at = cython.cast(cython.Py_ssize_t, keys[4 * turn + 3])
                second, where = keys[at + 1], keys[at + 2]
                bucket = where >> 4
                place = _place(buckets, bucket, keys[at], second)
                found = place >= 0
                place = max(place, 0)
                piece = cython.cast(cython.int, buckets[bucket + 3 + place] & 0x1FFFFF)
                if second >> 42 & found:
                    found = self.is_same(piece, octets, asks[at >> 1], asks[(at >> 1) + 1])
                is_moved = notes[2 * bucket + 15] >> (2 + (where & 15)) & (1 - found)
                if is_moved:
                    bucket = bucket + 8 if bucket + 8 < 8 * self.count else 0
                    _expect(buckets, bucket)
                    keys[at + 2] = bucket << 4 | where & 15
                    keys[4 * count + 3] = at
                    count += 1
                else:
                    rank = self.buckets.counts[2 * bucket + 12 + place]
                    keys[at] = (_joined(rank, piece) | found - 1) & _NONE

    def add_all(
        self, octets: U8, asks: I32, values: U64, count: int, keys: U64, first_wins: bool
    ) -> int:
        self.make_keys(octets, asks, count, keys)
        buckets, notes = self.buckets.longs, self.buckets.counts
        while count:
            queued, count = count, 0
            for turn in range(queued):
                at = cython.cast(cython.Py_ssize_t, keys[4 * turn + 3])
                first, second, where = keys[at], keys[at + 1], keys[at + 2]
                bucket = where >> 4
                place = _place(buckets, bucket, first, second)
                is_new = place < 0
                if is_new:
                    place = notes[2 * bucket + 15] & 3
                elif second >> 42 and not self.is_same(
                    buckets[bucket + 3 + place] & 0x1FFFFF, octets, asks[at >> 1], asks[at // 2 + 1]
                ):
                    with cython.gil:
                        raise LoadError("two long pieces were made to have the same 64-bit hash")
                if place == 3:
                    notes[2 * bucket + 15] |= 4 << (where & 15)
                    bucket = bucket + 8 if bucket + 8 < 8 * self.count else 0
                    _expect(buckets, bucket)
                    keys[at + 2] = bucket << 4 | where & 15
                    keys[4 * count + 3] = at
                    count += 1
                elif is_new or not first_wins:
                    buckets[bucket + place] = first
                    buckets[bucket + 3 + place] = second << 21 | values[at >> 2] & 0x1FFFFF
                    notes[2 * bucket + 12 + place] = values[at >> 2] >> 32
                    notes[2 * bucket + 15] += is_new
        return 0


class Pairs(Table):
    def __init__(self, merges: "array[int]", count: int, first_wins: bool, watched: bytes) -> None:
        total = cython.declare(cython.Py_ssize_t, len(merges) // 3)
        Table.__init__(self, total)
        triples, marks = i32(merges), u8(watched)
        limit = cython.declare(cython.int, count)
        seen = cython.declare(cython.int, 0)
        asks, values, keys = Buffer(2 * _BATCH), Buffer(2 * _BATCH), Buffer(8 * _BATCH)
        size = cython.declare(cython.Py_ssize_t, 0)
        for rank in range(total):
            left, right, merged = triples[3 * rank], triples[3 * rank + 1], triples[3 * rank + 2]
            if left | right | merged < 0 or max(left, right, merged) >= limit:
                raise LoadError(f"merge {rank + 1} names an id outside the {count} pieces")
            seen |= marks[left] | marks[right]
            asks.ints[2 * size], asks.ints[2 * size + 1] = left, right
            values.longs[size] = _joined(rank, merged)
            size += 1
            if size == _BATCH or rank + 1 == total:
                self.add_all(marks, asks.ints, values.longs, size, keys.longs, first_wins)
                size = 0
        self.watched = seen  # the bits of `watched` that the halves have

    def make_keys(self, octets: U8, asks: I32, count: int, keys: U64) -> None:
        buckets, size = self.buckets.longs, self.count
        for at in range(count):
            first = _joined(asks[2 * at] + 1, asks[2 * at + 1] + 1)
            _set_key(keys, 4 * at, first, 1, buckets, size)


class Lexicon(Table):
    """A key is up to 13 bytes and then a 1, or else a hash. 16 bytes past any ask are read."""

    def __init__(self, pieces: Pieces, usable: bytes, longest: int) -> None:
        """Holds the pieces of up to `longest` bytes that have a nonzero byte in `usable`."""
        self.owners = pieces.data + bytes(16), pieces.offsets
        self.data, self.offsets = u8(self.owners[0]), i32(self.owners[1])
        self.masks = Buffer(8 * 14)  # by length: the bits of its bytes, and of the 1
        for length in range(14):
            for at in range(length):
                self.masks.longs[4 * length + at // 8] |= _joined(0, 255) << 8 * (at % 8)
            self.masks.longs[4 * length + 2 + length // 8] = _joined(0, 1) << 8 * (length % 8)
        wanted, offsets, chosen = u8(usable), self.offsets, Buffer(len(usable))
        most = cython.declare(cython.Py_ssize_t, longest)
        total = cython.declare(cython.Py_ssize_t, 0)
        size = cython.declare(cython.Py_ssize_t)
        piece = cython.declare(cython.Py_ssize_t)
        for piece in range(len(usable)):
            chosen.ints[total] = piece
            size = offsets[piece + 1] - offsets[piece]
            total += (wanted[piece] != 0) & (size > 0) & (size <= most)
        Table.__init__(self, total)
        scores = Buffer(len(usable) if pieces.scores else 0)
        if pieces.scores:
            scores.set_singles(pieces.scores, len(usable))
        has_scores = cython.declare(cython.bint, bool(pieces.scores))
        asks, values, keys = Buffer(2 * _BATCH), Buffer(2 * _BATCH), Buffer(8 * _BATCH)
        size = 0
        for at in range(total):
            piece = chosen.ints[at]
            asks.ints[2 * size], asks.ints[2 * size + 1] = offsets[piece], offsets[piece + 1]
            values.longs[size] = _joined(
                _score_rank(scores.counts[piece]) if has_scores else piece, piece
            )
            size += 1
            if size == _BATCH or at + 1 == total:
                self.add_all(self.data, asks.ints, values.longs, size, keys.longs, False)
                size = 0

    def make_keys(self, octets: U8, asks: I32, count: int, keys: U64) -> None:
        buckets, size, masks = self.buckets.longs, self.count, self.masks.longs
        for at in range(count):
            start = cython.cast(cython.Py_ssize_t, asks[2 * at])
            length = asks[2 * at + 1] - start
            if length <= 13:
                first = _eight(octets, start) & masks[4 * length] | masks[4 * length + 2]
                second = _eight(octets, start + 8) & masks[4 * length + 1] | masks[4 * length + 3]
                _set_key(keys, 4 * at, first, second, buckets, size)
                continue
            mixed = _eight(octets, start + length - 8)
            for step in range(0, length - 8, 8):
                mixed = ((mixed ^ mixed >> 29) * _MIX_0 + _eight(octets, start + step)) & _NONE
            _set_key(keys, 4 * at, mixed, _HASHED | length, buckets, size)

    def is_same(self, piece: int, octets: U8, start: int, stop: int) -> bool:
        shift = self.offsets[piece] - start
        differs = _eight(octets, stop - 8) ^ _eight(self.data, stop - 8 + shift)
        for at in range(start, stop - 8, 8):
            differs |= _eight(octets, at) ^ _eight(self.data, at + shift)
        return differs == 0

    def find(self, octets: U8, start: int, stop: int, ask: Buffer, key: Buffer) -> int:
        """The id of one piece, or -1."""
        ask.ints[0], ask.ints[1] = start, stop
        self.find_all(octets, ask.ints, 1, key.longs)
        return -1 if key.longs[0] == _NONE else key.longs[0] & 0x1FFFFF

    def find_bytes(self) -> "array[int]":
        """The piece that is each byte alone, or -1."""
        every, ask, key = bytes(range(256)) + bytes(16), Buffer(), Buffer()
        return array("i", [self.find(u8(every), at, at + 1, ask, key) for at in range(256)])


def _expect(words: U64, at: int) -> None:
    if cython.compiled:
        prefetch(cython.address(words[at]))  # type: ignore[name-defined]  # noqa: F821


def _set_key(keys: U64, at: int, first: int, second: int, buckets: U64, count: int) -> None:
    mixed = ((first ^ first >> 29) * _MIX_0 + second * _MIX_1) & _NONE
    bucket = 8 * ((mixed >> 32) * count >> 32)
    _expect(buckets, bucket)
    keys[at] = first
    keys[at + 1] = second
    keys[at + 2] = bucket << 4 | mixed >> 28 & 15
    keys[at + 3] = at


def _place(buckets: U64, bucket: int, first: int, second: int) -> int:
    """Which key of a bucket this is, or -1; with no branch, as the answer is a coin toss."""
    place = cython.declare(cython.Py_ssize_t, -1)
    for at in range(3):
        differs = buckets[bucket + at] ^ first | buckets[bucket + 3 + at] >> 21 ^ second
        place += (at + 1) * (differs == 0)
    return place


def _joined(high: int, low: int) -> int:
    return high << 32 | low


def _eight(octets: U8, at: int) -> int:
    """Eight bytes, the first lowest. Compilers read this as one load."""
    value = cython.declare(cython.ulonglong, 0)
    for step in range(8):
        value |= cython.cast(cython.ulonglong, octets[at + step]) << 8 * step
    return value


def _score_rank(bits: int) -> int:
    """Orders 32-bit floats from the highest down, by their bits."""
    return bits - (bits >> 1 == 0x7FFFFFFF) if bits >> 31 else 0x7FFFFFFF - bits
