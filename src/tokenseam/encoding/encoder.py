# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Text to ids, for any number of threads: each call borrows a worker from a pool."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cython

from tokenseam.encoding import stage
from tokenseam.encoding.inputs import Errors, Source, check_errors
from tokenseam.encoding.plan import Plan
from tokenseam.encoding.worker import AFTER, BEFORE
from tokenseam.spec import TokenizerSpec

if not cython.compiled:
    from tokenseam.encoding.worker import Worker

_CONTROL = stage.CONTROL
_FRAMED = BEFORE | AFTER


class Encoder:
    def __init__(self, spec: TokenizerSpec) -> None:
        self.plan = Plan(spec)
        self.numbers: list[int | None] = [None] * self.plan.size
        self.idle: list[Worker] = []

    def _take(self) -> Worker:
        try:
            return self.idle.pop()
        except IndexError:
            return Worker(self.plan, self.numbers, stage.Job())

    def _give_back(self, worker: Worker) -> int:
        worker.tidy()
        self.idle.append(worker)
        return 0

    @contextmanager
    def worker(self) -> Iterator[Worker]:
        worker = self._take()
        try:
            yield worker
        finally:
            self._give_back(worker)

    def encode(
        self, text: str | bytes, add_special: bool, parse_special: bool, errors: Errors
    ) -> list[int]:
        if errors != "strict":
            check_errors(errors)
        banned, frame = 0 if parse_special else _CONTROL, _FRAMED if add_special else 0
        worker = self._take()
        try:
            worker.start(banned)
            if not (isinstance(text, str) and worker.load(text) and worker.run(frame)):
                self.run(worker, self.source(text, errors), frame, banned, errors)
            return worker.id_list()
        finally:
            self._give_back(worker)

    def source(self, text: object, errors: Errors, base: int = 0) -> Source:
        check_errors(errors)
        return Source(text, errors, self.plan.model.spells_bytes, base)

    def run(
        self,
        worker: Worker,
        source: Source,
        frame: int,
        banned: int,
        errors: Errors,
        **settings: bool,
    ) -> None:
        """Encodes any input, with some `settings` of the job. The worker then holds the ids."""
        score = worker.speller.score
        worker.load(source.text)
        for has_lost in (False, True):
            worker.start(banned)
            worker.speller.score = score
            worker.job.has_escapes = source.has_escapes
            # `tokenizers` merges across what it drops, so then no atom stands alone.
            worker.job.keeps_words_whole = has_lost
            worker.job.tracks |= has_lost or bool(settings)
            for name, value in settings.items():
                setattr(worker.job, name, value)
            if worker.run(frame):
                return
        if errors != "ignore":
            raise source.no_token(worker.job.lost)

    def encode_with_offsets(
        self, text: str | bytes, add_special: bool, parse_special: bool, errors: Errors
    ) -> tuple[list[int], list[tuple[int, int]]]:
        source = self.source(text, errors)
        with self.worker() as worker:
            banned = 0 if parse_special else _CONTROL
            frame = _FRAMED if add_special else 0
            self.run(worker, source, frame, banned, errors, wants_offsets=True)
            ids, spans, before = worker.id_list(), worker.offsets(), worker.added_before
        for trim in self.plan.spec.framing.trims:
            spans = self._trimmed(source.text, ids[before:], spans, trim.add_prefix_space)
        after = len(ids) - before - len(spans)
        return ids, [(0, 0)] * before + source.spans(spans) + [(0, 0)] * after

    def _trimmed(
        self, text: str, ids: list[int], spans: list[tuple[int, int]], keeps_first_space: bool
    ) -> list[tuple[int, int]]:
        """Takes the spaces at each token's ends out of its span."""
        token_bytes = self.plan.spec.vocabulary.token_bytes
        edges, added = {}, self.plan.added_ids
        for token in set(ids):
            data = token_bytes(token)
            edges[token] = len(data) - len(data.lstrip(b" ")), len(data) - len(data.rstrip(b" "))
        for at, (start, stop) in enumerate(spans):
            leading, trailing = edges[ids[at]]
            if ids[at] in added:  # It may have taken in the spaces around it.
                part = text[start:stop]
                leading, trailing = len(part) - len(part.lstrip()), len(part) - len(part.rstrip())
            if leading or trailing:
                if not (keeps_first_space and leading == 1 and (at == 0 or start == 0)):
                    start = min(start + leading, stop)
                spans[at] = start, max(stop - trailing, start) if stop >= trailing else stop
        return spans

    def encode_continuation(self, data: bytes) -> list[int]:
        with self.worker() as worker:
            worker.speller.score = 0.0
            source = self.source(data, "strict")
            self.run(worker, source, 0, _CONTROL, "strict", continues=True, is_open=True)
            return worker.id_list()

    def encode_rendered(
        self, text: str, plain: Sequence[tuple[int, int]], errors: Errors
    ) -> list[int]:
        source = self.source(text, errors)
        with self.worker() as worker:
            worker.load(source.text)
            worker.mark_plain(source.in_text(plain))
            self.run(worker, source, 0, _CONTROL | stage.MARKER, errors, is_rendered=True)
            return worker.id_list()
