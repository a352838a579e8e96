"""The options of `generate` and `stream`, checked once."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypedDict

from tokenseam.decoding.stops import phrase_tuple
from tokenseam.errors import ArgumentError


class Keywords(TypedDict, total=False):
    """`Options` as callers may spell them."""

    stop: str | Iterable[str] | None
    include_stop: bool
    banned: str | Iterable[str] | None
    max_tokens: int
    min_tokens: int
    close: bool
    temperature: float
    top_k: int | None
    top_p: float
    seed: int | None
    parse_special: bool | None
    tools: Sequence[Mapping[str, Any]] | None
    continue_final_message: bool
    template_variables: Mapping[str, Any] | None
    heal: bool | None
    skip_forced: bool
    logprobs: bool
    top_logprobs: int


@dataclass(kw_only=True)
class Options:
    stop: Any = ()
    include_stop: bool = False
    banned: Any = ()
    max_tokens: int = 256
    min_tokens: int = 0
    close: bool = False
    temperature: float = 0.0
    top_k: int | None = None
    top_p: float = 1.0
    seed: int | None = None
    parse_special: bool | None = None
    tools: Sequence[Mapping[str, Any]] | None = None
    continue_final_message: bool = False
    template_variables: Mapping[str, Any] | None = None
    heal: bool | None = None
    skip_forced: bool = True
    logprobs: bool = False
    top_logprobs: int = 0

    def __post_init__(self) -> None:
        self.stop = phrase_tuple(self.stop, "stop")
        self.banned = phrase_tuple(self.banned, "banned phrase")
        self.max_tokens = _count("max_tokens", self.max_tokens)
        self.min_tokens = _count("min_tokens", self.min_tokens)
        self.top_logprobs = _count("top_logprobs", self.top_logprobs)
        self.top_k = None if self.top_k is None else _count("top_k", self.top_k)
        self.seed = None if self.seed is None else _count("seed", self.seed)
        if self.min_tokens > self.max_tokens:
            raise ArgumentError(
                f"min_tokens, {self.min_tokens}, is more than max_tokens, {self.max_tokens}"
            )
        if not (_is_number(self.temperature) and 0 <= self.temperature < math.inf):
            raise ArgumentError(f"temperature must be a number from 0 up, not {self.temperature!r}")
        if not (_is_number(self.top_p) and 0 < self.top_p <= 1):
            raise ArgumentError(f"top_p must be above 0 and at most 1, not {self.top_p!r}")
        if self.logprobs not in (True, False):
            raise ArgumentError("logprobs is True or False; for alternatives, pass top_logprobs")
        self.logprobs = self.logprobs or self.top_logprobs > 0
        if not isinstance(self.template_variables, Mapping | None):
            raise ArgumentError('template_variables is a dict, like {"enable_thinking": False}')


def checked(keywords: Keywords) -> Options:
    for name in keywords.keys() - Keywords.__annotations__.keys():
        near = get_close_matches(name, Keywords.__annotations__, 1)
        hint = f"did you mean {near[0]}?" if near else f"try {', '.join(Keywords.__annotations__)}"
        raise ArgumentError(f"there is no option {name}; {hint}")
    return Options(**keywords)


def _is_number(value: object) -> bool:
    return isinstance(value, Real)


def _count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or value < 0:
        raise ArgumentError(f"{name} must be a whole number from 0 up, not {value!r}")
    return int(value)
