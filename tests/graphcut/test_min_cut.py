import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

import fastcv
from fastcv.graphcut import min_cut
from tests.graphcut.reference import KINDS, SCHEDULES, augmenting_paths, capacities, follow_schedule
from tests.support import seconds_to_stop, seeds


def random_graph(seed, nodes, count, kind):
    rng = np.random.default_rng(seed)
    source, sink, forward, backward = (capacities(rng, size, kind) for size in (nodes, nodes, count, count))
    return source, sink, rng.integers(0, nodes, (count, 2)), forward, backward


@pytest.mark.parametrize("schedule", ["plain", "push-relabel", "hand-over"])
@given(seeds, st.integers(1, 40), st.integers(1, 120), st.sampled_from(list(KINDS)))
def test_matches_augmenting_paths(schedule, seed, nodes, count, kind):
    *graph, backward = random_graph(seed, nodes, count, kind)
    flow, labels = augmenting_paths(*graph, backward)
    with pytest.MonkeyPatch.context() as patch:
        follow_schedule(patch, schedule)
        if flow == np.inf:
            with pytest.raises(fastcv.error, match="contradict"):
                min_cut(*graph, reverse_weights=backward)
            return
        cut = min_cut(*graph, reverse_weights=backward)
    assert cut.flow == flow
    assert type(cut.flow) is (float if backward.dtype.kind == "f" else int)
    assert_array_equal(cut.labels, labels, strict=True)


@pytest.mark.parametrize("seed", range(10))
def test_is_the_smallest_of_the_cheapest_labellings(seed):
    source, sink, edges, forward, backward = random_graph(seed, 9, 14, "ties")
    every = np.array(list(product([0, 1], repeat=9)))
    u, v = every[:, edges[:, 0]], every[:, edges[:, 1]]
    costs = every @ sink + (1 - every) @ source + (u * (1 - v)) @ forward + (v * (1 - u)) @ backward
    cut = min_cut(source, sink, edges, forward, reverse_weights=backward)
    assert cut.flow == costs.min()
    assert_array_equal(cut.labels, every[costs == costs.min()].all(axis=0))


@pytest.mark.parametrize("schedule", [name for name in SCHEDULES if name != "slabs"])
@pytest.mark.parametrize(("seed", "terminals"), [(0, 1), (1, 0.1), (2, 0.005)])
def test_matches_scipy(monkeypatch, schedule, seed, terminals):
    follow_schedule(monkeypatch, schedule)
    rng, nodes = np.random.default_rng(seed), 3000
    source, sink = rng.integers(0, 100 / terminals, (2, nodes)) * (rng.random((2, nodes)) < terminals)
    edges, weights = rng.integers(0, nodes, (4 * nodes, 2)), rng.integers(0, 100, 4 * nodes)
    tails = np.r_[edges[:, 0], np.full(nodes, nodes), :nodes]
    heads = np.r_[edges[:, 1], :nodes, np.full(nodes, nodes + 1)]
    matrix = coo_array((np.r_[weights, source, sink], (tails, heads)), (nodes + 2,) * 2, np.int32).tocsr()
    theirs = maximum_flow(matrix, nodes, nodes + 1)
    reached = breadth_first_order(matrix - theirs.flow > 0, nodes, return_predecessors=False)

    cut = min_cut(source, sink, edges, weights, reverse_weights=0)
    assert cut.flow == theirs.flow_value
    assert_array_equal(cut.labels, np.isin(np.arange(nodes), reached))


def test_edges_go_both_ways_unless_told_otherwise():
    assert min_cut([9, 0], [0, 9], [(1, 0)], 4).flow == 4
    assert min_cut([9, 0], [0, 9], [(1, 0)], 4, reverse_weights=0).flow == 0


def test_parallel_edges_loops_and_isolated_nodes():
    cut = min_cut([9, 0, 0, 2], [0, 9, 0, 1], [(0, 1), (1, 0), (0, 0), (0, 1)], [1, 2, 50, 3])
    assert (cut.flow, cut.labels.tolist()) == (7, [True, False, False, True])


