"""Print the share of wrong or missing disparities on Middlebury pairs, for each matcher and window.

The folder holds one subfolder per scene, with ``left`` and ``right`` images, the left view's ``disp.png``
(0 where unknown) and optionally ``nonocc.png`` (255 where both cameras see the pixel).
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from fastcv import stereo

# Grey levels of disp.png per pixel of disparity, and the range to search.
SCENES = {"tsukuba": (16, 16), "venus": (8, 32), "teddy": (4, 64), "aloe": (1, 224)}
WINDOWS = (5, 9, 15, 21)
COSTS = ("ssd", "sad", "ncc", "census")


def read_grey(scene: Path, stem: str) -> np.ndarray | None:
    path = next(scene.glob(f"{stem}.*"), None)
    return None if path is None else cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def seen_twice(truth: np.ndarray) -> np.ndarray:
    """Stand in for a missing mask: a pixel is hidden if it lands outside, or right of a later one's match."""
    lands = np.where(truth > 0, np.arange(truth.shape[1]) - truth, np.inf)
    leftmost_from_here = np.minimum.accumulate(lands[:, ::-1], axis=1)[:, ::-1]
    return (lands >= 0) & (lands <= leftmost_from_here + 0.5)


def bad_shares(scene: Path, window: int) -> list[float]:
    """Return the share of bad pixels for OpenCV's StereoBM, each cost, and SSD without its prefilter."""
    scale, count = SCENES[scene.name]
    left, right, truth, mask = (read_grey(scene, stem) for stem in ("left", "right", "disp", "nonocc"))
    truth = truth / scale
    judged = (truth > 0) & (seen_twice(truth) if mask is None else mask == 255)
    fixed_point = cv2.StereoBM_create(count, window).compute(left, right)
    maps = [np.where(fixed_point < 0, np.nan, fixed_point / 16)]
    maps += [stereo.block_match(left, right, count, block_size=window, cost=cost) for cost in COSTS]
    maps.append(stereo.block_match(left, right, count, block_size=window, prefilter=False))
    return [1 - np.mean(np.abs(each - truth)[judged] <= 1) for each in maps]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds any of: {', '.join(SCENES)}")
    folder = parser.parse_args().folder
    scenes = [folder / name for name in SCENES if (folder / name).is_dir()]
    if not scenes:
        parser.error(f"{folder} holds none of: {', '.join(SCENES)}")
    print("| Scene | Range | Window | OpenCV StereoBM | " + " | ".join(COSTS) + " | ssd, no prefilter |")
    print("|---" + "|---:" * (4 + len(COSTS)) + "|")
    for scene in scenes:
        for window in WINDOWS:
            shares = bad_shares(scene, window)
            cells = [scene.name, SCENES[scene.name][1], window, *(f"{share:.1%}" for share in shares)]
            print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
