# cython: annotation_typing=False, infer_types=True, cdivision=True
"""The last stage: words to ids, through the cache. Each model supplies `spell`.

Words go a block at a time. Those that are long or end in no Latin letter seldom come again, and are
cut into atoms. Words and atoms are *items*: (start, stop, tag), with a tag of 0 for a word and -1
for an atom. The model first learns the items that are new to the cache, out of context and in any
order. Then the ids are written in order, and what the cache could not keep is spelled in its place.

A model spells *units*: the item's characters, or its bytes if `is_bytewise`. It writes the id
`unknown`, one past the last, for what it cannot spell; a whole word's are then settled.

A piece may itself be a control token. Such a spelling is never cached, and where the job bans the
token, the item is spelled again without it.
"""

from array import array

import cython
from msgspec import Struct

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.cache import Cache
    from tokenseam.encoding.seams import Seams
    from tokenseam.encoding.stage import Job, Stage, Text, to_utf8
    from tokenseam.native import I32, U8, i32, u8

_BLOCK = 3 * 1024
_OPENS = 1
_CLOSES = 2


class Habits(Struct, frozen=True):
    """What all models have in common."""

    guards: bytes  # for each id, and for `unknown`
    seams: "Seams | None"
    is_bytewise: bool
    byte_ids: "array[int]"  # the fallback token for each byte, or -1
    unk_id: int  # or -1
    fuses_unknown: bool
    splits_punctuation: bool


