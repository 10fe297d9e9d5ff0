"""k-means against scikit-learn, faiss and OpenCV: the same start and the same number of searches."""

from functools import cache
from typing import Any

import numpy as np

import fastcv
from fastcv._core.images import Array
from fastcv.bench import inputs
from fastcv.bench.table import THUMBNAIL, Call, Contest, case

_STEPS = 10
_CRITERIA = (fastcv.TERM_CRITERIA_COUNT, _STEPS + 1, 0)  # OpenCV counts the start
_MOST_BOUNDS = 40_000_000  # Elkan's method keeps one per point and cluster


def _pixels(size: str) -> Array:
    return inputs.photo(size).reshape(-1, 3).astype(np.float32)


@cache
def _descriptors(size: str) -> Array:
    """Return SIFT descriptors of a photograph. A low threshold gives some thousands per megapixel."""
    import cv2

    _, found = cv2.SIFT_create(contrastThreshold=0.01).detectAndCompute(inputs.photo(size, grey=True), None)
    if found is None:
        raise inputs.TooPlain("it has no SIFT features")
    return found


def _nearest(points: Array, centers: Array) -> tuple[float, Array]:
    """Return the inertia of these centres, and each point's label."""
    import faiss

    squares, labels = faiss.knn(points, centers, 1)
    return squares.sum(dtype=np.float64), labels.astype(np.int32)


def _means(points: Array, labels: Array) -> Array:
    sums = np.column_stack([np.bincount(labels, axis) for axis in points.T])
    return (sums / np.maximum(np.bincount(labels), 1)[:, np.newaxis]).astype(np.float32)


def _faiss(points: Array, clusters: int, start: Array | None = None) -> Array:
    """Return faiss's centres, from all the points. Unlike the others, it returns no labels."""
    import faiss

    settings = {"init_method": faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS} if start is None else {}
    model = faiss.Kmeans(
        points.shape[1],
        clusters,
        niter=_STEPS,
        min_points_per_centroid=1,
        max_points_per_centroid=len(points),
        **settings,
    )
    model.train(points, init_centroids=start)
    return model.centroids


def _contest(points: Array, clusters: int, start: Array | None) -> Contest:
    """Start from these labels, or without them from each library's own k-means++."""
    import cv2
    import faiss  # noqa: F401  (loaded before the thread limit is set)
    from sklearn.cluster import KMeans

    centers = None if start is None else _means(points, start.ravel())

    def opencv_style(library: Any) -> Call:
        if start is None:
            return lambda: library.kmeans(points, clusters, None, _CRITERIA, 1, cv2.KMEANS_PP_CENTERS)[2]
        flags = cv2.KMEANS_USE_INITIAL_LABELS
        return lambda: library.kmeans(points, clusters, start.copy(), _CRITERIA, 1, flags)[2]

    def scikit_learn(algorithm: str) -> Call:
        # It searches once more after its last iteration, for the labels.
        init = "k-means++" if centers is None else centers
        model = KMeans(
            clusters, init=init, n_init=1, max_iter=_STEPS - 1, tol=0, algorithm=algorithm, random_state=0
        )
        return lambda: model.fit(points).labels_

    def agree(ours: Array, theirs: Array) -> str | None:
        theirs = _means(points, theirs) if theirs.ndim == 1 else theirs
        excess = _nearest(points, ours)[0] / _nearest(points, theirs)[0] - 1
        # From different random starts, only a clearly worse result is a difference.
        close = excess < 0.05 if start is None else abs(excess) < 0.01
        return None if close else f"inertia differs by {excess:+.1%}"

    peers = {
        "scikit-learn": scikit_learn("lloyd"),
        "faiss": lambda: _faiss(points, clusters, centers),
        "OpenCV": opencv_style(cv2),
    }
    if len(points) * clusters <= _MOST_BOUNDS:
        peers["scikit-learn (Elkan)"] = scikit_learn("elkan")
    return Contest(opencv_style(fastcv), peers, agree)


def _distinct(points: Array, count: int) -> Array:
    rng = np.random.default_rng(0)
    distinct = np.unique(rng.choice(points, 20 * count), axis=0)
    if len(distinct) < count:
        raise inputs.TooPlain(f"it has too few distinct points for {count} clusters")
    return rng.permutation(distinct)[:count]


def _from_one_start(points: Array, clusters: int) -> Contest:
    return _contest(points, clusters, _nearest(points, _distinct(points, clusters))[1])


def _from_plus_plus(points: Array, clusters: int) -> Contest:
    _distinct(points, clusters)  # with fewer, every library's inertia is zero
    return _contest(points, clusters, None)


@case("k-means", 5, default=(THUMBNAIL, "vga"))
def kmeans_pixels_k8(size: str) -> Contest:
    return _from_one_start(_pixels(size), 8)


@case("k-means", 5, sizes=("vga", "1080p"), default=("vga",))
def kmeans_pixels_k64(size: str) -> Contest:
    return _from_one_start(_pixels(size), 64)


@case("k-means", 5, sizes=(THUMBNAIL, "vga"), default=())
def kmeans_pixels_k256(size: str) -> Contest:
    return _from_one_start(_pixels(size), 256)


@case("k-means", 5, sizes=(THUMBNAIL, "vga"), default=())
def kmeans_plus_plus_pixels_k64(size: str) -> Contest:
    return _from_plus_plus(_pixels(size), 64)


@case("k-means", 2, sizes=("1080p",))
def kmeans_sift_k256(size: str) -> Contest:
    return _from_one_start(_descriptors(size), 256)


@case("k-means", 2, sizes=("1080p",), default=())
def kmeans_plus_plus_sift_k256(size: str) -> Contest:
    return _from_plus_plus(_descriptors(size), 256)
