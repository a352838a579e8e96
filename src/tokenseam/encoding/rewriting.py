# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Stages that change characters, or add and remove them at the ends of a span."""

from collections.abc import Callable
from typing import Literal
from unicodedata import combining, is_normalized

import cython
from msgspec import Struct

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.members import Members
    from tokenseam.encoding.stage import Job, Rewriter, Text, buffer_of, is_space

# A CharMap's entry is 0 until it is known, one more than the character that it becomes, or else
# negative: _PADDED, or the negated place of a record (length, lead, trail, characters).
_PADDED = -1
_FIRST_RECORD = 4
_MOST_CLUSTERS = 1 << 16
COMPOSES = 255
VANISHES = -1


class Conversion(Struct, frozen=True):
    """A function from text to text that treats each character alone, unless `order` says not.

    `order` gives the combining classes at the two ends of a converted character. A character whose
    first is not 0 belongs to the cluster before it. The cluster is converted as a whole if that
    class is COMPOSES or is out of order.

    The rest saves calls. A character stays as it is if `touched` lists sets and it is in none
    and, given a `decomposition`, it has none and is no mark. It then gets spaces if `padded`.
    """

    convert: Callable[[str], str]
    order: Callable[[str], tuple[int, int]] | None = None
    touched: "tuple[Members, ...] | None" = None
    decomposition: Literal["NFD", "NFKD"] | None = None
    padded: "Members | None" = None


class CharMap(Rewriter):
    """Applies a Conversion through a table that it fills as characters turn up."""

    def __init__(self, job: Job, conversion: Conversion) -> None:
        Rewriter.__init__(self, job)
        self.conversion = conversion
        self.touched, self.decomposition = conversion.touched, conversion.decomposition
        self.padded = conversion.padded or Members(())
        self.table = Buffer(0x110000, False)
        self.records = Buffer()
        self.records.size = _FIRST_RECORD
        self.clusters: dict[str, Buffer] = {}

    def _learn(self, code: int) -> int:
        table, conversion = self.table.ints, self.conversion
        char = chr(code)
        if self._stays(char, code):
            table[code] = _PADDED if self.padded.has(code) else code + 1
            return 0
        result = conversion.convert(char)
        lead, trail = conversion.order(result) if conversion.order else (0, 0)
        if len(result) == 1 and lead == trail == 0:
            table[code] = ord(result) + 1
            return 0
        table[code] = -self.records.size
        for value in (len(result), lead, trail, *map(ord, result)):
            self.records.push(value)
        return 0

    def _stays(self, char: str, code: int) -> bool:
        if self.touched is None:
            return False
        members = cython.declare(Members)
        for members in self.touched:
            if members.has(code):
                return False
        form = self.decomposition
        return form is None or (is_normalized(form, char) and not combining(char))

    def _entry(self, code: int) -> int:
        if self.table.ints[code] == 0:
            with cython.gil:
                self._learn(code)
        return self.table.ints[code]

    def _lead(self, code: int) -> int:
        entry = self._entry(code)
        return self.records.ints[1 - entry] if entry < _PADDED else 0

    def rewrite(self, text: Text, start: int, stop: int) -> int:
        chars, table = text.chars.ints, self.table.ints
        at, trail = start, 0
        cluster, cluster_out = start, self.out.chars.size
        while at < stop:
            if self.out.chars.size + 3 * (stop - at) > self.out.chars.capacity:
                self.out.chars.room(3 * (stop - at))
            out, size, first = self.out.chars.ints, self.out.chars.size, at
            while at < stop and table[chars[at]] > 0:
                out[size] = table[chars[at]] - 1
                size += 1
                at += 1
            if at > first:
                self.out.chars.size = size
                cluster, cluster_out, trail = at - 1, size - 1, 0
                if self.out.is_traced:
                    self.out.trace_each(text, first, at)
            if at == stop:
                break
            entry = table[chars[at]]
            if entry == 0:
                self._entry(chars[at])
                continue
            if entry == _PADDED:
                out[size] = out[size + 2] = 0x20
                out[size + 1] = chars[at]
                self.out.chars.size = size + 3
                cluster, cluster_out, trail = at, size, 0
            else:
                length, lead = self.records.ints[-entry], self.records.ints[1 - entry]
                if lead == 255 or 0 < lead < trail:
                    at += 1
                    while at < stop and self._lead(chars[at]):
                        at += 1
                    with cython.gil:
                        self._convert_cluster(text, cluster, at, cluster_out)
                    continue
                if not lead:
                    cluster, cluster_out = at, size
                if lead >= 0:
                    trail = self.records.ints[2 - entry]
                self.out.chars.room(length)
                for place in range(length):
                    self.out.chars.ints[size + place] = self.records.ints[3 - entry + place]
                self.out.chars.size = size + length
            if self.out.is_traced:
                self.out.trace_all(text, at, at + 1)
            at += 1
        return 0

    def _convert_cluster(self, text: Text, start: int, stop: int, place: int) -> int:
        cluster = text.string(start, stop)
        result = cython.declare(Buffer, self.clusters.get(cluster))
        if result is None:
            result = buffer_of(self.conversion.convert(cluster))
            if len(self.clusters) < _MOST_CLUSTERS and stop - start < 8:
                self.clusters[cluster] = result
        self.out.chars.size = place
        self.out.origins.size = min(self.out.origins.size, 2 * place)
        # As in `tokenizers`, the marks that are left stand for the last characters in turn.
        marks = min(stop - start, result.size) - 1 if result.size else 0
        self.out.extend(result, 0, result.size - marks)
        self.out.trace_all(text, start, stop - marks)
        self.out.extend(result, result.size - marks, result.size)
        return self.out.trace_each(text, stop - marks, stop)


