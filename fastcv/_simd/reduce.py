"""Operations across the lanes of one vector."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastcv._simd.arithmetic import extremum
from fastcv._simd.vector import VectorType, call, emits, known, operation, pick


def _add(builder: Any, vector: VectorType, a: Any, b: Any) -> Any:
    return (builder.fadd if vector.is_float else builder.add)(a, b)


def _reduction(vector: VectorType, name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        if not vector.is_float:
            sign = "" if name == "add" else "s" if vector.signed else "u"
            return call(builder, f"vector.reduce.{sign}{name}", value.type.element, [value])
        if vector.lanes & (vector.lanes - 1):
            raise TypeError(f"reducing floats needs a power of two of lanes, not {vector}")
        while (half := value.type.count // 2) >= 1:
            pair = pick(builder, range(half), value), pick(builder, range(half, 2 * half), value)
            value = _add(builder, vector, *pair) if name == "add" else extremum(builder, vector, name, *pair)
        return builder.extract_element(value, cgutils.int32_t(0))

    return emits(vector.dtype(vector), emit)


@operation
def reduce_sum(typingctx: Any, vector: Any) -> Any:
    """Return the sum of the lanes, in their own dtype. Floats are added pairwise."""
    return _reduction(vector, "add")


@operation
def reduce_min(typingctx: Any, vector: Any) -> Any:
    """Return the smallest lane."""
    return _reduction(vector, "min")


@operation
def reduce_max(typingctx: Any, vector: Any) -> Any:
    """Return the largest lane."""
    return _reduction(vector, "max")


@operation
def prefix_sum(typingctx: Any, vector: Any, stride: Any) -> Any:
    """Return running sums in which each lane adds those `stride`, 2 * `stride`, ... lanes before it."""
    if not known(stride):
        return None

    def emit(builder: Any, value: Any, _: Any) -> Any:
        step, zeros = stride.literal_value, vector.constant(0)
        while step < vector.lanes:
            earlier = pick(builder, range(vector.lanes - step, 2 * vector.lanes - step), zeros, value)
            value = _add(builder, vector, value, earlier)
            step *= 2
        return value

    return emits(vector(vector, stride), emit)


@operation
def any_true(typingctx: Any, mask: Any) -> Any:
    """Tell whether any lane of a mask is set."""
    return emits(
        types.boolean(mask), lambda builder, x: call(builder, "vector.reduce.or", x.type.element, [x])
    )


@operation
def all_true(typingctx: Any, mask: Any) -> Any:
    """Tell whether every lane of a mask is set."""
    return emits(
        types.boolean(mask), lambda builder, x: call(builder, "vector.reduce.and", x.type.element, [x])
    )


@operation
def bits(typingctx: Any, mask: Any) -> Any:
    """Return a mask of up to 64 lanes as an int64 with lane i in bit i.

    It is signed because Numba turns arithmetic between uint64 and a literal into floats.
    """
    if not mask.is_mask or mask.lanes > 64:
        return None
    packed = ir.IntType(mask.lanes)
    return emits(
        types.int64(mask), lambda builder, x: builder.zext(builder.bitcast(x, packed), ir.IntType(64))
    )


@operation
def from_bits(typingctx: Any, integer: Any, count: Any) -> Any:
    """Return the lowest `count` bits of an integer as a mask: the inverse of `bits`."""
    if not known(count) or count.literal_value > 64:
        return None
    mask = VectorType(types.boolean, count.literal_value)

    def emit(builder: Any, value: Any, _: Any) -> Any:
        return builder.bitcast(builder.trunc(value, ir.IntType(mask.lanes)), mask.llvm)

    return emits(mask(types.int64, count), emit)
