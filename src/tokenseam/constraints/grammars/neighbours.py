"""Terminals that test the character beside them, as `/select\\b/` and `/0(?![1-9])/` do.

A lexeme sees only its own text, so the test is peeled off and left in the grammar as a node of no
width. `resolved` then removes those nodes. It reads the grammar in one direction, and makes a copy
of each part for each test that may be pending when the part is entered and when it is left. The
first text after a pending test is narrowed to the characters that pass.

An edge is 0 for tests of the character before, and -1 for tests of the character after.
"""

from typing import Final, NamedTuple

from tokenseam.automata import charsets, language
from tokenseam.automata import expression as regular
from tokenseam.automata.expression import ALL_CHARS, ANY_TEXT, CharSet, Expression, Operator
from tokenseam.constraints import form
from tokenseam.constraints.form import Node

MAX_TESTS: Final = 6  # at each edge; the grammar grows with the cube of their number


class Test(NamedTuple):
    chars: CharSet
    passes_with_none: bool  # at the start or end of the text


NO_TEST: Final = Test(ALL_CHARS, True)


def peeled(node: Expression, edge: int) -> list[tuple[Expression, Test]]:
    """Alternatives that make up `node`, each without its one-character tests at an edge."""
    if node.operator is (Operator.AHEAD if edge else Operator.BEHIND):
        test = _as_test(node.parts[0], edge)
        return [(regular.EMPTY, test)] if test else [(node, NO_TEST)]
    found: list[tuple[Expression, Test]] = []
    if node.operator is Operator.EITHER:
        found = [one for part in node.parts for one in peeled(part, edge)]
    elif node.operator is Operator.REPEAT and node.high == 1:
        found = [*peeled(node.parts[0], edge), (regular.EMPTY, NO_TEST)]
    elif node.operator is Operator.SEQUENCE and node.parts:
        inner = node.parts[:-1] if edge else node.parts[1:]
        for outer, test in peeled(node.parts[edge], edge):
            found.append((regular.sequence(*_in_order(inner, (outer,), edge)), test))
    return [(node, NO_TEST)] if all(test == NO_TEST for _, test in found) else found


def _in_order(
    inner: tuple[Expression, ...], outer: tuple[Expression, ...], edge: int
) -> tuple[Expression, ...]:
    return inner + outer if edge else outer + inner


def _as_test(text: Expression, edge: int) -> Test | None:
    """What a look-around asks of all the text on its side, if one character decides that."""
    if text is regular.EMPTY:
        return Test((), True)
    if text.operator is Operator.SEQUENCE and len(text.parts) == 2:
        near, far = text.parts if edge else reversed(text.parts)
        is_test = near.operator is Operator.CHARS and far is ANY_TEXT
        return Test(near.chars, False) if is_test else None
    is_optional = text.operator is Operator.REPEAT and text.high == 1
    if not (is_optional or text.operator is Operator.COMPLEMENT):
        return None
    test = _as_test(text.parts[0], edge)
    if test is None:
        return None
    if is_optional:
        return Test(test.chars, True)
    return Test(charsets.complement(test.chars), not test.passes_with_none)


def narrowed(node: Expression, chars: CharSet, edge: int) -> Expression:
    """The matches whose character nearest to a test at `edge` of some other text is in a set."""
    if node.operator is Operator.CHARS:
        return regular.chars(charsets.intersection(node.chars, chars))
    if node.operator is Operator.EITHER:
        return regular.either(*[narrowed(part, chars, edge) for part in node.parts])
    texts = regular.sequence(*_in_order((regular.chars(chars),), (ANY_TEXT,), edge))
    matches = regular.both(node, texts)
    return regular.NOTHING if language.is_empty(matches) else matches


def resolved(root: Node, tests: dict[Test, Node], edge: int, kept: set[Node]) -> Node:
    """The grammar without the nodes of `tests`. Those in `kept` are the other edge's."""
    if not tests:
        return root
    copier = _Copier(tests, edge, kept)
    copies = copier.copies(root, NO_TEST)
    while copier.undefined:
        rule, pending = copier.undefined.pop()
        bodies = copier.copies(rule.parts[0], pending)
        for left, copy in copier.copies(rule, pending).items():
            copy.define(bodies.get(left, form.NOTHING))
    return _rule(form.either(*[copy for left, copy in copies.items() if left.passes_with_none]))


