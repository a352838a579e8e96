# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Models that take the best-scoring path through a word.

Libraries add scores up from the start of the word, which for sentencepiece is the whole text, and
in 32 bits. So rounding, and with it a close call between two paths, depends on what came before.
The running score is therefore kept across atoms, and an atom is cached only if its path wins by
more than rounding can ever make up. sentencepiece also takes the score back to 0 each time that it
passes 100,000; near there the cache is not used.
"""

from array import array

import cython
from msgspec import Struct

from tokenseam.encoding.speller import Habits

if not cython.compiled:
    from tokenseam.encoding.speller import Speller
    from tokenseam.encoding.stage import Job
    from tokenseam.encoding.trie import Trie
    from tokenseam.native import F64, I32, f64, u8

_RESET = 100000.0
_NO_PATH = -1e300
_PLAMO_UNKNOWN = -10000000.0
_PLAMO_INVALID = -20000000.0


class UnigramTables(Struct, frozen=True):
    trie: "Trie"
    scores: "array[float]"  # for each id, and for `unknown`
    is_single_precision: bool = False
    largest: float = 0.0  # the largest size of any score


class Lattice(Speller):
    def __init__(self, job: Job, habits: Habits, tables: UnigramTables) -> None:
        Speller.__init__(self, job, habits)
        self.tables = tables
        self.trie = tables.trie
        self.scores = f64(tables.scores)
        self.found = job.buffer()
        self.best = job.buffer()  # for each position: the best score and the second best
        self.steps = job.buffer()  # for each position: the best piece and its other end

    def prepare(self, count: int) -> int:
        self.widen(count)
        self.best.room(4 * count + 4)
        self.steps.room(2 * count + 2)
        best = self.best.reals
        for at in range(2 * count + 2):
            best[at] = _NO_PATH
        return 0


class Unigram(Lattice):
    def __init__(self, job: Job, habits: Habits, tables: UnigramTables) -> None:
        Lattice.__init__(self, job, habits, tables)
        self.is_single_precision = tables.is_single_precision
        self.largest = tables.largest + 1.0
        # What two paths can each be off by, for each unit, both here and in the next context.
        self.rounding = 4 * (_RESET + self.largest) * 2.0**-24 if self.is_single_precision else 1e-4
        self.final_score = 0.0
        self.goes_by_words = True

    def write_atoms(self, at: int, stop: int) -> int:
        while at < stop:
            if not self.job.wants_offsets:
                first = self.ids.size
                at = self.cache.recall(at, self._safe_atoms(at, stop), self.ids)
                ids, scores, score = self.ids.ints, self.scores, self.score
                is_single = self.is_single_precision
                for place in range(first, self.ids.size):
                    score = _sum(score, scores[ids[place]], is_single)
                self.score = score
            if at < stop:
                self.spell_item(at)
                self.score = self.final_score
                at += 1
        return 0

    def _safe_atoms(self, at: int, stop: int) -> int:
        """The end of the atoms, from `at` on, in which the score cannot be reset."""
        items = self.items.ints
        if self.is_single_precision:
            reach = items[3 * at] + (_RESET - abs(self.score)) / self.largest
            while stop > at and items[3 * stop - 2] > reach:
                stop = at + (stop - at) // 2
        return stop

    def spell(self, count: int, is_word: bool) -> int:
        self.prepare(count)
        best, steps, units = self.best.reals, self.steps.ints, self.units.ints
        scores, banned, is_single = self.scores, self.banned, self.is_single_precision
        best[0] = self.score
        frontier = 0
        self.trie.expect(units, 0, min(count, 16), count)
        for start in range(count):
            if start % 16 == 8:
                self.trie.expect(units, start + 8, min(count, start + 24), count)
            if is_single and abs(best[2 * start]) > _RESET:
                self._reset(start, max(start, frontier))
            self.trie.prefixes(0, units, start, count, self.found)
            found, has_single, base = self.found.ints, False, best[2 * start]
            for at in range(0, self.found.size, 2):
                stop, piece = found[at], found[at + 1]
                if not (banned and self.guards[piece] & banned):
                    _offer(best, steps, start, stop, piece, _sum(base, scores[piece], is_single))
                    has_single |= stop == start + 1
                    frontier = max(frontier, stop)
            if not has_single:
                score = _sum(base, scores[self.unknown], is_single)
                _offer(best, steps, start, start + 1, self.unknown, score)
        self.final_score = best[2 * count]
        # Turn the steps of the best path around, and see how narrowly it won.
        stop, following, margin = count, count, -_NO_PATH
        while stop:
            margin = min(margin, best[2 * stop] - best[2 * stop + 1])
            start, steps[2 * stop + 1] = steps[2 * stop + 1], following
            following, stop = stop, start
        return self._emit_path(following, count) and margin > self.rounding * count

    def _reset(self, start: int, frontier: int) -> None:
        best = self.best.reals
        offset = best[2 * start]
        for at in range(2 * start, 2 * frontier + 2):
            if best[at] != _NO_PATH:
                best[at] = _single(best[at] - offset)

    def _emit_path(self, stop: int, count: int) -> int:
        """Returns whether the ids add up to the path's score."""
        steps = self.steps.ints
        start, adds_up = 0, True
        while start < count:
            if steps[2 * stop] != self.unknown:
                self.emit(steps[2 * stop], start, stop)
            else:
                first, first_stop = self.ids.size, stop
                while stop < count and steps[2 * steps[2 * stop + 1]] == self.unknown:
                    stop = steps[2 * stop + 1]
                self.emit_fallback(start, stop)
                is_unknown = self.ids.size > first and self.ids.ints[first] == self.unknown
                adds_up = adds_up and is_unknown and stop == first_stop
            start, stop = stop, steps[2 * stop + 1]
        return adds_up


