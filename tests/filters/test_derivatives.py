import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import fastcv
from fastcv.filters import gaussian_derivative, laplacian_of_gaussian
from tests.filters.definition import DEPTHS, assert_rounds, correlate, peak
from tests.support import borders, images, noise, plain

pytestmark = pytest.mark.usefixtures("many_bands")

opencv_borders = st.sampled_from([0, 1, 2, 4])


@pytest.mark.parametrize(
    ("target", "channels", "dx", "dy", "ksize"),
    [
        ("i2", 1, 1, 0, 3),
        ("i2", 3, 0, 1, 3),
        ("u1", 1, 1, 0, 1),
        ("f4", 1, 2, 1, 5),
        ("f8", 1, 1, 0, -1),
        ("i2", 3, 0, 1, 7),
        ("f8", 1, 1, 3, 11),
    ],
)
@given(data=st.data(), border=opencv_borders)
def test_sobel_of_bytes_is_opencvs_bit_for_bit(target, channels, dx, dy, ksize, data, border):
    image = data.draw(images(channels=[channels]))
    arguments = DEPTHS[np.dtype(target)], dx, dy, None, ksize, 1, 0, border
    assert_array_equal(fastcv.Sobel(image, *arguments), cv2.Sobel(plain(image), *arguments), strict=True)


@given(images(["u1", "u2", "f4"]), st.floats(-2, 2), st.floats(1, 200), borders)
def test_scharr_with_scale_and_delta(image, scale, delta, border):
    exact = correlate(image, np.outer([-1, 0, 1], [3, 10, 3]), border) * scale + delta
    assert_rounds(fastcv.Scharr(image, -1, 0, 1, None, scale, delta, border), exact, 64 * peak(image) + delta)


@pytest.mark.parametrize("ksize", [1, 3, 5, 7])
@given(image=images(["u1", "f4"]), border=opencv_borders)
def test_laplacian(ksize, image, border):
    exact = sum(
        correlate(image, np.outer(*cv2.getDerivKernels(*orders, ksize)[::-1]), border)
        for orders in ((2, 0), (0, 2))
    )
    result = fastcv.Laplacian(image, fastcv.CV_32F, ksize=ksize, borderType=border)
    assert_rounds(result, exact, 0 if image.dtype == np.uint8 else peak(image) * 4**ksize)
    assert_rounds(
        result, cv2.Laplacian(plain(image), fastcv.CV_32F, None, ksize, 1, 0, border), 100 * 4**ksize
    )


@pytest.mark.parametrize("normalize", [False, True])
def test_derivative_kernels(normalize):
    for ksize, dx, dy in [(-1, 1, 0), (-1, 0, 1), (1, 2, 0), (1, 1, 1), (3, 1, 2), (7, 5, 0), (31, 0, 1)]:
        ours, theirs = (cv.getDerivKernels(dx, dy, ksize, normalize=normalize) for cv in (fastcv, cv2))
        for pair in zip(ours, theirs, strict=True):
            assert_allclose(*pair, rtol=1e-6, strict=True)


@pytest.mark.parametrize("sigma", [0.01, 0.5, 1, 3.3])
def test_gaussian_derivatives_are_exact_on_polynomials(sigma):
    y, x = np.mgrid[-20:21, -20:21].astype(float)
    for image, dx, dy, value in [
        (x * 0 + 9, 0, 0, 9),
        (3 * x + 50, 1, 0, 3),
        (x * y, 1, 1, 1),
        (y**2 + y, 0, 2, 2),
    ]:
        assert gaussian_derivative(image, sigma, dx, dy)[20, 20] == pytest.approx(value)
    assert gaussian_derivative(x**4 + x**2, sigma, dx=4)[20, 20] == pytest.approx(24)
    assert laplacian_of_gaussian(x**2 + 2 * y**2 + 100, sigma)[20, 20] == pytest.approx(6)


@pytest.mark.parametrize(("dx", "dy"), [(0, 0), (1, 0), (0, 2), (1, 1)])
def test_gaussian_derivatives_agree_with_scipy(dx, dy):
    image = noise((60, 80, 3))
    expected = ndimage.gaussian_filter(image.astype(float), (2, 2, 0), (dy, dx, 0), mode="mirror", truncate=8)
    result = gaussian_derivative(image, 2, dx, dy)
    assert result.dtype == np.float32
    assert_allclose(result, expected, atol=0.005 * abs(expected).max())


def test_normalised_laplacian_finds_a_discs_scale():
    y, x = np.mgrid[-60:61, -60:61]
    disc, sigmas = np.hypot(x, y) <= 12, np.arange(5, 13, 0.5)
    responses = [laplacian_of_gaussian(disc, sigma, normalize=True)[60, 60] for sigma in sigmas]
    assert sigmas[np.argmin(responses)] == 8.5
    assert min(responses) == pytest.approx(-2 / np.e, rel=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda image: fastcv.Sobel(image, -1, 0, 0), "dx or dy"),
        (lambda image: fastcv.Sobel(image, -1, 3, 0), "dx must be below 3"),
        (lambda image: fastcv.Sobel(image, -1, 1, 0, ksize=4), "ksize must be odd"),
        (lambda image: fastcv.Scharr(image, -1, 1, 1), "Scharr"),
        (lambda image: fastcv.Laplacian(image, -1, ksize=33), "ksize must be odd"),
        (lambda image: gaussian_derivative(image, 0), "sigma must be above zero"),
        (lambda image: gaussian_derivative(image, 1, dx=5), "dx must be from 0 to 4"),
        (lambda image: laplacian_of_gaussian(image, 1e9), "sigma must be small enough"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(fastcv.error, match=message):
        call(noise((5, 5)))


@pytest.mark.parametrize("dtype", ["i4", "i8", "u8"])
def test_wide_integers_keep_their_dtype(dtype):
    image = np.zeros((3, 3), dtype)
    image[1, 1] = 10**8
    assert_array_equal(fastcv.Laplacian(image, -1)[0], np.array([0, 2 * 10**8, 0], dtype), strict=True)
