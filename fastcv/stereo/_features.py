"""What each of `block_match`'s costs compares, and how."""

from typing import NamedTuple

from fastcv._core.images import Array
from fastcv.stereo import _costs
from fastcv.stereo._census import CENSUS_REACH, census
from fastcv.stereo._costs import Cost
from fastcv.stereo._levels import extra_bits, grey_levels
from fastcv.stereo._prefilters import x_sobel
from fastcv.stereo._subpixel import PARABOLA, VEE

# Slopes are measured in quarters of the Sobel response, and clipped so that a strong edge cannot outvote
# the rest of its window. Eleven levels match as well as 63, and their squares add up in 16 bits.
_SLOPE_SHIFT, _SLOPE_CAP = 2, 5

_MOST_LEVELS = 32767  # differences must fit int16
_MOST_SOBEL_LEVELS = 7000  # and so must four of them, with room for rounding


class Features(NamedTuple):
    """A pair as the search sees it."""

    left: Array
    right: Array
    gaps: tuple[Array | None, ...]  #: masks of each source's pixels that are not finite
    reach: int  #: how far from its pixel a feature looks
    cost: Cost
    fit: int  #: near its minimum, a smooth cost is a parabola, and a clipped or absolute one a V
    middle: int = 0


def features(left: Array, right: Array, cost: str, size: int, prefilter: bool) -> Features:
    """Prepare a pair for matching by the named cost, in windows of this size."""
    if cost == "census":
        left, right, _, gaps = grey_levels(left, right, _MOST_LEVELS)
        return Features(census(left), census(right), gaps, CENSUS_REACH, _costs.hamming(size), VEE)
    summed = _costs.ssd if cost == "ssd" else _costs.sad
    if prefilter and cost != "ncc":
        left, right, _, gaps = grey_levels(left, right, _MOST_SOBEL_LEVELS)
        shift = max(_SLOPE_SHIFT + extra_bits(left), 0)
        left, right = x_sobel(left, _SLOPE_CAP, shift), x_sobel(right, _SLOPE_CAP, shift)
        return Features(left, right, gaps, 1, summed(2 * _SLOPE_CAP, size), VEE)
    # A window's sum of squares must fit uint32.
    most = _MOST_LEVELS if cost == "sad" else min(65535 // size, _MOST_LEVELS)
    left, right, brightest, gaps = grey_levels(left, right, most)
    if cost == "ncc":
        return Features(left, right, gaps, 0, Cost(_costs.product), PARABOLA, middle=(brightest + 1) // 2)
    return Features(left, right, gaps, 0, summed(brightest, size), PARABOLA if cost == "ssd" else VEE)
