"""Zero-mean normalised cross-correlation, from the window sums of products.

``ncc = (sum(L R) - mean(L) sum(R)) / (spread(L) spread(R))``, where a spread is the root of a window's summed
squared deviations. Only ``sum(L R)`` depends on the disparity; the rest is measured once per window.

Differences of large sums lose digits in float32. So pixels are taken about the middle of their range, and
spreads are worked out in integers, about each mean's nearest whole number.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.jit import inline
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.stereo._costs import product
from fastcv.stereo._windows import accumulate, staggered, weighted, window_sums

# The uint32 rows that describe the left windows, followed by the same for the right. The last two hold the
# bits of floats: the mean (on the right, the sum) and the inverse spread.
_PER_SIDE = 6
_COLUMNS, _SQUARE_COLUMNS, _TOTALS, _SQUARE_TOTALS, _LEVEL, _SCALE = range(_PER_SIDE)
MOMENT_ROWS = 2 * _PER_SIDE


@inline
def _signed(integers: Vector) -> Vector:
    return simd.cast(simd.bitcast(integers, np.int32), np.float32)


@inline
def _floats(bits: Vector) -> Vector:
    return simd.bitcast(bits, np.float32)


@inline
def measure_windows(
    line: Span, weights: Vector, middle: int, count: int, radius: int, moments: Rows, side: int
) -> None:
    """Take `middle` off a line of pairs, move `count` windows down by it, and describe them."""
    lanes, rows, size = simd.lanes(np.uint32), moments[side * _PER_SIDE :], 2 * radius + 1
    carry = square_carry = simd.splat(0, np.uint32, lanes)
    for x in range(0, count + 2 * radius, lanes):
        pairs = simd.bitcast(simd.bitcast(simd.load(line, x, lanes), np.int16) - middle, np.uint32)
        simd.store(line, x, pairs)
        carry = accumulate(weighted(pairs, weights), rows[_COLUMNS], rows[_TOTALS], x, carry)
        squares = product(pairs, pairs, weights)
        square_carry = accumulate(squares, rows[_SQUARE_COLUMNS], rows[_SQUARE_TOTALS], x, square_carry)
    area = size * size
    for x in range(0, count, lanes):
        total = window_sums(rows[_TOTALS], x, size)
        mean = _signed(total) / area
        whole = simd.bitcast(simd.cast(mean, np.int32), np.uint32)
        excess = total - whole * area
        about_whole = window_sums(rows[_SQUARE_TOTALS], x, size) - whole * (total + excess)
        scale = 1 / simd.sqrt(_signed(about_whole) - _signed(excess) * _signed(excess) * (1 / area))
        simd.store(rows[_LEVEL], x, simd.bitcast(_signed(total) if side else mean, np.uint32))
        simd.store(rows[_SCALE], x, simd.where(about_whole == 0, 0, simd.bitcast(scale, np.uint32)))


@inline
def right_windows(moments: Rows, x: int) -> tuple[tuple[Vector, ...], ...]:
    """Return the sums and the inverse spreads of four pixels' candidates, the first of which is at `x`."""
    lanes, rows = simd.lanes(np.uint32), moments[_PER_SIDE:]
    return staggered(rows[_LEVEL], x, lanes), staggered(rows[_SCALE], x, lanes)


@inline
def dissimilarity(
    products: Vector, moments: Rows, x: int, right_sums: Vector, right_scales: Vector
) -> Vector:
    """Return the bits of ``2 - ncc`` for left window `x`: positive floats sort as integers.

    A flat window has a correlation of zero with everything.
    """
    lanes = simd.lanes(np.uint32)
    mean = _floats(simd.splat(moments[_LEVEL, x], np.uint32, lanes))
    scale = _floats(simd.splat(moments[_SCALE, x], np.uint32, lanes)) * _floats(right_scales)
    covariance = simd.fma(_floats(right_sums), -mean, _signed(products))
    return simd.bitcast(simd.fma(covariance, -scale, 2), np.uint32)


@inline
def decoded(bits: Vector) -> Vector:
    """Return ``1 - ncc`` from the result of `dissimilarity`."""
    return _floats(bits) - 1
