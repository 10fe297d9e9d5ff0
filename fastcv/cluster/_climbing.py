"""The mean-shift step: move to the weighted mean of the points nearby, which is uphill in density."""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows
from fastcv._core.images import Array
from fastcv._core.jit import Compiled, Const, inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv.cluster._tiles import TILE, Tiles, real_points, squared_distances, squared_gaps

_SETTLED = 1e-3  # a step of this many bandwidths ends a climb, as in scikit-learn
_LANES = TILE // 8
_LARGEST_PARTY = 16


class Window(NamedTuple):
    """How much a point counts, by its distance."""

    weigh: Compiled  #: the weights for squared distances within reach, in squared bandwidths
    reach: float  #: in bandwidths


@inline
def _flat(squares: simd.Vector) -> simd.Vector:
    return simd.splat(1, squares, TILE)


@inline
def _gaussian(squares: simd.Vector) -> simd.Vector:
    """Return ``exp(-squares / 2)`` as the 16th power of a Taylor polynomial, which is good to 1e-5."""
    x = squares * (-1 / 32)
    root = simd.fma(simd.fma(simd.fma(x, 1 / 120, 1 / 24), x, 1 / 6), x, 1 / 2)
    root = simd.fma(simd.fma(root, x, 1), x, 1)
    for _ in range(4):
        root *= root
    return root


WINDOWS = {"flat": Window(_flat, 1.0), "gaussian": Window(_gaussian, 4.0)}


def shift(
    tiles: Tiles, window: Window, bandwidth: float, positions: Array, masses: Array, climbers: Array
) -> Array:
    """Move ``positions[climbers]`` one step, and return the climbers that have not yet settled.

    `masses` receives the total weight of the points that each one saw.
    """
    moving = np.empty(len(climbers), np.bool_)
    step_time = 100 + tiles.size * (0.05 + 0.1 * tiles.dimensions)
    for start, stop in steps(len(climbers), len(climbers) * step_time):
        part, bands = slice(start, stop), band_count((stop - start) * step_time / 4, 8)
        _shift(
            tiles,
            window.weigh,
            window.reach,
            bandwidth,
            positions,
            masses,
            climbers[part],
            moving[part],
            bands,
        )
    return climbers[moving]


@inline
def _accumulate(sums: Span, entry: int, terms: simd.Vector) -> None:
    """Add a tile's worth of terms to one of the `_LANES`-wide float64 sums."""
    low, high = simd.halves(terms)
    lower, upper = simd.halves(low + high)
    first, second = simd.halves(lower + upper)
    at = entry * _LANES
    simd.store(sums, at, simd.load(sums, at, _LANES) + simd.cast(first + second, np.float64))


@inline
def _pull(
    tiles: Tiles, tile: int, weigh: Const, limit: float, bandwidth: float, position: Span, sums: Span
) -> None:
    """Add to `sums` the weighted offsets of a tile's points within reach, and then their weights."""
    points = tiles.points[tile]
    squares = squared_distances(points, position)
    inside = simd.bits(squares <= limit) & real_points(tiles, tile)
    if inside:
        weights = simd.where(simd.from_bits(inside, TILE), weigh(squares * (1 / bandwidth**2)), 0)
        for axis in range(len(position)):
            _accumulate(sums, axis, weights * (simd.load(points, axis * TILE, TILE) - position[axis]))
        _accumulate(sums, len(position), weights)


@inline
def _move(position: Span, sums: Span) -> tuple[float, float]:
    """Move to the weighted mean, and clear `sums`. Return the total weight and the step's length, squared."""
    mass, stride = simd.reduce_sum(simd.load(sums, len(position) * _LANES, _LANES)), 0.0
    if mass:
        for axis in range(len(position)):
            before = position[axis]
            position[axis] = before + simd.reduce_sum(simd.load(sums, axis * _LANES, _LANES)) / mass
            stride += (position[axis] - before) ** 2
        for at in range(len(sums)):
            sums[at] = 0
    return mass, stride


@inline
def _shift_band(
    tiles: Tiles,
    weigh: Const,
    reach: float,
    bandwidth: float,
    positions: Rows,
    masses: Span,
    climbers: Span,
    moving: Span,
    sums: Rows,
    near: Span,
    start: int,
    stop: int,
) -> None:
    """Move the climbers a party at a time, so that a tile is fetched from memory once for all of them."""
    limit = (reach * bandwidth) ** 2
    for first in range(start, stop, len(sums)):
        party = climbers[first : min(first + len(sums), stop)]
        for group in range(len(tiles.low)):
            wanted = 0
            for member in range(len(party)):
                near[member] = simd.bits(squared_gaps(tiles, group, positions[party[member]]) <= limit)
                wanted |= near[member]
            while wanted:
                box = simd.trailing_zeros(wanted)
                wanted &= wanted - 1
                for member in range(len(party)):
                    if near[member] >> box & 1:
                        position = positions[party[member]]
                        _pull(tiles, group * TILE + box, weigh, limit, bandwidth, position, sums[member])
        for member in range(len(party)):
            masses[party[member]], stride = _move(positions[party[member]], sums[member])
            moving[first + member] = stride > (_SETTLED * bandwidth) ** 2


@kernel
def _shift(
    tiles: Tiles,
    weigh: Const,
    reach: float,
    bandwidth: float,
    positions: Rows,
    masses: Span,
    climbers: Span,
    moving: Span,
    bands: int,
) -> None:
    party = min(1 + tiles.dimensions // 8, _LARGEST_PARTY)  # in few dimensions, climbers share few tiles
    sums, near = scratch_rows(np.float64, party, (tiles.dimensions + 1) * _LANES), scratch(np.int64, party)
    arguments = tiles, weigh, reach, bandwidth, positions, masses, climbers, moving, sums, near
    for_bands(_shift_band, arguments, len(climbers), bands)
