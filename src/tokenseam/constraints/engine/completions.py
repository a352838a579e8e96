"""A short way to finish the text from any state, as symbols.

Lexemes, nodes and items each remember the first step of their way and its length in all, so that
the states of one text share nearly all of the work.
"""

import json
from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any

import cython

from tokenseam.errors import LimitError

if not cython.compiled:
    from tokenseam.automata.derivatives import Automaton
    from tokenseam.automata.lexemes import DONE, PENDING, QUOTE, QUOTED, Lexemes, state_of
    from tokenseam.automata.terms import FAR, NOTHING
    from tokenseam.constraints.engine.parser import COMPLETE, Parser
    from tokenseam.constraints.engine.program import (
        EITHER,
        LEAF,
        PRODUCTIVE,
        REPEAT,
        RULE,
        SEQUENCE,
        Program,
    )
    from tokenseam.native import I32, Int, Long

MAX_SEARCH = 300_000


def _shortest(start: Any, steps: Callable[[Any], Any], paths: dict[Any, Any]) -> int:
    """The length from `start` to a place in `paths`, by A*; the way found joins `paths`.

    `steps` gives (length, a lower bound on the length after it, label, place). `paths` holds
    (length to the end, label, next place).
    """
    came_from = {}
    heap = [(0, 0, 0, start, None, None)]
    pushed = 0
    while start not in paths:
        if not heap:
            return FAR
        _, behind, _, place, label, before = heappop(heap)
        if place in came_from:
            continue
        came_from[place] = (behind, label, before)
        if place in paths:
            total = paths[place][0] - behind
            while before is not None:
                behind, earlier_label, earlier = came_from[before]
                paths[before] = (total + behind, label, place)
                place, label, before = before, earlier_label, earlier
            break
        for length, bound, label, target in steps(place):
            pushed += 1
            ahead = paths[target][0] if target in paths else bound
            # Lengths so far are negated, so that the longest goes first among equals.
            heappush(heap, (length - behind + ahead, behind - length, pushed, target, label, place))
        if len(came_from) > MAX_SEARCH:
            raise LimitError(
                f"finding a way to finish the text takes more than {MAX_SEARCH:,} states; "
                "simplify the constraint"
            )
    return min(paths[start][0], FAR)


