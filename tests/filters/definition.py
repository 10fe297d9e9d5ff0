"""Filtering as the textbook defines it, in float64, and how close a result must come."""

import numpy as np
from numpy.testing import assert_allclose

from tests.support import PAD_MODES

DEPTHS = {np.dtype(name): depth for depth, name in enumerate(["u1", "i1", "u2", "i2", "i4", "f4", "f8"])}


def correlate(image, kernel, border=4, anchor=(-1, -1)):
    height, width = kernel.shape
    left, top = (size // 2 if at < 0 else at for at, size in zip(anchor, (width, height), strict=True))
    margins = [(top, height - 1 - top), (left, width - 1 - left), (0, 0)][: image.ndim]
    padded, total = np.pad(image.astype(float), margins, PAD_MODES[border]), np.zeros(image.shape)
    for y, x in zip(*np.nonzero(kernel), strict=True):
        total += float(kernel[y, x]) * padded[y : y + image.shape[0], x : x + image.shape[1]]
    return total


def assert_rounds(result, exact, largest):
    """`result` is `exact` rounded to its dtype, give or take float error on sums as large as `largest`."""
    error = largest * (1e-13 if result.dtype == np.float64 else 2e-6)
    if result.dtype.kind != "f":
        exact, error = np.clip(exact, np.iinfo(result.dtype).min, np.iinfo(result.dtype).max), error + 0.5
    assert_allclose(result, exact, rtol=0, atol=error)


def peak(image):
    return np.abs(image.astype(float)).max()
