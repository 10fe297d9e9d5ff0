"""Labels of points together with each cluster's sum, and the two steps of Lloyd's algorithm on them.

Only a point that changes cluster touches the sums, so late steps cost little more than the search. The
tiles are divided into fixed chunks with sums of their own, which makes every addition happen in the same
order on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows
from fastcv._core.images import I32, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv.cluster._nearest import nearest_listed, shortlist_by_boxes
from fastcv.cluster._screen import Screen, load_centers, shortlist_by_screen
from fastcv.cluster._tiles import TILE, Tiles, aligned_empty, real_points, span_of_bits, squared_distances

_MOST_CHUNKS = 64
_MIXED = -1

# A sum that has shrunk this many times has lost too many digits to the points that left it.
_WORST_SHRINKAGE = 1e4


class Ledger(NamedTuple):
    """What the kernels keep about the clusters. Unassigned points belong to an extra one, after the last."""

    labels: Span
    tile_labels: Span  #: the label that all of a tile's points share, or `_MIXED`
    sums: Rows  #: per chunk and cluster, the sum on each axis and then the count
    chunk_tiles: int


class Partition:
    """An assignment of tiled points to clusters."""

    def __init__(self, tiles: Tiles, clusters: int, screen: Screen | None) -> None:
        self._tiles, self._clusters, self._screen = tiles, clusters, screen
        count, columns = len(tiles.points), tiles.dimensions + 1
        # Adding up the chunks must stay cheap beside the search.
        affordable = max(min(tiles.size // (8 * clusters), count // (TILE if screen is None else 8)), 2)
        chunks = min(1 << affordable.bit_length() - 1, _MOST_CHUNKS, count)
        self.labels = aligned_empty((count * TILE,), I32)
        self._tile_labels = np.empty(count, I32)
        self._sums = np.empty((chunks, (clusters + 1) * columns))
        self._totals, self._peaks = np.empty((2, clusters, columns))
        self._ledger = Ledger(self.labels, self._tile_labels, self._sums, -(-count // chunks))
        self._pass_time = tiles.size * (0.2 + 0.1 * tiles.dimensions)
        self._clear()

    def _clear(self) -> None:
        self._tile_labels.fill(self._clusters)
        self._sums.fill(0)
        self._peaks.fill(0)

    def adopt(self, labels: Array) -> None:
        """Start again from these labels."""
        self._clear()
        _adopt(self._tiles, self._ledger, labels, band_count(self._pass_time * 2))

    def assign(self, centers: Array) -> None:
        """Give each point the label of its nearest centre."""
        tiles, ledger, screen = self._tiles, self._ledger, self._screen
        screened = screen is not None and load_centers(screen, centers)
        longest = self._pass_time + tiles.size * centers.size * (0.005 if screened else 0.012)
        for first, last in steps(ledger.chunk_tiles, longest):
            bands = band_count(longest, 8)
            if screened:
                _assign_by_screen(tiles, ledger, centers, screen, first, last, bands)
            else:
                _assign_by_boxes(tiles, ledger, centers, first, last, bands)

    def average(self, centers: Array) -> float:
        """Move `centers` to their clusters' means, and return the longest move, squared.

        As in OpenCV, an empty cluster takes the outermost point of the largest one.
        """
        reliable, emptiest = _add_up(self._sums, self._totals, self._peaks)
        if not reliable:
            self.adopt(self.labels)
            _add_up(self._sums, self._totals, self._peaks)
        if emptiest == 0:
            self._fill_empty_clusters(centers.dtype)
        return float(_divide(self._totals, centers))

    def _fill_empty_clusters(self, dtype: np.dtype) -> None:
        totals, counts = self._totals, self._totals[:, -1]
        reaches = np.empty(len(self._tile_labels), dtype)
        for empty in np.flatnonzero(counts == 0):
            largest = counts.argmax()
            mean = (totals[largest, :-1] / counts[largest]).astype(dtype)
            bands = band_count(self._pass_time / 4, 4)
            _split_off(self._tiles, self._ledger, totals, largest, empty, mean, reaches, bands)
        # The outermost point may have been most of its cluster's sum.
        reliable, _ = _add_up(self._sums, totals, self._peaks)
        if not reliable:
            self.adopt(self.labels)
            _add_up(self._sums, totals, self._peaks)

    def compactness(self, centers: Array) -> float:
        """Return the sum of the squared distances from the points to their own centres."""
        errors = np.empty(len(self._tile_labels))
        _measure_errors(self._tiles, self._ledger, centers, errors, band_count(self._pass_time * 2, 4))
        return float(errors.sum())


@inline
def _labels_of(ledger: Ledger, tile: int) -> simd.Vector:
    if ledger.tile_labels[tile] == _MIXED:
        return simd.load(ledger.labels, tile * TILE, TILE)
    return simd.splat(ledger.tile_labels[tile], np.int32, TILE)


@inline
def _relabel(tiles: Tiles, ledger: Ledger, tile: int, sums: Span, new: simd.Vector) -> None:
    """Give a tile new labels, and carry the points that changed from one sum to another."""
    old, points, columns = _labels_of(ledger, tile), tiles.points[tile], tiles.dimensions + 1
    changed = simd.bits(old != new) & real_points(tiles, tile)
    if not changed:
        return
    simd.store(ledger.labels, tile * TILE, new)
    ledger.tile_labels[tile] = new[0] if simd.all_true(new == new[0]) else _MIXED
    while changed:
        lane = simd.trailing_zeros(changed)
        source, target = old[lane], new[lane]
        together = simd.bits((old == source) & (new == target)) & changed
        changed ^= together
        count = simd.popcount(together)
        leaving, joining = sums[source * columns :], sums[target * columns :]
        for axis in range(tiles.dimensions):
            if count == 1:
                amount = np.float64(points[axis * TILE + lane])
            else:
                values = simd.where(simd.from_bits(together, TILE), simd.load(points, axis * TILE, TILE), 0)
                amount = simd.reduce_sum(simd.cast(values, np.float64))
            leaving[axis] -= amount
            joining[axis] += amount
        leaving[tiles.dimensions] -= count
        joining[tiles.dimensions] += count


@inline
def _tiles_of_chunk(ledger: Ledger, chunk: int, first: int, last: int) -> tuple[int, int]:
    base = chunk * ledger.chunk_tiles
    return base + first, min(base + last, len(ledger.tile_labels))


@inline
def _adopt_band(tiles: Tiles, ledger: Ledger, labels: Span, start: int, stop: int) -> None:
    for tile in range(start * ledger.chunk_tiles, min(stop * ledger.chunk_tiles, len(tiles.points))):
        new = simd.load_first(labels, tile * TILE, TILE)
        _relabel(tiles, ledger, tile, ledger.sums[tile // ledger.chunk_tiles], new)


@kernel
def _adopt(tiles: Tiles, ledger: Ledger, labels: Span, bands: int) -> None:
    for_bands(_adopt_band, (tiles, ledger, labels), len(ledger.sums), bands)


@inline
def _boxes_band(
    tiles: Tiles,
    ledger: Ledger,
    centers: Rows,
    part: tuple[int, int],
    favourites: Span,
    shortlists: Rows,
    lengths: Span,
    start: int,
    stop: int,
) -> None:
    for chunk in range(start, stop):
        first, last = _tiles_of_chunk(ledger, chunk, part[0], part[1])
        for tile in range(first, last):
            group, box = tile // TILE, tile % TILE
            if box == 0 or tile == first:
                wanted = span_of_bits(box, last - group * TILE)
                shortlist_by_boxes(tiles, group, wanted, centers, favourites, shortlists, lengths)
            shortlist = shortlists[box][: lengths[box]]
            if len(shortlist) > 1 or shortlist[0] != ledger.tile_labels[tile]:
                labels = nearest_listed(tiles.points[tile], centers, shortlist)
                _relabel(tiles, ledger, tile, ledger.sums[chunk], labels)


@kernel
def _assign_by_boxes(tiles: Tiles, ledger: Ledger, centers: Rows, first: int, last: int, bands: int) -> None:
    favourites, lengths = scratch(centers, tiles.points.width), scratch(np.int32, TILE)
    shortlists = scratch_rows(np.int32, TILE, len(centers))
    arguments = tiles, ledger, centers, (first, last), favourites, shortlists, lengths
    for_bands(_boxes_band, arguments, len(ledger.sums), bands)


@inline
def _screen_band(
    tiles: Tiles,
    ledger: Ledger,
    centers: Rows,
    screen: Screen,
    part: tuple[int, int],
    scores: Rows,
    shortlist: Span,
    start: int,
    stop: int,
) -> None:
    for chunk in range(start, stop):
        first, last = _tiles_of_chunk(ledger, chunk, part[0], part[1])
        for tile in range(first, last):
            labels, doubtful, listed = shortlist_by_screen(screen, tile, scores, shortlist)
            exact = nearest_listed(tiles.points[tile], centers, shortlist[:listed])
            labels = simd.where(simd.from_bits(doubtful, TILE), exact, labels)
            _relabel(tiles, ledger, tile, ledger.sums[chunk], labels)


@kernel
def _assign_by_screen(
    tiles: Tiles, ledger: Ledger, centers: Rows, screen: Screen, first: int, last: int, bands: int
) -> None:
    scores, shortlist = scratch_rows(np.int32, len(screen.centers), TILE), scratch(np.int32, len(centers))
    arguments = tiles, ledger, centers, screen, (first, last), scores, shortlist
    for_bands(_screen_band, arguments, len(ledger.sums), bands)


@kernel
def _add_up(sums: Rows, totals: Rows, peaks: Span) -> tuple[bool, float]:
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
def _divide(totals: Rows, centers: Rows) -> float:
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
def _split_off(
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
    _relabel(tiles, ledger, tile, ledger.sums[tile // ledger.chunk_tiles], labels)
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
def _measure_errors(tiles: Tiles, ledger: Ledger, centers: Rows, errors: Span, bands: int) -> None:
    for_bands(_error_band, (tiles, ledger, centers, errors), len(errors), bands)
