import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastcv.stereo import _speckles
from tests.support import seeds


@given(
    st.integers(1, 30), st.integers(1, 70), st.integers(0, 60), st.integers(0, 3), st.integers(1, 8), seeds
)
def test_is_opencvs(height, width, largest, max_step, levels, seed):
    image = np.random.default_rng(seed).integers(0, levels, (height, width), np.int16)
    expected, _ = cv2.filterSpeckles(image.copy(), 0, largest, max_step)
    _speckles.remove_speckles(image, 0, largest, max_step)
    assert_array_equal(image, expected)


def test_a_patch_is_followed_across_steps(monkeypatch):
    monkeypatch.setattr(_speckles, "steps", lambda count, _: [(y, y + 1) for y in range(count)])
    comb = np.full((9, 9), -16, np.int16)
    comb[:, ::2] = comb[-1] = 80
    for largest, left in ((48, 49), (49, 0)):
        image = comb.copy()
        _speckles.remove_speckles(image, -16, largest, 0)
        assert (image == 80).sum() == left
