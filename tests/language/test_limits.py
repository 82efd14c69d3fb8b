"""Programs near the size limits compile, and those past them are refused."""

import threading

import numpy as np
import pytest

from language.support import define
from oracle import check
from parloop import UnsupportedError, njit


def chain_of_calls(depth):
    return "def f0(x): return x + 1\n" + "".join(f"def f{k}(x): return f{k - 1}(x) + 1\n" for k in range(1, depth + 1))


def chain_of_branches(depth):
    return "def f(x):\n    if x == 0: return 1\n" + "".join(f"    elif x == {k}: return x\n" for k in range(1, depth))


def doubling_calls(depth):
    rest = (f"def f{k}(x): return f{k - 1}(x) * f{k - 1}(x + 1)\n" for k in range(1, depth + 1))
    return "def f0(x): return x + 1\n" + "".join(rest)


def doubling_tuple(depth):
    return "def f(x):\n    t = (x, x)\n" + "    t = (t, t)\n" * depth + "    return len(t)\n"


def many_statements(count):
    return "def f(x):\n" + "".join(f"    x = x * 0.5 + {k}\n" for k in range(count)) + "    return x\n"


def long_expression(count):
    return "def f(x):\n    return " + " + ".join(f"{k} * x" for k in range(count)) + "\n"


def last_function(source):
    return [*define(source).values()][-1]


@pytest.mark.parametrize(
    ("write", "size"),
    [
        (chain_of_calls, 150),
        (chain_of_branches, 300),
        (doubling_calls, 8),
        (doubling_tuple, 10),
        (many_statements, 3000),
        (long_expression, 1200),
    ],
)
def test_below_the_limits(write, size):
    check(last_function(write(size)), 1e-3)


@pytest.mark.parametrize(
    ("write", "size", "cause"),
    [
        (chain_of_calls, 250, "calls are nested more than 200 deep"),
        (chain_of_branches, 450, "nested more than 400 deep"),
        (doubling_calls, 60, "grows too large"),
        (doubling_tuple, 60, "more than 100000 values"),
    ],
)
def test_past_the_limits(write, size, cause):
    with pytest.raises(UnsupportedError, match=cause):
        njit(last_function(write(size)))(1.0)


def test_a_small_stack_gives_an_error_not_a_crash():
    function, errors = njit(last_function(chain_of_calls(190))), []

    def call():
        with pytest.raises(UnsupportedError) as raised:
            function(1.0)
        errors.append(raised.value)

    before = threading.stack_size(256 << 10)
    try:
        thread = threading.Thread(target=call)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(before)
    assert "nested" in str(errors[0])


@pytest.mark.parametrize("statement", ["m[i, {k}] += m[i, 0]", "m[0, {k}] += i", "m[i // 2, {k}] = m[0, 0] + i"])
@pytest.mark.filterwarnings("ignore::parloop.SerialLoopWarning")
def test_a_long_body_with_many_accesses(statement):
    body = "".join(f"        {statement.format(k=k)}\n" for k in range(40))
    check(last_function(f"def f(m):\n    for i in prange(len(m)):\n{body}"), np.ones((500, 40)))
