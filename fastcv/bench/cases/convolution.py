"""Linear filters against OpenCV."""

from collections.abc import Callable
from typing import Any

import numpy as np

import fastcv
from fastcv import CV_16S, CV_32F, CV_64F
from fastcv._core.images import Array
from fastcv.bench.agreement import Agreement, exactly, within
from fastcv.bench.inputs import photo
from fastcv.bench.table import IMAGE_SIZES, Contest, against_opencv, case

_ROUNDED, _CLOSE = within(levels=1), within(relative=1e-5)
_SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)


def _weights(*shape: int) -> Array:
    """No structure for either library to exploit."""
    weights = np.random.default_rng(0).random(shape)
    return np.asarray(weights / weights.sum(), np.float32)


def _enter(
    name: str, call: Callable[[Any, Array], Array], kinds: str, agree: Agreement = exactly, default: str = ""
) -> None:
    """Enter ``call(cv, image)`` once for each of `kinds`: "grey", "colour", or a dtype of a grey image."""
    for kind in kinds.split():

        def build(size: str, kind: str = kind) -> Contest:
            image = photo(size, grey=kind != "colour")
            if kind in ("uint16", "int16"):
                image = image.astype(kind) * 127
            elif kind.startswith("float"):
                image = image.astype(kind) / 255
            check = _CLOSE if kind.startswith("float") else _ROUNDED if kind == "int16" else agree
            return against_opencv(lambda cv: call(cv, image), image, agree=check)

        build.__name__ = f"{name}_{kind}"
        in_default = [size for size in IMAGE_SIZES if f"{kind}-{size}" in default.split()]
        case("convolution", 2, default=in_default)(build)


def _filter_with(weights: Array) -> Callable[[Any, Array], Array]:
    return lambda cv, image: cv.filter2D(image, -1, weights)


_ALL = "grey colour uint16 int16 float32 float64"
_TAPS = _weights(7)

_enter("gaussian_3", lambda cv, a: cv.GaussianBlur(a, (3, 3), 0), "grey colour float32", default="grey-1080p")
_enter(
    "gaussian_5",
    lambda cv, a: cv.GaussianBlur(a, (5, 5), 0),
    _ALL,
    default="colour-64x64 colour-vga colour-1080p colour-4k",
)
_enter(
    "gaussian_7",
    lambda cv, a: cv.GaussianBlur(a, (7, 7), 1.5),
    "grey uint16 float32",
    default="float32-1080p",
)
_enter("gaussian_19", lambda cv, a: cv.GaussianBlur(a, (19, 19), 3), "colour float32", default="colour-1080p")
_enter("blur_3", lambda cv, a: cv.blur(a, (3, 3)), "grey colour float32", default="colour-1080p")
_enter("blur_7", lambda cv, a: cv.blur(a, (7, 7)), "grey float32", default="float32-1080p")
_enter("blur_31", lambda cv, a: cv.blur(a, (31, 31)), "colour float32", default="colour-1080p")
_enter("sobel_to_int16", lambda cv, a: cv.Sobel(a, CV_16S, 1, 0), "grey", default="grey-vga grey-1080p")
_enter("sobel_to_float32", lambda cv, a: cv.Sobel(a, CV_32F, 0, 1), "grey float32")
_enter("sobel_5_to_float64", lambda cv, a: cv.Sobel(a, CV_64F, 1, 0, ksize=5), "grey")
_enter("scharr", lambda cv, a: cv.Scharr(a, CV_32F, 1, 0), "grey", default="grey-1080p")
_enter("laplacian", lambda cv, a: cv.Laplacian(a, CV_32F), "grey float32", default="grey-1080p")
_enter(
    "separable_7",
    lambda cv, a: cv.sepFilter2D(a, -1, _TAPS, _TAPS),
    "colour float32",
    _ROUNDED,
    "colour-1080p",
)
_enter("filter2d_sharpen", _filter_with(_SHARPEN), "colour")
_enter("filter2d_3", _filter_with(_weights(3, 3)), "grey float32", _ROUNDED)
_enter(
    "filter2d_5",
    _filter_with(_weights(5, 5)),
    "colour float32 float64",
    _ROUNDED,
    "colour-1080p float32-1080p",
)
_enter("filter2d_11", _filter_with(_weights(11, 11)), "grey float32", _ROUNDED, "grey-1080p")
_enter("filter2d_31", _filter_with(_weights(31, 31)), "grey colour float32", _ROUNDED, "grey-1080p")
_enter("filter2d_101", _filter_with(_weights(101, 101)), "grey float32", _ROUNDED)


def _gaussian_taps(sigma: float) -> tuple[Array, Array, Array]:
    """A Gaussian and its first two derivatives, as an OpenCV user would write them."""
    x = np.arange(-round(4 * sigma), round(4 * sigma) + 1, dtype=np.float32)
    smooth = np.exp(-(x**2) / (2 * sigma**2))
    smooth /= smooth.sum()
    return smooth, smooth * x / sigma**2, smooth * (x**2 - sigma**2) / sigma**4


@case("convolution", 2, default=())
def gaussian_derivative_grey(size: str) -> Contest:
    import cv2

    image, (smooth, slope, _) = photo(size, grey=True), _gaussian_taps(2)
    peers = {"OpenCV": lambda: cv2.sepFilter2D(image, CV_32F, slope, smooth)}
    return Contest(
        lambda: fastcv.filters.gaussian_derivative(image, 2, dx=1), peers, within(relative=0.01), [image]
    )


@case("convolution", 2)
def laplacian_of_gaussian_grey(size: str) -> Contest:
    import cv2

    image, (smooth, _, curve) = photo(size, grey=True), _gaussian_taps(2)

    def two_filters() -> Array:
        total = cv2.sepFilter2D(image, CV_32F, curve, smooth)
        return np.asarray(cv2.add(total, cv2.sepFilter2D(image, CV_32F, smooth, curve), total))

    ours = fastcv.filters.laplacian_of_gaussian
    return Contest(lambda: ours(image, 2), {"OpenCV": two_filters}, within(relative=0.01), [image])
