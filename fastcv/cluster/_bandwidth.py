"""A bandwidth for mean-shift: how far, on average, a point must reach to take in a share of the others."""

from typing import Any

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch
from fastcv._core.checks import as_float, as_int
from fastcv._core.errors import bad_argument, native
from fastcv._core.jit import inline, kernel
from fastcv._core.seeds import as_seed
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Span
from fastcv.cluster._cloud import Cloud, as_points
from fastcv.cluster._tiles import TILE, Tiles, copy_point, squared_distances

_MOST_POINTS = 1_000_000  # every pair is measured


@native
def estimate_bandwidth(
    points: Any, *, quantile: float = 0.3, n_samples: int | None = None, seed: int | None = None
) -> float:
    """Return the mean distance from a point to its k-th nearest, itself included, as scikit-learn does.

    Parameters
    ----------
    points : (N, D) or (N,) array
        Of any real dtype.
    quantile : float
        From 0 to 1: k is this share of the points, rounded down.
    n_samples : int, optional
        Use only this many points, chosen at random. Time grows with the square of their number, and more
        than a million are refused.
    seed : int, optional
        Chooses the sample, the same one as scikit-learn's `random_state`. By default, the seed that
        `setRNGSeed` set.

    Examples
    --------
    >>> estimate_bandwidth([0, 1, 5, 8], quantile=0.5)
    2.0
    """
    points = as_points(points, "points")
    quantile, seed = as_float(quantile, "quantile", 0, default=0.3), as_seed(seed)
    if quantile > 1:
        raise bad_argument("quantile", quantile, "from 0 to 1")
    size = min(as_int(n_samples, "n_samples", 1, default=len(points)), len(points))
    if size > _MOST_POINTS:
        raise bad_argument("n_samples", n_samples, f"at most {_MOST_POINTS} for {len(points)} points")
    cloud = Cloud(points, "points")  # checks them all, so that a NaN cannot slip past the sample
    if size < len(points):
        generator = np.random.RandomState(seed if seed < 2**32 else divmod(seed, 2**32))
        cloud = Cloud(points[generator.permutation(len(points))[:size]], "points")

    reaches, rank = np.empty(size), max(int(size * quantile), 1) - 1
    point_time = size * (0.5 + 0.05 * cloud.tiles.dimensions)
    for start, stop in steps(size, size * point_time):
        _measure(cloud.tiles, rank, reaches[start:stop], start, band_count((stop - start) * point_time, 4))
    return float(reaches.mean())


@inline
def _select(values: Span, spare: Span, count: int, rank: int) -> float:
    """Return ``sorted(values[:count])[rank]`` by quickselect. Both spans need a vector of room beyond."""
    lanes, state = simd.lanes(values), 1
    while True:
        state = state * 6364136223846793005 + 1442695040888963407  # random pivots: no order of points is slow
        pivot = values[(state >> 33 & 0x7FFFFFFF) % count]
        simd.store(values, count, simd.splat(np.nan, values, lanes))
        below = above = 0
        for at in range(0, count, lanes):
            part = simd.load(values, at, lanes)
            below = simd.store_compressed(values, below, part, part < pivot)
            above = simd.store_compressed(spare, above, part, part > pivot)
        if rank < below:
            count = below
        elif rank >= count - above:
            values, spare, rank, count = spare, values, rank - (count - above), above
        else:
            return pivot


@inline
def _measure_band(
    tiles: Tiles,
    rank: int,
    reaches: Span,
    first: int,
    point: Span,
    squares: Span,
    spare: Span,
    start: int,
    stop: int,
) -> None:
    for index in range(start, stop):
        copy_point(tiles, first + index, point)
        for tile in range(len(tiles.points)):
            simd.store(squares, tile * TILE, squared_distances(tiles.points[tile], point))
        reaches[index] = np.sqrt(np.float64(_select(squares, spare, tiles.size, rank)))


@kernel
def _measure(tiles: Tiles, rank: int, reaches: Span, first: int, bands: int) -> None:
    point = scratch(tiles.points, tiles.dimensions)
    squares, spare = scratch(tiles.points, tiles.size + TILE), scratch(tiles.points, tiles.size + TILE)
    for_bands(_measure_band, (tiles, rank, reaches, first, point, squares, spare), len(reaches), bands)
