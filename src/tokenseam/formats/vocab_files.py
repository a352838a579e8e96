"""Tokenizers whose steps are not in their files but in a class of transformers: vocab.json with
merges.txt, vocab.txt, and ByT5, which has no vocabulary file at all."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Raw

from tokenseam import spec
from tokenseam.errors import LimitError, LoadError
from tokenseam.formats import patterns
from tokenseam.formats.binary_scan import halves_of, scan_lines
from tokenseam.formats.config import Config
from tokenseam.formats.draft import Draft, pieces_of
from tokenseam.formats.limits import MAX_ADDED_TOKENS, MAX_IDS, MAX_MERGES
from tokenseam.formats.table import table_of
from tokenseam.formats.tokenizer_json import Document, read_tokenizer_json
from tokenseam.vocabulary import Kind

_END_OF_TEXT = dict.fromkeys(["bos_token", "eos_token", "unk_token"], "<|endoftext|>")
_ROBERTA_NAMES = {
    **dict.fromkeys(["bos_token", "cls_token"], "<s>"),
    **dict.fromkeys(["eos_token", "sep_token"], "</s>"),
    **{f"{name}_token": f"<{name}>" for name in ("unk", "pad", "mask")},
}
_BERT_NAMES = {
    f"{name}_token": f"[{name.upper()}]" for name in ("unk", "sep", "pad", "cls", "mask")
}

_GPT2 = {"", "gpt2", "gptneo", "gptj", "gptbigcode", "codegen", "opt", "phi", "starcoder2"}
_ROBERTA = {"roberta", "bart", "longformer", "led", "mvp", "data2vectext"}
_QWEN = {"qwen2", "qwen2moe", "qwen3", "qwen3moe"}
_BERT = {"", "bert", "distilbert", "electra", "mobilebert", "convbert", "squeezebert", "layoutlm"}
_BERT |= {"lxmert", "megatronbert", "ernie", "dpr", "dprquestionencoder", "dprcontextencoder"}


def _unsupported(family: str, files: str) -> LoadError:
    return LoadError(
        f"the config files name a {family!r} tokenizer, whose steps are not in {files}; save it as "
        "tokenizer.json with transformers, or pass ts.load the transformers object"
    )


def read_vocab_json(data: bytes, merges: Callable[[], bytes], config: Config) -> Draft:
    """`merges` reads their file, which another class's vocab.json need not have."""
    family = config.family
    if family not in (*_GPT2, *_ROBERTA, *_QWEN, "deberta", "clip", "whisper"):
        raise _unsupported(family, "vocab.json")
    halves = halves_of(scan_lines(merges(), MAX_MERGES, True))
    prefix_space = config.setting("add_prefix_space", bool, False)
    byte_level = {"type": "ByteLevel", "add_prefix_space": prefix_space}
    document = Document({"vocab": Raw(data.strip())}, None, None, byte_level, None, byte_level)
    names = _END_OF_TEXT
    if family in _ROBERTA:
        names = _ROBERTA_NAMES
    elif family == "deberta":
        names = _BERT_NAMES
    elif family in _QWEN:
        names = dict.fromkeys(["eos_token", "unk_token", "pad_token"], "<|endoftext|>")
        document.normalizer = {"type": "NFC"}
        split = _split(patterns.QWEN2, "Isolated", invert=False)
        document.pre_tokenizer = _sequence(
            "pretokenizers", split, byte_level | {"use_regex": False}
        )
    elif family == "clip":
        names = _END_OF_TEXT | {"bos_token": "<|startoftext|>"}
        spaces = {"type": "Replace", "pattern": {"Regex": r"\s+"}, "content": " "}
        steps = {"type": "NFC"}, spaces, {"type": "Lowercase"}
        document.normalizer = _sequence("normalizers", *steps)
        split = _split(patterns.CLIP, "Removed", invert=True)
        document.pre_tokenizer = _sequence("pretokenizers", split, byte_level)
        document.model["end_of_word_suffix"] = _raw("</w>")
    draft = read_tokenizer_json(document, halves)
    if not family and (draft.find("Ġ") is None or b"</w>" in draft.spellings.data):
        raise _unsupported("word-level BPE", "vocab.json and merges.txt")
    draft.format = "vocab.json"
    _add_named(draft, config, names)
    trims = (spec.TrimOffsets(prefix_space),) if family in _ROBERTA else ()
    if family in _ROBERTA or family == "deberta":
        draft.framing = spec.Framing(_ids(draft, "cls_token"), _ids(draft, "sep_token"), trims)
    elif family == "clip":
        draft.framing = spec.Framing(_ids(draft, "bos_token"), _ids(draft, "eos_token"))
    elif family == "whisper":
        found = (draft.find(name) for name in ("<|startoftranscript|>", "<|notimestamps|>"))
        before = tuple(token_id for token_id in found if token_id is not None)
        draft.framing = spec.Framing(before, _ids(draft, "eos_token"))
    else:
        draft.is_framed = False
    return draft


