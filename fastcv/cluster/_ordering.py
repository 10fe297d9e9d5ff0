"""Sorting points so that neighbours share a tile, which makes the tiles' boxes small.

Space is halved again and again, each time across the axis on which the cells are longest. A point's key
has one bit per halving, as on a Morton curve, and one stable counting sort orders the keys.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.images import I32, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span
from fastcv.cluster._tiles import TILE, Tiles

_MOST_HALVINGS = 18  # the counts of this many keys still fit a core's cache
_SAMPLE = 512
_MOST_PARTS = 8


def spatial_order(points: Array, tiles: Tiles) -> Array:
    """Return the permutation that brings near points together. `tiles` holds them in their given order."""
    halvings = min(tiles.size.bit_length() - 1, _MOST_HALVINGS)
    # The extent of a sample, less its extremes: a few outliers must not squeeze the rest into one cell.
    sample = np.sort(points[:: tiles.size // _SAMPLE | 1].astype(np.float64), axis=0)
    extremes = len(sample) // 200
    low, extent = sample[extremes], sample[-1 - extremes] - sample[extremes]
    parts = min(band_count(tiles.size * 3), _MOST_PARTS)
    keys, order = np.empty(len(tiles.points) * TILE, I32), np.empty(tiles.size, I32)
    cuts = np.empty((halvings, 2), np.int64)
    _sort(tiles, low, extent, cuts, keys, np.zeros((parts, 1 << halvings), I32), order)
    return order


@inline
def _plan_cuts(extent: Span, cuts: Rows) -> None:
    """Give each halving its axis, and the number of slices into which that axis is then cut."""
    for cut in range(len(cuts)):
        longest = -1.0
        for axis in range(len(extent)):
            slices = 2
            for earlier in range(cut):
                slices <<= cuts[earlier, 0] == axis
            if extent[axis] / slices > longest:
                longest, cuts[cut, 0], cuts[cut, 1] = extent[axis] / slices, axis, slices


@inline
def _tiles_of_part(tiles: Tiles, part: int, parts: int) -> tuple[int, int]:
    return len(tiles.points) * part // parts, len(tiles.points) * (part + 1) // parts


@inline
def _count_band(
    tiles: Tiles, low: Span, extent: Span, cuts: Rows, keys: Span, counts: Rows, start: int, stop: int
) -> None:
    for part in range(start, stop):
        first, last = _tiles_of_part(tiles, part, len(counts))
        for tile in range(first, last):
            key = simd.splat(0, np.int32, TILE)
            for cut in range(len(cuts)):
                axis, slices = cuts[cut, 0], cuts[cut, 1]
                place = (simd.load(tiles.points[tile], axis * TILE, TILE) - low[axis]) * (
                    slices / extent[axis]
                )
                place = simd.minimum(simd.maximum(place, 0), slices - 1)
                key = key + key + (simd.truncate(place, np.int32) & 1)
            simd.store(keys, tile * TILE, key)
            for index in range(tile * TILE, min((tile + 1) * TILE, tiles.size)):
                counts[part, keys[index]] += 1


@inline
def _place_band(tiles: Tiles, keys: Span, places: Rows, order: Span, start: int, stop: int) -> None:
    for part in range(start, stop):
        first, last = _tiles_of_part(tiles, part, len(places))
        for index in range(first * TILE, min(last * TILE, tiles.size)):
            key = keys[index]
            place = places[part, key]
            order[place], places[part, key] = index, place + 1


@kernel
def _sort(tiles: Tiles, low: Span, extent: Span, cuts: Rows, keys: Span, counts: Rows, order: Span) -> None:
    parts = len(counts)
    _plan_cuts(extent, cuts)
    for_bands(_count_band, (tiles, low, extent, cuts, keys, counts), parts, parts)
    before = 0
    for key in range(counts.width):
        for part in range(parts):
            counts[part, key], before = before, before + counts[part, key]
    for_bands(_place_band, (tiles, keys, counts, order), parts, parts)


@inline
def _unsort_band(values: Span, order: Span, out: Span, start: int, stop: int) -> None:
    for index in range(start, stop):
        out[order[index]] = values[index]


@kernel
def _unsort(values: Span, order: Span, out: Span, bands: int) -> None:
    for_bands(_unsort_band, (values, order, out), len(order), bands)


def unsorted(values: Array, order: Array) -> Array:
    """Return `out` such that ``out[order]`` is `values`."""
    out = np.empty(len(order), values.dtype)
    _unsort(values, order, out, band_count(len(order)))
    return out
