"""Arguments and options that several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

import tokenseam

if TYPE_CHECKING:
    from tokenseam.tokenizer import Tokenizer

Source = Annotated[
    str, typer.Argument(metavar="TOKENIZER", help="A hub id, a folder or a tokenizer file.")
]
Pattern = Annotated[
    str | None,
    typer.Option(metavar="REGEX", help="The split pattern of a rank file that is not well known."),
]
PreTokenizer = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The pre-tokenizer to use in place of a GGUF file's own."),
]
EosIds = Annotated[
    list[int] | None,
    typer.Option(
        "--eos-id", metavar="ID", help="An end token, in place of the files'. Repeatable."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def load_tokenizer(
    source: str,
    *,
    pattern: str | None = None,
    pre_tokenizer: str | None = None,
    eos_ids: list[int] | None = None,
) -> "Tokenizer":
    return tokenseam.load(
        source, pattern=pattern, pre_tokenizer=pre_tokenizer, eos_ids=eos_ids or None
    )
