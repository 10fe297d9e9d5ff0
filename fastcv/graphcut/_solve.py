"""Solving a network: which solver runs on which nodes, and on which thread.

A grid is cut into slabs along its first axis, and the arcs between them are closed. The slabs are searched in
parallel, then joined in pairs, keeping their forests, until one is left (Liu and Sun). The slabs depend on
the grid's shape alone and work is counted in arcs, not seconds, so every thread count rounds floats alike.

Repairing the forests gets expensive where flow travels far. Push-relabel is slower on most inputs but has a
polynomial bound. It takes the networks whose terminals lie far apart, and takes over from a search that has
visited each arc too often.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.images import I32, I64, Array
from fastcv._core.jit import Const, inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span
from fastcv.graphcut._forests import IN_FRONTIER, LEVEL, NODE, WORK, Forests, Search, advance
from fastcv.graphcut._network import STEP, Network, specialised
from fastcv.graphcut._plant import plant
from fastcv.graphcut._push_relabel import push_relabel
from fastcv.graphcut._queue import Queue, put

_MOST_SLABS = 64
_LEAST_SLAB_NODES = 50_000
_LEAST_SLAB_LAYERS = {4: 64, 8: 64, 6: 16, 26: 16}  # by degree; in thinner slabs much flow is rerouted
_DEPTH = 0.6  # of its thickness: a slab leaves longer paths until it is joined, since a seam may spoil them
_PATIENCE = 100  # visits per arc
_FAR = 20  # free nodes per node of the first frontier, as between scribbles, at which push-relabel is faster
_UNLIMITED = 2**62

# A slab's record: the search's counters, the ends of its three queues, then these. It fills whole cache
# lines, so threads share none.
_QUEUE_ENDS = 8
_START, _STOP, _LAST_LEVEL, _ALLOWANCE, _STATE = range(14, 19)
_RECORD = 32
_NEW, _RUNNING, _FINISHED, _EXHAUSTED = range(4)


def solve(network: Network) -> Array:
    """Push until no excess can reach a deficit, and return which nodes the excess still reaches."""
    reached = _search(network)
    if reached is None:
        reached = push_relabel(network)
    return reached[network.margin : len(reached) - network.margin]


def _search(network: Network) -> Array | None:
    """Return which nodes end in the source's forest, or None if the problem suits push-relabel better."""
    count, margin = len(network.excess), network.margin
    forests = plant(network)
    nodes = count - 2 * margin
    free = nodes - np.count_nonzero(forests.level)
    if free > nodes / 2 and free > _FAR * np.count_nonzero(forests.flags):
        return None
    bounds = _slab_bounds(network)
    rings = np.empty((3, count + len(bounds)), I32)
    levels, work = [0] * (len(bounds) - 1), [0] * (len(bounds) - 1)
    while True:
        records = np.zeros((len(levels), _RECORD), I64)
        for record, (start, stop), level, done in zip(records, pairwise(bounds), levels, work, strict=True):
            slab_arcs = (stop - start) * network.degree or len(network.residual) + count + 1
            record[[_START, _STOP, LEVEL, WORK, NODE]] = start, stop, level, done, -1
            record[_LAST_LEVEL] = int((stop - start) // margin * _DEPTH) if len(levels) > 1 else _UNLIMITED
            record[_ALLOWANCE] = _PATIENCE * slab_arcs
        with _closed(network, bounds[1:-1]):
            _search_slabs(network, forests, rings, records)
        if _EXHAUSTED in records[:, _STATE]:
            return None
        if len(levels) == 1:
            return forests.level > 0
        for seam in bounds[1::2]:  # the ones that stay open from now on
            forests.flags[seam - margin : seam + margin] = IN_FRONTIER
        bounds = bounds[::2]
        levels, work = records[:, LEVEL].reshape(-1, 2).max(1), records[:, WORK].reshape(-1, 2).sum(1)


def _slab_bounds(network: Network) -> list[int]:
    """Return the first node of each of a power of two of slabs, and the end of the last."""
    margin, slabs = network.margin, 1
    nodes = len(network.excess) - 2 * margin
    if network.degree:
        least = max(_LEAST_SLAB_NODES, _LEAST_SLAB_LAYERS[network.degree] * margin)
        while slabs < _MOST_SLABS and nodes >= 2 * slabs * least:
            slabs *= 2
    return [margin + nodes * slab // slabs for slab in range(slabs + 1)]


@contextmanager
def _closed(network: Network, seams: list[int]) -> Iterator[None]:
    """Take away the capacity of a grid's arcs across these seams for a while.

    A search still reads nodes beyond a seam as they change, which is harmless: no closed arc is followed,
    and no node ever names one as the link to its parent.
    """
    crossing = [
        network.residual.reshape(-1, network.degree)[slice(*sorted((seam - offset, seam))), link]
        for seam in seams
        for link, offset in enumerate(network.heads.tolist())
    ]
    capacities = [each.copy() for each in crossing]
    try:
        for each in crossing:
            each[:] = 0
        yield
    finally:
        for each, capacity in zip(crossing, capacities, strict=True):
            each[:] = capacity


def _search_slabs(network: Network, forests: Forests, rings: Array, records: Array) -> None:
    nanoseconds = 10 * (records[0, _STOP] - records[0, _START])
    while len(pending := np.flatnonzero(records[:, _STATE] <= _RUNNING)):
        bands = band_count(nanoseconds * len(pending), per_thread=4) if len(pending) > 1 else 1
        _advance_slabs(network, forests, rings, records, pending[:bands], network.degree, bands)


@kernel
def _advance_slabs(
    network: Network, forests: Forests, rings: Rows, records: Rows, pending: Span, degree: Const, bands: int
) -> None:
    for_bands(_advance_band, (network, forests, rings, records, pending, degree), len(pending), bands)


@inline
def _advance_band(
    network: Network,
    forests: Forests,
    rings: Rows,
    records: Rows,
    pending: Span,
    degree: Const,
    start: int,
    stop: int,
) -> None:
    for position in range(start, stop):
        slab = pending[position]
        record = records[slab]
        search = Search(
            _queue(rings, record, slab, 0),
            _queue(rings, record, slab, 1),
            _queue(rings, record, slab, 2),
            record,
        )
        if record[_STATE] == _NEW:
            _gather_frontier(forests.flags, search.frontier, record[_START], record[_STOP])
        limit = min(record[WORK] + STEP, record[_ALLOWANCE])
        if advance(specialised(network, degree), forests, search, record[_LAST_LEVEL], limit):
            record[_STATE] = _FINISHED
        else:
            record[_STATE] = _RUNNING if record[WORK] < record[_ALLOWANCE] else _EXHAUSTED


@inline
def _queue(rings: Rows, record: Span, slab: int, which: int) -> Queue:
    ends = _QUEUE_ENDS + 2 * which
    return Queue(rings[which][record[_START] + slab : record[_STOP] + slab + 1], record[ends : ends + 2])


@inline
def _gather_frontier(flags: Span, frontier: Queue, start: int, stop: int) -> None:
    lanes = simd.lanes(np.uint8)
    for first in range(start, stop, lanes):
        found = simd.bits(simd.load_first(flags[:stop], first, lanes) != 0)
        while found:
            put(frontier, first + simd.trailing_zeros(found), True)
            found &= found - 1
