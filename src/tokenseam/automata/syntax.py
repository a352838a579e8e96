"""One regex parser for four dialects.

"python" and "ecma" describe sets of texts: their trees may lose the order of alternatives, and
hold no `atomic`. "oniguruma" and "rust" are tokenizers' split patterns: their trees keep priority,
laziness, atomic groups and every anchor.
"""

from typing import Final

import cython

from tokenseam.automata import dialects, lookaround, unicode
from tokenseam.automata import expression as regular
from tokenseam.automata.dialects import (
    ASCII,
    DOT_ALL,
    IGNORE_CASE,
    MULTILINE,
    SWAP_GREED,
    UNICODE,
    VERBOSE,
    Dialect,
)
from tokenseam.automata.expression import EMPTY, UNBOUNDED, CharSet, Expression, Operator
from tokenseam.errors import ArgumentError, LimitError

if not cython.compiled:
    from tokenseam.automata import charsets
    from tokenseam.automata.scanner import Char, Scanner

MAX_LENGTH: Final = 1_000_000
MAX_COUNT: Final = 2**30 - 1

_CHARS: Final = Operator.CHARS
_WORDS: Final = Operator.WORDS


def parse(pattern: str, dialect: str = "python", flags: str = "") -> Expression:
    """The texts that the pattern matches in full. `flags` has the letters of inline flags."""
    parser = _Parser(pattern, _checked(pattern, dialect), flags)
    tree = parser.whole()
    if parser.splits or not parser.looks_around:
        return tree
    return lookaround.whole_match(tree, parser.dialect)


def parse_search(pattern: str, dialect: str = "ecma", flags: str = "") -> Expression:
    """The texts that contain a match of the pattern."""
    parser = _Parser(pattern, _checked(pattern, dialect), flags)
    return lookaround.search(parser.whole(), parser.dialect)


def parse_fragment(pattern: str, flags: str = "") -> Expression:
    """A Python pattern as part of a larger one, so with its anchors and its order of priority."""
    parser = _Parser(pattern, _checked(pattern, "python"), flags)
    parser.keeps_order = True
    return parser.whole()


@cython.cfunc
def _checked(pattern: object, dialect: str) -> Dialect:
    if not isinstance(pattern, str):
        raise ArgumentError(f"a regex is a str, not {type(pattern).__name__}")
    if len(pattern) > MAX_LENGTH:
        raise LimitError(
            f"the regex has {len(pattern):,} characters and the limit is {MAX_LENGTH:,};"
            " for a long list of fixed texts, use a choice"
        )
    if dialect not in dialects.DIALECTS:
        raise ArgumentError(f"unknown dialect {dialect!r}; use {', '.join(dialects.DIALECTS)}")
    return dialects.DIALECTS[dialect]


