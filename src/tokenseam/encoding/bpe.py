# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Byte-pair encoding: the symbols that merging starts from, and the ids that it ends in."""

from array import array

import cython
from msgspec import Struct

from tokenseam.encoding.speller import Habits

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.lockstep import MOST_SYMBOLS, Lockstep
    from tokenseam.encoding.merging import Merger
    from tokenseam.encoding.speller import Speller
    from tokenseam.encoding.stage import Job, to_utf8
    from tokenseam.encoding.table import Lexicon, Pairs
    from tokenseam.native import I32, U8, i32, u8


class BPETables(Struct, frozen=True):
    pairs: "Pairs | None"
    lexicon: "Lexicon"
    single_bytes: "array[int]"  # the piece that is each byte alone, or -1
    starts_from_bytes: bool  # and not from characters
    takes_whole_words: bool
    falls_back_first: bool  # as `tokenizers` does: before merging, and merging across a loss
    fuses_first: bool = False  # a run of unknown characters is one symbol
    merges_unknown: bool = False  # some merge has the unknown token as a half
    prefix: bytes = b""
    suffix: bytes = b""
    unused: bytes | None = None  # flags the pieces that sentencepiece splits again


class BPE(Speller):
    def __init__(self, job: Job, habits: Habits, tables: BPETables) -> None:
        Speller.__init__(self, job, habits)
        self.tables = tables
        self.lexicon = tables.lexicon
        by_spelling = tables.pairs is None
        table = tables.lexicon if tables.pairs is None else tables.pairs
        self.merger = Merger(job, table, by_spelling, habits.guards)
        self.lockstep = Lockstep(job, table, by_spelling)
        self.asks, self.keys, self.learners = job.buffer(), job.buffer(), job.buffer()
        self.char_ids = Buffer(
            0 if tables.starts_from_bytes else 0x110000, False
        )  # id + 2, once known
        self.is_regular = not (tables.prefix or tables.suffix or tables.unused)
        self.single_bytes = i32(tables.single_bytes)
        self.starts_from_bytes = tables.starts_from_bytes
        self.takes_whole_words = tables.takes_whole_words
        self.falls_back_first = tables.falls_back_first
        self.fuses_first = tables.fuses_first
        self.unknown_symbol = self.unk_id if tables.merges_unknown else self.unknown
        self.prefix, self.prefix_size = u8(tables.prefix), len(tables.prefix)
        self.suffix, self.suffix_size = u8(tables.suffix), len(tables.suffix)
        self.key = job.buffer()
        self.merger.keeps_halves = tables.unused is not None
        self.unused = u8(tables.unused or b"")
        self.is_plain = (
            tables.starts_from_bytes
            and not (tables.prefix or tables.suffix)
            and min(tables.single_bytes) >= 0
        )

    def learn(self, fresh: I32, count: int) -> int:
        """Merges in lockstep all that is short and starts from known symbols."""
        if not self.is_regular:
            return Speller.learn(self, fresh, count)
        self._load_all(fresh, count)
        items, asks, keys = self.items.ints, self.asks.ints, self.keys.longs
        if self.takes_whole_words:
            self.lexicon.find_all(self.key.octets, asks, count, keys)
        self.lockstep.start(asks[2 * count - 1] + 8 * count)
        self.learners.room(2 * count)
        active, learners, found = self.lockstep.active.ints, self.learners.ints, self.scratch.ints
        low = size = others = 0
        for at in range(count):
            item = fresh[at]
            if self.takes_whole_words and not items[3 * item + 2] and not keys[4 * at] >> 31 & 1:
                found[0] = keys[4 * at] & 0x1FFFFF
                if not self.guards[found[0]]:
                    self.cache.fill(item, found, 0, 1)
                continue
            high = self._lay_out(item, asks[2 * at], asks[2 * at + 1], low)
            if high < 0:
                fresh[others] = item
                others += 1
                continue
            active[size], active[size + 1] = low, high
            learners[size], learners[size + 1] = item, low
            low, size = high + 8 & ~7, size + 2
        self.lockstep.active.size = size
        self.lockstep.run(self.key.octets)
        for at in range(0, size, 2):
            self._keep_merged(learners[at], learners[at + 1])
        return Speller.learn(self, fresh, others)

    def _load_all(self, fresh: I32, count: int) -> int:
        """Writes the items' bytes to `key`, and their ranges there to `asks`."""
        self.asks.room(2 * count)
        self.keys.room(8 * count)
        items, asks, chars = self.items.ints, self.asks.ints, self.chars
        total = size = 0
        for at in range(count):
            total += items[3 * fresh[at] + 1] - items[3 * fresh[at]]
        self.key.room(total)
        octets = self.key.octets
        for at in range(count):
            start, stop = items[3 * fresh[at]], items[3 * fresh[at] + 1]
            asks[2 * at] = size
            # Most words are short and ASCII; this fixed loop is a few vector instructions.
            wide = 0x80 * (stop - start > 16)
            for step in range(16):
                octets[size + step] = chars[start + step] & 0xFF
                wide |= chars[start + step]
            if wide < 0x80:
                size += stop - start
            else:
                for place in range(start, stop):
                    size = to_utf8(chars[place], octets, size)
            asks[2 * at + 1] = size
        return 0

    def _lay_out(self, item: int, start: int, stop: int, low: int) -> int:
        """Gives the lockstep an item's symbols from `low` on. Returns where they stop, or -1."""
        symbols, octets, high = self.lockstep.symbols.ints, self.key.octets, low
        missing = cython.declare(cython.int, 0)
        if self.starts_from_bytes:
            singles = self.single_bytes
            for at in range(start, stop):
                symbols[2 * high], symbols[2 * high + 1] = singles[octets[at]], at
                missing |= singles[octets[at]]
                high += 1
        else:
            char_ids = self.char_ids.ints
            for at in range(self.items.ints[3 * item], self.items.ints[3 * item + 1]):
                char = self.chars[at]
                width = 1 + (char >= 0x80) + (char >= 0x800) + (char >= 0x10000)
                if char >> 11 == 0xD800 >> 11:
                    return -1
                if not char_ids[char]:
                    char_ids[char] = self._find(octets, start, start + width) + 2
                symbols[2 * high], symbols[2 * high + 1] = char_ids[char] - 2, start
                missing |= char_ids[char] - 2
                high, start = high + 1, start + width
        symbols[2 * high], symbols[2 * high + 1] = -1, stop
        return -1 if missing < 0 or high - low > MOST_SYMBOLS else high

    def _keep_merged(self, item: int, at: int) -> int:
        symbols, links = self.lockstep.symbols.ints, self.lockstep.links.ints
        ids, guards, count, guard = self.scratch.ints, self.guards, 0, 0
        while symbols[2 * at] >= 0:
            ids[count] = symbols[2 * at]
            guard |= guards[ids[count]]
            count, at = count + 1, links[4 * at]
        return 0 if guard else self.cache.fill(item, ids, 0, count)

    def spell(self, count: int, is_word: bool) -> int:
        octets = self.octets.octets
        if is_word and self.takes_whole_words:
            token = self._allowed(self._find(octets, 0, count))
            if token >= 0:
                self.emit(token, 0, count)
                return 1
        self.merger.symbols.size = 0
        if self.is_plain and not self.banned:
            self.merger.symbols.room(2 * count + 2)
            symbols = self.merger.symbols.ints
            for at in range(count):
                symbols[2 * at] = self.single_bytes[octets[at]]
                symbols[2 * at + 1] = at
            self.merger.symbols.size = 2 * count
        else:
            self._find_symbols(count)
        self._add_symbol(-1, count)
        self.merger.run(octets, self.merger.symbols.size // 2 - 1, self.banned)
        tokens, start = self.merger.tokens.ints, self.merger.symbols.ints[1]
        for at in range(0, self.merger.tokens.size, 2):
            # Fallback symbols of one character share its bytes.
            stop = min(max(tokens[at + 1], start + 1), count)
            self._emit_symbol(tokens[at], min(start, stop - 1), stop)
            start = tokens[at + 1]
        return 1

    def _find(self, octets: U8, start: int, stop: int) -> int:
        return self.lexicon.find(octets, start, stop, self.merger.asks, self.merger.keys)

    def _allowed(self, token: int) -> int:
        return -1 if token < 0 or self.guards[token] & self.banned else token

    def _add_symbol(self, token: int, start: int) -> int:
        size = self.merger.symbols.size
        if size + 2 > self.merger.symbols.capacity:
            self.merger.symbols.room(2)
        self.merger.symbols.ints[size] = token
        self.merger.symbols.ints[size + 1] = start
        self.merger.symbols.size = size + 2
        return 0

    def _find_symbols(self, count: int) -> int:
        octets, places = self.octets.octets, self.places.ints
        start, pending = 0, -1
        while start < count:
            stop = start + 1
            while not self.starts_from_bytes and stop < count and places[stop] == places[start]:
                stop += 1
            key, key_start, key_stop = octets, start, stop
            if self.prefix_size or self.suffix_size:
                key_start, key_stop = 0, self._affix(start, stop, count)
                key = self.key.octets
            if key_stop - key_start == 1:
                token = self._allowed(self.single_bytes[key[key_start]])
            else:
                token = self._allowed(self._find(key, key_start, key_stop))
            if token < 0 and self.falls_back_first and self.has_byte_ids(key, key_start, key_stop):
                # `tokenizers` writes these before an unknown token that it still holds.
                for at in range(key_start, key_stop):
                    self._add_symbol(self.byte_ids[key[at]], min(start + at - key_start, stop - 1))
            elif token >= 0 or pending < 0 or not self.fuses_first:
                if pending >= 0:
                    self._add_symbol(self.unknown_symbol, pending)
                    pending = -1
                if token >= 0 or not self.falls_back_first:
                    self._add_symbol(token, start)
                elif self.unk_id >= 0:
                    pending = start
                else:
                    self.lose(start)
            start = stop
        return self._add_symbol(self.unknown_symbol, pending) if pending >= 0 else 0

    def _affix(self, start: int, stop: int, count: int) -> int:
        """Spells a symbol into `key` as its place in the word has it, and returns the length."""
        self.key.room(self.prefix_size + self.suffix_size + 4)
        size = self._add_to_key(0, self.prefix, 0, self.prefix_size if start else 0)
        size = self._add_to_key(size, self.octets.octets, start, stop)
        return self._add_to_key(size, self.suffix, 0, self.suffix_size if stop == count else 0)

    def _add_to_key(self, size: int, octets: U8, start: int, stop: int) -> int:
        for at in range(start, stop):
            self.key.octets[size + at - start] = octets[at]
        return size + stop - start

    def _emit_symbol(self, token: int, start: int, stop: int) -> int:
        if token < 0:
            return self.emit_fallback(start, stop)
        if token == self.unknown:
            return self.emit_unknown(start, stop)
        if not (self.merger.keeps_halves and self.unused[token]):
            return self.emit(token, start, stop)
        if self.places.ints[start] == self.places.ints[stop - 1]:
            return self.emit_fallback(start, stop)
        middle = start + self.merger.halves.ints[token]
        self._emit_symbol(self._find(self.octets.octets, start, middle), start, middle)
        return self._emit_symbol(self._find(self.octets.octets, middle, stop), middle, stop)
