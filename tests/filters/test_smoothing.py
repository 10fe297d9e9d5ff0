import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastcv
from tests.filters.definition import assert_rounds, correlate, peak
from tests.support import borders, images, noise, plain

pytestmark = pytest.mark.usefixtures("many_bands")

odd = st.integers(0, 15).map(lambda half: 2 * half + 1)
sigmas = st.just(0) | st.floats(0.1, 9)
large_windows = st.tuples(st.integers(1, 60), st.integers(6, 50))


@given(images(["u1", "u2"], (1, 2, 3, 4)), odd, st.sampled_from([7, 9, 21]), sigmas, sigmas, borders)
def test_unsigned_gaussian_is_opencvs_bit_for_bit(image, width, height, sigma_x, sigma_y, border):
    arguments = (width, height), sigma_x + 0.5, None, sigma_y, border
    assert_array_equal(fastcv.GaussianBlur(image, *arguments), cv2.GaussianBlur(plain(image), *arguments))


@pytest.mark.parametrize(
    ("dtype", "channels", "size", "sigma"),
    [("u1", 1, 3, 0), ("u1", 3, 5, 0), ("u1", 4, 3, 0.8), ("u1", 1, 7, 0), ("u2", 1, 5, 0), ("u2", 1, 9, 0)],
)
@given(data=st.data(), border=borders)
def test_small_gaussians(dtype, channels, size, sigma, data, border):
    image, arguments = data.draw(images([dtype], [channels])), ((size, size), sigma, None, 0, border)
    assert_array_equal(fastcv.GaussianBlur(image, *arguments), cv2.GaussianBlur(plain(image), *arguments))


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4"])
@pytest.mark.parametrize("sigma", [0.05, 1.25, 40])
def test_size_follows_sigma(dtype, sigma):
    image = noise((50, 70), dtype)
    tolerance = {"i2": 1, "f4": 1e-4}.get(dtype, 0)
    assert_allclose(
        fastcv.GaussianBlur(image, None, sigma), cv2.GaussianBlur(image, None, sigma), 0, tolerance
    )


