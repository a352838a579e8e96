"""`ts.inspect`: a text as its tokens."""

from collections.abc import Iterator, Sized
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from tokenseam.audit.display import as_text
from tokenseam.errors import LimitError
from tokenseam.loading import load
from tokenseam.vocabulary import Kind

if TYPE_CHECKING:
    from tokenseam.encoding.inputs import Errors

MOST_TEXT = 1 << 23
_KIND_NAMES = [kind.name.lower() for kind in Kind]


class Part(NamedTuple):
    """Whole characters, or part `number` of the `of` parts that tokens cut one character into."""

    text: str
    number: int = 1
    of: int = 1


class Token(NamedTuple):
    """It stands for `text[start:end]`. `parts` is `data` read as text."""

    id: int
    data: bytes
    start: int
    end: int
    kind: str
    parts: tuple[Part, ...]

    @property
    def is_split(self) -> bool:
        """Whether it holds only some of a character's bytes."""
        return any(part.of > 1 for part in self.parts)


@dataclass(frozen=True, repr=False)
class Inspection:
    """`decoded` is what the text's own tokens decode to. A notebook shows this as a page."""

    tokenizer: str
    text: str | bytes
    tokens: tuple[Token, ...]
    decoded: str

    @property
    def ids(self) -> list[int]:
        return [token.id for token in self.tokens]

    @property
    def round_trips(self) -> bool:
        return self.decoded == as_text(self.text)

    def render(self, *, color: bool = False) -> str:
        """The tokens in a row and in a table; with `color`, for a terminal."""
        from tokenseam.audit.views import plain_or_colored

        return plain_or_colored(self, color)

    def html(self) -> str:
        """A page that needs no other file and runs no script."""
        from tokenseam.audit.views import page

        return page(self)

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints. Bytes are in hexadecimal."""
        tokens = [
            {
                "id": token.id,
                "bytes": token.data.hex(),
                "text": token.data.decode(errors="replace"),
                "start": token.start,
                "end": token.end,
                "kind": token.kind,
                "split": [
                    {"character": part.text, "part": part.number, "of": part.of}
                    for part in token.parts
                    if part.of > 1
                ],
            }
            for token in self.tokens
        ]
        return {
            "tokenizer": self.tokenizer,
            "text": _well_formed(self.text),
            "ids": self.ids,
            "tokens": tokens,
            "decoded": _well_formed(self.decoded),
            "round_trips": self.round_trips,
        }

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from tokenseam.audit.views import fragment

        return fragment(self)


def inspect(
    tokenizer: Any,
    text: str | bytes,
    *,
    add_special: bool = True,
    parse_special: bool = False,
    errors: "Errors" = "strict",
) -> Inspection:
    """Encodes `text`, and tells each token's bytes and place. `tokenizer` is as for `ts.load`."""
    if isinstance(text, Sized) and len(text) > MOST_TEXT:
        raise LimitError(
            f"this text is {len(text):,} long, and inspect takes {MOST_TEXT:,}; give it a part"
        )
    tok = load(tokenizer)
    ids, spans = tok.encode_with_offsets(text, add_special, parse_special, errors)
    kinds = tok.vocabulary.kinds
    data = {token_id: tok.token_bytes(token_id) for token_id in set(ids)}
    whole = {token_id: _whole(value) for token_id, value in data.items()}
    parts: list[tuple[Part, ...]] = []
    for is_whole, group in groupby(ids, lambda token_id: bool(whole[token_id])):
        run = list(group)
        parts += map(whole.__getitem__, run) if is_whole else _parts([data[n] for n in run])
    rows = (
        (token_id, data[token_id], start, end, _KIND_NAMES[kinds[token_id]], its_parts)
        for token_id, (start, end), its_parts in zip(ids, spans, parts, strict=True)
    )
    tokens = tuple(map(partial(tuple.__new__, Token), rows))
    own_ids = tok.encode(text, False, parse_special, errors) if add_special else ids
    decoded = as_text(tok.decode_bytes(own_ids, skip_special=False))
    text = text if isinstance(text, str) else bytes(text)
    return Inspection(_well_formed(tok.spec.provenance.name), text, tokens, decoded)


def _well_formed(text: str | bytes) -> str:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return data.decode(errors="replace")


def _whole(data: bytes) -> tuple[Part, ...]:
    """Nothing, if the bytes are not UTF-8 alone."""
    try:
        return (Part(data.decode()),)
    except UnicodeDecodeError:
        return ()


def _parts(run: list[bytes]) -> Iterator[tuple[Part, ...]]:
    """Shares out the characters of neighbouring tokens."""
    owners = [number for number, data in enumerate(run) for _ in data]
    text = as_text(b"".join(run))
    sizes = (len(char.encode(errors="surrogateescape")) for char in text)
    parts: list[list[Part]] = [[] for _ in run]
    start = 0
    for char, stop in zip(text, accumulate(sizes), strict=True):
        first, last = owners[start], owners[stop - 1]
        if first == last and parts[first] and parts[first][-1].of == 1:
            parts[first][-1] = Part(parts[first][-1].text + char)
        else:
            for owner in range(first, last + 1):
                parts[owner].append(Part(char, owner - first + 1, last - first + 1))
        start = stop
    return map(tuple, parts)
