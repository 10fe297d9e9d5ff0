"""The vector type, its operators, and the tools that the other operations are written with."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from fastcv._simd.target import BYTES

#: For annotations: a vector exists only inside compiled code.
Vector: TypeAlias = Any

operation: Callable[[Any], Any] = intrinsic(prefer_literal=True)


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)

    @property
    def is_mask(self) -> bool:
        return bool(self.dtype == types.boolean)

    @property
    def signed(self) -> bool:
        return bool(getattr(self.dtype, "signed", False))

    @property
    def llvm(self) -> Any:
        if self.is_float:
            return ir.VectorType(ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType(), self.lanes)
        return ir.VectorType(ir.IntType(1 if self.is_mask else self.dtype.bitwidth), self.lanes)

    def of(self, dtype: Any) -> "VectorType":
        """Return the type with as many lanes of another dtype."""
        return VectorType(dtype, self.lanes)

    def constant(self, value: float) -> Any:
        return ir.Constant(self.llvm, [value] * self.lanes)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


def known(*counts: Any) -> bool:
    """Tell whether these arguments are integers known when compiling."""
    return all(isinstance(count, types.IntegerLiteral) for count in counts)


def emits(signature: Any, emit: Callable[..., Any]) -> tuple[Any, Any]:
    """Finish an `operation` whose code is ``emit(builder, *arguments)``."""
    return signature, lambda context, builder, sig, args: emit(builder, *args)


def _suffix(llvm_type: Any) -> str:
    if isinstance(llvm_type, ir.VectorType):
        return f"v{llvm_type.count}{_suffix(llvm_type.element)}"
    return "p0" if isinstance(llvm_type, ir.PointerType) else str(llvm_type.intrinsic_name)


def call(builder: Any, name: str, result: Any, args: Any, overloads: Any = None) -> Any:
    """Call an LLVM intrinsic that is overloaded on `overloads`, by default its first argument's type."""
    suffixes = map(_suffix, [args[0].type] if overloads is None else overloads)
    signature = ir.FunctionType(result, [each.type for each in args])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, ".".join(["llvm", name, *suffixes])), args
    )


def pick(builder: Any, indices: Iterable[int], first: Any, second: Any = None) -> Any:
    """Emit a shuffle of the lanes of `first`, followed by those of `second` or by zeros."""
    indices = list(indices)
    mask = ir.Constant(ir.VectorType(cgutils.int32_t, len(indices)), indices)
    return builder.shuffle_vector(first, ir.Constant(first.type, None) if second is None else second, mask)


