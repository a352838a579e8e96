"""`ts.check`: what is wrong with a tokenizer, and what is merely worth knowing."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from tokenseam.audit import round_trips, settings, splits, tokens
from tokenseam.audit.display import counted
from tokenseam.audit.findings import Finding, title, worst_first
from tokenseam.loading import load
from tokenseam.tokenizer import Tokenizer


@dataclass(frozen=True)
class Report:
    tokenizer: str
    findings: tuple[Finding, ...]

    @property
    def faults(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.level != "note")

    @property
    def notes(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.level == "note")

    @property
    def ok(self) -> bool:
        return not self.faults

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"ok": self.ok} | asdict(self)

    def __str__(self) -> str:
        faults = counted(len(self.faults), "fault") if self.faults else "No faults"
        verdict = f"{faults}, {counted(len(self.notes), 'note')}."
        return "\n\n".join([self.tokenizer, *map(str, self.findings), verdict])


def check(tokenizer: Any, *, progress: Callable[[float], None] | None = None) -> Report:
    """Round-trips every token and every Unicode scalar value, and compares the files' settings.

    `tokenizer` is as for `ts.load`. `progress` is called with the share of the work that is done.
    """
    tok = load(tokenizer)
    spec = tok.spec
    report = progress or (lambda _: None)
    report(0.0)
    findings = [*tokens.check_table(spec), *settings.check_settings(spec)]
    report(0.1)
    findings += tokens.check_merges(spec)
    report(0.2)
    findings += splits.check_splits(spec)
    if spec.cannot_encode and splits.is_unnamed(spec):
        tok = Tokenizer(splits.with_rules(spec, "default"))  # as llama.cpp does
    elif spec.cannot_encode:
        findings.append(Finding("cannot-encode", "fault", "it cannot encode", spec.cannot_encode))
        tok = Tokenizer(replace(spec, cannot_encode=None))
    report(0.3)
    trips = round_trips.RoundTrips(tok.spec)
    trips.try_tokens()
    trips.try_characters(lambda share: report(0.4 + 0.6 * share))
    findings += [*trips.findings(), *settings.check_chat(tok)]
    report(1.0)
    return Report(title(spec), worst_first(findings))
