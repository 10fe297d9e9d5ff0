"""The search for each window's best match along its row, shared by `StereoBM` and `block_match`.

A vector's lanes are *candidates*: neighbouring windows of the right image, so disparity falls from lane to
lane. The image is cut into upright strips whose state fits in the cache. For every column of a strip and
every candidate we keep the cost summed over the window's height. Moving down a row updates those columns
(see `_windows`), and moving right adds one to the window's cost and removes another, so the work per
candidate does not depend on the window's size, and only one row of the cost volume ever exists.

While a pixel's candidates go by, each lane remembers its lowest cost, where that was, and its second lowest.
Then as many pixels as there are lanes hold their elections together, which turns the lanes into pixels.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows
from fastcv._core.images import Array, DType
from fastcv._core.jit import Compiled, Const, inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.stereo._correlation import MOMENT_ROWS, decoded, dissimilarity, left_window, measure_windows
from fastcv.stereo._windows import clamp, clear, descend, pair_rows, pair_weights

_STRIP = 128  # pixels
_NANOSECONDS_PER_PIXEL, _NANOSECONDS_PER_VECTOR = 3, 1

# Rows with one entry for each pixel of a strip.
_PIXEL_ROWS = 7
_FIRST, _COUNT, _WINNER, _BEST, _RIVAL, _NEARER, _FARTHER = range(_PIXEL_ROWS)
# Rows with one vector for each pixel of an election.
_LANE_ROWS = 3
_LOWEST, _PLACE, _SECOND = range(_LANE_ROWS)


class Search(NamedTuple):
    """What to search for. Candidates whose centre lies outside the right image are passed over."""

    radius: int
    lowest: int
    highest: int
    pinned: int  #: columns near an edge shift all their candidates into the image, as OpenCV's do


class Region(NamedTuple):
    """The pixels ``[top:bottom, left:right]``."""

    left: int
    right: int
    top: int
    bottom: int


class Match(NamedTuple):
    """The outcome for a run of pixels, as float32 vectors. A cost with no candidate behind it is infinite."""

    disparity: Vector
    best: Vector
    rival: Vector  #: the lowest cost more than one step from the winner
    nearer: Vector  #: the cost at one more disparity; at either end of the range this is `best`
    farther: Vector  #: likewise at one less


class _Strip(NamedTuple):
    """A thread's working memory."""

    lines: Rows  # the left and the right pairs
    offsets: Span  # where each column's first candidate is in the right line
    columns: Span  # a column of zeros, then the strip's columns
    window: Span  # the running sums of the current pixel
    costs: Span  # those of every pixel in an election
    lanes: Rows
    pixels: Rows
    moments: Rows


