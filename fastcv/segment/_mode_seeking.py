"""Moving pixels to their modes in the joint space of position and colour: the hot loop of mean shift.

A *point* is a position and a colour. One step replaces it by the mean of the pixels that lie in a square
window around the position and within a radius of the colour.

Points wait in a queue. A pass over the queue steps `LANES` of them at a time and keeps those still moving,
so no branch depends on one pixel and no step waits for the one before.

A vector holds a short run of pixels from each of several windows, so small windows fill it as well as large
ones do. All of them follow one list of runs, which covers the largest window; masks trim the others.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows
from fastcv._core.jit import inline, kernel
from fastcv._core.views import Rows, Span
from fastcv.segment._packed_colours import (
    COUNTER,
    LANES,
    load_packed,
    split,
    squared_distance,
    store_unpacked,
)

_HALF = LANES // 2
_RUN = 4  # pixels of one window in a vector
_WINDOWS = LANES // _RUN  # windows in a vector
_PARTIALS = LANES * _RUN  # lanes over which the sums of `LANES` windows are spread
_EXACT_RUNS = 63  # a 16-bit lane can add up this many columns or rows of the largest window
_WIDEN = -1  # in a list of runs, where the 16-bit sums must be emptied

# The queue's rows: a point, where in the stretch it began, and its window. `_CORNER` is an offset into the
# pixels, and `_LAST` the place of the opposite corner.
_X, _Y, _COLOUR, _HOME, _LEFT, _TOP, _CORNER, _LAST = range(8)
_BLUE, _RED, _GREEN, _COUNT, _COLUMN, _ROW = range(6)  # the rows of partial sums


class Search(NamedTuple):
    """One level's size and settings."""

    width: int
    height: int
    reach: float  #: from a window's centre to its edge
    widest: int  #: no window is wider
    tallest: int
    squared_radius: int
    iterations: int
    epsilon: int
    stretch: int  #: how many pixels of a row share a queue; a multiple of `LANES`


@inline
def _per_window(values: Span, first: int) -> simd.Vector:
    return simd.repeat(simd.load(values, first, _WINDOWS), _RUN)


@inline
def _list_runs(search: Search, pitch: int, offsets: Span, places: Span) -> None:
    """List where each run begins, and its pixels' places: their column and row as a pair of 16 bits."""
    entry = 0
    for row in range(search.tallest):
        for column in range(0, search.widest, _RUN):
            if entry % (_EXACT_RUNS + 1) == _EXACT_RUNS:
                offsets[entry] = _WIDEN
                entry += 1
            offsets[entry] = row * pitch + column
            simd.store(places, entry * _RUN, simd.iota(np.int32, _RUN) + (row << 16 | column))
            entry += 1
    offsets[entry] = _WIDEN


@inline
def _add_pairs(low: simd.Vector, high: simd.Vector, pairs: simd.Vector) -> tuple[simd.Vector, simd.Vector]:
    return low + (pairs & 0xFFFF), high + ((pairs >> 16) & 0xFFFF)


@inline
def _sum_windows(
    pixels: Span, queue: Rows, first: int, offsets: Span, places: Span, limit: int, sums: Rows
) -> None:
    """Write the partial sums of one vector's windows. Places count from each window's corner."""
    corners = simd.load(queue[_CORNER], first, _WINDOWS)
    last = simd.bitcast(_per_window(queue[_LAST], first), np.uint16)
    centre = split(_per_window(queue[_COLOUR], first))
    blue = red = green = count = column = row = zero = simd.splat(0, np.int32, LANES)
    run = 0
    while run < len(offsets):
        even = odd = position = zero
        while offsets[run] != _WIDEN:
            pairs = split(simd.gather_runs(pixels[offsets[run] :], corners, _RUN))
            place = simd.tile(simd.load(places, run * _RUN, _RUN), LANES)
            beyond = simd.sub_saturated(simd.bitcast(place, np.uint16), last)
            near = (simd.bitcast(beyond, np.int32) == 0) & (squared_distance(pairs, centre) <= limit)
            even = simd.where(near, even + simd.bitcast(pairs[0], np.int32), even)
            odd = simd.where(near, odd + simd.bitcast(pairs[1], np.int32), odd)
            position = simd.where(near, position + place, position)
            run += 1
        blue, red = _add_pairs(blue, red, even)
        green, count = _add_pairs(green, count, odd)
        column, row = _add_pairs(column, row, position)
        run += 1
    simd.store(sums[_BLUE], first * _RUN, blue)
    simd.store(sums[_RED], first * _RUN, red)
    simd.store(sums[_GREEN], first * _RUN, green)
    simd.store(sums[_COUNT], first * _RUN, count)
    simd.store(sums[_COLUMN], first * _RUN, column)
    simd.store(sums[_ROW], first * _RUN, row)


