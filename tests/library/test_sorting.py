"""Sorting, selecting and searching."""

import numpy as np
import pytest

from oracle import check
from parloop import njit, prange
from parloop._prelude import sorting
from tables import LAYOUTS, agree, sample


def with_nans(a):
    if a.dtype.kind in "fc":
        a.flat[::7], a.flat[3::11] = np.nan, -np.inf
    if a.dtype.kind == "c":
        a.imag.flat[::5] = np.nan
    return a


@pytest.mark.parametrize(("dtype", "layout"), [("f4", "C"), ("u1", "Fortran"), ("c16", "backwards"), ("?", "C")])
def test_dtypes_and_layouts(dtype, layout):
    agree(
        """
        np.sort(a), np.argsort(a, 0, kind="stable")
        np.partition(a, 1, None)[1], a.ravel()[np.argpartition(a, [-2, 1], None)[-2]]
        np.searchsorted(np.sort(a, None), a, "right")
        """,
        *({"a": LAYOUTS[layout](with_nans(sample(shape, dtype)))} for shape in [(3, 40), (2, 300), (300, 2)]),
    )


def test_methods_and_axes():
    agree(
        """
        b = a.copy(); b[::2].sort(axis); b
        np.take_along_axis(a, a.argsort(axis), axis)
        np.signbit(np.sort(a * 0.0, axis, stable=True))
        b = a.copy(); b.partition(2, axis); b.take(2, axis)
        np.take_along_axis(a, a.argpartition(2, axis), axis).take(2, axis)
        np.partition(a, 30, axis).shape
        np.sort(a, kind="fastest")
        """,
        *({"a": sample((5, 20)), "axis": axis} for axis in (0, -1, 2)),
        {"a": sample((0, 20)), "axis": 1},
    )


def test_inside_a_parallel_loop():
    agree(
        """
        np.sort(a)
        np.argsort(a, kind="mergesort")
        np.median(a[a == a])
        """,
        *({"a": with_nans(sample(n))} for n in (0, 1, 17, 1000)),
        in_loop=True,
    )


def hardest_input(n):
    """McIlroy's adversary decides the values while a quicksort runs, so that every pivot is among the smallest."""
    values, decided, candidate = [n] * n, 0, 0

    def less(i, j):
        nonlocal decided, candidate
        if values[i] == values[j] == n:
            values[i if i == candidate else j], decided = decided, decided + 1
        candidate = i if values[i] == n else j if values[j] == n else candidate
        less.calls += 1
        return values[i] < values[j]

    less.calls = 0
    sorting._arrange(np.arange(n), 0, n - 1, less)
    return np.array(values), less.calls


def test_no_input_makes_the_sort_quadratic(monkeypatch):
    n = 2000
    with monkeypatch.context() as patch:
        patch.setattr(sorting, "peek", lambda a, index: a[index])
        patch.setattr(sorting, "poke", np.ndarray.__setitem__)
        patch.setattr(sorting, "choose", lambda condition, a, b: a if condition else b)
        patch.setattr(sorting, "allocate", lambda shape, dtype, _: np.zeros(shape, dtype))
        hardest, comparisons = hardest_input(n)
    assert 3 * n * 10 < comparisons < 6 * n * 11, "the adversary exhausts the budget, and heapsort takes over"

    @njit(parallel=True)
    def sort_rows(rows):
        for i in prange(len(rows)):
            rows[i].sort()

    rising = np.arange(n)
    rows = np.stack([hardest, rising, rising[::-1], rising * 0, np.minimum(rising, rising[::-1])])
    want = np.sort(rows)
    sort_rows(rows)
    np.testing.assert_array_equal(rows, want)


def test_searching_and_sets():
    agree(
        """
        np.unique(a)
        np.unique(a.reshape(-1, 2), return_index=True, return_inverse=True, return_counts=True)
        np.sort(a).searchsorted(b), np.searchsorted(a, 1.5, sorter=np.argsort(a))
        np.digitize(a, b), np.digitize(a, b[::-1], right=True), np.digitize(0.0, b, True)
        np.digitize(a, [1, 3, 2])
        np.isin(a, b), np.isin(b, a, invert=True)
        np.union1d(a, b), np.intersect1d(a, b), np.setdiff1d(a, b)
        np.lexsort((a, np.arange(len(a)) % 3))
        """,
        *({"a": a, "b": np.array([-2, 0, 0, 3])} for a in (with_nans(sample(40)), sample(400), sample(0))),
    )


@pytest.mark.parametrize(
    ("dtype", "shape", "values"),
    [
        ("f8", 300_001, 10**9),
        ("f4", 270_000, 40),
        ("u1", (3, 90_000), 3),
        ("c16", 270_000, 300),
        ("i8", (70, 4000), 999),
    ],
)
def test_large_sorts_on_threads(dtype, shape, values):
    def f(a):
        return np.sort(a), np.argsort(a, stable=True), np.take_along_axis(a, np.argsort(a), -1), np.sort(a[::-1], 0)

    a = np.random.default_rng(0).integers(0, values, shape).astype(dtype)
    if a.dtype.kind in "fc":
        a[::1000], a[1::999] = np.nan, np.inf
    check(f, a, rtol=0)


@pytest.mark.parametrize("dtype", ["f8", "f4", "u1", "c16"])
def test_searches_of_every_length(dtype):
    def f(a, keys):
        return np.searchsorted(a, keys), np.searchsorted(a, keys, "right")

    keys, compiled = with_nans(np.arange(40).astype(dtype)), njit(parallel=True)(f)
    for n in range(70):
        a = np.sort(with_nans(np.random.default_rng(n).integers(1, 30, n).astype(dtype)))
        np.testing.assert_array_equal(compiled(a, keys), f(a, keys))
