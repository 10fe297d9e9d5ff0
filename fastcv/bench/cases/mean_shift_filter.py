"""Mean-shift filtering. OpenCV takes seconds on large images, so the default run keeps to small ones."""

from fastcv.bench.inputs import photo
from fastcv.bench.table import THUMBNAIL, Contest, against_opencv, case


def _contest(size: str, sp: float, sr: float, levels: int) -> Contest:
    image = photo(size)
    return against_opencv(lambda cv: cv.pyrMeanShiftFiltering(image, sp, sr, maxLevel=levels))


@case("mean-shift", 5, default=("vga",))
def mean_shift_filter_sp2_level0(size: str) -> Contest:
    return _contest(size, 2, 10, 0)


@case("mean-shift", 5, default=(THUMBNAIL, "vga"))
def mean_shift_filter_sp5_level1(size: str) -> Contest:
    return _contest(size, 5, 20, 1)


@case("mean-shift", 5, (THUMBNAIL, "vga", "1080p"), default=())
def mean_shift_filter_sp10_level0(size: str) -> Contest:
    return _contest(size, 10, 30, 0)


@case("mean-shift", 5, default=("vga",))
def mean_shift_filter_sp21_level2(size: str) -> Contest:
    return _contest(size, 21, 51, 2)
