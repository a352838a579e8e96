"""Ends each row of `generate` at a stop string, wherever the tokens are cut."""

from collections.abc import Iterable
from typing import Any

import torch
import transformers

from tokenseam.constraints.matcher import Matcher
from tokenseam.decoding.stops import phrase_tuple
from tokenseam.decoding.stream import Stream
from tokenseam.integrations.tracking import Tracker, rows_each
from tokenseam.integrations.transformers.processor import Constraints, as_list
from tokenseam.integrations.transformers.runs import Call, Runs
from tokenseam.loading import load


class StreamMaker:
    """The stop options that the criteria and the streamer share."""

    def __init__(
        self,
        tokenizer: Any,
        stop: str | Iterable[str] | None,
        constraint: Constraints | None,
        **options: Any,
    ) -> None:
        self.tokenizer = load(tokenizer)
        self.stop = phrase_tuple(stop, "stop")
        self.constraints = as_list(constraint)
        self.options = options
        for owner in range(len(self.constraints)):  # A bad option fails here.
            self.make(owner, [])

    def make(self, owner: int, prompt: list[int]) -> Stream:
        constraint, judge = self.constraints[owner], None
        if constraint is not None:
            new_text = self.options["new_text"]
            judge = Matcher(self.tokenizer, constraint, None, prompt, new_text).accepts_text
        return self.tokenizer.stream(
            prompt,
            self.stop,
            skip_special=constraint is None,  # Those that a constraint names are part of its text.
            accept_stop=judge if self.stop else None,
            **self.options,
        )

    def make_all(self, prompts: list[list[int]]) -> list[Stream]:
        share = rows_each(len(prompts), len(self.constraints))
        return [self.make(at // share, prompt) for at, prompt in enumerate(prompts)]


class _Row:
    """A stream that can go back, which it does by starting again."""

    def __init__(self, first: Stream, stream: Stream, ids: list[int]) -> None:
        self.first, self.stream, self.ids = first, stream, ids

    def push(self, token: int) -> None:
        self.stream.push(token)
        self.ids.append(token)

    def rollback(self, count: int) -> None:
        del self.ids[-count:]
        self.stream = self.first.fork()
        self.stream.extend(self.ids)

    def fork(self) -> "_Row":
        return _Row(self.first, self.stream.fork(), self.ids.copy())


class StoppingCriteria(transformers.StoppingCriteria):  # type: ignore[misc]
    """For `generate(stopping_criteria=[...])`: ends a row at a stop string or an end token.

    With `constraint`, a stop counts only where the text that it leaves is complete. The other
    options are those of `Tokenizer.stream`.
    """

    def __init__(
        self,
        tokenizer: Any,
        stop: str | Iterable[str] | None = (),
        *,
        constraint: Constraints | None = None,
        include_stop: bool = False,
        min_tokens: int = 0,
        new_text: bool | None = None,
    ) -> None:
        self._maker = StreamMaker(
            tokenizer,
            stop,
            constraint,
            include_stop=include_stop,
            min_tokens=min_tokens,
            new_text=new_text,
        )
        self._runs = Runs(self._start)

    def _start(self, call: Call) -> Tracker:
        def begin(owner: int, prompt: list[int]) -> _Row:
            stream = self._maker.make(owner, prompt)
            return _Row(stream.fork(), stream, [])

        return Tracker(begin, len(self._maker.constraints), call.prompt_length, first_new=1)

    def __call__(self, input_ids: Any, scores: Any = None, **_: Any) -> Any:
        rows = self._runs.current()[0].follow(input_ids.numpy() if input_ids.is_cpu else input_ids)
        stopped = [row.stream.stopped is not None for row in rows]
        return torch.tensor(stopped, device=input_ids.device)

    def texts(self, sequences: Any, prompt_length: int) -> list[str]:
        """The new text of each row that `generate` returned, cut at its stop."""
        streams = self._maker.make_all(sequences[:, :prompt_length].tolist())
        outputs = zip(streams, sequences[:, prompt_length:].tolist(), strict=True)
        return [stream.extend(ids) + stream.finish() for stream, ids in outputs]
