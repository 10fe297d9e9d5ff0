"""`Span` and `Rows`: how kernels see arrays.

They are bare addresses and sizes. Unlike Numba's arrays they have one type per dtype whatever the layout,
no reference count for threads to fight over, and no negative-index fix-up. They keep nothing alive: they
view a kernel's arguments or its bands' scratch, and cannot be returned.

With ``FASTCV_CHECKED=1`` every access is checked, and one out of bounds raises IndexError.
"""

import operator
import os
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_getattr,
    make_attribute_wrapper,
    models,
    register_model,
    unbox,
)

CHECKED = os.environ.get("FASTCV_CHECKED") == "1"

_INTP = cgutils.intp_t


class Span:
    """Contiguous elements: ``s[i]``, ``s[start:stop]``, ``len(s)``. Views any C-contiguous array, flat."""

    dtype: Any

    if TYPE_CHECKING:

        def __len__(self) -> int: ...
        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...


class Rows(Span):
    """Contiguous rows at any pitch: ``r[y]`` is a `Span`; ``r[y, x]``, ``r[start:stop]``, ``len(r)``.

    Views an array whose first axis is the row. `width` and `pitch` count elements, so an (H, W, C) image
    has a `width` of W * C. `flat` is one `Span` from the first row's start to the last row's end.
    """

    height: int
    width: int
    channels: int
    pitch: int
    flat: Span


class SpanType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


class RowsType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Rows({dtype})")


_ROWS_SIZES = ("height", "width", "channels", "pitch")


@register_model(SpanType)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: SpanType) -> None:
        super().__init__(manager, span, [("data", types.CPointer(span.dtype)), ("size", types.intp)])


@register_model(RowsType)
class _RowsModel(models.StructModel):
    def __init__(self, manager: Any, rows: RowsType) -> None:
        sizes = [(name, types.intp) for name in _ROWS_SIZES]
        super().__init__(manager, rows, [("data", types.CPointer(rows.dtype)), *sizes])


def pack(context: Any, builder: Any, view: Any, data: Any, *sizes: Any) -> Any:
    """Emit a view of type `view` from its fields."""
    struct = context.get_value_type(view)
    value = ir.Constant(struct, ir.Undefined)
    for position, field in enumerate((builder.bitcast(data, struct.elements[0]), *sizes)):
        value = builder.insert_value(value, field, position)
    return value


def check_range(context: Any, builder: Any, start: Any, count: Any, size: Any) -> None:
    """In checked mode, emit a test that ``start .. start + count`` lies within ``0 .. size``."""
    if CHECKED:
        outside = builder.icmp_signed(">", builder.add(start, count), size)
        outside = builder.or_(outside, builder.icmp_signed("<", builder.or_(start, count), _INTP(0)))
        with cgutils.if_unlikely(builder, outside):
            where = builder.function.module.name
            context.call_conv.return_user_exc(builder, IndexError, (f"access out of bounds in {where}",))


def element_address(context: Any, builder: Any, span: Any, index: Any, count: Any) -> Any:
    """Emit the address of `count` elements of a span, from `index` on."""
    data, size = cgutils.unpack_tuple(builder, span, 2)
    check_range(context, builder, index, count, size)
    return builder.gep(data, [index])


def row_of(context: Any, builder: Any, rows_type: RowsType, rows: Any, y: Any) -> Any:
    data, height, width, _, pitch = cgutils.unpack_tuple(builder, rows, 5)
    check_range(context, builder, y, _INTP(1), height)
    return pack(
        context, builder, SpanType(rows_type.dtype), builder.gep(data, [builder.mul(y, pitch)]), width
    )


def _scalar_address(context: Any, builder: Any, view_type: Any, view: Any, index: Any) -> Any:
    if isinstance(view_type, RowsType):
        y, index = cgutils.unpack_tuple(builder, index, 2)
        view = row_of(context, builder, view_type, view, y)
    return element_address(context, builder, view, index, _INTP(1))


def _scalar_index(view: Any, index: Any) -> Any:
    """Return the type that `index` is converted to if it picks one element of `view`, or else None."""
    if isinstance(view, SpanType) and isinstance(index, types.Integer):
        return types.intp
    pair = isinstance(index, types.BaseTuple) and len(index) == 2
    if isinstance(view, RowsType) and pair and all(isinstance(part, types.Integer) for part in index):
        return types.UniTuple(types.intp, 2)
    return None


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        view, index = args
        if (scalar := _scalar_index(view, index)) is not None:
            return view.dtype(view, scalar)
        if isinstance(view, SpanType | RowsType) and index == types.slice2_type:
            return view(view, index)
        if isinstance(view, RowsType) and isinstance(index, types.Integer):
            return SpanType(view.dtype)(view, types.intp)
        return None


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        view, index, value = args
        if (scalar := _scalar_index(view, index)) is not None:
            return types.none(view, scalar, types.unliteral(value))
        return None


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        return types.intp(*args) if isinstance(args[0], SpanType | RowsType) else None


