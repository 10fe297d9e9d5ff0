"""Turning any pair of images into the unsigned grey levels that the search sums exactly."""

import math
from typing import Any

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.images import BOOL, F16, F32, U8, U16, Array
from fastcv._core.jit import Const, inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows

_BLUE, _GREEN, _RED = 0.114, 0.587, 0.299  # ITU-R BT.601


def grey_levels(left: Array, right: Array, most: int) -> tuple[Array, Array, int, tuple[Array | None, ...]]:
    """Return a pair as uint8, or else as uint16 levels of up to `most`, and the brightest that may occur.

    Last comes a mask of each image's pixels that are not finite, or None if it has none.
    """
    left, right = _grey(left), _grey(right)
    if left.dtype == U8:
        return left, right, 255, (None, None)
    one, two = _finite_range(left), _finite_range(right)
    low, high = min(one[0], two[0]), max(one[1], two[1])
    if low > high:  # nothing is finite
        low = high = 0
    half_range = high / 2 - low / 2  # which cannot overflow
    # A power of two, so that integers whose range fits lose nothing.
    gain = 2.0 ** math.floor(math.log2(most / max(half_range, 1e-300)))
    brightest = min(math.ceil(half_range * gain), most)
    levels = np.empty((2, *left.shape), U16)
    for image, out in zip((left, right), levels, strict=True):
        _quantise(image, low / 2, gain, brightest, out, band_count(0.2 * image.size))
    return levels[0], levels[1], brightest, (one[2], two[2])


def extra_bits(levels: Array) -> int:
    """Return how many bits more than 8 an image's contrast spans, ignoring stray pixels. uint8 has none."""
    if levels.dtype == U8:
        return 0
    height, width = levels.shape
    sample = np.sort(levels[:: height // 64 + 1, :: width // 64 + 1], axis=None)
    strays = len(sample) // 200
    return int(sample[-1 - strays] - sample[strays]).bit_length() - 8


def _grey(image: Array) -> Array:
    """Return the luma of a BGR or BGRA image, or else the mean of the channels. uint8 stays uint8."""
    if image.dtype == BOOL:
        image = np.multiply(image, 255, dtype=U8, order="C")
    elif image.dtype == F16:
        image = image.astype(F32, order="C")
    if image.ndim == 2:
        return image
    if image.shape[2] not in (3, 4):
        with np.errstate(invalid="ignore"):
            return np.ascontiguousarray((image / image.shape[2]).sum(axis=2))
    real = np.promote_types(image.dtype, F32)
    grey = np.empty(image.shape[:2], U8 if image.dtype == U8 else real)
    _luma(image, image.shape[2], real, grey, band_count(0.1 * image.nbytes))
    return grey


def _finite_range(image: Array) -> tuple[float, float, Array | None]:
    """Return the least and the greatest finite value, and a mask of the other pixels if there are any."""
    low, high = float(image.min()), float(image.max())
    if math.isfinite(low) and math.isfinite(high):
        return low, high, None
    finite = np.isfinite(image)
    return (
        float(image.min(where=finite, initial=np.inf)),
        float(image.max(where=finite, initial=-np.inf)),
        ~finite,
    )


@inline
def _luma_band(image: Rows, channels: Const, real: Any, grey: Rows, start: int, stop: int) -> None:
    lanes, elements = simd.lanes(np.float32), simd.lanes(np.float32, channels)
    for y in range(start, stop):
        for x in range(0, grey.width, lanes):
            pixels = simd.load_first(image[y], x * channels, elements)
            luma = simd.cast(simd.every(pixels, 0, channels), real) * _BLUE
            luma += simd.cast(simd.every(pixels, 1, channels), real) * _GREEN
            luma += simd.cast(simd.every(pixels, 2, channels), real) * _RED
            simd.store_first(grey[y], x, simd.cast(luma, grey))


@kernel
def _luma(image: Rows, channels: Const, real: Any, grey: Rows, bands: int) -> None:
    for_bands(_luma_band, (image, channels, real, grey), image.height, bands)


@inline
def _quantise_band(
    image: Rows, half_low: float, gain: float, brightest: int, levels: Rows, start: int, stop: int
) -> None:
    lanes = simd.lanes(np.float32)
    for y in range(start, stop):
        for x in range(0, image.width, lanes):
            level = (simd.cast(simd.load_first(image[y], x, lanes), np.float64) * 0.5 - half_low) * gain
            level = simd.minimum(simd.maximum(level, 0), brightest)  # NaN becomes 0
            simd.store_first(levels[y], x, simd.cast(level, np.uint16))


@kernel
def _quantise(image: Rows, half_low: float, gain: float, brightest: int, levels: Rows, bands: int) -> None:
    for_bands(_quantise_band, (image, half_low, gain, brightest, levels), image.height, bands)
