"""Images on their way into and out of a kernel.

A kernel needs contiguous rows at any pitch, so crops, every n-th row and upside-down views pass
through uncopied. A wrapper reads::

    src = as_image(src, "src")
    out = output(dst, src.shape, src.dtype, src)
    _kernel(src, out, band_count(...))
    return deliver(out, dst)
"""

import math
import sys
import warnings
from collections.abc import Collection
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from fastcv import _constants
from fastcv._core.checks import as_int
from fastcv._core.errors import NotNative, bad_argument, failure

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
DType: TypeAlias = np.dtype[Any]

BOOL, U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64 = map(
    np.dtype, ("?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8")
)

#: What to compute with in place of the dtypes that vectors lack.
STAND_INS = {BOOL: U8, F16: F32}

_DEPTHS = {
    _constants.CV_8U: U8,
    _constants.CV_8S: I8,
    _constants.CV_16U: U16,
    _constants.CV_16S: I16,
    _constants.CV_32U: U32,
    _constants.CV_32S: I32,
    _constants.CV_64U: U64,
    _constants.CV_64S: I64,
    _constants.CV_16F: F16,
    _constants.CV_32F: F32,
    _constants.CV_64F: F64,
}
_DEPTH_BITS = 31  # the rest of a type such as CV_8UC3 is its channel count
_NUMBERS = frozenset({BOOL, *_DEPTHS.values()})


def as_depth(depth: Any, name: str, default: DType) -> DType:
    """Return the dtype for an OpenCV depth such as ``CV_32F``; a negative one or None means `default`."""
    depth = as_int(depth, name, default=-1)
    if depth < 0:
        return default
    if depth & _DEPTH_BITS not in _DEPTHS:
        raise bad_argument(name, depth, "-1 or a depth such as CV_8U or CV_32F")
    return _DEPTHS[depth & _DEPTH_BITS]


@cache
def largest_magnitude(dtype: DType) -> float:
    """Return the largest absolute value of an integer dtype, or infinity for floats."""
    return math.inf if dtype.kind == "f" else max(np.iinfo(dtype).max, -np.iinfo(dtype).min)


def as_array(value: Any, name: str) -> Array:
    """Return `value` as an array of real numbers in native byte order, of any shape and layout."""
    if type(value) is np.ndarray and value.dtype in _NUMBERS:
        return value
    if value is None:
        raise failure(f"{name} must be an array, but got None (which imread returns for an unreadable file)")
    _hand_over_umat(value, name)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        raise bad_argument(name, value, "an array of real numbers") from None
    dtype = array.dtype.newbyteorder("=")
    if dtype not in _NUMBERS:
        raise bad_argument(name, value, "an array of real numbers")
    return array.astype(dtype, copy=False)


def as_image(value: Any, name: str, dtypes: Collection[DType] = _NUMBERS) -> Array:
    """Return a non-empty (H, W) or (H, W, C > 1) array with contiguous rows, copying only if need be.

    A 1-D array is one row, as in OpenCV 5.
    """
    image = as_array(value, name)
    if image.dtype not in dtypes:
        raise bad_argument(name, image, "of dtype " + " or ".join(sorted(map(str, dtypes))))
    if not image.size:
        raise bad_argument(name, image, "a non-empty image")
    if image.ndim != 2:
        if image.ndim == 1:
            image = image[np.newaxis]
        elif image.ndim != 3:
            raise bad_argument(name, value, "an image of shape (height, width) or (height, width, channels)")
        elif image.shape[2] == 1:
            image = image[:, :, 0]
    return image if _has_contiguous_rows(image) else np.array(image, order="C")


def output(dst: Any, shape: tuple[int, ...], dtype: DType, *inputs: Array) -> Array:
    """Return the array for a kernel to write: `dst` if it fits and overlaps no input, or else a new one."""
    if dst is None:
        return np.empty(shape, dtype)
    if not isinstance(dst, np.ndarray):
        _check_stray(dst)
    elif _fits(dst, shape, dtype):
        if not dst.flags.writeable:
            raise failure("the output array must be writable, but got a read-only one")
        direct = dst.shape == shape and _has_contiguous_rows(dst)
        if direct and not any(np.may_share_memory(dst, source) for source in inputs):
            return dst
    return np.empty(shape, dtype)


def deliver(out: Array, dst: Any) -> Array:
    """Return the call's result: `dst`, filled from `out`, if it fits, and otherwise `out`."""
    if dst is None or dst is out or not isinstance(dst, np.ndarray) or not _fits(dst, out.shape, out.dtype):
        return out
    dst[...] = out.reshape(dst.shape)
    return dst


def _fits(dst: Array, shape: tuple[int, ...], dtype: DType) -> bool:
    """A single channel may have an axis of its own, and a single row may lack one."""
    return dst.dtype == dtype and (dst.shape in (shape, (*shape, 1)) or shape == (1, *dst.shape))


def _has_contiguous_rows(image: Array) -> bool:
    flags = image.flags
    return flags.aligned and (flags.c_contiguous or image[:1].flags.c_contiguous)


def _hand_over_umat(value: Any, name: str) -> None:
    if isinstance(value, getattr(sys.modules.get("cv2"), "UMat", ())):
        raise NotNative(f"a UMat as {name}")


def _check_stray(dst: Any) -> None:
    """OpenCV ignores numbers in an output's place, where callers put them by miscounting arguments."""
    _hand_over_umat(dst, "its output")
    if not isinstance(dst, int | float | np.number | tuple):
        raise bad_argument("the output", dst, "an array or None")
    if np.any(dst):
        message = f"{dst!r} stands in the output array's place and is ignored; pass it by keyword"
        warnings.warn(message, stacklevel=_frames_to_caller())


def _frames_to_caller() -> int:
    """Return the `stacklevel` that blames a warning on the first frame outside this package."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastcv."):
        frame, level = frame.f_back, level + 1
    return level
