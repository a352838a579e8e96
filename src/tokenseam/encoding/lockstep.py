# cython: annotation_typing=False, infer_types=True, cdivision=True
"""BPE on many short words at once.

Each merge of a word waits for the table lookups that the merge before it called for. So in each
round every word makes one merge, and then all their lookups wait for memory together.
"""

import cython

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.stage import Job
    from tokenseam.encoding.table import Table
    from tokenseam.native import I32, U8, U64

MOST_SYMBOLS = 96  # Past this, finding the best pair by a scan is slower than the Merger's tree.
_NONE = 0xFFFFFFFFFFFFFFFF
_RANK = 0xFFFFFFFF00000000


class Lockstep:
    """The caller fills `symbols` and `active`. A word starts at a multiple of 8 symbols, and is
    followed by the symbol (-1, the byte where it stops)."""

    def __init__(self, job: Job, table: Table, by_spelling: bool) -> None:
        self.table, self.by_spelling = table, by_spelling
        self.symbols = job.buffer()  # (id, first byte)
        self.active = job.buffer()  # (first symbol, stop) of each word that may still merge
        self.links = job.buffer()  # (next, previous or -1, id if merged with the next, unused)
        self.ranks = job.buffer()  # rank << 32 | symbol
        self.memo = Buffer(1 << 17, False)  # by their bytes: the answer for two one-byte symbols
        self.asks, self.askers, self.keys = job.buffer(), job.buffer(), job.buffer()

    def start(self, count: int) -> int:
        """Makes room for `count` symbols, padding included."""
        self.active.size = 0
        self.symbols.room(2 * count)
        self.active.room(count)
        self.links.room(4 * count)
        self.ranks.room(2 * count)
        self.asks.room(2 * count)
        self.askers.room(count)
        return self.keys.room(8 * count)

    def run(self, octets: U8) -> None:
        """Then a word's tokens are its first symbol, and those that `links` lead to."""
        symbols, links, ranks = self.symbols.ints, self.links.ints, self.ranks.longs
        active, askers, memo = self.active.ints, self.askers.ints, self.memo.longs
        count, asked = self.active.size, 0
        for word in range(0, count, 2):
            low, high = active[word], active[word + 1]
            for step in range(8):
                ranks[(high - 1 & ~7) + step] = _NONE
            for at in range(low, high - 1):
                answer = memo[_pair(symbols, octets, at)]
                ranks[at] = answer & _RANK | at
                links[4 * at] = at + 1
                links[4 * at + 2] = answer & 0x1FFFFF
                links[4 * at + 5] = askers[asked] = at
                asked += answer == 0
            links[4 * low + 1], links[4 * high - 4] = -1, high
        self._answer(octets, asked)
        for at in range(asked):
            memo[_pair(symbols, octets, askers[at])] = self.keys.longs[4 * at]
        memo[0] = 0
        while count:
            queued, count, asked = count, 0, 0
            for word in range(0, queued, 2):
                low, high = active[word], active[word + 1]
                best = _least(ranks, low)
                for at in range(low + 8, high - 1, 8):
                    best = min(best, _least(ranks, at))
                if best >= _RANK:
                    continue
                left = best & 0x7FFFFFFF
                right, before = links[4 * left], links[4 * left + 1]
                after = links[4 * right]
                symbols[2 * left] = links[4 * left + 2]
                links[4 * left] = after
                links[4 * after + 1] = left
                ranks[left] = ranks[right] = _NONE
                askers[asked] = left
                asked += after < high
                askers[asked] = before
                asked += before >= 0
                active[count], active[count + 1] = low, high
                count += 2
            self._answer(octets, asked)

    def _answer(self, octets: U8, asked: int) -> None:
        """Ranks the merge of each asker with the symbol after it."""
        symbols, links, ranks = self.symbols.ints, self.links.ints, self.ranks.longs
        askers, asks, keys = self.askers.ints, self.asks.ints, self.keys.longs
        if self.by_spelling:
            for at in range(asked):
                asks[2 * at] = symbols[2 * askers[at] + 1]
                asks[2 * at + 1] = symbols[2 * links[4 * links[4 * askers[at]]] + 1]
        else:
            for at in range(asked):
                asks[2 * at] = symbols[2 * askers[at]]
                asks[2 * at + 1] = symbols[2 * links[4 * askers[at]]]
        self.table.find_all(octets, asks, asked, keys)
        for at in range(asked):
            left = askers[at]
            ranks[left] = keys[4 * at] & _RANK | left
            links[4 * left + 2] = keys[4 * at] & 0x1FFFFF


def _pair(symbols: I32, octets: U8, at: int) -> int:
    """The bytes of a symbol and the next, or 0 if they have more than two."""
    start = symbols[2 * at + 1]
    return (octets[start] << 8 | octets[start + 1]) * (symbols[2 * at + 5] - start == 2)


def _least(ranks: U64, at: int) -> int:
    low = min(min(ranks[at], ranks[at + 1]), min(ranks[at + 2], ranks[at + 3]))
    return min(low, min(min(ranks[at + 4], ranks[at + 5]), min(ranks[at + 6], ranks[at + 7])))
