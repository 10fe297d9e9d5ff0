from concurrent.futures import ThreadPoolExecutor

import maxflow
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastcv
from fastcv.graphcut import _solve, grid_cut, grid_offsets
from tests.graphcut.reference import (
    SCHEDULES,
    augmenting_paths,
    capacities,
    follow_schedule,
    grid_as_list,
)
from tests.support import LAYOUTS, seconds_to_stop, seeds

# Each pairing of a neighbourhood and a working dtype compiles its own solver, so only some are tried.
KINDS = {
    4: ["ties", "small", "int32", "int64", "uint64", "float", "infinite"],
    8: ["float", "infinite"],
    6: ["ties", "small"],
    26: ["ties", "small"],
}


@st.composite
def grids(draw):
    neighbours = draw(st.sampled_from(list(KINDS)))
    shape = tuple(draw(st.integers(1, most)) for most in ((24, 7) if neighbours in (4, 8) else (9, 3, 3)))
    return shape, neighbours, draw(st.sampled_from(KINDS[neighbours]))


def assert_same(cut, other):
    assert cut.flow == other.flow
    assert_array_equal(cut.labels, other.labels, strict=True)


def photo_terms(ndim):
    grey = skimage.data.camera().astype(np.int32)
    if ndim == 3:
        grey = np.stack([grey[z + 100 : z + 140, 200:240] for z in range(140)])
    return abs(grey - 60), abs(grey - 170)


