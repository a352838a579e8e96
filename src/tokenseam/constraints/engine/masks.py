"""The masks of one grammar's states, put together from shared passages.

A token is allowed if it stays inside the lexeme of some thread, or leaves it with a remainder that
the state after that lexeme allows in turn. A state's mask is remembered as a recipe: the number of
passages, the number of ids, the passages, the ids. A recipe that would be longer than the mask is
-1 and the number of a finished mask.
"""

from typing import Any

import cython

if not cython.compiled:
    from tokenseam.automata.tables import TripleMap
    from tokenseam.constraints.engine.arena import Arena
    from tokenseam.constraints.engine.bitsets import (
        add_tokens,
        add_words,
        clear_words,
        remove_words,
    )
    from tokenseam.constraints.engine.parser import COMPLETE, FRESH, Parser
    from tokenseam.constraints.engine.passages import Passages
    from tokenseam.constraints.engine.program import Program
    from tokenseam.constraints.engine.successors import Successors
    from tokenseam.constraints.engine.tokens import TextTokens
    from tokenseam.constraints.engine.trie import Trie
    from tokenseam.constraints.form import Node
    from tokenseam.native import I32, U32, Int, IntVector, Long, u32

_FEW_IDS = cython.declare(Int, 24)  # copied into a recipe, where more are pointed at
_FEW_VISITS = cython.declare(Int, 48)  # not worth checking for repeats
# An ambiguous grammar can cut a token into lexemes in very many ways. Past this many visits, one
# walk of the whole trie, byte by byte, is the cheaper way.
_MAX_VISITS = cython.declare(Int, 20_000)
_FEW_CHILDREN = cython.declare(Int, 6)  # quicker to try than to look a passage up
_FEW_EXITS = cython.declare(Int, 4)  # not worth grouping


