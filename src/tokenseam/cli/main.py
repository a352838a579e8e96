"""The `tokenseam` command. Exit status: 0 done, 1 findings or unfinished output, 2 bad input."""

import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

import tokenseam
from tokenseam.cli.console import note, write

# Each is a module of this package with a function `command`, which imports what is heavy itself.
COMMANDS = [
    "generate",
    "encode",
    "decode",
    "inspect",
    "check",
    "diff",
    "convert",
]

BAD_INPUT = 2
# What a shell reports for a process that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
BROKEN_PIPE = 141


def main(arguments: list[str] | None = None) -> None:
    _replace_closed_streams()
    for stream, errors in (sys.stdout, "strict"), (sys.stderr, "backslashreplace"):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors, newline="\n")
    try:
        application()(arguments, prog_name="tokenseam", windows_expand_args=False)
    except OSError as error:  # in printing the help or the version
        sys.exit(_report(error))


def _replace_closed_streams() -> None:
    """Python makes such a stream None. This one fails as a closed one does, when it is used."""
    if sys.stdin is None:
        sys.stdin = open(os.open(os.devnull, os.O_WRONLY))  # noqa: SIM115
    if sys.stdout is None:
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115


def script() -> None:
    """`main` as a process of its own, which can skip the second that torch takes to tear down."""
    try:
        main()
    except SystemExit as ending:
        if "torch" not in sys.modules or not isinstance(ending.code, int):
            raise
        os._exit(ending.code)  # Each command has flushed its output.


def application() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_options)
    for name in COMMANDS:
        app.command(name)(_reporting(import_module(f"tokenseam.cli.{name}").command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        is_source = str(import_module("tokenseam.native").__file__).endswith(".py")
        write(f"tokenseam {tokenseam.__version__}{' (uncompiled)' * is_source}\n")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """The seam between an LLM's tokens and Unicode text."""


def _reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Turns the failures that are no fault of the program into a message and an exit status."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            try:
                command(**arguments)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            _drop_unwritten_output()
            raise typer.Exit(BROKEN_PIPE) from None
        except KeyboardInterrupt:
            note("interrupted")
            raise typer.Exit(INTERRUPTED) from None
        except (tokenseam.Error, OSError, MemoryError) as error:
            raise typer.Exit(_report(error)) from None

    return run


def _report(error: Exception) -> int:
    note(f"error: {_describe(error)}")
    _drop_unwritten_output()
    return BAD_INPUT


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def _drop_unwritten_output() -> None:
    """Or Python would try to write it again at exit, and report that failure too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
