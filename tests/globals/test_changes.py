"""After any change to what a function reads from outside, its next call gives what plain Python gives."""

import importlib
import linecache
import sys

import numpy as np
import pytest

import parloop
from globals.notebook import Notebook

NUMBERS = ("2", "2.5", "-0.0", "0.0", "np.float32(3)", "np.int8(4)", "True", "1j", "math.nan", "7", "2.5")


def notebook(setup, body, options="parallel=True"):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return Notebook(f"{setup}\n@njit({options})\ndef f(x):\n{lines}")


# The first cell, the function's body, and the cells that follow.
CHANGES = {
    "numbers": ("K = 1", "return x * K, K", *(f"K = {number}" for number in NUMBERS)),
    "the sign of zero": ("K = 0.0", "return math.copysign(1.0, K)", "K = -0.0", "K = 0.0"),
    "an int that outgrows 63 bits": ("K = 1", "return K > 5", "K = 2", "K = 2**63", "K = 3"),
    "two names for one number": ("A = B = 1", "return A * 100 + B * 10 + 1", "A = 2", "B = 3", "A = 1"),
    "a number becomes an array": ("K = 2.0", "return x * K", "K = x + 1", "K = 3.0", "K = (1, 2, 3, 4, 5)"),
    "none and strings": (
        "K, MODE = None, 'a'",
        "return x if K is None else x * K if MODE == 'a' else x + K",
        *("K = 2", "MODE = 'b'", "K = None", "K = 3"),
    ),
    "a dtype": ("T = np.float32", "return x.astype(T)", "T = np.int16", "T = np.dtype('u1')", "T = float"),
    "slices and ranges": (
        "S, R = slice(1, 3), range(0, 5, 2)",
        "return x[S], sum(R), R.stop",
        *("S = slice(0, 4)", "R = range(0, 6, 2)", "R = range(3)"),
    ),
    "an array's elements": ("T = np.ones(3)", "return x * T[0] + T.sum()", "T[0] = 5", "T *= 2", "T = np.zeros(3)"),
    "an array's shape and type": (
        "T = np.arange(6.0)",
        "return T * 2, T.shape",
        *("T.shape = 2, 3", "T.shape = 3, 2", "T.resize(10, refcheck=False)", "T.dtype = np.int64", "T = T[::-3]"),
        *("T = np.eye(3).T[1:]", "T = np.asfortranarray(np.arange(6).reshape(2, 3))", "T = np.zeros(0)"),
    ),
    "a byte-swapped array": ("T = np.ones(3)", "return T + 1", "T = T.astype('>f8')", "T[0] = 4", "T = np.ones(3)"),
    "a subclass": ("class A(np.ndarray): pass\nT = np.ones(3).view(A)", "T[0] += 1\nreturn T[0]", "T[0] = 7"),
    "writing": ("T = np.zeros(5)", "for i in prange(5):\n    T[i] += x[i]\nreturn T.sum()", "T[:] = 1", "T = -T"),
    "a read-only array": ("T = np.zeros(2)", "T[0] += 1\nreturn T[0]", "T.flags.writeable = False", "T = T.copy()"),
    "tuples": (
        "T = (1, 2.0, np.ones(2))",
        "return T[0] + T[1] * T[2]",
        "T[2][0] = 3",
        "T = (2, 3.0, x)",
        "T = 1, 2, 3",
    ),
    "a named tuple": (
        "P = collections.namedtuple('P', 'a b')\np = P(1, 2.0)",
        "return x * p.a + p.b",
        *("p = P(3, 4.0)", "p = p._replace(b=5.0)", "p = collections.namedtuple('P', 'b a')(3, 5.0)"),
    ),
    "a named tuple's method": (
        "class P(collections.namedtuple('P', 'a')):\n    def twice(self): return 2 * self.a\np = P(1)",
        "return p.twice()",
        "P.twice = lambda self: 3 * self.a",
    ),
    "a list's items": ("L = [1.0, 2.0]", "return x * L[0] + L[-1]", "L[0] = 3.0", "L.reverse()", "L[1] = 1", "L = [4]"),
    "a list's length": (
        "L = [1]",
        "t = 0\nfor k in L:\n    t += k\nreturn t, len(L)",
        *("L.append(2)", "L.append(3)", "L.clear()", "L.append(4)", "L.append(1.5)"),
    ),
    "nested lists": ("L = [[1, 2], [3]]", "return L[0][-1] + L[1][0]", "L[0].append(5)", "L[1][0] = 7", "L.reverse()"),
    "a list of arrays": ("L = [np.ones(2)]", "L[-1][0] += 1\nreturn L[-1].sum()", "L[0][1] = 5", "L.append(x.copy())"),
    "a long list": ("L = list(range(100))", "return L[7] + L[len(x)]", "L[7] = 0", "L[5] = 1"),
    "a list as an index": ("L = [0, 2]", "return x[L], x[L[::-1]]", "L[0] = 1", "L.append(4)"),
    "a list as a shape": ("L = [2, 3]", "return np.zeros(L)", "L[0] = 4", "L.append(2)", "L.pop()"),
    "a list is a list": ("L = [1, 2]", "return L, L == [1, 2], isinstance(L, list), L + [3]", "L[0] = 5"),
    "a list of mixed items is a list": (
        "L = ['a', 2.5]",
        "return L, L[1:] == [2.5], isinstance(L, list), isinstance(L, tuple)",
        *("L[0] = 1", "L[1] = 3.5"),
    ),
    "sorting a list": ("L = [3, 1, 2]", "L.sort()\nreturn L[0]", "L.append(0)"),
    "appending": ("L = []", "L.append(x[1])\nreturn len(L)", "L.clear()", "L = [x[0]]"),
    "assigning to a list": ("L = [0, 0]", "L[1] += 1\nreturn L[1]", "L[1] = 10"),
    "repeating a list": ("L = [1]", "items = L\nitems *= 2\nreturn len(L)", "L = [2]"),
    "a heap": ("L = [3]", "heapq.heappush(L, len(L))\nreturn L[0], len(L)", "L.clear()"),
    "lists of both kinds": (
        "L, S, N = [0], [2, 2], ['a', 1]",
        "L.append(N[1])\nreturn np.ones(S) * len(L)",
        "S[0] = 3",
    ),
    "two names for one list": ("A, B = [1], [1]", "A.append(2)\nreturn len(B)", "B = A", "A = [0]"),
    "a module's attribute": (
        "m = types.ModuleType('m')\nm.K = 1",
        "return x * m.K",
        *("m.K = 2", "del m.K", "m.K = x", "m.K[0] = 9", "m = types.SimpleNamespace(K=5)"),
    ),
    "a class's attribute": (
        "class B: K = 1\nclass C(B): pass",
        "return x * C.K",
        *("B.K = 2", "C.K = 3", "del C.K", "del B.K", "class C: K = 4"),
    ),
    "an object's attribute": (
        "class C:\n    K = 1\n    @property\n    def twice(self): return self.K * 2.0\nc = C()",
        "return x * c.K + c.twice",
        *("c.K = 2", "c = C()", "C.K = 5", "c.K = np.ones(5)", "c = types.SimpleNamespace(K=1, twice=7)"),
    ),
    "nested objects": (
        "N = types.SimpleNamespace\nc = N(inner=N(K=1))",
        "return c.inner.K",
        *("c.inner.K = 2", "c.inner = N(K=3)", "c = N(inner=N(K=4))"),
    ),
    "an enumeration": (
        "Mode = enum.Enum('Mode', 'A B C')\nMODE = Mode.A",
        "return MODE.value + (10 if MODE is Mode.B else 0)",
        *("MODE = Mode.C", "MODE = Mode.B", "MODE = Mode.A"),
    ),
    "a function's attribute": ("def g(): pass\ng.K = 1", "return g.K", "g.K = 2"),
    "a helper": (
        "def g(a): return a + 1",
        "return g(x)",
        *("def g(a): return a + 2", "@njit\ndef g(a): return a * 3", "g = np.sqrt", "g = lambda a: -a"),
    ),
    "a helper's helper": ("K = 1\ndef h(): return K\ndef g(): return h()", "return g()", "K = 2", "def h(): return -K"),
    "a helper's code": ("def g(a): return a + 1", "return g(x)", "g.__code__ = (lambda a: a * 5).__code__"),
    "a decorated helper's code": (
        "@njit\ndef g(a): return a + 1",
        "return g(x)",
        "g.__code__ = (lambda a: -a).__code__",
    ),
    "a helper's defaults": (
        "def g(a, b=1, c=2, *, d=3): return a * b + c * d",
        "return g(x)",
        *("g.__defaults__ = (4, 5)", "g.__defaults__ = (0, 6, 7)", "g.__kwdefaults__['d'] = 8"),
        "g.__kwdefaults__ = {'d': 9.5}",
    ),
    "a decorated helper's defaults": ("@njit\ndef g(a, b=1): return a * b", "return g(x)", "g.__defaults__ = (4,)"),
    "a mutable default": ("def g(t=np.zeros(1)):\n    t[0] += 1\n    return t[0]", "return g()", "g()"),
    "its own code": ("K = 1", "return x + K", "f.__code__ = (lambda x, k=0: x * K).__code__; f.__defaults__ = (1,)"),
    "a closure": (
        "def make(k):\n    def get(): return k\n    def put(v):\n        nonlocal k\n        k = v\n"
        "    return get, put\ng, put = make(1)",
        "return x * g()",
        *("put(2)", "put(x)", "del g.__closure__[0].cell_contents", "put(3)", "g, put = make(4)"),
    ),
    "a builtin": ("", "return abs(x[1] - 3), len(x)", "def abs(v): return v", "len = np.sum", "del abs", "del len"),
    "a module's function": (
        "m = types.ModuleType('m')\nm.g = np.sin",
        "return m.g(x)",
        "m.g = np.cos",
        "import numpy as m; del m",
    ),
    "a deleted name": ("K = 1", "return x * K", "del K", "K = 2", "del K"),
    "a deleted name that is not reached": ("K = 1", "return K if len(x) > 9 else 0", "del K"),
    "a name that moves in its dictionary": (
        "K = 1",
        "return K",
        "del K; J = 5; K = 2",
        "globals().update(dict.fromkeys(map(str, range(99)))); K = 3",
    ),
    "recursion": (
        "K, T = 1, np.ones(2)\ndef g(n): return T[0] if n == 0 else K + g(n - 1)",
        "return g(4)",
        "K = 2",
        "T[0] = 3",
        "K = 5",
    ),
    "many arrays": (
        "T = tuple(np.ones(2) for _ in range(40))",
        "return T[0][0] + T[39][1]",
        "T[39][1] = 5",
        "T = T[::-1]",
    ),
    # Uses that need a constant.
    "a tuple's index": ("K = 0", "return (x, 1, 'a')[K]", "K = 1", "K = 2", "K = 0"),
    "a mixed tuple's index": ("K = 0", "return (1, 2.5, True)[K]", "K = 1", "K = 2", "K = 0"),
    "an axis": ("K = 0", "return np.ones((2, 3)).sum(K), np.expand_dims(x, K)", "K = 1", "K = -1"),
    "a number of axes": ("K = 1", "return np.zeros((2,) * K)", "K = 2", "K = 3"),
    "an option": ("K = 0", "return x.sum(keepdims=K)", "K = 1", "K = False"),
    "a branch on types": ("K = 0", "return x if K > 0 else x.astype(np.int8)", "K = 1", "K = -1"),
    "an exponent": ("K = 2", "return 10 ** K, 2 ** -K", "K = 1", "K = 0", "K = -3"),
    "a squeezed shape": (
        "T = np.ones((1, 3))",
        "return np.squeeze(T)",
        "T = np.ones((2, 3))",
        "T = np.ones((1, 1, 2))",
    ),
}
if np.lib.NumpyVersion(np.__version__) < "2.5.0.dev0":  # which takes no vectors of length 2
    CHANGES["a cross product"] = ("T = np.arange(3.0)", "return np.cross(T, T + 1)", "T = np.arange(2.0)")