def test_no_edges_and_no_nodes():
    cut = min_cut([3, 1, 2], 2, [], [])
    assert (cut.flow, type(cut.flow), cut.labels.tolist()) == (5, int, [True, False, False])
    cut = min_cut([], [], [], 1)
    assert (cut.flow, cut.labels.shape) == (0, (0,))


@pytest.mark.parametrize("hard", [np.inf, 1e30, np.finfo(float).max])
def test_hard_constraints_do_not_swamp_small_capacities(hard):
    chain = [(0, 1), (1, 2), (2, 3), (3, 4)]
    cut = min_cut([hard, 0, 0, 0, 0], [0, 1e-9, 0, 0, hard], chain, [hard, 3e-9, 2e-9, hard])
    assert cut.flow == pytest.approx(3e-9, rel=1e-15, abs=0)
    assert cut.labels.tolist() == [True, True, True, False, False]


@pytest.mark.parametrize("capacity", [2**30, 2**31 - 1, 2**62, 2**63 - 1])
def test_flow_gathering_at_one_node_does_not_overflow(capacity):
    edges = [(0, leaf) for leaf in range(1, 21)]
    source, sink = [0] + [capacity] * 11 + [0] * 9, [0] * 12 + [capacity] * 9
    assert min_cut(source, sink, edges, capacity).flow == 9 * capacity


@pytest.mark.parametrize("shape", ["star", "chain"])
def test_shapes_that_make_augmenting_paths_quadratic(shape):
    nodes = 400_000
    others = np.arange(1, nodes)
    edges = np.c_[others * 0 if shape == "star" else others - 1, others]
    source = np.arange(nodes) < nodes // 2
    assert min_cut(source, ~source, edges, nodes).flow == nodes // 2


def test_other_layouts_and_the_inputs_stay_as_they_were():
    graph = random_graph(0, 50, 200, "small")[:4]
    others = [np.asfortranarray(each[::-1].astype(">i2"))[::-1] for each in graph]
    before = pickle.dumps(graph)
    cut, other = min_cut(*graph), pickle.loads(pickle.dumps(min_cut(*others)))
    assert pickle.dumps(graph) == before
    assert cut.flow == other.flow
    assert_array_equal(cut.labels, other.labels)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source": [1, -2]}, r"source must hold capacities of zero or more, but got -2 at index \(1,\)"),
        ({"sink": [np.nan, 1]}, "sink .* nan"),
        ({"weights": [-np.inf]}, "weights .* -inf"),
        ({"reverse_weights": np.nan}, "reverse_weights .* nan"),
        ({"source": None}, "source must be a number or an array"),
        ({"source": [[1, 2]]}, "source must be a 1-D array"),
        ({"sink": [1, 2, 3]}, "sink must be .* source's shape"),
        ({"weights": [1, 2]}, "one value for each of the 1 edges"),
        ({"weights": 2**70}, "weights"),
        ({"edges": [(0, 2)]}, r"range\(2\).* but got 2"),
        ({"edges": [(-1, 0)]}, "but got -1"),
        ({"edges": [(0.0, 1.0)]}, "integer array"),
        ({"edges": [0, 1]}, r"shape \(count, 2\)"),
        ({"edges": np.broadcast_to(0, (2**40, 2))}, "at most"),
        ({"source": [np.inf, 0], "sink": np.inf}, "contradict"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(fastcv.error, match=message):
        min_cut(**{"source": [1, 0], "sink": [0, 1], "edges": [(0, 1)], "weights": 1} | changes)


def test_ctrl_c_stops_it():
    setup = """
    import numpy as np
    from fastcv.graphcut import min_cut
    rng, nodes = np.random.default_rng(0), 3_000_000
    source, sink = rng.integers(0, 100, (2, nodes))
    edges = rng.integers(0, nodes, (3 * nodes, 2))
    min_cut([1, 0], [0, 1], [(0, 1)], 1)
    """
    assert seconds_to_stop(setup, "min_cut(source, sink, edges, 30)") < 1
