"""Where compiled code cannot give Python's shape, dtype or effect, it says so."""

import math

import numpy as np
import pytest

from oracle import check
from parloop import UnsupportedError, guvectorize, njit, prange

TABLE = np.zeros(6)


def of_argument(a):
    a.shape = (2, 3)


def of_alias(a):
    b = c = a.copy()
    b.shape = (2, 3)
    return c


def in_helper(a):
    b = a.copy()
    of_argument(b)
    return b


def of_global(a):
    b = TABLE
    b.shape = (2, 3)


def on_one_path(a):
    b = a if a[0] else a.copy()
    b.shape = (2, 3)


def in_list(a):
    b = a.copy()
    kept = [b]
    b.shape = (2, 3)
    return kept


@pytest.mark.parametrize("function", [of_argument, of_alias, in_helper, of_global, on_one_path, in_list])
def test_a_new_shape_that_others_would_miss_is_refused(function):
    with pytest.raises(UnsupportedError, match="reshape"):
        njit(function)(np.ones(6))


def test_a_new_shape_of_an_own_array_or_view():
    def reshaped(a):
        b, c, d = a + 1, a.view(), a[:]
        b.shape = (2, 3)
        c.shape = (3, 2)
        d.shape = (1, -1)
        c[1] = 7
        return a, b, c, d

    check(reshaped, np.arange(6.0))


@pytest.mark.parametrize(
    "function",
    [
        lambda n: np.cov(np.arange(8.0).reshape(2, 4)[: n + 1]),
        lambda n: np.corrcoef(np.arange(8.0).reshape(4, 2)[:, : n + 1], rowvar=False),
        lambda n: np.array(range(n)),
        lambda n: np.asarray([[k > 0 for k in range(n)]]),
        lambda n: np.sum(list(range(n))),
        lambda n: np.sort(list(range(n))),
        lambda n: np.concatenate((np.arange(2), list(range(n)))),
        lambda n: sum(np.ones((n, 3))),
    ],
)
def test_a_type_that_a_value_decides(function):
    compiled = check(function, 1)
    with pytest.raises(ValueError, match=r"NumPy|no rows"):
        compiled(0)


def test_empty_sequences_whose_dtype_is_clear():
    def empties(a, n):
        ints = list(range(n))
        return np.array(ints, np.int64), np.array([0.5 * k for k in ints]), a[ints], np.isin(a, ints), np.array([])

    check(empties, np.arange(3), 0)


def test_results_have_pythons_types():
    def parts(a):
        first, *rest = 1, 2.5, 3
        return rest, a[0].item(), a.item(1), np.iinfo(np.uint64).max, max(range(first - 1), default=None)

    a = np.array([2**64 - 1, 3], np.uint64)
    got, want = njit(parts)(a), parts(a)
    assert got == want and list(map(type, got)) == list(map(type, want))


def test_a_gufunc_reads_a_copy_of_an_input_that_it_overwrites():
    @guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")
    def backwards(x, out):
        for k in range(len(x)):
            out[k] = x[-1 - k]

    def in_place(a, b):
        backwards(a, a)
        backwards(a[1:], a[:-1])
        backwards(a, b)

    a, b = np.arange(12.0).reshape(3, 4), np.zeros((3, 4))
    njit(parallel=True)(in_place)(a, b)
    assert a.tolist() == [[4, 5, 6, 7], [8, 9, 10, 11], [11, 10, 9, 8]] and (b == a[:, ::-1]).all()
    apart = njit(parallel=True)(lambda a, b: backwards(a, b))
    apart(a, b)
    assert apart.last_run.temporaries == 0


def test_a_number_keeps_its_kind_in_results_and_lists():
    def kinds(a, n):
        mixed = [1, 2.5]
        mixed.append(n)
        return sum(a[:n]), math.prod(a[:n]), mixed[0], mixed[2] // 2, str(mixed[0]), mixed

    compiled = njit(kinds)
    for n in (0, 2):
        got, want = compiled(np.ones(2, np.float32), n), kinds(np.ones(2, np.float32), n)
        assert repr(got) == repr(want)


@pytest.mark.parametrize("n", [2**53 + 1, 2**53, -(2**53) - 1, 2**63 - 1, -(2**63), 3])
def test_an_int_is_compared_with_a_float_exactly(n):
    check(lambda n, x: (n == x, n < x, x < n, n >= x, x != n, n > 2.0**53), n, float(n))


def test_results_keep_fortran_order():
    def orders(a):
        return np.sort(a), np.sort(a, 0, "stable"), np.partition(a, 1), np.concatenate((a, a)), np.hstack((a, a.copy()))

    a = np.asfortranarray(np.arange(12.0).reshape(3, 4))
    assert [x.strides for x in njit(orders)(a)] == [x.strides for x in orders(a)]


def test_a_value_from_before_a_prange_that_no_iteration_replaces():
    def weighted(rows, own):
        out = np.zeros(len(rows))
        if not own:
            weights = np.ones(3)
        for r in prange(len(rows)):
            if own:
                weights = np.full(3, 1.0 * r)
            out[r] = (rows[r] * weights).sum()
        return out

    compiled = check(weighted, np.ones((40, 3)), True)
    check(compiled, np.ones((40, 3)), False)
