# cython: annotation_typing=False, infer_types=True, cdivision=True
"""One thread's chain of stages, and the way from Python objects into it and out again."""

from collections.abc import Sequence

import cython

from tokenseam.encoding.plan import Plan, chain
from tokenseam.errors import LimitError

if cython.compiled:
    from cython.cimports.cpython.list import PyList_New
    from cython.cimports.cpython.ref import Py_XINCREF
    from cython.cimports.cpython.sequence import PySequence_Fast_ITEMS
    from cython.cimports.cpython.unicode import PyUnicode_AsUCS4, PyUnicode_KIND
else:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.speller import Speller
    from tokenseam.encoding.stage import Job, Stage, Text
    from tokenseam.native import i32

# Bits of a `frame`: which of the framing ids to add.
BEFORE = _BEFORE = 1
AFTER = _AFTER = 2

MOST_INPUT = 1 << 28
_WORTH_RELEASING_GIL = 2048
_MOST_KEPT = 1 << 22  # ints in a buffer between calls


class Worker:
    def __init__(self, plan: Plan, numbers: list[int | None], job: Job, *last_steps: Stage) -> None:
        """`numbers` holds each id met so far as an object, so that a result needs no new ones."""
        self.job, self.numbers = job, numbers
        self.speller = cython.cast(Speller, plan.model.make(job))
        self.first = chain([*[make(job) for make in plan.makers], *last_steps, self.speller])
        self.always_tracks = plan.always_tracks
        self.text, self.spans = Text(job), Buffer()
        self.batch, self.stops = job.buffer(), job.buffer()
        self.before, self.after = Buffer(), Buffer()
        for token in plan.spec.framing.before:
            self.before.push(token)
        for token in plan.spec.framing.after:
            self.after.push(token)
        bos_id = plan.spec.vocabulary.bos_id
        self.bos_id = -1 if bos_id is None else bos_id
        self.added_before = 0

    def start(self, banned: int) -> int:
        self.job.reset()
        self.job.banned = banned
        self.job.tracks = self.always_tracks
        self.speller.ids.size = 0
        return 0

    def load(self, text: str) -> bool:
        """Takes the text to encode. Returns whether it is free of surrogates."""
        self.text.chars.size = 0
        return not _widen(text, self.text.chars)

    def mark_plain(self, spans: Sequence[tuple[int, int]]) -> None:
        count = self.text.chars.size
        self.job.plain.room(count + 1)
        plain = self.job.plain.ints
        for at in range(count + 1):
            plain[at] = 0
        for low, high in spans:
            start, stop = (
                cython.declare(cython.Py_ssize_t, low),
                cython.declare(cython.Py_ssize_t, high),
            )
            for at in range(max(start, 0), min(stop, count)):
                plain[at + 1] = 1
        for at in range(count):
            plain[at + 1] += plain[at]

    def run(self, frame: int) -> bool:
        """Appends the ids of the loaded text. Returns whether nothing was lost."""
        if self.text.chars.size < _WORTH_RELEASING_GIL:
            self._run(frame)
        else:
            with cython.nogil:
                self._run(frame)
        return self.job.lost < 0

    def _run(self, frame: int) -> int:
        first = self.speller.ids.size
        self.added_before = self.before.size if frame & _BEFORE else 0
        for at in range(self.added_before):
            self.speller.ids.push(self.before.ints[at])
        self.spans.size = 0
        self.spans.push_span(0, self.text.chars.size, 0)
        self.spans.size *= self.text.chars.size > 0
        self.first.run(self.text, self.spans)
        ids, body = self.speller.ids.ints, first + self.added_before
        if first < body < self.speller.ids.size and ids[body - 1] == ids[body] == self.bos_id:
            for at in range(body, self.speller.ids.size):
                ids[at - 1] = ids[at]
            self.speller.ids.size -= 1
            self.added_before -= 1
        for at in range(self.after.size if frame & _AFTER else 0):
            self.speller.ids.push(self.after.ints[at])
        return 0

    def run_batch(self, texts: list[str | bytes], frame: int) -> list[int]:
        """Encodes texts one after another, and returns the places of those that need more care.

        Text `i` stops at id `stops[i]`.
        """
        self.batch.size = self.stops.size = 0
        for text in texts:
            is_usual = isinstance(text, str) and not _widen(text, self.batch)
            self.stops.push(self.batch.size if is_usual else ~self.batch.size)
        stops, start = self.stops.ints, 0
        with cython.nogil:
            for at in range(self.stops.size):
                self.job.lost = -1
                if stops[at] >= 0:
                    self.text.chars.size = 0
                    self.text.extend(self.batch, start, stops[at])
                    self._run(frame)
                start = max(stops[at], ~stops[at])
                is_done = stops[at] >= 0 and self.job.lost < 0
                stops[at] = self.speller.ids.size if is_done else ~self.speller.ids.size
        troubled = [at for at in range(self.stops.size) if stops[at] < 0]
        for at in range(self.stops.size):
            stops[at] = max(stops[at], ~stops[at])
        return troubled

    def id_list(self) -> list[int]:
        return _listed(self.speller.ids, 0, self.speller.ids.size, self.numbers)

    def id_lists(self) -> list[list[int]]:
        stops = self.stops.ints
        return [
            _listed(self.speller.ids, stops[at - 1] if at else 0, stops[at], self.numbers)
            for at in range(self.stops.size)
        ]

    def id_bytes(self) -> bytes:
        return self.speller.ids.to_bytes()

    def stop_bytes(self) -> bytes:
        return self.stops.to_bytes()

    def offsets(self) -> list[tuple[int, int]]:
        """For each id that the text itself gave, its span in the text."""
        bounds = self.speller.bounds.ints
        return [(bounds[at], bounds[at + 1]) for at in range(0, self.speller.bounds.size, 2)]

    def tidy(self) -> int:
        """Gives back the memory that a long text took."""
        if max(self.text.chars.capacity, self.batch.capacity) > _MOST_KEPT:
            for buffer in self.job.buffers:
                buffer.release()
        return 0


