# cython: annotation_typing=False, infer_types=True, cdivision=True
"""The pieces that a text starts with.

Edges live in one hash table. An entry packs the parent's node, the unit (a character or a byte)
and the id of the piece that ends there; a node is its entry's position plus one, and the root is 0.
"""

import cython

from tokenseam.errors import LimitError
from tokenseam.spec import Pieces

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.stage import from_utf8
    from tokenseam.native import I32, i32, u8


class Trie:
    def __init__(self, pieces: Pieces, usable: bytes) -> None:
        """Holds the pieces with a nonzero byte in `usable`. Of equal ones, the last counts."""
        self.capacity = 3 * len(usable) + 64
        while not self._fill(pieces, usable):
            if self.capacity >= (1 << 22) - 1:
                raise LimitError("this vocabulary has over three million distinct prefixes")
            self.capacity *= 2

    def _fill(self, pieces: Pieces, usable: bytes) -> bool:
        self.capacity = min(self.capacity, (1 << 22) - 1)
        self.table = Buffer(2 * self.capacity)
        data, offsets, wanted = u8(pieces.data), i32(pieces.offsets), u8(usable)
        is_bytewise = cython.declare(cython.bint, pieces.byte_level)
        entries, units = self.table.longs, Buffer()
        free = self.capacity * 3 // 4
        for piece in range(len(usable)):
            start, stop = offsets[piece], offsets[piece + 1]
            if not wanted[piece] or start == stop:
                continue
            if not is_bytewise:
                from_utf8(data, start, stop, units)
            node = 0
            for at in range(stop - start if is_bytewise else units.size):
                edge = _edge(node, data[start + at] if is_bytewise else units.ints[at])
                node = self._slot(edge) + 1
                if not entries[node - 1]:
                    entries[node - 1] = edge << 21
                    free -= 1
                    if not free:
                        return False
            entries[node - 1] = entries[node - 1] >> 21 << 21 | (piece + 1)
        return True

    def _slot(self, edge: int) -> int:
        """Where an edge is, or else the empty entry where it would go."""
        entries = self.table.longs
        slot = cython.declare(cython.Py_ssize_t)
        slot = ((edge * _MIX & _WORD) >> 32) * self.capacity >> 32
        while entries[slot] and entries[slot] >> 21 != edge:
            slot = slot + 1 if slot + 1 < self.capacity else 0
        return slot

    def descend(self, units: I32, count: int) -> int:
        """The node that some units lead to, or -1."""
        node = 0
        for at in range(count):
            node = self._slot(_edge(node, units[at])) + 1
            if not self.table.longs[node - 1]:
                return -1
        return node

    def prefixes(self, node: int, units: I32, start: int, stop: int, found: Buffer) -> int:
        """Replaces `found` with (stop, id) of each piece from `start` on, the shortest first."""
        entries = self.table.longs
        found.size = 0
        for at in range(start, stop):
            node = self._slot(_edge(node, units[at])) + 1
            entry = entries[node - 1]
            if not entry:
                break
            if found.size + 2 > found.capacity:
                found.room(2)
            piece = cython.cast(cython.int, entry & 0x1FFFFF)
            found.ints[found.size] = at + 1
            found.ints[found.size + 1] = piece - 1
            found.size += 2 * (piece != 0)
        return 0


def _edge(node: int, unit: int) -> int:
    return node << 21 | (unit + 1)


_MIX = 0x9E3779B97F4A7C15
_WORD = 0xFFFFFFFFFFFFFFFF