@cython.final
@cython.cclass
class _Parser(Scanner):
    looks_around: cython.bint
    # Order matters to a split pattern, and inside whatever may be an atomic group.
    keeps_order: cython.bint
    # Where the pattern starts, but for flags and comments.
    flags_end: cython.Py_ssize_t
    # The counts that `_counts` read last.
    low: cython.longlong
    high: cython.longlong

    def __init__(self, pattern: str, dialect: Dialect, flags: str) -> None:
        Scanner.__init__(self, pattern, dialect)
        self.looks_around = False
        self.keeps_order = self.splits or _may_be_atomic(pattern)
        self.flags_end = 0
        for letter in list(flags):
            if letter not in dialect.flags:
                raise ArgumentError(f"unknown flag {letter!r}; use {', '.join(dialect.flags)}")
            self.flags |= dialect.flags[letter]

    @cython.cfunc
    def whole(self) -> Expression:
        tree = self._alternatives()
        if self.at < self.size:
            raise self.error("this ) closes nothing; write \\) to match one", self.at)
        return tree

    @cython.cfunc
    def _alternatives(self) -> Expression:
        first = self._sequence()
        if self.peek() != "|":
            return first
        branches = [first]
        while self.take("|"):
            branches.append(self._sequence())
        return _in_order(branches) if self.keeps_order else any_of(branches)

    @cython.cfunc
    def _sequence(self) -> Expression:
        items: list[Expression] = []
        run: list[str] = []
        boundaries: list[tuple[int, CharSet, bool]] = []
        while self._skip_blanks():
            start: cython.Py_ssize_t = self.at
            char: Char = self.peek()
            if char in "|)":
                break
            if char in "*+?{" and self._counts():
                raise self.error(f"nothing to repeat; write \\{char} to match the character", start)
            if char == "\\" and self.peek(1) in "bB":
                self._end_run(run, items, start)
                boundaries.append((len(items), self.shorthand("w", False), self.peek(1) == "B"))
                items.append(EMPTY)
                self.at += 2
                if self.is_rust and self.peek() == "{":
                    raise self.error("one-sided word boundaries are not supported; use \\b", start)
                continue
            item = self._anchor()
            can_repeat: cython.bint = item is None
            if item is None:
                item = self._group() if char == "(" else self._class()
            if item is None and char == "(":
                continue
            if item is None:
                code: cython.int = self.one_char(False)
                self._skip_blanks()
                if self.peek() not in "*+?{" and not 0xD800 <= code < 0xE000:
                    run.append(chr(code))
                    continue
                item = self._text(chr(code), start)
            self._end_run(run, items, start)
            items.append(self._repeated(item) if can_repeat else item)
        self._end_run(run, items, self.at)
        for at, word, negative in boundaries:
            self.looks_around = True
            before = items[at - 1] if at else EMPTY
            after = items[at + 1] if at + 1 < len(items) else EMPTY
            if before.operator is not _WORDS and after.operator is not _WORDS:
                self.spend(2 * len(word))
            items[at] = lookaround.word_boundary(self.dialect, word, negative, before, after)
        return items[0] if len(items) == 1 else regular.sequence(*items)

    @cython.cfunc
    def _skip_blanks(self) -> cython.bint:
        """Passes comments and verbose mode's white space. False at the end of the pattern."""
        start: cython.Py_ssize_t = self.at
        is_verbose: cython.bint = self.flags & VERBOSE != 0
        while self.at < self.size:
            char: Char = self.peek()
            if char == "(" and self.peek(1) == "?" and self.peek(2) == "#":
                opening: cython.Py_ssize_t = self.at
                while not self.take(")"):
                    self.at += 2 if self.peek() == "\\" else 1
                    if self.at >= self.size:
                        raise self.error("this comment is never closed", opening)
            elif is_verbose and char == "#":
                while self.at < self.size and not self.take("\n"):
                    self.at += 2 if self.peek() == "\\" and self.is_python else 1
                self.at = min(self.at, self.size)
            elif is_verbose and (char in " \t\n\r" or (char in "\v\f" and self.is_python)):
                self.at += 1
            else:
                break
        if start == self.flags_end:
            self.flags_end = self.at
        return self.at < self.size

    @cython.cfunc
    def _end_run(self, run: list[str], items: list[Expression], at: cython.Py_ssize_t) -> None:
        if run:
            items.append(self._text("".join(run), at - len(run)))
            del run[:]

    @cython.cfunc
    def _text(self, text: str, at: cython.Py_ssize_t) -> Expression:
        if not (self.flags and self.flags & IGNORE_CASE):
            return fixed(text)
        if self.is_oniguruma:
            folded = text.casefold()
            for several in unicode.long_foldings().values():
                if several in folded:
                    problem = f"without case, {several!r} also folds to one character; use classes"
                    raise self.error(problem, at)
        return regular.sequence(*self._any_case(text))

    @cython.cfunc
    def _any_case(self, text: str) -> list[Expression]:
        return [regular.chars(self.folded(charsets.span(ord(char), ord(char)))) for char in text]

    @cython.cfunc
    def _anchor(self) -> Expression | None:
        char: Char = self.peek()
        if char == "\\" and self.peek(1) in "AZz" and self.peek(1) in self.dialect.anchors:
            self.at += 1
            anchor = lookaround.ANCHORS[self.dialect.anchors[str(self.peek())]]
        elif char not in "^$":
            return None
        elif self.is_oniguruma or (self.flags and self.flags & MULTILINE):
            anchor = (lookaround.line_start if char == "^" else lookaround.line_end)(self.dialect)
        elif char == "^":
            anchor = lookaround.START
        else:
            anchor = lookaround.LAST_LINE_END if self.is_python else lookaround.END
        self.at += 1
        self.looks_around = True
        return anchor

    @cython.cfunc
    def _class(self) -> Expression | None:
        char: Char = self.peek()
        if char == "\\":
            named = self.escaped_set(False)
            return None if named is None else regular.chars(named)
        if char == ".":
            self.at += 1
            if self.flags and self.flags & DOT_ALL:
                return regular.ANY_CHAR
            return regular.chars(charsets.complement(self.dialect.line_ends))
        if char != "[":
            return None
        negative: cython.bint = self.peek(1) == "^"
        members = self.bracketed()
        if negative or not (self.is_oniguruma and self.flags & IGNORE_CASE):
            return regular.chars(members)
        # Oniguruma lets a member such as ß match its full folding too.
        branches = [regular.chars(members)]
        for code, several in unicode.long_foldings().items():
            if charsets.contains(members, code):
                branches.append(regular.sequence(*self._any_case(several)))
        return regular.either(*branches)

    @cython.cfunc
    def _counts(self) -> cython.bint:
        """Reads a quantifier into `low` and `high`, if there is one at the cursor."""
        start: cython.Py_ssize_t = self.at
        char: Char = self.peek()
        if char in "*+?":
            self.at += 1
            self.low = 1 if char == "+" else 0
            self.high = 1 if char == "?" else -1
            return True
        if not self.take("{"):
            return False
        self.low = self._count()
        has_comma: cython.bint = self.take(",")
        self.high = self._count() if has_comma else self.low
        may_omit_low: cython.bint = (
            has_comma and not self.is_ecma and (self.high >= 0 or not self.is_oniguruma)
        )
        if not self.take("}") or (self.low < 0 and not may_omit_low):
            self.at = start
            return False
        self.low = max(self.low, 0)
        if max(self.low, self.high) > MAX_COUNT:
            raise LimitError(str(self.error(f"a count may be {MAX_COUNT:,} at most", start)))
        if 0 <= self.high < self.low:
            raise self.error("the least count is above the greatest; swap them", start)
        return True

    @cython.cfunc
    def _count(self) -> cython.longlong:
        """-1 where there are no digits."""
        value: cython.longlong = -1
        while "0" <= self.peek() <= "9":
            value = max(value, 0) * 10 + ord(self.peek()) - 48
            value = min(value, 0xFFFFFFFF)
            self.at += 1
        return value

    @cython.cfunc
    def _repeated(self, item: Expression) -> Expression:
        depth: cython.int = self.depth
        while self._skip_blanks():
            start: cython.Py_ssize_t = self.at
            if not self._counts():
                break
            if self.depth > depth and not self.is_oniguruma:
                raise self.error("a repeat cannot follow a repeat; group the first one", start)
            self.deepen(start)
            # In Oniguruma `{1,3}+` and `{2}?` are two repeats, one inside the other.
            stacks: cython.bint = self.is_oniguruma and self.pattern[start] == "{"
            is_exact: cython.bint = stacks and "," not in self.pattern[start : self.at]
            lazy: cython.bint = not is_exact and self.take("?")
            possessive: cython.bint = not stacks and (self.is_rust or not lazy) and self.take("+")
            if self.is_rust and self.flags & SWAP_GREED:
                lazy = not lazy
            if possessive and self.is_python and self.low > 1:
                item = self._atomic(item, start)  # `re` never goes back into an earlier copy.
            high = self.high if self.high >= 0 else UNBOUNDED
            item = regular.repeat(item, self.low, high, lazy=lazy)
            if possessive:
                item = self._atomic(item, start)
        self.depth = depth
        return item

    @cython.cfunc
    def _atomic(self, body: Expression, at: cython.Py_ssize_t) -> Expression:
        if self.splits:
            return regular.atomic(body)
        self.looks_around = True
        exact = lookaround.first_match(body)
        if exact is None:
            raise self.error(
                "this atomic group or possessive repeat is too large, or repeats what may be"
                " empty; use a plain one",
                at,
            )
        return exact

    @cython.cfunc
    def _group(self) -> Expression | None:
        """None for flags that open the pattern."""
        start: cython.Py_ssize_t = self.at
        outer_flags: cython.int = self.flags
        self.at += 1
        kind = self._group_kind(start) if self.take("?") else ":"
        if kind == "flags":
            if start == self.flags_end:
                self.flags_end = self.at
                return None
            if not self.is_oniguruma:
                raise self.error("flags must open the pattern; elsewhere write (?i:...)", start)
        self.deepen(start)
        # Oniguruma's flags in the middle open a group that ends with the enclosing one.
        body = self._alternatives()
        self.depth -= 1
        self.flags = outer_flags
        if kind != "flags" and not self.take(")"):
            raise self.error("this ( is never closed; write \\( to match one", start)
        if kind in (":", "flags"):
            return body
        if kind == ">":
            return self._atomic(body, start)
        self.looks_around = True
        if kind in ("=", "!"):
            return lookaround.look_ahead(body, kind == "!")
        test = lookaround.look_behind(body, kind == "<!")
        if test is None:
            problem = "this look-behind looks ahead from its middle; move that part out of it"
            raise self.error(problem, start)
        return test

    @cython.cfunc
    def _group_kind(self, start: cython.Py_ssize_t) -> str:
        """Reads what follows `(?`."""
        char: Char = self.peek()
        if char in ":=!>":
            self.at += 1
            return char
        if char == "<" and self.peek(1) in "=!":
            self.at += 2
            return self.pattern[self.at - 2 : self.at]
        if char == "<" or (char == "P" and self.peek(1) == "<"):
            self.at += 1 if char == "<" else 2
            if not self.until(">", "the group's name").replace("$", "_").isidentifier():
                raise self.error("a group's name must be an identifier", start)
            return ":"
        if char in "(&R" or "0" <= char <= "9" or (char == "P" and self.peek(1) in "=>"):
            problem = "a reference to a group is not regular; repeat its text, or use a grammar"
            raise self.error(problem, start)
        turns_on: cython.bint = True
        while self.peek() not in ":)" or self.at == start + 2:
            if turns_on and self.take("-"):
                turns_on = False
            flag: cython.int = self.dialect.flags.get(self.peek(), 0)
            if not flag or (not turns_on and flag & (ASCII | UNICODE)):
                known = ", ".join(self.dialect.flags)
                raise self.error(f"unknown group or flag; the flags are {known}", self.at)
            self.flags = self.flags | flag if turns_on else self.flags & ~flag
            if flag == UNICODE:
                self.flags &= ~ASCII
            self.at += 1
        self.at += 1
        return ":" if self.pattern[self.at - 1] == ":" else "flags"


