# cython: annotation_typing=False, infer_types=True, cdivision=True
"""The places in a word that no piece can span.

Where no piece holds two characters side by side, BPE cannot merge across them and no Unigram path
jumps over them. So a word falls into *atoms* that are spelled, and cached, one by one. That gives
words to models that do not split text, and cuts a run of Chinese into parts that recur.

Pairs are kept in a bit table with one hash; a false hit only leaves two atoms joined. A byte-level
piece may also start or end inside a character. A second table covers those joints by the last six
bits of the left character and the block of 64 that the right one is in.
"""

import cython

from tokenseam.spec import Pieces

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.stage import from_utf8
    from tokenseam.native import I32, i32, u8


class Seams:
    def __init__(self, pieces: Pieces, usable: bytes) -> None:
        self.pairs = Buffer(1 << 16)  # 2**21 bits
        self.partial = Buffer(192 * 64)  # rows of 2,048 bits
        data, offsets, wanted = u8(pieces.data), i32(pieces.offsets), u8(usable)
        chars = Buffer()
        for piece in range(len(usable)):
            if not wanted[piece]:
                continue
            from_utf8(data, offsets[piece], offsets[piece + 1], chars)
            for at in range(1, chars.size):
                left, right = chars.ints[at - 1], chars.ints[at]
                if left >> 8 != 0xDC and right >> 8 != 0xDC:
                    bit = _pair_bit(left, right)
                    self.pairs.octets[bit >> 3] |= 1 << (bit & 7)
                elif not 0xDC80 <= right < 0xDCC0:
                    self._join_partial(chars.ints, at, chars.size)

    def _join_partial(self, chars: I32, at: int, count: int) -> None:
        """Marks the joint before `at`, where a side is part of a character."""
        first = last = chars[at]
        if first >> 8 == 0xDC:
            lead = first & 0xFF
            width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
            first = last = lead & (0x7F >> width)
            for place in range(at + 1, at + width):
                first = first << 6 | (chars[place] & 63 if place < count else 0)
                last = last << 6 | (chars[place] & 63 if place < count else 63)
        bits = self.partial.octets
        for bit in range(_partial_bit(chars[at - 1], first), _partial_bit(chars[at - 1], last) + 1):
            bits[bit >> 3] |= 1 << (bit & 7)

    def joins(self, left: int, right: int) -> int:
        pair, partial = _pair_bit(left, right), _partial_bit(left, right)
        whole = self.pairs.octets[pair >> 3] >> (pair & 7)
        return (whole | self.partial.octets[partial >> 3] >> (partial & 7)) & 1

    def cut(self, chars: I32, start: int, stop: int, atoms: Buffer) -> int:
        """Replaces `atoms` with the spans of the first atoms, and returns where they stop."""
        atoms.size = 0
        atoms.room(3 * 1024 + 3)
        spans = atoms.ints
        spans[0] = start
        size = 0
        at = start + 1
        while at < stop and size < 3 * 1024:
            # Written at every character and kept at a seam, as a branch here would be a coin toss.
            spans[size + 1] = spans[size + 3] = at
            size += 3 * (1 - self.joins(chars[at - 1], chars[at]))
            at += 1
        if size < 3 * 1024:
            spans[size + 1] = stop
            size += 3
        atoms.size = size
        return spans[size - 2]


def _pair_bit(left: int, right: int) -> int:
    return (left * 0x1A3F1 + right) & 0x1FFFFF


def _partial_bit(left: int, right: int) -> int:
    return min(left, 128 + (left & 63)) << 11 | min(right >> 6, 2047)
