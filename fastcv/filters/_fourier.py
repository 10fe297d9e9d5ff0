"""Circular correlation of one complex tile, by FFT.

Transforms run down columns, one column per lane, so butterflies need no shuffles. Rows are transformed the
same way, a transposed strip at a time. Nothing is ever reordered: the inverse is the forward transform with
real and imaginary parts exchanged, and it reads its rows through the bit-reversed order that they lie in.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastcv import _simd as simd
from fastcv._core.bands import for_bands, scratch_rows
from fastcv._core.cache_lines import aligned_empty
from fastcv._core.images import Array, DType
from fastcv._core.jit import inline, kernel
from fastcv._core.views import Rows, Span
from fastcv._simd import Vector


class Axis(NamedTuple):
    """Tables for transforms of one length."""

    roots: Span | Any  #: cosine and sine, in turn, of ``-2 pi i / length``
    orders: Rows | Any  #: the natural order of rows, and the bit-reversed one


@cache
def axis(length: int, dtype: DType) -> Axis:
    """Return the tables for a power of two."""
    roots = np.exp(-2j * np.pi * np.arange(length) / length).view(float).astype(dtype)
    natural, shape = np.arange(length), (2,) * (length.bit_length() - 1)
    return Axis(roots, np.stack([natural, natural.reshape(shape).T.ravel()]))


@inline
def _store_turned(real: Span, imag: Span, x: int, a: Vector, b: Vector, cosine: Vector, sine: Vector) -> None:
    simd.store(real, x, simd.fma(a, cosine, -(b * sine)))
    simd.store(imag, x, simd.fma(a, sine, b * cosine))


@inline
def _transform(real: Rows, imag: Rows, x: int, roots: Span, order: Span) -> None:
    """Decimation in frequency: radix 4, then one radix-2 stage if the length is an odd power of two."""
    lanes, length = simd.lanes(real), len(order)
    quarter, stride = length // 4, 2
    while quarter:
        for j in range(quarter):
            at = j * stride
            w1, w2, w3 = (
                (roots[at], roots[at + 1]),
                (roots[2 * at], roots[2 * at + 1]),
                (roots[3 * at], roots[3 * at + 1]),
            )
            i = j
            while i < length:
                p, q, r, s = order[i], order[i + quarter], order[i + 2 * quarter], order[i + 3 * quarter]
                pr, qr = simd.load(real[p], x, lanes), simd.load(real[q], x, lanes)
                rr, sr = simd.load(real[r], x, lanes), simd.load(real[s], x, lanes)
                pi, qi = simd.load(imag[p], x, lanes), simd.load(imag[q], x, lanes)
                ri, si = simd.load(imag[r], x, lanes), simd.load(imag[s], x, lanes)
                ar, ai, br, bi = pr + rr, pi + ri, qr + sr, qi + si
                cr, ci, dr, di = pr - rr, pi - ri, qi - si, sr - qr
                simd.store(real[p], x, ar + br)
                simd.store(imag[p], x, ai + bi)
                _store_turned(real[q], imag[q], x, ar - br, ai - bi, *w2)
                _store_turned(real[r], imag[r], x, cr + dr, ci + di, *w1)
                _store_turned(real[s], imag[s], x, cr - dr, ci - di, *w3)
                i += 4 * quarter
        if quarter == 2:
            for i in range(0, length, 2):
                _butterfly(real[order[i]], real[order[i + 1]], x)
                _butterfly(imag[order[i]], imag[order[i + 1]], x)
        quarter, stride = quarter // 4, stride * 4


@inline
def _butterfly(first: Span, second: Span, x: int) -> None:
    lanes = simd.lanes(first)
    a, b = simd.load(first, x, lanes), simd.load(second, x, lanes)
    simd.store(first, x, a + b)
    simd.store(second, x, a - b)


@inline
def _transform_columns(real: Rows, imag: Rows, roots: Span, order: Span, width: int) -> None:
    for x in range(0, width, simd.lanes(real)):
        _transform(real, imag, x, roots, order)


@inline
def _transform_strip(real: Rows, imag: Rows, strip_real: Rows, strip_imag: Rows, along: Axis) -> None:
    """Transform the top rows of a tile, as many as there are lanes, into the columns of a strip."""
    lanes = simd.lanes(real)
    for x in range(0, len(strip_real), lanes):
        simd.transpose(real, x, strip_real[x:], 0, lanes)
        simd.transpose(imag, x, strip_imag[x:], 0, lanes)
    _transform(strip_real, strip_imag, 0, along.roots, along.orders[0])


@inline
def correlate(real: Rows, imag: Rows, strip: Rows, down: Axis, along: Axis, spectrum: Rows) -> None:
    """Correlate both planes, in place, with the kernel of `spectrum`. `strip` has two rows per column."""
    lanes, height, width = simd.lanes(real), down.orders.width, along.orders.width
    strip_real, strip_imag = strip[:width], strip[width:]
    _transform_columns(real, imag, down.roots, down.orders[0], width)
    for y in range(0, height, lanes):
        _transform_strip(real[y:], imag[y:], strip_real, strip_imag, along)
        factors = spectrum[2 * width * (y // lanes) :]
        for x in range(width):
            a, b = simd.load(strip_real[x], 0, lanes), simd.load(strip_imag[x], 0, lanes)
            cosine, sine = simd.load(factors[x], 0, lanes), simd.load(factors[width + x], 0, lanes)
            _store_turned(strip_real[x], strip_imag[x], 0, a, b, cosine, -sine)
        _transform(strip_imag, strip_real, 0, along.roots, along.orders[1])
        for x in range(0, width, lanes):
            simd.transpose(strip_real[x:], 0, real[y:], x, lanes)
            simd.transpose(strip_imag[x:], 0, imag[y:], x, lanes)
    _transform_columns(imag, real, down.roots, down.orders[1], width)


@inline
def _spectrum_band(
    weights: Rows, down: Axis, along: Axis, spectrum: Rows, tile: Rows, start: int, stop: int
) -> None:
    lanes, height, width = simd.lanes(tile), down.orders.width, along.orders.width
    real, imag = tile[:height], tile[height:]
    for y in range(len(weights)):
        for x in range(weights.width):
            real[y, x] = weights[y, x] * (1 / (height * width))
    _transform_columns(real, imag, down.roots, down.orders[0], weights.width)
    for index in range(start, stop):
        strip = spectrum[2 * width * index :]
        _transform_strip(
            real[index * lanes :], imag[index * lanes :], strip[:width], strip[width:][:width], along
        )


@kernel
def _spectrum(weights: Rows, down: Axis, along: Axis, spectrum: Rows) -> None:
    height, width = down.orders.width, along.orders.width
    tile = scratch_rows(weights.dtype, 2 * height, width)
    for_bands(_spectrum_band, (weights, down, along, spectrum, tile), height // simd.lanes(weights), 1)


def spectrum_of(weights: Array, down: Axis, along: Axis) -> Array:
    """Return what `correlate` multiplies by: the strips of the kernel's own transform, one after another."""
    size, lanes = len(down.roots) * len(along.roots) // 2, simd.BYTES // weights.itemsize
    spectrum = aligned_empty((size // lanes, lanes), weights.dtype)
    _spectrum(weights, down, along, spectrum)
    return spectrum