@cython.cfunc
def _may_be_atomic(pattern: str) -> cython.bint:
    char: Char
    before: Char = " "
    for char in pattern:
        if (char == "+" and before in "*+?}") or (char == ">" and before == "?"):
            return True
        before = char
    return False


def fixed(text: str) -> Expression:
    """A literal, as a set if it is one character, so that alternatives can merge."""
    if len(text) != 1:
        return regular.literal(text)
    return regular.chars(charsets.span(ord(text), ord(text)))


def any_of(branches: list[Expression]) -> Expression:
    """Alternatives in no order, with single characters in one set and fixed texts in one list."""
    sets: list[CharSet] = []
    texts: list[str] = []
    others: list[Expression] = []
    for branch in branches:
        if branch.operator is _CHARS:
            sets.append(branch.chars)
        elif branch.operator is _WORDS:
            texts.extend(branch.words)
        else:
            others.append(branch)
    if sets:
        others.append(regular.chars(charsets.union_of(sets)))
    if texts:
        others.append(regular.words(texts))
    return regular.either(*others)


@cython.cfunc
def _in_order(branches: list[Expression]) -> Expression:
    """Alternatives by priority. Only neighbouring single characters can merge."""
    merged: list[Expression] = []
    sets: list[CharSet] = []
    for branch in branches:
        if branch.operator is _CHARS:
            sets.append(branch.chars)
        else:
            merged += [regular.chars(charsets.union_of(sets)), branch]
            sets = []
    return regular.either(*merged, regular.chars(charsets.union_of(sets)))
