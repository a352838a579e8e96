"""`ts.load`: from whatever a model ships with to a Tokenizer."""

import os
from collections.abc import Iterable, Mapping
from operator import index
from typing import Any

from tokenseam.errors import ArgumentError
from tokenseam.formats.draft import with_ends
from tokenseam.formats.files import reading
from tokenseam.formats.locate import locate
from tokenseam.formats.reading import Options, read_location
from tokenseam.tokenizer import Tokenizer


def load(
    source: Any,
    *,
    eos_ids: int | Iterable[int] | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    pre_tokenizer: str | None = None,
    chat_template: str | None = None,
    revision: str | None = None,
) -> Tokenizer:
    """Reads a tokenizer from a hub id, a folder, a file or another library's object.

    `eos_ids` and `chat_template` replace what the files say. `pattern` and `special_tokens`
    complete a tiktoken rank file, and `pre_tokenizer` names a GGUF file's as llama.cpp does.
    `revision` is a branch, tag or commit on the hub.
    """
    _check_texts(
        pattern=pattern, pre_tokenizer=pre_tokenizer, chat_template=chat_template, revision=revision
    )
    options = Options(pattern, _checked_tokens(special_tokens), pre_tokenizer)
    if isinstance(source, Tokenizer):
        options.check_use("a loaded tokenizer")
        if eos_ids is None and chat_template is None:
            return source
        spec = source.spec
    else:
        is_named = isinstance(source, str | os.PathLike)
        name = os.fsdecode(source) if is_named else type(source).__name__
        with reading(name or "''"):
            if is_named:
                draft = read_location(locate(source, revision), options)
            else:
                from tokenseam.formats.live import read_object

                draft = read_object(source)
            options.check_use(draft.format if is_named else "an object")
            spec = draft.finish(name)
    if eos_ids is None and chat_template is None:
        return Tokenizer(spec)
    ends = spec.vocabulary.eos_ids if eos_ids is None else _checked_ids(eos_ids)
    templates = spec.chat_templates if chat_template is None else {"default": chat_template}
    for token_id in ends:
        spec.vocabulary.token_bytes(token_id)
    return Tokenizer(with_ends(spec, ends, templates))


def _check_texts(**options: object) -> None:
    for option, value in options.items():
        if value is not None and not (isinstance(value, str) and value):
            raise ArgumentError(f"{option}= must be a string that is not empty, not {value!r}")


def _checked_ids(ids: Any) -> frozenset[int]:
    try:
        return frozenset(map(index, ids if isinstance(ids, Iterable) else [ids]))
    except TypeError:
        raise ArgumentError(f"eos_ids= must be an id or several, not {ids!r}") from None


def _checked_tokens(tokens: Any) -> Mapping[str, int] | None:
    if tokens is not None and not (
        isinstance(tokens, Mapping)
        and all(isinstance(text, str) and text and type(n) is int for text, n in tokens.items())
    ):
        raise ArgumentError('special_tokens= must map spellings to ids, like {"<|end|>": 50256}')
    return tokens