class Speller(Stage):
    def __init__(self, job: Job, habits: Habits) -> None:
        Stage.__init__(self, job)
        self.habits = habits
        self.guards = u8(habits.guards)
        self.seams = habits.seams
        self.is_bytewise = habits.is_bytewise
        self.byte_ids = i32(habits.byte_ids)
        self.unk_id = habits.unk_id
        self.unknown = len(habits.guards) - 1
        self.fuses_unknown = habits.fuses_unknown
        self.has_met_unknown = False
        self.marks_word_starts = False
        self.cache = Cache(job.buffer())
        self.ids = job.buffer()
        self.bounds = job.buffer()  # (start, stop) for each id, if the job wants offsets
        self.items = Buffer(2 * _BLOCK)
        self.runs = Buffer()  # (first item, stop, _OPENS | _CLOSES) of each cut word or part of one
        self.splits_punctuation = habits.splits_punctuation
        self.goes_by_words = habits.unk_id >= 0 and min(habits.byte_ids) < 0
        self.octets = job.buffer()
        self.places = job.buffer()  # for each byte, the position of its character
        self.units = job.buffer()
        self.scratch = Buffer()
        self.banned = 0
        self.doubts = 0  # counts spellings that must not be cached
        self.score = 0.0  # Unigram's, from the start of the word

    def spell(self, count: int, is_word: bool) -> int:
        """Emits the ids of the loaded units. Returns whether they hold in any context."""
        return 0

    def run(self, text: Text, spans: Buffer) -> int:
        self.chars = text.chars.ints
        self.cache.read(self.chars, text.chars.size)
        self.may_cut = not (
            self.seams is None or self.job.keeps_words_whole or self.job.has_escapes
        )
        if self.splits_punctuation and self.cache.is_latin and text.chars.size < 4 * spans.size:
            self.may_cut = False  # These words are short, and few would be cut.
        self.lost = -1
        self.bounds.size = self.items.size = self.runs.size = 0
        self.word_first = self.ids.size
        ints, at, stop = spans.ints, 0, spans.size
        resumes = self.job.resumes
        if self.marks_word_starts and self.job.continues and stop and not ints[2]:
            resumes = resumes or text.origin(ints[0]) == 0
        if resumes:
            self._add_atoms(ints[0], ints[1], 0, False)
            at = 3
        self._add_words(ints, at, stop - 3 if self.job.pauses else stop)
        if self.job.pauses and at < stop:
            self._add_atoms(ints[stop - 3], ints[stop - 2], _OPENS, False)
        self._spell_block()
        if self.lost >= 0 and not 0 <= self.job.lost < text.origin(self.lost):
            self.job.lost = text.origin(self.lost)
        bounds = self.bounds.ints
        for at in range(0, self.bounds.size, 2):
            bounds[at] = text.origin(bounds[at])
            bounds[at + 1] = max(bounds[at], text.origin_stop(bounds[at + 1] - 1))
        return 0

    def _add_words(self, spans: I32, at: int, stop: int) -> int:
        chars, items, may_cut = self.chars, self.items.ints, self.may_cut
        # The usual word's length, and its lowest last character: punctuation sticks to some words.
        longest = 23 if self.splits_punctuation else 12
        least = 0 if self.splits_punctuation else 0x41
        while at < stop:
            size = self.items.size
            pause = min(stop, at + _BLOCK - size)
            if not may_cut:
                for step in range(pause - at):
                    items[size + step] = spans[at + step]
                size, at = size + pause - at, pause
            while at < pause:
                start, end = spans[at], spans[at + 1]
                is_rare = (end - start > longest) | (chars[end - 1] - least & ~0xFF != 0)
                if is_rare and not spans[at + 2]:
                    break
                items[size] = start
                items[size + 1] = end
                items[size + 2] = spans[at + 2]
                size += 3
                at += 3
            self.items.size = size
            if at < pause:
                self._add_atoms(spans[at], spans[at + 1], _OPENS, True)
                at += 3
            elif size >= _BLOCK:
                self._spell_block()
        return 0

    def _add_atoms(self, start: int, stop: int, opens: int, is_whole: bool) -> int:
        while start < stop:
            first = self.items.size
            if self.may_cut:
                start = self.seams.cut(self.chars, start, stop, self.items)  # type: ignore
            else:
                self.items.push_span(start, stop, -1)
                start = stop
            if is_whole and opens and self.items.size == first + 3:
                self.items.ints[first + 2] = 0
            elif self.goes_by_words:
                flags = opens | _CLOSES * (start == stop)
                self.runs.push_span(first // 3, self.items.size // 3, flags)
            opens = 0
            if self.items.size >= _BLOCK:
                self._spell_block()
        return 0

    def _spell_block(self) -> int:
        self.cache.look(self.items.ints, self.items.size // 3)
        if self.cache.fresh.size:
            score, lost = self.score, self.lost
            self.learn(self.cache.fresh.ints, self.cache.fresh.size)
            self.score, self.lost = score, lost
        runs, done = self.runs.ints, 0
        for at in range(0, self.runs.size, 3):
            self._write(done, runs[at])
            if runs[at + 2] & _OPENS:
                self.score, self.word_first = 0.0, self.ids.size
            done = runs[at + 1]
            self.write_atoms(runs[at], done)
            if runs[at + 2] & _CLOSES and self.has_met_unknown:
                self._settle(self.word_first)
        self._write(done, self.items.size // 3)
        self.items.size = self.runs.size = 0
        return 0

    def learn(self, fresh: I32, count: int) -> int:
        """Fills in the cache's entries of some items."""
        for at in range(count):
            self.learn_one(fresh[at])
        return 0

    def learn_one(self, item: int) -> int:
        first, first_bound, doubts = self.ids.size, self.bounds.size, self.doubts
        self.score = 0.0
        if self.spell_item(item) and doubts == self.doubts:
            self.cache.fill(item, self.ids.ints, first, self.ids.size)
        self.ids.size, self.bounds.size = first, first_bound
        return 0

    def write_atoms(self, at: int, stop: int) -> int:
        """Appends the ids of some atoms of one word."""
        return self._write(at, stop)

    def _write(self, at: int, stop: int) -> int:
        items, wants_offsets = self.items.ints, self.job.wants_offsets
        while at < stop:
            if not wants_offsets:
                at = self.cache.recall(at, stop, self.ids)
                if at == stop:
                    break
            token = items[3 * at + 2] - 1 if items[3 * at + 2] > 0 else self.cache.single(at)
            if token >= 0:
                self._append(token, items[3 * at], items[3 * at + 1])
            else:
                self.spell_item(at)
            at += 1
        return 0

    def spell_item(self, item: int) -> int:
        """Appends the ids of a word or an atom. Returns whether they hold in any context."""
        start, stop = self.items.ints[3 * item], self.items.ints[3 * item + 1]
        if self.items.ints[3 * item + 2]:
            return self._attempt(start, stop, False)
        first, self.score = self.ids.size, 0.0
        self._attempt(start, stop, True)
        if self.has_met_unknown:
            self._settle(first)
        return 1

    def _attempt(self, start: int, stop: int, is_word: bool) -> int:
        count = self._load(start, stop)
        first, first_bound = self.ids.size, self.bounds.size
        holds = self.spell(count, is_word)
        guard = 0
        for at in range(first, self.ids.size):
            guard |= self.guards[self.ids.ints[at]]
        if guard:
            self.doubts += 1
        if guard & self.job.banned:
            self.ids.size, self.bounds.size = first, first_bound
            self.banned = self.job.banned
            self.spell(count, is_word)
            self.banned = 0
        return holds

    def _load(self, start: int, stop: int) -> int:
        self.start = start
        if not self.is_bytewise:
            self.units.room(stop - start)
            for at in range(start, stop):
                self.units.ints[at - start] = self.chars[at]
            return stop - start
        self.octets.room(stop - start)
        self.places.room(4 * (stop - start))
        octets, places, chars = self.octets.octets, self.places.ints, self.chars
        count = 0
        for at in range(start, stop):
            places[count] = places[count + 1] = places[count + 2] = places[count + 3] = at
            if chars[at] < 0x80:
                octets[count] = chars[at]
                count += 1
            else:
                count = to_utf8(chars[at], octets, count)
        return count

    def widen(self, count: int) -> int:
        """Fills `units` for a model that reads them whatever they are."""
        if self.is_bytewise:
            self.units.room(count)
            for at in range(count):
                self.units.ints[at] = self.octets.octets[at]
        return 0

    def _place(self, unit: int) -> int:
        return self.places.ints[unit] if self.is_bytewise else self.start + unit

    def _append(self, token: int, start: int, stop: int) -> int:
        if self.job.wants_offsets:
            self.bounds.push(start)
            self.bounds.push(stop)
        return self.ids.push(token)

    def emit(self, token: int, start: int, stop: int) -> int:
        """Appends the id for units `start` to `stop`."""
        if self.job.wants_offsets or self.ids.size == self.ids.capacity:
            return self._append(token, self._place(start), self._place(stop - 1) + 1)
        self.ids.ints[self.ids.size] = token
        self.ids.size += 1
        return 0

    def has_byte_ids(self, octets: U8, start: int, stop: int) -> bool:
        for at in range(start, stop):  # noqa: SIM110
            if self.byte_ids[octets[at]] < 0:
                return False
        return True

    def emit_fallback(self, start: int, stop: int) -> int:
        """Spells units that are no piece: as bytes if it can, and else as unknown."""
        first, first_bound = self.ids.size, self.bounds.size
        octets = self.scratch.octets
        for unit in range(start, stop):
            if self.is_bytewise:
                octets[0], count = self.octets.octets[unit], 1
            else:
                count = to_utf8(self.units.ints[unit], octets, 0)
            if not self.has_byte_ids(octets, 0, count):
                self.ids.size, self.bounds.size = first, first_bound
                return self.emit_unknown(start, stop)
            for at in range(count):
                self.emit(self.byte_ids[octets[at]], unit, unit + 1)
        return 0

    def emit_unknown(self, start: int, stop: int) -> int:
        if self.unk_id < 0:
            return self.lose(start)
        self.has_met_unknown = True
        return self.emit(self.unknown, start, stop)

    def lose(self, unit: int) -> int:
        self.doubts += 1
        if self.lost < 0:
            self.lost = self._place(unit)
        return 0

    def _settle(self, first: int) -> int:
        """Writes the unknown token's real id, once for each run if the model fuses them."""
        ids, bounds = self.ids.ints, self.bounds.ints
        unknown, unk_id, fuses = self.unknown, self.unk_id, self.fuses_unknown
        has_bounds, shift = self.job.wants_offsets, self.bounds.size - 2 * self.ids.size
        size, previous = first, -1
        for at in range(first, self.ids.size):
            token = unk_id if ids[at] == unknown else ids[at]
            is_new = not (fuses & (token == unk_id) & (previous == unk_id))
            ids[size] = previous = token
            if has_bounds:
                bounds[shift + 2 * size] = bounds[shift + 2 * at]
                bounds[shift + 2 * (size + is_new) - 1] = bounds[shift + 2 * at + 1]
            size += is_new
        self.ids.size = size
        if has_bounds:
            self.bounds.size = shift + 2 * size
        return 0
