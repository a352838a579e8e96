"""Messages to the text of a prompt, by the model's own chat template."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from typing import Any

from msgspec import structs

from tokenseam.encoding.authored import authored, plain_spans
from tokenseam.encoding.template import Template
from tokenseam.errors import ArgumentError, EncodeError, LimitError
from tokenseam.spec import Metaspace, Prepend, SentencePieceNormalizer, TokenizerSpec

Messages = Sequence[Mapping[str, Any]]

# Templates build tokens such as <|user|> from a role, so these count as the template's own words.
_ROLES = {
    role: authored(role)
    for role in (
        *("system", "developer", "user", "assistant", "model", "tool", "function", "ipython"),
        "observation",
    )
}
# transformers' apply_chat_template has these, and a template would ignore them without a word.
_FOREIGN_OPTIONS = {
    "chat_template": "give it to ts.load",
    "tokenize": "it gives ids, and tok.decode(ids, skip_special=False) their text",
    **dict.fromkeys(["truncation", "max_length", "padding"], "cut or pad the list that it gives"),
    **dict.fromkeys(["return_tensors", "return_dict"], "it gives a list of ids"),
}
_SCALARS = frozenset([str, int, float, bool, type(None)])
_END_OF_PREFILL = "\U0010fffdprefill\U0010fffd "

_compiled = lru_cache(maxsize=32)(Template)


class Chat:
    def __init__(self, spec: TokenizerSpec) -> None:
        self._templates = spec.chat_templates
        self._named_tokens = {name: authored(text) for name, text in spec.named_tokens.items()}
        self._bos_id = spec.vocabulary.bos_id
        # llama.cpp adds the BOS itself, so a GGUF file's template may rightly have none.
        self._adds_bos = spec.library == "llama.cpp" and spec.framing.before == (self._bos_id,)
        # Early Llama files normalize </s> to "▁</s>", and the space may be a message's last.
        self._tokens_need_a_space = Prepend("▁") in spec.normalizers and any(
            token.normalized for token in spec.added_tokens
        )

    def render(
        self,
        messages: Messages,
        tools: Messages | None,
        add_generation_prompt: bool,
        continue_final_message: bool,
        variables: Mapping[str, Any],
    ) -> tuple[str, list[tuple[int, int]]]:
        """The prompt, and the spans of it that the template did not write."""
        for name in variables.keys() & _FOREIGN_OPTIONS.keys():
            raise ArgumentError(f"encode_chat has no {name}=; {_FOREIGN_OPTIONS[name]}")
        try:
            listed = _messages(messages)
            if tools is not None:
                tools = _objects(tools, "tools", "a function's name, description and JSON Schema")
            variables = _plain(variables)
        except RecursionError:
            raise LimitError("a message or tool nests too deeply, or holds itself") from None
        if continue_final_message:
            listed[-1]["content"] = _left_open(listed[-1].get("content"))
        text = self._template(tools).render(
            {
                "documents": None,
                **self._named_tokens,
                **variables,
                "messages": listed,
                "tools": tools,
                "add_generation_prompt": add_generation_prompt and not continue_final_message,
            }
        )
        if continue_final_message:
            text = _cut_at_prefill(text)
        spans, text = plain_spans(text), str.__str__(text)
        if self._tokens_need_a_space:
            spans = [(start, stop - (text[stop - 1] == " ")) for start, stop in spans]
        return text, spans

    def with_one_bos(self, ids: list[int]) -> list[int]:
        while len(ids) > 1 and ids[0] == ids[1] == self._bos_id:
            del ids[0]
        if self._adds_bos and self._bos_id is not None and ids[:1] != [self._bos_id]:
            ids.insert(0, self._bos_id)
        return ids

    def _template(self, tools: Messages | None) -> Template:
        name = "tool_use" if tools is not None and "tool_use" in self._templates else "default"
        if name not in self._templates:
            others = f" named default, only {', '.join(self._templates)}" * bool(self._templates)
            raise EncodeError(
                f"this tokenizer has no chat template{others}; encode plain text, or give one to "
                "ts.load as chat_template="
            )
        return _compiled(self._templates[name])


def as_for_chats(spec: TokenizerSpec) -> TokenizerSpec:
    """Templates are written for transformers, whose Llama class adds the dummy space itself."""
    normalizers = tuple(
        structs.replace(step, add_dummy_prefix=False)
        if isinstance(step, SentencePieceNormalizer)
        else step
        for step in spec.normalizers
    )
    prefix = Metaspace(prepend_scheme=spec.chat_prepend_scheme or "always", split=False)
    return replace(spec, normalizers=normalizers, pre_tokenizers=(prefix,))


def _plain(value: Any) -> Any:
    """A copy made of JSON's types, since a template may call any method of what it is given."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is dict or (kind is not list and isinstance(value, Mapping)):
        return {
            key if type(key) is str else _plain(key): part if type(part) is str else _plain(part)
            for key, part in value.items()
        }
    if isinstance(value, list | tuple):
        parts = [_plain(part) for part in value]
        return tuple(parts) if isinstance(value, tuple) else parts
    for base, exact in ((str, str.__str__), (int, int.__int__), (float, float.__float__)):
        if isinstance(value, base):
            return exact(value)  # type: ignore[arg-type]
    if is_dataclass(kind):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if callable(getattr(kind, "model_dump", None)):  # Pydantic
        return _plain(value.model_dump())
    if (
        kind.__module__ == "numpy"
        and hasattr(value, "tolist")
        and (value.shape == () or value.dtype.kind in "OU")
    ):
        return _plain(value.tolist())  # pandas gives a column's lists as arrays of objects
    return f"<{kind.__name__}>"  # an image or a sound, whose presence is all that a template reads


