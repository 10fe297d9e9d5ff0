"""Ruling centres out in many dimensions, where boxes cannot: a matrix product in 16-bit integers.

Points and centres are moved to a common origin, scaled to fill int16, and rounded. Their products are then
exact, and twice as fast as in float32. Rounding moves a point by at most ``sqrt(dimensions) / 2``, so a
centre that trails the leader by more than ``2 * sqrt(dimensions)`` cannot be the nearest. That settles nearly
every point, and the rest go to the floating-point comparison: the labels are those of an exact search.
"""

import math
from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.cache_lines import aligned_empty
from fastcv._core.images import I32, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span
from fastcv._numeric.product import BLOCK_ROWS, add_pair_products, block_product
from fastcv.cluster._cloud import Cloud
from fastcv.cluster._tiles import TILE, Tiles, squared_distances

_RADIUS = 32_000  # of the ball that the points are scaled into: half a squared diameter fits int32
_SAMPLE = 256


class Screen(NamedTuple):
    """Rounded points and centres, two axes to an int32. Each is followed by half its squared length."""

    points: Rows  #: (tiles, (pairs + 1) * TILE)
    centers: Rows  #: (centres rounded up to whole blocks, pairs)
    center_halves: Span
    origin: Span
    scale: float


def screen_pays(dimensions: int, clusters: int) -> bool:
    """Tell whether the integer product saves more than its preparation costs."""
    return 12 <= dimensions <= 2**16 and clusters >= 12


def make_screen(cloud: Cloud, clusters: int) -> Screen:
    """Round the points, and leave room for the centres."""
    tiles, pairs = cloud.tiles, (cloud.tiles.dimensions + 1) // 2
    bands = band_count(cloud.points.size * 0.2)
    origin = cloud.points[:: tiles.size // _SAMPLE | 1].mean(axis=0, dtype=np.float64).astype(cloud.dtype)
    reaches = np.empty(len(tiles.points))
    _measure_reaches(tiles, origin, reaches, bands)
    screen = Screen(
        aligned_empty((len(tiles.points), (pairs + 1) * TILE), I32),  # type: ignore[arg-type]
        np.zeros((-(-clusters // BLOCK_ROWS) * BLOCK_ROWS, pairs), I32),  # type: ignore[arg-type]
        np.empty(clusters, I32),  # type: ignore[arg-type]
        origin,
        0.999 * _RADIUS / (math.sqrt(reaches.max()) or 1),
    )
    _round_points(tiles, screen, bands)
    return screen


def load_centers(screen: Screen, centers: Array) -> bool:
    """Round `centers` into the screen. Return False if one lies outside the points' ball."""
    return bool(_round_centers(centers, screen, np.asarray(screen.centers).view(np.int16)))


@inline
def _reach_band(tiles: Tiles, origin: Span, reaches: Span, start: int, stop: int) -> None:
    for tile in range(start, stop):
        reaches[tile] = simd.reduce_max(squared_distances(tiles.points[tile], origin))


@kernel
def _measure_reaches(tiles: Tiles, origin: Span, reaches: Span, bands: int) -> None:
    for_bands(_reach_band, (tiles, origin, reaches), len(reaches), bands)


@inline
def _rounded_axis(tile: Span, screen: Screen, axis: int) -> simd.Vector:
    if axis == len(screen.origin):
        return simd.splat(0, np.int32, TILE)
    return simd.cast((simd.load(tile, axis * TILE, TILE) - screen.origin[axis]) * screen.scale, np.int32)


@inline
def _round_band(tiles: Tiles, screen: Screen, start: int, stop: int) -> None:
    pairs = screen.centers.width
    for tile in range(start, stop):
        squares = simd.splat(0, np.int32, TILE)
        for pair in range(pairs):
            even = _rounded_axis(tiles.points[tile], screen, 2 * pair)
            odd = _rounded_axis(tiles.points[tile], screen, 2 * pair + 1)
            both = (even & 0xFFFF) | (odd << 16)
            squares = add_pair_products(both, both, squares)
            simd.store(screen.points[tile], pair * TILE, both)
        simd.store(screen.points[tile], pairs * TILE, squares >> 1)


@kernel
def _round_points(tiles: Tiles, screen: Screen, bands: int) -> None:
    for_bands(_round_band, (tiles, screen), len(tiles.points), bands)


@kernel
def _round_centers(centers: Rows, screen: Screen, out: Rows) -> bool:
    lanes = simd.lanes(np.float32)
    for center in range(len(centers)):
        squares = simd.splat(0, np.float64, lanes)
        for axis in range(0, centers.width, lanes):
            offset = simd.load_first(centers[center], axis, lanes) - simd.load_first(
                screen.origin, axis, lanes
            )
            rounded = simd.saturate(offset * screen.scale, np.int16)
            simd.store_first(out[center], axis, rounded)
            squares += simd.cast(rounded, np.float64) * simd.cast(rounded, np.float64)
        length_squared = simd.reduce_sum(squares)
        if length_squared > (_RADIUS + 256) ** 2:
            return False
        screen.center_halves[center] = length_squared // 2
    return True


@inline
def shortlist_by_screen(
    screen: Screen, tile: int, scores: Rows, shortlist: Span
) -> tuple[simd.Vector, int, int]:
    """Return a tile's labels, a bit for each doubtful one, and how many centres were listed for those.

    A score is half the squared distance, less the part that all centres share.
    """
    points, clusters = screen.points[tile], len(screen.center_halves)
    least = simd.splat(2**31 - 1, np.int32, TILE)
    for block in range(0, clusters, BLOCK_ROWS):
        block_product(screen.centers[block:], points, scores[block:], add_pair_products)
        for center in range(block, min(block + BLOCK_ROWS, clusters)):
            score = screen.center_halves[center] - simd.load(scores[center], 0, TILE)
            simd.store(scores[center], 0, score)
            least = simd.minimum(least, score)

    half_square = least + simd.load(points, screen.centers.width * TILE, TILE) + 1
    distance = simd.sqrt(simd.cast(half_square, np.float32) * 2)
    lead = 2.05 * math.sqrt(len(screen.origin))  # with a little for the rounding of the floats themselves
    limit = least + simd.cast((distance + lead / 2) * lead, np.int32) + 2

    labels = simd.splat(0, np.int32, TILE)
    seen = doubtful = listed = 0
    for center in range(clusters):
        close = simd.load(scores[center], 0, TILE) <= limit
        labels = simd.where(close, center, labels)
        doubtful |= seen & simd.bits(close)
        seen |= simd.bits(close)
    if doubtful:
        for center in range(clusters):
            shortlist[listed] = center
            listed += simd.bits(simd.load(scores[center], 0, TILE) <= limit) & doubtful != 0
    return labels, doubtful, listed
