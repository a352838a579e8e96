"""Writes tokenizer.json."""

from collections.abc import Iterator
from typing import Any, Final

import msgspec

from tokenseam import spec as data
from tokenseam.errors import ConvertError
from tokenseam.formats.draft import numbers_of
from tokenseam.formats.writers import steps
from tokenseam.formats.writers.merges import merges_of
from tokenseam.formats.writers.spelling import merge_pairs, spellings, word_pieces
from tokenseam.formats.writers.steps import Json, sequence
from tokenseam.spec import PieceType, TokenizerSpec
from tokenseam.vocabulary import Kind

_NO_LIMIT: Final = 2**31 - 1
_NEVER_CHOSEN: Final = 100  # times the lowest score
_BYTE_LEVEL: Final = {"type": "ByteLevel", "add_prefix_space": True, "use_regex": True}


def write_tokenizer_json(spec: TokenizerSpec) -> bytes:
    model = spec.model
    is_respelled = isinstance(model, data.WordPiece) and model.word_start_prefix
    names = word_pieces(spec, model, "", "##") if is_respelled else spellings(spec)  # type: ignore[arg-type]
    pre_tokenizers = steps.written(steps.pre_tokenizers(spec, names))
    kinds = spec.vocabulary.kinds
    # What only llama.cpp takes for a control token, by its spelling, is text.
    added = [t for t in spec.added_tokens if not (t.special and kinds[t.id] == Kind.NORMAL)]
    if spec.library == "llama.cpp":
        for token_id in numbers_of(model.pieces.types, PieceType.UNUSED):
            names[token_id] = ""  # padding, which becomes a gap
    document = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": sorted(added, key=lambda token: token.id),
        "normalizer": sequence("normalizers", steps.written(steps.normalizers(spec))),
        "pre_tokenizer": sequence("pretokenizers", pre_tokenizers),
        "post_processor": _post_processor(spec, names),
        "decoder": _decoder(spec),
        "model": _model(spec, names, _own_size(spec, names)),
    }
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def _own_size(spec: TokenizerSpec, names: list[str]) -> int:
    """How many ids the model lists. `tokenizers` numbers added tokens on from the count of those,
    so after a gap they must be listed too."""
    added = {token.id for token in spec.added_tokens} - {getattr(spec.model, "unk_id", None)}
    types = spec.model.pieces.types.ljust(len(names), b"\0")
    used = len(names)
    while used and not names[used - 1]:
        used -= 1
    size = used
    while size - 1 in added and types[size - 1] != PieceType.NORMAL:
        size -= 1
    has_gap = any(not names[n] and types[n] != PieceType.NORMAL for n in range(size))
    return used if has_gap else size


def _model(spec: TokenizerSpec, names: list[str], size: int) -> Json:
    model = spec.model
    unk_id = getattr(model, "unk_id", None)
    unknown = None if unk_id is None else names[unk_id]
    byte_fallback = getattr(model, "byte_fallback", False)
    if isinstance(model, data.Unigram):
        scored = list(zip(names[:size], _scores(spec), strict=False))
        return {
            "type": "Unigram",
            "unk_id": unk_id,
            "vocab": scored,
            "byte_fallback": byte_fallback,
        }
    types = model.pieces.types.ljust(size, b"\0")
    vocab = {name: n for n, name in enumerate(names[:size]) if name or types[n] == PieceType.NORMAL}
    if isinstance(model, data.WordLevel):
        return {"type": "WordLevel", "unk_token": unknown or "", "vocab": vocab}
    if isinstance(model, data.WordPiece):
        limit = model.max_input_chars_per_word
        prefix = "##" if model.word_start_prefix else model.continuing_subword_prefix
        return {
            "type": "WordPiece",
            "unk_token": unknown or "",
            "continuing_subword_prefix": prefix,
            "max_input_chars_per_word": _NO_LIMIT if limit is None else limit,
            "vocab": vocab,
        }
    pairs = merge_pairs(names, _merges(spec, names))
    looks_up = isinstance(model, data.RankBPE) or bool(steps.whole_pieces(spec, names))
    return {
        "type": "BPE",
        "dropout": None,
        "unk_token": unknown,
        "continuing_subword_prefix": getattr(model, "continuing_subword_prefix", "") or None,
        "end_of_word_suffix": getattr(model, "end_of_word_suffix", "") or None,
        "fuse_unk": getattr(model, "fuse_unk", spec.library == "sentencepiece"),
        "byte_fallback": byte_fallback,
        "ignore_merges": getattr(model, "ignore_merges", looks_up),
        "vocab": vocab,
        "merges": pairs,
    }