def broadcast(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(
        ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, cgutils.int32_t(0)
    )
    return pick(builder, [0] * count, single)


def common_type(*operands: Any) -> VectorType | None:
    """Return the one vector type among `operands`, if the others are scalars that suit its lanes."""
    vectors = {each for each in operands if isinstance(each, VectorType)}
    if len(vectors) != 1:
        return None
    (vector,) = vectors
    scalars = (
        (types.Integer, types.Boolean, types.Float) if vector.is_float else (types.Integer, types.Boolean)
    )
    return vector if all(each == vector or isinstance(each, scalars) for each in operands) else None


def as_vector(context: Any, builder: Any, value: Any, given: Any, vector: VectorType) -> Any:
    """Emit `value` as `vector`, broadcasting a scalar."""
    if given == vector:
        return value
    return broadcast(builder, context.cast(builder, value, given, vector.dtype), vector.lanes)


def lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    """Finish an `operation` whose code is ``emit(builder, vector_type, *vectors)``, broadcasting scalars."""
    vector = common_type(*operands)
    if vector is None:
        return None

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        values = [as_vector(context, builder, *pair, vector) for pair in zip(args, sig.args, strict=True)]
        return emit(builder, vector, *values)

    return vector(*operands), codegen


def compare(builder: Any, vector: VectorType, symbol: str, a: Any, b: Any) -> Any:
    if vector.is_float:
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
    return (builder.icmp_signed if vector.signed else builder.icmp_unsigned)(symbol, a, b)


@operation
def lanes(typingctx: Any, dtype: Any, registers: Any = None) -> Any:
    """``lanes(dtype, registers=1)``: how many lanes fill that many registers on this CPU."""
    registers = types.literal(1) if registers is None else registers
    if not known(registers):
        return None
    count = registers.literal_value * BYTES * 8 // dtype.dtype.bitwidth
    return emits(types.literal(count)(dtype, registers), lambda builder, *_: cgutils.intp_t(count))


@operation
def splat(typingctx: Any, value: Any, dtype: Any, count: Any) -> Any:
    """Return `count` lanes of `dtype`, all holding the scalar `value`."""
    if not known(count):
        return None
    vector = VectorType(dtype.dtype, count.literal_value)
    return vector(value, dtype, count), lambda context, builder, sig, args: as_vector(
        context, builder, args[0], value, vector
    )


@operation
def iota(typingctx: Any, dtype: Any, count: Any) -> Any:
    """Return `count` lanes holding 0, 1, 2 and so on."""
    if not known(count):
        return None
    vector = VectorType(dtype.dtype, count.literal_value)
    return emits(vector(dtype, count), lambda *_: ir.Constant(vector.llvm, list(range(vector.lanes))))


def _define(functions: Iterable[Any], arity: int, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """Give vectors a Python operator. Numba's @overload would compile a function for every use."""

    class Template(AbstractTemplate):
        def generic(self, args: Any, kws: Any) -> Any:
            vector = common_type(*args)
            if vector is None:
                return None
            return (vector.of(types.boolean) if gives_mask else vector)(*args)

    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return lanewise(emit, *sig.args)[1](context, builder, sig, args)

    patterns: list[tuple[Any, ...]] = [(VectorType,) * arity]
    if arity == 2:
        for scalar in (types.Number, types.Boolean):
            patterns += [(VectorType, scalar), (scalar, VectorType)]
    for function in functions:
        infer_global(function)(Template)
        for pattern in patterns:
            lower_builtin(function, *pattern)(lower)


def _instruction(unsigned: str | None, signed: str | None, floating: str | None) -> Callable[..., Any]:
    def emit(builder: Any, vector: VectorType, *values: Any) -> Any:
        name = floating if vector.is_float else signed if vector.signed else unsigned
        if name is None:
            raise TypeError(f"this operator is not defined for {vector}")
        return getattr(builder, name)(*values)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, vector, a, b: compare(builder, vector, symbol, a, b)


def _negate(builder: Any, vector: VectorType, value: Any) -> Any:
    return builder.fneg(value) if vector.is_float else builder.sub(vector.constant(0), value)


def _invert(builder: Any, vector: VectorType, value: Any) -> Any:
    return builder.xor(value, vector.constant(1 if vector.is_mask else -1))


def absolute(builder: Any, vector: VectorType, value: Any) -> Any:
    if vector.is_float:
        return call(builder, "fabs", value.type, [value])
    return call(builder, "abs", value.type, [value, cgutils.false_bit]) if vector.signed else value


_define((operator.add, operator.iadd), 2, _instruction("add", "add", "fadd"))
_define((operator.sub, operator.isub), 2, _instruction("sub", "sub", "fsub"))
_define((operator.mul, operator.imul), 2, _instruction("mul", "mul", "fmul"))
_define((operator.truediv, operator.itruediv), 2, _instruction(None, None, "fdiv"))
_define((operator.and_, operator.iand), 2, _instruction("and_", "and_", None))
_define((operator.or_, operator.ior), 2, _instruction("or_", "or_", None))
_define((operator.xor, operator.ixor), 2, _instruction("xor", "xor", None))
_define((operator.lshift, operator.ilshift), 2, _instruction("shl", "shl", None))
_define((operator.rshift, operator.irshift), 2, _instruction("lshr", "ashr", None))
_define([operator.neg], 1, _negate)
_define([operator.invert], 1, _invert)
_define([abs], 1, absolute)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define([getattr(operator, _name)], 2, _comparison(_symbol), gives_mask=True)


@infer_global(operator.getitem)
class _Lane(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        vector, index = args
        if isinstance(vector, VectorType) and isinstance(index, types.Integer):
            return vector.dtype(vector, types.intp)
        return None


@lower_builtin(operator.getitem, VectorType, types.intp)
def _lower_lane(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.extract_element(*args)