def find_matches(
    left: Array,
    right: Array,
    search: Search,
    region: Region,
    cost: tuple[Compiled, DType],
    record: Compiled,
    result: Any,
    *,
    correlate: bool = False,
) -> None:
    """Call the inline ``record(match, result, y, x, stop)`` for runs of pixels that cover `region`.

    `cost` is a function of `_costs` and the dtype of its sums, which `correlate` turns into ``1 - ncc``.
    The lanes of a match from column `stop` on mean nothing.
    """
    change, dtype = cost
    width = _STRIP * (1 + search.radius // 16)  # a strip also sums half a window on either side
    vectors = (search.highest - search.lowest + 1) * dtype.itemsize / simd.BYTES
    per_column = (region.bottom - region.top) * (_NANOSECONDS_PER_PIXEL + _NANOSECONDS_PER_VECTOR * vectors)
    columns = region.right - region.left
    for first, last in steps(-(-columns // width), columns * per_column):
        start, stop = region.left + first * width, min(region.left + last * width, region.right)
        part, bands = Region(start, stop, region.top, region.bottom), band_count((stop - start) * per_column)
        _find(left, right, search, part, width, dtype, change, correlate or None, record, result, bands)


@inline
def _round_up(count: int, step: int) -> int:
    return (count + step - 1) // step * step


@inline
def _lay_out(strip: _Strip, search: Search, x: int, count: int, width: int) -> tuple[int, int, int]:
    """Note the candidates of `count` pixels from `x` on, and forget the previous strip.

    Return the disparity of lane 0, the lanes per pixel, and the column at which the right line begins.
    """
    highest, lowest = min(search.highest, x + count - 1), max(search.lowest, x - width + 1)
    depth = _round_up(max(highest - lowest + 1, 1), simd.lanes(strip.costs))
    for i in range(count):
        first, stop = max(highest - x - i, 0), min(highest - lowest + 1, highest + width - x - i)
        strip.pixels[_FIRST, i] = first if first < stop else 0
        strip.pixels[_COUNT, i] = max(stop - first, 0)
    columns, start = count + 2 * search.radius, x - search.radius - highest
    low, high = (0, width - 1 - highest + lowest) if search.pinned else (start, start + columns)
    origin = clamp(start, low, high)
    for column in range(columns):
        strip.offsets[column] = clamp(start + column, low, high) - origin
    clear(strip.columns, (columns + 1) * depth)
    return highest, depth, origin


@inline
def _lower_column(
    strip: _Strip, change: Const, weights: Vector, left: Vector, right: int, column: int
) -> Vector:
    """Move one vector of a column's sums down, and return it."""
    lanes = simd.lanes(strip.columns)
    sums = simd.load(strip.columns, column, lanes)
    sums += change(left, simd.load(strip.lines[1], right, lanes), weights)
    simd.store(strip.columns, column, sums)
    return sums


@inline
def _begin_row(strip: _Strip, change: Const, weights: Vector, count: int, depth: int) -> None:
    """Move the first `count` columns down, and start the window as their sum."""
    lanes = simd.lanes(strip.columns)
    for k in range(0, depth, lanes):
        window = simd.splat(0, strip.window, lanes)
        for i in range(count):
            left = simd.splat(strip.lines[0, i], strip.lines, lanes)
            window += _lower_column(strip, change, weights, left, strip.offsets[i] + k, (i + 1) * depth + k)
        simd.store(strip.window, k, window)


@inline
def _score(
    strip: _Strip, change: Const, correlate: Const, weights: Vector, x: int, radius: int, depth: int
) -> None:
    """Slide the window over one election's pixels, from `x` on, and note the lowest costs of each lane."""
    lanes = simd.lanes(strip.costs)
    worst = simd.splat(-1, strip.costs, lanes)
    for i in range(lanes):
        entering = x + i + 2 * radius
        left, right = simd.splat(strip.lines[0, entering], strip.lines, lanes), strip.offsets[entering]
        if correlate is not None:
            described = left_window(strip.moments[:MOMENT_ROWS], x + i)
        candidate = simd.iota(strip.costs, lanes) - strip.pixels[_FIRST, x + i]
        count = strip.pixels[_COUNT, x + i]
        lowest, place, second = worst, simd.splat(0, strip.costs, lanes), worst
        for k in range(0, depth, lanes):
            column = _lower_column(strip, change, weights, left, right + k, (entering + 1) * depth + k)
            column -= simd.load(strip.columns, (x + i) * depth + k, lanes)
            cost = simd.load(strip.window, k, lanes) + column
            simd.store(strip.window, k, cost)
            if correlate is not None:
                cost = dissimilarity(cost, described, strip.moments[MOMENT_ROWS:], x + i + k)
            simd.store(strip.costs, i * depth + k, cost)
            cost = simd.where(candidate < count, cost, worst)
            second = simd.minimum(second, simd.maximum(lowest, cost))
            place = simd.where(cost < lowest, candidate, place)
            lowest = simd.minimum(lowest, cost)
            candidate += lanes
        simd.store(strip.lanes[_LOWEST], i * lanes, lowest)
        simd.store(strip.lanes[_PLACE], i * lanes, place)
        simd.store(strip.lanes[_SECOND], i * lanes, second)


@inline
def _elect(strip: _Strip, x: int, depth: int) -> None:
    """Find the winners of the pixels from `x` on, the first of equals, and the costs around them."""
    lanes = simd.lanes(strip.costs)
    pixels, lowest, places, seconds = (
        strip.pixels,
        strip.lanes[_LOWEST],
        strip.lanes[_PLACE],
        strip.lanes[_SECOND],
    )
    simd.store(pixels[_BEST], x, simd.row_minima(lowest, lanes))
    ballots = strip.lanes[_LANE_ROWS]
    for i in range(lanes):
        is_best = simd.load(lowest, i * lanes, lanes) == pixels[_BEST, x + i]
        simd.store(ballots, i * lanes, simd.where(is_best, simd.load(places, i * lanes, lanes), -1))
    simd.store(pixels[_WINNER], x, simd.row_minima(ballots, lanes))
    for i in range(lanes):
        # The winner and its two neighbours are in different lanes, whose second lowest stand in for them.
        adjacent = simd.load(places, i * lanes, lanes) + 1 - pixels[_WINNER, x + i] < 3
        rivals = simd.where(
            adjacent, simd.load(seconds, i * lanes, lanes), simd.load(lowest, i * lanes, lanes)
        )
        simd.store(ballots, i * lanes, rivals)
        at = i * depth + np.intp(pixels[_FIRST, x + i]) + np.intp(pixels[_WINNER, x + i])
        pixels[_NEARER, x + i], pixels[_FARTHER, x + i] = strip.costs[max(at - 1, 0)], strip.costs[at + 1]
    simd.store(pixels[_RIVAL], x, simd.row_minima(ballots, lanes))


@inline
def _real_cost(cost: Vector, correlate: Const) -> Vector:
    if correlate is None:
        real = simd.cast(cost, np.float32)
    else:
        real = decoded(cost)
    return simd.where(cost == -1, np.inf, real)


@inline
def _match(pixels: Rows, x: int, highest: int, correlate: Const) -> Match:
    lanes = simd.lanes(np.float32)
    winner, best = simd.load(pixels[_WINNER], x, lanes), simd.load(pixels[_BEST], x, lanes)
    inner = (winner > 0) & (winner + 1 < simd.load(pixels[_COUNT], x, lanes))
    return Match(
        highest - simd.cast(winner + simd.load(pixels[_FIRST], x, lanes), np.float32),
        _real_cost(best, correlate),
        _real_cost(simd.load(pixels[_RIVAL], x, lanes), correlate),
        _real_cost(simd.where(inner, simd.load(pixels[_NEARER], x, lanes), best), correlate),
        _real_cost(simd.where(inner, simd.load(pixels[_FARTHER], x, lanes), best), correlate),
    )


@inline
def _find_band(
    left: Rows,
    right: Rows,
    search: Search,
    region: Region,
    width: int,
    change: Const,
    correlate: Const,
    record: Const,
    result: Any,
    lines: Rows,
    offsets: Span,
    columns: Span,
    window: Span,
    costs: Span,
    lane_rows: Rows,
    pixels: Rows,
    moments: Rows,
    start: int,
    stop: int,
) -> None:
    strip = _Strip(lines, offsets, columns, window, costs, lane_rows, pixels, moments)
    lanes, radius, top = simd.lanes(costs), search.radius, region.top + start
    for x in range(region.left, region.right, width):
        end = min(x + width, region.right)
        count = _round_up(end - x, lanes)
        highest, depth, origin = _lay_out(strip, search, x, count, left.width)
        clear(moments.flat, len(moments.flat))
        for y in range(top - radius, region.top + stop):
            first, second, weight = descend(y, top, radius)
            weights = pair_weights(weight, lines[0])
            for side in range(2):
                image, column, windows = (right, origin, count + depth) if side else (left, x - radius, count)
                pair_rows(image, first, second, column, windows + 2 * radius, lines[side])
                if correlate is not None:
                    measure_windows(
                        lines[side], weights, windows, 2 * radius + 1, moments[side * MOMENT_ROWS :]
                    )
            _begin_row(strip, change, weights, 2 * radius + (count if y < top else 0), depth)
            if y < top:
                continue
            for i in range(0, count, lanes):
                _score(strip, change, correlate, weights, i, radius, depth)
                _elect(strip, i, depth)
            for i in range(0, end - x, simd.lanes(np.float32)):
                record(_match(pixels, i, highest, correlate), result, y, x + i, end)


@kernel
def _find(
    left: Rows,
    right: Rows,
    search: Search,
    region: Region,
    width: int,
    dtype: DType,
    change: Const,
    correlate: Const,
    record: Const,
    result: Any,
    bands: int,
) -> None:
    lanes = simd.lanes(dtype)
    width = min(width, _round_up(region.right - region.left, lanes))
    columns, depth = width + 2 * search.radius, _round_up(search.highest - search.lowest + 1, lanes)
    line = columns + depth + lanes + 1
    arguments = (
        left,
        right,
        search,
        region,
        width,
        change,
        correlate,
        record,
        result,
        scratch_rows(dtype, 2, line),
        scratch(np.intp, columns),
        scratch(dtype, (columns + 1) * depth),
        scratch(dtype, depth),
        scratch(dtype, lanes * depth + 1),
        scratch_rows(dtype, _LANE_ROWS + 1, lanes * lanes),
        scratch_rows(dtype, _PIXEL_ROWS, width),
        scratch_rows(np.uint32, 2 * MOMENT_ROWS, 0 if correlate is None else line),
    )
    for_bands(_find_band, arguments, region.bottom - region.top, bands)
