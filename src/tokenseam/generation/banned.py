"""Which tokens would complete a banned phrase, however the text so far was tokenized.

The phrases' bytes run on the automaton that finds stops. A position in the output is a state of it
together with the bytes that the next token may start with unseen: a dummy space, or healed text.
"""

from __future__ import annotations

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from tokenseam.decoding.decoder import Decoder
    from tokenseam.decoding.stops import StopAutomaton
    from tokenseam.native import U8, u8


class BannedPhrases:
    def __init__(self, decoder: Decoder, phrases: tuple[str, ...]) -> None:
        self.decoder = decoder
        as_bytes = [phrase.encode().decode("latin-1") for phrase in phrases]
        self.automaton = StopAutomaton(tuple(as_bytes))
        self.known: dict[tuple[int, bytes], Any] = {}

    def start(self, carried: bytes) -> int:
        """The state after the bytes of a character that the prompt leaves unfinished."""
        state = 0
        for byte in carried:
            state = self.automaton.step(state, byte)
        return state

    def after(self, state: int, hidden: bytes, token: int) -> int:
        """The state after a token, or -1 if it completes a phrase."""
        return self.walk(state, hidden, self.decoder.checked(token), False)

    def forbidden(self, state: int, hidden: bytes) -> Any:
        """An array of the ids that complete a phrase. End tokens show no text, so none does."""
        if (state, hidden) not in self.known:
            found = np.zeros(self.decoder.size, np.bool_)
            # A phrase that lies wholly inside a token does so from any state.
            if state != 0:
                found[self.forbidden(0, b"")] = True
            flags: U8 = u8(found)
            start: cython.int = state
            token: cython.Py_ssize_t
            for token in range(self.decoder.size):
                if self.walk(start, hidden, token, start != 0) < 0:
                    flags[token] = 1
            found[list(self.decoder.vocabulary.eos_ids)] = False
            self.known[state, hidden] = np.flatnonzero(found)
        return self.known[state, hidden]

    def walk(
        self, state: cython.int, hidden: bytes, token: cython.Py_ssize_t, near: cython.bint
    ) -> cython.int:
        """If `near`, gives up once no match can reach back to before the token."""
        data: U8 = self.decoder.data
        start: cython.Py_ssize_t = self.decoder.offsets[token]
        end: cython.Py_ssize_t = self.decoder.offsets[token + 1]
        at: cython.Py_ssize_t = start
        while at < end and at - start < len(hidden) and data[at] == hidden[at - start]:
            at += 1
        while at < end:
            state = self.automaton.step(state, data[at])
            at += 1
            if self.automaton.longest[state] != 0:
                return -1
            if near and self.automaton.depth[state] <= at - start:
                break
        return state
