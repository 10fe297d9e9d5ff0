"""Mean-shift filtering (Comaniciu and Meer), coarse to fine.

Every pixel of the pyramid's smallest level takes the colour of the mode that it climbs to. Each larger
level starts as the one above, enlarged, and only the pixels near that one's colour edges climb afresh.
"""

import math
from typing import Any

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands
from fastcv._core.checks import INT_MAX, as_criteria, as_float, as_int
from fastcv._core.errors import bad_argument, native
from fastcv._core.images import U8, Array, as_image, deliver, output
from fastcv._core.jit import inline, kernel
from fastcv._core.threads import band_count, steps
from fastcv._core.views import Rows
from fastcv.segment._mode_seeking import Search, seek_modes
from fastcv.segment._packed_colours import LANES, packed, split, squared_distance
from fastcv.warp._pyramid import pyramid_down, pyramid_up

_MOST_LEVELS = 8
_ITERATIONS, _MOST_ITERATIONS, _EPSILON = 5, 100, 1.0
_FAINTEST_EDGE = 16  # a squared colour distance
_WIDEST_RADIUS = 442  # reaches from black to white
_LONGEST_REACH = 512  # a window's sums fit int32
_LONGEST_SIDE, _MOST_PIXELS = 2**22, 2**29  # positions are exact in float32, and offsets fit int32
_FLOAT32_ERROR = 2.0**-22  # relative; it can tip a window's edge over to the next pixel
_STRETCH = 128  # pixels whose partial sums stay in the first-level cache
_DEAR_PIXEL = 10**7  # comparisons; Ctrl-C waits for a whole stretch of such pixels


@native
def pyrMeanShiftFiltering(
    src: Any, sp: float, sr: float, dst: Array | None = None, maxLevel: int | None = 1, termcrit: Any = None
) -> Array:
    """Flatten texture and gradients into patches of one colour, keeping the edges between them.

    Parameters
    ----------
    src : ndarray
        A uint8 image with three channels.
    sp : float
        How far the square window reaches from its centre, in pixels. Less than 1 counts as 1.
    sr : float
        The Euclidean distance within which colours are averaged.
    dst : ndarray, optional
        Filled and returned if it has the shape and dtype of `src`. It may be `src`.
    maxLevel : int, optional
        How often to halve the image, from 0 to 8. With 0, every pixel is filtered at full size.
    termcrit : (type, count, epsilon), optional
        A pixel stops after `count` steps (5 unless given, and from 1 to 100), or when its step in x, plus
        that in y, plus the square of that in colour, is at most `epsilon` (1 unless given).

    Returns
    -------
    ndarray
        The colour of each pixel's mode.

    Raises
    ------
    fastcv.error
        For another kind of image, or if `sp` is above 512 and the image is longer than 1025 pixels.

    Examples
    --------
    >>> speckled = np.full((8, 8, 3), 100, np.uint8)
    >>> speckled[3, 3] = 108
    >>> pyrMeanShiftFiltering(speckled, 3, 20)[3, 3].tolist()
    [100, 100, 100]
    """
    src = _as_colour_image(src)
    reach, radius = as_float(sp, "sp"), min(abs(as_float(sr, "sr")), _WIDEST_RADIUS)
    if reach > _LONGEST_REACH and max(src.shape) > 2 * _LONGEST_REACH + 1:
        raise bad_argument("sp", sp, f"at most {_LONGEST_REACH} for an image of this size")
    top = as_int(maxLevel, "maxLevel", 0, _MOST_LEVELS, default=1)
    iterations, epsilon = _stopping_rule(termcrit)
    out = output(dst, src.shape, U8, src)

    pyramid = [src]
    for _ in range(top):
        pyramid.append(pyramid_down(pyramid[-1]))
    squared_radius, coarser = round(radius * radius), None
    for level, image in reversed(list(enumerate(pyramid))):
        height, width, _ = image.shape
        filtered = np.empty(image.shape, U8) if level else out
        if coarser is None:
            edges = np.ones(((height + 1) // 2, width // 2 + 2 * LANES), U8)
        else:
            pyramid_up(coarser, filtered)
            edges = _colour_edges(coarser, max(squared_radius, _FAINTEST_EDGE))
        if np.count_nonzero(edges):
            search = _search(image, reach / 2**level, squared_radius, iterations, epsilon)
            _filter_level(image, edges, filtered, search)
        coarser = filtered
    return deliver(out, dst)


def _as_colour_image(src: Any) -> Array:
    image = as_image(src, "src", (U8,))
    if image.shape[2:] != (3,):
        raise bad_argument("src", src, "an image with three channels")
    if max(image.shape) > _LONGEST_SIDE or image.size > 3 * _MOST_PIXELS:
        raise bad_argument("src", src, f"at most {_LONGEST_SIDE} pixels long and {_MOST_PIXELS} in all")
    return image


def _stopping_rule(termcrit: Any) -> tuple[int, int]:
    """Return the most steps, and the largest change that counts as none. Changes are whole numbers."""
    count, epsilon = (None, None) if termcrit is None else as_criteria(termcrit, "termcrit")
    count, epsilon = _ITERATIONS if count is None else count, _EPSILON if epsilon is None else epsilon
    return min(max(count, 1), _MOST_ITERATIONS), int(min(max(epsilon, 0), INT_MAX))


def _search(image: Array, reach: float, squared_radius: int, iterations: int, epsilon: int) -> Search:
    height, width, _ = image.shape
    longest = max(width, height)
    reach = float(min(max(reach, 1), longest))
    side = 2 * int(reach + 0.5 + longest * _FLOAT32_ERROR) + 1
    widest, tallest = min(side, width), min(side, height)
    stretch = _STRETCH if widest * tallest * iterations < _DEAR_PIXEL else LANES
    return Search(width, height, reach, widest, tallest, squared_radius, iterations, epsilon, stretch)


def _filter_level(image: Array, edges: Array, out: Array, search: Search) -> None:
    step_time = 3 + search.widest * search.tallest / LANES  # nanoseconds
    longest_time = step_time * search.iterations * search.width * search.height
    count = search.height * math.ceil(search.width / search.stretch)
    pixels = packed(image, search.tallest)
    for start, stop in steps(count, longest_time):
        bands = band_count(longest_time * (stop - start) / count, per_thread=8)
        seek_modes(pixels, edges, out, search, start, stop, bands)


def _colour_edges(image: Array, contrast: int) -> Array:
    """Mark the inner pixels whose squared distance to one of their eight neighbours reaches `contrast`."""
    height, width, _ = image.shape
    edges = np.zeros((height, width + 2 * LANES), U8)
    if min(height, width) > 2:
        _mark_edges(packed(image, 0), width, contrast, edges, band_count(width * height / 2))
    return edges


@inline
def _mark_band(pixels: Rows, width: int, contrast: int, edges: Rows, start: int, stop: int) -> None:
    for y in range(max(start, 1), min(stop, edges.height - 1)):
        for x in range(1, width - 1, LANES):
            centre = split(simd.load(pixels[y], x, LANES))
            farthest = simd.splat(0, np.int32, LANES)
            for neighbour in range(9):
                colours = simd.load(pixels[y - 1 + neighbour // 3], x - 1 + neighbour % 3, LANES)
                farthest = simd.maximum(farthest, squared_distance(centre, split(colours)))
            simd.store_first(edges[y][: width - 1], x, simd.cast(farthest >= contrast, np.uint8))


@kernel
def _mark_edges(pixels: Rows, width: int, contrast: int, edges: Rows, bands: int) -> None:
    for_bands(_mark_band, (pixels, width, contrast, edges), edges.height, bands)
