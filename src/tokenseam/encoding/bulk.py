"""Many texts on many cores, and one text that does not fit in memory."""

import codecs
import os
import sys
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING, Final, TypeVar

from tokenseam.encoding.encoder import Encoder
from tokenseam.encoding.inputs import Errors, check_errors
from tokenseam.encoding.stage import CONTROL, Job
from tokenseam.encoding.window import Window
from tokenseam.encoding.worker import AFTER, BEFORE, Worker
from tokenseam.errors import ArgumentError, EncodeError
from tokenseam.spec import FixedLength, UnicodeScripts

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_GROUP: Final = 1 << 17  # characters that a thread takes at a time
_PART: Final = 1 << 18
_MARGIN: Final = 1 << 10

Result = TypeVar("Result")


class Batch:
    def __init__(
        self,
        encoder: Encoder,
        texts: Iterable[str | bytes],
        add_special: bool,
        parse_special: bool,
        errors: Errors,
        threads: int | None,
    ) -> None:
        check_errors(errors)
        if isinstance(texts, str | bytes | bytearray) or not isinstance(texts, Iterable):
            raise ArgumentError(f"texts is {type(texts).__name__}; give a list, or use encode")
        if threads is not None and (not isinstance(threads, int) or threads < 1):
            raise ArgumentError(f"threads is {threads!r}; give 1 or more, or None for all cores")
        self._encoder, self._texts = encoder, list(texts)
        self._options = add_special, parse_special, errors
        self._threads = threads or _cores()

    def lists(self) -> list[list[int]]:
        return [ids for group in self._map(self._lists) for ids in group]

    def arrays(self) -> "tuple[NDArray[np.int32], NDArray[np.int64]]":
        import numpy as np

        groups = self._map(self._arrays)
        ids = np.frombuffer(bytearray().join([data for data, _ in groups]), np.int32)
        bounds, total = [np.zeros(1, np.int64)], 0
        for data, stops in groups:
            bounds.append(np.frombuffer(stops, np.int32).astype(np.int64) + total)
            total += len(data) // 4
        return ids, np.concatenate(bounds)

    def _map(self, finish: Callable[[Worker, list[int], int], Result]) -> list[Result]:
        add_special, parse_special, _ = self._options

        def encode(group: slice) -> Result:
            with self._encoder.worker() as worker:
                worker.start(0 if parse_special else CONTROL)
                frame = BEFORE | AFTER if add_special else 0
                return finish(worker, worker.run_batch(self._texts[group], frame), group.start)

        return _in_threads(encode, list(self._groups()), self._threads)

    def _groups(self) -> Iterator[slice]:
        start = size = 0
        for stop, text in enumerate(self._texts, 1):
            size += len(text) + 16 if isinstance(text, str | bytes) else 16
            if size >= _GROUP:
                yield slice(start, stop)
                start, size = stop, 0
        if size:
            yield slice(start, len(self._texts))

    def _lists(self, worker: Worker, troubled: list[int], first: int) -> list[list[int]]:
        lists = worker.id_lists()
        for at in troubled:
            try:
                lists[at] = self._encoder.encode(self._texts[first + at], *self._options)
            except (ArgumentError, EncodeError) as error:
                raise type(error)(f"texts[{first + at}]: {error}") from None
        return lists

    def _arrays(self, worker: Worker, troubled: list[int], first: int) -> tuple[bytes, bytes]:
        if not troubled:
            return worker.id_bytes(), worker.stop_bytes()
        ids, stops = array("i"), array("i")
        for some in self._lists(worker, troubled, first):
            ids.fromlist(some)
            stops.append(len(ids))
        return ids.tobytes(), stops.tobytes()


