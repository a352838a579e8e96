"""The automaton over code points, read one byte at a time.

A state is `4 * term + mode`, and 0 is dead. In TEXT mode the bytes are UTF-8. In QUOTED mode they
are the rest of a JSON string, whose value the term matches. Inside a character or an escape the
mode is PENDING, and the number stands for the range of code points that can still come of it; the
state is dead unless the term can read one of them.
"""

import string

import cython

if not cython.compiled:
    from tokenseam.automata.derivatives import Automaton
    from tokenseam.automata.partitions import Partitions
    from tokenseam.automata.tables import Interner, TripleMap
    from tokenseam.automata.terms import EMPTY, NOTHING
    from tokenseam.native import I32, Int, IntVector, Long

TEXT = 0
QUOTED = 1
PENDING = 2
DONE = 4 * EMPTY + TEXT
QUOTE = 0x22
BACKSLASH = 0x5C

_SKIP = cython.declare(Int, 0)  # any continuation bytes lead to one state
_CHARACTER = cython.declare(Int, 1)
_ESCAPE = cython.declare(Int, 2)
_HEX = cython.declare(Int, 3)
_PAIR = cython.declare(Int, 4)  # between the escapes of a surrogate pair

_SHORT_ESCAPES = dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t', strict=True))
_HEX_DIGITS = {ord(digit): int(digit, 16) for digit in string.hexdigits}


def state_of(term: Int, mode: Int) -> Int:
    return 4 * term + mode if term != NOTHING else 0


