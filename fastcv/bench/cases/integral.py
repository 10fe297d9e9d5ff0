"""Integral images."""

import numpy as np

from fastcv._core.images import Array
from fastcv.bench.inputs import photo
from fastcv.bench.table import THUMBNAIL, Contest, against_opencv, case

_UP_TO_1080P = (THUMBNAIL, "vga", "1080p")


def _contest(function: str, size: str, grey: bool, dtype: type = np.uint8) -> Contest:
    """The pixels are whole numbers whatever their dtype, so both libraries' sums are exact."""
    image: Array = photo(size, grey=grey).astype(dtype)
    return against_opencv(lambda cv: getattr(cv, function)(image), image)


@case("integral", 2, default=(THUMBNAIL, "vga", "1080p", "4k"))
def integral_grey(size: str) -> Contest:
    return _contest("integral", size, grey=True)


@case("integral", 2)
def integral_bgr(size: str) -> Contest:
    return _contest("integral", size, grey=False)


@case("integral", 2)
def integral_grey_float(size: str) -> Contest:
    return _contest("integral", size, grey=True, dtype=np.float32)


@case("integral", 2, default=("vga",))
def integral_bgr_float(size: str) -> Contest:
    return _contest("integral", size, grey=False, dtype=np.float32)


@case("integral", 2)
def integral2_grey(size: str) -> Contest:
    return _contest("integral2", size, grey=True)


@case("integral", 2, _UP_TO_1080P, default=())
def integral2_bgr(size: str) -> Contest:
    return _contest("integral2", size, grey=False)


@case("integral", 2, default=())
def integral2_grey_float(size: str) -> Contest:
    return _contest("integral2", size, grey=True, dtype=np.float32)


@case("integral", 2)
def integral3_grey(size: str) -> Contest:
    return _contest("integral3", size, grey=True)


@case("integral", 2, _UP_TO_1080P, default=())
def integral3_bgr_float(size: str) -> Contest:
    return _contest("integral3", size, grey=False, dtype=np.float32)
