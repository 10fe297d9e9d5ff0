"""Mean-shift clustering (Comaniciu and Meer): the clusters are the peaks of the points' density.

Seeds on a grid climb to the peaks, a peak within a bandwidth of a stronger one is dropped, and each point
takes the label of a remaining peak.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fastcv import _simd as simd
from fastcv._core.checks import as_choice, as_flag, as_int, as_positive
from fastcv._core.errors import bad_argument, failure, native
from fastcv._core.images import F32, F64, I32, Array
from fastcv._core.jit import kernel
from fastcv._core.threads import steps
from fastcv._core.views import Rows, Span
from fastcv.cluster._bandwidth import estimate_bandwidth
from fastcv.cluster._cells import occupied_cells
from fastcv.cluster._climbing import WINDOWS, Window, shift
from fastcv.cluster._cloud import SAFE_MAGNITUDE, Cloud, as_points
from fastcv.cluster._partition import Partition
from fastcv.cluster._tiles import TILE, Tiles, squared_distances, squared_gaps

_BANDWIDTH_SAMPLE = 10_000
_FINEST_BANDWIDTH = 2.0**-56  # beside the largest coordinate: cells are numbered in int64
_SHARED_CELL = 1 / 16  # of a bandwidth: points that meet in such a cell climb on as one


@dataclass(frozen=True, eq=False)
class Clusters:
    """The result of `mean_shift`."""

    centers: Array  #: (clusters, dimensions), the densest first
    labels: Array  #: (points,) int32 rows of `centers`, or -1 for a point left out
    bandwidth: float  #: the one given or estimated


@native
def mean_shift(
    points: Any,
    bandwidth: float | None = None,
    *,
    kernel: Literal["flat", "gaussian"] = "flat",
    labelling: Literal["nearest", "basin"] = "nearest",
    min_bin_freq: int = 1,
    cluster_all: bool = True,
    max_iter: int = 300,
) -> Clusters:
    """Cluster points around the peaks of their density, however many there are.

    The defaults give the clusters of scikit-learn's ``MeanShift(bandwidth=bandwidth, bin_seeding=True)``.

    Parameters
    ----------
    points : (N, D) or (N,) array
        Of any real dtype. For an image's colours, pass ``image.reshape(-1, 3)``.
    bandwidth : float, optional
        The flat kernel's radius, or the Gaussian's standard deviation. By default, `estimate_bandwidth`
        of up to 10,000 of the points.
    kernel : {"flat", "gaussian"}
        The Gaussian is cut off at four standard deviations.
    labelling : {"nearest", "basin"}
        Give each point the centre nearest to itself, or the one nearest to the peak that it climbs to.
        Basins follow clusters of any shape and size, and take longer.
    min_bin_freq : int
        Seeds start from the cells, one bandwidth wide, that hold at least this many points.
    cluster_all : bool
        If False, a point (for basins, its peak) further than a bandwidth from every centre is labelled -1.
    max_iter : int
        The most steps in a climb, after the first.

    Returns
    -------
    Clusters
        `centers` is float32, or float64 for points that float32 cannot hold exactly.

    Raises
    ------
    fastcv.error
        If a point is not finite, the bandwidth is not above zero, or no cell holds `min_bin_freq` points.

    Examples
    --------
    >>> found = mean_shift([1.0, 2.0, 3.0, 20.0, 21.0], 4)
    >>> found.centers.ravel().tolist(), found.labels.tolist()
    ([2.0, 20.5], [0, 0, 0, 1, 1])
    """
    points = as_points(points, "points")
    window = WINDOWS[as_choice(kernel, "kernel", *WINDOWS)]
    by_basin = as_choice(labelling, "labelling", "nearest", "basin") == "basin"
    min_bin_freq = as_int(min_bin_freq, "min_bin_freq", 1, default=1)
    cluster_all = as_flag(cluster_all, "cluster_all", True)
    most_steps = as_int(max_iter, "max_iter", 0, default=300) + 1
    cloud = Cloud(points, "points")
    bandwidth = _as_bandwidth(bandwidth, cloud)
    if not 1 / SAFE_MAGNITUDE[F32] < bandwidth < SAFE_MAGNITUDE[F32]:
        cloud.widen()
    cloud.sort()

    peaks, masses = _climb_from_grid(cloud, window, bandwidth, min_bin_freq, most_steps)
    centers = _strongest_peaks(peaks, masses, bandwidth)
    limit = None if cluster_all else bandwidth
    if by_basin:
        ends, end_of_point = _climb_from_points(cloud, window, bandwidth, most_steps)
        labels = _nearest_labels(_sorted_cloud(ends), centers, limit)[end_of_point]
    else:
        labels = _nearest_labels(cloud, centers, limit)
    return Clusters(centers.astype(cloud.result_dtype), labels, bandwidth)


def _as_bandwidth(value: Any, cloud: Cloud) -> float:
    if value is None:
        value = estimate_bandwidth(cloud.points, n_samples=_BANDWIDTH_SAMPLE)
        if value == 0:
            raise failure("bandwidth must be given for these points: too few differ to estimate it from")
    bandwidth = as_positive(value, "bandwidth")
    least, most = max(cloud.magnitude * _FINEST_BANDWIDTH, 1 / SAFE_MAGNITUDE[F64]), SAFE_MAGNITUDE[F64]
    if not least <= bandwidth <= most:
        raise bad_argument("bandwidth", value, f"from {least:.3g} to {most:g} for these points")
    return bandwidth


def _sorted_cloud(points: Array) -> Cloud:
    cloud = Cloud(points, "points")
    cloud.sort()
    return cloud


def _climb_from_grid(
    cloud: Cloud, window: Window, bandwidth: float, min_bin_freq: int, most_steps: int
) -> tuple[Array, Array]:
    """Return where the seeds end, and the weight of the points around each."""
    cells = occupied_cells(cloud.points, bandwidth)
    full = cells.counts >= min_bin_freq
    if not full.any():
        raise bad_argument("min_bin_freq", min_bin_freq, f"at most the fullest cell's {cells.counts.max()}")
    # Like scikit-learn, start from the points where each has a cell to itself. Do so too where it gives up:
    # in many dimensions, every cell's centre can be out of reach of all points.
    starts = [cloud.points[cells.firsts[full]]]
    if len(starts[0]) < len(cloud.points):
        starts.insert(0, cells.coordinates[full] * bandwidth)
    for start in starts:
        positions, masses, climbers = start.astype(cloud.dtype), np.empty(len(start)), np.arange(len(start))
        for _ in range(most_steps):
            climbers = shift(cloud.tiles, window, bandwidth, positions, masses, climbers)
            if not len(climbers):
                break
        if masses.any():
            break
    return positions[masses > 0], masses[masses > 0]


def _climb_from_points(
    cloud: Cloud, window: Window, bandwidth: float, most_steps: int
) -> tuple[Array, Array]:
    """Return the ends of climbs, and the one that each point reaches. Climbers that meet go on as one."""
    cells = occupied_cells(cloud.points, bandwidth * _SHARED_CELL)
    positions = cloud.points[cells.firsts].astype(cloud.dtype)
    masses, climbers, leaders = np.empty(len(positions)), np.arange(len(positions)), np.arange(len(positions))
    for _ in range(most_steps):
        climbers = shift(cloud.tiles, window, bandwidth, positions, masses, climbers)
        if not len(climbers):
            break
        met = occupied_cells(positions[climbers], bandwidth * _SHARED_CELL)
        leaders[climbers] = climbers[met.firsts[met.of_point]]
        climbers = climbers[met.firsts]
    while not np.array_equal(further := leaders[leaders], leaders):
        leaders = further
    return positions[leaders], cells.of_point


def _strongest_peaks(peaks: Array, masses: Array, bandwidth: float) -> Array:
    """Return the peaks, strongest first, less those within a bandwidth of a stronger one that stays."""
    peaks = peaks[np.lexsort((*peaks.T[::-1], masses))[::-1]]
    cloud = _sorted_cloud(peaks)
    places = cloud.to_given_order(np.arange(len(peaks), dtype=I32))
    covered, kept = np.zeros(len(cloud.tiles.points), np.int64), np.empty(len(peaks), np.bool_)
    ranked = peaks.astype(cloud.dtype, copy=False)
    for start, stop in steps(len(peaks), len(peaks) * peaks.size * 0.05):
        _suppress(cloud.tiles, ranked, places, bandwidth**2, covered, kept, start, stop)
    return peaks[kept]


@kernel
def _suppress(
    tiles: Tiles, peaks: Rows, places: Span, limit: float, covered: Span, kept: Span, start: int, stop: int
) -> None:
    """Keep each peak not yet `covered` (a bit per place in `tiles`), and cover those around it."""
    for rank in range(start, stop):
        kept[rank] = not covered[places[rank] // TILE] >> places[rank] % TILE & 1
        for group in range(len(tiles.low) if kept[rank] else 0):
            near = simd.bits(squared_gaps(tiles, group, peaks[rank]) <= limit)
            while near:
                tile = group * TILE + simd.trailing_zeros(near)
                near &= near - 1
                covered[tile] |= simd.bits(squared_distances(tiles.points[tile], peaks[rank]) <= limit)


def _nearest_labels(cloud: Cloud, centers: Array, limit: float | None) -> Array:
    """Return each point's nearest centre, or -1 where that is further than `limit`."""
    partition = Partition(cloud, len(centers))
    partition.assign(centers.astype(cloud.dtype, copy=False))
    labels = partition.labels()
    if limit is not None:
        offsets = np.subtract(cloud.points, centers[labels], dtype=F64)
        labels[np.einsum("ij,ij->i", offsets, offsets) > limit**2] = -1
    return labels
