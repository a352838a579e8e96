"""What a lexeme state accepts wholesale, so that most tokens need not be walked.

A span is a set of codes and a length, such that any run of that many of them keeps the state alive.
`[a-z]{0,20}` has the span (a to z, 20), and the inside of a JSON string has (all but the quote, the
backslash and control characters, unbounded).
"""

import cython

if not cython.compiled:
    from tokenseam.automata.derivatives import Automaton
    from tokenseam.automata.lexemes import BACKSLASH, QUOTE, QUOTED, state_of
    from tokenseam.automata.partitions import Partitions
    from tokenseam.automata.tables import TripleMap
    from tokenseam.automata.terms import FAR, NOTHING, UNDYING, Terms
    from tokenseam.constraints.engine.bitsets import bit
    from tokenseam.constraints.engine.tokens import (
        ILL_FORMED,
        MAX_COUNTED,
        PARTIAL,
        WHOLE_WIDE_CODES,
        TextTokens,
        ascii_code,
    )
    from tokenseam.constraints.engine.views import Views
    from tokenseam.native import I32, U64, Bits, Int, IntVector, Long

_MAX_EXPLORED = cython.declare(Int, 600)
_MAX_TRIALS = cython.declare(Int, 24)
_LONG_ENOUGH = cython.declare(Int, 16)  # few tokens are longer
_FEWEST_CODES = cython.declare(Int, 6)  # with fewer, walking is as quick

_ALL = cython.declare(Bits, 0xFFFFFFFFFFFFFFFF)
_ESCAPED_LOW = cython.declare(Bits, 1 | 1 << 0x09 | 1 << 0x0A | 1 << 0x0D | 1 << 0x22)
_LETTERS_OUTSIDE_ASCII = cython.declare(Bits, 0xFFFFC000)


@cython.cfunc
def _population(low: Bits, high: Bits) -> Int:
    count: Int = 0
    while low:
        low &= low - 1
        count += 1
    return count + _population(high, 0) if high else count


class Span:
    """`low` and `high` are the codes. A run of up to `length` goes on only with one of the `onward`
    codes, and `accepts` says whether the lexeme can end after one. A longer run dies unless it
    holds one of the `beyond` codes."""

    if not cython.compiled:
        low = high = onward_low = onward_high = beyond_low = beyond_high = length = 0
        accepts = False


