"""tokenizer.json, the format of the `tokenizers` library."""

from array import array
from collections.abc import Mapping
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import replace

from tokenseam import spec
from tokenseam.errors import LoadError
from tokenseam.formats import components
from tokenseam.formats.components import Component
from tokenseam.formats.decoders import decode_pieces
from tokenseam.formats.draft import Draft, in_id_order, pieces_of
from tokenseam.formats.files import parse_json
from tokenseam.formats.json_scan import scan_ids, scan_merges, scan_scores
from tokenseam.formats.table import Table
from tokenseam.vocabulary import Kind


class Document(Struct):
    """A tokenizer.json, with its big values left unread."""

    model: dict[str, Raw]
    added_tokens: list[spec.AddedToken] | None = None
    normalizer: Any = None
    pre_tokenizer: Any = None
    post_processor: Any = None
    decoder: Any = None
    truncation: dict[str, Any] | None = None
    padding: dict[str, Any] | None = None
    version: str = "1.0"


def read_tokenizer_json(document: Document, halves: Table | None = None) -> Draft:
    """`halves` are the merges, if they come from a file of their own."""
    if document.version != "1.0":
        raise LoadError(f"version is {document.version!r}, and only 1.0 is defined")
    normalizers = tuple(components.read_normalizers(document.normalizer))
    pre_tokenizers = tuple(components.read_pre_tokenizers(document.pre_tokenizer))
    steps = (*normalizers, *pre_tokenizers)
    settings = _model_settings(document.model, halves is not None)
    spellings, types, scores = _read_vocabulary(document.model, settings.type)
    raw = None
    pieces = pieces_of(spellings, types, scores)
    if _ends_in_alphabet(steps):
        raw, outside = spellings.out_of_alphabet()
        reachable = bytearray(types)
        for token_id in outside:
            reachable[token_id] = spec.PieceType.ABSENT
        pieces = pieces_of(raw, bytes(reachable), scores, byte_level=True)
    if settings.type == "BPE" and halves is None:
        halves = scan_merges(document.model.get("merges", b""), "model.merges")
    model = _read_model(settings, pieces, spellings, halves)

    decoded = decode_pieces(document.decoder, spellings, raw, model, steps)
    draft = Draft("tokenizer.json", "tokenizers", model, spellings, decoded.texts, types)
    draft.normalizers, draft.pre_tokenizers = normalizers, pre_tokenizers
    draft.dummy_space = decoded.dummy_space
    for token_id, byte in decoded.byte_tokens.items():
        draft.set_token(token_id, byte, Kind.BYTE)
    unk_id = getattr(model, "unk_id", None)
    if unk_id is not None:
        draft.set_token(unk_id, spellings[unk_id], Kind.UNKNOWN)
        draft.name_token("unk_token", unk_id)
    _add_tokens(draft, document.added_tokens or [], types.count(spec.PieceType.NORMAL))

    draft.is_framed = True
    draft.framing = components.read_framing(document.post_processor)
    for token_id in draft.framing.before + draft.framing.after:
        if not draft.has(token_id):
            raise LoadError(f"post_processor adds id {token_id}, which has no token")
    draft.truncation, draft.padding = document.truncation, document.padding
    draft.details |= {"decoder": document.decoder, "post_processor": document.post_processor}
    if settings.fields.get("dropout"):
        draft.cannot_encode = (
            "model.dropout makes encoding random, which is not supported; "
            "set it to null in tokenizer.json"
        )
    return draft


def _ends_in_alphabet(steps: tuple[spec.Normalizer | spec.PreTokenizer, ...]) -> bool:
    """Whether the last step that writes characters is one that writes GPT-2's alphabet."""
    for step in reversed(steps):
        if isinstance(step, spec.ByteLevel | spec.ByteAlphabet):
            return True
        if isinstance(step, spec.Metaspace | spec.Normalizer):
            break
    return False


def _model_settings(model: Mapping[str, Raw], has_merges: bool) -> Component:
    fields = {
        key: parse_json(value, place=f"model.{key}")
        for key, value in model.items()
        if key not in ("vocab", "merges")
    }
    settings = Component(fields, "model")
    if "vocab" not in model:
        raise LoadError("model.vocab is missing")
    if not settings.type:
        if has_merges or "merges" in model:
            settings.type = "BPE"
        elif memoryview(model["vocab"])[0] == ord("["):
            settings.type = "Unigram"
        else:
            settings.type = "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"
    return settings


def _read_vocabulary(
    model: Mapping[str, Raw], model_type: str
) -> tuple[Table, bytes, "array[float] | None"]:
    scores = None
    if model_type == "Unigram":
        spellings, scores = scan_scores(model["vocab"], "model.vocab")
        types = bytes([spec.PieceType.NORMAL]) * len(spellings)
    else:
        spellings, types = in_id_order(*scan_ids(model["vocab"], "model.vocab"), "model.vocab")
    if (token_id := spellings.first_ill_formed()) is not None:
        raise LoadError(f"token {token_id} of model.vocab is not UTF-8")
    return spellings, types, scores


def _read_model(
    settings: Component, pieces: spec.Pieces, spellings: Table, halves: Table | None
) -> spec.Model:
    byte_fallback = settings.get("byte_fallback", bool, False)
    if settings.type == "Unigram":
        unk_id = settings.get("unk_id", int, None)
        if unk_id is not None and not 0 <= unk_id < len(pieces):
            raise LoadError(f"model.unk_id is {unk_id}, which has no token")
        return spec.Unigram(pieces, unk_id, byte_fallback)
    unk_id = spellings.find(settings.get("unk_token", str, "").encode())
    if settings.type == "WordLevel":
        return spec.WordLevel(pieces, unk_id)
    if settings.type == "WordPiece":
        longest = settings.get("max_input_chars_per_word", int, 100)
        prefix = settings.get("continuing_subword_prefix", str, "##")
        return spec.WordPiece(pieces, unk_id, prefix, min(max(longest, 0), 2**31 - 1))
    if settings.type != "BPE" or halves is None:
        raise settings.unknown()
    prefix = settings.get("continuing_subword_prefix", str, "")
    merges, left_out = spellings.merges(halves, len(prefix.encode()))
    if left_out:
        left, right = (halves[2 * left_out[0] + side].decode(errors="replace") for side in (0, 1))
        raise LoadError(
            f"merge {left_out[0]} joins {left!r} and {right!r}, but the vocabulary lacks one of "
            "them or their result; the merges may belong to another vocabulary"
        )
    return spec.MergeBPE(
        pieces,
        merges,
        unk_id,
        settings.get("fuse_unk", bool, False),
        byte_fallback,
        settings.get("ignore_merges", bool, False),
        prefix,
        settings.get("end_of_word_suffix", str, ""),
    )


def _add_tokens(draft: Draft, tokens: list[spec.AddedToken], model_size: int) -> None:
    """`tokenizers` ignores the ids that are written: a new token takes the next id in turn."""
    next_id = model_size
    for number, token in enumerate(tokens):
        if not token.content:
            continue
        token_id = draft.find(token.content)
        if token_id is None:
            token_id = next_id
            next_id += 1
            if draft.has(token_id):
                raise LoadError(
                    f"added_tokens[{number}], {token.content!r}, gets id {token_id} in "
                    "`tokenizers`, which another token has, as model.vocab has gaps in its ids; "
                    "list it in model.vocab too"
                )
        if token_id != token.id:
            draft.details.setdefault("renumbered", {})[token.content] = token.id
            token = replace(token, id=token_id)
        draft.add(token)
