# cython: annotation_typing=False, infer_types=True, cdivision=True
"""The merge loop of BPE and the two tables that it asks.

Merging takes the pair of neighbours with the lowest rank, the leftmost on a tie, until none is
left. Ranks sit in a tournament tree, so a merge costs three short walks with no branch to guess.

A long run of symbols is merged in windows. A sequence of tokens is the BPE of its text exactly when
each two neighbours are the BPE of theirs. So the next window starts at a token of the last one, and
if it finds the same token there, the two results fit. If not, the windows were too narrow.
"""

from array import array

import cython

from tokenseam.errors import LoadError
from tokenseam.spec import Pieces

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.stage import Job
    from tokenseam.native import U8, f64, i32, u8

_NONE = 0xFFFFFFFFFFFFFFFF
_RANK = 0xFFFFFFFF00000000
_HASHED = 0xFF << 56
_MIX = 0x9E3779B97F4A7C15
_WINDOW = 256


class Table:
    """Maps nonzero keys to rank << 32 | id. Most lookups fail, so a small filter answers first."""

    def __init__(self, count: int) -> None:
        self.capacity = count * 3 // 2 + 8
        self.entries = Buffer(4 * self.capacity)
        self.blocks = count // 6 + 1
        self.filter = Buffer(2 * self.blocks)