class Lexemes:
    def __init__(self) -> None:
        self.automaton: Automaton = Automaton()
        self.partitions: Partitions = self.automaton.partitions
        self.pending = Interner()
        self.memo = TripleMap()
        self.key = IntVector()

    def accepts(self, state: Int) -> cython.bint:
        return state & 3 == TEXT and self.automaton.is_nullable(state >> 2)

    def step(self, state: Int, byte: Int) -> Int:
        mode: Int = state & 3
        if byte < 128 and (mode == TEXT or (mode == QUOTED and byte != BACKSLASH)):
            if mode == QUOTED and (byte == QUOTE or byte < 0x20):
                return DONE if byte == QUOTE and self.automaton.is_nullable(state >> 2) else 0
            return self.read(state, byte)
        target: Int = self.memo.get(state, byte, 0)
        if target < 0:
            target = self.step_anew(state, byte)
            self.memo.put(state, byte, 0, target)
        return target

    def next_byte(self, state: Int, byte: Int) -> Int:
        """A byte above `byte`, or 256, such that the state dies on all those between."""
        byte += 1
        if state & 3 == PENDING or byte >= 0xC2:
            return byte
        found: Int = 256
        if state & 3 == QUOTED and byte <= BACKSLASH:
            found = QUOTE if byte <= QUOTE else BACKSLASH
        term: Int = state >> 2
        partition: Int = self.automaton.partition(term)
        at: Int = self.partitions.run_at(partition, min(byte, 128))
        while at < self.partitions.runs.starts.data[partition + 1]:
            start: Int = max(self.partitions.runs.items.data[at], byte)
            if self.automaton.step_cell(term, self.partitions.runs.items.data[at + 1]) != NOTHING:
                return min(found, start if start < 128 else 0xC2)
            at += 2
        return found

    def only_byte(self, state: Int) -> Int:
        """The one byte that can come next; -1 if none can, and -2 if several can."""
        found: Int = -1
        byte: Int = 0
        while byte < 256:
            if self.step(state, byte):
                if found >= 0:
                    return -2
                found = byte
            byte = self.next_byte(state, byte)
        return found

    def step_anew(self, state: Int, byte: Int) -> Int:
        if state & 3 != PENDING:
            if byte == BACKSLASH:
                live: cython.bint = self.reads_any(state, 0, 0x10FFFF)
                return self.hold(state, _ESCAPE, 0, 0, 0) if live else 0
            if byte < 0xC2 or byte > 0xF4:
                return 0
            if byte < 0xE0:
                return self.in_character(state, byte & 0x1F, 1, 0x80)
            if byte < 0xF0:
                return self.in_character(state, byte & 0x0F, 2, 0x800)
            return self.in_character(state, byte & 0x07, 3, 0x10000)
        items: I32 = self.pending.items.data
        at: Int = 5 * (state >> 2)
        base: Int = items[at]
        phase: Int = items[at + 1]
        value: Int = items[at + 2]
        left: Int = items[at + 3]
        extra: Int = items[at + 4]
        if phase in (_SKIP, _CHARACTER):
            if byte & 0xC0 != 0x80:
                return 0
            if phase == _CHARACTER:
                return self.in_character(base, (value << 6) | (byte & 0x3F), left - 1, extra)
            return self.hold(base, _SKIP, 0, left - 1, 0) if left > 1 else base
        if phase == _HEX:
            digit: Int = _HEX_DIGITS.get(byte, -1)
            return self.in_hex(base, 16 * value + digit, left - 1, extra) if digit >= 0 else 0
        if phase == _PAIR:
            return self.hold(base, _ESCAPE, 0, 0, extra) if byte == BACKSLASH else 0
        if byte == 0x75:
            return self.in_hex(base, 0, 4, extra)
        return self.read(base, _SHORT_ESCAPES[byte]) if not extra and byte in _SHORT_ESCAPES else 0

    def read(self, base: Int, point: Int) -> Int:
        return state_of(self.automaton.step(base >> 2, point), base & 3)

    def hold(self, base: Int, phase: Int, value: Int, left: Int, extra: Int) -> Int:
        key: I32 = self.key.data
        key[0] = base
        key[1] = phase
        key[2] = value
        key[3] = left
        key[4] = extra
        return 4 * self.pending.intern(key, 0, 5) + PENDING

    def in_character(self, base: Int, value: Int, left: Int, floor: Int) -> Int:
        """The state after the bits `value`, with `left` bytes to go; below `floor` is overlong."""
        first: Int = value << (6 * left)
        last: Int = ((value + 1) << (6 * left)) - 1
        low: Int = max(first, floor)
        high: Int = min(last, 0xD7FF if 0xD000 <= first < 0xE000 else 0x10FFFF)
        if low > high:
            return 0
        if left == 0:
            return self.read(base, value)
        partition: Int = self.automaton.partition(base >> 2)
        run: Int = self.partitions.run_at(partition, low)
        if low == first and high == last and run == self.partitions.run_at(partition, high):
            target: Int = self.read(base, low)
            return self.hold(target, _SKIP, 0, left, 0) if target else 0
        if not self.reads_any(base, low, high):
            return 0
        return self.hold(base, _CHARACTER, value, left, floor)

    def in_hex(self, base: Int, value: Int, left: Int, astral: Int) -> Int:
        """The state inside `\\uXXXX`; `astral` is what a high surrogate before it stands for."""
        low: Int = value << (4 * left)
        high: Int = ((value + 1) << (4 * left)) - 1
        live: cython.bint
        if astral:
            low = astral + max(low, 0xDC00) - 0xDC00
            live = self.reads_any(base, low, astral + min(high, 0xDFFF) - 0xDC00)
        else:
            first: Int = 0x10000 + (max(low, 0xD800) - 0xD800) * 0x400
            last: Int = 0x10000 + (min(high, 0xDBFF) - 0xD800) * 0x400 + 0x3FF
            if left == 0 and first < last:
                live = self.reads_any(base, first, last)
                return self.hold(base, _PAIR, 0, 0, first) if live else 0
            live = (
                self.reads_any(base, low, min(high, 0xD7FF))
                or self.reads_any(base, max(low, 0xE000), high)
                or self.reads_any(base, first, last)
            )
        if not live:
            return 0
        return self.hold(base, _HEX, value, left, astral) if left else self.read(base, low)

    def reads_any(self, base: Int, low: Int, high: Int) -> cython.bint:
        """Whether a code point from `low` to `high` keeps the state alive."""
        if low > high:
            return False
        partition: Int = self.automaton.partition(base >> 2)
        at: Int = self.partitions.run_at(partition, low)
        last: Int = self.partitions.run_at(partition, high)
        while at <= last:
            if self.automaton.step_cell(base >> 2, self.partitions.runs.items.data[at + 1]):
                return True
            at += 2
        return False

    def bytes_used(self) -> Long:
        return self.automaton.bytes_used() + self.pending.bytes_used() + self.memo.bytes_used()
