"""A tokenizer as plain data, whatever file it came from.

Text is encoded in five stages: added tokens are cut out, what lies between them is normalized,
split into words by the pre-tokenizers, each word is spelled by the model, and the ids are framed.
Steps are named as in `tokenizers` and mean what they mean there. Where libraries disagree on a
detail of the same algorithm (ties, rounding, runs of unknown text), `TokenizerSpec.library` rules.
"""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import accumulate
from typing import Any, Literal, Self

from msgspec import Struct

from tokenseam.vocabulary import Vocabulary

Library = Literal["tokenizers", "sentencepiece", "tiktoken", "llama.cpp"]
Behavior = Literal["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]


class Pattern(Struct, frozen=True):
    """A regex in a dialect of `automata.syntax`. A plain `str` in its place is literal.

    A Split that a reader itself writes may also be in "regex", the dialect of that library.
    """

    source: str
    dialect: str = "oniguruma"


# Normalizers


class UnicodeForm(Struct, frozen=True):
    form: Literal["NFC", "NFD", "NFKC", "NFKD"]


class Lowercase(Struct, frozen=True):
    pass


class StripAccents(Struct, frozen=True):
    pass


class Nmt(Struct, frozen=True):
    pass


class Strip(Struct, frozen=True):
    left: bool = True
    right: bool = True


class Prepend(Struct, frozen=True):
    text: str


class Replace(Struct, frozen=True):
    pattern: str | Pattern
    content: str


class Precompiled(Struct, frozen=True):
    """A SentencePiece character map as `tokenizers` applies it: one grapheme at a time."""

    charsmap: bytes


class BertNormalizer(Struct, frozen=True):
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool = True
    lowercase: bool = True


class ByteAlphabet(Struct, frozen=True):
    """Writes each byte as its character in GPT-2's alphabet: the normalizer named ByteLevel."""


class SentencePieceNormalizer(Struct, frozen=True):
    """All that sentencepiece, or llama.cpp's `t5` model, does to text before its model sees it."""

    charsmap: bytes = b""
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    escape_whitespaces: bool = True
    treat_whitespace_as_suffix: bool = False


Normalizer = (
    UnicodeForm
    | Lowercase
    | StripAccents
    | Nmt
    | Strip
    | Prepend
    | Replace
    | Precompiled
    | BertNormalizer
    | ByteAlphabet
    | SentencePieceNormalizer
)


# Pre-tokenizers


class Split(Struct, frozen=True):
    """Also CharDelimiterSplit ("removed"), and a tiktoken pattern ("removed", inverted)."""

    pattern: str | Pattern
    behavior: Behavior = "isolated"
    invert: bool = False


class ByteLevel(Struct, frozen=True):
    """Later steps see bytes in GPT-2's alphabet. `use_regex` first splits as GPT-2 does."""

    add_prefix_space: bool = False
    use_regex: bool = True


class Metaspace(Struct, frozen=True):
    replacement: str = "▁"
    prepend_scheme: Literal["always", "first", "never"] = "always"
    split: bool = True


class Whitespace(Struct, frozen=True):
    pass


class WhitespaceSplit(Struct, frozen=True):
    pass


class BertPreTokenizer(Struct, frozen=True):
    """Under llama.cpp, its `bert` model's words: it lowercases and cleans them too, its own way."""


class Punctuation(Struct, frozen=True):
    behavior: Behavior = "isolated"


class Digits(Struct, frozen=True):
    individual_digits: bool = False


class UnicodeScripts(Struct, frozen=True):
    pass


class FixedLength(Struct, frozen=True):
    length: int = 5


PreTokenizer = (
    Split
    | ByteLevel
    | Metaspace
    | Whitespace
    | WhitespaceSplit
    | BertPreTokenizer
    | Punctuation
    | Digits
    | UnicodeScripts
    | FixedLength
)


# Models


class PieceType(IntEnum):
    """Numbered as in SentencePiece and GGUF files. Other formats use ABSENT and NORMAL alone."""

    ABSENT = 0  # the model has no piece with this id: a gap, or an added token
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class Pieces(Struct, frozen=True, eq=False):
    """The model's own spelling of id `t` is `data[offsets[t]:offsets[t + 1]]`.

    That is the file's, in UTF-8 (`▁the`, `##ing`, `<0xC3>`), unless `byte_level`: then GPT-2's
    alphabet is undone, a piece outside it is ABSENT, and the arrays can be the Vocabulary's own.
    """

    data: bytes
    offsets: "array[int]"  # typecode "i"
    types: bytes  # a PieceType for each id
    scores: "array[float] | None" = None  # typecode "d"
    byte_level: bool = False

    @classmethod
    def from_list(
        cls,
        spellings: list[bytes],
        types: Iterable[int] | None = None,
        scores: Iterable[float] | None = None,
        *,
        byte_level: bool = False,
    ) -> Self:
        return cls(
            b"".join(spellings),
            array("i", accumulate(map(len, spellings), initial=0)),
            bytes([PieceType.NORMAL]) * len(spellings) if types is None else bytes(types),
            None if scores is None else array("d", scores),
            byte_level,
        )

    def __len__(self) -> int:
        return len(self.types)

    def spelling(self, piece_id: int) -> bytes:
        return self.data[self.offsets[piece_id] : self.offsets[piece_id + 1]]


class MergeBPE(Struct, frozen=True, eq=False):
    """BPE by a list of merges: `tokenizers`, and llama.cpp's `gpt2` model."""

    pieces: Pieces
    merges: "array[int]"  # typecode "i": left id, right id, merged id, for each merge in order
    unk_id: int | None = None
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    continuing_subword_prefix: str = ""
    end_of_word_suffix: str = ""


class RankBPE(Struct, frozen=True, eq=False):
    """BPE that joins whichever neighbours spell the lowest id: tiktoken and tekken."""

    pieces: Pieces


class ScoreBPE(Struct, frozen=True, eq=False):
    """BPE that joins whichever neighbours spell the best score: sentencepiece, llama.cpp's SPM."""

    pieces: Pieces
    unk_id: int | None = None
    byte_fallback: bool = False


class Unigram(Struct, frozen=True, eq=False):
    pieces: Pieces
    unk_id: int | None = None
    byte_fallback: bool = False


class WordPiece(Struct, frozen=True, eq=False):
    """Longest pieces first. llama.cpp marks a word's start with `▁`, has no `##` and no limit."""

    pieces: Pieces
    unk_id: int | None = None
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int | None = 100
    word_start_prefix: str = ""


class WordLevel(Struct, frozen=True, eq=False):
    """One id a word. Under sentencepiece (its `word` model) a word starts at each `▁`."""

    pieces: Pieces
    unk_id: int | None = None
    byte_fallback: bool = False


class CharLevel(Struct, frozen=True, eq=False):
    """One id a character: sentencepiece's `char` model."""

    pieces: Pieces
    unk_id: int | None = None
    byte_fallback: bool = False


class LongestMatch(Struct, frozen=True, eq=False):
    """The longest piece at each byte: RWKV, and ByT5, whose pieces are the 256 bytes."""

    pieces: Pieces
    unk_id: int | None = None


class Plamo2(Struct, frozen=True, eq=False):
    """The best-scoring pieces by PLaMo-2's integer scores, with byte fallback."""

    pieces: Pieces


Model = (
    MergeBPE
    | RankBPE
    | ScoreBPE
    | Unigram
    | WordPiece
    | WordLevel
    | CharLevel
    | LongestMatch
    | Plamo2
)


class AddedToken(Struct, frozen=True):
    """Text that is cut out before the model runs. A `special` one needs `parse_special`.

    List every control token that `parse_special` should read. sentencepiece's user-defined pieces
    are not listed, as its normalizer and models handle them; llama.cpp's are.
    """

    id: int
    content: str
    special: bool = False
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False


class TrimOffsets(Struct, frozen=True):
    """A post-processor that takes the spaces at a token's ends out of its offsets."""

    add_prefix_space: bool = True


class Framing(Struct, frozen=True):
    """What the post-processors do to a single text: `add_special` puts these ids around it."""

    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    trims: tuple[TrimOffsets, ...] = ()


class Claim(Struct, frozen=True):
    """What one file says of a setting, such as ("config.json", "eos_token_id", 2)."""

    file: str
    key: str
    value: Any


@dataclass(frozen=True, eq=False, repr=False)
class Provenance:
    """What the files say that encoding does not use, kept for audits and for writers."""

    format: str = ""  # "tokenizer.json", "sentencepiece", "gguf", "tiktoken", "tekken", ...
    name: str = ""  # the path or hub id, as the user gave it
    logits_size: int | None = None
    truncation: Mapping[str, Any] | None = None
    padding: Mapping[str, Any] | None = None
    bos_claims: tuple[Claim, ...] = ()  # each value is an id, or a spelling that has none
    eos_claims: tuple[Claim, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # the format's own, by its own keys


@dataclass(frozen=True, eq=False, repr=False)
class TokenizerSpec:
    vocabulary: Vocabulary
    model: Model
    library: Library = "tokenizers"
    normalizers: tuple[Normalizer, ...] = ()
    pre_tokenizers: tuple[PreTokenizer, ...] = ()
    added_tokens: tuple[AddedToken, ...] = ()
    framing: Framing = field(default_factory=Framing)
    chat_templates: Mapping[str, str] = field(default_factory=dict)  # "default", "tool_use", ...
    named_tokens: Mapping[str, str] = field(default_factory=dict)  # "bos_token": "<s>", ...
    provenance: Provenance = field(default_factory=Provenance)
    cannot_encode: str | None = None  # why, and the way out; all but encoding still works
    # Where a chat gets a SentencePiece model's dummy space, if not before every stretch of text.
    chat_prepend_scheme: Literal["first", "never"] | None = None
