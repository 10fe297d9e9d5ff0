"""Stereo pairs with known answers."""

from functools import cache

import cv2
import numpy as np
import skimage.data


@cache
def motorcycle():
    """Grey left and right views, and the true disparities, infinite where unknown."""
    left, right, truth = skimage.data.stereo_motorcycle()
    return cv2.cvtColor(left, cv2.COLOR_RGB2GRAY), cv2.cvtColor(right, cv2.COLOR_RGB2GRAY), truth


def shifted_pair(shape, shift, seed=0):
    """A noisy uint8 pair whose left half has disparity `shift`, with blank and repeating parts for ties."""
    rng = np.random.default_rng(seed)
    height, width = shape
    left = rng.integers(0, rng.choice([4, 30, 250]), shape)
    start = rng.integers(width)
    left[:, start : start + 30] = rng.integers(0, 2) * 50 * (np.arange(width)[start : start + 30] % 4)
    right = np.roll(left, -shift, axis=1)
    right[:, width // 2 :] = np.roll(left, 3 - shift, axis=1)[:, width // 2 :]
    right[height // 2 :] += rng.integers(0, 5, shape)[height // 2 :]
    return left.astype(np.uint8), right.astype(np.uint8)
