"""Integral images, or summed-area tables: four look-ups in one give the sum over any rectangle."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.checks import INT_MAX, as_int
from fastcv._core.errors import bad_argument, failure, native
from fastcv._core.images import (
    F64,
    I32,
    STAND_INS,
    U8,
    Array,
    DType,
    as_depth,
    as_image,
    deliver,
    largest_magnitude,
    output,
)
from fastcv._core.jit import Compiled, bind
from fastcv._core.threads import band_count
from fastcv.filters._integral_tilted import fill_tilted
from fastcv.filters._integral_upright import fill_upright

_MOST_CHANNELS = 128  # as in OpenCV
_REGISTERS = 4  # per vector: enough independent work to hide the carry from one vector to the next
_LARGEST_HEAP_BLOCK = 31 << 20  # glibc takes no hint from blocks of 32 MiB
_BYTES_PER_NANOSECOND = 45
_TILTED_SHARE = 0.1  # of the time that threads can share: the writing, not the adding

_bound = cache(bind)  # so that a new image size costs little


@native
def integral(src: Any, sum: Array | None = None, sdepth: int | None = -1) -> Array:
    """Return the table whose element ``[y, x]`` is the sum of ``src[:y, :x]``, channel by channel.

    Parameters
    ----------
    src : ndarray
        An image of any real dtype, with up to 128 channels.
    sum : ndarray, optional
        Filled and returned if it has the result's shape and dtype.
    sdepth : int, optional
        ``CV_32F``, ``CV_64F`` or, for an integer image, ``CV_32S``, ``CV_32U``, ``CV_64S`` or ``CV_64U``,
        which wrap around. The default is int32 for an 8-bit image too small to overflow it, and otherwise
        float64.

    Returns
    -------
    ndarray
        One row and one column larger than `src`.

    Examples
    --------
    >>> integral(np.array([[1, 2], [3, 4]], np.uint8)).tolist()
    [[0, 0, 0], [0, 1, 3], [0, 4, 10]]
    """
    src = _as_source(src)
    plan = _plan(src.shape, src.dtype, as_int(sdepth, "sdepth", default=-1), False)
    table = output(sum, plan.shape, plan.dtype, src)
    plan.fill(src, table, band_count(plan.nanoseconds))
    return deliver(table, sum)


@native
def integral2(
    src: Any,
    sum: Array | None = None,
    sqsum: Array | None = None,
    sdepth: int | None = -1,
    sqdepth: int | None = -1,
) -> tuple[Array, Array]:
    """Return the `integral` of `src` and that of its squares, which together give a rectangle's variance.

    Parameters
    ----------
    src, sum, sdepth
        As for `integral`.
    sqsum : ndarray, optional
        Filled and returned if it has the second result's shape and dtype.
    sqdepth : int, optional
        Any depth that `sdepth` can be. The default is float64.

    Returns
    -------
    sum, sqsum : ndarray
    """
    src = _as_source(src)
    plan = _plan(src.shape, src.dtype, as_int(sdepth, "sdepth", default=-1), False)
    square_plan = _plan(src.shape, src.dtype, as_int(sqdepth, "sqdepth", default=-1), True)
    table = output(sum, plan.shape, plan.dtype, src)
    squares = output(sqsum, plan.shape, square_plan.dtype, src)
    plan.fill(src, table, band_count(plan.nanoseconds))
    square_plan.fill(src, squares, band_count(square_plan.nanoseconds))
    return deliver(table, sum), deliver(squares, sqsum)


@native
def integral3(
    src: Any,
    sum: Array | None = None,
    sqsum: Array | None = None,
    tilted: Array | None = None,
    sdepth: int | None = -1,
    sqdepth: int | None = -1,
) -> tuple[Array, Array, Array]:
    """Return the results of `integral2`, and a table for rectangles turned by 45 degrees.

    Parameters
    ----------
    src, sum, sqsum, sdepth, sqdepth
        As for `integral2`.
    tilted : ndarray, optional
        Filled and returned if it has the third result's shape and dtype, which are the first's.

    Returns
    -------
    sum, sqsum, tilted : ndarray
        ``tilted[y, x]`` is the sum over the right-angled triangle that opens upward from pixel
        ``[y - 1, x - 1]``.
    """
    src = _as_source(src)
    plan = _plan(src.shape, src.dtype, as_int(sdepth, "sdepth", default=-1), False)
    square_plan = _plan(src.shape, src.dtype, as_int(sqdepth, "sqdepth", default=-1), True)
    table = output(sum, plan.shape, plan.dtype, src)
    squares = output(sqsum, plan.shape, square_plan.dtype, src)
    triangles = output(tilted, plan.shape, plan.dtype, src)
    plan.fill(src, table, band_count(plan.nanoseconds))
    square_plan.fill(src, squares, band_count(square_plan.nanoseconds))
    fill_tilted(src, triangles, plan.total, band_count(plan.nanoseconds * _TILTED_SHARE))
    return deliver(table, sum), deliver(squares, sqsum), deliver(triangles, tilted)


class _Plan(NamedTuple):
    """How to make one table. Working that out takes longer than integrating a thumbnail."""

    shape: tuple[int, ...]
    dtype: DType
    total: DType  #: what to add in
    fill: Compiled  #: `fill_upright`, wanting only its last three arguments
    nanoseconds: float


def _as_source(src: Any) -> Array:
    image = as_image(src, "src")
    return image.astype(STAND_INS[image.dtype]) if image.dtype in STAND_INS else image


@lru_cache(maxsize=256)
def _plan(shape: tuple[int, ...], source: DType, depth: int, squared: bool) -> _Plan:
    height, width, channels = (*shape, 1)[:3]
    if channels > _MOST_CHANNELS:
        raise failure(f"src must have at most {_MOST_CHANNELS} channels, but got an array of shape {shape}")
    largest = largest_magnitude(source) ** (2 if squared else 1)
    table_fits, line_fits = largest * height * width <= INT_MAX, largest * max(height, width) <= INT_MAX
    default = I32 if table_fits and source.itemsize == 1 and not squared else F64
    dtype = _table_dtype(depth, "sqdepth" if squared else "sdepth", source, default)
    if squared:
        _keep_heap(3 * (height + 1) * (width + 1) * channels * F64.itemsize)

    total = dtype if dtype.kind != "f" else I32 if table_fits else F64
    # Going across first is exact, and so the same for any bands, only while totals are.
    across_first = line_fits and total.itemsize > I32.itemsize and largest * height * width < 2**53
    line = I32 if across_first else total
    lanes = max(_REGISTERS * simd.BYTES // line.itemsize, 1 << (channels - 1).bit_length())
    return _Plan(
        shape=(height + 1, width + 1, *shape[2:]),
        dtype=dtype,
        total=total,
        fill=_bound(fill_upright, total, line, channels, lanes, squared, across_first),
        nanoseconds=height * width * channels * total.itemsize / _BYTES_PER_NANOSECOND,
    )


def _keep_heap(size: int) -> None:
    """Let glibc keep `size` freed bytes for reuse, by freeing one untouched block as large.

    It keeps twice the largest block that it has seen freed. Three tables freed together can exceed that,
    and faulting their pages in again on every call takes many times as long as filling them.
    """
    np.empty(min(size, _LARGEST_HEAP_BLOCK), U8)


def _table_dtype(depth: int, name: str, source: DType, default: DType) -> DType:
    dtype = as_depth(depth or -1, name, default)  # OpenCV takes zero, which is CV_8U, for the default too
    if dtype.itemsize < I32.itemsize:
        raise bad_argument(name, depth, "-1 or a depth of 32 or 64 bits, such as CV_32S or CV_64F")
    if source.kind == "f" and dtype.kind != "f":
        raise bad_argument(name, depth, "-1, CV_32F or CV_64F for a floating-point image")
    return dtype
