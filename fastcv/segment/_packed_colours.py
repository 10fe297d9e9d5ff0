"""BGR pixels packed into 32 bits as B, G, R, 1.

Seen as 16-bit lanes, their even bytes are (B, R) and their odd bytes (G, 1). So two multiply-adds give a
squared distance, and two additions keep the three colour sums and a count.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.images import I32, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span

LANES = simd.BYTES // 4
COUNTER = 1 << 24
_BGR_LANES = 3 * LANES


def packed(image: Array, spare_rows: int) -> Array:
    """Return a BGR image as one int32 per pixel, with room on the right and below for reads to overshoot."""
    height, width, _ = image.shape
    lines = (width + 2 + 2 * LANES + 15) // 16 | 1  # an odd pitch spreads a window's rows over the cache
    out = np.empty((height + spare_rows, 16 * lines), I32)
    _pack(image, out, band_count(width * height / 6))
    return out


@inline
def load_packed(row: Span, x: int) -> simd.Vector:
    """Return a BGR row's pixels from column `x` on, packed."""
    colours = simd.resize_runs(simd.load_first(row, 3 * x, _BGR_LANES), 3, 4)
    return simd.bitcast(colours, np.int32) | COUNTER


@inline
def store_unpacked(row: Span, x: int, colours: simd.Vector) -> None:
    """Write packed pixels to a BGR row from column `x` on."""
    simd.store_first(row, 3 * x, simd.resize_runs(simd.bitcast(colours, np.uint8), 4, 3))


@inline
def _pack_band(image: Rows, out: Rows, start: int, stop: int) -> None:
    for y in range(start, stop):
        for x in range(0, image.width // 3, LANES):
            simd.store(out[y], x, load_packed(image[y], x))


@kernel
def _pack(image: Rows, out: Rows, bands: int) -> None:
    for_bands(_pack_band, (image, out), image.height, bands)


@inline
def split(colours: simd.Vector) -> tuple[simd.Vector, simd.Vector]:
    """Return packed colours as pairs of int16: (B, R) and (G, 1)."""
    words = simd.bitcast(colours, np.uint16)
    return simd.bitcast(words & 255, np.int16), simd.bitcast(words >> 8, np.int16)


@inline
def squared_distance(a: tuple[simd.Vector, simd.Vector], b: tuple[simd.Vector, simd.Vector]) -> simd.Vector:
    """Compare colours that `split` returned."""
    even, odd = a[0] - b[0], a[1] - b[1]
    return simd.dot_pairs(even, even) + simd.dot_pairs(odd, odd)
