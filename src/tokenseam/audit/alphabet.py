"""The classes of characters that tokenizers' steps can tell apart, read from the steps themselves.

One character of each class stands for all of it, so a few dozen characters try every branch of a
split pattern, whichever pattern it is.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from random import Random
from typing import Final

import numpy as np
from numpy.typing import NDArray

from tokenseam import spec as data
from tokenseam.automata import charsets, syntax, unicode
from tokenseam.automata.expression import ALL_CHARS, UNBOUNDED, CharSet, Expression, Operator
from tokenseam.encoding import characters
from tokenseam.spec import TokenizerSpec

_CATEGORIES: Final = ("lu", "ll", "l", "m", "nd", "n", "p", "s", "z", "cn")
_LIBRARY_VERSIONS: Final = ("15.1", "16.0", "17.0")
_ALWAYS_APART: Final = (" ", "\n", "\r", "\t", "'", "_", "▁", "\ufffd")
_FEW: Final = 4  # a set of so few letters is a literal in any case, such as the s of 's
_FOLDED_TO_ASCII: Final = charsets.from_text("\u017f\u212a")
# The tables that `tokenizers` has of its own, by the steps that use them.
_OLD_TABLES: Final = {
    data.BertPreTokenizer: ("punctuation", "gc=p"),
    data.Punctuation: ("punctuation", "gc=p"),
    data.BertNormalizer: ("nonspacing", "gc=mn"),
    data.StripAccents: ("marks", "gc=m"),
}


def code_points(members: CharSet) -> NDArray[np.uint32]:
    ranges = zip(members[::2], members[1::2], strict=True)
    return np.concatenate([np.arange(*bounds, dtype=np.uint32) for bounds in [(0, 0), *ranges]])


def text_of(codes: NDArray[np.uint32]) -> str:
    return codes.astype("<u4").tobytes().decode("utf-32-le")


def codes_of(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


@cache
def scalar_values() -> str:
    return text_of(code_points(ALL_CHARS))


@cache
def _category(name: str) -> CharSet:
    return unicode.table("gc=" + name, _LIBRARY_VERSIONS[0])


def assigned() -> CharSet:
    """The characters that Unicode has given a meaning."""
    return charsets.complement(charsets.union(_category("cn"), _category("co")))


@cache
def _changed_between_versions() -> CharSet:
    tables = [unicode.table("gc=" + name, v) for v in _LIBRARY_VERSIONS[1:] for name in _CATEGORIES]
    oldest = [_category(name) for name in _CATEGORIES] * 2
    return charsets.union_of([*map(charsets.symmetric_difference, tables, oldest)])


@cache
def decompositions() -> dict[str, str]:
    """Each character that is several in NFD, by Python's tables."""
    chars = scalar_values()[:0x1F800]
    parts = unicodedata.normalize("NFD", "\0".join(chars[1:])).split("\0")
    return {char: text for char, text in zip(chars[1:], parts, strict=True) if len(text) > 1}


def _composed_of_late() -> CharSet:
    """The characters of compositions that `tokenizers` is too old to know."""
    known = characters.members("normalizing")
    late = [
        c + text for c, text in decompositions().items() if not charsets.contains(known, ord(c))
    ]
    return charsets.difference(charsets.from_text("".join(late)), (0, 0x10000))


def _nodes(node: Expression) -> Iterator[Expression]:
    yield node
    for part in node.parts:
        yield from _nodes(part)