def _in_threads(work: Callable[[slice], Result], groups: list[slice], count: int) -> list[Result]:
    """`map`, on this thread and others. Importing a thread pool takes as long as 1 MB of text."""
    waiting = deque(enumerate(groups))
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}

    def drain() -> None:
        with suppress(IndexError):
            while not failures:
                place, group = waiting.popleft()
                try:
                    results[place] = work(group)
                except BaseException as error:
                    failures[place] = error

    threads = [Thread(target=drain) for _ in range(min(count, len(groups)) - 1)]
    try:
        for thread in threads:
            thread.start()
        drain()
    finally:
        waiting.clear()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[min(failures)]
    return [results[place] for place in range(len(groups))]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def encode_chunks(
    encoder: Encoder,
    chunks: Iterable[str] | Iterable[bytes],
    add_special: bool,
    parse_special: bool,
    errors: Errors,
    part: int = _PART,
    margin: int = _MARGIN,
) -> "Iterator[array[int]]":
    """The ids of the chunks joined, a part at a time. `Window` tells how."""
    check_errors(errors)
    model, job = encoder.plan.model, Job()
    # What is dropped can be merged across, so then only the start of a word is a cut.
    may_drop = errors == "ignore" and model.unk_id < 0 and not model.has_fallback
    # Where these steps cut depends on all the text before.
    steps = encoder.plan.spec.pre_tokenizers
    if any(isinstance(step, FixedLength | UnicodeScripts) for step in steps):
        margin = sys.maxsize // 2
    window = Window(job, None if may_drop else model.seams, margin)  # type: ignore[arg-type]
    worker = Worker(encoder.plan, encoder.numbers, job, window)
    reader = _Reader(chunks)
    frame = BEFORE if add_special else 0
    wanted, last = part, -1
    while not window.is_last:
        source = encoder.source(reader.read(wanted), errors, reader.base)
        window.is_last = reader.is_drained
        frame |= AFTER if add_special and window.is_last else 0
        encoder.run(
            worker,
            source,
            frame,
            0 if parse_special else CONTROL,
            errors,
            continues=reader.base > 0,
        )
        if window.stop == window.start and not window.is_last:
            wanted *= 2
            continue
        ids = array("i", worker.id_bytes())
        if job.resumes and model.fuses_unknown and ids and ids[0] == last == model.unk_id:
            del ids[0]
        if ids:
            last = ids[-1]
            yield ids
        reader.drop(source.size(window.context))
        window.start = window.stop - window.context
        wanted, frame = part + 4 * window.start, 0


class _Reader:
    """Joins chunks, and gives them out again from a place that moves on."""

    def __init__(self, chunks: Iterable[str] | Iterable[bytes]) -> None:
        if isinstance(chunks, str | bytes):
            chunks = [chunks]
        if not isinstance(chunks, Iterable):
            raise ArgumentError(
                f"chunks is {type(chunks).__name__}; give an iterable of str or bytes"
            )
        self._chunks: Iterator[str | bytes] = iter(chunks)
        self._held: str | bytes = ""
        self._at = 0
        self.base = 0
        self.is_drained = False

    def read(self, count: int) -> str | bytes:
        """About `count` characters or bytes, ending between two characters."""
        size, more = len(self._held) - self._at, []
        for chunk in self._chunks if size <= count else ():
            if not isinstance(chunk, str | bytes):
                raise ArgumentError(f"a chunk is {type(chunk).__name__}, not str or bytes")
            more.append(chunk)
            size += len(chunk)
            if size > count:
                break
        if more:
            parts = [part for part in (self._held[self._at :], *more) if part] or [""]
            try:
                self._held, self._at = parts[0][:0].join(parts), 0  # type: ignore[arg-type]
            except TypeError:
                raise ArgumentError("the chunks mix str and bytes; give one or the other") from None
        self.is_drained = size <= count
        data = self._held[self._at : self._at + count]
        if isinstance(data, bytes) and not self.is_drained:
            tail = data[-3:]
            data = data[: len(data) - len(tail) + codecs.utf_8_decode(tail, "ignore")[1]]
        return data

    def drop(self, count: int) -> None:
        self._at += count
        self.base += count
