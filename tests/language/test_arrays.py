"""Arrays of every layout and kind, and NumPy 2's promotion."""

import itertools
import warnings

import numpy as np
import pytest

from language.support import define, floats, integers
from oracle import assert_same, check
from parloop import TypingError, njit, prange

LAYOUTS = {
    "C": lambda m: m,
    "Fortran": np.asfortranarray,
    "reversed": lambda m: m[::-1, ::-1],
    "strided": lambda m: m[1::3, ::2],
    "transposed part": lambda m: m[2:, 1:].T,
    "one column": lambda m: m[:, 3:4],
    "no rows": lambda m: m[:0],
    "no columns": lambda m: m[:, :0],
    "zero strides": lambda m: np.broadcast_to(m[0], m.shape),
    "windows": lambda m: np.lib.stride_tricks.sliding_window_view(m[0], 4),
    "field of records": lambda m: np.rec.fromarrays([m, m + 1]).view(np.ndarray)["f1"],
}


@njit(parallel=True)
def read_in_many_ways(m):
    rows = np.zeros(m.shape[0])
    for i in prange(m.shape[0]):
        for j in range(m.shape[1]):
            rows[i] += m[i, j] * j
    return rows, m * 2 + m[::-1], m.sum(), m.sum(axis=0), m.ravel(), m.T.copy()


@njit(parallel=True)
def write_in_many_ways(m):
    for i in prange(m.shape[0]):
        m[i] += i
    m[1:] -= m[:-1]
    m[:, ::2] = m[::-1, ::2]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(layout):
    m = LAYOUTS[layout](floats(37, 21))
    assert_same(read_in_many_ways(m), read_in_many_ways.py_func(m))
    if m.flags.writeable:
        got, want = floats(37, 21), floats(37, 21)
        views = LAYOUTS[layout](got), LAYOUTS[layout](want)
        write_in_many_ways(views[0])
        write_in_many_ways.py_func(views[1])
        assert_same((got, views[0]), (want, views[1]))


def test_arrays_of_no_axes():
    def use(x, a):
        x[()] = x + 1
        x += 2
        a[0] = x
        return x, x * 2, a + x, x.shape, x.size, x.sum(), float(x), x[...], x[None]

    check(use, np.array(1.5, np.float32), floats(4))


def test_a_returned_view_shares_memory_and_an_argument_comes_back_as_itself():
    a = floats(10)
    same, view = njit(lambda a: (a, a[2::2]))(a)
    view[:] = 99
    assert same is a and a[4] == 99


def test_one_element_read_twice_around_a_store():
    def twice(n):
        a = np.ones(n, np.int64)
        for i in prange(n):
            a[i] += i
            a[i] *= 3
        return a

    check(twice, 50)


@njit(parallel=True)
def double(a, writing):
    for i in prange(a.size if writing else 0):
        a[i] *= 2
    return (a * 2).sum()


def test_a_read_only_array_raises_only_when_written():
    a = floats(100)
    a.flags.writeable = False
    assert double(a, False) == 2 * a.sum()
    with pytest.raises(ValueError, match="read-only"):
        double(a, True)
    assert_same(a, floats(100))


def unaligned(a):
    copy = np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype)
    copy[:] = a
    return copy


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda a: np.ma.masked_less(a, 0), "(?i)masked"),
        (lambda a: a.astype(object), "object"),
        (lambda a: a.astype(np.longdouble), "float128|longdouble"),
        (lambda a: a.astype("U5"), "U5|str"),
        (lambda a: np.rec.fromarrays([a, a]), "record|structured|recarray"),
        (lambda a: pytest.importorskip("pandas").Series(a), "Series"),
    ],
)
def test_an_array_that_cannot_be_read_is_refused_by_name(make, cause):
    with pytest.raises(TypingError, match=cause):
        double(make(floats(100)), True)


def test_indices_and_trip_counts_past_32_bits():
    @njit(parallel=True, target="cpu")
    def far(zeros, ones):
        count = 0
        for i in prange(ones.size):
            count += np.int64(ones[i])
        for i in prange(zeros.size - 100, zeros.size):
            zeros[i] = i % 251
        return count, zeros[-3:].copy(), zeros.reshape(-1, 2)[2**30 + 50, 1], len(zeros[5:])

    size = 2**31 + 200
    want = size, (np.arange(size - 3, size) % 251).astype(np.uint8), np.uint8((2**31 + 101) % 251), size - 5
    assert_same(far(np.zeros(size, np.uint8), np.broadcast_to(np.uint8(1), size)), want)


DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "c8", "c16"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_promotion_with_every_type(dtype):
    others = [np.dtype(other).type(3) for other in DTYPES] + [True, 3, 2.5, 2j]
    operators = ["+", "*", "/", "=="] + ["//", "%", "<"] * (dtype[0] != "c")
    pairs = itertools.product(operators, enumerate(others))
    terms = [f"a[1] {op} b[{k}]" for op, (k, b) in pairs if op in "+ * == " or op == "/" or not np.iscomplexobj(b)]
    function = define(f"def f(a, b): return {', '.join(terms)}, a + b[-3], a * b[-2]")["f"]
    check(function, (integers(90, 4) + 30).astype(dtype), tuple(others))


def test_python_numbers_are_weak():
    def weak(singles, octets):
        total = 0.0
        for i in prange(singles.size):
            total += singles[i]
        return total, singles * 0.1, octets + 200, octets[0] + octets[1], octets.sum(), octets < -1, octets == 300

    check(weak, floats(50).astype(np.float32), np.array([200, 100], np.uint8))


def test_an_update_in_place_may_not_change_the_kind():
    def halve(a):
        a *= 0.5

    with pytest.raises(TypeError, match="int64"):
        njit(halve)(np.arange(3))


def test_numpy_warnings_are_not_issued():
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        assert njit(lambda a: 1 / a)(np.zeros(1))[0] == np.inf


@pytest.mark.parametrize(
    "make", [unaligned, lambda a: a.astype(a.dtype.newbyteorder()), lambda a: a.astype(np.float16)]
)
def test_an_array_that_machines_do_not_read_directly_is_converted(make):
    assert njit(lambda a: a * 2)(make(np.arange(4.0))).tolist() == [0, 2, 4, 6]
