"""The loops that mask logits on the CPU.

Floats are handled as their bits, so one loop serves 16, 32 and 64 of them. Logit `t` of a row is
`values[start + t * step]`, and the row's mask starts at `mask[first]`. Callers see to it that both
reach as far as `width` needs.

An empty word of a mask is a plain fill. Every other word goes through a loop with no branch, which
compilers turn into vector code. That holds for full words too: inside a string they alternate with
the others at random, and skipping them costs more than it saves.
"""

from array import array
from typing import Any, TypeAlias

import cython

if not cython.compiled:
    from tokenseam.native import U32, Bits, Int, u16, u32, u64

    Floats: TypeAlias = memoryview
    Size: TypeAlias = int

# Multiplied by a single bit, a de Bruijn sequence leaves a different top five bits for each.
_DE_BRUIJN = cython.declare(cython.uint, 0x077CB531)
_BITS = array("I", [1 << place for place in range(32)])
_PLACES = array("I", sorted(range(32), key=lambda place: (_BITS[place] * _DE_BRUIJN) % 2**32))
_bits = u32(_BITS)
_places = u32(_PLACES)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _lowest(word: cython.uint) -> Size:
    """The place of the lowest set bit."""
    return _places[((word ^ (word & (word - 1))) * _DE_BRUIJN >> 27) & 31]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _from(values: Floats, start: Size) -> Floats:
    if cython.compiled:
        return values + start  # type: ignore[operator, return-value]
    else:
        return values[start:]


@cython.cfunc
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _mask_row(
    values: Floats,
    start: Size,
    step: Size,
    width: Size,
    mask: U32,
    first: Size,
    minus_infinity: Bits,
) -> Int:
    # A local copy cannot overlap the logits.
    bits = cython.declare(cython.uint[32])  # type: ignore[misc, valid-type]
    whole: Size = width >> 5 if step == 1 else 0
    index: Size
    at: Size
    holes: cython.uint
    for at in range(32):
        bits[at] = _bits[at]
    for index in range(whole):
        word: cython.uint = mask[first + index]
        block: Floats = _from(values, start + (index << 5))
        if word == 0:
            for at in range(32):
                block[at] = minus_infinity
        else:
            for at in range(32):
                hole: cython.int = 0 if word & bits[at] else -1
                block[at] ^= (block[at] ^ minus_infinity) & hole
    for index in range(whole, (width + 31) >> 5):
        holes = mask[first + index] ^ 0xFFFFFFFF
        if holes:
            for at in range(index << 5, min((index + 1) << 5, width)):
                if holes & bits[at & 31]:
                    values[start + at * step] = minus_infinity
    return 0


@cython.cfunc
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _has_choice(
    values: Floats,
    start: Size,
    step: Size,
    width: Size,
    mask: U32,
    first: Size,
    minus_infinity: Bits,
) -> cython.bint:
    """Whether some allowed logit is not NaN, minus infinity or the lowest finite number."""
    sign: Bits = minus_infinity ^ (minus_infinity & (minus_infinity >> 1))
    index: Size
    for index in range((width + 31) >> 5):
        word: cython.uint = mask[first + index]
        while word:
            at: Size = (index << 5) + _lowest(word)
            if at >= width:
                break
            value: Bits = values[start + at * step]
            if value <= minus_infinity ^ sign or sign <= value < minus_infinity - 1:
                return True
            word &= word - 1
    return False


@cython.cfunc
def _each_row(
    values: Floats,
    shape: Any,
    row_step: Size,
    step: Size,
    masks: Any,
    minus_infinity: Bits,
    check: cython.bint,
) -> list[int]:
    mask: U32 = u32(masks)
    words: Size = masks.shape[-1]
    width: Size = shape[1]
    empty = []
    row: Size
    for row in range(shape[0]):
        start: Size = row * row_step
        _mask_row(values, start, step, width, mask, row * words, minus_infinity)
        if check and not _has_choice(values, start, step, width, mask, row * words, minus_infinity):
            empty.append(row)
    return empty


def mask_rows(
    values: Any,
    shape: Any,
    row_step: Size,
    step: Size,
    masks: Any,
    minus_infinity: Bits,
    check: cython.bint,
) -> list[int]:
    """Masks the rows that lie in a contiguous array. With `check`, lists those with no choice."""
    if values.itemsize == 4:
        return _each_row(u32(values), shape, row_step, step, masks, minus_infinity, check)
    if values.itemsize == 8:
        return _each_row(u64(values), shape, row_step, step, masks, minus_infinity, check)
    values = values.view("uint16")
    return _each_row(u16(values), shape, row_step, step, masks, minus_infinity, check)
