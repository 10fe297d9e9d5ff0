"""Changing the dtype of a vector's lanes."""

from typing import Any

import numpy as np
from numba import types

from fastcv._simd.vector import VectorType, call, compare, emits, operation


def resize(builder: Any, value: Any, signed: bool, to: Any) -> Any:
    """Emit integer lanes at another width."""
    if to.element.width < value.type.element.width:
        return builder.trunc(value, to)
    return (builder.sext if signed else builder.zext)(value, to)


def _carrier(target: VectorType) -> VectorType:
    """Return the signed type through which floats become `target`: CPUs convert to those fastest."""
    return target.of(
        types.int32 if target.dtype.bitwidth < 32 or target.dtype == types.int32 else types.int64
    )


def _convert(builder: Any, value: Any, source: VectorType, target: VectorType) -> Any:
    if source == target:
        return value
    if target.is_float:
        if source.is_float:
            return (builder.fpext if target.dtype.bitwidth == 64 else builder.fptrunc)(value, target.llvm)
        return (builder.sitofp if source.signed else builder.uitofp)(value, target.llvm)
    if source.is_float:
        whole = _carrier(target).llvm
        return resize(builder, call(builder, "lrint", whole, [value], [whole, value.type]), True, target.llvm)
    return resize(builder, value, source.signed, target.llvm)


def _clip(builder: Any, value: Any, vector: VectorType, low: float | None, high: float | None) -> Any:
    for symbol, bound in ((">", low), ("<", high)):
        if bound is not None:
            limit = vector.constant(bound)
            value = builder.select(compare(builder, vector, symbol, value, limit), value, limit)
    return value


def _saturate(builder: Any, value: Any, source: VectorType, target: VectorType) -> Any:
    if target.is_float:
        return _convert(builder, value, source, target)
    low, high = target.dtype.minval, target.dtype.maxval
    if not source.is_float:
        low, high = (
            (low if source.dtype.minval < low else None),
            (high if source.dtype.maxval > high else None),
        )
        return _convert(builder, _clip(builder, value, source, low, high), source, target)
    if high < 2 ** (np.finfo(source.dtype.name).nmant + 1):
        return _convert(builder, _clip(builder, value, source, low, high), source, target)
    # The upper bound is not a float of this width, so LLVM's slower saturating conversion is needed.
    rounded = call(builder, "roundeven", value.type, [_clip(builder, value, source, low, None)])
    name = "fptosi.sat" if target.signed else "fptoui.sat"
    return call(builder, name, target.llvm, [rounded], [target.llvm, value.type])


@operation
def cast(typingctx: Any, vector: Any, dtype: Any) -> Any:
    """Convert each lane. Integers wrap, masks become 0 or 1, and floats in range round to even."""
    target = vector.of(dtype.dtype)
    return emits(target(vector, dtype), lambda builder, value, _: _convert(builder, value, vector, target))


@operation
def saturate(typingctx: Any, vector: Any, dtype: Any) -> Any:
    """Convert each lane, rounding to even and clipping to an integer range. NaN gives its lowest value."""
    target = vector.of(dtype.dtype)
    return emits(target(vector, dtype), lambda builder, value, _: _saturate(builder, value, vector, target))


@operation
def truncate(typingctx: Any, vector: Any, dtype: Any) -> Any:
    """Convert float lanes, which must be in range, to integers by rounding toward zero."""
    target = vector.of(dtype.dtype)

    def emit(builder: Any, value: Any, _: Any) -> Any:
        return resize(builder, builder.fptosi(value, _carrier(target).llvm), True, target.llvm)

    return emits(target(vector, dtype), emit)


@operation
def bitcast(typingctx: Any, vector: Any, dtype: Any) -> Any:
    """View the same bytes as lanes of another dtype, like ``ndarray.view``."""
    target = VectorType(dtype.dtype, vector.lanes * vector.dtype.bitwidth // dtype.dtype.bitwidth)
    return emits(target(vector, dtype), lambda builder, value, _: builder.bitcast(value, target.llvm))
