"""Filters that are a column of taps times a row of taps, or a sum of a few such terms.

Columns go first, straight from the image, so a band needs no warm-up and its only scratch is two padded
rows per term. They are summed for two output rows at once, which halves the loads and conversions.
"""

from typing import Any, TypeAlias

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows, scratch_spans
from fastcv._core.borders import fill_margins, margin_sources
from fastcv._core.images import Array
from fastcv._core.jit import Compiled, Const, bind, inline, kernel, unrolled
from fastcv._core.tables import Table
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.filters._finish import Finish, write
from fastcv.filters._plan import REGISTERS, SLACK, Depths, Plan, Window, row_at, unpacked

#: Weights, term after term, in the dtype that they are summed in. A `Table` suits a small, standard filter.
Taps: TypeAlias = Array | Table


@unrolled
def add_down(
    upper: Vector, lower: Vector, rows: Span, taps: Any, first: int, count: int, x: int, lanes: Const, load: Const
) -> tuple[Vector, Vector]:
    """Add ``taps[first : first + count]`` times `rows` to `upper`, and times the next rows to `lower`."""
    above = simd.cast(load(rows[0], x, lanes), taps)
    for j in range(count):
        below, tap = simd.cast(load(rows[j + 1], x, lanes), taps), taps[first + j]
        if tap != 0:
            upper, lower = simd.fma(above, tap, upper), simd.fma(below, tap, lower)
        above = below
    return upper, lower


@inline
def whole(row: Span, x: int, lanes: Const) -> Vector:
    return simd.load(row, x, lanes)


@inline
def _partial(row: Span, x: int, lanes: Const) -> Vector:
    return simd.load_first(row, x, lanes)


@unrolled
def _sum_columns(
    rows: Span, taps: Any, terms: Const, bias: Const, sums: Rows, margin: int, x: int, lanes: Const, load: Const
) -> None:
    height, start = len(taps) // terms, simd.splat(bias, taps, lanes)
    for term in range(terms):
        upper, lower = add_down(start, start, rows, taps, term * height, height, x, lanes, load)
        simd.store(sums[term], margin + x, simd.cast(upper, sums))
        simd.store(sums[terms + term], margin + x, simd.cast(lower, sums))


@unrolled
def _sum_across(sums: Rows, taps: Any, terms: Const, step: int, x: int, lanes: Const) -> Vector:
    width, total = len(taps) // terms, simd.splat(0, taps, lanes)
    for term in range(terms):
        for j in range(width):
            tap = taps[term * width + j]
            if tap != 0:
                total = simd.fma(simd.load(sums[term], x + j * step, lanes), tap, total)
    return total


@inline
def _separable_band(
    column_taps: Any,
    row_taps: Any,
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
        for j in range(len(column_taps) // terms + 1):
            rows[j] = row_at(src, y + j, window, blank)
        for x in range(0, size - wide + 1, wide):
            _sum_columns(rows, column_taps, terms, bias, sums, margin, x, wide, whole)
        for x in range(size - size % wide, size, narrow):
            _sum_columns(rows, column_taps, terms, bias, sums, margin, x, narrow, _partial)
        for i in range(2 * terms):
            fill_margins(sums[i][margin - before :], before, size, margins, bias)
        for i in range(min(2, stop - y)):
            for x in range(0, size, lanes):
                total = across(sums[i * terms :], row_taps, terms, step, margin - before + x, lanes)
                write(out[y + i], x, total, rule, constants)


@kernel
def _separable(
    column_taps: Any,
    row_taps: Any,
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
    sums, margins = scratch_rows(row_taps.dtype, 2 * terms, src.width + spare + 2 * SLACK), scratch(np.intp, spare)
    job = column_taps, row_taps, terms, bias, across, rule, ending, window, src, out, rows, blank, sums, margins
    for_bands(_separable_band, job, (first, last), bands)


def separable_plan(
    depths: Depths,
    window: Window,
    column_taps: Taps,
    row_taps: Taps,
    finish: Finish,
    across: Compiled = _sum_across,
    bias: int = 0,
) -> Plan:
    """A filter may bring its own way to sum `across`, and a `bias` that column sums start from."""
    terms = len(column_taps) // window.height
    call = bind(_separable, column_taps, row_taps, terms, bias, across, *finish, np.array(window))
    summed = terms * (window.height * column_taps.dtype.itemsize + window.width * row_taps.dtype.itemsize)
    return Plan(call, depths, 0.004 * (summed + 2 * depths.out.itemsize))
