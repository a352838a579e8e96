"""Callers' masks and logits: NumPy arrays, torch tensors on any device, or other buffers."""

import sys
from array import array
from typing import Any

import cython

from tokenseam.errors import ArgumentError

if not cython.compiled:
    from tokenseam.native import U32, Int, u32

_NATIVE_ORDER = "@=" + ("<" if sys.byteorder == "little" else ">")
_BITS = array("I", [1 << index for index in range(32)])
_bits = u32(_BITS)
_MINUS_INFINITY = cython.declare(cython.uint, 0xFF800000)


def mask_view(out: Any, words: Int, rows: Int = 1) -> Any:
    """A memoryview of `out`, which must have `rows` rows of at least `words` writable words."""
    try:
        view = memoryview(out.numpy() if hasattr(out, "data_ptr") else out)
    except (TypeError, ValueError, RuntimeError):
        fault = f"is a {type(out).__name__} that is no buffer on the CPU"
    else:
        shape = view.shape or (0,)
        if view.itemsize != 4 or view.format.lstrip(_NATIVE_ORDER) not in "iIlL":
            fault = f"has items of type {getattr(out, 'dtype', view.format)}"
        elif view.readonly or not view.c_contiguous:
            fault = "is read-only" if view.readonly else "is not contiguous"
        elif shape[-1] < words or view.nbytes != 4 * rows * shape[-1]:
            fault = f"has the shape {view.shape}"
        else:
            return view
    wanted = f"({rows}, {words})" if rows != 1 else f"{words}"
    raise ArgumentError(f"the mask {fault}; make it with numpy.empty({wanted}, numpy.int32)")


def logits_shape(logits: Any) -> tuple[int, int]:
    """Rows and width."""
    shape = tuple(getattr(logits, "shape", ()))
    if len(shape) not in (1, 2) or "float" not in str(getattr(logits, "dtype", "")):
        found = f"{type(logits).__name__} of {getattr(logits, 'dtype', 'no dtype')}, shape {shape}"
        raise ArgumentError(
            f"logits must be a NumPy array or torch tensor of floats, as one row or a batch of "
            f"rows; these are a {found}"
        )
    return shape[0] if len(shape) == 2 else 1, shape[-1]


def apply_words(logits: U32, mask: U32, width: Int) -> Int:
    """Works on the bits of float32 logits, so that the loop needs no branch."""
    index: Int
    at: Int
    for index in range((width + 31) >> 5):
        word: cython.uint = mask[index]
        start: Int = index << 5
        if word == 0:
            for at in range(start, min(start + 32, width)):
                logits[at] = _MINUS_INFINITY
        elif word != 0xFFFFFFFF:
            minus_infinity: cython.uint = _MINUS_INFINITY
            bits: U32 = _bits
            for at in range(min(32, width - start)):
                value: cython.uint = logits[start + at]
                logits[start + at] = value if word & bits[at] else minus_infinity
    return 0


def apply_masks(logits: Any, masks: Any) -> None:
    """Sets to minus infinity, in place, each logit whose bit in its row's mask is clear."""
    rows, width = logits_shape(logits)
    if rows == 0:
        return
    words = (width + 31) // 32
    view = mask_view(masks, words, rows)
    if hasattr(logits, "data_ptr"):
        if not logits.is_cpu or logits.requires_grad or not str(logits.dtype).endswith("float32"):
            _apply_with_torch(logits, view, words)
            return
        logits = logits.numpy()
    if not hasattr(logits, "flags") or not logits.flags.writeable:
        raise ArgumentError("the logits cannot be changed in place; pass a writable array")
    stride = view.shape[-1]
    flat = view.cast("B")
    for row in range(rows):
        values = logits[row] if logits.ndim == 2 else logits
        mask = flat[4 * row * stride : 4 * (row * stride + words)]
        if values.dtype == "float32" and values.flags.c_contiguous:
            apply_words(u32(values), u32(mask), width)
        else:
            import numpy

            packed = numpy.frombuffer(mask, "=u4").astype("<u4", copy=False).view(numpy.uint8)
            values[
                numpy.unpackbits(~packed, count=width, bitorder="little").view(bool)
            ] = -numpy.inf


def _apply_with_torch(logits: Any, masks: Any, words: int) -> None:
    """Sends the masks to the device packed, and unpacks them there."""
    import numpy

    integers = logits.new_empty(0).int()
    packed = integers.new_tensor(numpy.asarray(masks).view(numpy.int32)[..., :words])
    bits = (packed.unsqueeze(-1) >> integers.new_tensor(range(32))) & 1
    forbidden = bits.reshape(*logits.shape[:-1], -1)[..., : logits.shape[-1]] == 0
    logits.masked_fill_(forbidden, -numpy.inf)
