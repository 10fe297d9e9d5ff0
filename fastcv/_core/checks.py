"""Checks of scalar arguments. Each returns plain Python values, which Numba dispatches on fastest."""

import math
import operator
from typing import Any

from fastcv._core.errors import bad_argument

INT_MIN, INT_MAX = -(2**31), 2**31 - 1


def as_int(value: Any, name: str, low: int = INT_MIN, high: int = INT_MAX, default: int | None = None) -> int:
    """Return `value` as an int in ``low..high``, or `default` for None."""
    if type(value) is not int:
        if value is None and default is not None:
            return default
        try:
            value = int(operator.index(value))
        except TypeError:
            raise bad_argument(name, value, "an integer") from None
    if not low <= value <= high:
        open_ended = high == INT_MAX and value < low
        raise bad_argument(name, value, f"at least {low}" if open_ended else f"from {low} to {high}")
    return value


def as_float(value: Any, name: str, low: float = -math.inf, default: float | None = None) -> float:
    """Return `value` as a finite float of at least `low`, or `default` for None."""
    if value is None and default is not None:
        return default
    try:
        finite = math.isfinite(value)
    except (TypeError, OverflowError):
        finite = False
    if not finite:
        raise bad_argument(name, value, "a finite number")
    if value < low:
        raise bad_argument(name, value, f"at least {low}")
    return float(value)


def as_positive(value: Any, name: str) -> float:
    """Return `value` as a finite float above zero."""
    number = as_float(value, name)
    if number <= 0:
        raise bad_argument(name, value, "above zero")
    return number


def as_flag(value: Any, name: str, default: bool = False) -> bool:
    """Return a bool or an integer as a bool, or `default` for None."""
    if value is None:
        return default
    if getattr(value, "ndim", 0) or not (hasattr(value, "__index__") or value in (True, False)):
        raise bad_argument(name, value, "True or False")
    return bool(value)


def as_choice(value: Any, name: str, *choices: str) -> str:
    """Return one of `choices`; None means the first."""
    if value is not None and not (isinstance(value, str) and value in choices):
        raise bad_argument(name, value, " or ".join(map(repr, choices)))
    return value or choices[0]


def as_pair(value: Any, name: str, low: int = INT_MIN, high: int = INT_MAX) -> tuple[int, int]:
    """Return a size or a point, given as any sequence of two integers in ``low..high``."""
    try:
        x, y = value
    except (TypeError, ValueError):
        raise bad_argument(name, value, "a pair of integers") from None
    if type(x) is int is type(y) and low <= x <= high and low <= y <= high:
        return x, y
    return as_int(x, name, low, high), as_int(y, name, low, high)


def as_criteria(value: Any, name: str) -> tuple[int | None, float | None]:
    """Return OpenCV's ``(type, count, epsilon)`` as ``(count, epsilon)``, with None for an unused one."""
    try:
        kind, count, epsilon = value
    except (TypeError, ValueError):
        raise bad_argument(name, value, "a triple (type, maximum count, epsilon)") from None
    kind = as_int(kind, f"{name}'s type", 0, 3)
    count, epsilon = as_int(count, f"{name}'s count"), as_float(epsilon, f"{name}'s epsilon")
    return (count if kind & 1 else None), (epsilon if kind & 2 else None)
