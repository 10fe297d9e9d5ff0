"""Upright integral images: running sums along the rows and down the columns.

A band of rows needs only the sums of the columns above it, which it finds from the source alone in a
fraction of the time that writing those rows takes. So bands never wait for each other, and the table is
written once and never read.

The two directions can be summed in either order. Floats go down first: each column is then added from the
top in one sequence, so rounding does not depend on where bands begin. Small integers go across first,
because a row's sum fits int32 even where the table's does not, and summing across lanes is the dear part.

Nothing is subtracted, so a NaN or an infinity reaches only the sums that contain it.
"""

from typing import Any

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch
from fastcv._core.jit import Const, inline, kernel
from fastcv._core.views import Rows, Span
from fastcv.filters._integral_bands import MOST_BANDS, band_rows, read_ahead

_ROWS_AT_ONCE = 8  # added in registers before the column sums go back to memory
_CATCHING_UP = 0.22  # the cost of a row above the band, where one inside it costs 1


@inline
def _terms(row: Span, x: int, lanes: Const, like: Any, squared: Const) -> simd.Vector:
    """Return elements of `row`, or their squares, in the dtype of `like`. Past its end they are zero."""
    values = simd.cast(simd.load_first(row, x, lanes), like)
    return values * values if squared else values


@inline
def _sum_columns(src: Rows, height: int, lanes: Const, squared: Const, columns: Span) -> None:
    for top in range(0, height, _ROWS_AT_ONCE):
        for x in range(0, src.width, lanes):
            column = simd.load(columns, x, lanes)
            for y in range(top, min(top + _ROWS_AT_ONCE, height)):
                column += _terms(src[y], x, lanes, columns, squared)
            simd.store(columns, x, column)


@inline
def _down(values: simd.Vector, sums: Span, x: int, lanes: Const) -> simd.Vector:
    """Continue the running sums of the columns."""
    running = simd.load(sums, x, lanes) + simd.cast(values, sums)
    simd.store(sums, x, running)
    return running


@inline
def _across(values: simd.Vector, previous: simd.Vector, channels: Const) -> simd.Vector:
    """Continue a row's running sums from the `previous` vector of them."""
    return simd.prefix_sum(values, channels) + simd.tile_last(previous, channels)


@inline
def _upright_band(
    src: Rows,
    out: Rows,
    bands: int,
    channels: Const,
    lanes: Const,
    squared: Const,
    across_first: Const,
    columns: Span,
    sums: Span,
    start: int,
    stop: int,
) -> None:
    top, bottom = band_rows(src.height, _CATCHING_UP, bands, start, stop)
    if start == 0:
        for x in range(out.width):
            out[0, x] = 0
    else:
        _sum_columns(src, top, lanes, squared, columns)
        running = simd.splat(0, sums, lanes)
        for x in range(0, src.width, lanes):
            above = simd.cast(simd.load(columns, x, lanes), sums)
            running = _across(above, running, channels) if across_first else above
            simd.store(sums, x, running)
    for y in range(top, bottom):
        row, table = src[y], out[y + 1]
        simd.store(table, 0, simd.splat(0, table, channels))
        along = simd.splat(0, columns, lanes)
        for x in range(0, src.width, lanes):
            read_ahead(row, x, lanes, out)
            terms = _terms(row, x, lanes, columns, squared)
            if across_first:
                along = _across(terms, along, channels)
                totals = simd.cast(_down(along, sums, x, lanes), table)
            else:
                along = _across(simd.cast(_down(terms, sums, x, lanes), along), along, channels)
                totals = simd.cast(along, table)
            simd.store_first(table, channels + x, totals)


@kernel
def fill_upright(
    total: Any,
    line: Any,
    channels: Const,
    lanes: Const,
    squared: Const,
    across_first: Const,
    src: Rows,
    out: Rows,
    bands: int,
) -> None:
    """Fill `out` with the integral of `src` or of its squares, adding in the dtype `total`.

    `line` is `total` too or, `across_first`, any dtype that holds the sum of one row or column. `lanes` is
    at least `channels`.
    """
    size, bands = src.width + lanes, min(bands, MOST_BANDS)
    columns, sums = scratch(line, size if bands > 1 else 0), scratch(total, size)
    for_bands(
        _upright_band, (src, out, bands, channels, lanes, squared, across_first, columns, sums), bands, bands
    )
