# cython: annotation_typing=False, infer_types=True, cdivision=True
"""The pieces that a text starts with.

Edges live in one hash table. An entry packs the parent's node, the unit (a character or a byte)
and the id of the piece that ends there; a node is its entry's position plus one, and the root is 0.
An edge is hashed by the whole prefix that it ends, and not by its parent, so the entries of a walk
can all be fetched at once. A *place* is that hash << 22 | the node.
"""

import cython

from tokenseam.errors import LimitError
from tokenseam.spec import Pieces

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.stage import from_utf8
    from tokenseam.native import I32, U64, i32, u8

_MIX = 0x9E3779B1
_HALF = 0xFFFFFFFF
_ROOMY = 260_000  # up to this many entries, a low load is worth the memory


class Trie:
    def __init__(self, pieces: Pieces, usable: bytes) -> None:
        """Holds the pieces with a nonzero byte in `usable`. Of equal ones, the last counts."""
        count = len(usable) - usable.count(0)
        self.capacity = max(5 * count, min(16 * count, _ROOMY)) + 256
        while not self._fill(pieces, usable):
            if self.capacity >= (1 << 22) - 1:
                raise LimitError("this vocabulary has over three million distinct prefixes")
            self.capacity *= 2

    def _fill(self, pieces: Pieces, usable: bytes) -> bool:
        self.capacity = min(self.capacity, (1 << 22) - 1)
        self.table = Buffer(2 * self.capacity)
        self.free = self.capacity * 3 // 4
        data, offsets, wanted = u8(pieces.data), i32(pieces.offsets), u8(usable)
        is_bytewise = cython.declare(cython.bint, pieces.byte_level)
        entries, capacity, units, batch = self.table.longs, self.capacity, Buffer(), Buffer()
        for piece in range(len(usable)):
            start, stop = offsets[piece], offsets[piece + 1]
            if not wanted[piece] or start == stop:
                continue
            if not is_bytewise:
                from_utf8(data, start, stop, units)
            batch.room(stop - start + 1)
            out, size = batch.ints, batch.size
            mixed = cython.declare(cython.ulonglong, 0)
            for at in range(stop - start if is_bytewise else units.size):
                out[size] = data[start + at] if is_bytewise else units.ints[at]
                mixed = _mixed(mixed, out[size])
                _expect(entries, capacity, mixed)
                size += 1
            out[size] = ~piece
            batch.size = size + 1
            if size > 200:
                if not self._add(out, batch.size):
                    return False
                batch.size = 0
        return self._add(batch.ints, batch.size)

    def _add(self, units: I32, count: int) -> bool:
        """Adds pieces, each as its units and then its id inverted. Returns whether they fit."""
        entries, capacity, free = self.table.longs, self.capacity, self.free
        node = mixed = 0
        for at in range(count):
            if units[at] < 0:
                entries[node - 1] = entries[node - 1] >> 21 << 21 | -units[at]
                node = mixed = 0
                continue
            mixed, edge = _mixed(mixed, units[at]), _edge(node, units[at])
            node = _slot(entries, capacity, mixed, edge) + 1
            free -= entries[node - 1] == 0
            entries[node - 1] |= edge << 21
            if not free:
                return False
        self.free = free
        return True

    def descend(self, units: I32, count: int) -> int:
        """The place that some units lead to, or -1."""
        node = mixed = 0
        for at in range(count):
            mixed = _mixed(mixed, units[at])
            node = _slot(self.table.longs, self.capacity, mixed, _edge(node, units[at])) + 1
            if not self.table.longs[node - 1]:
                return -1
        return mixed << 22 | node

    def expect(self, units: I32, low: int, high: int, stop: int) -> None:
        """Requests the first entries of the walks from each start in a range."""
        entries, capacity = self.table.longs, self.capacity
        for start in range(low, high):
            mixed = _mixed(0, units[start])
            for step in range(1, 5):
                mixed = _mixed(mixed, units[start + step])
                _expect(entries, capacity, mixed * (start + step < stop))

    def prefixes(self, place: int, units: I32, start: int, stop: int, found: Buffer) -> int:
        """Replaces `found` with (stop, id) of each piece from `start` on, the shortest first."""
        entries, capacity = self.table.longs, self.capacity
        mixed, node = place >> 22, place & 0x3FFFFF
        out, size = found.ints, 0
        for at in range(start, stop):
            mixed = _mixed(mixed, units[at])
            node = _slot(entries, capacity, mixed, _edge(node, units[at])) + 1
            if not entries[node - 1]:
                break
            if size + 2 > found.capacity:
                found.size = size
                found.room(2)
                out = found.ints
            piece = cython.cast(cython.int, entries[node - 1] & 0x1FFFFF)
            out[size] = at + 1
            out[size + 1] = piece - 1
            size += 2 * (piece != 0)
        found.size = size
        return 0


def _edge(node: int, unit: int) -> int:
    return node << 21 | (unit + 1)


def _mixed(mixed: int, unit: int) -> int:
    return ((mixed ^ mixed >> 15) + unit + 1) * _MIX & _HALF


def _slot(entries: U64, capacity: int, mixed: int, edge: int) -> int:
    """Where an edge is, or else the empty entry where it would go."""
    slot = cython.declare(cython.Py_ssize_t, mixed * (capacity - 1) >> 32)
    slot += (entries[slot] != 0) & (entries[slot] >> 21 != edge)  # One step needs no branch.
    while (entries[slot] != 0) & (entries[slot] >> 21 != edge):
        slot = slot + 1 if slot + 1 < capacity else 0
    return slot


def _expect(entries: U64, capacity: int, mixed: int) -> None:
    if cython.compiled:
        prefetch(cython.address(entries[mixed * (capacity - 1) >> 32]))  # type: ignore # noqa
