"""StereoBM's int16 disparities, in sixteenths of a pixel: rounding a match, and checking the right view."""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch
from fastcv._core.images import Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span
from fastcv.stereo._election import Match, store_run
from fastcv.stereo._search import Region
from fastcv.stereo._windows import clamp

SCALE = 16

_UNCLAIMED = 2**63 - 1


class FixedPointMap(NamedTuple):
    """Where `record_fixed_point` writes."""

    disparity: Rows | Array
    costs: Rows | Array  #: int32, or no rows if nobody needs them
    uniqueness: int  #: per cent by which a rival must cost more; zero accepts even a tie
    invalid: int


@inline
def record_fixed_point(match: Match, result: FixedPointMap, y: int, x: int, stop: int) -> None:
    """Fit a symmetric V to the three costs, and round its tip as OpenCV does."""
    best, rival = simd.cast(match.best, np.float64), simd.cast(match.rival, np.float64)
    slope = simd.maximum(simd.maximum(match.nearer, match.farther) - match.best, 1)
    # float32 holds these integers exactly, but not their products, nor which integer a quotient falls below.
    tip = simd.cast((match.farther - match.nearer) * 128, np.float64) / simd.cast(slope, np.float64)
    value = (simd.cast(match.disparity, np.int32) * 256 + simd.truncate(tip, np.int32) + 15) >> 4
    if result.uniqueness:
        value = simd.where((rival - best) * 100 > best * result.uniqueness, value, result.invalid)
    store_run(result.disparity, y, x, stop, simd.cast(value, np.int16))
    if len(result.costs):
        store_run(result.costs, y, x, stop, simd.cast(match.best, np.int32))


def drop_inconsistent(result: FixedPointMap, region: Region, tolerance: int) -> None:
    """Invalidate matches that differ by over `tolerance` pixels from a cheaper claim to their right pixel."""
    pixels = (region.right - region.left) * (region.bottom - region.top)
    _drop_inconsistent(result, region, SCALE * tolerance, band_count(2 * pixels))


@inline
def _drop_inconsistent_band(
    result: FixedPointMap, region: Region, tolerance: int, claims: Span, start: int, stop: int
) -> None:
    last = len(claims) - 1  # a spare place, which invalid pixels claim to save a branch
    for y in range(region.top + start, region.top + stop):
        row, costs = result.disparity[y], result.costs[y]
        for x in range(len(claims)):
            claims[x] = _UNCLAIMED
        # Packed so that the smallest claim is the cheapest, and the leftmost of equals.
        for x in range(region.left, region.right):
            target = last if row[x] == result.invalid else x - ((row[x] + SCALE // 2) >> 4)
            claims[target] = min(claims[target], costs[x] << 32 | (row[x] - result.invalid))
        claims[last] = _UNCLAIMED
        for x in range(region.left, region.right):
            value, refuted = row[x], True
            for whole in (value >> 4, (value + SCALE - 1) >> 4):
                claim = claims[clamp(x - whole, 0, last)]
                gap = abs((claim & 0xFFFFFFFF) + result.invalid - value)
                refuted &= (claim != _UNCLAIMED) & (gap > tolerance)
            row[x] = result.invalid if refuted else value


@kernel
def _drop_inconsistent(result: FixedPointMap, region: Region, tolerance: int, bands: int) -> None:
    arguments = (result, region, tolerance, scratch(np.int64, len(result.disparity[0]) + 1))
    for_bands(_drop_inconsistent_band, arguments, region.bottom - region.top, bands)
