"""A checked set of points, ready for the kernels."""

from typing import Any

import numpy as np

from fastcv._core.errors import bad_argument, failure
from fastcv._core.images import BOOL, F16, F32, F64, Array, as_array, as_image
from fastcv.cluster._ordering import spatial_order, unsorted
from fastcv.cluster._tiles import AS_GIVEN, TILE, fill_tiles, make_tiles

MOST_POINTS = 2**31 - 1 - TILE  # indices are int32

# Coordinates up to this, and extents down to its inverse, have squares that the dtype can add up.
SAFE_MAGNITUDE = {F32: 1e14, F64: 1e140}

# This many extents out, float32 has too few places left among the points for their means.
_FAR_FROM_ORIGIN = 256


def as_points(value: Any, name: str) -> Array:
    """Return (N, D) or (N,) points as a non-empty (N, D) array with contiguous rows."""
    points = as_array(value, name)
    if points.ndim not in (1, 2) or not points.size:
        raise bad_argument(name, value, "a non-empty array of shape (points, dimensions)")
    if len(points) > MOST_POINTS:
        raise bad_argument(name, value, f"at most {MOST_POINTS} points")
    if points.dtype in (BOOL, F16):
        points = points.astype(F32)
    return as_image(points.reshape(len(points), -1), name)


class Cloud:
    """Finite points in tiles. They are float32 where that is accurate enough, else float64."""

    def __init__(self, points: Array, name: str) -> None:
        self.points = points
        self.order = AS_GIVEN
        self.result_dtype = self.dtype = np.promote_types(points.dtype, F32)
        self.tiles = make_tiles(points, self.dtype)
        by_axis = -1, points.shape[1], TILE
        low = np.asarray(self.tiles.low).reshape(by_axis).min(axis=(0, 2)).astype(F64)
        high = np.asarray(self.tiles.high).reshape(by_axis).max(axis=(0, 2)).astype(F64)
        self.magnitude = float(np.maximum(-low, high).max())
        if not self.magnitude <= SAFE_MAGNITUDE[F64]:
            index = np.argmin((np.abs(points) <= np.float64(SAFE_MAGNITUDE[F64])).all(axis=1))
            raise failure(
                f"{name} must be finite and below {SAFE_MAGNITUDE[F64]:g} in size, "
                f"but point {index} is {np.array2string(points[index], threshold=8)}"
            )
        extent = float((high - low).max())
        if 0 < extent < 1 / SAFE_MAGNITUDE[F64]:
            raise failure(f"{name} must span at least {1 / SAFE_MAGNITUDE[F64]:g}, but spans {extent:g}")
        finest = max(1 / SAFE_MAGNITUDE[F32], self.magnitude / _FAR_FROM_ORIGIN)
        if self.magnitude > SAFE_MAGNITUDE[F32] or 0 < extent < finest:
            self.widen()

    def widen(self) -> None:
        """Compute in float64 from now on. Call it before `sort`."""
        if self.dtype != F64:
            self.dtype, self.tiles = F64, make_tiles(self.points, F64)

    def sort(self) -> None:
        """Bring near points into the same tiles, unless there are too few tiles to gain by it."""
        if self.tiles.size > 8 * TILE:
            self.order = spatial_order(self.points, self.tiles)
            fill_tiles(self.tiles, self.points, self.order)

    def to_given_order(self, values: Array) -> Array:
        """Rearrange one value per point from the order of the tiles to the caller's."""
        return unsorted(values, self.order) if len(self.order) else values[: self.tiles.size]
