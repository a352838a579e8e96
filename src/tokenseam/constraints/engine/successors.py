"""Where each allowed token leads, by a walk of the whole vocabulary through the parser.

Masks do not need this. Token budgets do, and so do vocabularies with gaps.
"""

import cython

if not cython.compiled:
    from tokenseam.automata.lexemes import PENDING
    from tokenseam.automata.partitions import Partitions
    from tokenseam.constraints.engine.bitsets import bit
    from tokenseam.constraints.engine.parser import Parser
    from tokenseam.constraints.engine.tokens import WHOLE_WIDE_CODES
    from tokenseam.constraints.engine.trie import Trie
    from tokenseam.native import I32, Bits, Int, IntVector, Long, u8

_LARGE = cython.declare(Int, 200)  # entries below a node that are worth finding a loop for
_WIDE_CHAR = "é".encode()


class Successors:
    def __init__(self, parser: Parser, trie: Trie) -> None:
        self.parser = parser
        self.trie = trie
        self.runs = IntVector()  # each a target, and a range of the trie's entries or ~token and 0
        self.loop_starts = IntVector()  # by state: where in `loops`, plus one
        self.loops = IntVector()  # two words: the codes on which a state leads to itself

    def find(self, state: Int) -> Int:
        """Sets `runs` to every allowed token but the end tokens."""
        parser: Parser = self.parser
        self.runs.size = 0
        at: Int
        for at in range(
            parser.states.starts.data[state] + 1, parser.states.starts.data[state + 1], 3
        ):
            lexeme: Int = parser.states.items.data[at]
            token: Int = parser.program.symbols.data[~lexeme] - 256 if lexeme < 0 else -1
            if 0 <= token < parser.text.size:
                self.add(parser.take(state, token), ~token, 0)
        return self.walk(0, state)

    def add(self, target: Int, first: Int, stop: Int) -> Int:
        runs: IntVector = self.runs
        if (
            runs.size
            and runs.data[runs.size - 3] == target
            and 0 < first == runs.data[runs.size - 1]
        ):
            runs.data[runs.size - 1] = stop
        elif first != stop:
            at: Int = runs.grow(3, target)
            runs.data[at + 1] = first
            runs.data[at + 2] = stop
        return 0

    def add_tokens_of(self, run: Int, out: IntVector) -> Int:
        first: Int = self.runs.data[run + 1]
        if first < 0:
            return out.push(~first)
        return out.extend(self.trie.tokens.data, first, self.runs.data[run + 2])

    def walk(self, node: Int, state: Int) -> Int:
        trie: Trie = self.trie
        first: Int = trie.links.data[4 * node + 3]
        low: Bits = 0
        high: Bits = 0
        is_known: cython.bint = state < self.loop_starts.size and self.loop_starts.data[state] != 0
        if is_known or trie.entry_count(node) > _LARGE:
            loop: Int = self.loop(state)
            low = self.loops.wide[loop]
            high = self.loops.wide[loop + 1]
        child: Int
        for child in range(first, first + trie.child_count(node)):
            links: I32 = trie.links.data
            if not trie.codes.wide[2 * child] & ~low | trie.codes.wide[2 * child + 1] & ~high:
                self.add(state, links[4 * child], links[4 * child + 2])
                continue
            target: Int = self.parser.step(state, trie.shapes.data[child] & 255)
            if target:
                self.add(target, links[4 * child], links[4 * child + 1])
                if links[4 * child + 1] < links[4 * child + 2]:
                    self.walk(child, target)
        return 0

    def loop(self, state: Int) -> Int:
        if state >= self.loop_starts.size:
            self.loop_starts.grow(self.parser.states.count - self.loop_starts.size, 0)
        if not self.loop_starts.data[state]:
            low: Bits = WHOLE_WIDE_CODES if self.ignores_wide_chars(state) else 0
            high: Bits = 0
            byte: Int
            for byte in range(0x20, 0x80):
                if self.parser.step(state, byte) == state:
                    low |= bit(byte)
                    high |= bit(byte - 64)
            at: Int = self.loops.grow(4, 0) >> 1
            self.loops.wide[at] = low
            self.loops.wide[at + 1] = high
            self.loop_starts.data[state] = at + 1
        return self.loop_starts.data[state] - 1

    def ignores_wide_chars(self, state: Int) -> cython.bint:
        """Whether every character outside ASCII leads the state to itself."""
        parser: Parser = self.parser
        partitions: Partitions = parser.lexemes.partitions
        at: Int
        for at in range(
            parser.states.starts.data[state] + 1, parser.states.starts.data[state + 1], 3
        ):
            lexeme: Int = parser.states.items.data[at]
            if lexeme < 0:
                if 128 <= parser.program.symbols.data[~lexeme] < 256:
                    return False
            elif lexeme & 3 == PENDING:
                return False
            else:
                partition: Int = parser.lexemes.automaton.partition(lexeme >> 2)
                if partitions.run_at(partition, 128) != partitions.run_at(partition, 0x10FFFF):
                    return False
        return parser.read(state, u8(_WIDE_CHAR), 0, 2) == state

    def goes_on(self, node: Int, state: Int) -> cython.bint:
        """Whether the state allows the rest of any token below a node."""
        trie: Trie = self.trie
        first: Int = trie.links.data[4 * node + 3]
        child: Int
        for child in range(first, first + trie.child_count(node)):
            target: Int = self.parser.step(state, trie.shapes.data[child] & 255)
            is_token: cython.bint = trie.links.data[4 * child + 1] > trie.links.data[4 * child]
            if target and (is_token or self.goes_on(child, target)):
                return True
        return False

    def bytes_used(self) -> Long:
        return 4 * (self.runs.capacity + self.loop_starts.capacity + self.loops.capacity)
