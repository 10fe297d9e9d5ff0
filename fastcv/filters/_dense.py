"""Any 2-D kernel, applied directly.

Each image row is converted and padded once, into a ring of rows that stays in cache. The kernel is cut
into vertical runs of non-zero taps, each of which serves two output rows from one set of loads.
"""

from typing import Any

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows, scratch_spans
from fastcv._core.borders import fill_margins, margin_sources
from fastcv._core.images import I64, Array
from fastcv._core.jit import Const, bind, inline, kernel, unrolled
from fastcv._core.tables import Table
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.filters._finish import Finish, write
from fastcv.filters._plan import REGISTERS, SLACK, Depths, Plan, Window, row_at, unpacked
from fastcv.filters._separable import add_down, whole


@unrolled
def _sum_runs(rows: Span, taps: Any, runs: Any, step: int, x: int, lanes: Const) -> tuple[Vector, Vector]:
    """`runs` holds four numbers per run: its column, top row, first tap and length."""
    upper = lower = simd.splat(0, taps, lanes)
    for at in range(0, len(runs), 4):
        column, top, first, count = runs[at], runs[at + 1], runs[at + 2], runs[at + 3]
        upper, lower = add_down(upper, lower, rows[top:], taps, first, count, x + column * step, lanes, whole)
    return upper, lower


@inline
def _dense_band(
    taps: Any,
    runs: Any,
    rule: Const,
    constants: Vector,
    window: Window,
    src: Rows,
    out: Rows,
    ring: Rows,
    rows: Span,
    blank: Span,
    margins: Span,
    start: int,
    stop: int,
) -> None:
    lanes, size, step = simd.lanes(taps, REGISTERS), src.width, src.channels
    before = window.left * step
    skip = -before % simd.lanes(taps)  # so that the image's rows are stored aligned
    margin_sources(margins, size // step, step, window.left, window.border)
    for j in range(len(ring)):
        rows[j] = ring[j][skip:]
    for y in range(start, stop, 2):
        for entering in range(start if y == start else y + window.height - 1, y + window.height + 1):
            row, padded = row_at(src, entering, window, blank), rows[0]
            for j in range(window.height):
                rows[j] = rows[j + 1]
            rows[window.height] = padded
            for x in range(0, size, lanes):
                simd.store(padded, before + x, simd.cast(simd.load_first(row, x, lanes), taps))
            fill_margins(padded, before, size, margins, 0)
        first, second = out[y], out[y + 1] if y + 1 < stop else out[y][:0]
        for x in range(0, size, lanes):
            upper, lower = _sum_runs(rows, taps, runs, step, x, lanes)
            write(first, x, upper, rule, constants)
            write(second, min(x, len(second)), lower, rule, constants)


@kernel
def _dense(
    taps: Any, runs: Any, rule: Const, constants: Span, extent: Span, src: Rows, out: Rows, first: int, last: int, bands: int
) -> None:
    window = unpacked(extent)
    margins = (window.width - 1) * src.channels
    ring = scratch_rows(taps.dtype, window.height + 1, src.width + margins + 2 * SLACK)
    buffers = (
        ring,
        scratch_spans(taps.dtype, window.height + 1),
        scratch(src.dtype, src.width),
        scratch(np.intp, margins),
    )
    recipe = (taps, runs, rule, simd.load(constants, 0, 3), window)
    for_bands(_dense_band, (*recipe, src, out, *buffers), (first, last), bands)


def dense_plan(depths: Depths, window: Window, weights: Array, finish: Finish, compiled_in: bool = False) -> Plan:
    """`weights` has the dtype to sum in. Only a small, standard kernel is worth having `compiled_in`."""
    used = np.zeros((window.width, window.height + 2), bool)
    used[:, 1:-1] = weights.T != 0
    columns, edges = np.nonzero(used[:, 1:] != used[:, :-1])
    counts = edges[1::2] - edges[::2]
    runs = np.column_stack([columns[::2], edges[::2], counts.cumsum() - counts, counts]).ravel()
    taps = weights.T[used[:, 1:-1]]
    tables = (Table(tuple(taps), taps.dtype), Table(tuple(runs), I64)) if compiled_in else (taps, runs)
    return Plan(bind(_dense, *tables, *finish, np.array(window)), depths, dense_cost(len(taps), taps.itemsize))


def dense_cost(taps: int, itemsize: int) -> float:
    """Return the nanoseconds per element for this many non-zero taps."""
    return (taps + 10) * itemsize * 0.15 / simd.BYTES
