"""Two-label segmentation of photographs by minimum cut, against PyMaxflow.

Each side's time covers building its graph, solving, and reading the labels.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcv._core.images import Array
from fastcv.bench import inputs
from fastcv.bench.agreement import within
from fastcv.bench.table import THUMBNAIL, Contest, case

_IMAGES = ("vga", "1080p", "4k")
_VOLUMES = ("64x64x64", "128x128x128", "200x200x200")
_CONTRAST = 60  # the two labels' grey levels lie this far either side of the median
_SEED = 10**6  # more than any cut around one pixel


class Grid(NamedTuple):
    source: Array
    sink: Array
    weights: Any  #: a number, or a full-size array for each offset
    offsets: tuple[tuple[int, ...], ...]


class Graph(NamedTuple):
    source: Array
    sink: Array
    edges: Array
    weights: Array


def _grey(size: str) -> Array:
    """Return a photograph or, for three extents, the frames of a slow pan across one."""
    if size.count("x") < 2:
        return inputs.photo(size, grey=True).astype(np.int32)
    width, height, depth = map(int, size.split("x"))
    scene = _grey(f"{width + 2 * depth}x{height + depth}")
    return np.stack([scene[z : z + height, 2 * z : 2 * z + width] for z in range(depth)])


def _data_terms(grey: Array) -> tuple[Array, Array]:
    middle = int(np.median(grey))
    return abs(grey - (middle - _CONTRAST)), abs(grey - (middle + _CONTRAST))


def _offsets(grey: Array, neighbours: int) -> tuple[tuple[int, ...], ...]:
    from fastcv.graphcut import grid_offsets

    return grid_offsets(grey.ndim, neighbours)


def _likeness(differences: Array) -> Array:
    squares = differences.astype(np.float64) ** 2
    return np.exp(-squares / (2 * squares.mean() + 1e-9))


def _contrast_weights(grey: Array, neighbours: int, strength: float) -> list[Array]:
    shifted = (np.roll(grey, np.negative(offset), (0, 1)) for offset in _offsets(grey, neighbours))
    return [strength * _likeness(grey - each) for each in shifted]


def potts(size: str, weight: int, neighbours: int) -> Grid:
    """Return a grid with one weight for all edges. Data terms differ by at most twice `_CONTRAST`."""
    grey = _grey(size)
    return Grid(*_data_terms(grey), weight, _offsets(grey, neighbours))


def contrast_sensitive(size: str) -> Grid:
    """Return GrabCut's kind of grid: float weights that are low across the photograph's edges."""
    grey = _grey(size)
    source, sink = (each.astype(np.float64) for each in _data_terms(grey))
    return Grid(source, sink, _contrast_weights(grey, 8, 200), _offsets(grey, 8))


def _graph_over_pixels(grey: Array, edges: Array, strength: int) -> Graph:
    weights = 1 + strength * _likeness(grey[edges[:, 0]] - grey[edges[:, 1]])
    return Graph(*_data_terms(grey), edges, weights.astype(np.int32))


def nearest_neighbours(size: str) -> Graph:
    """Return the graph that joins each pixel to the five nearest in position and grey level."""
    from scipy.spatial import KDTree

    grey = _grey(size)
    points = np.stack([*np.indices(grey.shape), grey / 4], -1).reshape(-1, 3)
    nearest = KDTree(points).query(points, range(2, 7))[1]
    edges = np.stack([np.arange(grey.size).repeat(5), nearest.ravel()], 1)
    return _graph_over_pixels(grey.ravel(), edges, 200)


def pymaxflow_cut(problem: Grid | Graph) -> tuple[float, Array]:
    """Solve by PyMaxflow's array calls, with its memory reserved beforehand."""
    import maxflow

    kind = maxflow.GraphFloat if problem.source.dtype.kind == "f" else maxflow.GraphInt
    if isinstance(problem, Graph):
        graph = kind(problem.source.size, len(problem.edges))
        nodes = graph.add_grid_nodes(problem.source.shape)
        graph.add_edges(*problem.edges.T, problem.weights, problem.weights)
    else:
        graph = kind(problem.source.size, problem.source.size * len(problem.offsets))
        nodes = graph.add_grid_nodes(problem.source.shape)
        for weights, structure in _structures(problem):
            graph.add_grid_edges(nodes, weights, structure, symmetric=True)
    # It gives ties to the source and labels the sink's side True. Swapping the terminals undoes both.
    graph.add_grid_tedges(nodes, problem.sink, problem.source)
    return graph.maxflow(), graph.get_grid_segments(nodes)


