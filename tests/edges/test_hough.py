import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastcv
from fastcv import edges
from fastcv._core import threads
from tests.support import layouts, plain, seconds_to_stop, seeds

DEGREE = np.pi / 180

rhos = st.sampled_from([1, 1, 2, 0.5]) | st.floats(0.08, 4) | st.floats(4, 700)
thetas = st.sampled_from([DEGREE, DEGREE, np.pi / 2]) | st.floats(0.005, 0.1) | st.floats(0.1, 8)
ranges = st.just((0, np.pi)) | st.lists(st.floats(-4, 7), min_size=2, max_size=2).map(sorted)


@st.composite
def edge_maps(draw, densities=(0, 0.005, 0.05, 0.3, 1)):
    """A few lines among scattered points."""
    height, width = draw(st.integers(1, 70)), draw(st.integers(1, 300))
    rng = np.random.default_rng(draw(seeds))
    image = rng.integers(1, 256, (height, width), np.uint8)
    image *= rng.random(image.shape) < draw(st.sampled_from(densities))
    for start, end in rng.integers(0, (width, height), (draw(st.integers(0, 3)), 2, 2)).tolist():
        cv2.line(image, start, end, 200)
    return draw(layouts)(image)


@pytest.fixture(scope="module")
def photo_edges():
    return cv2.Canny(skimage.data.camera(), 150, 400)


def votes_by_definition(image, space, rho, theta, weighted):
    """One histogram per angle, in float32."""
    ys, xs = np.nonzero(image)
    weights = image[ys, xs] if weighted else None
    origin, scale = int(np.flatnonzero(space.rho == 0)[0]), float(1 / np.float32(rho))
    angle, rows = space.theta[0], []
    for _ in space.theta:
        cosine, sine = np.float32(np.cos(float(angle)) * scale), np.float32(np.sin(float(angle)) * scale)
        bins = np.rint(xs.astype(np.float32) * cosine + ys.astype(np.float32) * sine).astype(int) + origin
        rows.append(np.bincount(bins + 1, weights, len(space.rho) + 2)[1:-1])
        angle += np.float32(theta)
    return np.array(rows)


@given(edge_maps(), rhos, thetas, st.sampled_from([0, 2, 10, 40, 1000]), ranges, st.booleans())
def test_lines_match_opencv(many_bands, image, rho, theta, threshold, angles, weighted):
    settings = rho, theta, threshold, None, 0, 0, *angles, weighted
    for name in ("HoughLines", "HoughLinesWithAccumulator"):
        expected = getattr(cv2, name)(plain(image), *settings)
        assert_array_equal(getattr(fastcv, name)(image, *settings), expected, strict=True)


@given(edge_maps(), rhos, thetas, ranges, st.booleans())
def test_accumulator_matches_the_definition(many_bands, image, rho, theta, angles, weighted):
    assume(rho < sum(image.shape))
    space = edges.hough_accumulator(
        image, rho, theta, min_theta=angles[0], max_theta=angles[1], use_edgeval=weighted
    )
    assert_array_equal(space.votes, votes_by_definition(image, space, rho, theta, weighted))


@given(
    edge_maps((0, 0.005, 0.05)),
    st.sampled_from([1, 2]) | st.floats(0.3, 5),
    st.just(DEGREE) | st.floats(0.005, 0.3),
    st.sampled_from([5, 15, 25, 40]),
    st.tuples(st.integers(0, 6), st.integers(1, 6)) | st.tuples(st.floats(0, 4), st.floats(0, 4)),
    st.booleans(),
)
def test_multiscale_matches_opencv(many_bands, image, rho, theta, threshold, divisors, weighted):
    image = np.pad(plain(image), (0, 8))  # OpenCV fails on points in the far corner
    settings = rho, theta, threshold, None, *divisors, 0, np.pi, weighted
    for name in ("HoughLines", "HoughLinesWithAccumulator"):
        expected = getattr(cv2, name)(image, *settings)
        assert_array_equal(getattr(fastcv, name)(image, *settings), expected, strict=True)


PHOTO_SETTINGS = [
    (1, DEGREE, 60),
    (0.25, DEGREE / 4, 20),
    (5, 5 * DEGREE, 0),
    (1, DEGREE, 9000, None, 0, 0, 0.3, 2, True),
    (1, DEGREE, 80, None, 2, 3),
    (1, DEGREE, 20, None, 2, 2, 0.5, 1),  # so many cells pass that the standard transform takes over
]


@pytest.mark.parametrize("settings", PHOTO_SETTINGS)
@pytest.mark.parametrize("way", ["one thread", "all threads", "short steps"])
def test_a_photo_matches_opencv(photo_edges, settings, way, monkeypatch):
    fastcv.setNumThreads(1 if way == "one thread" else -1)
    if way == "short steps":
        monkeypatch.setattr(threads, "STEP", 1000)
    image = np.pad(photo_edges, (0, 3))
    expected = cv2.HoughLinesWithAccumulator(image, *settings)
    assert len(expected)
    assert_array_equal(fastcv.HoughLinesWithAccumulator(image, *settings), expected, strict=True)


@pytest.mark.parametrize(("shape", "rho"), [((3, 400_000), 1), ((200_000, 5), 0.2), ((900, 900), 2000)])
def test_extreme_shapes_match_opencv(shape, rho):
    image = np.ones(shape, np.uint8)
    settings = rho, 0.37, 1
    assert_array_equal(
        fastcv.HoughLinesWithAccumulator(image, *settings), cv2.HoughLinesWithAccumulator(image, *settings)
    )