@pytest.mark.parametrize("schedule", SCHEDULES)
@given(seeds, grids())
def test_matches_augmenting_paths(many_bands, schedule, seed, grid):
    rng, (shape, neighbours, kind) = np.random.default_rng(seed), grid
    source, sink = (capacities(rng, shape, kind) for _ in range(2))
    forward, backward = (capacities(rng, (neighbours // 2, *shape), kind) for _ in range(2))
    flow, labels = augmenting_paths(source, sink, *grid_as_list(neighbours, forward, backward))
    with pytest.MonkeyPatch.context() as patch:
        follow_schedule(patch, schedule)
        if flow == np.inf:
            with pytest.raises(fastcv.error, match="contradict"):
                grid_cut(source, sink, forward, neighbours, reverse_weights=backward)
            return
        cut = grid_cut(source, sink, forward, neighbours, reverse_weights=backward)
    assert cut.flow == flow
    assert_array_equal(cut.labels, labels, strict=True)


@pytest.mark.parametrize(
    ("ndim", "neighbours", "weight"), [(2, 4, 20), (2, 4, 3000), (2, 8, 150.5), (3, 6, 60), (3, 26, 4)]
)
def test_matches_pymaxflow_on_a_photograph(ndim, neighbours, weight):
    source, sink = photo_terms(ndim)
    graph = maxflow.Graph[type(weight)]()
    nodes = graph.add_grid_nodes(source.shape)
    structure = np.zeros((3,) * ndim)
    structure[tuple(np.transpose(grid_offsets(ndim, neighbours)) + 1)] = 1
    graph.add_grid_edges(nodes, weight, structure, symmetric=True)
    graph.add_grid_tedges(nodes, sink, source)  # swapped, because it gives ties to the source
    cut = grid_cut(source, sink, weight, neighbours)
    assert cut.flow == graph.maxflow()
    assert_array_equal(cut.labels, graph.get_grid_segments(nodes))


@pytest.mark.parametrize("patience", [_solve._PATIENCE, 2])
def test_floats_do_not_depend_on_the_threads(monkeypatch, patience):
    monkeypatch.setattr(_solve, "_PATIENCE", patience)
    source, sink = (0.1 * each for each in photo_terms(2))  # full of ties that only rounding breaks
    with ThreadPoolExecutor(3) as pool:
        cuts = list(pool.map(lambda _: grid_cut(source, sink, 3.3), range(3)))
    cuts.append(grid_cut(source, sink, 3.3))
    fastcv.setNumThreads(1)
    alone = grid_cut(source, sink, 3.3)
    for cut in cuts:
        assert_same(cut, alone)


@pytest.mark.parametrize(
    ("shape", "neighbours"), [((9, 11), 4), ((9, 11), 8), ((4, 5, 6), 6), ((4, 5, 6), 26)]
)
def test_every_way_to_give_weights(shape, neighbours):
    rng, offsets = np.random.default_rng(0), grid_offsets(len(shape), neighbours)
    source, sink = rng.integers(0, 10 * neighbours, (2, *shape)) * (1.0 if neighbours == 8 else 1)
    stack = rng.integers(0, 9, (len(offsets), *shape))
    inside = [
        each[tuple(slice(step < 0, extent - (step > 0)) for extent, step in zip(shape, offset, strict=True))]
        for each, offset in zip(stack, offsets, strict=True)
    ]
    for weights, same in [
        (stack, list(stack)),
        (stack, inside),
        (stack[0], [stack[0]] * len(offsets)),
        (3, np.full_like(stack, 3)),
        (np.arange(len(offsets)), [np.broadcast_to(np.int32(each), shape) for each in range(len(offsets))]),
    ]:
        cut = grid_cut(source, sink, weights, neighbours)
        assert 0 < cut.labels.sum() < cut.labels.size
        assert_same(cut, grid_cut(source, sink, same, neighbours))
        assert_same(cut, grid_cut(source, sink, weights, neighbours, reverse_weights=same))


def test_threads_working_either_side_of_a_seam(monkeypatch):
    monkeypatch.setattr(_solve, "_LEAST_SLAB_NODES", 1)
    monkeypatch.setattr(_solve, "_LEAST_SLAB_LAYERS", {4: 2})
    source, sink = np.random.default_rng(0).random((2, 8, 20_000))
    cuts = [grid_cut(source, sink, 0.3) for _ in range(10)]
    fastcv.setNumThreads(1)
    alone = grid_cut(source, sink, 0.3)
    for cut in cuts:
        assert_same(cut, alone)


def test_offsets_follow_the_axes():
    assert grid_offsets(2) == ((1, 0), (0, 1))
    assert grid_offsets(2, 8)[2:] == ((1, 1), (1, -1))
    assert grid_offsets(3) == ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    both_ways = {tuple(sign * np.array(offset)) for offset in grid_offsets(3, 26) for sign in (1, -1)}
    assert len(both_ways) == 26


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    ("dtype", "shape"),
    [
        (bool, (7, 9)),
        (np.float16, (7, 9)),
        (np.float64, (7, 9)),
        (np.int32, (4, 5, 6)),
        (np.uint64, (4, 5, 6)),
    ],
)
def test_layouts_and_dtypes(layout, dtype, shape):
    rng = np.random.default_rng(0)
    arrays = np.array([rng.integers(0, top, shape) for top in (20, 20, 3)], dtype)
    given_arrays = [layout(each.copy()) for each in arrays]
    assert_same(grid_cut(*given_arrays), grid_cut(*arrays.astype(int)))
    assert_array_equal(given_arrays, arrays)


def test_scribbles_give_what_the_search_gives(monkeypatch):
    grey = skimage.data.coins().astype(int)
    source, sink = np.zeros((2, *grey.shape))
    source[120:125, 100:105] = sink[0] = np.inf
    weights = [2.0 ** -(abs(np.diff(grey, axis=axis)) // 8) for axis in (0, 1)]
    cut = grid_cut(source, sink, weights)
    assert 500 < cut.labels.sum() < 2500  # one coin
    monkeypatch.setattr(_solve, "_FAR", 10**9)
    monkeypatch.setattr(_solve, "_PATIENCE", 10**9)
    assert_same(cut, grid_cut(source, sink, weights))


def test_infinite_seeds_and_one_way_edges():
    source, sink = np.zeros((2, 5, 8))
    source[2, 2] = sink[2, 4] = np.inf
    # Whatever lies left of a True node must be True.
    cut = grid_cut(source, sink, [0.5, 2], reverse_weights=[0.5, np.inf])
    assert cut.flow == 2 + 6 * 0.5
    assert np.argwhere(cut.labels).tolist() == [[2, 0], [2, 1], [2, 2]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source": -np.eye(3, 4)}, r"source .* -1.0 at index \(0, 0\)"),
        ({"sink": np.nan}, "sink .* nan"),
        ({"weights": -1}, "weights .* -1"),
        ({"weights": [1, np.full((3, 3), np.nan)]}, r"weights\[1\] .* nan"),
        ({"reverse_weights": [-1, 1]}, r"reverse_weights\[0\]"),
        ({"weights": None}, "weights must be a number or an array"),
        ({"weights": "strong"}, "weights"),
        ({"weights": [1, 2, 3, 4]}, "each of the 2 offsets of 4 neighbours"),
        ({"weights": np.ones((2, 4))}, "each of the 2 offsets"),
        ({"weights": [np.ones((3, 3)), np.ones((2, 4))]}, r"offset \(1, 0\), of shape \(3, 4\) or \(2, 4\)"),
        ({"neighbours": 6}, "4 or 8 for a 2-D grid"),
        ({"source": None}, "source"),
        ({"source": np.ones(4)}, "2-D or 3-D"),
        ({"source": 1, "sink": 1}, "2-D or 3-D"),
        ({"sink": np.ones((4, 3))}, "source's shape"),
        ({"source": np.ones((0, 4)), "sink": 1}, "empty"),
        ({"source": np.broadcast_to(1, (10**6, 10**6)), "sink": 1}, "at most"),
        ({"source": np.ones((3, 4), complex)}, "real numbers"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(fastcv.error, match=message):
        grid_cut(**{"source": np.ones((3, 4)), "sink": np.ones((3, 4)), "weights": 1} | changes)


@pytest.mark.parametrize("patience", [_solve._PATIENCE, 0])
def test_ctrl_c_stops_it(patience):
    setup = f"""
    import numpy as np
    from fastcv.graphcut import _solve, grid_cut
    import fastcv
    fastcv.setNumThreads(1)
    _solve._PATIENCE = {patience}
    source = np.random.default_rng(0).integers(0, 101, (3000, 3000), np.int32)
    grid_cut(source[:400, :400], 50, 400)
    """
    assert seconds_to_stop(setup, "grid_cut(source, 50, 400)") < 1
