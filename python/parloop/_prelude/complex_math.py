"""Functions of complex numbers, with the branch cuts and special values of C99's Annex G.

Each takes and returns a Python complex, so single precision is computed in double. The inverse functions use
Kahan's formulas ("Branch Cuts for Complex Elementary Functions", 1987).
"""

import math

from .arithmetic import copysign, fabs, is_infinite, magnitude
from .intrinsics import Value, choose, primitive
from .operators import is_finite

LN2 = math.log(2)
LARGE = 1e150  # beside this 1 is lost, and not far above it a square overflows
LARGEST_EXPONENT = 709.0


def _pair(real: Value, imag: Value) -> Value:
    return primitive("complex", real, imag)


def _over(a: Value, b: Value) -> Value:
    return primitive("div", a, b)


def _times_i(z: Value) -> Value:
    return _pair(-z.imag, z.real)


def _over_i(z: Value) -> Value:
    return _pair(z.imag, -z.real)


def _is_large(z: Value) -> Value:
    return (fabs(z.real) > LARGE) | (fabs(z.imag) > LARGE)


def _is_small(z: Value) -> Value:
    return (fabs(z.real) < 1 / LARGE) & (fabs(z.imag) < 1 / LARGE)


def complex_scaled(z: Value, factor: Value) -> Value:
    """By parts, since a complex product would turn an infinity into NaN."""
    return _pair(z.real * factor, z.imag * factor)


def complex_is_finite(z: Value) -> Value:
    return is_finite(z.real) & is_finite(z.imag)


def complex_is_infinite(z: Value) -> Value:
    return is_infinite(z.real) | is_infinite(z.imag)


def complex_conjugate(z: Value) -> Value:
    return _pair(z.real, -z.imag)


def complex_phase(z: Value) -> Value:
    return primitive("atan2", z.imag, z.real)


def complex_sqrt(z: Value) -> Value:
    x, y = z.real, z.imag
    root_of_scale = choose(_is_large(z), 0.5, choose(_is_small(z), 2.0**54, 1.0))
    scaled = complex_scaled(z, root_of_scale * root_of_scale)
    larger = _over(primitive("sqrt", 0.5 * (fabs(scaled.real) + magnitude(scaled))), root_of_scale)
    smaller = choose(larger == 0, 0.0, _over(fabs(y), 2 * larger))
    root = _pair(choose(x < 0, smaller, larger), copysign(choose(x < 0, larger, smaller), y))
    return choose(is_infinite(y), _pair(math.inf, y), root)


def _grown(name: Value, x: Value, factor: Value) -> Value:
    """exp, cosh or sinh of `x` times a factor, which may bring it back into range. A zero on either side wins."""
    if (x if name == "exp" else fabs(x)) > LARGEST_EXPONENT:
        half = primitive("exp", 0.5 * fabs(x))
        weight = 1.0 if name == "exp" else 0.5 if name == "cosh" else copysign(0.5, x)
        return choose(factor == 0, weight * factor, half * weight * factor * half)
    size = primitive(name, x)
    return choose((size == 0) | (factor == 0), copysign(0.0, size) * copysign(1.0, factor), size * factor)


def _spiral(real_name: Value, imag_name: Value, z: Value) -> Value:
    real = _grown(real_name, z.real, primitive("cos", z.imag))
    imag = _grown(imag_name, z.real, primitive("sin", z.imag))
    endless = z.real == math.inf if real_name == "exp" else is_infinite(z.real)
    return _pair(choose(endless & (real != real), math.inf, real), imag)


def complex_exp(z: Value) -> Value:
    if (fabs(z.real) < LARGEST_EXPONENT) & is_finite(z.imag):  # the usual case, with the sine and cosine side by side
        size = primitive("exp", z.real)
        return _pair(size * primitive("cos", z.imag), size * primitive("sin", z.imag))
    if (z.real > -math.inf) & (not is_finite(z.imag)):
        return _pair(choose(z.real == math.inf, math.inf, math.nan), math.nan)
    return _spiral("exp", "exp", z)


def complex_exp2(z: Value) -> Value:
    return complex_exp(complex_scaled(z, LN2))


def complex_expm1(z: Value) -> Value:
    sine = primitive("sin", 0.5 * z.imag)
    real = primitive("expm1", z.real) * primitive("cos", z.imag) - 2 * sine * sine
    return _pair(real, primitive("exp", z.real) * primitive("sin", z.imag))


