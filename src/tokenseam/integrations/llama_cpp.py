"""A logits processor for llama-cpp-python."""

from typing import Any

import llama_cpp
import numpy as np

from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.matcher import Matcher
from tokenseam.errors import Error, GenerationError
from tokenseam.integrations.calls import code_of, running
from tokenseam.integrations.cursors import Cursor, Masker, no_token_left
from tokenseam.integrations.tracking import Tracker
from tokenseam.loading import load

_GENERATE = code_of(llama_cpp.Llama.generate)


class LogitsProcessor:
    """Constrains one call at a time: `llama(prompt, **processor.arguments)`.

    `tokenizer` is the `Llama`, or anything that `tokenseam.load` takes. With `max_tokens`, the
    output is steered to be complete within that many tokens.
    """

    def __init__(
        self,
        tokenizer: Any,
        constraint: Constraint,
        *,
        max_tokens: int | None = None,
    ) -> None:
        self.tokenizer = load(tokenizer)
        self.constraint = constraint
        self.max_tokens = max_tokens
        self.error: Error | None = None  # what ended the latest call
        self._begin(0, [])  # What cannot be met fails here.
        self._masker = Masker(self.tokenizer)
        self._tracker = Tracker(self._begin)
        self._call: object = None

    @property
    def arguments(self) -> dict[str, Any]:
        """The processor, and a stopping criterion that raises its errors.

        llama.cpp calls processors from C, where an exception is only printed.
        """
        return {
            "logits_processor": llama_cpp.LogitsProcessorList([self]),
            "stopping_criteria": llama_cpp.StoppingCriteriaList([self._raise_error]),
        }

    def _raise_error(self, ids: Any, logits: Any) -> bool:
        if self.error is not None:
            raise self.error
        return False

    def _begin(self, owner: int, prompt: list[int]) -> Cursor:
        # A `Llama` decodes the output as the prompt's continuation, so it drops no dummy space.
        return Cursor(
            Matcher(
                self.tokenizer, self.constraint, None, prompt, False, max_tokens=self.max_tokens
            )
        )

    def __call__(self, ids: Any, logits: Any) -> Any:
        self.error = None
        variables = next(running(_GENERATE), None)
        if variables is None:
            if self._call is not None:
                self._call, self._tracker = None, Tracker(self._begin)
            return self._mask(np.asarray(ids), logits)
        ids = ids[: variables["sample_idx"] + 1]  # A draft model's guesses come after these.
        if variables["tokens"] is not self._call:  # Each call makes its own list.
            self._call = variables["tokens"]
            self._tracker = Tracker(self._begin, prompt_length=len(ids))
        try:
            return self._mask(ids, logits)
        except Error as error:
            # Sampling goes on whatever is raised, so all that it is left is to end.
            self.error = error
            logits[:] = -np.inf
            logits[variables["self"].token_eos()] = 0
            if variables["stopping_criteria"] != [self._raise_error]:
                raise
            return logits

    def _mask(self, ids: Any, logits: Any) -> Any:
        (cursor,) = self._tracker.follow(ids[None])
        if cursor.astray:
            raise GenerationError(
                f"the output took id {cursor.refused}, which {self.constraint!r} forbids: a later "
                "processor or a grammar has overruled this one, or the tokenizer is another model's"
            )
        if self._masker.apply(logits, [cursor]):
            raise no_token_left(cursor, "the output")
        return logits
