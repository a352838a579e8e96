"""Sample chats, for seeing what a chat template does."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

from tokenseam.errors import Error
from tokenseam.tokenizer import Tokenizer

Messages = Sequence[Mapping[str, Any]]

QUESTION: Final = {"role": "user", "content": "the first question"}
ANSWER: Final = {"role": "assistant", "content": "the first answer"}
FOLLOW_UP: Final = {"role": "user", "content": "the second question"}
_SYSTEM: Final = {"role": "system", "content": "Be brief."}
_PADDED: Final = {"role": "user", "content": " two\n\nlines \n"}
_PARAMETERS: Final = {
    "type": "object",
    "properties": {"city": {"type": "string", "description": "Where."}},
    "required": ["city"],
}
_TOOL: Final = {
    "type": "function",
    "function": {"name": "weather", "description": "The weather.", "parameters": _PARAMETERS},
}
# The messages, the tools, and whether the model is to speak next.
SAMPLES: Final[dict[str, tuple[Messages, Messages | None, bool]]] = {
    "a chat of one message": ([QUESTION], None, True),
    "a finished chat": ([QUESTION, ANSWER], None, False),
    "a chat of three messages": ([QUESTION, ANSWER, FOLLOW_UP], None, True),
    "a chat with a system message": ([_SYSTEM, QUESTION], None, True),
    "a message with spaces around it": ([_PADDED], None, True),
    "a chat with a tool": ([QUESTION], [_TOOL], True),
}


def encode_sample(
    tok: Tokenizer, messages: Messages, tools: Messages | None, prompts: bool
) -> list[int]:
    try:
        return tok.encode_chat(messages, tools, prompts)
    except Error:  # Some templates take only a list of parts.
        parts = [{**m, "content": [{"type": "text", "text": m["content"]}]} for m in messages]
        return tok.encode_chat(parts, tools, prompts)


def chat_ids(
    tok: Tokenizer, messages: Messages, tools: Messages | None, prompts: bool
) -> list[int]:
    """No ids, if the template refuses this chat."""
    try:
        return encode_sample(tok, messages, tools, prompts)
    except Error:
        return []
