"""tekken.json: Mistral's ranks, placed after a block of ids for special tokens."""

from collections.abc import Sequence

from msgspec import Struct

from tokenseam.errors import LimitError, LoadError
from tokenseam.formats.draft import Draft
from tokenseam.formats.known_ranks import Known
from tokenseam.formats.limits import MAX_ADDED_TOKENS
from tokenseam.formats.table import table_of
from tokenseam.formats.tiktoken import ranked_draft

# Files up to version 7 may list no special tokens, and then have these.
_UNLISTED_VERSIONS = ("v1", "v2", "v3", "v7")
_UNLISTED = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]"),
    *("[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
    "[TOOL_CONTENT]",
)


class _Config(Struct):
    pattern: str
    default_vocab_size: int
    default_num_special_tokens: int
    version: str


class _Rank(Struct, gc=False):
    rank: int
    token_bytes: bytes


class _Special(Struct, gc=False):
    rank: int
    token_str: str


class Tekken(Struct):
    config: _Config
    vocab: list[_Rank]
    special_tokens: list[_Special] | None = None


def read_tekken(file: Tekken) -> Draft:
    reserved = file.config.default_num_special_tokens
    used = file.config.default_vocab_size - reserved
    if not 0 <= reserved <= MAX_ADDED_TOKENS:
        raise LimitError(f"config.default_num_special_tokens must be 0 to {MAX_ADDED_TOKENS:,}")
    if not 0 < used <= len(file.vocab):
        raise LoadError(f"config asks for {used:,} ranks, and vocab lists {len(file.vocab):,}")
    ranks = file.vocab[:used]
    if [entry.rank for entry in ranks] != list(range(used)):
        raise LoadError("vocab must list its ranks in order, from 0")
    names: Sequence[str] = _UNLISTED
    if file.special_tokens is not None:
        if any(token.rank != number for number, token in enumerate(file.special_tokens)):
            raise LoadError("special_tokens must list their ranks in order, from 0")
        names = [token.token_str for token in file.special_tokens]
    elif file.config.version not in _UNLISTED_VERSIONS:
        raise LoadError(f"special_tokens is missing, and version {file.config.version} needs it")
    names = [*names, *(f"<SPECIAL_{number}>" for number in range(len(names), reserved))]
    if len(names) != reserved or len({*names} - {""}) != reserved:
        raise LoadError(f"special_tokens must be at most {reserved:,} different, non-empty strings")
    draft = tekken_draft([entry.token_bytes for entry in ranks], names, file.config.pattern)
    draft.details["version"] = file.config.version
    return draft


def tekken_draft(ranks: list[bytes], special_tokens: Sequence[str], pattern: str) -> Draft:
    tokens = table_of([b""] * len(special_tokens) + ranks)
    types = bytes(len(special_tokens)) + b"\1" * len(ranks)
    ids = {content: token_id for token_id, content in enumerate(special_tokens)}
    return ranked_draft("tekken", tokens, types, Known("", pattern, ids, ("</s>",), "<s>"))
