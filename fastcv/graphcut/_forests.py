"""The main solver: two forests of shortest paths that grow until they meet, and are repaired as they break.

It is incremental breadth-first search with excesses (Goldberg, Hed, Kaplan, Kohli, Tarjan and Werneck).
Nodes with excess are the roots of the source's forest, on *side* +1, and nodes with a deficit are the roots
of the sink's, on side -1. A node's `level` is its side times a number larger than its parent's, or zero if it
is in neither forest. The code is written from the source's side; the sink's is the same with arcs reversed.

Each pass scans the frontier and takes in the free nodes next to it, one level further out. An arc into the
other forest is a bridge. What the scanning node's root can deliver crosses it and drains toward the other
root. A saturated arc on the way leaves an *orphan*, which may be *stranded* with part of the flow. Orphans
take their lowest neighbour as parent, and stranded flow drains on from there. An orphan that no scanned
node can adopt becomes free or, if it is stranded, a root of the other forest.

A scanned node has no unsaturated arc out of its own forest. So when the frontier is empty the source's forest
is exactly what the remaining excess can reach.
"""

from typing import Any, NamedTuple

from fastcv._core.jit import inline
from fastcv.graphcut._network import Network, facing, follow, links
from fastcv.graphcut._queue import Queue, clear, is_empty, put, size, take

ROOT, _ORPHAN = -1, -2  # in place of a link to the parent
IN_FRONTIER, _STRANDED = 1, 2  # flags

# A search's counters. LEVEL is the one that this pass scans, and UNSCANNED how many nodes the pass has left.
# NODE is being scanned, unless it is negative, and its scan goes on at LINK. WORK counts arcs visited.
LEVEL, UNSCANNED, NODE, LINK, WORK = range(5)

_LEVELS = 2**31 - 1
_LINK_BITS = 32


class Forests(NamedTuple):
    """Per node."""

    level: Any
    parent: Any
    flags: Any


class Search(NamedTuple):
    """The progress of the search in one range of nodes."""

    frontier: Queue
    orphans: Queue
    stranded: Queue
    counters: Any


@inline
def advance(network: Network, forests: Forests, search: Search, last_level: int, work_limit: int) -> bool:
    """Search until the work reaches its limit, or return True on running out of frontier or of levels."""
    frontier, orphans, stranded, counters = search
    work, finished = counters[WORK], False
    while work < work_limit:
        if not is_empty(orphans):
            while work < work_limit and not is_empty(orphans):
                work += _adopt(network, forests, search, take(orphans))
            if not is_empty(orphans):
                break
            clear(orphans)  # the start of the ring stays in cache
        if not is_empty(stranded):
            node = take(stranded)
            forests.flags[node] &= ~_STRANDED
            work += _drain(network, forests, search, node, _side(forests.level[node]))
        elif counters[NODE] >= 0:
            work += _scan(network, forests, search, counters[NODE], counters[LINK])
        elif counters[UNSCANNED]:
            counters[UNSCANNED] -= 1
            counters[NODE] = node = take(frontier)
            counters[LINK] = links(network, node)[0]
            forests.flags[node] &= ~IN_FRONTIER
        elif is_empty(frontier) or counters[LEVEL] >= last_level:
            finished = True
            break
        else:
            counters[LEVEL] += 1
            counters[UNSCANNED] = size(frontier)
    counters[WORK] = work
    return finished


@inline
def _scan(network: Network, forests: Forests, search: Search, node: int, first: int) -> int:
    """Grow from `node` by its links from `first` on, pausing at a bridge. Return the work done."""
    level, counters = forests.level, search.counters
    side, outermost, stop = _side(level[node]), counters[LEVEL] + 1, links(network, node)[1]
    counters[NODE] = -1
    if level[node] * side == outermost:
        _join_frontier(forests, search, node)  # it has moved out, and waits for the next pass
    elif level[node]:
        for link in range(first, stop):
            neighbour, back = follow(network, node, link)
            outward, inward = facing(network, node, link, side)
            if (level[neighbour] * side > 0) | (network.residual[outward] == 0):
                continue
            if level[neighbour]:
                counters[NODE], counters[LINK] = node, link
                amount = _supply(network, forests, node, side, network.residual[outward])
                _move(network, node, neighbour, outward, inward, side, amount)
                work = _drain(network, forests, search, node, side)
                return link - first + work + _drain(network, forests, search, neighbour, -side)
            level[neighbour], forests.parent[neighbour] = side * outermost, back
            _join_frontier(forests, search, neighbour)
    return stop - first + 1


