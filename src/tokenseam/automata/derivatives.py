"""A lazy DFA over code points, whose states are terms and whose steps are their derivatives.

The derivative of a term by a character matches the rests of the matches that start with it
(Brzozowski). It is worked out once for each cell of the term's partition. `step` gives NOTHING for
a state that can reach no match, so every other state can be finished.

A look-ahead that is passed before a character stays on as a condition on the rest of the text. A
look-behind holds the state of its own automaton, which reads every character, wherever in the term
it stands.
"""

import cython

from tokenseam.errors import LimitError

if not cython.compiled:
    from tokenseam.automata.partitions import Partitions
    from tokenseam.automata.tables import TripleMap
    from tokenseam.automata.terms import (
        AHEAD,
        ANY_TEXT,
        BEHIND,
        BOTH,
        CHARS,
        COMPLEMENT,
        DEAD,
        EITHER,
        EMPTY,
        FAR,
        HAS_AHEAD,
        HAS_BEHIND,
        LENGTH,
        LIVE,
        LOOKS,
        MULTIPLE,
        NOTHING,
        NULLABLE,
        REPEAT,
        SEQUENCE,
        WORDS,
        Terms,
    )
    from tokenseam.native import I32, Int, IntVector, Long

MAX_SEARCH = 300_000


@cython.cfunc
def _fewer(count: Int) -> Int:
    return count if count in (0, FAR) else count - 1


