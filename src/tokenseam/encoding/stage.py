# cython: annotation_typing=False, infer_types=True, cdivision=True
"""What the stages of encoding hand to each other.

A text is an array of code points, so no stage decodes UTF-8. A byte that is not UTF-8 is held as
its surrogate escape (U+DC80 to U+DCFF). Spans are triples (start, stop, tag): the tag is 0 for
text still to be spelled, or one more than the id of an added token. A stage turns a text and its
spans into others and calls the next stage, all without the GIL. One thread uses a chain at a time.
"""

from typing import Final

import cython

from tokenseam.errors import LimitError

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.native import U8

# Bits of a token's guard: text may become such a token only where the job does not ban it.
CONTROL: Final = 1
MARKER: Final = 2

MOST_CHARS: Final = 1 << 29


class Job:
    """The settings and findings of one call, shared by the stages of a chain."""

    def __init__(self) -> None:
        self.buffers: list[Buffer] = []
        self.plain = self.buffer()  # if rendered: how many plain characters precede each position
        self.reset()

    def reset(self) -> None:
        self.banned = CONTROL
        self.is_rendered = False
        self.continues = False  # the text follows other text
        self.is_open = False  # other text may follow it
        self.resumes = False  # the first span is the rest of a word
        self.pauses = False  # the last span is the start of a word
        self.tracks = False  # rewritten characters remember where they came from
        self.wants_offsets = False
        self.keeps_words_whole = False
        self.has_escapes = False
        self.lost = -1  # the origin of the first character that got no token

    def buffer(self) -> Buffer:
        """A buffer that is given back after a long text."""
        self.buffers.append(Buffer(is_dense=False))
        return self.buffers[len(self.buffers) - 1]


class Text:
    """Code points and, if `is_traced`, the (start, stop) in the input that each one came from."""

    def __init__(self, job: Job) -> None:
        self.chars = job.buffer()
        self.origins = job.buffer()
        self.is_traced = False

    def clear(self, is_traced: bool) -> None:
        self.chars.size = 0
        self.origins.size = 0
        self.is_traced = is_traced

    def origin(self, at: int) -> int:
        return self.origins.ints[2 * at] if self.is_traced else at

    def origin_stop(self, at: int) -> int:
        return self.origins.ints[2 * at + 1] if self.is_traced else at + 1

    def copy(self, source: "Text", start: int, stop: int) -> int:
        self.extend(source.chars, start, stop)
        return self.trace_each(source, start, stop)

    def extend(self, chars: Buffer, start: int, stop: int) -> int:
        """Appends characters that the caller then traces."""
        self.chars.room(stop - start)
        source, out, shift = chars.ints, self.chars.ints, self.chars.size - start
        for at in range(start, stop):
            out[at + shift] = source[at]
        self.chars.size += stop - start
        return 0

    def trace_each(self, source: "Text", start: int, stop: int) -> int:
        """The characters last appended came from those of `source`, one for one."""
        if self.is_traced:
            self.origins.room(2 * (stop - start))
            origins, size = self.origins.ints, self.origins.size
            for at in range(start, stop):
                origins[size] = source.origin(at)
                origins[size + 1] = source.origin_stop(at)
                size += 2
            self.origins.size = size
        return 0

    def trace_all(self, source: "Text", start: int, stop: int) -> int:
        """Each character not yet traced came from this whole stretch of `source`."""
        while self.is_traced and self.origins.size < 2 * self.chars.size:
            self.origins.push(source.origin(start))
            self.origins.push(source.origin_stop(stop - 1))
        return 0

    def string(self, start: int, stop: int) -> str:
        return "".join([chr(self.chars.ints[at]) for at in range(start, stop)])


class Stage:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.spans = job.buffer()

    def link(self, following: "Stage") -> None:
        self.following = following

    def run(self, text: Text, spans: Buffer) -> int:
        return self.following.run(text, spans)


class Rewriter(Stage):
    """A stage that changes the text of each span."""

    def __init__(self, job: Job) -> None:
        Stage.__init__(self, job)
        self.out = Text(job)

    def rewrite(self, text: Text, start: int, stop: int) -> int:
        """Appends the new text of a span to `out`."""
        return self.out.copy(text, start, stop)

    def continues_at(self, text: Text, start: int) -> bool:
        return self.job.continues and text.origin(start) == 0

    def run(self, text: Text, spans: Buffer) -> int:
        self.out.clear(self.job.tracks)
        self.spans.size = 0
        for at in range(0, spans.size, 3):
            first = self.out.chars.size
            if spans.ints[at + 2]:
                self.out.copy(text, spans.ints[at], spans.ints[at + 1])
            else:
                self.rewrite(text, spans.ints[at], spans.ints[at + 1])
            if self.out.chars.size > first:
                self.spans.push_span(first, self.out.chars.size, spans.ints[at + 2])
        if self.out.chars.size >> 29:
            with cython.gil:
                raise LimitError(f"the text grows past {MOST_CHARS:,} characters; encode less")
        return self.following.run(self.out, self.spans)


class Collector(Stage):
    """Ends a chain that only normalizes."""

    def run(self, text: Text, spans: Buffer) -> int:
        with cython.gil:
            self.result = text.string(0, text.chars.size)
        return 0

    def normalize(self, first: Stage, text: Text, content: str) -> str:
        text.clear(False)
        for char in content:
            text.chars.push(ord(char))
        self.spans.size = 0
        self.spans.push_span(0, len(content), 0)
        first.run(text, self.spans)
        return self.result


def buffer_of(text: str) -> Buffer:
    chars = Buffer(len(text))
    for char in text:
        chars.push(ord(char))
    return chars


def is_space(char: int) -> bool:
    """Unicode's White_Space."""
    if char <= 0xA0:
        return 9 <= char <= 13 or char in (0x20, 0x85, 0xA0)
    return 0x2000 <= char <= 0x200A or char in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)


def to_utf8(char: int, out: U8, at: int) -> int:
    """Writes a character, or the byte that it escapes, and returns the position after it."""
    if char < 0x80 or 0xDC80 <= char <= 0xDCFF:
        out[at] = char & 0xFF
        return at + 1
    if char < 0x800:
        out[at] = 0xC0 | char >> 6
        at += 1
    elif char < 0x10000:
        out[at] = 0xE0 | char >> 12
        out[at + 1] = 0x80 | char >> 6 & 63
        at += 2
    else:
        out[at] = 0xF0 | char >> 18
        out[at + 1] = 0x80 | char >> 12 & 63
        out[at + 2] = 0x80 | char >> 6 & 63
        at += 3
    out[at] = 0x80 | char & 63
    return at + 1


def from_utf8(data: U8, start: int, stop: int, out: Buffer) -> int:
    """Replaces `out` with the characters of some bytes, escaping those that are not UTF-8."""
    out.size = 0
    out.room(stop - start)
    chars = out.ints
    count = 0
    while start < stop:
        lead = data[start]
        char, width = lead, 1
        if lead >= 0x80:
            width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
            is_whole = 0xC2 <= lead <= 0xF4 and start + width <= stop
            char = lead & (0x7F >> width)
            for at in range(start + 1, start + width if is_whole else start):
                is_whole = is_whole and data[at] & 0xC0 == 0x80
                char = char << 6 | data[at] & 63
            least = 0x80 if width == 2 else 0x800 if width == 3 else 0x10000
            if not is_whole or not least <= char <= 0x10FFFF or 0xD800 <= char <= 0xDFFF:
                char, width = 0xDC00 + lead, 1
        chars[count] = char
        count += 1
        start += width
    out.size = count
    return 0