@inline
def _supply(network: Network, forests: Forests, node: int, side: int, wanted: Any) -> Any:
    """Return how much of `wanted` a node's root can send to it."""
    while forests.parent[node] != ROOT:
        link = forests.parent[node]
        wanted = min(wanted, network.residual[facing(network, node, link, side)[1]])
        node = follow(network, node, link)[0]
    return min(wanted, network.excess[node] * side)


@inline
def _drain(network: Network, forests: Forests, search: Search, node: int, side: int) -> int:
    """Meet a node's deficit from its parent, and so on toward the root. Return the work done."""
    excess, work = network.excess, 1
    while forests.parent[node] != ROOT:
        link, wanted = forests.parent[node], -side * excess[node]
        if wanted <= 0:
            return work
        parent = follow(network, node, link)[0]
        outward, inward = facing(network, node, link, side)
        capacity = network.residual[inward]
        _move(network, parent, node, inward, outward, side, min(wanted, capacity))
        if wanted >= capacity:
            _cut_off(forests, search, node, wanted > capacity)
        node = parent
        work += 2
    if forests.level[node] and excess[node] * side <= 0:
        _cut_off(forests, search, node, excess[node] != 0)
    return work


@inline
def _adopt(network: Network, forests: Forests, search: Search, node: int) -> int:
    """Find an orphan a parent, or take it out of its forest. Return the work done."""
    level, parent = forests.level, forests.parent
    side, scanned = _side(level[node]), search.counters[LEVEL]
    first, stop = links(network, node)

    # Levels of the other side wrap to large numbers, and the link rides in the low bits: no branches.
    best = _LEVELS << _LINK_BITS
    for link in range(first, stop):
        rank = level[follow(network, node, link)[0]] * side - 1
        saturated = network.residual[facing(network, node, link, side)[1]] == 0
        best = min(best, ((rank | -saturated) & _LEVELS) << _LINK_BITS | link)
    lowest, choice = (best >> _LINK_BITS) + 1, best & _LEVELS
    if lowest < level[node] * side:
        parent[node] = choice
        return stop - first

    for link in range(first, stop):
        neighbour, back = follow(network, node, link)
        if parent[neighbour] == back:
            _cut_off(forests, search, neighbour, False)
    if lowest <= scanned:
        level[node], parent[node] = side * (lowest + 1), choice
    elif network.excess[node]:
        level[node], parent[node] = -side * (scanned + 1), ROOT
    else:
        level[node], parent[node] = 0, ROOT
    if abs(level[node]) > scanned:
        _join_frontier(forests, search, node)
    return 2 * (stop - first)


@inline
def _side(level: int) -> int:
    return level >> 63 | 1


@inline
def _move(network: Network, giver: int, taker: int, along: int, against: int, side: int, amount: Any) -> None:
    network.residual[along] -= amount
    network.residual[against] += amount
    network.excess[giver] -= side * amount
    network.excess[taker] += side * amount


@inline
def _cut_off(forests: Forests, search: Search, node: int, stranded: bool) -> None:
    forests.parent[node] = _ORPHAN
    put(search.orphans, node, True)
    if stranded:
        put(search.stranded, node, not forests.flags[node] & _STRANDED)
        forests.flags[node] |= _STRANDED


@inline
def _join_frontier(forests: Forests, search: Search, node: int) -> None:
    put(search.frontier, node, not forests.flags[node] & IN_FRONTIER)
    forests.flags[node] |= IN_FRONTIER
