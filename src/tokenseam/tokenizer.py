"""The object that users hold."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

from tokenseam.decoding.decoder import Decoder
from tokenseam.decoding.stream import Stream
from tokenseam.spec import TokenizerSpec

if TYPE_CHECKING:
    from array import array

    import numpy as np
    from numpy.typing import NDArray

    from tokenseam.encoding.chat import Chat
    from tokenseam.encoding.encoder import Encoder
    from tokenseam.encoding.inputs import Errors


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
    def _encoder(self) -> "Encoder":
        from tokenseam.encoding.encoder import Encoder

        return Encoder(self.spec)

    def encode(
        self,
        text: str | bytes,
        add_special: bool = True,
        parse_special: bool = False,
        errors: "Errors" = "strict",
    ) -> list[int]:
        """The ids of a text.

        `add_special` adds what the tokenizer puts around a text, such as BOS. `parse_special` reads
        the spelling of a control token as that token. `errors` says what to do with input that
        cannot be encoded: raise, "replace" what is not Unicode with U+FFFD, or "ignore" it.
        """
        return self._encoder.encode(text, add_special, parse_special, errors)

    def encode_with_offsets(
        self,
        text: str | bytes,
        add_special: bool = True,
        parse_special: bool = False,
        errors: "Errors" = "strict",
    ) -> tuple[list[int], list[tuple[int, int]]]:
        """The ids, and for each the (start, end) in `text` that it stands for; (0, 0) if none."""
        return self._encoder.encode_with_offsets(text, add_special, parse_special, errors)

    def encode_batch(
        self,
        texts: Iterable[str | bytes],
        add_special: bool = True,
        parse_special: bool = False,
        errors: "Errors" = "strict",
        *,
        threads: int | None = None,
    ) -> list[list[int]]:
        """`encode` of each text, on all cores unless `threads` says how many."""
        from tokenseam.encoding.bulk import Batch

        return Batch(self._encoder, texts, add_special, parse_special, errors, threads).lists()

    def encode_batch_numpy(
        self,
        texts: Iterable[str | bytes],
        add_special: bool = True,
        parse_special: bool = False,
        errors: "Errors" = "strict",
        *,
        threads: int | None = None,
    ) -> "tuple[NDArray[np.int32], NDArray[np.int64]]":
        """`encode_batch` as two arrays: text `i` has the ids `ids[bounds[i]:bounds[i + 1]]`."""
        from tokenseam.encoding.bulk import Batch

        return Batch(self._encoder, texts, add_special, parse_special, errors, threads).arrays()

    def encode_chunks(
        self,
        chunks: Iterable[str] | Iterable[bytes],
        add_special: bool = True,
        parse_special: bool = False,
        errors: "Errors" = "strict",
    ) -> "Iterator[array[int]]":
        """The ids of one text that comes in chunks cut anywhere, such as an open file's."""
        from tokenseam.encoding.bulk import encode_chunks

        return encode_chunks(self._encoder, chunks, add_special, parse_special, errors)

    def encode_continuation(self, data: bytes) -> list[int]:
        """The natural ids of text that follows other text: no dummy space, no control token."""
        return self._encoder.encode_continuation(data)

    def encode_rendered(
        self, text: str, plain: Sequence[tuple[int, int]], errors: "Errors" = "strict"
    ) -> list[int]:
        """Encodes with `parse_special` and nothing added, but for the (start, end) spans of
        `plain`: no control token or marker is read in or across them."""
        return self._chat_encoder.encode_rendered(text, plain, errors)

    @cached_property
    def _chat_encoder(self) -> "Encoder":
        from tokenseam.encoding.chat import as_for_chats

        is_same = self.spec.chat_prepend_scheme is None
        return self._encoder if is_same else Tokenizer(as_for_chats(self.spec))._encoder

    @cached_property
    def _chat(self) -> "Chat":
        from tokenseam.encoding.chat import Chat

        return Chat(self.spec)

    def encode_chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Mapping[str, Any]] | None = None,
        add_generation_prompt: bool = True,
        *,
        continue_final_message: bool = False,
        errors: "Errors" = "strict",
        **variables: Any,
    ) -> list[int]:
        """Encodes by the model's chat template, which also gets `variables`. Only what the
        template itself writes can become a control token or a marker."""
        text, plain = self._chat.render(
            messages, tools, add_generation_prompt, continue_final_message, variables
        )
        return self._chat.with_one_bos(self.encode_rendered(text, plain, errors))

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
