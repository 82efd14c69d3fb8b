"""How often a function is compiled as its globals change, and what becomes of its old programs."""

import gc
import pickle
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import parloop
import parloop.numba
from globals.notebook import Notebook, count_programs
from language.support import define, run_cell
from processes import run_python


@pytest.fixture
def programs(monkeypatch):
    return count_programs(monkeypatch)


# The first cell, what the function returns, and a cell that is run for each k.
SWEEPS = {
    "a float": ("K = 0.5", "x * K", "K = k / 7"),
    "an int": ("K = 0", "np.arange(K).sum() + x[K % 5]", "K = k"),
    "a NumPy number": ("K = np.float32(0)", "x * K", "K = np.float32(k)"),
    "an exponent": ("K = 0.5", "x ** K + 2.0 ** K", "K = k / 100"),
    "a branch": ("K = 0.5", "x * K if K > 20 else x + K", "K = k / 2"),
    "a helper's global": ("K = 0\ndef g(a): return a * K", "g(x)", "K = k"),
    "a default": ("def g(a, b=0): return a * b", "g(x)", "g.__defaults__ = (k,)"),
    "a closure": ("g = (lambda k: lambda: k)(0)", "g()", "g.__closure__[0].cell_contents = k"),
    "a module's attribute": ("m = types.ModuleType('m')\nm.K = 0", "m.K", "m.K = k"),
    "an object's attribute": ("c = types.SimpleNamespace(K=0)", "c.K", "c.K = k"),
    "a new object": ("C = dataclasses.make_dataclass('C', 'ab')\nc = C(0, -x)", "c.a * c.b", "c = C(k, x + k)"),
    "a tuple": ("T = (0, 0.0)", "x * T[0] + T[1]", "T = (k // 10, k / 3)"),
    "each item of a list": ("L = [0.0] * 5", "np.array(L)", "L[k % 5] = k / 2"),
    "a growing list": ("L = [1]", "sum(L)", "L.append(k)"),
    "a new array": ("T = np.ones(3)", "T * 2", "T = np.full(3, k / 2)"),
    "a growing array": ("T = np.ones(3)", "T * 2", "T = np.arange(k + 0.0)"),
    "beside a constant": ("K, N = 0.5, 1", "np.ones((2,) * N) * K", "K, N = k / 2, 2"),
    "beside a constant in one tuple": ("T = (0.5, 2)", "np.ones((2,) * T[1]) * T[0]", "T = (k / 2, 2)"),
}


@pytest.mark.parametrize("name", SWEEPS)
def test_a_sweep_compiles_twice_at_most(name, programs):
    setup, result, step = SWEEPS[name]
    cells = Notebook(f"{setup}\n@njit(parallel=True)\ndef f(x): return {result}")
    cells.follow(*(f"k = {k}\n{step}" for k in range(100)))
    assert len(programs) <= 2


def test_nested_sweeps_compile_once_more_for_each_number(programs):
    cells = Notebook("A = B = C = 0\n@njit\ndef f(x): return (x * A + B) * C")
    cells.follow(*(f"A, B, C = {values}" for values in np.ndindex(3, 3, 3)))
    assert len(programs) == 4


def test_an_equal_value_is_no_change(programs):
    cell = (
        "K, N, S, T, L, Z, W = float('0.5'), int('1000'), 'a' + str(1), (1, x[1]), [2.5], complex('1j'), math.nan * 1"
    )
    cells = Notebook(f"{cell}\n@njit\ndef f(x): return K + N + len(S) + T[1] + L[0] + Z + np.add.reduce(x), W")
    cells.follow(cell, cell)
    assert len(programs) == 1


def test_a_value_that_comes_back_finds_its_program(programs):
    cells = Notebook("ON = True\n@njit\ndef f(x): return x if ON else 0")
    cells.follow(*["ON = not ON"] * 6)
    assert len(programs) == 2


def test_only_what_changes_stops_being_a_constant():
    names = define("A, B, T = 1234, 5678, np.ones(4321)\n@njit\ndef f(k): return k * A + T[k] * B")
    f = names["f"]

    def constants():
        return [number for number in (names["A"], 5678, len(names["T"])) if str(number) in f.inspect("ir", 1)]

    f(1)
    assert constants() == [1234, 5678, 4321]
    names["A"], names["T"] = 2345, np.zeros(4321)
    assert constants() == [5678, 4321]
    names["T"] = np.ones(3456)
    assert f(1) == 2345 + 5678 and constants() == [5678]
    f.recompile()
    assert f(1) == 2345 + 5678 and constants() == [2345, 5678, 3456]


def test_explain_sees_a_new_helper(programs):
    names = define("def g(a): return 0\n@njit(parallel=True)\ndef f(a): return g(a)")
    f, a = names["f"], np.ones(9)
    assert not f.explain(a).loops
    run_cell("def g(a): return a.sum()", names)
    assert f.explain(a).loops and f(a) == 9
    assert len(programs) == 2 and len(f.signatures) == 1


