import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastcv
from fastcv.filters import _tiled
from tests.filters.definition import DEPTHS, assert_rounds, correlate, peak
from tests.support import borders, images, noise, seconds_to_stop, seeds

pytestmark = pytest.mark.usefixtures("many_bands")

CONVERSIONS = [("u1", "u1"), ("u1", "f4"), ("u2", "u2"), ("i2", "i2"), ("f4", "f4"), ("f8", "f8")]


@st.composite
def kernels(draw, heights, widths):
    """A kernel with some zeros, and an anchor in it."""
    shape = draw(heights), draw(widths)
    kernel = noise(shape, "f4", draw(seeds)) / (20 * np.prod(shape))
    kernel *= np.random.default_rng(draw(seeds)).random(shape) < draw(st.sampled_from([0.7, 1]))
    return kernel, (draw(st.integers(-1, shape[1] - 1)), draw(st.integers(-1, shape[0] - 1)))


def weights(size, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(size * size)).reshape(size, size)


@pytest.fixture
def fft_calls(monkeypatch):
    calls, plan = [], _tiled.tiled_plan
    monkeypatch.setattr(_tiled, "tiled_plan", lambda *args: calls.append(args) or plan(*args))
    return calls


@pytest.mark.parametrize(("source", "target"), CONVERSIONS)
@given(data=st.data(), anchored=kernels(st.sampled_from([1, 2, 4, 7]), st.integers(1, 8)), border=borders)
def test_filter2d_is_a_correlation(source, target, data, anchored, border):
    image, (kernel, anchor) = data.draw(images([source], (1, 2, 3, 5))), anchored
    result = fastcv.filter2D(image, DEPTHS[np.dtype(target)], kernel, None, anchor, 3.25, border)
    assert result.dtype == target
    assert_rounds(result, correlate(image, kernel, border, anchor) + 3.25, peak(image) * 5 + 4)


@pytest.mark.parametrize(
    ("dtype", "channels", "size"), [("u1", 1, 3), ("u1", 3, 5), ("f4", 4, 3), ("f4", 1, 5), ("f8", 1, 3)]
)
@given(data=st.data(), border=borders, seed=seeds)
def test_small_square_kernels(dtype, channels, size, data, border, seed):
    image, kernel = data.draw(images([dtype], [channels])), weights(size, seed)
    result = fastcv.filter2D(image, -1, kernel, borderType=border)
    assert_rounds(result, correlate(image, kernel, border), peak(image))


@given(images(["u1", "i2"]), st.sampled_from([1, 300, 10**5]), seeds, borders)
def test_integer_kernels_are_exact(image, largest, seed, border):
    kernel = np.random.default_rng(seed).integers(-largest, largest, (4, 5), endpoint=True)
    result = fastcv.filter2D(image, fastcv.CV_64F, kernel, borderType=border)
    assert_array_equal(result, correlate(image, kernel, border))
    result = fastcv.sepFilter2D(image, fastcv.CV_64F, kernel[0], kernel[1, :2] % 99, borderType=border)
    assert_array_equal(result, correlate(image, np.outer(kernel[1, :2] % 99, kernel[0]), border))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_large_kernels_go_through_the_fft(dtype, fft_calls):
    @given(st.integers(60, 200), st.integers(60, 200), st.sampled_from([(), (3,)]), borders, st.data())
    def check(height, width, channels, border, data):
        image = noise((height, width, *channels), dtype)
        kernel, anchor = data.draw(kernels(st.integers(18, 35), st.integers(18, 35)))
        result = fastcv.filter2D(image, -1, kernel, None, anchor, 7, border)
        assert_rounds(result, correlate(image, kernel, border, anchor) + 7, 5 * peak(image))

    check()
    assert len(fft_calls) > 10


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (150, 2, 2), (20, 30)])
def test_kernel_larger_than_the_image(shape):
    image, kernel = noise(shape, "f4"), weights(45)
    for border in range(5):
        assert_rounds(
            fastcv.filter2D(image, -1, kernel, borderType=border), correlate(image, kernel, border), 100
        )


@pytest.mark.parametrize("size", [3, 5, 15, 31])
@pytest.mark.parametrize("poison", [np.nan, np.inf, 3e38])
def test_one_bad_value_spoils_only_its_window(size, poison):
    image, kernel = noise((300, 400), "f4"), weights(size)
    clean = fastcv.filter2D(image, -1, kernel)
    image[150, 200] = poison
    spoiled = ~np.isclose(fastcv.filter2D(image, -1, kernel), clean, rtol=0, atol=1e-4)
    assert spoiled.sum() == size * size


