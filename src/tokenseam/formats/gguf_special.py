"""Which tokens of a GGUF file are special. llama.cpp goes by their spellings as well as by their
types, since many files type them wrongly, and so its ids can be had only by doing the same."""

from collections.abc import Callable, Mapping

from tokenseam.spec import PieceType

# A role's token is the one that a key names, or else one with any of these spellings.
_FILL_IN_ROLES = {
    ("fim_pre", "prefix"): "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> "
    "<|code_prefix|> <|prefix|> <|plamo:fim_prefix|>",
    ("fim_suf", "suffix"): "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> "
    "<|code_suffix|> <|suffix|> <|plamo:fim_suffix|>",
    ("fim_mid", "middle"): "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> "
    "<|code_middle|> <|middle|> <|plamo:fim_middle|>",
    ("fim_pad",): "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    ("fim_rep",): "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    ("fim_sep",): "<|file_sep|> <|plamo:file_separator|>",
}
_ENDING_ROLES = ("fim_pad", "fim_rep", "fim_sep")
_ENDS = (
    "<|eot_id|> <|eot|> <|im_end|> <|end|> <|return|> <|call|> <|flush|> <|calls|> <end_of_turn> "
    "<|endoftext|> </s> <|eom_id|> <EOT> _<EOT> [EOT] [EOS] <|end_of_text|> <end_of_utterance> "
    "<eos> <turn|> <|tool_response> <｜end▁of▁sentence｜> [e~[ <|ifm|im_end|>"
)
_HARMONY_TAGS = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>")


def settle_types(
    types: bytearray, find: Callable[[str], int | None], roles: Mapping[str, int], pre: str
) -> set[int]:
    """Corrects `types` in place, and gives the ids that end generation."""

    def found(spellings: str) -> list[int]:
        return [token_id for token_id in map(find, spellings.split()) if token_id is not None]

    stated = bytes(types)
    ends = {*found(_ENDS), *(found("<|user|> <|observation|>") if pre == "flint" else ())}
    controls = set(ends)
    for names, spellings in _FILL_IN_ROLES.items():
        ids = [roles[name] for name in names if name in roles]
        if not ids:
            ids = found(spellings)[:1]
            controls.update(ids)
        if names[0] in _ENDING_ROLES:
            ends.update(ids)
    ends.update(roles[name] for name in ("eos", "eot", "eom") if name in roles)
    for token_id in controls:
        types[token_id] = PieceType.CONTROL

    shown = found(" ".join(_HARMONY_TAGS))
    if found("<|call|> <|calls|>") and found("<|return|> <|flush|>"):
        shown += found("<|end|>")  # there it ends a message, not the turn
        ends.difference_update(found("<|end|>"))
    for token_id in shown:
        # llama.cpp would also read these in plain text; what the file flags stays flagged.
        is_flagged = stated[token_id] == PieceType.CONTROL
        types[token_id] = PieceType.CONTROL if is_flagged else PieceType.USER_DEFINED
    has_own_end = not ends.isdisjoint(found("<|tool_response> <|plamo:eos|>"))
    if has_own_end or find('<rfl:parameter name="') is not None:
        for token_id in found("</s>"):  # there it is HTML
            ends.discard(token_id)
            types[token_id] = PieceType.NORMAL
    return ends


def strips(content: str, model_name: str, architecture: str, pre: str) -> tuple[bool, bool]:
    """Whether a token takes in the white space to its left and right. No key records that."""
    if any(name in pre for name in ("jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert")) or any(
        name in architecture for name in ("nomic-bert-moe", "jina-bert-v3")
    ):
        return content == "<mask>", False
    if "phi-3" in model_name or "phi3" in model_name:
        return False, content not in ("<unk>", "<s>", "<|endoftext|>")
    return content == "[MASK]" and "modern-bert" in model_name, False
