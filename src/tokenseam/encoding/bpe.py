# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Byte-pair encoding: the symbols that merging starts from, and the ids that it ends in."""

from array import array
from dataclasses import dataclass

import cython

from tokenseam.encoding.speller import Habits

if not cython.compiled:
    from tokenseam.encoding.merging import Lexicon, Merger, Pairs
    from tokenseam.encoding.speller import Speller
    from tokenseam.encoding.stage import Job
    from tokenseam.native import U8, i32, u8


@dataclass(frozen=True)
class BPETables:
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
        self.merger = Merger(job, tables.pairs, tables.lexicon, habits.guards)  # type: ignore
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

    def spell(self, count: int, is_word: bool) -> int:
        octets = self.octets.octets
        if is_word and self.takes_whole_words:
            token = self._allowed(self.lexicon.find(octets, 0, count))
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
                token = self._allowed(self.lexicon.find(key, key_start, key_stop))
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
        self._emit_symbol(self.lexicon.find(self.octets.octets, start, middle), start, middle)
        return self._emit_symbol(self.lexicon.find(self.octets.octets, middle, stop), middle, stop)


def find_piece(lexicon: Lexicon, spelling: bytes) -> int:
    padded = spelling + bytes(8)
    return lexicon.find(u8(padded), 0, len(spelling))
