"""The math and cmath modules against Python's, values and exceptions alike."""

import cmath
import itertools
import math

import numpy as np
import pytest

from oracle import check, outcome
from parloop import TypingError, njit, prange

REALS = [0.0, -0.0, 0.3, -0.5, 1.0, -1.0, 2.0, 2.5, -3.0, 7.5, 171.7, 709.7, 709.8, -800.0, 5e-324, 1e15, 1.7e308]
REALS += [math.inf, -math.inf, math.nan]
PARTS = [0.0, -0.0, 0.6, -0.8, 1.0, -1.0, 2.0, 30.0, 710.0, 1e-200, -1e300, math.inf, -math.inf, math.nan]
COMPLEXES = [complex(x, y) for x in PARTS for y in PARTS]
INTEGERS = [0, 1, 2, 5, -6, 12, 20, 35]


def same(got, want):
    if isinstance(want, Exception) or type(got) is not type(want):
        return type(got) is type(want)
    if isinstance(want, tuple):
        return all(map(same, got, want))
    if isinstance(want, complex) and math.isnan(want.real):  # beside a NaN, the sign of an infinity is unspecified
        return math.isnan(got.real) and same(abs(got.imag), abs(want.imag))
    if isinstance(want, complex):
        return same(got.real + 0.0, want.real + 0.0) and same(got.imag + 0.0, want.imag + 0.0)
    if isinstance(want, float) and want == 0:
        return got == 0 and math.copysign(1, got) == math.copysign(1, want)
    if isinstance(want, float):
        return math.isclose(got, want, rel_tol=4e-15) or (math.isnan(got) and math.isnan(want))
    return got == want


def compare(function, cases):
    compiled = njit(lambda arguments: function(*arguments))
    wrong = []
    for case in cases:
        want, got = outcome(function, case), outcome(compiled, (case,))
        want, got = (x if isinstance(x, Exception) else x[0] for x in (want, got))
        if isinstance(want, int) and abs(want) >= 2**63:
            want = OverflowError()
        if not same(got, want):
            wrong.append(f"{case}: {got!r}, not {want!r}")
    assert len(wrong) == 0, "\n".join(wrong[:6])


@pytest.mark.parametrize(
    "name",
    """fabs sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    erf erfc gamma lgamma floor ceil trunc degrees radians isnan isinf isfinite modf frexp ulp hypot""".split(),
)
def test_functions_of_one_real(name):
    compare(getattr(math, name), [(x,) for x in REALS])


@pytest.mark.parametrize("name", "pow log atan2 copysign nextafter fmod remainder hypot isclose".split())
def test_functions_of_two_reals(name):
    compare(getattr(math, name), itertools.product(REALS, REALS))


def test_ldexp():
    compare(math.ldexp, itertools.product(REALS, [0, 3, -1073, -1074, -1075, 1023, 2000, -2090, 2**62, -(2**63)]))


@pytest.mark.parametrize("name", ["gcd", "lcm", "comb", "perm"])
def test_functions_of_two_integers(name):
    compare(getattr(math, name), [*itertools.product(INTEGERS, INTEGERS), (66, 33), (67, 33)])


def test_functions_of_one_integer():
    compare(math.factorial, [(n,) for n in [*INTEGERS, 21]])
    compare(math.isqrt, [(n,) for n in [*INTEGERS, 2**63 - 1, 3037000499**2, 3037000499**2 - 1, 2**54 - 1]])


def test_any_number_of_arguments():
    def f(n):
        return math.gcd(), math.gcd(-n), math.gcd(n, 18, 9), math.lcm(n, 5, 8), math.hypot(), math.hypot(n, 4, 3)

    check(f, 12)


def test_sequences():
    check(lambda a: (math.dist(a, a[::-1]), math.dist((0, 1), (3, 5)), math.prod(a, start=2)), np.arange(1.0, 5))
    sums = [[], [0.1] * 10, [1e100, 1, -1e100], [1, 2**-53, 2**-106], [1, 2**-53, -(2**-106)], [1.7e308] * 2]
    sums += [[math.inf, 1], [math.inf, -math.inf], [math.nan, math.inf], np.random.default_rng(0).normal(size=99) ** 9]
    compare(math.fsum, [(np.array(terms, float),) for terms in sums])
    assert njit(lambda a: math.fsum(a))(np.array(sums[3])) == 1 + 2**-52


@pytest.mark.parametrize("x", [True, 4, np.float32(0.1), np.uint8(200), np.array(2.0)], ids=repr)
def test_results_are_python_numbers(x):
    def f(x):
        single = np.float32(1)
        return math.sqrt(x), math.sqrt(x) * single, math.floor(x) * single, math.isnan(x) + math.isfinite(x) + True

    check(f, x)


@pytest.mark.parametrize(
    "name",
    """sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh phase polar isnan isinf
    isfinite""".split(),
)
def test_functions_of_one_complex(name):
    # C has revised these functions of a zero beside an infinity or NaN. We follow it, as NumPy does.
    changed = name in ("tan", "tanh", "acosh")
    cases = [(z,) for z in COMPLEXES if not (changed and 0 in (z.real, z.imag) and not cmath.isfinite(z))]
    compare(getattr(cmath, name), cases)


def test_other_complex_functions():
    compare(cmath.rect, itertools.product(PARTS, PARTS))
    compare(cmath.isclose, itertools.product([1j, 1j + 1e-10, 2 + 0j, complex(math.inf, 0)], repeat=2))
    compare(cmath.log, itertools.product([2 + 1j, -1 + 0j], [2 + 0j, 1j, 1 + 0j]))
    compare(cmath.sqrt, [(-4,)])


def test_errors_leave_a_parallel_loop():
    def f(a):
        total = 0.0
        for i in prange(len(a)):
            total += math.log(a[i]) + math.exp(a[i])
        return total

    compiled = check(f, np.linspace(1, 2, 100))
    check(compiled, np.linspace(-1, 2, 100))
    check(compiled, np.linspace(1, 900, 100))


def test_numbas_rules_raise_nothing_and_keep_single_precision():
    from parloop import numba

    root, log, exp = numba.njit(lambda x: (math.sqrt(x), math.log(x + 1), math.exp(-1000 * x)))(np.float32(-1))
    assert math.isnan(root) and (log, exp) == (-math.inf, math.inf)
    assert numba.njit(lambda x: math.sqrt(x))(np.float32(2)) == float(np.sqrt(np.float32(2)))


@pytest.mark.parametrize(
    "function, text",
    [
        (lambda a: math.sqrt(a), "NumPy's functions take arrays"),
        (lambda a: math.sqrt(1j), "use cmath"),
        (lambda a: math.gcd(a[0], 2), "an integer is needed"),
    ],
)
def test_refusals(function, text):
    with pytest.raises(TypingError, match=text):
        njit(function)(np.ones(2))