def _log_magnitude(z: Value) -> Value:
    large, small = _is_large(z), _is_small(z)
    size = magnitude(complex_scaled(z, choose(large, 0.5, choose(small, 2.0**54, 1.0))))
    if (size > 0.7) & (size < 1.7):
        a, b = primitive("max", fabs(z.real), fabs(z.imag)), primitive("min", fabs(z.real), fabs(z.imag))
        return 0.5 * primitive("log1p", (a - 1) * (a + 1) + b * b)
    return primitive("log", size) + choose(large, LN2, choose(small, -54 * LN2, 0.0))


def complex_log(z: Value) -> Value:
    return _pair(_log_magnitude(z), complex_phase(z))


def complex_log2(z: Value) -> Value:
    return complex_scaled(complex_log(z), 1 / LN2)


def complex_log10(z: Value) -> Value:
    return complex_scaled(complex_log(z), 0.4342944819032518)


def complex_log1p(z: Value) -> Value:
    shifted = _pair(z.real + 1, z.imag)
    return _pair(primitive("log", magnitude(shifted)), complex_phase(shifted))


def complex_rint(z: Value) -> Value:
    return _pair(primitive("rint", z.real), primitive("rint", z.imag))


def complex_cosh(z: Value) -> Value:
    return _spiral("cosh", "sinh", z)


def complex_sinh(z: Value) -> Value:
    return _spiral("sinh", "cosh", z)


def complex_tanh(z: Value) -> Value:
    x, y = z.real, z.imag
    if fabs(x) > 22:
        imag = 2 * primitive("sin", y) * primitive("cos", y) * 2 * primitive("exp", -2 * fabs(x))
        if is_finite(y) | is_infinite(x):
            return _pair(copysign(1.0, x), choose(is_finite(y), imag, 0.0))
    tangent, sinh = primitive("tan", y), primitive("sinh", x)
    secant_squared = 1 + tangent * tangent
    below = 1 + secant_squared * sinh * sinh
    real = _over(secant_squared * primitive("cosh", x) * sinh, below)
    return _pair(choose(x == 0, x, real), choose(y == 0, y, _over(tangent, below)))


def complex_cos(z: Value) -> Value:
    return complex_cosh(_times_i(z))


def complex_sin(z: Value) -> Value:
    return _times_i(complex_sinh(_over_i(z)))


def complex_tan(z: Value) -> Value:
    return _over_i(complex_tanh(_times_i(z)))


def complex_asinh(z: Value) -> Value:
    x, y = z.real, z.imag
    if _is_large(z):
        return _pair(copysign(_log_magnitude(z) + LN2, x), primitive("atan2", y, fabs(x)))
    a, b = complex_sqrt(_pair(1 + y, -x)), complex_sqrt(_pair(1 - y, x))
    real = primitive("asinh", a.real * b.imag - b.real * a.imag)
    return _pair(real, choose(y == 0, y, primitive("atan2", y, a.real * b.real - a.imag * b.imag)))


def complex_acos(z: Value) -> Value:
    x, y = z.real, z.imag
    if _is_large(z):
        return _pair(primitive("atan2", fabs(y), x), copysign(_log_magnitude(z) + LN2, -y))
    a, b = complex_sqrt(_pair(1 - x, -y)), complex_sqrt(_pair(1 + x, y))
    real = choose(x == 0, math.pi / 2, 2 * primitive("atan2", a.real, b.real))
    return _pair(real, primitive("asinh", b.real * a.imag - b.imag * a.real))


def complex_acosh(z: Value) -> Value:
    angle = complex_acos(z)
    return _pair(fabs(angle.imag), copysign(angle.real, z.imag))


def complex_atanh(z: Value) -> Value:
    x, y = fabs(z.real), fabs(z.imag)
    if _is_large(z):
        size = magnitude(complex_scaled(z, 0.5))
        real = choose(size == math.inf, 0.0, _over(_over(0.25 * x, size), size))
        imag = choose((y != y) | ((x != x) & is_finite(y)), math.nan, math.pi / 2)
    elif (x == 1) & (y < 1 / LARGE):
        real, imag = 0.5 * (LN2 - primitive("log", y)), choose(y == 0, 0.0, math.pi / 4)
    else:
        real = choose(x == 0, 0.0, 0.25 * primitive("log1p", _over(4 * x, (1 - x) * (1 - x) + y * y)))
        imag = 0.5 * primitive("atan2", 2 * y, (1 - x) * (1 + x) - y * y)
    return _pair(copysign(real, z.real), copysign(imag, z.imag))


def complex_asin(z: Value) -> Value:
    return _over_i(complex_asinh(_times_i(z)))


def complex_atan(z: Value) -> Value:
    return _over_i(complex_atanh(_times_i(z)))