class Masks:
    def __init__(self, arena: Arena, root: Node) -> None:
        self.parser: Parser = Parser(Program(arena, root))
        self.passages: Passages = arena.passages
        self.trie: Trie = arena.passages.trie
        self.text: TextTokens = arena.text
        self.successors: Successors = Successors(self.parser, self.trie)
        self.end_tokens = arena.end_tokens
        self.recipe_starts = IntVector(1024)  # by state
        self.recipes = IntVector(8192)
        self.wholes: list[bytearray] = []
        self.records = IntVector()
        self.ids = IntVector(256)
        self.path_starts = IntVector(512)  # by a literal's offset
        self.paths = IntVector(512)  # each the last node, where the ids stop, and the ids
        # Each a node, an item, the next exit at that node or 0, and whether one came before it.
        self.exits = IntVector(128)
        self.last_exits = TripleMap(16)  # by node; it may be stale
        self.visits = 0
        self.visited = TripleMap(4)
        self.completions: Any = None  # made when a matcher first needs them

    def fill(self, state: Int, out: U32) -> Int:
        """Writes `text.words` words."""
        starts: IntVector = self.recipe_starts
        if 2 * state >= starts.size:
            starts.grow(2 * self.parser.states.count - starts.size, -1)
        if starts.data[2 * state] < 0:
            starts.data[2 * state] = self.recipe(state, 0)
        self.write(starts.data[2 * state], out, True)
        flags: Int = self.parser.flags(state)
        if flags & FRESH:
            remove_words(out, u32(self.text.spaced), self.text.words)
            space: Int = self.trie.child(0, 0x20)
            if space >= 0:
                if starts.data[2 * state + 1] < 0:
                    starts.data[2 * state + 1] = self.recipe(state, space)
                self.write(starts.data[2 * state + 1], out, False)
        if flags & COMPLETE:
            add_tokens(out, self.end_tokens.data, 0, self.end_tokens.size)
        return 0

    def write(self, recipe: Int, out: U32, first: cython.bint) -> Int:
        recipes: I32 = self.recipes.data
        ids: Int = recipe + 2 + recipes[recipe]
        at: Int
        if recipes[recipe] <= 0:
            if first:
                clear_words(out, 0, self.text.words)
            if recipes[recipe] < 0:
                return add_words(out, u32(self.wholes[recipes[recipe + 1]]), self.text.words)
        for at in range(recipe + 2, ids):
            self.passages.write(recipes[at], out, first and at == recipe + 2)
        return add_tokens(out, recipes, ids, ids + recipes[recipe + 1])

    def recipe(self, state: Int, node: Int) -> Int:
        """For the tokens at and below a node, which is the root or a dummy space."""
        if self.visited.count:
            self.visited = TripleMap(4)
        self.records.size = self.ids.size = self.exits.size = self.visits = 0
        self.trie.add_own_tokens(node, self.ids)
        self.visit(node, state)
        if self.visits > _MAX_VISITS:
            self.records.size = self.ids.size = 0
            self.successors.find(state)
            run: Int
            for run in range(0, self.successors.runs.size, 3):
                self.successors.add_tokens_of(run, self.ids)
        recipe: Int = self.recipes.grow(2, self.records.size)
        self.recipes.data[recipe + 1] = self.ids.size
        self.recipes.extend(self.records.data, 0, self.records.size)
        self.recipes.extend(self.ids.data, 0, self.ids.size)
        if self.recipes.size - recipe > max(self.text.words, _FEW_VISITS):
            whole = bytearray(4 * self.text.words)
            self.write(recipe, u32(whole), True)
            self.recipes.size = recipe + 2
            self.recipes.data[recipe] = -1
            self.recipes.data[recipe + 1] = len(self.wholes)
            self.wholes.append(whole)
        return recipe

    def visit(self, node: Int, state: Int) -> Int:
        """Gathers the tokens below a node whose rest the state allows."""
        parser: Parser = self.parser
        passages: Passages = self.passages
        if self.visits > _FEW_VISITS and (
            self.visits > _MAX_VISITS or self.visited.put(node, state, 0, 0) == 0
        ):
            return 0
        self.visits += 1
        at: Int = parser.states.starts.data[state] + 1
        stop: Int = parser.states.starts.data[state + 1]
        exit_at: Int
        first: Int = self.exits.size
        while at < stop:
            lexeme: Int = parser.states.items.data[at]
            position: Int = parser.states.items.data[at + 1]
            origin: Int = parser.states.items.data[at + 2]
            at += 3
            if lexeme < 0:
                self.visit_literal(node, ~lexeme, position, origin)
                continue
            if self.visits > _FEW_VISITS and not self.may_enter(node, lexeme):
                continue
            record: Int = passages.find(lexeme, node, position != 0)
            records: I32 = passages.records.data
            ids: Int = record + 4 + records[record + 2]
            if records[record] < 0 and records[record + 3] <= _FEW_IDS:
                self.ids.extend(records, ids, ids + records[record + 3])
            else:
                self.records.push(record)
                if records[record] >= 0:
                    # A whole set goes first, where it is copied and saves clearing the mask.
                    self.records.data[self.records.size - 1] = self.records.data[0]
                    self.records.data[0] = record
            for exit_at in range(record + 4, ids):
                self.add_exit(records[exit_at], position, origin)
        return self.visit_exits(first) if self.exits.size > first else 0

    def add_exit(self, node: Int, position: Int, origin: Int) -> Int:
        exits: IntVector = self.exits
        at: Int = exits.size
        if at + 5 > exits.capacity:
            exits.reserve(at + 5)
        exits.data[at] = node
        exits.data[at + 1] = position
        exits.data[at + 2] = origin
        exits.data[at + 3] = exits.data[at + 4] = 0
        exits.size += 5
        return 0

    def visit_exits(self, first: Int) -> Int:
        """Threads that leave at one node go on as one state: a name may end dozens of rules."""
        parser: Parser = self.parser
        exits: IntVector = self.exits
        stop: Int = exits.size
        at: Int
        if stop - first > 5 * _FEW_EXITS:
            for at in range(first, stop, 5):
                before: Int = self.last_exits.put(exits.data[at], 0, 0, at)
                if first <= before < at and exits.data[before] == exits.data[at]:
                    exits.data[before + 3] = at
                    exits.data[at + 4] = True
        alone: Int = -1  # the exit that `state` follows, if it is only one
        state: Int = 0
        for at in range(first, stop, 5):
            items: I32 = exits.data
            if items[at + 4]:
                continue
            if not (
                alone >= 0
                and not items[at + 3]
                and items[at + 1] == items[alone + 1]
                and items[at + 2] == items[alone + 2]
            ):
                parser.start_round()
                member: Int = at
                while member >= 0:
                    parser.add_to_kernel(items[member + 1], items[member + 2])
                    member = items[member + 3] or -1
                state = parser.set_of_kernel()
                alone = -1 if items[at + 3] else at
            self.visit(items[at], state)
        exits.size = first
        return 0

    def may_enter(self, node: Int, lexeme: Int) -> cython.bint:
        """False if it is quick to see that no token below a node goes into a lexeme."""
        count: Int = self.trie.child_count(node)
        if count > _FEW_CHILDREN:
            return True
        first: Int = self.trie.links.data[4 * node + 3]
        child: Int
        for child in range(first, first + count):
            if self.passages.step(lexeme, self.trie.shapes.data[child] & 255):
                return True
        return False

    def visit_literal(self, node: Int, offset: Int, position: Int, origin: Int) -> Int:
        symbols: I32 = self.parser.program.symbols.data
        if symbols[offset] >= 256:
            if node == 0 and symbols[offset] < 256 + self.text.size:
                self.ids.push(symbols[offset] - 256)
            return 0
        if node == 0:
            node = self.follow_from_root(offset)
        else:
            node = self.trie.follow(node, symbols, offset, self.ids)
        return self.add_exit(node, position, origin) if position and node >= 0 else 0

    def follow_from_root(self, offset: Int) -> Int:
        """`Trie.follow`, remembered: an optional key is offered after every key before it."""
        symbols: IntVector = self.parser.program.symbols
        paths: IntVector = self.paths
        if offset >= self.path_starts.size:
            self.path_starts.grow(symbols.size - self.path_starts.size, -1)
        start: Int = self.path_starts.data[offset]
        if start < 0:
            start = self.path_starts.data[offset] = paths.grow(2, 0)
            end: Int = self.trie.follow(0, symbols.data, offset, paths)
            paths.data[start] = end
            paths.data[start + 1] = paths.size
        self.ids.extend(paths.data, start + 2, paths.data[start + 1])
        return paths.data[start]

    def bytes_used(self) -> Long:
        vectors: Long = self.recipes.capacity + self.recipe_starts.capacity + self.ids.capacity
        vectors += self.path_starts.capacity + self.paths.capacity
        vectors += len(self.wholes) * self.text.words + self.exits.capacity
        own: Long = 4 * vectors + self.last_exits.bytes_used()
        own += self.parser.bytes_used() + self.successors.bytes_used()
        return own if self.completions is None else own + self.completions.bytes_used()
