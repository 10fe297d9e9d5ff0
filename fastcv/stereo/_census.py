"""Zabih and Woodfill's census transform: a pixel is described by which of its neighbours are darker.

The neighbours are the 16 that lie one or two steps away along the row, the column or a diagonal, so a
description fits half a lane, as a pixel does.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch_rows
from fastcv._core.images import U16, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows
from fastcv.stereo._windows import clamp

CENSUS_REACH = 2
_SIDE = 2 * CENSUS_REACH + 1
_RING = 8  # padded rows; a power of two makes the remainder free
_NEIGHBOURS = tuple(
    (step * dy, step * dx) for step in (1, 2) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx
)


def census(image: Array) -> Array:
    """Return the uint16 descriptions of a uint8 or uint16 image, whose edge pixels repeat."""
    out = np.empty(image.shape, U16)
    _census(image, out, band_count(0.2 * image.size))
    return out


@inline
def _census_band(image: Rows, out: Rows, ring: Rows, start: int, stop: int) -> None:
    lanes = simd.lanes(np.uint16)
    for newest in range(start, stop + _SIDE - 1):  # counting from the top of the padding
        row, padded = image[clamp(newest - CENSUS_REACH, 0, image.height - 1)], ring[newest % _RING]
        for x in range(0, len(row), lanes):
            simd.store(padded, x + CENSUS_REACH, simd.cast(simd.load_first(row, x, lanes), np.uint16))
        for x in range(CENSUS_REACH):
            padded[x], padded[len(row) + CENSUS_REACH + x] = row[0], row[len(row) - 1]
        y = newest - _SIDE + 1
        if y < start:
            continue
        for x in range(0, len(row), lanes):
            centre = simd.load(ring[(y + CENSUS_REACH) % _RING], x + CENSUS_REACH, lanes)
            bits = simd.splat(0, np.uint16, lanes)
            for dy, dx in _NEIGHBOURS:
                neighbour = simd.load(ring[(y + CENSUS_REACH + dy) % _RING], x + CENSUS_REACH + dx, lanes)
                bits = 2 * bits + simd.cast(neighbour < centre, np.uint16)
            simd.store_first(out[y], x, bits)


@kernel
def _census(image: Rows, out: Rows, bands: int) -> None:
    ring = scratch_rows(np.uint16, _RING, image.width + _SIDE + simd.lanes(np.uint16))
    for_bands(_census_band, (image, out, ring), image.height, bands)
