"""Tuples of numbers that `bind` compiles into a kernel."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

from fastcv._core.views import check_range


class TableType(types.Type):
    """The type holds the numbers, so the value holds nothing."""

    def __init__(self, values: tuple[float, ...]) -> None:
        self.values = values
        self.dtype = types.int64 if all(isinstance(value, int) for value in values) else types.float64
        super().__init__(f"Table{values}")


register_model(TableType)(models.OpaqueModel)


@unbox(TableType)
def _unbox_table(table: TableType, ignored: Any, c: Any) -> Any:
    return NativeValue(c.context.get_dummy_value())


@infer_global(len)
@infer_global(operator.getitem)
class _Lookup(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        table, *index = args
        if not isinstance(table, TableType):
            return None
        return table.dtype(table, types.intp) if index else types.intp(table)


@lower_builtin(len, TableType)
def _lower_length(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return cgutils.intp_t(len(sig.args[0].values))


@lower_builtin(operator.getitem, TableType, types.intp)
def _lower_entry(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    table, count = sig.args[0], len(sig.args[0].values)
    check_range(context, builder, args[1], cgutils.intp_t(1), cgutils.intp_t(count))
    entries = ir.Constant(ir.ArrayType(context.get_data_type(table.dtype), count), list(table.values))
    return builder.load(cgutils.gep_inbounds(builder, cgutils.global_constant(builder, "table", entries), 0, args[1]))
