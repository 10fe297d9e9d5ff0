"""The last step of every filter: from a sum to an output pixel.

Each rule takes a vector of sums and three constants. The result is then saturated to the output's dtype.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.images import F32, F64, I16, I32, U16, Array, DType, largest_magnitude
from fastcv._core.jit import Compiled, Const, inline
from fastcv._core.views import Span
from fastcv._simd import Vector


class Finish(NamedTuple):
    rule: Compiled
    constants: Array


@inline
def _unchanged(total: Vector, constants: Vector) -> Vector:
    return total


@inline
def _shifted(total: Vector, constants: Vector) -> Vector:
    return (total + constants[0]) >> constants[1]


@inline
def _times_reciprocal(total: Vector, constants: Vector) -> Vector:
    return simd.multiply_high(total + constants[0], constants[2]) >> constants[1]


@inline
def _affine(total: Vector, constants: Vector) -> Vector:
    return simd.fma(simd.cast(total, constants), constants[0], constants[1])


@inline
def _divided(total: Vector, constants: Vector) -> Vector:
    return simd.cast(total, constants) / constants[0]


@inline
def _half_up(total: Vector, constants: Vector) -> Vector:
    return simd.floor(total + 0.5)


@inline
def write(out: Span, x: int, total: Vector, rule: Const, constants: Vector) -> None:
    """Finish the sums for ``out[x:]``, as far as they reach."""
    simd.store_first(out, x, simd.saturate(rule(total, constants), out))


def _finish(rule: Compiled, dtype: DType, *constants: Any) -> Finish:
    return Finish(rule, np.array([*constants, 0, 0, 0][:3], dtype))


UNCHANGED = _finish(_unchanged, F32)
HALF_UP = _finish(_half_up, F32)


def affine(scale: float, delta: float, dtype: DType) -> Finish:
    """Return ``total * scale + delta``, computed in a float dtype."""
    return UNCHANGED if (scale, delta) == (1, 0) else _finish(_affine, dtype, scale, delta)


def float_quotient(divisor: float, dtype: DType) -> Finish:
    """Return ``total / divisor``. Unlike a reciprocal, it leaves the mean of equal whole numbers whole."""
    return _finish(_divided, dtype, divisor)


def rounded_quotient(divisor: int, dtype: DType, largest: int) -> Finish | None:
    """Return ``total / divisor`` rounded half up, if `dtype` can do that exactly for totals to `largest`."""
    half, shift = divisor // 2, (divisor - 1).bit_length() - 1
    if largest + half > np.iinfo(dtype).max:
        return None
    if divisor & (divisor - 1) == 0:
        return _finish(_shifted, dtype, half, shift + 1)
    reciprocal = -(-(2 ** (16 + shift)) // divisor)
    excess = reciprocal * divisor - 2 ** (16 + shift)
    if dtype == U16 and excess * (largest + half) < 2 ** (16 + shift):
        return _finish(_times_reciprocal, dtype, half, shift, reciprocal)
    return None


def float_for(*dtypes: DType) -> DType:
    """Return the narrowest float dtype that holds every value of these."""
    return np.result_type(F32, *dtypes)


def exact_for(source: DType, gain: float) -> DType:
    """Return the narrowest dtype in which integer taps whose magnitudes add up to `gain` sum exactly."""
    largest = float(gain) * largest_magnitude(source)
    return I16 if largest < 2**15 else F32 if largest <= 2**24 else I32 if largest < 2**31 else F64