class Plamo2(Lattice):
    """Scores are whole numbers and add up from the end. On a tie the longer piece wins."""

    def spell(self, count: int, is_word: bool) -> int:
        self.prepare(count)
        best, steps = self.best.reals, self.steps.ints
        best[count] = 0.0
        for start in range(count - 1, -1, -1):
            best[start] = best[start + 1] + _PLAMO_UNKNOWN
            steps[2 * start], steps[2 * start + 1] = -1, start + 1
            self.trie.prefixes(0, self.units.ints, start, count, self.found)
            for at in range(0, self.found.size, 2):
                stop, piece = self.found.ints[at], self.found.ints[at + 1]
                is_valid = (
                    self.scores[piece] > _PLAMO_INVALID and not self.guards[piece] & self.banned
                )
                if is_valid and best[stop] + self.scores[piece] >= best[start]:
                    best[start] = best[stop] + self.scores[piece]
                    steps[2 * start], steps[2 * start + 1] = piece, stop
        start = 0
        while start < count:
            if steps[2 * start] < 0:
                self.emit_fallback(start, start + 1)
            else:
                self.emit(steps[2 * start], start, steps[2 * start + 1])
            start = steps[2 * start + 1]
        return 1


def score_range(scores: "array[float]", wanted: bytes) -> tuple[float, float]:
    """The least and the greatest of the flagged scores."""
    values, flags = f64(scores), u8(wanted)
    least = most = values[wanted.index(1)] if 1 in wanted else 0.0
    for at in range(len(wanted)):
        if flags[at]:
            least, most = min(least, values[at]), max(most, values[at])
    return least, most


def _offer(best: F64, steps: I32, start: int, stop: int, piece: int, score: float) -> None:
    """With no branch, as whether a path wins is a coin toss."""
    old = best[2 * stop]
    wins = -cython.cast(cython.int, (score > old) | (old == _NO_PATH))
    best[2 * stop] = max(old, score)
    best[2 * stop + 1] = max(best[2 * stop + 1], min(score, old))
    steps[2 * stop] ^= (steps[2 * stop] ^ piece) & wins
    steps[2 * stop + 1] ^= (steps[2 * stop + 1] ^ start) & wins


def _sum(left: float, right: float, is_single: bool) -> float:
    return _single(left + right) if is_single else left + right


def _single(value: float) -> float:
    if cython.compiled:
        return cython.cast(cython.float, value)
    else:
        return array("f", [value])[0]
