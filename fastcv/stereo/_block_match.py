"""Block matching with a choice of cost, for any pair of images."""

from typing import Any, Literal

import numpy as np

from fastcv._core.checks import as_flag, as_float, as_int
from fastcv._core.errors import bad_argument, native
from fastcv._core.images import F32, U8, U32, Array
from fastcv.stereo import _costs
from fastcv.stereo._census import CENSUS_REACH, census
from fastcv.stereo._levels import as_grey, finite_range, quantised
from fastcv.stereo._pairs import as_stereo_pair, as_window
from fastcv.stereo._search import Region, Search, find_matches
from fastcv.stereo._subpixel import NO_FIT, PARABOLA, VEE, RealMap, drop_unconfirmed, record_real

# Near its minimum, a cost of squares is a parabola and a cost of magnitudes a V.
_FITS = {"ssd": PARABOLA, "sad": VEE, "ncc": PARABOLA, "census": VEE}
_CHANGES = {"ssd": _costs.squared_difference, "ncc": _costs.product, "census": _costs.differing_bits}

_MOST_DISPARITIES = 16384
_BRIGHTEST = 32767  # differences must fit int16


@native
def block_match(
    left: Any,
    right: Any,
    num_disparities: int,
    *,
    block_size: int = 9,
    cost: Literal["ssd", "sad", "ncc", "census"] = "ssd",
    min_disparity: int = 0,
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
    cost = "ssd" if cost is None else cost
    if not isinstance(cost, str) or cost not in _FITS:
        raise bad_argument("cost", cost, '"ssd", "sad", "ncc" or "census"')
    block_size = as_window(block_size, "block_size", 3 if cost == "ncc" else 1, default=9)
    lowest = as_int(min_disparity, "min_disparity", default=0)
    highest = lowest + as_int(num_disparities, "num_disparities", 1, _MOST_DISPARITIES) - 1
    fit = _FITS[cost] if as_flag(subpixel, "subpixel", default=True) else NO_FIT
    uniqueness = as_float(uniqueness, "uniqueness", 0, default=0.0)
    two_way = as_flag(left_right_check, "left_right_check")
    tolerance = as_float(left_right_tolerance, "left_right_tolerance", 0, default=1.0)

    left, right = as_grey(left), as_grey(right)
    gaps: list[Array | None] = []
    if left.dtype != U8:
        left, right, gaps = _levels(left, right, cost, block_size)
    if cost == "census":
        left, right = census(left), census(right)

    disparity = _one_way(left, right, lowest, highest, block_size, cost, fit, uniqueness)
    if two_way:
        reverse = _one_way(right, left, -highest, -lowest, block_size, cost, fit, 0.0)
        drop_unconfirmed(disparity, reverse, tolerance)
    if gaps:
        _drop_spoilt(disparity, *gaps, size=block_size + (2 * CENSUS_REACH if cost == "census" else 0))
    return disparity


def _levels(left: Array, right: Array, cost: str, block_size: int) -> tuple[Array, Array, list[Array | None]]:
    """Return both images as uint16 levels, and for each a mask of its pixels that are not finite, or None."""
    lows, highs, gaps = zip(finite_range(left), finite_range(right), strict=True)
    low, high = (min(lows), max(highs)) if min(lows) <= max(highs) else (0, 0)
    brightest = min(65535 // block_size, _BRIGHTEST) if _FITS[cost] == PARABOLA else _BRIGHTEST
    return quantised(left, low, high, brightest), quantised(right, low, high, brightest), list(gaps)


def _one_way(
    left: Array, right: Array, lowest: int, highest: int, size: int, cost: str, fit: int, uniqueness: float
) -> Array:
    height, width = left.shape
    search = Search(size // 2, max(lowest, 1 - width), min(highest, width - 1), pinned=0)
    if search.lowest > search.highest:
        return np.full(left.shape, np.nan, F32)
    brightest = 255 if left.dtype == U8 else _BRIGHTEST
    sums = _costs.narrowest_sad(brightest, size) if cost == "sad" else (_CHANGES[cost], U32)
    disparity = np.empty(left.shape, F32)
    region, result = Region(0, width, 0, height), RealMap(disparity, fit, uniqueness)
    find_matches(left, right, search, region, sums, record_real, result, correlate=cost == "ncc")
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
