"""Derivatives of an image smoothed at a chosen scale."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcv._constants import BORDER_DEFAULT, CV_32F, CV_64F
from fastcv._core.borders import as_border
from fastcv._core.checks import as_flag, as_int, as_positive
from fastcv._core.errors import bad_argument, native
from fastcv._core.images import F64, Array, DType, as_image
from fastcv.filters._finish import float_for
from fastcv.filters._linear import terms_plan
from fastcv.filters._plan import MAX_SIZE, Plan, pixels_of, remembered, window_of
from fastcv.filters._taps import gaussian_taps

MAX_ORDER = 4
_SHARPEST = 0.2  # below this sigma the taps are plain finite differences to float precision


@native
def gaussian_derivative(
    image: ArrayLike,
    sigma: float,
    dx: int = 0,
    dy: int = 0,
    *,
    normalize: bool = False,
    border: int = BORDER_DEFAULT,
    dst: Array | None = None,
) -> Array:
    """Return a derivative of the image smoothed by a Gaussian, in levels per pixel.

    The taps are exact on polynomials of the derivative's order: a flat region gives zero, and a ramp its
    slope, at any sigma.

    Parameters
    ----------
    image : array, shape (H, W) or (H, W, C)
    sigma : float
        The Gaussian's standard deviation in pixels.
    dx, dy : int
        Orders of the derivative to the right and downward, from 0 to 4.
    normalize : bool
        Multiply by ``sigma ** (dx + dy)``, so that responses at different scales can be compared.
    border : int
        A ``BORDER_*`` mode.
    dst : array, optional
        Filled and returned if it has the result's shape and dtype.

    Returns
    -------
    array
        The image's shape, as float32, or as float64 if its values need that.
    """
    src = as_image(image, "image")
    orders = ((as_int(dx, "dx", 0, MAX_ORDER), as_int(dy, "dy", 0, MAX_ORDER)),)
    return _plan(src.dtype, src.shape[2:], sigma, orders, normalize, border).apply(src, dst)


@native
def laplacian_of_gaussian(
    image: ArrayLike,
    sigma: float,
    *,
    normalize: bool = False,
    border: int = BORDER_DEFAULT,
    dst: Array | None = None,
) -> Array:
    """Return the sum of the second derivatives in x and y of the image smoothed by a Gaussian.

    It is negative at the centre of a bright blob. With `normalize`, a disc of radius r responds most at
    ``sigma = r / sqrt(2)``. The parameters and the result are those of `gaussian_derivative`.
    """
    src = as_image(image, "image")
    return _plan(src.dtype, src.shape[2:], sigma, ((2, 0), (0, 2)), normalize, border).apply(src, dst)


@remembered
def _plan(
    dtype: DType, channels: Any, sigma: Any, orders: tuple[tuple[int, int], ...], normalize: Any, border: Any
) -> Plan:
    """Plan the sum of the derivatives with these (dx, dy) orders."""
    sigma, highest = as_positive(sigma, "sigma"), max(map(max, orders))
    if 8 * sigma + 2 > MAX_SIZE:
        raise bad_argument("sigma", sigma, f"small enough for a kernel of at most {MAX_SIZE} taps")
    size = 2 * max(round(4 * sigma), (highest + 1) // 2) + 1
    rows, columns = (
        np.stack([_derivative_taps(size, sigma, each) for each in axis]) for axis in zip(*orders, strict=True)
    )
    scale = sigma ** sum(orders[0]) if as_flag(normalize, "normalize") else 1
    pixels = pixels_of(dtype, channels, CV_64F if float_for(dtype) == F64 else CV_32F)
    return terms_plan(
        pixels, window_of(size, size, None, as_border(border, "border")), columns, rows, scale, 0
    )


def _derivative_taps(size: int, sigma: float, order: int) -> Array:
    """Return the sampled Gaussian times the polynomial that is orthogonal, under it, to all lower degrees.

    That is the discrete counterpart of the Hermite polynomial in the Gaussian's own derivative.
    """
    weights, x = gaussian_taps(size, max(sigma, _SHARPEST * max(order - 1, 1))), np.arange(size) - size // 2
    lower, polynomial, lower_norm = np.zeros(size), np.ones(size), 1.0
    for _ in range(order):
        norm = float(weights @ polynomial**2)
        lower, polynomial, lower_norm = polynomial, x * polynomial - norm / lower_norm * lower, norm
    return np.asarray(weights * polynomial * math.factorial(order) / (weights @ polynomial**2))
