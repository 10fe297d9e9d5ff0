"""`block_match`'s float32 disparities: refining a match, and checking it against the right view's."""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.images import Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows
from fastcv.stereo._election import Match, store_run

# The curves to fit through the best cost and its two neighbours.
NO_FIT, PARABOLA, VEE = range(3)


class RealMap(NamedTuple):
    """Where `record_real` writes."""

    disparity: Rows | Array
    fit: int
    uniqueness: float  #: the fraction by which a rival must cost more


@inline
def record_real(match: Match, result: RealMap, y: int, x: int, stop: int) -> None:
    """Write the lowest point of the fitted curve, or NaN where a rival is too close or nothing was found."""
    disparity = match.disparity
    if result.fit != NO_FIT:
        nearer, farther = match.nearer - match.best, match.farther - match.best
        rise = nearer + farther if result.fit == PARABOLA else simd.maximum(nearer, farther)
        disparity += simd.where(rise > 0, (farther - nearer) / (2 * rise), 0)
    unique = match.rival - match.best > simd.maximum(match.best, 0) * result.uniqueness
    store_run(result.disparity, y, x, stop, simd.where(unique, disparity, np.nan))


def drop_unconfirmed(disparity: Array, reverse: Array, tolerance: float) -> None:
    """Set to NaN the pixels whose match's own disparity, in `reverse`, does not lead back to them."""
    _drop_unconfirmed(disparity, reverse, tolerance, band_count(0.5 * disparity.size))


@inline
def _drop_unconfirmed_band(disparity: Rows, reverse: Rows, tolerance: float, start: int, stop: int) -> None:
    lanes = simd.lanes(np.float32)
    for y in range(start, stop):
        for x in range(0, disparity.width, lanes):
            there = simd.load_first(disparity[y], x, lanes)
            target = (
                simd.iota(np.int32, lanes) + x - simd.cast(simd.where(there == there, there, 0), np.int32)
            )
            back = simd.gather(reverse[y], simd.minimum(simd.maximum(target, 0), disparity.width - 1))
            simd.store_first(disparity[y], x, simd.where(abs(there + back) <= tolerance, there, np.nan))


@kernel
def _drop_unconfirmed(disparity: Rows, reverse: Rows, tolerance: float, bands: int) -> None:
    for_bands(_drop_unconfirmed_band, (disparity, reverse, tolerance), disparity.height, bands)
