"""A grammar back end for SGLang: `--grammar-backend tokenseam`.

SGLang calls `register` through the package's entry point. It compiles in threads, keeps one
grammar for each source, and gives each request a copy.
"""

import re
from collections.abc import Callable
from typing import Any

import torch
from sglang.srt.constrained import base_grammar_backend as base
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving
from sglang.srt.server_args import add_grammar_backend_choices

from tokenseam.constraints.basic import regex
from tokenseam.constraints.buffers import apply_masks
from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.grammars import grammar
from tokenseam.constraints.matcher import Matcher
from tokenseam.constraints.schema.lowering import json_schema
from tokenseam.errors import ArgumentError, Error
from tokenseam.integrations.structural_tags import TagReader
from tokenseam.loading import load

NAME = "tokenseam"
_ANY_JSON = "$$ANY$$"
_GBNF_RULE = re.compile(r"^\s*[\w-]+\s*::=", re.MULTILINE)


def register() -> None:
    if NAME not in base.GRAMMAR_BACKEND_REGISTRY:
        add_grammar_backend_choices([NAME])
    base.register_grammar_backend(NAME, create)


def create(server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: Any) -> Any:
    """SGLang wraps only its own back ends for think blocks, so that is done here."""
    serving = get_serving()
    whitespace = "compact" if serving.constrained_json_disable_any_whitespace else "flexible"
    backend = Backend(tokenizer, vocab_size, eos_token_ids, whitespace)
    if not serving.reasoning_parser:
        return backend
    parser = ReasoningParser(serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer)
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasonerGrammarBackend(backend, parser, tokenizer, serving.enable_strict_thinking)


class _Masks:
    """SGLang asks these of a grammar, and of the back end when only thinking is filtered."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> Any:
        shape = batch_size, (vocab_size + 31) // 32
        return torch.full(shape, -1, dtype=torch.int32, device="cpu")

    @staticmethod
    def reset_vocab_mask(vocab_mask: Any) -> None:
        vocab_mask.fill_(-1)

    @staticmethod
    def move_vocab_mask(vocab_mask: Any, device: Any) -> Any:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: Any, vocab_mask: Any) -> None:
        apply_masks(logits, vocab_mask)


class Grammar(_Masks, base.BaseGrammarObject):  # type: ignore[misc]
    def __init__(self, matcher: Matcher, stats: Any) -> None:
        super().__init__()
        self.matcher = matcher
        self.grammar_stats = stats
        self.failure: Error | None = None

    def accept_token(self, token: int) -> None:
        """SGLang ends a request at a ValueError; any other would stop the server."""
        if not self.matcher.is_finished and not self.try_accept_tokens([token]):
            raise ArgumentError(
                str(self.failure or f"{self.matcher.constraint!r} does not allow id {token} here")
            )

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        try:
            if self.failure or self.matcher.check_draft(tokens) < len(tokens):
                return False
        except Error as error:
            self.failure = error
            return False
        for token in tokens:
            self.matcher.advance(token)
            self.current_token = token
        return True

    def rollback(self, k: int) -> None:
        self.matcher.rollback(k)
        self.failure = None

    def is_terminated(self) -> bool:
        return self.matcher.is_finished

    def fill_vocab_mask(self, vocab_mask: Any, idx: int) -> None:
        row = vocab_mask.numpy()[idx]
        try:
            self.matcher.fill_mask(row)
        except Error as error:  # Whatever is sampled will be refused, with this reason.
            self.failure = error
            row[:] = -1

    def copy(self) -> "Grammar":
        stats = base.GrammarStats(dispatch_type=self.grammar_stats.dispatch_type, is_cache_hit=True)
        return Grammar(self.matcher.fork(), stats)


class Backend(_Masks, base.BaseGrammarBackend):  # type: ignore[misc]
    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(
        self, tokenizer: Any, vocab_size: int, eos_token_ids: Any, whitespace: Any = "flexible"
    ) -> None:
        super().__init__()
        # These are the tokens at which SGLang ends a request.
        ends = {*(eos_token_ids or ()), tokenizer.eos_token_id} - {None}
        ends.update(getattr(tokenizer, "additional_stop_token_ids", None) or ())
        self.tokenizer = load(tokenizer, eos_ids=ends)
        self.vocab_size = vocab_size
        self.whitespace = whitespace
        self.tags = TagReader(self.tokenizer.vocabulary, whitespace=whitespace)
        self._matcher(regex(""))  # The tables are built now, not in the first request.

    def _matcher(self, constraint: Constraint) -> Matcher:
        # SGLang decodes the output as the prompt's continuation, so it drops no dummy space.
        return Matcher(self.tokenizer, constraint, self.vocab_size, new_text=False)

    def _compile(self, kind: str, make: Callable[[], Constraint]) -> Any:
        try:
            return Grammar(self._matcher(make()), base.GrammarStats(dispatch_type=kind))
        except Error as error:
            return base.InvalidGrammarObject(str(error))

    def dispatch_json(self, key_string: str) -> Any:
        schema = "{}" if key_string == _ANY_JSON else key_string
        return self._compile("json", lambda: json_schema(schema, whitespace=self.whitespace))

    def dispatch_regex(self, key_string: str) -> Any:
        return self._compile("regex", lambda: regex(key_string))

    def dispatch_ebnf(self, key_string: str) -> Any:
        is_gbnf = _GBNF_RULE.search(key_string)
        return self._compile("ebnf", lambda: grammar(key_string, "gbnf" if is_gbnf else "lark"))

    def dispatch_structural_tag(self, key_string: str) -> Any:
        return self._compile("structural_tag", lambda: self.tags.read(key_string))
