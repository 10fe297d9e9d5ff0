"""What lies beyond an image's edge."""

from typing import Any

from fastcv._constants import (
    BORDER_CONSTANT,
    BORDER_DEFAULT,
    BORDER_ISOLATED,
    BORDER_REFLECT,
    BORDER_REPLICATE,
    BORDER_WRAP,
)
from fastcv._core.checks import as_int
from fastcv._core.errors import bad_argument
from fastcv._core.jit import inline, scalar
from fastcv._core.views import Span

OUTSIDE = -1


def as_border(value: Any, name: str = "borderType") -> int:
    """Return a border mode without ``BORDER_ISOLATED``: an array never shows what surrounds a crop."""
    border = as_int(value, name, default=BORDER_DEFAULT) & ~BORDER_ISOLATED
    if not BORDER_CONSTANT <= border <= BORDER_DEFAULT:
        raise bad_argument(name, value, "BORDER_CONSTANT, _REPLICATE, _REFLECT, _WRAP or _REFLECT_101")
    return border


@inline
def border_index(index: int, size: int, border: int) -> int:
    """Return the position in ``range(size)`` that `index` repeats, or `OUTSIDE` for a constant border."""
    if 0 <= index < size:
        return index
    if border == BORDER_CONSTANT:
        return OUTSIDE
    if border == BORDER_REPLICATE or size == 1:
        return 0 if index < 0 else size - 1
    if border == BORDER_WRAP:
        return index % size
    doubled_edge = 1 if border == BORDER_REFLECT else 0
    period = 2 * (size - 1 + doubled_edge)
    mirrored = -index - doubled_edge if index < 0 else index
    if mirrored >= period:
        mirrored %= period
    return mirrored if mirrored < size else period - doubled_edge - mirrored


@scalar
def margin_sources(sources: Span, width: int, channels: int, before: int, border: int) -> None:
    """Fill `sources` with the element of a row that each margin element repeats, negative for none.

    The first `before` pixels lie left of a row `width` pixels wide, and the others right of it.
    """
    for pixel in range(len(sources) // channels):
        source = border_index(pixel - before + (width if pixel >= before else 0), width, border)
        for channel in range(channels):
            sources[pixel * channels + channel] = source * channels + channel


@scalar
def fill_margins(padded: Span, before: int, size: int, sources: Span, outside: Any) -> None:
    """Write the margins around the row that lies in ``padded[before : before + size]``."""
    for i in range(len(sources)):
        source = sources[i]
        padded[i if i < before else i + size] = (
            padded[before + source] if source >= 0 else padded.dtype(outside)
        )
