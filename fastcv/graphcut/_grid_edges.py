"""A grid's edges, and laying their weights out as a network."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fastcv._core.bands import for_bands
from fastcv._core.images import I32, I64, Array, DType
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows, Span
from fastcv.graphcut._capacities import Capacities
from fastcv.graphcut._cut import Convert
from fastcv.graphcut._network import Network

Offset: TypeAlias = tuple[int, ...]
Shape: TypeAlias = tuple[int, ...]

_UNUSED = np.empty(0, I32)


def edge_ends(offset: Offset) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Return the index of the nodes that an edge leaves in this direction, and of those that it reaches."""
    kept = {1: slice(None, -1), 0: slice(None), -1: slice(1, None)}
    return tuple(kept[step] for step in offset), tuple(kept[-step] for step in offset)


@dataclass(frozen=True)
class GridEdges:
    shape: Shape
    offsets: tuple[Offset, ...]
    weights: list[Capacities]  #: by link: each offset's forward arcs, then its reverse ones

    @property
    def most_links(self) -> int:
        return len(self.weights)

    def network(self, dtype: DType, convert: Convert) -> Network:
        depth, height, width = (1, *self.shape)[-3:]
        moves = [(0, *(sign * step for step in offset))[-3:] for offset in self.offsets for sign in (1, -1)]
        heads = [(z * height + y) * width + x for z, y, x in moves]
        margin, degree, nodes = max(map(abs, heads)), len(moves), depth * height * width
        count = nodes + 2 * margin
        excess, residual = np.zeros(count, dtype), np.zeros(count * degree, dtype)

        distinct = {id(each): each for each in self.weights}
        flattened = {key: _flattened(convert(each), dtype) for key, each in distinct.items()}
        spans, strides = zip(*(flattened[id(each)] for each in self.weights), strict=True)
        layout = (np.array(moves, I64), np.array(strides, I64), (depth, height, width))
        nanoseconds = residual.nbytes  # the first touch of new memory can be this slow
        for start, stop in steps(depth * height, nanoseconds):
            _lay(residual[margin * degree :], spans, *layout, start, stop, band_count(nanoseconds))
        return Network(excess, residual, np.array(heads, I64), _UNUSED, _UNUSED, margin, degree)

    def severed(self, labels: Array) -> Iterator[Capacities]:
        for position, offset in enumerate(self.offsets):
            tails, heads = (labels[index] for index in edge_ends(offset))
            forward, backward = self.weights[2 * position : 2 * position + 2]
            if forward is backward:
                yield forward.where(tails != heads)
            else:
                yield forward.where(tails > heads)
                yield backward.where(tails < heads)


def _flattened(values: Array, dtype: DType) -> tuple[Array, tuple[int, ...]]:
    """Return the memory that holds a scalar or an array, and three strides in elements, copying no crop."""
    if values.dtype != dtype or not values.flags.aligned or min(values.strides, default=0) < 0:
        values = np.array(values, dtype, order="C")
    strides = [stride // dtype.itemsize for stride in values.strides]
    last = sum((extent - 1) * stride for extent, stride in zip(values.shape, strides, strict=True))
    memory = as_strided(values, (last + 1 if values.size else 0,), (dtype.itemsize,), writeable=False)
    return memory, (0, 0, 0, *strides)[-3:]


@kernel
def _lay(
    residual: Span,
    weights: tuple[Span, ...],
    moves: Rows,
    strides: Rows,
    shape: Shape,
    start: int,
    stop: int,
    bands: int,
) -> None:
    for_bands(_lay_band, (residual, weights, moves, strides, shape, start), stop - start, bands)


@inline
def _lay_band(
    residual: Span,
    weights: tuple[Span, ...],
    moves: Rows,
    strides: Rows,
    shape: Shape,
    first_row: int,
    start: int,
    stop: int,
) -> None:
    depth, height, width = shape
    degree = len(weights)
    for row in range(first_row + start, first_row + stop):
        z, y = row // height, row % height
        for link in range(degree):
            dz, dy, dx = moves[link, 0], moves[link, 1], moves[link, 2]
            if 0 <= z + dz < depth and 0 <= y + dy < height:
                # Along each axis, an edge's weight lies at the lesser coordinate of its two ends.
                values, stride = weights[link], strides[link, 2]
                origin = min(z, z + dz) * strides[link, 0] + min(y, y + dy) * strides[link, 1]
                first_arc = (row * width + (dx < 0)) * degree + link
                for x in range(width - abs(dx)):
                    residual[first_arc + x * degree] = values[origin + x * stride]