@given(images(["i2", "f4", "f8"], (1, 3)), odd, st.floats(0.5, 5), borders)
def test_other_gaussians_match_the_definition(image, width, sigma, border):
    along, down = (np.exp(-((np.arange(size) - size // 2) ** 2) / (2 * sigma**2)) for size in (width, 7))
    kernel = np.outer(down, along)
    result = fastcv.GaussianBlur(image, (width, 7), sigma, borderType=border)
    assert_rounds(result, correlate(image, kernel / kernel.sum(), border), peak(image))


@given(st.integers(1, 40), sigmas, st.sampled_from([fastcv.CV_32F, fastcv.CV_64F]))
def test_gaussian_kernel(size, sigma, ktype):
    ours, theirs = fastcv.getGaussianKernel(size, sigma, ktype), cv2.getGaussianKernel(size, sigma, ktype)
    assert_allclose(ours, theirs, rtol=1e-6 if ktype == fastcv.CV_32F else 1e-11, atol=1e-40, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "f4", "f8"])
@given(data=st.data(), size=large_windows, border=borders)
def test_blur_is_the_mean_of_each_window(dtype, data, size, border):
    image = data.draw(images([dtype], (1, 3, 17) if dtype == "u1" else (3,), max_height=30))
    anchor = tuple(data.draw(st.integers(-1, side - 1)) for side in size)
    exact = correlate(
        correlate(image, np.ones((size[1], 1)), border, (0, anchor[1])),
        np.ones((1, size[0])),
        border,
        (anchor[0], 0),
    )
    result = fastcv.blur(image, size, anchor=anchor, borderType=border)
    assert_rounds(result, exact / np.prod(size), peak(image) if dtype[0] == "f" else 1)


@pytest.mark.parametrize(
    ("dtype", "channels", "size"), [("u1", 1, 3), ("u1", 3, 5), ("i2", 1, 3), ("f4", 3, 3)]
)
@given(data=st.data(), border=borders, top=st.integers(-1, 2))
def test_small_blurs(dtype, channels, size, data, border, top):
    image = data.draw(images([dtype], [channels]))
    exact = correlate(image, np.ones((size, size)), border, (-1, top)) / size**2
    assert_rounds(fastcv.blur(image, (size, size), None, (-1, top), border), exact, peak(image))


@pytest.mark.parametrize("size", [(3, 3), (7, 7), (15, 17), (31, 9)])
def test_odd_blurs_and_sums_are_opencvs(size):
    image = noise((60, 97))
    assert_array_equal(fastcv.blur(image, size), cv2.blur(image, size))
    for depth in (-1, fastcv.CV_32S):
        sums = fastcv.boxFilter(image, depth, size, normalize=False)
        assert_array_equal(sums, cv2.boxFilter(image, depth, size, normalize=False), strict=True)
    assert_allclose(
        fastcv.boxFilter(image, fastcv.CV_32F, size), cv2.boxFilter(image, fastcv.CV_32F, size), 1e-6
    )


@pytest.mark.parametrize("size", [(2, 1), (2, 2), (3, 3), (7, 7), (16, 16), (41, 23), (300, 300)])
def test_blur_leaves_a_flat_image_as_it_is(size):
    for value in (np.uint8(10), np.uint8(255), np.float32(1)):
        assert (fastcv.blur(np.full((20, 70), value), size) == value).all()


@pytest.mark.parametrize("size", [3, 7, 25])
@pytest.mark.parametrize("poison", [np.nan, np.inf, 3e38])
def test_one_bad_value_spoils_only_its_window(size, poison):
    image = noise((100, 120), "f4")
    clean = fastcv.blur(image, (size, size))
    image[50, 60] = poison
    assert (fastcv.blur(image, (size, size)) != clean).sum() == size * size


@pytest.mark.parametrize("size", [3, 7, 25])
def test_blur_of_non_negative_input_is_never_negative(size):
    image = np.zeros((200, 200), np.float32)
    image[:60, :60] = np.exp(noise((60, 60), "f8") / 3)
    result = fastcv.blur(image, (size, size))
    assert result.min() == 0
    assert not result[80:].any()
    assert np.isfinite(fastcv.blur(np.full((9, 9), 3e38, np.float32), (size, size))).all()


def test_float_results_do_not_depend_on_the_thread_count():
    image, kernel = noise((301, 203), "f4"), noise((21, 21), "f4")
    calls = [lambda: fastcv.blur(image, (31, 17)), lambda: fastcv.filter2D(image, -1, kernel)]
    parallel = [call() for call in calls]
    fastcv.setNumThreads(1)
    assert_array_equal([call() for call in calls], parallel)


def test_bool_and_float16_images():
    mask, half = noise((20, 30), bool), noise((20, 30), "f2")
    assert_array_equal(fastcv.blur(mask, (3, 3)), fastcv.blur(mask.astype("u1"), (3, 3)), strict=True)
    wrong_dtype = np.zeros((20, 30), "f4")
    expected = fastcv.blur(half.astype("f4"), (3, 3)).astype("f2")
    assert_array_equal(fastcv.blur(half, (3, 3), wrong_dtype), expected, strict=True)
    assert not wrong_dtype.any()


def test_blurring_in_place_and_into_a_view():
    image = noise((40, 90))
    expected, canvas = fastcv.GaussianBlur(image, (3, 3), 0), np.zeros((50, 100), np.uint8)
    view = canvas[5:45, 5:95]
    assert fastcv.GaussianBlur(image, [3, np.int64(3)], np.array(0.0), view) is view
    assert_array_equal(canvas, np.pad(expected, 5))
    assert fastcv.GaussianBlur(image, np.array([3, 3]), 0, dst=image) is image
    assert_array_equal(image, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda image: fastcv.GaussianBlur(image, (4, 3), 0), r"ksize must be odd.*\(4, 3\)"),
        (lambda image: fastcv.GaussianBlur(image, (0, 0), 0), "ksize must be odd"),
        (lambda image: fastcv.GaussianBlur(image, 3, 0), "ksize must be a pair"),
        (lambda image: fastcv.GaussianBlur(image, (0, 0), 1e300), "sigma must be small enough"),
        (lambda image: fastcv.GaussianBlur(image, (3, 3), np.nan), "sigmaX must be a finite"),
        (lambda image: fastcv.GaussianBlur(None, (3, 3), 0), "src must be an array, but got None"),
        (lambda image: fastcv.GaussianBlur(image[:0], (3, 3), 0), "non-empty"),
        (lambda image: fastcv.blur(image, (0, 3)), "ksize must be from 1"),
        (lambda image: fastcv.blur(image, (10**9, 3)), "ksize must be from 1"),
        (lambda image: fastcv.getGaussianKernel(3, 1, fastcv.CV_8U), "ktype must be"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(fastcv.error, match=message):
        call(noise((5, 5)))
