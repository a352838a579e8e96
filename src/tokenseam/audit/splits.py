"""Whether a tokenizer splits text as it was trained to, and which of llama.cpp's names does.

A token is learned within a word. So the pre-tokenizer that it was learned with leaves it whole, and
one that cuts many tokens apart is another's.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

import numpy as np
from numpy.typing import NDArray

from tokenseam import spec as data
from tokenseam.audit.display import counted, quoted
from tokenseam.audit.findings import Finding, first_ids, named, spelled
from tokenseam.audit.probes import split_samples
from tokenseam.audit.variants import encoded, strings, utf8_or_bytes, words_alone
from tokenseam.formats.gguf_splits import RULES
from tokenseam.formats.writers.gguf import byte_level_names
from tokenseam.spec import TokenizerSpec
from tokenseam.tokenizer import Tokenizer
from tokenseam.vocabulary import Kind

_MOST_TRIED: Final = 3
_SAMPLE: Final = 3000
_MANY_CUT: Final = 20
_FAR_BETTER: Final = 10
_RESTORE: Final = "Restore pre_tokenizer and normalizer from the original tokenizer.json."


def with_rules(spec: TokenizerSpec, name: str) -> TokenizerSpec:
    rules = RULES[name]
    steps = {"normalizers": rules.normalizers, "pre_tokenizers": rules.pre_tokenizers()}
    return replace(spec, library="llama.cpp", cannot_encode=None, **steps)  # type: ignore[arg-type]


def word_counts(spec: TokenizerSpec, texts: list[str]) -> NDArray[np.int64]:
    return np.diff(encoded(words_alone(spec), texts)[1])


def closest_names(spec: TokenizerSpec, names: list[str]) -> list[str]:
    """Those of `names` that cut sample texts most nearly as `spec` does, the best first."""
    if len(names) < 2:
        return names
    texts = split_samples()
    wanted = word_counts(replace(spec, normalizers=()), texts)
    misses: dict[object, int] = {}
    for name in names:
        if RULES[name].splits not in misses:
            counts = word_counts(with_rules(spec, name), texts)
            misses[RULES[name].splits] = int(np.count_nonzero(counts != wanted))
            if not misses[RULES[name].splits]:
                break
    fewest = min(misses.values())
    best = [name for name in names if misses.get(RULES[name].splits) == fewest]
    if (looks_up := getattr(spec.model, "ignore_merges", None)) is not None:
        best.sort(key=lambda name: RULES[name].ignore_merges != looks_up)
    return best[:_MOST_TRIED]


def is_unnamed(spec: TokenizerSpec) -> bool:
    """Whether it is a GGUF file that needs a pre-tokenizer's name, and has no real one."""
    name = spec.provenance.details.get("pre_tokenizer")
    return name is not None and (name == "default" or name not in RULES)


def check_splits(spec: TokenizerSpec) -> Iterator[Finding]:
    table = spec.vocabulary
    texts = {
        token_id: text
        for token_id, token in enumerate(map(utf8_or_bytes, strings(table)))
        if table.kinds[token_id] == Kind.NORMAL
        and isinstance(token, str)
        and len(text := token.removeprefix(" " * table.dummy_space)) > 1
    }
    # Makers add words of other scripts after training, which their own pattern may well cut.
    plain = {token_id: text for token_id, text in texts.items() if text.isascii()}
    if is_unnamed(spec):
        yield _wrong_name(spec, plain, _cut(with_rules(spec, "default"), plain))  # type: ignore[misc]
        return
    if cause := _lacks_step(spec, texts):
        ids = Tokenizer(replace(spec, cannot_encode=None)).encode("a a", False, errors="ignore")
        example = f'"a a" encodes as {spelled(table, ids)}'
        message = f"a pre-tokenizer is missing: {cause}"
        yield Finding("missing-pre-tokenizer", "fault", message, example, _RESTORE, text="a a")
    cut = _cut(spec, texts) if spec.pre_tokenizers else []
    telling = [token_id for token_id in cut if token_id in plain]
    is_suspect = "pre_tokenizer" in spec.provenance.details and len(telling) >= _MANY_CUT
    if is_suspect and (finding := _wrong_name(spec, plain, telling)):
        yield finding
    elif cut:
        token_id = min(cut, key=lambda n: len(texts[n]))
        yield Finding(
            "cut-tokens",
            "note",
            f"the pre-tokenizer cuts the text of {counted(len(cut), 'token')} into several words",
            f"token {named(table, token_id)}",
            "A few are usual. If they are common words, compare the pattern with the original's.",
            len(cut),
            texts[token_id],
            first_ids(cut),
        )