def test_a_zero_weight_ignores_its_pixel():
    image = np.ones((9, 40), np.float32)
    image[4, 20] = np.nan
    for kernel in ([[0, 1, 0], [1, 1, 1], [0, 1, 0]], [[1, 1, 0], [1, 1, 1], [0, 0, 0]]):
        assert np.isnan(fastcv.filter2D(image, -1, kernel)).sum() == 5


def test_fft_leaves_zeros_zero(fft_calls):
    image = np.zeros((300, 300), np.float32)
    image[100:120, 100:120] = 255
    result = fastcv.filter2D(image, -1, weights(31, seed=5))
    assert fft_calls
    assert result.min() == 0
    assert np.count_nonzero(result) == 50 * 50


@pytest.mark.parametrize(("source", "target"), CONVERSIONS)
@given(data=st.data(), anchored=kernels(st.sampled_from([1, 2, 6, 13]), st.integers(1, 40)), border=borders)
def test_sepfilter2d_is_filter2d_with_the_outer_product(source, target, data, anchored, border):
    image, (kernel, anchor) = data.draw(images([source], (1, 3, 5))), anchored
    along, down = kernel[0] * len(kernel), kernel[:, 0] * 3 + 0.1
    result = fastcv.sepFilter2D(image, DEPTHS[np.dtype(target)], along, down, None, anchor, -2, border)
    exact = correlate(image, np.outer(down.astype(float), along), border, anchor) - 2
    assert_rounds(result, exact, peak(image) * abs(along).sum() * abs(down).sum() + 2)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("size", [3, 6, 21])
def test_agrees_with_opencv(dtype, size):
    image, kernel = noise((90, 131, 3), dtype), weights(size).astype("f4")
    taps = kernel.sum(axis=0), kernel.sum(axis=1)
    for call in (lambda cv: cv.filter2D(image, -1, kernel), lambda cv: cv.sepFilter2D(image, -1, *taps)):
        difference = call(fastcv) - call(cv2).astype(float)
        assert abs(difference).max() <= (1 if dtype == "u1" else 1e-4)
        assert abs(difference.mean()) < 0.01


@pytest.mark.parametrize("kernel", [(1, 2, 3), np.array([1, 2, 3]), np.ones((2, 2, 1))])
def test_kernels_are_oriented_as_in_opencv(kernel):
    image = noise((5, 7), "f8")
    assert_allclose(fastcv.filter2D(image, -1, kernel), cv2.filter2D(image, -1, kernel))


def test_changing_a_kernel_in_place_changes_the_result():
    image, kernel = noise((5, 7), "f8"), np.ones((1, 1))
    fastcv.filter2D(image, -1, kernel)
    kernel *= 2
    assert_array_equal(fastcv.filter2D(image, -1, kernel), 2 * image)


def test_extreme_weights_do_not_overflow():
    image = noise((4, 9), "f4")
    assert_allclose(fastcv.sepFilter2D(image, -1, [1e60], [1e-60]), image)
    assert not fastcv.filter2D(image, -1, np.zeros((4, 4))).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel": None}, "kernel must be"),
        ({"kernel": np.ones((0, 3))}, "kernel must be from 1"),
        ({"kernel": np.broadcast_to(1.0, (50000, 50000))}, "at most"),
        ({"kernel": np.ones((3, 3, 3))}, "1-D or 2-D"),
        ({"kernel": [[1, np.nan]]}, "finite"),
        ({"anchor": (3, 0)}, "anchor must be"),
        ({"ddepth": 29}, "ddepth must be"),
        ({"delta": "1"}, "delta must be"),
        ({"delta": [1]}, "delta must be"),
        ({"borderType": 5}, "borderType must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(fastcv.error, match=message):
        fastcv.filter2D(**{"src": noise((5, 5)), "ddepth": -1, "kernel": np.ones((3, 3))} | arguments)


def test_separable_kernels_must_be_vectors():
    with pytest.raises(fastcv.error, match="kernelY must be one row or one column"):
        fastcv.sepFilter2D(noise((5, 5)), -1, [1], np.ones((2, 2)))


def test_ctrl_c_stops_a_long_filter():
    setup = "import fastcv, numpy; image = numpy.ones((4000, 4000)); fastcv.GaussianBlur(image, (9, 9), 0)"
    assert seconds_to_stop(setup, "fastcv.GaussianBlur(image, (0, 0), 3000)") < 1
