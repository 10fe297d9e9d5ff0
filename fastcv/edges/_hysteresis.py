"""Canny's second half: candidates that touch an edge become edges, until none is left.

Pixels are bits, 64 to a word, so one register grows the edges of hundreds of pixels at once. Each band
sweeps down and up its rows while that finds enough to pay. What winds too much for the sweeps is then
followed word by word from a stack, which bounds the time by the number of pixels. Last, the same stack
follows the edges that cross from one band into another.
"""

from typing import NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.images import I64, Array
from fastcv._core.jit import inline
from fastcv._core.views import Rows, Span

WORD = 64
GUARD = 1  #: words of zeros before each row. At least as many follow it.

_VECTOR = simd.BYTES // 8
_LEFTMOST, _RIGHTMOST = 1, -(2**63)  # a word's first and last pixel
_SWEEP_GAIN = 8  # sweep again if at least one word in this many changed
_BOTTOM = -1  # of the stack
_SEAM = -2  # in the links' guard word, marks a band's first row


class Bitmaps(NamedTuple):
    """Rows of int64 words, all with one pitch."""

    candidates: Rows
    edges: Rows
    links: Rows  #: for a word on the stack, the one under it; zero for any other


def new_words(height: int, width: int) -> Array:
    """Return uninitialised room for the bitmaps of an image of this size."""
    return np.empty((3 * height, -(-width // (WORD * _VECTOR)) * _VECTOR + 2 * GUARD), I64)


@inline
def as_bitmaps(words: Rows) -> Bitmaps:
    """Divide up what `new_words` returned."""
    height = words.height // 3
    return Bitmaps(words[:height], words[height : 2 * height], words[2 * height :])


@inline
def _words(row: Span, at: int) -> simd.Vector:
    return simd.bitcast(simd.load(row, at, _VECTOR), np.uint64)


@inline
def _touching(row: Span, at: int) -> simd.Vector:
    """Return the pixels that are set in `row`, or lie beside one that is."""
    words = _words(row, at)
    return words | words << 1 | words >> 1 | _words(row, at - 1) >> 63 | _words(row, at + 1) << 63


@inline
def _sweep_row(candidates: Span, edges: Span, neighbours: Span) -> int:
    """Grow a row's edges from those of a neighbouring row, and return how many words changed."""
    changed = 0
    for at in range(GUARD, len(edges) - GUARD, _VECTOR):
        free = _words(candidates, at)
        if simd.all_true(free == _words(edges, at)):
            continue
        grown = (_touching(neighbours, at) | _touching(edges, at)) & free
        grown |= (free + grown ^ free) & free  # a carry runs rightward through the candidates
        for step in (1, 2, 4, 8):  # and doubling steps run leftward
            grown |= grown >> step & free
            free &= free >> step
        changed += simd.popcount(simd.bits(grown != _words(edges, at)))
        simd.store(edges, at, simd.bitcast(grown, np.int64))
    return changed


@inline
def _sweep(bitmaps: Bitmaps, start: int, stop: int) -> None:
    candidates, edges, _ = bitmaps
    changed = words = (stop - start) * edges.width
    while changed * _SWEEP_GAIN >= words:
        changed = 0
        # Each row waits for the one before, so the two directions take turns to overlap their waits.
        for down in range(start + 1, stop):
            up = start + stop - 1 - down
            changed += _sweep_row(candidates[down], edges[down], edges[down - 1])
            changed += _sweep_row(candidates[up], edges[up], edges[up + 1])


@inline
def _paint(row: Span, word: int, bits: int) -> None:
    white = simd.splat(255, np.uint8, WORD)
    simd.store_first(row, word * WORD, simd.where(simd.from_bits(bits, WORD), white, 0))


@inline
def _spread(bits: int) -> int:
    return bits | bits << 1 | bits >> 1 & ~_RIGHTMOST


@inline
def _offer(bitmaps: Bitmaps, at: int, pixels: int, top: int) -> int:
    """Make edges of the candidates among these pixels of a word, and return the stack's new top."""
    edges, links = bitmaps.edges.flat, bitmaps.links.flat
    found = pixels & bitmaps.candidates.flat[at] & ~edges[at]
    if found:
        edges[at] |= found
        if not links[at]:
            links[at], top = top, at
    return top


@inline
def _follow(bitmaps: Bitmaps, out: Rows, first: int, last: int, start: int, stop: int) -> None:
    """Follow and paint every edge that can grow in rows ``first:last``, staying in rows ``start:stop``."""
    candidates, edges, links = bitmaps
    pitch, top = edges.pitch, _BOTTOM
    for y in range(first, last):
        above, below = edges[max(y - 1, start)], edges[min(y + 1, stop - 1)]
        for at in range(GUARD, edges.width - GUARD, _VECTOR):
            near = _touching(above, at) | _touching(edges[y], at) | _touching(below, at)
            found = near & _words(candidates[y], at) & ~_words(edges[y], at)
            lanes = simd.bits(found != 0)
            while lanes:
                lane = simd.trailing_zeros(lanes)
                top = _offer(bitmaps, y * pitch + at + lane, found[lane], top)
                lanes &= lanes - 1
    while top != _BOTTOM:
        at, y = top, top // pitch
        top, links.flat[at] = links.flat[at], 0
        bits, before = edges.flat[at], 0
        while bits != before:
            bits, before = _spread(bits) & candidates.flat[at], bits
        edges.flat[at] = bits
        _paint(out[y], at - y * pitch - GUARD, bits)
        for row in range(max(y - 1, start), min(y + 2, stop)):
            word = at + (row - y) * pitch
            top = _offer(bitmaps, word, _spread(bits), top)
            top = _offer(bitmaps, word - 1, bits << 63, top)
            top = _offer(bitmaps, word + 1, bits >> 63 & _LEFTMOST, top)


@inline
def link_band(bitmaps: Bitmaps, out: Rows, start: int, stop: int) -> None:
    """Write 255 to `out` at each candidate connected to an edge within the band, and 0 elsewhere."""
    candidates, edges, links = bitmaps
    words = (out.width + WORD - 1) // WORD
    for y in range(start, stop):
        candidates[y, 0] = edges[y, 0] = 0
        for at in range(GUARD + words, edges.width):
            candidates[y, at] = edges[y, at] = 0
    unlinked = links[start:stop].flat
    for at in range(len(unlinked)):
        unlinked[at] = 0
    links[start, 0] = _SEAM
    _sweep(bitmaps, start, stop)
    for y in range(start, stop):
        for word in range(words):
            _paint(out[y], word, edges[y, GUARD + word])
    _follow(bitmaps, out, start, stop, start, stop)


@inline
def link_seams(bitmaps: Bitmaps, out: Rows) -> None:
    """Follow the edges that cross between bands, once every band is linked."""
    for y in range(1, out.height):
        if bitmaps.links[y, 0] == _SEAM:
            _follow(bitmaps, out, y - 1, y + 1, 0, out.height)
