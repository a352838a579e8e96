"""`tokenseam inspect`: a text as coloured tokens, on a terminal or as a page."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import tokenseam
from tokenseam.cli.console import read_text, text_argument, write, write_json
from tokenseam.cli.options import (
    AddSpecial,
    AsJson,
    Errors,
    OnErrors,
    ParseSpecial,
    Pattern,
    PreTokenizer,
    Source,
    SpecialTokens,
    Text,
    load_tokenizer,
    naming_options,
)
from tokenseam.errors import ArgumentError, EncodeError


class When(StrEnum):
    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


def command(
    source: Source,
    text: Text = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", metavar="FILE", help="Inspect this file.")
    ] = None,
    html: Annotated[bool, typer.Option("--html", help="Print a self-contained page.")] = False,
    as_json: AsJson = False,
    color: Annotated[When, typer.Option(help="By default, on a terminal.")] = When.AUTO,
    add_special: AddSpecial = True,
    parse_special: ParseSpecial = False,
    errors: OnErrors = Errors.STRICT,
    pattern: Pattern = None,
    special_tokens: SpecialTokens = None,
    pre_tokenizer: PreTokenizer = None,
) -> None:
    """Show a text's tokens, with their ids, bytes and offsets."""
    if html and as_json:
        raise ArgumentError("--html and --json are two kinds of output; leave one of them out")
    if text is not None and file is not None:
        raise ArgumentError("there is both a TEXT and a --file; leave one of them out")
    tokenizer = load_tokenizer(source, pattern, special_tokens, pre_tokenizer)
    given = read_text(file or Path("-")) if text in (None, "-") else text_argument(text, "TEXT")
    try:
        view = tokenseam.inspect(
            tokenizer,
            given,
            add_special=add_special,
            parse_special=parse_special,
            errors=errors.value,
        )
    except EncodeError as error:
        raise EncodeError(naming_options(error)) from None
    if as_json:
        write_json(view.as_dict())
    elif html:
        write(view.html())
    else:
        is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        colored = color == When.ALWAYS or (color == When.AUTO and is_wanted and sys.stdout.isatty())
        sys.stdout.write(view.render(color=colored) + "\n")  # Its only control codes are colours.
