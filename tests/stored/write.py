"""Writes the pickles that test_stored.py loads: `python tests/stored/write.py FOLDER`.

Each folder here is named after the release that wrote it, and is never written again. b383c9f/ was written with
Python 3.11, NumPy 2.4, cloudpickle 3.1 and Numba 0.68. A DeviceArray needs a GPU or the stand-in driver, which is
tests/device/stand_in.c built as libcuda.so.1 in a folder on LD_LIBRARY_PATH.

Each program runs as a notebook cell does, so that its functions go by value and hold no path.
"""

import linecache
import pickle
import sys
from pathlib import Path

import cloudpickle

PROGRAMS = {}

PROGRAMS["function"] = """
import math
from typing import NamedTuple
from parloop import njit, prange

class Span(NamedTuple):
    low: float
    high: float = 9.0

class Negative(ValueError):
    pass

def helper(x, *, power=2):
    if x < 0:
        raise Negative("below zero")
    return x**power + Span(math.pi).high

@njit
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)

def make(offset):
    @njit(parallel=True, fastmath=True)
    def total(a):
        result = 0.0
        for i in prange(a.size):
            result += helper(a[i]) + factorial(4) + offset
        return result
    return total

value = make(100)
"""

PROGRAMS["signatures"] = """
from parloop import njit

@njit([
    "float32(float64[::1], int8, optional(complex128), UniTuple(boolean, 2))",
    "none(List(int64), Tuple((int64, float64)), string, Omitted(None))",
], locals={"whole": "int32"})
def value(a, small, absent, flags):
    whole = a[1] + 0.75
    return whole + small + flags[0]
"""

# The global `_source` has the name of a module of b383c9f, which that release then lists in the pickle.
PROGRAMS["modules"] = """
import types
import numpy as np
import parloop

_source = types.ModuleType("tables")
_source.weights = np.array([1.0, 10.0, 100.0, 1000.0])

@parloop.njit(parallel=True)
def value(a):
    result = 0.0
    for i in parloop.prange(a.size):
        result += a[i] * _source.weights[i]
    return result
"""

PROGRAMS["vectorize"] = """
from parloop import vectorize

@vectorize(["f4(f4, f4)", "f8(f8, f8)"], identity=0)
def add(a, b):
    return a + b

value = add, add.reduce, vectorize(lambda x: 2 * x)
"""

PROGRAMS["guvectorize"] = """
from parloop import guvectorize

@guvectorize(["f8[:], f8, f8[:]"], "(n),()->(n)", writable_args=("row",))
def value(row, step, out):
    out[:] = row + step
    row[0] = -1
"""

PROGRAMS["stencil"] = """
from parloop import stencil

@stencil(cval=-1.0, neighborhood=((-1, 1),), standard_indexing=("weights",))
def value(a, weights):
    return weights[1] * a[1] - weights[0] * a[-1]
"""

PROGRAMS["device_array"] = """
import numpy as np
from parloop import DeviceArray, to_device

value = to_device(np.arange(12, dtype=np.float32).reshape(3, 4))[::2, 1:]
assert type(value) is DeviceArray, "needs a GPU or the stand-in driver"
"""

PROGRAMS["numba"] = """
from parloop.numba import float32, float64, guvectorize, int8, literal_unroll, njit, stencil, typed, vectorize

@njit(float32(float64[:]), locals={"small": int8})
def total(a):
    items, small = typed.List.empty_list(float64), 2.5
    for x in literal_unroll((1.0, 2.0)):
        items.append(x)
    return a.sum() + items[1] + small

@guvectorize([(float64[:], float64[:])], "(n)->(n)")
def backwards(row, out):
    out[:] = row[::-1]

value = total, vectorize([float32(float64)])(lambda x: x / 2), backwards, stencil(lambda a: a[1] + a[-1])
"""

# cloudpickle writes the plain function and the class itself, with what they name.
PROGRAMS["cloudpickle"] = """
from parloop import njit, prange, pndindex

class Settings:
    step = 3

    def indices(self):
        return list(pndindex(2))

shift = njit(lambda x: x + Settings.step)

def value(n):
    return [shift(i) for i in prange(n)]
"""

# What else a function's globals can hold.
PROGRAMS["globals"] = """
import parloop
import parloop.numba as nb
from parloop.numba.np import numpy_support

doubled = parloop.njit("f8[:](f8[:])", parallel=True)(lambda a: a * 2)
try:
    doubled(1)
except parloop.TypingError as caught:
    error = caught
public = [
    getattr(module, name)
    for module in (parloop, nb, nb.types, nb.errors, nb.extending, nb.typed, nb.experimental, numpy_support)
    for name in getattr(module, "__all__", ())
]
HELD = {
    "public": [item for item in public if callable(item)],
    "report": doubled.explain(__import__("numpy").ones(3)),
    "error": error,
    "devices": parloop.devices(),
    "list": nb.typed.List([1.5]),
    "intrinsic": nb.extending.intrinsic(len),
}
value = parloop.njit(lambda: HELD)
"""

# After install(), Numba's set_num_threads is a closure of ours. A decoration that parloop refuses is kept as written.
# This program is last because install() changes the process.
PROGRAMS["installed"] = """
import parloop.numba

parloop.numba.install()
import numba
from numba import set_num_threads

def halve(x):
    return x / 2

value = numba.njit("f8(f8)")(halve), numba.njit(_nrt=False)(halve), parloop.njit(lambda: set_num_threads(1))
"""


def pickled(name):
    source, file = PROGRAMS[name], f"<{name}>"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    namespace = {"__name__": "__main__"}
    exec(compile(source, file, "exec"), namespace)
    return (cloudpickle if name in ("cloudpickle", "installed") else pickle).dumps(namespace["value"])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name in PROGRAMS:
        (folder / f"{name}.pickle").write_bytes(pickled(name))
