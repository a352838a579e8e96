"""Normalizers and pre-tokenizers, as tokenizer.json writes them."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from msgspec import structs

from tokenseam import spec as data
from tokenseam.formats.patterns import GPT2, R50K
from tokenseam.formats.writers.spelling import in_dialect
from tokenseam.spec import PieceType, TokenizerSpec

Json = dict[str, Any]


def sequence(key: str, steps: list[Json]) -> Json | None:
    return {"type": "Sequence", key: steps} if len(steps) > 1 else next(iter(steps), None)


def written(steps: Iterable[data.Normalizer | data.PreTokenizer]) -> list[Json]:
    return list(map(_step, steps))


def _step(step: data.Normalizer | data.PreTokenizer) -> Json:
    match step:
        case data.UnicodeForm(form):
            return {"type": form}
        case data.Strip(left, right):
            return {"type": "Strip", "strip_left": left, "strip_right": right}
        case data.Prepend(text):
            return {"type": "Prepend", "prepend": text}
        case data.Precompiled(charsmap):
            return {"type": "Precompiled", "precompiled_charsmap": b64encode(charsmap).decode()}
        case data.ByteAlphabet():
            return {"type": "ByteLevel"}
    fields = {"type": type(step).__name__} | structs.asdict(step)
    if isinstance(pattern := fields.get("pattern"), str):
        fields["pattern"] = {"String": pattern}
    elif pattern:
        fields["pattern"] = {"Regex": in_dialect(pattern, "oniguruma")}
    if "behavior" in fields:
        fields["behavior"] = fields["behavior"].title().replace("_", "")
    return fields | ({"trim_offsets": False} if isinstance(step, data.ByteLevel) else {})


def normalizers(spec: TokenizerSpec) -> Iterator[data.Normalizer]:
    for step in spec.normalizers:
        if isinstance(step, data.SentencePieceNormalizer):
            yield from _sentencepiece(step, spec.library == "llama.cpp")
        else:
            yield step


def _sentencepiece(
    step: data.SentencePieceNormalizer, is_llama_cpp: bool
) -> Iterator[data.Normalizer]:
    if step.charsmap:
        from tokenseam.formats.writers.charsmap import steps_for

        yield from steps_for(step.charsmap)
    collapses = step.remove_extra_whitespaces
    adds_suffix = step.add_dummy_prefix and step.treat_whitespace_as_suffix
    adds_prefix = (step.add_dummy_prefix and not adds_suffix) or (is_llama_cpp and collapses)
    if adds_prefix:
        yield data.Prepend("▁" if step.escape_whitespaces and not collapses else " ")
    if collapses:
        last = "[ ▁]" if step.escape_whitespaces and not is_llama_cpp else " "
        yield data.Replace(data.Pattern(" {2,}"), " ")
        yield data.Replace(data.Pattern(rf"{last}+\z" + r"|\A " * (not adds_prefix)), "")
    if adds_suffix:
        yield data.Replace(data.Pattern(r"(?!\A)\z"), " ")
    if step.escape_whitespaces:
        yield data.Replace(" ", "▁")


def whole_pieces(spec: TokenizerSpec, names: list[str]) -> list[str]:
    """What sentencepiece's BPE and char models take whole. An added token would get a dummy space
    on the wrong side, so these are cut out as words, and words are looked up whole."""
    if spec.library != "sentencepiece" or not isinstance(
        spec.model, data.ScoreBPE | data.CharLevel
    ):
        return []
    types = spec.model.pieces.types
    return [names[n] for n, piece_type in enumerate(types) if piece_type == PieceType.USER_DEFINED]


def pre_tokenizers(spec: TokenizerSpec, names: list[str]) -> Iterator[data.PreTokenizer]:
    model, steps = spec.model, spec.pre_tokenizers
    is_marked = data.ByteAlphabet() in spec.normalizers
    is_marked |= any(isinstance(step, data.ByteLevel) for step in steps)
    if model.pieces.byte_level and not is_marked:
        last = getattr(steps[-1], "pattern", None) if steps else None
        is_gpt2 = isinstance(last, data.Pattern) and last.source in (GPT2, R50K)
        yield from steps[:-1] if is_gpt2 else steps
        yield data.ByteLevel(use_regex=is_gpt2)
        return
    yield from steps
    if whole := whole_pieces(spec, names):
        longest_first = sorted(whole, key=len, reverse=True)
        yield data.Split(data.Pattern("|".join(map(_escaped, longest_first))))
    elif isinstance(model, data.WordLevel) and spec.library == "sentencepiece":
        yield data.Split("▁", "merged_with_next")
    if (whole or isinstance(model, data.Unigram)) and (pairs := _pairs_to_cut(spec, names)):
        cuts = "|".join(f"{_escaped(first)}(?={_escaped(second)})" for first, second in pairs)
        yield data.Split(data.Pattern(cuts), "merged_with_previous")


def _escaped(text: str) -> str:
    return re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", text)


def _pairs_to_cut(spec: TokenizerSpec, names: list[str]) -> list[tuple[str, str]]:
    """In `tokenizers` a Unigram model, or a look-up of whole words, takes text for any piece, even
    <0x41> or </s>. This finds two neighbours in each that text may be cut between, at no cost."""
    typed = list(zip(names, spec.model.pieces.types, strict=False))
    spelling = (PieceType.NORMAL, PieceType.USER_DEFINED)
    texts = "\0".join([name for name, piece_type in typed if piece_type in spelling])
    is_mapped = any(getattr(step, "charsmap", b"") for step in spec.normalizers)
    reserved = (PieceType.BYTE, *[PieceType.CONTROL, PieceType.UNKNOWN] * is_mapped)
    has_fallback = getattr(spec.model, "byte_fallback", False)

    @cache
    def may_cut(pair: tuple[str, str]) -> bool:
        # Two unknown characters are one unknown token, unless they are cut apart.
        return "".join(pair) not in texts and (has_fallback or any(c in texts for c in pair))

    found = (next(filter(may_cut, pairwise(name)), None) for name, t in typed if t in reserved)
    return sorted({pair for pair in found if pair})
