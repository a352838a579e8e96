"""How files spell tokens, and how regex dialects spell the same pattern."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Final

from tokenseam.errors import ConvertError
from tokenseam.spec import Pattern, PieceType, TokenizerSpec, WordPiece

_PRINTABLE: Final = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_SHIFTED: Final = sorted({*range(256)} - _PRINTABLE)
_LETTERS: Final = "".join(
    chr(byte if byte in _PRINTABLE else 256 + _SHIFTED.index(byte)) for byte in range(256)
)
_REGEX_PART: Final = re.compile(
    r"\\[pPxu]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|\[[^\]]*\]|[^\]])*\]|\{\d*,?\d*\}\+?|.", re.DOTALL
)
# Oniguruma's anchors are those of a line.
_ANCHORS: Final = {"oniguruma": {"^": r"\A", "$": r"\z"}, "rust": {"^": "(?m:^)", "$": "(?m:$)"}}


def spellings(spec: TokenizerSpec) -> list[str]:
    """Each id as a file's vocabulary has it: GPT-2's letters for bytes, or `▁the`, or `##ing`."""
    pieces, vocabulary = spec.model.pieces, spec.vocabulary
    bounds = list(pairwise(pieces.offsets[: len(pieces) + 1]))
    if pieces.byte_level:
        letters = pieces.data.decode("latin-1").translate(_LETTERS)
        found = [letters[start:stop] for start, stop in bounds]
    else:
        found = [_text(pieces.data[start:stop], n) for n, (start, stop) in enumerate(bounds)]
    found += [""] * (len(vocabulary) - len(found))
    for token_id, piece_type in enumerate(pieces.types.ljust(len(found), b"\0")):
        if piece_type == PieceType.ABSENT:
            start, stop = vocabulary.offsets[token_id : token_id + 2]
            found[token_id] = _text(vocabulary.data[start:stop], token_id)
    # An added token that is also a piece of text keeps the piece's spelling.
    for token in spec.added_tokens:
        if token.special or pieces.types[token.id : token.id + 1] != bytes([PieceType.NORMAL]):
            found[token.id] = token.content
    return found


def _text(data: bytes, token_id: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise ConvertError(
            f"the file spells token {token_id} in bytes that are not UTF-8"
        ) from None


def word_pieces(spec: TokenizerSpec, model: WordPiece, start: str, inside: str) -> list[str]:
    """`spellings`, with the marks that another format has for the start and inside of a word."""
    old_start, old_inside = model.word_start_prefix, model.continuing_subword_prefix
    literal = {token.id for token in spec.added_tokens} | {model.unk_id}

    def respelled(piece: str) -> str:
        if piece.startswith(old_inside) if old_inside else not piece.startswith(old_start):
            return inside + piece.removeprefix(old_inside)
        return start + piece.removeprefix(old_start)

    return [
        piece if token_id in literal or not piece else respelled(piece)
        for token_id, piece in enumerate(spellings(spec))
    ]


def merge_pairs(names: list[str], merges: Sequence[int]) -> list[tuple[str, str]]:
    lefts, rights = (map(names.__getitem__, merges[side::3]) for side in (0, 1))
    return list(zip(lefts, rights, strict=True))


def in_dialect(pattern: Pattern, dialect: str) -> str:
    """Respells what Oniguruma and Rust read differently: anchors, and a `+` after a count."""
    if pattern.dialect in (dialect, "llama.cpp"):
        return pattern.source
    parts: list[str] = []
    opened: list[int] = []
    atom = 0  # where in `parts` the last thing that can be repeated starts
    for part in _REGEX_PART.findall(pattern.source):
        if part[0] == "{" and part.endswith("}+"):
            body = "".join(parts[atom:]) + part[:-1]
            parts[atom:] = [f"(?>{body})" if dialect == "oniguruma" else f"(?:{body})+"]
            continue
        if part == "(":
            opened.append(len(parts))
        atom = opened.pop() if part == ")" and opened else len(parts)
        parts.append(_ANCHORS[dialect].get(part, part))
    return "".join(parts)