class Completions:
    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        self.program: Program = parser.program
        self.lexemes: Lexemes = parser.lexemes
        self.lexeme_paths: dict[Any, Any] = {DONE: (0, None, None)}
        self.item_paths: dict[Any, Any] = {None: (0, None, None)}
        self.state_paths: dict[int, tuple[int, int]] = {}
        # What `Lookahead` has worked out, by state.
        self.finishable: dict[int, bool] = {}
        self.followers: dict[int, list[int]] = {}
        self.plans: dict[int, Any] = {}
        self.measure_nodes()

    def length(self, state: Int) -> Long:
        return self.best_thread(state)[0]  # type: ignore[no-any-return]

    def symbols(self, state: Int) -> list:  # type: ignore[type-arg]
        out: list[int] = []
        at: Int = self.best_thread(state)[1]
        if at >= 0:
            items: I32 = self.parser.states.items.data
            item = items[at + 1], items[at + 2]
            self.add_lexeme(items[at], out)
            while item is not None:
                _, (node, count), item = self.item_paths[item]
                for _ in range(count if count and self.lengths[node] else 0):
                    self.add_node(node, out)
        return out

    def best_thread(self, state: Int) -> tuple:  # type: ignore[type-arg]
        """The length to the end, and where the thread that takes it stands; -1 for none."""
        if state not in self.state_paths:
            parser: Parser = self.parser
            best = (0 if parser.flags(state) & COMPLETE else FAR, -1)
            at: Int
            for at in range(
                parser.states.starts.data[state] + 1, parser.states.starts.data[state + 1], 3
            ):
                if best[0]:
                    item = parser.states.items.data[at + 1], parser.states.items.data[at + 2]
                    length = self.lexeme_length(parser.states.items.data[at])
                    length += _shortest(item, self.item_steps, self.item_paths)
                    best = min(best, (length, at))
            self.state_paths[state] = best
        return self.state_paths[state]

    def lexeme_length(self, lexeme: Int) -> Long:
        if lexeme >= 0:
            return _shortest(lexeme, self.lexeme_steps, self.lexeme_paths)
        symbols: I32 = self.program.symbols.data
        at: Int = ~lexeme
        if symbols[at] >= 256 + self.parser.text.size:
            return FAR  # a deadline cannot be chosen
        while symbols[at] >= 0:
            at += 1
        return at - ~lexeme

    def lexeme_steps(self, lexeme: Int) -> list[Any]:
        automaton: Automaton = self.lexemes.automaton
        term: Int = lexeme >> 2
        mode: Int = lexeme & 3
        target: Int
        steps: list[Any] = []
        if mode == PENDING:
            # One way on is enough, and there are thousands.
            for byte in (*b"nt", *range(256)):
                target = self.lexemes.step(lexeme, byte)
                if target and (not steps or target & 3 != PENDING):
                    steps.append((1, 0, bytes([byte]), target))
            return steps
        if automaton.is_nullable(term):
            return [(1, 0, bytes([QUOTE]), DONE) if mode == QUOTED else (0, 0, b"", DONE)]
        partition: Int = automaton.partition(term)
        for cell in range(automaton.partitions.cell_count(partition)):
            target = automaton.step_cell(term, cell)
            if target != NOTHING:
                char = chr(automaton.partitions.sample(partition, cell))
                if mode == QUOTED:
                    char = json.dumps(char, ensure_ascii=not self.program.arena.plain.spells(char))
                data = char[1:-1].encode() if mode == QUOTED else char.encode()
                bound = automaton.terms.least.data[target] + (mode == QUOTED)
                # Guessing that the rest is as wide keeps the search straight.
                steps.append((len(data), len(data) * bound, data, state_of(target, mode)))
        return steps

    def add_lexeme(self, lexeme: Int, out: list) -> Int:  # type: ignore[type-arg]
        while lexeme < 0 and self.program.symbols.data[~lexeme] >= 0:
            out.append(self.program.symbols.data[~lexeme])
            lexeme -= 1
        while lexeme > 0 and lexeme != DONE:
            _, data, lexeme = self.lexeme_paths[lexeme]
            out.extend(data)
        return 0

    def measure_nodes(self) -> Int:
        """Finds each node's shortest text, and the child that gives it, by relaxation."""
        program: Program = self.program
        count: Int = len(program.nodes)
        self.lengths = [FAR] * count
        self.choices: list[Any] = [None] * count
        table: I32 = program.table.data
        index: Int
        for index in range(count):
            if table[4 * index] == LEAF and table[4 * index + 1] & PRODUCTIVE:
                self.lengths[index] = self.lexeme_length(program.leaf_state(index))
        changed = True
        while changed:
            changed = False
            for index in range(count - 1, -1, -1):
                kind: Int = table[4 * index]
                if kind == LEAF or not table[4 * index + 1] & PRODUCTIVE:
                    continue
                first: Int = table[4 * index + 2]
                parts = [program.children.data[first + at] for at in range(table[4 * index + 3])]
                lengths = [self.lengths[part] for part in parts]
                length = min(lengths) if kind == EITHER else sum(lengths)
                if kind == REPEAT:
                    length *= program.bound(index, False)
                if length < self.lengths[index]:
                    self.lengths[index] = length
                    self.choices[index] = (
                        [parts[lengths.index(length)]] if kind == EITHER else parts
                    )
                    changed = True
        return 0

    def add_node(self, root: Int, out: list) -> Int:  # type: ignore[type-arg]
        waiting = [root]
        while waiting:
            node: Int = waiting.pop()
            kind: Int = self.program.table.data[4 * node]
            if self.lengths[node] == 0:
                continue
            if kind == LEAF:
                self.add_lexeme(self.program.leaf_state(node), out)
            else:
                count: Int = self.program.bound(node, False) if kind == REPEAT else 1
                waiting += self.choices[node][::-1] * count
        return 0

    def item_steps(self, item: tuple[int, int]) -> list[Any]:
        """Each step is labelled with a node and how many times it is passed."""
        parser: Parser = self.parser
        position: Int = item[0]
        origin: Int = item[1]
        if position == 0:
            return [(0, 0, (0, 0), None)]
        table: I32 = self.program.table.data
        node: Int = parser.positions.data[position]
        count: Int = parser.positions.data[position + 1]
        rest: Int = parser.positions.data[position + 2]
        if table[4 * node] == RULE:
            return [
                (0, 0, (0, 0), (parser.callers.data[at + 1], parser.callers.data[at + 2]))
                for at in range(
                    parser.sets.data[3 * origin + 1], parser.sets.data[3 * origin + 2], 3
                )
                if parser.callers.data[at] == node
            ]
        is_sequence = table[4 * node] == SEQUENCE
        child: Int = self.program.children.data[table[4 * node + 2] + (count if is_sequence else 0)]
        times = 1 if is_sequence else max(0, self.program.bound(node, False) - count)
        if is_sequence and count + 1 < table[4 * node + 3]:
            rest = parser.position(node, count + 1, rest)
        return [(times * self.lengths[child], 0, (child, times), (rest, origin))]

    def bytes_used(self) -> Long:
        entries = len(self.lexeme_paths) + len(self.item_paths) + len(self.state_paths)
        return 200 * (entries + len(self.lengths)) + 1000 * (len(self.plans) + len(self.followers))
