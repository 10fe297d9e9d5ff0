"""Canny's edge detector: `_ridges` finds the candidates, and `_hysteresis` links them."""

import math
from typing import Any, overload

import numpy as np

from fastcv._core.checks import as_flag, as_float, as_int
from fastcv._core.errors import bad_argument, describe, failure, native
from fastcv._core.images import I16, U8, U16, U32, Array, as_image, deliver, output
from fastcv._core.threads import band_count
from fastcv.edges._gradient import stage_given, stage_sobel
from fastcv.edges._hysteresis import link_edges, new_bitmaps
from fastcv.edges._ridges import l1_norm, mark_ridges, squared_norm

_APERTURE_7_SCALE = 16
_LARGEST_L1, _LARGEST_L2 = 65535, 32767  # thresholds are clipped to these; the second is OpenCV's

# Nanoseconds on one thread
_RIDGES_PER_VALUE, _LINK_PER_PIXEL = 0.15, 0.1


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
    given = "dy" in kwargs or (len(args) > 1 and _is_image(args[1]))
    return (_from_derivatives if given else _from_image)(*args, **kwargs)


def _is_image(value: Any) -> bool:
    return (
        not isinstance(value, int | float)
        and value is not None
        and (np.ndim(value) > 0 or hasattr(value, "get"))
    )


def _from_image(
    image: Any,
    threshold1: Any,
    threshold2: Any,
    edges: Any = None,
    apertureSize: Any = 3,
    L2gradient: Any = False,
) -> Array:
    image = as_image(image, "image", (U8,))
    aperture = as_int(apertureSize, "apertureSize", default=3)
    if aperture not in (3, 5, 7):
        raise bad_argument("apertureSize", apertureSize, "3, 5 or 7")
    return _detect(image, image, stage_sobel, aperture // 2, threshold1, threshold2, edges, L2gradient)


def _from_derivatives(
    dx: Any, dy: Any, threshold1: Any, threshold2: Any, edges: Any = None, L2gradient: Any = False
) -> Array:
    dx, dy = as_image(dx, "dx", (I16,)), as_image(dy, "dy", (I16,))
    if dx.shape != dy.shape:
        raise failure(f"dx and dy must have one shape, but got {describe(dx)} and {describe(dy)}")
    return _detect(dx, dy, stage_given, 0, threshold1, threshold2, edges, L2gradient)


def _detect(
    first: Array,
    second: Array,
    stage: Any,
    radius: int,
    threshold1: Any,
    threshold2: Any,
    edges: Any,
    l2: Any,
) -> Array:
    l2 = as_flag(l2, "L2gradient")
    scale = _APERTURE_7_SCALE if radius == 3 else 1
    low, high = _as_level(threshold1, "threshold1", scale, l2), _as_level(threshold2, "threshold2", scale, l2)
    if low > high:
        low, high = high, low
    height, width = shape = first.shape[:2]
    out = output(edges, shape, U8)  # it may be an input: all reading ends before the writing begins
    bitmaps = new_bitmaps(height, width)
    norm, strength = (squared_norm, U32) if l2 else (l1_norm, U16)
    bands = band_count(first.size * _RIDGES_PER_VALUE)
    mark_ridges(first, second, low, high, bitmaps, stage, radius, norm, strength, bands)
    link_edges(bitmaps, out, band_count(out.size * _LINK_PER_PIXEL))
    return deliver(out, edges)


def _as_level(threshold: Any, name: str, scale: int, l2: bool) -> int:
    """Return the integer that the kernel's measure of strength must exceed."""
    infinite = isinstance(threshold, float | np.floating) and math.isinf(threshold)
    level = (float(threshold) if infinite else as_float(threshold, name)) / scale
    if level <= 0:
        return 0
    return int(min(level, _LARGEST_L2) ** 2 if l2 else min(level, _LARGEST_L1))
