# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Memory that can grow while the GIL is released."""

import mmap
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

import cython

from tokenseam.errors import LimitError

if not cython.compiled:
    from tokenseam.native import f32, f64, i32, u8, u16, u32, u64

_SLACK: Final = 64  # ints past the capacity, which loops may read or scribble on
_SMALL: Final = 256
_MAPPED: Final = 1 << 17
_HUGE_PAGE: Final = 1 << 21


def zeroed(size: int, is_dense: bool) -> bytearray | mmap.mmap:
    """Zero bytes. A block that is not dense takes memory only where it is touched.

    Huge pages pay only for a table that is read at random and outgrows the TLB: in a virtual
    machine each can take milliseconds to get.
    """
    if size < _MAPPED:
        return bytearray(size)
    is_tuned = is_dense and hasattr(mmap, "MADV_HUGEPAGE")
    if is_tuned and size <= 2 * _HUGE_PAGE:
        return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
    # ACCESS_COPY keeps a forked child's writes from its parent.
    block = mmap.mmap(-1, size + -size % _HUGE_PAGE, access=mmap.ACCESS_COPY)
    if is_tuned:
        with suppress(OSError):  # a kernel built without huge pages
            block.madvise(mmap.MADV_HUGEPAGE)
    return block


class Buffer:
    """`size` ints, seen at any width. The pointers move as it grows: read them after `room`."""

    def __init__(self, capacity: int = _SMALL, is_dense: bool = True) -> None:
        self.size = 0
        self.is_dense = is_dense
        self.storage: bytearray | mmap.mmap = bytearray()
        self._resize(capacity)

    def room(self, count: int) -> int:
        """Makes room for `count` ints past `size`. Only the first `size` are sure to be kept."""
        if self.size + count > self.capacity:
            with cython.gil:
                self._resize(max(self.size + count, 2 * self.capacity))
        return 0

    def push(self, value: int) -> int:
        self.room(1)
        self.ints[self.size] = value
        self.size += 1
        return 0

    def push_span(self, start: int, stop: int, tag: int) -> int:
        self.room(3)
        ints, size = self.ints, self.size
        ints[size] = start
        ints[size + 1] = stop
        ints[size + 2] = tag
        self.size = size + 3
        return 0

    def release(self) -> None:
        """Empties the buffer and gives its memory back."""
        self.size = 0
        self._resize(_SMALL)

    def set_singles(self, values: Sequence[float], count: int) -> None:
        """Holds the first of an array of doubles as 32-bit floats, with no negative zero."""
        source, target = f64(values), f32(self.storage)
        for at in range(count):
            target[at] = source[at] + 0.0

    def to_bytes(self) -> bytes:
        return bytes(memoryview(self.storage)[: 4 * self.size])

    def _resize(self, capacity: int) -> int:
        size = 8 * ((capacity + 1) // 2) + 4 * _SLACK
        try:
            storage = zeroed(size, self.is_dense)
        except OSError:
            raise LimitError(f"no memory for {size >> 20:,} MB more; encode less at once") from None
        memoryview(storage)[: 4 * self.size] = memoryview(self.storage)[: 4 * self.size]
        self.storage = storage
        self.capacity: int = capacity
        self.octets = u8(storage)
        self.shorts = u16(storage)
        self.ints = i32(storage)
        self.counts = u32(storage)
        self.longs = u64(storage)
        self.reals = f64(storage)
        return 0
