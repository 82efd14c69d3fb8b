"""The math module. Results are Python's numbers, and errors are Python's, except under Numba's rules.

Each error is one test with no branch before it, so that a loop that calls these still vectorises.
"""

import math
from collections.abc import Callable

import numpy as np

from .arithmetic import (
    copysign,
    fabs,
    greatest_divisor,
    is_infinite,
    scale_by_exponent,
    split_exponent,
    split_whole,
)
from .intrinsics import (
    Value,
    checked_convert,
    choose,
    convert,
    follows_numba,
    is_constant,
    kind_of,
    present,
    primitive,
    python_numbers,
    reject,
    result_type,
    truncate_list,
)
from .operators import is_finite, kind

Function = Callable[..., Value]
LARGEST_INT = 2**63 - 1
LARGEST_EXPONENT = 709.782712893384  # whose exp is finite


def number(x: Value) -> Value:
    x = present(x)
    if kind_of(x) == "array" and x.ndim == 0:
        return x[()]
    if kind_of(x) != "scalar":
        reject("a number is needed here, not ", x, ": NumPy's functions take arrays")
    return x


def real_number(x: Value) -> Value:
    x = number(x)
    if kind(x) == "c":
        reject("a real number is needed here, not ", x, ": use cmath")
    return x if follows_numba() and x.dtype == np.float32 else convert(x, float)


def _integer(n: Value) -> Value:
    n = number(n)
    if kind(n) in ("f", "c"):
        reject("an integer is needed here, not ", n)
    return convert(n, int)


def _alike(x: Value, y: Value) -> Value:
    """Two reals of one type."""
    if follows_numba() and result_type(number(x).dtype, number(y).dtype) == np.float32:
        return convert(number(x), np.float32), convert(number(y), np.float32)
    x, y = real_number(x), real_number(y)
    return (x, y) if x.dtype == y.dtype else (convert(x, float), convert(y, float))


def check_domain(outside: Value) -> None:
    if not follows_numba() and outside:
        raise ValueError("math domain error")


def check_range(outside: Value) -> None:
    if not follows_numba() and outside:
        raise OverflowError("math range error")


def _negative(x: Value) -> Value:
    return x < 0


def _not_positive(x: Value) -> Value:
    return x <= 0


def _beyond_one(x: Value) -> Value:
    return fabs(x) > 1


def _from_one(x: Value) -> Value:
    return fabs(x) >= 1


def _below_one(x: Value) -> Value:
    return x < 1


def _to_minus_one(x: Value) -> Value:
    return x <= -1


def _at_pole(x: Value) -> Value:
    return (x <= 0) & (primitive("floor", x) == x)


def _at_finite_pole(x: Value) -> Value:
    return _at_pole(x) & is_finite(x)


def _of_one(name: str, undefined: Function | None = None, may_overflow: bool = False) -> Function:
    c_name = "tgamma" if name == "gamma" else name

    def function(x: Value, /) -> Value:
        x = real_number(x)
        if undefined is not None:
            check_domain(undefined(x))
        result = primitive(c_name, x)
        if may_overflow:
            check_range(is_infinite(result) & is_finite(x))
        return result

    function.__name__ = f"math_{name}"
    return function


def _to_int(name: str) -> Function:
    def function(x: Value, /) -> Value:
        if kind(number(x)) in ("b", "i", "u"):
            return convert(number(x), np.uint64) if follows_numba() and kind(number(x)) == "u" else _integer(x)
        whole = primitive(name, real_number(x))
        return convert(whole, int) if follows_numba() else checked_convert(whole, int)

    function.__name__ = f"math_{name}"
    return function


