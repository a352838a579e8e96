"""Narrows a mask to the tokens after which the text can be finished in the tokens that are left.

A state's cost is the length of a plan: a short completion in the fewest tokens. Every state along a
plan is given the cost of the rest of it, so a state that fits the budget always has a token that
leads to another which fits. With no budget, the same serves a vocabulary that `Spelling` cannot
settle: a state is kept only if some tokens finish it.
"""

from typing import Any

import cython

from tokenseam.errors import LimitError

if not cython.compiled:
    from tokenseam.automata.terms import FAR
    from tokenseam.constraints.engine.bitsets import remove_tokens
    from tokenseam.constraints.engine.completions import Completions
    from tokenseam.constraints.engine.masks import Masks
    from tokenseam.constraints.engine.parser import FRESH, Parser
    from tokenseam.constraints.engine.successors import Successors
    from tokenseam.constraints.engine.trie import Trie
    from tokenseam.native import U32, Int, IntVector, Long

MAX_SEARCH = 20_000


class Lookahead:
    """One matcher's and its forks'. `room` is the tokens left after the next one, or FAR."""

    def __init__(self, masks: Masks) -> None:
        self.masks = masks
        self.parser: Parser = masks.parser
        if masks.completions is None:
            masks.completions = Completions(self.parser)
        self.completions: Completions = masks.completions
        self.verifies = self.parser.program.needs_verifying
        self.costs: dict[int, int] = {}

    def fill(self, state: Int, room: Int, out: U32) -> cython.bint:
        """Writes the mask, and says whether the budget took any token out of it."""
        self.masks.fill(state, out)
        following = self.following(state)
        # Plans lower one another's costs, so all are made before any is judged.
        doubtful = [target for target in following if not self.admits(state, target, room)]
        refused = {target for target in doubtful if not self.admits(state, target, room)}
        if not refused:
            return False
        successors: Successors = self.masks.successors
        successors.find(state)
        tokens: IntVector = IntVector()
        at: Int
        for at in range(0, successors.runs.size, 3):
            if successors.runs.data[at] in refused:
                successors.add_tokens_of(at, tokens)
        remove_tokens(out, tokens.data, tokens.size)
        return not self.verifies or any([self.is_finishable(target) for target in refused])  # noqa: C419

    def admits(self, state: Int, target: Int, room: Int) -> cython.bint:
        if self.verifies and not self.is_finishable(target):
            return False
        if room == FAR or (not self.verifies and self.completions.length(target) <= room):
            return True
        if self.cost(target, room) <= room:
            return True
        # A deadline can leave a state past its budget; the text then ends as soon as it can.
        return room + 1 < self.cost(state, FAR) == self.cost(target, FAR) + 1

    def following(self, state: Int) -> list:  # type: ignore[type-arg]
        """The distinct states that the allowed tokens lead to."""
        if state not in self.completions.followers:
            successors: Successors = self.masks.successors
            successors.find(state)
            seen: IntVector = IntVector(self.parser.states.count)
            distinct = self.completions.followers[state] = []
            at: Int
            for at in range(0, successors.runs.size, 3):
                if not seen.data[successors.runs.data[at]]:
                    seen.data[successors.runs.data[at]] = True
                    distinct.append(successors.runs.data[at])
        return self.completions.followers[state]

    def is_finishable(self, start: Int) -> cython.bint:
        """Searches depth first, the shortest completion first. The way found is the plan."""
        known = self.completions.finishable
        plans = self.completions.plans
        if start in known:
            return known[start]
        came_from = {start: 0}
        waiting = [start]
        while waiting:
            state = waiting.pop()
            if known.get(state) or self.plan(state) is not None:
                known[state] = True
                while earlier := came_from[state]:
                    known[earlier] = True
                    plans[earlier] = [self.token_between(earlier, state), *plans[state]]
                    state = earlier
                return True
            following = self.following(state)
            ranked = [(self.completions.length(target), target) for target in following]
            for _, target in sorted(ranked, reverse=True):
                if target not in came_from and known.get(target, True):
                    came_from[target] = state
                    waiting.append(target)
            if len(came_from) > MAX_SEARCH:
                raise LimitError(
                    f"telling whether this vocabulary can finish the text takes more than "
                    f"{MAX_SEARCH:,} states; use a tokenizer with byte fallback"
                )
        known.update(dict.fromkeys(came_from, False))
        return False

    def token_between(self, state: Int, target: Int) -> Int:
        """A token that leads from a state to one of those `following` it."""
        successors: Successors = self.masks.successors
        successors.find(state)
        run: Int = 0
        while successors.runs.data[run] != target:
            run += 3
        tokens: IntVector = IntVector()
        successors.add_tokens_of(run, tokens)
        return tokens.data[0]

    def cost(self, state: Int, room: Int) -> Long:
        """How many tokens are known to finish the text; FAR may stand for more than `room`."""
        known: Long = self.costs.get(state, FAR)
        length: Long = self.completions.length(state)
        if known < FAR or length > cython.cast(Long, room) * self.masks.text.longest:
            return known
        plan = self.plan(state)
        if plan is None:
            return FAR
        left: Int = len(plan)
        self.costs[state] = left
        along: Int = state
        for token in plan:
            along = self.parser.take(along, token)
            left -= 1
            if self.costs.get(along, FAR) <= left:
                break
            self.costs[along] = left
        return len(plan)

    def plan(self, state: Int) -> Any:
        """Tokens that finish the text, or None if the short completion has none."""
        plans = self.completions.plans
        if state not in plans:
            found = None
            if self.completions.length(state) < FAR:
                symbols = self.completions.symbols(state)
                ways = [symbols]
                if self.parser.flags(state) & FRESH and symbols and symbols[0] < 256:
                    ways = [[0x20, *symbols]] + ([] if symbols[0] == 0x20 else ways)
                for way in ways:
                    tokens = self.fewest_tokens(way)
                    if tokens is not None and (found is None or len(tokens) < len(found)):
                        found = tokens
            plans[state] = found
        return plans[state]

    def fewest_tokens(self, symbols: list) -> Any:  # type: ignore[type-arg]
        trie: Trie = self.masks.trie
        size: Int = len(symbols)
        # From each place: how many tokens reach the end, the first of them, and where that stops.
        best: IntVector = IntVector()
        best.grow(3 * size, FAR)
        best.grow(3, 0)
        start: Int
        for start in range(size - 1, -1, -1):
            node: Int = 0
            stop: Int = start
            while node >= 0 and stop < size:
                symbol: Int = symbols[stop]
                stop += 1
                token: Int = symbol - 256 if stop == start + 1 else -1
                node = trie.child(node, symbol) if symbol < 256 else -1
                if node >= 0 and trie.links.data[4 * node + 1] > trie.links.data[4 * node]:
                    token = trie.tokens.data[trie.links.data[4 * node]]
                if token >= 0 and best.data[3 * stop] + 1 < best.data[3 * start]:
                    best.data[3 * start] = best.data[3 * stop] + 1
                    best.data[3 * start + 1] = token
                    best.data[3 * start + 2] = stop
        if best.data[0] == FAR:
            return None
        tokens = []
        start = 0
        while start < size:
            tokens.append(best.data[3 * start + 1])
            start = best.data[3 * start + 2]
        return tokens