@inline
def _extent(centres: simd.Vector, reach: float, size: int) -> tuple[simd.Vector, simd.Vector]:
    """Return windows' first and last positions along one axis, rounded from float32 as by OpenCV."""
    exact = simd.cast(centres, np.float32)
    first, last = simd.cast(exact - reach, np.int32), simd.cast(exact + reach, np.int32)
    return simd.maximum(first, 0), simd.minimum(last, size - 1)


@inline
def _place_windows(search: Search, pitch: int, queue: Rows, size: int) -> None:
    for at in range(0, size, LANES):
        live = simd.iota(np.int32, LANES) < size - at
        left, right = _extent(simd.load(queue[_X], at, LANES), search.reach, search.width)
        top, bottom = _extent(simd.load(queue[_Y], at, LANES), search.reach, search.height)
        simd.store(queue[_CORNER], at, simd.where(live, top * pitch + left, 0))
        simd.store(queue[_LAST], at, (bottom - top) << 16 | (right - left))
        simd.store(queue[_LEFT], at, left)
        simd.store(queue[_TOP], at, top)


@inline
def _totals(partial_sums: Span, at: int) -> simd.Vector:
    """Add up each window's four lanes."""
    fours = simd.load(partial_sums, at * _RUN, _PARTIALS)
    twos = simd.every(fours, 0, 2) + simd.every(fours, 1, 2)
    return simd.cast(simd.every(twos, 0, 2) + simd.every(twos, 1, 2), np.float64)


@inline
def _move_points(queue: Rows, size: int, sums: Rows, epsilon: int, out: Span) -> int:
    """Move points to their windows' means, write their colours, and return how many stay in the queue."""
    kept = 0
    for at in range(0, size, LANES):
        # Multiplying by the reciprocal decides ties as OpenCV does; dividing would not.
        count = _totals(sums[_COUNT], at)
        share = 1.0 / simd.maximum(count, 1.0)
        left, top = simd.load(queue[_LEFT], at, LANES), simd.load(queue[_TOP], at, LANES)
        x = simd.cast((_totals(sums[_COLUMN], at) + simd.cast(left, count) * count) * share, np.int32)
        y = simd.cast((_totals(sums[_ROW], at) + simd.cast(top, count) * count) * share, np.int32)
        mean = simd.cast(_totals(sums[_BLUE], at) * share, np.int32) | COUNTER
        mean |= simd.cast(_totals(sums[_GREEN], at) * share, np.int32) << 8
        mean |= simd.cast(_totals(sums[_RED], at) * share, np.int32) << 16

        old, found = simd.load(queue[_COLOUR], at, LANES), count > 0.0
        homes, colours = simd.load(queue[_HOME], at, LANES), simd.where(found, mean, old)
        simd.store(queue[_COLOUR], at, colours)
        for point in range(at, min(at + LANES, size)):
            out[queue[_HOME, point]] = queue[_COLOUR, point]

        travel = abs(x - simd.load(queue[_X], at, LANES)) + abs(y - simd.load(queue[_Y], at, LANES))
        change = travel + squared_distance(split(mean), split(old))
        moving = (simd.iota(np.int32, LANES) < size - at) & found & (travel > 0) & (change > epsilon)
        kept = _enqueue(queue, kept, x, y, mean, homes, moving)
    return kept