def _cut(spec: TokenizerSpec, texts: dict[int, str]) -> list[int]:
    """The tokens whose text is several words."""
    ids = np.array([*texts], np.int64)[word_counts(spec, [*texts.values()]) > 1].tolist()
    # White space is cut by what follows it, so alone it shows nothing.
    return [token_id for token_id in ids if texts[token_id].strip()]


def _lacks_step(spec: TokenizerSpec, texts: dict[int, str]) -> str | None:
    model, steps = spec.model, spec.pre_tokenizers
    if spec.library != "tokenizers":
        return None
    splits = any(not isinstance(step, data.ByteLevel) or step.use_regex for step in steps)
    if isinstance(model, data.WordPiece | data.WordLevel):
        return None if splits else "the whole text is taken as one word"
    letters = model.pieces.data
    if not model.pieces.byte_level and letters.count("Ġ".encode()) > len(model.pieces) / 10:
        return "the tokens are spelled for ByteLevel, and no step turns text into its letters"
    rewrites = any(getattr(step, "replacement", "") for step in steps) or any(
        getattr(step, "content", "") == "▁" for step in spec.normalizers
    )
    if not rewrites and letters.count("▁".encode()) > len(model.pieces) / 10:
        return "the tokens spell a space as ▁, and no step replaces it"
    spaced = sum(text[0] == " " for text in texts.values())
    spanning = sum(" " in text.strip() for text in texts.values())
    if model.pieces.byte_level and not splits and spanning < spaced / 100:
        return "the tokens were learned within words, and nothing splits text into words"
    return None


def _fitting(spec: TokenizerSpec, texts: dict[int, str], cut: list[int]) -> list[str]:
    """The names that leave nearly all tokens whole. A lax pattern always does, so the one that
    cuts other text the most comes first, and of about equal ones the most used."""
    some = [*cut[:: len(cut) // _SAMPLE + 1], *[*texts][:: len(texts) // _SAMPLE + 1]]
    sample, others = {token_id: texts[token_id] for token_id in some}, split_samples()[:1000]
    others = [text for text in others if text.isascii()]
    scores = {}
    for name in byte_level_names() if spec.model.pieces.byte_level else ():
        rules = with_rules(spec, name)
        scores[name] = len(_cut(rules, sample)), int(word_counts(rules, others).sum())
    fewest = min((count for count, _ in scores.values()), default=0)
    words = {
        name: n for name, (count, n) in scores.items() if count <= fewest + len(sample) // 1000
    }
    return sorted(words, key=lambda name: words[name] < 0.97 * max(words.values()))


def _wrong_name(spec: TokenizerSpec, texts: dict[int, str], cut: list[int]) -> Finding | None:
    own = spec.provenance.details["pre_tokenizer"]
    close = _fitting(spec, texts, cut)
    best = next(iter(close), None)
    if not is_unnamed(spec) and (
        best is None or _FAR_BETTER * len(_cut(with_rules(spec, best), texts)) > len(cut)
    ):
        return None

    code, message = "missing-pre-tokenizer", "the file names no pre-tokenizer"
    if own == "default":
        message = 'the pre-tokenizer is "default", which is a stand-in and no model\'s own'
    elif own in RULES:
        code = "wrong-pre-tokenizer"
        message = f"the pre-tokenizer {quoted(own)} cuts {counted(len(cut), 'token')} apart"
    elif own:
        message = f"the pre-tokenizer {quoted(own)} is not one that llama.cpp is known to have"
    advice = "Set tokenizer.ggml.pre to the model's own, or pass it as --pre-tokenizer."
    if best is None:
        return Finding(code, "fault", message, "", advice)
    advice += (
        f" The tokens fit {' or '.join(close[:3])}; confirm it with diff against the original."
    )
    names = [own if own in RULES else "default", best]
    toks = [Tokenizer(with_rules(spec, name)) for name in names]
    trials = sorted([texts[token_id] for token_id in cut] + split_samples(), key=len)
    for text in trials:
        ids = [tok.encode(text, False, errors="ignore") for tok in toks]
        if ids[0] != ids[1]:
            lines = [
                f"{quoted(text)} under {name}: {spelled(spec.vocabulary, side)}"
                for name, side in zip(names, ids, strict=True)
            ]
            return Finding(code, "fault", message, "\n".join(lines), advice, len(cut) or 1, text)
    return Finding(code, "fault", message, "", advice)