def _structures(grid: Grid) -> list[tuple[Any, Array]]:
    """Return each distinct weight, with a stencil of the offsets that it serves."""
    offsets = grid.offsets
    stencils = np.zeros((len(offsets), *(3,) * grid.source.ndim))
    stencils[np.arange(len(offsets)), *np.transpose(offsets) + 1] = 1
    if isinstance(grid.weights, list):
        return list(zip(grid.weights, stencils, strict=True))
    return [(grid.weights, stencils.sum(0))]


def fastcv_cut(problem: Grid | Graph) -> tuple[float, Array]:
    from fastcv import graphcut

    if isinstance(problem, Graph):
        cut = graphcut.min_cut(*problem)
    else:
        cut = graphcut.grid_cut(problem.source, problem.sink, problem.weights, 2 * len(problem.offsets))
    return cut.flow, cut.labels


def _contest(problem: Grid | Graph) -> Contest:
    agree = within(relative=1e-9, share=0.9999) if problem.source.dtype.kind == "f" else within()
    return Contest(lambda: fastcv_cut(problem), {"PyMaxflow": lambda: pymaxflow_cut(problem)}, agree)


@case("max-flow", 3, (THUMBNAIL, *_IMAGES))
def grid_cut_weak(size: str) -> Contest:
    return _contest(potts(size, 20, 4))


@case("max-flow", 3, _IMAGES, default=["vga"])
def grid_cut_strong(size: str) -> Contest:
    return _contest(potts(size, 1000, 4))


@case("max-flow", 3, _IMAGES[:2], default=["vga"])
def grid_cut_8_float(size: str) -> Contest:
    return _contest(contrast_sensitive(size))


@case("max-flow", 3, _IMAGES[:2], default=[])
def grid_cut_scribbles(size: str) -> Contest:
    """No data terms: a square in the middle is object, and the frame is background."""
    grey = _grey(size)
    source, sink = np.zeros_like(grey), np.full_like(grey, _SEED)
    y, x = (extent // 2 for extent in grey.shape)
    source[y - 20 : y + 20, x - 20 : x + 20], sink[3:-3, 3:-3] = _SEED, 0
    weights = [1 + each.astype(np.int32) for each in _contrast_weights(grey, 4, 1000)]
    return _contest(Grid(source, sink, weights, _offsets(grey, 4)))


@case("max-flow", 3, _VOLUMES, default=[])
def grid_cut_3d_weak(size: str) -> Contest:
    return _contest(potts(size, 10, 6))


@case("max-flow", 3, _VOLUMES[::2], default=_VOLUMES[:1])
def grid_cut_3d_strong(size: str) -> Contest:
    return _contest(potts(size, 100, 6))


@case("max-flow", 3, _VOLUMES[:1], default=[])
def grid_cut_3d_26(size: str) -> Contest:
    return _contest(potts(size, 5, 26))


@case("max-flow", 1.5, (THUMBNAIL, "vga"), default=["vga"])
def min_cut_nearest_neighbours(size: str) -> Contest:
    return _contest(nearest_neighbours(size))


@case("max-flow", 1.5, ["vga"], default=[])
def min_cut_random_edges(size: str) -> Contest:
    """No locality: each pixel is joined to three others anywhere in the picture."""
    grey = _grey(size).ravel()
    edges = np.random.default_rng(0).integers(0, grey.size, (3 * grey.size, 2))
    return _contest(_graph_over_pixels(grey, edges, 30))
