"""Where two models' merges or scores differ, and texts in which that could change the ids.

A token that has moved in the order changes a result only by winning or losing against a token that
overlaps it. So each such token is tried together with the tokens that overlap it.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, islice, takewhile, zip_longest
from typing import Final

import numpy as np
from numpy.typing import NDArray

from tokenseam.audit.variants import encoded, model_alone, places, strings, unequal, utf8_or_bytes
from tokenseam.formats.writers.merges import merges_of
from tokenseam.spec import MergeBPE, PieceType, RankBPE, ScoreBPE, TokenizerSpec

_BPE: Final = (MergeBPE, RankBPE, ScoreBPE)
_MOST_TEXTS: Final = 120_000
_MOST_SUSPECTS: Final = 1000
_FEW: Final = 200


def suspects(a: TokenizerSpec, b: TokenizerSpec) -> list[int]:
    """The ids that the two models rank or build differently, the likeliest to matter first."""
    if isinstance(a.model, _BPE) and isinstance(b.model, _BPE):
        return _by_merges(a, b, merges_of(a.model), merges_of(b.model))
    first, second = a.model.pieces, b.model.pieces
    if first.scores is None or second.scores is None:
        return []
    size = min(len(first), len(second))
    gaps = np.abs(np.nan_to_num(first.scores[:size]) - np.nan_to_num(second.scores[:size]))
    for pieces in (first, second):
        gaps[np.frombuffer(pieces.types, np.uint8)[:size] != PieceType.NORMAL] = 0
    return sorted(places(gaps > 1e-5), key=gaps.__getitem__, reverse=True)


def _by_merges(a: TokenizerSpec, b: TokenizerSpec, first: bytes, second: bytes) -> list[int]:
    if first == second:
        return []
    (keys, made), (other_keys, other_made) = _effective(a, first), _effective(b, second)
    _, here, there = np.intersect1d(keys, other_keys, assume_unique=True, return_indices=True)
    order = np.argsort(here)
    moved = made[here[order][_out_of_order(there[order].tolist())]].tolist()
    lone = np.union1d(np.delete(made, here), np.delete(other_made, there))
    lone = lone[lone < len(a.model.pieces)].tolist()
    # Lists that are made from ranks hold many merges that never apply.
    spellings = [utf8_or_bytes(a.model.pieces.spelling(token)) for token in lone]
    rebuilt = unequal(encoded(model_alone(a), spellings), encoded(model_alone(b), spellings))
    found = [*(lone[at] for at in rebuilt), *moved, *(lone if len(lone) <= _FEW else ())]
    return list(dict.fromkeys(found))


def _effective(spec: TokenizerSpec, merges: bytes) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """A key for each pair, in order, and its result. Of a repeated pair, one entry counts."""
    triples = np.frombuffer(merges, np.int32).reshape(-1, 3)
    keys = triples[:, 0].astype(np.int64) << 32 | triples[:, 1]
    if spec.library == "llama.cpp":
        kept = np.unique(keys, return_index=True)[1]
    else:
        kept = len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]
    kept.sort()
    return keys[kept], triples[kept, 2]


def _out_of_order(values: list[int]) -> list[int]:
    """The places that are outside a longest increasing subsequence."""
    if values == sorted(values):
        return []
    tails: list[int] = []
    depths = []
    for value in values:
        depth = bisect_left(tails, value)
        tails[depth : depth + 1] = [value]
        depths.append(depth)
    outside, wanted = [], len(tails) - 1
    for at in reversed(range(len(values))):
        if depths[at] == wanted:
            wanted -= 1
        else:
            outside.append(at)
    return outside[::-1]


def whole_words_only(spec: TokenizerSpec) -> list[bytes]:
    """The tokens that a model looks up, and that no merge makes."""
    model = spec.model
    if not isinstance(model, RankBPE) and not (isinstance(model, MergeBPE) and model.ignore_merges):
        return []
    is_unmade = np.ones(len(model.pieces), bool)
    is_unmade[merges_of(model)[2::3]] = False
    return list(filter(None, map(model.pieces.spelling, places(is_unmade))))


def overlaps(spec: TokenizerSpec, texts: list[bytes], most: int) -> Iterator[bytes]:
    """Each text, run into up to `most` tokens that start inside it, end inside it or lie beside."""
    texts = texts[:_MOST_SUSPECTS]
    if not texts:
        return
    tokens = strings(spec.vocabulary)
    forward, backward = sorted(tokens), sorted([token[::-1] for token in tokens])
    common = [token for token in tokens if 0 < len(token) <= 2][:2000]
    share = min(most, _MOST_TEXTS // len(texts) // 4)
    for token in texts:
        yield from (token, token * 2, token * 3)
        yield from _run_on(token, forward, share)
        yield from (text[::-1] for text in _run_on(token[::-1], backward, share))
        for other in common[:share]:
            yield from (token + other, other + token)


def _run_on(token: bytes, ordered: list[bytes], count: int) -> Iterator[bytes]:
    """Takes in turn from each length of overlap, and from each the shortest tokens first."""

    def sharing(start: int) -> list[bytes]:
        shared = token[start:]
        first = bisect_left(ordered, shared + b"\0")
        nearby = ordered[first : first + 4 * count]
        found = sorted(takewhile(lambda other: other.startswith(shared), nearby), key=len)
        return [token[:start] + other for other in found[:count]]

    starts = range(max(len(token) - 32, 0), len(token))
    turns = chain.from_iterable(zip_longest(*map(sharing, starts)))
    return islice(filter(None, turns), count)
