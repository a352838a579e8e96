# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Models that take the longest piece, or the only one."""

import cython

from tokenseam.encoding.speller import Habits

if not cython.compiled:
    from tokenseam.encoding.speller import Speller
    from tokenseam.encoding.stage import Job, buffer_of
    from tokenseam.encoding.trie import Trie


class LongestMatch(Speller):
    def __init__(self, job: Job, habits: Habits, trie: Trie) -> None:
        Speller.__init__(self, job, habits)
        self.trie = trie
        self.found = job.buffer()
        self.piece = -1

    def longest(self, node: int, start: int, stop: int) -> int:
        """Sets `piece` and returns where it stops; `start` if there is none."""
        if node >= 0:
            self.trie.prefixes(node, self.units.ints, start, stop, self.found)
            for at in range(self.found.size - 2, -1, -2):
                self.piece = self.found.ints[at + 1]
                if not self.guards[self.piece] & self.banned:
                    return self.found.ints[at]
        return start

    def spell(self, count: int, is_word: bool) -> int:
        self.widen(count)
        start = 0
        while start < count:
            stop = self.longest(0, start, count)
            if stop == start:
                stop += 1
                self.emit_fallback(start, stop)
            else:
                self.emit(self.piece, start, stop)
            start = stop
        return 1


class WordPiece(LongestMatch):
    def __init__(
        self, job: Job, habits: Habits, trie: Trie, prefixes: tuple[str, str], most_units: int
    ) -> None:
        """`prefixes` mark a piece that starts a word and one that goes on with it."""
        LongestMatch.__init__(self, job, habits, trie)
        starting, going_on = buffer_of(prefixes[0]), buffer_of(prefixes[1])
        self.first_node = self.trie.descend(starting.ints, starting.size)
        self.later_node = self.trie.descend(going_on.ints, going_on.size)
        self.bare_start = -1  # the piece that is the first prefix alone
        self.trie.prefixes(0, starting.ints, 0, starting.size, self.found)
        if self.found.size and self.found.ints[self.found.size - 2] == starting.size:
            self.bare_start = self.found.ints[self.found.size - 1]
        self.most_units = most_units
        self.marks_word_starts = True

    def spell(self, count: int, is_word: bool) -> int:
        self.widen(count)
        first, first_bound = self.ids.size, self.bounds.size
        start, node = 0, self.first_node if is_word else self.later_node
        if is_word and self.bare_start >= 0 and self.longest(node, 0, count) == 0:
            self.emit(self.bare_start, 0, 1)
            node = self.later_node
        while start < count:
            stop = self.longest(node, start, count) if count <= self.most_units else start
            if stop == start:
                self.ids.size, self.bounds.size = first, first_bound
                self.emit_unknown(0, count)
                break
            self.emit(self.piece, start, stop)
            start, node = stop, self.later_node
        return 1


class WordLevel(LongestMatch):
    """One piece for the whole span, or for each part of it that starts at `divider`."""

    def __init__(self, job: Job, habits: Habits, trie: Trie, divider: str | None) -> None:
        """An empty `divider` makes a part of each character."""
        LongestMatch.__init__(self, job, habits, trie)
        self.divider = ord(divider) if divider else -1
        self.divides_all = divider == ""

    def spell(self, count: int, is_word: bool) -> int:
        self.widen(count)
        start = 0
        for stop in range(1, count + 1):
            if stop == count or self.divides_all or self.units.ints[stop] == self.divider:
                if self.longest(0, start, stop) == stop:
                    self.emit(self.piece, start, stop)
                else:
                    self.emit_fallback(start, stop)
                start = stop
        return 1
