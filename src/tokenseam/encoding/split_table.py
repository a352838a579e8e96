# cython: annotation_typing=False, infer_types=True
"""Builds the DFA that finds the matches of a split pattern, as a backtracking engine would.

Characters fall into classes that the pattern cannot tell apart. A state is a list of NFA threads in
order of priority; when one of them matches, those after it are dropped, which is leftmost-first.
A state decides with the next character in view, so it can test one character of look-ahead. That
covers `(?!\\S)`, `$` and possessive repeats of a class. `build` gives None for anything more, for a
pattern that can match no text, and for one that needs too many states.
"""

from array import array
from itertools import accumulate
from mmap import mmap
from operator import xor
from typing import Final

from msgspec import Struct

from tokenseam.automata import charsets
from tokenseam.automata.expression import ANY_TEXT, EMPTY, UNBOUNDED, CharSet, Expression, Operator
from tokenseam.encoding.buffers import zeroed

DEAD: Final = 0
GAP: Final = 1  # in text that no match covers
START: Final = 2

# What the scanner does before it takes a character. Bit 0 cuts; the cut is the doubled position,
# plus the next two bits, less one.
MATCH_ENDED: Final = 1  # one character back
GAP_ENDS: Final = 3
MATCH_ENDS: Final = 5
BACK_UP: Final = 8

_MOST_NODES: Final = 3000
_MOST_STATES: Final = 1000
_MOST_CLASSES: Final = 254
_CODE_POINTS: Final = 0x110000
_MATCH: Final = 0


class SplitTable(Struct, frozen=True):
    """Tables are indexed by state + class, a state being a multiple of `width`."""

    classes: bytearray | mmap  # by code point; class `width - 1` is the end of the text
    width: int
    steps: "array[int]"  # the next state within one match
    accepts: bytes  # whether a match ends before this character
    onward: "array[int]"  # the next state, going on into the next match
    actions: bytes


class _UnsupportedError(Exception):
    pass


def build(pattern: Expression) -> SplitTable | None:
    try:
        return _Builder(pattern).table()
    except _UnsupportedError:
        return None


class _Builder:
    def __init__(self, pattern: Expression) -> None:
        # A node takes a character of a set (True), peeks at one (False), or forks (no set).
        # The end of the text counts as the code point after the last.
        self.nodes: list[tuple[CharSet | None, bool, list[int]]] = [(None, False, [])]
        self.start = self._add(pattern, _MATCH)
        sets = list({members: None for members, _, _ in self.nodes if members is not None})
        self.classes, signatures = _partition(sets)
        self.width = len(signatures)
        masks = {
            members: sum(1 << at for at, inside in enumerate(signatures) if inside >> bit & 1)
            for bit, members in enumerate(sets)
        }
        self.masks = [-1 if members is None else masks[members] for members, _, _ in self.nodes]

    def _node(self, members: CharSet | None, takes: bool, *targets: int) -> int:
        if len(self.nodes) > _MOST_NODES:
            raise _UnsupportedError
        self.nodes.append((members, takes, list(targets)))
        return len(self.nodes) - 1

    def _add(self, node: Expression, then: int) -> int:
        match node.operator:
            case Operator.CHARS:
                return self._node(node.chars, True, then)
            case Operator.WORDS if len(node.words) == 1:
                for char in reversed(node.words[0]):
                    then = self._node((ord(char), ord(char) + 1), True, then)
                return then
            case Operator.SEQUENCE:
                for part in reversed(node.parts):
                    then = self._add(part, then)
                return then
            case Operator.EITHER:
                return self._node(None, False, *[self._add(part, then) for part in node.parts])
            case Operator.REPEAT:
                return self._repeat(node, then, then)
            case Operator.AHEAD:
                return self._node(_next_chars(node.parts[0]), False, then)
            case Operator.ATOMIC if _is_class_repeat(body := node.parts[0]):
                others = charsets.difference((0, _CODE_POINTS + 1), body.parts[0].chars)
                return self._repeat(body, self._node(others, False, then), then)
        raise _UnsupportedError

    def _repeat(self, node: Expression, if_short: int, if_full: int) -> int:
        body, order = node.parts[0], -1 if node.lazy else 1
        if node.high != 1 and _may_be_empty(body):
            raise _UnsupportedError  # Engines differ in what an empty iteration does.
        then = if_full
        if node.high == UNBOUNDED:
            then = self._node(None, False)
            self.nodes[then][2].extend([self._add(body, then), if_short][::order])
        for _ in range(node.high - node.low):
            then = self._node(None, False, *[self._add(body, then), if_short][::order])
        for _ in range(node.low):
            then = self._add(body, then)
        return then

    def _moves(self, threads: tuple[int, ...]) -> tuple[list[tuple[int, int]], int]:
        """(classes, node) of each step in order of priority, and the classes that end a match."""
        moves, matched = [], 0
        seen: dict[int, int] = {}
        stack = [(thread, -1) for thread in reversed(threads)]
        while stack:
            at, alive = stack.pop()
            alive &= ~(matched | seen.get(at, 0))
            seen[at] = seen.get(at, 0) | alive
            alive &= self.masks[at]
            _, takes, targets = self.nodes[at]
            if at == _MATCH:
                matched |= alive
            elif alive and takes:
                moves.append((alive, targets[0]))
            elif alive:
                stack += [(target, alive) for target in reversed(targets)]
        return moves, matched

    def table(self) -> SplitTable:
        width = self.width
        numbers: dict[tuple[int, ...], int] = {(): DEAD}
        states: list[tuple[int, ...]] = [(self.start,)]
        steps, accepts = [DEAD] * START * width, [0] * START * width
        for threads in states:
            moves, matched = self._moves(threads)
            for kind in range(width):
                following = tuple({node: None for alive, node in moves if alive >> kind & 1})
                if following not in numbers:
                    numbers[following] = (START + len(states)) * width
                    states.append(following)
                steps.append(numbers[following])
                accepts.append(matched >> kind & 1)
            if len(states) > _MOST_STATES:
                raise _UnsupportedError
        if any(accepts[START * width : (START + 1) * width]):
            raise _UnsupportedError
        onward, actions = _onward(steps, accepts, width)
        return SplitTable(
            self.classes,
            width,
            array("i", steps),
            bytes(accepts),
            array("i", onward),
            bytes(actions),
        )


