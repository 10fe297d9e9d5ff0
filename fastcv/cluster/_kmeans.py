"""OpenCV's ``kmeans``: Lloyd's algorithm, which alternates between nearest centres and means."""

import math
from typing import Any

import numpy as np

from fastcv._constants import KMEANS_PP_CENTERS, KMEANS_USE_INITIAL_LABELS
from fastcv._core.checks import as_criteria, as_int
from fastcv._core.errors import bad_argument, failure, native
from fastcv._core.images import I32, Array, as_array, deliver, output
from fastcv._core.seeds import as_seed
from fastcv.cluster._cloud import Cloud, as_points
from fastcv.cluster._partition import Partition
from fastcv.cluster._screen import make_screen, screen_pays
from fastcv.cluster._seeding import plus_plus_centers

_DEFAULT_COUNT = 100
_MOST_ATTEMPTS = 1_000_000

_WORTH_SORTING = 350  # clusters times steps; pixels in their own order already share tiles with their like
_USUAL_STEPS = 30
_SEEDING_STEPS = 10  # what k-means++ costs


@native
def kmeans(
    data: Any,
    K: int,
    bestLabels: Array | None,
    criteria: tuple[int, int, float] | None,
    attempts: int | None,
    flags: int | None,
    centers: Array | None = None,
    *,
    seed: int | None = None,
) -> tuple[float, Array, Array]:
    """Divide points into `K` clusters, each gathered around its mean.

    Parameters
    ----------
    data : array
        One point per row, of any real dtype. As in OpenCV, an array of shape (N,), (1, N) or (1, N, D)
        holds N points.
    K : int
        The number of clusters, from 1 to the number of points.
    bestLabels : array or None
        The labels to start from, with ``KMEANS_USE_INITIAL_LABELS``. An int32 row or column of N values
        also receives the result.
    criteria : (type, count, epsilon)
        Stop when the centres have been placed `count` times, the start included, or when none has moved
        further than `epsilon`. `type` says which of the two apply; without a count, it is 100.
    attempts : int
        How many starts to try. The most compact result is returned.
    flags : int
        ``KMEANS_RANDOM_CENTERS`` starts from random points, and ``KMEANS_PP_CENTERS`` by
        k-means++. Adding ``KMEANS_USE_INITIAL_LABELS`` starts the first attempt from `bestLabels`.
    centers : array, optional
        Receives the centres if its shape and dtype fit.
    seed : int, optional
        Chooses the random starts. By default, the seed that `setRNGSeed` set.

    Returns
    -------
    compactness : float
        The sum of the squared distances from the points to their centres.
    labels : (N, 1) int32 array
        Every cluster has at least one point.
    centers : (K, D) array
        The clusters' means: float32, or float64 for data that float32 cannot hold exactly.

    Raises
    ------
    fastcv.error
        If a point is not finite, there are fewer than `K`, or an initial label is missing or out of range.

    Examples
    --------
    >>> points = np.float32([[0, 0], [0, 2], [9, 0], [9, 2]])
    >>> compactness, labels, centers = kmeans(points, 2, None, (3, 10, 0.1), 1, KMEANS_PP_CENTERS)
    >>> compactness, sorted(centers.tolist())
    (4.0, [[0.0, 1.0], [9.0, 1.0]])
    """
    points = as_points(_one_point_per_row(data), "data")
    size, dimensions = points.shape
    clusters = as_int(K, "K", 1)
    if clusters > size:
        raise bad_argument("K", K, f"at most the number of points, {size}")
    count, epsilon = (None, None) if criteria is None else as_criteria(criteria, "criteria")
    count, epsilon = _DEFAULT_COUNT if count is None else max(count, 2), max(epsilon or 0, 0)
    attempts = max(as_int(attempts, "attempts", high=_MOST_ATTEMPTS, default=1), 1) if clusters > 1 else 1
    flags, seed = as_int(flags, "flags", default=0), as_seed(seed)
    given = _as_labels(bestLabels, size, clusters) if flags & KMEANS_USE_INITIAL_LABELS else None
    cloud = Cloud(points, "data")
    centers_out = output(centers, (clusters, dimensions), cloud.result_dtype)

    screen = make_screen(cloud, clusters) if screen_pays(dimensions, clusters) else None
    likely_steps = min(count, _USUAL_STEPS) + (_SEEDING_STEPS if flags & KMEANS_PP_CENTERS else 0)
    if screen is None and clusters * likely_steps * attempts > _WORTH_SORTING:
        cloud.sort()
    least = math.inf
    for attempt in range(attempts):
        partition = Partition(cloud, clusters, screen)
        if given is not None and attempt == 0:
            means = np.zeros((clusters, dimensions), cloud.dtype)
            partition.adopt(given)
            partition.average(means)
        else:
            start = plus_plus_centers if flags & KMEANS_PP_CENTERS else _random_centers
            means = start(cloud, clusters, np.random.default_rng((seed, attempt)))
        for _ in range(count - 1):
            partition.assign(means)
            if math.sqrt(partition.average(means)) <= epsilon:
                break
        means[...] = means.astype(cloud.result_dtype)  # measure the centres that the caller gets
        if (compactness := partition.compactness(means)) < least:
            least, best, best_means = compactness, partition, means

    centers_out[...] = best_means
    return (
        least,
        _deliver_labels(best.labels(), bestLabels),
        deliver(centers_out, centers),
    )


def _deliver_labels(labels: Array, out: Any) -> Array:
    """Return `out`, filled, if it is a writable int32 row or column of the right length, or else a column."""
    fits = (
        isinstance(out, np.ndarray)
        and out.dtype == I32
        and out.size == len(labels) == max(out.shape, default=1)
    )
    if not (fits and out.flags.writeable):
        return labels[:, np.newaxis]
    out[...] = labels.reshape(out.shape)
    return out


def _one_point_per_row(data: Any) -> Array:
    """Read an array as OpenCV does: a single row is a list of points, and channels are further axes."""
    array = as_array(data, "data")
    if not (1 <= array.ndim <= 3 and array.size):
        raise bad_argument("data", data, "a non-empty array of shape (points, dimensions)")
    return array.reshape(array.shape[1] if array.ndim > 1 and len(array) == 1 else len(array), -1)


def _as_labels(value: Any, size: int, clusters: int) -> Array:
    labels = None if value is None else as_array(value, "bestLabels")
    if labels is None or labels.size != size or labels.dtype.kind == "f":
        raise bad_argument("bestLabels", value, f"{size} integers when KMEANS_USE_INITIAL_LABELS is set")
    low, high = labels.min(), labels.max()
    if low < 0 or high >= clusters:
        raise failure(f"bestLabels must be from 0 to {clusters - 1}, but got {low if low < 0 else high}")
    return np.ascontiguousarray(labels, I32).ravel()


def _random_centers(cloud: Cloud, clusters: int, rng: np.random.Generator) -> Array:
    """Return random points. OpenCV's random places in the bounding box mostly miss them, and end worse."""
    return cloud.points[rng.choice(len(cloud.points), clusters, replace=False)].astype(cloud.dtype)
