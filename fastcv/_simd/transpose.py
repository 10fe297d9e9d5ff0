"""Transposing square blocks through registers."""

from typing import Any

from numba import types
from numba.core import cgutils

from fastcv._core.views import RowsType, element_address, row_of
from fastcv._simd.vector import VectorType, known, operation, pick

_INTP = cgutils.intp_t


@operation
def transpose(typingctx: Any, source: Any, source_x: Any, target: Any, target_x: Any, size: Any) -> Any:
    """Set ``target[j, target_x + i] = source[i, source_x + j]`` for all i, j below `size`, a power of two."""
    if not (isinstance(source, RowsType) and source == target and known(size)):
        return None
    count = size.literal_value
    pointer = VectorType(source.dtype, count).llvm.as_pointer()

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        def address(rows: Any, y: int, x: Any) -> Any:
            row = row_of(context, builder, source, rows, _INTP(y))
            return builder.bitcast(element_address(context, builder, row, x, _INTP(count)), pointer)

        vectors = [builder.load(address(args[0], y, args[1]), align=1) for y in range(count)]
        # Each round swaps one bit of the row number with the same bit of the lane number.
        for bit in (1 << power for power in range(count.bit_length() - 1)):
            low = [count + lane - bit if lane & bit else lane for lane in range(count)]
            high = [lane + bit for lane in low]
            for y in (y for y in range(count) if not y & bit):
                pair = vectors[y], vectors[y + bit]
                vectors[y], vectors[y + bit] = pick(builder, low, *pair), pick(builder, high, *pair)
        for y, vector in enumerate(vectors):
            builder.store(vector, address(args[2], y, args[3]), align=1)
        return context.get_dummy_value()

    return types.none(source, types.intp, target, types.intp, size), codegen
