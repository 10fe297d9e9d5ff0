"""Grouping points by the cell of a grid that they fall in, with a hash table of the occupied cells."""

from typing import NamedTuple

import numpy as np

from fastcv._core.images import I32, Array
from fastcv._core.jit import kernel
from fastcv._core.threads import steps
from fastcv._core.views import Rows, Span

_GOLDEN = -0x61C8864680B583EB  # 2**64 over the golden ratio: multiplying by it stirs the high bits


class Cells(NamedTuple):
    """Occupied cells, in the order of their first points."""

    coordinates: Array  #: the centre of each, in cell widths
    counts: Array
    firsts: Array  #: the first point in each
    of_point: Array


def occupied_cells(points: Array, width: float) -> Cells:
    """Round each point to a multiple of `width`, which must leave coordinates that fit int64."""
    size = len(points)
    coordinates = np.empty(points.shape, np.int64)
    counts, firsts, of_point = np.zeros(size, I32), np.empty(size, I32), np.empty(size, I32)
    table, found = np.zeros(2 << size.bit_length(), I32), 0
    for start, stop in steps(size, 20 * size + 2 * points.size):
        found = _enter(points, width, table, coordinates, counts, firsts, of_point, found, start, stop)
    return Cells(coordinates[:found], counts[:found], firsts[:found], of_point)


@kernel
def _enter(
    points: Rows,
    width: float,
    table: Span,
    coordinates: Rows,
    counts: Span,
    firsts: Span,
    of_point: Span,
    found: int,
    start: int,
    stop: int,
) -> int:
    """Enter points in `table`, whose slots hold a cell's number plus one. Return the number of cells."""
    for index in range(start, stop):
        cell, slot = coordinates[found], 0
        for axis in range(points.width):
            cell[axis] = np.rint(points[index, axis] / width)
            slot = (slot + cell[axis]) * _GOLDEN
            slot ^= slot >> 32
        while True:
            slot &= len(table) - 1
            number = table[slot] - 1
            if number < 0:
                number, table[slot], firsts[found] = found, found + 1, index
                found += 1
                break
            difference = 0
            for axis in range(points.width):
                difference |= coordinates[number, axis] ^ cell[axis]
            if not difference:
                break
            slot += 1
        counts[number] += 1
        of_point[index] = number
    return found
