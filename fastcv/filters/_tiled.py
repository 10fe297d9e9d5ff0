"""Large 2-D kernels, by FFT over overlapping tiles (overlap-save).

Two real tiles, neighbours or two channels of one, share each complex transform. An FFT spreads its
rounding error over the whole tile, so a tile that holds a NaN, an infinity or an outlier large enough to
drown its neighbours is summed directly instead.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows
from fastcv._core.borders import border_index
from fastcv._core.images import F32, F64, Array, DType
from fastcv._core.jit import bind, inline, kernel
from fastcv._core.views import Rows, Span
from fastcv.filters import _fourier
from fastcv.filters._plan import REGISTERS, Pixels, Plan, Window, row_at, unpacked

_SMALLEST_TILE = 32
_CACHED_BYTES = 2**18  # per plane; beyond it, a tile and its spectrum outgrow a core's own cache
_STRIDED_COST = 0.5  # nanoseconds to pick out, and put back, one channel of a pixel
_OUTLIER = 2.0**24  # times both 1 and the tile's smallest non-zero magnitude
_NOISE = 16  # machine epsilons, times the largest possible sum: anything smaller is a rounded zero


class Filter(NamedTuple):
    weights: Rows | Any
    spectrum: Rows | Any
    down: _fourier.Axis
    along: _fourier.Axis
    noise: float
    delta: float


@inline
def _read_tile(
    src: Rows, window: Window, top: int, left: int, channel: int, blank: Span, tile: Rows, width: int
) -> None:
    step, size, shift = src.channels, src.width // src.channels, left - window.left
    begin = min(max(-shift, 0), width)
    end = max(min(size - shift, width), begin)
    needed = min(size + window.width - 1 - left, width)
    for y in range(len(tile)):
        row, line = row_at(src, top + y, window, blank), tile[y]
        for x in range(begin, end):
            line[x] = row[(x + shift) * step + channel]
        for first, last in ((0, begin), (end, needed)):
            for x in range(first, last):
                source = border_index(x + shift, size, window.border)
                line[x] = row[source * step + channel] if source >= 0 else src.dtype(0)
        for x in range(needed, width):
            line[x] = 0


@inline
def _safe_peak(tiles: Rows, width: int) -> float:
    """Return the largest magnitude, or NaN if a transform would spoil the other values."""
    lanes = simd.lanes(tiles, 2)
    largest = poison = simd.splat(0, tiles, lanes)
    smallest = simd.splat(np.inf, tiles, lanes)
    for y in range(len(tiles)):
        for x in range(0, width, lanes):
            size = abs(simd.load(tiles[y], x, lanes))
            largest, poison = simd.maximum(size, largest), poison + size * size
            smallest = simd.minimum(simd.where(size > 0, size, np.inf), smallest)
    peak = simd.reduce_max(largest)
    safe = simd.reduce_sum(poison) < np.inf and peak <= _OUTLIER * max(simd.reduce_min(smallest), 1)
    return peak if safe else np.nan


@inline
def _correlate_directly(tile: Rows, weights: Rows, width: int) -> None:
    """In place, which works because a sum reads nothing above or left of its own position."""
    lanes = simd.lanes(tile, REGISTERS)
    for y in range(len(tile) - len(weights) + 1):
        for x in range(0, width - weights.width + 1, lanes):
            total = simd.splat(0, tile, lanes)
            for i in range(len(weights)):
                for j in range(weights.width):
                    if weights[i, j] != 0:
                        total = simd.fma(simd.load(tile[y + i], x + j, lanes), weights[i, j], total)
            simd.store_first(tile[y][:width], x, total)


@inline
def _write_tile(
    tile: Rows, noise: float, delta: float, line: Span, out: Rows, left: int, channel: int
) -> None:
    lanes, step = simd.lanes(tile, 2), out.channels
    count = min(len(line), out.width // step - left)
    for y in range(min(len(tile), len(out))):
        row = out[y][left * step + channel :]
        target = row[:count] if step == 1 else line
        for x in range(0, count, lanes):
            total = simd.load(tile[y], x, lanes)
            simd.store_first(target, x, simd.saturate(simd.where(abs(total) < noise, 0, total) + delta, out))
        if step > 1:
            for x in range(count):
                row[x * step] = line[x]


@inline
def _tiles_band(
    taps: Filter,
    window: Window,
    src: Rows,
    out: Rows,
    tiles: Rows,
    strip: Rows,
    line: Span,
    blank: Span,
    pairs: int,
    start: int,
    stop: int,
) -> None:
    height, width, step = taps.down.orders.width, taps.along.orders.width, src.channels
    rows, columns = height - window.height + 1, len(line)
    planes = (src.width // step + columns - 1) // columns * step
    for job in range(start, stop):
        top, first = job // pairs * rows, job % pairs * 2
        for half in range(2):
            plane = min(first + half, planes - 1)
            tile = tiles[half * height :][:height]
            _read_tile(src, window, top, plane // step * columns, plane % step, blank, tile, width)
        peak = _safe_peak(tiles, width)
        if peak == peak:
            _fourier.correlate(tiles[:height], tiles[height:], strip, taps.down, taps.along, taps.spectrum)
        for plane in range(first, min(first + 2, planes)):
            tile = tiles[(plane - first) * height :][:height]
            if peak != peak:
                _correlate_directly(tile, taps.weights, width)
            _write_tile(
                tile[:rows],
                peak * taps.noise,
                taps.delta,
                line,
                out[top:],
                plane // step * columns,
                plane % step,
            )


@kernel
def _tiles(taps: Filter, extent: Span, src: Rows, out: Rows, first: int, last: int, bands: int) -> None:
    """Compute the rows of tiles that begin in ``range(first, last)``."""
    window, dtype = unpacked(extent), taps.weights.dtype
    height, width = taps.down.orders.width, taps.along.orders.width
    rows, columns = height - window.height + 1, width - window.width + 1
    pairs = ((src.width // src.channels + columns - 1) // columns * src.channels + 1) // 2
    buffers = (
        scratch_rows(dtype, 2 * height, width + simd.lanes(dtype, REGISTERS)),
        scratch_rows(dtype, 2 * width, simd.lanes(dtype)),
        scratch(out.dtype, columns),
        scratch(src.dtype, src.width),
    )
    jobs = (first + rows - 1) // rows * pairs, (last + rows - 1) // rows * pairs
    for_bands(_tiles_band, (taps, window, src, out, *buffers, pairs), jobs, bands)


class Tiling(NamedTuple):
    cost: float  #: nanoseconds per element of the image
    height: int
    width: int
    dtype: DType


def transform_dtype(pixels: Pixels, gain: float) -> DType:
    """float32 serves when its error is a few thousandths of an integer output's step."""
    integers = pixels.source.kind != "f" and pixels.out.kind != "f"
    return F32 if integers and gain * 2 ** (8 * pixels.source.itemsize) <= 2**13 else F64


