"""For Gemma 4 and mmBERT, llama.cpp takes a run of line breaks whole if it is a token.

That comes to the same as merging, so long as the merges reach each such token, as they do in the
published files. This module checks that they do.
"""

import re
from bisect import bisect_right
from itertools import pairwise

from tokenseam.formats.table import Table
from tokenseam.spec import PieceType

_MERGE = re.compile(rb"(\n+) (\n+)")
_LONGEST_CHECKED = 256


def unreached_run(spellings: Table, types: bytes, merges: Table) -> int | None:
    """The length of a run that is an ordinary token, but that merging leaves in pieces."""
    ranks: dict[tuple[int, int], int] = {}
    for middle in re.finditer(rb"\n \n", merges.data):
        rank = bisect_right(merges.offsets, middle.start()) - 1
        if halves := _MERGE.fullmatch(merges[rank]):
            ranks.setdefault((len(halves[1]), len(halves[2])), rank)
    for length in range(2, _LONGEST_CHECKED + 1):
        token_id = spellings.find(b"\n" * length)
        if token_id is None or types[token_id] != PieceType.NORMAL:
            continue
        runs = [1] * length
        while ready := [(ranks[two], at) for at, two in enumerate(pairwise(runs)) if two in ranks]:
            at = min(ready)[1]
            runs[at : at + 2] = [runs[at] + runs[at + 1]]
        if len(runs) > 1:
            return length
    return None
