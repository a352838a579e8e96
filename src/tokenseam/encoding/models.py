"""Builds the tables of each model, and plans its stage."""

import math
from array import array
from bisect import bisect_right
from itertools import compress
from typing import Final

from tokenseam import spec as data
from tokenseam.encoding.seams import Seams
from tokenseam.encoding.speller import Habits
from tokenseam.encoding.steps import Maker, flags, maker, spells_escaped_bytes
from tokenseam.encoding.trie import Trie
from tokenseam.errors import LoadError
from tokenseam.spec import Pieces, PieceType, TokenizerSpec

_MOST_PIECES: Final = (1 << 21) - 2
_UNKNOWN_PENALTY: Final = 10.0
_PLAMO_SCALE: Final = 1e4
_FALLBACK, _UNKNOWN = 1, 2
_NO_BYTES: Final = array("i", [-1] * 256)
_NEVER_IN_UTF8: Final = (0xC0, 0xC1, *range(0xF5, 0x100))
_SPELLING: Final = (PieceType.NORMAL, PieceType.USER_DEFINED, PieceType.UNUSED)
_RESERVED: Final = (PieceType.UNKNOWN, PieceType.CONTROL, PieceType.BYTE)


class ModelPlan:
    def __init__(self, spec: TokenizerSpec, guards: bytes) -> None:
        """`guards` has a byte for each id of the vocabulary."""
        self.spec, self.library = spec, spec.library
        self.pieces = pieces = spec.model.pieces
        self.unk_id = _or_none(getattr(spec.model, "unk_id", None))
        _check(pieces, len(guards), self.unk_id)
        self.guards = guards + b"\0"
        self.has_fallback = has_fallback = getattr(
            spec.model, "byte_fallback", isinstance(spec.model, data.Plamo2)
        )
        self.byte_ids = _byte_ids(pieces) if has_fallback else _NO_BYTES
        self.spells_bytes = pieces.byte_level or has_fallback
        self.seams: Seams | None = None
        self.fuses_unknown = False
        self.make = self._plan(spec.model)

    def _plan(self, model: data.Model) -> Maker:
        if isinstance(model, data.MergeBPE | data.RankBPE | data.ScoreBPE):
            return self._bpe(model)
        if isinstance(model, data.Unigram | data.Plamo2):
            return self._unigram(model)
        from tokenseam.encoding import greedy

        usable = self._usable(*(_SPELLING[:2] if self.library == "sentencepiece" else ()))
        trie = Trie(self.pieces, usable)
        if isinstance(model, data.WordPiece):
            prefixes = model.word_start_prefix, model.continuing_subword_prefix
            limit = model.max_input_chars_per_word
            most = 1 << 31 if limit is None else min(limit, 1 << 31)
            return maker(greedy.WordPiece, self._habits(), trie, prefixes, most)
        if isinstance(model, data.LongestMatch):
            self._cut_between(usable)
            return maker(greedy.LongestMatch, self._habits(), trie)
        self.fuses_unknown = self.library == "sentencepiece"
        divider = "" if isinstance(model, data.CharLevel) else "▁" if self.fuses_unknown else None
        if divider == "":
            self._cut_between(usable)
        return maker(greedy.WordLevel, self._habits(), trie, divider)

    def _usable(self, *types: PieceType) -> bytes:
        """Flags the pieces of some types; by default, those that text may be spelled with."""
        every = _SPELLING if self.library == "sentencepiece" else _SPELLING + _RESERVED
        return flags(self.pieces.types, *(types or every))

    def _cut_between(self, usable: bytes) -> None:
        if not spells_escaped_bytes(self.spec):
            self.seams = Seams(self.pieces, usable)

    def _habits(self, is_bytewise: bool = False) -> Habits:
        is_bytewise |= self.pieces.byte_level
        return Habits(
            self.guards,
            self.seams,
            is_bytewise,
            self.byte_ids,
            self.unk_id,
            self.fuses_unknown,
            splits_punctuation=self.pieces.byte_level,
        )

    def _bpe(self, model: data.MergeBPE | data.RankBPE | data.ScoreBPE) -> Maker:
        from tokenseam.encoding.bpe import BPE, BPETables
        from tokenseam.encoding.table import Lexicon, Pairs

        pieces, usable = self.pieces, self._usable()
        longest = len(pieces.data)
        if isinstance(model, data.MergeBPE) and not model.ignore_merges:  # Only symbols are asked.
            affixes = model.continuing_subword_prefix + model.end_of_word_suffix
            longest = (1 if pieces.byte_level else 4) + len(affixes.encode())
        lexicon = Lexicon(pieces, usable, longest)
        singles = lexicon.find_bytes()
        if self.library == "llama.cpp" and self.byte_ids is not _NO_BYTES:
            self.byte_ids = array("i", map(_first_found, self.byte_ids, singles))
        pairs, prefix, suffix, unused, may_cut = None, "", "", None, True
        takes_whole_words = isinstance(model, data.RankBPE)
        if isinstance(model, data.MergeBPE):
            watched = bytearray(len(self.guards))
            for token in self.byte_ids:
                watched[token] = _FALLBACK
            watched[self.unk_id] = _UNKNOWN
            pairs = Pairs(model.merges, len(pieces), self.library == "llama.cpp", bytes(watched))
            prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
            takes_whole_words, self.fuses_unknown = model.ignore_merges, model.fuse_unk
            may_cut = not (prefix or suffix or pairs.watched or self._falls_back_in_part(singles))
        elif self.library == "sentencepiece":
            self.fuses_unknown = True
            unused = self._usable(PieceType.UNUSED) if PieceType.UNUSED in pieces.types else None
        if may_cut:
            self._cut_between(usable)
        tables = BPETables(
            pairs,
            lexicon,
            singles,
            starts_from_bytes=pieces.byte_level,
            takes_whole_words=takes_whole_words,
            falls_back_first=self.library == "tokenizers",
            fuses_first=self.library == "tokenizers" and self.fuses_unknown,
            merges_unknown=pairs is not None and bool(pairs.watched & _UNKNOWN),
            prefix=prefix.encode(),
            suffix=suffix.encode(),
            unused=unused,
        )
        return maker(BPE, self._habits(is_bytewise=True), tables)

    def _falls_back_in_part(self, singles: "array[int]") -> bool:
        """Then `tokenizers` moves unknown tokens past their neighbours."""
        covered = [byte for byte in range(256) if self.byte_ids[byte] >= 0]
        complete = {*covered, *_NEVER_IN_UTF8, *[byte for byte in range(128) if singles[byte] >= 0]}
        return bool(covered) and len(complete) < 256

    def _unigram(self, model: data.Unigram | data.Plamo2) -> Maker:
        from tokenseam.encoding.unigram import Plamo2, Unigram, UnigramTables, score_range

        pieces = self.pieces
        if pieces.scores is None or len(pieces.scores) != len(pieces):
            raise LoadError("a Unigram model needs a score for each piece")
        scores = array("d", pieces.scores)
        if isinstance(model, data.Plamo2):
            usable = self._usable(*_SPELLING, *_RESERVED[:2])
            self._cut_between(usable)
            whole = array("d", map(_plamo_score, scores))
            return maker(Plamo2, self._habits(), UnigramTables(Trie(pieces, usable), whole))
        is_sentencepiece = self.library == "sentencepiece"
        usable = self._usable(*(_SPELLING[:2] if is_sentencepiece else _SPELLING))
        normal = self._usable(PieceType.NORMAL)
        unknown = score_range(scores, normal)[0] - _UNKNOWN_PENALTY
        if PieceType.USER_DEFINED in pieces.types:
            for piece in compress(range(len(pieces)), self._usable(PieceType.USER_DEFINED)):
                scores[piece] = _single(0.1 * (len(pieces.spelling(piece)) - 1)) * is_sentencepiece
        scores.frombytes(bytes(8 * (len(self.guards) - 1 - len(scores))))
        scores.append(unknown if self.library == "tokenizers" else _single(unknown))
        self.fuses_unknown = True
        if self.byte_ids is _NO_BYTES or min(self.byte_ids) >= 0:
            self._cut_between(usable)
        largest = max(map(abs, score_range(scores, b"\1" * len(scores))))
        tables = UnigramTables(Trie(pieces, usable), scores, is_sentencepiece, largest)
        return maker(Unigram, self._habits(), tables)