class Alphabet:
    """`unsettled` holds the characters on which the libraries' Unicode tables disagree."""

    def __init__(self, specs: Sequence[TokenizerSpec]) -> None:
        steps = [step for spec in specs for step in (*spec.normalizers, *spec.pre_tokenizers)]
        stated = dict.fromkeys(getattr(step, "pattern", "") for step in steps)
        self._patterns = [
            syntax.parse(pattern.source, pattern.dialect)
            for pattern in stated
            if isinstance(pattern, data.Pattern)
        ]
        nodes = [node for pattern in self._patterns for node in _nodes(pattern)]
        fields = ("pattern", "content", "text", "replacement")
        values = [getattr(step, field, "") for step in steps for field in fields]
        values += [word for node in nodes for word in node.words]
        self.literals = sorted({value for value in values if isinstance(value, str) and value})

        unsettled = [_changed_between_versions()]
        for name, key in {_OLD_TABLES[type(step)] for step in steps if type(step) in _OLD_TABLES}:
            table = unicode.table(key, _LIBRARY_VERSIONS[0])
            changed = charsets.symmetric_difference(characters.members(name), table)
            unsettled.append(charsets.difference(changed, (0, 0x100)))
        if any(isinstance(step, data.UnicodeForm) for step in steps):
            unsettled.append(_composed_of_late())
        if any(spec.library == "llama.cpp" for spec in specs):
            # It ignores case in ASCII alone, and to other engines 'ſ is the contraction 's.
            few = [node.chars for node in nodes if charsets.size(node.chars) <= _FEW]
            unsettled.append(charsets.intersection(charsets.union_of(few), _FOLDED_TO_ASCII))
        spelled = charsets.from_text("".join(self.literals))
        self.unsettled = charsets.difference(charsets.union_of(unsettled), spelled)

        sets = [self.unsettled, (0, 0x80), characters.WHITE_SPACE, characters.CHINESE]
        sets += map(_category, _CATEGORIES)
        sets += map(charsets.from_text, _ALWAYS_APART)
        for members in dict.fromkeys(node.chars for node in nodes if node.chars):
            if charsets.size(members) > _FEW or not chr(members[0]).isalpha():
                sets.append(members)
        if data.UnicodeScripts() in steps:
            sets += characters.scripts()
        self._partition(sets)

    def _partition(self, sets: list[CharSet]) -> None:
        bounds = np.array(sorted({bound for members in (ALL_CHARS, *sets) for bound in members}))
        inside = np.array([np.searchsorted(members, bounds[:-1], "right") % 2 for members in sets])
        signatures = np.packbits(inside.astype(bool), axis=0).T
        _, first, numbers = np.unique(signatures, axis=0, return_index=True, return_inverse=True)
        self._bounds, self._numbers = bounds, numbers.reshape(-1)
        codes = sorted(int(bounds[at]) for at in first)
        self.members = [
            chr(code)
            for code in codes
            if not 0xD800 <= code < 0xE000 and not charsets.contains(self.unsettled, code)
        ]

    def is_settled(self, text: str) -> bool:
        return text.isascii() or not charsets.intersection(self.unsettled, charsets.from_text(text))

    def one_of_each_shape(self, texts: Sequence[str]) -> list[str]:
        """The first text with each sequence of classes. A run of over three counts as three."""
        if not texts:
            return []
        classes = np.repeat(self._numbers.astype(np.uint16), np.diff(self._bounds))
        kinds = classes[codes_of("".join(texts))]
        stops = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
        is_kept = np.ones(len(kinds) + 3, bool)
        is_same = kinds[1:] == kinds[:-1]
        is_kept[3 : len(kinds)] = ~(is_same[2:] & is_same[1:-1] & is_same[:-2])
        for offset in range(3):
            is_kept[stops + offset] = True
        joined = kinds[is_kept[:-3]].tobytes()
        ends = np.concatenate([[0], 2 * np.cumsum(is_kept)])[stops].tolist()
        shapes = [joined[start:stop] for start, stop in zip([0, *ends], ends, strict=False)]
        return list(dict(zip(shapes[::-1], texts[::-1], strict=True)).values())

    def matches(self, rng: Random, count: int) -> list[str]:
        """Texts that the patterns are likely to match."""
        found = (self._match(pattern, rng) for pattern in self._patterns for _ in range(count))
        return sorted({*filter(self.is_settled, found)} - {""})

    def _match(self, node: Expression, rng: Random, budget: int = 1024) -> str:
        match node.operator:
            case Operator.CHARS:
                at = 2 * rng.randrange(min(len(node.chars) // 2, rng.choice([2, 1000])))
                return chr(node.chars[at + 1] - 1 if rng.random() < 0.3 else node.chars[at])
            case Operator.WORDS:
                return rng.choice(node.words)
            case Operator.EITHER if node.parts:
                return self._match(rng.choice(node.parts), rng, budget)
            case Operator.SEQUENCE | Operator.ATOMIC:
                return "".join(self._match(part, rng, budget) for part in node.parts)
            case Operator.REPEAT:
                high = node.low + 3 if node.high == UNBOUNDED else node.high
                count = min(rng.choice([node.low, high, high + 1]), budget)
                parts = (self._match(node.parts[0], rng, budget // count) for _ in range(count))
                return "".join(parts)
        return ""
