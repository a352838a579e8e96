"""The sets of characters that the steps of `tokenizers` go by, whatever Python's Unicode version.

The data is characters.json, which scripts/encoding_characters.py writes. A set is its bounds, each
as the step from the one before.
"""

import os
from functools import cache
from itertools import accumulate
from mmap import mmap
from typing import Any, Final

import msgspec

from tokenseam.automata import charsets
from tokenseam.automata.expression import CharSet
from tokenseam.encoding.buffers import zeroed

TABLES: Final = os.path.join(os.path.dirname(__file__), "characters.json")
GRAPHEME_CLASSES: Final = (
    *("control", "extend", "linker", "joiner", "spacing", "prepend", "picture", "consonant"),
    *("leading", "vowel", "trailing", "open syllable", "closed syllable", "flag", "non-joiner"),
)
WHITE_SPACE: Final = charsets.union(
    charsets.span(0x2000, 0x200A),
    charsets.from_text("\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"),
)
# BERT's Chinese characters; `tokenizers` and llama.cpp both start the sixth range 256 late.
CHINESE: Final = charsets.from_ranges(
    [
        *((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x2A6DF)),
        *((0x2A700, 0x2B81F), (0x2B920, 0x2CEAF), (0x2F800, 0x2FA1F)),
    ]
)


@cache
def _tables() -> dict[str, msgspec.Raw]:
    with open(TABLES, "rb") as file:
        return msgspec.json.decode(file.read(), type=dict[str, msgspec.Raw])


def _table(name: str) -> Any:
    return msgspec.json.decode(_tables()[name])


@cache
def members(name: str) -> CharSet:
    return tuple(accumulate(_table(name)))


def scripts() -> list[CharSet]:
    return [tuple(accumulate(steps)) for steps in _table("scripts")]


@cache
def lowercase() -> dict[int, str]:
    table = _table("lowercase")
    return dict(zip(map(ord, table), table.values(), strict=True))


@cache
def grapheme_classes() -> bytearray | mmap:
    """For each code point, its place in GRAPHEME_CLASSES counting from 1, or 0."""
    classes = zeroed(0x110000, False)
    for number, name in enumerate(GRAPHEME_CLASSES, 1):
        bounds, filler = members(name), number.to_bytes()
        for start, stop in zip(bounds[::2], bounds[1::2], strict=True):
            classes[start:stop] = filler * (stop - start)
    return classes
