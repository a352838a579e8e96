"""Finds matches with the `regex` library, for the split patterns that no table can run.

The pattern is written out anew from its tree, so its classes keep the meaning that they have in
its own dialect and Unicode version.
"""

from collections.abc import Iterator
from typing import Final

import regex

from tokenseam.automata.expression import ANY_TEXT, Expression, Operator
from tokenseam.errors import LimitError

_STRAY_BYTE: Final = regex.compile("[\udc80-\udcff]")
_MOST_UNROLLED: Final = 100_000
_LONGER_THAN_ANY_TEXT: Final = 1 << 31  # `regex` refuses far greater counts
_SECONDS: Final = 5.0
_SECONDS_PER_CHAR: Final = 1e-5


class Backtracker:
    def __init__(self, pattern: Expression | str) -> None:
        """A `str` is in the library's own syntax, and never comes from a file."""
        if not isinstance(pattern, str) and _unrolled_size(pattern) > _MOST_UNROLLED:
            raise LimitError(
                f"the tokenizer's split pattern repeats to over {_MOST_UNROLLED:,} parts; "
                "lower its counts"
            )
        self._pattern = regex.compile(pattern if isinstance(pattern, str) else _source(pattern))

    def __call__(self, text: str) -> Iterator[tuple[int, int]]:
        """The span of each match. As in Rust, no empty match touches the match before it."""
        text = _STRAY_BYTE.sub("\ufffd", text)
        patience = _SECONDS + _SECONDS_PER_CHAR * len(text)
        at, last_stop = 0, -1
        try:
            while at <= len(text) and (found := self._pattern.search(text, at, timeout=patience)):
                start, stop = found.span()
                if stop != last_stop:
                    yield start, stop
                at, last_stop = stop + (start == stop), stop
        except TimeoutError:
            raise LimitError(
                f"the tokenizer's split pattern backtracked for {patience:.0f} s near "
                f"{text[at : at + 20]!r}; simplify the pattern"
            ) from None


def _unrolled_size(node: Expression) -> int:
    """`regex` writes out the repeats that a count requires."""
    copies = node.low + 1 if node.operator is Operator.REPEAT and node.low > 1 else 1
    return copies * (1 + sum(map(_unrolled_size, node.parts)))


def _source(node: Expression) -> str:
    match node.operator:
        case Operator.CHARS:
            ranges = zip(node.chars[::2], node.chars[1::2], strict=True)
            return "[" + "".join(rf"\U{low:08x}-\U{high - 1:08x}" for low, high in ranges) + "]"
        case Operator.WORDS:
            longest_first = sorted(node.words, key=len, reverse=True)
            return f"(?:{'|'.join(map(regex.escape, longest_first))})"
        case Operator.SEQUENCE:
            return "".join(map(_source, node.parts))
        case Operator.EITHER:
            return f"(?:{'|'.join(map(_source, node.parts))})" if node.parts else "(?!)"
        case Operator.REPEAT:
            high = node.high if 0 <= node.high < _LONGER_THAN_ANY_TEXT else ""
            return f"(?:{_source(node.parts[0])}){{{node.low},{high}}}" + "?" * node.lazy
        case Operator.ATOMIC:
            return f"(?>{_source(node.parts[0])})"
    return _test(node.parts[0], node.operator is Operator.BEHIND)


def _test(side: Expression, is_behind: bool) -> str:
    """Matches no text, where all the text on one side matches `side`."""
    if side.operator is Operator.COMPLEMENT:
        return f"(?!{_test(side.parts[0], is_behind)})"
    if side.operator is Operator.BOTH:
        return "".join(_test(part, is_behind) for part in side.parts)
    if is_behind:
        return f"(?<={_to_edge(side, 0)})"
    return f"(?={_to_edge(side, -1)})"


def _to_edge(node: Expression, edge: int) -> str:
    """`node`, reaching the start (0) or the end (-1) of the text. Any text there needs no scan."""
    if node is ANY_TEXT:
        return ""
    if node.operator is Operator.EITHER and node.parts:
        return f"(?:{'|'.join(_to_edge(part, edge) for part in node.parts)})"
    anchor = r"\Z" if edge else r"\A"
    if node.operator is Operator.REPEAT and (node.low, node.high) == (0, 1):
        return f"(?:{_to_edge(node.parts[0], edge)}|{anchor})"
    if node.operator is Operator.SEQUENCE and node.parts:
        parts = [*map(_source, node.parts)]
        parts[edge] = _to_edge(node.parts[edge], edge)
        return "".join(parts)
    return _source(node) + anchor if edge else anchor + _source(node)
