"""The grid of lines that Hough's transform votes on.

A line is ``x cos(theta) + y sin(theta) = rho``. Which bin a point votes for depends on every rounding, so
the arithmetic is OpenCV's: float32 throughout, with each angle the running sum of the steps.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastcv._core.checks import as_float, as_positive
from fastcv._core.errors import bad_argument, failure
from fastcv._core.jit import inline, kernel
from fastcv._core.views import Span

MAX_CELLS = 2**30  #: 4 GiB of votes
MAX_AXIS = 2**22  #: finer steps are lost to float32's rounding

_FLOAT32_RANGE = 1e-37, 1e37


class Grid(NamedTuple):
    """The steps hold float32 values."""

    rho: float
    theta: float
    min_theta: float
    bins: int  #: along rho
    angles: int
    origin: int  #: the bin of rho = 0


def as_grid(shape: tuple[int, ...], rho: Any, theta: Any, min_theta: Any, max_theta: Any) -> Grid:
    """Return the grid for an image of this shape, or refuse one that is too large."""
    rho, theta = _as_step(rho, "rho"), _as_step(theta, "theta")
    first, last = (
        as_float(min_theta, "min_theta", default=0.0),
        as_float(max_theta, "max_theta", default=math.pi),
    )
    if abs(first) > _FLOAT32_RANGE[1]:
        raise bad_argument("min_theta", min_theta, "within float32's range")
    if last < first:
        raise bad_argument("max_theta", last, f"at least min_theta ({first})")
    distances, turns = (2 * (shape[0] + shape[1]) + 1) / rho, (last - first) / theta
    check_size(distances, turns + 1, f"rho={rho:g} and theta={theta:g}")
    bins, angles = round(float(np.float32(distances))), int(turns) + 1
    if angles > 1 and abs(math.pi - (angles - 1) * theta) < theta / 2:
        angles -= 1  # half a turn on, the lines are the first angle's again
    return Grid(rho, theta, first, bins, angles, max(bins - 1, 0) // 2)


def check_size(bins: float, angles: float, settings: str) -> None:
    """Refuse an accumulator past the limits, blaming these `settings`."""
    if bins * angles > MAX_CELLS or max(bins, angles) > MAX_AXIS:
        raise failure(
            f"{settings} need an accumulator of {bins:.3g} distances by {angles:.3g} angles, but the limit is "
            f"{MAX_AXIS} of either and {MAX_CELLS} cells; use larger steps"
        )


def _as_step(value: Any, name: str) -> float:
    step = as_positive(value, name)
    if not _FLOAT32_RANGE[0] <= step <= _FLOAT32_RANGE[1]:
        raise bad_argument(name, value, "within float32's range")
    return float(np.float32(step))


@inline
def rho_at(grid: Grid, position: int) -> float:
    """Return the distance that is reported for a bin."""
    return np.float32(position - grid.origin) * np.float32(grid.rho)


@inline
def theta_at(grid: Grid, angle: int) -> float:
    """Return the angle that is reported for a row."""
    return np.float32(grid.min_theta) + np.float32(angle) * np.float32(grid.theta)


@kernel
def fill_axes(grid: Grid, rhos: Span, thetas: Span) -> None:
    """Write each bin's distance and each row's angle."""
    for position in range(grid.bins):
        rhos[position] = rho_at(grid, position)
    for angle in range(grid.angles):
        thetas[angle] = theta_at(grid, angle)


@kernel
def fill_normals(grid: Grid, cosines: Span, sines: Span) -> None:
    """Write each angle's unit normal, in bins per pixel."""
    angle, scale = np.float32(grid.min_theta), np.float32(1) / np.float32(grid.rho)
    for n in range(grid.angles):
        cosines[n], sines[n] = math.cos(np.float64(angle)) * scale, math.sin(np.float64(angle)) * scale
        angle += np.float32(grid.theta)
