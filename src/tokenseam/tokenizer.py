"""The object that users hold."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from typing import Any, Literal, Self, SupportsIndex

from tokenseam.decoding.decoder import Decoder
from tokenseam.decoding.stream import Stream
from tokenseam.spec import TokenizerSpec

Errors = Literal["strict", "replace", "ignore"]


class Tokenizer:
    """Safe to share between threads and to pickle. Each table is built when it is first used."""

    def __init__(self, spec: TokenizerSpec) -> None:
        self.spec = spec
        self.vocabulary = spec.vocabulary
        self.attachments: dict[Any, Any] = {}  # other layers' caches

    def __reduce__(self) -> tuple[type[Self], tuple[TokenizerSpec]]:
        return type(self), (self.spec,)

    def __repr__(self) -> str:
        origin = self.spec.provenance
        return f"<Tokenizer {origin.name!r}: {origin.format}, {len(self):,} ids>"

    def __len__(self) -> int:
        return len(self.vocabulary)

    @property
    def bos_id(self) -> int | None:
        return self.vocabulary.bos_id

    @property
    def eos_ids(self) -> frozenset[int]:
        return self.vocabulary.eos_ids

    def token_bytes(self, token_id: int) -> bytes:
        """The bytes that a token stands for; a control token gives its spelling."""
        return self.vocabulary.token_bytes(token_id)

    @cached_property
    def _encoder(self) -> Any:
        return import_module("tokenseam.encoding.encoder").Encoder(self.spec)

    def encode(
        self,
        text: str | bytes,
        add_special: bool = True,
        parse_special: bool = False,
        errors: Errors = "strict",
    ) -> list[int]:
        ids: list[int] = self._encoder.encode(text, add_special, parse_special, errors)
        return ids

    def encode_continuation(self, data: bytes) -> list[int]:
        """The natural ids of text that follows other text: no dummy space, no control token."""
        ids: list[int] = self._encoder.encode_continuation(data)
        return ids

    def encode_rendered(self, text: str, plain: Sequence[tuple[int, int]]) -> list[int]:
        """Encodes with `parse_special` and no framing, but that no control token or marker
        overlaps a span of `plain`: (start, end) in characters, in order."""
        ids: list[int] = self._encoder.encode_rendered(text, plain)
        return ids

    @cached_property
    def _chat(self) -> Any:
        return import_module("tokenseam.encoding.chat").Chat(self.spec)

    def encode_chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Mapping[str, Any]] | None = None,
        add_generation_prompt: bool = True,
        *,
        continue_final_message: bool = False,
        **variables: Any,
    ) -> list[int]:
        """Encodes by the model's chat template, which also gets `variables`. Only what the
        template itself writes can become a control token or a marker."""
        text, plain = self._chat.render(
            messages, tools, add_generation_prompt, continue_final_message, variables
        )
        ids: list[int] = self._chat.with_one_bos(self.encode_rendered(text, plain))
        return ids

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.vocabulary)

    def decode(self, ids: Iterable[SupportsIndex], skip_special: bool = True) -> str:
        """The text of `ids`, with U+FFFD for bytes that are not UTF-8."""
        return self._decoder.decode(ids, skip_special)

    def decode_bytes(self, ids: Iterable[SupportsIndex], skip_special: bool = True) -> bytes:
        """The exact bytes of `ids`, less the dummy space where the tokenizer adds one."""
        return self._decoder.decode_bytes(ids, skip_special)

    def stream(
        self,
        prompt: Iterable[SupportsIndex] = (),
        stop: str | Iterable[str] | None = (),
        include_stop: bool = False,
        min_tokens: int = 0,
        new_text: bool | None = None,
        *,
        skip_special: bool = True,
        ignore_eos: bool = False,
        accept_stop: Callable[[str], bool] | None = None,
    ) -> Stream:
        """A stream of the text that follows `prompt`.

        No stop or end token counts in the first `min_tokens` ids. `accept_stop` is asked with the
        whole text that a stop would leave; a stop that it turns down is ordinary text.
        """
        return Stream(
            self._decoder,
            prompt,
            stop,
            include_stop,
            min_tokens,
            new_text,
            skip_special,
            ignore_eos,
            accept_stop,
        )
