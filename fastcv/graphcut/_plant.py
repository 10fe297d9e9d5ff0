"""The forests at the start of a search: every node with an excess or a deficit is a root.

Most roots lie among their own kind and have nothing to scan, so only the others begin in the frontier.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.images import I8, I32, U8
from fastcv._core.jit import Const, inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Span
from fastcv.graphcut._forests import IN_FRONTIER, ROOT, Forests
from fastcv.graphcut._network import Network


def plant(network: Network) -> Forests:
    """Return forests of roots alone."""
    count, margin = len(network.excess), network.margin
    parent = np.full(count, ROOT, I8 if network.degree else I32)
    forests = Forests(np.zeros(count, I32), parent, np.zeros(count, U8))
    band = _plant_grid if network.degree else _plant_lists
    nanoseconds = 2 * count + len(network.residual) * (0.1 if network.degree else 2)
    for start, stop in steps(count - 2 * margin, nanoseconds):
        _plant(band, network, forests, margin + start, stop - start, band_count(nanoseconds))
    return forests


@kernel
def _plant(band: Const, network: Network, forests: Forests, first: int, count: int, bands: int) -> None:
    for_bands(band, (network, forests, first), count, bands)


@inline
def _plant_lists(network: Network, forests: Forests, first: int, start: int, stop: int) -> None:
    for node in range(first + start, first + stop):
        forests.level[node] = side = (network.excess[node] > 0) - (network.excess[node] < 0)
        unlike = False
        if side:
            for link in range(network.firsts[node], network.firsts[node + 1]):
                unlike |= network.excess[network.heads[link]] * side <= 0
        forests.flags[node] = unlike * IN_FRONTIER


@inline
def _plant_grid(network: Network, forests: Forests, first: int, start: int, stop: int) -> None:
    lanes = simd.lanes(np.int32)
    level, flags = forests.level[: first + stop], forests.flags[: first + stop]
    for node in range(first + start, first + stop, lanes):
        sides = _sides(network.excess, node, lanes)
        unlike = simd.splat(0, np.int32, lanes)
        for link in range(network.degree):
            unlike |= sides ^ _sides(network.excess, node + network.heads[link], lanes)
        simd.store_first(level, node, sides)
        simd.store_first(flags, node, simd.cast((unlike != 0) & (sides != 0), np.uint8) * IN_FRONTIER)


@inline
def _sides(excess: Span, node: int, lanes: Const) -> simd.Vector:
    values = simd.load_first(excess, node, lanes)
    return simd.cast(values > 0, np.int32) - simd.cast(values < 0, np.int32)
