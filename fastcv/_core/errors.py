"""``fastcv.error``, and the hand-over to OpenCV of calls that a native function cannot serve."""

import reprlib
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from fastcv._core import forwarding

_P = ParamSpec("_P")
_R = TypeVar("_R")

_BAD_ARGUMENT = -5  # OpenCV's Error.StsBadArg


class error(Exception):
    """Bad input. With OpenCV installed ``fastcv.error`` is ``cv2.error``, so one clause catches both."""

    __module__ = "fastcv"
    code: int
    msg: str
    err: str
    func: str
    file: str
    line: int


@cache
def error_class() -> type[Exception]:
    """Return the class that users know as ``fastcv.error``."""
    wheel = forwarding.opencv()
    return error if wheel is None else wheel.error


def failure(message: str) -> Exception:
    """Return a ``fastcv.error`` to raise, with the attributes that OpenCV's carries."""
    exception = error_class()(message)
    vars(exception).update(code=_BAD_ARGUMENT, msg=message, err=message, func="", file="", line=0)
    return exception


def describe(value: object) -> str:
    """Return a short account of an argument for a message."""
    if getattr(value, "shape", ()) and hasattr(value, "dtype"):
        return f"an array of shape {value.shape} and dtype {value.dtype}"  # type: ignore[attr-defined]
    return reprlib.repr(value)


def bad_argument(name: str, value: object, needed: str) -> Exception:
    """Return the ``fastcv.error`` that reads "<name> must be <needed>, but got <value>"."""
    return failure(f"{name} must be {needed}, but got {describe(value)}")


class NotNative(Exception):
    """Raised inside a `native` function for a mode that only OpenCV has. The message names the mode."""


def native(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Mark a public function: if it raises `NotNative`, OpenCV's function of that name takes the call.

    A method's call goes to its object's ``_hand_over(name, *args, **kwargs)``. Where OpenCV has no such
    name, the caller gets ``fastcv.error`` instead.
    """

    @wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except NotNative as mode:
            lack = f"fastcv's {function.__qualname__} does not take {mode}"
        wheel = forwarding.opencv()
        if wheel is None:
            raise failure(f"{lack}, and {forwarding.why_unavailable()}")
        owner, _, name = function.__qualname__.rpartition(".")
        if not hasattr(wheel, owner or name):
            raise failure(lack)
        if owner:
            instance: Any = args[0]
            return instance._hand_over(name, *args[1:], **kwargs)
        return getattr(wheel, name)(*args, **kwargs)

    return call
