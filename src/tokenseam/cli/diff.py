"""`tokenseam diff`: whether two tokenizers behave alike."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tokenseam
from tokenseam.cli.console import read_text, write, write_json
from tokenseam.cli.options import AsJson
from tokenseam.cli.progress import progress_bar
from tokenseam.errors import ArgumentError, LoadError

if TYPE_CHECKING:
    from tokenseam.tokenizer import Tokenizer

_SOURCE = "A hub id, a folder or a tokenizer file."
Pattern = Annotated[
    str | None, typer.Option(metavar="REGEX", help="The split pattern, if this side is ranks.")
]
PreTokenizer = Annotated[
    str | None, typer.Option(metavar="NAME", help="The pre-tokenizer, if this side is GGUF.")
]
SpecialTokens = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A JSON object of spellings and ids, if this side is ranks."),
]


def command(
    a: Annotated[str, typer.Argument(metavar="A", help=_SOURCE)],
    b: Annotated[str, typer.Argument(metavar="B", help=_SOURCE)],
    as_json: AsJson = False,
    a_pattern: Pattern = None,
    b_pattern: Pattern = None,
    a_special_tokens: SpecialTokens = None,
    b_special_tokens: SpecialTokens = None,
    a_pre_tokenizer: PreTokenizer = None,
    b_pre_tokenizer: PreTokenizer = None,
) -> None:
    """Compare two tokenizers, and print a shortest input that tells them apart. Exits 1 if any."""
    first = _load("a", a, a_pattern, a_special_tokens, a_pre_tokenizer)
    second = _load("b", b, b_pattern, b_special_tokens, b_pre_tokenizer)
    with progress_bar("Comparing") as progress:
        comparison = tokenseam.diff(first, second, progress=progress)
    if as_json:
        write_json(comparison.as_dict())
    else:
        write(
            f"{comparison}\n".replace("--pre-tokenizer", "--a-pre-tokenizer or --b-pre-tokenizer")
        )
    raise typer.Exit(0 if comparison.same else 1)


def _load(
    side: str, source: str, pattern: str | None, special: Path | None, pre_tokenizer: str | None
) -> "Tokenizer":
    try:
        return tokenseam.load(
            source,
            pattern=pattern,
            special_tokens=special_tokens_in(special),
            pre_tokenizer=pre_tokenizer,
        )
    except LoadError as error:
        message = str(error).replace("pattern=", f"--{side}-pattern")
        raise LoadError(message.replace("special_tokens=", f"--{side}-special-tokens")) from None


def special_tokens_in(path: Path | None) -> dict[str, int] | None:
    import msgspec

    try:
        return None if path is None else msgspec.json.decode(read_text(path), type=dict[str, int])
    except msgspec.DecodeError as error:
        raise ArgumentError(f'{path}: {error}; it should look like {{"<|end|>": 50256}}') from None
