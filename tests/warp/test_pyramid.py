"""The 8-bit pyramid steps against their definition and OpenCV."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import ndimage

from fastcv._core.images import as_image
from fastcv.warp._pyramid import pyramid_down, pyramid_up
from tests.support import PAD_MODES, images, plain

TAPS = np.array([1, 4, 6, 4, 1])
pictures = images(channels=(1, 3, 4), max_height=12)


def smoothed(padded):
    for axis in (0, 1):
        padded = ndimage.correlate1d(padded.astype(int), TAPS, axis)
    return padded[2:-2, 2:-2]


def pad(image, mode):
    return np.pad(image, [(2, 2), (2, 2), (0, 0)][: image.ndim], mode)


@given(pictures, st.sampled_from([1, 2, 3, 4]))
def test_down_smooths_and_halves(many_bands, image, border):
    result = pyramid_down(as_image(image, "src"), border)
    assert_array_equal(result, (smoothed(pad(image, PAD_MODES[border]))[::2, ::2] + 128) >> 8)
    if border == cv2.BORDER_DEFAULT:
        assert_array_equal(result, cv2.pyrDown(plain(image)))


@given(pictures, st.integers(0, 1), st.integers(0, 1))
def test_up_spreads_and_smooths(many_bands, image, fewer_rows, fewer_columns):
    spread = np.zeros((2 * image.shape[0], 2 * image.shape[1], *image.shape[2:]), np.uint8)
    spread[::2, ::2] = image
    height, width = spread.shape[0] - fewer_rows, spread.shape[1] - fewer_columns
    result = np.empty_like(spread[:height, :width])
    pyramid_up(as_image(image, "src"), result)
    assert_array_equal(result, (smoothed(pad(spread, "reflect"))[:height, :width] + 32) >> 6)
    assert_array_equal(result, cv2.pyrUp(plain(image), dstsize=(width, height)))
