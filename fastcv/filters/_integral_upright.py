"""Upright integral images: running sums along the rows and down the columns.

A band of rows needs only the sums of the columns above it, which a first pass finds from the source alone.
So the table is written once and never read.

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

_ROWS_AT_ONCE = 8  # added in registers before the column sums go back to memory
_CACHED_BYTES = 32 << 20  # with a larger table, the source comes from main memory
_VECTORS_AHEAD = 96


@inline
def read_ahead(row: Span, x: int, lanes: Const, out: Rows) -> None:
    """Prefetch the source of a large table. For one that fits the cache, that only does harm."""
    if out.height * out.width * simd.BYTES > _CACHED_BYTES * simd.lanes(out):
        for offset in range(0, lanes, simd.lanes(row)):
            simd.prefetch(row, x + offset + _VECTORS_AHEAD * simd.lanes(row))


@inline
def _terms(row: Span, x: int, lanes: Const, like: Any, squared: Const) -> simd.Vector:
    """Return elements of `row`, or their squares, in the dtype of `like`. Past its end they are zero."""
    values = simd.cast(simd.load_first(row, x, lanes), like)
    return values * values if squared else values


@inline
def _columns_band(
    src: Rows, above: Rows, lanes: Const, squared: Const, sums: Span, start: int, stop: int
) -> None:
    """Fill vectors `start` to `stop` of ``above[band]`` with the column sums down to that band's end."""
    bands = above.height + 1
    for band in range(above.height):
        end = src.height * (band + 1) // bands
        for top in range(src.height * band // bands, end, _ROWS_AT_ONCE):
            for x in range(start * lanes, stop * lanes, lanes):
                column = simd.load(sums, x, lanes)
                for y in range(top, min(top + _ROWS_AT_ONCE, end)):
                    column += _terms(src[y], x, lanes, sums, squared)
                simd.store(sums, x, column)
        for x in range(start * lanes, stop * lanes, lanes):
            simd.store_first(above[band], x, simd.load(sums, x, lanes))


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
def _table_band(
    src: Rows,
    out: Rows,
    above: Rows,
    channels: Const,
    lanes: Const,
    squared: Const,
    across_first: Const,
    sums: Span,
    start: int,
    stop: int,
) -> None:
    if start == 0:
        for x in range(out.width):
            out[0, x] = 0
    else:
        running = simd.splat(0, sums, lanes)
        for x in range(0, src.width, lanes):
            columns = simd.cast(simd.load_first(above[start - 1], x, lanes), sums)
            running = _across(columns, running, channels) if across_first else columns
            simd.store(sums, x, running)
    bands = above.height + 1
    for y in range(src.height * start // bands, src.height * stop // bands):
        row, table = src[y], out[y + 1]
        simd.store(table, 0, simd.splat(0, table, channels))
        along = simd.splat(0, above, lanes)
        for x in range(0, src.width, lanes):
            read_ahead(row, x, lanes, out)
            terms = _terms(row, x, lanes, above, squared)
            if across_first:
                along = _across(terms, along, channels)
                totals = simd.cast(_down(along, sums, x, lanes), table)
            else:
                along = _across(simd.cast(_down(terms, sums, x, lanes), along), along, channels)
                totals = simd.cast(along, table)
            simd.store_first(table, channels + x, totals)


@kernel
def fill_upright(
    src: Rows,
    out: Rows,
    above: Rows,
    total: Any,
    channels: Const,
    lanes: Const,
    squared: Const,
    across_first: Const,
) -> None:
    """Fill `out` with the integral of `src` or of its squares, adding in the dtype `total`.

    `above` is work space: a row like `src`'s for each band after the first. Its dtype is `total` or,
    `across_first`, any that holds the sum of one row or column. `lanes` is at least `channels`.
    """
    bands, vectors = above.height + 1, (src.width + lanes - 1) // lanes
    if bands > 1:
        for_bands(
            _columns_band, (src, above, lanes, squared, scratch(above.dtype, vectors * lanes)), vectors, bands
        )
    sums = scratch(total, vectors * lanes)
    for_bands(_table_band, (src, out, above, channels, lanes, squared, across_first, sums), bands, bands)