def _onward(steps: list[int], accepts: list[int], width: int) -> tuple[list[int], list[int]]:
    """The table that goes on from each match into the next.

    Where a match could have ended one character back, a state also holds the state that the next
    match would be in now. So the last space of an indent needs no backing up.
    """
    first = steps[START * width : (START + 1) * width]
    may_fail = {at - at % width for at, step in enumerate(steps) if not (step or accepts[at])}
    states = [(state, DEAD) for state in range(0, len(steps), width)]
    numbers = {pair: pair[0] for pair in states}
    onward, actions = [], []
    for state, spare in states:
        for kind, fresh in enumerate(first):
            step, accepted = steps[state + kind], accepts[state + kind]
            following, action = step or fresh or GAP * width, 0
            if state == GAP * width:
                action = GAP_ENDS if fresh or kind == width - 1 else 0
            elif step and accepted and fresh and step in may_fail:
                following = numbers.setdefault((step, fresh), len(states) * width)
                if following == len(states) * width:
                    states.append((step, fresh))
            elif not (step or accepted) and steps[spare + kind]:
                following, action = steps[spare + kind], MATCH_ENDED
            elif not step and state != START * width:
                action = MATCH_ENDS if accepted else BACK_UP
            onward.append(following)
            actions.append(action)
    return onward, actions


def _partition(sets: list[CharSet]) -> tuple[bytearray | mmap, list[int]]:
    """The class of each code point, and for each class a bit for each set that holds it."""
    flips = {0: 0, _CODE_POINTS: 0}
    for bit, members in enumerate(sets):
        for bound in members:
            flips[bound] = flips.get(bound, 0) ^ 1 << bit
    bounds = sorted(bound for bound in flips if bound <= _CODE_POINTS)
    signatures = list(accumulate(map(flips.__getitem__, bounds), xor))
    # Class 0 is that of the last, unassigned code points, and takes no memory.
    numbers = {one: at for at, one in enumerate(dict.fromkeys(reversed(signatures[:-1])))}
    if len(numbers) > _MOST_CLASSES:
        raise _UnsupportedError
    fillers = {one: number.to_bytes() for one, number in numbers.items() if number}
    classes = zeroed(_CODE_POINTS, False)
    for start, stop, inside in zip(bounds, bounds[1:], signatures, strict=False):
        if inside in fillers:
            classes[start:stop] = fillers[inside] * (stop - start)
    classes[0xDC80:0xDD00] = classes[0xFFFD:0xFFFE] * 128  # A stray byte splits as U+FFFD does.
    return classes, [*numbers, signatures[-1]]


def _next_chars(rest: Expression) -> CharSet:
    """The characters that may come next, where no others decide whether `rest` matches."""
    if rest is EMPTY:
        return (_CODE_POINTS, _CODE_POINTS + 1)
    if rest.operator is Operator.COMPLEMENT:
        return charsets.difference((0, _CODE_POINTS + 1), _next_chars(rest.parts[0]))
    if rest.operator is Operator.REPEAT and (rest.low, rest.high) == (0, 1):
        return charsets.union(_next_chars(EMPTY), _next_chars(rest.parts[0]))
    if rest.operator is Operator.EITHER:
        return charsets.union(*map(_next_chars, rest.parts))
    if rest.operator is Operator.SEQUENCE and rest.parts[1:] == (ANY_TEXT,):
        return _one_char(rest.parts[0])
    raise _UnsupportedError


def _one_char(node: Expression) -> CharSet:
    if node.operator is Operator.EITHER:
        return charsets.union(*map(_one_char, node.parts))
    if node.operator is not Operator.CHARS:
        raise _UnsupportedError
    return node.chars


def _is_class_repeat(node: Expression) -> bool:
    is_greedy = node.operator is Operator.REPEAT and not node.lazy
    return is_greedy and node.parts[0].operator is Operator.CHARS


def _may_be_empty(node: Expression) -> bool:
    if node.operator in (Operator.CHARS, Operator.WORDS):
        return False
    if node.operator is Operator.EITHER:
        return any(map(_may_be_empty, node.parts))
    if node.operator in (Operator.SEQUENCE, Operator.ATOMIC) or node.low:
        return all(map(_may_be_empty, node.parts))
    return True
