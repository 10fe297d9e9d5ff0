"""Checks, images and borders."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastcv
from fastcv._core import checks
from fastcv._core.borders import border_index
from fastcv._core.images import U8, as_image, deliver, output
from fastcv._core.jit import kernel
from tests.core.subjects import total
from tests.support import LAYOUTS, borders, images, noise


@kernel
def index_of(index: int, size: int, border: int):
    return border_index(index, size, border)


@given(st.integers(-40, 40), st.integers(1, 9), borders)
def test_border_index(index, size, border):
    assert index_of(index, size, border) == cv2.borderInterpolate(index, size, border)


@given(images(["u1"], (1, 3)))
def test_any_layout_reaches_a_kernel(image):
    assert total(as_image(image, "src"), 0) == image.sum()


def test_a_kernel_refuses_a_layout_that_it_would_misread():
    with pytest.raises(TypeError, match="scattered"):
        total(noise((4, 6))[:, ::2], 0)


def test_image_shapes():
    assert as_image(noise((4, 5, 1)), "src").shape == (4, 5)
    assert as_image(noise(5), "src").shape == (1, 5)
    assert as_image([[1, 2]], "src").shape == (1, 2)
    unaligned = np.frombuffer(bytes(33), "f4", offset=1).reshape(2, 4)
    assert as_image(unaligned, "src").flags.aligned


@pytest.mark.parametrize(
    "value",
    [None, 3, "photo.png", [[1], [1, 2]], np.zeros((0, 3)), np.zeros((2,) * 4), np.zeros((2, 2), complex)],
)
def test_what_is_no_image(value):
    with pytest.raises(fastcv.error, match=r"src must be .*, but got"):
        as_image(value, "src")


def copy(src, dst):
    out = output(dst, src.shape, U8, src)
    assert not np.may_share_memory(out, src)
    out[...] = src
    return deliver(out, dst)


@pytest.mark.parametrize("layout", ["contiguous", "cropped", "upside down", "mirrored", "strided", "fortran"])
@pytest.mark.parametrize("shape", [(4, 5), (4, 5, 1)])
def test_a_matching_dst_is_filled_and_returned(layout, shape):
    src, dst = noise((4, 5)), LAYOUTS[layout](np.zeros(shape, U8))
    assert copy(src, dst) is dst
    assert_array_equal(dst.reshape(4, 5), src)
    assert copy(src, src) is src


@pytest.mark.parametrize("dst", [np.zeros((5, 4), U8), np.zeros((4, 5)), np.zeros((4, 5, 3), U8), 0])
def test_any_other_dst_is_ignored(dst):
    src = noise((4, 5))
    assert_array_equal(copy(src, dst), src, strict=True)
    assert not np.any(dst)


def test_a_stray_number_warns_at_the_callers_line():
    with pytest.warns(UserWarning, match="3 stands in the output") as caught:
        fastcv.blur(noise((4, 5)), (3, 3), 3)
    assert caught[0].filename == __file__


def test_unusable_outputs():
    for dst in (LAYOUTS["read-only"](noise((4, 5))), "out"):
        with pytest.raises(fastcv.error, match="output"):
            copy(noise((4, 5)), dst)


def test_scalars_become_plain_python():
    values = (
        checks.as_int(np.uint8(3), "n"),
        checks.as_float(np.float32(2), "x"),
        checks.as_flag(np.True_, "on"),
    )
    assert [(type(value), value) for value in values] == [(int, 3), (float, 2), (bool, True)]
    assert checks.as_pair(np.array([1, 2]), "size") == (1, 2)
    assert checks.as_criteria((fastcv.TERM_CRITERIA_EPS, 5, 0.5), "criteria") == (None, 0.5)


@pytest.mark.parametrize(
    ("check", "value"),
    [
        (checks.as_int, 2.5),
        (checks.as_int, 2**40),
        (checks.as_int, None),
        (checks.as_float, np.inf),
        (checks.as_float, 10**400),
        (checks.as_float, np.ones(2)),
        (checks.as_positive, 0),
        (checks.as_flag, "yes"),
        (checks.as_flag, np.ones(2)),
        (checks.as_pair, (1, 2, 3)),
        (checks.as_criteria, (1, 2)),
    ],
)
def test_bad_scalars_are_named(check, value):
    with pytest.raises(fastcv.error, match=r"knob must be .*, but got"):
        check(value, "knob")
