"""Compile errors for the likeliest mistakes."""

import math
import time

import numpy as np
import pytest

from language.support import define
from parloop import TypingError, UnsupportedError, njit

# The line at fault, with $ where the caret belongs; the kind of error; words that its message must hold.
MISTAKES = [
    ("$with np.printoptions(): pass", UnsupportedError, "'with'"),
    ("$global z; z = 1", UnsupportedError, "global name.*return"),
    ("x = $time.ctime()", UnsupportedError, "time.ctime.*outside"),
    ("x = $a.lenght", UnsupportedError, "no attribute 'lenght'"),
    ("x = $np.sum(a, axes=0)", UnsupportedError, "'axes' of np.sum"),
    ("é = 1 + $undefined", TypingError, "'undefined' is not defined"),
    ("x = $np.zeroes(3)", TypingError, "no attribute 'zeroes'"),
    ("x = $a[a.size / 2]", TypingError, "integer, not float: use //"),
    ("x = $np.zeros(2.5)", TypingError, "dimension must be an integer"),
    ("x = $a[0, 0]", TypingError, "too many indices: 2 for a 1-d"),
    ("x = $a[0][0]", TypingError, "already a single float64"),
    ("x = $a(0)", TypingError, r"use \[\]"),
    ("x = $a.size()", TypingError, "int cannot be called"),
    ("x = $math.sqrt(a)", TypingError, "NumPy's functions take arrays"),
    ("x = $len(a[0])", TypingError, "float64 has no length"),
    ("for i in $range(a[0]): pass", TypingError, "range.*integer"),
    ("$for i in a.size: pass", TypingError, "cannot be looped over"),
    ("x = $a if a[0] else 0.0", TypingError, "array on one path and float on another"),
    ("$x, y = a.shape", TypingError, "cannot unpack"),
    ("t = 1, 2; $t[0] = 3", TypingError, "tuple.*use an array or a list"),
    ("x = $[1, 'a']", TypingError, "use a tuple"),
    ("x = $a[0] & 1", TypingError, "& to float64 and int"),
    ("x = $f()", TypingError, "missing the argument 'a'"),
    ("x = $f(a, b=2)", TypingError, "unexpected keyword argument 'b'"),
]


def error_of(function, *arguments):
    with pytest.raises(TypingError) as caught:
        njit(parallel=True)(function)(*arguments)
    return caught


@pytest.mark.parametrize(("line", "kind", "words"), MISTAKES)
def test_the_message_points_at_the_mistake(line, kind, words):
    source = f"def helper(a):\n    {line.replace('$', '')}\ndef f(a):\n    return helper(a)\n"
    function = define(source, time=time, math=math)["f"]
    caught, file = error_of(function, np.ones(3)), function.__code__.co_filename
    assert caught.type is kind and caught.match(words)
    assert str(caught.value).splitlines()[1:] == [
        f"  {file}:2, in helper",
        f"    {line.replace('$', '').splitlines()[0]}",
        f"    {' ' * line.index('$')}^",
        f"  called from {file}:{3 + len(line.splitlines())}, in f",
    ]


def test_a_long_chain_of_calls_stays_under_ten_lines():
    source = "def f0(a): return a.missing\n" + "".join(f"def f{k + 1}(a): return f{k}(a)\n" for k in range(30))
    lines = str(error_of(define(source)["f30"], 1).value).splitlines()
    assert len(lines) < 10 and lines[1].endswith("in f0") and lines[-1].endswith("in f30")


def test_a_variable_of_two_kinds_is_an_error_only_if_it_is_read():
    source = "def f(a):\n    x = 0\n    if a[0]:\n        x = a\n    return {}"
    assert njit(define(source.format(1))["f"])(np.ones(3)) == 1
    error_of(define(source.format("x"))["f"], np.ones(3)).match("'x' is .* on one path.*two names")
