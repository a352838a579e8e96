"""Lark's terminals as regular expressions, and the ones that a grammar can import."""

from functools import cache
from typing import Final

from tokenseam.automata import dialects, language, lookaround, syntax
from tokenseam.automata import expression as regular
from tokenseam.automata.expression import Expression, Operator
from tokenseam.constraints import form
from tokenseam.constraints.form import Node
from tokenseam.constraints.grammars import neighbours
from tokenseam.constraints.grammars.neighbours import MAX_TESTS, NO_TEST, Test
from tokenseam.constraints.grammars.padding import Padding

MAX_DEPTH: Final = 400
MAX_SIZE: Final = 2_000_000

_EXPONENT: Final = "[eE][+-]?[0-9]+"
_DECIMAL: Final = r"(?:[0-9]+\.[0-9]*|\.[0-9]+)"
_FLOAT: Final = f"(?:[0-9]+{_EXPONENT}|{_DECIMAL}(?:{_EXPONENT})?)"
_NUMBER: Final = rf"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:{_EXPONENT})?"
LIBRARY: Final = {
    "common.DIGIT": "[0-9]",
    "common.HEXDIGIT": "[0-9a-fA-F]",
    "common.INT": "[0-9]+",
    "common.SIGNED_INT": "[+-]?[0-9]+",
    "common.DECIMAL": _DECIMAL,
    "common._EXP": _EXPONENT,
    "common.FLOAT": _FLOAT,
    "common.SIGNED_FLOAT": f"[+-]?{_FLOAT}",
    "common.NUMBER": _NUMBER,
    "common.SIGNED_NUMBER": f"[+-]?{_NUMBER}",
    "common._STRING_INNER": ".*?",
    "common._STRING_ESC_INNER": r"(?:[^\\\n]|\\.)*?",
    "common.ESCAPED_STRING": r'"(?:[^"\\\n]|\\.)*"',
    "common.LCASE_LETTER": "[a-z]",
    "common.UCASE_LETTER": "[A-Z]",
    "common.LETTER": "[a-zA-Z]",
    "common.WORD": "[a-zA-Z]+",
    "common.CNAME": "[_a-zA-Z][_a-zA-Z0-9]*",
    "common.WS_INLINE": r"[ \t]+",
    "common.WS": r"[ \t\f\r\n]+",
    "common.CR": r"\r",
    "common.LF": r"\n",
    "common.NEWLINE": r"(?:\r?\n)+",
    "common.SH_COMMENT": "#.*",
    "common.CPP_COMMENT": "//.*",
    "common.C_COMMENT": r"/\*(?:[^*]|\*+[^*/])*\*+/",
    "common.SQL_COMMENT": "--.*",
    "unicode.WS_INLINE": r"[ \t\xa0]+",
    "unicode.WS": r"[ \t\xa0\f\r\n]+",
}


@cache
def imported(path: str) -> Node:
    return form.lexeme(syntax.parse_fragment(LIBRARY[path]))


class TerminalError(Exception):
    """The reader adds the place."""


class _Traits:
    def __init__(self, expression: Expression, parts: "list[_Traits]") -> None:
        self.depth = 1
        self.size = 1
        self.is_lazy = expression.lazy
        self.looks = expression.operator in (Operator.AHEAD, Operator.BEHIND)
        for part in parts:
            self.depth = max(self.depth, part.depth + 1)
            self.size += part.size
            self.is_lazy |= part.is_lazy
            self.looks |= part.looks


class Terminals:
    """Joins the pieces of terminals. A piece keeps its anchors and priority until `finished`."""

    def __init__(self) -> None:
        self.joined: dict[Node, Expression] = {}
        self.traits: dict[Expression, _Traits] = {}
        # The node of each test of a neighbouring character, before terminals and after them.
        self.tests: tuple[dict[Test, Node], dict[Test, Node]] = {}, {}

    def join(self, node: Node) -> Expression:
        """The terminals that `node` names have been joined already."""
        if node in self.joined:
            return self.joined[node]
        if node.kind == form.LITERAL:
            return syntax.fixed(node.value)
        if node.kind == form.LEXEME:
            piece: Expression = node.value
            return piece
        parts = [self.join(part) for part in node.parts]
        if node.kind == form.SEQUENCE:
            return regular.sequence(*parts)
        if node.kind == form.REPEAT:
            return regular.repeat(parts[0], node.low, node.high)
        return regular.either(*parts)

    def define(self, terminal: Node) -> None:
        self.joined[terminal] = expression = self.join(terminal.parts[0])
        traits = self.measure(expression)
        if traits.depth > MAX_DEPTH or traits.size > MAX_SIZE:
            raise TerminalError("this terminal is too large once its names are expanded; use rules")

    def measure(self, expression: Expression) -> _Traits:
        if expression not in self.traits:
            parts = [self.measure(part) for part in expression.parts]
            self.traits[expression] = _Traits(expression, parts)
        return self.traits[expression]

    def leaf(self, expression: Expression, padding: Padding) -> Node:
        """A terminal as rules use it."""
        traits = self.measure(expression)
        if traits.is_lazy or not traits.looks:
            return padding.padded(form.lexeme(self.finished(expression)))
        branches = []
        for tail, before in neighbours.peeled(expression, 0):
            for text, after in neighbours.peeled(tail, -1):
                text = self.finished(text)
                if not before == after == NO_TEST and language.matches(text, ""):
                    raise TerminalError("a terminal that tests its neighbour must not be empty")
                tests = self.test_node(before, 0), self.test_node(after, -1)
                branches.append(padding.padded(form.lexeme(text), *tests))
        return form.either(*branches)

    def test_node(self, test: Test, edge: int) -> Node:
        if test == NO_TEST:
            return form.EMPTY
        node = self.tests[edge].setdefault(test, form.rule())
        if len(self.tests[edge]) > MAX_TESTS:
            raise TerminalError(
                f"terminals test their neighbours against more than {MAX_TESTS} different classes;"
                " use fewer"
            )
        return node

    def without_tests(self, root: Node) -> Node:
        root = neighbours.resolved(root, self.tests[-1], -1, set(self.tests[0].values()))
        return neighbours.resolved(root, self.tests[0], 0, set())

    def finished(self, expression: Expression) -> Expression:
        """The texts that Lark takes for the terminal: with a lazy repeat, the first match alone."""
        if expression.operator is Operator.EITHER:
            return syntax.any_of([self.finished(part) for part in expression.parts])
        traits = self.measure(expression)
        if traits.looks and lookaround.looks_outside(expression):
            raise TerminalError(
                "this terminal looks outside itself, which works for one character only (\\b,"
                " (?![a-z])), and not if it is lazy or ignored; put the condition in a rule."
                " A terminal needs no ^ or $ to match in full"
            )
        if traits.is_lazy:
            first = lookaround.first_match(expression)
            if first is None:
                raise TerminalError(
                    'this terminal\'s lazy repeat is too intricate; write /"[^"]*"/ for /".*?"/'
                )
            expression = first
        elif not traits.looks:
            return expression
        return lookaround.whole_match(expression, dialects.PYTHON)
