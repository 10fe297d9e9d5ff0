"""Moving vectors to and from a `Span`. Nothing outside the elements named is ever touched."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastcv._core.views import SpanType, element_address
from fastcv._simd.convert import resize
from fastcv._simd.target import AVX512
from fastcv._simd.vector import VectorType, broadcast, call, known, operation, pick

_INTP = cgutils.intp_t


def _fits(span: Any, vector: Any) -> bool:
    return isinstance(span, SpanType) and isinstance(vector, VectorType) and span.dtype == vector.dtype


def _address(context: Any, builder: Any, span: Any, index: Any, count: Any, vector: VectorType) -> Any:
    return builder.bitcast(element_address(context, builder, span, index, count), vector.llvm.as_pointer())


def _clamped(builder: Any, count: Any, vector: VectorType) -> Any:
    return call(
        builder, "smax", _INTP, [call(builder, "smin", _INTP, [count, _INTP(vector.lanes)]), _INTP(0)]
    )


def _first_lanes(builder: Any, count: Any, vector: VectorType) -> Any:
    """Emit the mask of the first `count` lanes."""
    positions = ir.Constant(vector.of(types.uint16).llvm, list(range(vector.lanes)))
    return builder.icmp_unsigned(
        "<", positions, broadcast(builder, builder.trunc(count, ir.IntType(16)), vector.lanes)
    )


def _masked(builder: Any, name: str, result: Any, vector: VectorType, args: Any) -> Any:
    return call(builder, f"masked.{name}", result, args, [vector.llvm, cgutils.voidptr_t])


def _copy(builder: Any, to: Any, source: Any, count: Any, vector: VectorType) -> None:
    cgutils.raw_memcpy(builder, to, source, count, _INTP(vector.dtype.bitwidth // 8))


@operation
def load(typingctx: Any, span: Any, index: Any, count: Any) -> Any:
    """Return ``span[index : index + count]`` as a vector."""
    if not (isinstance(span, SpanType) and known(count)):
        return None
    vector = VectorType(span.dtype, count.literal_value)

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.load(
            _address(context, builder, args[0], args[1], _INTP(vector.lanes), vector), align=1
        )

    return vector(span, types.intp, count), codegen


@operation
def store(typingctx: Any, span: Any, index: Any, vector: Any) -> Any:
    """Write `vector` to `span` from `index` on. Their dtypes must match."""
    if not _fits(span, vector):
        return None

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        builder.store(
            args[2], _address(context, builder, args[0], args[1], _INTP(vector.lanes), vector), align=1
        )
        return context.get_dummy_value()

    return types.none(span, types.intp, vector), codegen


@operation
def load_first(typingctx: Any, span: Any, index: Any, count: Any) -> Any:
    """Like `load`, but lanes past the span's end are zero. Whole vectors cost one extra branch."""
    if not (isinstance(span, SpanType) and known(count)):
        return None
    vector = VectorType(span.dtype, count.literal_value)

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        remaining = builder.sub(builder.extract_value(args[0], 1), args[1])
        present = _clamped(builder, remaining, vector)
        address = _address(context, builder, args[0], args[1], present, vector)
        result = cgutils.alloca_once(builder, vector.llvm)
        with builder.if_else(builder.icmp_signed(">=", remaining, _INTP(vector.lanes)), likely=True) as (
            whole,
            part,
        ):
            with whole:
                builder.store(builder.load(address, align=1), result)
            with part:
                if AVX512:
                    operands = [
                        address,
                        cgutils.int32_t(1),
                        _first_lanes(builder, present, vector),
                        vector.constant(0),
                    ]
                    builder.store(_masked(builder, "load", vector.llvm, vector, operands), result)
                else:
                    padded = cgutils.alloca_once_value(builder, vector.constant(0))
                    _copy(builder, padded, address, present, vector)
                    builder.store(builder.load(padded), result)
        return builder.load(result)

    return vector(span, types.intp, count), codegen


