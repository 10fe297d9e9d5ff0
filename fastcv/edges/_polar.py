"""The grid of lines that Hough's transform votes on.

A line is ``x cos(theta) + y sin(theta) = rho``. Which bin a point votes for depends on every rounding, so
the arithmetic is OpenCV's: float32 throughout, with each angle the running sum of the steps.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastcv._core.checks import as_float, as_positive
from fastcv._core.errors import bad_argument, failure
from fastcv._core.images import F32, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.views import Span

MAX_CELLS = 2**30  #: 4 GiB of votes
MAX_AXIS = 2**22  #: finer steps are lost to float32's rounding

_FLOAT32_RANGE = 1e-37, 1e37


class Grid(NamedTuple):
    """An accumulator's axes, for an image of one size. The steps hold float32 values."""

    height: int
    width: int
    rho: float
    theta: float
    min_theta: float
    bins: int  #: along rho
    angles: int
    origin: int  #: the bin of rho = 0


def as_grid(shape: tuple[int, ...], rho: Any, theta: Any, min_theta: Any, max_theta: Any) -> Grid:
    """Return the grid for an image of this shape, or refuse one that is too large."""
    first = as_float(min_theta, "min_theta", default=0.0)
    last = as_float(max_theta, "max_theta", default=math.pi)
    return _grid(*shape, as_float(rho, "rho"), as_float(theta, "theta"), first, last)


@lru_cache(maxsize=16)
def _grid(height: int, width: int, rho: float, theta: float, first: float, last: float) -> Grid:
    rho, theta = _as_step(rho, "rho"), _as_step(theta, "theta")
    for name, angle in (("min_theta", first), ("max_theta", last)):
        if abs(angle) > _FLOAT32_RANGE[1]:
            raise bad_argument(name, angle, "within float32's range")
    if last < first:
        raise bad_argument("max_theta", last, f"at least min_theta ({first})")
    distances, turns = (2 * (height + width) + 1) / rho, (last - first) / theta
    check_size(f"rho={rho:g} and theta={theta:g}", distances, turns + 1, distances * (turns + 1))
    bins, angles = round(float(np.float32(distances))), int(turns) + 1
    if angles > 1 and abs(math.pi - (angles - 1) * theta) < theta / 2:
        angles -= 1  # half a turn on, the lines are the first angle's again
    return Grid(height, width, rho, theta, first, bins, angles, max(bins - 1, 0) // 2)


def check_size(settings: str, bins: float, angles: float, cells: float) -> None:
    """Refuse an accumulator past the limits, blaming these `settings`."""
    if max(bins, angles) > MAX_AXIS:
        needed, limit = f"{bins:.3g} distances by {angles:.3g} angles", f"{MAX_AXIS} of either"
    elif cells > MAX_CELLS:
        needed, limit = f"{cells:.3g} cells", str(MAX_CELLS)
    else:
        return
    raise failure(f"{settings} need an accumulator of {needed}, but the limit is {limit}; use coarser steps")


def _as_step(value: float, name: str) -> float:
    step = as_positive(value, name)
    if not _FLOAT32_RANGE[0] <= step <= _FLOAT32_RANGE[1]:
        raise bad_argument(name, value, "within float32's range")
    return float(np.float32(step))


@inline
def rho_at(grid: Grid, position: int) -> np.float32:
    """Return the distance that is reported for a bin."""
    return np.float32(position - grid.origin) * np.float32(grid.rho)


@inline
def theta_at(grid: Grid, angle: int) -> np.float32:
    """Return the angle that is reported for a row."""
    return np.float32(grid.min_theta) + np.float32(angle) * np.float32(grid.theta)


def axes(grid: Grid) -> tuple[Array, Array]:
    """Return each bin's distance and each row's angle."""
    rhos, thetas = np.empty(grid.bins, F32), np.empty(grid.angles, F32)
    _fill_axes(grid, rhos, thetas)
    return rhos, thetas


@kernel
def _fill_axes(grid: Grid, rhos: Span, thetas: Span) -> None:
    for position in range(grid.bins):
        rhos[position] = rho_at(grid, position)
    for angle in range(grid.angles):
        thetas[angle] = theta_at(grid, angle)


def normals(grid: Grid, padding: int) -> Array:
    """Return a row of cosines and a row of sines, in bins per pixel, each followed by `padding` zeros."""
    table = np.zeros((2, grid.angles + padding), F32)
    _fill_normals(grid, table[0], table[1])
    return table


@kernel
def _fill_normals(grid: Grid, cosines: Span, sines: Span) -> None:
    angle, scale = np.float32(grid.min_theta), np.float32(1) / np.float32(grid.rho)
    for n in range(grid.angles):
        cosines[n], sines[n] = math.cos(np.float64(angle)) * scale, math.sin(np.float64(angle)) * scale
        angle += np.float32(grid.theta)
