"""A tokenizer while it is being read. A reader starts it, and config files add to it."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal

from tokenseam.errors import LimitError, LoadError
from tokenseam.formats.limits import MAX_ADDED_TOKENS, MAX_IDS
from tokenseam.formats.table import Table
from tokenseam.spec import (
    AddedToken,
    Claim,
    Framing,
    Library,
    Model,
    Normalizer,
    Pieces,
    PreTokenizer,
    Provenance,
    TokenizerSpec,
)
from tokenseam.vocabulary import Kind, Vocabulary

_SEARCHES_PER_PASS = 500
_KIND_OF_PIECE = bytes(
    [Kind.MISSING, Kind.NORMAL, Kind.UNKNOWN, Kind.CONTROL, Kind.ADDED, Kind.NORMAL, Kind.BYTE]
).ljust(256, b"\0")


def pieces_of(
    table: Table, types: bytes, scores: "array[float] | None" = None, *, byte_level: bool = False
) -> Pieces:
    return Pieces(table.data, table.offsets, types, scores, byte_level)


def in_id_order(table: Table, ids: "array[int]", place: str) -> tuple[Table, bytes]:
    """The spellings by id, and the PieceType of each."""
    placed, types, shared = table.placed(ids)
    if shared is not None:
        raise LoadError(f"{place} gives id {shared} to two tokens, so it has no one meaning")
    return placed, types


def numbers_of(flags: bytes | bytearray, value: int) -> Iterable[int]:
    """Where `value` is in `flags`."""
    number = flags.find(value)
    while number >= 0:
        yield number
        number = flags.find(value, number + 1)


class Draft:
    """`spellings` names the model's pieces as the file does, and `texts` holds their bytes."""

    def __init__(
        self,
        format_name: str,
        library: Library,
        model: Model,
        spellings: Table,
        texts: Table,
        types: bytes,
    ) -> None:
        self.format = format_name
        self.library = library
        self.model = model
        self.spellings = spellings
        self.texts = texts
        self.new_texts: dict[int, bytes] = {}
        self.kinds = bytearray(types.translate(_KIND_OF_PIECE))
        self.normalizers: tuple[Normalizer, ...] = ()
        self.pre_tokenizers: tuple[PreTokenizer, ...] = ()
        self.added: dict[str, AddedToken] = {}
        self.framing = Framing()
        self.is_framed = False  # the format itself says what goes around a text
        self.dummy_space = False
        self.bos_id: int | None = None
        self.eos_ids: set[int] = set()
        self.bos_claims: list[Claim] = []
        self.eos_claims: list[Claim] = []
        self.chat_templates: dict[str, str] = {}
        self.named_tokens: dict[str, str] = {}
        self.logits_size: int | None = None
        self.truncation: dict[str, Any] | None = None
        self.padding: dict[str, Any] | None = None
        self.details: dict[str, Any] = {}
        self.cannot_encode: str | None = None
        self.chat_prepend_scheme: Literal["first", "never"] | None = None

    def has(self, token_id: int) -> bool:
        return 0 <= token_id < len(self.kinds) and self.kinds[token_id] != Kind.MISSING

    def find(self, spelling: str) -> int | None:
        if spelling in self.added:
            return self.added[spelling].id
        return self.spellings.find(spelling.encode())

    def text(self, token_id: int) -> bytes:
        return self.new_texts[token_id] if token_id in self.new_texts else self.texts[token_id]

    def set_token(self, token_id: int, text: bytes, kind: int) -> None:
        if not 0 <= token_id < MAX_IDS:
            raise LimitError(f"token {text!r} has id {token_id}; ids run from 0 to {MAX_IDS - 1:,}")
        self.kinds += bytes([Kind.MISSING]) * (token_id + 1 - len(self.kinds))
        self.kinds[token_id] = kind
        self.new_texts[token_id] = text

    def add(self, token: AddedToken) -> None:
        """An added token is literal, unless it is also a piece that the model spells text with."""
        if len(self.added) == MAX_ADDED_TOKENS:
            raise LimitError(f"it has over {MAX_ADDED_TOKENS:,} added tokens, which is the limit")
        self.added[token.content] = token
        kind = self.kinds[token.id] if self.has(token.id) else Kind.MISSING
        if token.special or kind == Kind.MISSING:
            new_kind = Kind.CONTROL if token.special else Kind.ADDED
            self.set_token(
                token.id, token.content.encode(), kind if kind == Kind.UNKNOWN else new_kind
            )
        elif kind == Kind.NORMAL:
            self.kinds[token.id] = Kind.ADDED

    def add_control(self, token_id: int, content: str) -> None:
        self.add(AddedToken(token_id, content, special=True))

    def add_byte_pieces(self) -> None:
        """Gives each piece that is typed as a byte that byte."""
        byte_tokens = self.spellings.byte_tokens()
        for token_id in numbers_of(self.kinds, Kind.BYTE):
            if token_id in byte_tokens:
                self.new_texts[token_id] = byte_tokens[token_id]
                continue
            self.kinds[token_id] = Kind.NORMAL
            self.cannot_encode = self.cannot_encode or (
                f"token {token_id} is typed as a byte, but not spelled like <0x0A>, so the file "
                "was damaged when it was made; convert it again from the model's own tokenizer"
            )

    def name_token(self, name: str, token_id: int | None) -> None:
        """Tells chat templates the spelling of `bos_token` or its like, unless a file has."""
        if token_id is not None and self.has(token_id):
            self.named_tokens.setdefault(name, self.text(token_id).decode(errors="replace"))

    def finish(self, name: str) -> TokenizerSpec:
        if self.kinds.count(Kind.MISSING) == len(self.kinds):
            raise LoadError("it holds no tokens")
        self.name_token("bos_token", self.bos_id)
        self.name_token("eos_token", min(self.eos_ids, default=None))
        for token_id in {self.bos_id, *self.eos_ids}:
            # One token may have all three jobs, and then it must not show in decoded text.
            if token_id is not None and self.kinds[token_id] == Kind.UNKNOWN:
                self.kinds[token_id] = Kind.CONTROL
        texts = self.texts.updated(self.new_texts)
        vocabulary = Vocabulary(
            texts.data,
            texts.offsets,
            bytes(self.kinds),
            self.bos_id,
            frozenset(self.eos_ids),
            self.dummy_space,
        )
        provenance = Provenance(
            self.format,
            name,
            self.logits_size,
            self.truncation,
            self.padding,
            tuple(self.bos_claims),
            tuple(self.eos_claims),
            self.details,
        )
        spec = TokenizerSpec(
            vocabulary,
            self.model,
            self.library,
            self.normalizers,
            self.pre_tokenizers,
            tuple(self.added.values()),
            self.framing,
            self.chat_templates,
            self.named_tokens,
            provenance,
            self.cannot_encode,
            self.chat_prepend_scheme,
        )
        return with_ends(spec, vocabulary.eos_ids, self.chat_templates)


