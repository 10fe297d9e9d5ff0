import dataclasses
import pickle

import numpy as np
import pytest
import skimage.data
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

import fastcv
from fastcv.cluster import estimate_bandwidth, mean_shift
from tests.support import layouts, seconds_to_stop, seeds

pytestmark = pytest.mark.filterwarnings("ignore:Binning data failed")


def pixels():
    return skimage.data.astronaut()[::10, ::10].reshape(-1, 3)


def blobs(size, dimensions, seed=0):
    return make_blobs(size, dimensions, centers=4, random_state=seed)[0]


def climb(starts, points, bandwidth, kernel):
    """The definition: where each start ends, and the weight around it."""
    ends, masses = starts.astype("f8"), np.zeros(len(starts))
    for index, end in enumerate(ends):
        for _ in range(301):
            squares = ((points - end) ** 2).sum(axis=1) / bandwidth**2
            weights = 1.0 * (squares <= 1) if kernel == "flat" else np.exp(-squares / 2) * (squares <= 16)
            masses[index] = weights.sum()
            step = weights @ (points - end) / (masses[index] or 1)
            end += step
            if np.linalg.norm(step) <= 1e-3 * bandwidth:
                break
    return ends, masses


@given(
    size=st.integers(1, 100) | st.integers(500, 700),
    dimensions=st.sampled_from([1, 2, 3, 7, 30]),
    width=st.floats(0.7, 5),
    kernel=st.sampled_from(["flat", "gaussian"]),
    layout=layouts,
    seed=seeds,
)
def test_matches_the_definition(size, dimensions, width, kernel, layout, seed):
    points, bandwidth = blobs(size, dimensions, seed), width * dimensions**0.5
    found = mean_shift(layout(points), bandwidth, kernel=kernel)

    grid = np.unique(np.round(points / bandwidth), axis=0) * bandwidth
    peaks, masses = climb(grid if len(grid) < size else points, points, bandwidth, kernel)
    if not masses.any():
        firsts = np.unique(np.round(points / bandwidth), axis=0, return_index=True)[1]
        peaks, masses = climb(points[firsts], points, bandwidth, kernel)
    peaks, masses = peaks[masses > 0], masses[masses > 0]
    # Every centre is a peak, every peak is near a centre at least as strong, and the centres are apart.
    distances = cdist(found.centers, peaks) / bandwidth
    assert distances.min(axis=1).max() < 2e-3
    strengths = np.where(distances < 2e-3, masses, 0).max(axis=1)
    assert ((distances <= 1.002) & (strengths[:, None] >= masses * 0.999)).any(axis=0).all()
    assert (cdist(found.centers, found.centers) <= bandwidth).sum() == len(found.centers)
    assert_array_equal(found.labels, cdist(points, found.centers).argmin(axis=1))


@pytest.mark.parametrize(
    ("points", "bandwidth", "options"),
    [
        (pixels(), 40, {}),
        (pixels().astype("f4"), 35.5, {"min_bin_freq": 20, "cluster_all": False}),
        (load_iris().data, None, {}),
        (blobs(5000, 2), 1.5, {"max_iter": 0}),
        (blobs(5000, 2), 1.5, {"max_iter": 3}),
        (blobs(100, 8), 4, {}),
        (blobs(40, 30), 6, {}),  # a cell for each point
    ],
)
def test_gives_scikit_learns_clusters(points, bandwidth, options, many_bands):
    ours = mean_shift(points, bandwidth, **options)
    theirs = sklearn.cluster.MeanShift(bandwidth=bandwidth, bin_seeding=True, **options).fit(points)
    assert_allclose(ours.centers, theirs.cluster_centers_, atol=0.01 * ours.bandwidth)
    assert np.mean(ours.labels == theirs.labels_) > 0.998


def test_starts_from_points_when_no_cell_centre_reaches_any():
    points = np.repeat([[0.45] * 50, [5.45] * 50], [3, 2], axis=0)
    assert mean_shift(points, 1).labels.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("kernel", ["flat", "gaussian"])
def test_basins_are_where_points_climb_to(kernel):
    points = pixels()[::2]
    found = mean_shift(points, 25, kernel=kernel, labelling="basin")
    ends, _ = climb(points, points.astype("f8"), 25, kernel)
    assert np.mean(found.labels == cdist(ends, found.centers).argmin(axis=1)) > 0.98


def test_basins_keep_a_wide_cluster_whole_beside_a_narrow_one():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], [5000, 1000])
    points = np.concatenate([rng.triangular(-10, 0, 10, 5000), rng.normal(12, 0.1, 1000)])
    nearest, basin = (mean_shift(points, 1, kernel="gaussian", labelling=how) for how in ("nearest", "basin"))
    assert_array_equal(nearest.centers, basin.centers)
    assert adjusted_rand_score(truth, basin.labels) > 0.93 > 0.8 > adjusted_rand_score(truth, nearest.labels)


