"""Lane-by-lane operations that Python has no operator for. Scalars are broadcast."""

from typing import Any

from numba import types
from numba.core import cgutils

from fastcv._simd.vector import (
    VectorType,
    absolute,
    as_vector,
    call,
    common_type,
    compare,
    emits,
    lanewise,
    operation,
)


def extremum(builder: Any, vector: VectorType, which: str, a: Any, b: Any) -> Any:
    if vector.is_float:
        return builder.select(compare(builder, vector, "<" if which == "min" else ">", a, b), a, b)
    return _by_sign(builder, vector, which, a, b)


def _by_sign(builder: Any, vector: VectorType, name: str, a: Any, b: Any) -> Any:
    return call(builder, ("s" if vector.signed else "u") + name, a.type, [a, b])


@operation
def minimum(typingctx: Any, a: Any, b: Any) -> Any:
    """Return the smaller of each pair of lanes, or `b` where either is NaN."""
    return lanewise(lambda builder, vector, x, y: extremum(builder, vector, "min", x, y), a, b)


@operation
def maximum(typingctx: Any, a: Any, b: Any) -> Any:
    """Return the larger of each pair of lanes, or `b` where either is NaN."""
    return lanewise(lambda builder, vector, x, y: extremum(builder, vector, "max", x, y), a, b)


@operation
def absdiff(typingctx: Any, a: Any, b: Any) -> Any:
    """Return ``|a - b|``, which is exact for unsigned lanes too."""

    def emit(builder: Any, vector: VectorType, x: Any, y: Any) -> Any:
        if vector.is_float:
            return absolute(builder, vector, builder.fsub(x, y))
        return builder.sub(extremum(builder, vector, "max", x, y), extremum(builder, vector, "min", x, y))

    return lanewise(emit, a, b)


@operation
def add_saturated(typingctx: Any, a: Any, b: Any) -> Any:
    """Return the integer ``a + b``, clipped to the lanes' range."""
    return lanewise(lambda builder, vector, x, y: _by_sign(builder, vector, "add.sat", x, y), a, b)


@operation
def sub_saturated(typingctx: Any, a: Any, b: Any) -> Any:
    """Return the integer ``a - b``, clipped to the lanes' range."""
    return lanewise(lambda builder, vector, x, y: _by_sign(builder, vector, "sub.sat", x, y), a, b)


@operation
def fma(typingctx: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c``. Float lanes round once on CPUs that can; plain operators never fuse."""

    def emit(builder: Any, vector: VectorType, x: Any, y: Any, z: Any) -> Any:
        if vector.is_float:
            return call(builder, "fmuladd", x.type, [x, y, z])
        return builder.add(builder.mul(x, y), z)

    return lanewise(emit, a, b, c)


@operation
def sqrt(typingctx: Any, a: Any) -> Any:
    """Return the square root of each float lane."""
    return lanewise(lambda builder, vector, x: call(builder, "sqrt", x.type, [x]), a)


@operation
def floor(typingctx: Any, a: Any) -> Any:
    """Round each float lane down, keeping its dtype."""
    return lanewise(lambda builder, vector, x: call(builder, "floor", x.type, [x]), a)


@operation
def popcount(typingctx: Any, a: Any) -> Any:
    """Count the set bits of each lane, or of a scalar integer as an int64."""
    result, given = (a, a) if isinstance(a, VectorType) else (types.int64, types.uint64)
    return emits(result(given), lambda builder, x: call(builder, "ctpop", x.type, [x]))


@operation
def trailing_zeros(typingctx: Any, a: Any) -> Any:
    """Return the position of a scalar's lowest set bit, or 64 for zero; it walks the result of `bits`."""
    return emits(
        types.int64(types.uint64), lambda builder, x: call(builder, "cttz", x.type, [x, cgutils.false_bit])
    )


@operation
def where(typingctx: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Choose each lane by `mask`. One of the two choices may be a scalar."""
    vector = common_type(if_true, if_false)
    if vector is None or mask != vector.of(types.boolean):
        return None

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        choices = [as_vector(context, builder, args[i], sig.args[i], vector) for i in (1, 2)]
        return builder.select(args[0], *choices)

    return vector(mask, if_true, if_false), codegen
