from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import fastcv
from fastcv.cluster._cloud import Cloud
from fastcv.cluster._seeding import plus_plus_centers
from tests.support import layouts, noise, seconds_to_stop, seeds

RANDOM, GIVEN, PLUS_PLUS = 0, 1, 2
TEN_STEPS = (1, 11, 0)


def pixels():
    return skimage.data.astronaut()[::4, ::4].reshape(-1, 3).astype("f4")


def blobs(size, dimensions, count=9, seed=0, spread=10):
    rng = np.random.default_rng(seed)
    return rng.normal(0, spread, (count, dimensions))[rng.integers(0, count, size)] + rng.normal(
        size=(size, dimensions)
    )


def some_labels(points, k, seed=0):
    """Labels by the nearest of k of the points, with no cluster empty."""
    chosen = np.random.default_rng(seed).choice(len(points), k, replace=False)
    labels = cdist(points, points[chosen], "sqeuclidean").argmin(axis=1).astype("i4")
    labels[chosen] = range(k)
    return labels


def means(points, labels, k):
    return np.array([points[labels.ravel() == each].mean(axis=0, dtype="f8") for each in range(k)])


def assert_consistent(points, k, result):
    """The centres are the means of non-empty clusters, and the compactness is theirs."""
    compactness, labels, centers = result
    points = points.astype("f8")
    assert_array_equal(np.unique(labels), np.arange(k))
    for cluster, center in enumerate(centers):
        members = points[labels.ravel() == cluster]
        assert_allclose(center, members.mean(axis=0), atol=1e-7 * np.abs(members).max(), rtol=0)
    assert compactness == pytest.approx(((points - centers[labels.ravel()]) ** 2).sum(), rel=1e-5, abs=0)


def assert_one_exact_step(points, k, start, count=2):
    """Check the last step of a run against the definition."""
    result = fastcv.kmeans(points, k, start.copy(), (1, count, 0), 1, GIVEN)
    assert_consistent(points, k, result)
    if count > 2:
        start = fastcv.kmeans(points, k, start.copy(), (1, count - 1, 0), 1, GIVEN)[1]
    labels, distances = result[1].ravel(), cdist(points, means(points, start, k))
    rounding = 4 * np.finfo(result[2].dtype).eps * np.linalg.norm(points.astype("f8"), axis=1)
    astray = distances[np.arange(len(points)), labels] > distances.min(axis=1) * (1 + 1e-6) + rounding
    # Only a point sent to fill an empty cluster may be anywhere but at its nearest centre.
    assert (np.bincount(labels)[labels[astray]] == 1).all()
    assert not np.isin(labels[astray], distances.argmin(axis=1)).any()


@given(
    size=st.integers(2, 300) | st.integers(300, 9000),
    dimensions=st.sampled_from([1, 2, 3, 5, 12, 17, 64]),
    k=st.integers(1, 70),
    dtype=st.sampled_from(["f4", "f8"]),
    offset=st.sampled_from([0, 1e4]),
    count=st.sampled_from([2, 3, 30]),
    layout=layouts,
    seed=seeds,
)
def test_a_step_matches_the_definition(size, dimensions, k, dtype, offset, count, layout, seed):
    points, k = (blobs(size, dimensions, seed=seed) + offset).astype(dtype), min(k, size)
    assert_one_exact_step(layout(points), k, some_labels(points, k, seed), count)


@given(
    size=st.integers(2, 1500),
    dimensions=st.sampled_from([1, 3, 13]),
    levels=st.sampled_from([1, 2, 5, 256]),
    k=st.integers(1, 80),
    flags=st.sampled_from([RANDOM, PLUS_PLUS]),
    seed=seeds,
)
def test_no_cluster_is_left_empty(size, dimensions, levels, k, flags, seed):
    points, k = np.random.default_rng(seed).integers(0, levels, (size, dimensions), "u1"), min(k, size)
    assert_consistent(points, k, fastcv.kmeans(points, k, None, (3, 12, 0.1), 2, flags, seed=seed))


