"""Minimum cuts of any graph, given as arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcv._core.errors import bad_argument, failure, native
from fastcv._core.images import I32, I64, Array, DType
from fastcv._core.jit import kernel
from fastcv._core.threads import steps
from fastcv._core.views import Rows, Span
from fastcv.graphcut._capacities import Capacities, as_capacities, as_numbers, as_terminals
from fastcv.graphcut._cut import Convert, Cut, find_cut
from fastcv.graphcut._network import Network

_MOST_EDGES = 2**30 - 1  # links are int32
_NANOSECONDS_PER_EDGE = 20  # when its ends lie far apart in memory


@native
def min_cut(
    source: ArrayLike,
    sink: ArrayLike,
    edges: ArrayLike,
    weights: ArrayLike,
    *,
    reverse_weights: ArrayLike | None = None,
) -> Cut:
    """Return the minimum cut of a graph.

    The labels minimise the sum of `sink` over the True nodes, `source` over the False nodes, and the
    weights of the edges that lead from a True node to a False one.

    Parameters
    ----------
    source, sink : array_like, (N,)
        Each node's capacity from the source and to the sink. One of the two may be a number.
    edges : array_like of int, (E, 2)
        Pairs of nodes ``(u, v)``. Parallel edges add up, and an edge from a node to itself does nothing.
    weights : number or array_like, (E,)
        Each edge's capacity from ``u`` to ``v``.
    reverse_weights : number or array_like, (E,), optional
        Its capacity from ``v`` to ``u``. By default it is the same; pass 0 for one-way edges.

    Returns
    -------
    Cut
        The `flow`, and N `labels` that are True on the source's side.

    Raises
    ------
    fastcv.error
        If a capacity is negative or NaN, if an edge names no node, or if every cut is infinite.

    Examples
    --------
    >>> cut = min_cut([9, 0, 0], [0, 0, 9], [(0, 1), (1, 2)], [5, 2])
    >>> cut.flow, cut.labels.tolist()
    (2, [True, True, False])
    """
    from_source, to_sink, (nodes,) = as_terminals(source, sink, (1,))
    pairs = _as_pairs(edges, nodes)
    forward = backward = _as_weights(weights, "weights", len(pairs))
    if reverse_weights is not None:
        backward = _as_weights(reverse_weights, "reverse_weights", len(pairs))
    return find_cut(from_source, to_sink, _EdgeList(nodes, pairs, forward, backward), (nodes,))


def _as_pairs(edges: Any, nodes: int) -> Array:
    pairs = as_numbers(edges, "edges")
    if pairs.shape in ((0,), (0, 2)):
        return np.empty((0, 2), I64)
    if pairs.shape[1:] != (2,) or pairs.dtype.kind == "f":
        raise bad_argument("edges", pairs, "an integer array of shape (count, 2)")
    if len(pairs) > _MOST_EDGES:
        raise bad_argument("edges", pairs, f"at most {_MOST_EDGES:,} pairs")
    for node in (pairs.min(), pairs.max()):
        if not 0 <= node < nodes:
            raise failure(f"edges must name nodes in range({nodes}), the length of source, but got {node}")
    return np.require(pairs, I32 if pairs.itemsize <= 4 else I64, ["C", "A"])


def _as_weights(weights: Any, name: str, count: int) -> Capacities:
    values = as_numbers(weights, name)
    if values.shape not in ((), (count,)):
        raise bad_argument(name, values, f"a number or one value for each of the {count} edges")
    return as_capacities(values, name)


class _EdgeList:
    def __init__(self, nodes: int, pairs: Array, forward: Capacities, backward: Capacities) -> None:
        self.pairs, self.weights = pairs, (forward, backward)
        self._firsts = np.zeros(nodes + 1, I32)
        for start, stop in self._steps():
            _count_links(pairs[start:stop], self._firsts[1:])
        self.most_links = int(self._firsts.max())
        np.cumsum(self._firsts, out=self._firsts)

    def network(self, dtype: DType, convert: Convert) -> Network:
        firsts, count = self._firsts, self._firsts[-1]
        residual, heads, backs = np.empty(count, dtype), np.empty(count, I32), np.empty(count, I32)
        network = Network(np.zeros(len(firsts) - 1, dtype), residual, heads, backs, firsts, 0, 0)
        forward, backward = (np.broadcast_to(convert(each), len(self.pairs)) for each in self.weights)
        next_links = firsts.copy()
        for start, stop in self._steps():
            weights = (np.require(each[start:stop], dtype, ["C", "A"]) for each in (forward, backward))
            _add_arcs(network, next_links, self.pairs[start:stop], *weights)
        return network

    def severed(self, labels: Array) -> Iterator[Capacities]:
        crossings = np.empty(len(self.pairs), np.int8)
        for start, stop in self._steps():
            _find_crossings(self.pairs[start:stop], labels.view(np.int8), crossings[start:stop])
        forward, backward = self.weights
        yield forward.where(crossings > 0)
        yield backward.where(crossings < 0)

    def _steps(self) -> Iterator[tuple[int, int]]:
        return steps(len(self.pairs), len(self.pairs) * _NANOSECONDS_PER_EDGE)


@kernel
def _count_links(pairs: Rows, counts: Span) -> None:
    for edge in range(len(pairs)):
        u, v = pairs[edge, 0], pairs[edge, 1]
        if u != v:
            counts[u] += 1
            counts[v] += 1


@kernel
def _add_arcs(network: Network, next_links: Span, pairs: Rows, forward: Span, backward: Span) -> None:
    for edge in range(len(pairs)):
        u, v = pairs[edge, 0], pairs[edge, 1]
        if u != v:
            there, back = next_links[u], next_links[v]
            next_links[u], next_links[v] = there + 1, back + 1
            network.heads[there], network.backs[there], network.residual[there] = v, back, forward[edge]
            network.heads[back], network.backs[back], network.residual[back] = u, there, backward[edge]


@kernel
def _find_crossings(pairs: Rows, labels: Span, crossings: Span) -> None:
    for edge in range(len(pairs)):
        crossings[edge] = labels[pairs[edge, 0]] - labels[pairs[edge, 1]]
