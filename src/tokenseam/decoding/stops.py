"""Finds stop strings in text that arrives in pieces: an Aho-Corasick automaton over code points.

A state is a prefix of a stop, the longest that the text so far ends in; state 0 is the empty one.
So text that is held back needs no buffer: it is the first `depth[state]` characters of
`owners[state]`. Edges lie in one hash table, which keeps the size linear in the stops' length in
any script. A missing edge follows `fallback`, at amortized constant cost per character.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Final

import cython

from tokenseam.errors import ArgumentError, LimitError

if not cython.compiled:
    from tokenseam.native import I32, i32, i64, u8

MAX_CHARACTERS: Final = 1_000_000


def signature(text: str) -> cython.int:
    """A bit for each class of characters in a text. Texts that share no bit share no character.

    Stops mostly start with a line break, a capital or a sign, so those have most of the bits.
    """
    bits: cython.int = 0
    code: cython.int
    for character in text:
        code = ord(character)
        if code > 0x7F:
            bits |= 1 << (code % 5)
        elif 0x61 <= code <= 0x7A:
            bits |= 1 << (5 + code % 3)
        elif 0x41 <= code <= 0x5A:
            bits |= 1 << (8 + code % 8)
        elif code > 0x20:
            bits |= 1 << (16 + code % 13)
        else:
            bits |= 1 << (29 + (code == 0x20))
    return bits


class StopAutomaton:
    def __init__(self, stops: tuple[str, ...]) -> None:
        states: cython.Py_ssize_t = sum(map(len, stops)) + 1
        bits = (2 * int(states)).bit_length()
        self.stops = frozenset(stops)
        self.starts = signature("".join([text[0] for text in stops]))
        self.buffers = [bytearray(256), bytearray(8 << bits)]
        self.may_start = u8(self.buffers[0])  # by the low byte of a stop's first character
        self.keys = i64(self.buffers[1])
        self.targets = self.table(1 << bits)  # 0 in a free slot
        self.shift = 32 - bits
        self.last_slot = (1 << bits) - 1
        self.depth = self.table(states)
        self.fallback = self.table(states)  # the longest proper suffix that is a state
        self.longest = self.table(states)  # the longest suffix that is a whole stop, or 0
        self.held = self.table(states)  # the longest suffix that can still grow into a stop
        self.owners = [""]

        # Level by level, so that every shorter state is finished when a state is made.
        parent: cython.int
        state: cython.int
        code: cython.int
        at: cython.Py_ssize_t
        stop: str
        level: cython.int = 0
        growing = [(text, 0) for text in stops]
        while growing:
            longer = []
            for stop, parent in growing:
                code = ord(stop[level])
                key: cython.longlong = parent
                key = key << 21 | code
                at = self.slot(key)
                if self.targets[at] == 0:
                    state = len(self.owners)
                    self.owners.append(stop)
                    self.depth[state] = level + 1
                    self.fallback[state] = self.step(self.fallback[parent], code)
                    self.longest[state] = self.longest[self.fallback[state]]
                    self.held[state] = self.held[self.fallback[state]]
                    self.keys[at] = key
                    self.targets[at] = state
                    self.may_start[ord(stop[0]) & 0xFF] = 1
                state = self.targets[at]
                if len(stop) == level + 1:
                    self.longest[state] = state
                else:
                    self.held[state] = state
                    longer.append((stop, state))
            growing = longer
            level += 1

    def table(self, size: cython.Py_ssize_t) -> I32:
        self.buffers.append(bytearray(4 * size))
        return i32(self.buffers[-1])

    def slot(self, key: cython.longlong) -> cython.Py_ssize_t:
        """Where an edge is, or would go. The table is under half full."""
        mixed: cython.ulonglong = (key + (key >> 21) * 0x9E3779) & 0x7FFFFFFF
        at: cython.Py_ssize_t = ((mixed * 0x61C88647) >> self.shift) & self.last_slot
        while self.targets[at] != 0 and self.keys[at] != key:
            at = (at + 1) & self.last_slot
        return at

    def step(self, state: cython.int, code: cython.int) -> cython.int:
        key: cython.longlong
        target: cython.int
        while state != 0 or self.may_start[code & 0xFF]:
            key = state
            target = self.targets[self.slot(key << 21 | code)]
            if target != 0 or state == 0:
                return target
            state = self.fallback[state]
        return 0


def phrase_tuple(given: Any, noun: str) -> tuple[str, ...]:
    """One string, several or None, checked. `noun` names one of them in an error."""
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, (str, bytes))
    phrases = tuple(given) if several else (given,)
    for text in phrases:
        if not isinstance(text, str) or not text:
            raise ArgumentError(f"a {noun} must be a str that is not empty, not {text!r}")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise ArgumentError(f"the {noun} {text!r} holds a surrogate, as no text does") from None
    if sum(map(len, phrases)) > MAX_CHARACTERS:
        raise LimitError(f"{noun}s may have {MAX_CHARACTERS:,} characters in all; use fewer")
    return tuple(map(str.__str__, phrases))


@lru_cache(maxsize=32)
def _shared(stops: tuple[str, ...]) -> StopAutomaton:
    return StopAutomaton(phrase_tuple(stops, "stop"))


def automaton_for(stop: Any) -> StopAutomaton:
    """Streams with the same stops share one automaton, and check them once."""
    if type(stop) is not list and type(stop) is not tuple:
        stop = phrase_tuple(stop, "stop")
    for text in stop:
        if type(text) is not str:
            return _shared(phrase_tuple(stop, "stop"))
    return _shared(tuple(stop))