@pytest.mark.parametrize(
    "criteria", [(1, 0, 0), (1, 3, 0), (1, 12, 0), (2, 0, 1.0), (3, 8, 0.5), (3, 50, 3.0)]
)
@pytest.mark.parametrize(
    ("points", "k"), [(pixels(), 5), (pixels(), 100), (blobs(3000, 40).astype("f4"), 30)]
)
def test_follows_opencv_from_the_same_labels(points, k, criteria, many_bands):
    start = some_labels(points, k)[:, None]
    ours, theirs = (library.kmeans(points, k, start.copy(), criteria, 1, GIVEN) for library in (fastcv, cv2))
    assert ours[0] == pytest.approx(theirs[0], rel=1e-3)
    assert np.mean(ours[1] == theirs[1]) > 0.99


def test_fills_empty_clusters_as_opencv_does():
    points, start = np.float32([0, 1, 2, 10, 11, 30, 31.5]), np.int32([[0]] * 5 + [[1]] * 2)
    ours, theirs = (library.kmeans(points, 4, start.copy(), (1, 2, 0), 1, GIVEN) for library in (fastcv, cv2))
    assert_array_equal(ours[1], theirs[1])
    assert_array_equal(ours[2], theirs[2])


@pytest.mark.parametrize("flags", [RANDOM, PLUS_PLUS])
@pytest.mark.parametrize("k", [8, 100])
def test_starts_are_as_good_as_opencvs(flags, k):
    cv2.setRNGSeed(1)
    ours = np.mean(
        [fastcv.kmeans(pixels(), k, None, TEN_STEPS, 1, flags, seed=seed)[0] for seed in range(12)]
    )
    theirs = np.mean([cv2.kmeans(pixels(), k, None, TEN_STEPS, 1, flags)[0] for _ in range(12)])
    assert ours < theirs * 1.05


def test_plus_plus_draws_in_proportion_to_squared_distance():
    """From 0, a trial is as likely to land on 1 as on -3, and 1 wins unless all four trials miss it."""
    points = np.repeat([0.0, 1.0, -3.0], [50_000, 5000, 555])[np.random.default_rng(0).permutation(55_555)]
    cloud, rng = Cloud(points[:, None], "points"), np.random.default_rng(0)
    starts = np.array([plus_plus_centers(cloud, 2, rng).ravel() for _ in range(800)])
    assert np.mean(starts[:, 0] == 0) == pytest.approx(0.9, abs=0.04)
    assert np.mean(starts[starts[:, 0] == 0, 1] == 1) == pytest.approx(15 / 16, abs=0.03)


@pytest.mark.parametrize("dimensions", [2, 20])
def test_plus_plus_finds_every_distant_blob(dimensions):
    points = blobs(9000, dimensions, count=40, spread=1e4).astype("f4")
    assert fastcv.kmeans(points, 40, None, (1, 30, 0), 1, PLUS_PLUS)[0] < 1.05 * points.size


def test_more_attempts_never_do_worse():
    results = [fastcv.kmeans(pixels(), 6, None, (1, 3, 0), attempts, RANDOM)[0] for attempts in (0, 1, 3, 12)]
    assert results[0] == results[1] >= results[2] >= results[3] and results[3] < results[0]


def test_only_the_first_attempt_starts_from_the_labels():
    points, stuck = np.float32([[0, 0], [0, 1], [9, 0], [9, 1]]), np.int32([0, 1, 0, 1])
    assert fastcv.kmeans(points, 2, stuck.copy(), TEN_STEPS, 1, GIVEN)[0] == 81
    assert fastcv.kmeans(points, 2, stuck.copy(), TEN_STEPS, 3, GIVEN | PLUS_PLUS)[0] == 1


def test_a_count_above_100_is_honoured():
    points, start = np.linspace(0, 1, 5000), np.minimum(np.arange(5000), 29)
    after = [
        fastcv.kmeans(points, 30, start, criteria, 1, GIVEN)[0]
        for criteria in (None, (1, 100, 0), (1, 300, 0))
    ]
    assert after[0] == after[1] > after[2]


