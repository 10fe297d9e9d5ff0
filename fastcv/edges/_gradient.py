"""Derivatives of one image row at a time, for Canny's detector.

A *stage* fills two int16 rows for one channel, and `derivatives` turns a vector's worth of those into
``(dx, dy)``. For an image, the stage is the vertical half of Sobel's operator and `derivatives` is the
horizontal half. For derivatives that the caller brings, the stage only picks the channel out.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.jit import Const, inline
from fastcv._core.views import Rows, Span

MARGIN = 32  #: elements left of a staged row, so that its first pixel starts a cache line

# Sobel's taps by radius. Radius 0 passes given derivatives through.
_SMOOTH = np.array(
    [[1, 0, 0, 0, 0, 0, 0], [1, 2, 1, 0, 0, 0, 0], [1, 4, 6, 4, 1, 0, 0], [1, 6, 15, 20, 15, 6, 1]]
)
_DIFFER = np.array(
    [[1, 0, 0, 0, 0, 0, 0], [-1, 0, 1, 0, 0, 0, 0], [-1, -2, 0, 2, 1, 0, 0], [-1, -4, -5, 0, 5, 4, 1]]
)


class Staging(NamedTuple):
    """One band's working rows, all at least one vector longer than they need be."""

    planes: Rows  #: a ring of the image rows under the operator, a row per channel
    for_dx: Span
    for_dy: Span


@inline
def _pick_every(row: Span, channel: int, channels: Const, plane: Span) -> int:
    lanes = simd.lanes(row)
    count = (len(row) - channel) // (lanes * channels) * lanes
    for x in range(0, count, lanes):
        pixels = simd.load(row, x * channels + channel, simd.lanes(row, channels))
        simd.store(plane, x, simd.every(pixels, 0, channels))
    return count


@inline
def _pick_channel(image: Rows, y: int, channel: int, plane: Span) -> None:
    row, channels, lanes = image[y], image.channels, simd.lanes(image)
    if channels == 1:
        for x in range(0, len(row), lanes):
            simd.store(plane, x, simd.load_first(row, x, lanes))
        return
    done = 0
    if channels == 3:
        done = _pick_every(row, channel, 3, plane)
    elif channels == 4:
        done = _pick_every(row, channel, 4, plane)
    for x in range(done, len(row) // channels):
        plane[x] = row[x * channels + channel]


@inline
def stage_given(
    dx: Rows, dy: Rows, y: int, channel: int, fresh: bool, staging: Staging, radius: Const
) -> None:
    """Stage one channel of row `y` of the caller's derivatives."""
    for source, row in ((dx, staging.for_dx), (dy, staging.for_dy)):
        _pick_channel(source, y, channel, row[MARGIN:])


@inline
def stage_sobel(
    image: Rows, _: Rows, y: int, channel: int, fresh: bool, staging: Staging, radius: Const
) -> None:
    """Stage one channel of row `y`, filtered down the columns. Unless `fresh`, row ``y - 1`` came before."""
    planes, for_dx, for_dy = staging
    size, width, lanes = 2 * radius + 1, image.width // image.channels, simd.lanes(np.int16)
    ring = planes[channel * size :]
    for k in range(0 if fresh else size - 1, size):
        _pick_channel(image, min(max(y + k - radius, 0), image.height - 1), channel, ring[(y + k) % size])
    for x in range(0, width, lanes):
        smooth = differ = simd.splat(0, np.int16, lanes)
        for k in range(size):
            pixels = simd.cast(simd.load(ring[(y + k) % size], x, lanes), np.int16)
            smooth += pixels * _SMOOTH[radius, k]
            differ += pixels * _DIFFER[radius, k]
        simd.store(for_dx, MARGIN + x, smooth)
        simd.store(for_dy, MARGIN + x, differ)
    for row in (for_dx, for_dy):
        for k in range(radius):
            row[MARGIN - 1 - k], row[MARGIN + width + k] = row[MARGIN], row[MARGIN + width - 1]


@inline
def _along_row(row: Span, x: int, taps: np.ndarray, radius: Const) -> simd.Vector:
    # LLVM narrows these sums to 16 bits for every radius but the largest.
    lanes = simd.lanes(np.int16)
    total = simd.splat(0, np.int32, lanes)
    for k in range(2 * radius + 1):
        total += simd.cast(simd.load(row, MARGIN + x + k - radius, lanes), np.int32) * taps[radius, k]
    if radius == 3:  # OpenCV divides by 16, rounding to even, so that the result fits
        total = (total + 7 + ((total >> 4) & 1)) >> 4
    return simd.cast(total, np.int16)


@inline
def derivatives(staging: Staging, x: int, radius: Const) -> tuple[simd.Vector, simd.Vector]:
    """Return one register each of ``dx`` and ``dy`` from `x` on."""
    return _along_row(staging.for_dx, x, _DIFFER, radius), _along_row(staging.for_dy, x, _SMOOTH, radius)
