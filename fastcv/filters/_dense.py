"""Any 2-D kernel, applied directly.

Each image row is converted and padded once, into a ring of rows that stays in cache. The kernel is cut
into vertical runs of non-zero taps, each of which serves two output rows from one set of loads.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows, scratch_spans
from fastcv._core.borders import fill_margins, margin_sources
from fastcv._core.images import Array
from fastcv._core.jit import Const, bind, inline, kernel
from fastcv._core.tables import table_of
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.filters import _stencil
from fastcv.filters._finish import Finish, write
from fastcv.filters._plan import REGISTERS, SLACK, Pixels, Plan, Window, fetch_early, row_at, unpacked
from fastcv.filters._separable import add_down, whole


@inline
def _sum_runs(rows: Span, taps: Span, runs: Rows, step: int, x: int, lanes: Const) -> tuple[Vector, Vector]:
    """`runs` holds four numbers per run: its column, top row, first tap and length."""
    upper = lower = simd.splat(0, taps, lanes)
    for i in range(len(runs)):
        column, top, first, count = runs[i, 0], runs[i, 1], runs[i, 2], runs[i, 3]
        upper, lower = add_down(upper, lower, rows[top:], taps, first, count, x + column * step, lanes, whole)
    return upper, lower


@inline
def _dense_band(
    taps: Span,
    runs: Rows,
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
    for j in range(len(rows)):  # the ring twice over, so that any turn of it is a slice
        rows[j] = ring[j % len(ring)][skip:]
    for y in range(start, stop, 2):
        for entering in range(start if y == start else y + window.height - 1, y + window.height + 1):
            row, padded = row_at(src, entering, window, blank), rows[entering % len(ring)]
            for x in range(0, size, lanes):
                simd.store(padded, before + x, simd.cast(simd.load_first(row, x, lanes), taps))
            fill_margins(padded, before, size, margins, 0)
        turned = rows[y % len(ring) :]
        first, second = out[y], out[y + 1] if y + 1 < stop else out[y][:0]
        coming = (
            row_at(src, y + window.height + 1, window, blank),
            row_at(src, y + window.height + 2, window, blank),
        )
        for x in range(0, size, lanes):
            fetch_early(coming[0], x, lanes)
            fetch_early(coming[1], x, lanes)
            upper, lower = _sum_runs(turned, taps, runs, step, x, lanes)
            write(first, x, upper, rule, constants)
            write(second, min(x, len(second)), lower, rule, constants)


@kernel
def _dense(
    taps: Span,
    runs: Rows,
    rule: Const,
    constants: Span,
    extent: Span,
    src: Rows,
    out: Rows,
    first: int,
    last: int,
    bands: int,
) -> None:
    window = unpacked(extent)
    margins = (window.width - 1) * src.channels
    ring = scratch_rows(taps.dtype, window.height + 1, src.width + margins + 2 * SLACK)
    buffers = (
        ring,
        scratch_spans(taps.dtype, 2 * (window.height + 1)),
        scratch(src.dtype, src.width),
        scratch(np.intp, margins),
    )
    recipe = (taps, runs, rule, simd.load(constants, 0, 3), window)
    for_bands(_dense_band, (*recipe, src, out, *buffers), (first, last), bands)


def dense_plan(
    pixels: Pixels, window: Window, weights: Array, finish: Finish, standard: bool = False
) -> Plan:
    """`weights` has the dtype to sum in. For `standard`, see `separable_plan`."""
    # Zeros are compiled into a stencil, so only their few symmetric patterns get one.
    if (
        weights.shape == (3, 3)
        and _stencil.suits(pixels, window, weights.dtype)
        and ((weights == 0) == (np.flip(weights) == 0)).all()
    ):
        tables = table_of(weights.T, standard), table_of(np.eye(3, dtype=weights.dtype), True)
        return _stencil.stencil_plan(pixels, window, *tables, finish)
    used = np.zeros((window.width, window.height + 2), bool)
    used[:, 1:-1] = weights.T != 0
    columns, edges = np.nonzero(used[:, 1:] != used[:, :-1])
    counts = edges[1::2] - edges[::2]
    runs = np.column_stack([columns[::2], edges[::2], counts.cumsum() - counts, counts])
    taps = weights.T[used[:, 1:-1]]
    return Plan(
        bind(_dense, taps, runs, *finish, np.array(window)), pixels, dense_cost(len(taps), taps.itemsize)
    )


def dense_cost(taps: int, itemsize: int) -> float:
    """Return the nanoseconds per element for this many non-zero taps."""
    return (taps + 10) * itemsize * 0.2 / simd.BYTES
