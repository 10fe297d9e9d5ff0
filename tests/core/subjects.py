"""Small kernels for the tests of the band driver. Subprocesses import them too."""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count
from fastcv._core.views import Rows, Span


@inline
def _mark_band(marks: Span, start: int, stop: int):
    for i in range(start, stop):
        marks[i] += start + 1


@kernel
def mark(marks: Span, bands: int):
    """Each element gains one more than the start of the band that it fell in."""
    for_bands(_mark_band, (marks,), len(marks), bands)


def band_starts(count=8):
    marks = np.zeros(count, np.int64)
    mark(marks, band_count(1e9))
    return sorted(set((marks - 1).tolist()))


@inline
def _nested_band(marks: Rows, start: int, stop: int):
    for y in range(start, stop):
        for_bands(_mark_band, (marks[y],), marks.width, 2)


@kernel
def nested(marks: Rows, bands: int):
    for_bands(_nested_band, (marks,), len(marks), bands)


@inline
def _sum_band(values, out: Span, start: int, stop: int):
    for i in range(start, stop):
        out[i] = values.sum()


@kernel
def sum_of_temporary(size: int, out: Span, bands: int):
    for_bands(_sum_band, (np.ones(size), out), len(out), bands)


@inline
def _failing_band(memory: Span, culprit: int, start: int, stop: int):
    memory[len(memory) - 1] = 1
    if start <= culprit < stop:
        raise ValueError("this band gave up")


@kernel
def failing(size: int, culprit: int, bands: int):
    for_bands(_failing_band, (scratch(np.uint8, size), culprit), 2, bands)


@kernel
def total(image: Rows, offset: int):
    result = offset
    for y in range(len(image)):
        for x in range(image.width):
            result += image[y, x]
    return result


@kernel
def touch(row: Span, image: Rows, way: int, index: int):
    if way == 0:
        row[0] = row[index]
    elif way == 1:
        row[0] = simd.load(row, index, 4)[0]
    elif way == 2:
        simd.store(row, index, simd.splat(0, row, 4))
    elif way == 3:
        row[0] = simd.gather(row, simd.splat(index, np.int32, 4))[0]
    else:
        image[index, 0] = 0