def with_ends(
    spec: TokenizerSpec, eos_ids: frozenset[int], templates: Mapping[str, str]
) -> TokenizerSpec:
    """Sets the end tokens and chat templates, and with them which added tokens are markers."""
    vocabulary = spec.vocabulary
    kinds = bytearray(vocabulary.kinds).replace(bytes([Kind.MARKER]), bytes([Kind.ADDED]))
    texts = {
        token_id: vocabulary.token_bytes(token_id).decode(errors="replace").strip()
        for token_id in (numbers_of(kinds, Kind.ADDED) if eos_ids or templates else ())
    }
    spelled = _found_in("\0".join(templates.values()), texts.values())
    for token_id, text in texts.items():
        if text and (token_id in eos_ids or text in spelled):
            kinds[token_id] = Kind.MARKER
    vocabulary = replace(vocabulary, kinds=bytes(kinds), eos_ids=eos_ids)
    return replace(spec, vocabulary=vocabulary, chat_templates=templates)


def _found_in(source: str, texts: Iterable[str]) -> set[str]:
    """Many texts of one length are looked for in one pass."""
    found: set[str] = set()
    for size, group in groupby(sorted(texts, key=len), len):
        alike = set(group)
        if len(alike) < _SEARCHES_PER_PASS:
            found.update(text for text in alike if text in source)
        else:
            found |= alike.intersection(source[at : at + size] for at in range(len(source)))
    return found