def _check(pieces: Pieces, size: int, unk_id: int) -> None:
    """Compiled code trusts these."""
    offsets = pieces.offsets
    if size > _MOST_PIECES:
        raise LoadError(f"cannot encode with {size:,} ids; the limit is {_MOST_PIECES:,}")
    if len(pieces) > size or len(offsets) <= len(pieces) or offsets[len(pieces)] > len(pieces.data):
        raise LoadError(f"the model's {len(pieces):,} pieces do not fit the {size:,} ids")
    if pieces.scores and len(pieces.scores) < len(pieces):
        raise LoadError("the model has fewer scores than pieces")
    if not -1 <= unk_id < size:
        raise LoadError(f"the unknown token's id, {unk_id}, is outside the {size:,} ids")


def _byte_ids(pieces: Pieces) -> "array[int]":
    ids = array("i", _NO_BYTES)
    names = {b"<0x%02X>" % byte: byte for byte in range(256)}
    at = pieces.data.find(b"<0x")
    while at >= 0:
        piece = bisect_right(pieces.offsets, at) - 1
        if piece < len(pieces) and pieces.types[piece] and pieces.spelling(piece) in names:
            ids[names[pieces.spelling(piece)]] = piece
        at = pieces.data.find(b"<0x", at + 1)
    return ids


def _or_none(token: int | None) -> int:
    return -1 if token is None else token


def _first_found(token: int, other: int) -> int:
    return token if token >= 0 else other


def _single(value: float) -> float:
    return array("f", [value])[0]


def _plamo_score(score: float) -> float:
    """Rounded as C rounds: halves away from zero."""
    if not math.isfinite(score):
        return -math.inf
    return math.copysign(math.floor(abs(score) * _PLAMO_SCALE + 0.5), score)
