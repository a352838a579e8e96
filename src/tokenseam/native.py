"""Typed pointers that mean the same compiled and uncompiled.

Compiled, `I32` is `int*`; uncompiled, it is a memoryview of format "i". Either is only indexed,
from 0 up. Whoever holds a pointer also holds the object it points into, and never resizes that.
"""

from typing import Any, TypeAlias

import cython

if cython.compiled:
    from cython.cimports.cpython.buffer import (
        PyBUF_SIMPLE,
        PyBuffer_Release,
        PyObject_GetBuffer,
    )
else:
    Int: TypeAlias = int
    Long: TypeAlias = int
    Bits: TypeAlias = int
    U8: TypeAlias = memoryview
    U16: TypeAlias = memoryview
    I32: TypeAlias = memoryview
    U32: TypeAlias = memoryview
    I64: TypeAlias = memoryview
    U64: TypeAlias = memoryview
    F32: TypeAlias = "memoryview[float]"
    F64: TypeAlias = "memoryview[float]"


def u8(buffer: Any) -> U8:
    """The start of a contiguous buffer: bytes, a bytearray, an array or a NumPy array."""
    if cython.compiled:
        view = cython.declare(Py_buffer)  # type: ignore[name-defined]  # noqa: F821
        PyObject_GetBuffer(buffer, cython.address(view), PyBUF_SIMPLE)
        start: U8 = cython.cast(U8, view.buf)
        PyBuffer_Release(cython.address(view))
        return start
    else:
        return memoryview(buffer).cast("B")


def u16(buffer: Any) -> U16:
    if cython.compiled:
        return cython.cast(U16, u8(buffer))
    else:
        return u8(buffer).cast("H")


def i32(buffer: Any) -> I32:
    if cython.compiled:
        return cython.cast(I32, u8(buffer))
    else:
        return u8(buffer).cast("i")


def u32(buffer: Any) -> U32:
    if cython.compiled:
        return cython.cast(U32, u8(buffer))
    else:
        return u8(buffer).cast("I")


def i64(buffer: Any) -> I64:
    if cython.compiled:
        return cython.cast(I64, u8(buffer))
    else:
        return u8(buffer).cast("q")


def u64(buffer: Any) -> U64:
    if cython.compiled:
        return cython.cast(U64, u8(buffer))
    else:
        return u8(buffer).cast("Q")


def f32(buffer: Any) -> F32:
    if cython.compiled:
        return cython.cast(F32, u8(buffer))
    else:
        return u8(buffer).cast("f")


def f64(buffer: Any) -> F64:
    if cython.compiled:
        return cython.cast(F64, u8(buffer))
    else:
        return u8(buffer).cast("d")


class IntVector:
    """A growing int32 array. `data` moves when it grows, so read it again after any push.

    `wide` is the same memory, as one 64-bit word for every two items.
    """

    def __init__(self, capacity: int = 16) -> None:
        self.size = 0
        self.capacity = (capacity | 1) + 1
        self.storage = bytearray(4 * self.capacity)
        self.data = i32(self.storage)
        self.wide = u64(self.storage)

    def reserve(self, capacity: cython.Py_ssize_t) -> cython.int:
        if capacity > self.capacity:
            capacity = max((capacity | 1) + 1, 2 * self.capacity)
            self.storage = self.storage.ljust(4 * capacity, b"\0")
            self.data = i32(self.storage)
            self.wide = u64(self.storage)
            self.capacity = capacity
        return 0

    def push(self, value: cython.int) -> cython.int:
        if self.size == self.capacity:
            self.reserve(self.size + 1)
        self.data[self.size] = value
        self.size += 1
        return 0

    def grow(self, count: cython.Py_ssize_t, value: cython.int) -> cython.Py_ssize_t:
        """Appends `count` copies of `value` and returns the index of the first."""
        start: cython.Py_ssize_t = self.size
        at: cython.Py_ssize_t
        self.reserve(start + count)
        data: I32 = self.data
        for at in range(start, start + count):
            data[at] = value
        self.size += count
        return start

    def extend(self, source: I32, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> cython.int:
        """Appends `source[start:stop]`, which must lie outside this vector."""
        at: cython.Py_ssize_t
        shift: cython.Py_ssize_t = self.size - start
        self.reserve(stop + shift)
        data: I32 = self.data
        for at in range(start, stop):
            data[at + shift] = source[at]
        self.size = stop + shift
        return 0

    def to_list(self) -> list[int]:
        return [self.data[at] for at in range(self.size)]
