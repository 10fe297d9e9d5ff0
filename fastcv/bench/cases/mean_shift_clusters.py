"""Mean-shift clustering against scikit-learn's ``MeanShift(bin_seeding=True)``."""

import numpy as np

import fastcv
from fastcv._core.images import Array
from fastcv.bench import inputs
from fastcv.bench.agreement import within
from fastcv.bench.table import THUMBNAIL, Contest, case


def _agree(ours: Array, theirs: Array) -> str | None:
    from sklearn.metrics import adjusted_rand_score

    score = adjusted_rand_score(theirs, ours)
    return None if score >= 0.95 else f"adjusted Rand index {score:.3f}"


def _contest(points: Array, bandwidth: float, bin_seeding: bool = True) -> Contest:
    from sklearn.cluster import MeanShift

    model = MeanShift(bandwidth=bandwidth, bin_seeding=bin_seeding)
    peers = {"scikit-learn": lambda: model.fit(points).labels_}
    return Contest(lambda: fastcv.cluster.mean_shift(points, bandwidth).labels, peers, _agree)


def _colours(size: str) -> Array:
    return inputs.photo(size).reshape(-1, 3).astype(np.float32)


def _blobs(size: str) -> Array:
    """Return points, as many and in as many dimensions as "50000x2" says, around eight centres."""
    from sklearn.datasets import make_blobs

    count, dimensions = inputs.dimensions(size)
    return make_blobs(count, dimensions, centers=8, random_state=0)[0]


@case("mean-shift", 20, sizes=(THUMBNAIL, "160x120", "vga"), default=("160x120",))
def mean_shift_colours(size: str) -> Contest:
    return _contest(_colours(size), 25)


@case("mean-shift", 20, sizes=("80x60",), default=())
def mean_shift_colours_and_places(size: str) -> Contest:
    width, height = inputs.dimensions(size)
    places = np.indices((height, width), np.float32).reshape(2, -1).T
    return _contest(np.hstack([_colours(size), places]), 30)


@case("mean-shift", 20, sizes=("300x2", "50000x2", "3000x8", "2000x16"), default=("50000x2",))
def mean_shift_blobs(size: str) -> Contest:
    points = _blobs(size)
    return _contest(points, 1.2 * points.shape[1] ** 0.5)


@case("mean-shift", 20, sizes=("400x64",), default=())
def mean_shift_digits(size: str) -> Contest:
    from sklearn.datasets import load_digits

    # scikit-learn's grid of seeds reaches no digit, so it is told to start from the points, as fastcv does.
    return _contest(load_digits().data[:400], 28, bin_seeding=False)


@case("mean-shift", 20, sizes=("100x50",), default=())
def estimate_bandwidth_colours(size: str) -> Contest:
    from sklearn.cluster import estimate_bandwidth

    points = _colours(size)
    peers = {"scikit-learn": lambda: estimate_bandwidth(points)}
    return Contest(lambda: fastcv.cluster.estimate_bandwidth(points), peers, within(relative=1e-5))
