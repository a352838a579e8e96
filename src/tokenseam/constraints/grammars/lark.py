"""Reads the syntax of the Lark parser.

Lark's own loader takes far longer than the rest of compiling, and follows `%import` to any file.
A first pass finds where each definition starts. Bodies are read later, terminals first; a
template's is read once for each list of arguments.
"""

import re
from typing import Final

from tokenseam.automata import charsets, syntax
from tokenseam.automata import expression as regular
from tokenseam.automata.expression import Expression
from tokenseam.automata.scanner import PatternError
from tokenseam.constraints import form
from tokenseam.constraints.form import Node
from tokenseam.constraints.grammars import terminals
from tokenseam.constraints.grammars.padding import Padding
from tokenseam.constraints.grammars.reader import END, Reader
from tokenseam.constraints.grammars.recursion import callees_first
from tokenseam.constraints.grammars.terminals import TerminalError, Terminals
from tokenseam.errors import LimitError

MAX_TEMPLATE_WORDS: Final = 200_000

# A line break is a word, unless the next line that is not blank goes on with `|`. A stray `\"` is
# one too, or each in a string that is never closed would start another search for the end.
_WORD: Final = re.compile(
    r"""(?: [ \t\r]++ | (?://|\#).*+ | \\[ ]*+\n | \n (?:\s++|(?://|\#).*+)*+ (?=\|) )*+
    ( \w++ | "(?:[^"\\\n]++|\\.)*+"i? | \n | /(?:[^/\\]++|\\[\s\S])++/[imslux]*+ | %\w++ | \.\. | ->
    | <[^>\n]{1,1000}+> | \\["/] | . | \Z ) (?: (?<=\n) (?:\s++|(?://|\#).*+)*+ )?""",
    re.VERBOSE,
)
_RULE_NAME: Final = re.compile("_?[a-z][_a-z0-9]*")
_TERMINAL_NAME: Final = re.compile("_?[A-Z][_A-Z0-9]*")
_ESCAPE: Final = re.compile(r"\\(?:x[0-9a-fA-F]{0,2}|u[0-9a-fA-F]{0,4}|U[0-9a-fA-F]{0,8}|.)")
_ESCAPES: Final = {"n": "\n", "f": "\f", "t": "\t", "r": "\r", "\\": "\\", '"': '"'}
_FOREIGN: Final = {
    "%json": "join a json_schema() to the rest with sequence() or either()",
    "%regex": "write a /regex/",
    "%llguidance": "remove it",
}


class _Definition:
    def __init__(self, name: str, at: int, parameters: tuple[str, ...] = ()) -> None:
        self.at = at
        self.parameters = parameters
        self.is_terminal = name.isupper()
        self.node = form.rule(name)
        self.bodies: list[int] = []  # where each starts; `%extend` adds more
        self.imported = form.NOTHING
        self.is_declared = False


