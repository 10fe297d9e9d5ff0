"""Canny's edge detector: `_ridges` finds the candidates, and `_hysteresis` links them."""

import math
from functools import cache
from typing import Any, overload

import numpy as np

from fastcv._core.bands import for_bands, scratch_rows
from fastcv._core.checks import INT_MAX, as_flag, as_float, as_int
from fastcv._core.errors import bad_argument, describe, failure, native
from fastcv._core.images import I16, U8, U16, U32, Array, as_image, deliver, output
from fastcv._core.jit import Compiled, Const, bind, inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows
from fastcv.edges._gradient import MARGIN, Staging, stage_given, stage_sobel
from fastcv.edges._hysteresis import WORD, Bitmaps, as_bitmaps, link_band, link_seams, new_words
from fastcv.edges._ridges import Gradients, mark_ridges

_BYTES, _SHORTS = (U8,), (I16,)
_APERTURE_7_SCALE = 16
_STRONGEST = 65535  # no gradient exceeds this, in either norm

_STAGGER = 160  # keeps the rows of common widths from lying whole pages apart, where they share cache sets
_PER_VALUE = 0.3  # nanoseconds on one thread


@overload
def Canny(
    image: Any,
    threshold1: float,
    threshold2: float,
    edges: Array | None = None,
    apertureSize: int | None = 3,
    L2gradient: bool | None = False,
) -> Array: ...
@overload
def Canny(
    dx: Any,
    dy: Any,
    threshold1: float,
    threshold2: float,
    edges: Array | None = None,
    L2gradient: bool | None = False,
) -> Array: ...
@native
def Canny(*args: Any, **kwargs: Any) -> Array:
    """Find edges with Canny's detector, in an image or from its derivatives.

    ``Canny(image, threshold1, threshold2, edges=None, apertureSize=3, L2gradient=False)``

    ``Canny(dx, dy, threshold1, threshold2, edges=None, L2gradient=False)``

    Parameters
    ----------
    image : uint8 array
        With several channels, each pixel uses the one with the strongest gradient.
    dx, dy : int16 arrays of one shape
        Derivatives to use in place of Sobel's.
    threshold1, threshold2 : float
        In either order. An edge starts where the gradient exceeds the larger one, and continues while it
        exceeds the smaller.
    edges : array, optional
        Receives the result, if it has the result's shape and dtype.
    apertureSize : {3, 5, 7}
        The size of Sobel's operator.
    L2gradient : bool
        Measure the gradient as ``hypot(dx, dy)`` rather than ``|dx| + |dy|``.

    Returns
    -------
    (height, width) uint8 array
        255 on edges and 0 elsewhere.

    Examples
    --------
    >>> step = np.repeat(np.uint8([[0, 0, 0, 200, 200, 200]]), 2, axis=0)
    >>> Canny(step, 50, 150).tolist()
    [[0, 0, 255, 0, 0, 0], [0, 0, 255, 0, 0, 0]]
    """
    given = _is_array(args[1]) if len(args) > 1 and type(args[1]) not in (int, float) else "dy" in kwargs
    return (_from_derivatives if given else _from_image)(*args, **kwargs)


def _is_array(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0 or type(value).__name__ == "UMat"


def _from_image(
    image: Any,
    threshold1: Any,
    threshold2: Any,
    edges: Any = None,
    apertureSize: Any = 3,
    L2gradient: Any = False,
) -> Array:
    image = as_image(image, "image", _BYTES)
    aperture = as_int(apertureSize, "apertureSize", default=3)
    if aperture not in (3, 5, 7):
        raise bad_argument("apertureSize", apertureSize, "3, 5 or 7")
    return _detect(image, image, aperture // 2, threshold1, threshold2, edges, L2gradient)


def _from_derivatives(
    dx: Any, dy: Any, threshold1: Any, threshold2: Any, edges: Any = None, L2gradient: Any = False
) -> Array:
    dx, dy = as_image(dx, "dx", _SHORTS), as_image(dy, "dy", _SHORTS)
    if dx.shape != dy.shape:
        raise failure(f"dx and dy must have one shape, but got {describe(dx)} and {describe(dy)}")
    return _detect(dx, dy, 0, threshold1, threshold2, edges, L2gradient)


def _detect(
    first: Array, second: Array, radius: int, threshold1: Any, threshold2: Any, edges: Any, l2: Any
) -> Array:
    """A `radius` of zero means that `first` and `second` are the derivatives."""
    l2 = l2 is not False and as_flag(l2, "L2gradient")
    one, other = _as_threshold(threshold1, "threshold1"), _as_threshold(threshold2, "threshold2")
    height, width = shape = first.shape[:2]
    out = output(edges, shape, U8, first, second)
    bands = band_count(first.size * _PER_VALUE)
    _detector(radius, l2)(first, second, one, other, new_words(height, width), out, bands)
    return deliver(out, edges)


def _as_threshold(value: Any, name: str) -> float:
    if type(value) is int and abs(value) <= INT_MAX:
        return float(value)
    infinite = isinstance(value, float | np.floating) and math.isinf(value)
    return float(value) if infinite else as_float(value, name)


@cache
def _detector(radius: int, l2: bool) -> Compiled:
    return bind(_canny, stage_sobel if radius else stage_given, radius, l2, U32 if l2 else U16)


@inline
def _level(threshold: float, radius: int, l2: bool, image: Rows) -> int:
    """Return the integer that the strength of a gradient must exceed."""
    level = min(max(threshold, 0) / (_APERTURE_7_SCALE if radius == 3 else 1), _STRONGEST)
    if image.channels == 1 and radius < 3 and min(image.height, image.width) > 3:
        # Here OpenCV on one thread calls Intel's IPP, which takes its thresholds as float32.
        rounded = np.float32(level)
        return int(rounded * rounded if l2 else rounded)
    return int(level * level if l2 else level)


@inline
def _canny_band(
    sources: tuple[Rows, Rows],
    stage: Const,
    radius: Const,
    l2: Const,
    levels: tuple[int, int],
    bitmaps: Bitmaps,
    out: Rows,
    planes: Rows,
    shorts: Rows,
    strengths: Rows,
    start: int,
    stop: int,
) -> None:
    staging, ring = Staging(planes, shorts[0], shorts[1]), Gradients(shorts[2:4], shorts[4:6], strengths)
    mark_ridges(sources, stage, radius, l2, levels, staging, ring, bitmaps, start, stop)
    link_band(bitmaps, out, start, stop)


@kernel
def _canny(
    stage: Const,
    radius: Const,
    l2: Const,
    strength: np.dtype,
    first: Rows,
    second: Rows,
    threshold1: float,
    threshold2: float,
    words: Rows,
    out: Rows,
    bands: int,
) -> None:
    levels = _level(threshold1, radius, l2, first), _level(threshold2, radius, l2, first)
    bitmaps = as_bitmaps(words)
    size = out.width + 2 * MARGIN + WORD + _STAGGER
    planes = scratch_rows(np.uint8, (2 * radius + 1) * first.channels, size)
    shorts, strengths = scratch_rows(np.int16, 6, size), scratch_rows(strength, 3, size)
    arguments = (first, second), stage, radius, l2, levels, bitmaps, out, planes, shorts, strengths
    for_bands(_canny_band, arguments, out.height, bands)
    link_seams(bitmaps, out)
