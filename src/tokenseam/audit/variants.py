"""Tokenizers made of some of another's stages, which show what each stage does to a text."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from tokenseam import spec as data
from tokenseam.spec import Framing, Pieces, TokenizerSpec
from tokenseam.tokenizer import Tokenizer
from tokenseam.vocabulary import Kind, Vocabulary

# Row `n` is `values[bounds[n]:bounds[n + 1]]`.
Rows: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int64]]

_BYTES = [bytes([byte]) for byte in range(256)]


def strings(table: Vocabulary | Pieces) -> list[bytes]:
    """The bytes of each id."""
    joined = table.data
    return [joined[start:stop] for start, stop in pairwise(table.offsets[: len(table) + 1])]


def encoded(tok: Tokenizer, texts: Sequence[str | bytes], parse_special: bool = False) -> Rows:
    return tok.encode_batch_numpy(texts, False, parse_special, "ignore")


def places(flags: NDArray[np.bool_]) -> list[int]:
    found: list[int] = np.flatnonzero(flags).tolist()
    return found


def is_itself(rows: Rows, ids: list[int]) -> NDArray[np.bool_]:
    """Whether row `n` is `[ids[n]]`."""
    values, bounds = rows
    flags: NDArray[np.bool_] = np.append(values, -1)[bounds[:-1]] == np.array(ids, np.int64)
    flags &= np.diff(bounds) == 1
    return flags


def unequal(first: Rows, second: Rows) -> list[int]:
    """The numbers of the rows that differ."""
    if np.array_equal(first[1], second[1]) and np.array_equal(first[0], second[0]):
        return []
    sizes, other_sizes = np.diff(first[1]), np.diff(second[1])
    differs = sizes != other_sizes
    values = first[0][np.repeat(~differs, sizes)]
    others = second[0][np.repeat(~differs, other_sizes)]
    ends = np.cumsum(np.where(differs, 0, sizes))
    differs[np.searchsorted(ends, np.flatnonzero(values != others), side="right")] = True
    return places(differs)


def utf8_or_bytes(token: bytes) -> str | bytes:
    """A batch is far quicker with `str`."""
    try:
        return token.decode()
    except UnicodeDecodeError:
        return token


def model_alone(spec: TokenizerSpec) -> Tokenizer:
    """Takes a piece's own spelling, and builds it by merges even where it could be looked up."""
    model = spec.model
    if isinstance(model, data.MergeBPE):
        model = structs.replace(model, ignore_merges=False)
    elif isinstance(model, data.RankBPE):
        ranks = array("d", range(0, -len(model.pieces), -1))
        model = data.ScoreBPE(structs.replace(model.pieces, scores=ranks))
    return Tokenizer(TokenizerSpec(spec.vocabulary, model, spec.library))


def words_alone(spec: TokenizerSpec) -> Tokenizer:
    """Gives one id for each word that the model would be given."""
    pieces = Pieces.from_list([b"\xff"], byte_level=spec.model.pieces.byte_level)
    # sentencepiece's own word model would join unknown words.
    library = "tokenizers" if spec.library == "sentencepiece" else spec.library
    vocabulary = Vocabulary.from_tokens([b"\xff"], [Kind.NORMAL])
    model = data.WordLevel(pieces, 0)
    return Tokenizer(
        TokenizerSpec(vocabulary, model, library, spec.normalizers, spec.pre_tokenizers)
    )


def steps_alone(spec: TokenizerSpec) -> Tokenizer:
    """Gives, as ids, the bytes of the text that the model would be given."""
    vocabulary = Vocabulary.from_tokens(_BYTES, bytes(256))
    model = data.LongestMatch(Pieces.from_list(_BYTES, byte_level=True))
    return Tokenizer(
        TokenizerSpec(vocabulary, model, spec.library, spec.normalizers, spec.pre_tokenizers)
    )


def showing_loss(spec: TokenizerSpec) -> TokenizerSpec:
    """If the model drops what it cannot spell, this one gives the id `len(spec.vocabulary)`."""
    if getattr(spec.model, "unk_id", 0) is not None:
        return spec
    old = spec.vocabulary
    offsets = old.offsets + old.offsets[-1:]
    vocabulary = replace(old, offsets=offsets, kinds=old.kinds + bytes([Kind.NORMAL]))
    model = structs.replace(spec.model, unk_id=len(old))
    return replace(spec, vocabulary=vocabulary, model=model, framing=Framing())
