"""Arguments and options that several commands share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tokenseam
from tokenseam.cli.console import read_text
from tokenseam.errors import ArgumentError, EncodeError, LoadError

if TYPE_CHECKING:
    from tokenseam.tokenizer import Tokenizer


class Errors(StrEnum):
    STRICT = "strict"
    REPLACE = "replace"
    IGNORE = "ignore"


Source = Annotated[
    str, typer.Argument(metavar="TOKENIZER", help="A hub id, a folder or a tokenizer file.")
]
Pattern = Annotated[
    str | None,
    typer.Option(metavar="REGEX", help="The split pattern of a rank file that is not well known."),
]
SpecialTokens = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A JSON object of a rank file's spellings and ids."),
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
Text = Annotated[
    str | None,
    typer.Argument(
        metavar="[TEXT]", help="The text. Without it or --file, standard input is read."
    ),
]
AddSpecial = Annotated[
    bool, typer.Option(help="Add what the tokenizer puts around a text, such as BOS.")
]
ParseSpecial = Annotated[
    bool, typer.Option("--parse-special", help="Read a control token's spelling as that token.")
]
OnErrors = Annotated[Errors, typer.Option(help="What to do with input that cannot be encoded.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def load_tokenizer(
    source: str,
    pattern: str | None,
    special_tokens: Path | None,
    pre_tokenizer: str | None,
    eos_ids: list[int] | None = None,
    *,
    prefix: str = "--",
) -> "Tokenizer":
    """Its errors name the command's options, which start with `prefix`."""
    try:
        return tokenseam.load(
            source,
            pattern=pattern,
            special_tokens=_special_tokens_in(special_tokens) if special_tokens else None,
            pre_tokenizer=pre_tokenizer,
            eos_ids=eos_ids or None,
        )
    except (LoadError, ArgumentError) as error:
        message = re.sub(
            r"\b(pattern|special_tokens|pre_tokenizer)= ?",
            lambda found: f"{prefix}{found[1].replace('_', '-')} ",
            str(error),
        )
        raise type(error)(message) from None


def _special_tokens_in(path: Path) -> dict[str, int]:
    import msgspec

    try:
        return msgspec.json.decode(read_text(path), type=dict[str, int])
    except msgspec.DecodeError as error:
        raise ArgumentError(f'{path}: {error}; it should look like {{"<|end|>": 50256}}') from None


def naming_options(error: EncodeError) -> str:
    return re.sub(r'errors="(\w+)"', r"--errors \1", str(error))
