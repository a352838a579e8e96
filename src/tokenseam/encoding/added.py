# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Cuts added tokens out of the text.

`tokenizers` takes the leftmost match and then the longest. llama.cpp takes all matches of its
longest token, then of the next, and so on. The two agree unless a token starts inside a match that
it outranks, so that is all that the scan looks for before it hands a span to llama.cpp's way.
"""

from array import array
from collections.abc import Sequence

import cython

from tokenseam.automata import charsets
from tokenseam.spec import AddedToken, Pieces

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.stage import Job, Stage, Text, is_space
    from tokenseam.encoding.trie import Trie
    from tokenseam.native import I32, U8, i32, u8

# A token's flags; the two lowest bits are its guard.
_GUARD = 3
_SINGLE_WORD = 4
_LEFT_STRIP = 8
_RIGHT_STRIP = 16
_C_SPACES = " \t\n\v\f\r"
_WORD_PROPERTIES = ("Alphabetic", "M", "Nd", "Pc", "Join_Control")


class AddedTable:
    def __init__(
        self, tokens: Sequence[AddedToken], guards: Sequence[int], by_length: bool
    ) -> None:
        spellings = [token.content.encode() for token in tokens]
        self.contents = [token.content for token in tokens]
        self.by_length = by_length
        self.trie = Trie(Pieces.from_list(spellings), b"\1" * len(tokens))
        self.ids = array("i", [token.id for token in tokens])
        self.lengths = array("i", map(len, spellings))
        self.flags = bytes(
            [
                guard
                | _SINGLE_WORD * token.single_word
                | _LEFT_STRIP * token.lstrip
                | _RIGHT_STRIP * token.rstrip
                for token, guard in zip(tokens, guards, strict=True)
            ]
        )
        # By the low bytes of two characters: a bit for each guard of a token that may start so.
        self.starts = bytearray(1 << 16)
        self.kinds = 0
        for head, guard in set(zip([text[:2] for text in self.contents], guards, strict=True)):
            row = ord(head[0]) % 256 * 256
            for column in [ord(head[1]) % 256] if head[1:] else range(256):
                self.starts[row + column] |= 1 << guard
            self.kinds |= 1 << guard
        self.word_chars: tuple[int, ...] = ()
        if any([token.single_word for token in tokens]):  # noqa: C419
            from tokenseam.automata import unicode

            found = [unicode.find_property(name, "16.0") or () for name in _WORD_PROPERTIES]
            self.word_chars = charsets.union(*found)


class AddedTokens(Stage):
    def __init__(self, job: Job, table: AddedTable, only_if_rendered: bool = False) -> None:
        Stage.__init__(self, job)
        self.table = table
        self.trie = table.trie
        self.ids, self.lengths = i32(table.ids), i32(table.lengths)
        self.flags, self.starts = u8(table.flags), u8(table.starts)
        self.kinds, self.by_length = table.kinds, table.by_length
        self.only_if_rendered = only_if_rendered
        self.found = Buffer()
        self.token = 0

    def run(self, text: Text, spans: Buffer) -> int:
        wanted = 0
        for guard in range(4):
            if self.job.is_rendered or not (guard & self.job.banned or self.only_if_rendered):
                wanted |= 1 << guard
        if not wanted & self.kinds:
            return self.following.run(text, spans)
        self.spans.size = 0
        for at in range(0, spans.size, 3):
            start, stop, first = spans.ints[at], spans.ints[at + 1], self.spans.size
            if spans.ints[at + 2]:
                self.spans.push_span(start, stop, spans.ints[at + 2])
            elif not self._cut_leftmost(text, start, stop, wanted):
                self.spans.size = first
                with cython.gil:
                    self._cut_by_length(text, start, stop)
        return self.following.run(text, self.spans)

    def _cut_leftmost(self, text: Text, start: int, stop: int, wanted: int) -> int:
        """Returns false if llama.cpp might cut this span otherwise."""
        chars = text.chars.ints
        done = at = start
        while True:
            at = _next_start(chars, at, stop, self.starts, wanted)
            if at == stop:
                break
            end = self._longest(text, at, stop)
            if end == at:
                at += 1
                continue
            token, first, last = self.token, at, end
            at = end
            if self.flags[token] & _SINGLE_WORD and (
                (first > start and self._is_word(chars[first - 1]))
                or (end < stop and self._is_word(chars[end]))
            ):
                continue
            if self.flags[token] & _RIGHT_STRIP:
                last = max(last, done)  # A token of spaces may lie in what the last one stripped.
            while self.flags[token] & _RIGHT_STRIP and last < stop and self._strips(chars[last]):
                last += 1
            if self.by_length and self._is_contested(text, token, first, end, last, stop):
                return False
            while (
                self.flags[token] & _LEFT_STRIP and first > start and self._strips(chars[first - 1])
            ):
                if first <= done:
                    if self.by_length:
                        return False
                    break
                first -= 1
            if done < first:
                self.spans.push_span(done, first, 0)
            if done < last or not self.flags[token] & _LEFT_STRIP:
                self.spans.push_span(first, last, self.ids[token] + 1)
            done = last
        if done < stop:
            self.spans.push_span(done, stop, 0)
        return True

    def _longest(self, text: Text, start: int, stop: int) -> int:
        """Sets `token` and returns where it stops; `start` if there is none."""
        self.trie.prefixes(0, text.chars.ints, start, stop, self.found)
        for at in range(self.found.size - 2, -1, -2):
            self.token = self.found.ints[at + 1]
            if self._is_allowed(text, self.token, start, self.found.ints[at]):
                return self.found.ints[at]
        return start

    def _is_allowed(self, text: Text, token: int, start: int, stop: int) -> bool:
        if not self.flags[token] & _GUARD & self.job.banned:
            return True
        plain = self.job.plain.ints
        return (
            self.job.is_rendered and plain[text.origin(start)] == plain[text.origin_stop(stop - 1)]
        )

    def _is_contested(
        self, text: Text, token: int, start: int, end: int, last: int, stop: int
    ) -> int:
        for at in range(start + 1, last):
            if self._longest(text, at, stop) > at and (
                at >= end
                or self.lengths[self.token] > self.lengths[token]
                or (self.lengths[self.token] == self.lengths[token] and self.token < token)
            ):
                return True
        return False

    def _strips(self, char: int) -> bool:
        return is_space(char) and (char < 0x80 or not self.by_length)

    def _is_word(self, char: int) -> int:
        is_word = 0
        with cython.gil:
            is_word = charsets.contains(self.table.word_chars, char)
        return is_word

    def _cut_by_length(self, text: Text, start: int, stop: int) -> int:
        string = text.string(start, stop)
        spans = [(0, len(string), 0)]
        for _, token in sorted([(-size, at) for at, size in enumerate(self.table.lengths)]):
            content = self.table.contents[token]
            if content not in string:
                continue
            uncut, spans = spans, []
            for low, high, tag in uncut:
                at = -1 if tag else string.find(content, low, high)
                while at >= 0:
                    first, last = at, at + len(content)
                    if self._is_allowed(text, token, start + first, start + last):
                        if self.flags[token] & _LEFT_STRIP:
                            first = low + len(string[low:first].rstrip(_C_SPACES))
                        while (
                            self.flags[token] & _RIGHT_STRIP
                            and last < high
                            and string[last] in _C_SPACES
                        ):
                            last += 1
                        spans += [(low, first, 0), (first, last, self.ids[token] + 1)]
                        low = last
                    at = string.find(content, max(low, at + 1), high)
                spans.append((low, high, tag))
        for low, high, tag in spans:
            if low < high:
                self.spans.push_span(start + low, start + high, tag)
        return 0


def _next_start(chars: I32, at: int, stop: int, starts: U8, wanted: int) -> int:
    while at < stop and not starts[(chars[at] & 255) << 8 | chars[at + 1] & 255] & wanted:
        at += 1
    return at
