"""A logits processor for vLLM: `--logits-processors tokenseam.integrations.vllm:LogitsProcessor`.

A request names its constraint in `extra_args`. One processor serves all requests, and an exception
in it would stop the engine. So what can be checked without a tokenizer is checked at admission, and
a request that fails later is ended, with the reason in the log.
"""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final

from vllm.logger import init_logger
from vllm.v1.worker.gpu.sample import logits_processor as base

from tokenseam.constraints.basic import choice, regex
from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.grammars import grammar
from tokenseam.constraints.matcher import Matcher
from tokenseam.constraints.schema.lowering import json_schema
from tokenseam.constraints.thinking import think
from tokenseam.errors import ArgumentError, Error
from tokenseam.integrations.cursors import Cursor, Masker, no_token_left
from tokenseam.loading import load

PREFIX: Final = "tokenseam_"
_MAKERS: Final[dict[str, Callable[[Any], Constraint]]] = {
    "json": json_schema,
    "regex": regex,
    "choice": choice,
    "lark": grammar,
    "gbnf": lambda source: grammar(source, "gbnf"),
}
_SWITCHES: Final = ("close", "think", "think_budget")

logger = init_logger("vllm.tokenseam")


def _constraint_of(params: Any) -> Constraint | None:
    given = {
        key.removeprefix(PREFIX): value
        for key, value in (params.extra_args or {}).items()
        if key.startswith(PREFIX)
    }
    if not given:
        return None
    kinds = [key for key in given if key not in _SWITCHES]
    if len(kinds) != 1 or kinds[0] not in _MAKERS:
        raise ArgumentError(
            f"got {_listed(given)}; give one of {_listed(_MAKERS)}, "
            f"and perhaps {_listed(_SWITCHES)}"
        )
    if getattr(params, "structured_outputs", None) is not None:
        raise ArgumentError(f"give structured_outputs or {PREFIX}{kinds[0]}, not both")
    try:
        source = json.dumps(given[kinds[0]])
    except (TypeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"{PREFIX}{kinds[0]} must be JSON data: {error}") from None
    constraint = _compiled(kinds[0], source)
    if given.get("think") or "think_budget" in given:
        return think(constraint, budget=given.get("think_budget"))
    return constraint


def _listed(names: Any) -> str:
    return ", ".join(PREFIX + name for name in names)


@lru_cache(maxsize=64)
def _compiled(kind: str, source: str) -> Constraint:
    return _MAKERS[kind](json.loads(source))


class _Request:
    def __init__(self, params: Any) -> None:
        self.params = params
        self.cursor: Cursor | None = None  # made once the prompt can be read
        self.length = 0  # how many tokens it has seen, the prompt's included


class LogitsProcessor(base.LogitsProcessor):  # type: ignore[misc]
    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        model = vllm_config.model_config
        self.tokenizer = load(model.tokenizer, revision=model.tokenizer_revision)
        self.states = req_states
        self.requests: dict[int, _Request] = {}
        self.masker = Masker(self.tokenizer)
        self.free = Cursor(None)
        # A tokenizer that does not fit fails now, and its tables are ready for the first request.
        self.ended = Cursor(Matcher(self.tokenizer, regex(""), req_states.vocab_size))
        self.ended.push(-1)

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        try:
            _constraint_of(sampling_params)
        except Error as error:
            raise ArgumentError(str(error)) from None  # vLLM expects a ValueError.

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        self.requests.pop(req_idx, None)
        if any(key.startswith(PREFIX) for key in sampling_params.extra_args or ()):
            self.requests[req_idx] = _Request(sampling_params)
        return req_idx in self.requests

    def apply(self, logits: Any, ctx: Any) -> Any:
        if self.requests.keys().isdisjoint(ctx.idx_mapping_np.tolist()):
            return logits
        columns = ctx.expanded_idx_mapping, ctx.expanded_local_pos, ctx.pos, ctx.input_ids
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        self.masker.reserve(logits)
        cursors: list[Cursor] = []
        for row, (slot, draft, position, token) in enumerate(rows):
            try:
                if slot not in self.requests:
                    cursor = self.free
                elif draft == 0:
                    cursor = self._catch_up(slot, position + 1, token)
                else:  # A draft token, after that of the row above.
                    cursor = cursors[-1].fork()
                    cursor.push(token)
                self.masker.fill(row, cursor)
            except Error as error:
                logger.error("A constrained request is ended early: %s", error)
                cursor = self.requests[slot].cursor = self.ended.fork()
                self.masker.fill(row, cursor)
            cursors.append(cursor)
        for row in self.masker.apply_filled(logits, cursors):
            reason = no_token_left(cursors[row], "its output")
            logger.error("A constrained request is ended early: %s", reason)
            self.masker.let_end(logits, row)
        return logits

    def _catch_up(self, slot: int, length: int, last: int) -> Cursor:
        """The cursor after the request's first `length` tokens, of which `last` is the last."""
        request, history = self.requests[slot], self.states.all_token_ids.gpu
        if length < self.states.prefill_len.np[slot]:
            return self.free  # It is still reading its prompt, and what it samples is dropped.
        if request.cursor is None:
            request.length = int(self.states.prompt_len.np[slot])
            request.cursor = Cursor(self._matcher(request.params, history[slot, : request.length]))
        if length == request.length + 1:
            request.cursor.push(last)
        elif length > request.length:  # Drafts were accepted, or it resumes after preemption.
            for token in history[slot, request.length : length].tolist():
                request.cursor.push(token)
        request.length = length
        return request.cursor

    def _matcher(self, params: Any, prompt: Any) -> Matcher:
        constraint = _constraint_of(params)
        assert constraint is not None
        budget = params.max_tokens if params.extra_args.get(PREFIX + "close") else None
        # vLLM decodes the output as the prompt's continuation, so it drops no dummy space.
        return Matcher(
            self.tokenizer, constraint, self.states.vocab_size, prompt, False, max_tokens=budget
        )
