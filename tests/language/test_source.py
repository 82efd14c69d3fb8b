"""Source as people write it."""

import functools
import importlib.util
import sys

import numpy as np
import pytest

from language.support import define
from oracle import check
from parloop import TypingError, njit, prange

VARIANTS = {
    "tabs": "def f(a):\n\tif a.size:\n\t\treturn a * 2\n\treturn a\n",
    "CRLF": "def f(a):\r\n    b = a + \\\r\n        a\r\n    return b\r\n",
    "form feed": "\f\ndef f(a):\n    '''\u2028 \x0b'''\n    return a * 2\n",
    "no final newline": "def f(a): b = a * 2; return b",
    "non-ASCII names": "def größe(Δ): return Δ * 2\ndef f(数组):\n    ﬁn = größe(Δ=数组)\n    return fin\n",
    "byte order mark": "\ufeffdef f(a):\n    return a * 2\n",
    "aliased imports": (
        "import numpy, parloop as pl, math as m\nfrom math import sqrt as root\nfrom numpy import empty_like as e\n"
        "from parloop import prange as each\n"
        "def f(a):\n    b = e(a)\n    for i in pl.prange(2): b[i] = a[i] * root(4)\n"
        "    for i in each(2, 3): b[i] = numpy.abs(a[i]) * m.fabs(-2)\n    return b\n"
    ),
    "shadowed builtins": "def abs(x): return x * 2\ndef f(a):\n    len = abs(a)\n    return len\n",
    "nested": "def make(k):\n    if k:\n        def f(a):\n            return a * k\n        return f\nf = make(2)\n",
    "less indented text": "class C:\n    def f(a):\n        '''One\ntwo'''\n# note\n        return (a *\n2)\nf = C.f\n",
    "static methods": (
        "from parloop import njit\nclass C:\n    SCALE = 2\n    @staticmethod\n    @njit\n"
        "    def scale(x): return x * C.SCALE\n    @staticmethod\n    def f(a): return C.scale(a)\nf = C().f\n"
    ),
    "private names": "class C:\n    def f(a):\n        __b = a * 2\n        return __b\nf = C.f\n",
    "lambdas on one line": "g, f, h = (lambda a: a * 3), (lambda a: a * 2), (lambda a: a)\n",
    "stacked decorators": "def keep(f): return f\n@keep\n# note\n@(\n  keep\n)\ndef f(a):\n    return a * 2\n",
    "annotations": (
        "from __future__ import annotations\n"
        "def f(a: Unknown[int]) -> Missing:\n    b: Other\n    b: dict = a * 2\n    ...\n    return b\n"
    ),
    "defined twice": "def f(a): return a * 2\ng = f\ndef f(a): return a\nf = g\n",
}


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def assert_doubles(function):
    assert function(np.arange(3.0)).tolist() == [0, 2, 4]


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant(variant, tmp_path):
    path = tmp_path / 'a "module" é.py'
    path.write_bytes(VARIANTS[variant].encode())
    assert_doubles(njit(parallel=True)(load(path).f))


def test_a_declared_encoding(tmp_path):
    path = tmp_path / "latin.py"
    path.write_bytes("# coding: latin-1\ndef f(é):\n    return é * 2\n".encode("latin-1"))
    assert_doubles(njit(load(path).f))


def test_cells_that_use_each_other():
    helper = define("def helper(x):\n    return x * 2")["helper"]
    assert_doubles(define("x = 1\n@njit(parallel=True)\ndef f(a):\n    return helper(a)\nf", helper=helper)["f"])


def test_a_wrapper_is_compiled_and_not_what_it_wraps():
    def same(a):
        return a

    @functools.wraps(same)
    def wrapper(a):
        return same(a) * 2

    assert_doubles(njit(wrapper))


def test_a_file_edited_after_decorating_compiles_as_it_was(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(a):\n    return a * 2\n")
    compiled = njit(load(path).f)
    path.write_text("def f(a):\n    return a * 30\n")
    assert_doubles(compiled)


def test_a_file_edited_before_decorating_compiles_as_it_was_loaded(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(a):\n    return a * 2\ndef g(a):\n    try: return a\n    finally: pass\n")
    module = load(path)
    path.write_text("def f(a):\n    return a * 3\n")
    assert_doubles(njit(module.f))
    with pytest.raises(TypingError, match="no longer matches"):
        njit(module.g)(1)


WITHOUT_SOURCE = """
def f(a, k=2):
    def scaled(x: float, by=3):
        return x * by if 0 < x <= k or not k else -x

    total, out = 0.0, np.zeros(len(a))
    for i in prange(len(a)):
        out[i] += scaled(a[i])
    while total < 9:
        for i, x in enumerate(a[::-1]):
            if x == 1:
                continue
            if i > k and x < 1:
                break
            total += x
        else:
            total -= 1
    assert total, "none"
    return total, out, [x * x for x in a if x], sum(j for j in range(k)), np.sum(a, axis=0), depth(4)

def depth(n):
    return n and 1 + depth(n - 1)
"""


def test_a_function_without_source_is_read_from_its_bytecode():
    names = {"np": np, "prange": prange}
    comprehensions = "[x * x for x in a if x], sum(j for j in range(k)), "
    source = WITHOUT_SOURCE if sys.version_info < (3, 12) else WITHOUT_SOURCE.replace(comprehensions, "")
    exec(source if sys.version_info < (3, 14) else source.replace("x: float", "x"), names)
    check(names["f"], np.arange(5.0))
    assert_doubles(njit(eval("lambda a: a * 2")))


def test_bytecode_that_cannot_be_read_is_named():
    names = {}
    exec("def f(a):\n    try: return a\n    finally: pass", names)
    with pytest.raises(TypingError, match=r"source .* is not available"):
        njit(names["f"])(1)
