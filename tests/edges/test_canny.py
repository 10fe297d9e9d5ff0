import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import ndimage

import fastcv
from tests.support import images, layouts, noise, plain, seeds

TYPICAL_STRENGTH = {3: 600, 5: 8000, 7: 100_000}  # of noise, by aperture
shares = st.floats(0, 1.6)


@pytest.fixture(autouse=True)
def _opencv_on_one_thread():
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    yield
    cv2.setNumThreads(before)


def by_definition(dx, dy, low, high, l2):
    """Canny's detector on one channel, with exact angles."""
    dx, dy = dx.astype(float), dy.astype(float)
    strength = np.hypot(dx, dy) if l2 else abs(dx) + abs(dy)
    padded = np.pad(strength, 1)
    sector = np.rint(np.arctan2(dy, dx) / (np.pi / 4)).astype(int) % 4
    ridge = np.zeros(dx.shape, bool)
    for which, (down, right) in enumerate([(0, 1), (1, 1), (1, 0), (1, -1)]):
        after = np.roll(padded, (-down, -right), (0, 1))[1:-1, 1:-1]
        before = np.roll(padded, (down, right), (0, 1))[1:-1, 1:-1]
        beats_after = strength > after if which % 2 else strength >= after
        ridge |= (sector == which) & (strength > before) & beats_after
    labels, _ = ndimage.label(ridge & (strength > low), np.ones((3, 3)))
    return (np.isin(labels, labels[strength > high]) & (labels > 0)) * np.uint8(255)


@given(images(channels=(1, 1, 2, 3, 4, 5)), st.sampled_from([3, 5, 7]), st.booleans(), shares, shares)
def test_matches_opencv(many_bands, image, aperture, l2, first, second):
    settings = first * TYPICAL_STRENGTH[aperture], second * TYPICAL_STRENGTH[aperture], None, aperture, l2
    assert_array_equal(fastcv.Canny(image, *settings), cv2.Canny(plain(image), *settings), strict=True)


@given(
    images((np.int16,), (1, 3)),
    layouts,
    seeds,
    st.sampled_from([2, 100, 8000]),
    st.booleans(),
    shares,
    shares,
)
def test_derivatives_match_opencv(many_bands, dx, layout, seed, divisor, l2, first, second):
    dx, dy = layout(plain(dx) // divisor), noise(dx.shape, np.int16, seed) // divisor
    settings = first * 30000 / divisor, second * 30000 / divisor, None, l2
    assert_array_equal(fastcv.Canny(dx, dy, *settings), cv2.Canny(plain(dx), dy, *settings), strict=True)


@pytest.mark.parametrize("name", ["camera", "astronaut", "text"])
@pytest.mark.parametrize("thresholds", [(50, 150), (0, 600), (200.5, 99.9), (-5, 30)])
@pytest.mark.parametrize("threads", [1, -1])
def test_photos_match_opencv(name, thresholds, threads):
    fastcv.setNumThreads(threads)
    photo = np.hstack([getattr(skimage.data, name)()] * 3)[:, 7:]
    assert_array_equal(fastcv.Canny(photo, *thresholds), cv2.Canny(photo, *thresholds))


@pytest.mark.parametrize("l2", [False, True])
def test_matches_the_definition(many_bands, l2):
    image = skimage.data.camera()[100:300, 50:450] // 8
    dx, dy = (ndimage.sobel(image.astype(int), axis, mode="nearest") for axis in (1, 0))
    assert_array_equal(fastcv.Canny(image, 4, 40, L2gradient=l2), by_definition(dx, dy, 4, 40, l2))


@pytest.mark.parametrize("l2", [False, True])
def test_extreme_derivatives_do_not_overflow(l2):
    levels = np.int16([-32768, -30000, -3000, 0, 3000, 30000, 32767])
    dx, dy = np.random.default_rng(0).choice(levels, (2, 40, 90))
    dy[dx == -32768] = 3000
    assert_array_equal(fastcv.Canny(dx, dy, 100, 43000, None, l2), by_definition(dx, dy, 100, 43000, l2))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("seed_at", [0, -1])
def test_follows_a_winding_edge_across_words_and_bands(many_bands, transposed, seed_at):
    snake = np.zeros((141, 600), bool)
    snake[::4] = True
    for turn, y in enumerate(range(0, 140, 4)):
        snake[y : y + 4, -(turn % 2)] = True
    snake = snake.T if transposed else snake
    dx = (np.roll(snake, 1, 0) & np.roll(snake, -1, 0) & snake) * np.int16(10)
    dy = (snake & (dx == 0)) * np.int16(10)
    y, x = np.argwhere(snake)[seed_at]
    dx[y, x], dy[y, x] = dx[y, x] * 9, dy[y, x] * 9
    expected = by_definition(dx, dy, 5, 50, False)
    assert np.count_nonzero(expected) > 0.95 * snake.sum()
    assert_array_equal(fastcv.Canny(dx, dy, 5, 50), expected)


@pytest.mark.parametrize("l2", [False, True])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("aperture", "gain"), [(3, 4), (5, 48), (7, 640)])
@pytest.mark.parametrize("height", [3, 4])
def test_thresholds_round_as_in_opencv(aperture, gain, height, channels, l2):
    step = np.zeros((height, 8, channels), np.uint8)
    step[:, 4:] = 201
    for error in (-1e-7, -2e-8, -1e-15, 0, 1e-15):
        settings = 0, 201 * gain * (1 + error), None, aperture, l2
        assert_array_equal(fastcv.Canny(step, *settings), cv2.Canny(step, *settings))


