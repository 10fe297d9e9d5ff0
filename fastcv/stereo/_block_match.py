"""Block matching with a choice of cost, for any pair of images."""

from typing import Any, Literal

import numpy as np

from fastcv._core.checks import as_choice, as_flag, as_float, as_int
from fastcv._core.errors import native
from fastcv._core.images import F32, Array
from fastcv.stereo._costs import Cost
from fastcv.stereo._features import features
from fastcv.stereo._pairs import as_stereo_pair, as_window
from fastcv.stereo._search import Region, Search, find_matches
from fastcv.stereo._subpixel import NO_FIT, RealMap, drop_unconfirmed, record_real

_COSTS = ("ssd", "sad", "ncc", "census")
_MOST_DISPARITIES = 16384


@native
def block_match(
    left: Any,
    right: Any,
    num_disparities: int,
    *,
    block_size: int = 9,
    cost: Literal["ssd", "sad", "ncc", "census"] = "ssd",
    min_disparity: int = 0,
    prefilter: bool = True,
    subpixel: bool = True,
    uniqueness: float = 0.0,
    left_right_check: bool = False,
    left_right_tolerance: float = 1.0,
) -> Array:
    """Return the disparity of every pixel of the left image, by comparing square windows along rows.

    Each pixel is searched over the disparities that keep its match inside the right image, so there is no
    dead margin. Windows that cross an edge see the outermost pixels repeated.

    Parameters
    ----------
    left, right : ndarray
        A rectified pair of one shape and dtype: ``left[y, x]`` shows what ``right[y, x - d]`` does. BGR and
        BGRA are matched by their luma, other channel counts by their mean. Dtypes other than uint8 are
        scaled together to as many levels as sum exactly, at most 15 bits.
    num_disparities : int
        How many disparities to search, from 1 to 16384.
    block_size : int
        The side of the window: odd, up to 255, and at least 3 for "ncc".
    cost : {"ssd", "sad", "ncc", "census"}
        The sum of squared or of absolute differences; one minus the zero-mean normalised cross-correlation,
        which ignores gain and offset; or the Hamming distance between 16-bit census transforms, which
        ignores any change of brightness that keeps its order.
    min_disparity : int
        The smallest disparity searched. It may be negative.
    prefilter : bool
        Have "ssd" and "sad" compare clipped horizontal slopes, which is more accurate on photographs. False
        compares the grey levels themselves. The other two costs need no prefilter, and use none.
    subpixel : bool
        Refine each winner by fitting a curve to its cost and its two neighbours'.
    uniqueness : float
        A match is unknown unless every disparity over one step away costs more by this fraction. Zero
        rejects exact ties only, as in blank areas.
    left_right_check : bool
        Match the right image to the left as well, and keep the pixels on which both agree. This finds
        occlusions, and takes twice as long.
    left_right_tolerance : float
        The pixels by which the two may differ.

    Returns
    -------
    ndarray of float32, shape (height, width)
        Disparities in pixels. NaN where a pixel has no candidate, fails a check, or where its window or
        its match's holds a NaN or an infinity.

    Raises
    ------
    fastcv.error
        If the images differ in shape or dtype, the window is even, or a setting is out of range.

    Examples
    --------
    >>> import fastcv, numpy as np
    >>> left = np.random.default_rng(0).random((40, 80))
    >>> disparity = fastcv.stereo.block_match(left, np.roll(left, -5, axis=1), 10, block_size=7)
    >>> round(disparity[20, 40])
    5
    """
    left, right = as_stereo_pair(left, right)
    measure = as_choice(cost, "cost", *_COSTS)
    block_size = as_window(block_size, "block_size", 3 if measure == "ncc" else 1, default=9)
    lowest = as_int(min_disparity, "min_disparity", default=0)
    highest = lowest + as_int(num_disparities, "num_disparities", 1, _MOST_DISPARITIES) - 1
    prefilter, subpixel = as_flag(prefilter, "prefilter", True), as_flag(subpixel, "subpixel", True)
    uniqueness = as_float(uniqueness, "uniqueness", 0, default=0.0)
    two_way = as_flag(left_right_check, "left_right_check")
    tolerance = as_float(left_right_tolerance, "left_right_tolerance", 0, default=1.0)

    pair = features(left, right, measure, block_size, prefilter)
    search, fit = (
        Search(block_size // 2, lowest, highest, middle=pair.middle),
        pair.fit if subpixel else NO_FIT,
    )
    disparity = _one_way(pair.left, pair.right, search, pair.cost, fit, uniqueness)
    if two_way:
        backwards = search._replace(lowest=-highest, highest=-lowest)
        drop_unconfirmed(
            disparity, _one_way(pair.right, pair.left, backwards, pair.cost, fit, 0.0), tolerance
        )
    _drop_spoilt(disparity, *pair.gaps, size=block_size + 2 * pair.reach)
    return disparity


def _one_way(left: Array, right: Array, search: Search, cost: Cost, fit: int, uniqueness: float) -> Array:
    height, width = left.shape
    if search.lowest <= -width or search.highest >= width:
        search = search._replace(lowest=max(search.lowest, 1 - width), highest=min(search.highest, width - 1))
        if search.lowest > search.highest:
            return np.full(left.shape, np.nan, F32)
    disparity = np.empty(left.shape, F32)
    region, result = Region(0, width, 0, height), RealMap(disparity, fit, uniqueness)
    find_matches(left, right, search, region, cost, record_real, result)
    return disparity


def _drop_spoilt(disparity: Array, left_gaps: Array | None, right_gaps: Array | None, *, size: int) -> None:
    """Set to NaN the pixels whose window, or whose match's, touches a gap."""
    if left_gaps is None and right_gaps is None:
        return
    from scipy.ndimage import maximum_filter

    if left_gaps is not None:
        disparity[maximum_filter(left_gaps, size, mode="nearest")] = np.nan
    if right_gaps is not None:
        columns = np.arange(disparity.shape[1]) - np.rint(np.nan_to_num(disparity)).astype(np.intp)
        spoilt = maximum_filter(right_gaps, size, mode="nearest")
        disparity[np.take_along_axis(spoilt, columns, axis=1)] = np.nan