def _widen(text: str, out: Buffer) -> bool:
    """Appends the code points of `text`. Returns whether any is a surrogate."""
    count = len(text)
    if count > MOST_INPUT:
        raise LimitError(
            f"this text has {count:,} characters, and one call takes {MOST_INPUT:,}; "
            "use encode_chunks"
        )
    out.room(count)
    chars, first = out.ints, out.size
    out.size += count
    if cython.compiled:
        PyUnicode_AsUCS4(
            text,
            cython.cast(cython.pointer[cython.Py_UCS4], cython.address(chars[first])),
            count,
            0,
        )
    else:
        chars[first : first + count] = i32(text.encode("utf-32", "surrogatepass")[4:])
    found = cython.declare(cython.int, 0)
    if cython.compiled and PyUnicode_KIND(text) == 1:
        return False
    for at in range(first, first + count):
        found |= chars[at] >> 11 == 0xD800 >> 11
    return found != 0


def _listed(ids: Buffer, start: int, stop: int, numbers: list[int | None]) -> list[int]:
    if cython.compiled:
        result: list[int] = PyList_New(stop - start)
        source, target = PySequence_Fast_ITEMS(numbers), PySequence_Fast_ITEMS(result)
        values, unmet = ids.ints, cython.cast(cython.p_void, None)
        for low in range(start, stop, 256):
            high = min(low + 256, stop)
            for at in range(low, high):
                prefetch(source[values[at]])  # type: ignore[name-defined]  # noqa: F821
            for at in range(low, high):
                if source[values[at]] == unmet:
                    numbers[values[at]] = values[at]
                number = source[values[at]]
                Py_XINCREF(number)
                target[at - start] = number
        return result
    else:
        return ids.ints[start:stop].tolist()
