"""How unlike two pixels are.

Each inline function takes vectors of left and right pairs and their weights (see `_windows`), and returns the
change in a column's cost. Sums wrap, which is harmless while a whole window's cost fits its lane. Where that
fits 16 bits, a vector holds twice the candidates, so most costs have a narrow form as well.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.images import U16, U32, DType
from fastcv._core.jit import Compiled, inline
from fastcv._simd import Vector
from fastcv.stereo._windows import weighted

_NARROW = 65535  # the largest value stands for "no candidate"


class Cost(NamedTuple):
    """A function of this module, and the dtypes of the pairs that it takes and of the sums that it gives."""

    change: Compiled
    pairs: DType = U32
    sums: DType = U32


def ssd(brightest: int, size: int) -> Cost:
    """Return the fastest exact sum of squared differences for these grey levels and this window."""
    narrow = brightest < 128 and (brightest * size) ** 2 < _NARROW
    return Cost(_narrow_squared_difference, U16, U16) if narrow else Cost(_squared_difference)


def sad(brightest: int, size: int) -> Cost:
    """Return the same for absolute differences."""
    narrow = brightest < 256 and brightest * size**2 < _NARROW
    return Cost(_narrow_absolute_difference, U16, U16) if narrow else Cost(absolute_difference)


def hamming(size: int) -> Cost:
    """Return the same for the differing bits of 16-bit codes."""
    return Cost(_narrow_differing_bits, U32, U16) if 16 * size**2 < _NARROW else Cost(_differing_bits)


@inline
def _halves(pairs: Vector) -> Vector:
    return simd.bitcast(pairs, np.int16)


@inline
def _squared_difference(left: Vector, right: Vector, weights: Vector) -> Vector:
    difference = _halves(left) - _halves(right)
    return weighted(difference, difference * _halves(weights))


@inline
def product(left: Vector, right: Vector, weights: Vector) -> Vector:
    return weighted(right, _halves(left) * _halves(weights))


@inline
def absolute_difference(left: Vector, right: Vector, weights: Vector) -> Vector:
    return weighted(abs(_halves(left) - _halves(right)), weights)


@inline
def _differing_bits(left: Vector, right: Vector, weights: Vector) -> Vector:
    return weighted(simd.popcount(_halves(left ^ right)), weights)


@inline
def _weighted_bytes(pairs: Vector, weights: Vector) -> Vector:
    return simd.bitcast(
        simd.dot_pairs(simd.bitcast(pairs, np.uint8), simd.bitcast(weights, np.int8)), np.uint16
    )


@inline
def _narrow_squared_difference(left: Vector, right: Vector, weights: Vector) -> Vector:
    distance = abs(simd.bitcast(left, np.int8) - simd.bitcast(right, np.int8))
    signs = simd.bitcast(weights, np.int8)
    negative, used = signs >> 7, -(signs & 1)  # CPUs cannot multiply bytes by bytes
    return _weighted_bytes(distance, ((distance & used) ^ negative) - negative)


@inline
def _narrow_absolute_difference(left: Vector, right: Vector, weights: Vector) -> Vector:
    return _weighted_bytes(simd.absdiff(simd.bitcast(left, np.uint8), simd.bitcast(right, np.uint8)), weights)


@inline
def _narrow_differing_bits(left: Vector, right: Vector, weights: Vector) -> Vector:
    return _weighted_bytes(simd.cast(simd.popcount(_halves(left ^ right)), np.uint8), weights)
