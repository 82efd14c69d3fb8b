"""parloop.numba computes what Numba does."""

import itertools
import math

import numpy as np
import pytest

from parloop import numba as ours

CODES = ("?", "i1", "i4", "i8", "u1", "u4", "u8", "f4", "f8", "c8")


def test_the_rows_where_numba_leaves_numpy():
    @ours.njit
    def rows(f, u, i):
        return f * 2.0, np.array([f[0] * 2.0]), u[0] + u[0], i[0] << 20

    array, scalar, total, shifted = rows(np.ones(1, "f4"), np.array([200], "u1"), np.array([2**20], "i4"))
    assert (array.dtype, scalar.dtype, total, shifted) == (np.float64, np.float64, 400, 2**40)
    assert type(total) is int


def test_division_by_zero_raises_only_outside_parallel_loops():
    def invert(a):
        for i in ours.prange(a.size):
            a[i] = 1.0 / a[i]
        return a

    with pytest.raises(ZeroDivisionError):
        ours.njit(invert)(np.zeros(3))
    assert np.isinf(ours.njit(parallel=True)(invert)(np.zeros(3))).all()
    assert np.isinf(ours.njit(error_model="numpy")(invert)(np.zeros(3))).all()


def test_sums_of_narrow_integers_do_not_wrap():
    assert ours.njit(lambda a: (sum(a), a.sum()))(np.full(3, 200, "u1")) == (600, 600)


def test_range_truncates_floats():
    assert ours.njit(lambda x: list(range(x, 2 * x)))(2.6) == [2, 3, 4]


def test_an_int_beyond_int64_is_unsigned():
    assert ours.njit(lambda x: x >> np.uint8(1))(2**64 - 2) == 2**63 - 1


def dtype_in_numba(function, *kinds):
    """What Numba's typing says, which needs no compilation; None where it refuses."""
    numba = pytest.importorskip("numba")
    context = numba.core.registry.cpu_target.typing_context
    context.refresh()
    try:
        result = context.resolve_function_type(context.resolve_value_type(function), kinds, {}).return_type
    except (AttributeError, NotImplementedError, numba.TypingError):
        return None
    return np.dtype(str(getattr(result, "dtype", result)))


def table_in_parloop(function, rows):
    """One compilation gives the dtype of the function for each row of operands."""
    return ours.njit(lambda rows: tuple(np.asarray(function(*row)).dtype for row in rows))(rows)


OPERATORS = {
    "add": lambda a, b: a + b,
    "mul": lambda a, b: a * b,
    "truediv": lambda a, b: a / b,
    "floordiv": lambda a, b: a // b,
    "mod": lambda a, b: a % b,
    "pow": lambda a, b: a**b,
    "lshift": lambda a, b: a << b,
    "and_": lambda a, b: a & b,
    "neg": lambda a: -a,
    "invert": lambda a: ~a,
}
FUNCTIONS = (abs, int, float, round, max, math.sqrt, math.floor, math.atan2, np.sqrt, np.maximum)


@pytest.mark.parametrize(
    ("name", "arrays"), [*itertools.product(OPERATORS, (False, True)), *((function, False) for function in FUNCTIONS)]
)
def test_result_types(name, arrays):
    import operator

    numba = pytest.importorskip("numba")
    theirs, function = (getattr(operator, name), OPERATORS[name]) if name in OPERATORS else (name, name)
    count = function.__code__.co_argcount if name in OPERATORS else 1 + (name in (max, math.atan2, np.maximum))
    scalars = [*(np.dtype(code).type(1) for code in CODES), 1, 1.0]
    rows = [(np.full(1, a) if arrays else a, *rest) for a, *rest in itertools.product(scalars, repeat=count)]
    if name in ("pow", "neg", abs):  # of a bool, Numba picks one of several types that fit equally
        rows = [row for row in rows if np.asarray(row[0]).dtype != bool]
    wanted = [(row, dtype_in_numba(theirs, *map(numba.typeof, row))) for row in rows]
    wanted = [(row, dtype) for row, dtype in wanted if dtype is not None]
    got = table_in_parloop(function, tuple(row for row, _ in wanted))
    assert [(row, a, b) for (row, a), b in zip(wanted, got, strict=True) if a != b] == []


def mixing(state, small, x):
    """Integer code of the kind that hashes and generators are written in."""
    h = state[0]
    for byte in small:
        h = ((h << 5) ^ (h >> 3) ^ byte * byte) & 0xFFFFFFFFFF
    small[0] = 300
    small[1] += 250
    narrow = np.int32(h)
    total = 0
    for byte in small:
        total += byte
    return h, narrow, narrow * narrow, -small[2], ~small[2], total, total // -7, x * 0.1, x**2, int(x), 2 ** -state[1]


def test_values():
    numba = pytest.importorskip("numba")
    results = [
        module.njit(mixing)(np.array([12345, 2], "i4"), np.arange(200, 230, dtype="u1"), np.float32(2.7))
        for module in (ours, numba)
    ]
    assert results[0] == results[1]
    assert list(map(type, results[0])) == list(map(type, results[1]))
