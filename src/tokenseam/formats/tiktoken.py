"""tiktoken's rank files: a token in base64 and its id on each line."""

from collections.abc import Mapping

from tokenseam import spec
from tokenseam.errors import LoadError
from tokenseam.formats.binary_scan import scan_ranks
from tokenseam.formats.config import Config
from tokenseam.formats.draft import Draft, in_id_order, pieces_of
from tokenseam.formats.known_ranks import END_OF_TEXT, Known, named_by, recognize
from tokenseam.formats.table import Table


def read_ranks(
    data: bytes, pattern: str | None, special_tokens: Mapping[str, int] | None, config: Config
) -> Draft:
    tokens, types = in_id_order(*scan_ranks(data), "the file")
    known = recognize(tokens) or named_by(config, len(tokens))
    if known is None:
        if pattern is None:
            raise LoadError(
                f"these {len(tokens):,} ranks are not a well-known set, or are cut short, and a "
                "rank file holds neither its split pattern nor its special tokens; pass pattern= "
                "and special_tokens= as you would to tiktoken.Encoding"
            )
        known = Known("", pattern, {})
    if pattern is not None:
        known = known._replace(pattern=pattern)
    if special_tokens is not None:
        known = known._replace(special_tokens=dict(special_tokens))
    return ranked_draft("tiktoken", tokens, types, known)


def ranked_draft(format_name: str, tokens: Table, types: bytes, known: Known) -> Draft:
    model = spec.RankBPE(pieces_of(tokens, types, byte_level=True))
    draft = Draft(format_name, "tiktoken", model, tokens, tokens, types)
    draft.pre_tokenizers = (spec.Split(spec.Pattern(known.pattern, "rust"), "removed", True),)
    if known.name:
        draft.details["recognized_as"] = known.name
    for content, token_id in known.special_tokens.items():
        if 0 <= token_id < len(types) and types[token_id] and tokens[token_id]:
            raise LoadError(
                f"special token {content!r} has id {token_id}, which is the rank of "
                f"{tokens[token_id]!r}; give it an id that no rank has"
            )
        draft.add_control(token_id, content)
    if known.bos in known.special_tokens:
        draft.bos_id = known.special_tokens[known.bos]
        draft.bos_claims.append(spec.Claim(format_name, "bos", draft.bos_id))
        draft.framing = spec.Framing(before=(draft.bos_id,))
    ends = known.ends
    if "<|return|>" in known.special_tokens:  # the harmony format
        ends = (END_OF_TEXT, "<|return|>", "<|call|>")
    for eos_id in (known.special_tokens[end] for end in ends if end in known.special_tokens):
        draft.eos_claims.append(spec.Claim(format_name, "eos", eos_id))
        draft.eos_ids.add(eos_id)
    return draft
