"""`tokenseam decode`: ids to text, as they arrive."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from tokenseam.cli.console import text_argument, write
from tokenseam.cli.options import (
    EosIds,
    Pattern,
    PreTokenizer,
    Source,
    SpecialTokens,
    load_tokenizer,
)
from tokenseam.errors import ArgumentError, TokenError

_SEPARATORS = bytes.maketrans(b"[],;\t\n\r\v\f", b" " * 9)
_MOST_DIGITS = 18
_NOT_AN_ID = re.compile(rb"(?<![^ ])(?![0-9]{1,%d}(?![^ ]))[^ ]+" % _MOST_DIGITS)


def command(
    source: Source,
    ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID]...",
            help="Ids, set apart by white space or commas. Without any, standard input is read.",
        ),
    ] = None,
    stop: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="End before this text. Repeatable.")
    ] = None,
    stop_at_eos: Annotated[
        bool, typer.Option("--stop-at-eos", help="End at the first end token.")
    ] = False,
    keep_special: Annotated[
        bool, typer.Option("--keep-special", help="Show control tokens by their spelling.")
    ] = False,
    pattern: Pattern = None,
    special_tokens: SpecialTokens = None,
    pre_tokenizer: PreTokenizer = None,
    eos_ids: EosIds = None,
) -> None:
    """Turn token ids into text, as they arrive."""
    tokenizer = load_tokenizer(source, pattern, special_tokens, pre_tokenizer, eos_ids)
    stream = tokenizer.stream(
        stop=[text_argument(text, "--stop") for text in stop or ()],
        skip_special=not keep_special,
        ignore_eos=not stop_at_eos,
    )
    if ids and ids != ["-"]:
        chunks: Iterable[bytes] = [" ".join(ids).encode(errors="surrogateescape")]
    else:
        chunks = iter(lambda: os.read(0, 1 << 18), b"")
    for batch in _batches(chunks):
        try:
            write(stream.extend(batch))
        except TokenError:
            for token_id in batch:  # Print the text up to the id at fault.
                write(stream.push(token_id))
        if stream.stopped:
            break
    write(stream.finish())
    if sys.stdout.isatty():
        write("\n")


def _batches(chunks: Iterable[bytes]) -> Iterator[list[int]]:
    """The ids that each chunk completes."""
    unfinished = b""
    count = 0
    for chunk in chunks:
        data = (unfinished + chunk).translate(_SEPARATORS)
        if count == 0:
            data = data.removeprefix(b"\xef\xbb\xbf")
        whole, _, unfinished = data.rpartition(b" ")
        if len(unfinished) > _MOST_DIGITS:
            whole = data
        for ids in _parse(whole, count):
            count += len(ids)
            yield ids
    yield from _parse(unfinished, count)


def _parse(data: bytes, count: int) -> Iterator[list[int]]:
    """The ids up to the first word that is none; that word is then an error."""
    fault = _NOT_AN_ID.search(data)
    ids = list(map(int, data[: fault.start() if fault else None].split()))
    yield ids
    if fault:
        word = fault[0][:40].decode(errors="replace")
        raise ArgumentError(
            f"item {count + len(ids) + 1}, {word!r}, is not a token id; "
            "give whole numbers from 0 up, in UTF-8, set apart by white space or commas"
        )
