"""Writes a GGUF file that holds a vocabulary and no tensors, as llama.cpp's converter can."""

import struct
import sys
from array import array
from collections.abc import Iterator
from typing import Any, Final

from tokenseam import spec as data
from tokenseam.errors import ConvertError
from tokenseam.formats import gguf_special
from tokenseam.formats.draft import numbers_of
from tokenseam.formats.gguf_splits import RULES
from tokenseam.formats.writers.merges import merges_of
from tokenseam.formats.writers.spelling import merge_pairs, spellings, word_pieces
from tokenseam.spec import PieceType, TokenizerSpec
from tokenseam.vocabulary import Kind

_PREFIX: Final = "tokenizer.ggml."
_NAME: Final = "vocabulary"
_ALIGNMENT: Final = 32
_ARRAY_TYPES: Final = {"B": 0, "i": 5, "f": 6}
_ROLES: Final = {"unk": "unknown", "pad": "padding", "sep": "seperator", "mask": "mask"}
_TYPE_OF_KIND: Final = bytes(
    {
        Kind.BYTE: PieceType.BYTE,
        Kind.ADDED: PieceType.USER_DEFINED,
        Kind.MARKER: PieceType.USER_DEFINED,
        Kind.UNKNOWN: PieceType.UNKNOWN,
        Kind.CONTROL: PieceType.CONTROL,
        Kind.MISSING: PieceType.UNUSED,
    }.get(kind, PieceType.NORMAL)  # type: ignore[call-overload]
    for kind in range(256)
)
# No key says that a token takes in the spaces beside it. llama.cpp goes by these names for that.
_STRIPPING_MODELS: Final = (
    ("phi-3", "phi3"),
    ("modern-bert", "modern-bert"),
    (_NAME, "jina-bert-v3"),
)
_NEEDED_BY_PHI_3: Final = {"</s>", "<unk>", "<s>", "<|endoftext|>"}
_MOST_USED: Final = ("gpt-2", "llama-bpe", "qwen2", "dbrx", "smollm", "gpt-4o", "tekken")
# The llama.cpp of llama-cpp-python 0.3.35 refuses these, so a file gets one only if it had it.
_TOO_NEW: Final = frozenset(
    "glm5 k2-horizon domyn-edge ufakzeka hy_v4 spark2_5 flint inkling2 tekken-num3 zonos3 "  # noqa: SIM905
    "nemotron-3.5-embed domyn-small mmbert soprano".split()
)


def pre_tokenizer_names(spec: TokenizerSpec) -> list[str]:
    """A name for each way of splitting that could suit the model; none, if it takes no name."""
    if own := spec.provenance.details.get("pre_tokenizer"):
        return [own]
    model = spec.model
    if not (isinstance(model, data.MergeBPE | data.RankBPE) and model.pieces.byte_level):
        return []
    return byte_level_names()


def byte_level_names() -> list[str]:
    """One for each set of rules, the most used first."""
    names: dict[Any, str] = {}
    for name in (*_MOST_USED, *RULES):
        if RULES[name].alphabet == "bytes" and name not in _TOO_NEW and name != "default":
            names.setdefault(RULES[name], name)
    return list(names.values())


