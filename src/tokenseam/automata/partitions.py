"""Partitions of the code points into cells that an automaton's state cannot tell apart.

A partition is a list of runs, each a first code point and a cell. Cells are numbered as they first
appear, so equal partitions are one integer; partition 0 has a single cell. Surrogates never occur
in text, and count as part of the run before them.
"""

from collections.abc import Sequence

import cython

if not cython.compiled:
    from tokenseam.automata.tables import Interner, TripleMap
    from tokenseam.native import I32, Int, IntVector, Long


@cython.cfunc
def _plainest(start: Int, stop: Int) -> Int:
    """The character of a run that is the most likely to have a token of its own."""
    if start <= 0x7A and stop > 0x61:
        return max(start, 0x61)
    if start <= 0x5A and stop > 0x30:
        return max(start, 0x30)
    return max(start, 0x20) if stop > 0x20 else start


class Partitions:
    def __init__(self) -> None:
        self.runs = Interner()
        self.ascii_cells = IntVector(1024)
        self.samples = IntVector()
        self.sample_starts = IntVector()
        self.sample_starts.push(0)
        self.meets = TripleMap()
        self.draft = IntVector()
        self.renumbered = IntVector()
        self.add_run(0, 0)
        self.finish(1)

    def add_run(self, start: Int, cell: Int) -> Int:
        """Adds to the draft a run that starts no earlier than the last, which it may replace."""
        draft: IntVector = self.draft
        if 0xD800 <= start < 0xE000:
            start = 0xE000
        if start > 0x10FFFF:
            return 0
        if draft.size and draft.data[draft.size - 2] == start:
            draft.size -= 2
        if not draft.size or draft.data[draft.size - 1] != cell:
            draft.push(start)
            draft.push(cell)
        return 0

    def finish(self, cell_limit: Int) -> Int:
        """The partition of the draft, whose cells are all below `cell_limit`."""
        runs: I32 = self.draft.data
        size: Int = self.draft.size
        self.draft.size = 0
        self.renumbered.size = 0
        self.renumbered.grow(cell_limit, -1)
        renumbered: I32 = self.renumbered.data
        cells: Int = 0
        at: Int
        for at in range(1, size, 2):
            if renumbered[runs[at]] < 0:
                renumbered[runs[at]] = cells
                cells += 1
            runs[at] = renumbered[runs[at]]
        partition: Int = self.runs.intern(runs, 0, size)
        if partition < self.sample_starts.size - 1:
            return partition
        first: Int = self.samples.grow(cells, -1)
        self.sample_starts.push(self.samples.size)
        for at in range(0, size, 2):
            stop: Int = runs[at + 2] if at + 2 < size else 0x110000
            sample: Int = _plainest(runs[at], stop)
            if self.samples.data[first + runs[at + 1]] < 0 or 0x61 <= sample <= 0x7A:
                self.samples.data[first + runs[at + 1]] = sample
            if runs[at] < 128:
                self.ascii_cells.grow(min(stop, 128) - runs[at], runs[at + 1])
        return partition

    def of_set(self, bounds: Sequence[int]) -> Int:
        """The partition into the members of a CharSet and the rest."""
        inside: Int = 0
        self.add_run(0, 0)
        for bound in bounds:
            inside ^= 1
            self.add_run(bound, inside)
        return self.finish(2)

    def meet(self, left: Int, right: Int) -> Int:
        """The coarsest partition that refines both."""
        if left > right:
            left, right = right, left
        if left in (0, right):
            return right
        partition: Int = self.meets.get(left, right, 0)
        if partition >= 0:
            return partition
        runs: I32 = self.runs.items.data
        a: Int = self.runs.starts.data[left]
        b: Int = self.runs.starts.data[right]
        a_last: Int = self.runs.starts.data[left + 1] - 2
        b_last: Int = self.runs.starts.data[right + 1] - 2
        width: Int = self.cell_count(right)
        while True:
            self.add_run(max(runs[a], runs[b]), runs[a + 1] * width + runs[b + 1])
            if a == a_last and b == b_last:
                break
            a_next: Int = runs[a + 2] if a < a_last else 0x110000
            b_next: Int = runs[b + 2] if b < b_last else 0x110000
            if a_next <= b_next:
                a += 2
            if b_next <= a_next:
                b += 2
        partition = self.finish(self.cell_count(left) * width)
        self.meets.put(left, right, 0, partition)
        return partition

    def run_at(self, partition: Int, point: Int) -> Int:
        """Where in `runs.items` the run that holds a code point is."""
        runs: I32 = self.runs.items.data
        low: Int = self.runs.starts.data[partition] >> 1
        high: Int = self.runs.starts.data[partition + 1] >> 1
        while high - low > 1:
            middle: Int = (low + high) >> 1
            if runs[2 * middle] <= point:
                low = middle
            else:
                high = middle
        return 2 * low

    def cell_of(self, partition: Int, point: Int) -> Int:
        if point < 128:
            return self.ascii_cells.data[128 * partition + point]
        return self.runs.items.data[self.run_at(partition, point) + 1]

    def cell_count(self, partition: Int) -> Int:
        return self.sample_starts.data[partition + 1] - self.sample_starts.data[partition]

    def sample(self, partition: Int, cell: Int) -> Int:
        return self.samples.data[self.sample_starts.data[partition] + cell]

    def bytes_used(self) -> Long:
        vectors: Long = self.ascii_cells.capacity + self.samples.capacity
        return 4 * vectors + self.runs.bytes_used() + self.meets.bytes_used()