@pytest.mark.parametrize("name", CHANGES)
def test_the_next_call_sees_a_change(name):
    setup, body, *changes = CHANGES[name]
    notebook(setup, body).follow(*changes)


def test_its_own_defaults():
    cells = Notebook("@njit\ndef f(x, a=1, *, b=2): return x * a + b")
    cells.follow("f.__defaults__ = (3,)", "f.__kwdefaults__['b'] = 4", "f.__kwdefaults__ = {'b': 5}")


def test_a_function_as_an_argument():
    cells = Notebook("K = 1\ndef g(a, b=1): return a * K + b\n@njit\ndef f(h, x): return h(x)")
    cells.follow("K = 2", "g.__defaults__ = (5,)", "def g(a): return a - K", "K = 3", expression="f(g, x)")


def test_a_module_as_an_argument():
    Notebook("m = types.ModuleType('m')\nm.K = 1\n@njit\ndef f(m): return m.K").follow("m.K = 2", expression="f(m)")


def test_a_returned_global_is_itself():
    cells = notebook("T, L, c = np.ones(2), [1], types.SimpleNamespace(K=1)", "return T, L, c, c.K")
    changes = ("T = T.copy()", "L = [1]", "c = types.SimpleNamespace(K=1)")
    cells.follow(*changes, expression="[a is b for a, b in zip(f(x), (T, L, c))]")


