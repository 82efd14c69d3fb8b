"""Loops in lanes: strides, gathers, division and edges, at lengths that leave partial steps."""

import numpy as np
import pytest

from language.support import floats, integers
from oracle import check
from parloop import _engine, prange
from processes import ROOT, run_python


def check_lanes(function, *arguments):
    report = check(function, *arguments, rtol=0, target="cpu").last_run
    assert any("vectorised" in note for note in report.loops[-1].notes), report


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8", "c16"])
@pytest.mark.parametrize("width", [2, 3, 4, 7])
def test_columns_of_short_rows(dtype, width):
    def mix(a, out):
        for i in prange(len(a)):
            if i % 7:
                out[i, 1] = a[i, 0] * a[i, -1] + a[len(a) - 1 - i, 1]
            out[i, 0] += a[i, 1]

    a = integers(9, 1003, width).astype(dtype)
    check(mix, a, np.ones_like(a), rtol=0)


def test_idle_lanes_read_nothing_out_of_range():
    def look_up(table, where):
        out = np.zeros(where.size)
        for i in prange(where.size):
            if where[i] < table.size:
                out[i] = np.sqrt(np.sqrt(abs(table[where[i]]))) / 3 / 5
        return out

    check_lanes(look_up, floats(50), np.where(integers(3, 1003), integers(50, 1003), 2**50))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "u4", "i8", "u8"])
def test_division_of_large_and_small_integers(dtype):
    def divide(a, b):
        return a // b, a % b, a // 7, a % 7, a // 8, a % 8

    info, rng = np.iinfo(dtype), np.random.default_rng(0)
    near = [sign * 2**bits + k for sign in (1, -1) for bits in (0, 7, 31, 32, 49, 50, 53, 63) for k in (-1, 0, 1)]
    edges = np.array([x for x in [*near, info.min, info.max] if info.min <= x <= info.max], dtype)
    a, b = (np.repeat(x, 64) for x in np.meshgrid(edges, edges))  # whole steps of each pair
    check_lanes(divide, a, b)
    check_lanes(divide, (rng.integers(-(2**49), 2**49, 4001)).astype(dtype), rng.integers(1, 99, 4001).astype(dtype))


def test_division_one_at_a_time():
    def divide(a, b):
        return a // b, a % b

    for a in (0, 5, -5, 2**32 - 1, 2**32, -(2**63)):
        for b in (1, 3, -3, 2**31, 2**31 + 1, 2**32):
            check(divide, a, b)


@pytest.mark.parametrize("radius", [0, 2, 40, 400])
def test_neighbours_beyond_the_edges(radius):
    def spread(a, r):
        out = np.empty_like(a)
        for i in prange(a.size):
            total = a[i - r]
            if i >= r:
                total += a[i - r]
            if i + r < a.size:
                total += a[i + r]
            out[i] = total
        return out

    check_lanes(spread, floats(1003), radius)


def test_an_argument_that_is_one_column():
    check_lanes(lambda a, b: a * b + b, floats(50, 203), floats(50, 1))


@pytest.mark.skipif("x86-64-v3" not in _engine.cpu_levels(), reason="needs AVX2")
def test_the_same_without_masked_instructions():
    arguments = ("-q", "-p", "no:cacheprovider", __file__, "-k", "short_rows or idle or beyond")
    assert " passed" in run_python("-m", "pytest", *arguments, cwd=ROOT, PARLOOP_CPU="x86-64-v3")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_fetching_the_next_row_reads_nothing_outside_the_array(dtype):
    def solve_both_ways(m, b):
        x = b.copy()
        for i in range(len(b)):
            x[i] = (x[i] - m[i, :i] @ x[:i]) / m[i, i]
        for i in range(len(b) - 1, -1, -1):
            x[i] = (x[i] - m[i, i + 1 :] @ x[i + 1 :]) / m[i, i]
        return x

    m, b = (floats(70, 70) / 70 + np.eye(70)).astype(dtype), floats(70).astype(dtype)
    compiled = check(solve_both_ways, m, b, rtol=1e-4, target="cpu")
    assert compiled.inspect("ir", m, b).count("load.then_") >= 2


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_conversions_on_both_sides_of_32_bits(dtype):
    def convert(reals, integers):
        whole = np.empty(len(reals), np.int64)
        for i in prange(len(reals)):
            whole[i] = int(reals[i])
        return whole, integers.astype(reals.dtype)

    edges = [sign * (2**bits + step) for sign in (1, -1) for bits in (24, 31, 32, 53, 62) for step in (-129, -1, 0, 1)]
    integers = np.arange(-100_000, 100_000)
    integers[:: 97 * 50][: len(edges) + 1] = [*edges, -(2**63)]
    check(convert, (integers + 0.75).astype(dtype), integers, rtol=0, target="cpu")


@pytest.mark.parametrize("far", [2**63 - 1, -(2**63)])
def test_a_guard_whose_sum_wraps_keeps_its_index_check(far):
    def look_up(table, keys):
        out = np.zeros(len(keys))
        for i in prange(len(keys)):
            k = keys[i]
            if k >= 0 and k + 1 < len(table):
                out[i] = table[k]
            if k - 1 >= 0 and k < len(table):
                out[i] = table[k - 1]
        return out

    keys = np.arange(100_000) % 12 - 1
    compiled = check(look_up, floats(9), keys, target="cpu")
    keys[70_000] = far
    with pytest.raises(IndexError):
        compiled(floats(9), keys)
