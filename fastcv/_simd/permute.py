"""Rearranging lanes by indices that are known only at run time."""

from typing import Any

from numba import types
from numba.core import cgutils

from fastcv._simd.target import BYTES, X86
from fastcv._simd.vector import VectorType, call, emits, operation, pick

_VPERM = {16: "x86.avx512.permvar.hi.512", 32: "x86.avx512.permvar.si.512", 64: "x86.avx512.permvar.di.512"}


def _by_bytes(builder: Any, values: Any, indices: Any, size: int) -> Any:
    """AVX2 shuffles bytes only within a half, so look in both halves and choose."""
    octets = VectorType(types.uint8, 32)
    values, starts = builder.bitcast(values, octets.llvm), builder.bitcast(indices, octets.llvm)
    starts = builder.mul(pick(builder, (i - i % size for i in range(32)), starts), octets.constant(size))
    positions = builder.add(starts, octets.llvm([i % size for i in range(32)]))
    within = builder.and_(positions, octets.constant(15))
    low, high = (
        call(
            builder,
            "x86.avx2.pshuf.b",
            octets.llvm,
            [pick(builder, [*range(at, at + 16)] * 2, values), within],
            [],
        )
        for at in (0, 16)
    )
    return builder.select(builder.icmp_unsigned("<", positions, octets.constant(16)), low, high)


@operation
def permute(typingctx: Any, vector: Any, indices: Any) -> Any:
    """Return ``vector[indices]``, the indices taken modulo the lane count, which is a power of two.

    It is fast for one register, with indices as wide as its lanes.
    """
    result, width = indices.of(vector.dtype), vector.dtype.bitwidth
    one_register = vector.lanes == indices.lanes == BYTES * 8 // width and indices.dtype.bitwidth == width

    def emit(builder: Any, values: Any, positions: Any) -> Any:
        positions = builder.and_(positions, indices.constant(vector.lanes - 1))
        if X86 and one_register and BYTES == 64 and width in _VPERM:
            operands = [builder.bitcast(values, indices.llvm), positions]
            return builder.bitcast(call(builder, _VPERM[width], indices.llvm, operands, []), result.llvm)
        if X86 and one_register and BYTES == 32:
            return builder.bitcast(_by_bytes(builder, values, positions, width // 8), result.llvm)
        chosen = result.constant(0)
        for lane in map(cgutils.int32_t, range(result.lanes)):
            value = builder.extract_element(values, builder.extract_element(positions, lane))
            chosen = builder.insert_element(chosen, value, lane)
        return chosen

    return emits(result(vector, indices), emit)
