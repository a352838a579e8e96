"""`ts.diff`: whether two tokenizers behave alike."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Final

from tokenseam.audit.chats import SAMPLES, chat_ids
from tokenseam.audit.display import counted, listed, quoted, shared_start
from tokenseam.audit.findings import Finding, Level, first_ids, named, spelled, title, worst_first
from tokenseam.audit.variants import strings
from tokenseam.audit.witness import Search, Witness, overruled
from tokenseam.loading import load
from tokenseam.spec import TokenizerSpec
from tokenseam.tokenizer import Tokenizer
from tokenseam.vocabulary import Kind

_IS_SPECIAL: Final = bytes(kind in (Kind.UNKNOWN, Kind.CONTROL) for kind in range(256))
_EXCUSES: Final = {
    "unicode-version": "the ids differ on characters where their Unicode versions or tables do",
    "rounding": "the ids differ where two spellings score the same, and rounding picks one",
    "special-by-spelling": "llama.cpp reads some text as a control token, whatever the file says",
}


@dataclass(frozen=True)
class Comparison:
    """`shortest` is the shortest input found on which the ids differ, other than as a note."""

    a: str
    b: str
    findings: tuple[Finding, ...]
    shortest: Witness | None
    probes: int

    @property
    def differences(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.level != "note")

    @property
    def notes(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.level == "note")

    @property
    def same(self) -> bool:
        return not self.differences

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"same": self.same} | asdict(self)

    def __str__(self) -> str:
        verdict = f"They behave alike on {self.probes:,} probing texts."
        if not self.same:
            verdict = f"They differ in {counted(len(self.differences), 'way')}."
        return "\n\n".join([f"A: {self.a}\nB: {self.b}", *map(str, self.findings), verdict])


def diff(a: Any, b: Any, *, progress: Callable[[float], None] | None = None) -> Comparison:
    """Compares bytes, special tokens and ids. `a` and `b` are as for `ts.load`.

    `progress` is called with the share of the work that is done.
    """
    first, second = load(a), load(b)
    specs = first.spec, second.spec
    findings = [*_tables(*specs), *_roles(*specs)]
    shortest, count = None, 0
    for side, spec in zip("AB", specs, strict=True):
        if spec.cannot_encode:
            message = f"{side} cannot encode, so no ids were compared"
            findings.append(Finding("cannot-encode", "difference", message, spec.cannot_encode))
    if not any(spec.cannot_encode for spec in specs):
        search = Search(first, second)
        search.run(progress or (lambda _: None))
        shortest, count = search.found.get("real"), search.count
        findings[:0] = _ids(search)
        findings += _chats(first, second, shortest is None)
        frames = [tuple(tok.encode("")) for tok in (first, second)]
        if shortest is None and frames[0] != frames[1]:
            shortest = Witness("", frames[0], frames[1], add_special=True)
    names = [title(spec) for spec in specs]
    return Comparison(names[0], names[1], worst_first(findings), shortest, count)


def _both(first: object, second: object) -> str:
    return f"A: {first}\nB: {second}"


def _ids(search: Search) -> Iterator[Finding]:
    a, b = search.a.vocabulary, search.b.vocabulary
    for cause, witness in search.found.items():
        how = " with parse_special" * witness.parse_special
        example = _both(spelled(a, witness.a_ids), spelled(b, witness.b_ids))
        example = f"Shortest input{how}: {quoted(witness.text)}\n{example}"
        if cause == "real":
            message = f"the same text gets different ids, since {search.blame(witness)}"
            yield Finding("ids", "difference", message, example, text=witness.text)
        else:
            yield Finding(cause, "note", _EXCUSES[cause], example, text=witness.text)
    if "real" not in search.found and (ids := search.probes.suspects):
        message = f"the merges or scores of {counted(len(ids), 'token')} differ, but no ids did"
        yield Finding("order", "note", message, named(a, ids[0]), "", len(ids), ids=first_ids(ids))


def _tables(a: TokenizerSpec, b: TokenizerSpec) -> Iterator[Finding]:
    first, second = a.vocabulary, b.vocabulary
    size = max(len(first), len(second))
    kinds = [table.kinds.ljust(size, bytes([Kind.MISSING])) for table in (first, second)]
    tokens = [strings(table) + [b""] * (size - len(table)) for table in (first, second)]
    groups: dict[str, list[int]] = {}
    excused = overruled(a, b) | overruled(b, a)
    for token_id, row in enumerate(zip(*kinds, *tokens, strict=True)):
        kind, other_kind, token, other = row
        if (kind == other_kind or token_id in excused) and token == other:
            continue
        if Kind.MISSING in (kind, other_kind):
            code = "padding" if token == other else "size"
        elif token != other:
            code = "bytes"
        elif _IS_SPECIAL[kind] != _IS_SPECIAL[other_kind]:
            code = "special"
        elif _IS_SPECIAL[kind]:
            code = "unknown-token"
        else:
            continue
        groups.setdefault(code, []).append(token_id)

    verbs = {
        "size": ("has a token in only one", "have a token in only one"),
        "bytes": ("stands for different bytes", "stand for different bytes"),
        "special": ("is a control token in only one", "are control tokens in only one"),
        "padding": ("is empty in one and absent in the other", "are empty in one, absent in one"),
        "unknown-token": ("is the unknown token in only one", "are unknown tokens in only one"),
    }
    for code, ids in groups.items():
        sides = [named(table, ids[0]) for table in (first, second)]
        if code in ("special", "unknown-token"):
            names = [Kind(side[ids[0]]).name.lower() for side in kinds]
            sides = [f"{side}, {name}" for side, name in zip(sides, names, strict=True)]
        yield Finding(
            code,
            "note" if code in ("padding", "unknown-token") else "difference",
            counted(len(ids), "id", *verbs[code]),
            _both(*sides),
            count=len(ids),
            ids=first_ids(ids),
        )
    if first.dummy_space != second.dummy_space:
        side = "A" if first.dummy_space else "B"
        message = f"only {side} drops a space at the start of a text when it decodes"
        yield Finding("dummy-space", "difference", message)


def _stated_ends(spec: TokenizerSpec) -> frozenset[int]:
    """llama.cpp also ends at some tokens for their spelling, whatever the file says."""
    claimed = {claim.value for claim in spec.provenance.eos_claims}
    ends = spec.vocabulary.eos_ids
    return ends & claimed if spec.library == "llama.cpp" else ends


def _roles(a: TokenizerSpec, b: TokenizerSpec) -> Iterator[Finding]:
    first, second = a.vocabulary, b.vocabulary
    frames = [(spec.framing.before, spec.framing.after) for spec in (a, b)]
    if frames[0] != frames[1]:
        sides = [
            f"{spelled(table, before)} before and {spelled(table, after)} after"
            for table, (before, after) in zip((first, second), frames, strict=True)
        ]
        message = "they put different tokens around every text, even the empty one"
        yield Finding("framing", "difference", message, _both(*sides), text="")
    if first.bos_id != second.bos_id:
        sides = ["none" if t.bos_id is None else named(t, t.bos_id) for t in (first, second)]
        if "none" in sides:
            yield Finding("bos", "note", "only one names a BOS token", _both(*sides))
        else:
            yield Finding("bos", "difference", "their BOS tokens differ", _both(*sides))
    if first.eos_ids != second.eos_ids:
        example = _both(*(spelled(table, sorted(table.eos_ids)) for table in (first, second)))
        if not (first.eos_ids and second.eos_ids):
            yield Finding("eos", "note", "only one names its end tokens", example)
        elif _stated_ends(a) <= second.eos_ids and _stated_ends(b) <= first.eos_ids:
            yield Finding("eos", "note", "llama.cpp ends at more tokens, by spelling", example)
        else:
            yield Finding("eos", "difference", "their end tokens differ", example)


def _habit(a: Tokenizer, b: Tokenizer, ids: list[int], others: list[int]) -> str:
    """Why one template gives other ids, if that lies with the program that runs the file."""
    if a.spec.chat_prepend_scheme != b.spec.chat_prepend_scheme:
        return ", since transformers puts no dummy space after a control token"
    if ids == [a.bos_id, *others] or others == [b.bos_id, *ids]:
        return ", since llama.cpp adds the BOS that the template leaves out"
    return ""


def _chats(a: Tokenizer, b: Tokenizer, encode_alike: bool) -> Iterator[Finding]:
    first, second = a.spec.chat_templates, b.spec.chat_templates
    if bool(first) != bool(second):
        yield Finding("chat-template", "note", f"only {'A' if first else 'B'} has a chat template")
    if not (first and second):
        return
    for name, arguments in SAMPLES.items() if encode_alike or first != second else ():
        ids, others = (chat_ids(tok, *arguments) for tok in (a, b))
        if ids == others:
            continue
        at = shared_start(ids, others)
        sides = [
            spelled(tok.vocabulary, side[at:]) if side else "it cannot be rendered"
            for tok, side in ((a, ids), (b, others))
        ]
        message = f"{name} gets different ids, from place {at} on"
        cause = _habit(a, b, ids, others) if first == second else ""
        level: Level = "note" if cause else "difference"
        yield Finding("chat-template", level, message + cause, _both(*sides))
        return
    if first != second:
        names = [name for name in {**first, **second} if first.get(name) != second.get(name)]
        message = f"the chat templates differ ({listed(names)}), but not on the chats tried"
        yield Finding("chat-template", "note", message)
