"""The non-zero pixels of an image, listed so that neighbours in the list are neighbours in the image.

The image is cut into panels a few hundred columns wide, whose votes for a block of angles fit the fastest
cache. Each panel is cut into strips a few rows high, and each strip is listed column by column.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch
from fastcv._core.images import F32, I64, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span

TALLEST_STRIP = 16  #: a column of a strip is the bits of one uint16

_PANEL = 256
_COLUMNS_PER_WORD = 4
_BLOCK = 64  # columns looked at together
_PER_PIXEL, _PER_POINT = 0.03, 1.5  # nanoseconds on one thread


def find_voters(image: Array, strip_height: int) -> tuple[Array, Array]:
    """Return a float32 row of x and one of y, and where in them each strip starts and the last one ends."""
    height, width = image.shape
    starts = np.empty(-(-height // strip_height) * -(-width // _PANEL) + 1, I64)
    count = _count(image, strip_height, starts, band_count(image.size * _PER_PIXEL))
    points = np.empty((2, count), F32)
    _list(image, strip_height, starts, points, band_count(image.size * _PER_PIXEL + count * _PER_POINT, 4))
    return points, starts


@inline
def _bounds(image: Rows, strip_height: int, strip: int) -> tuple[int, int, int, int]:
    """Return a strip's top, bottom, left and right."""
    panel, level = divmod(strip, (image.height + strip_height - 1) // strip_height)
    top, left = level * strip_height, panel * _PANEL
    return top, min(top + strip_height, image.height), left, min(left + _PANEL, image.width)


@inline
def _count_band(image: Rows, strip_height: int, counts: Span, start: int, stop: int) -> None:
    for strip in range(start, stop):
        top, bottom, left, right = _bounds(image, strip_height, strip)
        count = 0
        for y in range(top, bottom):
            for x in range(left, right, _BLOCK):
                count += simd.popcount(simd.bits(simd.load_first(image[y], x, _BLOCK) != 0))
        counts[strip] = count


@kernel
def _count(image: Rows, strip_height: int, starts: Span, bands: int) -> int:
    strips = len(starts) - 1
    for_bands(_count_band, (image, strip_height, starts[1:]), strips, bands)
    starts[0] = 0
    for strip in range(strips):
        starts[strip + 1] += starts[strip]
    return starts[strips]


@inline
def _list_band(
    image: Rows, strip_height: int, starts: Span, points: Rows, words: Span, start: int, stop: int
) -> None:
    xs, ys = points[0], points[1]
    for strip in range(start, stop):
        top, bottom, left, right = _bounds(image, strip_height, strip)
        at, end = starts[strip], starts[strip + 1]
        for x in range(left, right if at < end else left, _BLOCK):
            columns = simd.splat(0, np.uint16, _BLOCK)
            for y in range(top, bottom):
                columns = simd.where(
                    simd.load_first(image[y], x, _BLOCK) != 0, columns | 1 << y - top, columns
                )
            packed = simd.bitcast(columns, np.int64)
            simd.store(words, 0, packed)
            occupied = simd.bits(packed != 0)
            while occupied:
                word = simd.trailing_zeros(occupied)
                occupied &= occupied - 1
                pixels, first = words[word], x + word * _COLUMNS_PER_WORD
                while pixels and at < end:  # another thread may be changing the image
                    bit = simd.trailing_zeros(pixels)
                    pixels &= pixels - 1
                    xs[at], ys[at] = first + bit // TALLEST_STRIP, top + bit % TALLEST_STRIP
                    at += 1
        for missing in range(at, end):
            xs[missing], ys[missing] = right - 1, top


@kernel
def _list(image: Rows, strip_height: int, starts: Span, points: Rows, bands: int) -> None:
    words = scratch(np.int64, _BLOCK // _COLUMNS_PER_WORD)
    for_bands(_list_band, (image, strip_height, starts, points, words), len(starts) - 1, bands)
