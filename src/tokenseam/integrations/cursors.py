"""Matchers for engines that may take a token that was not allowed.

That is routine: a finished row is fed padding, a beam search keeps hopeless beams when it has too
few others, and a draft is only a guess.
"""

from __future__ import annotations

from typing import Any

import cython
import numpy as np

from tokenseam.errors import ArgumentError, GenerationError
from tokenseam.tokenizer import Tokenizer

if not cython.compiled:
    from tokenseam.constraints.buffers import logits_shape, mask_logits
    from tokenseam.constraints.engine.bitsets import add_token, clear_words
    from tokenseam.constraints.matcher import Matcher
    from tokenseam.native import U32, Int, u32


class Cursor:
    """A matcher, or None for a free row, and how many tokens ago it refused one."""

    def __init__(self, matcher: Matcher | None) -> None:
        self.matcher = matcher
        self.astray = 0
        self.refused: int | None = None

    def push(self, token: int) -> None:
        if self.astray:
            self.astray += 1
        elif self.matcher is not None and not self.matcher.advance(token):
            self.astray = 1
            self.refused = token

    def rollback(self, count: cython.Py_ssize_t) -> None:
        if count > self.astray and self.matcher is not None:
            self.matcher.rollback(count - self.astray)
        self.astray = max(self.astray - count, 0)

    def fork(self) -> Cursor:
        twin: Cursor = Cursor(None if self.matcher is None else self.matcher.fork())
        twin.astray = self.astray
        twin.refused = self.refused
        return twin

    @property
    def is_open(self) -> bool:
        """Whether it still has a constrained text to write."""
        return self.matcher is not None and not self.astray and not self.matcher.is_finished


class Masker:
    """Masks batches of logits, through masks that it keeps from step to step."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.ends = sorted(tokenizer.eos_ids)
        self.rows: list[Any] = []
        self.width = -1

    def reserve(self, logits: Any) -> None:
        rows, width = logits_shape(logits)
        if rows != len(self.rows) or width != self.width:
            masks: Any = np.empty((rows, (width + 31) >> 5), np.uint32)
            self.masks = memoryview(masks)
            self.rows = [memoryview(row) for row in masks]
            self.width = width

    def fill(self, row: cython.Py_ssize_t, cursor: Cursor) -> None:
        """A cursor that has gone astray may only end."""
        mask: U32 = u32(self.rows[row])
        words: Int = (self.width + 31) >> 5
        matcher: Matcher | None = cursor.matcher
        at: Int
        if cursor.astray:
            clear_words(mask, 0, words)
            for end in self.ends:
                if end < self.width:
                    add_token(mask, end)
        elif matcher is None:
            for at in range(words):
                mask[at] = 0xFFFFFFFF
        else:
            if self.width < matcher.logits_size:
                matcher.check_width(self.width)
            matcher.fill(mask, words, min(self.width, matcher.logits_size))

    def apply(self, logits: Any, cursors: list[Cursor]) -> list[int]:
        """Masks a row for each cursor, and lists the open rows that have no token left."""
        self.reserve(logits)
        if len(cursors) != len(self.rows):
            raise ArgumentError(f"got {len(self.rows)} rows of logits for {len(cursors)} of ids")
        row: cython.Py_ssize_t
        for row in range(len(self.rows)):
            self.fill(row, cursors[row])
        return self.apply_filled(logits, cursors)

    def apply_filled(self, logits: Any, cursors: Any) -> list[int]:
        stuck = []
        for row in mask_logits(logits, self.masks, True):
            if cursors[row].is_open:
                stuck.append(row)
            elif cursors[row].matcher is not None:
                # What it samples is thrown away, but a row of minus infinity would be NaN.
                self.let_end(logits, row)
        return stuck

    def let_end(self, logits: Any, row: int) -> None:
        (logits[row] if logits.ndim == 2 else logits)[self.ends[0]] = 0.0


def no_token_left(cursor: Cursor, name: str) -> GenerationError:
    matcher: Any = cursor.matcher
    cause = "a minimum length, " if matcher.is_complete else "a forced end token, "
    return GenerationError(
        f"no token is allowed in {name} after {matcher.tokens_taken} tokens: each one that "
        f"{matcher.constraint!r} allows is NaN or is ruled out by another logits processor "
        f"({cause}banned words or a ban on repeats); loosen one of the two"
    )
