"""Products that are wider than their operands.

LLVM finds x86's instructions for these only sometimes, so they are named, each beside its generic twin.
"""

from typing import Any

from llvmlite import ir
from numba import types

from fastcv._simd.convert import resize
from fastcv._simd.target import BYTES, X86
from fastcv._simd.vector import VectorType, call, emits, lanewise, operation, pick

_PMADDWD = {16: "x86.sse2.pmadd.wd", 32: "x86.avx2.pmadd.wd", 64: "x86.avx512.pmaddw.d.512"}
_PMADDUBSW = {32: "x86.avx2.pmadd.ub.sw", 64: "x86.avx512.pmaddubs.w.512"}
_PMULHW = {16: "x86.sse2.pmulh.w", 32: "x86.avx2.pmulh.w", 64: "x86.avx512.pmulh.w.512"}
_PMULHUW = {size: name.replace("pmulh", "pmulhu") for size, name in _PMULHW.items()}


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
        even, odd = (pick(builder, range(start, a.lanes, 2), products) for start in (0, 1))
        return builder.add(even, odd) if a.signed else call(builder, "sadd.sat", result.llvm, [even, odd])

    return emits(result(a, b), emit)


@operation
def multiply_high(typingctx: Any, a: Any, b: Any) -> Any:
    """Return the upper half of each integer product: one instruction for 16-bit lanes."""

    def emit(builder: Any, vector: VectorType, *values: Any) -> Any:
        instructions = {types.int16: _PMULHW, types.uint16: _PMULHUW}.get(vector.dtype, {})
        direct = _by_register(builder, instructions, vector, *values)
        if direct is not None:
            return direct
        wide = ir.VectorType(ir.IntType(2 * vector.dtype.bitwidth), vector.lanes)
        product = builder.mul(*(resize(builder, value, vector.signed, wide) for value in values))
        half = ir.Constant(product.type, [vector.dtype.bitwidth] * vector.lanes)
        return builder.trunc(builder.lshr(product, half), vector.llvm)

    return lanewise(emit, a, b)
