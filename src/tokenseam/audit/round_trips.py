"""Encodes and decodes every character and every token, and tells what did not come back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Final, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from tokenseam.audit.alphabet import scalar_values
from tokenseam.audit.display import counted, quoted
from tokenseam.audit.findings import Finding, first_ids, named, spelled
from tokenseam.audit.variants import encoded, is_itself, places, showing_loss, steps_alone, strings
from tokenseam.errors import EncodeError
from tokenseam.spec import TokenizerSpec
from tokenseam.tokenizer import Tokenizer
from tokenseam.vocabulary import Kind

_BLOCK: Final = 256
_BATCH: Final = 1 << 16
# What can change only beside something else.
_SEQUENCES: Final = (" a", "a ", "a  a", "a\na", "a\r\n", "a.", "a .", "e\u0301", "a\u0301\u0323")

_LOST: Final = "lost"
_UNKNOWN: Final = "unknown"
_REMOVED: Final = "removed"
_CHANGED: Final = "normalized"
_GARBLED: Final = "garbled"


def _simplest(texts: Sequence[str]) -> str:
    """The first that can be seen, as most people will not have the others in their text."""
    return min(texts[:3000], key=lambda text: (len(text), not text.isprintable(), text == " "))


class RoundTrips:
    def __init__(self, spec: TokenizerSpec) -> None:
        self.spec = spec
        self.tok = Tokenizer(showing_loss(spec))
        self.lost_id = len(spec.vocabulary)
        self.is_unknown = np.frombuffer(spec.vocabulary.kinds + b"\0", np.uint8) == Kind.UNKNOWN
        if (unk_id := getattr(spec.model, "unk_id", None)) is not None:
            self.is_unknown[unk_id] = True
        marks = {"▁", *(getattr(step, "replacement", " ") for step in spec.pre_tokenizers)}
        self._space_marks = [mark.encode() for mark in marks - {" "}]
        # By fate: how many characters have it, and the first texts that do.
        self.counts: dict[str, int] = {}
        self.texts: dict[str, list[str]] = {}
        self.failed_tokens: dict[int, str] = {}

    @cached_property
    def _steps(self) -> Tokenizer:
        return steps_alone(self.spec)

    def _decoded(self, ids: Iterable[SupportsIndex]) -> bytes:
        return self.tok.decode_bytes(ids, skip_special=False)

    def _ids(self, text: str) -> list[int]:
        return self.tok.encode(text, False, errors="ignore")

    def try_characters(self, progress: Callable[[float], None]) -> None:
        """Most blocks come back whole. Only the others are tried a character at a time."""
        every = scalar_values()
        for start in range(0, len(every), _BATCH):
            progress(start / len(every))
            part = every[start : start + _BATCH]
            blocks = [part[at : at + _BLOCK] for at in range(0, len(part), _BLOCK)]
            ids, bounds = encoded(self.tok, blocks)
            failed = [
                block
                for block, low, high in zip(blocks, bounds, bounds[1:], strict=False)
                if block[0] == "\0" or self._decoded(ids[low:high]) != block.encode()
            ]
            for fate, chars in self._fates(list("".join(failed))).items():
                self._record(fate, chars, len(chars))
        for fate, texts in self._fates(_SEQUENCES).items():
            if fate in (_CHANGED, _GARBLED):
                self._record(fate, texts, 0)

    def _record(self, fate: str, texts: list[str], count: int) -> None:
        if texts:
            self.counts[fate] = self.counts.get(fate, 0) + count
            self.texts.setdefault(fate, []).extend(texts[:3000])

    def _fates(self, texts: Sequence[str]) -> dict[str, list[str]]:
        ids, bounds = encoded(self.tok, texts)

        def holding(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
            return np.diff(np.concatenate([[0], np.cumsum(flags)])[bounds]) > 0

        def chosen(flags: NDArray[np.bool_]) -> list[str]:
            return [texts[row] for row in places(flags)]

        is_lost, is_empty = holding(ids == self.lost_id), np.diff(bounds) == 0
        is_unknown = holding(self.is_unknown[ids]) & ~is_lost
        fates = {_LOST: chosen(is_lost), _UNKNOWN: chosen(is_unknown), _REMOVED: chosen(is_empty)}
        rest = np.flatnonzero(~(is_lost | is_unknown | is_empty))
        values, edges = (ids.tolist(), bounds.tolist()) if len(rest) else ([], [])
        decode = self.tok.decode_bytes
        changed = [
            (texts[row], result)
            for row in rest.tolist()
            if (result := decode(values[edges[row] : edges[row + 1]], False)) != texts[row].encode()
        ]
        # A word's end may be spelled with a space.
        if getattr(self.spec.model, "end_of_word_suffix", ""):
            changed = [pair for pair in changed if pair[1] != pair[0].encode() + b" "]
        fates[_CHANGED], fates[_GARBLED] = [], []
        for text, result in changed:
            fates[self._cause(text, result)].append(text)
        # tiktoken has no unknown token to show a loss with.
        if self.spec.library == "tiktoken":
            fates[_LOST] += fates.pop(_REMOVED) + fates.pop(_CHANGED) + fates.pop(_GARBLED)
        return fates

    def _cause(self, text: str, result: bytes) -> str:
        """Whether the steps before the model made the change, as they were trained to."""
        try:
            given = bytes(self._steps.encode(text, False))
        except EncodeError:
            return _LOST
        for mark in self._space_marks:
            if mark in result and mark not in text.encode():
                return _GARBLED
            given, result = given.replace(mark, b""), result.replace(mark, b"")
        return _CHANGED if given.replace(b" ", b"") == result.replace(b" ", b"") else _GARBLED

    def try_tokens(self) -> None:
        """A token's text need not give that token, but it should come back."""
        vocabulary = self.spec.vocabulary
        texts = {}
        for token_id, token in enumerate(strings(vocabulary)):
            if vocabulary.kinds[token_id] in (Kind.NORMAL, Kind.ADDED, Kind.MARKER):
                try:
                    texts[token_id] = token.decode().removeprefix(" " * vocabulary.dummy_space)
                except UnicodeDecodeError:
                    continue
        own, listed = [*texts], [*texts.values()]
        ids, bounds = encoded(self.tok, listed)
        values, edges = ids.tolist(), bounds.tolist()
        for row in places(~is_itself((ids, bounds), own)):
            result = self._decoded(values[edges[row] : edges[row + 1]])
            if result.replace(b" ", b"") != listed[row].encode().replace(b" ", b""):
                self.failed_tokens[own[row]] = listed[row]

    def _journey(self, text: str) -> str:
        ids = [token_id for token_id in self._ids(text) if token_id != self.lost_id]
        return (
            f"{quoted(text)} encodes as {spelled(self.spec.vocabulary, ids)}, "
            f"which decodes to {quoted(self._decoded(ids))}"
        )

    def findings(self) -> Iterator[Finding]:
        for fate, (singular, plural, advice) in _WORDING.items():
            if fate not in self.texts:
                continue
            text, count = _simplest(self.texts[fate]), self.counts[fate]
            message = counted(count, "character", singular, plural)
            if not count:
                message = f"some sequences of characters {plural}"
            level = "fault" if fate in (_LOST, _GARBLED) else "note"
            yield Finding(fate, level, message, self._journey(text), advice, count or 1, text)  # type: ignore[arg-type]
        if failed := self.failed_tokens:
            token_id = min(failed, key=lambda n: len(failed[n]))
            example = f"token {named(self.spec.vocabulary, token_id)}: "
            yield Finding(
                "token-round-trip",
                "note",
                f"the text of {counted(len(failed), 'token')} changes when it is encoded again",
                example + self._journey(failed[token_id]),
                "Keep the ids that a model wrote, and do not encode their text again.",
                len(failed),
                failed[token_id],
                first_ids(failed),
            )


_WORDING: Final = {
    _LOST: (
        "has no token, so other libraries drop it silently or fail",
        "have no token, so other libraries drop them silently or fail",
        "Restore the missing tokens from the original, or screen input; tokenseam's encode raises.",
    ),
    _GARBLED: (
        "decodes to text that no normalizer made",
        "decode to text that no normalizer made",
        "Make the decoder undo the pre-tokenizer and any byte fallback, as in the original file.",
    ),
    _UNKNOWN: (
        "becomes the unknown token",
        "become the unknown token",
        "The model can neither read nor write them; screen input if they matter.",
    ),
    _REMOVED: (
        "is removed before the model, at least when alone",
        "are removed before the model, at least when alone",
        "The model was trained so. Use encode_with_offsets to find the original text.",
    ),
    _CHANGED: (
        "is normalized into other text",
        "are normalized into other text",
        "The model was trained so. Use encode_with_offsets to find the original text.",
    ),
}
