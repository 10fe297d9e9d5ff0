"""The nearest centre to each point of a tile, and the boxes' way of ruling most centres out.

Take the centre nearest to the middle of a box as its *favourite*. Another centre can win a point of the box
only if it beats the favourite at the corner that lies furthest in its own direction (Kanungo and others'
filtering test). Where near points share tiles, few centres pass, and often the favourite alone.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.jit import inline
from fastcv._core.views import Rows, Span
from fastcv.cluster._tiles import TILE, Tiles, squared_distances

_ROUNDING = 1 + 1e-5  # a centre that loses by less than this stays in


@inline
def nearest_listed(tile: Span, centers: Rows, shortlist: Span) -> simd.Vector:
    """Return, for each point of a tile, the nearest of the listed centres; of equally near ones the first."""
    least = simd.splat(np.inf, tile, TILE)
    labels = simd.splat(0, np.int32, TILE)
    for entry in range(len(shortlist)):
        distances = squared_distances(tile, centers[shortlist[entry]])
        labels = simd.where(distances < least, shortlist[entry], labels)
        least = simd.minimum(distances, least)
    return labels


@inline
def shortlist_by_boxes(
    tiles: Tiles, group: int, wanted: int, centers: Rows, favourites: Span, shortlists: Rows, lengths: Span
) -> None:
    """List the centres that may be nearest to some point, for each tile of a group that has a `wanted` bit.

    `favourites` is scratch the size of a tile.
    """
    low, high = tiles.low[group], tiles.high[group]
    for at in range(0, len(low), TILE):
        simd.store(favourites, at, (simd.load(low, at, TILE) + simd.load(high, at, TILE)) * 0.5)
    everyone = shortlists[0]
    for center in range(len(centers)):
        everyone[center] = center
    simd.store(lengths, 0, nearest_listed(favourites, centers, everyone))
    for box in range(TILE):
        for axis in range(centers.width):
            favourites[axis * TILE + box] = centers[lengths[box], axis]
        lengths[box] = 0

    for center in range(len(centers)):
        to_center = to_favourite = simd.splat(0, low, TILE)
        for axis in range(centers.width):
            at, challenger = axis * TILE, centers[center, axis]
            favourite = simd.load(favourites, at, TILE)
            corner = simd.where(favourite < challenger, simd.load(high, at, TILE), simd.load(low, at, TILE))
            to_center = simd.fma(corner - challenger, corner - challenger, to_center)
            to_favourite = simd.fma(corner - favourite, corner - favourite, to_favourite)
        boxes = simd.bits(to_center <= to_favourite * _ROUNDING) & wanted
        while boxes:
            box = simd.trailing_zeros(boxes)
            boxes &= boxes - 1
            shortlists[box, lengths[box]] = center
            lengths[box] += 1
