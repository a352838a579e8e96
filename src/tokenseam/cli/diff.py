"""`tokenseam diff`: whether two tokenizers behave alike."""

from pathlib import Path
from typing import Annotated

import typer

import tokenseam
from tokenseam.cli.console import write, write_json
from tokenseam.cli.options import AsJson, load_tokenizer
from tokenseam.cli.progress import progress_bar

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
    first = load_tokenizer(a, a_pattern, a_special_tokens, a_pre_tokenizer, prefix="--a-")
    second = load_tokenizer(b, b_pattern, b_special_tokens, b_pre_tokenizer, prefix="--b-")
    with progress_bar("Comparing") as progress:
        comparison = tokenseam.diff(first, second, progress=progress)
    if as_json:
        write_json(comparison.as_dict())
    else:
        write(
            f"{comparison}\n".replace("--pre-tokenizer", "--a-pre-tokenizer or --b-pre-tokenizer")
        )
    raise typer.Exit(0 if comparison.same else 1)
