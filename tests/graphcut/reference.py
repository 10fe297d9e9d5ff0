"""Slow, obvious twins of the solver."""

from itertools import product

import numpy as np
import pytest

from fastcv.graphcut import _push_relabel, _solve, grid_offsets

# Settings that send small problems down the paths that large ones take.
SCHEDULES = {
    "plain": {},
    "slabs": {"_LEAST_SLAB_NODES": 1, "_LEAST_SLAB_LAYERS": dict.fromkeys((4, 8, 6, 26), 1)},
    "push-relabel": {"_PATIENCE": 0},
    "hand-over": {
        "_PATIENCE": 1,
        "_LEAST_SLAB_NODES": 1,
        "_LEAST_SLAB_LAYERS": dict.fromkeys((4, 8, 6, 26), 2),
    },
}


def follow_schedule(patch: pytest.MonkeyPatch, name):
    for setting, value in SCHEDULES[name].items():
        patch.setattr(_solve, setting, value)
    if name != "plain":  # stop and resume all the time
        patch.setattr(_solve, "STEP", 40)
        patch.setattr(_push_relabel, "STEP", 40)


def augmenting_paths(source, sink, edges, forward, backward):
    """Edmonds and Karp in Python's own numbers. Returns the flow and what the source then reaches."""
    count = np.size(source)
    residual = {node: {} for node in (*range(count), "s", "t")}
    arcs = [("s", node, value) for node, value in enumerate(np.ravel(source).tolist())]
    arcs += [(node, "t", value) for node, value in enumerate(np.ravel(sink).tolist())]
    for (u, v), there, back in zip(
        *(np.asarray(x).tolist() for x in (edges, forward, backward)), strict=True
    ):
        arcs += [(u, v, there), (v, u, back)]
    for u, v, value in arcs:
        residual[u][v] = residual[u].get(v, 0) + value
        residual[v].setdefault(u, 0)
    flow = 0
    while flow < np.inf:
        paths, pending = {"s": []}, ["s"]
        for u in pending:
            for v, value in residual[u].items():
                if value > 0 and v not in paths:
                    paths[v] = [*paths[u], (u, v)]
                    pending.append(v)
        if "t" not in paths:
            break
        amount = min(residual[u][v] for u, v in paths["t"])
        for u, v in paths["t"]:
            residual[u][v] -= amount
            residual[v][u] += amount
        flow += amount
    return flow, np.reshape([node in paths for node in range(count)], np.shape(source))


def grid_as_list(neighbours, forward, backward):
    """Return the edges and both weights of a grid whose weights are stacks of full-size arrays."""
    shape = forward[0].shape
    edges, picks = [], []
    for (which, offset), node in product(enumerate(grid_offsets(len(shape), neighbours)), np.ndindex(shape)):
        other = tuple(a + b for a, b in zip(node, offset, strict=True))
        if all(0 <= at < extent for at, extent in zip(other, shape, strict=True)):
            edges.append((np.ravel_multi_index(node, shape), np.ravel_multi_index(other, shape)))
            picks.append((which, *node))
    return edges, [forward[pick] for pick in picks], [backward[pick] for pick in picks]


def capacities(rng, shape, kind):
    """Random capacities, many of them zero. Floats are multiples of 1/8, so that ties are exact."""
    top, dtype = KINDS[kind]
    values = rng.integers(0, top, shape, np.uint64, endpoint=True) * (
        rng.random(shape) < rng.choice([0.3, 1])
    )
    if kind == "infinite":
        return np.where(rng.random(shape) < 0.03, np.inf, values / 8)
    return np.asarray(values / 8 if kind == "float" else values, dtype)


KINDS = {
    "ties": (2, np.uint8),
    "small": (100, np.int64),
    "int32": (2**31 - 1, np.int32),
    "int64": (2**63 - 1, np.int64),
    "uint64": (2**64 - 1, np.uint64),
    "float": (100, np.float32),
    "infinite": (100, np.float64),
}
