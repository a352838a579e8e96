"""The tokenizer in a GGUF file, as llama.cpp reads it."""

import re
from array import array
from collections.abc import Mapping
from typing import Any

from tokenseam import spec
from tokenseam.errors import ArgumentError, LimitError, LoadError
from tokenseam.formats import gguf_special
from tokenseam.formats.binary_scan import halves_of, widened
from tokenseam.formats.draft import Draft, numbers_of, pieces_of
from tokenseam.formats.gguf_line_breaks import unreached_run
from tokenseam.formats.gguf_metadata import read_metadata
from tokenseam.formats.gguf_splits import RULES, Rules, pattern
from tokenseam.formats.limits import MAX_IDS
from tokenseam.formats.table import Table, table_of
from tokenseam.spec import PieceType
from tokenseam.vocabulary import Kind

_PREFIX = "tokenizer.ggml."
_TEMPLATE = "tokenizer.chat_template"
_MARK = "▁".encode()
_K_MER_MARK = "\ue000".encode()
_WHOLE_LINE_BREAKS = ("gemma4", "granite-embed-multi-311m", "mmbert")
_BPE_MODELS = ("gpt2", "gemma4", "whitespace", "hybriddna")
# Each model, and the ids that its roles have unless a key names others.
_DEFAULT_ROLES: dict[str, dict[str, int]] = {
    "llama": {"unknown": 0, "bos": 1, "eos": 2},
    "bert": {"padding": 0, "unknown": 100, "bos": 101, "seperator": 102, "mask": 103},
    "t5": {"padding": 0, "eos": 1, "unknown": 2},
    "rwkv": {},
    **{name: {"unknown": 0, "bos": 1, "eos": 2, "padding": 3} for name in ("plamo2", "plamo3")},
    **{name: {} for name in _BPE_MODELS},
}
_ROLE_NAMES = {"unknown": "unk", "padding": "pad", "seperator": "sep"}
_ROLES = ("bos", "eos", "eot", "eom", "mask", "cls", *_ROLE_NAMES, "prefix", "suffix", "middle")
_ROLES += tuple(f"fim_{part}" for part in ("pre", "suf", "mid", "pad", "rep", "sep"))
_RWKV_ESCAPE = re.compile(rb"\\(x[0-9a-f]{2}|.)", re.DOTALL)
_PLAMO3_SPLITS = (
    spec.Split(pattern(r"<\|plamo:[^|\s\x1c-\x1f]{0,64}\|>")),
    spec.Split(spec.Pattern(r"([^\n])\1{3,}| {2,}", "regex")),
    spec.Split("\uee00", "removed"),
)


def read_gguf_file(path: str, remote: str | None, pre_tokenizer: str | None) -> Draft:
    if remote is None:
        with open(path, "rb") as file:
            return _Vocabulary(read_metadata(file), pre_tokenizer).read()
    from tokenseam.formats.hub import open_remote

    with open_remote(remote) as remote_file:
        metadata = read_metadata(remote_file)
    return _Vocabulary(metadata, pre_tokenizer).read()


