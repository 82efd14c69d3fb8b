"""Programs written for Numba give the real Numba's values."""

import itertools
import operator
import pickle
import sys
import types

import numpy as np
import pytest

from oracle import assert_same
from parloop import numba as ours
from parloop.numba.typed import List

numba = pytest.importorskip("numba")


def expressions(a, b, flag):
    wrapped = a + b
    return (
        (a + b) // 2,
        wrapped // 2,
        a * b > 250,
        np.sqrt(a * b),
        np.maximum(a + b, b) >> 1,
        -(a - b) / 3,
        (a + b).copy() // 2,
        (a + b) // (2 if flag else 3),
        (a + b) // (b - b),
    )


@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_array_expressions_are_cast_only_at_their_end(dtype):
    top = np.iinfo(dtype).max
    a, b = np.array([top, 3, top // 2 + 9], dtype), np.array([top - 1, 7, top // 2], dtype)
    want = numba.njit(expressions)(a, b, True)
    for parallel in (False, True):
        assert_same(ours.njit(parallel=parallel)(expressions)(a, b, True), want)


def test_an_expression_is_one_loop_without_temporaries():
    blend = ours.njit(parallel=True)(lambda a, b: (a + b) // np.uint8(2) + (a - b))
    blend(*[np.full(9, 200, "u1")] * 2)
    assert (len(blend.last_run.loops), blend.last_run.temporaries) == (1, 0)


def functions(a):
    x = a[0]
    return pow(x, 2), operator.add(x, x), round(x, 1), np.clip(a, 2.5, 100.5), np.divide(a, a[::-1])


def test_functions_have_numbas_result_types():
    a = np.array([200, 3, 150], "u1")
    assert_same(ours.njit(functions)(a), numba.njit(functions)(a))


def test_the_items_of_a_range_have_numbas_types():
    context = numba.core.registry.cpu_target.typing_context
    context.refresh()
    bounds = [np.dtype(code).type(1) for code in ("i1", "i4", "i8", "u1", "u4")]
    rows = (*((x,) for x in bounds), *itertools.product(bounds, repeat=2))
    got = ours.njit(lambda rows: tuple(np.array(list(range(*row))).dtype for row in rows))(rows)
    kinds = (tuple(map(numba.typeof, row)) for row in rows)
    ranges = (context.resolve_function_type(context.resolve_value_type(range), row, {}) for row in kinds)
    assert list(map(str, got)) == [str(found.return_type.dtype) for found in ranges]


def test_a_loop_over_int32_bounds_indexes_and_adds_in_64_bits():
    @ours.njit
    def total(a, bounds):
        result = 0
        for k in range(bounds[0], bounds[1]):
            result += a[k - bounds[0]] * k * k
        return result

    assert total(np.ones(2, int), np.array([2**30, 2**30 + 2], "i4")) == 2**60 + (2**30 + 1) ** 2


@pytest.mark.parametrize("make", [lambda: List.empty_list(ours.float32), lambda: numba.typed.List.empty_list(numba.f4)])
def test_a_typed_list_casts_what_compiled_code_adds(make):
    @ours.njit
    def grow(items):
        items.append(0.1)
        return float(np.float64(items[-1]))

    items = make()
    assert [grow(items), grow(items), *items] == [float(np.float32(0.1))] * 4


SCALE, TABLE, settings = 0, np.zeros(1), types.ModuleType("settings")


def test_signatures_freeze_globals_at_the_decoration(monkeypatch):
    def make(value):
        monkeypatch.setattr(sys.modules[__name__], "SCALE", value)
        TABLE[0] = settings.offset = value
        helper = ours.njit(lambda x: x * SCALE)
        return (
            ours.njit("f8(f8)")(lambda x: helper(x) + TABLE[0] + settings.offset),
            ours.vectorize(["f8(f8)"])(lambda x: x * SCALE + 2 * TABLE[0]),
        )

    fives, sevens = make(5), make(7)
    assert [f(1.0) for f in (*fives, *sevens)] == [15, 15, 21, 21]
    assert pickle.loads(pickle.dumps(fives[1]))(1.0) == 15
    fives[0].recompile()
    assert fives[0](1.0) == 21
