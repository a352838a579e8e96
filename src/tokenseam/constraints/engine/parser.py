"""An Earley parser whose states are interned, so that a state is an integer.

A *position* is what is left to do in a rule: a node, how far into it, and the position after it.
Position 0 is the end of the text. An *item* is a position and an origin: the Earley set in which
its rule was called, which lists the callers to go back to. A *thread* is a lexeme's state and the
item that follows that lexeme. A *state* is some flags and all the live threads; state 0 is dead.

Sets are interned by their kernels, the items whose lexemes have just ended, so a loop comes back
to states that it has seen. For that to hold through calls too, sets with the same callers are one
origin. A call in tail position is a jump, which makes right recursion a loop too. Only productive
nodes are entered, so every thread can be finished.
"""

import cython

from tokenseam.vocabulary import Kind

if not cython.compiled:
    from tokenseam.automata.lexemes import DONE, Lexemes
    from tokenseam.automata.tables import Interner, TripleMap
    from tokenseam.automata.terms import FAR
    from tokenseam.constraints.engine.program import (
        EITHER,
        LEAF,
        NULLABLE,
        PRODUCTIVE,
        REPEAT,
        RULE,
        SEQUENCE,
        SHARED,
        Program,
    )
    from tokenseam.constraints.engine.tokens import TextTokens
    from tokenseam.native import I32, U8, Int, IntVector, Long

COMPLETE = 1
FRESH = 2  # at the start of a text, where one space is the dummy and is dropped
FINISHED = 4  # an end token has been taken

_POSITION = cython.declare(Int, 5)  # node, count, rest; the stamp and origin of its last resuming
_RESUME = cython.declare(Int, -1)  # in place of a node: go on from the position
_STEP = cython.declare(Int, -1)  # in place of a node in `memo`, which also holds the positions


