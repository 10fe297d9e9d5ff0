"""Picking winners from the tallies of `_strip`.

As many pixels as a vector has lanes are decided together: `simd.row_minima` turns a vector for each pixel
into a lane for each.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.jit import Const, inline
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.stereo._correlation import decoded
from fastcv.stereo._strip import LOWEST, PLACE, SECOND, Strip

# Rows with one entry for each pixel of a strip.
OUTCOME_ROWS = 5
_WINNER, _BEST, _RIVAL, _NEARER, _FARTHER = range(OUTCOME_ROWS)


class Match(NamedTuple):
    """The outcome for a run of pixels, as float32 vectors. A cost with no candidate behind it is infinite."""

    disparity: Vector
    best: Vector
    rival: Vector  #: the lowest cost more than one step from the winner
    nearer: Vector  #: the cost at one more disparity; at either end of the range this is `best`
    farther: Vector  #: likewise at one less


@inline
def elect(strip: Strip, ballots: Span, outcomes: Rows, x: int) -> None:
    """Find the winners of the pixels from `x` on, the first of equals, and the costs around them."""
    lanes = simd.lanes(ballots)
    lowest, places, seconds = strip.tallies[LOWEST], strip.tallies[PLACE], strip.tallies[SECOND]
    simd.store(outcomes[_BEST], x, simd.row_minima(lowest, lanes))
    for i in range(lanes):
        is_best = simd.load(lowest, i * lanes, lanes) == outcomes[_BEST, x + i]
        simd.store(ballots, i * lanes, simd.where(is_best, simd.load(places, i * lanes, lanes), -1))
    simd.store(outcomes[_WINNER], x, simd.row_minima(ballots, lanes))
    for i in range(lanes):
        # The winner and its two neighbours are in different lanes, whose second lowest stand in for them.
        at = i * lanes
        adjacent = simd.load(places, at, lanes) + 1 - outcomes[_WINNER, x + i] < 3
        simd.store(
            ballots, at, simd.where(adjacent, simd.load(seconds, at, lanes), simd.load(lowest, at, lanes))
        )
    for i in range(lanes):
        winner = np.intp(outcomes[_WINNER, x + i])
        outcomes[_NEARER, x + i] = strip.costs[i, winner + lanes - 1]
        outcomes[_FARTHER, x + i] = strip.costs[i, winner + lanes + 1]
    simd.store(outcomes[_RIVAL], x, simd.row_minima(ballots, lanes))


@inline
def _real(cost: Vector, correlate: Const) -> Vector:
    real = simd.cast(cost, np.float32) if correlate is None else decoded(cost)
    return simd.where(cost == -1, np.inf, real)


@inline
def match_at(strip: Strip, outcomes: Rows, x: int, highest: int, correlate: Const) -> Match:
    """Return the outcomes from `x` on, where candidate 0 has the disparity `highest`."""
    lanes = simd.lanes(np.float32)
    winner, best = simd.load(outcomes[_WINNER], x, lanes), simd.load(outcomes[_BEST], x, lanes)
    inner = (winner > simd.load(strip.firsts, x, lanes)) & (winner + 1 < simd.load(strip.stops, x, lanes))
    return Match(
        highest - simd.cast(winner, np.float32),
        _real(best, correlate),
        _real(simd.load(outcomes[_RIVAL], x, lanes), correlate),
        _real(simd.where(inner, simd.load(outcomes[_NEARER], x, lanes), best), correlate),
        _real(simd.where(inner, simd.load(outcomes[_FARTHER], x, lanes), best), correlate),
    )


@inline
def store_run(out: Rows, y: int, x: int, stop: int, values: Vector) -> None:
    """Write what became of a `Match` to row `y`, from column `x` up to `stop` at most."""
    simd.prefetch(out[y], x + 2 * out.pitch)
    simd.store_first(out[y][:stop], x, values)