@lru_cache(maxsize=256)
def best_tiling(shape: tuple[int, ...], window: Window, dtype: DType) -> Tiling:
    def sides(image: int, taps: int) -> list[tuple[int, int]]:
        """Each tile side worth trying, with the number of tiles that it takes."""
        low, high = (max(size - 1, _SMALLEST_TILE - 1).bit_length() for size in (taps, image + taps - 1))
        return [(2**power, -(-image // (2**power - taps + 1))) for power in range(low, high + 1)]

    moving = _STRIDED_COST if shape[2:] else 0

    def tiling(height: int, down: int, width: int, along: int) -> Tiling:
        size = height * width * dtype.itemsize
        transforms = down * ((along * math.prod(shape[2:]) + 1) // 2) + 1  # and one for the kernel's spectrum
        each = (
            size * math.log2(height * width) / simd.BYTES * min(1.6 * max(size / _CACHED_BYTES, 1) ** 0.3, 3)
        )
        return Tiling(transforms * each / math.prod(shape) + moving, height, width, dtype)

    options = (tiling(*y, *x) for y in sides(shape[0], window.height) for x in sides(shape[1], window.width))
    return min(options)


def tiled_plan(pixels: Pixels, window: Window, weights: Array, delta: float, tiling: Tiling) -> Plan:
    cost, height, width, dtype = tiling
    weights, axes = weights.astype(dtype), (_fourier.axis(height, dtype), _fourier.axis(width, dtype))
    noise = _NOISE * float(np.finfo(dtype).eps) * float(np.abs(weights).sum())
    taps = Filter(weights, _fourier.spectrum_of(weights, *axes), *axes, noise, delta)
    return Plan(bind(_tiles, taps, np.array(window)), pixels, cost)