@inline
def _enqueue(
    queue: Rows,
    size: int,
    x: simd.Vector,
    y: simd.Vector,
    colour: simd.Vector,
    home: simd.Vector,
    chosen: simd.Vector,
) -> int:
    simd.store_compressed(queue[_X], size, x, chosen)
    simd.store_compressed(queue[_Y], size, y, chosen)
    simd.store_compressed(queue[_COLOUR], size, colour, chosen)
    return simd.store_compressed(queue[_HOME], size, home, chosen)


@inline
def _near_edges(edges: Rows, y: int, x: int) -> simd.Vector:
    """Edge (i, j) of the level above covers rows 2i to 2i + 2 and columns 2j - 2 to 2j, as in OpenCV."""
    upper, lower = edges[max(y - 1, 0) // 2], edges[y // 2]
    here = simd.load(upper, x // 2, _HALF) | simd.load(lower, x // 2, _HALF)
    right = simd.load(upper, x // 2 + 1, _HALF) | simd.load(lower, x // 2 + 1, _HALF)
    return simd.interleave(here | right, right) != 0


@inline
def _fill_queue(queue: Rows, pixels: Span, edges: Rows, y: int, begin: int, end: int) -> int:
    size, rows = 0, simd.splat(y, np.int32, LANES)
    for x in range(begin, end, LANES):
        columns = simd.iota(np.int32, LANES) + x
        chosen = (columns < end) & _near_edges(edges, y, x)
        if simd.any_true(chosen):
            size = _enqueue(queue, size, columns, rows, simd.load(pixels, x, LANES), columns - begin, chosen)
    return size


@inline
def _seek_band(
    pixels: Rows,
    edges: Rows,
    out: Rows,
    search: Search,
    queue: Rows,
    sums: Rows,
    offsets: Span,
    places: Span,
    modes: Span,
    start: int,
    stop: int,
) -> None:
    _list_runs(search, pixels.pitch, offsets, places)
    per_row = (search.width + search.stretch - 1) // search.stretch
    for part in range(start, stop):
        y, begin = part // per_row, part % per_row * search.stretch
        end = min(begin + search.stretch, search.width)
        size = _fill_queue(queue, pixels[y], edges, y, begin, end)
        if size == 0:
            continue
        row = out[y][3 * begin : 3 * end]
        for x in range(0, end - begin, LANES):
            simd.store(modes, x, load_packed(row, x))
        for _ in range(search.iterations):
            _place_windows(search, pixels.pitch, queue, size)
            for first in range(0, size, _WINDOWS):
                _sum_windows(pixels.flat, queue, first, offsets, places, search.squared_radius, sums)
            size = _move_points(queue, size, sums, search.epsilon, modes)
            if size == 0:
                break
        for x in range(0, end - begin, LANES):
            store_unpacked(row, x, simd.load(modes, x, LANES))


@kernel
def seek_modes(
    pixels: Rows, edges: Rows, out: Rows, search: Search, start: int, stop: int, bands: int
) -> None:
    """Write the modes of the `packed` pixels near `edges`, for stretches `start` to `stop` of the rows."""
    size, runs = search.stretch + LANES, search.tallest * ((search.widest + _RUN - 1) // _RUN)
    entries = runs + (runs + _EXACT_RUNS - 1) // _EXACT_RUNS
    queue, sums = scratch_rows(np.int32, 8, size), scratch_rows(np.int32, 6, size * _RUN)
    offsets, places, modes = (
        scratch(np.int64, entries),
        scratch(np.int32, entries * _RUN),
        scratch(np.int32, size),
    )
    arguments = (pixels, edges, out, search, queue, sums, offsets, places, modes)
    for_bands(_seek_band, arguments, (start, stop), bands)
