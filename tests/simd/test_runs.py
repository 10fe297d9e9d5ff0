"""The operations on runs of lanes against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcv import _simd as simd
from fastcv._core.jit import kernel
from fastcv._core.views import Rows, Span
from tests.support import noise


@kernel
def rearrange(values: Span, starts: Span, out: Rows):
    a, b = simd.load(values, 0, 24), simd.load(values, 24, 24)
    simd.store(out[0], 0, simd.repeat(a, 2))
    simd.store(out[1], 0, simd.resize_runs(a, 3, 6))
    simd.store(out[2], 0, simd.resize_runs(simd.load(values, 0, 96), 6, 3))
    simd.store(out[3], 0, simd.interleave_runs(a, b, 3))
    simd.store(out[4], 0, simd.gather_runs(values, simd.load(starts, 0, 4), 12))
    simd.store(out[5], 0, simd.tile_last(simd.load(values, 0, 48), 5))
    simd.store(out[6], 0, simd.even_runs(simd.load(values, 0, 96), 3))


@pytest.mark.parametrize("dtype", ["u1", "i4", "f8"])
def test_runs_move_as_units(dtype):
    values, starts, out = noise(96, dtype), np.array([84, 0, 7, 5], np.int32), np.ones((7, 48), dtype)
    rearrange(values, starts, out)
    a, b = values[:48].reshape(2, 8, 3)
    expected = (
        np.repeat(a, 2),
        np.hstack([a, np.zeros_like(a)]),
        values.reshape(16, 6)[:, :3],
        np.hstack([a, b]),
        values[starts[:, None] + np.arange(12)],
        np.resize(values[43:48], 48),
        values.reshape(32, 3)[::2],
    )
    assert_array_equal(out, [each.ravel() for each in expected])
