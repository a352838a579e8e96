"""Tries of tokens, and of what is left of tokens after a lexeme ends.

An entry is a token and the place in the vocabulary's bytes from which it is read. A node is a range
of entries that agree on their first `depth` bytes, and is expanded by sorting the range on the next
byte. So the tokens below a node are contiguous. Node 0 is the root of the vocabulary's own trie,
which is expanded in full; tries of remainders are expanded as far as they are walked.
"""

import cython

if not cython.compiled:
    from tokenseam.automata.tables import Interner
    from tokenseam.constraints.engine.tokens import TextTokens
    from tokenseam.native import I32, U8, U64, Bits, Int, IntVector, Long


class Trie:
    def __init__(self, text: TextTokens) -> None:
        count: Int = text.ids.size
        self.text = text
        self.tokens = IntVector(2 * count)
        self.places = IntVector(2 * count)
        # For each node: its first entry, the end of those that stop here (-1 until it is
        # expanded), the end of them all, and its first child. Children are contiguous and sorted.
        self.links = IntVector(12 * count)
        # label | children << 8 | the most characters that start from the label down << 17
        self.shapes = IntVector(3 * count)
        self.depths = IntVector(3 * count)
        self.codes = IntVector(12 * count)  # two words: the codes from the label down
        self.remainders = Interner()
        self.remainder_roots = IntVector()
        self.scratch = IntVector()
        at: Int
        for at in range(count):
            self.tokens.push(text.ids.data[at])
            self.places.push(text.offsets[text.ids.data[at]])
        # Depth first, so that a subtree lies together in memory.
        waiting: IntVector = IntVector()
        waiting.push(self.add_node(0, count, 0, 0))
        while waiting.size:
            waiting.size -= 1
            node: Int = waiting.data[waiting.size]
            for at in range(self.child_count(node) - 1, -1, -1):
                waiting.push(self.links.data[4 * node + 3] + at)
        # The nodes that two ASCII bytes lead to: the widest levels need no search.
        self.pairs = IntVector(128 * 128)
        for at in range(128 * 128):
            node = self.child(0, at >> 7)
            self.pairs.push(self.child(node, at & 127) if node >= 0 else -1)

    def add_node(self, first: Int, stop: Int, depth: Int, label: Int) -> Int:
        codes: U8 = self.text.codes
        one: Bits = 1
        low: Bits = 0
        high: Bits = 0
        longest: Int = 0
        is_leaf: cython.bint = depth > 0
        entry: Int
        at: Int
        for entry in range(first, stop if depth else first):
            start: Int = self.places.data[entry] + depth - 1
            end: Int = self.text.offsets[self.tokens.data[entry] + 1]
            is_leaf &= end - start == 1
            length: Int = 0
            for at in range(start, end):
                length += self.text.data[at] & 0xC0 != 0x80
                if codes[at] < 64:
                    low |= one << codes[at]
                else:
                    high |= one << (codes[at] - 64)
            longest = max(longest, length)
        node: Int = self.shapes.size
        self.shapes.push(label | (longest << 17))
        self.depths.push(depth)
        self.links.grow(4, stop)
        self.links.data[4 * node] = first
        if not is_leaf:
            self.links.data[4 * node + 1] = -1
        self.codes.grow(4, 0)
        wide: U64 = self.codes.wide
        wide[2 * node] = low
        wide[2 * node + 1] = high
        return node

    def expand(self, node: Int) -> Int:
        first: Int = self.links.data[4 * node]
        stop: Int = self.links.data[4 * node + 2]
        depth: Int = self.depths.data[node]
        self.sort_entries(first, stop, depth)
        keys: I32 = self.scratch.data
        at: Int = first
        while at < stop and keys[at - first] == 0:
            at += 1
        self.links.data[4 * node + 1] = at
        self.links.data[4 * node + 3] = self.shapes.size
        while at < stop:
            start: Int = at
            while at < stop and keys[at - first] == keys[start - first]:
                at += 1
            self.add_node(start, at, depth + 1, keys[start - first] - 1)
            self.shapes.data[node] += 1 << 8
        return 0

    def sort_entries(self, first: Int, stop: Int, depth: Int) -> Int:
        """Sorts entries by their next byte plus one, or 0 at their end; `scratch` gets the keys."""
        count: Int = stop - first
        self.scratch.reserve(4 * count + 258)
        keys: I32 = self.scratch.data
        tokens: I32 = self.tokens.data
        places: I32 = self.places.data
        at: Int
        key: Int
        for at in range(count):
            token: Int = tokens[first + at]
            place: Int = places[first + at]
            key = 0
            if place + depth < self.text.offsets[token + 1]:
                key = self.text.data[place + depth] + 1
            hole: Int = at
            if count > 32:
                keys[count + at] = key
                keys[2 * count + at] = token
                keys[3 * count + at] = place
                continue
            while hole and keys[hole - 1] > key:
                keys[hole] = keys[hole - 1]
                tokens[first + hole] = tokens[first + hole - 1]
                places[first + hole] = places[first + hole - 1]
                hole -= 1
            keys[hole] = key
            tokens[first + hole] = token
            places[first + hole] = place
        if count > 32:
            buckets: Int = 4 * count
            for key in range(258):
                keys[buckets + key] = 0
            for at in range(count):
                keys[buckets + keys[count + at] + 1] += 1
            for key in range(257):
                keys[buckets + key + 1] += keys[buckets + key]
            for at in range(count):
                key = keys[count + at]
                hole = keys[buckets + key]
                keys[buckets + key] += 1
                keys[hole] = key
                tokens[first + hole] = keys[2 * count + at]
                places[first + hole] = keys[3 * count + at]
        return 0

    def child_count(self, node: Int) -> Int:
        """Expands the node if need be."""
        if self.links.data[4 * node + 1] < 0:
            self.expand(node)
        return (self.shapes.data[node] >> 8) & 511

    def child_from(self, first: Int, stop: Int, byte: Int) -> Int:
        """The first of some siblings whose label is not below `byte`, or `stop`."""
        shapes: I32 = self.shapes.data
        count: Int = stop - first
        while count > 1:
            half: Int = count >> 1
            first += half if shapes[first + half - 1] & 255 < byte else 0
            count -= half
        return first + 1 if count and shapes[first] & 255 < byte else first

    def child(self, node: Int, byte: Int) -> Int:
        """The child with a label, or -1."""
        count: Int = self.child_count(node)
        first: Int = self.links.data[4 * node + 3]
        found: Int = first + byte if count == 256 else self.child_from(first, first + count, byte)
        return found if found < first + count and self.shapes.data[found] & 255 == byte else -1

    def follow(self, node: Int, symbols: I32, offset: Int, out: IntVector) -> Int:
        """Appends the tokens along some bytes, which end with -1.

        Returns the node at their end if any token goes on from there, or else -1.
        """
        at: Int = offset
        second: Int = offset + 1 if node == 0 else -1
        while symbols[at] >= 0:
            if at == second and symbols[offset] | symbols[at] < 128:
                node = self.pairs.data[symbols[offset] << 7 | symbols[at]]
            else:
                node = self.child(node, symbols[at])
            if node < 0 or not self.add_own_tokens(node, out):
                return -1
            at += 1
        return node

    def add_own_tokens(self, node: Int, out: IntVector) -> Int:
        """Appends the tokens that stop at a node, and returns how many children it has."""
        count: Int = self.child_count(node)
        at: Int
        for at in range(self.links.data[4 * node], self.links.data[4 * node + 1]):
            out.push(self.tokens.data[at])
        return count

    def entry_count(self, node: Int) -> Int:
        return self.links.data[4 * node + 2] - self.links.data[4 * node]

    def root_of(self, entries: IntVector) -> Int:
        """The root of a trie of (token, place) pairs; equal lists share one."""
        number: Int = self.remainders.intern(entries.data, 0, entries.size)
        if number == self.remainder_roots.size:
            first: Int = self.tokens.size
            at: Int
            for at in range(0, entries.size, 2):
                self.tokens.push(entries.data[at])
                self.places.push(entries.data[at + 1])
            self.remainder_roots.push(self.add_node(first, self.tokens.size, 0, 0))
        return self.remainder_roots.data[number]

    def bytes_used(self) -> Long:
        return 8 * self.tokens.capacity + 40 * self.shapes.capacity + self.remainders.bytes_used()
