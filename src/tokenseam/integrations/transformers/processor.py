"""Keeps each row of `generate` within its constraint."""

from collections.abc import Sequence
from typing import Any

import transformers

from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.matcher import Matcher
from tokenseam.errors import ArgumentError, GenerationError
from tokenseam.integrations.cursors import Cursor, Masker, no_token_left
from tokenseam.integrations.tracking import Tracker
from tokenseam.integrations.transformers.runs import Call, Runs
from tokenseam.loading import load

Constraints = Constraint | Sequence[Constraint | None]


def as_list(constraint: Constraints | None) -> list[Constraint | None]:
    if not isinstance(constraint, list | tuple):
        return [constraint]  # type: ignore[list-item]
    if not constraint:
        raise ArgumentError("the list of constraints is empty; give one for each prompt")
    return list(constraint)


def _none_was_sampled(cursors: list[Cursor]) -> bool:
    """Whether every constrained row has just taken a masked token, as only a new prompt can."""
    found = False
    for cursor in cursors:
        if cursor.matcher is not None:
            if cursor.astray != 1 or cursor.matcher.is_finished:
                return False
            found = True
    return found


class LogitsProcessor(transformers.LogitsProcessor):  # type: ignore[misc]
    """For `generate(logits_processor=[...])`, under any decoding method and any number of calls.

    `constraint` is one for all prompts, or a list with one for each, where None leaves a row free.
    With `max_tokens`, outputs are steered to be complete within that many tokens. `new_text` is as
    for `Matcher`. `prompt_length` is needed only to tell calls apart in a loop of your own.
    """

    supports_continuous_batching = False

    def __init__(
        self,
        tokenizer: Any,
        constraint: Constraints,
        *,
        max_tokens: int | None = None,
        new_text: bool | None = None,
        prompt_length: int | None = None,
    ) -> None:
        if constraint is None:
            raise ArgumentError("the constraint is None; for any well-formed text, pass ts.text()")
        self.tokenizer = load(tokenizer)
        self.constraints = as_list(constraint)
        self.max_tokens = max_tokens
        self.new_text = new_text
        self.prompt_length = prompt_length
        for owner in range(len(self.constraints)):  # What cannot be met fails here.
            self._begin(owner, [])
        self._runs = Runs(self._start)

    def reset(self) -> None:
        """In a loop of your own, makes the next ids count as prompts."""
        self._runs.reset()

    def _begin(self, owner: int, prompt: list[int]) -> Cursor:
        constraint = self.constraints[owner]
        if constraint is None:
            return Cursor(None)
        return Cursor(
            Matcher(
                self.tokenizer, constraint, None, prompt, self.new_text, max_tokens=self.max_tokens
            )
        )

    def _start(self, call: Call) -> tuple[Call, Tracker, Masker]:
        if self.prompt_length is not None:
            call = call._replace(prompt_length=self.prompt_length)
        tracker = Tracker(self._begin, len(self.constraints), call.prompt_length)
        return call, tracker, Masker(self.tokenizer)

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        (call, tracker, masker), is_drafting = self._runs.current()
        if getattr(input_ids, "ndim", None) != 2:
            raise ArgumentError("input_ids must be a tensor or array shaped [rows, length]")
        if input_ids.shape[1] < (call.prompt_length or 0):
            return scores
        if is_drafting and call.foreign_assistant:
            return scores
        cursors = tracker.follow(
            input_ids.numpy() if getattr(input_ids, "is_cpu", False) else input_ids
        )
        if call.prompt_length is None and _none_was_sampled(cursors):
            self.reset()
            return self(input_ids, scores)
        if call.padding is not None:
            self._check_taken(cursors, call.padding)
        if call.keeps_scores:
            scores = scores.clone()
        for row in (stuck := masker.apply(scores, cursors)):
            first = row - row % call.beams
            if is_drafting:  # The main model will turn this down.
                masker.let_end(scores, row)
            elif all(at in stuck or cursors[at].astray for at in range(first, first + call.beams)):
                raise no_token_left(cursors[row], f"row {row}")
        return scores

    def _check_taken(self, cursors: list[Cursor], padding: int) -> None:
        for cursor in cursors:
            if cursor.astray == 1 and cursor.refused != padding:
                raise GenerationError(
                    f"row {cursors.index(cursor)} took id {cursor.refused}, which its constraint "
                    "forbids: a later logits processor has overruled this one; put this one last"
                )