@infer_getattr
class _SpanAttributes(AttributeTemplate):
    key: type = SpanType

    def resolve_dtype(self, view: Any) -> Any:
        return types.NumberClass(view.dtype)


@infer_getattr
class _RowsAttributes(_SpanAttributes):
    key = RowsType

    def resolve_flat(self, rows: RowsType) -> Any:
        return SpanType(rows.dtype)


for _size in _ROWS_SIZES:
    make_attribute_wrapper(RowsType, _size, _size)


@lower_getattr(SpanType, "dtype")
@lower_getattr(RowsType, "dtype")
def _lower_dtype(context: Any, builder: Any, view_type: Any, view: Any) -> Any:
    return context.get_dummy_value()


@lower_getattr(RowsType, "flat")
def _lower_flat(context: Any, builder: Any, rows_type: RowsType, rows: Any) -> Any:
    data, height, width, _, pitch = cgutils.unpack_tuple(builder, rows, 5)
    size = builder.add(builder.mul(builder.sub(height, _INTP(1)), pitch), width)
    return pack(context, builder, SpanType(rows_type.dtype), data, size)


@lower_builtin(len, SpanType)
@lower_builtin(len, RowsType)
def _lower_length(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


@lower_builtin(operator.getitem, RowsType, types.intp)
def _lower_row(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return row_of(context, builder, sig.args[0], *args)


@lower_builtin(operator.getitem, SpanType, types.intp)
@lower_builtin(operator.getitem, RowsType, types.UniTuple)
def _lower_read(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return context.unpack_value(
        builder, sig.return_type, _scalar_address(context, builder, sig.args[0], *args)
    )


@lower_builtin(operator.setitem, SpanType, types.intp, types.Any)
@lower_builtin(operator.setitem, RowsType, types.UniTuple, types.Any)
def _lower_write(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    view, dtype = sig.args[0], sig.args[0].dtype
    value = context.cast(builder, args[2], sig.args[2], dtype)
    context.pack_value(builder, dtype, value, _scalar_address(context, builder, view, *args[:2]))
    return context.get_dummy_value()


@lower_builtin(operator.getitem, SpanType, types.SliceType)
@lower_builtin(operator.getitem, RowsType, types.SliceType)
def _lower_slice(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    data, size, *others = cgutils.unpack_tuple(builder, args[0])
    start, stop, _ = cgutils.unpack_tuple(builder, args[1])
    count = builder.sub(builder.select(builder.icmp_signed("<", stop, size), stop, size), start)
    check_range(context, builder, start, count, size)
    offset = builder.mul(start, others[-1]) if others else start
    return pack(context, builder, sig.return_type, builder.gep(data, [offset]), count, *others)


@unbox(SpanType)
@unbox(RowsType)
def _unbox_view(view: Any, array: Any, c: Any) -> Any:
    """Read a view straight from NumPy's array struct, and refuse a layout that it would misread."""
    builder, one = c.builder, _INTP(1)
    # After the object header: data, ndim, shape, strides.
    fields = ir.LiteralStructType(
        [cgutils.voidptr_t, cgutils.int32_t, _INTP.as_pointer(), _INTP.as_pointer()]
    )
    after_header = cgutils.pointer_add(builder, array, object.__basicsize__, fields.as_pointer())
    data, ndim, shape, strides = cgutils.unpack_tuple(builder, builder.load(after_header))
    ndim = builder.sext(ndim, _INTP)
    itemsize = _INTP(c.context.get_abi_sizeof(c.context.get_data_type(view.dtype)))

    size, scattered = (
        cgutils.alloca_once_value(builder, one),
        cgutils.alloca_once_value(builder, cgutils.false_bit),
    )
    inner_axes = builder.sub(ndim, one) if isinstance(view, RowsType) else ndim
    with cgutils.for_range(builder, inner_axes) as loop:
        axis = builder.sub(builder.sub(ndim, one), loop.index)
        extent, stride = (builder.load(builder.gep(values, [axis])) for values in (shape, strides))
        gap = builder.icmp_signed("!=", stride, builder.mul(builder.load(size), itemsize))
        gap = builder.and_(gap, builder.icmp_signed(">", extent, one))
        builder.store(builder.or_(builder.load(scattered), gap), scattered)
        builder.store(builder.mul(builder.load(size), extent), size)

    sizes = [builder.load(size)]
    if isinstance(view, RowsType):
        last = builder.load(builder.gep(shape, [builder.sub(ndim, one)]))
        channels = builder.select(builder.icmp_signed(">", ndim, _INTP(2)), last, one)
        sizes = [builder.load(shape), sizes[0], channels, builder.sdiv(builder.load(strides), itemsize)]
    filled = builder.icmp_signed(">", builder.mul(sizes[0], builder.load(size)), _INTP(0))
    refused = builder.and_(builder.load(scattered), filled)
    with cgutils.if_unlikely(builder, refused):
        c.pyapi.err_set_string("PyExc_TypeError", f"a kernel cannot view scattered elements as {view}")
    return NativeValue(pack(c.context, builder, view, data, *sizes), is_error=refused)
