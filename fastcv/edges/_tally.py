"""Casting the votes of all points for a block of angles, one angle to a lane.

Adding one to a counter in memory costs a cycle, which no vector instruction improves on, so most votes
are added in registers instead. Points close together vote within 16 bins of each other, whatever the
angle. Up to 15 such points share a *ballot* per angle: a 64-bit lane holding a 4-bit count for each of
those bins. One vector addition then carries the whole ballot into the accumulator. Weighted votes need
16-bit counts, so their ballots cover 4 bins and a smaller patch. Points without neighbours vote singly.
"""

import math
from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.images import Array
from fastcv._core.jit import Const, inline
from fastcv._core.views import Rows, Span
from fastcv.edges._polar import Grid
from fastcv.edges._voters import TALLEST_STRIP

BLOCK = simd.BYTES // 2  #: angles tallied together
QUEUE = 512
PLAIN, WEIGHTED = 16, 4  #: a ballot's *window*: how many bins share its 64 bits

_MOST, _FEWEST = 15, 3  # points on a ballot
_ROUNDING = 2.0**-20  # bounds float32's error in a position, as a share of the number of bins


class Election(NamedTuple):
    """Who votes, and on what."""

    turnout: int  #: the number of points
    points: Rows | Array  #: these three are `find_voters`'s
    starts: Span | Array
    strip_height: int
    reach: int  #: how many columns of a strip can share a ballot
    normals: Rows | Array  #: padded with a block of zeros
    weights: Rows | Array  #: the image


class Queues(NamedTuple):
    """Votes wait here to be counted: a loop that does nothing else runs two to three times as fast."""

    ballots: Span
    windows: Span  #: each ballot's first cell
    cells: Span  #: of single votes
    weights: Span


def ballot_area(grid: Grid, window: int) -> tuple[int, int]:
    """Return the width and height of the largest patch of pixels whose votes always fit one ballot."""
    diagonal = (window - 1 - (grid.bins + window) * _ROUNDING) * grid.rho
    if diagonal < 2:
        return 0, TALLEST_STRIP
    rise = min(int(diagonal / math.sqrt(2)), TALLEST_STRIP - 1)
    return int(min(math.sqrt(diagonal**2 - rise**2), grid.width - 1)) + 1, rise + 1


@inline
def _position(x: np.float32, y: np.float32, cosines: simd.Vector, sines: simd.Vector) -> simd.Vector:
    return cosines * x + sines * y


@inline
def _weight(weights: Rows, x: np.float32, y: np.float32, window: Const) -> int:
    return int(weights[int(y), int(x)]) if window == WEIGHTED else 1


@inline
def _count_ballots(votes: Span, queues: Queues, waiting: int, window: Const) -> int:
    for k in range(waiting):
        ballot = simd.load(queues.ballots, k, 1)
        if window == WEIGHTED:
            counts = simd.tile(simd.cast(simd.bitcast(ballot, np.uint16), np.int32), window)
        else:
            pairs = simd.cast(simd.bitcast(ballot, np.uint8), np.uint64)
            counts = simd.tile(simd.bitcast((pairs | pairs << 28) & 0xF_0000_000F, np.int32), window)
        at = queues.windows[k]
        simd.store(votes, at, simd.load(votes, at, window) + counts)
    return 0


@inline
def _count_singles(votes: Span, queues: Queues, waiting: int, window: Const) -> int:
    for k in range(waiting):
        votes[queues.cells[k]] += queues.weights[k] if window == WEIGHTED else 1
    return 0


@inline
def tally(
    election: Election, first: int, count: int, votes: Span, origins: Span, queues: Queues, window: Const
) -> None:
    """Add the votes for `count` angles from `first` on. `origins` says where each has rho = 0 in `votes`."""
    _, points, starts, strip_height, reach, normals, weights = election
    xs, ys = points[0], points[1]
    cosines, sines = simd.load(normals[0], first, BLOCK), simd.load(normals[1], first, BLOCK)
    origin = simd.load(origins, 0, BLOCK)
    ballots = singles = 0
    for strip in range(len(starts) - 1):
        point, end = starts[strip], starts[strip + 1]
        if point == end:
            continue
        middle = int(ys[point]) // strip_height * strip_height + (strip_height - 1) / 2
        while point < end:
            x, y = xs[point], ys[point]
            if point + _FEWEST <= end and xs[point + _FEWEST - 1] - x < reach:
                near = simd.bits(simd.load_first(xs, point, PLAIN) - x < reach)
                size = min(simd.trailing_zeros(~near), _MOST, end - point)
                centre = _position(x + (reach - 1) / 2, middle, cosines, sines)
                lowest = simd.cast(centre - (window - 1) / 2, np.int32)
                ballot = simd.splat(0, np.uint64, BLOCK)
                for k in range(point, point + size):
                    bins = simd.cast(_position(xs[k], ys[k], cosines, sines), np.int32)
                    shifts = simd.cast(simd.bitcast((bins - lowest) * (64 // window), np.uint32), np.uint64)
                    ballot += _weight(weights, xs[k], ys[k], window) << shifts
                simd.store(queues.ballots, ballots, ballot)
                simd.store(queues.windows, ballots, origin + lowest)
                point, ballots = point + size, ballots + count
                if ballots > QUEUE - BLOCK:
                    ballots = _count_ballots(votes, queues, ballots, window)
            else:
                bins = simd.cast(_position(x, y, cosines, sines), np.int32)
                simd.store(queues.cells, singles, origin + bins)
                if window == WEIGHTED:
                    simd.store(
                        queues.weights, singles, simd.splat(_weight(weights, x, y, window), np.int32, BLOCK)
                    )
                point, singles = point + 1, singles + count
                if singles > QUEUE - BLOCK:
                    singles = _count_singles(votes, queues, singles, window)
    _count_ballots(votes, queues, ballots, window)
    _count_singles(votes, queues, singles, window)
