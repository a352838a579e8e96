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
    from tokenseam.native import I32, U64, i32, u8


class Seams:
    def __init__(self, pieces: Pieces, usable: bytes) -> None:
        self.pairs = Buffer(1 << 16)  # 2**21 bits
        self.partial = Buffer(192 * 64)  # rows of 2,048 bits
        self.has_partial = False
        data, offsets, wanted = u8(pieces.data), i32(pieces.offsets), u8(usable)
        chars, bytewise = Buffer(), Buffer(1 << 14)
        neighbours = bytewise.octets
        for piece in range(len(usable)):
            start, stop = offsets[piece], offsets[piece + 1]
            if not wanted[piece] or start == stop:
                continue
            # Most pieces are ASCII, and need no decoding.
            seen = data[start]
            for at in range(start + 1, stop):
                neighbours[data[at - 1] << 8 | data[at]] = 1
                seen |= data[at]
            if seen < 0x80:
                continue
            from_utf8(data, start, stop, chars)
            for at in range(1, chars.size):
                left, right = chars.ints[at - 1], chars.ints[at]
                if left >> 8 != 0xDC and right >> 8 != 0xDC:
                    _mark(self.pairs.longs, _pair_bit(left, right))
                elif not 0xDC80 <= right < 0xDCC0:
                    self._join_partial(chars.ints, at, chars.size)
        for pair in range(128 << 8):
            if neighbours[pair] and not pair & 0x80:
                _mark(self.pairs.longs, _pair_bit(pair >> 8, pair & 0x7F))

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
        self.has_partial = True
        for bit in range(_partial_bit(chars[at - 1], first), _partial_bit(chars[at - 1], last) + 1):
            _mark(self.partial.longs, bit)

    def joins(self, left: int, right: int) -> int:
        return _joins(self.pairs.longs, self.partial.longs, self.has_partial, left, right)

    def cut(self, chars: I32, start: int, stop: int, atoms: Buffer) -> int:
        """Appends (start, stop, -1) for up to 1,024 atoms, and returns where they stop."""
        spans, size, limit = atoms.ints, atoms.size, atoms.size + 3 * 1024
        pairs, partial, has_partial = self.pairs.longs, self.partial.longs, self.has_partial
        spans[size] = start
        at = start + 1
        while at < stop and size < limit:
            # Written at every character and kept at a seam, as a branch here would be a coin toss.
            spans[size + 1] = spans[size + 3] = at
            spans[size + 2] = -1
            size += 3 * (1 - _joins(pairs, partial, has_partial, chars[at - 1], chars[at]))
            at += 1
        if size < limit:
            spans[size + 1], spans[size + 2] = stop, -1
            size += 3
        atoms.size = size
        return spans[size - 2]


def _joins(pairs: U64, partial: U64, has_partial: bool, left: int, right: int) -> int:
    bit = _pair_bit(left, right)
    found = pairs[bit >> 6] >> (bit & 63)
    if has_partial:
        bit = _partial_bit(left, right)
        found |= partial[bit >> 6] >> (bit & 63)
    return found & 1


def _mark(bits: U64, bit: int) -> None:
    bits[bit >> 6] |= cython.cast(cython.ulonglong, 1) << (bit & 63)


def _pair_bit(left: int, right: int) -> int:
    return (left * 0x1A3F1 + right) & 0x1FFFFF


def _partial_bit(left: int, right: int) -> int:
    return min(left, 128 + (left & 63)) << 11 | min(right >> 6, 2047)