class Pairs(Table):
    """Merges by the ids of their halves."""

    def __init__(self, merges: "array[int]", count: int, first_wins: bool, watched: bytes) -> None:
        Table.__init__(self, len(merges) // 3)
        triples, marks, entries = i32(merges), u8(watched), self.entries.longs
        limit = cython.declare(cython.int, count)
        keeps_first = cython.declare(cython.bint, first_wins)
        self.watched = 0  # the bits of `watched` that the halves have
        for rank in range(len(merges) // 3):
            left, right, merged = triples[3 * rank], triples[3 * rank + 1], triples[3 * rank + 2]
            if min(left, right, merged) < 0 or max(left, right, merged) >= limit:
                raise LoadError(f"merge {rank + 1} names an id outside the {count} pieces")
            self.watched |= marks[left] | marks[right]
            key = _joined(left + 1, right + 1)
            slot = _admit(self, key)
            while entries[slot] and entries[slot] != key:
                slot = _next(self, slot)
            if not (entries[slot] and keeps_first):
                entries[slot] = key
                entries[slot + 1] = _joined(rank, merged)


class Lexicon(Table):
    """Pieces by their bytes. A key is up to seven bytes and their count, or else a hash."""

    def __init__(self, pieces: Pieces, usable: bytes) -> None:
        Table.__init__(self, len(usable))
        self.owners = pieces.data + bytes(8), pieces.offsets, pieces.scores or array("d", [0])
        self.data, self.offsets = u8(self.owners[0]), i32(self.owners[1])
        scores, has_scores = f64(self.owners[2]), cython.declare(cython.bint, bool(pieces.scores))
        wanted, entries = u8(usable), self.entries.longs
        for piece in range(len(usable)):
            start, stop = self.offsets[piece], self.offsets[piece + 1]
            if wanted[piece] and start < stop:
                key = _key(self.data, start, stop)
                slot = _spelling_slot(self, _admit(self, key), key, self.data, start, stop)
                entries[slot] = key
                entries[slot + 1] = _joined(
                    _score_rank(scores[piece]) if has_scores else piece, piece
                )

    def find(self, octets: U8, start: int, stop: int) -> int:
        """The id of a piece, or -1. Eight bytes past `stop` must be readable."""
        value = _find_spelling(self, octets, start, stop)
        return -1 if value == _NONE else value & 0x7FFFFFFF


def _joined(high: int, low: int) -> int:
    return high << 32 | low


def _filter_bits(mixed: int) -> int:
    one = 1
    return one << (mixed >> 20 & 63) | one << (mixed >> 26 & 63)


def _mixed(key: int) -> int:
    return (key ^ key >> 29) * _MIX & _NONE


def _admit(table: Table, key: int) -> int:
    """Adds a key to the filter and returns its home slot."""
    mixed = _mixed(key)
    blocks = table.filter.longs
    blocks[(mixed >> 32) * table.blocks >> 32] |= _filter_bits(mixed)
    return 2 * ((mixed >> 32) * table.capacity >> 32)


def _home(table: Table, key: int) -> int:
    """A key's home slot, or -1 if it is surely absent."""
    mixed = _mixed(key)
    bits = _filter_bits(mixed)
    if table.filter.longs[(mixed >> 32) * table.blocks >> 32] & bits != bits:
        return -1
    return 2 * ((mixed >> 32) * table.capacity >> 32)


def _next(table: Table, slot: int) -> int:
    return slot + 2 if slot + 2 < 2 * table.capacity else 0


def _find_pair(pairs: Pairs, left: int, right: int) -> int:
    key, entries = _joined(left + 1, right + 1), pairs.entries.longs
    slot = _home(pairs, key)
    while slot >= 0 and entries[slot]:
        if entries[slot] == key:
            return entries[slot + 1]
        slot = _next(pairs, slot)
    return _NONE


def _find_spelling(lexicon: Lexicon, octets: U8, start: int, stop: int) -> int:
    key = _key(octets, start, stop)
    slot = _home(lexicon, key)
    if slot < 0:
        return _NONE
    slot = _spelling_slot(lexicon, slot, key, octets, start, stop)
    return lexicon.entries.longs[slot + 1] if lexicon.entries.longs[slot] else _NONE


def _spelling_slot(lexicon: Lexicon, slot: int, key: int, octets: U8, start: int, stop: int) -> int:
    """Where a piece is, or else the empty slot where it would go."""
    entries = lexicon.entries.longs
    while entries[slot]:
        if entries[slot] == key:
            if key < _HASHED:
                break
            piece = entries[slot + 1] & 0x7FFFFFFF
            shift = lexicon.offsets[piece] - start
            differs = cython.declare(cython.ulonglong, lexicon.offsets[piece + 1] != stop + shift)
            at = start
            while at < stop and not differs:
                place = min(at, stop - 8)
                differs = _eight(octets, place) ^ _eight(lexicon.data, place + shift)
                at += 8
            if not differs:
                break
        slot = _next(lexicon, slot)
    return slot


def _key(octets: U8, start: int, stop: int) -> int:
    length = cython.declare(cython.ulonglong, stop - start)
    if length < 8:
        return _eight(octets, start) & (_NONE >> (64 - 8 * length)) | length << 56
    mixed = length
    while start + 8 < stop:
        mixed = _mixed(mixed ^ _eight(octets, start))
        start += 8
    return _mixed(mixed ^ _eight(octets, stop - 8)) >> 8 | _HASHED


def _eight(octets: U8, at: int) -> int:
    """Eight bytes, the first lowest. Compilers read this as one load."""
    low = octets[at] | octets[at + 1] << 8 | octets[at + 2] << 16
    low |= _joined(octets[at + 3], 0) >> 8
    high = octets[at + 4] | octets[at + 5] << 8 | octets[at + 6] << 16
    high |= _joined(octets[at + 7], 0) >> 8
    return high << 32 | low


def _score_rank(score: float) -> int:
    """Orders 32-bit scores from the highest down, by their bits."""
    if cython.compiled:
        single = cython.declare(cython.float, score + 0.0)
        bits = cython.declare(cython.uint)
        memcpy(cython.address(bits), cython.address(single), 4)  # type: ignore # noqa
    else:
        bits = memoryview(array("f", [score + 0.0])).cast("B").cast("I")[0]
    return bits - (bits >> 1 == 0x7FFFFFFF) if bits >> 31 else 0x7FFFFFFF - bits


class Merger:
    """Merges by `pairs` if there are any, and else by what neighbours spell in `lexicon`."""

    def __init__(self, job: Job, pairs: Pairs, lexicon: Lexicon, guards: bytes) -> None:
        self.pairs, self.lexicon = pairs, lexicon
        self.owner, self.guards = guards, u8(guards)
        self.symbols = job.buffer()  # (id or -1, first byte), and at the end (-1, the byte count)
        self.tokens = job.buffer()  # (id or -1, the byte where it stops)
        self.links = job.buffer()  # (id, next, previous, id if merged with the next)
        self.tree = job.buffer()
        self.halves = Buffer(len(guards), False)  # by id: the bytes in its left half
        self.keeps_halves = False

    def run(self, octets: U8, count: int, banned: int) -> int:
        """Turns `count` symbols into `tokens`, with no token whose guard is `banned`."""
        self.octets, self.banned = octets, banned
        symbols = self.symbols.ints
        self.tokens.size = 0
        width, low, previous, expected = _WINDOW, 0, -1, 0
        while low < count:
            size = min(width, count - low)
            if previous < 0 or size < width or not self._repeats(previous, low, size):
                self._merge(low, size)
            links = self.links.ints
            kept = size if low + size == count else size - size // 4
            if links[1] > kept or (low and links[1] != expected):
                self.tokens.size = 0
                width, low, previous = 4 * width, 0, -1
                continue
            self.tokens.room(2 * size)
            tokens, at = self.tokens.ints, 0
            while at < size and links[4 * at + 1] <= kept:
                tokens[self.tokens.size] = links[4 * at]
                at = links[4 * at + 1]
                tokens[self.tokens.size + 1] = symbols[2 * (low + at) + 1]
                self.tokens.size += 2
            previous, low, expected = low, low + at, links[4 * at + 1] - at
        return 0

    def _repeats(self, previous: int, low: int, size: int) -> bool:
        symbols = self.symbols.ints
        for at in range(size):
            symbol = symbols[2 * (low + at)]
            if symbol < 0 or symbol != symbols[2 * (previous + at)]:
                return False
        return True

    def _rate(self, low: int, left: int, right: int) -> int:
        """rank << 32 | left, for the merge of two neighbours."""
        links, symbols = self.links.ints, self.symbols.ints
        if self.pairs is not None:
            value = _find_pair(self.pairs, links[4 * left], links[4 * right])
        else:
            start, stop = (
                symbols[2 * (low + left) + 1],
                symbols[2 * (low + links[4 * right + 1]) + 1],
            )
            value = _find_spelling(self.lexicon, self.octets, start, stop)
        if self.banned and value != _NONE and self.guards[value & 0x7FFFFFFF] & self.banned:
            value = _NONE
        links[4 * left + 3] = value & 0x7FFFFFFF
        return value & _RANK | left

    def _merge(self, low: int, count: int) -> int:
        leaves = 2
        while leaves < count:
            leaves *= 2
        if 4 * leaves + 4 > self.links.capacity:
            self.links.room(4 * leaves + 4)
            self.tree.room(4 * leaves + 4)
        links, symbols, tree = self.links.ints, self.symbols.ints, self.tree.longs
        for at in range(count):
            links[4 * at] = symbols[2 * (low + at)]
            links[4 * at + 1] = at + 1
            links[4 * at + 2] = at - 1
        for at in range(count - 1):
            tree[leaves + at] = self._rate(low, at, at + 1)
        for at in range(count - 1, leaves):
            tree[leaves + at] = _NONE
        for at in range(leaves - 1, 0, -1):
            tree[at] = min(tree[2 * at], tree[2 * at + 1])
        while tree[1] < _RANK:
            left = cython.declare(cython.Py_ssize_t, tree[1] & 0x7FFFFFFF)
            right, before = links[4 * left + 1], links[4 * left + 2]
            after = links[4 * right + 1]
            links[4 * left] = links[4 * left + 3]
            links[4 * left + 1] = after
            links[4 * after + 2] = left
            if self.keeps_halves:
                half = symbols[2 * (low + right) + 1] - symbols[2 * (low + left) + 1]
                self.halves.ints[links[4 * left]] = half
            ahead = self._rate(low, left, after) if after < count else _NONE
            if before >= 0:
                self._update(leaves + before, self._rate(low, before, left))
            self._update(leaves + right, _NONE)
            self._update(leaves + left, ahead)
        return 0

    def _update(self, node: int, value: int) -> None:
        tree = self.tree.longs
        tree[node] = value
        while node > 1:
            value = min(value, tree[node ^ 1])
            node >>= 1
            tree[node] = value
