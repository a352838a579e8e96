"""`tokenseam convert`: a tokenizer to another format, verified."""

from pathlib import Path
from typing import Annotated

import typer

import tokenseam
from tokenseam.cli.console import write, write_json
from tokenseam.cli.options import (
    AsJson,
    EosIds,
    Pattern,
    PreTokenizer,
    SpecialTokens,
    load_tokenizer,
)
from tokenseam.cli.progress import progress_bar


def command(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A hub id, a folder or a tokenizer file.")
    ],
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A file that ends in .json, .gguf or .tiktoken.")
    ],
    force: Annotated[
        bool, typer.Option("--force", "--overwrite", "-f", help="Replace OUT if it exists.")
    ] = False,
    inexact: Annotated[
        bool, typer.Option("--inexact", help="Write the closest file even if it differs; exits 1.")
    ] = False,
    as_json: AsJson = False,
    pattern: Pattern = None,
    special_tokens: SpecialTokens = None,
    pre_tokenizer: PreTokenizer = None,
    eos_ids: EosIds = None,
) -> None:
    """Write a tokenizer as tokenizer.json, a GGUF vocabulary or tiktoken ranks, and verify it."""
    tokenizer = load_tokenizer(source, pattern, special_tokens, pre_tokenizer, eos_ids)
    with progress_bar("Verifying") as progress:
        result = tokenseam.convert(
            tokenizer, out, overwrite=force, exact=not inexact, progress=progress
        )
    if as_json:
        write_json(result.as_dict())
    else:
        write(f"{result}\n")
    raise typer.Exit(0 if result.exact else 1)
