"""The mean-shift step: move to the weighted mean of the points nearby, which is uphill in density."""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch
from fastcv._core.images import Array
from fastcv._core.jit import Compiled, Const, inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv.cluster._tiles import TILE, Tiles, real_points, squared_distances, squared_gaps

_SETTLED = 1e-3  # a step of this many bandwidths ends a climb, as in scikit-learn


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
def _gather(tiles: Tiles, weigh: Const, reach: float, bandwidth: float, position: Span, pulls: Span) -> float:
    """Add the weighted offsets of the points within reach to `pulls`, and return their total weight."""
    limit = (reach * bandwidth) ** 2
    mass = simd.splat(0, position, TILE)
    for group in range(len(tiles.low)):
        near = simd.bits(squared_gaps(tiles, group, position) <= limit)
        while near:
            tile = group * TILE + simd.trailing_zeros(near)
            near &= near - 1
            points = tiles.points[tile]
            squares = squared_distances(points, position)
            inside = simd.bits(squares <= limit) & real_points(tiles, tile)
            if not inside:
                continue
            weights = simd.where(simd.from_bits(inside, TILE), weigh(squares * (1 / bandwidth**2)), 0)
            mass += weights
            for axis in range(len(position)):
                offsets = simd.load(points, axis * TILE, TILE) - position[axis]
                simd.store(
                    pulls, axis * TILE, simd.fma(weights, offsets, simd.load(pulls, axis * TILE, TILE))
                )
    return simd.reduce_sum(simd.cast(mass, np.float64))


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
    pulls: Span,
    start: int,
    stop: int,
) -> None:
    for entry in range(start, stop):
        position = positions[climbers[entry]]
        mass = masses[climbers[entry]] = _gather(tiles, weigh, reach, bandwidth, position, pulls)
        stride = 0.0
        for axis in range(len(position) if mass else 0):
            before = position[axis]
            position[axis] = before + simd.reduce_sum(simd.load(pulls, axis * TILE, TILE)) / mass
            stride += (position[axis] - before) ** 2
            simd.store(pulls, axis * TILE, simd.splat(0, pulls, TILE))
        moving[entry] = stride > (_SETTLED * bandwidth) ** 2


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
    pulls = scratch(positions, tiles.points.width)
    arguments = tiles, weigh, reach, bandwidth, positions, masses, climbers, moving, pulls
    for_bands(_shift_band, arguments, len(climbers), bands)
