"""Zero-mean normalised cross-correlation, from the window sums of products.

For windows of n pixels, ``ncc = (sum(L R) - mean(L) sum(R)) / (spread(L) spread(R))``, where a spread is the
root of the summed squared deviations. Only ``sum(L R)`` depends on the disparity; the rest is measured once
per window. Bright, faint windows would lose every digit to cancellation in float32, so each mean is split
into a whole number, which is subtracted exactly in integers, and a fraction.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.jit import inline
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.stereo._costs import product
from fastcv.stereo._windows import accumulate, weighted, window_sums

# The uint32 rows that describe one view's windows. The last two hold the bits of floats.
MOMENT_ROWS = 8
_COLUMNS, _SQUARE_COLUMNS, _TOTALS, _SQUARE_TOTALS, _SUM, _WHOLE, _FRACTION, _SCALE = range(MOMENT_ROWS)


@inline
def _real(integers: Vector) -> Vector:
    return simd.cast(simd.bitcast(integers, np.int32), np.float32)


@inline
def measure_windows(line: Span, weights: Vector, count: int, size: int, moments: Rows) -> None:
    """Move `count` windows down by a line of pairs, and work out their means and inverse spreads."""
    lanes = simd.lanes(np.uint32)
    carry = square_carry = simd.splat(0, np.uint32, lanes)
    for x in range(0, count + size - 1, lanes):
        pairs = simd.load(line, x, lanes)
        carry = accumulate(weighted(pairs, weights), moments[_COLUMNS], moments[_TOTALS], x, carry)
        squares = product(pairs, pairs, weights)
        square_carry = accumulate(squares, moments[_SQUARE_COLUMNS], moments[_SQUARE_TOTALS], x, square_carry)
    area = size * size
    for x in range(0, count, lanes):
        total = window_sums(moments[_TOTALS], x, size)
        whole = simd.cast(_real(total) * (1 / area), np.uint32)
        excess = total - whole * area
        fraction = _real(excess) * (1 / area)
        about_whole = window_sums(moments[_SQUARE_TOTALS], x, size) - whole * (total + excess)
        scale = 1 / simd.sqrt(_real(about_whole) - _real(excess) * fraction)
        simd.store(moments[_SUM], x, total)
        simd.store(moments[_WHOLE], x, whole)
        simd.store(moments[_FRACTION], x, simd.bitcast(fraction, np.uint32))
        simd.store(moments[_SCALE], x, simd.where(about_whole == 0, 0, simd.bitcast(scale, np.uint32)))


@inline
def left_window(moments: Rows, x: int) -> tuple[Vector, Vector, Vector]:
    """Return what `dissimilarity` needs to know of one left window, in every lane."""
    lanes = simd.lanes(np.uint32)
    fraction = simd.bitcast(simd.splat(moments[_FRACTION, x], np.uint32, lanes), np.float32)
    scale = simd.bitcast(simd.splat(moments[_SCALE, x], np.uint32, lanes), np.float32)
    return simd.splat(moments[_WHOLE, x], np.uint32, lanes), -fraction, -scale


@inline
def dissimilarity(products: Vector, left: tuple[Vector, ...], moments: Rows, x: int) -> Vector:
    """Return the bits of ``2 - ncc`` for the right windows from `x` on: positive floats sort as integers.

    A flat window has a correlation of zero with everything.
    """
    lanes = simd.lanes(np.uint32)
    whole, minus_fraction, minus_scale = left
    total = simd.load(moments[_SUM], x, lanes)
    covariance = simd.fma(_real(total), minus_fraction, _real(products - whole * total))
    scale = simd.bitcast(simd.load(moments[_SCALE], x, lanes), np.float32) * minus_scale
    return simd.bitcast(simd.fma(covariance, scale, 2), np.uint32)


@inline
def decoded(bits: Vector) -> Vector:
    """Return ``1 - ncc`` from the result of `dissimilarity`."""
    return simd.bitcast(bits, np.float32) - 1
