"""The standard Hough transform, a block of angles at a time.

Threads share out the angles, so no two add to one counter. Each keeps a ring of accumulator rows, which
stays in cache: once the row after it is tallied, a row is searched for peaks, and soon cleared for reuse.
The whole accumulator exists only for a caller who asks for it.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows
from fastcv._core.checks import INT_MAX
from fastcv._core.errors import failure
from fastcv._core.images import F32, I32, I64, Array
from fastcv._core.jit import Compiled, Const, bind, inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv.edges._polar import Grid, normals, rho_at, theta_at
from fastcv.edges._tally import BLOCK, PLAIN, QUEUE, WEIGHTED, Election, Queues, ballot_area, tally
from fastcv.edges._voters import find_voters

_MARGIN = 4 * PLAIN  # either side of a row: ballots and vectors overhang it
_SPARE_ROWS = 2  # the ring holds a block, and the two rows before it that the peak search still needs
_PAGE, _STAGGER = 1024, 272  # rows a whole number of pages apart would compete for the same cache sets
_PER_VOTE, _PER_CELL = 0.2, 0.05  # nanoseconds on one thread
_NO_VOTES, _NO_PEAKS = np.empty((0, 0), I32), np.empty(0, I64)


class _Results(NamedTuple):
    """Where finished rows go: to `votes` if it has rows, and otherwise their peaks to `peaks`."""

    votes: Rows
    threshold: int
    peaks: Span  #: ``-votes << 32 | cell``, which sorts as OpenCV's lines do; equal room for each angle
    counts: Span  #: how many peaks a band found, at its first angle


def all_votes(image: Array, grid: Grid, weighted: bool) -> Array:
    """Return the accumulator, with a row for each angle."""
    votes = np.zeros((grid.angles, grid.bins), I32)
    _hold(_election(image, grid, weighted), grid, weighted, votes, 0, _NO_PEAKS)
    return votes


def strongest_lines(image: Array, grid: Grid, weighted: bool, threshold: int, columns: int) -> Array:
    """Return rows of rho, theta and, as a third column, votes for the accumulator's peaks, largest first."""
    election = _election(image, grid, weighted)
    supported = election.turnout // (threshold // (255 if weighted else 1) + 1)
    room = min(supported, int(math.hypot(grid.height, grid.width) / grid.rho) // 2 + 2)
    peaks = np.empty(grid.angles * room, I64)
    peaks = peaks[: _hold(election, grid, weighted, _NO_VOTES, threshold, peaks) if room else 0]
    peaks.sort()
    lines = np.empty((len(peaks), columns), F32)
    _describe(peaks, grid, lines)
    return lines


@lru_cache(maxsize=4)
def _tables(grid: Grid, weighted: bool) -> tuple[int, int, Array]:
    return *ballot_area(grid, WEIGHTED if weighted else PLAIN), normals(grid, BLOCK)


def _election(image: Array, grid: Grid, weighted: bool) -> Election:
    reach, strip_height, table = _tables(grid, weighted)
    points, starts = find_voters(image, strip_height)
    turnout = points.shape[1]
    if turnout * 255 > INT_MAX:
        _check_counters(image, grid, weighted, turnout)
    return Election(turnout, points, starts, strip_height, reach, table, image)


def _check_counters(image: Array, grid: Grid, weighted: bool, points: int) -> None:
    in_one_bin = min(points, (1.5 * grid.rho + 2) * max(image.shape))
    if in_one_bin * (int(image.max()) if weighted else 1) > INT_MAX:
        raise failure(f"with rho={grid.rho:g}, a line could get over {INT_MAX} votes; use a smaller rho")


@cache
def _voting_kernel(weighted: bool) -> Compiled:
    return bind(_vote, WEIGHTED if weighted else PLAIN)


def _hold(election: Election, grid: Grid, weighted: bool, votes: Array, threshold: int, peaks: Array) -> int:
    """Fill `votes`, or the start of `peaks`, and return the number of peaks."""
    per_angle = election.turnout * _PER_VOTE + grid.bins * _PER_CELL
    counts, found = np.zeros(grid.angles, I64), 0
    for start, stop in steps(-(-grid.angles // BLOCK), per_angle * grid.angles):
        first, last = start * BLOCK, min(stop * BLOCK, grid.angles)
        bands = band_count(per_angle * (last - first))
        found = _voting_kernel(weighted)(
            election, grid, votes, threshold, peaks, counts, found, first, last, bands
        )
    return found


@inline
def _extent(election: Election, grid: Grid, angle: int) -> tuple[int, int]:
    """Return a range of a ring row that holds all of an angle's votes."""
    across = election.normals[0, angle] * (grid.width - 1)
    down = election.normals[1, angle] * (grid.height - 1)
    origin = _MARGIN + grid.origin
    return origin + int(min(across, 0) + min(down, 0)) - 2, origin + int(max(across, 0) + max(down, 0)) + 3


@inline
def _find_peaks(
    ring: Rows, angle: int, low: int, high: int, grid: Grid, results: _Results, found: int
) -> int:
    """Append the cells above the threshold that beat their four neighbours. Of equals, the first wins."""
    lanes = simd.lanes(np.int32, 2)
    before, row, after = ring[(angle - 1) % len(ring)], ring[angle % len(ring)], ring[(angle + 1) % len(ring)]
    for at in range(low, high, lanes):
        votes = simd.load(row, at, lanes)
        if not simd.any_true(votes > results.threshold):
            continue
        earlier = simd.maximum(simd.load(row, at - 1, lanes), simd.load(before, at, lanes))
        later = simd.maximum(simd.load(row, at + 1, lanes), simd.load(after, at, lanes))
        peaks = simd.bits((votes > simd.maximum(earlier, results.threshold)) & (votes >= later))
        while peaks:
            cell = at + simd.trailing_zeros(peaks)
            peaks &= peaks - 1
            if cell < high:
                results.peaks[found] = -np.int64(row[cell]) << 32 | angle * grid.bins + cell - _MARGIN
                found += 1
    return found


@inline
def _clear(row: Span, low: int, high: int) -> None:
    lanes = simd.lanes(row)
    for at in range(low - low % lanes, high, lanes):
        simd.store(row, at, simd.splat(0, row, lanes))


@inline
def _vote_band(
    window: Const,
    election: Election,
    grid: Grid,
    results: _Results,
    ring: Rows,
    lanes: Rows,
    ballots: Span,
    start: int,
    stop: int,
) -> None:
    origins, queues = lanes[0], Queues(ballots, lanes[1], lanes[2], lanes[3])
    tallied = max(start - 1, 0)
    found = base = start * (len(results.peaks) // grid.angles)
    for angle in range(start, stop):
        while tallied < min(angle + 2, grid.angles):
            count = min(len(ring) - _SPARE_ROWS, min(stop + 1, grid.angles) - tallied)
            for lane in range(count):
                origins[lane] = (tallied + lane) % len(ring) * ring.pitch + _MARGIN + grid.origin
            tally(election, tallied, count, ring.flat, origins, queues, window)
            tallied += count
        low, high = _extent(election, grid, angle)
        low, high = max(low, _MARGIN), min(high, _MARGIN + grid.bins)
        if results.votes.height:
            for at in range(low, high):
                results.votes[angle, at - _MARGIN] = ring[angle % len(ring), at]
        else:
            found = _find_peaks(ring, angle, low, high, grid, results, found)
        if angle > 0:
            _clear(ring[(angle - 1) % len(ring)], *_extent(election, grid, angle - 1))
    results.counts[start] = found - base


@kernel
def _vote(
    window: Const,
    election: Election,
    grid: Grid,
    votes: Rows,
    threshold: int,
    peaks: Span,
    counts: Span,
    found: int,
    first: int,
    last: int,
    bands: int,
) -> int:
    """Finish angles ``first:last``. Their peaks follow those `found` before; return the new number."""
    results = _Results(votes, threshold, peaks, counts)
    width = grid.bins + 2 * _MARGIN
    if width > _PAGE:
        width += (_STAGGER - width) % _PAGE
    ring = scratch_rows(np.int32, min(BLOCK, (last - first) // bands + 3) + _SPARE_ROWS, width)
    lanes, ballots = scratch_rows(np.int32, 4, QUEUE), scratch(np.uint64, QUEUE)
    for_bands(_vote_band, (window, election, grid, results, ring, lanes, ballots), (first, last), bands)
    room = len(peaks) // grid.angles
    for angle in range(first, last):
        for k in range(counts[angle]):
            peaks[found + k] = peaks[angle * room + k]
        found += counts[angle]
    return found


@kernel
def _describe(peaks: Span, grid: Grid, lines: Rows) -> None:
    for k in range(len(peaks)):
        angle, position = divmod(peaks[k] & 0xFFFF_FFFF, grid.bins)
        lines[k, 0], lines[k, 1] = rho_at(grid, position), theta_at(grid, angle)
        if lines.width > 2:
            lines[k, 2] = -(peaks[k] >> 32)
