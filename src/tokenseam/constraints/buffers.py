"""Callers' masks and logits: NumPy arrays, torch tensors on any device, or other buffers."""

import sys
from typing import Any

import cython

from tokenseam.errors import ArgumentError

if not cython.compiled:
    from tokenseam.constraints.masking import Size, mask_rows
    from tokenseam.native import Int

_NATIVE_ORDER = "@=" + ("<" if sys.byteorder == "little" else ">")
_MINUS_INFINITY = {
    "float16": 0xFC00,
    "bfloat16": 0xFF80,
    "float32": 0xFF800000,
    "float64": 0xFFF0000000000000,
}
_names: dict[Any, str] = {}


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


@cython.cfunc
def _name(dtype: Any) -> str:
    """NumPy takes microseconds to spell a type."""
    name = _names.get(dtype)
    if name is None:
        name = _names[dtype] = str(dtype).removeprefix("torch.")
    return name


def logits_shape(logits: Any) -> tuple[Any, ...]:
    """Rows and width."""
    shape = tuple(getattr(logits, "shape", ()))
    if len(shape) not in (1, 2) or "float" not in _name(getattr(logits, "dtype", "")):
        found = f"{type(logits).__name__} of {getattr(logits, 'dtype', 'no dtype')}, shape {shape}"
        raise ArgumentError(
            f"logits must be a NumPy array or torch tensor of floats, as one row or a batch of "
            f"rows; these are a {found}"
        )
    return shape[0] if len(shape) == 2 else 1, shape[-1]


def apply_masks(logits: Any, masks: Any) -> None:
    """Sets to minus infinity, in place, each logit whose bit in its row's mask is clear.

    Masks are on the CPU, or on the device of the logits.
    """
    rows, width = logits_shape(logits)
    if rows == 0 or width == 0:
        return
    words = (width + 31) // 32
    if getattr(masks, "is_cpu", True) or masks.device != getattr(logits, "device", None):
        mask_logits(logits, mask_view(masks, words, rows), False)
        return
    size = masks.shape[-1] if masks.ndim else 0
    if _name(masks.dtype) != "int32" or size < words or masks.numel() != rows * size:
        raise ArgumentError(
            f"the mask is {masks.dtype} of shape {tuple(masks.shape)}; "
            f"it must be int32 of shape ({rows}, {words})"
        )
    _mask_with_torch(logits, masks, False)


def mask_logits(logits: Any, view: Any, check: cython.bint) -> list[int]:
    """`apply_masks` for checked arguments. With `check`, lists the rows with nothing to choose."""
    minus_infinity = _MINUS_INFINITY.get(_name(logits.dtype))
    values = logits
    if hasattr(logits, "data_ptr"):
        torch = sys.modules["torch"]
        if not logits.is_cpu or logits.requires_grad or minus_infinity is None:
            masks = torch.frombuffer(view, dtype=torch.int32).view(-1, view.shape[-1])
            return _mask_with_torch(logits, masks.to(logits.device), check)
        values = (logits.view(torch.int16) if logits.dtype is torch.bfloat16 else logits).numpy()
    flags: Any = getattr(values, "flags", None)
    if flags is None or not flags.writeable:
        raise ArgumentError("the logits cannot be changed in place; pass a writable array")
    if minus_infinity is None:
        raise ArgumentError(f"logits of {logits.dtype} cannot be masked; convert them to float32")
    shape = values.shape if values.ndim == 2 else (1, values.shape[0])
    size: Size = values.itemsize
    row_step: Size = shape[1]
    step: Size = 1
    if not flags.c_contiguous:
        import numpy

        strides = (0, *values.strides)[-2:]
        if strides[1] == 0 or (strides[0] == 0 and shape[0] > 1):
            raise ArgumentError("several of the logits share their memory; pass a copy")
        if min(strides) < 0 or strides[0] % size or strides[1] % size:
            copy = values.copy()
            empty = mask_logits(copy, view, check)
            values[...] = copy
            return empty
        row_step, step = strides[0] // size, strides[1] // size
        span = (shape[0] - 1) * row_step + (shape[1] - 1) * step + 1
        values = numpy.lib.stride_tricks.as_strided(values, (span,), (size,))
    return mask_rows(values, shape, row_step, step, view, minus_infinity, check)


def _mask_with_torch(logits: Any, masks: Any, check: bool) -> list[int]:
    """Unpacks the masks on the device, a byte at a time."""
    torch = sys.modules["torch"]
    octets = masks.contiguous().view(torch.uint8).unsqueeze(-1)
    places = torch.arange(8, dtype=torch.uint8, device=masks.device)
    forbidden = ((octets >> places) & 1 == 0).reshape(*logits.shape[:-1], -1)
    logits.masked_fill_(forbidden[..., : logits.shape[-1]], -torch.inf)
    if not check:
        return []
    usable = (logits > torch.finfo(logits.dtype).min).any(-1).reshape(-1).tolist()
    return [row for row, is_usable in enumerate(usable) if not is_usable]
