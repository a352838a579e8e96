"""Writes a tiktoken rank file, and what `tiktoken.Encoding` must be given beside it."""

from binascii import b2a_base64
from itertools import pairwise
from typing import Final, NamedTuple

from tokenseam import spec as data
from tokenseam.errors import ConvertError
from tokenseam.formats.patterns import GPT2
from tokenseam.formats.writers.spelling import in_dialect
from tokenseam.spec import PieceType, TokenizerSpec

_WHOLE_TEXT: Final = r"[\s\S]+"
_IN_UTF8: Final = [*range(0xC0), *range(0xC2, 0xF5)]
_DIGIT_SPLITS: Final = (
    data.Digits(individual_digits=True),
    data.Split(data.Pattern(r"\p{N}", "llama.cpp")),
)
# GPT-2's pattern after each digit has been cut out.
_DIGITS_AND_GPT2: Final = GPT2.replace(r" ?\p{N}+", r"\p{N}").replace(r"(?!\S)", r"(?![^\s\p{N}])")


class Ranks(NamedTuple):
    content: bytes
    pattern: str
    special_tokens: dict[str, int]


def write_ranks(spec: TokenizerSpec) -> Ranks:
    pieces = spec.model.pieces
    if not (isinstance(spec.model, data.MergeBPE | data.RankBPE) and pieces.byte_level):
        raise ConvertError(
            "ranks can hold only BPE over bytes, and this model works on characters or is not BPE"
        )
    special = {token.content: token.id for token in spec.added_tokens if token.special}
    reserved = set(special.values())
    ranks = {
        token_id: pieces.data[start:stop]
        for token_id, (start, stop) in enumerate(pairwise(pieces.offsets[: len(pieces) + 1]))
        if start < stop and pieces.types[token_id] == PieceType.NORMAL and token_id not in reserved
    }
    single = {token[0] for token in ranks.values() if len(token) == 1}
    if missing := [byte for byte in _IN_UTF8 if byte not in single]:
        raise ConvertError(
            f"tiktoken panics at a byte that has no token, and here {missing[0]:02X} has none"
        )
    lines = [b"%s %d\n" % (b2a_base64(token, newline=False), n) for n, token in ranks.items()]
    return Ranks(b"".join(lines), _pattern(spec.pre_tokenizers), special)


def _pattern(steps: tuple[data.PreTokenizer, ...]) -> str:
    splits = [step for step in steps if not isinstance(step, data.ByteLevel) or step.use_regex]
    match splits:
        case []:
            return _WHOLE_TEXT
        case [data.ByteLevel()]:
            return GPT2
        case [data.Split(data.Pattern() as pattern)]:
            return in_dialect(pattern, "rust")
        case [first, second] if first in _DIGIT_SPLITS and _pattern((second,)) == GPT2:
            return _DIGITS_AND_GPT2
    names = ", then ".join(type(step).__name__ for step in splits)
    raise ConvertError(f"tiktoken splits text by one pattern, and this splits it by {names}")
