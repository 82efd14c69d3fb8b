"""Long tuples and lists of constants, which compiled code reads from memory."""

import numpy as np
import pytest

from language.support import define
from oracle import check
from parloop import UnsupportedError, njit

COUNT = 300
ITEMS = {
    "floats": [k / 7 for k in range(COUNT - 3)] + [-0.0, np.inf, 1e-320],
    "ints": [(-3) ** (k % 30) for k in range(COUNT)],
    "bools": [k % 3 == 0 for k in range(COUNT)],
    "complex": [complex(k, -k / 3) for k in range(COUNT)],
    "float32": [np.float32(k / 7) for k in range(COUNT)],
    "uint64": [np.uint64(2**64 - 1 - k) for k in range(COUNT)],
    "int8": [np.int8(k % 256 - 128) for k in range(COUNT)],
    "mixed": [2**62 + k if k % 2 else k / 2 for k in range(COUNT)],
    "pairs": [(k, k / 2) for k in range(COUNT)],
    "strings": [f"item {k}" for k in range(COUNT)],
}
USES = [
    "sum(W), min(W), max(W), any(W), all(W)",
    "W[k] in W, 1000.5 in W, W.index(W[k]), W.count(W[k])",
    "sorted(W, reverse=True), list(W), [x for x in reversed(W)]",
    "sum(i * x for i, x in enumerate(W)), sum([x * y for x, y in zip(W, W[1:])])",
    "np.array(W), np.array(W, np.float32)[k], np.mean(np.array(W) * k)",
    "len(W + W), W[3:200:7][k], max(x * k for x in W)",
]


@pytest.mark.parametrize("kind", ITEMS)
def test_an_item_at_any_position(kind):
    function = define("def f(k):\n    return W[k]\n", W=tuple(ITEMS[kind]))["f"]
    compiled = njit(function)
    assert [repr(compiled(k)) for k in range(-COUNT, COUNT)] == [repr(function(k)) for k in range(-COUNT, COUNT)]
    with pytest.raises(IndexError):
        compiled(COUNT)


@pytest.mark.parametrize("container", [tuple, list])
@pytest.mark.parametrize("use", USES)
def test_functions_of_a_table(use, container):
    check(define(f"def f(k):\n    return {use}\n", W=container(k % 41 / 4 for k in range(COUNT)))["f"], 5)


def test_displays_and_rows():
    numbers, rows = [k * 1.5 for k in range(COUNT)], [[k, k + 1, k % 7] for k in range(COUNT)]
    source = f"def f(k):\n    w = {numbers}\n    w.append(k)\n    return w, np.array({rows}), np.array({numbers})\n"
    check(define(source)["f"], 2.0)


def test_the_code_does_not_grow_with_the_table():
    def code_for(count):
        source = "def f(a):\n    for i in prange(len(a)):\n        for k, w in W:\n            a[i] += k * w\n"
        function = define(source, W=[(k, k / 2) for k in range(count)])["f"]
        check(function, np.arange(20.0))
        return njit(parallel=True)(function).inspect("ir", np.ones(3)).count("\n")

    assert code_for(2000) == code_for(200)


def test_a_change_to_a_long_list_is_seen():
    for count in (COUNT, 30_000):
        names = define("def f(k):\n    return W[k]\n", W=[1.0 * k for k in range(count)])
        function = njit(names["f"])
        assert function(7) == 7
        names["W"][7] = -1.0
        assert function(7) == -1


def test_the_longest_tuples():
    function = njit(define("def f(k):\n    return W[k]\n", W=tuple(range(50_000)))["f"])
    assert function(49_999) == 49_999
    with pytest.raises(UnsupportedError, match="more than 100000 values"):
        njit(lambda values: values[0])((1.0,) * 100_001)
