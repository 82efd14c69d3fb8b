"""Numba's containers, classes and callbacks, both ours and the real ones."""

import ctypes

import llvmlite.binding
import numba
import numba.experimental
import numba.experimental.structref
import numba.extending
import numba.typed
import numpy as np
import pytest
from scipy import LowLevelCallable, integrate, ndimage

import parloop.numba
from parloop import UnsupportedError
from parloop.numba import carray, cfunc, njit, types

MODULES = pytest.mark.parametrize("module", [parloop.numba, numba], ids=["ours", "real"])


@MODULES
def test_a_typed_dict_casts_and_is_changed(module):
    Dict, small = module.typed.Dict, module.types.uint8

    @njit
    def tally(counts, codes):
        own = Dict.empty(small, small)
        for code in codes:
            counts[code] = counts.get(code, 0) + 1.5
            own[code] = code + 255
        return own

    counts = Dict.empty(module.types.int32, module.types.int64)
    own = tally(counts, np.array([5, 7, 5]))
    assert dict(counts) == {5: 2, 7: 1} and own == {5: 4, 7: 6}
    assert njit("int64(DictType(uint8, uint8))")(lambda table: len(table))(own) == 2


@MODULES
def test_a_jitclass(module):
    @module.experimental.jitclass([("total", module.types.int32), ("seen", module.types.float64[:])])
    class Tally:
        def __init__(self, size):
            self.total, self.seen = 0, np.zeros(size)

        def add(self, x):
            self.total += x
            self.seen[0] += x

        @property
        def twice(self):
            return 2 * self.total

    @njit
    def feed(tally):
        own = Tally(1)
        own.add(1.5)
        tally.add(own.twice + 0.5)

    tally = Tally(2)
    feed(tally)
    tally.add(1.5)
    assert (tally.total, tally.twice, tally.seen.tolist()) == (3, 6, [4, 0])
    if module is numba:
        with pytest.raises(UnsupportedError, match="only Numba"):
            njit(lambda: Tally(1))()


def test_a_structref():
    structref = numba.experimental.structref

    @structref.register
    class TotalType(numba.types.StructRef):
        pass

    class Total(structref.StructRefProxy):
        pass

    structref.define_proxy(Total, TotalType, ["terms", "value"])

    @njit
    def add(total):
        total.value += total.terms[2]
        return total.value

    total = njit(lambda terms: Total(terms, 1.0))(np.arange(3.0))
    assert type(total) is Total and (add(total), add(total)) == (3, 5)


def test_an_objmode_block_gives_containers():
    @njit
    def summary(a):
        weights = [1.0, 2.0]
        with parloop.objmode(pair="UniTuple(float64, 2)", items="List(float64)"):
            pair, items = (a.sum(), len(weights)), weights[::-1]
        return pair, items

    assert summary(np.ones(3)) == ((3, 2), [2, 1])


def test_signatures_with_records_and_times():
    records, days = np.ones(2, [("a", "i4"), ("b", "f8")]), np.arange(2).astype("M8[D]")
    assert njit(types.float64(parloop.numba.from_dtype(records.dtype)[:]))(lambda r: r[0].a + r[0].b)(records) == 2
    assert njit(types.NPTimedelta("D")(types.NPDatetime("D")[:]))(lambda d: d[1] - d[0])(days) == np.timedelta64(1, "D")


def test_scipy_calls_a_cfunc():
    square = cfunc("float64(float64)")(lambda x: x * x)
    assert integrate.quad(LowLevelCallable(square.ctypes), 0, 3)[0] == pytest.approx(9)
    assert njit(lambda x: square(x))(3) == 9 and square.address

    @cfunc(types.intc(types.CPointer(types.float64), types.intp, types.CPointer(types.float64), types.voidptr))
    def spread(values, count, result, _):
        window = carray(values, count)
        result[0] = window.max() - window.min()
        return 1

    a = np.arange(6.0) ** 2
    assert (ndimage.generic_filter(a, LowLevelCallable(spread.ctypes), 3) == ndimage.generic_filter(a, np.ptp, 3)).all()


def test_the_chunk_size_is_remembered():
    @njit
    def resize(n):
        with parloop.numba.parallel_chunksize(2):
            pass
        return parloop.numba.set_parallel_chunksize(n), parloop.numba.get_parallel_chunksize()

    assert resize(4) == (0, 4) and resize(0) == (4, 0)


def test_a_pasted_helper_ignores_its_signature():
    first = njit("float32(float32[:])", inline="always")(lambda a: a[0])
    assert njit(lambda a: first(a))(np.array([0.1])) == 0.1


def test_a_subclass_of_ndarray_is_a_plain_array():
    class Tagged(np.ndarray):
        __array_ufunc__ = None

    assert njit(lambda a: a.sum())(np.arange(5).view(Tagged)) == 10


def test_a_lowered_function_is_not_compiled_from_its_body():
    def one():
        return 0

    numba.extending.lower_builtin(one)(lambda context, builder, signature, arguments: None)
    with pytest.raises(UnsupportedError, match="lower_builtin"):
        njit(lambda: one())()


def test_a_c_function_that_numba_knows_by_name():
    llvmlite.binding.add_symbol("split_for_a_test", ctypes.cast(ctypes.CDLL("libm.so.6").modf, ctypes.c_void_p).value)
    signature = numba.float64(numba.float64, numba.types.CPointer(numba.float64))
    split, absent = (numba.types.ExternalFunction(name, signature) for name in ("split_for_a_test", "no_such_name"))
    whole = np.zeros(1)
    assert njit(lambda x, out: split(x, out.ctypes))(2.25, whole) == 0.25 and whole[0] == 2
    with pytest.raises(UnsupportedError, match="no C function no_such_name"):
        njit(lambda x, out: absent(x, out.ctypes))(2.25, whole)
