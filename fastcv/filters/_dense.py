"""Any 2-D kernel, applied directly.

Each image row is converted and padded once, into a ring of rows that stays in cache. The kernel is cut
into vertical runs of non-zero taps, each of which serves four output rows from one set of loads.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows, scratch_spans
from fastcv._core.borders import fill_margins, margin_sources
from fastcv._core.cache_lines import fetch_early
from fastcv._core.images import Array
from fastcv._core.jit import Const, bind, inline, kernel, unrolled
from fastcv._core.tables import table_of
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.filters import _stencil
from fastcv.filters._finish import Finish, write
from fastcv.filters._plan import SLACK, Pixels, Plan, Window, row_at, unpacked

_REGISTERS = 2  # per vector
_ROWS = 4  # computed together; with fewer, loads that straddle cache lines set the pace


@inline
def _sum_runs(rows: Span, taps: Span, runs: Rows, step: int, x: int, lanes: Const) -> tuple[Vector, ...]:
    """Return the sums for `_ROWS` output rows. A run is its column, top row, first tap and length."""
    a = b = c = d = simd.splat(0, taps, lanes)
    for i in range(len(runs)):
        at, lines, weights = x + runs[i, 0] * step, rows[runs[i, 1] :], taps[runs[i, 2] :]
        p, q, r = (
            simd.load(lines[0], at, lanes),
            simd.load(lines[1], at, lanes),
            simd.load(lines[2], at, lanes),
        )
        for j in range(runs[i, 3]):
            tap = weights[j]
            a, b, c = simd.fma(p, tap, a), simd.fma(q, tap, b), simd.fma(r, tap, c)
            p, q, r = q, r, simd.load(lines[j + 3], at, lanes)  # late, so that AVX2's 16 registers suffice
            d = simd.fma(r, tap, d)
    return a, b, c, d


@unrolled
def _write_rows(out: Rows, x: int, sums: tuple[Vector, ...], rule: Const, constants: Vector) -> None:
    for i in range(_ROWS):
        if i < len(out):
            write(out[i], x, sums[i], rule, constants)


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
    lanes, size, step = simd.lanes(taps, _REGISTERS), src.width, src.channels
    before = window.left * step
    skip = -before % simd.lanes(taps)  # so that the image's rows are stored aligned
    margin_sources(margins, size // step, step, window.left, window.border)
    for j in range(len(rows)):  # the ring twice over, so that any turn of it is a slice
        rows[j] = ring[j % len(ring)][skip:]
    for y in range(start, stop, _ROWS):
        for entering in range(start if y == start else y + window.height - 1, y + len(ring)):
            row, padded = row_at(src, entering, window, blank), rows[entering % len(ring)]
            for x in range(0, size, lanes):
                simd.store(padded, before + x, simd.cast(simd.load_first(row, x, lanes), taps))
            fill_margins(padded, before, size, margins, 0)
        turned, coming = rows[y % len(ring) :], src[min(max(y + len(ring) - window.top, 0), src.height) :]
        for x in range(0, size, lanes):
            for i in range(min(_ROWS, len(coming))):
                fetch_early(coming[i], x, lanes)
            _write_rows(out[y:stop], x, _sum_runs(turned, taps, runs, step, x, lanes), rule, constants)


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
    ring = scratch_rows(taps.dtype, window.height + _ROWS - 1, src.width + margins + 2 * SLACK)
    buffers = (
        ring,
        scratch_spans(taps.dtype, 2 * (window.height + _ROWS - 1)),
        scratch(src.dtype, src.width),
        scratch(np.intp, margins),
    )
    recipe = (taps, runs, rule, simd.load(constants, 0, 3), window)
    for_bands(_dense_band, (*recipe, src, out, *buffers), (first, last), bands)


def dense_plan(
    pixels: Pixels, window: Window, weights: Array, finish: Finish, standard: bool = False
) -> Plan:
    """`weights` has the dtype to sum in. For `standard`, see `separable_plan`."""
    # Zeros are compiled into a stencil, so only a few patterns of them get one: symmetric 3x3 ones.
    # A 5x5 stencil, with a term for every column, needs AVX-512's 32 registers.
    zeros = weights == 0
    symmetric, full = (zeros == np.flip(zeros)).all(), not zeros.any()
    common = {3: symmetric, 5: full and simd.BYTES == 64}.get(window.width)
    if common and _stencil.suits(pixels, window, weights.dtype):
        tables = table_of(weights.T, standard), table_of(np.eye(window.width, dtype=weights.dtype), True)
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
    return (taps + 10) * itemsize * 0.16 / simd.BYTES