def _raw(value: Any) -> Raw:
    return Raw(msgspec.json.encode(value))


def _split(pattern: str, behavior: str, *, invert: bool) -> dict[str, Any]:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": invert}


def _sequence(key: str, *steps: dict[str, Any]) -> dict[str, Any]:
    return {"type": "Sequence", key: list(steps)}


def read_vocab_txt(data: bytes, config: Config) -> Draft:
    names = _BERT_NAMES
    if config.family == "mpnet":
        names = _ROBERTA_NAMES | {"unk_token": "[UNK]"}
    elif config.family not in _BERT:
        raise _unsupported(config.family, "vocab.txt")
    spellings = scan_lines(data, MAX_IDS, False)
    if (number := spellings.first_ill_formed()) is not None:
        raise LoadError(f"line {number + 1} is not UTF-8")
    unknown = (names | config.named_tokens())["unk_token"]
    unk_id = spellings.find(unknown.encode())
    if unk_id is None:
        raise LoadError(
            "it is no tokenizer: not JSON, GGUF, SentencePiece, tiktoken ranks, or a vocab.txt "
            f"with a line {unknown}"
        )
    types = bytes([spec.PieceType.NORMAL]) * len(spellings)
    model = spec.WordPiece(pieces_of(spellings, types), unk_id)
    draft = Draft("vocab.txt", "tokenizers", model, spellings, spellings.spaced(b"##"), types)
    draft.set_token(unk_id, unknown.encode(), Kind.UNKNOWN)
    # Lowercasing is the class's default, but a vocabulary with capitals was not trained so.
    has_capitals = any(spellings.find(bytes([letter])) is not None for letter in b"AEIOT")
    lowercase = config.setting("do_lower_case", bool, bool(config.family) or not has_capitals)
    draft.normalizers = (
        spec.BertNormalizer(
            handle_chinese_chars=config.setting("tokenize_chinese_chars", bool, True),
            strip_accents=config.setting("strip_accents", bool, lowercase),
            lowercase=lowercase,
        ),
    )
    draft.pre_tokenizers = (spec.BertPreTokenizer(),)
    draft.dummy_space = draft.is_framed = True
    _add_named(draft, config, names)
    draft.framing = spec.Framing(_ids(draft, "cls_token"), _ids(draft, "sep_token"))
    return draft


def read_byt5(config: Config) -> Draft:
    tokens = table_of([b"", b"", b"", *(bytes([byte]) for byte in range(256))])
    types = bytes(3) + bytes([spec.PieceType.NORMAL]) * 256
    model = spec.LongestMatch(pieces_of(tokens, types, byte_level=True))
    draft = Draft("byt5", "tokenizers", model, tokens, tokens, types)
    names = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    listed = {token.id: token for token in config.added_tokens()}
    draft.set_token(2, b"<unk>", Kind.UNKNOWN)
    for token_id, content in enumerate(names.values()):
        default = spec.AddedToken(token_id, content, special=True, lstrip=True, rstrip=True)
        draft.add(listed.get(token_id, default))
    if len(listed) <= len(names):
        add_extra_ids(draft, config.setting("extra_ids", int, 125), descending=False)
    draft.named_tokens |= names
    draft.framing = spec.Framing(after=(1,))
    draft.is_framed = True
    return draft


def add_extra_ids(draft: Draft, count: int, *, descending: bool) -> None:
    """T5's sentinels, which follow the vocabulary."""
    if count > MAX_ADDED_TOKENS:
        raise LimitError(f"extra_ids is over {MAX_ADDED_TOKENS:,}, which is the limit")
    for number in range(count)[:: -1 if descending else 1]:
        if draft.find(f"<extra_id_{number}>") is None:
            draft.add_control(len(draft.kinds), f"<extra_id_{number}>")


def _add_named(draft: Draft, config: Config, names: dict[str, str]) -> None:
    """Every token that a class or its config names is special."""
    for token in config.added_tokens():
        own_id = draft.find(token.content)
        if own_id == token.id or (own_id is None and not draft.has(token.id)):
            draft.add(token)
    names = names | config.named_tokens()
    given = {value["content"]: value for *_, value in config.named() if isinstance(value, dict)}
    for content in (*names.values(), *config.special_spellings()):
        token_id = draft.find(content)
        if token_id is not None and content not in draft.added:
            flags = given.get(content, {})
            lstrip, rstrip = bool(flags.get("lstrip")), bool(flags.get("rstrip"))
            draft.add(spec.AddedToken(token_id, content, True, lstrip=lstrip, rstrip=rstrip))
    draft.named_tokens |= {key: name for key, name in names.items() if name in draft.added}
    for key, claims in (("bos_token", draft.bos_claims), ("eos_token", draft.eos_claims)):
        if key not in config.named_tokens():
            claims += [spec.Claim(draft.format, key, token_id) for token_id in _ids(draft, key)]


def _ids(draft: Draft, key: str) -> tuple[int, ...]:
    token_id = draft.find(draft.named_tokens.get(key, ""))
    return () if token_id is None else (token_id,)