class Parser:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.lexemes: Lexemes = program.lexemes
        self.text: TextTokens = program.arena.text
        self.states = Interner(1024)
        self.kernels = Interner(512)
        self.sets = IntVector(768)  # for each set: its state, and the range of its callers
        self.callers = IntVector()  # each a rule and an item
        self.contexts = Interner(16)  # the callers of sets, with -1 for the set itself
        self.origins = IntVector()  # for each context, the first set that had it
        self.positions = IntVector(2048)
        self.positions.grow(_POSITION, 0)
        # Most nodes are met in one context alone, which has a slot; the maps take the others.
        self.first_positions = IntVector(program.children.size)  # by the edge to the next child
        self.entered = IntVector(3 * len(program.nodes))  # by node: a stamp, the rest, the origin
        self.memo = TripleMap(256)
        self.marks = TripleMap(64)  # what the closure with the present `stamp` has done
        self.stamp = 0
        self.members = TripleMap(4)  # the threads of a long `following`, in the present `round`
        self.round = 0
        self.stack = IntVector(64)
        self.closure = IntVector(64)
        self.kernel = IntVector()
        self.current = IntVector(64)
        self.following = IntVector(64)
        self.current.push(0)
        self.store()
        self.finished = self.with_flags(0, COMPLETE | FINISHED)
        self.start = self.set_of_kernel()

    def flags(self, state: Int) -> Int:
        return self.states.items.data[self.states.starts.data[state]]

    def position(self, node: Int, count: Int, rest: Int) -> Int:
        table: I32 = self.program.table.data
        edge: Int = table[4 * node + 2] + count
        has_slot: cython.bint = table[4 * node] == SEQUENCE
        position: Int = self.first_positions.data[edge] if has_slot else -1
        if position > 0 and self.positions.data[position + 2] == rest:
            return position
        is_first: cython.bint = position == 0
        position = -1 if is_first else self.memo.get(node, count, rest)
        if position < 0:
            position = self.positions.grow(_POSITION, 0)
            self.positions.data[position] = node
            self.positions.data[position + 1] = count
            self.positions.data[position + 2] = rest
            if is_first:
                self.first_positions.data[edge] = position
            else:
                self.memo.put(node, count, rest, position)
        return position

    def was_entered(self, node: Int, rest: Int, origin: Int) -> cython.bint:
        """Whether the present closure has been here before. From now on it has."""
        entered: I32 = self.entered.data
        if entered[3 * node] != self.stamp:
            entered[3 * node] = self.stamp
            entered[3 * node + 1] = rest
            entered[3 * node + 2] = origin
            return False
        if entered[3 * node + 1] == rest and entered[3 * node + 2] == origin:
            return True
        return self.marks.put(node, rest, origin, self.stamp) == self.stamp

    def was_resumed(self, position: Int, origin: Int) -> cython.bint:
        positions: I32 = self.positions.data
        return positions[position + 3] == self.stamp and (
            positions[position + 4] == origin
            or self.marks.get(_RESUME, position, origin) == self.stamp
        )

    def start_round(self) -> Int:
        """Empties `kernel`, and forgets the `members`."""
        self.kernel.size = 0
        self.round += 1
        if _is_crowded(self.members):
            self.members = TripleMap(self.members.mask + 1)
        return 0

    def set_of_kernel(self) -> Int:
        """The state of the set that `kernel` leads to. The empty kernel is the start."""
        number: Int = self.kernels.intern(self.kernel.data, 0, self.kernel.size)
        if 3 * number == self.sets.size:
            self.sets.grow(3, -1)
        if self.sets.data[3 * number] < 0:
            self.close(number)
        return self.sets.data[3 * number]

    def close(self, number: Int) -> Int:
        stack: IntVector = self.stack
        stack.size = 0
        self.stamp += 1
        if _is_crowded(self.marks):
            self.marks = TripleMap(self.marks.mask + 1)
        self.closure.data[0] = 0
        self.closure.size = 1
        self.sets.data[3 * number + 1] = self.callers.size
        at: Int
        for at in range(0, self.kernel.size, 2):
            self.plan(_RESUME, self.kernel.data[at], self.kernel.data[at + 1])
        if number == 0:
            self.plan(0, 0, 0)
        while stack.size:
            stack.size -= 3
            at = stack.size
            if stack.data[at] == _RESUME:
                self.resume(stack.data[at + 1], stack.data[at + 2], number)
            else:
                self.enter(stack.data[at], stack.data[at + 1], stack.data[at + 2], number)
        if self.callers.size > self.sets.data[3 * number + 1]:
            self.share_origin(number)
        self.sets.data[3 * number + 2] = self.callers.size
        self.sets.data[3 * number] = self.states.intern(self.closure.data, 0, self.closure.size)
        return 0

    def share_origin(self, number: Int) -> Int:
        """Lets an earlier set with the same callers stand for this one in the closure."""
        first: Int = self.sets.data[3 * number + 1]
        _replace_origins(self.callers, first, number, -1)
        context: Int = self.contexts.intern(self.callers.data, first, self.callers.size)
        if context == self.origins.size:
            self.origins.push(number)
            return _replace_origins(self.callers, first, -1, number)
        self.callers.size = first
        return _replace_origins(self.closure, 1, number, self.origins.data[context])

    def plan(self, node: Int, rest: Int, origin: Int) -> Int:
        if node == _RESUME or self.program.table.data[4 * node + 1] & PRODUCTIVE:
            _push_three(self.stack, node, rest, origin)
        return 0

    def enter(self, node: Int, rest: Int, origin: Int, number: Int) -> Int:
        """Starts on a node, with position `rest` to follow it, while closing set `number`."""
        table: I32 = self.program.table.data
        children: I32 = self.program.children.data
        kind: Int = table[4 * node]
        flags: Int = table[4 * node + 1]
        first: Int = table[4 * node + 2]
        count: Int = table[4 * node + 3]
        at: Int
        if flags & SHARED and self.was_entered(node, rest, origin):
            return 0
        if kind == LEAF:
            lexeme: Int = self.program.leaf_state(node)
            if lexeme != DONE:
                _push_three(self.closure, lexeme, rest, origin)
            if flags & NULLABLE:
                self.plan(_RESUME, rest, origin)
        elif kind == EITHER:
            for at in range(first, first + count):
                self.plan(children[at], rest, origin)
        elif kind == SEQUENCE:
            if count > 1:
                rest = self.position(node, 1, rest)
            self.plan(children[first] if count else _RESUME, rest, origin)
        elif kind == REPEAT:
            self.plan(_RESUME, self.position(node, 0, rest), origin)
        elif rest == 0 or table[4 * self.positions.data[rest]] == RULE:
            self.plan(children[first], rest, origin)
        else:
            _push_three(self.callers, node, rest, origin)
            if self.marks.put(node, -1, 0, self.stamp) != self.stamp:
                self.plan(children[first], self.position(node, 0, 0), number)
            if flags & NULLABLE:
                self.plan(_RESUME, rest, origin)
        return 0

    def resume(self, position: Int, origin: Int, number: Int) -> Int:
        if position == 0:
            self.closure.data[0] = COMPLETE
            return 0
        if self.was_resumed(position, origin):
            return 0
        if self.positions.data[position + 3] == self.stamp:
            self.marks.put(_RESUME, position, origin, self.stamp)
        else:
            self.positions.data[position + 3] = self.stamp
            self.positions.data[position + 4] = origin
        table: I32 = self.program.table.data
        node: Int = self.positions.data[position]
        count: Int = self.positions.data[position + 1]
        rest: Int = self.positions.data[position + 2]
        first: Int = table[4 * node + 2]
        at: Int
        if table[4 * node] == SEQUENCE:
            if count + 1 < table[4 * node + 3]:
                rest = self.position(node, count + 1, rest)
            self.plan(self.program.children.data[first + count], rest, origin)
        elif table[4 * node] == REPEAT:
            body: Int = self.program.children.data[first]
            low: Int = self.program.bound(node, False)
            high: Int = self.program.bound(node, True)
            if table[4 * body + 1] & NULLABLE:
                # Empty rounds fill any count, and add nothing to a round that starts here too.
                low = 0
                earlier: Int = self.memo.get(node, count - 1, rest)
                if earlier > 0 and self.was_resumed(earlier, origin):
                    return 0
            if count >= low:
                self.plan(_RESUME, rest, origin)
            count = count + 1 if high < FAR else min(count + 1, low)
            self.plan(body, rest if count == high else self.position(node, count, rest), origin)
        elif origin != number:
            # The callers of a rule that matched no text went on when they called it.
            for at in range(self.sets.data[3 * origin + 1], self.sets.data[3 * origin + 2], 3):
                if self.callers.data[at] == node:
                    self.plan(_RESUME, self.callers.data[at + 1], self.callers.data[at + 2])
        return 0

    def load(self, state: Int) -> Int:
        starts: I32 = self.states.starts.data
        self.current.size = 0
        return self.current.extend(self.states.items.data, starts[state], starts[state + 1])

    def store(self) -> Int:
        return self.states.intern(self.current.data, 0, self.current.size)

    def feed(self, symbol: Int) -> cython.bint:
        """Moves the `current` threads on by one symbol, and says whether any way is left."""
        current: IntVector = self.current
        if current.data[0] & FRESH and symbol == 0x20:
            current.data[0] &= ~FRESH
            return True
        following: IntVector = self.following
        following.data[0] = 0
        following.size = 1
        self.start_round()
        at: Int
        for at in range(1, current.size, 3):
            lexeme: Int = current.data[at]
            ended: cython.bint
            if lexeme < 0:
                if self.program.symbols.data[~lexeme] != symbol:
                    continue
                lexeme -= 1
                ended = self.program.symbols.data[~lexeme] < 0
                if ended:
                    lexeme = DONE
            else:
                lexeme = self.lexemes.step(lexeme, symbol) if symbol < 256 else 0
                ended = self.lexemes.accepts(lexeme)
            if lexeme not in (0, DONE):
                self.follow(lexeme, current.data[at + 1], current.data[at + 2])
            if ended:
                self.add_to_kernel(current.data[at + 1], current.data[at + 2])
        if self.kernel.size:
            state: Int = self.set_of_kernel()
            first: Int = self.states.starts.data[state]
            stop: Int = self.states.starts.data[state + 1]
            items: I32 = self.states.items.data
            following.data[0] = items[first]
            if following.size == 1:
                following.extend(items, first + 1, stop)
            else:
                for at in range(first + 1, stop, 3):
                    self.follow(items[at], items[at + 1], items[at + 2])
        self.current = following
        self.following = current
        return following.size > 1 or following.data[0] != 0

    def add_to_kernel(self, position: Int, origin: Int) -> Int:
        """Unless it is there. In `members`, an item stands as a thread with no lexeme."""
        kernel: IntVector = self.kernel
        at: Int
        if kernel.size < 64:
            for at in range(0, kernel.size, 2):
                if kernel.data[at] == position and kernel.data[at + 1] == origin:
                    return 0
        else:
            if kernel.size == 64:
                for at in range(0, kernel.size, 2):
                    self.members.put(0, kernel.data[at], kernel.data[at + 1], self.round)
            if self.members.put(0, position, origin, self.round) == self.round:
                return 0
        kernel.push(position)
        return kernel.push(origin)

    def follow(self, lexeme: Int, position: Int, origin: Int) -> Int:
        """Adds a thread to `following`, unless it is there."""
        following: IntVector = self.following
        threads: I32 = following.data
        at: Int
        if following.size < 48:
            for at in range(1, following.size, 3):
                if (
                    threads[at] == lexeme
                    and threads[at + 1] == position
                    and threads[at + 2] == origin
                ):
                    return 0
        else:
            if following.size < 51:
                for at in range(1, following.size, 3):
                    self.members.put(threads[at], threads[at + 1], threads[at + 2], self.round)
            if self.members.put(lexeme, position, origin, self.round) == self.round:
                return 0
        return _push_three(following, lexeme, position, origin)

    def step(self, state: Int, symbol: Int) -> Int:
        target: Int = self.memo.get(_STEP, state, symbol)
        if target < 0:
            self.load(state)
            target = self.store() if self.feed(symbol) else 0
            self.memo.put(_STEP, state, symbol, target)
        return target

    def read(self, state: Int, data: U8, start: Int, stop: Int) -> Int:
        """The state after some bytes."""
        at: Int
        self.load(state)
        for at in range(start, stop):
            if not self.feed(data[at]):
                return 0
        return self.store()

    def take(self, state: Int, token: Int) -> Int:
        """The state after a token of the vocabulary."""
        text: TextTokens = self.text
        if text.is_text[token]:
            return self.read(state, text.data, text.offsets[token], text.offsets[token + 1])
        if token in text.vocabulary.eos_ids:
            return self.finished if self.flags(state) & COMPLETE else 0
        target: Int = self.step(state, 256 + token)
        if target and text.vocabulary.kinds[token] == Kind.CONTROL:
            return self.with_flags(target, self.flags(state) & FRESH)
        return target

    def with_flags(self, state: Int, flags: Int) -> Int:
        self.load(state)
        self.current.data[0] |= flags
        return self.store()

    def only_symbol(self, state: Int) -> Int:
        """The symbol that must come next, or -1 if there is a choice."""
        found: Int = -1
        at: Int
        if self.flags(state) & COMPLETE:
            return -1
        for at in range(self.states.starts.data[state] + 1, self.states.starts.data[state + 1], 3):
            lexeme: Int = self.states.items.data[at]
            symbol: Int = (
                self.program.symbols.data[~lexeme] if lexeme < 0 else self.lexemes.only_byte(lexeme)
            )
            if symbol == -1 or symbol >= 256 + self.text.size:
                continue
            if symbol == -2 or found not in (-1, symbol):
                return -1
            found = symbol
        return found

    def bytes_used(self) -> Long:
        tables: Long = self.states.bytes_used() + self.kernels.bytes_used()
        tables += self.contexts.bytes_used() + 4 * self.origins.capacity
        tables += self.memo.bytes_used() + self.marks.bytes_used() + self.members.bytes_used()
        vectors: Long = self.sets.capacity + self.callers.capacity + self.positions.capacity
        vectors += self.first_positions.capacity + self.entered.capacity
        return tables + 4 * vectors + self.program.bytes_used()


@cython.cfunc
@cython.inline
def _push_three(vector: IntVector, a: Int, b: Int, c: Int) -> Int:
    if vector.size + 3 > vector.capacity:
        vector.reserve(vector.size + 3)
    vector.data[vector.size] = a
    vector.data[vector.size + 1] = b
    vector.data[vector.size + 2] = c
    vector.size += 3
    return 0


@cython.cfunc
@cython.inline
def _is_crowded(stale: TripleMap) -> cython.bint:
    """Whether a map of one round's work is better emptied than left to grow."""
    return stale.count > 1000 and 4 * stale.count > stale.mask


@cython.cfunc
def _replace_origins(triples: IntVector, first: Int, old: Int, new: Int) -> Int:
    at: Int
    for at in range(first + 2, triples.size, 3):
        if triples.data[at] == old:
            triples.data[at] = new
    return 0
