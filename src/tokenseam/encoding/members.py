# cython: annotation_typing=False, infer_types=True, cdivision=True
"""A set of characters that is quick to ask."""

from array import array
from collections.abc import Iterable

import cython

if not cython.compiled:
    from tokenseam.native import i32


class Members:
    def __init__(self, bounds: Iterable[int]) -> None:
        """`bounds` are those of a CharSet."""
        self.owner = array("i", [*bounds, 0])
        self.bounds, self.count = i32(self.owner), len(self.owner) - 1

    def has(self, code: int) -> bool:
        low, count = 0, self.count
        while count > 1:
            low += count // 2 * (self.bounds[low + count // 2 - 1] <= code)
            count -= count // 2
        return count > 0 and (low + (self.bounds[low] <= code)) % 2 == 1

    def replace(self, text: str, template: str) -> str:
        """Writes `template` for each member, which any {} in it stands for."""
        for char in text:
            if self.has(ord(char)):
                break
        else:
            return text
        return "".join([template.format(char) if self.has(ord(char)) else char for char in text])
