"""Ordinary uses of parloop. `make lint` checks this file with mypy and pyright, and a test runs it.

Both checkers fail on an `ignore` comment that is not needed, so each one asserts that a mistake is found.
"""

# pyright: reportUnnecessaryTypeIgnoreComment=error, reportUntypedFunctionDecorator=error

from typing import TYPE_CHECKING, NamedTuple, assert_type

import numpy as np
from numpy.typing import NDArray

import parloop
import parloop.numba as nb
from parloop import Report, guvectorize, njit, pndindex, prange, stencil, vectorize
from parloop.numba import float32, float64, int64, literal_unroll, types, void
from parloop.numba.core import types as core_types
from parloop.numba.core.errors import NumbaPerformanceWarning, TypingError
from parloop.numba.experimental import jitclass
from parloop.numba.extending import overload, register_jitable
from parloop.numba.np.numpy_support import as_dtype
from parloop.numba.typed import Dict, List

Array = NDArray[np.float64]
a: Array = np.arange(6.0)


@njit
def bare(x: float, times: int = 2) -> float:
    return x * times


@njit(parallel=True, target="cpu", fastmath={"contract"})
def with_options(a: Array) -> float:
    total = 0.0
    for i in prange(a.size):
        total += a[i]
    for index in pndindex(a.shape):
        total += a[index]
    return total


@njit("float64(float64)")
def with_text(x: float) -> float:
    return x


@nb.njit
def numbas_bare(x: float) -> float:
    return x


@nb.jit(nopython=True, cache=True)
def numbas_with_options(x: int) -> int:
    for k in literal_unroll((1, 2)):
        x += k
    return x


@nb.njit(float64(float64[::1], int64), locals={"total": float32})
def numbas_with_types(a: Array, k: int) -> float:
    total: float = float32(a[k])
    return total


@nb.njit([void(nb.f8[:]), types.void(types.Array(core_types.int32, 1, "C"))])
def numbas_with_a_list(a: Array) -> None:
    a[0] = 0


class Model(NamedTuple):
    rate: float = 1.0

    @njit
    def method(self, x: float) -> float:
        return x

    @staticmethod
    @njit
    def static(x: float) -> float:
        return x


assert_type(bare(1.0, times=3), float)
assert_type(with_options(a), float)
assert_type(with_text(1.0), float)
assert_type(numbas_bare(1.0), float)
assert_type(numbas_with_options(1), int)
assert_type(numbas_with_types(a, 1), float)
assert_type(numbas_with_a_list(a), None)
assert_type(Model().method(1.0), float)
assert_type(Model.static(1.0), float)
assert_type(Model().static(1.0), float)
if TYPE_CHECKING:
    bare("text")  # type: ignore[arg-type]
    with_options()  # type: ignore[call-arg]
    numbas_with_types(a, 1.5)  # type: ignore[arg-type]
    Model.static("text")  # type: ignore[arg-type]
    bare.py_func("text")  # type: ignore[arg-type]

assert_type(bare.py_func(1.0), float)
assert_type(bare.__name__, str)
assert_type(numbas_bare.last_run, Report | None)
assert_type(numbas_bare.inspect("ir", 1.0), str)
report = with_options.explain(a)
assert_type(report.loops[0].lines, tuple[int, ...])
assert_type(report.temporaries + report.bytes_to_host, int)


@vectorize
def plus(x: float, y: float) -> float:
    return x + y


@nb.vectorize([float64(float64)], target="parallel")
def halve(x: float) -> float:
    return x / 2


@guvectorize(["void(float64[:], float64[:])"], "(n)->()")
def largest(row: Array, out: Array) -> None:
    out[0] = row.max()


@nb.guvectorize([(float64[:], float64[:])], "(n)->(n)")
def copied(row: Array, out: Array) -> None:
    out[:] = row


@stencil
def slope(a: Array) -> float:
    return float(a[1] - a[-1])


@nb.stencil(neighborhood=((-1, 0),), cval=1.0)
def previous(a: Array) -> float:
    return float(a[-1])


a = plus(halve(a), copied(a), out=a) + plus.reduce(a) + largest(a) + slope(a) + previous(a)
assert_type(plus.nin, int)


@register_jitable
def helper(x: float) -> float:
    return x


@register_jitable(inline="always")
def helper_with_options(x: float) -> float:
    return x


@overload(helper)
def choose_helper(x: types.Type) -> object:
    return (lambda x: x) if isinstance(x, types.Float | types.Array) else None


assert_type(helper(1.0) + helper_with_options(1.0), float)
if TYPE_CHECKING:

    @jitclass([("x", float64)])
    class Point:
        def __init__(self, x: float) -> None:
            self.x = x

    assert_type(Point(1.0).x, float)

items: List[float] = List.empty_list(float64)
items.append(1.5)
assert_type(items[0], float)
assert_type(List([1, 2]).copy()[0], int)
table: Dict[str, int] = Dict.empty(types.unicode_type, types.int64)
kinds = [nb.typeof(a), nb.optional(nb.int32), types.ListType(nb.boolean), types.UniTuple(types.f4, 2), types.string]
dtype = as_dtype(nb.from_dtype(a.dtype))
errors = (TypingError, parloop.UnsupportedError, NumbaPerformanceWarning, nb.errors.NumbaWarning)
parloop.set_num_threads(min(parloop.get_num_threads(), nb.config.NUMBA_NUM_THREADS))
names = [device.name for device in parloop.devices()] + [parloop.threading_layer(), parloop.__version__]
