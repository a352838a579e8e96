"""Reads GBNF, the grammar syntax of llama.cpp. A rule ends where the next `name ::=` begins."""

import re
from typing import Final

from tokenseam.automata import charsets
from tokenseam.automata import expression as regular
from tokenseam.constraints import form
from tokenseam.constraints.form import Node
from tokenseam.constraints.grammars.reader import END, Reader

_WORD: Final = re.compile(
    r"""(?: \s++ | \#[^\r\n]*+ )*+
    ( [A-Za-z0-9_-]++ | ::= | "(?:[^"\\]++|\\.)*+" | \[(?:[^\]\\]++|\\.)*+\] | <[^>\n]{1,1000}+>
    | ["\[](?=.)  .*+ | . | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_CLOSED: Final = re.compile(r'"(?:[^"\\]++|\\.)*+"|\[(?:[^\]\\]++|\\.)*+\]', re.DOTALL)
_CHAR: Final = re.compile(
    r"\\x[0-9a-fA-F]{0,2}|\\u[0-9a-fA-F]{0,4}|\\U[0-9a-fA-F]{0,8}|\\?.", re.DOTALL
)
_ESCAPES: Final = {"t": "\t", "r": "\r", "n": "\n"} | {char: char for char in '\\"[]-'}


def _is_name(word: str) -> bool:
    return word.isascii() and (word[:1].isalnum() or word[:1] in ("_", "-"))


class GbnfReader(Reader):
    def __init__(self, source: str) -> None:
        super().__init__(source, _WORD)
        # The node of each rule, string and class, by its spelling.
        self.nodes: dict[str, Node] = {".": form.lexeme(regular.ANY_CHAR)}
        self.first_uses: dict[str, int] = {}

    def read(self, start: str) -> Node:
        defined: dict[str, None] = {}
        while self.words[self.at] != END:
            name = self.words[self.at]
            if not _is_name(name):
                raise self.unexpected("the next item or rule" if defined else "a rule's name")
            if self.words[self.at + 1] == ":":
                raise self.error(
                    'expected ::=; for a Lark grammar, pass syntax="lark"', self.at + 1
                )
            if name in defined:
                raise self.error(f"{name} is defined twice; join the two with |", self.at)
            defined[name] = None
            rule = self.nodes.setdefault(name, form.rule(name))
            self.at += 1
            self.expect("::=")
            rule.define(self.alternatives())
        for name, at in self.first_uses.items():
            if name not in defined:
                raise self.undefined(name, at, list(defined))
        if start not in defined:
            raise self.no_start(start, list(defined))
        return self.nodes[start]

    def atom(self) -> Node | None:
        word = self.words[self.at]
        if self.words[self.at + 1] == "::=" and _is_name(word):
            return None
        node = self.nodes.get(word)
        if node is None:
            if word == "(":
                return self.group(")")
            if word == "!":
                return self.other_tokens()
            if word.startswith("<") and len(word) > 1:
                return self.tokens()
            if word.startswith(('"', "[")):
                if not _CLOSED.fullmatch(word):
                    raise self.error(f"this {word[0]} is never closed", self.at)
                node = self.string(word) if word[0] == '"' else self.char_class(word)
            elif _is_name(word):
                node = form.rule(word)
                self.first_uses[word] = self.at
            else:
                return None
            self.nodes[word] = node
        self.at += 1
        return node

    def counts(self) -> tuple[int, int] | None:
        return self.braced_counts() if self.words[self.at] == "{" else None

    def string(self, word: str) -> Node:
        text = "".join(self.unescaped(_CHAR.findall(word)[1:-1], 1)) if "\\" in word else word[1:-1]
        return form.literal(self.checked_text(text))

    def char_class(self, word: str) -> Node:
        opening = 2 if word.startswith("[^") else 1
        spellings = _CHAR.findall(word)[opening:-1]
        chars = self.unescaped(spellings, opening)
        ranges = []
        at = 0
        while at < len(chars):
            last = at + 2 if at + 2 < len(chars) and spellings[at + 1] == "-" else at
            if chars[last] < chars[at]:
                offset = opening + len("".join(spellings[:at]))
                raise self.error("this range runs backwards; swap its ends", self.at, offset)
            ranges.append((ord(chars[at]), ord(chars[last])))
            at = last + 1
        members = charsets.from_ranges(ranges)
        return form.lexeme(regular.chars(charsets.complement(members) if opening == 2 else members))

    def unescaped(self, spellings: list[str], offset: int) -> list[str]:
        chars = []
        for spelling in spellings:
            if len(spelling) == 1:
                chars.append(spelling)
            elif spelling[1] in "xuU":
                chars.append(self.coded_char(spelling, offset))
            elif spelling[1] in _ESCAPES:
                chars.append(_ESCAPES[spelling[1]])
            else:
                problem = f"GBNF has no escape {spelling}; write \\\\ for a backslash"
                raise self.error(problem, self.at, offset)
            offset += len(spelling)
        return chars