class _Vocabulary:
    def __init__(self, metadata: Mapping[str, Any], pre_tokenizer: str | None) -> None:
        self.metadata = metadata
        self.model = self.text(_PREFIX + "model")
        if self.model in ("", "none", "no_vocab"):
            raise LoadError("it holds no tokenizer; of a model in several files, name the first")
        if self.model not in _DEFAULT_ROLES:
            known = ", ".join(_DEFAULT_ROLES)
            raise LoadError(f"{_PREFIX}model is {self.model[:80]!r}, not one of {known}")
        if pre_tokenizer is not None and self.model not in _BPE_MODELS:
            raise ArgumentError(f"pre_tokenizer= is for BPE, and this model is {self.model!r}")
        if pre_tokenizer is not None and pre_tokenizer not in RULES:
            known = ", ".join(sorted(RULES))
            raise ArgumentError(f"pre_tokenizer={pre_tokenizer!r} is not one of {known}")
        stated = "gemma4" if self.model == "gemma4" else self.text(_PREFIX + "pre")
        self.pre = (pre_tokenizer or stated) if self.model in _BPE_MODELS else ""

        self.spellings: Table = self.get("tokens", Table, None)
        if self.spellings is None:
            raise LoadError(f"{_PREFIX}tokens is missing")
        if len(self.spellings) > MAX_IDS:
            raise LimitError(f"it has over {MAX_IDS:,} tokens, which is the limit")
        roles = _DEFAULT_ROLES[self.model] | {
            role: token_id
            for role in _ROLES
            if 0 <= (token_id := self.get(role + "_token_id", int, -1)) < len(self.spellings)
        }
        self.roles = {role: n for role, n in roles.items() if n < len(self.spellings)}
        self.stated_types = self.read_types()
        types = bytearray(self.stated_types)
        self.ends = gguf_special.settle_types(types, self.find, self.roles, self.pre)
        self.merges, self.merges_of_no_token = self.read_merges()
        # Qwen learned "</s>" from HTML. `parse_special` reads it as llama.cpp does, but it is text.
        self.learned = [
            token_id
            for token_id in sorted({*numbers_of(types, PieceType.CONTROL)} - {*self.roles.values()})
            if self.stated_types[token_id] == PieceType.NORMAL and token_id in self.merges[2::3]
        ]
        for token_id in self.learned:
            types[token_id] = PieceType.NORMAL
            self.ends.discard(token_id)
        self.types = bytes(types)

    def get(self, key: str, value_type: type, default: Any) -> Any:
        value = self.metadata.get(_PREFIX + key)
        if value is not None and type(value) is not value_type:
            raise LoadError(f"{_PREFIX}{key} has the wrong type")
        return default if value is None else value

    def text(self, key: str) -> str:
        value = self.metadata.get(key, b"")
        if not isinstance(value, bytes):
            raise LoadError(f"{key} is not a string")
        return value.decode(errors="replace")

    def find(self, spelling: str) -> int | None:
        return self.spellings.find(spelling.encode())

    def column(self, key: str, codes: str) -> Any:
        """A number for each token."""
        numbers = self.get(key, array, None)
        size = len(self.spellings)
        if numbers is not None and (numbers.typecode not in codes or len(numbers) < size):
            raise LoadError(f"{_PREFIX}{key} must have a 32-bit number for each of {size:,} tokens")
        return None if numbers is None else numbers[:size]

    def read_types(self) -> bytes:
        numbers = self.column("token_type", "i")
        if numbers is None:
            return bytes([PieceType.NORMAL]) * len(self.spellings)
        try:
            types = bytes(iter(numbers))
        except ValueError:
            types = b"\0"
        if types.translate(None, bytes(range(1, 7))):
            token_id = next(n for n, number in enumerate(numbers) if not 1 <= number <= 6)
            raise LoadError(f"{_PREFIX}token_type of token {token_id} is not one of 1 to 6")
        return types

    def read_merges(self) -> "tuple[array[int], int]":
        is_needed = self.model in _BPE_MODELS and self.pre != "kimi-k2"
        lines = self.get("merges", Table, None if is_needed else table_of([]))
        if lines is None:
            raise LoadError(f"{_PREFIX}merges is missing")
        merges, left_out = self.spellings.merges(halves_of(lines))
        return merges, len(left_out)

    def scored_pieces(self) -> spec.Pieces:
        scores = self.column("scores", "fi") or array("f", [0.0]) * len(self.spellings)
        if scores.typecode == "i":
            scores = array("f", scores)
        return pieces_of(self.spellings, self.types, widened(scores))

    def draft(self, model: spec.Model, texts: Table) -> Draft:
        return Draft("gguf", "llama.cpp", model, self.spellings, texts, self.types)

    def read(self) -> Draft:
        readers = {"llama": self.spm, "bert": self.wpm, "t5": self.ugm, "rwkv": self.rwkv}
        readers |= dict.fromkeys(["plamo2", "plamo3"], self.plamo)
        draft = readers.get(self.model, self.bpe)()
        self.add_special_tokens(draft)
        for key in self.metadata:
            if key == _TEMPLATE or key.startswith(_TEMPLATE + "."):
                draft.chat_templates[key[len(_TEMPLATE) + 1 :] or "default"] = self.text(key)
        size = self.metadata.get(self.text("general.architecture") + ".vocab_size")
        draft.logits_size = size if type(size) is int and size > 0 else None
        draft.details |= {
            key: self.text(key) if isinstance(value, bytes) else value
            for key, value in self.metadata.items()
            if key.startswith((_PREFIX, "general.")) and not isinstance(value, Table | array)
        }
        draft.details["stated_types"] = self.stated_types
        return draft

    def add_special_tokens(self, draft: Draft) -> None:
        draft.add_byte_pieces()
        for token_id in numbers_of(self.types, PieceType.UNUSED):
            draft.new_texts[token_id] = b""  # padding, which llama.cpp shows as nothing
        names = self.text("general.name").lower(), self.text("general.architecture")
        for piece_type in (PieceType.UNKNOWN, PieceType.CONTROL, PieceType.USER_DEFINED):
            special = piece_type != PieceType.USER_DEFINED
            for token_id in numbers_of(self.types, piece_type):
                spelling = self.spellings[token_id]
                try:
                    content = spelling.decode()
                except UnicodeDecodeError:
                    raise LoadError(f"token {token_id} is special, but is not UTF-8") from None
                if content:
                    lstrip, rstrip = gguf_special.strips(content, *names, self.pre)
                    draft.add(spec.AddedToken(token_id, content, special, False, lstrip, rstrip))
                    draft.new_texts[token_id] = spelling
        for token_id in self.learned:
            draft.add_control(token_id, self.spellings[token_id].decode())
            draft.kinds[token_id] = Kind.NORMAL
        unk_id = getattr(draft.model, "unk_id", None)
        if unk_id is not None and draft.kinds[unk_id] == Kind.CONTROL:
            draft.kinds[unk_id] = Kind.UNKNOWN

        for role in ("bos", "eos", "mask", "cls", *_ROLE_NAMES):
            draft.name_token(_ROLE_NAMES.get(role, role) + "_token", self.roles.get(role))
        if self.model != "bert" or _PREFIX + "bos_token_id" in self.metadata:
            draft.bos_id = self.roles.get("bos")
        # llama.cpp takes BERT's [PAD] for an end, but such a model generates nothing.
        draft.eos_ids = self.ends - {self.roles.get("padding") if self.model == "bert" else None}
        for role in ("bos", "eos", "eot", "eom"):
            key = f"{_PREFIX}{role}_token_id"
            if key in self.metadata:
                claims = draft.bos_claims if role == "bos" else draft.eos_claims
                claims.append(spec.Claim("gguf", key, self.metadata[key]))

    def framing(self, *, bos: bool = False, eos: bool = False) -> spec.Framing:
        """`bos` and `eos` apply unless a key says otherwise."""
        sides = []
        for role, default in (("bos", bos), ("eos", eos)):
            is_added = self.get(f"add_{role}_token", bool, default)
            sides.append((self.roles[role],) if is_added and role in self.roles else ())
        return spec.Framing(sides[0], sides[1])

    def spm(self) -> Draft:
        model = spec.ScoreBPE(self.scored_pieces(), self.roles.get("unknown"), byte_fallback=True)
        draft = self.draft(model, self.spellings.replaced(_MARK, b" "))
        draft.dummy_space = self.get("add_space_prefix", bool, True)
        draft.normalizers = (spec.Prepend("▁"),) * draft.dummy_space + (spec.Replace(" ", "▁"),)
        draft.framing = self.framing(bos=True)
        return draft

    def wpm(self) -> Draft:
        pieces = pieces_of(self.spellings, self.types)
        model = spec.WordPiece(pieces, self.roles.get("unknown"), "", None, "▁")
        draft = self.draft(model, self.spellings.replaced(_MARK, b" "))
        lowercase = self.get("normalizer.lowercase", bool, True)
        strip_accents = self.get("normalizer.strip_accents", bool, lowercase)
        draft.normalizers = (spec.BertNormalizer(True, True, strip_accents, lowercase),)
        draft.pre_tokenizers = (spec.BertPreTokenizer(),)
        draft.dummy_space = True
        if "bos" not in self.roles or "seperator" not in self.roles:
            raise LoadError(f"it needs {_PREFIX}bos_token_id and {_PREFIX}seperator_token_id")
        draft.framing = spec.Framing((self.roles["bos"],), (self.roles["seperator"],))
        return draft

    def ugm(self) -> Draft:
        model = spec.Unigram(self.scored_pieces(), self.roles.get("unknown"))
        draft = self.draft(model, self.spellings.replaced(_MARK, b" "))
        step = spec.SentencePieceNormalizer(
            self.get("precompiled_charsmap", array, array("B")).tobytes(),
            self.get("add_space_prefix", bool, False),
            self.get("remove_extra_whitespaces", bool, False),
        )
        composes = self.get("normalizer.nfc", bool, False)
        draft.normalizers = (spec.UnicodeForm("NFC"),) * composes + (step,)
        draft.dummy_space = step.add_dummy_prefix or step.remove_extra_whitespaces
        draft.framing = self.framing(eos=True)
        return draft

    def rwkv(self) -> Draft:
        texts = table_of(_RWKV_ESCAPE.sub(_unescaped, text) for text in self.spellings.to_list())
        pieces = pieces_of(texts, self.types, byte_level=True)
        return self.draft(spec.LongestMatch(pieces, self.roles.get("unknown")), texts)

    def plamo(self) -> Draft:
        draft = self.draft(spec.Plamo2(self.scored_pieces()), self.spellings)
        if self.model == "plamo2":
            draft.normalizers = (spec.Replace(pattern("\\A\ufeff"), ""),)
        else:
            draft.pre_tokenizers = _PLAMO3_SPLITS
        draft.framing = self.framing()
        return draft

    def bpe(self) -> Draft:
        rules = RULES.get(self.pre)
        if rules is None:  # the tokens alone show how they are spelled
            is_marked = self.find("▁") is not None and self.find("Ġ") is None
            rules = Rules((), alphabet="marked" if is_marked else "bytes")
        pieces, texts = self.bpe_pieces(rules.alphabet)
        model = spec.MergeBPE(
            pieces,
            self.merges,
            unk_id=self.roles.get("unknown") if self.pre == "soprano" else None,
            byte_fallback=rules.alphabet != "bytes" and self.pre != "soprano",
            ignore_merges=rules.ignore_merges,
        )
        draft = self.draft(model, texts)
        draft.normalizers, draft.pre_tokenizers = rules.normalizers, rules.pre_tokenizers()
        draft.details |= {"pre_tokenizer": self.pre, "merges_of_no_token": self.merges_of_no_token}
        draft.framing = self.framing(bos=rules.add_bos)
        if self.pre in ("gemma4", "granite-embed-multi-311m") and "bos" in self.roles:
            draft.framing = spec.Framing((self.roles["bos"],), draft.framing.after)
        draft.dummy_space = self.pre == "mmbert"
        scheme = self.get("metaspace.prepend_scheme", bytes, b"never")
        if scheme == b"first" and rules.alphabet == "marked":
            draft.pre_tokenizers = (spec.Metaspace("▁", "first", False), *draft.pre_tokenizers)
            draft.dummy_space = True
        elif scheme != b"never":
            raise LoadError(f"{_PREFIX}metaspace.prepend_scheme {scheme[:20]!r} cannot apply here")
        if self.model == "whitespace":
            if self.get("normalizer.lowercase", bool, self.pre != "whitespace"):
                draft.normalizers += (spec.Replace("İ", "i"), spec.Lowercase())
            draft.pre_tokenizers = (spec.WhitespaceSplit(), *draft.pre_tokenizers)
        if self.model == "hybriddna" and None not in map(self.find, ("<dna>", "</dna>", "<oov>")):
            self.unmark_k_mers(draft)
            draft.cannot_encode = (
                "a 'hybriddna' model cuts the text between <dna> and </dna> into k-mers, which is "
                "not supported; encode with llama.cpp"
            )
        elif self.pre in _WHOLE_LINE_BREAKS and (
            length := unreached_run(self.spellings, self.types, self.get("merges", Table, None))
        ):
            draft.cannot_encode = (
                f"llama.cpp takes the token of {length} line breaks whole, and no merges lead to "
                "it, which is not supported; load the model's tokenizer.json"
            )
        elif self.pre not in RULES:
            cause = f"is {self.pre[:80]!r}, which is not known" if self.pre else "is missing"
            draft.cannot_encode = (
                f"{_PREFIX}pre {cause}, so the file does not say how to split text; name the "
                "model's pre-tokenizer as llama.cpp does, as in ts.load(path, "
                'pre_tokenizer="gpt-2") or --pre-tokenizer gpt-2'
            )
        return draft

    def unmark_k_mers(self, draft: Draft) -> None:
        """A mark at its end tells a k-mer from the ordinary token with the same letters."""
        for token_id in range((self.find("<oov>") or 0) + 1, len(self.spellings)):
            if self.spellings[token_id][1:].endswith(_K_MER_MARK):
                draft.new_texts[token_id] = self.spellings[token_id].removesuffix(_K_MER_MARK)

    def bpe_pieces(self, alphabet: str) -> tuple[spec.Pieces, Table]:
        if alphabet != "bytes":
            texts = self.spellings.replaced(_MARK, b" ") if alphabet == "marked" else self.spellings
            return pieces_of(self.spellings, self.types), texts
        texts, outside = self.spellings.out_of_alphabet()
        types = bytearray(self.types)
        # A user-defined "ü" is that letter, not the byte FC, which no UTF-8 text holds.
        for token_id in numbers_of(self.types, PieceType.USER_DEFINED):
            if len(texts[token_id]) == 1 and texts[token_id] in b"\xc0\xc1" + bytes(
                range(245, 256)
            ):
                types[token_id] = PieceType.ABSENT
        for token_id in outside:
            types[token_id] = PieceType.ABSENT
        return pieces_of(texts, bytes(types), byte_level=True), texts


def _unescaped(match: re.Match[bytes]) -> bytes:
    if len(match[1]) == 3:
        return bytes([int(match[1][1:], 16)])
    return {b"t": b"\t", b"n": b"\n", b"r": b"\r"}.get(match[1], match[1])
