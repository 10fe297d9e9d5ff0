"""Sums over a window that slides down an image.

Moving a window down adds one row and removes another. The two rows are zipped into a line of *pairs*: each
lane holds a pixel of the first row in its lower half and the pixel of the second in its upper half. One
`simd.dot_pairs` with the *weights* (1, -1) then gives the change of a column's sum, already widened. The
weights (1, 1) fill a new window two rows at a time.

Beyond the image's edges, its outermost pixels repeat.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.jit import Const, inline
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector


@inline
def clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


@inline
def clear(span: Span) -> None:
    for i in range(len(span)):
        span[i] = 0


@inline
def descend(y: int, start: int, radius: int) -> tuple[int, int, int]:
    """Return the two rows of step `y` and the weight of the second.

    Steps begin at ``start - radius``. From `start` on, each leaves the window centred on row `y`.
    """
    if y < start:
        first = 2 * y - start + radius
        return first, first + 1, 1
    return y + radius, y - radius - 1, 0 if y == start else -1


@inline
def _paired(first: Vector, second: Vector, line: Span) -> Vector:
    half_bits = 4 * simd.BYTES // simd.lanes(line)
    return simd.cast(first, line) | simd.cast(second, line) << half_bits


@inline
def pair_weights(weight: int, like: Span) -> Vector:
    """Return (1, `weight`) in every lane of a vector with the dtype of `like`."""
    lanes = simd.lanes(like)
    return _paired(simd.splat(1, like, lanes), simd.splat(weight, like, lanes), like)


@inline
def _repeat_pair(first: Span, second: Span, x: int, line: Span, start: int, stop: int) -> None:
    lanes = simd.lanes(line)
    pair = _paired(simd.splat(first[x], line, lanes), simd.splat(second[x], line, lanes), line)
    for i in range(start, stop, lanes):
        simd.store(line, i, pair)


@inline
def pair_rows(image: Rows, first_y: int, second_y: int, x: int, count: int, line: Span) -> None:
    """Zip `count` pixels of two rows, from column `x` on, into a line with a vector's room to spare."""
    lanes = simd.lanes(line)
    first, second = image[clamp(first_y, 0, image.height - 1)], image[clamp(second_y, 0, image.height - 1)]
    start, stop = clamp(-x, 0, count), clamp(image.width - x, 0, count)
    if start > 0:
        _repeat_pair(first, second, 0, line, 0, start)
    for i in range(start, stop, lanes):
        simd.prefetch(first, x + i + 2 * image.pitch)  # the CPU does not foresee a walk down a narrow strip
        pixels = simd.load_first(first, x + i, lanes), simd.load_first(second, x + i, lanes)
        simd.store(line, i, _paired(*pixels, line))
    if stop < count:
        _repeat_pair(first, second, image.width - 1, line, stop, count)


@inline
def weighted(pairs: Vector, weights: Vector) -> Vector:
    """Return the weighted sum of each pair of 16-bit halves, as uint32."""
    return simd.bitcast(
        simd.dot_pairs(simd.bitcast(pairs, np.int16), simd.bitcast(weights, np.int16)), np.uint32
    )


@inline
def accumulate(change: Vector, columns: Span, totals: Span, x: int, carry: Vector) -> Vector:
    """Add `change` to the column sums at `x`, extend their running `totals`, and return the next carry."""
    column = simd.load(columns, x, simd.lanes(columns)) + change
    simd.store(columns, x, column)
    running = simd.prefix_sum(column, 1)
    simd.store(totals, x + 1, running + carry)
    return carry + simd.splat_lane(running, -1)


@inline
def window_sums(totals: Span, x: int, size: int) -> Vector:
    """Return the sums of the windows whose first columns are `x`, ``x + 1`` and so on."""
    lanes = simd.lanes(totals)
    return simd.load(totals, x + size, lanes) - simd.load(totals, x, lanes)


@inline
def staggered(span: Span, x: int, lanes: Const) -> tuple[Vector, ...]:
    """Return the vectors at `x` to ``x + 3``. Shuffles are cheaper than loads that straddle cache lines."""
    first, after = simd.load(span, x, lanes), simd.tile(simd.load(span, x + lanes, 4), lanes)
    return first, simd.slide(first, after, 1), simd.slide(first, after, 2), simd.slide(first, after, 3)
