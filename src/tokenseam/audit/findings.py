"""What an audit found, and how a list of that is printed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tokenseam.audit.display import quoted, visible
from tokenseam.spec import TokenizerSpec
from tokenseam.vocabulary import Kind, Vocabulary

Level = Literal["fault", "difference", "note"]


@dataclass(frozen=True)
class Finding:
    """`text` is a smallest input that shows it, and `ids` are the first tokens concerned."""

    code: str
    level: Level
    message: str
    example: str = ""
    advice: str = ""
    count: int = 1
    text: str | None = None
    ids: tuple[int, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.level}: {self.message} [{self.code}]"]
        lines += [f"    {line}" for line in self.example.split("\n") if line]
        lines += [f"    To do: {self.advice}"] if self.advice else []
        return "\n".join(map(visible, lines))


def first_ids(ids: Iterable[int]) -> tuple[int, ...]:
    return tuple(map(int, sorted(ids)[:20]))


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: finding.level == "note"))


def has_token(vocabulary: Vocabulary, token_id: object) -> bool:
    is_in_range = isinstance(token_id, int) and 0 <= token_id < len(vocabulary)
    return is_in_range and vocabulary.kinds[token_id] != Kind.MISSING  # type: ignore[call-overload]


def named(vocabulary: Vocabulary, token_id: int) -> str:
    """An id with its bytes, as in `50256 "<|endoftext|>"`."""
    if not has_token(vocabulary, token_id):
        return f"{token_id} (no token)"
    return f"{token_id} {quoted(vocabulary.token_bytes(token_id))}"


def spelled(vocabulary: Vocabulary, ids: Iterable[int]) -> str:
    ids = list(ids)
    shown = ", ".join(named(vocabulary, token_id) for token_id in ids[:12])
    return f"[{shown}{f', and {len(ids) - 12:,} more' if len(ids) > 12 else ''}]"


def title(spec: TokenizerSpec) -> str:
    origin = spec.provenance
    return visible(f"{origin.name} ({origin.format}, {len(spec.vocabulary):,} ids)")
