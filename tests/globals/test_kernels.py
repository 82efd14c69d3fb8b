"""Ufuncs and stencils see changes to their globals, whether Python or compiled code calls them."""

import numpy as np
import pytest

import parloop
from globals.notebook import Notebook, count_programs
from language.support import define, run_cell

CALLS = pytest.mark.parametrize("expression", ["u(x)", "f(x)"])
CALLER = "\n@njit(parallel=True)\ndef f(x): return u(x) + 1"


@CALLS
def test_vectorize(expression):
    cells = Notebook("K, T = 1, np.ones(2)\ndef g(a): return a\n@vectorize\ndef u(a): return g(a) * K + T[0]" + CALLER)
    changes = ("K = 2", "K = 2.5", "T[0] = 3", "T = np.arange(4)", "def g(a): return -a", "del K", "K = 1j")
    cells.follow(*changes, "@vectorize\ndef u(a): return a", expression=expression)


@CALLS
@pytest.mark.parametrize(
    "write", ["T[0] = T[0] * 0.5 + a", "np.add(T, a, T)", "(T if a > 1 else U)[0] += a", "L[0] += 1"]
)
def test_a_kernel_that_writes_to_a_global_runs_in_order(expression, write):
    setup = "x = np.arange(3000.0)\nT, U, L = np.zeros(1), np.zeros(1), [0]"
    cells = Notebook(f"{setup}\n@vectorize\ndef u(a):\n    {write}\n    return T[0] + L[0]" + CALLER)
    cells.follow(expression=f"{expression}, T, U, L")


def test_a_kernel_that_only_reads_globals_is_threaded():
    names = define(
        "T = np.ones(2)\n@guvectorize('(n)->(n)')\ndef u(a, out): out[:] = a * T[0]", guvectorize=parloop.guvectorize
    )
    out = np.empty((500, 3))
    for scale in (1, 2):
        names["T"][0] = scale
        assert (names["u"](np.ones((500, 3)), out) == scale).all()
        assert [loop.target for loop in names["u"].last_run.loops] == ["cpu"]


def test_a_new_helper_that_prints_runs_in_order(capsys):
    names = define("def g(a): return a\n@vectorize\ndef u(a): return g(a)", vectorize=parloop.vectorize)
    names["u"](np.arange(300))
    run_cell("def g(a):\n    print(a)\n    return a", names)
    names["u"](np.arange(300))
    assert capsys.readouterr().out.split() == list(map(str, range(300)))


def test_a_ufuncs_methods():
    names = define("K = 1\n@vectorize\ndef u(a, b): return a + K * b", vectorize=parloop.vectorize)
    u, a = names["u"], np.arange(4)
    inside = parloop.njit(lambda a: u.reduce(a))
    for names["K"] in (1, 2, 3):
        assert u.reduce(a) == inside(a) == u.accumulate(a)[-1] == 6 * names["K"]


STENCIL = """
R, W, c = 1, 1.0, types.SimpleNamespace(far=(0,))
@stencil
def u(a): return W * (a[-R] + a[R]) + a[c.far]
"""


@CALLS
def test_a_stencils_border_follows_its_offsets(expression):
    names = define(
        "import types" + STENCIL + CALLER.removesuffix(" + 1"), stencil=parloop.stencil, x=np.arange(12.0) ** 2
    )
    for change in ("", "R = 2", "W = 3.0", "R = 3", "c.far = (4,)", "c = types.SimpleNamespace(far=(-5,))", "R = 1"):
        run_cell(change, names)
        x, reach, (far,) = names["x"], names["R"], names["c"].far
        low, high = min(-reach, far), max(reach, far)
        want = np.zeros(12)
        for i in range(-low, 12 - high):
            want[i] = names["W"] * (x[i - reach] + x[i + reach]) + x[i + far]
        assert eval(expression, names).tolist() == want.tolist()
        assert names["u"].neighborhood == ((low, high),)


def test_sweeps_compile_twice(monkeypatch):
    source = "K = 0\n@vectorize\ndef u(a): return a * K\n@stencil(neighborhood=((0, 50),))\ndef s(a): return a[K]"
    names, x = define(source, vectorize=parloop.vectorize, stencil=parloop.stencil), np.arange(60)
    programs = count_programs(monkeypatch)
    for names["K"] in range(50):
        assert names["u"](x)[1] == names["s"](x)[0] == names["K"]
    assert len(programs) == 4