class Automaton:
    def __init__(self) -> None:
        self.terms: Terms = Terms()
        self.partitions: Partitions = self.terms.partitions
        self.tables = IntVector()  # for each term, its partition and the start of its targets
        self.targets = IntVector()
        self.memo = TripleMap()

    def step(self, term: Int, point: Int) -> Int:
        if point < 128 and 2 * term < self.tables.size and self.tables.data[2 * term] >= 0:
            cells: I32 = self.partitions.ascii_cells.data
            return self.step_cell(term, cells[128 * self.tables.data[2 * term] + point])
        return self.pruned(self.derive(term, point))

    def step_cell(self, term: Int, cell: Int) -> Int:
        """`step` by a cell of `partition(term)`, which has been asked for."""
        target: Int = self.targets.data[self.tables.data[2 * term + 1] + cell]
        if target < 0:
            target = self.derive(term, self.partitions.sample(self.tables.data[2 * term], cell))
        return self.pruned(target)

    def pruned(self, term: Int) -> Int:
        if term == NOTHING or self.terms.flags.data[term] & LIVE or self.is_live(term):
            return term
        return NOTHING

    def is_nullable(self, term: Int) -> cython.bint:
        return self.terms.flags.data[term] & NULLABLE != 0

    def is_live(self, term: Int) -> cython.bint:
        terms: Terms = self.terms
        flags: Int = terms.flags.data[term]
        if flags & (LIVE | DEAD):
            return flags & LIVE != 0
        kind: Int = terms.kind(term)
        live: cython.bint = False
        at: Int
        if kind == EITHER:
            for at in range(terms.part_count(term)):
                live = live or self.is_live(terms.part(term, at))
        elif kind == SEQUENCE and not flags & LOOKS:
            live = self.is_live(terms.part(term, 0)) and self.is_live(terms.part(term, 1))
        elif kind == REPEAT and not flags & LOOKS:
            live = self.is_live(terms.part(term, 0))
        else:
            live = self.search(term)
        terms.flags.data[term] |= LIVE if live else DEAD
        return live

    def search(self, start: Int) -> cython.bint:
        """Looks for a match depth first, trying first the step that leaves the least to match."""
        terms: Terms = self.terms
        entered: set[int] = set()
        waiting: IntVector = IntVector()  # a term to enter, or ~term for one on the path
        waiting.push(start)
        cell: Int
        at: Int
        while waiting.size:
            waiting.size -= 1
            term: Int = waiting.data[waiting.size]
            if term < 0:
                # What is exhausted stays known even if the search succeeds elsewhere.
                terms.flags.data[~term] |= DEAD if self.leads_nowhere(~term) else 0
                continue
            if term in entered:
                continue
            entered.add(term)
            waiting.push(~term)
            mark: Int = waiting.size
            partition: Int = self.partition(term)
            for cell in range(self.partitions.cell_count(partition)):
                target: Int = self.derive(term, self.partitions.sample(partition, cell))
                flags: Int = terms.flags.data[target]
                if flags & LIVE:
                    for at in range(mark):
                        if waiting.data[at] < 0:
                            terms.flags.data[~waiting.data[at]] |= LIVE
                    return True
                if flags & DEAD:
                    continue
                waiting.push(target)
                top: Int = waiting.size - 1
                least: I32 = terms.least.data
                if top > mark and least[waiting.data[top - 1]] < least[target]:
                    waiting.data[top] = waiting.data[top - 1]
                    waiting.data[top - 1] = target
            if len(entered) > MAX_SEARCH:
                raise LimitError(
                    f"telling whether a pattern can still match takes more than {MAX_SEARCH:,} "
                    "states; use fewer look-arounds, or fewer conditions on one value"
                )
        for term in entered:
            terms.flags.data[term] |= DEAD
        return False

    def leads_nowhere(self, term: Int) -> cython.bint:
        """Whether every step of a term, all of which are known, stays or is known to be dead."""
        row: Int = self.tables.data[2 * term + 1]
        at: Int
        for at in range(row, row + self.partitions.cell_count(self.tables.data[2 * term])):
            target: Int = self.targets.data[at]
            if target != term and not self.terms.flags.data[target] & DEAD:
                return False
        return True

    def partition(self, term: Int) -> Int:
        if 2 * term >= self.tables.size:
            self.tables.grow(2 * self.terms.table.count - self.tables.size, -1)
        partition: Int = self.tables.data[2 * term]
        if partition < 0:
            partition = self.find_partition(term)
            self.tables.data[2 * term] = partition
            row: Int = self.targets.grow(self.partitions.cell_count(partition), -1)
            self.tables.data[2 * term + 1] = row
        return partition

    def find_partition(self, term: Int) -> Int:
        terms: Terms = self.terms
        partitions: Partitions = self.partitions
        kind: Int = terms.kind(term)
        partition: Int = 0
        at: Int
        if kind == CHARS:
            return terms.part(term, 0)
        if kind == WORDS:
            partitions.add_run(0, 0)
            cells: Int = 1
            previous: Int = -1
            for at in range(terms.part(term, 0), terms.part(term, 1)):
                letter: Int = terms.letter(at, terms.part(term, 2))
                if letter != previous:
                    partitions.add_run(letter, cells)
                    partitions.add_run(letter + 1, 0)
                    previous = letter
                    cells += 1
            return partitions.finish(cells)
        if kind == MULTIPLE:
            partitions.add_run(0, 10)
            for at in range(11):
                partitions.add_run(0x30 + at, at)
            return partitions.finish(11)
        if kind in (EITHER, BOTH):
            for at in range(terms.part_count(term)):
                partition = partitions.meet(partition, self.partition(terms.part(term, at)))
            return partition
        head: Int = terms.part(term, 0)
        partition = self.partition(head)
        if kind != SEQUENCE:
            return partition if kind != REPEAT else self.with_hidden(partition, head)
        if terms.flags.data[head] & (NULLABLE | HAS_AHEAD):
            partition = partitions.meet(partition, self.partition(terms.part(term, 1)))
        return self.with_hidden(partition, terms.part(term, 1))

    def with_hidden(self, partition: Int, term: Int) -> Int:
        """Refines a partition by those of all the look-behinds in a term."""
        terms: Terms = self.terms
        if not terms.flags.data[term] & HAS_BEHIND:
            return partition
        hidden: Int = self.memo.get(term, -1, 0)
        if hidden < 0:
            kind: Int = terms.kind(term)
            hidden = self.partition(terms.part(term, 0)) if kind == BEHIND else 0
            at: Int
            for at in range(terms.subterm_count(term)):
                hidden = self.with_hidden(hidden, terms.part(term, at))
            self.memo.put(term, -1, 0, hidden)
        return self.partitions.meet(partition, hidden)

    def derive(self, term: Int, point: Int) -> Int:
        partition: Int = self.partition(term)
        slot: Int = self.tables.data[2 * term + 1] + self.partitions.cell_of(partition, point)
        target: Int = self.targets.data[slot]
        if target < 0:
            target = self.derive_anew(term, point)
            self.targets.data[slot] = target
        return target

    def derive_anew(self, term: Int, point: Int) -> Int:
        terms: Terms = self.terms
        kind: Int = terms.kind(term)
        at: Int
        if kind in (EITHER, BOTH):
            mark: Int = terms.stack.size
            for at in range(terms.part_count(term)):
                terms.gather(kind, self.derive(terms.part(term, at), point))
            return terms.join(kind, mark)
        first: Int = terms.part(term, 0)
        second: Int = terms.part(term, 1)
        third: Int = terms.part(term, 2)
        if kind == CHARS:
            return EMPTY if self.partitions.cell_of(first, point) == second else NOTHING
        if kind == WORDS:
            stop: Int = self.words_from(term, point + 1)
            return terms.words(self.words_from(term, point), stop, third + 1)
        if kind == MULTIPLE:
            if not 0x30 <= point <= 0x39:
                return term
            remainder: Long = second
            return terms.make(MULTIPLE, first, (10 * remainder + point - 0x30) % first, 0)
        if kind == COMPLEMENT:
            return terms.complement(self.derive(first, point))
        if kind == LENGTH:
            if third == 0:
                return NOTHING
            return terms.length(self.step(first, point), _fewer(second), _fewer(third))
        if kind in (AHEAD, BEHIND):
            return NOTHING
        started: Int = self.derive(first, point)
        skipping: Int = self.condition(first, point)
        skipped: Int = NOTHING
        if kind == SEQUENCE:
            if skipping != NOTHING:
                skipped = self.derive(second, point)
            if started != NOTHING:
                started = terms.sequence(started, self.carried(second, point))
        elif started != NOTHING:
            body: Int = self.carried(first, point)
            if second > 1 and skipping != NOTHING:
                # A body that can match nothing here makes up the required count here.
                skipped = terms.sequence(started, terms.repeat(body, 0, _fewer(_fewer(third))))
            started = terms.sequence(started, terms.repeat(body, _fewer(second), _fewer(third)))
        return terms.pair(EITHER, started, terms.sequence(terms.look(AHEAD, skipping), skipped))

    def words_from(self, term: Int, point: Int) -> Int:
        """The first of a term's words whose next letter is not below `point`."""
        low: Int = self.terms.part(term, 0)
        high: Int = self.terms.part(term, 1)
        depth: Int = self.terms.part(term, 2)
        while low < high:
            middle: Int = (low + high) >> 1
            if self.terms.letter(middle, depth) < point:
                low = middle + 1
            else:
                high = middle
        return low

    def condition(self, term: Int, point: Int) -> Int:
        """What must follow a character, for a term to match no text just before it."""
        terms: Terms = self.terms
        flags: Int = terms.flags.data[term]
        if not flags & HAS_AHEAD:
            return ANY_TEXT if flags & NULLABLE else NOTHING
        kind: Int = terms.kind(term)
        if kind == AHEAD:
            return self.derive(terms.part(term, 0), point)
        if kind == REPEAT:
            return self.condition(terms.part(term, 0), point) if terms.part(term, 1) else ANY_TEXT
        joint: Int = BOTH if kind == SEQUENCE else EITHER
        result: Int = ANY_TEXT if kind == SEQUENCE else NOTHING
        at: Int
        for at in range(terms.subterm_count(term)):
            if kind == EITHER or result != NOTHING:
                result = terms.pair(joint, result, self.condition(terms.part(term, at), point))
        return result

    def carried(self, term: Int, point: Int) -> Int:
        """A term that has yet to start, once its look-behinds have read a character."""
        terms: Terms = self.terms
        if not terms.flags.data[term] & HAS_BEHIND:
            return term
        if terms.kind(term) == BEHIND:
            return terms.look(BEHIND, self.derive(terms.part(term, 0), point))
        result: Int = self.memo.get(term, point, 0)
        if result < 0:
            mark: Int = terms.stack.size
            at: Int
            for at in range(terms.subterm_count(term)):
                terms.stack.push(self.carried(terms.part(term, at), point))
            result = terms.rebuilt(term, mark)
            self.memo.put(term, point, 0, result)
        return result

    def bytes_used(self) -> Long:
        vectors: Long = self.tables.capacity + self.targets.capacity
        return 4 * vectors + self.memo.bytes_used() + self.terms.bytes_used()
