import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import fastcv
from fastcv.stereo import block_match
from tests.stereo.scenes import motorcycle, shifted_pair
from tests.support import layouts, noise, seconds_to_stop, seeds

COSTS = ("ssd", "sad", "ncc", "census")
MODES = [*((cost, True) for cost in COSTS), ("ssd", False), ("sad", False)]
each_mode = pytest.mark.parametrize(("cost", "prefilter"), MODES)


def slopes(image):
    sobel = ndimage.sobel(image.astype(int), axis=1, mode="mirror")
    return np.clip((sobel + 2) // 4, -5, 5)


def census_bits(image):
    height, width = image.shape
    padded = np.pad(image, 2, "edge")
    star = [(2 + n * dy, 2 + n * dx) for n in (1, 2) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]
    return np.stack([padded[y : y + height, x : x + width] < image for y, x in star], axis=-1)


def box(padded, size):
    totals = np.pad(padded.astype(np.int64), (1, 0)).cumsum(0).cumsum(1)
    return totals[size:, size:] - totals[:-size, size:] - totals[size:, :-size] + totals[:-size, :-size]


def window_costs(a, b, size, cost):
    if cost == "census":
        return box((a != b).sum(axis=-1), size)
    if cost != "ncc":
        return box((a - b) ** 2 if cost == "ssd" else abs(a - b), size)
    cov = lambda u, v: (size**2 * box(u * v, size) - box(u, size) * box(v, size)).astype(float)  # noqa: E731
    return 1 - cov(a, b) / np.sqrt(np.maximum(cov(a, a) * cov(b, b), 1))


def cost_volume(left, right, disparities, size, cost):
    """The definition: one plane for each disparity, infinite where the match is outside the image."""
    height, width = left.shape
    left, right = (census_bits(each) if cost == "census" else each.astype(np.int64) for each in (left, right))
    rows, columns = (np.arange(-(size // 2), side + size // 2) for side in (height, width))
    view = lambda image, d: image[rows.clip(0, height - 1)][:, (columns - d).clip(0, width - 1)]  # noqa: E731
    planes = np.array([window_costs(view(left, 0), view(right, d), size, cost) for d in disparities], float)
    matches = np.arange(width) - np.array(disparities)[:, None, None]
    return np.where((matches >= 0) & (matches < width), planes, np.inf)


def check_definition(left, right, count, size, cost, prefilter, lowest=0, uniqueness=0, layout=np.asarray):
    settings = {"block_size": size, "cost": cost, "prefilter": prefilter}
    settings |= {"min_disparity": lowest, "uniqueness": uniqueness}
    whole, refined = (
        block_match(layout(left), layout(right), count, subpixel=each, **settings) for each in (False, True)
    )
    smooth = cost == "ncc" or (cost == "ssd" and not prefilter)
    if prefilter and cost in ("ssd", "sad"):
        left, right = slopes(left), slopes(right)
    disparities = range(lowest + count - 1, lowest - 1, -1)
    volume = np.pad(cost_volume(left, right, disparities, size, cost), ((1, 1), (0, 0), (0, 0)), "constant")
    volume[[0, -1]] = np.inf
    place = volume[1:].argmin(axis=0) + 1
    nearer, best, farther = (np.take_along_axis(volume, place[None] + step, 0)[0] for step in (-1, 0, 1))
    is_rival = abs(np.arange(len(volume))[:, None, None] - place) > 1
    with np.errstate(invalid="ignore", divide="ignore"):
        lead = np.where(is_rival, volume, np.inf).min(axis=0) - best * (1 + uniqueness)
        a, b = nearer - best, farther - best
        rise = a + b if smooth else np.maximum(a, b)
        offset = np.nan_to_num((b - a) / (2 * rise))
        # float32 cannot order costs that are this close.
        clear = ~(
            np.fmin(abs(lead), np.fmin(a, b)) < (0.03 if cost == "ncc" else 1e-6 * best * (best > 2**22))
        )
    expected = np.where(lead > 0, lowest + count - place, np.nan)
    assert whole.dtype == refined.dtype == np.float32
    assert_array_equal(whole[clear], expected[clear])
    assert_allclose(refined[clear], (expected + offset)[clear], atol=0.1 if cost == "ncc" else 1e-3)
    return clear.mean()


@each_mode
@given(
    shape=st.tuples(st.integers(1, 14), st.integers(1, 40) | st.integers(1, 300)),
    count=st.integers(1, 70),
    lowest=st.just(0) | st.integers(-80, 50),
    radius=st.integers(0, 15),
    uniqueness=st.sampled_from([0, 0.25]),
    layout=layouts,
    seed=seeds,
)
@pytest.mark.usefixtures("many_bands")
def test_matches_the_definition(cost, prefilter, shape, count, lowest, radius, uniqueness, layout, seed):
    left, right = shifted_pair(shape, lowest + count // 2, seed)
    check_definition(
        left, right, count, 2 * max(radius, cost == "ncc") + 1, cost, prefilter, lowest, uniqueness, layout
    )


@each_mode
@pytest.mark.parametrize(("count", "lowest"), [(300, 0), (320, -300), (40, 290)])
def test_ranges_wider_than_a_strip(cost, prefilter, count, lowest):
    left, right = shifted_pair((8, 560), lowest + count - 20, seed=3)
    assert check_definition(left, right, count, 7, cost, prefilter, lowest) > 0.5


@each_mode
@pytest.mark.parametrize("size", [15, 17, 25, 27, 63, 65, 81, 255])
def test_the_largest_costs_do_not_overflow(cost, prefilter, size):
    specks = np.random.default_rng(0).random((30, 120)) < 0.01
    background = np.arange(120) % 4 < 2 if prefilter else True
    left = (specks ^ background).astype(np.uint8) * 255
    check_definition(left, ~np.roll(left, 2, axis=1), 8, size, cost, prefilter)


@pytest.mark.parametrize(("cost", "white"), [("ssd", 7281), ("ncc", 7281), ("sad", 32767)])
def test_deep_images_keep_their_levels(cost, white):
    left = white - noise((30, 60), np.uint16) % 700
    right = white - np.roll(left, 2, axis=1)
    left[0, 0], right[0, 0] = white, 0
    check_definition(left, right, 8, 9, cost, prefilter=False)


def test_a_hot_pixel_does_not_flatten_a_deep_image():
    left, right, truth = motorcycle()
    deep = [each.astype(np.uint16) * 16 for each in (left, right)]
    deep[0][0, 0] = 65535
    good = [np.mean(abs(block_match(*pair, 64) - truth) <= 1) for pair in (deep, (left, right))]
    assert good[0] > good[1] - 0.01


def test_ncc_of_bright_faint_texture():
    left = 253 + noise((40, 120)) % 3
    assert check_definition(left, np.roll(left, -4, axis=1), 10, 21, "ncc", False) > 0.9


@pytest.mark.parametrize("cost", COSTS)
def test_recovers_a_fractional_shift_up_to_the_left_edge(cost):
    left = ndimage.gaussian_filter(noise((60, 160), np.float32), 1.5)
    disparity = block_match(
        left, ndimage.shift(left, (0, -6.3), mode="nearest"), 64, cost=cost, block_size=11
    )
    assert np.abs(disparity[:, 12:-6] - 6.3).mean() < 0.1


@pytest.mark.parametrize("size", [5, 9, 21])
def test_ssd_has_fewer_bad_pixels_than_opencv(size):
    left, right, truth = motorcycle()
    bad = lambda disparity: 1 - np.mean(np.abs(disparity - truth)[np.isfinite(truth)] <= 1)  # noqa: E731
    theirs = cv2.StereoBM_create(64, size).compute(left, right) / 16
    assert bad(block_match(left, right, 64, block_size=size)) < bad(theirs)


def test_ncc_and_census_ignore_exposure():
    left = noise((30, 100)) // 2
    for cost in ("ncc", "census"):
        disparity = block_match(left, np.roll(left, -5, axis=1) * 2 + 1, 12, cost=cost, subpixel=False)
        assert (disparity[:, 10:] == 5).all()


@pytest.mark.parametrize("cost", COSTS)
def test_blank_areas_are_unknown(cost):
    blank = np.full((20, 50), 90, np.uint8)
    assert np.isnan(block_match(blank, blank, 10, cost=cost)[:, 2:]).all()


@pytest.mark.parametrize("tolerance", [0.25, 1, 3])
@pytest.mark.usefixtures("many_bands")
def test_left_right_check_keeps_what_the_right_view_confirms(tolerance):
    left, right, truth = motorcycle()
    there, back = (
        block_match(left, right, 60, min_disparity=3),
        block_match(right, left, 60, min_disparity=-62),
    )
    targets = np.arange(left.shape[1]) - np.rint(np.nan_to_num(there)).astype(int)
    confirmed = abs(there + np.take_along_axis(back, targets, axis=1)) <= tolerance
    checked = block_match(
        left, right, 60, min_disparity=3, left_right_check=True, left_right_tolerance=tolerance
    )
    assert_array_equal(checked, np.where(confirmed, there, np.nan))
    wrong = abs(there - truth) > 1
    assert wrong[~confirmed].mean() > 2 * wrong[confirmed].mean()


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [
        (np.uint16, 256, 0),
        (np.int8, 1, -128),
        (np.int64, 4, 10**12),
        (np.float16, 1, 0),
        (np.float32, 1 / 256, -0.5),
        (np.float64, 2.0**1015, 0),
        (np.float64, 2.0**-900, 0),
    ],
)
@pytest.mark.parametrize(("cost", "prefilter"), [mode for mode in MODES if mode[0] != "ncc"])
def test_other_dtypes_give_the_same_answer(dtype, gain, offset, cost, prefilter):
    pair = [each[100:130, 200:400] for each in motorcycle()[:2]]
    converted = [(each.astype(float) * gain + offset).astype(dtype) for each in pair]
    assert_array_equal(
        *(block_match(*each, 12, cost=cost, prefilter=prefilter) for each in (converted, pair))
    )


def test_bool_images():
    left = noise((20, 90), bool)
    assert (block_match(left, np.roll(left, -4, axis=1), 12, subpixel=False)[:, 8:-8] == 4).all()


@pytest.mark.parametrize(
    ("channels", "dtype"), [(3, np.uint8), (4, np.uint8), (3, np.float32), (5, np.uint8)]
)
def test_colour_is_matched_by_its_grey(channels, dtype):
    left, right = (noise((20, 70, channels), seed=seed).astype(dtype) for seed in (1, 2))
    weights = [0.114, 0.587, 0.299, 0][:channels] if channels < 5 else [0.2] * 5
    greys = [each @ weights for each in (left, right)]
    if channels < 5 and dtype == np.uint8:
        greys = [each.round().astype(np.uint8) for each in greys]
    ours, expected = (
        block_match(*each, 9, prefilter=False, subpixel=False) for each in ((left, right), greys)
    )
    assert np.mean(ours == expected) > 0.99


@pytest.mark.parametrize("gap", [np.nan, np.inf, -np.inf])
def test_a_gap_spoils_only_the_windows_that_hold_it(gap):
    left = noise((40, 100), np.float32)
    right = np.roll(left, -5, axis=1)
    expected = block_match(left, right, 12, block_size=7, subpixel=False)
    left[10, 30] = right[30, 60] = gap
    expected[6:15, 26:35] = expected[26:35, 61:70] = np.nan
    assert_array_equal(block_match(left, right, 12, block_size=7, subpixel=False)[:, 9:], expected[:, 9:])
    assert np.isnan(block_match(np.full((9, 9), gap), np.full((9, 9), gap), 4)).all()


def test_none_and_numpy_scalars():
    left, right = shifted_pair((20, 90), 4)
    names = ("block_size", "cost", "min_disparity", "prefilter", "subpixel", "uniqueness", "left_right_check")
    assert_array_equal(
        block_match(left, right, np.uint8(12), **dict.fromkeys(names)), block_match(left, right, 12)
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"block_size": 8}, "block_size must be odd"),
        ({"block_size": 257}, "block_size"),
        ({"block_size": 1, "cost": "ncc"}, "block_size"),
        ({"cost": "SSD"}, "cost must be"),
        ({"cost": ["ssd"]}, "cost must be"),
        ({"num_disparities": 0}, "num_disparities"),
        ({"num_disparities": 10**6}, "num_disparities"),
        ({"num_disparities": 16.5}, "num_disparities"),
        ({"uniqueness": -1}, "uniqueness"),
        ({"left_right_tolerance": np.nan}, "left_right_tolerance"),
        ({"subpixel": "no"}, "subpixel"),
        ({"right": noise((20, 31))}, "right must be like left"),
        ({"right": noise((20, 30), np.float32)}, "right must be like left"),
        ({"left": None}, "left must be an array"),
        ({"left": noise((0, 30))}, "non-empty"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(fastcv.error, match=message):
        block_match(**{"left": noise((20, 30)), "right": noise((20, 30)), "num_disparities": 8} | changes)


def test_ctrl_c_stops_a_long_search():
    setup = """
        import numpy as np, fastcv
        image = np.random.default_rng(0).integers(0, 256, (3000, 12000), np.uint8)
        fastcv.stereo.block_match(image[:20], image[:20], 64)
    """
    assert seconds_to_stop(setup, "fastcv.stereo.block_match(image, image, 4000)") < 1
