"""Set algebra on `CharSet`: sorted bounds of half-open ranges. No result holds a surrogate."""

from collections.abc import Iterable, Sequence
from typing import Final

import cython

from tokenseam.automata.expression import ALL_CHARS, CharSet

# Truth tables: bit (in_first + 2 * in_second) says whether a character is in the result.
_UNION: Final = 0b1110
_INTERSECTION: Final = 0b1000
_DIFFERENCE: Final = 0b0010
_SYMMETRIC_DIFFERENCE: Final = 0b0110


def span(first: cython.int, last: cython.int) -> CharSet:
    """The code points from `first` to `last`, both included."""
    if last < first:
        return ()
    if last < 0xD800:
        return (first, last + 1)
    return intersection((first, last + 1), ALL_CHARS)


def from_ranges(ranges: Iterable[tuple[int, int]]) -> CharSet:
    """The union of inclusive ranges, in any order."""
    bounds: list[int] = []
    first: cython.int
    last: cython.int
    stop: cython.int = -1
    for first, last in sorted(ranges):
        if first > stop:
            bounds.append(first)
            bounds.append(last + 1)
        elif last >= stop:
            bounds[-1] = last + 1
        stop = max(stop, last + 1)
    return tuple(bounds) if stop <= 0xD800 else intersection(tuple(bounds), ALL_CHARS)


def from_text(text: str) -> CharSet:
    return from_ranges([(ord(char), ord(char)) for char in text])


def contains(members: CharSet, code: cython.int) -> cython.bint:
    low: cython.Py_ssize_t = 0
    high: cython.Py_ssize_t = len(members)
    while low < high:
        middle: cython.Py_ssize_t = (low + high) // 2
        bound: cython.int = members[middle]
        if code < bound:
            high = middle
        else:
            low = middle + 1
    return low % 2 == 1


def size(members: CharSet) -> int:
    return sum(members[1::2]) - sum(members[::2])


def union(*sets: CharSet) -> CharSet:
    return union_of(sets)


def union_of(sets: Sequence[CharSet]) -> CharSet:
    count: cython.Py_ssize_t = len(sets)
    if count < 2:
        return sets[0] if count else ()
    if count == 2:
        return _combined(sets[0], sets[1], _UNION)
    return _combined(union_of(sets[: count // 2]), union_of(sets[count // 2 :]), _UNION)


def intersection(first: CharSet, second: CharSet) -> CharSet:
    return _combined(first, second, _INTERSECTION)


def difference(first: CharSet, second: CharSet) -> CharSet:
    return _combined(first, second, _DIFFERENCE)


def symmetric_difference(first: CharSet, second: CharSet) -> CharSet:
    return _combined(first, second, _SYMMETRIC_DIFFERENCE)


def complement(members: CharSet) -> CharSet:
    return _combined(ALL_CHARS, members, _DIFFERENCE)


@cython.cfunc
def _combined(first: CharSet, second: CharSet, table: cython.int) -> CharSet:
    """Sweeps both sets' bounds in order. An odd count of bounds passed means inside."""
    bounds: list[int] = []
    past_all: cython.int = 0x110001
    in_first: cython.Py_ssize_t = 0
    in_second: cython.Py_ssize_t = 0
    while in_first < len(first) or in_second < len(second):
        left: cython.int = first[in_first] if in_first < len(first) else past_all
        right: cython.int = second[in_second] if in_second < len(second) else past_all
        bound = first[in_first] if left <= right else second[in_second]
        in_first += left <= right
        in_second += right <= left
        if (table >> ((in_first & 1) + 2 * (in_second & 1))) & 1 != len(bounds) & 1:
            bounds.append(bound)
    return tuple(bounds)
