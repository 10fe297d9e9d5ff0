"""The two steps of Lloyd's algorithm: points to their nearest centres, and centres to their means."""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows
from fastcv._core.cache_lines import aligned_empty
from fastcv._core.images import I32, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv.cluster._cloud import Cloud
from fastcv.cluster._ledger import Ledger, add_up, adopt, divide, measure_errors, relabel, split_off
from fastcv.cluster._nearest import nearest_listed, shortlist_by_boxes
from fastcv.cluster._screen import Screen, load_centers, shortlist_by_screen
from fastcv.cluster._tiles import AS_GIVEN, TILE, Tiles, span_of_bits

_MOST_CHUNKS = 64


class Partition:
    """An assignment of a cloud's points to clusters."""

    def __init__(self, cloud: Cloud, clusters: int, screen: Screen | None = None) -> None:
        self._cloud, self._screen = cloud, screen
        tiles = self._tiles = cloud.tiles
        count, columns = len(tiles.points), tiles.dimensions + 1
        # Adding up the chunks must stay cheap beside the search, and boxes are tested a group at a time.
        affordable = max(min(tiles.size // (8 * clusters), count // (TILE if screen is None else 8)), 2)
        chunks = min(1 << affordable.bit_length() - 1, _MOST_CHUNKS, count)
        labels = aligned_empty((count + chunks, TILE), I32)
        self._labels, self._tile_labels = labels[:count].ravel(), np.empty(count, I32)
        self._sums = np.empty((chunks, (clusters + 1) * columns))
        self._totals, self._peaks = np.empty((2, clusters, columns))
        arrays = labels[:count], self._tile_labels, self._sums, labels[count:]
        self._ledger = Ledger._make((*arrays, -(-count // chunks)))
        self._pass_time = tiles.size * (0.4 + 0.15 * tiles.dimensions)
        self._clear()

    def labels(self) -> Array:
        """Return the labels in the caller's order of points."""
        return self._cloud.to_given_order(self._labels)

    def adopt(self, labels: Array) -> None:
        """Start again from labels in the caller's order of points."""
        self._recount(labels, self._cloud.order)

    def assign(self, centers: Array) -> None:
        """Give each point the label of its nearest centre."""
        tiles, ledger, screen = self._tiles, self._ledger, self._screen
        screened = screen is not None and load_centers(screen, centers)
        longest = self._pass_time + tiles.size * centers.size * (0.006 if screened else 0.015)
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
        if self._add_up() == 0:
            totals, counts = self._totals, self._totals[:, -1]
            reaches, bands = (
                np.empty(len(self._tile_labels), centers.dtype),
                band_count(self._pass_time / 4, 4),
            )
            for empty in np.flatnonzero(counts == 0):
                largest = counts.argmax()
                mean = (totals[largest, :-1] / counts[largest]).astype(centers.dtype)
                split_off(self._tiles, self._ledger, totals, largest, empty, mean, reaches, bands)
            self._add_up()
        return float(divide(self._totals, centers))

    def compactness(self, centers: Array) -> float:
        """Return the sum of the squared distances from the points to their own centres."""
        errors = np.empty(len(self._tile_labels))
        measure_errors(self._tiles, self._ledger, centers, errors, band_count(self._pass_time * 2, 4))
        return float(errors.sum())

    def _clear(self) -> None:
        self._tile_labels.fill(len(self._totals))
        self._sums.fill(0)
        self._peaks.fill(0)

    def _recount(self, labels: Array, order: Array) -> None:
        self._clear()
        adopt(self._tiles, self._ledger, labels, order, band_count(self._pass_time * 2, 4))

    def _add_up(self) -> float:
        """Bring the clusters' totals up to date, and return the least count."""
        reliable, least = add_up(self._sums, self._totals, self._peaks)
        if not reliable:
            self._recount(self._labels, AS_GIVEN)
            _, least = add_up(self._sums, self._totals, self._peaks)
        return float(least)


@inline
def _tiles_of_chunk(ledger: Ledger, chunk: int, first: int, last: int) -> tuple[int, int]:
    """Return a part of a chunk: a long search takes every chunk a part at a time, to allow for Ctrl-C."""
    base = chunk * ledger.chunk_tiles
    return base + first, min(base + last, len(ledger.tile_labels))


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
                relabel(tiles, ledger, tile, chunk, labels)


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
            relabel(tiles, ledger, tile, chunk, labels)


@kernel
def _assign_by_screen(
    tiles: Tiles, ledger: Ledger, centers: Rows, screen: Screen, first: int, last: int, bands: int
) -> None:
    scores, shortlist = scratch_rows(np.int32, len(screen.centers), TILE), scratch(np.int32, len(centers))
    arguments = tiles, ledger, centers, screen, (first, last), scores, shortlist
    for_bands(_screen_band, arguments, len(ledger.sums), bands)