def write_gguf(spec: TokenizerSpec, pre_tokenizer: str | None) -> bytes:
    keys = _model(spec, pre_tokenizer)
    names = keys["tokens"]
    types = bytearray(spec.vocabulary.kinds.translate(_TYPE_OF_KIND))
    for token in spec.added_tokens:
        if token.special and types[token.id] == PieceType.NORMAL and spec.library != "llama.cpp":
            types[token.id] = PieceType.CONTROL
        if types[token.id] != PieceType.NORMAL:
            names[token.id] = token.content
    for token_id in numbers_of(types, PieceType.USER_DEFINED):
        # llama.cpp reads and writes such a token as it is, as with Gemma's runs of spaces.
        spaced = names[token_id].replace("▁", " ")
        if spaced.encode() == spec.vocabulary.token_bytes(token_id):
            names[token_id] = spaced
    for token_id, name in enumerate(names):
        if not name or spec.model.pieces.types[token_id : token_id + 1] == bytes(
            [PieceType.UNUSED]
        ):
            names[token_id], types[token_id] = name or f"[PAD{token_id}]", PieceType.UNUSED
    ids = {name: token_id for token_id, name in enumerate(names)}
    if len(ids) < len(names):
        first = next(n for n, name in enumerate(names) if ids[name] != n)
        raise ConvertError(
            f"llama.cpp aborts on two tokens with one spelling, and ids {first} and "
            f"{ids[names[first]]} are both {names[first][:60]!r}"
        )
    keys["token_type"] = array("i", iter(types))
    keys |= _roles(spec, ids, keys["model"], pre_tokenizer or "")
    name, architecture = _identity(spec, ids, keys["model"], pre_tokenizer or "")
    metadata: dict[str, Any] = {"general.architecture": architecture, "general.name": name}
    metadata |= {_PREFIX + key: value for key, value in keys.items()}
    for template_name, template in spec.chat_templates.items():
        ending = "" if template_name == "default" else "." + template_name
        metadata["tokenizer.chat_template" + ending] = template
    if others := [name for name in spec.chat_templates if name != "default"]:
        metadata["tokenizer.chat_templates"] = others
    parts = [b"GGUF", struct.pack("<IQQ", 3, 0, len(metadata))]
    for key, value in metadata.items():
        parts += [_strings([key]), _typed(value)]
    content = b"".join(parts)
    return content + bytes(-len(content) % _ALIGNMENT)


def _strings(texts: list[str]) -> bytes:
    encoded = list(map(str.encode, texts))
    lengths = {size: struct.pack("<Q", size) for size in set(map(len, encoded))}
    return b"".join([lengths[len(text)] + text for text in encoded])


def _typed(value: Any) -> bytes:
    if isinstance(value, str):
        return struct.pack("<I", 8) + _strings([value])
    if isinstance(value, bool):
        return struct.pack("<I?", 7, value)
    if isinstance(value, int):
        return struct.pack("<II", 4, value)
    if isinstance(value, list):
        return struct.pack("<IIQ", 9, 8, len(value)) + _strings(value)
    if sys.byteorder == "big":
        value.byteswap()
    return struct.pack("<IIQ", 9, _ARRAY_TYPES[value.typecode], len(value)) + bytes(value)


def _model(spec: TokenizerSpec, pre_tokenizer: str | None) -> dict[str, Any]:
    model, details = spec.model, spec.provenance.details
    own_model = details.get(_PREFIX + "model")
    if pre_tokenizer and isinstance(model, data.MergeBPE | data.RankBPE):
        names = spellings(spec)
        merges = list(map(" ".join, merge_pairs(names, merges_of(model))))
        kept = {
            key: details[_PREFIX + key]
            for key in ("metaspace.prepend_scheme", "normalizer.lowercase")
            if _PREFIX + key in details
        }
        bpe = {"model": own_model or "gpt2", "pre": pre_tokenizer}
        return bpe | {"tokens": names, "merges": merges} | kept
    if isinstance(model, data.WordPiece):
        step = next((s for s in spec.normalizers if isinstance(s, data.BertNormalizer)), None)
        return {
            "model": "bert",
            "tokens": word_pieces(spec, model, "▁", ""),
            "normalizer.lowercase": bool(step and step.lowercase),
            "normalizer.strip_accents": bool(step and step.strip_accents),
        }
    if isinstance(model, data.LongestMatch):
        tokens = map(model.pieces.spelling, range(len(model.pieces)))
        names = [text.decode("latin-1").encode("unicode_escape").decode() for text in tokens]
        return {"model": "rwkv", "tokens": names + [""] * (len(spec.vocabulary) - len(names))}
    keys = {"tokens": spellings(spec), "scores": _scores(spec)}
    if isinstance(model, data.Plamo2):
        return {"model": own_model} | keys
    keys["add_space_prefix"] = spec.vocabulary.dummy_space
    if isinstance(model, data.Unigram) and not model.pieces.byte_level:
        return {"model": "t5"} | keys | dict(_unigram_steps(spec))
    if not isinstance(model, data.MergeBPE | data.ScoreBPE | data.CharLevel):
        raise ConvertError(f"llama.cpp has no model like this one, {type(model).__name__}")
    if not model.byte_fallback or Kind.BYTE not in spec.vocabulary.kinds:
        raise ConvertError(
            "llama.cpp's BPE over characters spells what it lacks as byte tokens, and fails "
            "without them; this model has no byte fallback"
        )
    return {"model": "llama"} | keys


