"""Text from `generate` as it becomes final, for one row or a batch."""

import queue
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from transformers.generation import BaseStreamer

from tokenseam.decoding.stream import Stream
from tokenseam.errors import ArgumentError, GenerationError
from tokenseam.integrations.transformers.processor import Constraints
from tokenseam.integrations.transformers.runs import Call, Runs
from tokenseam.integrations.transformers.stopping import StreamMaker


class Streamer(BaseStreamer):  # type: ignore[misc]
    """For `generate(streamer=...)`. It serves one call at a time, and never shows the prompt.

    Each piece goes to `on_text(text, row)`. Without that, iterate over the streamer while
    `generate` runs in another thread, waiting at most `timeout` seconds for a piece. The other
    options are those of `StoppingCriteria`; the streamer cuts the text but cannot end the call.
    """

    def __init__(
        self,
        tokenizer: Any,
        on_text: Callable[[str, int], object] | None = None,
        *,
        stop: str | Iterable[str] | None = (),
        constraint: Constraints | None = None,
        include_stop: bool = False,
        min_tokens: int = 0,
        new_text: bool | None = None,
        timeout: float | None = None,
    ) -> None:
        if on_text is not None and not callable(on_text):
            raise ArgumentError(f"on_text must be a function of text and row, not {on_text!r}")
        self._maker = StreamMaker(
            tokenizer,
            stop,
            constraint,
            include_stop=include_stop,
            min_tokens=min_tokens,
            new_text=new_text,
        )
        self.on_text = on_text
        self.timeout = timeout
        self.streams: list[Stream] = []  # of the latest call, for their `stopped` and `events`
        self._pieces: list[list[str]] = []
        self._queue: queue.SimpleQueue[tuple[str, int] | None] = queue.SimpleQueue()
        self._runs = Runs(self._start)
        self._forced = 0
        self._call = Call()
        self._awaits_prompt = True

    def _start(self, call: Call) -> None:
        """A call that failed never said `end`."""
        self._call = call
        self._awaits_prompt = True

    @property
    def texts(self) -> list[str]:
        """Each row's text so far, in the latest call."""
        return ["".join(pieces) for pieces in self._pieces]

    def put(self, value: Any) -> None:
        self._runs.current()
        if self._awaits_prompt:
            prompts = value.tolist() if value.ndim == 2 else [value.tolist()]
            self._forced = max((self._call.prompt_length or 0) - len(prompts[0]), 0)
            self.streams = self._maker.make_all(prompts)
            self._pieces = [[] for _ in prompts]
            self._awaits_prompt = False
            return
        rows = value.reshape(len(self.streams), -1).tolist()
        for row, (stream, ids) in enumerate(zip(self.streams, rows, strict=True)):
            self._send(stream.extend(ids[self._forced :]), row)
        self._forced = 0

    def end(self) -> None:
        for row, stream in enumerate(self.streams):
            self._send(stream.finish(), row)
        self._awaits_prompt = True
        if self.on_text is None:
            self._queue.put(None)

    def _send(self, text: str, row: int) -> None:
        if not text:
            return
        self._pieces[row].append(text)
        if self.on_text is None:
            self._queue.put((text, row))
        else:
            self.on_text(text, row)

    def pieces(self) -> Iterator[tuple[str, int]]:
        """The (text, row) pairs of one call, as they come."""
        if self.on_text is not None:
            raise ArgumentError("this streamer's text goes to on_text; leave that out to iterate")
        try:
            while (piece := self._queue.get(timeout=self.timeout)) is not None:
                yield piece
        except queue.Empty:
            raise GenerationError(
                f"no text came within {self.timeout} s; see whether `generate` has failed"
            ) from None

    def __iter__(self) -> Iterator[str]:
        for text, _ in self.pieces():
            if len(self.streams) > 1:
                raise ArgumentError("this call has several rows; iterate over streamer.pieces()")
            yield text
