"""The parts of a regex that stand for one character: escapes and bracketed classes."""

import unicodedata
from typing import Final, TypeAlias

import cython

from tokenseam.automata import dialects
from tokenseam.automata.dialects import ASCII, IGNORE_CASE, Dialect
from tokenseam.automata.expression import CharSet
from tokenseam.errors import ConstraintError, Error, LimitError

if not cython.compiled:
    from tokenseam.automata import charsets

    Char: TypeAlias = str

MAX_NESTING: Final = 100
# Of arithmetic on classes, where a few characters of a pattern stand for a thousand ranges.
MAX_STEPS: Final = 30_000_000

_CASED_CHARS: Final = 3000  # about so many have another case

# ECMA-262 reads these as plain letters, or refuses them; their authors mean another dialect's.
_FOREIGN_ESCAPES: Final = "AZzGQERXKhHe"


class PatternError(ConstraintError):
    """Keeps the problem and its offset apart, for callers whose pattern lies in a larger text."""

    problem: str
    offset: int


class Scanner:
    """A cursor in a pattern, with the flags in force there."""

    def __init__(self, pattern: str, dialect: Dialect) -> None:
        self.pattern = pattern
        self.size = len(pattern)
        self.at = 0
        self.dialect = dialect
        self.is_python = dialect is dialects.PYTHON
        self.is_ecma = dialect is dialects.ECMA
        self.is_oniguruma = dialect is dialects.ONIGURUMA
        self.is_rust = dialect is dialects.RUST
        self.splits = dialect.splits
        self.flags = 0
        self.depth = 0
        self.steps_left = MAX_STEPS

    def error(self, problem: str, at: cython.Py_ssize_t) -> Error:
        line = self.pattern.count("\n", 0, at) + 1
        column = at - self.pattern.rfind("\n", 0, at)
        place = f"column {column}" if line == 1 else f"line {line}, column {column}"
        start = max(at - 40, 0) if self.size > 80 else 0
        shown = self.pattern[start : start + 80].encode("utf-8", "backslashreplace").decode()
        shown = ("..." if start else "") + shown + ("..." if start + 80 < self.size else "")
        error = PatternError(f"{place} of the regex `{shown}`: {problem}")
        error.problem = problem
        error.offset = at
        return error

    def deepen(self, at: cython.Py_ssize_t) -> cython.int:
        self.depth += 1
        if self.depth > MAX_NESTING:
            problem = f"nested more than {MAX_NESTING} deep; flatten the pattern"
            raise LimitError(str(self.error(problem, at)))
        return 0

    def spend(self, steps: cython.Py_ssize_t) -> cython.int:
        self.steps_left -= steps
        if self.steps_left < 0:
            problem = "it has thousands of large classes; use fewer, or a count such as {1000}"
            raise LimitError(str(self.error(problem, min(self.at, self.size))))
        return 0

    def peek(self, offset: cython.Py_ssize_t = 0) -> Char:
        """NUL past the end, which no caller looks for."""
        return self.pattern[self.at + offset] if self.at + offset < self.size else "\0"

    def take(self, wanted: Char) -> cython.bint:
        if self.peek() != wanted:
            return False
        self.at += 1
        return True

    def until(self, closer: str, what: str) -> str:
        """Reads through the next `closer`, and returns the text before it."""
        start: cython.Py_ssize_t = self.at
        stop: cython.Py_ssize_t = self.pattern.find(closer, start)
        if stop < 0:
            raise self.error(f"{what} has no closing {closer}", start - 1)
        self.at = stop + 1
        return self.pattern[start:stop]

    def folded(self, members: CharSet) -> CharSet:
        if self.flags and self.flags & IGNORE_CASE:
            self.spend(len(members) + 25 * min(charsets.size(members), _CASED_CHARS))
            return dialects.any_case(self.dialect, members, self.flags & ASCII)
        return members

    def shorthand(self, letter: str, bracketed: cython.bint) -> CharSet:
        flags = self.flags & (ASCII | IGNORE_CASE) if self.flags else 0
        return dialects.shorthand(self.dialect, letter, flags, bracketed and self.is_oniguruma)

    def escaped_set(self, bracketed: cython.bint) -> CharSet | None:
        """Reads the escape at the cursor if it names a class."""
        letter: Char = self.peek(1)
        if letter in "dswDSW" or (letter in "hH" and self.splits):
            self.at += 2
            return self.shorthand(letter, bracketed)
        if letter in "pP":
            return self._property(bracketed)
        return None

    def _property(self, bracketed: cython.bint) -> CharSet:
        start: cython.Py_ssize_t = self.at
        negative: cython.bint = self.peek(1) == "P"
        self.at += 2
        if self.take("{"):
            negative ^= self.take("^")
            name = self.until("}", "the property")
        else:
            name = self.pattern[self.at : self.at + 1]
            self.at += 1
        members = dialects.named(self.dialect, name, bracketed)
        if members is None:
            problem = (
                f"unknown property {name!r}; use a general category, script or binary property"
            )
            raise self.error(problem, start)
        self.spend(len(members) * negative)
        if self.is_ecma and negative:
            return self.folded(charsets.complement(members))
        if not self.is_oniguruma:
            members = self.folded(members)
        return charsets.complement(members) if negative else members

    def one_char(self, bracketed: cython.bint) -> cython.int:
        """Reads a character, or an escape that is no class or anchor."""
        start: cython.Py_ssize_t = self.at
        if self.peek() != "\\":
            self.at += 1
            return ord(self.pattern[start])
        if start + 1 == self.size:
            raise self.error("the pattern ends in a backslash; write \\\\ to match one", start)
        letter: Char = self.peek(1)
        self.at += 2
        if "0" <= letter <= "9":
            return self._digit_escape(bracketed, start)
        if not ("a" <= letter <= "z" or "A" <= letter <= "Z"):
            if self.is_rust and letter in "<>" and not bracketed:
                raise self.error("one-sided word boundaries are not supported; use \\b", start)
            return ord(letter)
        code: cython.int = self.dialect.controls.get(letter, -1)
        if letter == "b":
            code = 8
        elif letter in "xuU":
            code = self._coded_char(letter, start)
        elif letter == "N" and self.is_python:
            code = self._named_char(start)
        elif letter == "c" and self.is_ecma:
            if self.peek() > "z" or not self.peek().isalpha():
                raise self.error("\\c needs a letter after it", start)
            code = ord(self.peek()) % 32
            self.at += 1
        elif letter in "kg" and self.peek() in "<'{":
            raise self.error(
                "a reference to a group is not regular; repeat the group's text", start
            )
        if code >= 0:
            return code
        if self.is_ecma and letter not in _FOREIGN_ESCAPES:
            return ord(letter)
        raise self.error(f"the {self.dialect.name} dialect has no escape \\{letter} here", start)

    def _number(
        self, base: cython.int, fewest: cython.Py_ssize_t, most: cython.Py_ssize_t
    ) -> cython.int:
        """Reads digits, or nothing and gives -1. Values past Unicode are clamped."""
        value: cython.int = 0
        count: cython.Py_ssize_t = 0
        while count < most:
            digit: cython.int = "0123456789abcdefABCDEF".find(self.peek(count))
            if digit >= 16:
                digit -= 6
            if not 0 <= digit < base:
                break
            value = min(value * base + digit, 0x110000)
            count += 1
        if count < fewest:
            return -1
        self.at += count
        return value

    def _coded_char(self, letter: Char, start: cython.Py_ssize_t) -> cython.int:
        """Reads the digits of \\x, \\u or \\U. -1 if the letter turns out to be a plain one."""
        width: cython.int = 2 if letter == "x" else 4 if letter == "u" else 8
        if letter == "U" and not (self.is_python or self.is_rust):
            return -1
        has_braces: cython.bint = (
            self.is_rust
            or (self.is_ecma and letter == "u")
            or (self.is_oniguruma and letter == "x")
        )
        code: cython.int
        if has_braces and self.take("{"):
            code = self._number(16, 1, 16)
            if not self.take("}"):
                code = -1
        else:
            code = self._number(16, 1 if self.is_oniguruma and letter == "x" else width, width)
            if code < 0 and self.is_ecma and self.peek() != "{":
                return -1
            if self.is_oniguruma and letter == "x" and code > 127:
                raise self.error("this escape is a byte, not a character; use \\x{...}", start)
            if self.is_ecma and 0xD800 <= code < 0xDC00 and self.pattern.startswith("\\u", self.at):
                after: cython.Py_ssize_t = self.at
                self.at += 2
                low: cython.int = self._number(16, 4, 4)
                if 0xDC00 <= low < 0xE000:
                    return 0x10000 + ((code - 0xD800) << 10) + low - 0xDC00
                self.at = after
        if not 0 <= code < 0x110000:
            raise self.error(f"\\{letter} needs {width} hex digits that name a character", start)
        return code

    def _named_char(self, start: cython.Py_ssize_t) -> cython.int:
        name = self.until("}", "the name") if self.take("{") else ""
        try:
            return ord(unicodedata.lookup(name))
        except (KeyError, TypeError, UnicodeError):
            raise self.error(f"no character has the name {name!r}", start) from None

    def _digit_escape(self, bracketed: cython.bint, start: cython.Py_ssize_t) -> cython.int:
        """An octal escape, unless the dialect reads it as a back-reference."""
        self.at -= 1
        first: Char = self.peek()
        code: cython.int = -1
        if self.is_ecma:
            number = self._number(10, 1, 9)
            self.at = start + 1
            self.spend(0 if bracketed or first == "0" else self.size // 8)
            if bracketed or first == "0" or number > _count_groups(self.pattern, number):
                code = self._number(8, 1, 3 if first <= "3" else 2)
                if code < 0:
                    self.at += 1
                    code = ord(first)
        elif not self.is_rust:
            code = self._number(8, 1 if bracketed or first == "0" else 3, 3)
        if code < 0 and not bracketed:
            raise self.error("a back-reference is not regular; repeat the group's text", start)
        if not 0 <= code <= (127 if self.splits else 255):
            raise self.error("this is no octal escape of a character; use \\x or \\u", start)
        return code

    def bracketed(self) -> CharSet:
        """Reads the class that opens at the cursor."""
        start: cython.Py_ssize_t = self.at
        self.deepen(start)
        outer_flags: cython.int = self.flags
        self.at += 1
        negative: cython.bint = self.take("^")
        if self.is_oniguruma:
            self.flags &= ~IGNORE_CASE  # It folds the outermost class alone, as a whole.
        members = self._operand(start, True)
        while not self.take("]"):
            operator: Char = self.peek()
            self.at += 2
            other = self._operand(start, False)
            if operator == "&":
                members = charsets.intersection(members, other)
            elif operator == "-":
                members = charsets.difference(members, other)
            else:
                members = charsets.symmetric_difference(members, other)
        self.flags = outer_flags
        if self.is_oniguruma:
            members = self.folded(members)
        self.depth -= 1
        return charsets.complement(members) if negative else members

    def _operand(self, start: cython.Py_ssize_t, is_first: cython.bint) -> CharSet:
        """Reads members up to the closing bracket or an operator on classes."""
        ranges: list[tuple[int, int]] = []
        sets: list[CharSet] = []
        while is_first and self.is_rust and self.take("-"):
            ranges.append((45, 45))
        while self.peek() != "]" or (is_first and not self.is_ecma and not ranges):
            if self._at_operator():
                break
            is_first = False
            member_at: cython.Py_ssize_t = self.at
            first: cython.int = -1
            members = self._member_set()
            if members is None:
                first = self._member_char(start)
            else:
                sets.append(members)
            last: cython.int = first
            if self.peek() == "-" and self.peek(1) != "]" and not self._at_operator():
                self.at += 1
                members = self._member_set()
                last = self._member_char(start) if members is None else -1
                if first < 0 or last < 0:
                    if not self.is_ecma:
                        raise self.error("a class cannot end a range; write \\- for -", member_at)
                    sets.append(members or ())
                    ranges.append((45, 45))
                    first = last = max(first, last)
                elif last < first:
                    raise self.error("this range runs backwards; swap its ends", member_at)
            if first >= 0:
                ranges.append((first, last))
        sets.append(self.folded(charsets.from_ranges(ranges)))
        for members in sets:
            self.spend(2 * len(members))
        return charsets.union_of(sets)

    def _at_operator(self) -> cython.bint:
        if not self.splits or self.peek() != self.peek(1):
            return False
        return self.peek() == "&" or (self.is_rust and self.peek() in "-~")

    def _member_set(self) -> CharSet | None:
        if self.peek() == "\\":
            return self.escaped_set(True)
        if self.peek() != "[" or not self.splits:
            return None
        if self.peek(1) == ":":
            name, closer, _ = self.pattern[self.at + 2 : self.at + 12].partition(":]")
            members = dialects.posix(self.dialect, name.removeprefix("^")) if closer else None
            if members is not None:
                self.at += len(name) + 4
                members = self.folded(members)
                return charsets.complement(members) if name.startswith("^") else members
        return self.bracketed()

    def _member_char(self, start: cython.Py_ssize_t) -> cython.int:
        if self.at >= self.size:
            raise self.error("this [ is never closed; write \\[ to match a bracket", start)
        return self.one_char(True)


@cython.cfunc
def _count_groups(pattern: str, enough: cython.int) -> cython.int:
    """The capturing groups of an ECMA pattern, which decide what `\\1` means."""
    count: cython.int = 0
    in_class: cython.bint = False
    at: cython.Py_ssize_t = 0
    while at < len(pattern) and count < enough:
        char: Char = pattern[at]
        at += 2 if char == "\\" else 1
        if char in "[]":
            in_class = char == "["
        elif char == "(" and not in_class:
            is_named = pattern.startswith(("?<", "?P<"), at)
            if not pattern.startswith(("?<=", "?<!") if is_named else "?", at):
                count += 1
    return count
