"""Token healing: takes back the prompt's last token, so that a longer one may replace it.

That token's text goes in front of the constraint, and the matcher then judges a token that lies
across the join like any other.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tokenseam.constraints import form
from tokenseam.constraints.constraint import Constraint
from tokenseam.decoding.decoder import Decoder
from tokenseam.vocabulary import Kind, Vocabulary


class Prefixed(Constraint):
    """The end of the prompt, then a text of another constraint."""

    def __init__(self, prefix: str, rest: Constraint) -> None:
        super().__init__(rest.root, f"{rest!r} after {prefix!r}")
        self._prefix = prefix
        self._rest = rest

    @property
    def root(self) -> form.Node:
        return form.sequence(form.literal(self._prefix), self._rest.root)

    def root_after(self, prompt: Callable[[], bytes]) -> form.Node:
        rest = self._rest.root_after(lambda: prompt() + self._prefix.encode())
        return form.sequence(form.literal(self._prefix), rest)


def replaceable_text(decoder: Decoder, ids: list[int]) -> str:
    """The last token's text, if it is whole characters and the model can do without it."""
    if len(ids) < 2 or decoder.vocabulary.kinds[ids[-1]] > Kind.ADDED:
        return ""
    if decoder.unfinished_tail(ids[:-1]):
        return ""
    try:
        return decoder.vocabulary.token_bytes(ids[-1]).decode()
    except UnicodeDecodeError:
        return ""


def longer_tokens(vocabulary: Vocabulary, start: bytes) -> NDArray[np.intp]:
    """The ordinary tokens that begin with `start` and go on."""
    data = np.frombuffer(vocabulary.data, np.uint8)
    offsets = np.frombuffer(vocabulary.offsets, np.int32)
    ordinary = np.frombuffer(vocabulary.kinds, np.uint8) <= Kind.ADDED
    ids = np.flatnonzero(ordinary & (np.diff(offsets) > len(start)))
    for at, byte in enumerate(start):
        ids = ids[data[offsets[ids] + at] == byte]
    return ids
