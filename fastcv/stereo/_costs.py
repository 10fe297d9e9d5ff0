"""How unlike two pixels are.

Each function takes vectors of left and right pairs and their weights (see `_windows`), and returns the
change in a column's cost. Sums wrap, which is harmless while a whole window's cost fits its lane.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.images import U16, U32, DType
from fastcv._core.jit import Compiled, inline
from fastcv._simd import Vector
from fastcv.stereo._windows import weighted


@inline
def _halves(pairs: Vector) -> Vector:
    return simd.bitcast(pairs, np.int16)


@inline
def squared_difference(left: Vector, right: Vector, weights: Vector) -> Vector:
    difference = _halves(left) - _halves(right)
    return weighted(difference, difference * _halves(weights))


@inline
def product(left: Vector, right: Vector, weights: Vector) -> Vector:
    return weighted(right, _halves(left) * _halves(weights))


@inline
def differing_bits(left: Vector, right: Vector, weights: Vector) -> Vector:
    return weighted(simd.popcount(_halves(left ^ right)), weights)


@inline
def absolute_difference(left: Vector, right: Vector, weights: Vector) -> Vector:
    return weighted(abs(_halves(left) - _halves(right)), weights)


@inline
def _absolute_byte_difference(left: Vector, right: Vector, weights: Vector) -> Vector:
    difference = simd.absdiff(simd.bitcast(left, np.uint8), simd.bitcast(right, np.uint8))
    return simd.bitcast(simd.dot_pairs(difference, simd.bitcast(weights, np.int8)), np.uint16)


def narrowest_sad(brightest: int, block_size: int) -> tuple[Compiled, DType]:
    """Return the function and the dtype that sum absolute differences fastest without overflow."""
    if brightest <= 255 and brightest * block_size**2 < 65535:
        return _absolute_byte_difference, U16
    return absolute_difference, U32