def test_old_programs_are_dropped():
    names = define("@njit\ndef f(a): return g(a)")
    helpers = []
    for k in range(40):
        run_cell(f"def g(a): return a + {k % 2}", names)
        helpers.append(weakref.ref(names["g"]))
        assert names["f"](1) == 1 + k % 2
    gc.collect()
    assert sum(helper() is not None for helper in helpers) == 16


def test_programs_for_functions_that_were_arguments_are_dropped():
    apply, first = parloop.njit(lambda g: g()), None
    for _ in range(260):
        g = lambda: 1
        first = first or weakref.ref(g)
        assert apply(g) == 1
    gc.collect()
    assert first() is None


def test_a_program_keeps_no_array_alive():
    names = define("T = np.ones(3)\nP = (1, T)\n@njit\ndef f(): return T[0] + P[1][0]")
    old = weakref.ref(names["T"])
    names["f"]()
    run_cell("T = np.zeros(3)\nP = (1, T)", names)
    assert old() is None


def test_a_function_is_collected_with_its_programs():
    names = define("K = 1\n@njit\ndef f(n): return K if n == 0 else f(n - 1)")
    names["f"](2)
    f = weakref.ref(names["f"])
    del names
    gc.collect()
    assert f() is None


WAITING = """
T = np.full(100_000, 2.0)
def g(): return 0
@njit
def f(wait):
    if wait:
        print("waiting")
    return T.sum() + g()
"""


def test_a_running_call_keeps_its_program_and_its_arrays(monkeypatch):
    names, started, go_on = define(WAITING), threading.Event(), threading.Event()

    class Blocking:
        def write(self, text):
            started.set()
            go_on.wait(60)

    monkeypatch.setattr("sys.stdout", Blocking())
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(lambda: (names["f"](True), names["f"].last_run))
        assert started.wait(60)
        for _ in range(20):
            run_cell("T = np.ones(100_000)\ndef g(): return 1", names)
            assert names["f"](False) == 100_001
        names["f"].recompile()
        gc.collect()
        go_on.set()
        total, report = running.result()
    assert total == 200_000 and report is not None


def test_threads_call_while_another_changes_the_globals():
    names = define("P = (0, np.zeros(600))\nN = 1\n@njit\ndef f(): return P[1].sum() - P[0] * P[1].size, len((0,) * N)")
    stop = threading.Event()

    def call():
        while not stop.is_set():
            assert names["f"]()[0] == 0

    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(call) for _ in range(3)]
        try:
            for k in range(60):
                names["P"], names["N"] = (k, np.full(600 + k, float(k))), k % 20
                assert names["f"]() == (0, k % 20)
        finally:
            stop.set()
        for each in calls:
            each.result()


def test_a_pickle_holds_the_globals_of_its_moment():
    names = define("K, T = 1, np.ones(2)\ndef g(): return K\n@njit\ndef f(): return g() + T[0]")
    before = pickle.dumps(names["f"])
    run_cell("K = 2\nT[0] = 5\ng.__code__ = (lambda: -K).__code__", names)
    old, new = pickle.loads(before), pickle.loads(pickle.dumps(names["f"]))
    assert (old(), new()) == (2, 3)
    new.py_func.__globals__["T"][0] = 10
    assert new() == 8


def test_a_sweep_adds_little_to_the_disk_cache(python, tmp_path):
    script = """
        from parloop import njit
        f = njit(lambda x: x * K)
        for K in range({}, 1000):
            assert f(2) == 2 * K
    """
    for start, entries in ((0, 2), (0, 2), (5, 3)):
        python(script.format(start), PARLOOP_CACHE=None, PARLOOP_CACHE_DIR=tmp_path / "cache")
        assert len(list((tmp_path / "cache").iterdir())) == entries


FROZEN = """
K, T, L, m = 1, np.ones(2), [1], types.SimpleNamespace(K=1)
def g(b=1): return b + K
@numba.njit
def f(): return K + T[0] + L[0] + m.K + g() + len(T)
@numba.vectorize
def u(a): return a + K + T[0]
@njit
def caller(): return f() + 100 * K
"""


def test_numbas_rules_freeze_globals():
    names = define(FROZEN, numba=parloop.numba, types=types)
    assert (names["f"](), names["u"](1.0), names["caller"]()) == (8, 3, 108)
    run_cell("T[0] = L[0] = m.K = 2\nlen = np.sum", names)
    assert (names["f"](), names["u"](1.0), names["caller"]()) == (8, 3, 108)
    run_cell("K = 2\ng.__defaults__ = (2,)\ndel len", names)
    assert (names["f"](), names["u"](1.0)) == (8, 3)
    names["f"].recompile()
    assert names["f"]() == 14


def test_a_frozen_array_cannot_be_written():
    names = define("T = np.ones(2)\n@njit\ndef f(): T[0] = 2", njit=parloop.numba.njit)
    with pytest.raises(parloop.UnsupportedError, match="frozen.*pass it as an argument"):
        names["f"]()


def test_run_freezes_globals(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import numba\nK = 1\nf = numba.njit(lambda: K)\nfor K in (1, 2):\n    print(f())\n")
    assert run_python("-m", "parloop", "run", "--strict", script).split()[:2] == ["1", "1"]
