"""What ``StereoBM.compute`` does: Konolige's block matcher, with OpenCV's conventions."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastcv._constants import STEREO_BM_PREFILTER_NORMALIZED_RESPONSE, STEREO_BM_PREFILTER_XSOBEL
from fastcv._core.checks import as_int
from fastcv._core.errors import bad_argument, failure
from fastcv._core.images import I16, I32, U8, Array, deliver, output
from fastcv.stereo._costs import sad
from fastcv.stereo._fixed_point import SCALE, FixedPointMap, drop_inconsistent, record_fixed_point
from fastcv.stereo._pairs import as_stereo_pair, as_window
from fastcv.stereo._prefilters import drop_flat, normalised_response, x_sobel
from fastcv.stereo._search import Region, Search, find_matches
from fastcv.stereo._speckles import MOST_PIXELS, remove_speckles

Rect: TypeAlias = tuple[int, int, int, int]

_LARGEST_DISPARITY = 2047  # in sixteenths, int16 holds no more
_NO_COSTS = np.empty((0, 0), I32)


class Settings(NamedTuple):
    """Named as in OpenCV's getters and setters, and checked only when used, as there."""

    NumDisparities: int = 64
    BlockSize: int = 21
    MinDisparity: int = 0
    PreFilterType: int = STEREO_BM_PREFILTER_XSOBEL
    PreFilterSize: int = 9
    PreFilterCap: int = 31
    TextureThreshold: int = 10
    UniquenessRatio: int = 15
    Disp12MaxDiff: int = -1
    SpeckleWindowSize: int = 0
    SpeckleRange: int = 0
    ROI1: Rect = (0, 0, 0, 0)
    ROI2: Rect = (0, 0, 0, 0)


def compute_disparity(left: Any, right: Any, disparity: Any, settings: Settings) -> Array:
    """Return the int16 disparity map, in `disparity` if that fits."""
    left, right = as_stereo_pair(left, right)
    _check(left, settings)
    out = output(disparity, left.shape, I16, left, right)
    lowest, invalid = settings.MinDisparity, SCALE * (settings.MinDisparity - 1)
    search = Search(settings.BlockSize // 2, lowest, lowest + settings.NumDisparities - 1, pinned=1)
    kept = _kept_region(left, search, settings)
    if kept.left >= kept.right or kept.top >= kept.bottom:
        out.fill(invalid)
        return deliver(out, disparity)
    if search.highest > _LARGEST_DISPARITY:
        raise bad_argument("minDisparity + numDisparities", search.highest + 1, "at most 2048 to fit int16")

    _match(left, right, search, kept, settings, out, invalid)
    out[: kept.top] = out[kept.bottom :] = out[:, : kept.left] = out[:, kept.right :] = invalid
    if settings.SpeckleWindowSize > 0 and settings.SpeckleRange >= 0:
        remove_speckles(out, invalid, settings.SpeckleWindowSize, settings.SpeckleRange)
    return deliver(out, disparity)


def _check(left: Array, settings: Settings) -> None:
    if left.dtype != U8 or left.ndim != 2:
        raise bad_argument("left", left, "a grey uint8 image (stereo.block_match takes others)")
    if left.size > MOST_PIXELS:
        raise bad_argument("left", left, f"an image of at most {MOST_PIXELS} pixels")
    if as_window(settings.BlockSize, "blockSize", 5) >= min(left.shape):
        raise failure(f"blockSize {settings.BlockSize} must be below both sides of the images, {left.shape}")
    if settings.NumDisparities <= 0 or settings.NumDisparities % 16:
        raise bad_argument("numDisparities", settings.NumDisparities, "a positive multiple of 16")
    if settings.PreFilterType not in (STEREO_BM_PREFILTER_NORMALIZED_RESPONSE, STEREO_BM_PREFILTER_XSOBEL):
        needed = "STEREO_BM_PREFILTER_NORMALIZED_RESPONSE or STEREO_BM_PREFILTER_XSOBEL"
        raise bad_argument("preFilterType", settings.PreFilterType, needed)
    as_window(settings.PreFilterSize, "preFilterSize", 5)
    as_int(settings.PreFilterCap, "preFilterCap", 1, 63)
    as_int(settings.MinDisparity, "minDisparity", -_LARGEST_DISPARITY, _LARGEST_DISPARITY)
    as_int(settings.TextureThreshold, "textureThreshold", 0)
    as_int(settings.UniquenessRatio, "uniquenessRatio", 0)


def _corners(roi: Rect, image: Array) -> Region:
    """An empty rectangle stands for the whole image."""
    x, y, width, height = roi if roi[2] > 0 and roi[3] > 0 else (0, 0, image.shape[1], image.shape[0])
    return Region(x, x + width, y, y + height)


def _kept_region(image: Array, search: Search, settings: Settings) -> Region:
    """Return the pixels that have every candidate, and whose windows lie within the regions of interest."""
    one, two = _corners(settings.ROI1, image), _corners(settings.ROI2, image)
    height, width = image.shape
    return Region(
        max(max(one.left, two.left + search.highest) + search.radius, search.highest, 0),
        min(min(one.right, two.right) - search.radius, width + search.lowest, width),
        max(max(one.top, two.top) + search.radius, 0),
        min(min(one.bottom, two.bottom) - search.radius, height),
    )


def _prefiltered(image: Array, settings: Settings) -> Array:
    if settings.PreFilterType == STEREO_BM_PREFILTER_NORMALIZED_RESPONSE:
        return normalised_response(image, settings.PreFilterCap, settings.PreFilterSize)
    filtered = x_sobel(image, settings.PreFilterCap)
    if len(image) % 2:
        filtered[-1] = settings.PreFilterCap  # OpenCV filters rows in pairs, and leaves an odd one blank
    return filtered


def _match(
    left: Array, right: Array, search: Search, kept: Region, settings: Settings, out: Array, invalid: int
) -> None:
    left, right, cap = _prefiltered(left, settings), _prefiltered(right, settings), settings.PreFilterCap
    two_way = settings.Disp12MaxDiff >= 0
    # Pixels that are not kept have a say in the left-right check too.
    start, stop = max(search.highest, 0), left.shape[1] + min(search.lowest, 0)
    region = Region(start, stop, kept.top, kept.bottom) if two_way else kept
    costs = np.empty(out.shape, I32) if two_way else _NO_COSTS
    result = FixedPointMap(out, costs, settings.UniquenessRatio, invalid)
    find_matches(left, right, search, region, sad(2 * cap, settings.BlockSize), record_fixed_point, result)
    if settings.TextureThreshold:
        drop_flat(left, cap, search.radius, settings.TextureThreshold, region, out, invalid)
    if two_way:
        voters = region._replace(left=max(search.highest + 1, 0))  # OpenCV passes over the first column
        drop_inconsistent(result, voters, settings.Disp12MaxDiff)
