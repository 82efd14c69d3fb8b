"""Exceptions at run time: their types, messages and tracebacks, and what has been written by then."""

import contextlib
import gc
import traceback
import weakref

import numpy as np
import pytest

from language.support import Programs, floats
from oracle import check
from parloop import njit, prange

N = 20_000
raising, quiet = Programs(), Programs()


class TooLargeError(ValueError):
    pass


@raising(floats(N))
def index_past_the_end(a):
    for i in prange(a.size):
        a[i + 1] = 0


@raising(floats(N))
def index_before_the_start(a):
    total = 0.0
    for i in prange(a.size):
        total += a[-2 - i]
    return total


@raising(floats(40, 3))
def index_past_an_inner_axis(m):
    for i in prange(m.shape[0] - 1):
        m[i, 3] = 1


@raising(floats(9), np.array([2**63 + 1], np.uint64))
def huge_unsigned_index(a, index):
    return a[index[0]] if index[0] < 9 else a[9]


@raising(floats(9))
def unused_element_is_still_checked(a):
    a[a.size]


@raising(floats(9), np.array([0, 9]))
def unused_gather_is_still_checked(a, index):
    return a[index][0]


@raising((1, 2), 2)
def tuple_index(items, k):
    return items[k]


@raising(0)
def range_without_a_step(step):
    for _ in prange(0, 5, step):
        pass


@raising(-1)
def negative_size(n):
    return np.zeros(n)


@raising(floats(6))
def reshape_to_another_size(a):
    return a.reshape(4, -1)


@raising(floats(0))
def maximum_of_nothing(a):
    return a.max()


@raising(floats(2))
def truth_of_an_array(a):
    return 1 if a > 0 else 0


@raising(np.nan)
def nan_to_int(x):
    return int(x)


@raising(np.inf)
def infinity_to_int(x):
    return int(x)


@raising(np.zeros(3, np.uint8), 256)
def python_int_too_large_for_an_element(a, x):
    a[0] = x


@raising(np.zeros(3, np.uint8), -1)
def python_int_too_small_for_an_array(a, x):
    return a + x


@raising(7, 0)
def remainder_by_zero(a, b):
    return a % b


@raising(floats(N))
def failed_assertion(a):
    for i in prange(a.size):
        assert a[i] < 9, "too large"


@raising(floats(N))
def exception_of_ones_own(a):
    for i in prange(a.size):
        if a[i] > 9:
            raise TooLargeError


@raising(False)
def variable_never_assigned(flag):
    if flag:
        x = 1
    return x


@quiet(floats(N))
def guard_keeps_the_index_inside(a):
    out = np.zeros(a.size)
    for i in prange(a.size):
        if i + 5 < a.size and a[i + 5] > 0:
            out[i] = a[i + 5]
    return out


@quiet(floats(0), 0)
def loop_that_never_runs(a, zero):
    for i in prange(a.size):
        a[i] = a[100] + 1 // zero


@quiet(floats(N), np.arange(N) * 2)
def lanes_that_skip_a_bad_index(a, index):
    total = 0.0
    for i in prange(a.size):
        total += a[index[i]] if index[i] < a.size else 1.0
    return total


@quiet(np.array([5, -(2**63)]), np.array([0, -1]))
def numpy_integers_divide_by_anything(a, b):
    return a // b, a % b, a[0] // b[0], a[1] // b[1]


@pytest.mark.parametrize(("function", "arguments"), raising)
def test_raises_as_python_does(function, arguments):
    compiled = check(function, *arguments)
    with pytest.raises((ArithmeticError, LookupError, ValueError, AssertionError, NameError)):
        compiled(*arguments)


@pytest.mark.parametrize(("function", "arguments"), quiet)
def test_raises_nothing(function, arguments):
    check(function, *arguments)(*arguments)


def test_more_memory_than_there_is():
    with pytest.raises(MemoryError):
        njit(lambda n: np.zeros(n, np.uint8))(2**58)


def checked(x, i):
    if x < 0:
        raise ValueError(f"element {i} is {x}")
    return x


def two_kinds_of_error(a, index):
    out = np.empty(a.size)
    for i in prange(a.size):
        out[i] = checked(a[i], i) + a[index[i]]
    return out


def test_the_lowest_iteration_raises_with_its_message_and_line():
    compiled, a, index = njit(parallel=True, target="cpu")(two_kinds_of_error), np.ones(N), np.arange(N)
    a[[7001, 7003, 15000]], index[[7002, 19000]] = -1.5, N
    for _ in range(10):
        with pytest.raises(ValueError, match=r"^element 7001 is -1\.5$") as caught:
            compiled(a, index)
    frames = traceback.extract_tb(caught.tb)[-2:]
    assert [frame.name for frame in frames] == ["two_kinds_of_error", "checked"]
    assert "checked(a[i], i)" in frames[0].line and "raise ValueError" in frames[1].line
    index[7000] = N + 1
    with pytest.raises(IndexError, match=f"index {N + 1} is out of bounds for axis 0 with size {N}"):
        compiled(a, index)


def writes_then_fails(a, b, k):
    a += 1
    a[0] = 5
    for i in prange(b.size):
        b[i] = a[a.size - 1 - i + k]
    a[1] = 5


def test_earlier_writes_reach_the_caller_and_later_ones_do_not_happen():
    a = np.zeros(N)
    with pytest.raises(IndexError):
        njit(parallel=True)(writes_then_fails)(a, np.zeros(N), 1)
    assert a[0] == 5 and (a[1:] == 1).all()


def test_an_error_keeps_no_array_alive_until_the_next_collection():
    def fails_with_an_array():
        a = np.zeros(3)
        with contextlib.suppress(IndexError):
            njit(lambda a: a[5])(a)
        return weakref.ref(a)

    gc.disable()
    try:
        assert fails_with_an_array()() is None
    finally:
        gc.enable()
