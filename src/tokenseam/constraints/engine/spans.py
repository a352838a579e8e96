"""What a lexeme state accepts wholesale, so that most tokens need not be walked.

A span is a set of codes and a length, such that any run of that many of them keeps the state alive.
`[a-z]{0,20}` has the span (a to z, 20), and the inside of a JSON string has (all but the quote, the
backslash and control characters, unbounded).
"""

import cython

if not cython.compiled:
    from tokenseam.automata.derivatives import Automaton
    from tokenseam.automata.lexemes import BACKSLASH, QUOTE, QUOTED
    from tokenseam.automata.partitions import Partitions
    from tokenseam.automata.tables import TripleMap
    from tokenseam.automata.terms import (
        CHARS,
        EITHER,
        FAR,
        LENGTH,
        NOTHING,
        PLAIN,
        REPEAT,
        SEQUENCE,
        WORDS,
        Terms,
    )
    from tokenseam.constraints.engine.bitsets import bit
    from tokenseam.constraints.engine.tokens import (
        ILL_FORMED,
        MAX_COUNTED,
        PARTIAL,
        TextTokens,
        ascii_code,
    )
    from tokenseam.native import I32, U64, Bits, Int, IntVector, Long

_MAX_EXPLORED = cython.declare(Int, 200)
_LONG_ENOUGH = cython.declare(Int, 16)  # few tokens are longer
_FEWEST_CODES = cython.declare(Int, 6)  # with fewer, walking is as quick


def _codes(members: bytes) -> tuple[int, int]:
    high, low = divmod(sum(1 << code for code in members), 1 << 64)
    return low, high


_ESCAPED_LOW = cython.declare(Bits, _codes(b'\0\t\n\r"')[0])
_LETTERS_OUTSIDE_ASCII = cython.declare(Bits, _codes(bytes(range(14, 32)))[0])
# Sets of codes, by how many tokens tend to be made of them.
_FAMILIES = [
    _codes(bytes(range(0x61, 0x7B))),
    _codes(b" "),
    _codes(bytes(range(0x41, 0x5B))),
    _codes(bytes([*range(PARTIAL, 9), *range(14, 32)])),
    _codes(b"0123456789"),
    _codes(b"_"),
    _codes(b"-."),
]


@cython.cfunc
def _population(low: Bits, high: Bits) -> Int:
    count: Int = 0
    while low:
        low &= low - 1
        count += 1
    return count + _population(high, 0) if high else count


