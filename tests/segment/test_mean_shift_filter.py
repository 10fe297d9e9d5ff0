"""pyrMeanShiftFiltering against its definition and OpenCV."""

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastcv
from tests.support import LAYOUTS, layouts, noise, plain, seconds_to_stop, seeds

PHOTO = skimage.data.astronaut()
CROP = PHOTO[100:141, 180:233]


def mode_of(image, y, x, reach, radius, iterations=5):
    colour = image[y, x].astype(int)
    rows, columns = np.indices(image.shape[:2])
    for _ in range(iterations):
        near = (abs(rows - y) <= reach) & (abs(columns - x) <= reach)
        near &= ((image - colour) ** 2).sum(axis=2) <= radius**2
        if not near.any():
            break
        totals = np.array([rows[near].sum(), columns[near].sum(), *image[near].sum(axis=0)])
        mean = np.rint(totals * (1 / near.sum())).astype(int)
        travel, change = abs(mean[:2] - (y, x)).sum(), ((mean[2:] - colour) ** 2).sum()
        y, x, colour = mean[0], mean[1], mean[2:]
        if travel == 0 or travel + change <= 1:
            break
    return colour


def assert_as_opencv(image, *args, **kwargs):
    expected = cv2.pyrMeanShiftFiltering(plain(image), *args, **kwargs)
    assert_array_equal(fastcv.pyrMeanShiftFiltering(image, *args, **kwargs), expected, strict=True)


@st.composite
def scenes(draw):
    height, width = draw(st.integers(1, 40)), draw(st.integers(1, 150))
    y, x = draw(st.integers(0, 470)), draw(st.integers(0, 360))
    crop = PHOTO[y : y + height, x : x + width]
    return draw(layouts)(crop ^ (noise(crop.shape, seed=draw(seeds)) & draw(st.sampled_from([0, 7, 255]))))


@pytest.mark.parametrize(("reach", "radius"), [(1, 12), (4, 30), (30, 60)])
def test_each_pixel_takes_the_colour_of_its_mode(reach, radius):
    image = CROP[:17, :21]
    expected = [mode_of(image, y, x, reach, radius) for y, x in np.ndindex(17, 21)]
    assert_array_equal(
        fastcv.pyrMeanShiftFiltering(image, reach, radius, maxLevel=0).reshape(-1, 3), expected
    )


@given(
    scenes(),
    st.integers(-2, 24).map(lambda halves: halves / 2) | st.floats(0, 12),
    st.floats(-5, 80) | st.sampled_from([0, 256, 500]),
    st.integers(0, 3) | st.integers(0, 8),
    st.tuples(st.integers(0, 3), st.integers(-1, 8), st.floats(-1, 30)),
)
def test_equals_opencv(many_bands, image, sp, sr, levels, criteria):
    assert_as_opencv(image, sp, sr, None, levels, criteria)


@pytest.mark.parametrize("levels", [0, 1, 2])
def test_equals_opencv_on_a_photograph(levels):
    assert_as_opencv(PHOTO[:301, :419], 7, 25, maxLevel=levels)


def test_defaults_and_limits_are_opencvs():
    assert_as_opencv(CROP, np.int64(6), np.float32(30), dst=None, maxLevel=None, termcrit=None)
    assert_as_opencv(CROP, 6, 30, termcrit=(3, 10**6, 0))
    assert_as_opencv(CROP, 6, 30, termcrit=(3, 5, 1e300))


@pytest.mark.parametrize("sp", [2.4999, 2.5001, 1.49995])
def test_window_edges_round_in_float32_far_from_the_origin(sp):
    assert_as_opencv(noise((3, 5000, 3)) // 8, sp, 20, maxLevel=0)


@pytest.mark.parametrize("shape", [(1025, 2, 3), (2, 1025, 3), (40, 40, 3)])
def test_sums_over_the_largest_windows_do_not_overflow(shape):
    assert_as_opencv(noise(shape) | 240, 1e4, 12, maxLevel=0)


def test_huge_radii_average_everything():
    result = fastcv.pyrMeanShiftFiltering(CROP, 1e300, 1e300, maxLevel=0)
    assert (result == np.rint(CROP.mean(axis=(0, 1)))).all()


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"read-only"}))
def test_dst_is_filled_and_may_be_src(layout):
    expected = fastcv.pyrMeanShiftFiltering(CROP, 5, 30)
    dst, both = LAYOUTS[layout](np.zeros_like(CROP)), LAYOUTS[layout](CROP.copy())
    assert fastcv.pyrMeanShiftFiltering(CROP, 5, 30, dst) is dst
    assert fastcv.pyrMeanShiftFiltering(both, 5, 30, both) is both
    assert_array_equal([dst, both], [expected, expected])


def test_nothing_around_a_cropped_dst_is_written():
    canvas = np.full((50, 80, 3), 7, np.uint8)
    inner = canvas[2:43, 3:56]
    fastcv.pyrMeanShiftFiltering(CROP, 5, 30, inner)
    inner[:] = 7
    assert (canvas == 7).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("src", None),
        ("src", CROP[:0]),
        ("src", CROP[..., 0]),
        ("src", np.zeros((4, 4, 4), np.uint8)),
        ("src", CROP.astype(np.float32)),
        ("src", np.zeros((1, 2**22 + 1, 3), np.uint8)),
        ("sp", np.nan),
        ("sp", 513),
        ("sr", "wide"),
        ("maxLevel", -1),
        ("maxLevel", 9),
        ("termcrit", (3, 5)),
    ],
)
def test_bad_arguments_are_named(name, value):
    arguments = {"src": np.zeros((2, 1026, 3), np.uint8), "sp": 3, "sr": 10, name: value}
    with pytest.raises(fastcv.error, match=f"^{name}"):
        fastcv.pyrMeanShiftFiltering(**arguments)


@pytest.mark.parametrize("sp", [40, 512])
def test_ctrl_c_stops_a_long_call(sp):
    setup = """
        import fastcv, numpy as np
        image = np.random.default_rng(0).integers(0, 256, (2000, 2000, 3), np.uint8)
        fastcv.pyrMeanShiftFiltering(image[:200, :200], 3, 10, maxLevel=0)
    """
    assert seconds_to_stop(setup, f"fastcv.pyrMeanShiftFiltering(image, {sp}, 60, maxLevel=0)") < 1
