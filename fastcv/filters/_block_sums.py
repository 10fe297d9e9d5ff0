"""Window sums of floats that never subtract.

A running sum would carry one NaN or one huge value on to the rest of the image, and could drift below
zero. Here every sum adds only values inside its own window, and still costs little for a large one.

Down the image, rows form blocks of the window's height, so each window is the tail of one block plus the
head of the next (van Herk). Along a row, level n + 1 holds sums of four stretches of level n, and a window
is put together from the base-4 digits of its width.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows, scratch_spans
from fastcv._core.borders import fill_margins, margin_sources
from fastcv._core.images import DType
from fastcv._core.jit import Const, bind, inline, kernel
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.filters._finish import Finish, write
from fastcv.filters._plan import REGISTERS, SLACK, Pixels, Plan, Window, row_at, unpacked

_RADIX = 4


@inline
def _add_row(out: Span, base: Span, row: Span, weight: Span) -> None:
    lanes, factor = simd.lanes(out, REGISTERS), weight[0]
    for x in range(0, len(row), lanes):
        values = simd.cast(simd.load_first(row, x, lanes), out)
        simd.store(out, x, simd.fma(values, factor, simd.load(base, x, lanes)))


@inline
def _sum_stretches(stretches: Span, x: int, lanes: Const) -> Vector:
    total = simd.load(stretches[0], x, lanes)
    for i in range(1, len(stretches)):
        total += simd.load(stretches[i], x, lanes)
    return total


@inline
def _block_band(
    weight: Span,
    picks: Rows,
    rule: Const,
    constants: Vector,
    window: Window,
    src: Rows,
    out: Rows,
    partial: Rows,
    levels: Rows,
    stretches: Span,
    blank: Span,
    margins: Span,
    start: int,
    stop: int,
) -> None:
    lanes, size, step = simd.lanes(weight, REGISTERS), src.width, src.channels
    zeros, head, tails, before = partial[0], partial[1], partial[2:], window.left * step
    margin_sources(margins, size // step, step, window.left, window.border)
    for i in range(len(picks)):
        stretches[i] = levels[picks[i, 0]][picks[i, 1] * step :]
    so_far, joined = zeros, start
    for y in range(start, stop):
        offset = y % window.height
        if y == start or offset == 0:
            so_far, joined, tail = zeros, y - offset + window.height, zeros
            for i in range(window.height - 1, offset - 1, -1):
                longer = tails[min(i, len(tails) - 1)]
                _add_row(longer, tail, row_at(src, y - offset + i, window, blank), weight)
                tail = longer
        while joined < y + window.height:
            _add_row(head, so_far, row_at(src, joined, window, blank), weight)
            so_far, joined = head, joined + 1
        for x in range(0, size, lanes):
            simd.store(
                levels[0], before + x, simd.load(tails[offset], x, lanes) + simd.load(so_far, x, lanes)
            )
        fill_margins(levels[0], before, size, margins, 0)
        for level in range(1, len(levels)):
            group = stretches[_RADIX * (level - 1) :][:_RADIX]
            for x in range(0, size + len(margins) - (_RADIX**level - 1) * step, lanes):
                simd.store(levels[level], x, _sum_stretches(group, x, lanes))
        for x in range(0, size, lanes):
            write(
                out[y], x, _sum_stretches(stretches[_RADIX * (len(levels) - 1) :], x, lanes), rule, constants
            )


@kernel
def _block(
    weight: Span,
    picks: Rows,
    level_count: int,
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
    buffers = (
        scratch_rows(weight.dtype, min(window.height, src.height) + 3, src.width + SLACK),
        scratch_rows(weight.dtype, level_count, src.width + margins + SLACK),
        scratch_spans(weight.dtype, len(picks)),
        scratch(src.dtype, src.width),
        scratch(np.intp, margins),
    )
    recipe = (weight, picks, rule, simd.load(constants, 0, 3), window)
    for_bands(_block_band, (*recipe, src, out, *buffers), (first, last), bands)


def block_sums_plan(pixels: Pixels, window: Window, weight: float, dtype: DType, finish: Finish) -> Plan:
    """Each value is multiplied by `weight` and summed in `dtype`."""
    top = 0
    while 3 * _RADIX ** (top + 1) <= window.width:  # a level pays once it is used about three times
        top += 1
    # Pairs of a level and a pixel offset: the four for each level above the first, then the window's own.
    picks = [(level, i * _RADIX**level) for level in range(top) for i in range(_RADIX)]
    covered = 0
    for level in range(top, -1, -1):
        while covered + _RADIX**level <= window.width:
            picks.append((level, covered))
            covered += _RADIX**level
    call = bind(_block, np.array([weight], dtype), np.array(picks), top + 1, *finish, np.array(window))
    return Plan(call, pixels, 0.005 * (len(picks) + 10) * dtype.itemsize)
