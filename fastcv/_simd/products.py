"""Products and sums that are wider than their operands.

LLVM finds x86's instructions for these only sometimes, so they are named, each beside its generic twin.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types

from fastcv._simd.arithmetic import doubled, extremum
from fastcv._simd.convert import resize
from fastcv._simd.target import BYTES, X86
from fastcv._simd.vector import VectorType, call, emits, lanewise, operation, pick

_PMADDWD = {16: "x86.sse2.pmadd.wd", 32: "x86.avx2.pmadd.wd", 64: "x86.avx512.pmaddw.d.512"}
_PMADDUBSW = {32: "x86.avx2.pmadd.ub.sw", 64: "x86.avx512.pmaddubs.w.512"}
_PMULHW = {16: "x86.sse2.pmulh.w", 32: "x86.avx2.pmulh.w", 64: "x86.avx512.pmulh.w.512"}
_PMULHUW = {size: name.replace("pmulh", "pmulhu") for size, name in _PMULHW.items()}
_PSADBW = {16: "x86.sse2.psad.bw", 32: "x86.avx2.psad.bw", 64: "x86.avx512.psad.bw.512"}


def _by_register(builder: Any, instructions: dict[int, str], result: VectorType, a: Any, b: Any) -> Any:
    """Emit an x86 instruction on each register of `a` and `b`, or return None where there is none."""
    size = result.lanes * result.dtype.bitwidth // 8
    register = min(size, BYTES)
    if not X86 or register not in instructions or size & (size - 1):
        return None
    count = size // register
    part, step = ir.VectorType(result.llvm.element, result.lanes // count), a.type.count // count
    parts = [
        call(
            builder,
            instructions[register],
            part,
            [pick(builder, range(at, at + step), x) for x in (a, b)],
            [],
        )
        for at in range(0, a.type.count, step)
    ]
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [pick(builder, range(2 * low.type.count), low, high) for low, high in pairs]
    return parts[0]


def _groups(builder: Any, value: Any, size: int) -> list[Any]:
    """Return the first lane of every group of `size`, then the second, and so on."""
    return [pick(builder, range(start, value.type.count, size), value) for start in range(size)]


@operation
def dot_pairs(typingctx: Any, a: Any, b: Any) -> Any:
    """Return ``a[0] * b[0] + a[1] * b[1]``, ``a[2] * b[2] + a[3] * b[3]`` and so on.

    int16 by int16 gives int32. uint8 by int8 gives int16, saturated.
    """
    kinds = {(types.int16, types.int16): types.int32, (types.uint8, types.int8): types.int16}
    if (a.dtype, b.dtype) not in kinds or a.lanes != b.lanes:
        return None
    result = VectorType(kinds[a.dtype, b.dtype], a.lanes // 2)

    def emit(builder: Any, x: Any, y: Any) -> Any:
        direct = _by_register(builder, _PMADDWD if a.signed else _PMADDUBSW, result, x, y)
        if direct is not None:
            return direct
        wide = a.of(result.dtype).llvm
        products = builder.mul(resize(builder, x, a.signed, wide), resize(builder, y, True, wide))
        even, odd = _groups(builder, products, 2)
        return builder.add(even, odd) if a.signed else call(builder, "sadd.sat", result.llvm, [even, odd])

    return emits(result(a, b), emit)


@operation
def sum_absdiff(typingctx: Any, a: Any, b: Any) -> Any:
    """Return the sum of ``|a - b|`` over each eight uint8 lanes, as uint64."""
    if a != b or a.dtype != types.uint8:
        return None
    result = VectorType(types.uint64, a.lanes // 8)

    def emit(builder: Any, x: Any, y: Any) -> Any:
        direct = _by_register(builder, _PSADBW, result, x, y)
        if direct is not None:
            return direct
        distance = builder.sub(extremum(builder, a, "max", x, y), extremum(builder, a, "min", x, y))
        wide = builder.zext(distance, a.of(types.uint16).llvm)
        return builder.zext(reduce(builder.add, _groups(builder, wide, 8)), result.llvm)

    return emits(result(a, b), emit)


@operation
def multiply_high(typingctx: Any, a: Any, b: Any) -> Any:
    """Return the upper half of each integer product: one instruction for 16-bit lanes."""

    def emit(builder: Any, vector: VectorType, *values: Any) -> Any:
        instructions = {types.int16: _PMULHW, types.uint16: _PMULHUW}.get(vector.dtype, {})
        direct = _by_register(builder, instructions, vector, *values)
        if direct is not None:
            return direct
        product = builder.mul(*doubled(builder, vector, *values))
        half = ir.Constant(product.type, [vector.dtype.bitwidth] * vector.lanes)
        return builder.trunc(builder.lshr(product, half), vector.llvm)

    return lanewise(emit, a, b)
