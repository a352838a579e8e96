"""What generation returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from tokenseam.constraints.constraint import Constraint
from tokenseam.errors import GenerationError

FinishReason = Literal["eos", "stop", "length"]


class TokenLogprob(NamedTuple):
    id: int
    bytes: bytes  # exact, so maybe part of a character
    logprob: float
    top: "tuple[TokenLogprob, ...]" = ()  # the likeliest tokens at this place, best first


@dataclass(frozen=True)
class Generation:
    text: str
    ids: list[int]  # all that were generated, through the end token or the end of the stop
    complete: bool  # the constraint accepts the text
    finish_reason: FinishReason
    stop: str | None  # the stop string that ended it
    narrowed: bool  # the budget took choices from the model so that the text would complete
    healed: bool  # the first id replaces the prompt's last
    logprobs: list[TokenLogprob] | None  # for the first of `ids`: those that reach into `text`
    prompt_ids: list[int] = field(repr=False)  # what comes before `ids`
    constraint: Constraint | None = field(repr=False, compare=False)

    @cached_property
    def value(self) -> Any:
        """The text as the constraint parses it: data for a schema, otherwise the text itself."""
        if not self.complete:
            raise GenerationError(
                f"the output was cut off after {len(self.ids)} tokens, so it has no value; "
                "raise max_tokens or pass close=True"
            )
        return self.text if self.constraint is None else self.constraint.parse(self.text)