class Span:
    """`low` and `high` are the codes. A run shorter than `length` goes on only with one of the
    `onward` codes, and `accepts` says whether the lexeme can end after one. If `exact`, that holds
    for every run, and one longer than `length` dies."""

    if not cython.compiled:
        low = high = onward_low = onward_high = length = 0
        exact = accepts = False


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
        self.seen = IntVector()  # by term: the `serial` of the level that last reached it
        self.serial = 0
        self.queue = IntVector()
        self.views = IntVector()

    def span(self, state: Int) -> Span:
        """The span of a state that is not inside a character."""
        if not self.knows(state):
            self.known.append(self.choose(self.view(state >> 2), state & 3 == QUOTED))
            self.numbers.put(state, 0, 0, len(self.known) - 1)
        return self.known[self.numbers.get(state, 0, 0)]

    def knows(self, state: Int) -> cython.bint:
        return self.numbers.get(state, 0, 0) >= 0

    def choose(self, term: Int, quoted: cython.bint) -> Span:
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
        whole: Span = self.explore(term, quoted, low, high)
        if whole.exact or whole.length >= _LONG_ENOUGH:
            return whole if whole.length > 1 else best
        family_low: Bits
        family_high: Bits
        for family_low, family_high in _FAMILIES:
            if family_low & low or family_high & high:
                trial: Span = self.explore(
                    term, quoted, best.low | (family_low & low), best.high | (family_high & high)
                )
                if trial.length >= max(2, min(best.length, _LONG_ENOUGH)):
                    best = trial
        return best

    def explore(self, start: Int, quoted: cython.bint, low: Bits, high: Bits) -> Span:
        """Follows the codes from a term, one character a level, until a run dies."""
        span: Span = Span.__new__(Span)
        span.low = low
        span.high = high
        queue: IntVector = self.queue
        queue.size = 0
        queue.push(start)
        self.serial += 1
        first_serial: Int = self.serial
        self.seen.grow(max(0, self.terms.table.count - self.seen.size), 0)
        self.seen.data[start] = self.serial
        layered: cython.bint = True
        done: Int = 0
        cell: Int
        while done < queue.size and span.length < self.text.longest:
            # A chain is cheap to follow to its end. Anything wider soon stops paying.
            wide: cython.bint = queue.size > 2 * span.length + 8 and span.length >= _LONG_ENOUGH
            if wide or queue.size > _MAX_EXPLORED or span.length == MAX_COUNTED - 1:
                return span
            self.serial += 1
            level_end: Int = queue.size
            dies: cython.bint = False
            lives: cython.bint = False
            while done < level_end:
                term: Int = queue.data[done]
                done += 1
                if self.automaton.is_nullable(term):
                    span.accepts |= not quoted
                    span.onward_low |= bit(QUOTE) if quoted else 0
                partition: Int = self.automaton.partition(term)
                first: Int = self.codes_of(partition)
                for cell in range(self.partitions.cell_count(partition)):
                    target: Int = self.automaton.step_cell(term, cell)
                    cell_low: Bits = self.cell_codes.wide[2 * (first + cell)]
                    cell_high: Bits = self.cell_codes.wide[2 * (first + cell) + 1]
                    inside: cython.bint = (cell_low & low) != 0 or (cell_high & high) != 0
                    if target == NOTHING:
                        dies |= inside
                        continue
                    if cell_low & bit(ILL_FORMED):
                        cell_low = cell_low ^ bit(ILL_FORMED) | bit(PARTIAL)
                    span.onward_low |= cell_low & ~_ESCAPED_LOW if quoted else cell_low
                    span.onward_high |= cell_high | (bit(BACKSLASH - 64) if quoted else 0)
                    lives |= inside or (cell_low & low) != 0
                    if not inside:
                        continue
                    if target >= self.seen.size:
                        self.seen.grow(self.terms.table.count - self.seen.size, 0)
                    if self.seen.data[target] < first_serial:
                        self.seen.data[target] = self.serial
                        queue.push(target)
                    layered &= self.seen.data[target] == self.serial
            if dies:
                span.exact = layered and not lives
                return span
            span.length += 1
        span.length = FAR
        span.exact = True
        return span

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
            groups: Bits = wide[2 * everywhere] & 0xFFFFD9FE
            wide[2 * (first + runs[run + 1])] |= groups
            return first
        for at in range(self.text.wide_chars.size):
            while run < last and runs[run + 2] <= self.text.wide_chars.data[at]:
                run += 2
            self.mark(first + runs[run + 1], self.text.wide_codes.data[at])
        return first

    def mark(self, cell: Int, code: Int) -> Int:
        one: Bits = 1
        self.cell_codes.wide[2 * cell + (code >> 6)] |= one << (code & 63)
        return 0

    def view(self, term: Int) -> Int:
        """A term that no single token can tell from this one: far bounds are taken away."""
        terms: Terms = self.terms
        if term >= self.views.size:
            self.views.grow(terms.table.count - self.views.size, -1)
        result: Int = self.views.data[term]
        if result >= 0:
            return result
        result = term
        kind: Int = terms.kind(term)
        horizon: Int = self.text.longest + 1
        at: Int
        if kind == LENGTH and terms.flags.data[terms.part(term, 0)] & PLAIN:
            if terms.part(term, 2) >= horizon + self.slack(terms.part(term, 0)):
                result = term if terms.part(term, 1) else self.view(terms.part(term, 0))
        elif kind == REPEAT and terms.flags.data[term] & PLAIN:
            high: Int = terms.part(term, 2) if terms.part(term, 2) < horizon else FAR
            result = terms.repeat(terms.part(term, 0), min(terms.part(term, 1), horizon), high)
        elif kind in (SEQUENCE, EITHER) and terms.flags.data[term] & PLAIN:
            mark: Int = terms.stack.size
            for at in range(terms.subterm_count(term)):
                terms.stack.push(self.view(terms.part(term, at)))
            result = terms.rebuilt(term, mark)
        self.views.data[term] = result
        return result

    def slack(self, term: Int) -> Long:
        """No derivative of a plain term needs more characters than this to match."""
        terms: Terms = self.terms
        kind: Int = terms.kind(term)
        if kind in (CHARS, WORDS):
            return terms.most.data[term]
        result: Long = 0
        at: Int
        if kind == EITHER:
            for at in range(terms.part_count(term)):
                result = max(result, self.slack(terms.part(term, at)))
            return result
        result = self.slack(terms.part(term, 0))
        if kind == REPEAT:
            return result + terms.least.data[term]
        return max(result + terms.least.data[terms.part(term, 1)], self.slack(terms.part(term, 1)))

    def bytes_used(self) -> Long:
        vectors: Long = self.cell_codes.capacity + self.seen.capacity + self.views.capacity
        return 4 * vectors + 160 * len(self.known)