def test_basins_can_leave_out_points_that_reach_no_centre():
    found = mean_shift([0, 0.1, 0.2, 1.1, 9], 1, labelling="basin", min_bin_freq=2, cluster_all=False)
    assert found.labels.tolist() == [0, 0, 0, 0, -1]


@pytest.mark.parametrize("options", [{}, {"kernel": "gaussian"}, {"labelling": "basin"}])
def test_any_threads_and_steps_agree(options, many_bands, monkeypatch):
    first = mean_shift(pixels(), 12, **options)
    fastcv.setNumThreads(1)
    monkeypatch.setattr("fastcv._core.threads.STEP", 10_000)
    second = mean_shift(pixels(), 12, **options)
    assert_array_equal(first.centers, second.centers)
    assert_array_equal(first.labels, second.labels)


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("f8", 1, 2**36), ("f4", 1, 2**14), ("f4", 2.0**90, 0), ("f4", 2.0**-90, 0)],
)
def test_any_place_and_scale(dtype, scale, offset):
    points = blobs(900, 3)
    moved = mean_shift((points * scale + offset).astype(dtype), 2 * scale)
    assert moved.centers.dtype == dtype
    assert_array_equal(moved.labels, mean_shift(points, 2).labels)


def test_extreme_bandwidths():
    points = blobs(700, 2).astype("f4")
    assert len(mean_shift(points, 1e-9).centers) == 700
    assert_allclose(mean_shift(points, 1e100).centers, [points.mean(axis=0)], rtol=1e-5)
    assert mean_shift(np.zeros((700, 2), "f4"), 1e-100, kernel="gaussian").centers.tolist() == [[0, 0]]


def test_the_result_is_frozen_and_pickles():
    found = mean_shift([[0, 0], [0, 1], [7, 7]], np.int64(2), kernel=None, max_iter=None)
    assert pickle.loads(pickle.dumps(found)).labels.tolist() == [0, 0, 1]
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.labels = None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"points": [[0, 1], [np.nan, 2]]}, "points must be finite.*point 1"),
        ({"points": None}, "points must be an array"),
        ({"points": []}, "non-empty"),
        ({"points": np.zeros((4, 4, 3))}, r"shape \(points, dimensions\)"),
        ({"points": np.ones((9, 2)), "bandwidth": None}, "bandwidth must be given"),
        ({"bandwidth": 0}, "bandwidth must be above zero"),
        ({"bandwidth": np.nan}, "bandwidth must be a finite"),
        ({"bandwidth": 1e-30}, "bandwidth must be from"),
        ({"bandwidth": 1e300}, "bandwidth must be from"),
        ({"kernel": "box"}, "kernel must be 'flat' or 'gaussian'"),
        ({"labelling": np.ones(3)}, "labelling must be"),
        ({"min_bin_freq": 99}, "min_bin_freq must be at most"),
        ({"max_iter": -1}, "max_iter"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(fastcv.error, match=message):
        mean_shift(**{"points": blobs(20, 2), "bandwidth": 1} | change)


def test_ctrl_c():
    setup = """
        import numpy as np
        from fastcv.cluster import mean_shift
        points = np.random.default_rng(0).random((200_000, 20))
        mean_shift(points[:600], 1)
    """
    assert seconds_to_stop(setup, "mean_shift(points, 1)") < 1


@given(
    size=st.integers(1, 400),
    dimensions=st.sampled_from([1, 3, 20]),
    dtype=st.sampled_from(["u1", "f8"]),
    levels=st.sampled_from([2, 256]),
    quantile=st.floats(0, 1),
    seed=seeds,
)
def test_bandwidth_matches_the_definition(size, dimensions, dtype, levels, quantile, seed):
    points = np.random.default_rng(seed).integers(0, levels, (size, dimensions)).astype(dtype)
    expected = np.sort(cdist(points, points))[:, max(int(size * quantile), 1) - 1].mean()
    assert estimate_bandwidth(points, quantile=quantile) == pytest.approx(expected)


@pytest.mark.parametrize("n_samples", [None, 300, 10**6])
def test_bandwidth_is_scikit_learns(n_samples, many_bands):
    expected = sklearn.cluster.estimate_bandwidth(pixels(), quantile=0.1, n_samples=n_samples, random_state=7)
    assert estimate_bandwidth(pixels(), quantile=0.1, n_samples=n_samples, seed=7) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ([1, 2], {"quantile": 1.5}, "quantile"),
        ([1, 2], {"n_samples": 0}, "n_samples"),
        ([1, 2, np.inf], {"n_samples": 1}, "finite"),
        (np.zeros(1_000_001, "u1"), {}, "n_samples must be at most"),
    ],
)
def test_bandwidth_bad_input(points, options, message):
    with pytest.raises(fastcv.error, match=message):
        estimate_bandwidth(points, **options)