math_fabs = _of_one("fabs")
math_sqrt = _of_one("sqrt", _negative)
math_cbrt = _of_one("cbrt")
math_exp2 = _of_one("exp2", may_overflow=True)
math_expm1 = _of_one("expm1", may_overflow=True)
math_log2 = _of_one("log2", _not_positive)
math_log10 = _of_one("log10", _not_positive)
math_log1p = _of_one("log1p", _to_minus_one)
math_sin = _of_one("sin", is_infinite)
math_cos = _of_one("cos", is_infinite)
math_tan = _of_one("tan", is_infinite)
math_asin = _of_one("asin", _beyond_one)
math_acos = _of_one("acos", _beyond_one)
math_atan = _of_one("atan")
math_sinh = _of_one("sinh", may_overflow=True)
math_cosh = _of_one("cosh", may_overflow=True)
math_tanh = _of_one("tanh")
math_asinh = _of_one("asinh")
math_acosh = _of_one("acosh", _below_one)
math_atanh = _of_one("atanh", _from_one)
math_erf = _of_one("erf")
math_erfc = _of_one("erfc")
math_gamma = _of_one("gamma", _at_pole, may_overflow=True)
math_lgamma = _of_one("lgamma", _at_finite_pole, may_overflow=True)
math_floor = _to_int("floor")
math_ceil = _to_int("ceil")
math_trunc = _to_int("trunc")


def math_exp(x: Value, /) -> Value:
    x = real_number(x)
    check_range((x > LARGEST_EXPONENT) & (x < math.inf))
    return primitive("exp", x)


def math_log(x: Value, base: Value = None, /) -> Value:
    x = real_number(x)
    check_domain(x <= 0)
    if base is None:
        return primitive("log", x)
    return primitive("log", x) / math_log(base)


def math_pow(x: Value, y: Value, /) -> Value:
    x, y = _alike(x, y)
    finite = is_finite(x) & is_finite(y)
    check_domain(((x == 0) & (y < 0) | (x < 0) & (primitive("floor", y) != y)) & finite)
    result = x * x if is_constant(y) and y == 2 else primitive("pow", x, y)
    check_range(is_infinite(result) & finite)
    return result


def math_atan2(y: Value, x: Value, /) -> Value:
    return primitive("atan2", *_alike(y, x))


def math_copysign(x: Value, y: Value, /) -> Value:
    return copysign(*_alike(x, y))


def math_nextafter(x: Value, y: Value, /) -> Value:
    return primitive("nextafter", *_alike(x, y))


def math_ulp(x: Value, /) -> Value:
    size = fabs(real_number(x))
    above = primitive("nextafter", size, math.inf)
    return choose(is_finite(above), above - size, choose(is_finite(size), 2.0**971, size))


def math_fmod(x: Value, y: Value, /) -> Value:
    x, y = _alike(x, y)
    check_domain((is_infinite(x) & (y == y)) | ((y == 0) & (x == x)))
    return primitive("fmod", x, y)


def math_remainder(x: Value, y: Value, /) -> Value:
    x, y = _alike(x, y)
    size, step = fabs(x), fabs(y)
    below = math_fmod(size, step)
    above = step - below
    even = primitive("fmod", 0.5 * (size - below), step) == 0
    return copysign(1.0, x) * choose((below > above) | ((below == above) & (not even)), -above, below)


def math_hypot(*coordinates: Value) -> Value:
    if len(coordinates) == 0:
        return 0.0
    if len(coordinates) == 1:
        return math_fabs(coordinates[0])
    rest = coordinates[1] if len(coordinates) == 2 else math_hypot(*coordinates[1:])
    return primitive("hypot", *_alike(coordinates[0], rest))


def math_dist(p: Value, q: Value, /) -> Value:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    length = 0.0
    for k in range(len(p)):
        length = primitive("hypot", length, float(p[k]) - float(q[k]))
    return length


def math_degrees(x: Value, /) -> Value:
    return real_number(x) * (180 / math.pi)


def math_radians(x: Value, /) -> Value:
    return real_number(x) * (math.pi / 180)


def math_isnan(x: Value, /) -> Value:
    return convert(real_number(x) != real_number(x), bool)


def math_isinf(x: Value, /) -> Value:
    return convert(is_infinite(real_number(x)), bool)


def math_isfinite(x: Value, /) -> Value:
    return convert(is_finite(real_number(x)), bool)


