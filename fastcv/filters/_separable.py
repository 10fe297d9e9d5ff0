"""Filters that are a column of taps times a row of taps, or a sum of a few such terms.

Columns go first, straight from the image, so a band needs no warm-up and its only scratch is two padded
rows per term. They are summed for two output rows at once, which halves the loads and conversions.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows, scratch_spans
from fastcv._core.borders import fill_margins, margin_sources
from fastcv._core.cache_lines import fetch_early
from fastcv._core.images import Array
from fastcv._core.jit import Compiled, Const, bind, inline, kernel
from fastcv._core.tables import table_of
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.filters import _stencil
from fastcv.filters._finish import Finish, write
from fastcv.filters._plan import REGISTERS, SLACK, Pixels, Plan, Window, row_at, unpacked


@inline
def _whole(row: Span, x: int, lanes: Const) -> Vector:
    return simd.load(row, x, lanes)


@inline
def _partial(row: Span, x: int, lanes: Const) -> Vector:
    return simd.load_first(row, x, lanes)


@inline
def _sum_columns(
    rows: Span,
    taps: Span,
    terms: Const,
    bias: Const,
    sums: Rows,
    margin: int,
    x: int,
    lanes: Const,
    load: Const,
) -> None:
    height, start = len(rows) - 1, simd.splat(bias, taps, lanes)
    for term in range(terms):
        upper = lower = start
        above = simd.cast(load(rows[0], x, lanes), taps)
        for j in range(height):
            below, tap = simd.cast(load(rows[j + 1], x, lanes), taps), taps[term * height + j]
            upper, lower, above = simd.fma(above, tap, upper), simd.fma(below, tap, lower), below
        simd.store(sums[term], margin + x, simd.cast(upper, sums))
        simd.store(sums[terms + term], margin + x, simd.cast(lower, sums))


@inline
def _sum_across(sums: Rows, taps: Span, terms: Const, step: int, x: int, lanes: Const) -> Vector:
    width, total = len(taps) // terms, simd.splat(0, taps, lanes)
    for term in range(terms):
        for j in range(width):
            total = simd.fma(simd.load(sums[term], x + j * step, lanes), taps[term * width + j], total)
    return total


@inline
def _separable_band(
    column_taps: Span,
    row_taps: Span,
    terms: Const,
    bias: Const,
    across: Const,
    rule: Const,
    constants: Vector,
    window: Window,
    src: Rows,
    out: Rows,
    rows: Span,
    blank: Span,
    sums: Rows,
    margins: Span,
    start: int,
    stop: int,
) -> None:
    wide, narrow = simd.lanes(column_taps, REGISTERS), simd.lanes(column_taps)
    lanes, size, step = simd.lanes(row_taps, REGISTERS), src.width, src.channels
    before = window.left * step
    margin = (before + narrow - 1) // narrow * narrow  # so that column sums are stored aligned
    margin_sources(margins, size // step, step, window.left, window.border)
    for y in range(start, stop, 2):
        for j in range(len(rows)):
            rows[j] = row_at(src, y + j, window, blank)
        for x in range(0, size - wide + 1, wide):
            _sum_columns(rows, column_taps, terms, bias, sums, margin, x, wide, _whole)
        for x in range(size - size % wide, size, narrow):
            _sum_columns(rows, column_taps, terms, bias, sums, margin, x, narrow, _partial)
        for i in range(2 * terms):
            fill_margins(sums[i][margin - before :], before, size, margins, bias)
        for i in range(min(2, stop - y)):
            coming = row_at(src, y + i + window.height + 1, window, blank)
            for x in range(0, size, lanes):
                fetch_early(coming, x, lanes)
                total = across(sums[i * terms :], row_taps, terms, step, margin - before + x, lanes)
                write(out[y + i], x, total, rule, constants)


@kernel
def _separable(
    column_taps: Span,
    row_taps: Span,
    terms: Const,
    bias: Const,
    across: Const,
    rule: Const,
    constants: Span,
    extent: Span,
    src: Rows,
    out: Rows,
    first: int,
    last: int,
    bands: int,
) -> None:
    window, ending = unpacked(extent), simd.load(constants, 0, 3)
    spare = (window.width - 1) * src.channels
    rows, blank = scratch_spans(src.dtype, window.height + 1), scratch(src.dtype, src.width)
    sums, margins = (
        scratch_rows(row_taps.dtype, 2 * terms, src.width + spare + 2 * SLACK),
        scratch(np.intp, spare),
    )
    job = (
        column_taps,
        row_taps,
        terms,
        bias,
        across,
        rule,
        ending,
        window,
        src,
        out,
        rows,
        blank,
        sums,
        margins,
    )
    for_bands(_separable_band, job, (first, last), bands)


def separable_plan(
    pixels: Pixels, window: Window, columns: Array, rows: Array, finish: Finish, standard: bool = False
) -> Plan:
    """Plan the sum over n of ``outer(columns[n], rows[n])``; each pass sums in its taps' dtype.

    A `standard` filter is one of the few that many programs use, so is worth compiling with its taps.
    """
    if _stencil.suits(pixels, window, rows.dtype) and columns.dtype == rows.dtype:
        taps = table_of(columns, standard), table_of(rows, standard)
        return _stencil.stencil_plan(pixels, window, *taps, finish)
    return two_pass_plan(pixels, window, columns, rows, finish, _sum_across, 0)


def two_pass_plan(
    pixels: Pixels, window: Window, columns: Array, rows: Array, finish: Finish, across: Compiled, bias: int
) -> Plan:
    """A filter may bring its own way to sum `across`, and a `bias` that column sums start from."""
    terms = columns.size // window.height
    call = bind(_separable, columns.ravel(), rows.ravel(), terms, bias, across, *finish, np.array(window))
    summed = columns.nbytes + terms * window.width * rows.itemsize + 4 * pixels.out.itemsize
    return Plan(call, pixels, 0.4 * summed / simd.BYTES)
