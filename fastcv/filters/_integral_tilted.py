"""Tilted integral images (Lienhart and Maydt).

The table holds, for each pixel, the sum over the triangle that opens upward from it. With ``ray(y, x)``
the sum along the diagonal from a pixel up to the right::

    ray(y, x)      = src[y, x] + ray(y - 1, x + 1)
    triangle(y, x) = triangle(y - 1, x - 1) + ray(y, x) + ray(y - 1, x)

Both look only at the row above, so whole vectors go at once whatever the channel count, and neither
subtracts, so floats do not cancel.
"""

from typing import Any

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch, scratch_rows
from fastcv._core.jit import inline, kernel
from fastcv._core.views import Rows, Span
from fastcv.filters._integral_bands import MOST_BANDS, band_rows, read_ahead

_LANES = simd.BYTES // 4
_CATCHING_UP = 0.35  # the cost of a row above the band, where one inside it costs 1


@inline
def _tilted_band(
    src: Rows, out: Rows, bands: int, rays: Span, triangles: Rows, start: int, stop: int
) -> None:
    """Run down from the top of the image, but write only the band's own rows."""
    top, bottom = band_rows(src.height, _CATCHING_UP, bands, start, stop)
    channels = src.channels
    margin = _margin(channels)
    if start == 0:
        for x in range(out.width):
            out[0, x] = 0
    for y in range(bottom):
        row, table = src[y], out[y + 1]
        above, here = triangles[y & 1][margin - channels :], triangles[~y & 1][margin - channels :]
        # Left of the image, a triangle covers the same pixels as the one above it to the right.
        for channel in range(channels):
            here[channel] = above[channels + channel]
            if y >= top:
                table[channel] = here[channel]
        for x in range(0, src.width, _LANES):
            read_ahead(row, x, _LANES, out)
            ray = simd.cast(simd.load_first(row, x, _LANES), rays) + simd.load(rays, x + channels, _LANES)
            triangle = simd.load(above, x, _LANES) + (ray + simd.load(rays, x, _LANES))
            simd.store(rays, x, ray)
            simd.store(here, channels + x, triangle)
            if y >= top:
                simd.store_first(table, channels + x, simd.cast(triangle, table))


@inline
def _margin(channels: int) -> int:
    """Return room for the column left of the image that leaves the others aligned."""
    return (channels + _LANES - 1) // _LANES * _LANES


@kernel
def fill_tilted(src: Rows, out: Rows, total: Any, bands: int) -> None:
    """Fill `out` with the tilted integral of `src`, adding in the dtype `total`."""
    size, bands = _margin(src.channels) + src.width + _LANES, min(bands, MOST_BANDS)
    rays, triangles = scratch(total, size), scratch_rows(total, 2, size)
    for_bands(_tilted_band, (src, out, bands, rays, triangles), bands, bands)
