"""Checks that every stereo matcher makes."""

from typing import Any

from fastcv._core.checks import as_int
from fastcv._core.errors import bad_argument, describe
from fastcv._core.images import Array, as_image

LARGEST_WINDOW = 255  # whose 8-bit squared differences just fit 32 bits


def as_stereo_pair(left: Any, right: Any) -> tuple[Array, Array]:
    """Return two images of one shape and dtype."""
    left, right = as_image(left, "left"), as_image(right, "right")
    if left.shape != right.shape or left.dtype != right.dtype:
        raise bad_argument("right", right, f"like left, {describe(left)}")
    return left, right


def as_window(value: Any, name: str, smallest: int, default: int | None = None) -> int:
    """Return the side of a window, which must be odd to have a centre."""
    size = as_int(value, name, default=default)
    if not (smallest <= size <= LARGEST_WINDOW and size % 2):
        raise bad_argument(name, value, f"odd and from {smallest} to {LARGEST_WINDOW}")
    return size
