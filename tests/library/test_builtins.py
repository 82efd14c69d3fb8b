"""Python's builtins and the methods of numbers."""

import itertools
import math
import numbers
import operator
from collections import namedtuple

import numpy as np
import pytest

from oracle import check
from parloop import TypingError, njit

Point = namedtuple("Point", "x y")
CLASSES = (bool, int, float, complex, str, tuple, list, np.ndarray, Point, np.float64, np.int8, np.bool_, np.generic)
CLASSES += (np.integer, np.floating, np.number, numbers.Real, numbers.Integral, type(None), (str, (int, Point)), object)


def test_isinstance():
    def classes_of(x):
        return [isinstance(x, wanted) for wanted in CLASSES]

    def f(a, n):
        python = classes_of(True), classes_of(n), classes_of(1.5), classes_of(1j), classes_of("a"), classes_of(None)
        numpy = classes_of(a), classes_of(a[0]), classes_of(np.int8(1)), classes_of(a[0] > 0), classes_of(np.int64(1))
        return python, numpy, classes_of((1, 2)), classes_of(Point(1, 2)), classes_of([1]), classes_of(n or None)

    check(check(f, np.ones(2), 1), np.ones(2), 0)


def test_isinstance_removes_the_other_branch():
    compiled = check(lambda x: x.sum() if isinstance(x, np.ndarray) else x + 1, np.ones(3))
    check(compiled, 2)


def test_type():
    def f(a):
        made = type(a[0])(2.5), int(2.5), type(Point(1, 2))(3, 4).y, np.zeros(2, type(a[0]))
        kinds = np.issubdtype(a.dtype, np.floating), np.issubdtype(a.dtype, np.integer), np.issubdtype(a.dtype, float)
        return made, kinds, type(a) is np.ndarray, int is int, type(a[0]) is float, type(()) is tuple

    check(f, np.ones(1, np.float32))


def test_round_of_python_floats_goes_by_the_exact_value():
    compiled = njit(lambda x, digits: round(x, digits))
    values = [k / 1000 for k in range(-5, 3000, 10)] + [0.5, 2.5, 25.0, 35.0, 1250.0, -0.01, 1e22, 1e300, math.inf]
    for x, digits in itertools.product(values, [-400, -2, -1, 0, 1, 2, 15, 22, 400]):
        assert repr(compiled(x, digits)) == repr(round(x, digits)), (x, digits)


def test_round_of_other_numbers():
    def f(x, n):
        integers = round(n), round(n, 1), round(n, -1), round(n + 10, -1), round(-n, -1), round(n, -30), round(True)
        return round(x), integers, round(np.float32(x), 1), round(np.float64(2.675), 2), round(np.int16(n), -1)

    compiled = check(f, 2.5, 25)
    for x in (-3.5, math.nan, math.inf):
        check(compiled, x, 26)


def test_pow_with_a_modulus():
    compiled = njit(lambda a, b, m: pow(a, b, m))
    large = 2**63 - 25
    for case in itertools.product([0, 3, -7, 10, large - 1], [0, 1, 77, -1, -5, large], [0, 1, 10, -13, 2**32, large]):
        check(compiled, *case)


def test_extremes_and_sums():
    def f(a):
        keyed = min(a, key=lambda x: -x), max(3, -7, key=abs), max(a[:0], default=5.0)
        return keyed, min(a), max(a[0], 2.0, a[1]), sum(a, 1), sum([1, 2]), any(a), all(a), divmod(a[0], 2), abs(-True)

    check(f, np.array([-3.0, 0.0, 8.0]))
    check(lambda a: max(a), np.ones(0))


def test_iteration_helpers():
    def f(a):
        mapped = list(map(operator.mul, a, range(2))), sum(map(abs, a)), list(filter(None, a))
        return mapped, list(filter(lambda x: x < 0, a)), list(zip(a, reversed(a), strict=True)), list(enumerate(a, 1))

    check(f, np.array([-3, 0, 8]))


@pytest.mark.parametrize(
    "name", "add sub mul truediv floordiv mod pow eq ne lt le gt ge and_ or_ xor lshift rshift".split()
)
def test_binary_operator_functions(name):
    function = getattr(operator, name)
    check(lambda a, n: (function(a, n), function(n, 2), function(n, n)), np.array([-7, 3, 12]), 3)


def test_unary_operator_functions():
    check(lambda a: (operator.neg(a), operator.pos(a), operator.invert(a), operator.not_(a[0])), np.array([-7, 3]))


def test_numbas_rules_widen_sums_and_quotients():
    from parloop import numba

    assert numba.njit(lambda a: sum(a))(np.full(3, 200, np.uint8)) == 600
    assert numba.njit(lambda a: sum(a))(np.array([2**24, 1], np.float32)) == 2**24 + 1
    assert numba.njit(lambda a: divmod(a[0], a[1]))(np.array([-128, -1], np.int8)) == (128, 0)
    assert numba.njit(lambda a: max(a[0], 300))(np.ones(1, np.uint8)) == 300


def test_text():
    check(lambda x: (str(x), repr(x), repr("a"), format(x, ".2f"), format(x)), 1 / 3)


def test_methods_of_numbers():
    def f(n, x):
        items = np.float32(x).item(), np.int8(3).item(), np.bool_(n).item(), np.complex64(1j).item()
        bits = n.bit_length(), n.bit_count(), np.uint8(7).bit_count()
        return items, bits, x.is_integer(), x.conjugate(), complex(x, 1).conjugate(), n.conjugate(), n.real, x.imag

    compiled = njit(f)
    for n, x in (0, 2.0), (-37, 2.5), (-(2**63), math.inf), (2**40, math.nan):
        check(compiled, n, x)


@pytest.mark.parametrize(
    "function, text",
    [
        (lambda x: round(x, 1.5), "must be an integer"),
        (lambda x: round(1j), "real number"),
        (lambda x: pow(x, 2, 3), "integers"),
        (lambda x: isinstance(x, 3), "takes a class"),
        (lambda x: abs((x, x)), "a number or an array"),
        (lambda x: x.bit_length(), "only integers"),
    ],
)
def test_refusals(function, text):
    with pytest.raises(TypingError, match=text):
        njit(function)(1.0)