def test_writes_before_an_error_are_kept():
    cells = notebook("T = np.zeros(2)", "T[0] += 1\nreturn x[9]")
    cells.follow()
    cells.check("T")


OVERLAPS = {
    "in a scalar loop": "for i in range(len(x)):\n    x[i] = T[i] + 1",
    "in a prange": "for i in prange(len(x)):\n    x[i] = T[i] + 1",
    "in an array statement": "x[:] = T * 2",
    "between a store and a load": "first = T[1]\nx[:] = 7\nreturn first, T[1]",
    "between two globals": "for i in prange(4):\n    U[i] = T[i] + 1",
}


@pytest.mark.filterwarnings("ignore::parloop.SerialLoopWarning")
@pytest.mark.parametrize("name", OVERLAPS)
def test_a_global_may_overlap_other_arrays(name):
    cells = notebook("base = np.arange(6.0)\nT, U = np.ones(5), np.ones(5)", OVERLAPS[name])
    changes = ("T = x", "T, x = base[:-1], base[1:]", "U, x = x, x.copy()", "T = T.copy()", "x = T[::-1]")
    cells.follow(*changes, expression="f(x), x, T, U")


def test_a_global_may_join_two_arguments():
    cells = Notebook("T = np.zeros(6)\n@njit\ndef f(a, b):\n    a += 1\n    T[:] += 2\n    b += 3\n    return T.sum()")
    for expression in ("f(x, x.copy())", "f(T[:2], T[4:])", "f(x, x)", "f(T[4:], T[:2])", "f(x, T[1:])"):
        cells.follow(expression=f"{expression}, T")


