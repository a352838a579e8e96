"""What the sampling loop needs of an engine: ids in, logits out."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]


class Session(Protocol):
    """Some sequences that are being continued, with their caches."""

    def step(self, ids: list[list[int]]) -> Logits:
        """Appends ids to each row's output, and returns next-token logits as [rows, logits_size].

        Every row gets the same number of ids, which only in the first call may be none. The
        caller neither changes the result nor uses it after the next call.
        """

    def keep(self, rows: list[int]) -> None:
        """Drops all other rows. It comes only after a step, and never drops the last row."""


class Backend(Protocol):
    @property
    def logits_size(self) -> int: ...

    @property
    def context_length(self) -> int | None:
        """The most tokens in a sequence, if there is a limit."""

    @property
    def decoder_start(self) -> list[int] | None:
        """What an encoder-decoder model reads before its output; None for a causal model."""

    @property
    def batch_size(self) -> int:
        """The most rows in a session."""

    @property
    def pads(self) -> bool:
        """Whether the prompts of a session may differ in length."""

    def start(self, prompts: list[list[int]], budget: int) -> Session:
        """A session whose rows will get at most `budget` more ids each.

        Several may be open at once, as when two streams are read in turn.
        """
