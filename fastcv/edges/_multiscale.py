"""OpenCV's multi-scale Hough transform, which `srn` and `stn` select.

A point at distance r and bearing t lies on the lines ``rho = r cos(phi)`` whose normals point at
``t + phi``. The coarse pass walks each point's curve through a grid of positive rho and a whole turn of
theta, in steps short enough to miss no cell, and votes once in each cell that it enters. Cells above the
threshold are then split `srn` by `stn` ways and counted again. The counters are 8 bits wide and wrap, and
every rounding is float32, as in OpenCV.

The walk takes one point to a lane. A polynomial stands in for the cosine except where the bin hangs on the
last bits. The fine pass makes one histogram for each fine angle, which serves every cell at that angle.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch
from fastcv._core.images import F32, I32, U8, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv.edges._polar import MAX_CELLS, Grid, check_size
from fastcv.edges._voters import TALLEST_STRIP, find_voters

LARGEST_COUNT = 255

_LANES = simd.BYTES // 2
_QUARTER_TURN = math.pi / 2
_CROWDED = 100  # with more than one coarse cell in this many above the threshold, nothing is refined

# cv2.fastAtan2's polynomial in degrees, and the cosine's series, highest powers first
_ARCTANGENT = np.array([-2.5397246, 8.9140005, -18.667446, 57.283627], F32)
_COSINE = np.array([(-1) ** k / math.factorial(2 * k) for k in range(6, -1, -1)], F32)
_COSINE_ERROR = 6e-7  # covers the series, its rounding, the C library's, and the product with the radius

_PER_STEP, _PER_FINE_VOTE = 0.5, 1.0  # nanoseconds on one thread


class _Polar(NamedTuple):
    """The centres of the voting pixels, as float32."""

    radii: Any
    bearings: Any


def refined_lines(image: Array, grid: Grid, threshold: int, srn: int, stn: int) -> Array | None:
    """Return rows of rho, theta and votes, or None if too many cells pass the threshold to refine them."""
    diagonal = math.hypot(*image.shape)
    bins, angles = int(diagonal * _inverse(grid.rho)), int(2 * math.pi * _inverse(grid.theta))
    settings = f"rho={grid.rho:g}, theta={grid.theta:g}, srn={srn} and stn={stn}"
    check_size(settings, bins * max(srn, 1), angles * max(stn, 1), bins * angles)
    if threshold >= LARGEST_COUNT or not bins * angles:
        return np.empty((0, 3), F32)
    points = _polar(image)
    rows, columns = np.nonzero(_coarse_votes(points, grid, bins, angles, diagonal) > threshold)
    if len(rows) * _CROWDED > bins * angles:
        return None
    if not len(rows) * srn * stn:
        return np.empty((0, 3), F32)
    check_size(settings, srn, stn, len(rows) * srn * stn)
    votes = _fine_votes(points, grid, bins, rows, columns, srn, stn)
    # Of equals, the last is reported first.
    cell, row, column = (index[::-1] for index in np.nonzero(votes > threshold))
    rho, theta = np.float32(grid.rho), np.float32(grid.theta)
    lines = np.empty((len(cell), 3), F32)
    lines[:, 0] = row.astype(F32) * (rho / srn) + rows[cell].astype(F32) * rho
    lines[:, 1] = column.astype(F32) * (theta / stn) + columns[cell].astype(F32) * theta - _QUARTER_TURN
    lines[:, 2] = counts = votes[cell, row, column]
    return lines[np.argsort(~counts, kind="stable")]


def _inverse(step: float | np.floating) -> float:
    return float(1 / np.float32(step))


def _polar(image: Array) -> _Polar:
    x, y = find_voters(image, TALLEST_STRIP)[0] + 0.5
    slope = np.minimum(x, y) / np.maximum(x, y)
    degrees = np.polyval(_ARCTANGENT, slope * slope) * slope
    bearings = np.where(x >= y, degrees, 90 - degrees) * (math.pi / 180)
    return _Polar(np.sqrt(np.square(x, dtype=float) + np.square(y, dtype=float)).astype(F32), bearings)


def _coarse_votes(points: _Polar, grid: Grid, bins: int, angles: int, diagonal: float) -> Array:
    """Return the (bins, angles) accumulator. Each band has its own, with a last cell for stray votes."""
    count = len(points.radii)
    nanoseconds = count * math.pi * max(diagonal / grid.rho / 2, 1 / grid.theta) * _PER_STEP
    bands = min(band_count(nanoseconds - bins * angles), MAX_CELLS // (bins * angles))
    shares = np.zeros((bands, bins * angles + 1), U8)
    for start, stop in steps(-(-count // _LANES), nanoseconds):
        part = slice(start * _LANES, stop * _LANES)
        _walk(_Polar(points.radii[part], points.bearings[part]), grid, angles, shares)
    return shares[:, :-1].sum(axis=0, dtype=U8).reshape(bins, angles)


@inline
def _cosine_bins(radius: simd.Vector, phi: simd.Vector, exact: Span) -> simd.Vector:
    """Return ``int(radius * cos(phi))`` for float32 angles within a quarter turn of zero."""
    square, series = phi * phi, simd.splat(_COSINE[0], np.float32, _LANES)
    for k in range(1, len(_COSINE)):
        series = simd.fma(series, square, _COSINE[k])
    bins = simd.truncate(radius * (series - _COSINE_ERROR), np.int32)
    doubtful = simd.bits(bins != simd.truncate(radius * (series + _COSINE_ERROR), np.int32))
    if doubtful:
        simd.store(exact, 0, bins)
        while doubtful:
            lane = simd.trailing_zeros(doubtful)
            doubtful &= doubtful - 1
            exact[lane] = int(radius[lane] * math.cos(phi[lane]))
        bins = simd.load(exact, 0, _LANES)
    return bins


@inline
def _first_column(bearing: simd.Vector, per_radian: float) -> simd.Vector:
    """Return the column in which a point's curve meets rho = 0."""
    return simd.truncate((simd.cast(bearing, np.float64) + _QUARTER_TURN) * per_radian, np.int32)


