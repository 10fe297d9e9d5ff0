"""The solver for flow that travels far: first-in, first-out push-relabel (Goldberg and Tarjan).

A node's height is at most its distance to a deficit. Excess runs downhill, gathering as it goes, and a node
that cannot shed it rises above its lowest neighbour. Heights drift from the true distances, so each round
begins by measuring them afresh. Excess that is then found to reach no deficit stays where it is.
"""

import numpy as np

from fastcv._core.images import I32, I64, Array
from fastcv._core.jit import Const, inline, kernel
from fastcv._core.views import Span
from fastcv.graphcut._network import STEP, Network, arcs, facing, follow, links, specialised
from fastcv.graphcut._queue import Queue, is_empty, put, take

_UNREACHED = 2**31 - 1


def push_relabel(network: Network) -> Array:
    """Push until no excess can reach a deficit, and return which nodes the excess still reaches."""
    count = len(network.excess)
    height, ring = np.empty(count, I32), np.empty(count + 1, I32)
    while True:
        reached, work = _measure_distances(network, -1, height, ring)
        queue = Queue(ring, np.array([0, _keep_excess(network.excess, reached)], I64))
        if not queue.waiting():
            break
        resume = network.firsts.copy()
        while work > 0 and queue.waiting():  # for as long as the measuring took
            work -= _discharge(network, height, resume, queue, min(work, STEP), network.degree)
    _measure_distances(network, 1, height, ring)
    return height != _UNREACHED


def _measure_distances(network: Network, side: int, height: Array, ring: Array) -> tuple[Array, int]:
    """Fill `height` with distances from excess (side 1) or to a deficit (side -1).

    Returns the nodes at a finite distance above zero, nearest first, and the work done.
    """
    count, margin, degree = len(network.excess), network.margin, network.degree
    np.multiply(network.excess <= 0 if side > 0 else network.excess >= 0, np.int32(_UNREACHED), out=height)
    queue, work = Queue(ring, np.zeros(2, I64)), count
    stride = STEP * count // (len(network.residual) + count + 1) + 1
    for start in range(margin, count - margin, stride):
        _find_shore(network, side, height, queue, start, min(start + stride, count - margin), degree)
    while queue.waiting():
        work += _spread(network, side, height, queue, degree)
    return ring[: queue.ends[1]], work


@kernel
def _find_shore(
    network: Network, side: int, height: Span, queue: Queue, start: int, stop: int, degree: Const
) -> None:
    """Queue the nodes at distance one. Most of those at zero are far from any, and need no visit."""
    network = specialised(network, degree)
    for node in range(start, stop):
        if height[node]:
            ashore = False
            first, last = links(network, node)
            for link in range(first, last):
                unsaturated = network.residual[facing(network, node, link, side)[1]] > 0
                ashore |= unsaturated & (height[follow(network, node, link)[0]] == 0)
            if ashore:
                height[node] = 1
                put(queue, node, True)


@kernel
def _spread(network: Network, side: int, height: Span, queue: Queue, degree: Const) -> int:
    """Take the breadth-first search one step further, and return the work done."""
    network, work = specialised(network, degree), 0
    while work < STEP and not is_empty(queue):
        node = take(queue)
        above = height[node] + 1
        first, stop = links(network, node)
        for link in range(first, stop):
            neighbour = follow(network, node, link)[0]
            known = height[neighbour]
            found = (known == _UNREACHED) & (network.residual[facing(network, node, link, side)[0]] > 0)
            height[neighbour] = known + found * (above - known)
            put(queue, neighbour, found)
        work += stop - first
    return work


@kernel
def _keep_excess(excess: Span, nodes: Span) -> int:
    """Move the nodes that have excess to the front, last first, and return their count."""
    count = 0
    for position in range(len(nodes)):
        nodes[count] = node = nodes[position]
        count += excess[node] > 0
    for low in range(count // 2):
        nodes[low], nodes[count - 1 - low] = nodes[count - 1 - low], nodes[low]
    return count


@kernel
def _discharge(network: Network, height: Span, resume: Span, queue: Queue, limit: int, degree: Const) -> int:
    network, work = specialised(network, degree), 0
    while work < limit and not is_empty(queue):
        work += _shed(network, height, resume, queue, take(queue))
    return work


@inline
def _shed(network: Network, height: Span, resume: Span, queue: Queue, node: int) -> int:
    """Push a node's excess downhill, and raise the node if some is left. Return the work done.

    Outside grids a node may have many links, so `resume` holds the one at which its excess last ran out.
    """
    excess, residual = network.excess, network.residual
    left, own, lowest = excess[node], height[node], _UNREACHED
    first, stop = links(network, node)
    start = first if network.degree else resume[node]
    for link in range(start, stop):
        leaving, returning = arcs(network, node, link)
        if not residual[leaving]:
            continue
        neighbour = follow(network, node, link)[0]
        if height[neighbour] >= own:
            lowest = min(lowest, height[neighbour])
            continue
        amount, before = min(left, residual[leaving]), excess[neighbour]
        residual[leaving] -= amount
        residual[returning] += amount
        excess[neighbour] = before + amount
        put(queue, neighbour, (before <= 0) & (before + amount > 0))
        left -= amount
        if not left:
            excess[node] = 0
            if not network.degree:
                resume[node] = link
            return link - start + 1
    excess[node] = left
    if start > first:
        resume[node] = first  # only a whole scan finds the lowest neighbour
    else:
        height[node] = lowest + 1 if lowest < len(height) else _UNREACHED
    put(queue, node, height[node] != _UNREACHED)
    return stop - start + 1
