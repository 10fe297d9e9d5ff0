"""The labels of tiled points, kept together with each cluster's sum.

Only a point that changes cluster touches the sums, so late steps of k-means cost little more than the
search. The tiles are divided into fixed chunks with sums of their own, which makes every addition happen
in the same order on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.jit import inline, kernel
from fastcv._core.views import Rows, Span
from fastcv.cluster._tiles import TILE, TILES_AHEAD, Tiles, prefetch_tile, real_points, squared_distances

_MIXED = -1
_CROWD = 12  # so many changes in a tile are worth carrying by vector, those between the same clusters at once

# A sum that has shrunk this many times has lost too many digits to the points that left it.
_WORST_SHRINKAGE = 1e4


class Ledger(NamedTuple):
    """Labels and sums. Unassigned points belong to an extra cluster, after the last."""

    labels: Rows  #: (tiles, TILE)
    tile_labels: Span  #: the label that all of a tile's points share, or `_MIXED`
    sums: Rows  #: per chunk and cluster, the sum on each axis and then the count
    former_labels: Rows  #: scratch, (chunks, TILE)
    chunk_tiles: int


@inline
def _labels_of(ledger: Ledger, tile: int) -> simd.Vector:
    if ledger.tile_labels[tile] == _MIXED:
        return simd.load(ledger.labels[tile], 0, TILE)
    return simd.splat(ledger.tile_labels[tile], np.int32, TILE)


@inline
def _carry(sums: Span, source: int, target: int, amount: float) -> None:
    sums[source] -= amount
    sums[target] += amount


@inline
def relabel(tiles: Tiles, ledger: Ledger, tile: int, chunk: int, new: simd.Vector) -> None:
    """Give a tile new labels, and carry the points that changed from one sum to another."""
    prefetch_tile(tiles.points, tile + TILES_AHEAD)
    prefetch_tile(ledger.labels, tile + TILES_AHEAD)
    old = _labels_of(ledger, tile)
    changed = simd.bits(old != new) & real_points(tiles, tile)
    if not changed:
        return
    simd.store(ledger.labels[tile], 0, new)
    ledger.tile_labels[tile] = new[0] if simd.all_true(new == new[0]) else _MIXED

    points, sums, columns = tiles.points[tile], ledger.sums[chunk], tiles.dimensions + 1
    before, after = ledger.former_labels[chunk], ledger.labels[tile]
    simd.store(before, 0, old)
    while simd.popcount(changed) >= _CROWD:
        lane = simd.trailing_zeros(changed)
        together = simd.bits((old == before[lane]) & (new == after[lane])) & changed
        if simd.popcount(together) < _CROWD // 2:
            break
        changed ^= together
        source, target = before[lane] * columns, after[lane] * columns
        for axis in range(tiles.dimensions):
            values = simd.where(simd.from_bits(together, TILE), simd.load(points, axis * TILE, TILE), 0)
            _carry(sums, source + axis, target + axis, simd.reduce_sum(simd.cast(values, np.float64)))
        _carry(sums, source + tiles.dimensions, target + tiles.dimensions, simd.popcount(together))
    while changed:
        at = simd.trailing_zeros(changed)
        changed &= changed - 1
        source, target = before[at] * columns, after[at] * columns
        while at < len(points):
            _carry(sums, source, target, points[at])
            at, source, target = at + TILE, source + 1, target + 1
        _carry(sums, source, target, 1)


@inline
def _adopt_band(tiles: Tiles, ledger: Ledger, labels: Span, order: Span, start: int, stop: int) -> None:
    for tile in range(start * ledger.chunk_tiles, min(stop * ledger.chunk_tiles, len(tiles.points))):
        if len(order):
            new = simd.gather(labels, simd.load_first(order, tile * TILE, TILE))
        else:
            new = simd.load_first(labels, tile * TILE, TILE)
        relabel(tiles, ledger, tile, tile // ledger.chunk_tiles, new)


@kernel
def adopt(tiles: Tiles, ledger: Ledger, labels: Span, order: Span, bands: int) -> None:
    """Give the points ``labels[order]``."""
    for_bands(_adopt_band, (tiles, ledger, labels, order), len(ledger.sums), bands)


@kernel
def add_up(sums: Rows, totals: Rows, peaks: Span) -> tuple[bool, float]:
    """Add the chunks' sums into `totals`. Return whether they are still accurate, and the least count."""
    lanes = simd.lanes(np.float64, 2)
    reliable = True
    for at in range(0, len(peaks), lanes):
        total = size = simd.splat(0, np.float64, lanes)
        for chunk in range(len(sums)):
            share = simd.load_first(sums[chunk], at, lanes)
            total, size = total + share, size + abs(share)
        peak = simd.maximum(simd.load_first(peaks, at, lanes), size)
        reliable &= simd.all_true(peak <= size * _WORST_SHRINKAGE)
        simd.store_first(peaks, at, peak)
        simd.store_first(totals.flat, at, total)
    emptiest = np.inf
    for cluster in range(len(totals)):
        emptiest = min(emptiest, totals[cluster, totals.width - 1])
    return reliable, emptiest


