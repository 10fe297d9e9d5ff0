"""Derivatives by small integer filters."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcv._constants import BORDER_DEFAULT, FILTER_SCHARR
from fastcv._core.borders import as_border
from fastcv._core.checks import as_float, as_int
from fastcv._core.errors import native
from fastcv._core.images import Array, DType, as_image
from fastcv.filters._linear import terms_plan, weights_plan
from fastcv.filters._plan import Plan, pixels_of, remembered, window_of
from fastcv.filters._taps import binomial_taps, check_derivative_size, derivative_taps

_LAPLACIANS = {1: ((0, 1, 0), (1, -4, 1), (0, 1, 0)), 3: ((2, 0, 2), (0, -8, 0), (2, 0, 2))}


@native
def Sobel(
    src: ArrayLike,
    ddepth: int,
    dx: int,
    dy: int,
    dst: Array | None = None,
    ksize: int = 3,
    scale: float = 1,
    delta: float = 0,
    borderType: int = BORDER_DEFAULT,
) -> Array:
    """Return a derivative of order (dx, dy), smoothed by binomial weights, times `scale` plus `delta`.

    `ksize` is odd and at most 31; 1 means no smoothing, and ``FILTER_SCHARR`` gives `Scharr`. Choose a
    signed `ddepth` for an unsigned image, or negative slopes saturate to zero. See also `filter2D`.
    """
    image = as_image(src, "src")
    return _sobel_plan(image.dtype, image.shape[2:], ddepth, dx, dy, ksize, scale, delta, borderType).apply(
        image, dst
    )


@native
def Scharr(
    src: ArrayLike,
    ddepth: int,
    dx: int,
    dy: int,
    dst: Array | None = None,
    scale: float = 1,
    delta: float = 0,
    borderType: int = BORDER_DEFAULT,
) -> Array:
    """Return a first derivative smoothed by (3, 10, 3), which is more nearly isotropic than `Sobel`'s."""
    image = as_image(src, "src")
    return _sobel_plan(
        image.dtype, image.shape[2:], ddepth, dx, dy, FILTER_SCHARR, scale, delta, borderType
    ).apply(image, dst)


@native
def Laplacian(
    src: ArrayLike,
    ddepth: int,
    dst: Array | None = None,
    ksize: int = 1,
    scale: float = 1,
    delta: float = 0,
    borderType: int = BORDER_DEFAULT,
) -> Array:
    """Return the sum of `Sobel`'s second derivatives in x and y; `ksize` 1 is the five-point stencil."""
    image = as_image(src, "src")
    return _laplacian_plan(image.dtype, image.shape[2:], ddepth, ksize, scale, delta, borderType).apply(
        image, dst
    )


def _scale_and_delta(scale: Any, delta: Any) -> tuple[float, float]:
    return as_float(scale, "scale", default=1.0), as_float(delta, "delta", default=0.0)


@remembered
def _sobel_plan(
    dtype: DType,
    channels: Any,
    ddepth: Any,
    dx: Any,
    dy: Any,
    ksize: Any,
    scale: Any,
    delta: Any,
    border: Any,
) -> Plan:
    row, column = derivative_taps(dx, dy, ksize)
    window = window_of(len(row), len(column), None, as_border(border))
    taps = column[np.newaxis], row[np.newaxis]
    return terms_plan(
        pixels_of(dtype, channels, ddepth), window, *taps, *_scale_and_delta(scale, delta), standard=True
    )


@remembered
def _laplacian_plan(
    dtype: DType, channels: Any, ddepth: Any, ksize: Any, scale: Any, delta: Any, border: Any
) -> Plan:
    ksize = as_int(ksize, "ksize", default=1)
    check_derivative_size(ksize)
    pixels, window = (
        pixels_of(dtype, channels, ddepth),
        window_of(max(ksize, 3), max(ksize, 3), None, as_border(border)),
    )
    if ksize in _LAPLACIANS:
        return weights_plan(
            pixels, window, np.array(_LAPLACIANS[ksize]), *_scale_and_delta(scale, delta), standard=True
        )
    taps = np.stack([binomial_taps(0, ksize), binomial_taps(2, ksize)])
    return terms_plan(pixels, window, taps, taps[::-1], *_scale_and_delta(scale, delta), standard=True)
