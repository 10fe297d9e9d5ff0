"""Removing small patches of disparity that differ from everything around them.

Two neighbours (left, right, above, below) are *linked* if both are valid and their values are close. The
unit of work is a *run* of pixels linked along a row: vectors find the runs and the places where two runs
first touch, so the scalar union-find sees only those, not every pixel.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.images import I32, Array
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import steps
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector

MOST_PIXELS = 2**31 - 1  # runs are numbered and measured in int32
_NANOSECONDS_PER_PIXEL = 2


class _Runs(NamedTuple):
    """Runs in reading order."""

    starts: Span | Array
    stops: Span | Array
    parents: Span | Array  #: a root holds minus the size of its patch
    firsts: Span | Array  #: the first run of each row, and then their number


def remove_speckles(image: Array, invalid: int, largest: int, max_step: int) -> None:
    """Paint `invalid` over every patch of at most `largest` pixels, in an image of integers up to 16 bits."""
    height, width = image.shape
    starts, stops, parents = np.empty((3, image.size + simd.BYTES), I32)  # only the part in use is touched
    runs = _Runs(starts, stops, parents, np.zeros(height + 1, I32))
    lines = np.empty((5, width + simd.BYTES), I32)
    work = list(steps(height, _NANOSECONDS_PER_PIXEL * image.size))
    for start, stop in work:
        _find_patches(image, invalid, max_step, runs, lines, start, stop)
    for start, stop in work:
        _paint_small(image, invalid, largest, runs, start, stop)


@inline
def _root(parents: Span, run: int) -> int:
    while parents[run] >= 0:
        if parents[parents[run]] >= 0:
            parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@inline
def _unite(parents: Span, a: int, b: int) -> None:
    a, b = _root(parents, a), _root(parents, b)
    if a != b:
        larger, smaller = (a, b) if parents[a] <= parents[b] else (b, a)
        parents[larger] += parents[smaller]
        parents[smaller] = larger


@inline
def _linked(a: Vector, b: Vector, invalid: int, max_step: int) -> Vector:
    return (a != invalid) & (b != invalid) & (abs(a - b) <= max_step)


@inline
def _split_row(
    row: Span, invalid: int, max_step: int, runs: _Runs, first: int, values: Span, labels: Span
) -> int:
    """Number a row's runs from `first` on, and return the next number.

    `values` gets the row between two invalid pixels, and `labels` the latest run at each of its places.
    """
    lanes = simd.lanes(np.int32)
    for x in range(0, len(row), lanes):
        simd.store(values, x + 1, simd.cast(simd.load_first(row, x, lanes), np.int32))
    values[0] = invalid
    simd.store(values, len(row) + 1, simd.splat(invalid, np.int32, lanes))
    simd.store(values, len(row) + 2, simd.splat(invalid, np.int32, lanes))
    started = stopped = first
    labels[0] = first - 1
    for x in range(0, len(row) + 1, lanes):
        before, here = simd.load(values, x, lanes), simd.load(values, x + 1, lanes)
        apart, places = ~_linked(before, here, invalid, max_step), simd.iota(np.int32, lanes) + x
        starting = apart & (here != invalid)
        simd.store(labels, x + 1, simd.prefix_sum(simd.cast(starting, np.int32), 1) + (started - 1))
        started = simd.store_compressed(runs.starts, started, places, starting)
        stopped = simd.store_compressed(runs.stops, stopped, places, apart & (before != invalid))
    for run in range(first, started):
        runs.parents[run] = runs.starts[run] - runs.stops[run]
    return started


@kernel
def _find_patches(
    image: Rows, invalid: int, max_step: int, runs: _Runs, lines: Rows, start: int, stop: int
) -> None:
    lanes = simd.lanes(np.int32)
    for y in range(start, stop):
        values, labels, touches = lines[y % 2], lines[2 + y % 2], lines[4]
        values_above, labels_above = lines[1 - y % 2], lines[3 - y % 2]
        runs.firsts[y + 1] = _split_row(image[y], invalid, max_step, runs, runs.firsts[y], values, labels)
        count = 0
        for x in range(0, image.width if y else 0, lanes):
            here, before = simd.load(values, x + 1, lanes), simd.load(values, x, lanes)
            known = _linked(before, simd.load(values_above, x, lanes), invalid, max_step)
            for line in (labels, labels_above):
                known &= simd.load(line, x, lanes) == simd.load(line, x + 1, lanes)
            touching = _linked(here, simd.load(values_above, x + 1, lanes), invalid, max_step) & ~known
            count = simd.store_compressed(touches, count, simd.iota(np.int32, lanes) + (x + 1), touching)
        for i in range(count):
            _unite(runs.parents, labels_above[touches[i]], labels[touches[i]])


@kernel
def _paint_small(image: Rows, invalid: int, largest: int, runs: _Runs, start: int, stop: int) -> None:
    for y in range(start, stop):
        for run in range(runs.firsts[y], runs.firsts[y + 1]):
            if -runs.parents[_root(runs.parents, run)] <= largest:
                for x in range(runs.starts[run], runs.stops[run]):
                    image[y, x] = invalid
