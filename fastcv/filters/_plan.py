"""A filter whose arguments are checked and whose kernel is chosen, ready for any number of images."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from fastcv import _simd as simd
from fastcv._core.borders import border_index
from fastcv._core.checks import as_pair
from fastcv._core.errors import bad_argument
from fastcv._core.images import BOOL, STAND_INS, U8, Array, DType, as_depth, deliver, output
from fastcv._core.jit import Compiled, inline
from fastcv._core.threads import STEP, band_count, steps
from fastcv._core.views import Rows, Span

#: The longest side of any filter.
MAX_SIZE = 65535

REGISTERS = 4  # per vector, so that sums do not wait on each other
SLACK = REGISTERS * simd.BYTES  # spare elements in a scratch row, for the last vector to run into


class Window(NamedTuple):
    """A filter's extent, the position in it of the pixel being computed, and the border mode."""

    width: int
    height: int
    left: int
    top: int
    border: int


@inline
def unpacked(window: Span) -> Window:
    """Rebuild a window from ``np.array(window)``, which Numba dispatches on faster than on a NamedTuple."""
    return Window(window[0], window[1], window[2], window[3], window[4])


@inline
def row_at(src: Rows, y: int, window: Window, blank: Span) -> Span:
    """Return the image row that lies `y` rows below the top of the first output row's window."""
    source = border_index(y - window.top, src.height, window.border)
    return src[source] if source >= 0 else blank


def as_anchor(anchor: Any) -> tuple[int, int]:
    return (-1, -1) if anchor is None else as_pair(anchor, "anchor")


def window_of(width: int, height: int, anchor: Any, border: int) -> Window:
    """Place `anchor`, where None or -1 means the middle, in a window of this size."""
    x, y = as_anchor(anchor)
    if not (-1 <= x < width and -1 <= y < height):
        raise bad_argument("anchor", anchor, f"(-1, -1) or a point inside the {width}x{height} kernel")
    return Window(width, height, width // 2 if x < 0 else x, height // 2 if y < 0 else y, border)


class Pixels(NamedTuple):
    """The channel count, the dtypes that a kernel reads and writes, and the one that the caller gets."""

    channels: int
    source: DType
    out: DType
    result: DType


def pixels_of(dtype: DType, channels: tuple[int, ...], ddepth: Any = -1) -> Pixels:
    """`channels` is ``shape[2:]``. bool counts as uint8 zeros and ones; float16 is computed as float32."""
    result = as_depth(ddepth, "ddepth", U8 if dtype == BOOL else dtype)
    return Pixels(math.prod(channels), STAND_INS.get(dtype, dtype), STAND_INS.get(result, result), result)


@dataclass(frozen=True, slots=True)
class Plan:
    kernel: Compiled  #: takes ``(src, out, first_row, last_row, bands)``
    pixels: Pixels
    cost: float  #: nanoseconds per element

    def apply(self, src: Array, dst: Any) -> Array:
        """Filter an image that `as_image` returned."""
        _, source, written, result = self.pixels
        if src.dtype != source:
            src = src.astype(source)
        out = output(dst if written is result else None, src.shape, written, src)
        work = src.size * self.cost
        if work < STEP:
            self.kernel(src, out, 0, len(src), band_count(work))
        else:
            for first, last in steps(len(src), work):
                self.kernel(src, out, first, last, band_count(work))
        if written is not result:
            out = out.astype(result)
        return out if dst is None else deliver(out, dst)


def remembered(planner: Callable[..., Plan], count: int = 256) -> Callable[..., Plan]:
    """Cache a planner by its raw arguments, since checking them takes longer than filtering a thumbnail."""
    cached = lru_cache(maxsize=count, typed=True)(planner)

    def plan(*arguments: Any) -> Plan:
        try:
            return cached(*arguments)
        except TypeError:  # an unhashable argument, such as a 0-d array
            pass
        return planner(*arguments)

    return plan
