"""The search for each window's best match along its row, shared by `StereoBM` and `block_match`.

This is the schedule: threads take bands of rows, and walk down them in upright strips whose sums fit in the
cache. `_strip` works out the costs of a row, and `_election` picks the winners, so no more of the cost volume
ever exists than a few pixels' worth.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows
from fastcv._core.images import Array, DType
from fastcv._core.jit import Compiled, Const, inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv.stereo._correlation import MOMENT_ROWS, measure_windows
from fastcv.stereo._costs import Cost, product
from fastcv.stereo._election import OUTCOME_ROWS, elect, match_at
from fastcv.stereo._strip import GROUP, TALLY_ROWS, Strip, begin_row, pin, score_group
from fastcv.stereo._windows import clear, descend, pair_rows, pair_weights

_STRIP_WIDTH = 256  # its columns take a quarter of a megabyte at 256 disparities
_NANOSECONDS_PER_PIXEL, _NANOSECONDS_PER_VECTOR = 4, 1.2


class Search(NamedTuple):
    """What to search for. Candidates whose centre lies outside the right image are passed over."""

    radius: int
    lowest: int
    highest: int
    pinned: int = 0  #: columns near an edge shift all their candidates into the image, as OpenCV's do
    middle: int = 0  #: the grey level about which to correlate


class Region(NamedTuple):
    """The pixels ``[top:bottom, left:right]``."""

    left: int
    right: int
    top: int
    bottom: int


def find_matches(
    left: Array,
    right: Array,
    search: Search,
    region: Region,
    cost: Cost,
    record: Compiled,
    result: Any,
) -> None:
    """Call the inline ``record(match, result, y, x, stop)`` for runs of pixels that cover `region`.

    Sums of products are turned into ``1 - ncc``. The lanes of a match from column `stop` on mean nothing.
    """
    correlate = cost.change is product or None  # None lets Numba drop the branches
    width = _STRIP_WIDTH * (1 + search.radius // 32)  # a strip also sums half a window on either side
    vectors = (search.highest - search.lowest + 1) * cost.sums.itemsize / simd.BYTES
    per_column = (region.bottom - region.top) * (_NANOSECONDS_PER_PIXEL + _NANOSECONDS_PER_VECTOR * vectors)
    columns = region.right - region.left
    for start, stop in steps(columns, columns * per_column):
        part = Region(region.left + start, region.left + stop, region.top, region.bottom)
        bands = band_count((stop - start) * per_column)
        _find(left, right, search, part, width, *cost, correlate, record, result, bands)


@inline
def _round_up(count: int, step: int) -> int:
    return (count + step - 1) // step * step


@inline
def _lay_out(strip: Strip, search: Search, x: int, count: int, width: int) -> tuple[int, int]:
    """Note the candidates of `count` pixels from `x` on, and forget the previous strip's sums.

    Return the disparity of candidate 0, and how many vectors of candidates there are.
    """
    highest, lowest = min(search.highest, x + count - 1), max(search.lowest, x - width + 1)
    for i in range(count):
        strip.firsts[i] = max(highest - x - i, 0)
        strip.stops[i] = max(min(highest - lowest + 1, highest + width - x - i), 0)
    vectors = max(highest - lowest, 0) // simd.lanes(strip.costs) + 1
    clear(strip.columns.flat)
    clear(strip.moments.flat)
    return highest, vectors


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
    ranges: Rows,
    columns: Rows,
    window: Span,
    costs: Rows,
    tallies: Rows,
    moments: Rows,
    ballots: Span,
    outcomes: Rows,
    start: int,
    stop: int,
) -> None:
    strip = Strip(lines, ranges[0], ranges[1], columns, window, costs, tallies, moments)
    lanes, radius, top = simd.lanes(costs), search.radius, region.top + start
    for x in range(region.left, region.right, width):
        end = min(x + width, region.right)
        count = _round_up(end - x, lanes)
        highest, vectors = _lay_out(strip, search, x, count, left.width)
        origin = x - radius - highest  # of the right line
        for y in range(top - radius, region.top + stop):
            first, second, weight = descend(y, top, radius)
            weights = pair_weights(weight, window)
            for side in range(2):
                image, at, windows = (
                    (right, origin, count + vectors * lanes) if side else (left, x - radius, count)
                )
                pair_rows(image, first, second, at, windows + 2 * radius, lines[side])
                if correlate is not None:
                    measure_windows(lines[side], weights, search.middle, windows, radius, moments, side)
            if search.pinned:
                last = left.width - 1 - highest + search.lowest
                pin(strip, change, weights, count + 2 * radius, vectors, -origin, last - origin)
            begin_row(strip, change, weights, 2 * radius + (count if y < top else 0), vectors)
            if y < top:
                continue
            for i in range(0, count, GROUP):
                score_group(strip, change, correlate, weights, i, radius, vectors)
                if (i + GROUP) % lanes == 0:
                    elect(strip, ballots, outcomes, i + GROUP - lanes)
            for i in range(0, end - x, simd.lanes(np.float32)):
                record(match_at(strip, outcomes, i, highest, correlate), result, y, x + i, end)


@kernel
def _find(
    left: Rows,
    right: Rows,
    search: Search,
    region: Region,
    width: int,
    change: Const,
    pairs: DType,
    sums: DType,
    correlate: Const,
    record: Const,
    result: Any,
    bands: int,
) -> None:
    lanes = simd.lanes(sums)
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
        scratch_rows(pairs, 2, line),
        scratch_rows(sums, 2, width),
        scratch_rows(sums, columns + 1, depth),
        scratch(sums, depth),
        scratch_rows(sums, lanes, lanes + depth + 1),
        scratch_rows(sums, TALLY_ROWS, lanes * lanes),
        scratch_rows(np.uint32, MOMENT_ROWS, 0 if correlate is None else line),
        scratch(sums, lanes * lanes),
        scratch_rows(sums, OUTCOME_ROWS, width),
    )
    for_bands(_find_band, arguments, region.bottom - region.top, bands)
