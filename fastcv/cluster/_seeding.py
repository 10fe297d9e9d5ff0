"""Greedy k-means++ (Arthur and Vassilvitskii).

Each new centre is the best of a few trials, drawn with a probability proportional to a point's squared
distance from the centres so far: its *cost*. A trial cannot lower any cost in a tile whose box is further
from it than the tile's highest cost, so later rounds read only the tiles around their trials.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.cache_lines import aligned_empty
from fastcv._core.images import Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv.cluster._cloud import Cloud
from fastcv.cluster._tiles import (
    TILE,
    TILES_AHEAD,
    Tiles,
    copy_point,
    prefetch_tile,
    span_of_bits,
    squared_distances,
    squared_gaps,
)

_TRIALS = 4  # OpenCV's three end about 1% less compact than scikit-learn's 2 + ln k; four come close


class _Costs(NamedTuple):
    """Row 0 of `points` and `tiles` holds the costs now, and row 1 + t those if trial t were taken."""

    points: Rows
    tiles: Rows
    groups: Rows
    highest: Span  #: per tile


def plus_plus_centers(cloud: Cloud, clusters: int, rng: np.random.Generator) -> Array:
    """Return well-spread points of the cloud."""
    tiles, groups = cloud.tiles, len(cloud.tiles.low)
    point_costs = aligned_empty((1 + _TRIALS, len(tiles.points) * TILE), cloud.dtype)
    tile_costs = np.zeros((1 + _TRIALS, groups * TILE))
    highest = np.zeros(groups * TILE, cloud.dtype)
    point_costs[0, : tiles.size] = np.inf
    tile_costs[0, : len(tiles.points)] = highest[: len(tiles.points)] = np.inf
    point_costs[0, tiles.size :] = 0
    costs = _Costs(point_costs, tile_costs, np.empty((1 + _TRIALS, groups)), highest)  # type: ignore[arg-type]

    centers = np.empty((clusters, tiles.dimensions), cloud.dtype)
    trials, draws = np.empty((_TRIALS, tiles.dimensions), cloud.dtype), rng.random((clusters, _TRIALS))
    round_time = tiles.size * (0.2 + 0.06 * tiles.dimensions)
    for first, last in steps(clusters, clusters * round_time):
        _choose(tiles, costs, draws, trials, centers, first, last, band_count(round_time / 2, 4))
    return centers


@inline
def _pick(weights: Span, target: float) -> tuple[int, float]:
    """Return the entry in which the running sum passes `target`, and how far into it that is."""
    chosen = 0
    for index in range(len(weights)):
        if weights[index] > 0:
            chosen = index
            if target < weights[index]:
                break
            target -= weights[index]
    return chosen, target


@inline
def _total(weights: Span) -> float:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    return total


@inline
def _draw_point(costs: _Costs, draw: float) -> int:
    group, rest = _pick(costs.groups[0], draw * _total(costs.groups[0]))
    box, rest = _pick(costs.tiles[0][group * TILE : (group + 1) * TILE], rest)
    tile = group * TILE + box
    lane, _ = _pick(costs.points[0][tile * TILE : (tile + 1) * TILE], rest)
    return tile * TILE + lane


@inline
def _try_band(tiles: Tiles, costs: _Costs, trials: Rows, start: int, stop: int) -> None:
    """Work out the costs under each trial. A tile that one cannot improve keeps its total."""
    for group in range(start // TILE, (stop - 1) // TILE + 1):
        base = group * TILE
        highest, near = simd.load(costs.highest, base, TILE), 0
        for trial in range(len(trials)):
            near |= simd.bits(squared_gaps(tiles, group, trials[trial]) < highest)
        near &= span_of_bits(start - base, stop - base)
        while near:
            tile = base + simd.trailing_zeros(near)
            near &= near - 1
            prefetch_tile(tiles.points, tile + TILES_AHEAD)
            now = simd.load(costs.points[0], tile * TILE, TILE)
            for trial in range(len(trials)):
                then = simd.minimum(squared_distances(tiles.points[tile], trials[trial]), now)
                if simd.any_true(then < now):
                    simd.store(costs.points[1 + trial], tile * TILE, then)
                    costs.tiles[1 + trial, tile] = simd.reduce_sum(simd.cast(then, np.float64))


@inline
def _take_band(costs: _Costs, row: int, start: int, stop: int) -> None:
    """Make one trial's costs the current ones, and the starting point of the next trials."""
    for group in range(start, stop):
        base = group * TILE
        totals = simd.load(costs.tiles[row], base, TILE)
        improved = simd.bits(totals != simd.load(costs.tiles[0], base, TILE))
        for other in range(len(costs.tiles)):
            simd.store(costs.tiles[other], base, totals)
        costs.groups[0, group] = costs.groups[row, group]
        while improved:
            tile = base + simd.trailing_zeros(improved)
            improved &= improved - 1
            then = simd.load(costs.points[row], tile * TILE, TILE)
            simd.store(costs.points[0], tile * TILE, then)
            costs.highest[tile] = simd.reduce_max(then)


@kernel
def _choose(
    tiles: Tiles, costs: _Costs, draws: Rows, trials: Rows, centers: Rows, first: int, last: int, bands: int
) -> None:
    for center in range(first, last):
        tried = len(trials) if center else 1
        for trial in range(tried):
            draw = draws[center, trial]
            copy_point(tiles, _draw_point(costs, draw) if center else int(draw * tiles.size), trials[trial])
        for_bands(_try_band, (tiles, costs, trials[:tried]), len(tiles.points), bands)
        best, least = 0, np.inf
        for trial in range(tried):
            by_group = costs.groups[1 + trial]
            for group in range(len(by_group)):
                by_group[group] = simd.reduce_sum(simd.load(costs.tiles[1 + trial], group * TILE, TILE))
            total = _total(by_group)
            if total < least:
                best, least = trial, total
        for_bands(_take_band, (costs, 1 + best), costs.groups.width, bands)
        for axis in range(centers.width):
            centers[center, axis] = trials[best, axis]
