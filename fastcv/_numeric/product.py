"""The innermost block of a matrix product.

`block_product` keeps six rows of the result in registers while it runs down the shared axis, so each
vector loaded from the right-hand matrix is used six times. What a multiplication means is a parameter:
`simd.fma` for floats, or `add_pair_products`, which does twice the work per instruction on 16-bit integers.
"""

import numpy as np

from fastcv import _simd as simd
from fastcv._core.jit import Const, inline
from fastcv._core.views import Rows, Span

BLOCK_ROWS = 6

# Six rows of this many registers, and the operands, fill AVX-512's 32 registers or AVX2's 16.
_REGISTERS = 4 if simd.BYTES == 64 else 2


@inline
def add_pair_products(a: simd.Vector, b: simd.Vector, total: simd.Vector) -> simd.Vector:
    """Multiply and add int32 lanes that each hold two int16 neighbours along the shared axis."""
    return total + simd.dot_pairs(simd.bitcast(a, np.int16), simd.bitcast(b, np.int16))


@inline
def block_product(left: Rows, panel: Span, out: Rows, multiply_add: Const) -> None:
    """Set ``out = left @ panel`` for the first `BLOCK_ROWS` rows of `left` and `out`.

    `panel` holds ``left.width`` rows of ``out.width`` elements, a multiple of 64. It should fit the
    first-level cache and start on a cache line. `multiply_add` is an `inline` ``(a, b, total) -> total``.
    """
    lanes = simd.lanes(out, _REGISTERS)
    for x in range(0, out.width, lanes):
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = simd.splat(0, out, lanes)
        for i in range(left.width):
            right = simd.load(panel, i * out.width + x, lanes)
            sum0 = multiply_add(simd.splat(left[0, i], left, lanes), right, sum0)
            sum1 = multiply_add(simd.splat(left[1, i], left, lanes), right, sum1)
            sum2 = multiply_add(simd.splat(left[2, i], left, lanes), right, sum2)
            sum3 = multiply_add(simd.splat(left[3, i], left, lanes), right, sum3)
            sum4 = multiply_add(simd.splat(left[4, i], left, lanes), right, sum4)
            sum5 = multiply_add(simd.splat(left[5, i], left, lanes), right, sum5)
        simd.store(out[0], x, sum0)
        simd.store(out[1], x, sum1)
        simd.store(out[2], x, sum2)
        simd.store(out[3], x, sum3)
        simd.store(out[4], x, sum4)
        simd.store(out[5], x, sum5)
