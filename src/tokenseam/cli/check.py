"""`tokenseam check`: a tokenizer's faults and traits."""

import typer

import tokenseam
from tokenseam.cli.console import write, write_json
from tokenseam.cli.options import (
    AsJson,
    EosIds,
    Pattern,
    PreTokenizer,
    Source,
    SpecialTokens,
    load_tokenizer,
)
from tokenseam.cli.progress import progress_bar


def command(
    source: Source,
    as_json: AsJson = False,
    pattern: Pattern = None,
    special_tokens: SpecialTokens = None,
    pre_tokenizer: PreTokenizer = None,
    eos_ids: EosIds = None,
) -> None:
    """Round-trip every token and character, and report faults. Exits 1 if there are any."""
    tokenizer = load_tokenizer(source, pattern, special_tokens, pre_tokenizer, eos_ids)
    with progress_bar("Checking") as progress:
        report = tokenseam.check(tokenizer, progress=progress)
    if as_json:
        write_json(report.as_dict())
    else:
        write(f"{report}\n")
    raise typer.Exit(0 if report.ok else 1)
