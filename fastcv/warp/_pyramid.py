"""The two steps of a Gaussian pyramid for uint8 images, bit for bit OpenCV's.

Both use the binomial taps 1 4 6 4 1 on each axis. Going down, the image is smoothed and every second
pixel kept. Going up, zeros are put between the pixels and the result smoothed, so even outputs have the
taps 1 6 1 and odd ones 4 4. Sums fit 16 bits and are rounded once.

Each output row takes a vertical pass into one padded row of sums, then a horizontal pass over that.
A vector must hold a whole pixel, so images may have up to eight channels.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._constants import BORDER_DEFAULT
from fastcv._core.bands import for_bands, scratch
from fastcv._core.borders import border_index
from fastcv._core.images import Array
from fastcv._core.jit import Const, inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span

_LANES, _DOUBLE_LANES = simd.BYTES // 2, simd.BYTES
_BYTES_PER_NANOSECOND = 12  # of the larger image


def pyramid_down(src: Array, border: int = BORDER_DEFAULT) -> Array:
    """Return `src` at half size, rounded up. Any `border` but a constant one will do."""
    height, width, *channels = src.shape
    out = np.empty(((height + 1) // 2, (width + 1) // 2, *channels), src.dtype)
    _down(src, out, border, _channels(src), band_count(src.size / _BYTES_PER_NANOSECOND))
    return out


def pyramid_up(src: Array, out: Array) -> None:
    """Fill `out`, whose sides are twice those of `src` or one less."""
    _up(src, out, _channels(src), band_count(out.size / _BYTES_PER_NANOSECOND))


def _channels(image: Array) -> int:
    return int(image.shape[2]) if image.ndim == 3 else 1


@inline
def _widened(row: Span, x: int) -> simd.Vector:
    return simd.cast(simd.load_first(row, x, _LANES), np.uint16)


@inline
def _copy_pixel(row: Span, to: int, source: int, channels: int) -> None:
    for channel in range(channels):
        row[to * channels + channel] = row[source * channels + channel]


@inline
def _binomial(a: simd.Vector, b: simd.Vector, c: simd.Vector, d: simd.Vector, e: simd.Vector) -> simd.Vector:
    return a + e + (b + d) * 4 + c * 6


@inline
def _down_band(src: Rows, out: Rows, border: int, channels: Const, sums: Span, start: int, stop: int) -> None:
    width = src.width // channels
    for y in range(start, stop):
        a, b = (
            src[border_index(2 * y - 2, src.height, border)],
            src[border_index(2 * y - 1, src.height, border)],
        )
        d, e = (
            src[border_index(2 * y + 1, src.height, border)],
            src[border_index(2 * y + 2, src.height, border)],
        )
        c = src[2 * y]
        for x in range(0, src.width, _LANES):
            column = _binomial(_widened(a, x), _widened(b, x), _widened(c, x), _widened(d, x), _widened(e, x))
            simd.store(sums, 2 * channels + x, column)
        for margin in range(4):
            x = margin - 2 + (width if margin >= 2 else 0)
            _copy_pixel(sums, 2 + x, 2 + border_index(x, width, border), channels)
        for x in range(0, src.width, _LANES // channels * 2 * channels):
            total = _binomial(
                simd.load(sums, x, _DOUBLE_LANES),
                simd.load(sums, x + channels, _DOUBLE_LANES),
                simd.load(sums, x + 2 * channels, _DOUBLE_LANES),
                simd.load(sums, x + 3 * channels, _DOUBLE_LANES),
                simd.load(sums, x + 4 * channels, _DOUBLE_LANES),
            )
            smoothed = simd.cast((total + 128) >> 8, np.uint8)
            simd.store_first(out[y], x // 2, simd.even_runs(smoothed, channels))


@kernel
def _down(src: Rows, out: Rows, border: int, channels: Const, bands: int) -> None:
    sums = scratch(np.uint16, src.width + 4 * channels + _DOUBLE_LANES)
    for_bands(_down_band, (src, out, border, channels, sums), out.height, bands)


@inline
def _neighbour(index: int, size: int) -> int:
    """Mirroring the image with zeros put in reflects its first pixel's neighbour, but repeats its last."""
    return min(abs(index), size - 1)


@inline
def _up_band(src: Rows, out: Rows, channels: Const, sums: Span, start: int, stop: int) -> None:
    width = src.width // channels
    for y in range(start, stop):
        above, middle = src[_neighbour(y // 2 - 1, src.height)], src[y // 2]
        below = src[_neighbour(y // 2 + 1, src.height)]
        for x in range(0, src.width, _LANES):
            b, c = _widened(middle, x), _widened(below, x)
            simd.store(sums, channels + x, (b + c) * 4 if y % 2 else _widened(above, x) + b * 6 + c)
        _copy_pixel(sums, 0, 1 + _neighbour(-1, width), channels)
        _copy_pixel(sums, 1 + width, 1 + _neighbour(width, width), channels)
        for x in range(0, src.width, _LANES // channels * channels):
            centre, right = simd.load(sums, x + channels, _LANES), simd.load(sums, x + 2 * channels, _LANES)
            even, odd = simd.load(sums, x, _LANES) + centre * 6 + right, (centre + right) * 4
            total = simd.interleave_runs(even, odd, channels)
            simd.store_first(out[y], 2 * x, simd.cast((total + 32) >> 6, np.uint8))


@kernel
def _up(src: Rows, out: Rows, channels: Const, bands: int) -> None:
    sums = scratch(np.uint16, src.width + 2 * channels + _LANES)
    for_bands(_up_band, (src, out, channels, sums), out.height, bands)