class Swap(Rewriter):
    """Writes one character for another, and may put it at the start of a span that lacks it."""

    def __init__(self, job: Job, old: str, new: str, prepends: str = "never") -> None:
        Rewriter.__init__(self, job)
        self.old, self.new = ord(old), ord(new)
        self.prepends_first = prepends != "never"
        self.prepends_always = prepends == "always"

    def rewrite(self, text: Text, start: int, stop: int) -> int:
        size = self.out.chars.size
        if size + stop - start >= self.out.chars.capacity:
            self.out.chars.room(stop - start + 1)
        chars, out, old, new = text.chars.ints, self.out.chars.ints, self.old, self.new
        if (
            chars[start] != old
            and chars[start] != new
            and (self.prepends_always or (self.prepends_first and text.origin(start) == 0))
            and not (self.job.continues and self.continues_at(text, start))
        ):
            out[size] = new
            size += 1
            if self.out.is_traced:
                self.out.trace_each(text, start, start + 1)
        # Buffers have slack, so a word is copied in whole steps of 16, which vectorize.
        for step in range(0, stop - start, 16):
            for at in range(16):
                char = chars[start + step + at]
                out[size + step + at] = new if char == old else char
        self.out.chars.size = size + stop - start
        return self.out.trace_each(text, start, stop) if self.out.is_traced else 0


class Prefix(Rewriter):
    def __init__(self, job: Job, prefix: str) -> None:
        Rewriter.__init__(self, job)
        self.prefix = buffer_of(prefix)

    def rewrite(self, text: Text, start: int, stop: int) -> int:
        if not self.continues_at(text, start):
            self.out.extend(self.prefix, 0, self.prefix.size)
            self.out.trace_all(text, start, start + 1)
        return self.out.copy(text, start, stop)


class Stripper(Rewriter):
    def __init__(self, job: Job, left: bool, right: bool) -> None:
        Rewriter.__init__(self, job)
        self.left, self.right = left, right

    def rewrite(self, text: Text, start: int, stop: int) -> int:
        strips_left = self.left and not self.continues_at(text, start)
        while strips_left and start < stop and is_space(text.chars.ints[start]):
            start += 1
        strips_right = self.right and not self.job.is_open
        while strips_right and start < stop and is_space(text.chars.ints[stop - 1]):
            stop -= 1
        return self.out.copy(text, start, stop)