def _scores(spec: TokenizerSpec) -> "array[float]":
    model, size = spec.model, len(spec.vocabulary)
    if not isinstance(model, data.MergeBPE):
        scores = array("f", model.pieces.scores or ())
        return scores + array("f", [0.0]) * (size - len(scores))
    made = model.merges[2::3]
    scores = array("f", [-len(made)]) * size
    for rank in reversed(range(len(made))):
        scores[made[rank]] = -rank
    return scores


def _unigram_steps(spec: TokenizerSpec) -> Iterator[tuple[str, Any]]:
    collapses = data.WhitespaceSplit() in spec.pre_tokenizers
    for step in spec.normalizers:
        if charsmap := getattr(step, "charsmap", b""):
            yield "precompiled_charsmap", array("B", charsmap)
        if isinstance(step, data.Replace) and isinstance(step.pattern, data.Pattern):
            collapses |= " " in step.pattern.source or r"\s" in step.pattern.source
        collapses |= getattr(step, "remove_extra_whitespaces", False)
    if spec.provenance.details.get(_PREFIX + "normalizer.nfc"):
        yield "normalizer.nfc", True
    yield "remove_extra_whitespaces", collapses


def _roles(spec: TokenizerSpec, ids: dict[str, int], model: str, pre: str) -> dict[str, Any]:
    vocabulary, before, after = spec.vocabulary, spec.framing.before, spec.framing.after
    named = {name.removesuffix("_token"): ids.get(text) for name, text in spec.named_tokens.items()}
    roles = {role: named.get(name) for name, role in _ROLES.items()}
    if (unk_id := getattr(spec.model, "unk_id", None)) is not None:
        roles["unknown"] = unk_id
    roles["bos"] = before[0] if before else vocabulary.bos_id
    if model == "bert":
        if not (before and after):
            raise ConvertError("llama.cpp's WordPiece puts tokens around a text, and this does not")
        roles["seperator"] = after[-1]
        if roles["bos"] == 101 and vocabulary.bos_id is None:
            del roles["bos"]  # [CLS] is where llama.cpp expects it, and is no BOS
        after = ()

    # There are three keys for end tokens, but those that llama.cpp knows by spelling need none.
    known = gguf_special.settle_types(bytearray(len(ids)), ids.get, {}, pre)
    first = after[-1] if after else named.get("eos")
    ends = sorted(vocabulary.eos_ids | {*after[-1:]}, key=lambda n: (n != first, n in known, n))
    ends[1:] = [token_id for token_id in ends[1:] if token_id not in known]
    roles |= zip(("eos", "eot", "eom"), ends, strict=False)
    if model == "gpt2":
        # Without these keys llama.cpp takes id 11, which is a comma in most vocabularies.
        control = vocabulary.kinds.find(Kind.CONTROL)
        stand_in = roles.setdefault("eos", min(known, default=None if control < 0 else control))
        roles["bos"] = stand_in if roles["bos"] is None else roles["bos"]
    keys = {f"{role}_token_id": n for role, n in roles.items() if n is not None}
    for key, value in spec.provenance.details.items():
        if key.startswith(_PREFIX) and key.endswith("_token_id") and value in range(len(ids)):
            keys.setdefault(key.removeprefix(_PREFIX), value)
    return keys | {"add_bos_token": bool(before), "add_eos_token": bool(after)}


def _identity(spec: TokenizerSpec, ids: dict[str, int], model: str, pre: str) -> tuple[str, str]:
    """The model's name and architecture."""
    plain = _NAME, {"gpt2": "gpt2", "bert": "bert", "t5": "t5", "rwkv": "rwkv6"}.get(model, "llama")

    def misses(identity: tuple[str, str]) -> int:
        if identity[0] == "phi-3" and not ids.keys() >= _NEEDED_BY_PHI_3:
            return len(ids)
        return sum(
            gguf_special.strips(token.content, *identity, pre) != (token.lstrip, token.rstrip)
            for token in spec.added_tokens
        )

    return min((plain, *_STRIPPING_MODELS), key=misses)