class Spans:
    def __init__(self, automaton: Automaton, text: TextTokens) -> None:
        self.automaton = automaton
        self.terms: Terms = automaton.terms
        self.partitions: Partitions = automaton.partitions
        self.text = text
        self.known: list[Span] = []
        self.numbers = TripleMap()
        self.cell_starts = IntVector()  # by partition
        self.cell_codes = IntVector()  # two words for each cell
        self.cell_weights = IntVector()
        self.seen = IntVector()  # by term: the `serial` of the level that last reached it
        self.serial = 0
        self.queue = IntVector()  # each a term, and the lightest cell on the way to it
        self.culprit = -1  # the lightest cell of a run that died in the last `explore`
        self.views: Views = Views(self.terms, text)

    def span(self, state: Int) -> Span:
        """The span of a state that is not inside a character."""
        if not self.knows(state):
            self.known.append(self.choose(self.views.view(state >> 2), state & 3 == QUOTED))
            self.numbers.put(state, 0, 0, len(self.known) - 1)
        return self.known[self.numbers.get(state, 0, 0)]

    def knows(self, state: Int) -> cython.bint:
        return self.numbers.get(state, 0, 0) >= 0

    def choose(self, term: Int, quoted: cython.bint) -> Span:
        """Starts with every code that can come first, and drops rare ones that cut runs short."""
        room: Int = self.views.room(term)
        if room >= _LONG_ENOUGH:
            return self.cut_to(self.span(state_of(self.views.unbounded(term), quoted)), room)
        partition: Int = self.automaton.partition(term)
        first: Int = self.codes_of(partition)
        low: Bits = 0
        high: Bits = 0
        dead_low: Bits = bit(ILL_FORMED) | (_ESCAPED_LOW if quoted else 0)
        dead_high: Bits = bit(BACKSLASH - 64) if quoted else 0
        cell: Int
        for cell in range(self.partitions.cell_count(partition)):
            if self.automaton.step_cell(term, cell) != NOTHING:
                low |= self.cell_codes.wide[2 * (first + cell)]
                high |= self.cell_codes.wide[2 * (first + cell) + 1]
            else:
                dead_low |= self.cell_codes.wide[2 * (first + cell)]
        low &= ~dead_low
        high &= ~dead_high
        best: Span = Span.__new__(Span)
        if _population(low, high) < _FEWEST_CODES and not low & _LETTERS_OUTSIDE_ASCII:
            return best
        least_weight: Int = self.text.weight(low, high) >> 1
        for _ in range(_MAX_TRIALS):
            trial: Span = self.explore(term, quoted, low, high)
            if trial.length > max(best.length, 1):
                best = trial
            if self.culprit < 0 or trial.length >= _LONG_ENOUGH:
                break
            low &= ~self.cell_codes.wide[2 * self.culprit]
            high &= ~self.cell_codes.wide[2 * self.culprit + 1]
            if self.text.weight(low, high) <= least_weight:
                break
        return best

    def cut_to(self, whole: Span, length: Int) -> Span:
        span: Span = Span.__new__(Span)
        span.low = whole.low
        span.high = whole.high
        span.onward_low = whole.onward_low
        span.onward_high = whole.onward_high
        span.beyond_low = span.beyond_high = _ALL
        span.length = min(whole.length, length, MAX_COUNTED - 1)
        span.accepts = whole.accepts
        return span

    def explore(self, start: Int, quoted: cython.bint, low: Bits, high: Bits) -> Span:
        """Follows the codes from a term, one character a level, until a run dies."""
        span: Span = Span.__new__(Span)
        span.low = low
        span.high = high
        span.beyond_low = span.beyond_high = _ALL
        queue: IntVector = self.queue
        queue.size = 0
        queue.push(start)
        queue.push(-1)
        self.culprit = -1
        self.serial += 1
        first_serial: Int = self.serial
        self.seen.grow(max(0, self.terms.table.count - self.seen.size), 0)
        self.seen.data[start] = self.serial
        layered: cython.bint = True
        done: Int = 0
        cell: Int
        while done < queue.size and span.length < self.text.longest:
            # A chain is cheap to follow to its end. Anything wider soon stops paying.
            wide: cython.bint = queue.size > 4 * span.length + 16 and span.length >= _LONG_ENOUGH
            if wide or queue.size > 2 * _MAX_EXPLORED or span.length == MAX_COUNTED - 1:
                return span
            self.serial += 1
            level_end: Int = queue.size
            alive_low: Bits = 0
            alive_high: Bits = 0
            while done < level_end:
                term: Int = queue.data[done]
                lightest: Int = queue.data[done + 1]
                done += 2
                undying: cython.bint = self.terms.flags.data[term] & UNDYING != 0
                if undying or self.automaton.is_nullable(term):
                    span.accepts |= not quoted
                    span.onward_low |= bit(QUOTE) if quoted else 0
                if undying:
                    alive_low = alive_high = _ALL
                    layered = False
                    continue
                partition: Int = self.automaton.partition(term)
                first: Int = self.codes_of(partition)
                for cell in range(first, first + self.partitions.cell_count(partition)):
                    target: Int = self.automaton.step_cell(term, cell - first)
                    cell_low: Bits = self.cell_codes.wide[2 * cell]
                    cell_high: Bits = self.cell_codes.wide[2 * cell + 1]
                    inside: cython.bint = (cell_low & low) != 0 or (cell_high & high) != 0
                    if target == NOTHING:
                        if inside:
                            self.culprit = self.lighter(self.culprit, self.lighter(lightest, cell))
                        continue
                    alive_low |= cell_low
                    alive_high |= cell_high
                    if not inside:
                        continue
                    if target >= self.seen.size:
                        self.seen.grow(self.terms.table.count - self.seen.size, 0)
                    if self.seen.data[target] < first_serial:
                        self.seen.data[target] = self.serial
                        queue.push(target)
                        queue.push(self.lighter(lightest, cell))
                    layered &= self.seen.data[target] == self.serial
            if alive_low & bit(ILL_FORMED):
                alive_low = alive_low ^ bit(ILL_FORMED) | bit(PARTIAL)
            span.onward_low |= alive_low & ~_ESCAPED_LOW if quoted else alive_low
            span.onward_high |= alive_high | (bit(BACKSLASH - 64) if quoted else 0)
            if self.culprit >= 0:
                if layered:
                    span.beyond_low = alive_low & low
                    span.beyond_high = alive_high & high
                return span
            span.length += 1
        span.length = FAR
        return span

    def lighter(self, cell: Int, other: Int) -> Int:
        """Of two cells in `cell_codes`, the one that fewer tokens use; the first may be -1."""
        weights: I32 = self.cell_weights.data
        return cell if cell >= 0 and weights[cell] <= weights[other] else other

    def codes_of(self, partition: Int) -> Int:
        """Where a partition's cells start in `cell_codes`, which has the codes that each touches.

        ILL_FORMED, which no cell holds, marks those that reach outside ASCII.
        """
        if partition >= self.cell_starts.size:
            self.cell_starts.grow(self.partitions.runs.count - self.cell_starts.size, -1)
        first: Int = self.cell_starts.data[partition]
        if first >= 0:
            return first
        first = self.cell_codes.grow(4 * self.partitions.cell_count(partition), 0) >> 2
        self.cell_starts.data[partition] = first
        runs: I32 = self.partitions.runs.items.data
        at: Int
        for at in range(128):
            self.mark(
                first + self.partitions.ascii_cells.data[128 * partition + at], ascii_code(at)
            )
        run: Int = self.partitions.run_at(partition, 128)
        last: Int = self.partitions.runs.starts.data[partition + 1] - 2
        for at in range(run, last + 1, 2):
            self.mark(first + runs[at + 1], ILL_FORMED)
        if run == last and partition != 0:
            everywhere: Int = self.codes_of(0)
            wide: U64 = self.cell_codes.wide
            groups: Bits = wide[2 * everywhere] & (
                WHOLE_WIDE_CODES | bit(PARTIAL) | bit(ILL_FORMED)
            )
            wide[2 * (first + runs[run + 1])] |= groups
        else:
            for at in range(self.text.wide_chars.size):
                while run < last and runs[run + 2] <= self.text.wide_chars.data[at]:
                    run += 2
                self.mark(first + runs[run + 1], self.text.wide_codes.data[at])
        self.cell_weights.grow((self.cell_codes.size >> 2) - self.cell_weights.size, 0)
        for at in range(first, first + self.partitions.cell_count(partition)):
            self.cell_weights.data[at] = self.text.weight(
                self.cell_codes.wide[2 * at], self.cell_codes.wide[2 * at + 1]
            )
        return first

    def mark(self, cell: Int, code: Int) -> Int:
        one: Bits = 1
        self.cell_codes.wide[2 * cell + (code >> 6)] |= one << (code & 63)
        return 0

    def bytes_used(self) -> Long:
        vectors: Long = (
            self.cell_codes.capacity + self.seen.capacity + 2 * self.views.known.capacity
        )
        return 4 * vectors + 160 * len(self.known)
