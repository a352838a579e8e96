"""The list of merges that does what BPE by ranks or by scores does.

Nothing outside a token's text affects how that token is built. So wherever it is built at all, it
is built as it is from its text alone, and its last step there is the one merge that it needs.
"""

from __future__ import annotations

from array import array
from typing import Any

import cython

from tokenseam.spec import MergeBPE, PieceType, RankBPE, ScoreBPE

if not cython.compiled:
    from tokenseam.formats.table import Table
    from tokenseam.native import U8, i32

_NO_RANK = 0x7FFFFFFF
_LONGEST = 1 << 12  # bytes in a token; the replay is quadratic


def merges_of(model: MergeBPE | RankBPE | ScoreBPE) -> Any:
    """As `MergeBPE.merges`. A token that merging cannot build has none."""
    token: cython.Py_ssize_t
    cut: cython.Py_ssize_t
    if isinstance(model, MergeBPE):
        return model.merges
    pieces = model.pieces
    order, ranks = _ranking(model)
    table: Table = Table(pieces.data, pieces.offsets[: len(pieces) + 1])
    replay: _Replay = _Replay(table, ranks, not pieces.byte_level)
    merges = []
    for token in order:
        cut = replay.last_cut(table.bounds[token], table.bounds[token + 1])
        if cut:
            left = replay.find(table.bounds[token], cut)
            right = replay.find(cut, table.bounds[token + 1])
            if left >= 0 and right >= 0:
                merges += [left, right, token]
    return array("i", merges)


def _ranking(model: RankBPE | ScoreBPE) -> tuple[list[int], Any]:
    """The pieces that merging can make, best first, and the rank of each id."""
    pieces = model.pieces
    usable = bytes([PieceType.NORMAL, PieceType.UNUSED])
    order = [token for token, piece_type in enumerate(pieces.types) if piece_type in usable]
    ranks = array("i", [_NO_RANK]) * len(pieces)
    scores, offsets = pieces.scores, pieces.offsets
    if scores is None:
        for token in order:
            ranks[token] = token
        return order, ranks
    # Among equal scores the leftmost pair wins, which in a run of spaces is the longest.
    keyed = sorted([(-scores[n], offsets[n] - offsets[n + 1], n) for n in order])
    rank_of_score: dict[float, int] = {}
    for score, _, token in keyed:
        ranks[token] = rank_of_score.setdefault(score, len(rank_of_score))
    return [entry[2] for entry in keyed], ranks


class _Replay:
    def __init__(self, table: Table, ranks: Any, by_characters: bool) -> None:
        table.build_index()
        self.table = table
        self.owners = ranks, bytearray(4 * _LONGEST + 4), bytearray(4 * _LONGEST)
        self.ranks = i32(ranks)
        self.starts = i32(self.owners[1])  # of each symbol, and then the end
        self.pair_ranks = i32(self.owners[2])  # of each symbol joined with the next
        self.by_characters = by_characters

    def find(self, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> cython.int:
        return self.table.slots[self.table.slot_of(self.table.text, start, stop)] - 1

    def rank(self, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> cython.int:
        token: cython.int = self.find(start, stop)
        return _NO_RANK if token < 0 else self.ranks[token]

    def last_cut(self, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Where the last two symbols meet, or 0 if merging stops short of that."""
        at: cython.Py_ssize_t
        best: cython.Py_ssize_t
        count: cython.Py_ssize_t = 0
        text: U8 = self.table.text
        if stop - start > _LONGEST:
            return 0
        for at in range(start, stop):
            if not (self.by_characters and text[at] & 0xC0 == 0x80):
                self.starts[count] = at
                count += 1
        self.starts[count] = stop
        for at in range(count - 1):
            self.pair_ranks[at] = self.rank(self.starts[at], self.starts[at + 2])
        while count > 2:
            best = 0
            for at in range(1, count - 1):
                if self.pair_ranks[at] < self.pair_ranks[best]:
                    best = at
            if self.pair_ranks[best] == _NO_RANK:
                return 0
            for at in range(best + 1, count):
                self.starts[at] = self.starts[at + 1]
                self.pair_ranks[at - 1] = self.pair_ranks[at]
            count -= 1
            for at in range(max(best - 1, 0), min(best + 1, count - 1)):
                self.pair_ranks[at] = self.rank(self.starts[at], self.starts[at + 2])
        return self.starts[1] if count == 2 else 0
