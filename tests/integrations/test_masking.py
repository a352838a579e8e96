"""`apply_masks` against unpacked bits, for every type and layout of logits."""

import numpy as np
import pytest
import torch

import tokenseam as ts
from tokenseam.constraints.buffers import _mask_with_torch, mask_logits

WIDTHS = (1, 31, 32, 33, 200)


def masks_and_flags(rows, width, seed=0):
    """Words that are empty, full, nearly full and mixed all occur."""
    rng = np.random.default_rng(seed)
    words = (width + 31) // 32
    shares = rng.choice([0, 0.03, 0.5, 0.96, 1], (rows, words)).repeat(32, axis=1)
    flags = rng.random(shares.shape) < shares
    return np.packbits(flags, axis=1, bitorder="little").view("<i4").astype("i4"), flags[:, :width]


LAYOUTS = {
    "contiguous": lambda a: a[:5, : a.shape[1] // 3].copy(),
    "cut rows": lambda a: a[:5, : a.shape[1] // 3],
    "strided": lambda a: a[::2, ::3],
    "reversed": lambda a: a[::-2, ::-3],
    "by columns": lambda a: np.asfortranarray(a[::2, ::3]),
}


@pytest.mark.law
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_numpy_logits(dtype, layout):
    for width in WIDTHS:
        whole = np.random.default_rng(1).normal(size=(10, 3 * width)).astype(dtype)
        logits = LAYOUTS[layout](whole)
        masks, flags = masks_and_flags(5, width, width)
        expected = np.where(flags, logits, -np.inf)
        ts.apply_masks(logits, masks)
        np.testing.assert_array_equal(logits, expected)
        assert np.isinf(whole).sum() == (~flags).sum() * np.shares_memory(whole, logits)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_torch_logits_on_the_cpu_and_by_the_path_for_other_devices(dtype):
    for width in WIDTHS:
        masks, flags = masks_and_flags(3, width, width)
        logits = torch.randn(3, 2, width).to(dtype)[:, 1]
        expected = logits.masked_fill(torch.from_numpy(~flags), -torch.inf)
        other = logits.clone()
        ts.apply_masks(logits, torch.from_numpy(masks))
        empty = _mask_with_torch(other, torch.from_numpy(masks), True)
        assert torch.equal(logits, expected) and torch.equal(other, expected)
        assert empty == np.flatnonzero(~flags.any(axis=1)).tolist()


def test_logits_on_another_device_take_masks_from_either():
    masks = torch.from_numpy(masks_and_flags(2, 70)[0])
    for each in masks, masks.to("meta"):
        ts.apply_masks(torch.empty(2, 70, device="meta"), each)
    with pytest.raises(ts.ArgumentError, match=r"shape \(2, 4\)"):
        ts.apply_masks(torch.empty(2, 100, device="meta"), masks.to("meta"))


@pytest.mark.law
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_rows_with_nothing_to_choose(dtype):
    limits = np.finfo(dtype)
    values = [-np.inf, np.nan, -np.nan, limits.min, 0, -0.0, limits.min / 2, limits.max, np.inf]
    logits = np.zeros((len(values), 40), dtype)
    logits[:, 35] = values
    masks = np.array([[0, 1 << 3 | 1 << 20]] * len(values), np.int32)  # The second is past the end.
    assert mask_logits(logits, memoryview(masks), True) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("logits", "message"),
    [
        (np.broadcast_to(np.float32(0), (1, 40)), "in place"),
        (torch.zeros(1).expand(1, 40), "share their memory"),
        (np.zeros((1, 40), np.int32), "floats"),
        (np.zeros((1, 80), np.float32), "shape"),
    ],
)
def test_bad_logits(logits, message):
    with pytest.raises(ts.ArgumentError, match=message):
        ts.apply_masks(logits, np.zeros((1, 2), np.int32))