@pytest.mark.parametrize("flags", [RANDOM, PLUS_PLUS])
@pytest.mark.parametrize(("dimensions", "k"), [(3, 4), (3, 150), (33, 40)])
def test_equal_calls_agree_on_any_threads(dimensions, k, flags, many_bands):
    points = blobs(40_000, dimensions, spread=2).astype("f4")

    def run(threads):
        fastcv.setNumThreads(threads)
        return fastcv.kmeans(points, k, None, TEN_STEPS, 1, flags)

    first = run(1)
    with ThreadPoolExecutor(2) as pool:
        for other in (run(2), *pool.map(run, [-1, -1])):
            assert other[0] == first[0]
            assert_array_equal(other[1], first[1])
            assert_array_equal(other[2], first[2])


def test_cutting_work_into_steps_changes_nothing(monkeypatch):
    jobs = [
        (blobs(9000, dimensions).astype("f4"), 20, None, TEN_STEPS, 1, PLUS_PLUS) for dimensions in (3, 20)
    ]
    whole = [fastcv.kmeans(*job) for job in jobs]
    monkeypatch.setattr("fastcv._core.threads.STEP", 1000)
    for job, expected in zip(jobs, whole, strict=True):
        assert_array_equal(fastcv.kmeans(*job)[2], expected[2])


def test_seeds():
    def run(**seed):
        return fastcv.kmeans(pixels(), 9, None, (1, 2, 0), 1, PLUS_PLUS, **seed)[0]

    unseeded = run()
    fastcv.setRNGSeed(5)
    assert run() == run(seed=5) != unseeded == run(seed=0) != run(seed=2**64 - 1)


@pytest.mark.parametrize("dimensions", [3, 32])
@pytest.mark.parametrize(("dtype", "offset"), [("f4", 2**16), ("f8", 2**40)])
def test_far_from_the_origin(dimensions, dtype, offset):
    points = np.round(blobs(3000, dimensions, count=15) * 16) / 16
    start = some_labels(points, 15)
    near, far = (
        fastcv.kmeans((points + at).astype(dtype), 15, start.copy(), TEN_STEPS, 1, GIVEN)
        for at in (0, offset)
    )
    assert far[0] == pytest.approx(near[0], rel=1e-3)


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_scales_whose_squares_leave_float32(scale):
    points = blobs(500, 3).astype("f4")
    start = some_labels(points, 5)
    plain, scaled = (fastcv.kmeans(points * by, 5, start.copy(), TEN_STEPS, 1, GIVEN) for by in (1, scale))
    assert_array_equal(scaled[1], plain[1])
    assert scaled[0] / scale**2 == pytest.approx(plain[0]) and scaled[2].dtype == "f4"


@pytest.mark.parametrize("dimensions", [3, 16])
@pytest.mark.parametrize("outlier", [1e6, 1e30])
def test_an_outlier_leaves_no_trace_in_the_clusters_it_passed_through(dimensions, outlier):
    points = blobs(2000, dimensions).astype("f4")
    start = some_labels(points, 12)
    points[[5, 700]] = [[outlier], [outlier / 3]]
    for count in (2, 3, 6):
        assert_one_exact_step(points, 12, start, count)
    assert_consistent(points, 13, fastcv.kmeans(points, 13, start, (1, 2, 0), 1, GIVEN))


def test_near_ties_in_many_dimensions_are_settled_exactly():
    """Tight groups far apart: the 16-bit screen sees each group as one point."""
    points = blobs(2000, 24, count=3, spread=1e5)
    assert_one_exact_step(points, 30, some_labels(points, 30), 3)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i4", "u8", "f2", "f8"])
def test_other_dtypes(dtype):
    points = noise((200, 4), dtype)
    result = fastcv.kmeans(points, 3, None, TEN_STEPS, 1, PLUS_PLUS)
    assert result[2].dtype == np.promote_types(dtype, "f4")
    assert_consistent(points, 3, result)


