"""Text, ids and chat messages as the ids that a model reads."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tokenseam.decoding.start import starts_new_text
from tokenseam.errors import ArgumentError, GenerationError, TokenError
from tokenseam.generation.backend import Backend
from tokenseam.generation.options import Options
from tokenseam.tokenizer import Tokenizer
from tokenseam.vocabulary import Kind

_CHAT_ARGUMENTS = ("self", "messages", "tools", "add_generation_prompt", "continue_final_message")


class Prompt(NamedTuple):
    ids: list[int]
    before: list[int]  # the ids that the output continues: none for an encoder-decoder model
    new_text: bool
    heal: bool
    budget: int  # `max_tokens`, or less where the context ends sooner


def is_batch(prompt: Any) -> bool:
    if hasattr(prompt, "ndim"):
        return bool(prompt.ndim > 1)
    if not isinstance(prompt, (list, tuple)):
        return False
    return not prompt or isinstance(prompt[0], Sequence) or getattr(prompt[0], "ndim", 0) > 0


def prepare(prompt: Any, tokenizer: Tokenizer, backend: Backend, options: Options) -> Prompt:
    chat = isinstance(prompt, (list, tuple)) and len(prompt) > 0 and isinstance(prompt[0], Mapping)
    continues = options.continue_final_message
    if not chat and (options.tools is not None or options.template_variables or continues):
        raise ArgumentError(
            "tools, template_variables and continue_final_message are for a chat template, "
            "so the prompt must be chat messages"
        )
    heal = options.heal
    if chat:
        ids = _encode_chat(prompt, tokenizer, options)
        if continues and heal is None:
            heal = not tokenizer.decode(ids[-4:])[-1:].isalnum()
    elif isinstance(prompt, str):
        ids = encode_plain(prompt, tokenizer, options.parse_special)
        # A word at the end is most often whole, and healing would let the model lengthen it.
        heal = not prompt[-1:].isalnum() if heal is None else heal
    elif isinstance(prompt, Mapping | bytes) or not isinstance(prompt, Iterable):
        raise ArgumentError(
            f"a prompt is a str, ids or a list of chat messages, not {type(prompt).__name__}"
        )
    else:
        ids = tokenizer._decoder.checked_ids(prompt)
    if not ids:
        if tokenizer.bos_id is None:
            raise GenerationError("the prompt is empty, and the model has no BOS token to start at")
        ids = [tokenizer.bos_id]
    if max(ids) >= backend.logits_size:
        raise TokenError(
            f"the prompt holds id {max(ids)}, but the model has only {backend.logits_size} ids; "
            "the tokenizer has tokens that the model was not trained with"
        )
    budget = min(options.max_tokens, _room(len(ids), backend))
    if backend.decoder_start is not None:
        return Prompt(ids, [], True, False, budget)
    new_text = (chat and not continues) or starts_new_text(tokenizer.vocabulary, ids, None)
    return Prompt(ids, ids, new_text, bool(heal) and not new_text, budget)


def _encode_chat(messages: Any, tokenizer: Tokenizer, options: Options) -> list[int]:
    variables, continues = options.template_variables or {}, options.continue_final_message
    for name in variables:
        if not isinstance(name, str) or name in _CHAT_ARGUMENTS:
            raise ArgumentError(f"{name!r} cannot be one of template_variables")
    return tokenizer.encode_chat(
        messages, options.tools, not continues, continue_final_message=continues, **variables
    )


def encode_plain(text: str, tokenizer: Tokenizer, parse_special: bool | None) -> list[int]:
    ids = tokenizer.encode(text, parse_special=bool(parse_special))
    if parse_special is None and (parsed := tokenizer.encode(text, parse_special=True)) != ids:
        kinds = tokenizer.vocabulary.kinds
        special = {token for token in parsed if kinds[token] >= Kind.UNKNOWN}
        spellings = [tokenizer.token_bytes(token).decode(errors="replace") for token in special]
        named = next((f" {spelling!r}" for spelling in sorted(spellings) if spelling in text), "")
        raise GenerationError(
            f"the prompt spells the control token{named}; pass parse_special=True "
            "(--parse-special) for the token, or False (--no-parse-special) for plain text"
        )
    return ids


def _room(length: int, backend: Backend) -> int:
    """How many tokens can follow a prompt."""
    limit = backend.context_length
    if limit is None:
        return 1 << 24
    room = limit - (length if backend.decoder_start is None else len(backend.decoder_start))
    if length > limit or room < 1:
        raise GenerationError(
            f"the prompt has {length:,} tokens, which leaves no room in the model's context of "
            f"{limit:,}; shorten it"
        )
    return room
