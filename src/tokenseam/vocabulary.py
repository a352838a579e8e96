"""The one exact table of bytes per token."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from operator import index
from typing import Self

from tokenseam.errors import TokenError


class Kind(IntEnum):
    """What a token is. Kinds up to ADDED are ordinary text."""

    NORMAL = 0
    BYTE = 1  # a byte-fallback token such as <0xC3>
    ADDED = 2  # matched literally, with no special flag
    MARKER = 3  # an added token that the chat template spells or that ends generation
    UNKNOWN = 4
    CONTROL = 5
    MISSING = 6  # a gap in the ids


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """Token `t` is `data[offsets[t]:offsets[t + 1]]`; a control token holds its spelling."""

    data: bytes
    offsets: "array[int]"  # typecode "i", one more than there are ids
    kinds: bytes  # a Kind for each id
    bos_id: int | None = None
    eos_ids: frozenset[int] = frozenset()
    dummy_space: bool = False  # encoding adds a space at the start of a text; decoding drops it

    @classmethod
    def from_tokens(
        cls,
        tokens: list[bytes],
        kinds: Iterable[int],
        *,
        bos_id: int | None = None,
        eos_ids: Iterable[int] = (),
        dummy_space: bool = False,
    ) -> Self:
        offsets = array("i", accumulate(map(len, tokens), initial=0))
        return cls(b"".join(tokens), offsets, bytes(kinds), bos_id, frozenset(eos_ids), dummy_space)

    def __len__(self) -> int:
        return len(self.kinds)

    def token_bytes(self, token_id: int) -> bytes:
        try:
            token_id = index(token_id)
        except TypeError:
            raise self.no_such_token(token_id) from None
        if not 0 <= token_id < len(self.kinds) or self.kinds[token_id] == Kind.MISSING:
            raise self.no_such_token(token_id)
        return self.data[self.offsets[token_id] : self.offsets[token_id + 1]]

    def no_such_token(self, token_id: object) -> TokenError:
        return TokenError(
            f"id {token_id!r} has no token in this vocabulary of {len(self)} ids; "
            "if a model sampled it, mask its padding logits, as tokenseam.Matcher does"
        )
