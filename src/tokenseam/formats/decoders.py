"""The bytes of each token of a tokenizer.json, worked out from its decoder.

A decoder is a program over a list of tokens. Most of its steps treat each token alone, and those
give the table. The others tidy the joined text: WordPiece's clean-up, CTC's dropping of repeats,
stripping spaces at the ends. Decoding here has no such pass but for the one dummy space.
"""

from math import prod
from time import monotonic
from typing import Any, NamedTuple

from tokenseam import spec
from tokenseam.errors import LimitError, LoadError
from tokenseam.formats.components import Component, flatten
from tokenseam.formats.table import Table, table_of

_SECONDS_TO_REPLACE = 20
_MAX_UNROLLED = 10_000  # the `regex` library writes out each count


class Decoded(NamedTuple):
    texts: Table
    byte_tokens: dict[int, bytes]
    dummy_space: bool


def decode_pieces(
    decoder: Any,
    spellings: Table,
    raw: Table | None,
    model: spec.Model,
    steps: tuple[spec.Normalizer | spec.PreTokenizer, ...],
) -> Decoded:
    """`raw` is `spellings` out of GPT-2's alphabet, if the model works in it."""
    decoders = flatten(decoder or _inverse(model, steps), "decoder", "decoders")
    texts = spellings
    byte_tokens: dict[int, bytes] = {}
    is_joined = is_spaced = False
    suffix = getattr(model, "end_of_word_suffix", "")
    for step in decoders:
        match step.type:
            case "ByteLevel":
                texts = raw if raw and texts is spellings else texts.out_of_alphabet()[0]
                is_joined = True
            case "Fuse":
                is_joined = True
            case "ByteFallback":
                byte_tokens = texts.byte_tokens()
            case "Metaspace":
                texts = texts.replaced(step.character("replacement").encode(), b" ")
            case "Replace":
                texts = _replaced(texts, step, is_joined)
            case "Strip":
                texts = _stripped(texts, step, is_joined)
            case "WordPiece" if not is_joined:
                texts, is_spaced = texts.spaced(step.get("prefix", str).encode()), True
            case "BPEDecoder":
                suffix = step.get("suffix", str)
            case "CTC":
                for key, new in (("pad_token", b""), ("word_delimiter_token", b" ")):
                    old = step.get(key, str).encode()
                    if old and (not new or step.get("cleanup", bool, True)):
                        texts = texts.replaced(old, new)
            case "WordPiece":
                pass  # it leaves its first token as it is, and the joined text is its only one
            case _:
                raise step.unknown()
    if suffix:
        texts = texts.replaced(suffix.encode(), b" ")
    if not decoders and any(map(_drops_spaces, steps)):
        texts, is_spaced = texts.spaced(), True
    return Decoded(texts, byte_tokens, is_spaced or any(map(_adds_space, steps)))


def _inverse(model: spec.Model, steps: tuple[Any, ...]) -> dict[str, Any]:
    """For a file with no decoder: the one that undoes its own marks for bytes and spaces."""
    decoders: list[dict[str, Any]] = []
    for step in reversed(steps):
        match step:
            case spec.ByteLevel() | spec.ByteAlphabet():
                decoders.append({"type": "ByteLevel"})
            case spec.Metaspace(mark) | spec.Replace(" ", mark) if len(mark) == 1:
                decoders.append({"type": "Metaspace", "replacement": mark})
    if getattr(model, "byte_fallback", False):
        decoders.append({"type": "ByteFallback"})
    if prefix := getattr(model, "continuing_subword_prefix", ""):
        decoders.insert(0, {"type": "WordPiece", "prefix": prefix})
    elif suffix := getattr(model, "end_of_word_suffix", ""):
        decoders.append({"type": "BPEDecoder", "suffix": suffix})
    return {"type": "Sequence", "decoders": decoders}


def _drops_spaces(step: Any) -> bool:
    if isinstance(step, spec.Split):
        return step.behavior == "removed"
    return isinstance(step, spec.Whitespace | spec.WhitespaceSplit | spec.BertPreTokenizer)


def _adds_space(step: Any) -> bool:
    match step:
        case spec.Prepend(text) | spec.Replace(spec.Pattern("^" | r"\A"), text):
            return text in (" ", "▁", "Ġ")
        case spec.Metaspace():
            return step.prepend_scheme != "never"
        case spec.ByteLevel():
            return step.add_prefix_space
    return False


def _replaced(texts: Table, step: Component, is_joined: bool) -> Table:
    pattern, content = step.pattern(), step.get("content", str)
    if isinstance(pattern, str) and (len(pattern) == 1 or (pattern and not is_joined)):
        return texts.replaced(pattern.encode(), content.encode())
    if is_joined or isinstance(pattern, str):
        raise LoadError(
            f"{step.place} replaces text across tokens, so a token has no bytes of its own; "
            "put it before the step that joins them, or remove it"
        )
    import regex

    counts = regex.findall(r"\{\s*0*([1-9][0-9]{0,9})", pattern.source)
    if prod(map(int, counts[:1000])) > _MAX_UNROLLED or len(counts) > 1000:
        raise LimitError(f"the counts in {step.place}.pattern multiply to over {_MAX_UNROLLED:,}")
    try:
        compiled = regex.compile(pattern.source, regex.MULTILINE)
        template = content.replace("\\", r"\\")
        deadline = monotonic() + _SECONDS_TO_REPLACE
        joined = [
            compiled.sub(template, text.decode(), timeout=max(deadline - monotonic(), 0)).encode()
            for text in texts.to_list()
        ]
    except (regex.error, TimeoutError) as error:
        raise LoadError(f"{step.place}.pattern cannot be run: {error}") from None
    return table_of(joined)


def _stripped(texts: Table, step: Component, is_joined: bool) -> Table:
    mark = step.character("content").encode()
    start, stop = step.get("start", int), step.get("stop", int)
    if is_joined and mark != b" " and (start or stop):
        raise LoadError(f"{step.place} strips the whole text, which is honoured only for a space")
    if is_joined:
        return texts
    stripped = []
    for text in texts.to_list():
        for _ in range(min(start, len(text))):
            text = text.removeprefix(mark)
        for _ in range(min(stop, len(text))):
            text = text.removesuffix(mark)
        stripped.append(text)
    return table_of(stripped)
