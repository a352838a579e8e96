# cython: binding=False, always_allow_keywords=False
"""Text from ids as they arrive, in two stages that each hold back as little as they can.

Bytes become characters first. Only the start of a character that can still be finished waits; a
byte that can never be part of one is U+FFFD at once. Characters then pass the stop automaton, whose
state is all that there is of the text that it holds. Nothing looks at earlier tokens again.

Most tokens are whole characters and arrive while no bytes wait. Their text is made once for all
streams, and returned as it is unless a stop may start in it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import index
from typing import Any, SupportsIndex

import cython

from tokenseam.decoding.events import Stopped, TokenEvent
from tokenseam.decoding.start import starts_new_text
from tokenseam.errors import ArgumentError
from tokenseam.vocabulary import Kind

if not cython.compiled:
    from tokenseam.decoding.decoder import Decoder, as_id_list, text_of, unfinished_length
    from tokenseam.decoding.stops import StopAutomaton, automaton_for, signature
    from tokenseam.native import U8, u8

MARKER = cython.declare(cython.int, Kind.MARKER)
CONTROL = cython.declare(cython.int, Kind.CONTROL)


class Stream:
    """Made by `Tokenizer.stream`. One thread at a time may use it."""

    if not cython.compiled:
        stopped: Stopped | None

    def __init__(
        self,
        decoder: Decoder,
        prompt: Any = (),
        stop: Any = (),
        include_stop: bool = False,
        min_tokens: Any = 0,
        new_text: Any = None,
        skip_special: bool = True,
        ignore_eos: bool = False,
        accept_stop: Callable[[str], bool] | None = None,
        overlap: cython.Py_ssize_t = 0,
    ) -> None:
        """The first `overlap` bytes of the ids repeat the prompt, as after token healing."""
        try:
            fewest = index(min_tokens)
        except TypeError:
            fewest = -1
        if fewest < 0:
            raise ArgumentError(f"min_tokens must be a whole number from 0 up, not {min_tokens!r}")
        self.decoder = decoder
        self.texts = decoder.texts
        self.signatures = decoder.signatures
        self.stops: StopAutomaton = automaton_for(stop)
        self.include_stop = include_stop
        self.skip_special = skip_special
        self.ignore_eos = ignore_eos
        self.min_tokens = min(fewest, 1 << 30)
        self.accept_stop = accept_stop
        self.sent: list[str] = []  # kept only for `accept_stop`
        self.state = 0
        self.characters = 0
        self.tokens = 0
        self.ended = False
        self.stopped = None
        self.events: list[TokenEvent] = []
        self.buffer = bytearray()
        self.pending_size = 0
        self.overlap = max(overlap, 0)

        ids: list[Any] = as_id_list(prompt)
        for token_id in ids:
            decoder.checked(token_id)
        starts: cython.bint = starts_new_text(decoder.vocabulary, ids, new_text)
        self.drop_space = starts and decoder.dummy_space
        if not starts:
            tail: bytes = decoder.unfinished_tail(ids)
            self.buffer += tail
            self.pending_size = len(tail)
        self.pending: U8 = u8(self.buffer)
        self.choose_path()

    def push(self, token_id: SupportsIndex, /) -> str:
        """Takes one id and returns the text that became final, which is "" once stopped."""
        return self.take(token_id)

    def extend(self, ids: Iterable[SupportsIndex], /) -> str:
        """As `push` of each id. If an id has no token, none is consumed."""
        items: list[Any] = as_id_list(ids)
        for token_id in items:
            if self.decoder.position(token_id) < 0:
                # It is an error unless a stop comes first, so try on a copy.
                trial: Stream = self.fork()
                for token_id in items:
                    trial.take(token_id)
                break
        return "".join([self.take(token_id) for token_id in items])

    def finish(self) -> str:
        """Ends the stream and returns what it held; an unfinished character is U+FFFD."""
        return "" if self.ended else self.close("", "")

    def fork(self) -> Stream:
        """An independent copy."""
        twin: Stream = Stream(self.decoder)
        twin.stops = self.stops
        twin.include_stop = self.include_stop
        twin.skip_special = self.skip_special
        twin.ignore_eos = self.ignore_eos
        twin.min_tokens = self.min_tokens
        twin.accept_stop = self.accept_stop
        twin.sent = self.sent.copy()
        twin.state = self.state
        twin.characters = self.characters
        twin.tokens = self.tokens
        twin.ended = self.ended
        twin.stopped = self.stopped
        twin.events = self.events.copy()
        twin.overlap = self.overlap
        twin.drop_space = self.drop_space
        twin.buffer = self.buffer.copy()
        twin.pending = u8(twin.buffer)
        twin.pending_size = self.pending_size
        twin.choose_path()
        return twin

    def choose_path(self) -> cython.int:
        """Ids below `fast_ids` may use their ready text: all of them, or none."""
        busy: cython.bint = self.pending_size + self.overlap > 0 or self.drop_space or self.ended
        self.fast_ids = 0 if busy or self.accept_stop is not None else self.decoder.size
        return 0

    def take(self, token_id: Any) -> str:
        try:
            at: cython.Py_ssize_t = (
                token_id if type(token_id) is int else self.decoder.position(token_id)
            )
        except OverflowError:
            at = -1
        if 0 <= at < self.fast_ids:
            text: str = self.texts[at]
            if text is not None:
                self.tokens += 1
                if self.state != 0 or self.signatures[at] & self.stops.starts:
                    return self.scan(text)
                self.characters += len(text)
                return text
        return self.take_slowly(token_id)

    def take_slowly(self, token_id: Any) -> str:
        if self.ended:
            if self.stopped is None:
                raise ArgumentError("this stream is finished; make a new one for more ids")
            return ""
        at: cython.Py_ssize_t = self.decoder.checked(token_id)
        self.tokens += 1
        text: str
        if self.decoder.kinds[at] >= MARKER or at in self.decoder.vocabulary.eos_ids:
            text = self.take_special(at)
        else:
            alone: cython.bint = self.fast_ids > 0
            text = self.take_bytes(at)
            if alone and self.pending_size == 0:
                self.signatures[at] = signature(text)
                self.texts[at] = text
            text = self.scan(text)
        if self.accept_stop is not None:
            self.sent.append(text)
        self.choose_path()
        return text

    def take_special(self, at: cython.Py_ssize_t) -> str:
        decoder: Decoder = self.decoder
        kind: cython.int = decoder.kinds[at]
        spelling: str = text_of(decoder.data, decoder.offsets[at], decoder.offsets[at + 1])
        hidden: cython.bint = kind == CONTROL and self.skip_special
        if kind in (CONTROL, MARKER):
            offset = self.characters
            if not hidden:  # Its bytes cut short any character that waits.
                offset += self.pending_size > 0
            self.events.append(TokenEvent(at, spelling, offset))
        if self.tokens > self.min_tokens:
            if not self.ignore_eos and at in decoder.vocabulary.eos_ids:
                return self.close("eos", spelling)
            named: cython.bint = hidden and spelling in self.stops.stops
            if named and self.accepts(self.front("", self.stops.depth[self.state])):
                return self.close("stop", spelling)
        return "" if hidden else self.scan(self.take_bytes(at))

    def reserve(self, size: cython.Py_ssize_t) -> cython.int:
        if size > len(self.buffer):
            self.buffer = self.buffer.ljust(2 * size + 32)
            self.pending = u8(self.buffer)
        return 0

    def take_bytes(self, at: cython.Py_ssize_t) -> str:
        """The characters that a token finishes."""
        data: U8 = self.decoder.data
        start: cython.Py_ssize_t = self.decoder.offsets[at]
        end: cython.Py_ssize_t = self.decoder.offsets[at + 1]
        repeated: cython.Py_ssize_t = min(self.overlap, end - start)
        self.overlap -= repeated
        start += repeated
        if self.drop_space and start < end:
            self.drop_space = False
            start += data[start] == 0x20
        size: cython.Py_ssize_t = self.pending_size
        self.reserve(size + end - start)
        pending: U8 = self.pending
        byte: cython.Py_ssize_t
        for byte in range(start, end):
            pending[size] = data[byte]
            size += 1
        self.pending_size = unfinished_length(pending, size)
        size -= self.pending_size
        if size == 0:
            return ""
        text: str = text_of(pending, 0, size)
        for byte in range(self.pending_size):
            pending[byte] = pending[size + byte]
        return text

    def scan(self, text: str) -> str:
        """Passes characters through the stops, and returns those that are final."""
        self.characters += len(text)
        stops: StopAutomaton = self.stops
        state: cython.int = self.state
        at: cython.Py_ssize_t
        for at in range(len(text)):
            code: cython.int = ord(text[at])
            if state == 0 and not stops.may_start[code & 0xFF]:
                continue
            state = stops.step(state, code)
            if stops.longest[state] != 0 and self.tokens > self.min_tokens:
                last = self.try_stops(text, at + 1, state)
                if last is not None:
                    return last
        state = stops.held[state]
        final: str = self.front(text, stops.depth[self.state] + len(text) - stops.depth[state])
        self.state = state
        return final

    def front(self, text: str, count: cython.Py_ssize_t) -> str:
        """The first `count` characters of the held text followed by `text`."""
        held: cython.Py_ssize_t = self.stops.depth[self.state]
        if held == 0:
            return text[:count]
        owner: str = self.stops.owners[self.state]
        return owner[:count] if count <= held else owner[:held] + text[: count - held]

    def try_stops(self, text: str, end: cython.Py_ssize_t, state: cython.int) -> str | None:
        """Stops at the longest acceptable stop that ends at `text[end]`; returns the last text."""
        stops: StopAutomaton = self.stops
        through: cython.Py_ssize_t = stops.depth[self.state] + end
        state = stops.longest[state]
        while state != 0:
            length: cython.Py_ssize_t = stops.depth[state]
            last: str = self.front(text, through if self.include_stop else through - length)
            if self.accepts(last):
                self.stopped = Stopped("stop", stops.owners[state][:length], self.tokens)
                self.state = 0
                self.ended = True
                self.choose_path()
                return last
            state = stops.longest[stops.fallback[state]]
        return None

    def accepts(self, text: str) -> cython.bint:
        if self.accept_stop is None:
            return True
        self.sent = ["".join(self.sent)]
        return bool(self.accept_stop(self.sent[0] + text))

    def close(self, reason: Any, spelling: str) -> str:
        text: str = self.scan("\ufffd") if self.pending_size > 0 else ""
        if not self.ended:
            text += self.front("", self.stops.depth[self.state])
            self.stopped = Stopped(reason, spelling, self.tokens) if reason else None
        self.ended = True
        self.choose_path()
        return text
