"""The costs along one row of an upright strip of the left image.

A vector's lanes are *candidates*: neighbouring windows of the right image, so disparity falls from lane to
lane. For every column of the strip and every candidate we keep the cost summed over the window's height.
Moving down a row updates those columns (see `_windows`), and moving right adds one to the window's cost and
removes another, so the work does not depend on the window's size.

Pixels go four at a time, which shares loads among them. As a pixel's candidates pass, each lane keeps a
*tally*: its lowest cost, which candidate had it, and its second lowest. `_election` takes over from there.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.jit import Const, inline
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.stereo._correlation import dissimilarity, right_windows
from fastcv.stereo._windows import staggered

GROUP = 4  # pixels; the tuples in `score_group` are this long

TALLY_ROWS = 3
LOWEST, PLACE, SECOND = range(TALLY_ROWS)


class Strip(NamedTuple):
    """A thread's working memory. All but `lines` and `moments` have the dtype of the sums."""

    lines: Rows  #: the left and the right pairs; column x meets candidate k at ``x + k`` of the right line
    firsts: Span  #: each pixel's first candidate that lies inside the right image
    stops: Span  #: and the one after its last
    # Stored the other way round, long strides lead the CPU to prefetch from the next thread's memory.
    columns: Rows  #: a row of zeros, then a row of candidates for each column
    window: Span  #: the sums over the latest pixel's window
    costs: Rows  #: for each pixel of an election: a spare vector, its costs, and a spare lane
    tallies: Rows  #: in each row, a vector for each pixel of an election
    moments: Rows  #: see `_correlation`


@inline
def _lower_column(strip: Strip, x: int, at: int, change: Vector) -> Vector:
    column = simd.load(strip.columns[x + 1], at, simd.lanes(strip.columns)) + change
    simd.store(strip.columns[x + 1], at, column)
    return column


@inline
def _left_pair(strip: Strip, x: int) -> Vector:
    return simd.splat(strip.lines[0, x], strip.lines, simd.lanes(strip.columns))


@inline
def pin(strip: Strip, change: Const, weights: Vector, count: int, vectors: int, low: int, high: int) -> None:
    """Correct the columns outside ``low..high``, so that they meet the right pixels of the nearest inside."""
    lanes = simd.lanes(strip.columns)
    for start, stop, source in ((0, low, low), (high + 1, count, high)):
        for x in range(start, stop):
            left = _left_pair(strip, x)
            for k in range(vectors):
                pinned = change(left, simd.load(strip.lines[1], source + k * lanes, lanes), weights)
                usual = change(left, simd.load(strip.lines[1], x + k * lanes, lanes), weights)
                _lower_column(strip, x, k * lanes, pinned - usual)


@inline
def begin_row(strip: Strip, change: Const, weights: Vector, count: int, vectors: int) -> None:
    """Move the first `count` columns down, and start the window as their sum."""
    lanes = simd.lanes(strip.columns)
    for k in range(vectors):
        window = simd.splat(0, strip.window, lanes)
        for x in range(max(np.intp(strip.firsts[0]) - (k + 1) * lanes + 1, 0), count):
            right = simd.load(strip.lines[1], x + k * lanes, lanes)
            window += _lower_column(strip, x, k * lanes, change(_left_pair(strip, x), right, weights))
        simd.store(strip.window, k * lanes, window)


@inline
def _tallied(tally: tuple[Vector, ...], cost: Vector, candidate: Vector) -> tuple[Vector, ...]:
    lowest, place, second = tally
    place = simd.where(cost < lowest, candidate, place)
    return simd.minimum(lowest, cost), place, simd.minimum(second, simd.maximum(lowest, cost))


@inline
def _rotated(group: tuple[Vector, ...], last: Vector) -> tuple[Vector, ...]:
    """Tuples cannot be assigned to, but four rotations replace each member, and compile to nothing."""
    return group[1], group[2], group[3], last


@inline
def score_group(
    strip: Strip, change: Const, correlate: Const, weights: Vector, x: int, radius: int, vectors: int
) -> None:
    """Slide the window over the four pixels from `x` on, and store their costs and tallies."""
    lanes = simd.lanes(strip.costs)
    entering, seat, worst = x + 2 * radius, x & (lanes - 1), simd.splat(-1, strip.costs, lanes)
    pair = _left_pair(strip, entering)
    pairs = pair, pair, pair, pair
    for i in range(1, GROUP):
        pairs = _rotated(pairs, _left_pair(strip, entering + i))
    empty = worst, simd.splat(0, strip.costs, lanes), worst
    tallies = empty, empty, empty, empty
    first, stop = (
        np.intp(strip.firsts[x]),
        np.intp(strip.stops[x + GROUP - 1]),
    )  # the range that all four have
    # Near the image's left edge, a vector sleeps until the columns reach a window that it can match.
    asleep = max(np.intp(strip.firsts[0]) - entering - GROUP + 1, 0) // lanes
    candidates = simd.iota(strip.costs, lanes) + asleep * lanes
    for k in range(asleep, vectors):
        at, costs = k * lanes, (worst, worst, worst, worst)
        window, rights = simd.load(strip.window, at, lanes), staggered(strip.lines[1], entering + at, lanes)
        if correlate is not None:
            others = right_windows(strip.moments, x + at)
        for i in range(GROUP):
            column = _lower_column(strip, entering + i, at, change(pairs[i], rights[i], weights))
            cost = window = window + (column - simd.load(strip.columns[x + i], at, lanes))
            if correlate is not None:
                cost = dissimilarity(window, strip.moments, x + i, others[0][i], others[1][i])
            simd.store(strip.costs[seat + i], lanes + at, cost)
            costs = _rotated(costs, cost)
        simd.store(strip.window, at, window)
        if at < first or at + lanes > stop:
            for i in range(GROUP):
                inside = (candidates >= strip.firsts[x + i]) & (candidates < strip.stops[x + i])
                costs = _rotated(costs, simd.where(inside, costs[0], worst))
        for i in range(GROUP):
            tallies = _rotated(tallies, _tallied(tallies[0], costs[i], candidates))
        candidates += lanes
    for i in range(GROUP):
        for row in range(TALLY_ROWS):
            simd.store(strip.tallies[row], (seat + i) * lanes, tallies[i][row])
