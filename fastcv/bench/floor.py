"""The memory floor: reading the input, and allocating and writing the output, once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.images import U8, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Span
from fastcv.bench.table import Call

_BLOCK = 2048  # bytes; reads and writes alternate, as they do in a filter
_BYTES_PER_NANOSECOND = 40


def floor_call(reads: Sequence[Array], result: Any) -> Call:
    """Return a call that moves as much memory as one that turns `reads` into `result`."""
    source = np.concatenate([np.ravel(each).view(U8) for each in reads])
    outputs = result if isinstance(result, tuple) else (result,)
    sizes = [each.nbytes for each in outputs if isinstance(each, np.ndarray)] or [0]
    shares = np.array_split(source, len(sizes))

    def move() -> list[Array]:
        written = [np.empty(size + simd.BYTES, U8) for size in sizes]
        for share, out in zip(shares, written, strict=True):
            _move(share, out, band_count((len(share) + len(out)) / _BYTES_PER_NANOSECOND))
        return written

    return move


@inline
def _move_band(source: Span, out: Span, blocks: int, start: int, stop: int) -> None:
    lanes = simd.lanes(np.uint8)
    seen = simd.splat(0, np.uint8, lanes)
    reads, writes = len(source) // lanes, len(out) // lanes
    for block in range(start, stop):
        for vector in range(reads * block // blocks, reads * (block + 1) // blocks):
            seen ^= simd.load(source, vector * lanes, lanes)
        for vector in range(writes * block // blocks, writes * (block + 1) // blocks):
            simd.store(out, vector * lanes, seen)


@kernel
def _move(source: Span, out: Span, bands: int) -> None:
    blocks = max(len(source), len(out)) // _BLOCK + 1
    for_bands(_move_band, (source, out, blocks), blocks, bands)
