"""Keeps a state for each row of a batch whose engine shows only ids.

Rows are not sequences: beam search reorders and copies them, and a rejected draft makes one
shorter. So a state belongs to the ids that led to it, and rows with the same ids share one.

To read every id at every step would cost more as the text grows. In the usual step each row is an
earlier row and one more token, and the earlier row is found by a key: its last few ids, and its ids
in the `marks`, the columns that tell apart rows that end alike. Any other step compares whole rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import cython

from tokenseam.errors import ArgumentError

if not cython.compiled:
    from tokenseam.native import Int

_TAIL = cython.declare(cython.Py_ssize_t, 8)


class State(Protocol):
    def push(self, token: int) -> None: ...

    def rollback(self, count: int) -> None: ...

    def fork(self) -> Self: ...


def rows_each(rows: Int, owners: Int) -> Int:
    """How many rows belong to each owner."""
    if rows % owners:
        raise ArgumentError(
            f"{owners} constraints do not fit a batch of {rows} rows; "
            "give one constraint, or one for each prompt"
        )
    return rows // owners


class Track:
    """A sequence. Its owner is the number of the prompt that it continues."""

    def __init__(self, owner: Int, ids: list[int], prompt_length: int, state: Any) -> None:
        self.owner = owner
        self.ids = ids
        self.prompt_length = prompt_length
        self.state = state

    def fork(self) -> Track:
        return Track(self.owner, self.ids.copy(), self.prompt_length, self.state.fork())

    def extend(self, ids: Sequence[int]) -> Int:
        for token in ids:
            self.state.push(token)
            self.ids.append(token)
        return 0

    def cut(self, length: cython.Py_ssize_t) -> Int:
        if length < len(self.ids):
            self.state.rollback(len(self.ids) - length)
            del self.ids[length:]
        return 0


class Tracker:
    """`begin(owner, prompt)` makes a state. The rows are split evenly among `owners`, in order.

    With no `prompt_length`, a batch starts new sequences unless each of its rows adds at most one
    token to the start of an earlier row. All but its `first_new` last columns are then prompts.
    """

    def __init__(
        self,
        begin: Callable[[int, list[int]], State],
        owners: Int = 1,
        prompt_length: int | None = None,
        first_new: Int = 0,
    ) -> None:
        self.begin = begin
        self.first_new = first_new
        self.owners = owners
        self.prompt_length = prompt_length
        self.tracks: list[Track] = []
        self.marks: list[int] = []
        self.by_key: dict[Any, Track] = {}
        self.length = -2

    def follow(self, ids: Any) -> list[Any]:
        """The state of each row of a NumPy array or torch tensor, shaped [rows, length]."""
        rows: cython.Py_ssize_t
        length: cython.Py_ssize_t
        rows, length = ids.shape
        self.share = rows_each(rows, self.owners)
        is_next: cython.bint = length == self.length + 1
        self.length = -2  # A state may raise, and leave the keys out of date.
        tracks = self.step(ids, rows, length) if is_next else None
        self.tracks = self.search(ids.tolist()) if tracks is None else tracks
        self.index()
        self.length = length
        return [track.state for track in self.tracks]

    def step(
        self, ids: Any, rows: cython.Py_ssize_t, length: cython.Py_ssize_t
    ) -> list[Track] | None:
        tails: list[list[int]] = ids[:, max(length - 1 - _TAIL, 0) :].tolist()
        marked: list[list[int]] = ids[:, self.marks].tolist() if self.marks else []
        ways = []
        row: cython.Py_ssize_t
        for row in range(rows):
            tail: list[int] = tails[row]
            token = tail.pop()
            if marked:
                tail += marked[row]
            tail.append(row // self.share)
            parent = self.by_key.get(tuple(tail))
            if parent is None:
                return None
            ways.append((parent, length - 1, (token,)))
        return self.branch(ways)

    def search(self, rows: Sequence[list[int]]) -> list[Track]:
        self.marks = []  # Rows may have been cut short of them.
        ways = []
        track: Track
        for at, row in enumerate(rows):
            owner = at // self.share
            parent, kept = None, -1
            for track in dict.fromkeys(self.tracks):
                shared = _shared_length(track.ids, row) if track.owner == owner else -1
                if shared >= track.prompt_length and shared > kept:
                    parent, kept = track, shared
            if parent is None or (self.prompt_length is None and kept < len(row) - 1):
                return self.start(rows)
            ways.append((parent, kept, tuple(row[kept:])))
        return self.branch(ways)

    def start(self, rows: Sequence[list[int]]) -> list[Track]:
        length = len(rows[0]) - self.first_new if self.prompt_length is None else self.prompt_length
        roots: dict[Any, Track] = {}
        ways = []
        for at, row in enumerate(rows):
            owner, prompt = at // self.share, row[:length]
            key = (owner, tuple(prompt))
            root = roots.get(key)
            if root is None:
                root = roots[key] = Track(owner, prompt, length, self.begin(owner, prompt))
            ways.append((root, length, tuple(row[length:])))
        return self.branch(ways)

    def branch(self, ways: Sequence[Any]) -> list[Track]:
        """A way is a track, how many of its ids stay, and the ids that come after those."""
        children: dict[Any, Track] = {}
        taken = set()
        tracks = []
        track: Track
        for way in ways:
            child = children.get(way)
            if child is None:
                track = way[0]
                child = children[way] = track.fork() if track in taken else track
                taken.add(track)
            tracks.append(child)
        # Only now may a track change, as its forks have been made.
        for way, track in children.items():
            track.cut(way[1])
            track.extend(way[2])
        return tracks

    def index(self) -> Int:
        track: Track
        other: Track
        if len(self.marks) > 2 * len(self.tracks):  # Most tell apart rows that have gone.
            self.marks = []
        while True:
            self.by_key = {}
            for track in self.tracks:
                other = self.by_key.setdefault(self.key(track), track)
                if other is not track and other.ids != track.ids:
                    self.marks.append(_shared_length(track.ids, other.ids))
                    break
            else:
                return 0

    def key(self, track: Track) -> tuple[int, ...]:
        key = track.ids[-_TAIL:]
        for mark in self.marks:
            key.append(track.ids[mark])
        key.append(track.owner)
        return tuple(key)


@cython.cfunc
def _shared_length(left: list[int], right: list[int]) -> cython.Py_ssize_t:
    size: cython.Py_ssize_t = min(len(left), len(right))
    at: cython.Py_ssize_t
    for at in range(size):
        if left[at] != right[at]:
            return at
    return size
