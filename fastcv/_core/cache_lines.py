"""Placing arrays on the CPU's cache lines, and asking for lines early."""

import math

import numpy as np

from fastcv import _simd as simd
from fastcv._core.images import Array, DType
from fastcv._core.jit import inline
from fastcv._core.views import Span

_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: DType) -> Array:
    """Return a new array that starts on a cache line, so that no vector load straddles two."""
    raw = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _CACHE_LINE)


@inline
def fetch_early(row: Span, x: int, count: int) -> None:
    """Start loading `count` elements from `x` on, which may lie past the row's end."""
    for offset in range(0, count, simd.lanes(row) * _CACHE_LINE // simd.BYTES):
        simd.prefetch(row, x + offset)
