"""Filtering with the caller's own kernel."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcv._constants import BORDER_DEFAULT
from fastcv._core.borders import as_border
from fastcv._core.checks import as_float
from fastcv._core.errors import bad_argument, native
from fastcv._core.images import F64, Array, DType, as_array, as_image
from fastcv.filters import _finish, _stencil, _tiled
from fastcv.filters._dense import dense_cost, dense_plan
from fastcv.filters._plan import MAX_SIZE, Pixels, Plan, Window, as_anchor, pixels_of, remembered, window_of
from fastcv.filters._separable import separable_plan

MAX_TAPS = 4096 * 4096

_FEWEST_TAPS_FOR_FFT = 80
_MOST_TAPS_REMEMBERED = 128 * 128  # plans of larger kernels take too much memory to keep


@native
def filter2D(
    src: ArrayLike,
    ddepth: int,
    kernel: ArrayLike,
    dst: Array | None = None,
    anchor: Any = (-1, -1),
    delta: float = 0,
    borderType: int = BORDER_DEFAULT,
) -> Array:
    """Correlate an image with a kernel (which is not flipped), each channel by itself.

    Parameters
    ----------
    src : array, shape (H, W) or (H, W, C)
    ddepth : int
        The result's depth, such as ``CV_32F``, or -1 for that of `src`. Integers round and saturate.
    kernel : array, shape (rows, columns)
        Finite weights. A 1-D array is one row. Large kernels are applied by FFT.
    dst : array, optional
        Filled and returned if it has the result's shape and dtype. It may be `src`.
    anchor : (x, y)
        The kernel element that lies on the output pixel; -1 means the middle.
    delta : float
        Added to every result.
    borderType : int
        How the image continues beyond its edges.
    """
    image, weights = as_image(src, "src"), _as_kernel(kernel, "kernel")
    settings = (ddepth, *as_anchor(anchor), delta, borderType)
    if weights.size < _FEWEST_TAPS_FOR_FFT:
        plan = _small_plan(None, image.dtype, image.shape[2:], _frozen(weights), *settings)
    else:
        planner = _large_plan if weights.size <= _MOST_TAPS_REMEMBERED else _filter_plan
        plan = planner(image.shape, image.dtype, image.shape[2:], _frozen(weights), *settings)
    return plan.apply(image, dst)


@native
def sepFilter2D(
    src: ArrayLike,
    ddepth: int,
    kernelX: ArrayLike,
    kernelY: ArrayLike,
    dst: Array | None = None,
    anchor: Any = (-1, -1),
    delta: float = 0,
    borderType: int = BORDER_DEFAULT,
) -> Array:
    """Correlate an image with `kernelX` along its rows and `kernelY` down its columns.

    Each kernel is one row or one column of weights. The other parameters are those of `filter2D`.
    """
    image = as_image(src, "src")
    kernels = _frozen(_as_kernel(kernelX, "kernelX")), _frozen(_as_kernel(kernelY, "kernelY"))
    return _product_plan(
        image.dtype, image.shape[2:], *kernels, ddepth, *as_anchor(anchor), delta, borderType
    ).apply(image, dst)


def terms_plan(
    pixels: Pixels,
    window: Window,
    columns: Array,
    rows: Array,
    scale: float,
    delta: float,
    standard: bool = False,
) -> Plan:
    """Plan the sum over n of ``outer(columns[n], rows[n])``, in the narrowest arithmetic that is right."""
    column_gains, row_gains = np.abs(columns).sum(axis=1), np.abs(rows).sum(axis=1)
    real = _real_dtype(pixels, column_gains @ row_gains, *column_gains, *row_gains, scale, delta)
    down = across = real
    if _whole(columns) and _whole(rows) and pixels.source.kind != "f":
        across = _finish.exact_for(pixels.source, max(column_gains @ row_gains, *column_gains, *row_gains))
        down = (
            across
            if _stencil.suits(pixels, window, across)
            else _finish.exact_for(pixels.source, column_gains.max())
        )
    finish = _finish.affine(scale, delta, np.result_type(real, across))
    return separable_plan(pixels, window, columns.astype(down), rows.astype(across), finish, standard)


def weights_plan(
    pixels: Pixels, window: Window, weights: Array, scale: float, delta: float, standard: bool = False
) -> Plan:
    """Plan the direct sum with a 2-D kernel, as `terms_plan` does for separable ones."""
    gain = np.abs(weights).sum()
    real = _real_dtype(pixels, gain, scale, delta)
    dtype = _finish.exact_for(pixels.source, gain) if pixels.source.kind != "f" and _whole(weights) else real
    finish = _finish.affine(scale, delta, np.result_type(real, dtype))
    return dense_plan(pixels, window, weights.astype(dtype), finish, standard)


def _real_dtype(pixels: Pixels, *factors: float) -> DType:
    """float32, unless the images or the filter's own numbers need more."""
    moderate = all(factor == 0 or 1e-18 < abs(factor) < 1e18 for factor in factors)
    return _finish.float_for(pixels.source, pixels.out) if moderate else F64


