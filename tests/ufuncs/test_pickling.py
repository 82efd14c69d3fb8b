"""Compiled functions in other processes."""

import copy
import pickle
import textwrap

import numpy as np
import pytest

from oracle import assert_same
from parloop import njit, vectorize

PROGRAM = """
import math
from typing import NamedTuple

import numpy as np
from parloop import guvectorize, njit, prange, stencil, vectorize

TABLE = np.array([1.0, 10.0, 100.0])

class Span(NamedTuple):
    low: float
    high: float = 9.0

class Negative(ValueError):
    pass

def helper(x, *, power=2):
    if x < 0:
        raise Negative("below zero")
    return TABLE[1] * x**power + Span(math.pi).high

@njit
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)

@njit("float64(float64[:])", parallel=True)
def total(a):
    result = 0.0
    for i in prange(a.size):
        result += helper(a[i]) + factorial(4)
    return result

def make(offset):
    @vectorize(["f8(f8, f8)"], identity=0)
    def shifted(a, b):
        return a + helper(b) + offset
    return shifted

shifted = make(3)

@stencil(cval=-1.0)
def slope(a):
    return a[1] - a[-1]

@guvectorize(["f8[:], f8[:]"], "(n)->(n)")
def slopes(row, out):
    out[:] = shifted(slope(row), 1.0)

FUNCTIONS = [total, shifted.reduce, slope, slopes, njit(lambda a: a.max())]
WANT = [272.0, 188.0, [-1, 2, 2, -1], [21, 24, 24, 21], 3.0]
"""


@njit
def importable(x):
    return x + 1


def test_an_importable_function_goes_by_name():
    assert pickle.loads(pickle.dumps(importable)) is importable is copy.deepcopy(importable)
    assert len(pickle.dumps(importable)) < 100


def test_a_function_is_rebuilt_once_unless_what_it_reads_has_changed():
    table = np.array([1.0])
    f = vectorize(lambda x: x * table[0])
    first = pickle.loads(pickle.dumps(f))
    assert_same(first(np.ones(2)), np.ones(2))
    assert pickle.loads(pickle.dumps(f)) is first
    table[0] = 2
    assert_same(pickle.loads(pickle.dumps(f))(np.ones(2)), np.full(2, 2.0))
    assert_same(pickle.loads(pickle.dumps(first))(np.ones(2)), np.ones(2))


def test_another_version_of_python_is_refused():
    rebuild, (_, packed) = njit(lambda x: x).__reduce__()
    with pytest.raises(pickle.UnpicklingError, match="version of Python"):
        rebuild(b"\0\0\r\n", packed)


@pytest.mark.parametrize("library, in_notebook", [("pickle", False), ("cloudpickle", True)])
def test_the_receiver_needs_no_source(python, tmp_path, library, in_notebook):
    pytest.importorskip(library)
    cell = f"""
        import linecache
        source = {PROGRAM!r}
        linecache.cache["<cell 1>"] = (len(source), None, source.splitlines(True), "<cell 1>")
        exec(compile(source, "<cell 1>", "exec"))
    """
    send = f"\nimport {library}\n{library}.dump((FUNCTIONS, WANT), open('sent', 'wb'))\n"
    python((textwrap.dedent(cell) if in_notebook else PROGRAM) + send)
    (tmp_path / "script_0.py").unlink()
    printed = python("""
        import pickle
        import numpy as np

        functions, want = pickle.load(open("sent", "rb"))
        for f, value in zip(functions, want, strict=True):
            np.testing.assert_array_equal(f(np.arange(4.0)), value)
        try:
            functions[0](-np.ones(3))
        except ValueError as error:
            print(type(error).__name__, error, "result += helper" in str(functions[0].explain(np.ones(3))))
    """)
    assert printed == "Negative below zero True\n"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(python, method):
    main = f"""
        if __name__ == "__main__":
            import multiprocessing

            total(np.ones(1000))  # threads are running before the fork
            with multiprocessing.get_context({method!r}).Pool(1) as pool:
                for f, value in zip(FUNCTIONS, WANT, strict=True):
                    np.testing.assert_array_equal(pool.apply_async(f, (np.arange(4.0),)).get(120), value)
                try:
                    pool.apply_async(total, (-np.ones(3),)).get(120)
                except Negative:
                    print("caught")
    """
    assert python(PROGRAM + textwrap.dedent(main)) == "caught\n"


def test_other_classes_go_by_way_of_cloudpickle():
    pytest.importorskip("cloudpickle")

    class Settings:
        step = 3

    assert pickle.loads(pickle.dumps(njit(lambda x: x + Settings.step)))(1) == 4
