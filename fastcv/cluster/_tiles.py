"""The layout that every clustering kernel reads: points in tiles of 64, each with its bounding box.

A tile stores its points axis by axis, so one vector holds one coordinate of 64 points, whatever the number
of dimensions. Distances are sums of squared differences, never ``|x|² - 2x·c + |c|²``, which cancels far
from the origin. The boxes' corners are tiled in the same way, so one vector operation tests the boxes of a
*group* of 64 tiles, and whole tiles are skipped without being read.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch
from fastcv._core.cache_lines import aligned_empty, fetch_early
from fastcv._core.images import Array, DType
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span

TILE = 64  # points in a tile, tiles in a group, and bits in the integer that marks some of either
TILES_AHEAD = 4  # how far ahead to prefetch

AS_GIVEN = np.empty(0, np.int32)  # the order that leaves points where they are


class Tiles(NamedTuple):
    """Points and boxes. The last tile is filled up with copies of the last point."""

    points: Rows  #: (tiles, dimensions * TILE)
    low: Rows  #: (groups, dimensions * TILE); the boxes past the last tile are empty
    high: Rows
    size: int
    dimensions: int


@inline
def span_of_bits(start: int, stop: int) -> int:
    """Return the integer with bits ``start..stop`` set. Both may lie outside 0..64."""
    below_stop = -1 if stop >= TILE else (1 << max(stop, 0)) - 1
    return below_stop & (-1 << max(start, 0)) if start < TILE else 0


@inline
def real_points(tiles: Tiles, tile: int) -> int:
    """Return a bit for each point of a tile that is not filling."""
    return span_of_bits(0, tiles.size - tile * TILE)


@inline
def squared_distances(tile: Span, point: Span) -> simd.Vector:
    """Return the squared distance from `point` to each point of a tile."""
    offset = simd.load(tile, 0, TILE) - point[0]
    total = offset * offset
    for axis in range(1, len(point)):
        offset = simd.load(tile, axis * TILE, TILE) - point[axis]
        total = simd.fma(offset, offset, total)
    return total


@inline
def squared_gaps(tiles: Tiles, group: int, point: Span) -> simd.Vector:
    """Return the squared distance from `point` to each box of a group."""
    total = simd.splat(0, tiles.low, TILE)
    for axis in range(len(point)):
        low, high = (
            simd.load(tiles.low[group], axis * TILE, TILE),
            simd.load(tiles.high[group], axis * TILE, TILE),
        )
        gap = simd.maximum(simd.maximum(low - point[axis], point[axis] - high), 0)
        total = simd.fma(gap, gap, total)
    return total


@inline
def prefetch_tile(tiled: Rows, tile: int) -> None:
    """Start loading a tile, which may lie past the end, or the first axes of a long one.

    The CPU's own prefetcher loses the thread where tiles are skipped.
    """
    fetch_early(tiled[0], tile * tiled.pitch, min(tiled.width, 8 * TILE))


@inline
def copy_point(tiles: Tiles, index: int, out: Span) -> None:
    for axis in range(len(out)):
        out[axis] = tiles.points[index // TILE, axis * TILE + index % TILE]


@inline
def _fill_band(points: Rows, order: Span, tiles: Tiles, sources: Span, start: int, stop: int) -> None:
    for tile in range(start, stop):
        out = tiles.points[tile]
        simd.store(sources, 0, simd.minimum(simd.iota(np.int32, TILE) + tile * TILE, tiles.size - 1))
        if len(order):
            for lane in range(TILE):
                simd.prefetch(points[order[min(sources[lane] + TILE, tiles.size - 1)]], 0)
                sources[lane] = order[sources[lane]]
        for axis in range(points.width):
            for lane in range(TILE):
                out[axis * TILE + lane] = points[sources[lane], axis]
        for axis in range(points.width):
            values = simd.load(out, axis * TILE, TILE)
            box = tile // TILE, axis * TILE + tile % TILE
            tiles.low[box] = np.nan if simd.any_true(values != values) else simd.reduce_min(values)
            tiles.high[box] = simd.reduce_max(values)


@kernel
def _fill(points: Rows, order: Span, tiles: Tiles, bands: int) -> None:
    for_bands(_fill_band, (points, order, tiles, scratch(np.int32, TILE)), len(tiles.points), bands)


def fill_tiles(tiles: Tiles, points: Array, order: Array) -> None:
    """Store ``points[order]`` in `tiles`. A NaN among them shows in `Tiles.low`."""
    _fill(points, order, tiles, band_count(points.size * 0.5))


def make_tiles(points: Array, dtype: DType) -> Tiles:
    """Return the tiles of an (N, D) array with contiguous rows."""
    size, dimensions = points.shape
    count = -(-size // TILE)
    groups = -(-count // TILE)
    storage = aligned_empty((count + 2 * groups, dimensions * TILE), dtype)
    low, high = storage[count : count + groups], storage[count + groups :]
    low[-1], high[-1] = np.inf, -np.inf
    tiles = Tiles(storage[:count], low, high, size, dimensions)  # type: ignore[arg-type]
    fill_tiles(tiles, points, AS_GIVEN)
    return tiles
