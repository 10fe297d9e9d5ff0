"""Moving lanes about. Every pattern is known when compiling."""

from collections.abc import Iterable
from typing import Any

from numba import types

from fastcv._simd.vector import VectorType, emits, known, operation, pick


def _picks(indices: Iterable[int], vectors: list[Any], *constants: Any) -> Any:
    """Finish an operation that picks these lanes from one vector, or from two laid end to end."""
    indices = list(indices)
    if len(set(vectors)) > 1:
        return None
    result = VectorType(vectors[0].dtype, len(indices))
    return emits(
        result(*vectors, *constants), lambda builder, *args: pick(builder, indices, *args[: len(vectors)])
    )


@operation
def halves(typingctx: Any, vector: Any) -> Any:
    """Return the lower and the upper half."""
    size = vector.lanes // 2
    pair = types.UniTuple(VectorType(vector.dtype, size), 2)

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return context.make_tuple(
            builder, pair, [pick(builder, range(at, at + size), *args) for at in (0, size)]
        )

    return pair(vector), codegen


@operation
def interleave(typingctx: Any, a: Any, b: Any) -> Any:
    """Return ``a[0], b[0], a[1], b[1]`` and so on."""
    return _picks((lane + side for lane in range(a.lanes) for side in (0, a.lanes)), [a, b])


@operation
def every(typingctx: Any, vector: Any, start: Any, step: Any) -> Any:
    """Return ``vector[start::step]``, such as one channel of interleaved pixels."""
    if not known(start, step):
        return None
    return _picks(range(start.literal_value, vector.lanes, step.literal_value), [vector], start, step)


@operation
def slide(typingctx: Any, a: Any, b: Any, offset: Any) -> Any:
    """Return one vector's worth of `a` then `b`, from `offset` on; a negative one counts back from `b`."""
    if not known(offset):
        return None
    start = offset.literal_value + (a.lanes if offset.literal_value < 0 else 0)
    return _picks(range(start, start + a.lanes), [a, b], offset)


@operation
def splat_lane(typingctx: Any, vector: Any, lane: Any) -> Any:
    """Copy one lane, which may be negative as in Python, to all."""
    return _picks([lane.literal_value % vector.lanes] * vector.lanes, [vector], lane) if known(lane) else None


@operation
def tile(typingctx: Any, vector: Any, count: Any) -> Any:
    """Repeat `vector`, or cut it short, to fill `count` lanes, like ``np.resize``."""
    if not known(count):
        return None
    return _picks((lane % vector.lanes for lane in range(count.literal_value)), [vector], count)


@operation
def slides(typingctx: Any, a: Any, b: Any, count: Any, step: Any) -> Any:
    """Return ``slide(a, b, i * step)`` for each i below `count`, as a tuple. Unused ones cost nothing."""
    if a != b or not known(count, step):
        return None
    result = types.UniTuple(a, count.literal_value)

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        starts = (i * step.literal_value for i in range(result.count))
        return context.make_tuple(
            builder, result, [pick(builder, range(at, at + a.lanes), *args[:2]) for at in starts]
        )

    return result(a, b, count, step), codegen
