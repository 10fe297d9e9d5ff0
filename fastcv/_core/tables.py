"""Small tables of numbers that `bind` compiles into a kernel."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import NativeValue, lower_builtin, lower_getattr, models, register_model, unbox

from fastcv._core.views import check_range


@dataclass(frozen=True)
class Table:
    """A few numbers that a kernel indexes like a `Span`. Once unrolled, zeros and ones cost nothing."""

    values: tuple[float, ...]
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return len(self.values)


class TableType(types.Type):
    """The type holds the numbers, so the value holds nothing."""

    def __init__(self, table: Table) -> None:
        self.values, self.dtype = np.array(table.values, table.dtype).tolist(), from_dtype(table.dtype)
        super().__init__(f"Table({self.dtype}, {self.values})")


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


@infer_getattr
class _Attributes(AttributeTemplate):
    key = TableType

    def resolve_dtype(self, table: TableType) -> Any:
        return types.NumberClass(table.dtype)


@lower_getattr(TableType, "dtype")
def _lower_dtype(context: Any, builder: Any, table: TableType, value: Any) -> Any:
    return value


@lower_builtin(len, TableType)
def _lower_length(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return cgutils.intp_t(len(sig.args[0].values))


@lower_builtin(operator.getitem, TableType, types.intp)
def _lower_entry(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    table, count = sig.args[0], len(sig.args[0].values)
    check_range(context, builder, args[1], cgutils.intp_t(1), cgutils.intp_t(count))
    entries = ir.Constant(ir.ArrayType(context.get_data_type(table.dtype), count), list(table.values))
    return builder.load(
        cgutils.gep_inbounds(builder, cgutils.global_constant(builder, "table", entries), 0, args[1])
    )


def unroll_loops(module: Any) -> None:
    """Ask LLVM to unroll each loop fully: by itself it declines once a body has a few wide vectors."""
    request = module.add_metadata(["llvm.loop.unroll.full"])
    for function in module.functions:
        loops: dict[Any, Any] = {}
        for latch, header in _back_edges(function.blocks[:1], [], set()):
            if header not in loops:
                loops[header] = node = ir.MDValue(module, [], name=str(len(module.metadata)))
                node.operands = (node, request)
            latch.terminator.set_metadata("llvm.loop", loops[header])


def _back_edges(blocks: list[Any], path: list[Any], seen: set[Any]) -> Iterator[tuple[Any, Any]]:
    for block in blocks:
        if block in path:
            yield path[-1], block
        elif block not in seen:
            seen.add(block)
            successors = [each for each in block.terminator.operands if isinstance(each, ir.Block)]
            yield from _back_edges(successors, [*path, block], seen)
