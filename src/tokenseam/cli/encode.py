"""`tokenseam encode`: text to ids, a part at a time, so a file may be larger than memory."""

import codecs
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from tokenseam.cli.console import note, printable
from tokenseam.cli.options import (
    AddSpecial,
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

if TYPE_CHECKING:
    from array import array

Parts = Iterable["array[int]"]

_CHUNK = 1 << 20
_STANDARD = Path("-")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def command(
    source: Source,
    text: Text = None,
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", "-f", metavar="FILE", help="Encode this file. Repeatable."),
    ] = None,
    count: Annotated[
        bool, typer.Option("--count", "-c", help="Print how many ids there are.")
    ] = False,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write here; *.npy gets an int32 array."
        ),
    ] = _STANDARD,
    add_special: AddSpecial = True,
    parse_special: ParseSpecial = False,
    errors: OnErrors = Errors.STRICT,
    as_bytes: Annotated[
        bool, typer.Option("--bytes", help="Encode the input's exact bytes, UTF-8 or not.")
    ] = False,
    pattern: Pattern = None,
    special_tokens: SpecialTokens = None,
    pre_tokenizer: PreTokenizer = None,
) -> None:
    """Turn text into token ids, or count them."""
    paths = _paths(text, files or [], output)
    is_array = output.suffix.lower() == ".npy"
    if count and is_array:
        raise ArgumentError("--count gives no ids for a .npy file; leave one of them out")
    tokenizer = load_tokenizer(source, pattern, special_tokens, pre_tokenizer)

    def encode(name: str, chunks: Iterable[bytes]) -> Parts:
        try:
            given = chunks if as_bytes else _decoded(chunks, errors)
            yield from tokenizer.encode_chunks(given, add_special, parse_special, errors.value)
        except EncodeError as error:
            raise EncodeError(f"{name}: {naming_options(error)}") from None

    shares_terminal = output == _STANDARD and not count and sys.stdout.isatty()
    with _writing(output) as out:
        with _progress(paths, is_wanted=not shares_terminal) as advance:
            texts = [encode(_name(path), _chunks(path, advance)) for path in paths]
            if not paths:
                texts = [encode("TEXT", [(text or "").encode(errors="surrogateescape")])]
            if not count:
                return (_write_array if is_array else _write_lines)(out, texts)
            counts = [sum(map(len, parts)) for parts in texts]
        _write_counts(out, counts, paths)


def _paths(text: str | None, files: list[Path], output: Path) -> list[Path]:
    """The files to read; none if the text is an argument."""
    if text is not None and files:
        raise ArgumentError(
            f"give TEXT ({text[:40]!r}) or --file, not both; repeat --file for more"
        )
    if text not in (None, "-"):
        if os.path.isfile(text):
            note(f"encoding the text {text!r}; for the file of that name, give --file")
        return []
    for path in files:
        if path != _STANDARD:
            path.stat()  # A missing file is reported before any work.
            if output != _STANDARD and output.is_file() and output.samefile(path):
                raise ArgumentError(f"--output would replace the input {path}; name another file")
    return files or [_STANDARD]


def _name(path: Path) -> str:
    return "standard input" if path == _STANDARD else str(path)


def _chunks(path: Path, advance: Callable[[int], None]) -> Iterator[bytes]:
    with open(0 if path == _STANDARD else path, "rb", closefd=path != _STANDARD) as file:
        while chunk := file.read(_CHUNK):
            yield chunk
            advance(len(chunk))


def _decoded(chunks: Iterable[bytes], errors: Errors) -> Iterator[str]:
    """UTF-8 as text, less any byte order mark."""
    decoder, offset = codecs.getincrementaldecoder("utf-8")(errors), 0
    for chunk in chain(chunks, [b""]):
        if not offset and chunk.startswith(_WIDE_MARKS):
            raise EncodeError("this is UTF-16 or UTF-32; convert it to UTF-8, or give --bytes")
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            place = offset + len(chunk) - len(error.object) + error.start
            raise EncodeError(
                f"byte {error.object[error.start]:02X} at offset {place} is not UTF-8; "
                "convert it to UTF-8, or give --bytes, --errors replace or --errors ignore"
            ) from None
        yield text if offset else text.removeprefix("\ufeff")
        offset += len(chunk)


def _write_lines(out: BinaryIO, texts: Iterable[Parts]) -> None:
    import msgspec

    for parts in texts:
        gap = b""
        for ids in parts:
            out.write(gap + msgspec.json.encode(ids.tolist())[1:-1].replace(b",", b" "))
            gap = b" "
        out.write(b"\n")


def _write_array(out: BinaryIO, texts: Iterable[Parts]) -> None:
    """The header is written twice: NumPy pads it so that a longer shape fits."""
    from numpy.lib.format import write_array_header_1_0

    def write_header(size: int) -> None:
        order = "<" if sys.byteorder == "little" else ">"
        header = {"descr": f"{order}i4", "fortran_order": False, "shape": (size,)}
        write_array_header_1_0(out, header)  # type: ignore[no-untyped-call]

    write_header(0)
    size = sum(out.write(ids) for ids in chain.from_iterable(texts)) // 4
    out.seek(0)
    write_header(size)


def _write_counts(out: BinaryIO, counts: list[int], paths: list[Path]) -> None:
    lines = [str(counts[0])]
    if len(paths) > 1:
        names = [*map(printable, map(str, paths)), "total"]
        lines = [f"{n}\t{name}" for n, name in zip([*counts, sum(counts)], names, strict=True)]
    out.write("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))


@contextmanager
def _writing(path: Path) -> Iterator[BinaryIO]:
    """A file appears whole or not at all."""
    if path == _STANDARD:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a device or a pipe
        with path.open("wb") as out:
            yield out
    else:
        target = path.resolve()
        if not target.parent.is_dir():
            raise ArgumentError(f"cannot write {path}: there is no folder {path.parent}")
        with tempfile.TemporaryDirectory(prefix=".tokenseam-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as out:
                yield out
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


@contextmanager
def _progress(paths: list[Path], is_wanted: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each count of bytes read."""
    is_typed = _STANDARD in paths and os.isatty(0)
    sizes = [
        path.stat().st_size if path != _STANDARD and path.is_file() else None for path in paths
    ]
    total = None if None in sizes else sum(filter(None, sizes))
    is_short = total is not None and total <= _CHUNK
    if is_typed or is_short or not (is_wanted and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich import console, progress

    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn()
    with progress.Progress(
        *columns,
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda size: bar.advance(task, size)
