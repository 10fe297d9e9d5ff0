"""Sums and means over a rectangular window."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcv._constants import BORDER_DEFAULT
from fastcv._core.borders import as_border
from fastcv._core.checks import as_flag, as_pair
from fastcv._core.errors import native
from fastcv._core.images import F64, I16, I32, I64, U16, Array, DType, as_image, largest_magnitude
from fastcv.filters import _finish, _stencil
from fastcv.filters._block_sums import block_sums_plan
from fastcv.filters._plan import MAX_SIZE, Pixels, Plan, Window, as_anchor, pixels_of, remembered, window_of
from fastcv.filters._running_sums import running_sums_plan
from fastcv.filters._separable import separable_plan

_LARGEST_SUMMED_DIRECTLY = 22  # width plus height, for floats
_MOST_CHANNELS_PER_PREFIX_SUM = 16


@native
def boxFilter(
    src: ArrayLike,
    ddepth: int,
    ksize: Any,
    dst: Array | None = None,
    anchor: Any = (-1, -1),
    normalize: bool = True,
    borderType: int = BORDER_DEFAULT,
) -> Array:
    """Return the mean, or without `normalize` the sum, of each ``ksize = (width, height)`` window.

    The time hardly depends on the window's size. The other parameters are those of `filter2D`.
    """
    image = as_image(src, "src")
    sizes = as_pair(ksize, "ksize", 1, MAX_SIZE) + as_anchor(anchor)
    return _box_plan(image.dtype, image.shape[2:], ddepth, sizes, normalize, borderType).apply(image, dst)


@native
def blur(
    src: ArrayLike,
    ksize: Any,
    dst: Array | None = None,
    anchor: Any = (-1, -1),
    borderType: int = BORDER_DEFAULT,
) -> Array:
    """Return the mean of each ``ksize = (width, height)`` window, in the image's dtype. See `boxFilter`."""
    image = as_image(src, "src")
    sizes = as_pair(ksize, "ksize", 1, MAX_SIZE) + as_anchor(anchor)
    return _box_plan(image.dtype, image.shape[2:], -1, sizes, True, borderType).apply(image, dst)


@remembered
def _box_plan(
    dtype: DType, channels: tuple[int, ...], ddepth: Any, sizes: Any, normalize: Any, border: Any
) -> Plan:
    pixels, window = (
        pixels_of(dtype, channels, ddepth),
        window_of(sizes[0], sizes[1], sizes[2:], as_border(border)),
    )
    divisor = window.width * window.height if as_flag(normalize, "normalize", True) else 1
    if pixels.source.kind != "f" and (sums := _integer_sums(pixels.source, window)):
        finish = _integer_finish(pixels, divisor, *sums)
        if _stencil.suits(pixels, window, sums[0]):
            return _direct_plan(pixels, window, 1, sums[0], finish)
        if pixels.channels <= _MOST_CHANNELS_PER_PREFIX_SUM:
            return running_sums_plan(pixels, window, sums[0], finish)
    return _float_plan(pixels, window, divisor)


def _integer_sums(source: DType, window: Window) -> tuple[DType, int] | None:
    """Return the narrowest dtype that holds a window's sum, and a bound on that sum."""
    limits, area = np.iinfo(source), window.width * window.height
    for dtype in (U16, I16, I32, I64):
        if np.iinfo(dtype).min <= limits.min * area and limits.max * area <= np.iinfo(dtype).max:
            return dtype, int(largest_magnitude(source)) * area
    return None


def _integer_finish(pixels: Pixels, divisor: int, dtype: DType, largest: int) -> _finish.Finish:
    if divisor == 1:
        return _finish.UNCHANGED
    if pixels.out.kind != "f" and (exact := _finish.rounded_quotient(divisor, dtype, largest)):
        return exact
    return _finish.float_quotient(divisor, _finish.float_for(pixels.out) if largest <= 2**24 else F64)


def _float_plan(pixels: Pixels, window: Window, divisor: int) -> Plan:
    dtype = _finish.float_for(pixels.source, pixels.out) if pixels.source.kind == "f" else F64
    weight = 0.5 ** (divisor - 1).bit_length()  # exact, and keeps a sum of huge values from overflowing
    finish = _finish.float_quotient(divisor * weight, dtype) if divisor > 1 else _finish.UNCHANGED
    planner = _direct_plan if window.width + window.height <= _LARGEST_SUMMED_DIRECTLY else block_sums_plan
    return planner(pixels, window, weight, dtype, finish)


def _direct_plan(pixels: Pixels, window: Window, weight: float, dtype: DType, finish: _finish.Finish) -> Plan:
    columns, rows = np.full(window.height, weight, dtype), np.ones(window.width, dtype)
    return separable_plan(pixels, window, columns, rows, finish, standard=True)