def _merges(spec: TokenizerSpec, names: list[str]) -> Any:
    model = spec.model
    if isinstance(model, data.MergeBPE) and spec.library == "llama.cpp":
        # Of a repeated pair llama.cpp takes the first, and `tokenizers` the last.
        triples = zip(*(model.merges[side::3] for side in range(3)), strict=True)
        return [token for triple in dict.fromkeys(triples) for token in triple]
    if isinstance(model, data.MergeBPE | data.RankBPE | data.ScoreBPE):
        return merges_of(model)
    types = model.pieces.types
    longest = max((len(names[n]) for n, t in enumerate(types) if t == PieceType.NORMAL), default=0)
    if isinstance(model, data.CharLevel) or (isinstance(model, data.LongestMatch) and longest < 2):
        return []
    raise ConvertError(f"`tokenizers` has no model like this one, {type(model).__name__}")


def _scores(spec: TokenizerSpec) -> Iterator[float]:
    """`tokenizers` has no types of piece, so the scores must say which ones text can become."""
    pieces = spec.model.pieces
    typed = list(zip(pieces.types, pieces.scores or (), strict=False))
    lowest = min((score for t, score in typed if t == PieceType.NORMAL), default=-1.0)
    never = _NEVER_CHOSEN * min(lowest, -1.0)
    for token_id, (piece_type, score) in enumerate(typed):
        if piece_type == PieceType.USER_DEFINED:
            yield 0.1 * (len(pieces.spelling(token_id)) - 1) * (spec.library == "sentencepiece")
        else:
            yield score if piece_type == PieceType.NORMAL else never
    yield from [never] * (len(spec.vocabulary) - len(typed))


def _decoder(spec: TokenizerSpec) -> Any:
    if spec.provenance.format == "tokenizer.json":
        return spec.provenance.details.get("decoder")
    model = spec.model
    if isinstance(model, data.WordPiece):
        return {"type": "WordPiece", "prefix": "##", "cleanup": False}
    if model.pieces.byte_level:
        decoders = [_BYTE_LEVEL | {"trim_offsets": False}]
        if suffix := getattr(model, "end_of_word_suffix", ""):
            decoders.insert(0, {"type": "Replace", "pattern": {"String": suffix}, "content": "Ġ"})
        return sequence("decoders", decoders)
    decoders = steps.written([data.Replace("▁", " ")])
    decoders += [{"type": "ByteFallback"}] * getattr(model, "byte_fallback", False)
    decoders.append({"type": "Fuse"})
    if spec.vocabulary.dummy_space:
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return sequence("decoders", decoders)


def _post_processor(spec: TokenizerSpec, names: list[str]) -> Any:
    if spec.provenance.format == "tokenizer.json":
        return spec.provenance.details.get("post_processor")
    before, after = spec.framing.before, spec.framing.after
    processors = [
        _BYTE_LEVEL | {"add_prefix_space": trim.add_prefix_space, "trim_offsets": True}
        for trim in spec.framing.trims
    ]

    def framed(start: tuple[int, ...], text: str, type_id: int) -> list[Json]:
        sides = [
            [{"SpecialToken": {"id": names[n], "type_id": type_id}} for n in side]
            for side in (start, after)
        ]
        return [*sides[0], {"Sequence": {"id": text, "type_id": type_id}}, *sides[1]]

    if before or after:
        second_start = () if isinstance(spec.model, data.WordPiece) else before
        listed = {
            names[n]: {"id": names[n], "ids": [n], "tokens": [names[n]]} for n in before + after
        }
        processors.append(
            {
                "type": "TemplateProcessing",
                "single": framed(before, "A", 0),
                "pair": framed(before, "A", 0) + framed(second_start, "B", 1),
                "special_tokens": listed,
            }
        )
    return sequence("processors", processors)