def _objects(values: Any, name: str, content: str) -> list[dict[str, Any]]:
    if not isinstance(values, list | tuple):
        raise ArgumentError(f"{name} must be a list, not {type(values).__name__}")
    objects = [_plain(value) for value in values]
    for number, value in enumerate(objects):
        if type(value) is not dict:
            found = type(values[number]).__name__
            raise ArgumentError(f"{name}[{number}] must be a dict with {content}, not {found}")
    return objects


def _messages(given: Any) -> list[dict[str, Any]]:
    """As transformers has them: with no None, and with reasoning under both of its names."""
    messages = _objects(given, "messages", "a role and content")
    if not messages:
        raise ArgumentError("messages is empty; a chat needs at least one")
    for number, message in enumerate(messages):
        if None in message.values():
            message = {key: value for key, value in message.items() if value is not None}
        if isinstance(given[number], Mapping) and isinstance(given[number].get("content"), bytes):
            raise ArgumentError(f"the content of messages[{number}] is bytes; decode it first")
        role = message.get("role")
        if not isinstance(role, str):
            raise ArgumentError(f'messages[{number}] needs a "role", such as "user"')
        message["role"] = _ROLES.get(role, role)
        for key in ("reasoning_content", "thinking", "reasoning"):
            if key in message:
                message = {"thinking": message[key], **message, "reasoning_content": message[key]}
                break
        messages[number] = message
    return messages


def _left_open(content: Any) -> Any:
    if isinstance(content, str):
        return content + _END_OF_PREFILL
    if isinstance(content, list) and content and isinstance(content[-1], Mapping):
        return [*content[:-1], {**content[-1], "text": _left_open(content[-1].get("text"))}]
    raise ArgumentError("continue_final_message needs a last message that ends in text")


def _cut_at_prefill(text: str) -> str:
    end = text.rfind(_END_OF_PREFILL.rstrip())
    if end < 0:
        raise EncodeError(
            "the chat template leaves the last message out, so it cannot be continued"
        )
    is_trimmed = not text.startswith(_END_OF_PREFILL, end)
    return text[: len(text[:end].rstrip()) if is_trimmed else end]