def test_multiscale_takes_a_point_in_the_far_corner():
    image = np.zeros((50, 70), np.uint8)
    image[:, 20] = image[-1, -1] = 255
    rho, theta = fastcv.HoughLines(image, 5, DEGREE, 45, srn=2, stn=2)[0, 0]
    assert abs(rho - 20) <= 2.5
    assert abs(theta) < 0.1


def test_multiscale_counts_stop_at_255():
    image = np.pad(np.ones((300, 1), np.uint8), 20)
    assert fastcv.HoughLines(image, 1, DEGREE, 280, srn=2, stn=2).shape == (0, 1, 2)


def test_lines_are_cells_of_the_accumulator(photo_edges):
    space = edges.hough_accumulator(photo_edges, 2)
    lines = fastcv.HoughLinesWithAccumulator(photo_edges, 2, DEGREE, 50)
    rows, columns = np.searchsorted(space.theta, lines[:, 1]), np.searchsorted(space.rho, lines[:, 0])
    assert_array_equal(
        np.stack([space.rho[columns], space.theta[rows], space.votes[rows, columns]], 1), lines
    )
    assert space.votes.dtype == np.int32
    assert (space.votes.sum(axis=1) == np.count_nonzero(photo_edges)).all()


def test_the_accumulator_is_frozen_and_pickles():
    space = edges.hough_accumulator(np.eye(9))
    assert_array_equal(pickle.loads(pickle.dumps(space)).votes, space.votes)
    with pytest.raises(dataclasses.FrozenInstanceError):
        space.votes = None


@pytest.mark.parametrize("dtype", [bool, np.int16, np.int64, ">f4"])
def test_any_dtype_marks_points(photo_edges, dtype):
    marked = (photo_edges * -0.5 * 512).astype(int).astype(dtype)
    assert_array_equal(fastcv.HoughLines(marked, 1, DEGREE, 60), cv2.HoughLines(photo_edges, 1, DEGREE, 60))


def test_defaults_and_the_output_array(photo_edges):
    expected = cv2.HoughLines(photo_edges, 1, DEGREE, 60)
    settings = photo_edges, np.float32(1), DEGREE, np.int16(60)
    assert_array_equal(fastcv.HoughLines(*settings, None, None, None, None, None, None), expected)
    assert_array_equal(fastcv.HoughLines(*settings, np.array([])), expected)
    lines = np.empty_like(expected)
    assert fastcv.HoughLines(*settings, lines=lines) is lines
    assert_array_equal(lines, expected)
    with pytest.warns(UserWarning, match="ignored"):
        fastcv.HoughLines(*settings, 30)


def test_python_threads_agree():
    def pipeline(cv, low):
        return cv.HoughLines(cv.Canny(skimage.data.camera(), low, 300), 1, DEGREE, 70)

    lows = range(40, 200, 10)
    with ThreadPoolExecutor(4) as pool:
        for low, lines in zip(lows, pool.map(lambda low: pipeline(fastcv, low), lows), strict=True):
            assert_array_equal(lines, pipeline(cv2, low))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": None}, "image .* None"),
        ({"image": np.zeros((0, 4), np.uint8)}, "non-empty"),
        ({"image": np.zeros((4, 4, 3), np.uint8)}, "one channel"),
        ({"image": np.zeros((1, 2**24 + 1), np.uint8), "rho": 1000}, "pixels a side"),
        ({"image": np.eye(4), "use_edgeval": True}, "image .* uint8"),
        *[({name: value}, name) for name in ("rho", "theta") for value in (0, -1, np.nan, 1e-60, 1e60, None)],
        ({"threshold": -1}, "threshold"),
        ({"threshold": 1.5}, "threshold"),
        ({"min_theta": 2, "max_theta": 1}, "max_theta"),
        ({"max_theta": 1e39, "theta": 1e36}, "max_theta"),
        ({"srn": -1, "stn": 2}, "srn"),
        ({"srn": 2, "stn": 1e300}, "stn"),
        ({"rho": 1e-12}, "limit"),
        ({"theta": 1e-12}, "limit"),
        ({"rho": 1e-3, "theta": 1e-5}, "limit"),
        ({"max_theta": 1e9}, "limit"),
        ({"srn": 1e9, "stn": 1}, "limit"),
        ({"srn": 1e5, "stn": 1e4, "threshold": 19}, "limit"),
        ({"image": np.full((3000, 3000), 255, np.uint8), "rho": 9000, "use_edgeval": True}, "votes"),
    ],
)
def test_bad_arguments(changes, message):
    arguments = {"image": np.eye(20, dtype=np.uint8), "rho": 1, "theta": DEGREE, "threshold": 5} | changes
    with pytest.raises(fastcv.error, match=message):
        fastcv.HoughLines(**arguments)


def test_the_accumulator_has_the_same_limit():
    with pytest.raises(fastcv.error, match="limit"):
        edges.hough_accumulator(np.eye(20), 1e-12)


@pytest.mark.parametrize("settings", ["1e-4, 100", "0.01, 100, None, 2, 2"])
def test_ctrl_c_stops_a_long_call(settings):
    setup = """
        import numpy as np, fastcv
        image = np.ones((2500, 2500), np.uint8)
        for srn in (0, 2):
            fastcv.HoughLines(np.eye(20), 1, 0.01, 15, None, srn, srn)
        fastcv.HoughLines(image[:500], 1, 0.1, 100)
    """
    assert seconds_to_stop(setup, f"fastcv.HoughLines(image, 1, {settings})") < 2
