import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcv import _simd as simd
from fastcv._core.jit import kernel
from tests.support import noise


@kernel
def _minima(square, out):
    simd.store(out, 0, simd.row_minima(square, simd.lanes(square)))


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32])
def test_row_minima(dtype):
    size = simd.BYTES // np.dtype(dtype).itemsize
    out = np.empty(size, dtype)
    for seed in range(20):
        square = noise((size, size), dtype, seed)
        _minima(square, out)
        assert_array_equal(out, square.min(axis=1))
