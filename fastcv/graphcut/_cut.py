"""From checked capacities to a cut, in the narrowest arithmetic that cannot overflow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from fastcv._core.errors import failure
from fastcv._core.images import F64, I32, I64, U64, Array, DType
from fastcv.graphcut._capacities import Capacities, total
from fastcv.graphcut._network import Network
from fastcv.graphcut._solve import solve

# Stands in for infinity, whose differences are NaN. A billion of them still add up to a finite float.
_HARD = 1e290

_CACHED_NODES = 2**15  # temporaries this small stay in cache

Convert: TypeAlias = Callable[[Capacities], Array]


@dataclass(frozen=True, eq=False)
class Cut:
    """A minimum cut.

    Attributes
    ----------
    flow : int or float
        The maximum flow, which is the cost of the cut. An exact int if every capacity is an integer.
    labels : ndarray of bool
        True for the nodes that the source still reaches in the residual graph. Of all the minimum cuts
        this is the one with the fewest nodes on the source's side.
    """

    flow: float
    labels: Array


class Edges(Protocol):
    """The edges between nodes: a grid's, or a list."""

    @property
    def weights(self) -> Sequence[Capacities]: ...

    @property
    def most_links(self) -> int:
        """The most edges at any one node."""

    def network(self, dtype: DType, convert: Convert) -> Network:
        """Return a network without excess whose arcs have the converted weights."""

    def severed(self, labels: Array) -> Iterator[Capacities]:
        """Yield the weights of the arcs from a True node to a False one."""


def find_cut(source: Capacities, sink: Capacities, edges: Edges, shape: tuple[int, ...]) -> Cut:
    """Return the minimum cut of the nodes in an array of this shape."""

    def load(dtype: DType, convert: Convert) -> Network:
        network = edges.network(dtype, convert)
        excess = network.excess[network.margin : len(network.excess) - network.margin].reshape(shape)
        np.subtract(convert(source), convert(sink), out=excess, dtype=dtype, casting="unsafe")
        return network

    integer = all(each.values.dtype.kind != "f" for each in (source, sink, *edges.weights))
    if not integer:
        network = load(F64, _without_infinity)
    else:
        # A node can gather all that its arcs carry, and an arc the capacity of its reverse.
        heaviest = max(each.largest for each in edges.weights)
        bits = int(max(source.largest, sink.largest) + max(edges.most_links, 2) * heaviest).bit_length()
        if bits < 64:
            network = load(I32 if bits < 32 else I64, lambda each: each.values)
        else:
            network = _after_high_bits(load, bits - 62, edges.most_links)
    labels = solve(network).reshape(shape)
    del network

    # The cut's cost is a sum of inputs, so it has none of the rounding that pushes accumulate.
    flow = total(_severed_terminals(source, sink, labels), integer) + total(edges.severed(labels), integer)
    if flow >= _HARD:
        raise failure(
            "the hard constraints contradict each other: infinite capacities join the source to the sink, "
            "so no cut is finite"
        )
    return Cut(flow, labels)


def _without_infinity(capacities: Capacities) -> Array:
    values, largest = capacities
    return values if largest <= _HARD else np.minimum(values, _HARD, dtype=F64)


def _after_high_bits(load: Callable[[DType, Convert], Network], shift: int, most_links: int) -> Network:
    """Return a network in int64 for capacities that would overflow it.

    The problem is first solved without the lowest `shift` bits. Putting them back adds less than one unit
    to each arc of that cut, which bounds the flow still to come. Larger values are lowered to that bound.
    """
    network = load(I64, lambda each: each.values.astype(U64) & ((1 << shift) - 1))
    coarse = load(I64, lambda each: each.values.astype(U64) >> shift)
    bound = len(network.residual) + len(network.excess) + 2
    if (bound + 1) * (most_links + 2) << shift >= 2**63:
        raise failure(
            f"capacities this large overflow at a node with {most_links:,} edges; pass them as floats"
        )
    solve(coarse)
    network.residual[:] += np.minimum(coarse.residual, bound) << shift
    network.excess[:] += np.clip(coarse.excess, -bound, bound) << shift
    return network


def _severed_terminals(source: Capacities, sink: Capacities, labels: Array) -> Iterator[Capacities]:
    rows = _CACHED_NODES * len(labels) // max(labels.size, 1) + 1
    for start in range(0, len(labels), rows):
        part = labels[start : start + rows]
        for (values, largest), severed in ((source, ~part), (sink, part)):
            values = values[start : start + rows] if values.ndim else values
            yield Capacities(np.where(severed, values, 0), largest)