def _rule(body: Node) -> Node:
    return form.rule("part").define(body)


class _Copier:
    def __init__(self, tests: dict[Test, Node], edge: int, kept: set[Node]) -> None:
        self.tests = {node: test for test, node in tests.items()}
        self.edge = edge
        self.kept = kept
        self.made: dict[tuple[Node, Test], dict[Test, Node]] = {}
        self.repeats: dict[tuple[Node, int, int], Node] = {}
        self.undefined: list[tuple[Node, Test]] = []

    def copies(self, node: Node, pending: Test) -> dict[Test, Node]:
        """A copy for each test that may be left pending."""
        if (node, pending) not in self.made:
            found = self.new_copies(node, pending).items()
            self.made[node, pending] = {left: one for left, one in found if one is not form.NOTHING}
        return self.made[node, pending]

    def new_copies(self, node: Node, pending: Test) -> dict[Test, Node]:
        if node in self.tests:
            return {self.tests[node]: form.EMPTY}  # Its terminal has just cleared `pending`.
        if node in self.kept:
            return {pending: node}
        if node.kind == form.RULE:
            self.undefined.append((node, pending))
            return {left: form.rule(node.value) for left in (NO_TEST, *self.tests.values())}
        if node.kind == form.REPEAT:
            return self.copies(self.unrolled(node.parts[0], node.low, node.high), pending)
        if node.kind == form.EITHER:
            return _gathered(
                [one for part in node.parts for one in self.copies(part, pending).items()]
            )
        if node.kind == form.SEQUENCE:
            return self.chained(node.parts if self.edge else node.parts[::-1], pending)
        if pending == NO_TEST:
            return {NO_TEST: node}
        if node.kind == form.LITERAL:
            passes = charsets.contains(pending.chars, ord(node.value[-1 - self.edge]))
            return {NO_TEST: node} if passes else {}
        if node.kind != form.LEXEME:
            return {NO_TEST: node} if pending.passes_with_none else {}
        return {
            NO_TEST: form.lexeme(narrowed(node.value, pending.chars, self.edge)),
            pending: form.EMPTY if language.matches(node.value, "") else form.NOTHING,
        }

    def chained(self, parts: tuple[Node, ...], pending: Test) -> dict[Test, Node]:
        so_far = {pending: form.EMPTY}
        for at, part in enumerate(parts):
            found = []
            for middle, done in so_far.items():
                copies = self.copies(part, middle)
                # As a rule, it is walked once, and the tree stays shallow.
                if done.parts and (len(copies) > 1 or at % 4 == 3):
                    done = _rule(done)
                for left, copy in copies.items():
                    pair = (done, copy) if self.edge else (copy, done)
                    found.append((left, form.sequence_of(pair)))
            so_far = _gathered(found)
        return so_far

    def unrolled(self, body: Node, low: int, high: int) -> Node:
        """A repeat as rules. Counts are halved, so there are few."""
        key = body, low, high
        if key in self.repeats:
            return self.repeats[key]
        self.repeats[key] = rule = form.rule("repeat")
        if high == 1:
            return rule.define(body if low else form.optional(body))
        if high < 0 and not low:
            return rule.define(form.optional(form.sequence(body, rule)))
        if high < 0:
            halves = (low, low), (0, high)
        else:
            halves = (low // 2, high // 2), (low - low // 2, high - high // 2)
        return rule.define(form.sequence(*[self.unrolled(body, *half) for half in halves]))


def _gathered(found: list[tuple[Test, Node]]) -> dict[Test, Node]:
    branches: dict[Test, list[Node]] = {}
    for left, node in found:
        branches.setdefault(left, []).append(node)
    return {left: form.either(*nodes) for left, nodes in branches.items()}