class LarkReader(Reader):
    def __init__(self, source: str, max_ignored: int | None) -> None:
        line_end = "\r\n" if "\n" in source else "\r"
        super().__init__(source.replace(line_end, "\n"), _WORD)
        self.max_ignored = max_ignored
        self.definitions: dict[str, _Definition] = {}
        self.changes: list[tuple[str, str, _Definition]] = []  # %override and %extend
        self.ignored: list[int] = []
        self.terminals = Terminals()
        self.padding = Padding([], None)
        self.in_terminal = True
        self.leaves: dict[str, Node] = {}  # a terminal's node in rules, by its spelling
        self.arguments: dict[str, Node] = {}
        self.instances: dict[tuple[Node, ...], Node] = {}
        self.unread: list[tuple[Node, _Definition, tuple[Node, ...]]] = []

    def read(self, start: str) -> Node:
        self.find_definitions()
        self.read_terminals()
        ignored = [self.ignored_terminal(at) for at in self.ignored]
        self.padding = Padding(ignored, self.max_ignored)
        self.in_terminal = False
        rules = {
            name: found
            for name, found in self.definitions.items()
            if not (found.is_terminal or found.parameters or found.is_declared)
        }
        if start not in rules:
            raise self.no_start(start, list(rules))
        for rule in rules.values():
            rule.node.define(self.bodies(rule))
        self.read_instances()
        root = form.rule().define(self.padding.whole(rules[start].node))
        return self.terminals.without_tests(root)

    def find_definitions(self) -> None:
        for word, remedy in _FOREIGN.items():
            if word in self.words:
                raise self.error(f"{word} is not in Lark; {remedy}", self.words.index(word))
        while self.words[self.at] != END:
            word = self.words[self.at]
            if self.take("\n"):
                continue
            if self.take("%import"):
                self.read_import()
            elif self.take("%ignore"):
                self.ignored.append(self.skip_line())
            elif self.take("%declare"):
                while self.words[self.at] not in (END, "\n"):
                    self.add(self.name(), self.at - 1).is_declared = True
            elif self.take("%override") or self.take("%extend"):
                self.changes.append((word, *self.heading()))
            else:
                name, definition = self.heading()
                self.add(name, definition.at, definition.parameters).bodies = definition.bodies
            self.end_line()
        for directive, name, change in self.changes:
            if name not in self.definitions:
                raise self.undefined(name, change.at, list(self.definitions))
            if directive == "%override":
                self.definitions[name] = change
            elif self.definitions[name].parameters != change.parameters:
                raise self.error(f"extend {name} with the parameters that it has", change.at)
            else:
                self.definitions[name].bodies += change.bodies

    def add(self, name: str, at: int, parameters: tuple[str, ...] = ()) -> _Definition:
        if name in self.definitions:
            raise self.error(f"{name} is defined twice; join the two with |, or use %extend", at)
        self.definitions[name] = _Definition(name, at, parameters)
        return self.definitions[name]

    def name(self) -> str:
        word = self.words[self.at]
        if not (_RULE_NAME.fullmatch(word) or _TERMINAL_NAME.fullmatch(word)):
            raise self.unexpected("a rule's name in lower case, or a terminal's in upper case")
        self.at += 1
        return word

    def names(self, closer: str) -> list[str]:
        names = [self.name()]
        while self.take(","):
            names.append(self.name())
        self.expect(closer)
        return names

    def heading(self) -> tuple[str, _Definition]:
        """Modifiers and priorities only shape Lark's tree, so they are passed over."""
        while self.words[self.at] in ("?", "!"):
            self.at += 1
        at = self.at
        name = self.name()
        parameters = self.names("}") if name.islower() and self.take("{") else []
        if self.take("."):
            self.at += self.words[self.at] in ("+", "-")
            self.count()
        if self.words[self.at : self.at + 2] == [":", ":"]:
            raise self.error('expected one colon; for GBNF, pass syntax="gbnf"', self.at)
        self.expect(":")
        definition = _Definition(name, at, tuple(parameters))
        definition.bodies.append(self.skip_line())
        return name, definition

    def skip_line(self) -> int:
        start = self.at
        while self.words[self.at] not in (END, "\n"):
            self.at += 1
        return start

    def end_line(self) -> None:
        if self.words[self.at] not in (END, "\n"):
            raise self.unexpected("the next item, or the end of the line")

    def read_import(self) -> None:
        at = self.at
        path = ["", self.name()] if self.take(".") else [self.name()]
        while self.take("."):
            path.append(self.name())
        if self.take("("):
            wanted = [(".".join([*path, name]), name) for name in self.names(")")]
        else:
            wanted = [(".".join(path), self.name() if self.take("->") else path[-1])]
        for source, name in wanted:
            if path[0] not in ("common", "unicode"):
                problem = "only common and unicode can be imported; paste the definitions in"
                raise self.error(problem, at)
            if source not in terminals.LIBRARY:
                raise self.undefined(source, at, list(terminals.LIBRARY))
            if not name.isupper():
                raise self.error(f"{source} is a terminal, so its name is in upper case", at)
            node = terminals.imported(source)
            if name not in self.definitions or self.definitions[name].imported is not node:
                self.add(name, at).imported = node

    def read_terminals(self) -> None:
        found = {one.node: one for one in self.definitions.values() if one.is_terminal}
        for node, terminal in found.items():
            node.define(self.bodies(terminal))
        order, recursive = callees_first(list(found))
        for node in order:
            if node in recursive:
                problem = f"terminal {node.value} refers to itself; make it a rule, in lower case"
                raise self.error(problem, found[node].at)
        for node in order:
            try:
                self.terminals.define(node)
            except TerminalError as error:
                raise self.error(str(error), found[node].at, 0, LimitError) from None

    def read_instances(self) -> None:
        words = 0
        while self.unread:
            node, template, arguments = self.unread.pop()
            self.arguments = dict(zip(template.parameters, arguments, strict=True))
            node.define(self.bodies(template))
            words += self.at - template.bodies[-1] + sum(map(len, template.parameters))
            if words > MAX_TEMPLATE_WORDS:
                problem = "this template has too many instances; do its arguments grow for ever?"
                raise self.error(problem, template.at, 0, LimitError)

    def bodies(self, definition: _Definition) -> Node:
        return form.either(definition.imported, *[self.body(at) for at in definition.bodies])

    def body(self, at: int) -> Node:
        self.at = at
        body = self.alternatives()
        self.end_line()
        return body

    def counts(self) -> tuple[int, int] | None:
        if not self.take("~"):
            return self.braced_counts() if self.at_braced_counts() else None
        low = self.count()
        return low, self.count() if self.take("..") else low

    def at_braced_counts(self) -> bool:
        """Lark lacks `x{2,3}`, but llguidance has it, and it is no template's arguments."""
        following = self.words[self.at + 1]
        return self.words[self.at] == "{" and (following.isdigit() or following == ",")

    def atom(self) -> Node | None:
        at = self.at
        word = self.words[at]
        if word in self.leaves and self.words[at + 1] != "..":
            self.at += 1
            return self.leaves[word]
        if word == "(":
            return self.group(")")
        if word == "[":
            return form.repeat(self.group("]"), 0, 1)
        if word == "->" and not self.in_terminal:
            self.at += 1
            self.name()
            return None
        if word[:1].isalpha() or word[:1] == "_":
            node = self.reference()
            if not word.isupper():
                return node
        elif len(word) < 2 or word[0] not in '"/<':
            return None
        elif word[0] != "<":
            node = self.string() if word[0] == '"' else self.regex()
        elif self.in_terminal:
            raise self.error("a terminal is text; name the token in a rule", at)
        else:
            node = self.tokens()
        if self.in_terminal:
            return node
        return self.leaves.setdefault("".join(self.words[at : self.at]), self.leaf(node, at))

    def ignored_terminal(self, at: int) -> Expression:
        try:
            return self.terminals.finished(self.terminals.join(self.body(at)))
        except TerminalError as error:
            raise self.error(str(error), at) from None

    def leaf(self, node: Node, at: int) -> Node:
        if node.kind not in (form.LEXEME, form.RULE):
            return self.padding.padded(node)
        try:
            return self.terminals.leaf(self.terminals.join(node), self.padding)
        except TerminalError as error:
            place = self.definitions[node.value].at if node.kind == form.RULE else at
            raise self.error(str(error), place) from None

    def reference(self) -> Node:
        at = self.at
        name = self.name()
        node = self.arguments.get(name)
        if node is not None and (node.kind != form.RULE or node.value not in self.definitions):
            return node
        definition = self.definitions.get(name if node is None else node.value)
        if definition is None:
            if f"common.{name}" in terminals.LIBRARY:
                raise self.error(f"{name} is not defined; add the line %import common.{name}", at)
            raise self.undefined(name, at, list(self.definitions))
        if definition.is_declared:
            raise self.error(f"{name} is only declared, so it has no text; define it", at)
        if self.in_terminal and not definition.is_terminal:
            raise self.error(f"a terminal cannot hold the rule {name}; make it a terminal", at)
        is_applied = not self.at_braced_counts() and self.take("{")
        arguments = self.template_arguments() if is_applied else ()
        if not arguments and self.words[self.at] in (",", "}"):
            return definition.node  # It may be a template, as the argument of another.
        if len(arguments) != len(definition.parameters):
            problem = f"{name} takes {len(definition.parameters)} arguments, not {len(arguments)}"
            raise self.error(problem, at)
        if not arguments:
            return definition.node
        key = (definition.node, *arguments)
        if key not in self.instances:
            self.instances[key] = form.rule(f"{name}{{}}")
            self.unread.append((self.instances[key], definition, arguments))
        return self.instances[key]

    def template_arguments(self) -> tuple[Node, ...]:
        self.deepen()
        arguments: list[Node] = []
        while not arguments or self.take(","):
            argument = None if self.words[self.at] in ("(", "[") else self.atom()
            if argument is None:
                raise self.unexpected("a name, a string or a regex")
            arguments.append(argument)
        self.expect("}")
        self.depth -= 1
        return tuple(arguments)

    def string(self) -> Node:
        at = self.at
        text = self.text()
        if self.take(".."):
            last = self.text()
            if len(text) != 1 or len(last) != 1 or last < text:
                raise self.error('a range runs upwards between two characters, as "a".."z"', at)
            return form.lexeme(regular.chars(charsets.span(ord(text), ord(last))))
        if self.words[at].endswith("i"):
            return form.lexeme(syntax.parse_fragment(re.escape(text), "i"))
        return form.literal(text)

    def text(self) -> str:
        word = self.words[self.at]
        if len(word) < 2 or word[0] != '"':
            raise self.unexpected("a string")
        text = word[1 : word.rindex('"')]
        if "\\" in text:
            text = _ESCAPE.sub(self.unescaped, text)
        self.checked_text(text)
        self.at += 1
        return text

    def unescaped(self, escape: re.Match[str]) -> str:
        letter = escape[0][1]
        if letter in "xuU":
            return self.coded_char(escape[0], escape.start() + 1)
        return _ESCAPES.get(letter, escape[0])

    def regex(self) -> Node:
        pattern, _, flags = self.words[self.at][1:].rpartition("/")
        if "l" in flags:
            raise self.error("the flag l depends on the locale; remove it", self.at)
        if "\n" in pattern and "x" not in flags:
            raise self.error("this / is not closed on its line; only /.../x spans lines", self.at)
        try:
            expression = syntax.parse_fragment(pattern, flags)
        except PatternError as error:
            raise self.error(error.problem, self.at, error.offset + 1) from None
        self.at += 1
        return form.lexeme(expression)
