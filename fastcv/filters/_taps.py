"""The weights of the standard filters."""

from typing import Any

import numpy as np

from fastcv._constants import CV_32F, CV_64F
from fastcv._core.checks import as_flag, as_float, as_int
from fastcv._core.errors import bad_argument, failure, native
from fastcv._core.images import F32, F64, Array, DType, deliver
from fastcv.filters._plan import MAX_SIZE

MAX_DERIVATIVE_SIZE = 31

# OpenCV's Gaussians when no sigma is given, in 256ths.
_SMALL_GAUSSIANS = {
    1: (256,),
    3: (64, 128, 64),
    5: (16, 64, 96, 64, 16),
    7: (8, 28, 56, 72, 56, 28, 8),
    9: (4, 13, 30, 51, 60, 51, 30, 13, 4),
}


@native
def getGaussianKernel(ksize: int, sigma: float, ktype: int = CV_64F) -> Array:
    """Return a (ksize, 1) Gaussian that sums to one, as ``CV_32F`` or ``CV_64F``.

    A `sigma` of zero or less is derived from the size: ``0.15 * ksize + 0.35``, or a fixed table up to 9.
    As in OpenCV, both middle taps of an even size take the Gaussian's peak value.
    """
    weights = gaussian_taps(as_int(ksize, "ksize", 1, MAX_SIZE), as_float(sigma, "sigma", default=0.0))
    return weights.astype(_as_ktype(ktype, CV_64F))[:, np.newaxis]


@native
def getDerivKernels(
    dx: int,
    dy: int,
    ksize: int,
    kx: Array | None = None,
    ky: Array | None = None,
    normalize: bool = False,
    ktype: int = CV_32F,
) -> tuple[Array, Array]:
    """Return the two columns of taps with which `Sobel` takes a derivative of order (dx, dy).

    `ksize` is odd and at most 31, or ``FILTER_SCHARR``. With `normalize`, the smoothing has unit gain.
    """
    dtype = _as_ktype(ktype, CV_32F)
    along, down = derivative_taps(dx, dy, ksize, as_flag(normalize, "normalize"))
    return deliver(along.astype(dtype)[:, np.newaxis], kx), deliver(down.astype(dtype)[:, np.newaxis], ky)


def gaussian_taps(size: int, sigma: float) -> Array:
    if sigma <= 0 and size in _SMALL_GAUSSIANS:
        return np.array(_SMALL_GAUSSIANS[size]) / 256
    squares = (np.arange(size) - (size - 1) / 2) ** 2
    squares[squares < 1] = 0
    sigma = np.clip(sigma, 1e-100, 1e100) if sigma > 0 else 0.15 * size + 0.35
    weights = np.exp(-squares / (2 * sigma**2))
    return np.asarray(weights / weights.sum())


def derivative_taps(dx: Any, dy: Any, ksize: Any, normalize: bool = False) -> tuple[Array, Array]:
    """Check the arguments of a derivative, and return its taps along and down the image."""
    dx, dy, ksize = as_int(dx, "dx", 0), as_int(dy, "dy", 0), as_int(ksize, "ksize", default=3)
    if dx + dy == 0:
        raise failure("dx or dy must be above zero, but both are 0")
    if ksize <= 0:
        if dx + dy != 1:
            raise bad_argument("(dx, dy)", (dx, dy), "(1, 0) or (0, 1) for a Scharr filter")
        slope, smooth = np.array([-1.0, 0, 1]), np.array([3.0, 10, 3]) / (32 if normalize else 1)
        return (slope, smooth) if dx else (smooth, slope)
    check_derivative_size(ksize)
    return binomial_taps(dx, ksize, "dx", normalize), binomial_taps(dy, ksize, "dy", normalize)


def check_derivative_size(ksize: int) -> None:
    if ksize % 2 == 0 or not 1 <= ksize <= MAX_DERIVATIVE_SIZE:
        raise bad_argument("ksize", ksize, f"odd and from 1 to {MAX_DERIVATIVE_SIZE}")


def binomial_taps(order: int, ksize: int, name: str = "order", normalize: bool = False) -> Array:
    """Return `order` differences and as many two-pixel sums as fill the size. Size 1 means no smoothing."""
    size = 3 if ksize == 1 and order else ksize
    if order >= size:
        raise bad_argument(name, order, f"below {size} when ksize is {ksize}")
    taps = np.ones(1)
    for step in range(size - 1):
        taps = np.convolve(taps, (-1, 1) if step < order else (0.5, 0.5) if normalize else (1, 1))
    return taps + 0.0  # no negative zeros


def _as_ktype(ktype: Any, default: int) -> DType:
    ktype = as_int(ktype, "ktype", default=default)
    if ktype not in (CV_32F, CV_64F):
        raise bad_argument("ktype", ktype, "CV_32F or CV_64F")
    return F32 if ktype == CV_32F else F64