def are_close(a: Value, b: Value, relative: Value, absolute: Value) -> Value:
    if (relative < 0) | (absolute < 0):
        raise ValueError("tolerances must be non-negative")
    gap = abs(a - b)
    near = (gap <= relative * abs(a)) | (gap <= relative * abs(b)) | (gap <= absolute)
    return convert((a == b) | (near & np.isfinite(a) & np.isfinite(b)), bool)


def math_isclose(a: Value, b: Value, *, rel_tol: Value = 1e-09, abs_tol: Value = 0.0) -> Value:
    return are_close(real_number(a), real_number(b), rel_tol, abs_tol)


def math_modf(x: Value, /) -> Value:
    return split_whole(real_number(x))


def math_frexp(x: Value, /) -> Value:
    return split_exponent(real_number(x))


def math_ldexp(x: Value, i: Value, /) -> Value:
    result = scale_by_exponent(real_number(x), _integer(i))
    check_range(is_infinite(result) & is_finite(real_number(x)))
    return result


def math_gcd(*integers: Value) -> Value:
    result = _integer(integers[0]) if integers else 0
    for n in integers[1:]:
        result = greatest_divisor(result, _integer(n))
    return abs(result)


def math_lcm(*integers: Value) -> Value:
    python_numbers()
    result = 1
    for n in integers:
        size = abs(_integer(n))
        result = primitive("div", result, greatest_divisor(result, size)) * size
    return result


def _natural(n: Value) -> Value:
    n = _integer(n)
    if n < 0:
        raise ValueError("the argument must be a non-negative integer")
    return n


def math_isqrt(n: Value, /) -> Value:
    n = _natural(n)
    root = convert(primitive("sqrt", convert(n, float)), int)  # one too many if n rounded up to a square
    return root - (root * root > n)


def _checked_product(a: Value, b: Value) -> Value:
    if a > LARGEST_INT // b:
        raise OverflowError("the result does not fit in 64 bits")
    return a * b


def math_perm(n: Value, k: Value = None, /) -> Value:
    n, k = _natural(n), _natural(n if k is None else k)
    if k > n:
        return 0
    result = 1
    for taken in range(k):
        result = _checked_product(result, n - taken)
    return result


def math_factorial(n: Value, /) -> Value:
    return math_perm(n)


def math_comb(n: Value, k: Value, /) -> Value:
    n, k = _natural(n), _natural(k)
    result = int(k <= n)
    for taken in range(min(k, n - k)):
        shared = greatest_divisor(result, taken + 1)
        result = _checked_product(result // shared, (n - taken) // ((taken + 1) // shared))
    return result


def math_prod(iterable: Value, *, start: Value = 1) -> Value:
    python_numbers()
    for item in iterable:
        start = start * item
    return start


def _add_exactly(partials: Value, x: Value) -> None:
    """Shewchuk's algorithm: the partials rise in size, do not overlap, and sum to the exact total."""
    kept = 0
    for k in range(len(partials)):
        y = partials[k]
        total = x + y
        lost = y - (total - x) if fabs(x) >= fabs(y) else x - (total - y)
        if lost != 0:
            partials[kept] = lost
            kept += 1
        x = total
    if not is_finite(x):
        raise OverflowError("intermediate overflow in fsum")
    truncate_list(partials, kept)
    partials.append(x)


def _rounded_total(partials: Value) -> Value:
    total, lost = partials.pop(), 0.0
    while partials and lost == 0:
        x, y = total, partials.pop()
        total = x + y
        lost = y - (total - x)
    if partials and (lost < 0) == (partials[-1] < 0) and total + 2 * lost - total == 2 * lost:
        total += 2 * lost  # what is left breaks a tie
    return total


def math_fsum(seq: Value, /) -> Value:
    partials, special, infinities = [0.0], 0.0, 0.0
    for item in seq:
        x = float(real_number(item))
        if is_finite(x):
            _add_exactly(partials, x)
        else:
            special += x
            infinities += x if x == x else 0.0
    if infinities != infinities:
        raise ValueError("-inf + inf in fsum")
    return _rounded_total(partials) if special == 0 else special
