"""Canny's first half: the pixels whose gradient is stronger than their neighbours' across the edge.

A band keeps three rows of gradients, and tests the middle one without a branch per pixel: the gradient's
direction, rounded to a multiple of 45 degrees, selects which pair of neighbours sets the bar. The
results go to the two bitmaps that `fastcv.edges._hysteresis` works on.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.jit import Const, inline
from fastcv._core.views import Rows, Span
from fastcv.edges._gradient import MARGIN, Staging, derivatives
from fastcv.edges._hysteresis import GUARD, WORD, Bitmaps

_TAN_22_5 = 2 * 13573  # in 16 fractional bits, rounded to 15 as OpenCV does


class Gradients(NamedTuple):
    """Rings of rows. Strengths have a margin of zeros on either side."""

    dx: Rows
    dy: Rows
    strength: Rows


@inline
def _size(derivative: simd.Vector) -> simd.Vector:
    return simd.bitcast(abs(derivative), np.uint16)


@inline
def _strength(dx: simd.Vector, dy: simd.Vector, l2: Const, like: Span) -> simd.Vector:
    """Return ``dx**2 + dy**2``, which needs uint32, or ``|dx| + |dy|``, which fits uint16."""
    if l2:
        pairs = simd.interleave(dx, dy)
        return simd.cast(simd.dot_pairs(pairs, pairs), like)
    return simd.cast(simd.add_saturated(_size(dx), _size(dy)), like)


@inline
def _keep_strongest(
    staging: Staging, ring: Gradients, y: int, width: int, first: bool, radius: Const, l2: Const
) -> None:
    """Enter a staged channel's gradient wherever it is the `first`, or stronger than those before."""
    lanes = simd.lanes(np.int16)
    dxs, dys, strengths = ring.dx[y & 1], ring.dy[y & 1], ring.strength[y % 3]
    for x in range(0, width, lanes):
        dx, dy = derivatives(staging, x, radius)
        strength = _strength(dx, dy, l2, strengths)
        if not first:
            best = simd.load(strengths, MARGIN + x, lanes)
            dx = simd.where(strength > best, dx, simd.load(dxs, x, lanes))
            dy = simd.where(strength > best, dy, simd.load(dys, x, lanes))
            strength = simd.maximum(strength, best)
        simd.store(dxs, x, dx)
        simd.store(dys, x, dy)
        simd.store(strengths, MARGIN + x, strength)


@inline
def _bar(dx: simd.Vector, dy: simd.Vector, above: Span, row: Span, below: Span, at: int) -> simd.Vector:
    """Return the strength that each pixel must exceed. Of two equals on an axis, the first one wins."""
    lanes = simd.lanes(np.int16)
    right, down = simd.load(row, at + 1, lanes), simd.load(below, at, lanes)
    across = simd.maximum(simd.load(row, at - 1, lanes), simd.maximum(right, 1) - 1)
    upright = simd.maximum(simd.load(above, at, lanes), simd.maximum(down, 1) - 1)
    falling = simd.maximum(simd.load(above, at - 1, lanes), simd.load(below, at + 1, lanes))
    rising = simd.maximum(simd.load(above, at + 1, lanes), simd.load(below, at - 1, lanes))

    run, rise = _size(dx), _size(dy)
    shallow = simd.multiply_high(run, _TAN_22_5)
    steep = simd.add_saturated(run, run + shallow)  # tan(67.5) = 2 + tan(22.5)
    diagonal = simd.where((dx ^ dy) < 0, rising, falling)
    return simd.where(rise <= shallow, across, simd.where(rise > steep, upright, diagonal))


@inline
def _mark_row(ring: Gradients, y: int, width: int, low: int, high: int, bitmaps: Bitmaps) -> None:
    lanes = simd.lanes(np.int16)
    dxs, dys, candidates, edges = ring.dx[y & 1], ring.dy[y & 1], bitmaps.candidates[y], bitmaps.edges[y]
    above, row, below = ring.strength[(y + 2) % 3], ring.strength[y % 3], ring.strength[(y + 1) % 3]
    for word in range((width + WORD - 1) // WORD):
        weak = strong = 0
        if simd.any_true(simd.load(row, MARGIN + word * WORD, WORD) > low):
            for bit in range(0, WORD, lanes):
                x = word * WORD + bit
                strength = simd.load(row, MARGIN + x, lanes)
                bar = _bar(simd.load(dxs, x, lanes), simd.load(dys, x, lanes), above, row, below, MARGIN + x)
                weak |= simd.bits(strength > simd.maximum(bar, low)) << bit
                strong |= simd.bits(strength > high) << bit
        candidates[GUARD + word], edges[GUARD + word] = weak, weak & strong


@inline
def mark_ridges(
    sources: tuple[Rows, Rows],
    stage: Const,
    radius: Const,
    l2: Const,
    levels: tuple[int, int],
    staging: Staging,
    ring: Gradients,
    bitmaps: Bitmaps,
    start: int,
    stop: int,
) -> None:
    """Mark a band's ridge pixels above the lower level as candidates, and above the higher as edges too."""
    image, second = sources
    width, lanes = image.width // image.channels, simd.lanes(np.int16)
    top = max(start - 1, 0)
    for y in range(top, stop + 1):
        filled = width if y < image.height else 0
        for channel in range(image.channels if filled else 0):
            stage(image, second, y, channel, y == top, staging, radius)
            _keep_strongest(staging, ring, y, width, channel == 0, radius, l2)
        for x in range(filled, width + 1, lanes):
            simd.store(ring.strength[y % 3], MARGIN + x, simd.splat(0, ring.strength, lanes))
        if y > start:
            _mark_row(ring, y - 1, width, min(levels), max(levels), bitmaps)
