"""`tokenseam generate`: a model's text, under a constraint if one is given."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import tokenseam
from tokenseam.cli.console import note, read_bytes, read_text, text_argument, write, write_json
from tokenseam.cli.options import AsJson, EosIds
from tokenseam.errors import ArgumentError, ConstraintError

if TYPE_CHECKING:
    from tokenseam.constraints.constraint import Constraint
    from tokenseam.generation.result import Generation, TokenLogprob

UNFINISHED = 1
Whitespace = Literal["flexible", "compact", "spaced"]


def _option(metavar: str, explanation: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=explanation)


def command(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A hub id, a folder or a GGUF file.")
    ],
    prompt: Annotated[
        str, typer.Argument(metavar="PROMPT", help="The prompt, or - to read standard input.")
    ],
    regex: Annotated[str | None, _option("R", "The whole output matches this regex.")] = None,
    choice: Annotated[
        list[str] | None, _option("TEXT", "The output is one of these. Repeatable.")
    ] = None,
    schema: Annotated[Path | None, _option("FILE", "The output fits this JSON Schema.")] = None,
    lenient: Annotated[
        bool, typer.Option("--lenient", help="List, not refuse, what a schema cannot enforce.")
    ] = False,
    whitespace: Annotated[
        Whitespace | None, typer.Option(help="Between the parts of JSON; flexible by default.")
    ] = None,
    grammar: Annotated[
        Path | None, _option("FILE", "The output fits this Lark or GBNF grammar.")
    ] = None,
    syntax: Annotated[
        str | None, _option("lark|gbnf", "The grammar's syntax, if its file is not named for it.")
    ] = None,
    stop: Annotated[list[str] | None, _option("TEXT", "End before this text. Repeatable.")] = None,
    ban: Annotated[list[str] | None, _option("TEXT", "Never write this text. Repeatable.")] = None,
    max_tokens: Annotated[int, _option("N", "The most tokens to generate.")] = 256,
    min_tokens: Annotated[int, _option("N", "No end token or stop counts in the first N.")] = 0,
    close: Annotated[
        bool, typer.Option("--close", help="Complete the constraint within --max-tokens.")
    ] = False,
    temperature: Annotated[float, _option("T", "0 always takes the likeliest token.")] = 0.0,
    top_k: Annotated[int | None, _option("K", "Sample from the K likeliest tokens.")] = None,
    top_p: Annotated[float, _option("P", "Sample from the likeliest that add up to P.")] = 1.0,
    seed: Annotated[int | None, _option("N", "Makes sampling repeatable.")] = None,
    chat: Annotated[
        bool, typer.Option("--chat", help="Send the prompt as a user's message.")
    ] = False,
    system: Annotated[str | None, _option("TEXT", "A system message; implies --chat.")] = None,
    parse_special: Annotated[
        bool | None,
        typer.Option(help="Whether a control token's spelling in the prompt is that token."),
    ] = None,
    heal: Annotated[
        bool | None,
        typer.Option(help="Whether a longer token may replace the prompt's last."),
    ] = None,
    as_json: AsJson = False,
    logprobs: Annotated[
        int | None, _option("N", "Log-probabilities, with N alternatives; implies --json.")
    ] = None,
    tokenizer: Annotated[
        str | None, _option("SOURCE", "A tokenizer to use in place of the model's.")
    ] = None,
    eos_ids: EosIds = None,
    device: Annotated[str | None, _option("NAME", "Where to run, such as cuda.")] = None,
    dtype: Annotated[str | None, _option("NAME", "The weights' type, such as float32.")] = None,
) -> None:
    """Generate text, and print it as it comes."""
    from tokenseam.generation.options import Keywords, Options

    if prompt == "-" and Path("-") in (schema, grammar):
        raise ArgumentError("standard input can hold the prompt or the constraint, not both")
    given = {"--regex": regex, "--choice": choice or None, "--schema": schema, "--grammar": grammar}
    if len(names := [name for name, value in given.items() if value is not None]) > 1:
        raise ArgumentError(f"give one constraint, not {' and '.join(names)}")
    if syntax is not None and grammar is None:
        raise ArgumentError("--syntax is for --grammar")
    if (lenient or whitespace) and schema is None:
        raise ArgumentError("--lenient and --whitespace are for --schema")
    constraint = None
    if regex is not None:
        constraint = tokenseam.regex(text_argument(regex, "--regex"))
    elif choice:
        constraint = tokenseam.choice([text_argument(each, "--choice") for each in choice])
    elif schema is not None:
        constraint = _schema(schema, lenient, whitespace or "flexible")
    elif grammar is not None:
        constraint = _grammar(grammar, syntax)
    text = read_text(Path("-")) if prompt == "-" else text_argument(prompt, "the prompt")
    options = Keywords(
        stop=[text_argument(each, "--stop") for each in stop or ()],
        banned=[text_argument(each, "--ban") for each in ban or ()],
        max_tokens=max_tokens,
        min_tokens=min_tokens,
        close=close,
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        seed=seed,
        parse_special=parse_special,
        heal=heal,
        logprobs=logprobs is not None,
        top_logprobs=logprobs or 0,
    )
    Options(**options)  # A bad value fails now, not after the model has loaded.

    with _collector_paused():
        loaded = tokenseam.load_model(
            model, tokenizer=tokenizer, eos_ids=eos_ids, device=device, dtype=dtype
        )
    as_chat = chat or system is not None
    stream = loaded.stream(_messages(system, text) if as_chat else text, constraint, **options)
    as_json = as_json or logprobs is not None
    for piece in stream:
        if not as_json:
            write(piece)
    assert stream.result is not None
    if as_json:
        write_json(_record(stream.result))
    elif sys.stdout.isatty():
        write("\n")
    _report(stream.result)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Importing an engine makes a great many objects that stay, and need no visits."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        atexit.register(gc.unfreeze)  # Or some extensions report their objects as leaked.
        gc.enable()


def _schema(path: Path, lenient: bool, whitespace: Whitespace) -> "Constraint":
    try:
        constraint = tokenseam.json_schema(read_bytes(path), lenient=lenient, whitespace=whitespace)
    except ConstraintError as error:
        raise ConstraintError(f"{path}: {error}".replace("lenient=True", "--lenient")) from None
    for keyword in constraint.not_enforced:
        note(f"not enforced: {keyword}")
    return constraint


def _grammar(path: Path, syntax: Any) -> "Constraint":
    syntax = syntax or ("gbnf" if path.suffix.lower() == ".gbnf" else "lark")
    source = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return tokenseam.grammar(source, syntax=syntax.lower())
    except ConstraintError as error:
        raise ConstraintError(f"{path}: {error}") from None


def _messages(system: str | None, text: str) -> list[dict[str, str]]:
    user = {"role": "user", "content": text}
    if system is None:
        return [user]
    return [{"role": "system", "content": text_argument(system, "--system")}, user]


def _record(result: "Generation") -> dict[str, Any]:
    fields = "text", "ids", "complete", "finish_reason", "stop", "narrowed", "healed"
    record = {name: getattr(result, name) for name in fields}
    record["prompt_tokens"] = len(result.prompt_ids)
    if result.complete:
        record["value"] = result.value
    if result.logprobs is not None:
        record["logprobs"] = [
            _entry(token) | {"top": list(map(_entry, token.top))} for token in result.logprobs
        ]
    return record


def _entry(token: "TokenLogprob") -> dict[str, Any]:
    return {"id": token.id, "bytes": list(token.bytes), "logprob": token.logprob}


def _report(result: "Generation") -> None:
    count = len(result.ids)
    if not result.complete:
        note(
            f"the output was cut off after {count} tokens and does not meet the constraint; "
            "raise --max-tokens or pass --close"
        )
        raise typer.Exit(UNFINISHED)
    if result.narrowed:
        note(f"the output was steered to close within {count} tokens")
    elif result.finish_reason == "length":
        note(f"the output was cut off after {count} tokens")
