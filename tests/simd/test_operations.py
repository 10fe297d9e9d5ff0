"""Each vector operation against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcv import _simd as simd
from fastcv._core.jit import Const, inline, kernel
from fastcv._core.views import Rows, Span
from tests.support import noise

LANES = 64
INTEGERS = ["u1", "i1", "u2", "i2", "u4", "i4"]
FLOATS = ["f4", "f8"]


def operands(dtype):
    a, b = noise(LANES, dtype, 1), noise(LANES, dtype, 2)
    b[:8] = a[:8]
    if a.dtype.kind != "f":
        limits = np.iinfo(dtype)
        a[8:12], b[8:12] = [limits.min, limits.max] * 2, [limits.min] * 2 + [limits.max] * 2
    return a, b


@inline
def put(out: Span, row: int, vector):
    simd.store(out, row * LANES, vector)


@inline
def put_mask(out: Span, row: int, mask):
    put(out, row, simd.cast(mask, out))


def rows_of(function, dtype, *inputs, count, out_dtype=None):
    out = np.zeros((count, LANES), out_dtype or dtype)
    function(*inputs, out)
    return out


@kernel
def common(first: Span, second: Span, out: Span):
    a, b = simd.load(first, 0, LANES), simd.load(second, 0, LANES)
    total = a
    total += b
    results = (
        a + b,
        a - b,
        a * b,
        total,
        3 * a - 1,
        7 - a,
        -a,
        abs(a),
        simd.minimum(a, b),
        simd.maximum(a, 5),
    )
    for row, result in enumerate(
        (*results, simd.absdiff(a, b), simd.where(a < b, a, 9), simd.iota(a, LANES))
    ):
        put(out, row, result)
    less = a < b
    for row, mask in enumerate(
        (less, a <= b, a > b, a >= b, a == b, a != b, ~less, less | (a > 9), less & (a > 9))
    ):
        put_mask(out, 13 + row, mask)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_operators_shared_by_all_dtypes(dtype):
    a, b = operands(dtype)
    values = [a + b, a - b, a * b, a + b, 3 * a - 1, 7 - a, -a, abs(a), np.minimum(a, b), np.maximum(a, 5)]
    values += [np.maximum(a, b) - np.minimum(a, b), np.where(a < b, a, 9), np.arange(LANES)]
    values += [a < b, a <= b, a > b, a >= b, a == b, a != b, a >= b, (a < b) | (a > 9), (a < b) & (a > 9)]
    assert_array_equal(rows_of(common, dtype, a, b, count=len(values)), values)


@kernel
def integer_only(first: Span, second: Span, out: Span):
    a, b = simd.load(first, 0, LANES), simd.load(second, 0, LANES)
    bitwise = (a & b, a | b, a ^ b, ~a, a << 3, a >> 3, simd.popcount(a), simd.fma(a, b, a))
    exact = (simd.add_saturated(a, b), simd.sub_saturated(a, b), simd.multiply_high(a, b))
    for row, result in enumerate(bitwise + exact):
        put(out, row, result)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_operations(dtype):
    a, b = operands(dtype)
    x, y, limits = a.astype(object), b.astype(object), np.iinfo(dtype)
    values = [a & b, a | b, a ^ b, ~a, a << 3, a >> 3, np.bitwise_count(a.view(f"u{a.itemsize}")), a * b + a]
    values += [np.clip(x + y, limits.min, limits.max), np.clip(x - y, limits.min, limits.max)]
    values += [(x * y) >> limits.bits]
    assert_array_equal(rows_of(integer_only, dtype, a, b, count=len(values)), values)


@kernel
def float_only(first: Span, second: Span, out: Span):
    a, b = simd.load(first, 0, LANES), simd.load(second, 0, LANES)
    for row, result in enumerate(
        (a / b, simd.sqrt(abs(a)), simd.floor(a), simd.fma(a, b, 0.5), simd.minimum(a, b))
    ):
        put(out, row, result)
    put_mask(out, 5, a != a)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_operations(dtype):
    a, b = operands(dtype)
    a[20] = np.nan
    values = [a / b, np.sqrt(abs(a)), np.floor(a), a * b + 0.5, np.fmin(a, b), np.isnan(a)]
    assert_allclose(rows_of(float_only, dtype, a, b, count=6), values, rtol=4 * np.finfo(dtype).eps)


@kernel
def conversions(source: Span, out: Span):
    vector = simd.load(source, 0, LANES)
    put(out, 0, simd.cast(vector, out))
    put(out, 1, simd.saturate(vector, out))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("u1", "i2"),
        ("i1", "u2"),
        ("i2", "u1"),
        ("u2", "i2"),
        ("i4", "u1"),
        ("i4", "i2"),
        ("u4", "i4"),
        ("i4", "u4"),
        ("u1", "f4"),
        ("i4", "f8"),
        ("f8", "f4"),
        ("f4", "f8"),
    ],
)
def test_casts_wrap_and_saturation_clips(source, target):
    a, _ = operands(source)
    wrapped, clipped = rows_of(conversions, target, a, count=2)
    assert_array_equal(wrapped, a.astype(target))
    if target[0] != "f":
        assert_array_equal(clipped, np.clip(a.astype(np.int64), np.iinfo(target).min, np.iinfo(target).max))


@pytest.mark.parametrize("source", FLOATS)
@pytest.mark.parametrize("target", ["u1", "i2", "i4", "u4"])
def test_floats_round_to_even(source, target):
    a = np.arange(LANES, dtype=source) / 2
    a[-6:] = -1e30, 1e30, np.inf, np.nan, -2.5, 70000.5
    rounded, clipped = rows_of(conversions, target, a, count=2)
    assert_array_equal(rounded[:-6], np.rint(a[:-6]))
    limits = np.iinfo(target)
    expected = np.clip(np.rint(np.nan_to_num(a.astype(float), nan=-np.inf)), limits.min, limits.max)
    assert_array_equal(clipped, expected)


@kernel
def reinterpretations(source: Span, out: Span):
    vector = simd.load(source, 0, LANES)
    put(out, 0, simd.truncate(vector, np.int32))
    put(out, 1, simd.bitcast(simd.bitcast(vector, np.uint8), np.int32))


def test_truncate_and_bitcast():
    a, _ = operands("f4")
    assert_array_equal(rows_of(reinterpretations, "i4", a, count=2), [a.astype("i4"), a.view("i4")])


@kernel
def shuffles(first: Span, second: Span, out: Span):
    a, b = simd.load(first, 0, LANES), simd.load(second, 0, LANES)
    low, high = simd.halves(a)
    put(out, 0, simd.tile(high, LANES))
    put(out, 1, simd.interleave(low, high))
    put(out, 2, simd.every(simd.interleave(a, b), 1, 2))
    put(out, 3, simd.tile(low, LANES))
    put(out, 4, simd.slide(a, b, 3))
    put(out, 5, simd.slide(a, b, -1))
    put(out, 6, simd.splat_lane(a, -1))
    put(out, 7, simd.tile(simd.load(first, 0, 3), LANES))
    put(out, 8, simd.splat(a[5], a, LANES))
    put(out, 9, simd.gather(second, 63 - simd.iota(np.int32, LANES)))
    put(out, 10, simd.slides(a, b, 3, 2)[2])
    simd.prefetch(first, 10**6)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_shuffles(dtype):
    a, b = operands(dtype)
    both = np.concatenate([a, b])
    values = [np.tile(a[32:], 2), a.reshape(2, -1).T.ravel(), b, np.tile(a[:32], 2), both[3:67], both[63:127]]
    values += [np.full(LANES, a[-1]), np.resize(a[:3], LANES), np.full(LANES, a[5]), b[::-1], both[4:68]]
    assert_array_equal(rows_of(shuffles, dtype, a, b, count=11), values)


@kernel
def across(source: Span, out: Span):
    a = simd.load(source, 0, LANES)
    put(out, 0, simd.prefix_sum(a, 1))
    put(out, 1, simd.prefix_sum(a, 3))
    put_mask(out, 2, simd.from_bits(simd.bits(a > 7), LANES))
    totals = simd.reduce_sum(a), simd.reduce_min(a), simd.reduce_max(a)
    tests = simd.any_true(a > 7), simd.any_true(a != a), simd.all_true(a > 7), simd.all_true(a == a)
    flags = simd.bits(a > 7)
    return totals, tests, (flags, simd.popcount(flags), simd.trailing_zeros(flags), simd.trailing_zeros(0))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4"])
def test_reductions(dtype):
    a = np.rint(operands(dtype)[0]).astype(dtype)
    out = np.zeros((3, LANES), dtype)
    totals, tests, (flags, count, first, none) = across(a, out)
    by_channel = np.append(a, a[:2]).reshape(-1, 3).cumsum(0, dtype=dtype).ravel()[:LANES]
    assert_array_equal(out, [a.cumsum(dtype=dtype), by_channel, a > 7])
    assert totals == (a.sum(dtype=dtype), a.min(), a.max())
    assert tests == (True, False, False, True)
    assert flags == np.packbits(a > 7, bitorder="little").view(np.int64)[0]
    assert (count, first, none) == ((a > 7).sum(), np.argmax(a > 7), 64)


@kernel
def pair_products(a: Span, b: Span, count: Const, out: Span):
    simd.store(out, 0, simd.dot_pairs(simd.load(a, 0, count), simd.load(b, 0, count)))


@pytest.mark.parametrize("count", [6, 32, 128])  # the generic twin, one register or less, several
@pytest.mark.parametrize(("first", "second", "result"), [("i2", "i2", "i4"), ("u1", "i1", "i2")])
def test_dot_pairs(first, second, result, count):
    a, b, out = noise(count, first, 1), noise(count, second, 2), np.zeros(count // 2, result)
    pair_products(a, b, count, out)
    exact = (a.astype(int) * b).reshape(-1, 2).sum(1)
    assert_array_equal(out, np.clip(exact, np.iinfo(result).min, np.iinfo(result).max))


@kernel
def tails(source: Span, loaded: Span, stored: Span):
    simd.store(loaded, 0, simd.load_first(source, 2, LANES))
    simd.store_first(stored, 2, simd.splat(9, stored, LANES))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_partial_vectors_stop_at_the_end(dtype):
    source = noise(100, dtype)
    for size in (2, 3, 40, 65, 66, 80):
        loaded, stored = np.ones(LANES, dtype), np.zeros(100, dtype)
        tails(source[:size], loaded, stored[:size])
        present = source[2:size][:LANES]
        assert_array_equal(loaded, np.pad(present, (0, LANES - len(present))))
        assert_array_equal(np.flatnonzero(stored), 2 + np.arange(len(present)))


@kernel
def compress(source: Span, out: Span):
    end = 0
    count = simd.lanes(source, 2)
    for x in range(0, len(source), count):
        vector = simd.load(source, x, count)
        end = simd.store_compressed(out, end, vector, vector > 20)
    return end, simd.lanes(source)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f8"])
def test_store_compressed_and_lane_count(dtype):
    source, out = noise(256, dtype), np.zeros(256, dtype)
    end, lanes = compress(source, out)
    assert_array_equal(out[:end], source[source > 20])
    assert lanes == simd.BYTES // source.itemsize


@kernel
def rearrange(source: Span, indices: Span, count: Const, out: Span):
    simd.store(out, 0, simd.permute(simd.load(source, 0, count), simd.load(indices, 0, count)))


@pytest.mark.parametrize("registers", [1, 2])  # one instruction, and the generic twin
@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
def test_permute(dtype, registers):
    size = np.dtype(dtype).itemsize
    count = registers * simd.BYTES // size
    source, indices, out = noise(count, dtype), noise(count, f"i{size}", 1), np.zeros(count, dtype)
    rearrange(source, indices, count, out)
    assert_array_equal(out, source[indices % count])


@kernel
def turn(source: Rows, target: Rows, size: Const):
    simd.transpose(source, 3, target, 1, size)


@pytest.mark.parametrize(("dtype", "size"), [("f4", 16), ("f8", 2), ("u1", 8)])
def test_transpose(dtype, size):
    source, target = noise((size, 20), dtype), np.zeros((size, size + 2), dtype)
    turn(source, target, size)
    assert_array_equal(target, np.pad(source[:, 3 : 3 + size].T, [(0, 0), (1, 1)]))
