"""Integral images against their definitions and OpenCV."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import fastcv
from fastcv._core import threads
from tests.support import images, noise, plain

S32, F32, F64 = fastcv.CV_32S, fastcv.CV_32F, fastcv.CV_64F


def upright(image):
    table = image.cumsum(0, image.dtype).cumsum(1, image.dtype)
    return np.pad(table, [(1, 0), (1, 0), (0, 0)][: image.ndim])


def tilted(image):
    height, width = image.shape[:2]
    table = np.zeros((height + 1, width + 1, *image.shape[2:]), image.dtype)
    for rise in range(height):  # each row of a triangle is one pixel wider on both sides
        for shift in range(-rise, rise + 1):
            first, last = max(1 - shift, 0), min(width + 1 - shift, width + 1)
            if first < last:
                table[rise + 1 :, first:last] += image[: height - rise, first + shift - 1 : last + shift - 1]
    return table


def definitions(image, dtype=np.float64):
    image = image.astype(dtype)
    return upright(image), upright(image * image), tilted(image)


def assert_same(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert_array_equal(result, wanted, strict=True)


def assert_close(results, image):
    for result, wanted, scale in zip(results, definitions(image), definitions(abs(image)), strict=True):
        rounding = np.finfo(result.dtype).eps * abs(wanted) + 1e-13 * scale
        assert (abs(result - wanted) <= rounding).all()


@given(images(channels=(1, 3), max_height=20))
def test_bytes_equal_the_definition_and_opencv(many_bands, image):
    results = fastcv.integral3(image)
    assert_array_equal(results, definitions(image))
    assert_same(results, cv2.integral3(plain(image)))
    assert_same(fastcv.integral2(image), results[:2])
    assert_same([fastcv.integral(image)], results[:1])


@given(images(dtypes=[np.float32], channels=(1, 3), max_height=20))
def test_floats_are_within_rounding(many_bands, image):
    assert_close(fastcv.integral3(image), image)


@pytest.mark.parametrize("channels", [2, 4, 7, 100])
def test_any_channel_count(many_bands, channels):
    image = noise((9, 71, channels))
    assert_same(fastcv.integral3(image), cv2.integral3(image))


@pytest.mark.parametrize(
    ("dtype", "sdepth", "sqdepth"),
    [
        ("u1", 0, 0),
        ("u1", S32, S32),
        ("u1", F32, F32),
        ("u1", F64, F64),
        ("u2", -1, -1),
        ("i2", -1, -1),
        ("f4", F32, F32),
        ("f4", fastcv.CV_32FC3, None),
        ("f8", -1, -1),
    ],
)
def test_depths_are_opencvs(many_bands, dtype, sdepth, sqdepth):
    image = noise((37, 131), dtype)
    results = fastcv.integral3(image, sdepth=sdepth, sqdepth=sqdepth)
    expected = cv2.integral3(image, sdepth=sdepth, sqdepth=sqdepth)
    assert [each.dtype for each in results] == [each.dtype for each in expected]
    if image.dtype.kind == "f":
        assert_close(results, image)
    else:
        assert_same(
            results,
            [exact.astype(like.dtype) for exact, like in zip(definitions(image), expected, strict=True)],
        )


@pytest.mark.parametrize(
    ("dtype", "default"), [("?", "i4"), ("i1", "i4"), ("i4", "f8"), ("u8", "f8"), ("f2", "f8")]
)
def test_dtypes_that_opencv_refuses(many_bands, dtype, default):
    image = noise((20, 70), dtype)
    table = fastcv.integral(image)
    assert table.dtype == default
    assert_allclose(table, upright(image.astype(float)), rtol=1e-14)


@pytest.mark.parametrize(("dtype", "depth"), [("i8", fastcv.CV_64S), ("u4", fastcv.CV_32U)])
def test_integer_depths_are_exact_and_wrap(many_bands, dtype, depth):
    image = noise((20, 70), dtype)
    assert_same(fastcv.integral3(image, sdepth=depth, sqdepth=depth), definitions(image, dtype))


def test_the_default_depth_does_not_overflow():
    white = np.full((2160, 4096), 255, np.uint8)
    table = fastcv.integral(white)
    assert (table.dtype, table[-1, -1]) == (np.float64, 2256076800)
    table = fastcv.integral(white[:, :3840])
    assert (table.dtype, table[-1, -1]) == (np.int32, 2115072000)
    assert_same([fastcv.integral(white, sdepth=S32)], [cv2.integral(white)])


@pytest.mark.parametrize("shape", [(2, 33025), (2, 33026), (70000, 2)])
def test_long_lines_of_squares_do_not_overflow(many_bands, shape):
    white = np.full(shape, 255, np.uint8)
    assert_array_equal(fastcv.integral2(white)[1], upright(white.astype(float) ** 2))


@pytest.mark.parametrize("bands", [2, 3, 7, 64])
def test_floats_do_not_depend_on_the_bands(monkeypatch, bands):
    image = noise((45, 203, 3), np.float32) ** 7
    alone = fastcv.integral3(image)
    threads.band_count(1e9)
    monkeypatch.setattr("fastcv.filters._integral.band_count", lambda _: bands)
    assert_same(fastcv.integral3(image), alone)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_reaches_only_the_sums_that_contain_it(many_bands, value):
    image = np.ones((20, 90), np.float32)
    image[6, 40] = value
    assert_same(fastcv.integral3(image), definitions(image))


def test_rows_and_single_channels_lose_or_gain_an_axis_as_in_opencv():
    for shape in [(5,), (4, 5, 1)]:
        assert_same(fastcv.integral3(noise(shape)), cv2.integral3(noise(shape)))


def test_outputs_that_fit_are_filled_and_others_ignored(many_bands):
    image = noise((9, 70))
    canvas = np.full((12, 80), 7, np.int32)
    outputs = canvas[1:11, 2:73], np.ones((10, 71), order="F"), np.ones((10, 71), np.int32)
    results = fastcv.integral3(image, *outputs)
    assert all(result is given for result, given in zip(results, outputs, strict=True))
    assert_array_equal(results, definitions(image))
    outputs[0][:] = 7
    assert (canvas == 7).all()
    assert_same(fastcv.integral2(image, np.ones((10, 71)), np.ones((3, 3))), cv2.integral2(image))


def test_an_output_may_hold_the_source():
    table = noise((10, 71), np.float64).round()
    expected = definitions(table[1:, 1:])
    assert_same(fastcv.integral3(table[1:, 1:], table), expected)


def test_a_refused_output_leaves_the_others_untouched():
    table = np.ones((3, 3), np.int32)
    with pytest.raises(fastcv.error, match="writable"):
        fastcv.integral3(noise((2, 2)), table, None, np.broadcast_to(table, (3, 3)))
    assert (table == 1).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("src", None),
        ("src", np.zeros((0, 3))),
        ("src", np.zeros((2, 2, 129))),
        ("src", np.zeros((2, 2, 2, 2))),
        ("src", np.zeros((2, 2), complex)),
        ("sdepth", fastcv.CV_16S),
        ("sdepth", S32),
        ("sdepth", 6.0),
        ("sqdepth", 30),
        ("sqdepth", [F64]),
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(fastcv.error, match=f"^{name}"):
        fastcv.integral2(**{"src": np.ones((3, 3), np.float32), name: value})
