"""An explicit vector type for kernels, used as ``from fastcv import _simd as simd``.

Vectors lower to generic LLVM vector code, so one source serves AVX-512, AVX2, SSE and NEON. A vector may
be wider than a register: four registers' worth of lanes makes four independent dependency chains.

Operators work lane by lane on two vectors of one type, or on a vector and a scalar. Integers keep their
width and wrap. Comparisons give masks, which are vectors of booleans. ``v[i]`` is one lane.

Wherever a dtype is wanted, a NumPy type, a ``np.dtype``, a view or a vector will do. Lane counts must be
known when compiling: a literal, a ``Const`` argument, or the result of `lanes`, assigned once.
"""

from fastcv._simd.arithmetic import (
    absdiff,
    add_saturated,
    floor,
    fma,
    maximum,
    minimum,
    popcount,
    sqrt,
    sub_saturated,
    trailing_zeros,
    where,
)
from fastcv._simd.convert import bitcast, cast, saturate, truncate
from fastcv._simd.memory import (
    gather,
    load,
    load_first,
    prefetch,
    store,
    store_compressed,
    store_first,
)
from fastcv._simd.permute import permute
from fastcv._simd.products import dot_pairs, multiply_high
from fastcv._simd.reduce import (
    all_true,
    any_true,
    bits,
    from_bits,
    prefix_sum,
    reduce_max,
    reduce_min,
    reduce_sum,
)
from fastcv._simd.runs import even_runs, gather_runs, interleave_runs, repeat, resize_runs, tile_last
from fastcv._simd.shuffle import every, halves, interleave, slide, slides, splat_lane, tile
from fastcv._simd.square import row_minima
from fastcv._simd.target import BYTES
from fastcv._simd.transpose import transpose
from fastcv._simd.vector import Vector, iota, lanes, splat

__all__ = [
    "BYTES",
    "Vector",
    "absdiff",
    "add_saturated",
    "all_true",
    "any_true",
    "bitcast",
    "bits",
    "cast",
    "dot_pairs",
    "even_runs",
    "every",
    "floor",
    "fma",
    "from_bits",
    "gather",
    "gather_runs",
    "halves",
    "interleave",
    "interleave_runs",
    "iota",
    "lanes",
    "load",
    "load_first",
    "maximum",
    "minimum",
    "multiply_high",
    "permute",
    "popcount",
    "prefetch",
    "prefix_sum",
    "reduce_max",
    "reduce_min",
    "reduce_sum",
    "repeat",
    "resize_runs",
    "row_minima",
    "saturate",
    "slide",
    "slides",
    "splat",
    "splat_lane",
    "sqrt",
    "store",
    "store_compressed",
    "store_first",
    "sub_saturated",
    "tile",
    "tile_last",
    "trailing_zeros",
    "transpose",
    "truncate",
    "where",
]
