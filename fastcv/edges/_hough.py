"""Hough's transform for straight lines: each edge pixel votes for every line through it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastcv._core.checks import as_flag, as_float, as_int
from fastcv._core.errors import bad_argument, native
from fastcv._core.images import BOOL, F32, U8, Array, as_image, deliver, output
from fastcv.edges._accumulator import all_votes, strongest_lines
from fastcv.edges._multiscale import LARGEST_COUNT, refined_lines
from fastcv.edges._polar import as_grid, axes

_LONGEST_SIDE = 2**24  # float32 holds every coordinate up to here


@dataclass(frozen=True, eq=False)
class HoughAccumulator:
    """The votes for each line ``x cos(theta) + y sin(theta) = rho``.

    Attributes
    ----------
    votes : (len(theta), len(rho)) int32 array
    rho : float32 array
        The distance at the middle of each column, in pixels.
    theta : float32 array
        The angle of each row, in radians.
    """

    votes: Array
    rho: Array
    theta: Array


@native
def HoughLines(
    image: Any,
    rho: float,
    theta: float,
    threshold: int,
    lines: Array | None = None,
    srn: float | None = 0,
    stn: float | None = 0,
    min_theta: float | None = 0,
    max_theta: float | None = math.pi,
    use_edgeval: bool | None = False,
) -> Array:
    """Find the lines ``x cos(theta) + y sin(theta) = rho`` that pass through many non-zero pixels.

    Parameters
    ----------
    image : (height, width) array
        An edge map, such as `Canny` returns.
    rho, theta : float
        The accumulator's steps, in pixels and radians.
    threshold : int
        A line needs more votes than this.
    lines : array, optional
        Receives the result, if it has the result's shape and dtype.
    srn, stn : float
        Unless both are zero, use OpenCV's multi-scale transform, which divides the steps by these, rounded.
        It counts only up to 255 votes, so longer lines can go missing; smaller steps are a safer way.
    min_theta, max_theta : float
        The range of angles. A last angle half a turn from the first is left out.
    use_edgeval : bool
        Weight each vote by the pixel's value, which must then be uint8 or bool.

    Returns
    -------
    (N, 1, 2) float32 array
        Each line's rho and theta, with the most votes first. N may be zero.

    Raises
    ------
    fastcv.error
        If the accumulator would have over 2**30 cells, or over 2**22 along one axis.

    Examples
    --------
    >>> image = np.zeros((100, 100), np.uint8)
    >>> image[:, 30] = 255
    >>> HoughLines(image, 1, np.pi / 180, 90).tolist()
    [[[30.0, 0.0]]]
    """
    found = _lines(image, rho, theta, threshold, srn, stn, min_theta, max_theta, use_edgeval, 2)
    return _deliver(found.reshape(-1, 1, 2), lines)


@native
def HoughLinesWithAccumulator(
    image: Any,
    rho: float,
    theta: float,
    threshold: int,
    lines: Array | None = None,
    srn: float | None = 0,
    stn: float | None = 0,
    min_theta: float | None = 0,
    max_theta: float | None = math.pi,
    use_edgeval: bool | None = False,
) -> Array:
    """Find lines as `HoughLines` does, and report their votes too.

    Returns
    -------
    (N, 3) float32 array
        Each line's rho, theta and votes.
    """
    return _deliver(
        _lines(image, rho, theta, threshold, srn, stn, min_theta, max_theta, use_edgeval, 3), lines
    )


@native
def hough_accumulator(
    image: Any,
    rho: float = 1,
    theta: float = math.pi / 180,
    *,
    min_theta: float | None = 0,
    max_theta: float | None = math.pi,
    use_edgeval: bool | None = False,
) -> HoughAccumulator:
    """Return the votes whose peaks `HoughLines` reports. The parameters and limits are that function's.

    Examples
    --------
    >>> image = np.zeros((100, 100), np.uint8)
    >>> image[:, 30] = 255
    >>> space = hough_accumulator(image)
    >>> row, column = np.unravel_index(space.votes.argmax(), space.votes.shape)
    >>> print(space.votes[row, column], space.rho[column], space.theta[row])
    100 30.0 0.0
    """
    weighted = as_flag(use_edgeval, "use_edgeval")
    image = _as_edge_map(image, weighted)
    grid = as_grid(image.shape, rho, theta, min_theta, max_theta)
    return HoughAccumulator(all_votes(image, grid, weighted), *axes(grid))


def _lines(
    image: Any,
    rho: Any,
    theta: Any,
    threshold: Any,
    srn: Any,
    stn: Any,
    min_theta: Any,
    max_theta: Any,
    use_edgeval: Any,
    columns: int,
) -> Array:
    weighted = as_flag(use_edgeval, "use_edgeval")
    image = _as_edge_map(image, weighted)
    grid = as_grid(image.shape, rho, theta, min_theta, max_theta)
    threshold = as_int(threshold, "threshold", 0)
    if not (type(srn) is type(stn) is int and srn == stn == 0):
        srn, stn = as_float(srn, "srn", 0, default=0.0), as_float(stn, "stn", 0, default=0.0)
    if srn or stn:
        threshold, weighted = min(threshold, LARGEST_COUNT), False
        srn, stn = as_int(round(srn), "srn"), as_int(round(stn), "stn")
        if (refined := refined_lines(image, grid, threshold, srn, stn)) is not None:
            return np.ascontiguousarray(refined[:, :columns])
    return strongest_lines(image, grid, weighted, threshold, columns)


def _as_edge_map(value: Any, weighted: bool) -> Array:
    image = as_image(value, "image", (U8, BOOL)) if weighted else as_image(value, "image")
    if image.ndim != 2:
        raise bad_argument("image", image, "an edge map with one channel")
    if max(image.shape) > _LONGEST_SIDE:
        raise bad_argument("image", image, f"at most {_LONGEST_SIDE} pixels a side")
    return image if image.dtype == U8 else np.not_equal(image, 0, order="C").view(U8)


def _deliver(found: Array, lines: Any) -> Array:
    if lines is not None:
        output(lines, found.shape, F32)  # for its checks
    return deliver(found, lines)
