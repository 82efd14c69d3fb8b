"""How overloads are chosen, with our type objects and with the real Numba's."""

import collections
import importlib

import numpy as np
import pytest

from parloop import TypingError
from parloop.numba import njit


@pytest.fixture(params=["parloop.numba", "numba"])
def numba(request):
    importlib.import_module(f"{pytest.importorskip(request.param).__name__}.extending")
    return importlib.import_module(request.param)


def test_each_chooser_has_its_own_parameters(numba):
    def total():
        pass

    numba.extending.overload(total)(lambda a: lambda a: a)
    numba.extending.overload(total)(lambda a, b, scale=1: lambda a, b, scale=1: (a + b) * scale)
    numba.extending.overload(total)(lambda *items: lambda *items: -len(items))
    calls = njit(lambda x: (total(x), total(x, 2), total(b=1, a=x, scale=10), total(x, x, x, x)))
    assert calls(5) == (5, 7, 60, -4)
    with pytest.raises(TypingError, match=r"no implementation for \(int64, scale=int64\)"):
        njit(lambda x: total(x, scale=x))(1)


def test_the_kinds_of_argument(numba):
    def kind(x):
        pass

    seen = []
    numba.extending.overload(kind)(lambda x: seen.append(x) or (lambda x: 0))
    helper = njit(lambda: 1)

    @njit
    def show(a, flag):
        (
            kind(a.dtype),
            kind({1: 2.0}),
            kind(a if flag else None),
            kind([a]),
            kind(helper),
            kind(a[1:, :1]),
            kind(str(flag)),
        )

    show(np.ones((2, 2), np.float32), True)
    types, matrix = numba.types, numba.float32[:, ::1]
    assert seen[:4] == [
        types.DType(numba.float32),
        types.DictType(numba.int64, numba.float64),
        types.Optional(matrix),
        types.List(matrix),
    ]
    assert seen[5:] == [numba.float32[:, :], types.unicode_type]


def test_types_that_only_the_real_numba_names():
    numba = pytest.importorskip("numba")
    point = collections.namedtuple("point", "x y")
    values = point(1, 2.0), np.zeros(2, "m8[s]"), np.zeros((1, 2), "U3"), {1}, slice(1, 2)

    def kind(*items):
        pass

    seen = []
    numba.extending.overload(kind)(lambda *items: seen.extend(items) or (lambda *items: 0))
    njit(lambda p, times, texts, n: kind(p, times, texts, {n}, slice(n, 2)))(*values[:3], 1)
    assert seen == [*map(numba.typeof, values[:3]), numba.types.Set(numba.int64), numba.typeof(values[4])]


def test_a_chooser_that_declines_is_shown_the_other_reading(numba):
    def size(x):
        pass

    @numba.extending.overload(size)
    def choose(x):
        bits = x.instance_type.bitwidth
        return lambda x: bits

    assert njit(lambda: size(np.int16))() == 16
    with pytest.raises(TypingError, match="it raised AttributeError"):
        njit(lambda: size(1.5))()


def test_literally(numba):
    def repeated(x, count, text):
        pass

    chosen = []

    @numba.extending.overload(repeated)
    def choose(x, count, text):
        if not isinstance(count, numba.types.Literal):
            return lambda x, count, text: numba.literally(count)
        chosen.append(count.literal_value)
        return eval(f"lambda x, count, text: ({'x, ' * count.literal_value}{text.literal_value})")

    @njit
    def repeat(x, count=1, text="0.5"):
        return repeated(x, count, text)

    assert [repeat(7), repeat(8, 2), repeat(9, text="x", count=2), repeat(10, 2)] == [
        (7, 0.5),
        (8, 8, 0.5),
        (9, 9, 9),
        (10, 10, 0.5),
    ]
    assert chosen == [1, 2, 2]  # not again for another x
    with pytest.raises(TypingError, match="needs a constant"):
        njit(lambda a: repeated(1, len(a), ""))(np.ones(2))


def test_a_function_may_be_its_own_implementation(numba):
    def doubled(x):
        return 2 * x

    numba.extending.overload(doubled)(lambda x: doubled if isinstance(x, numba.types.Number) else lambda x: -1)
    assert njit(lambda x: (doubled(x), doubled(None)))(4) == (8, -1)


def test_a_hint_for_a_branch_is_dropped():
    numba, ir = pytest.importorskip("numba"), pytest.importorskip("llvmlite.ir")

    @importlib.import_module("numba.extending").intrinsic
    def unlikely(_, condition):
        def write(context, builder, signature, args):
            flag = ir.IntType(1)
            expect = ir.Function(builder.module, ir.FunctionType(flag, [flag, flag]), "llvm.expect.i1")
            return builder.call(expect, [args[0], flag(0)])

        return numba.boolean(numba.boolean), write

    assert njit(lambda x: (unlikely(x > 0), unlikely(x < 0)))(1) == (True, False)
