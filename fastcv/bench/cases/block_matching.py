"""`StereoBM` and `stereo.block_match` against OpenCV's StereoBM. Names end in the range and the window."""

from typing import Any

import numpy as np

import fastcv
from fastcv._core.images import Array
from fastcv.bench.agreement import exactly
from fastcv.bench.inputs import dimensions, stereo_pair
from fastcv.bench.table import IMAGE_SIZES, Contest, case

_LOOP, _TARGET = "block matching", 3
_COSTS = ("ssd", "sad", "ncc", "census")
_SCENE_RANGE = 64
_AGREEING = 0.7

# (disparities, window): the sizes. A range of 64 or more leaves OpenCV nothing to do on a thumbnail.
_SETTINGS = {
    (16, 5): IMAGE_SIZES[:3],
    (64, 15): IMAGE_SIZES[1:],
    (256, 21): IMAGE_SIZES[1:3],
    (128, 41): ("vga",),
}
_DEFAULT_RUN = {(64, 15): ("1080p",)}


def _pair(size: str, count: int) -> list[Array]:
    """Return a pair whose disparities are below `count`, squeezed from a wider one if need be."""
    import cv2

    width, height = dimensions(size)
    wider = stereo_pair(f"{width * max(_SCENE_RANGE // count, 1)}x{height}")
    return [cv2.resize(view, (width, height), interpolation=cv2.INTER_AREA) for view in wider]


def _matcher(library: Any, count: int, window: int, **settings: int) -> Any:
    matcher = library.StereoBM_create(count, window)
    for name, value in settings.items():
        getattr(matcher, f"set{name}")(value)
    return matcher


def _stereo_bm(size: str, count: int, window: int, **settings: int) -> Contest:
    import cv2

    left, right = _pair(size, count)
    ours, theirs = (_matcher(library, count, window, **settings) for library in (fastcv, cv2))
    return Contest(
        lambda: ours.compute(left, right), {"OpenCV": lambda: theirs.compute(left, right)}, exactly
    )


def _block_match(size: str, count: int, window: int, **options: Any) -> Contest:
    import cv2

    left, right = _pair(size, count)
    theirs = cv2.StereoBM_create(count, window)
    return Contest(
        lambda: fastcv.stereo.block_match(left, right, count, block_size=window, **options),
        {"OpenCV": lambda: theirs.compute(left, right)},
        _mostly_within_a_pixel,
    )


def _mostly_within_a_pixel(ours: Array, theirs: Array) -> str | None:
    """Other costs pick other winners at times, so only most of OpenCV's trusted matches must recur."""
    share = np.mean(np.abs(ours - theirs / 16)[theirs >= 0] <= 1)
    return None if share >= _AGREEING else f"only {share:.0%} of its matches are within a pixel of ours"


def _enter(name: str, build: Any, setting: tuple[int, int], sizes: Any, default: Any, **options: Any) -> None:
    def contest(size: str) -> Contest:
        return build(size, *setting, **options)

    contest.__name__ = f"{name}_{setting[0]}_{setting[1]}"
    case(_LOOP, _TARGET, sizes, default)(contest)


for _setting, _sizes in _SETTINGS.items():
    _default = _DEFAULT_RUN.get(_setting, ())
    _enter("StereoBM", _stereo_bm, _setting, _sizes, _default)
    for _cost in _COSTS:
        _enter(f"block_match_{_cost}", _block_match, _setting, _sizes, _default, cost=_cost)

_FILTERS = {"PreFilterType": 0, "Disp12MaxDiff": 1, "SpeckleWindowSize": 100, "SpeckleRange": 32}
_enter("StereoBM_filtered", _stereo_bm, (64, 15), ("vga", "1080p"), ("vga",), **_FILTERS)
_enter("block_match_unfiltered", _block_match, (64, 15), ("vga",), (), prefilter=False)
_enter("block_match_left_right", _block_match, (64, 15), ("vga",), (), left_right_check=True)