@operation
def store_first(typingctx: Any, span: Any, index: Any, vector: Any) -> Any:
    """Like `store`, but lanes past the span's end are dropped. Whole vectors cost one extra branch."""
    if not _fits(span, vector):
        return None

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        remaining = builder.sub(builder.extract_value(args[0], 1), args[1])
        present = _clamped(builder, remaining, vector)
        address = _address(context, builder, args[0], args[1], present, vector)
        with builder.if_else(builder.icmp_signed(">=", remaining, _INTP(vector.lanes)), likely=True) as (
            whole,
            part,
        ):
            with whole:
                builder.store(args[2], address, align=1)
            with part:
                if AVX512:
                    operands = [args[2], address, cgutils.int32_t(1), _first_lanes(builder, present, vector)]
                    _masked(builder, "store", ir.VoidType(), vector, operands)
                else:
                    _copy(builder, address, cgutils.alloca_once_value(builder, args[2]), present, vector)
        return context.get_dummy_value()

    return types.none(span, types.intp, vector), codegen


@operation
def store_compressed(typingctx: Any, span: Any, index: Any, vector: Any, mask: Any) -> Any:
    """Write the lanes that `mask` selects side by side from `index` on, and return the index after them.

    There must be room for a whole vector: what follows the selected lanes is overwritten.
    """
    if not _fits(span, vector) or mask != vector.of(types.boolean):
        return None

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        span, position, values, chosen = args
        element_address(context, builder, span, position, _INTP(vector.lanes))
        data, register = (
            builder.extract_value(span, 0),
            VectorType(vector.dtype, 512 // vector.dtype.bitwidth),
        )
        if AVX512 and vector.dtype.bitwidth >= 32 and vector.lanes % register.lanes == 0:
            for at in range(0, vector.lanes, register.lanes):  # LLVM miscompiles a wider compress
                part, flags = (pick(builder, range(at, at + register.lanes), x) for x in (values, chosen))
                packed = call(
                    builder, "experimental.vector.compress", part.type, [part, flags, register.constant(0)]
                )
                builder.store(
                    packed, builder.bitcast(builder.gep(data, [position]), part.type.as_pointer()), align=1
                )
                flags = builder.zext(builder.bitcast(flags, ir.IntType(register.lanes)), _INTP)
                position = builder.add(position, call(builder, "ctpop", _INTP, [flags]))
            return position
        for lane in map(cgutils.int32_t, range(vector.lanes)):
            builder.store(builder.extract_element(values, lane), builder.gep(data, [position]))
            position = builder.add(position, builder.zext(builder.extract_element(chosen, lane), _INTP))
        return position

    return types.intp(span, types.intp, vector, mask), codegen


@operation
def gather(typingctx: Any, span: Any, indices: Any) -> Any:
    """Return ``span[indices]`` for a vector of integer indices."""
    if not (isinstance(span, SpanType) and isinstance(indices, VectorType)):
        return None
    vector = indices.of(span.dtype)

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        positions = resize(builder, args[1], indices.signed, indices.of(types.intp).llvm)
        result = vector.constant(0)
        # Separate loads: gather instructions are no faster on AMD, nor on Intel since its Downfall fix.
        for lane in map(cgutils.int32_t, range(vector.lanes)):
            address = element_address(
                context, builder, args[0], builder.extract_element(positions, lane), _INTP(1)
            )
            result = builder.insert_element(result, builder.load(address), lane)
        return result

    return vector(span, indices), codegen


@operation
def prefetch(typingctx: Any, span: Any, index: Any) -> Any:
    """Hint that ``span[index]`` will be read soon. The index may lie outside the span."""

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        address = builder.bitcast(
            builder.gep(builder.extract_value(args[0], 0), [args[1]]), cgutils.voidptr_t
        )
        read, keep_close, data = map(cgutils.int32_t, (0, 3, 1))
        call(builder, "prefetch", ir.VoidType(), [address, read, keep_close, data])
        return context.get_dummy_value()

    return types.none(span, types.intp), codegen
