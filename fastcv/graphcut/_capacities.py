"""Checking capacities, and adding them up."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastcv._core.errors import bad_argument, failure
from fastcv._core.images import F64, I64, U8, U64, Array, as_array

_MOST_NODES = 2**29  # node numbers are int32, and a grid's margins can be larger than the grid


class Capacities(NamedTuple):
    """A checked array, and its largest value as a Python number."""

    values: Array
    largest: float

    def where(self, chosen: Array) -> "Capacities":
        """Return the values that a mask chooses. A scalar is repeated."""
        if self.values.ndim:
            return Capacities(self.values[chosen], self.largest)
        return Capacities(np.broadcast_to(self.values, int(np.count_nonzero(chosen))), self.largest)


def as_numbers(value: Any, name: str) -> Array:
    """Return `value` as an array of integers or floats."""
    if value is None:
        raise bad_argument(name, value, "a number or an array")
    array = as_array(value, name)
    return array.view(U8) if array.dtype.kind == "b" else array


def as_capacities(values: Array, name: str) -> Capacities:
    """Refuse negative and NaN values."""
    if not values.size:
        return Capacities(values.astype(U8), 0)  # an empty list is float, which must not make the flow one
    if values.dtype.kind != "u" and not (values.min() if values.ndim else values.item()) >= 0:
        position = tuple(map(int, np.unravel_index(values.argmin(), values.shape)))
        where = f" at index {position}" if position else ""
        raise failure(f"{name} must hold capacities of zero or more, but got {values[position]}{where}")
    return Capacities(values, (values.max() if values.ndim else values).item())


def as_terminals(
    source: Any, sink: Any, ndims: tuple[int, ...]
) -> tuple[Capacities, Capacities, tuple[int, ...]]:
    """Return the source and sink capacities, of which one may be a scalar, and the shape of the nodes."""
    source, sink = as_numbers(source, "source"), as_numbers(sink, "sink")
    name, shaped = ("sink", sink) if sink.ndim and not source.ndim else ("source", source)
    if shaped.ndim not in ndims:
        raise bad_argument(name, shaped, f"a {' or '.join(f'{ndim}-D' for ndim in ndims)} array")
    if sink.shape not in ((), shaped.shape):
        raise bad_argument("sink", sink, f"a number or an array of source's shape, {source.shape}")
    if shaped.size > _MOST_NODES:
        raise bad_argument(name, shaped, f"an array of at most {_MOST_NODES:,} nodes")
    return as_capacities(source, "source"), as_capacities(sink, "sink"), shaped.shape


def total(parts: Iterable[Capacities], integer: bool) -> float:
    """Return the sum of all the values: exact for integers, and with pairwise rounding for floats."""
    if integer:
        return sum(_exact_sum(values, int(largest)) for values, largest in parts)
    with np.errstate(over="ignore"):
        return sum(float(values.sum(dtype=F64)) for values, _ in parts)


def _exact_sum(values: Array, largest: int) -> int:
    if largest * values.size < 2**63:
        return int(values.sum(dtype=I64))
    values = values.astype(U64)
    return (int((values >> 32).sum()) << 32) + int((values & 0xFFFFFFFF).sum())
