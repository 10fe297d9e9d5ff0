"""Hough voting, and Canny's detector, which feeds it."""

import math
from typing import Any

import numpy as np

from fastcv._core.images import Array
from fastcv.bench.inputs import photo
from fastcv.bench.table import IMAGE_SIZES, THUMBNAIL, Contest, against_opencv, case

_CANNY, _HOUGH = 2.5, 4
_DEGREE = math.pi / 180


def _smooth(size: str) -> Array:
    """Return a photo with only its main outlines left."""
    import cv2

    return cv2.GaussianBlur(photo(size, grey=True), (0, 0), 3)


def _edge_map(size: str, *, dense: bool) -> Array:
    """Return a map in which about a tenth, or a fiftieth, of the pixels are edges."""
    import cv2

    return cv2.Canny(photo(size, grey=True), 100, 200) if dense else cv2.Canny(_smooth(size), 40, 100)


def _canny(image: Array, *thresholds: float, **settings: Any) -> Contest:
    return against_opencv(lambda cv: cv.Canny(image, *thresholds, **settings), image)


def _lines(edges: Array, rho: float, degrees: float, share: float, **settings: Any) -> Contest:
    """A line needs votes from this `share` of the image's height."""
    threshold = int(share * len(edges))
    return against_opencv(lambda cv: cv.HoughLines(edges, rho, degrees * _DEGREE, threshold, **settings))


@case("hough", _HOUGH, default=("vga", "1080p"))
def hough_lines_dense(size: str) -> Contest:
    return _lines(_edge_map(size, dense=True), 1, 1, 1 / 3)


@case("hough", _HOUGH, default=(THUMBNAIL, "1080p"))
def hough_lines_sparse(size: str) -> Contest:
    return _lines(_edge_map(size, dense=False), 1, 1, 1 / 6)


@case("hough", _HOUGH, sizes=IMAGE_SIZES[:3])
def hough_lines_coarse(size: str) -> Contest:
    return _lines(_edge_map(size, dense=True), 4, 6, 1 / 3)


@case("hough", _HOUGH, sizes=("vga", "1080p"), default=("vga",))
def hough_lines_fine(size: str) -> Contest:
    return _lines(_edge_map(size, dense=False), 0.25, 0.25, 1 / 9)


@case("hough", _HOUGH, sizes=("1080p",), default=())
def hough_lines_narrow(size: str) -> Contest:
    return _lines(_edge_map(size, dense=True), 1, 1, 1 / 3, min_theta=85 * _DEGREE, max_theta=95 * _DEGREE)


@case("hough", _HOUGH, sizes=("1080p",), default=())
def hough_lines_scattered(size: str) -> Contest:
    """Points without neighbours, which have to vote one by one."""
    edges = _edge_map(size, dense=True)
    return _lines(edges * (np.random.default_rng(0).random(edges.shape) < 0.1), 1, 1, 1 / 25)


@case("hough", _HOUGH, sizes=("vga", "1080p"), default=())
def hough_lines_weighted(size: str) -> Contest:
    import cv2

    gradient = cv2.morphologyEx(photo(size, grey=True), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    return _lines(gradient * (gradient > 40), 1, 1, 25, use_edgeval=True)


@case("hough", _HOUGH, sizes=("vga",), default=())
def hough_lines_multiscale(size: str) -> Contest:
    edges = _edge_map(size, dense=False)
    edges[-2:, -2:] = 0  # OpenCV fails on a point in the far corner
    return _lines(edges, 1, 1, 1 / 6, srn=3, stn=3)


@case("hough", _CANNY, default=(THUMBNAIL, "1080p", "4k"))
def canny_busy(size: str) -> Contest:
    return _canny(photo(size, grey=True), 50, 150)


@case("hough", _CANNY, default=("vga", "1080p"))
def canny_sparse(size: str) -> Contest:
    return _canny(_smooth(size), 40, 100)


@case("hough", _CANNY, sizes=("1080p",), default=())
def canny_bgr(size: str) -> Contest:
    return _canny(photo(size), 100, 200)


@case("hough", _CANNY, sizes=("1080p",), default=())
def canny_aperture5_l2(size: str) -> Contest:
    return _canny(_smooth(size), 400, 1000, apertureSize=5, L2gradient=True)


@case("hough", _CANNY, sizes=("1080p",), default=())
def canny_aperture7(size: str) -> Contest:
    return _canny(_smooth(size), 8000, 16000, apertureSize=7)


@case("hough", _CANNY, sizes=("1080p",), default=())
def canny_derivatives(size: str) -> Contest:
    import cv2

    dx, dy = cv2.spatialGradient(_smooth(size))
    return against_opencv(lambda cv: cv.Canny(dx, dy, 40, 100), dx, dy)
