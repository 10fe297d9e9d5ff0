"""Minimum cuts of 2-D and 3-D grids."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcv._core.checks import as_int
from fastcv._core.errors import bad_argument, failure, native
from fastcv.graphcut._capacities import Capacities, as_capacities, as_numbers, as_terminals
from fastcv.graphcut._cut import Cut, find_cut
from fastcv.graphcut._grid_edges import GridEdges, Offset, Shape, edge_ends

_NEIGHBOURS = {2: (4, 8), 3: (6, 26)}


@native
def grid_cut(
    source: ArrayLike,
    sink: ArrayLike,
    weights: Any,
    neighbours: int | None = None,
    *,
    reverse_weights: Any = None,
) -> Cut:
    """Return the minimum cut of a 2-D or 3-D grid.

    The labels minimise the sum of `sink` over the True nodes, `source` over the False nodes, and the
    weights of the edges that lead from a True node to a False one.

    Parameters
    ----------
    source, sink : array_like, (H, W) or (D, H, W)
        Each node's capacity from the source and to the sink. One of the two may be a number.
    weights : number, array or sequence
        The capacity of the edge from node ``p`` to ``p + offset``. A list or tuple has one entry for each of
        `grid_offsets`, as has an array with one more axis than the grid. A number or an array of the grid's
        shape serves all offsets. An entry is a number, an array of the grid's shape indexed by ``p``, or that
        array without the edges that would leave the grid, which is the shape that `numpy.diff` gives.
    neighbours : int, optional
        4 (the default) or 8 in 2-D; 6 (the default) or 26 in 3-D.
    reverse_weights : number, array or sequence, optional
        The capacity from ``p + offset`` back to ``p``, laid out like `weights`. By default it is the same.

    Returns
    -------
    Cut
        The `flow`, and `labels` of the grid's shape that are True on the source's side.

    Raises
    ------
    fastcv.error
        If a capacity is negative or NaN, if shapes differ, or if every cut is infinite.

    Examples
    --------
    >>> cut = grid_cut([[9, 0, 0]], [[0, 0, 9]], [0, [[5, 2]]])
    >>> cut.flow, cut.labels.tolist()
    (2, [[True, True, False]])
    """
    from_source, to_sink, shape = as_terminals(source, sink, (2, 3))
    if 0 in shape:
        raise failure(f"source and sink must not be empty, but got shape {shape}")
    offsets = grid_offsets(len(shape), neighbours)
    forward = backward = _as_weights(weights, "weights", shape, offsets)
    if reverse_weights is not None:
        backward = _as_weights(reverse_weights, "reverse_weights", shape, offsets)
    by_link = [each for pair in zip(forward, backward, strict=True) for each in pair]
    return find_cut(from_source, to_sink, GridEdges(shape, offsets, by_link), shape)


def grid_offsets(ndim: int, neighbours: int | None = None) -> tuple[Offset, ...]:
    """Return the directions of a grid's edges, in the order in which `grid_cut` takes their weights.

    Of two opposite directions only the one that leads to a later node is listed. The axes come first.

    Parameters
    ----------
    ndim : int
        2 or 3.
    neighbours : int, optional
        4 (the default) or 8 in 2-D; 6 (the default) or 26 in 3-D.

    Examples
    --------
    >>> grid_offsets(2, 8)
    ((1, 0), (0, 1), (1, 1), (1, -1))
    """
    ndim = as_int(ndim, "ndim", 2, 3)
    faces, everything = _NEIGHBOURS[ndim]
    neighbours = as_int(neighbours, "neighbours", default=faces)
    if neighbours not in (faces, everything):
        raise bad_argument("neighbours", neighbours, f"{faces} or {everything} for a {ndim}-D grid")
    return _all_offsets(ndim)[: neighbours // 2]


@cache
def _all_offsets(ndim: int) -> tuple[Offset, ...]:
    later = (offset for offset in product((1, 0, -1), repeat=ndim) if offset > (0,) * ndim)
    return tuple(sorted(later, key=np.count_nonzero))


def _as_weights(weights: Any, name: str, shape: Shape, offsets: tuple[Offset, ...]) -> list[Capacities]:
    """Return, for each offset, a scalar or an array with one value for each edge inside the grid."""
    if not isinstance(weights, list | tuple):
        weights = as_numbers(weights, name)
        if not weights.ndim:
            return [as_capacities(weights, name)] * len(offsets)
        if weights.shape == shape:
            return [as_capacities(weights[edge_ends(offset)[0]], name) for offset in offsets]
    if len(weights) != len(offsets) or getattr(weights, "ndim", 1) == len(shape):
        needed = f"a number, an array of shape {shape}, or one entry for each of the {len(offsets)} offsets"
        raise bad_argument(name, weights, f"{needed} of {2 * len(offsets)} neighbours")
    checked = []
    for position, offset in enumerate(offsets):
        label = f"{name}[{position}]"
        entry = as_numbers(weights[position], label)
        inside = tuple(extent - abs(step) for extent, step in zip(shape, offset, strict=True))
        if entry.shape not in ((), shape, inside):
            raise bad_argument(
                label, entry, f"a number or, for offset {offset}, of shape {shape} or {inside}"
            )
        checked.append(as_capacities(entry[edge_ends(offset)[0]] if entry.shape == shape else entry, label))
    return checked
