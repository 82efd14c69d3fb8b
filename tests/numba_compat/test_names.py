"""The names of parloop.numba, and the real Numba's objects in compiled code."""

import pickle
import warnings

import numpy as np
import pytest

import parloop
from parloop._typing.signatures import NUMBERS
from parloop.numba import config, extending, float32, from_dtype, int32, int64, njit, prange, typeof, types
from parloop.numba.core.errors import NumbaPerformanceWarning, TypingError
from parloop.numba.typed import List

PAIR = types.UniTuple(int32, 2)


def test_typeof():
    assert typeof(np.ones((2, 3), "f4")) == float32[:, ::1] and typeof(np.ones((2, 3), "f4").T) == float32[::1, :]
    assert typeof((1, 2.0)) == types.Tuple((int64, types.double)) and typeof([np.int32(1)]) == types.ListType(int32)
    assert from_dtype(np.dtype("i4")) is int32 and int32(2**32 + 5) == 5
    with pytest.raises(ValueError, match="empty list"):
        typeof([])


def test_every_type_of_numbers_is_exported():
    for name, kind in NUMBERS.items():
        assert getattr(types, name) is kind
        assert name == "bool" or (name in parloop.numba.__all__ and getattr(parloop.numba, name) is kind)


def test_errors_and_settings(monkeypatch):
    warnings.simplefilter("ignore", NumbaPerformanceWarning)
    with pytest.raises(TypingError, match="open"):
        njit(lambda: open("x"))()  # noqa: SIM115
    assert config.NUMBA_NUM_THREADS >= parloop.get_num_threads()
    monkeypatch.setattr(config, "DISABLE_JIT", True)
    assert njit(lambda: {1: 2})() == {1: 2}


def test_a_typed_list_casts_and_is_shared():
    items = List.empty_list(float32)
    items.extend([1, 2.5])

    @njit
    def grow(items):
        items.append(items[0] + items[1])
        return items

    assert grow(items) is items and items == [1, 2.5, 3.5] and {type(x) for x in items} == {np.float32}
    with pytest.raises(TypeError, match="cannot cast str"):
        items.append("text")


def test_typed_lists_made_in_compiled_code():
    @njit
    def make(a):
        rows, narrow, pairs = List(), List.empty_list(int32), List.empty_list(PAIR)
        for k in range(3):
            rows.append(a[:k])
            narrow.append(np.int64(2**32 + k))
            pairs.append((k, 2**32 - k))
        return rows, narrow, pairs, List(a)

    rows, narrow, pairs, copied = make(np.arange(3.0))
    assert [len(row) for row in rows] == [0, 1, 2] and copied == [0, 1, 2] and isinstance(copied, List)
    assert narrow == [0, 1, 2] and pairs == [(0, 0), (1, -1), (2, -2)]


def size_of(x, extra=None):
    raise NotImplementedError


def choose_size(kinds):
    def chooser(x, extra=None):
        if isinstance(x, kinds.Array) and isinstance(x.dtype, kinds.Float):
            return (lambda x, extra=None: x.size) if extra is None else (lambda x, extra=None: x.size + extra)
        return (lambda x, extra=None: -1) if isinstance(x, kinds.Integer) else None

    return chooser


def test_overload():
    extending.overload(size_of)(choose_size(types))
    assert njit(lambda a: (size_of(a), size_of(a, extra=10), size_of(7)))(np.ones(3)) == (3, 13, -1)
    with pytest.raises(TypingError, match=r"no implementation for \(int64\[::1\]\)"):
        njit(lambda a: size_of(a))(np.ones(3, int))


@njit("f4(f4)")
def halved(x):
    return x / 2


def test_attributes_and_pickling():
    assert halved.py_func(3) == halved(3) == 1.5 and halved.signatures == [(float32,)]
    assert extending.is_jitted(halved) and halved.__name__ == "halved"
    step = 3
    assert pickle.loads(pickle.dumps(njit("i8(i8)")(lambda x: x + step)))(1.5) == 4


def test_numbas_functions_are_helpers_with_their_own_arithmetic():
    numba = pytest.importorskip("numba")
    twice = numba.njit(lambda x: x + x)
    narrow = numba.njit(numba.int8(numba.int64))(lambda x: x)
    cube = numba.vectorize(lambda x: x * x * x)

    @parloop.njit(parallel=True, target="cpu")
    def use(a, given):
        out = np.empty(a.size, numba.int64)
        for i in numba.prange(a.size):
            out[i] = twice(a[i]) + given(a[i]) + cube(numba.int64(2))
        return out

    assert use(np.array([200], "u1"), narrow).tolist() == [400 - 56 + 8]
    assert use.last_run.loops and not twice.signatures


def test_numbas_other_kinds_of_function():
    numba = pytest.importorskip("numba")
    callback = numba.cfunc("i8(i8)")(lambda x: x + 1)
    around = numba.stencil(lambda a: a[-1] + a[1])

    @numba.guvectorize("(n)->(n)")
    def reverse(a, out):
        out[:] = a[::-1]

    @njit
    def use(a):
        out = np.empty_like(a)
        reverse(around(a), out)
        return out + callback(1.5)

    assert use(np.arange(4.0)).tolist() == [2, 6, 4, 2]


def test_numbas_intrinsics():
    numba = pytest.importorskip("numba")
    from llvmlite import ir

    @numba.extending.intrinsic
    def scramble(typing, x):
        def write(context, builder, signature, args):
            ones = builder.zext(builder.ctpop(args[0]), ir.IntType(32))
            shifted = builder.ashr(builder.sext(args[0], ir.IntType(32)), ir.IntType(32)(2))
            return builder.sitofp(builder.sub(builder.mul(shifted, ir.IntType(32)(-3)), ones), ir.DoubleType())

        return numba.float64(numba.int8), write

    @numba.extending.intrinsic
    def widen(typing, bits):
        return numba.float32(bits), lambda c, b, s, args: b.fpext(b.bitcast(args[0], ir.HalfType()), ir.FloatType())

    @numba.extending.intrinsic
    def clear(typing, a):
        def write(context, builder, signature, args):
            builder.store(ir.DoubleType()(0), context.make_array(a)(context, builder, args[0]).data)

        return numba.void(a), write

    assert njit(lambda: [scramble(k) for k in range(-9, 9)])() == [
        -3 * (k >> 2) - (k & 255).bit_count() for k in range(-9, 9)
    ]
    bits = np.arange(2**16, dtype="u2")
    np.testing.assert_array_equal(njit(lambda a: np.array([widen(x) for x in a]))(bits), bits.view("f2").astype("f4"))
    with pytest.raises(TypingError, match="more than arithmetic"):
        njit(lambda a: clear(a))(np.ones(1))


def test_numbas_overloads_and_lists():
    numba = pytest.importorskip("numba")

    def measure(x, extra=None):
        raise NotImplementedError

    numba.extending.overload(measure)(choose_size(numba.types))

    @njit
    def grow(items, a):
        made = numba.typed.List.empty_list(numba.int32)
        made.append(np.int32(measure(a)))
        for k in prange(1):
            items.append(made[k])
        return items

    items = numba.typed.List([np.int32(5)])
    assert grow(items, np.ones(3)) is items and list(items) == [5, 3]
    parloop.njit(lambda items: items.append(items[0]))(items)
    assert list(items) == [5, 3, 5]