def test_a_global_list_may_be_an_argument_too():
    cells = Notebook("L = [1]\n@njit\ndef f(items):\n    items.append(2)\n    return len(L)")
    for expression in ("f([5])", "f(L)", "f([5])"):
        cells.follow(expression=expression)


def test_a_reloaded_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    path = tmp_path / "reloaded_helpers.py"
    path.write_text("K = 1\ndef g(a):\n    return a + K\n")
    module = importlib.import_module("reloaded_helpers")
    monkeypatch.setitem(sys.modules, module.__name__, sys.modules.pop(module.__name__))
    f = parloop.njit(lambda a: module.g(a))
    assert f(1) == 2
    path.write_text("K = 10\n\ndef g(a):\n    return a * K\n")
    linecache.checkcache()
    module.K = 5
    assert f(1) == 6, "an edit that is not loaded has no effect"
    importlib.reload(module)
    assert f(2) == 20


def test_a_name_that_never_had_a_value_is_a_mistake():
    cells = notebook("", "return x * K")
    with pytest.raises(parloop.TypingError, match="name 'K' is not defined"):
        cells.compiled["f"](1)
    cells.run("K = 2")
    cells.check()


@pytest.mark.parametrize(("value", "words"), [("np.array([None])", "dtype object"), ("np.ma.ones(2)", "masked array")])
def test_a_value_that_cannot_be_compiled_is_refused_where_it_is_read(value, words):
    cells = notebook("T = np.ones(2)", "return T[0]")
    cells.check()
    cells.run(f"T = {value}")
    with pytest.raises(parloop.TypingError, match=f"(?s){words}.*return T"):
        cells.compiled["f"](np.ones(1))
    cells.run("T = np.zeros(2)")
    cells.check()


def test_a_mistake_after_a_list_is_the_one_reported():
    f = notebook("L, S = [1], [2, 2]", "L.append(1)\nnp.zeros(S)\nreturn x.nothing").compiled["f"]
    with pytest.raises(parloop.TypingError, match="'nothing'"):
        f(np.ones(1))