@pytest.mark.parametrize(
    "shape", [(20,), (20, 1), (1, 20), (20, 3), (20, 1, 3), (1, 20, 3), (5, 4, 3), (1, 1, 3)]
)
def test_reads_shapes_as_opencv_does(shape):
    ours, theirs = (library.kmeans(noise(shape, "f4"), 1, None, TEN_STEPS, 1, 0) for library in (fastcv, cv2))
    assert type(ours[0]) is float and ours[0] == pytest.approx(theirs[0], rel=1e-5)
    assert_array_equal(ours[1], theirs[1], strict=True)
    assert_allclose(ours[2], theirs[2], atol=1e-4, strict=True)


@pytest.mark.parametrize("shape", [(50,), (50, 1), (1, 50)])
def test_fills_outputs_that_fit(shape):
    points, labels, centers = noise((50, 2), "f4"), np.full(shape, 9, "i4"), np.zeros((3, 4), "f4")[:, ::2]
    result = fastcv.kmeans(
        data=points, K=3, bestLabels=labels, criteria=None, attempts=1, flags=0, centers=centers
    )
    assert result[1] is labels and result[2] is centers
    assert_consistent(points, 3, result)


@pytest.mark.parametrize(
    "labels", [np.zeros(49, "i4"), np.zeros(50, "i8"), np.zeros((1, 50)), np.array([]), 0]
)
def test_ignores_outputs_that_do_not(labels):
    result = fastcv.kmeans(noise((50, 2), "f4"), np.int64(3), labels, None, None, None, np.zeros((3, 2)))
    assert not np.any(labels)
    assert (result[1].shape, result[1].dtype, result[2].dtype) == ((50, 1), "i4", "f4")


def spoilt(value):
    points = noise((100, 2), "f8")
    points[70, 1] = value
    return points


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"K": 101}, "K must be at most the number of points, 100, but got 101"),
        ({"K": 0}, "K must be at least 1"),
        ({"K": 2.5}, "K must be an integer"),
        ({"data": spoilt(np.nan)}, "data must be finite.*point 70"),
        ({"data": spoilt(-np.inf).astype("f4")}, "data must be finite.*point 70"),
        ({"data": spoilt(1e200)}, "data must be finite and below"),
        ({"data": spoilt(0) * 1e-200}, "data must span"),
        ({"data": None}, "data must be an array"),
        ({"data": np.zeros((0, 2))}, "non-empty"),
        ({"data": np.zeros((4, 4, 4, 4))}, "shape"),
        ({"data": np.zeros((100, 2), complex)}, "real numbers"),
        ({"data": np.broadcast_to(0.0, (2**31, 2))}, "at most"),
        ({"criteria": 10}, "criteria must be a triple"),
        ({"attempts": 10**9}, "attempts"),
        ({"seed": -1}, "seed"),
        ({"flags": GIVEN, "bestLabels": None}, "bestLabels must be 100 integers"),
        ({"flags": GIVEN, "bestLabels": np.zeros(99, "i4")}, "bestLabels must be 100 integers"),
        ({"flags": GIVEN}, "bestLabels must be from 0 to 2, but got 7"),
        ({"centers": np.broadcast_to(np.float64(0), (3, 2))}, "writable"),
    ],
)
def test_bad_input(change, message):
    labels = np.full((100, 1), 7, "i4")
    good = {"data": spoilt(0), "K": 3, "bestLabels": labels, "criteria": TEN_STEPS, "attempts": 1, "flags": 0}
    with pytest.raises(fastcv.error, match=message):
        fastcv.kmeans(**good | change)
    assert (labels == 7).all()


def test_ctrl_c():
    setup = """
        import fastcv, numpy as np
        points = np.random.default_rng(0).random((400_000, 32), "f4")
        fastcv.kmeans(points[:999], 20, None, None, 1, 0)
    """
    assert seconds_to_stop(setup, "fastcv.kmeans(points, 50_000, None, None, 1, 0)") < 1
