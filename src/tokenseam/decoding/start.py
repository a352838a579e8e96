"""Whether output starts a text, and so drops the dummy space."""

from collections.abc import Sequence

from tokenseam.vocabulary import Kind, Vocabulary


def starts_new_text(vocabulary: Vocabulary, prompt: Sequence[int], new_text: bool | None) -> bool:
    """`new_text` if it is set; otherwise whether the prompt is empty or ends in a control token."""
    if new_text is not None:
        return bool(new_text)
    if len(prompt) == 0:
        return True
    vocabulary.token_bytes(prompt[-1])  # Refuses an id with no token.
    return vocabulary.kinds[prompt[-1]] == Kind.CONTROL
