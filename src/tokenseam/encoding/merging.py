# cython: annotation_typing=False, infer_types=True, cdivision=True
"""The merge loop of BPE, for one word of any length.

Merging takes the pair of neighbours with the lowest rank, the leftmost on a tie, until none is
left. Ranks sit in a tournament tree, so a merge costs three short walks with no branch to guess.

A long run of symbols is merged in windows. A sequence of tokens is the BPE of its text exactly when
each two neighbours are the BPE of theirs. So the next window starts at a token of the last one, and
if it finds the same token there, the two results fit. If not, the windows were too narrow.
"""

import cython

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.stage import Job
    from tokenseam.encoding.table import Table
    from tokenseam.native import U8, u8

_NONE = 0xFFFFFFFFFFFFFFFF
_RANK = 0xFFFFFFFF00000000
_WINDOW = 256


class Merger:
    """Asks its table for what two neighbours spell if `by_spelling`, and else for their ids."""

    def __init__(self, job: Job, table: Table, by_spelling: bool, guards: bytes) -> None:
        self.table, self.by_spelling = table, by_spelling
        self.owner, self.guards = guards, u8(guards)
        self.symbols = job.buffer()  # (id or -1, first byte), and at the end (-1, the byte count)
        self.tokens = job.buffer()  # (id or -1, the byte where it stops)
        self.links = job.buffer()  # (id, next, previous, id if merged with the next)
        self.tree, self.asks, self.keys = job.buffer(), job.buffer(), job.buffer()
        self.halves = Buffer(len(guards), False)  # by id: the bytes in its left half
        self.keeps_halves = False

    def run(self, octets: U8, count: int, banned: int) -> int:
        """Turns `count` symbols into `tokens`, with no token whose guard is `banned`."""
        self.octets, self.banned = octets, banned
        symbols = self.symbols.ints
        self.tokens.size = 0
        width, low, previous, expected = _WINDOW, 0, -1, 0
        while low < count:
            size = min(width, count - low)
            if previous < 0 or size < width or not self._repeats(previous, low, size):
                self._merge(low, size)
            links = self.links.ints
            kept = size if low + size == count else size - size // 4
            if links[1] > kept or (low and links[1] != expected):
                self.tokens.size = 0
                width, low, previous = 4 * width, 0, -1
                continue
            self.tokens.room(2 * size)
            tokens, at = self.tokens.ints, 0
            while at < size and links[4 * at + 1] <= kept:
                tokens[self.tokens.size] = links[4 * at]
                at = links[4 * at + 1]
                tokens[self.tokens.size + 1] = symbols[2 * (low + at) + 1]
                self.tokens.size += 2
            previous, low, expected = low, low + at, links[4 * at + 1] - at
        return 0

    def _repeats(self, previous: int, low: int, size: int) -> bool:
        symbols = self.symbols.ints
        for at in range(size):
            symbol = symbols[2 * (low + at)]
            if symbol < 0 or symbol != symbols[2 * (previous + at)]:
                return False
        return True

    def _ask(self, ask: int, low: int, left: int, right: int) -> None:
        links, symbols, asks = self.links.ints, self.symbols.ints, self.asks.ints
        if self.by_spelling:
            asks[2 * ask] = symbols[2 * (low + left) + 1]
            asks[2 * ask + 1] = symbols[2 * (low + links[4 * right + 1]) + 1]
        else:
            asks[2 * ask], asks[2 * ask + 1] = links[4 * left], links[4 * right]

    def _rate(self, ask: int, left: int) -> int:
        """rank << 32 | left, for the merge of a symbol with the next."""
        links, value = self.links.ints, self.keys.longs[4 * ask]
        if self.banned and value != _NONE and self.guards[value & 0x7FFFFFFF] & self.banned:
            value = _NONE
        links[4 * left + 3] = value & 0x7FFFFFFF
        return value & _RANK | left

    def _merge(self, low: int, count: int) -> int:
        leaves = 2
        while leaves < count:
            leaves *= 2
        self.links.room(4 * leaves + 4)
        self.tree.room(4 * leaves + 4)
        self.asks.room(2 * leaves)
        self.keys.room(8 * leaves)
        links, symbols, tree = self.links.ints, self.symbols.ints, self.tree.longs
        for at in range(count):
            links[4 * at] = symbols[2 * (low + at)]
            links[4 * at + 1] = at + 1
            links[4 * at + 2] = at - 1
        for at in range(count - 1):
            self._ask(at, low, at, at + 1)
        self.table.find_all(self.octets, self.asks.ints, count - 1, self.keys.longs)
        for at in range(count - 1):
            tree[leaves + at] = self._rate(at, at)
        for at in range(count - 1, leaves):
            tree[leaves + at] = _NONE
        for at in range(leaves - 1, 0, -1):
            tree[at] = min(tree[2 * at], tree[2 * at + 1])
        while tree[1] < _RANK:
            left = cython.declare(cython.Py_ssize_t, tree[1] & 0x7FFFFFFF)
            right, before = links[4 * left + 1], links[4 * left + 2]
            after = links[4 * right + 1]
            links[4 * left] = links[4 * left + 3]
            links[4 * left + 1] = after
            links[4 * after + 2] = left
            if self.keeps_halves:
                half = symbols[2 * (low + right) + 1] - symbols[2 * (low + left) + 1]
                self.halves.ints[links[4 * left]] = half
            asked = cython.declare(cython.Py_ssize_t, after < count)
            if asked:
                self._ask(0, low, left, after)
            if before >= 0:
                self._ask(asked, low, before, left)
            self.table.find_all(self.octets, self.asks.ints, asked + (before >= 0), self.keys.longs)
            if before >= 0:
                self._update(leaves + before, self._rate(asked, before))
            self._update(leaves + right, _NONE)
            self._update(leaves + left, self._rate(0, left) if asked else _NONE)
        return 0

    def _update(self, node: int, value: int) -> None:
        tree = self.tree.longs
        tree[node] = value
        while node > 1:
            value = min(value, tree[node ^ 1])
            node >>= 1
            tree[node] = value
