"""Short, fixed-length sequences for `unrolled` loops, which keep them in registers."""

import operator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    lower_getattr,
    models,
    register_model,
    unbox,
)

from fastcv._core.images import Array, DType
from fastcv._core.views import SpanType, check_range, pack


@dataclass(frozen=True)
class Table:
    """A few numbers that a kernel holds in registers and indexes like a `Span`."""

    known: tuple[float | None, ...]  #: each number if it is compiled in, where zeros and ones cost nothing
    dtype: DType
    values: Array = field(compare=False)

    if TYPE_CHECKING:

        def __len__(self) -> int: ...
        def __getitem__(self, index: int) -> Any: ...


def table_of(values: Array, compiled_in: bool) -> Table:
    """Zeros are always compiled in. Each distinct set of such numbers compiles its own kernel."""
    known = tuple(value if compiled_in or value == 0 else None for value in values.ravel().tolist())
    return Table(known, values.dtype, values.ravel())


class TableType(types.Type):
    def __init__(self, table: Table) -> None:
        self.known, self.dtype = table.known, from_dtype(table.dtype)
        super().__init__(f"Table({self.dtype}, {self.known})")


@register_model(TableType)
class _TableModel(models.PrimitiveModel):
    def __init__(self, manager: Any, table: TableType) -> None:
        element = manager.lookup(table.dtype).get_value_type()
        super().__init__(manager, table, ir.VectorType(element, len(table.known)))


@unbox(TableType)
def _unbox_table(table: TableType, array: Any, c: Any) -> Any:
    data = c.builder.extract_value(c.unbox(SpanType(table.dtype), array).value, 0)
    vector = c.context.get_value_type(table)
    return NativeValue(c.builder.load(c.builder.bitcast(data, vector.as_pointer()), align=1))


@infer_global(len)
@infer_global(operator.getitem)
class _Lookup(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        table, *index = args
        if not isinstance(table, TableType):
            return None
        return table.dtype(table, types.intp) if index else types.intp(table)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = TableType

    def resolve_dtype(self, table: TableType) -> Any:
        return types.NumberClass(table.dtype)


@lower_getattr(TableType, "dtype")
def _lower_dtype(context: Any, builder: Any, table: TableType, value: Any) -> Any:
    return context.get_dummy_value()


@lower_builtin(len, TableType)
def _lower_length(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return cgutils.intp_t(len(sig.args[0].known))


@lower_builtin(operator.getitem, TableType, types.intp)
def _lower_entry(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    (values, index), known = args, sig.args[0].known
    check_range(context, builder, index, cgutils.intp_t(1), cgutils.intp_t(len(known)))
    if None not in known:
        values = ir.Constant(values.type, list(known))
    return builder.extract_element(values, index)


@intrinsic
def is_used(typingctx: Any, table: Any, index: Any) -> Any:
    """Tell whether ``table[index]`` is other than zero. In an unrolled loop the test costs nothing."""
    flags = ir.Constant(ir.VectorType(cgutils.bool_t, len(table.known)), [each != 0 for each in table.known])
    return types.boolean(table, types.intp), lambda context, builder, sig, args: builder.extract_element(
        flags, args[1]
    )


@intrinsic(prefer_literal=True)
def slots(typingctx: Any, example: Any, count: Any) -> Any:
    """Return a `Span` of `count` copies of `example`. Indexed only in unrolled loops, they are registers."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        variables = cgutils.alloca_once(builder, context.get_data_type(example), count.literal_value)
        for position in range(count.literal_value):
            context.pack_value(builder, example, args[0], builder.gep(variables, [cgutils.intp_t(position)]))
        return pack(context, builder, sig.return_type, variables, cgutils.intp_t(count.literal_value))

    return SpanType(example)(example, count), codegen
