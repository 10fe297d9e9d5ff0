"""Sharing an integral image among threads, each of which first catches up on the rows above its band."""

from fastcv import _simd as simd
from fastcv._core.jit import Const, inline
from fastcv._core.views import Rows, Span

MOST_BANDS = 8  # more would do little but catch up
_CACHED_BYTES = 32 << 20  # with a larger table, the source comes from main memory
_VECTORS_AHEAD = 96


@inline
def band_rows(height: int, catching_up: float, bands: int, start: int, stop: int) -> tuple[int, int]:
    """Return the rows of bands `start` to `stop`. Lower bands get fewer, so that all end together.

    `catching_up` is the cost of a row above a band, where one inside it costs 1.
    """
    shrinkage = 1 - catching_up
    whole = 1 - shrinkage**bands
    return int(height * ((1 - shrinkage**start) / whole)), int(height * ((1 - shrinkage**stop) / whole))


@inline
def read_ahead(row: Span, x: int, lanes: Const, out: Rows) -> None:
    """Prefetch the source of a large table. For one that fits the cache, that only does harm."""
    if out.height * out.width * simd.BYTES > _CACHED_BYTES * simd.lanes(out):
        for offset in range(0, lanes, simd.lanes(row)):
            simd.prefetch(row, x + offset + _VECTORS_AHEAD * simd.lanes(row))
