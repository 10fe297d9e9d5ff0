"""Two prefilters that hide differences in brightness between the cameras, and StereoBM's test for texture.

Each response is clipped to ``-cap..cap`` and stored with `cap` added.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._constants import BORDER_DEFAULT
from fastcv._core.bands import for_bands, scratch_rows
from fastcv._core.borders import border_index
from fastcv._core.images import U8, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.stereo._costs import absolute_difference
from fastcv.stereo._search import Region
from fastcv.stereo._windows import accumulate, descend, pair_rows, pair_weights, window_sums

# The rows of a box filter's scratch.
_BOX_ROWS = 3
_LINE, _COLUMNS, _TOTALS = range(_BOX_ROWS)


def x_sobel(image: Array, cap: int, shift: int = 0) -> Array:
    """Return the clipped 3x3 Sobel derivative along x, which must fit int16, in units of ``2**shift``."""
    out = np.empty(image.shape, U8)
    _x_sobel(image, cap, shift, out, band_count(0.1 * image.size))
    return out


def normalised_response(image: Array, cap: int, size: int) -> Array:
    """Return the clipped difference between a slight blur and the mean over a `size` window."""
    out = np.empty(image.shape, U8)
    _normalised_response(image, cap, size, out, band_count(0.4 * image.size))
    return out


def drop_flat(
    filtered: Array, cap: int, radius: int, threshold: int, region: Region, disparity: Array, invalid: int
) -> None:
    """Mark as `invalid` the pixels whose window's absolute responses add up to less than `threshold`."""
    _drop_flat(filtered, cap, radius, threshold, region, disparity, invalid, band_count(0.3 * filtered.size))


@inline
def _store_clipped(row: Span, x: int, response: Vector, cap: int) -> None:
    simd.store_first(row, x, simd.cast(simd.minimum(simd.maximum(response, -cap), cap) + cap, np.uint8))


@inline
def _slope(row: Span, x: int) -> Vector:
    lanes = simd.lanes(np.int16)
    before, after = simd.load_first(row, x - 1, lanes), simd.load_first(row, x + 1, lanes)
    return simd.cast(after, np.int16) - simd.cast(before, np.int16)


@inline
def _x_sobel_band(image: Rows, cap: int, shift: int, out: Rows, start: int, stop: int) -> None:
    for y in range(start, stop):
        above, below = (
            image[border_index(y - 1, image.height, BORDER_DEFAULT)],
            image[border_index(y + 1, image.height, BORDER_DEFAULT)],
        )
        for x in range(1, image.width - 1, simd.lanes(np.int16)):
            response = _slope(above, x) + 2 * _slope(image[y], x) + _slope(below, x)
            _store_clipped(out[y], x, (response + (1 << shift >> 1)) >> shift, cap)
        out[y, 0] = out[y, image.width - 1] = cap


@kernel
def _x_sobel(image: Rows, cap: int, shift: int, out: Rows, bands: int) -> None:
    for_bands(_x_sobel_band, (image, cap, shift, out), image.height, bands)


@inline
def _lower_box(image: Rows, level: int, radius: int, y: int, start: int, box: Rows) -> None:
    """Take step `y` of summing ``|image - level|`` over windows (see `descend`)."""
    lanes = simd.lanes(np.uint32)
    first, second, weight = descend(y, start, radius)
    pair_rows(image, first, second, -radius, image.width + 2 * radius, box[_LINE])
    levels, weights = level * pair_weights(1, box[_LINE]), pair_weights(weight, box[_LINE])
    carry = simd.splat(0, np.uint32, lanes)
    for x in range(0, image.width + 2 * radius, lanes):
        change = absolute_difference(simd.load(box[_LINE], x, lanes), levels, weights)
        carry = accumulate(change, box[_COLUMNS], box[_TOTALS], x, carry)


@inline
def _normalised_response_band(
    image: Rows, cap: int, size: int, out: Rows, box: Rows, cross: Rows, start: int, stop: int
) -> None:
    lanes = simd.lanes(np.uint32)
    eighth = size * size // 8  # the blur's taps add up to 8, and the gains are OpenCV's, in 1024ths
    box_gain = (1024 + eighth) // (2 * eighth)
    for y in range(start - size // 2, stop):
        _lower_box(image, 0, size // 2, y, start, box)
        if y < start:
            continue
        for line in range(2):
            pair_rows(image, y - line, y + line, line - 1, image.width + 2, cross[line])
        for x in range(0, image.width, lanes):
            sides = simd.load(cross[0], x, lanes) + simd.load(cross[0], x + 2, lanes)
            level, upright = sides + 4 * simd.load(cross[0], x + 1, lanes), simd.load(cross[1], x, lanes)
            blur = ((level + upright) & 0xFFFF) + (upright >> 16)
            response = (blur * eighth - window_sums(box[_TOTALS], x, size)) * box_gain
            _store_clipped(out[y], x, simd.bitcast(response, np.int32) >> 10, cap)


@kernel
def _normalised_response(image: Rows, cap: int, size: int, out: Rows, bands: int) -> None:
    line = image.width + size + simd.lanes(np.uint32)
    box, cross = scratch_rows(np.uint32, _BOX_ROWS, line), scratch_rows(np.uint32, 2, line)
    for_bands(_normalised_response_band, (image, cap, size, out, box, cross), image.height, bands)


@inline
def _drop_flat_band(
    filtered: Rows,
    cap: int,
    radius: int,
    threshold: int,
    region: Region,
    disparity: Rows,
    invalid: int,
    box: Rows,
    start: int,
    stop: int,
) -> None:
    lanes, top = simd.lanes(np.uint32), region.top + start
    for y in range(top - radius, region.top + stop):
        _lower_box(filtered, cap, radius, y, top, box)
        if y < top:
            continue
        row = disparity[y][: region.right]
        for x in range(region.left, region.right, lanes):
            flat = window_sums(box[_TOTALS], x, 2 * radius + 1) < threshold
            if simd.any_true(flat):
                simd.store_first(row, x, simd.where(flat, invalid, simd.load_first(row, x, lanes)))


@kernel
def _drop_flat(
    filtered: Rows,
    cap: int,
    radius: int,
    threshold: int,
    region: Region,
    disparity: Rows,
    invalid: int,
    bands: int,
) -> None:
    box = scratch_rows(np.uint32, _BOX_ROWS, filtered.width + 2 * radius + 1 + simd.lanes(np.uint32))
    arguments = (filtered, cap, radius, threshold, region, disparity, invalid, box)
    for_bands(_drop_flat_band, arguments, region.bottom - region.top, bands)
