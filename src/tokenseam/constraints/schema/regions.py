"""Cuts the keys of an object into regions that its patterns treat alike.

The answers depend on the patterns alone, so they are kept across schemas.
"""

from functools import lru_cache
from typing import Final

from tokenseam.automata.expression import ANY_TEXT, Expression, both, complement, either
from tokenseam.automata.language import is_empty

MAX_REGIONS: Final = 400


@lru_cache(maxsize=4096)
def overlap(first: Expression, second: Expression) -> Expression | None:
    if first is second or first is ANY_TEXT or second is ANY_TEXT:
        return second if first is ANY_TEXT else first
    common = both(first, second)
    return None if is_empty(common) else common


@lru_cache(maxsize=4096)
def cut(region: Expression, pattern: Expression) -> tuple[Expression | None, Expression | None]:
    """The keys of a region that match a pattern, and those that do not; None for no keys."""
    inside = overlap(region, pattern)
    if inside is None:
        return None, region
    outside = both(region, complement(pattern))
    return (region, None) if is_empty(outside) else (inside, outside)


@lru_cache(maxsize=1024)
def partition(patterns: tuple[Expression, ...]) -> list[tuple[Expression, tuple[int, ...]]] | None:
    """Each region, with the indexes of the patterns that match it. None if there are too many."""
    regions: list[tuple[Expression, tuple[int, ...]]] = []
    for at, pattern in enumerate(patterns):
        earlier = either(*patterns[:at])
        # Most patterns have no key in common, which one test shows.
        if not at or is_empty(both(pattern, earlier)):
            regions.append((pattern, (at,)))
            continue
        finer = [(cut(pattern, earlier)[1], (at,))] + [
            piece
            for region, matched in regions
            for piece in zip(cut(region, pattern), ((*matched, at), matched), strict=True)
        ]
        regions = [(region, matched) for region, matched in finer if region is not None]
        if len(regions) > MAX_REGIONS:
            return None
    return [*regions, (complement(either(*patterns)), ())]
