"""Window sums of integers, in constant time per pixel whatever the window.

Column sums gain the row that enters and lose the row that leaves. Along the row, a window is the
difference of two prefix sums, which stays right when they wrap.
"""

from typing import Any

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch
from fastcv._core.borders import fill_margins, margin_sources
from fastcv._core.images import DType
from fastcv._core.jit import Const, bind, inline, kernel
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.filters._finish import Finish, write
from fastcv.filters._plan import REGISTERS, SLACK, Pixels, Plan, Window, row_at, unpacked


@inline
def _running_band(
    step: Const,
    rule: Const,
    constants: Vector,
    window: Window,
    src: Rows,
    out: Rows,
    columns: Span,
    prefix: Span,
    blank: Span,
    margins: Span,
    start: int,
    stop: int,
) -> None:
    lanes, size, before = simd.lanes(columns, REGISTERS), src.width, window.left * step
    padded, totals = columns[-before % lanes :], prefix[-step % lanes :]  # placed for aligned stores
    margin_sources(margins, size // step, step, window.left, window.border)
    for y in range(start - window.height + 1, stop):
        entering = row_at(src, y + window.height - 1, window, blank)
        leaving = row_at(src, y - 1, window, blank) if y > start else blank
        for x in range(0, size, lanes):
            gained, lost = simd.load_first(entering, x, lanes), simd.load_first(leaving, x, lanes)
            change = simd.cast(gained, columns) - simd.cast(lost, columns)
            simd.store(padded, before + x, simd.load(padded, before + x, lanes) + change)
        if y < start:
            continue
        fill_margins(padded, before, size, margins, 0)
        carry = simd.splat(0, columns, step)
        for x in range(0, size + len(margins), lanes):
            sums = simd.prefix_sum(simd.load(padded, x, lanes), step) + simd.tile(carry, lanes)
            simd.store(totals, step + x, sums)
            carry = simd.load(totals, x + lanes, step)
        for x in range(0, size, lanes):
            total = simd.load(totals, x + window.width * step, lanes) - simd.load(totals, x, lanes)
            write(out[y], x, total, rule, constants)


@kernel
def _running(
    dtype: Any,
    step: Const,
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
    spare = (window.width - 1) * step
    sums = scratch(dtype, src.width + spare + step + 2 * SLACK)
    job = (
        step,
        rule,
        ending,
        window,
        src,
        out,
        sums,
        sums,
        scratch(src.dtype, src.width),
        scratch(np.intp, spare),
    )
    for_bands(_running_band, job, (first, last), bands)


def running_sums_plan(pixels: Pixels, window: Window, dtype: DType, finish: Finish) -> Plan:
    """`dtype` must hold one window's sum."""
    return Plan(
        bind(_running, dtype, pixels.channels, *finish, np.array(window)), pixels, 0.04 * dtype.itemsize
    )
