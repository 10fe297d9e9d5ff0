"""Gaussian smoothing.

OpenCV defines it in fixed point for unsigned images: taps are rounded to the image's own number of bits,
both passes are exact, and the result is rounded half up once. Any exact arithmetic gives the same bits.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcv import _simd as simd
from fastcv._constants import ALGO_HINT_APPROX, ALGO_HINT_DEFAULT, BORDER_DEFAULT
from fastcv._core.borders import as_border
from fastcv._core.checks import as_float, as_int, as_pair
from fastcv._core.errors import bad_argument, native
from fastcv._core.images import F64, I16, U8, U16, U32, Array, DType, as_image
from fastcv._core.jit import Const, inline
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector
from fastcv.filters import _finish
from fastcv.filters._linear import terms_plan
from fastcv.filters._plan import MAX_SIZE, REGISTERS, Pixels, Plan, Window, pixels_of, remembered, window_of
from fastcv.filters._separable import separable_plan, two_pass_plan
from fastcv.filters._taps import gaussian_taps

_BIAS = -32768  # makes uint16 column sums fit the signed multiply-add


@native
def GaussianBlur(
    src: ArrayLike,
    ksize: Any,
    sigmaX: float,
    dst: Array | None = None,
    sigmaY: float = 0,
    borderType: int = BORDER_DEFAULT,
    hint: int = ALGO_HINT_DEFAULT,
) -> Array:
    """Smooth an image with a Gaussian. uint8 and uint16 results are OpenCV's bit for bit.

    Parameters
    ----------
    src : array, shape (H, W) or (H, W, C)
    ksize : (width, height)
        Odd sizes. Zero takes the size from sigma: 3 sigma each way for uint8, and otherwise 4.
    sigmaX, sigmaY : float
        Standard deviations. Zero for `sigmaY` means `sigmaX`; zero for both takes them from `ksize`.
    dst, borderType
        As in `filter2D`.
    hint : int
        Accepted for compatibility: the result is always the accurate one.
    """
    image = as_image(src, "src")
    sizes = (0, 0) if ksize is None else as_pair(ksize, "ksize")
    return _gaussian_plan(image.dtype, image.shape[2:], sizes, sigmaX, sigmaY, borderType, hint).apply(
        image, dst
    )


@remembered
def _gaussian_plan(
    dtype: DType, channels: Any, ksize: tuple[int, int], sigma_x: Any, sigma_y: Any, border: Any, hint: Any
) -> Plan:
    as_int(hint, "hint", ALGO_HINT_DEFAULT, ALGO_HINT_APPROX, ALGO_HINT_DEFAULT)
    pixels, border = pixels_of(dtype, channels), as_border(border)
    sigma_x, sigma_y = as_float(sigma_x, "sigmaX", default=0.0), as_float(sigma_y, "sigmaY", default=0.0)
    sigmas = sigma_x, (sigma_y if sigma_y > 0 else sigma_x)
    row, column = (
        _taps(size, sigma, ksize, pixels.source) for size, sigma in zip(ksize, sigmas, strict=True)
    )
    standard = max(sigmas) <= 0
    if pixels.source in (U8, U16):
        return _fixed_point_plan(pixels, border, column, row, standard)
    window = window_of(len(row), len(column), None, border)
    return terms_plan(pixels, window, column[np.newaxis], row[np.newaxis], 1, 0, standard)


def _taps(size: int, sigma: float, ksize: tuple[int, int], dtype: DType) -> Array:
    if size <= 0 < sigma:
        reach = 3 if dtype == U8 else 4
        if 2 * reach * sigma + 1 > MAX_SIZE:
            raise bad_argument("sigma", sigma, f"small enough for a kernel of at most {MAX_SIZE} taps")
        size = round(2 * reach * sigma + 1) | 1
    if not 0 < size <= MAX_SIZE or size % 2 == 0:
        raise bad_argument("ksize", ksize, f"odd and from 1 to {MAX_SIZE}, or 0 with a sigma above zero")
    return gaussian_taps(size, sigma)


def _in_fixed_point(taps: Array, one: int) -> Array:
    """Round from the ends inward, passing each error on; the middle makes the sum `one`. Zero ends go."""
    half: list[int] = []
    error = 0.0
    for tap in (taps[: len(taps) // 2] * one).tolist():
        rounded = round(tap + error)
        error += tap - rounded
        if rounded or half:
            half.append(rounded)
    return np.array([*half, one - 2 * sum(half), *half[::-1]])


def _fixed_point_plan(pixels: Pixels, border: int, column: Array, row: Array, standard: bool) -> Plan:
    one = 2 ** (8 * pixels.source.itemsize)
    column, row = _in_fixed_point(column, one), _in_fixed_point(row, one)
    window = window_of(len(row), len(column), None, border)
    if plan := _narrow_plan(
        pixels, window, column // np.gcd.reduce(column), row // np.gcd.reduce(row), standard
    ):
        return plan
    if pixels.source == U16:
        return separable_plan(pixels, window, column.astype(U32), row / F64.type(one * one), _finish.HALF_UP)
    pairs = np.outer(row, (1, 0, 0, 1)).astype(I16).ravel()
    return two_pass_plan(
        pixels, window, column.astype(I16), pairs, _finish.UNCHANGED, _across_in_32_bits, _BIAS
    )


def _narrow_plan(pixels: Pixels, window: Window, column: Array, row: Array, standard: bool) -> Plan | None:
    """Taps with small denominators let both passes stay within twice the image's width."""
    dtype, gain = (U16 if pixels.source == U8 else U32), int(column.sum() * row.sum())
    finish = _finish.rounded_quotient(gain, dtype, gain * np.iinfo(pixels.source).max)
    if finish is None:
        return None
    return separable_plan(pixels, window, column.astype(dtype), row.astype(dtype), finish, standard)


@inline
def _across_in_32_bits(sums: Rows, taps: Span, terms: Const, step: int, x: int, lanes: Const) -> Vector:
    """Sum even and odd lanes apart, with tap pairs (t, 0) and (0, t), so that no lane has to move."""
    even = odd = simd.splat(32768 - 256 * _BIAS, np.int32, simd.lanes(np.int32, REGISTERS))
    for j in range(len(taps) // 4):
        values = simd.load(sums[0], x + j * step, lanes)
        even += simd.dot_pairs(values, simd.tile(simd.load(taps, 4 * j, 2), lanes))
        odd += simd.dot_pairs(values, simd.tile(simd.load(taps, 4 * j + 2, 2), lanes))
    return simd.bitcast((even >> 16) | (odd & -65536), np.uint16)