@kernel
def divide(totals: Rows, centers: Rows) -> float:
    """Set the centres to the means, and return the longest move, squared."""
    lanes = simd.lanes(np.float64)
    longest = 0.0
    for cluster in range(len(centers)):
        center, sums = centers[cluster], totals[cluster][: centers.width]
        squares = simd.splat(0, np.float64, lanes)
        for axis in range(0, centers.width, lanes):
            mean = simd.cast(simd.load_first(sums, axis, lanes) / totals[cluster, centers.width], centers)
            move = simd.cast(mean - simd.load_first(center, axis, lanes), np.float64)
            squares += move * move
            simd.store_first(center, axis, mean)
        longest = max(longest, simd.reduce_sum(squares))
    return longest


@inline
def _member_distances(tiles: Tiles, ledger: Ledger, tile: int, cluster: int, mean: Span) -> simd.Vector:
    """Return the squared distances of a tile's points from `mean`, or -1 for those of other clusters."""
    members = simd.bits(_labels_of(ledger, tile) == cluster) & real_points(tiles, tile)
    if not members:
        return simd.splat(-1, mean, TILE)
    return simd.where(simd.from_bits(members, TILE), squared_distances(tiles.points[tile], mean), -1)


@inline
def _reach_band(
    tiles: Tiles, ledger: Ledger, cluster: int, mean: Span, reaches: Span, start: int, stop: int
) -> None:
    for tile in range(start, stop):
        reaches[tile] = -1
        if ledger.tile_labels[tile] == cluster or ledger.tile_labels[tile] == _MIXED:
            reaches[tile] = simd.reduce_max(_member_distances(tiles, ledger, tile, cluster, mean))


@kernel
def split_off(
    tiles: Tiles,
    ledger: Ledger,
    totals: Rows,
    source: int,
    target: int,
    mean: Span,
    reaches: Span,
    bands: int,
) -> None:
    """Move the point of cluster `source` that is furthest from `mean`, the last of equals, to `target`."""
    for_bands(_reach_band, (tiles, ledger, source, mean, reaches), len(reaches), bands)
    tile, reach = 0, reaches[0]
    for other in range(len(reaches)):
        if reaches[other] >= reach:
            tile, reach = other, reaches[other]
    lanes = simd.iota(np.int32, TILE)
    lane = simd.reduce_max(
        simd.where(_member_distances(tiles, ledger, tile, source, mean) == reach, lanes, 0)
    )
    labels = simd.where(lanes == lane, target, _labels_of(ledger, tile))
    relabel(tiles, ledger, tile, tile // ledger.chunk_tiles, labels)
    for axis in range(tiles.dimensions):
        totals[source, axis] -= tiles.points[tile, axis * TILE + lane]
    totals[source, tiles.dimensions] -= 1


@inline
def _error_band(tiles: Tiles, ledger: Ledger, centers: Rows, errors: Span, start: int, stop: int) -> None:
    for tile in range(start, stop):
        labels, remaining = _labels_of(ledger, tile), real_points(tiles, tile)
        squares = simd.splat(0, centers, TILE)
        while remaining:
            label = labels[simd.trailing_zeros(remaining)]
            members = simd.bits(labels == label) & remaining
            remaining ^= members
            distances = squared_distances(tiles.points[tile], centers[label])
            squares = simd.where(simd.from_bits(members, TILE), distances, squares)
        errors[tile] = simd.reduce_sum(simd.cast(squares, np.float64))


@kernel
def measure_errors(tiles: Tiles, ledger: Ledger, centers: Rows, errors: Span, bands: int) -> None:
    """Add up, tile by tile, the squared distances from the points to their own centres."""
    for_bands(_error_band, (tiles, ledger, centers, errors), len(errors), bands)
