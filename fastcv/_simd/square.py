"""Reducing many vectors at once."""

from typing import Any

from numba.core import cgutils

from fastcv._core.views import SpanType, element_address
from fastcv._simd.arithmetic import extremum
from fastcv._simd.vector import VectorType, known, operation, pick


@operation
def row_minima(typingctx: Any, span: Any, count: Any) -> Any:
    """Return ``span[: count * count].reshape(count, count).min(axis=1)``, for a power of two.

    Rows are merged in pairs as in a transposition, so each costs three instructions: a third of `reduce_min`.
    """
    if not (isinstance(span, SpanType) and known(count)) or count.literal_value.bit_count() != 1:
        return None
    size = count.literal_value
    vector = VectorType(span.dtype, size)

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        start = element_address(context, builder, args[0], cgutils.intp_t(0), cgutils.intp_t(size * size))
        start = builder.bitcast(start, vector.llvm.as_pointer())

        def merged(row: int, step: int) -> Any:
            """Emit rows ``row::step``, each folded into `step` lanes."""
            if step == size:
                return builder.load(builder.gep(start, [cgutils.intp_t(row)]), align=1)
            pair = merged(row, 2 * step), merged(row + step, 2 * step)
            lower = [lane + size - step if lane & step else lane for lane in range(size)]
            upper = [lane + step for lane in lower]
            return extremum(builder, vector, "min", pick(builder, lower, *pair), pick(builder, upper, *pair))

        return merged(0, 1)

    return vector(span, count), codegen
