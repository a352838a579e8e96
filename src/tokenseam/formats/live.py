"""Objects of other libraries. They are told by what they have, so none of those is imported."""

import os
from array import array
from typing import Any

from tokenseam.errors import ArgumentError, LimitError, LoadError
from tokenseam.formats import config as names
from tokenseam.formats.config import Config
from tokenseam.formats.draft import Draft, in_id_order
from tokenseam.formats.files import parse_json
from tokenseam.formats.gguf import read_gguf_file
from tokenseam.formats.known_ranks import Known, recognize
from tokenseam.formats.limits import MAX_IDS
from tokenseam.formats.reading import completed
from tokenseam.formats.sentencepiece import read_sentencepiece
from tokenseam.formats.table import table_of
from tokenseam.formats.tekken import tekken_draft
from tokenseam.formats.tiktoken import ranked_draft
from tokenseam.formats.tokenizer_json import Document, read_tokenizer_json
from tokenseam.formats.vocab_files import read_byt5
from tokenseam.spec import Framing

# Where processors, mistral-common's tokenizers and llama-models' keep the tokenizer that they use.
_WRAPPED = ("instruct_tokenizer", "tokenizer", "_model", "model")


def read_object(source: Any) -> Draft:
    inner = source
    for _ in _WRAPPED:
        if hasattr(inner, "_mergeable_ranks"):
            return _read_tiktoken(inner)
        if hasattr(inner, "_all_special_tokens") and hasattr(inner, "_tekken_token2id_nospecial"):
            tokens = inner._all_special_tokens
            special = [getattr(token["token_str"], "value", token["token_str"]) for token in tokens]
            ranks = inner._tekken_token2id_nospecial
            return tekken_draft(sorted(ranks, key=ranks.get), special, inner._model._pat_str)
        if hasattr(inner, "serialized_model_proto"):
            return read_sentencepiece(inner.serialized_model_proto())
        if hasattr(inner, "to_str") and hasattr(inner, "token_to_id"):
            return completed(_read_tokenizers(inner), Config(), False)
        if hasattr(inner, "model_path") and hasattr(inner, "detokenize"):  # llama_cpp.Llama
            return read_gguf_file(inner.model_path, None, None)
        wrapped = (vars(inner).get(name) for name in _WRAPPED if hasattr(inner, "__dict__"))
        found = next((value for value in wrapped if value is not None), None)
        if found is None and hasattr(inner, "added_tokens_decoder"):
            return _read_transformers(inner)
        inner = found
    raise ArgumentError(
        f"a {type(source).__name__} cannot be loaded; pass a path, a hub id, or a tokenizer of "
        "transformers, tokenizers, tiktoken, sentencepiece, mistral-common or llama-cpp-python"
    )


def _read_tiktoken(encoding: Any) -> Draft:
    ranks = encoding._mergeable_ranks
    if max(ranks.values(), default=0) >= MAX_IDS:
        raise LimitError(f"it has a rank past the limit of {MAX_IDS:,} ids")
    tokens, types = in_id_order(table_of(ranks), array("i", ranks.values()), "the encoding")
    known = recognize(tokens) or Known("", "", {})
    known = known._replace(pattern=encoding._pat_str, special_tokens=encoding._special_tokens)
    return ranked_draft("tiktoken", tokens, types, known)


def _read_tokenizers(tokenizer: Any) -> Draft:
    try:
        text = tokenizer.to_str()
    except Exception as error:  # the only class that the library raises
        raise LoadError(f"it has a step written in Python, which cannot be read: {error}") from None
    return read_tokenizer_json(parse_json(text.encode(), Document))


def _read_transformers(tokenizer: Any) -> Draft:
    config = _config_of(tokenizer)
    if hasattr(tokenizer, "backend_tokenizer"):
        return completed(_read_tokenizers(tokenizer.backend_tokenizer), config, False)
    if config.family == "byt5":
        return completed(read_byt5(config), config, False)
    if not hasattr(tokenizer, "sp_model"):
        raise LoadError("its steps are Python code; use the class that `tokenizers` backs")
    draft = read_sentencepiece(tokenizer.sp_model.serialized_model_proto())
    spellings = [spelling.decode() for spelling in draft.spellings.to_list()]
    if tokenizer.convert_tokens_to_ids(spellings) != list(range(len(spellings))):
        raise LoadError(
            "it renumbers its SentencePiece model; use the class that `tokenizers` backs"
        )
    completed(draft, config, False)
    framed = tokenizer.build_inputs_with_special_tokens([-1])
    middle = framed.index(-1)
    draft.framing = Framing(tuple(framed[:middle]), tuple(framed[middle + 1 :]))
    return draft


def _config_of(tokenizer: Any) -> Config:
    """The object knows one end token. The others are in the files that it came from."""
    origin = str(tokenizer.name_or_path)
    folder: Any = origin
    if origin and not os.path.isdir(origin):
        from tokenseam.formats.hub import cached_snapshot

        folder = cached_snapshot(origin)
    config = Config.read(str(folder), (names.GENERATION, names.MODEL)) if folder else Config()
    flags = ("content", "special", "single_word", "lstrip", "rstrip", "normalized")
    config.files[names.TOKENIZER] = {
        **tokenizer.special_tokens_map,
        "tokenizer_class": type(tokenizer).__name__,
        "chat_template": tokenizer.chat_template,
        "extra_ids": 0,
        "added_tokens_decoder": {
            str(token_id): {flag: getattr(token, flag) for flag in flags}
            for token_id, token in tokenizer.added_tokens_decoder.items()
        },
    }
    return config