@inline
def _walk_band(
    points: _Polar, grid: Grid, angles: int, shares: Rows, entered: Span, exact: Span, start: int, stop: int
) -> None:
    rho, theta = np.float32(grid.rho), np.float32(grid.theta)
    per_pixel, per_radian = np.float32(1) / rho, np.float32(1) / theta
    cells, count = shares.width - 1, len(points.radii)
    for share in range(start, stop):
        votes = shares[share]
        for first in range(share * _LANES, count, len(shares) * _LANES):
            present = simd.iota(np.int32, _LANES) < min(count - first, _LANES)
            radius = simd.where(present, simd.load_first(points.radii, first, _LANES), 1)
            bearing = simd.load_first(points.bearings, first, _LANES)
            stride = simd.minimum(rho / radius, theta)
            length = simd.where(present, simd.truncate(math.pi / simd.cast(stride, np.float64), np.int32), 0)
            phi, column, radius = stride - _QUARTER_TURN, (stride + bearing) * per_radian, radius * per_pixel
            cell = _first_column(bearing, per_radian)
            pending = simd.store_compressed(entered, 0, simd.minimum(cell, cells), present)
            previous = simd.splat(-1, np.int32, _LANES)
            for step in range(1, simd.reduce_max(length)):
                walking = length > step
                rows = _cosine_bins(radius, simd.where(walking, phi, 1), exact)
                cell = rows * angles + simd.truncate(column, np.int32)
                inside = simd.where(cell < 0, cells, simd.minimum(cell, cells))
                pending = simd.store_compressed(entered, pending, inside, walking & (cell != previous))
                previous, phi, column = cell, phi + stride, column + stride * per_radian
                if pending > len(entered) - _LANES:
                    pending = _count_entered(votes, entered, pending)
            _count_entered(votes, entered, pending)


@inline
def _count_entered(votes: Span, entered: Span, pending: int) -> int:
    for k in range(pending):
        votes[entered[k]] += 1
    return 0


@kernel
def _walk(points: _Polar, grid: Grid, angles: int, shares: Rows) -> None:
    entered, exact = scratch(np.int32, 32 * _LANES), scratch(np.int32, _LANES)
    for_bands(_walk_band, (points, grid, angles, shares, entered, exact), len(shares), len(shares))


class _Fine(NamedTuple):
    """The fine pass's tables. A point's distance at fine angle n is ``radius * cosines[|n - column|]``."""

    radii: Span | Array
    columns: Span | Array
    cosines: Span | Array
    bins: int


def _fine_votes(
    points: _Polar, grid: Grid, bins: int, rows: Array, columns: Array, srn: int, stn: int
) -> Array:
    """Return an (srn, stn) block of counts for each coarse cell in `rows` and `columns`."""
    theta = np.float32(grid.theta) / stn
    first_columns = ((points.bearings.astype(float) + _QUARTER_TURN) * _inverse(theta)).astype(I32)
    cosines = np.empty(max(int(columns.max() + 1) * stn, int(first_columns.max()) + 1), F32)
    _fill_cosines(cosines, float(theta))
    radii = points.radii * _inverse(np.float32(grid.rho) / srn)
    fine = _Fine(radii, first_columns, cosines, bins * srn)

    order = np.argsort(columns, kind="stable")
    wanted, starts = np.unique(columns[order], return_index=True)
    cells = _Cells(wanted, np.append(starts, len(order)), order, rows[order])
    votes = np.empty((len(rows), srn, stn), U8)
    per_angle = len(radii) * _PER_FINE_VOTE + fine.bins
    for start, stop in steps(len(wanted) * stn, len(wanted) * stn * per_angle):
        _refine(fine, cells, votes, start, stop, band_count((stop - start) * per_angle))
    return votes


class _Cells(NamedTuple):
    """The coarse cells to refine, column by column: ``columns[k]`` has those from ``starts[k]`` on."""

    columns: Span | Array
    starts: Span | Array
    numbers: Span | Array  #: each one's place in the result
    rows: Span | Array


@kernel
def _fill_cosines(cosines: Span, step: float) -> None:
    for n in range(len(cosines)):
        # OpenCV counts these angles in fifths, which changes how they round.
        cosines[n] = math.cos(np.float32(step) * np.float32(5 * n) * np.float32(0.2))


@inline
def _refine_band(fine: _Fine, cells: _Cells, votes: Rows, counts: Span, start: int, stop: int) -> None:
    stn = votes.channels
    srn = votes.width // stn
    for task in range(start, stop):
        k, part = divmod(task, stn)
        angle = cells.columns[k] * stn + part
        for position in range(len(counts)):
            counts[position] = 0
        for point in range(len(fine.radii)):
            distance = fine.radii[point] * fine.cosines[abs(angle - fine.columns[point])]
            if 0 <= distance < fine.bins:
                counts[int(distance)] += 1
        for cell in range(cells.starts[k], cells.starts[k + 1]):
            for row in range(srn):
                votes[cells.numbers[cell], row * stn + part] = counts[cells.rows[cell] * srn + row]


@kernel
def _refine(fine: _Fine, cells: _Cells, votes: Rows, start: int, stop: int, bands: int) -> None:
    for_bands(_refine_band, (fine, cells, votes, scratch(np.uint8, fine.bins)), (start, stop), bands)
