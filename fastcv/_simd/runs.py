"""Moving runs of neighbouring lanes as units, such as the channels of a pixel or a piece of a row."""

from typing import Any

from numba.core import cgutils

from fastcv._core.views import SpanType, element_address
from fastcv._simd.vector import VectorType, emits, known, operation, pick


@operation
def repeat(typingctx: Any, vector: Any, run: Any) -> Any:
    """Turn each lane into `run` equal ones, like ``np.repeat``."""
    if not known(run):
        return None
    indices = [lane for lane in range(vector.lanes) for _ in range(run.literal_value)]
    result = VectorType(vector.dtype, len(indices))
    return emits(result(vector, run), lambda builder, value, _: pick(builder, indices, value))


@operation
def tile_last(typingctx: Any, vector: Any, run: Any) -> Any:
    """Fill a vector with copies of its last `run` lanes: what a `prefix_sum` carries into the next one."""
    if not known(run) or run.literal_value > vector.lanes:
        return None
    indices = [vector.lanes - run.literal_value + lane % run.literal_value for lane in range(vector.lanes)]
    return emits(vector(vector, run), lambda builder, value, _: pick(builder, indices, value))


@operation
def resize_runs(typingctx: Any, vector: Any, run: Any, new_run: Any) -> Any:
    """Cut each `run` lanes short, or pad them with zeros, to make `new_run`."""
    if not known(run, new_run) or vector.lanes % run.literal_value:
        return None
    indices = [
        start + lane if lane < run.literal_value else vector.lanes
        for start in range(0, vector.lanes, run.literal_value)
        for lane in range(new_run.literal_value)
    ]
    result = VectorType(vector.dtype, len(indices))
    return emits(result(vector, run, new_run), lambda builder, value, *_: pick(builder, indices, value))


@operation
def even_runs(typingctx: Any, vector: Any, run: Any) -> Any:
    """Keep `run` lanes, skip as many, and so on, to fill half as many lanes. Any left over are zero."""
    if not known(run):
        return None
    size = run.literal_value
    indices = [min(lane + lane // size * size, vector.lanes) for lane in range(vector.lanes // 2)]
    result = VectorType(vector.dtype, len(indices))
    return emits(result(vector, run), lambda builder, value, _: pick(builder, indices, value))


@operation
def interleave_runs(typingctx: Any, a: Any, b: Any, run: Any) -> Any:
    """Return `run` lanes of `a`, as many of `b`, the next of `a` and so on, in twice as many lanes.

    Lanes after the last whole pair of runs are unspecified. Such waste is better than a lane count that is
    not a power of two, which LLVM may shuffle one lane at a time.
    """
    if a != b or not known(run):
        return None
    places = (divmod(lane, run.literal_value) for lane in range(2 * a.lanes))
    indices = [n % 2 * a.lanes + min(n // 2 * run.literal_value + lane, a.lanes - 1) for n, lane in places]
    result = VectorType(a.dtype, len(indices))
    return emits(result(a, b, run), lambda builder, x, y, _: pick(builder, indices, x, y))


@operation
def gather_runs(typingctx: Any, span: Any, starts: Any, run: Any) -> Any:
    """Return ``span[start : start + run]`` for each of a power of two of signed `starts`, end to end."""
    if not (isinstance(span, SpanType) and known(run) and starts.signed) or starts.lanes & (starts.lanes - 1):
        return None
    piece = VectorType(span.dtype, run.literal_value)

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        parts = []
        for lane in map(cgutils.int32_t, range(starts.lanes)):
            start = builder.sext(builder.extract_element(args[1], lane), cgutils.intp_t)
            address = element_address(context, builder, args[0], start, cgutils.intp_t(piece.lanes))
            parts.append(builder.load(builder.bitcast(address, piece.llvm.as_pointer()), align=1))
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [pick(builder, range(2 * low.type.count), low, high) for low, high in pairs]
        return parts[0]

    return VectorType(span.dtype, starts.lanes * piece.lanes)(span, starts, run), codegen