def _whole(weights: Array) -> bool:
    return bool((weights == np.rint(weights)).all())


def _as_kernel(value: Any, name: str) -> Array:
    if value is None:
        raise bad_argument(name, value, "an array of weights")
    weights = as_array(value, name)
    if weights.ndim != 2:
        if type(value) is tuple and weights.ndim == 1:  # OpenCV reads a flat tuple as a column
            return weights[:, np.newaxis]
        if weights.shape[2:] not in ((), (1,)):
            raise bad_argument(name, weights, "a 1-D or 2-D array of weights")
        return np.atleast_2d(weights) if weights.ndim < 2 else weights[:, :, 0]
    return weights


def _frozen(weights: Array) -> tuple[bytes, DType, tuple[int, ...]]:
    """A cache key that a later change to the caller's array cannot touch."""
    if not 0 < weights.size <= MAX_TAPS or max(weights.shape) > MAX_SIZE:
        raise bad_argument(
            "the kernel", weights, f"from 1 to {MAX_SIZE} elements a side, and {MAX_TAPS} at most"
        )
    return weights.tobytes(), weights.dtype, weights.shape


def _thawed(frozen: tuple[bytes, DType, tuple[int, ...]], name: str) -> Array:
    content, dtype, shape = frozen
    weights = np.frombuffer(content, dtype).reshape(shape).astype(F64)
    if not np.isfinite(weights).all():
        raise bad_argument(f"every weight in {name}", weights[~np.isfinite(weights)][0].item(), "finite")
    return weights


def _filter_plan(
    shape: Any, dtype: DType, channels: Any, kernel: Any, ddepth: Any, x: int, y: int, delta: Any, border: Any
) -> Plan:
    """`shape` is the image's, or None for a kernel too small for an FFT."""
    pixels, weights = pixels_of(dtype, channels, ddepth), _thawed(kernel, "kernel")
    window = window_of(weights.shape[1], weights.shape[0], (x, y), as_border(border))
    delta = as_float(delta, "delta", default=0.0)
    if shape is not None:
        tiling = _tiled.best_tiling(shape, window, _tiled.transform_dtype(pixels, np.abs(weights).sum()))
        if tiling.cost < dense_cost(int(np.count_nonzero(weights)), _real_dtype(pixels).itemsize):
            return _tiled.tiled_plan(pixels, window, weights, delta, tiling)
    return weights_plan(pixels, window, weights, 1, delta)


_small_plan = remembered(_filter_plan)
_large_plan = remembered(_filter_plan, count=40)


@remembered
def _product_plan(
    dtype: DType, channels: Any, along: Any, down: Any, ddepth: Any, x: int, y: int, delta: Any, border: Any
) -> Plan:
    row, column = _thawed(along, "kernelX"), _thawed(down, "kernelY")
    for name, weights in (("kernelX", row), ("kernelY", column)):
        if 1 not in weights.shape:
            raise bad_argument(name, weights, "one row or one column")
    window = window_of(row.size, column.size, (x, y), as_border(border))
    delta = as_float(delta, "delta", default=0.0)
    return terms_plan(
        pixels_of(dtype, channels, ddepth), window, column.reshape(1, -1), row.reshape(1, -1), 1, delta
    )
