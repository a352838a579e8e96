"""Which texts a vocabulary can spell, so that no mask leads to a dead end.

Nearly always, whatever occurs in a token is also a token by itself. Then it is enough to drop the
other characters from the constraint. Where a constraint depends on a character that only comes
bound up with others, every state is verified by a search instead.
"""

from typing import Any

from tokenseam.automata import charsets
from tokenseam.automata.expression import ALL_CHARS, CharSet, Expression, Operator

_CONTINUATIONS = frozenset(range(0x80, 0xC0))
_MUST_ESCAPE = charsets.union(charsets.span(0, 0x1F), charsets.from_text('"\\'))
_PLAIN = (Operator.SEQUENCE, Operator.EITHER, Operator.REPEAT, Operator.LENGTH)


def _led_by(lead: int) -> tuple[int, int]:
    size, floor = (2, 0x80) if lead < 0xE0 else (3, 0x800) if lead < 0xF0 else (4, 0x10000)
    first = (lead & 0x7F >> size) << 6 * (size - 1)
    return max(first, floor), min(first + 64 ** (size - 1) - 1, 0x10FFFF)


def _points(points: set[int]) -> CharSet:
    return charsets.from_ranges((point, point) for point in points)


def _walk(root: Expression) -> list[Expression]:
    found, seen = [root], {root}
    for expression in found:
        found += [part for part in dict.fromkeys(expression.parts) if part not in seen]
        seen.update(expression.parts)
    return found


class Spelling:
    def __init__(self, text: Any) -> None:
        """`text` is the vocabulary's TextTokens."""
        lone_bytes: set[int] = text.lone_bytes
        stray = {byte for byte in text.stray_bytes if byte >= 0x80}
        free = _points({byte for byte in lone_bytes if byte < 0x80} | text.lone_chars)
        has_every_tail = lone_bytes >= _CONTINUATIONS
        if has_every_tail:
            leads = charsets.from_ranges(_led_by(b) for b in lone_bytes if 0xC2 <= b <= 0xF4)
            free = charsets.intersection(charsets.union(free, leads), ALL_CHARS)
        self.free = free  # the characters that can be spelled alone
        self.always_verify = bool(stray) and not (has_every_tail and stray <= lone_bytes)
        self.alphabet = ALL_CHARS
        if free != ALL_CHARS and not self.always_verify:
            self.alphabet = charsets.union(
                free, _points(text.whole_chars | (text.stray_bytes - stray))
            )
        self.bound = charsets.difference(self.alphabet, free)
        self.has_escapes = all(byte in lone_bytes for byte in b"\\u0123456789abcdef")
        has_backslash = charsets.contains(self.alphabet, 0x5C)
        self.verify_strings = (has_backslash and not self.has_escapes) or 0x22 not in lone_bytes
        self.string_alphabet = (
            ALL_CHARS if has_backslash else charsets.difference(self.alphabet, _MUST_ESCAPE)
        )

    def missing_from(self, text: str) -> str:
        """The first character of a text that no token holds, or ""."""
        return next((char for char in text if not charsets.contains(self.alphabet, ord(char))), "")

    def has_bound(self, text: str) -> bool:
        return any(charsets.contains(self.bound, ord(char)) for char in text)

    def missing_in(self, root: Expression) -> str:
        """A character that an expression asks for and no token holds, or ""."""
        for leaf in _walk(root):
            wanted = "".join(leaf.words)
            if leaf.chars and not charsets.intersection(leaf.chars, self.alphabet):
                wanted = chr(leaf.chars[0])
            if missing := self.missing_from(wanted):
                return missing
        return ""

    def must_verify(self, root: Expression, quoted: bool) -> bool:
        """Whether a lexeme might reach a state that only a bound character could finish."""
        if quoted and (self.verify_strings or self.has_escapes):
            return self.verify_strings
        return bool(self.bound) and any(map(self._needs_bound, _walk(root)))

    def _needs_bound(self, expression: Expression) -> bool:
        if expression.operator is Operator.CHARS:
            substitutes = charsets.intersection(expression.chars, self.free)
            return bool(charsets.intersection(expression.chars, self.bound)) and not (
                charsets.difference(substitutes, _MUST_ESCAPE)
            )
        if expression.operator is Operator.WORDS:
            return any(map(self.has_bound, expression.words))
        return expression.operator not in _PLAIN
