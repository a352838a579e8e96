"""What the Lark and GBNF readers share: words, errors, alternatives, repeats and tokens."""

import re
from difflib import get_close_matches
from itertools import islice
from typing import Final

from tokenseam.automata import expression as regular
from tokenseam.constraints import form
from tokenseam.constraints.form import Node
from tokenseam.errors import ConstraintError, Error, LimitError

MAX_NESTING: Final = 200
MAX_COUNT: Final = 2**30 - 1
MAX_TOKEN_IDS: Final = 10_000

END: Final = ""
_REPEATS: Final = {"*": (0, -1), "+": (1, -1), "?": (0, 1)}
_TOKEN_IDS: Final = re.compile(r"<\[(?:[0-9]{1,9}(?:-[0-9]{1,9})?(?:, *|(?=\])))+\]>")
_LINE_END: Final = re.compile(r"\r\n?|\n")
_SURROGATE: Final = re.compile("[\ud800-\udfff]")


class Reader:
    """A cursor in the words of a source. A place is a word's index until an error needs more."""

    def __init__(self, source: str, splitter: re.Pattern[str]) -> None:
        """Group 1 of `splitter` is a word; it matches everywhere, and is empty at the end."""
        self.source = source.removeprefix("\ufeff")
        self.splitter = splitter
        self.words: list[str] = [*splitter.findall(self.source), END, END]
        self.at = 0
        self.depth = 0

    def error(
        self, problem: str, at: int, offset: int = 0, kind: type[Error] = ConstraintError
    ) -> Error:
        """An error at word `at`, or `offset` characters into it."""
        word = next(islice(self.splitter.finditer(self.source), at, None), None)
        index = word.start(1) + offset if word else len(self.source)
        lines = _LINE_END.split(self.source[:index])
        return kind(f"line {len(lines)}, column {len(lines[-1]) + 1} of the grammar: {problem}")

    def unexpected(self, wanted: str) -> Error:
        word = self.words[self.at]
        if word in ('"', "/", "<"):
            return self.error(f"this {word} is never closed", self.at)
        found = {END: "the end", "\n": "the end of the line"}.get(word) or ascii(word[:40])
        hint = "; write fixed text in double quotes" if word == "'" else ""
        return self.error(f"expected {wanted}, found {found}{hint}", self.at)

    def undefined(self, name: str, at: int, known: list[str]) -> Error:
        close = get_close_matches(name, known[:1000], 1)
        hint = f"did you mean {close[0]}?" if close else "define it, or put it in quotes"
        return self.error(f"{name} is not defined; {hint}", at)

    def no_start(self, start: str, known: list[str]) -> Error:
        hint = f", or pass start={known[0]!r}" if known else ""
        return ConstraintError(f"the grammar has no rule named {start}; add one{hint}")

    def take(self, word: str) -> bool:
        if self.words[self.at] != word:
            return False
        self.at += 1
        return True

    def expect(self, word: str) -> None:
        if not self.take(word):
            raise self.unexpected(word)

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            problem = f"nested more than {MAX_NESTING} deep; move some of it into a rule"
            raise self.error(problem, self.at, 0, LimitError)

    def atom(self) -> Node | None:
        """Reads one item without its repeats. None where a sequence ends."""
        raise NotImplementedError

    def counts(self) -> tuple[int, int] | None:
        """Reads a repeat in the syntax's own notation, if there is one."""
        raise NotImplementedError

    def alternatives(self) -> Node:
        branches = []
        items: list[Node] = []
        while True:
            item = self.atom()
            if item is not None:
                items.append(self.repeated(item))
                continue
            branches.append(form.sequence_of(tuple(items)))
            if not self.take("|"):
                return form.either_of(tuple(branches))
            items = []

    def group(self, closer: str) -> Node:
        opening = self.at
        self.deepen()
        self.at += 1
        body = self.alternatives()
        self.depth -= 1
        if self.words[self.at] in (END, "\n") or self.words[self.at + 1] == "::=":
            raise self.error(f"this {self.words[opening]} is never closed", opening)
        self.expect(closer)
        return body

    def repeated(self, item: Node) -> Node:
        depth = self.depth
        while True:
            start = self.at
            counts = _REPEATS.get(self.words[start])
            if counts is not None:
                self.at += 1
            elif (counts := self.counts()) is None:
                self.depth = depth
                return item
            low, high = counts
            if 0 <= high < low:
                raise self.error("the least count is above the greatest; swap them", start)
            self.deepen()
            item = form.repeat(item, low, high)

    def braced_counts(self) -> tuple[int, int]:
        self.expect("{")
        low = high = 0 if self.words[self.at] == "," else self.count()
        if self.take(","):
            high = -1 if self.words[self.at] == "}" else self.count()
        self.expect("}")
        return low, high

    def count(self) -> int:
        word = self.words[self.at]
        if not (word.isascii() and word.isdigit()):
            raise self.unexpected("a count")
        if len(word) > 10 or int(word) > MAX_COUNT:
            raise self.error(f"a count may be {MAX_COUNT:,} at most", self.at, 0, LimitError)
        self.at += 1
        return int(word)

    def checked_text(self, text: str) -> str:
        """The value of the word at the cursor, if UTF-8 can hold it."""
        if not text.isascii() and _SURROGATE.search(text):
            problem = "a surrogate is no character; write the character itself, or \\UXXXXXXXX"
            raise self.error(problem, self.at)
        return text

    def coded_char(self, escape: str, offset: int) -> str:
        """The character of a \\x, \\u or \\U escape in the word at the cursor."""
        width = {"x": 2, "u": 4, "U": 8}[escape[1]]
        if len(escape) != width + 2 or int(escape[2:], 16) > 0x10FFFF:
            problem = f"{escape[:2]} needs {width} hex digits that name a character"
            raise self.error(problem, self.at, offset)
        return chr(int(escape[2:], 16))

    def token_names(self) -> list[str | int]:
        """Reads `<spelling>` or `<[1,5-9]>`."""
        word = self.checked_text(self.words[self.at])
        names: list[str | int] = []
        if not word.startswith("<["):
            names.append(word)
        elif not _TOKEN_IDS.fullmatch(word):
            raise self.error("write token ids as <[7]> or <[7,10-12]>", self.at)
        else:
            for span in word[2:-2].replace(",", " ").split():
                ends = span.split("-")
                first, last = int(ends[0]), int(ends[-1])
                if not first <= last < first + MAX_TOKEN_IDS - len(names):
                    problem = f"ranges of ids run upwards, and hold {MAX_TOKEN_IDS:,} at most"
                    raise self.error(problem, self.at)
                names.extend(range(first, last + 1))
        self.at += 1
        return names

    def tokens(self) -> Node:
        return form.either_of(tuple([form.token(name) for name in self.token_names()]))

    def other_tokens(self) -> Node:
        """Reads `!<token>*`: free text, and markers but for those named."""
        start = self.at
        self.at += 1
        if not self.words[self.at].startswith("<"):
            raise self.unexpected("a token such as <think>")
        marker = form.any_marker(tuple(self.token_names()))
        if self.words[self.at] not in ("*", "+"):
            problem = "a negated token needs * or + after it, since text is not counted in tokens"
            raise self.error(problem, start)
        return form.either(form.lexeme(regular.repeat(regular.ANY_CHAR, 1)), marker)
