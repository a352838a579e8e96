"""What a plug-in keeps for one call of `generate`, and what it needs to know about that call."""

import weakref
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import transformers

from tokenseam.integrations.calls import code_of, running

_GENERATE = code_of(transformers.GenerationMixin.generate)
_ONE_WAY = ("greedy_search", "sample")
Run = TypeVar("Run")


class Call(NamedTuple):
    """The defaults stand for a loop of the user's own."""

    prompt_length: int | None = None
    beams: int = 1  # how many neighbouring rows compete, so that some may die
    padding: int | None = None  # if set, the only forbidden token that a row may be fed
    keeps_scores: bool = False  # it reads the scores again after the processors
    foreign_assistant: bool = False  # drafts are in another tokenizer's ids


class Runs(Generic[Run]):
    """Starts a run for each call, and drops it with the call."""

    def __init__(self, start: Callable[[Call], Run]) -> None:
        self._start = start
        self._runs: dict[int, Run] = {}

    def current(self) -> tuple[Run, bool]:
        """The run, and whether an assistant model is drafting for it."""
        is_drafting = False
        for variables in running(_GENERATE):
            if "input_ids" not in variables:  # It has handed over to other code.
                break
            # Each call makes its own copy of this.
            config = variables["generation_config"]
            if config.is_assistant:
                is_drafting = True
                continue
            if id(config) not in self._runs:
                self._runs[id(config)] = self._start(_describe(variables))
                weakref.finalize(config, self._runs.pop, id(config), None)
            return self._runs[id(config)], is_drafting
        if 0 not in self._runs:
            self._runs[0] = self._start(Call())
        return self._runs[0], False

    def reset(self) -> None:
        self._runs.pop(0, None)


def _describe(variables: dict[str, Any]) -> Call:
    config = variables["generation_config"]
    mode = config.get_generation_mode(variables["assistant_model"])
    length = variables["input_ids"].shape[1]
    is_plain = mode in _ONE_WAY and variables["custom_generate"] is None
    padding = getattr(config, "_pad_token_tensor", None)
    return Call(
        # BART and its kin are made to write a token of their own first.
        prompt_length=length + (length == 1 and config.forced_bos_token_id is not None),
        # Normalizing a dead beam's scores would make them NaN.
        beams=1 if config.renormalize_logits else config.num_beams,
        padding=int(padding) if is_plain and padding is not None else None,
        keeps_scores=config.num_beams == 1 and (bool(config.output_logits) or not is_plain),
        foreign_assistant="assistant_tokenizer" in variables.get("generation_mode_kwargs", ()),
    )