def test_keywords():
    image = noise((30, 70))
    dx, dy = noise((2, 30, 70), np.int16) // 64
    for call in (
        lambda cv: cv.Canny(image=image, threshold1=300, threshold2=np.float32(700), apertureSize=np.int8(3)),
        lambda cv: cv.Canny(image, np.uint8(200), threshold2=700, apertureSize=None, L2gradient=1),
        lambda cv: cv.Canny(dx=dx, dy=dy, threshold1=100, threshold2=400, L2gradient=True),
        lambda cv: cv.Canny(dx, dy=dy, threshold1=100, threshold2=400),
        lambda cv: cv.Canny(image[0], 100, 300),
        lambda cv: cv.Canny(image[..., None], 100, 300),
    ):
        assert_array_equal(call(fastcv), call(cv2), strict=True)


@pytest.mark.parametrize("l2", [False, True])
@pytest.mark.parametrize("high", [1e5, 10**30, np.inf])
def test_an_unreachable_threshold_finds_nothing(l2, high):
    assert not fastcv.Canny(noise((20, 20)), 0, high, L2gradient=l2).any()


def test_output_array(many_bands):
    image = noise((40, 100))
    expected = fastcv.Canny(image, 300, 700)
    frame = np.full((42, 110), 7, np.uint8)
    view = frame[1:-1, 5:-5]
    assert fastcv.Canny(image, 300, 700, view) is view
    assert_array_equal(frame, np.pad(expected, [(1, 1), (5, 5)], constant_values=7))
    assert_array_equal(fastcv.Canny(image, 300, 700, np.empty((3, 3), np.uint8)), expected)
    with pytest.warns(UserWarning, match="ignored"):
        assert_array_equal(fastcv.Canny(image, 300, 700, 5), expected)
    assert fastcv.Canny(image, 300, 700, edges=image) is image
    assert_array_equal(image, expected)


GREY, SLOPE = np.zeros((5, 5), np.uint8), np.zeros((5, 5), np.int16)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, 1, 2), "image .* None"),
        ((GREY[:0], 1, 2), "non-empty"),
        ((GREY.astype(float), 1, 2), "image .* uint8"),
        ((GREY, np.nan, 2), "threshold1"),
        ((GREY, 1, "2"), "threshold2"),
        ((GREY, 1, 10**400), "threshold2"),
        *[((GREY, 1, 2, None, size), "apertureSize") for size in (-1, 1, 4, 9, 3.0)],
        ((GREY, 1, 2, None, 3, "yes"), "L2gradient"),
        ((SLOPE, SLOPE[1:], 1, 2), "one shape"),
        ((SLOPE, GREY, 1, 2), "dy .* int16"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(fastcv.error, match=message):
        fastcv.Canny(*arguments)
