"""`ts.convert`: write a tokenizer in another format, read it back, and compare."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final, Literal, NamedTuple

from tokenseam.audit.comparison import Comparison, diff
from tokenseam.audit.display import visible
from tokenseam.audit.findings import Finding, spelled, title, worst_first
from tokenseam.audit.splits import closest_names
from tokenseam.errors import ArgumentError, ConvertError, Error
from tokenseam.formats.writers.gguf import pre_tokenizer_names, write_gguf
from tokenseam.formats.writers.tiktoken import write_ranks
from tokenseam.formats.writers.tokenizer_json import write_tokenizer_json
from tokenseam.loading import load
from tokenseam.spec import Framing, TokenizerSpec
from tokenseam.tokenizer import Tokenizer

Format = Literal["tokenizer.json", "gguf", "tiktoken"]

_ENDINGS: Final[dict[str, Format]] = {
    ".json": "tokenizer.json",
    ".gguf": "gguf",
    ".tiktoken": "tiktoken",
}
# What a comparison notes as named by the source alone is said here in other words.
_LEFT_OUT: Final = ("bos", "eos", "chat-template")


@dataclass(frozen=True)
class Conversion:
    """A rank file must be loaded with `pattern` and `special_tokens`, which it cannot hold."""

    source: str
    path: str
    format: Format
    size: int
    findings: tuple[Finding, ...]
    probes: int
    pre_tokenizer: str | None = None
    pattern: str | None = None
    special_tokens: dict[str, int] | None = None

    @property
    def exact(self) -> bool:
        return all(finding.level == "note" for finding in self.findings)

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"exact": self.exact} | asdict(self)

    def __str__(self) -> str:
        kind = f"{self.format}, pre-tokenizer {self.pre_tokenizer}" if self.pre_tokenizer else ""
        lines = [f"Wrote {self.path} ({kind or self.format}, {self.size:,} bytes)."]
        if self.exact:
            lines.append(f"It behaves as {self.source} does on {self.probes:,} probing texts.")
        else:
            lines.append(f"It does not behave exactly as {self.source} does.")
        if self.pattern is not None:
            special = list((self.special_tokens or {}).items())
            more = f" and {len(special) - 8:,} more, which --json lists" * (len(special) > 8)
            lines += ["", "A rank file holds neither of these; give them to tiktoken.Encoding:"]
            lines += [f"    pat_str: {self.pattern}"]
            lines += [f"    special_tokens: {dict(special[:8])}{more}"]
        return "\n\n".join(["\n".join(map(visible, lines)), *map(str, self.findings)])


class _Attempt(NamedTuple):
    content: bytes
    pre_tokenizer: str | None = None
    pattern: str | None = None
    special_tokens: dict[str, int] | None = None


def convert(
    source: Any,
    path: "str | os.PathLike[str]",
    *,
    overwrite: bool = False,
    exact: bool = True,
    progress: Callable[[float], None] | None = None,
) -> Conversion:
    """Writes `source`, which is as for `ts.load`, to a .json, .gguf or .tiktoken file.

    A result that `diff` tells from the source is refused, unless `exact` is false. `progress` is
    called with the share of the work that is done.
    """
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"path is {type(path).__name__}; give a file's name")
    target = Path(os.path.expanduser(path))
    target_format = _format_of(target)
    _check_place(target, overwrite)
    tok = load(source)
    origin = os.path.expanduser(tok.spec.provenance.name)
    if target_format == "gguf" and _is_same_file(origin, target):
        raise ConvertError(
            f"{target} is the source, whose weights would be lost; name another file"
        )
    try:
        # Alone in a folder, it is read back without the config files that may lie around it.
        with TemporaryDirectory(prefix=".tokenseam-", dir=target.parent) as folder:
            draft = Path(folder, "draft")
            attempt, comparison = _best_attempt(tok, target_format, draft, progress)
            if exact and not comparison.same:
                raise ConvertError(_refusal(tok.spec, target_format, attempt, comparison))
            _publish(attempt.content, draft, target, overwrite)
    except OSError as error:
        raise ConvertError(f"cannot write {target}: {error.strerror or error}") from None
    findings = [
        finding
        for finding in comparison.findings
        if target_format == "gguf" or finding.level != "note" or finding.code not in _LEFT_OUT
    ]
    return Conversion(
        title(tok.spec),
        os.fsencode(target).decode(errors="replace"),
        target_format,
        len(attempt.content),
        worst_first([*findings, *_left_out(tok.spec, target_format)]),
        comparison.probes,
        *attempt[1:],
    )


def _format_of(target: Path) -> Format:
    if target.suffix.lower() not in _ENDINGS:
        raise ArgumentError(
            f"the ending of {target} names no format; end it in .json for tokenizer.json, "
            ".gguf for a GGUF vocabulary or .tiktoken for ranks"
        )
    return _ENDINGS[target.suffix.lower()]


def _check_place(target: Path, overwrite: bool) -> None:
    if os.path.isdir(target):
        raise ConvertError(f"{target} is a folder; name a file")
    if not os.path.isdir(target.parent):
        raise ConvertError(f"there is no folder {target.parent}; make it first")
    if os.path.lexists(target) and not overwrite:
        raise ConvertError(f"{target} exists; to replace it, pass overwrite=True or --force")


def _is_same_file(origin: str, target: Path) -> bool:
    """A folder stands for the GGUF file in it."""
    places = (target, target.parent) if target.exists() else ()
    return os.path.exists(origin) and any(os.path.samefile(origin, place) for place in places)


def _attempts(spec: TokenizerSpec, target_format: Format) -> Iterator[_Attempt]:
    if spec.cannot_encode:
        raise ConvertError(spec.cannot_encode)
    if target_format == "tokenizer.json":
        yield _Attempt(write_tokenizer_json(spec))
    elif target_format == "tiktoken":
        content, pattern, special_tokens = write_ranks(spec)
        yield _Attempt(content, None, pattern, special_tokens)
    else:
        names: list[str | None] = [*closest_names(spec, pre_tokenizer_names(spec))]
        for name in names or [None]:
            yield _Attempt(write_gguf(spec, name), name)


def _best_attempt(
    tok: Tokenizer, target_format: Format, draft: Path, progress: Callable[[float], None] | None
) -> tuple[_Attempt, Comparison]:
    tried = []
    try:
        for attempt in _attempts(tok.spec, target_format):
            draft.write_bytes(attempt.content)
            written = load(draft, pattern=attempt.pattern, special_tokens=attempt.special_tokens)
            if target_format == "tiktoken":
                written = _as_its_caller_would(written.spec, tok.spec)
            comparison = diff(tok, written, progress=progress)
            if comparison.same:
                return attempt, comparison
            tried.append((attempt, comparison))
            if any(finding.code != "ids" for finding in comparison.differences):
                break  # no other way of splitting would mend that
    except (Error, UnicodeError) as error:
        cause = str(error).removeprefix(f"{draft}: ")
        raise ConvertError(f"{title(tok.spec)} cannot become {target_format}: {cause}") from None
    return tried[0]


def _as_its_caller_would(written: TokenizerSpec, source: TokenizerSpec) -> Tokenizer:
    """In tiktoken a token has no role: it is the caller who adds a BOS, and who stops."""
    roles = {"bos_id": source.vocabulary.bos_id, "eos_ids": source.vocabulary.eos_ids}
    framing = Framing(source.framing.before, source.framing.after)
    if any(token_id >= len(written.vocabulary) for token_id in framing.before + framing.after):
        framing = Framing()
    vocabulary = replace(written.vocabulary, **roles)  # type: ignore[arg-type]
    return Tokenizer(replace(written, vocabulary=vocabulary, framing=framing))


def _refusal(spec: TokenizerSpec, target_format: str, attempt: _Attempt, found: Comparison) -> str:
    closest = f", with the pre-tokenizer {attempt.pre_tokenizer}," * bool(attempt.pre_tokenizer)
    return "\n".join(
        [
            f"{target_format} cannot express {title(spec)}, so nothing was written. "
            f"The source (A) and the closest file (B){closest} differ:",
            *map(str, found.differences),
            "Choose another format, or accept that with exact=False or --inexact.",
        ]
    )


def _publish(content: bytes, draft: Path, target: Path, overwrite: bool) -> None:
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if not overwrite:
        try:
            os.link(draft, target)  # Unlike a rename, it fails if a file has appeared meanwhile.
            return
        except OSError:  # that, or a file system without links
            _check_place(target, overwrite)
    os.replace(draft, target)


def _left_out(spec: TokenizerSpec, target_format: Format) -> Iterator[Finding]:
    vocabulary, framing, origin = spec.vocabulary, spec.framing, spec.provenance
    if origin.truncation or origin.padding:
        yield Finding("truncation", "note", "the stored truncation and padding are left out")
    if target_format == "gguf":
        return
    parts = []
    if vocabulary.bos_id is not None:
        parts.append(f"BOS: {spelled(vocabulary, [vocabulary.bos_id])}")
    if vocabulary.eos_ids:
        parts.append(f"end tokens: {spelled(vocabulary, sorted(vocabulary.eos_ids))}")
    parts += ["the chat template"] * bool(spec.chat_templates)
    if parts:
        advice = "Keep the model's config files beside it, or tell the program that loads it."
        message = f"{target_format} has no place for these"
        yield Finding("left-out", "note", message, "\n".join(parts), advice)
    if target_format == "tiktoken" and (framing.before or framing.after):
        sides = spelled(vocabulary, framing.before), spelled(vocabulary, framing.after)
        advice = "Put {} before the ids and {} after them.".format(*sides)
        yield Finding("framing", "note", "tiktoken adds no tokens around a text", "", advice)
