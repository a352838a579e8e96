"""The object that users hold for a model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, SupportsIndex, Unpack, overload

from tokenseam.constraints.constraint import Constraint
from tokenseam.errors import ArgumentError
from tokenseam.generation import loop, prompts
from tokenseam.generation.backend import Backend
from tokenseam.generation.options import Keywords, Options, checked
from tokenseam.generation.result import Generation
from tokenseam.generation.row import Job, Row
from tokenseam.tokenizer import Tokenizer

OnePrompt = str | Sequence[SupportsIndex] | Sequence[Mapping[str, Any]]


class TextStream(Iterator[str]):
    """Yields text as it becomes final. `result` is None until all of it has been read."""

    def __init__(self, backend: Backend, row: Row) -> None:
        self.result: Generation | None = None
        self._row = row
        self._steps = loop.run(backend, [row])
        self._sent = 0

    def __next__(self) -> str:
        for _ in self._steps:
            text = "".join(self._row.pieces[self._sent :])
            self._sent = len(self._row.pieces)
            if text:
                return text
        self.result = self._row.result
        raise StopIteration


class Model:
    """A back end and its tokenizer. `load_model` makes one."""

    def __init__(self, backend: Backend, tokenizer: Tokenizer) -> None:
        self.backend = backend
        self.tokenizer = tokenizer

    @overload
    def generate(  # type: ignore[overload-overlap]
        self, prompt: OnePrompt, constraint: Constraint | None = None, **options: Unpack[Keywords]
    ) -> Generation: ...

    @overload
    def generate(
        self,
        prompt: Sequence[OnePrompt],
        constraint: Constraint | Sequence[Constraint | None] | None = None,
        **options: Unpack[Keywords],
    ) -> list[Generation]: ...

    def generate(
        self, prompt: Any, constraint: Any = None, **options: Unpack[Keywords]
    ) -> Generation | list[Generation]:
        """Continues text, ids or chat messages; a list of such prompts gives a list of results.

        A batch takes one constraint, or a list with one for each prompt. The options:

        - `max_tokens=256`, `min_tokens=0`; `close=True` completes the constraint in that budget.
        - `stop`, `include_stop`; `banned`, phrases that the text must not hold.
        - `temperature=0.0` (greedy), `top_k`, `top_p`, `seed`.
        - `parse_special`, for text that spells a control token.
        - `tools`, `template_variables` and `continue_final_message`, for chat messages.
        - `heal`, `skip_forced=True`, `logprobs`, `top_logprobs`.
        """
        batch = prompts.is_batch(prompt)
        rows = self._rows(list(prompt) if batch else [prompt], constraint, checked(options))
        for _ in loop.run(self.backend, rows):
            pass
        results = [row.result for row in rows if row.result is not None]
        return results if batch else results[0]

    def stream(
        self, prompt: OnePrompt, constraint: Constraint | None = None, **options: Unpack[Keywords]
    ) -> TextStream:
        """As `generate` for one prompt. The model runs only as far as the text is read."""
        if prompts.is_batch(prompt):
            raise ArgumentError("stream takes one prompt; for a batch, call generate")
        return TextStream(self.backend, *self._rows([prompt], constraint, checked(options)))

    def _rows(self, given: list[Any], constraint: Any, options: Options) -> list[Row]:
        several = isinstance(constraint, (list, tuple))
        constraints = constraint if several else [constraint] * len(given)
        for each in constraints:
            if not isinstance(each, Constraint | None):
                raise ArgumentError(
                    f"a {type(each).__name__} is not a constraint; "
                    "make one with tokenseam.regex, choice, json_schema or grammar"
                )
        if len(constraints) != len(given):
            raise ArgumentError(f"got {len(constraints)} constraints for {len(given)} prompts")
        job = Job(self.tokenizer, self.backend.logits_size, options)
        rows = []
        for index, (one, each) in enumerate(zip(given, constraints, strict=True)):
            prompt = prompts.prepare(one, self.tokenizer, self.backend, options)
            rows.append(Row(job, prompt, each, index))
        return rows
