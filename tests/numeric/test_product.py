import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcv import _simd as simd
from fastcv._core.jit import Const, inline, kernel
from fastcv._core.views import Rows, Span
from fastcv._numeric.product import BLOCK_ROWS, add_pair_products, block_product


@inline
def add_product(a, b, total):
    return simd.fma(a, b, total)


@kernel
def multiply(left: Rows, panel: Span, out: Rows, multiply_add: Const):
    block_product(left, panel, out, multiply_add)


@pytest.mark.parametrize(("depth", "width"), [(1, 64), (37, 192)])
def test_floats(depth, width):
    rng = np.random.default_rng(0)
    left, right = (
        rng.integers(-99, 99, shape).astype("f4") for shape in [(BLOCK_ROWS, depth), (depth, width)]
    )
    out = np.full((BLOCK_ROWS, width), np.nan, "f4")
    multiply(left, right, out, add_product)
    assert_array_equal(out, left @ right)


@pytest.mark.parametrize(("depth", "width"), [(2, 64), (38, 192)])
def test_pairs_of_int16(depth, width):
    rng = np.random.default_rng(0)
    left, right = (rng.integers(-5000, 5000, shape, "i2") for shape in [(BLOCK_ROWS, depth), (width, depth)])
    out = np.empty((BLOCK_ROWS, width), "i4")
    multiply(left.view("i4"), right.view("i4").T.copy(), out, add_pair_products)
    assert_array_equal(out, left.astype(int) @ right.T)
