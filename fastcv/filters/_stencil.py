"""Filters of 3x3 to 7x7, entirely in registers.

For filters this small, passing column sums through a scratch row costs more than the arithmetic. Here each
vector of column sums is kept for one step, and the pass along the row shuffles it together with the next.
Those vectors start the window's reach to the left of the output's, so that two of them always suffice.
At either end of a row, the nearest vector inside the image is summed and its lanes are rearranged.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._constants import BORDER_WRAP
from fastcv._core.bands import for_bands, scratch
from fastcv._core.borders import border_index
from fastcv._core.jit import Const, bind, inline, kernel, scalar, unrolled
from fastcv._core.tables import Table, is_used, slots
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.filters._finish import Finish, write
from fastcv.filters._plan import Pixels, Plan, Window, row_at, unpacked

_SIDES = (3, 5, 7) if simd.BYTES == 64 else (3, 5)
_LINES, _EARLIER = 7 + 1, 2 * 7  # two output rows need an extra image row, and each a vector per term
_NOTHING = -0.0  # the float that adding is free for


@unrolled
def _step(
    columns: Table,
    rows: Table,
    side: Const,
    step: Const,
    lanes: Const,
    lines: Span,
    earlier: Span,
    x: int,
    picks: Vector,
) -> tuple[Vector, Vector]:
    """Sum the columns at `x`, and return two output rows' vectors. `picks` is None inside the image."""
    upper = lower = zero = simd.splat(_NOTHING, rows, lanes)
    for term in range(len(rows) // side):
        for shift in range(2):
            sums = zero
            for j in range(side):
                if is_used(columns, term * side + j):
                    line = lines[shift + j]
                    values = simd.load(line, x, lanes) if picks is None else simd.load_first(line, x, lanes)
                    sums = simd.fma(simd.cast(values, rows), columns[term * side + j], sums)
            if picks is not None:
                sums = simd.where(picks >= 0, simd.permute(sums, picks), 0)
            shifted, total = (
                simd.slides(earlier[2 * term + shift], sums, side, step),
                lower if shift else upper,
            )
            earlier[2 * term + shift] = sums
            for j in range(side):
                if is_used(rows, term * side + j):
                    total = simd.fma(shifted[j], rows[term * side + j], total)
            upper, lower = (upper, total) if shift else (total, lower)
    return upper, lower


@unrolled
def _find_lines(lines: Span, side: Const, src: Rows, y: int, window: Window, blank: Span) -> None:
    for j in range(side + 1):
        lines[j] = row_at(src, y + j, window, blank)


@scalar
def _pick_lanes(picks: Span, start: int, loaded: int, size: int, step: Const, border: int) -> None:
    """For a row's elements from `start` on, find the lane of the vector at `loaded` that each repeats."""
    for i in range(len(picks)):
        source = border_index((start + i) // step, size // step, border)
        picks[i] = source * step + (start + i) % step - loaded if source >= 0 else -1


@inline
def _stencil_band(
    columns: Table,
    rows: Table,
    side: Const,
    step: Const,
    rule: Const,
    constants: Vector,
    window: Window,
    src: Rows,
    out: Rows,
    blank: Span,
    edges: Span,
    start: int,
    stop: int,
) -> None:
    lanes, size, reach = simd.lanes(rows), src.width, window.left * step
    lines, earlier = slots(blank, _LINES), slots(simd.splat(0, rows, lanes), _EARLIER)
    # Output vectors before `inner` need no border on the right; at most two are left after it.
    inner, last = max(size + reach - lanes, 0) // lanes * lanes, max(size - lanes, 0)
    _pick_lanes(edges[:lanes], -reach, 0, size, step, window.border)
    _pick_lanes(edges[lanes:], inner + lanes - reach, last, size, step, window.border)
    for y in range(start, stop, 2):
        _find_lines(lines, side, src, y, window, blank)
        first, second = out[y], out[min(y + 1, stop - 1)]  # a last, odd row is written twice, rightly last
        _step(columns, rows, side, step, lanes, lines, earlier, 0, simd.load(edges, 0, lanes))
        for x in range(0, inner, lanes):
            upper, lower = _step(columns, rows, side, step, lanes, lines, earlier, x + lanes - reach, None)
            simd.store(second, x, simd.saturate(rule(lower, constants), out))
            simd.store(first, x, simd.saturate(rule(upper, constants), out))
        for x in range(inner, size, lanes):
            picks = simd.load(edges, lanes + x - inner, lanes)
            upper, lower = _step(columns, rows, side, step, lanes, lines, earlier, last, picks)
            write(second, x, lower, rule, constants)
            write(first, x, upper, rule, constants)


@kernel
def _stencil(
    columns: Table,
    rows: Table,
    side: Const,
    step: Const,
    index_dtype: np.dtype,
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
    blank, edges = scratch(src.dtype, src.width), scratch(index_dtype, 3 * simd.lanes(rows))
    job = columns, rows, side, step, rule, ending, window, src, out, blank, edges
    for_bands(_stencil_band, job, (first, last), bands)


def suits(pixels: Pixels, window: Window, dtype: np.dtype) -> bool:
    """The window's row must fit in a vector of `dtype`, and the border must repeat nearby pixels."""
    fits = (window.width - 1) * pixels.channels * dtype.itemsize <= simd.BYTES
    centred = window.width == window.height == 2 * window.left + 1
    return fits and centred and window.width in _SIDES and window.border != BORDER_WRAP


def stencil_plan(pixels: Pixels, window: Window, columns: Table, rows: Table, finish: Finish) -> Plan:
    """Plan a sum of terms, each a column of taps times a row, all in one dtype."""
    index_dtype = np.dtype(f"i{rows.dtype.itemsize}")  # as wide as the lanes that it picks
    call = bind(
        _stencil, columns, rows, window.width, pixels.channels, index_dtype, *finish, np.array(window)
    )
    summed = (columns.values.nbytes + rows.values.nbytes) / 2 + 2 * pixels.out.itemsize
    return Plan(call, pixels, 0.3 * summed / simd.BYTES)
