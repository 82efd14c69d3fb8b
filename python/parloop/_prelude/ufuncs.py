"""NumPy's ufuncs. Other names for one, such as np.abs and np.mod, lead here by its `__name__`."""

import math

import numpy as np

from . import complex_math
from . import operator_functions as operators
from .arithmetic import (
    copysign,
    fabs,
    greatest_divisor,
    is_infinite,
    least_multiple,
    magnitude,
    scale_by_exponent,
    split_exponent,
    split_whole,
)
from .complex_math import LN2, complex_conjugate, complex_is_finite, complex_is_infinite
from .intrinsics import Value, choose, convert, elementwise, primitive, reject, result_type
from .operators import kind
from .releases import FLOOR_KEEPS_INTEGERS, POSITIVE_KINDS
from .ufunc_rules import (
    Function,
    binary,
    common,
    counting,
    deliver,
    dividing,
    doubled,
    floating,
    operand,
    unary,
    unconverted,
)

REAL = "buif"
INTEGER = "bui"


def _analytic(name: str, c_name: str) -> Function:
    of_complex = getattr(complex_math, f"complex_{c_name}")

    def element(x: Value) -> Value:
        return convert(of_complex(convert(x, complex)), x.dtype) if kind(x) == "c" else primitive(c_name, x)

    return unary(name, element, floating)


def _rounding(name: str) -> Function:
    def element(x: Value) -> Value:
        return primitive(name, x) if kind(x) == "f" else x

    return unary(name, element, common if FLOOR_KEEPS_INTEGERS else floating, REAL)


def _scaling(name: str, factor: float) -> Function:
    def element(x: Value) -> Value:
        return x * factor

    return unary(name, element, floating, REAL)


def _of_two_reals(name: str, c_name: str) -> Function:
    def element(x: Value, y: Value) -> Value:
        return primitive(c_name, x, y)

    return binary(name, element, floating, REAL)


def _sign(x: Value) -> Value:
    if kind(x) == "c":
        return _direction(x)
    one = convert(1, x.dtype)
    return choose(x > 0, one, choose(x < 0, -one, choose(x == 0, convert(0, x.dtype), x)))


def _direction(z: Value) -> Value:
    size = magnitude(z)
    real = choose(is_infinite(z.real), copysign(1.0, z.real), choose(is_infinite(z.imag), 0.0, z.real / size))
    imag = choose(is_infinite(z.imag), copysign(1.0, z.imag), choose(is_infinite(z.real), 0.0, z.imag / size))
    aimless = is_infinite(z.real) & is_infinite(z.imag)
    return choose(size == 0, 0j, choose(aimless, complex(math.nan, math.nan), primitive("complex", real, imag)))


def _reciprocal(x: Value) -> Value:
    return 1 / x if kind(x) in ("f", "c") else choose(magnitude(x) == 1, x, 0)


def _fmod(x: Value, y: Value) -> Value:
    if kind(x) == "f":
        return primitive("fmod", x, y)
    rest = x % y
    return choose((rest != 0) & ((x < 0) != (y < 0)), rest - y, rest)


def _heaviside(x: Value, at_zero: Value) -> Value:
    return choose(x == 0, at_zero, choose(x != x, x, convert(x > 0, x.dtype)))


def _logaddexp(x: Value, y: Value) -> Value:
    return choose(x == y, x + LN2, primitive("max", x, y) + primitive("log1p", primitive("exp", -fabs(x - y))))


def _logaddexp2(x: Value, y: Value) -> Value:
    return choose(x == y, x + 1, primitive("max", x, y) + primitive("log1p", primitive("exp2", -fabs(x - y))) / LN2)


def _spacing(x: Value) -> Value:
    outwards = primitive("nextafter", x, choose(x < 0, -math.inf, math.inf))
    return choose(is_infinite(x), math.nan, outwards - x)


def _ldexp(x: Value, n: Value) -> Value:
    if kind(x) == "c" or kind(n) in ("f", "c"):
        reject("np.ldexp takes a real number and an integer, not ", x, " and ", n)
    return scale_by_exponent(convert(x, floating(x, x)), n)


def _bit_count(x: Value) -> Value:
    bits = convert(x if kind(x) == "u" else magnitude(convert(x, int)), np.uint64)
    bits -= (bits >> 1) & 0x5555555555555555
    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333)
    return convert(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56, np.uint8)


def _is_inexact(x: Value) -> Value:
    return kind(x) == "f" or kind(x) == "c"


def minimum(x: Value, y: Value) -> Value:
    if kind(result_type(x, y)) == "c":
        return choose((x != x) | ((y == y) & (x <= y)), x, y)
    return primitive("min", x, y)


def maximum(x: Value, y: Value) -> Value:
    if kind(result_type(x, y)) == "c":
        return choose((x != x) | ((y == y) & (x >= y)), x, y)
    return primitive("max", x, y)


def _unchanged(x: Value) -> Value:
    return x


def _square(x: Value) -> Value:
    return x * x


def _conjugate(x: Value) -> Value:
    return complex_conjugate(x) if kind(x) == "c" else x


def _fmin(x: Value, y: Value) -> Value:
    return choose((y != y) | ((x == x) & (x <= y)), x, y)


def _fmax(x: Value, y: Value) -> Value:
    return choose((y != y) | ((x == x) & (x >= y)), x, y)


def _cbrt(x: Value) -> Value:
    return primitive("cbrt", x)


def _signbit(x: Value) -> Value:
    return (copysign(1.0, x) if kind(x) == "f" else x) < 0


def _isnan(x: Value) -> Value:
    return x != x


def _isinf(x: Value) -> Value:
    return complex_is_infinite(x) if _is_inexact(x) else False


def _isfinite(x: Value) -> Value:
    return complex_is_finite(x) if _is_inexact(x) else True


def _logical_and(x: Value, y: Value) -> Value:
    return convert(x, bool) & convert(y, bool)


def _logical_or(x: Value, y: Value) -> Value:
    return convert(x, bool) | convert(y, bool)


def _logical_xor(x: Value, y: Value) -> Value:
    return convert(x, bool) ^ convert(y, bool)


np_add = binary("add", operators.operator_add)
np_subtract = binary("subtract", operators.operator_sub)
np_multiply = binary("multiply", operators.operator_mul)
np_divide = binary("divide", operators.operator_truediv, dividing)
np_floor_divide = binary("floor_divide", operators.operator_floordiv, counting, REAL)
np_remainder = binary("remainder", operators.operator_mod, counting, REAL)
np_fmod = binary("fmod", _fmod, counting, REAL)
np_power = binary("power", operators.operator_pow, counting)
np_float_power = binary("float_power", operators.operator_pow, doubled)
np_gcd = binary("gcd", greatest_divisor, common, "ui")
np_lcm = binary("lcm", least_multiple, common, "ui")
np_negative = unary("negative", operators.operator_neg, common, "uifc")
np_positive = unary("positive", _unchanged, common, POSITIVE_KINDS)
np_absolute = unary("absolute", magnitude)
np_fabs = unary("fabs", fabs, floating, REAL)
np_sign = unary("sign", _sign, common, "uifc")
np_square = unary("square", _square, counting)
np_reciprocal = unary("reciprocal", _reciprocal, counting)
np_conjugate = unary("conjugate", _conjugate, counting)

np_minimum = binary("minimum", minimum)
np_maximum = binary("maximum", maximum)
np_fmin = binary("fmin", _fmin)
np_fmax = binary("fmax", _fmax)

np_sqrt = _analytic("sqrt", "sqrt")
np_exp = _analytic("exp", "exp")
np_exp2 = _analytic("exp2", "exp2")
np_expm1 = _analytic("expm1", "expm1")
np_log = _analytic("log", "log")
np_log2 = _analytic("log2", "log2")
np_log10 = _analytic("log10", "log10")
np_log1p = _analytic("log1p", "log1p")
np_sin = _analytic("sin", "sin")
np_cos = _analytic("cos", "cos")
np_tan = _analytic("tan", "tan")
np_arcsin = _analytic("arcsin", "asin")
np_arccos = _analytic("arccos", "acos")
np_arctan = _analytic("arctan", "atan")
np_sinh = _analytic("sinh", "sinh")
np_cosh = _analytic("cosh", "cosh")
np_tanh = _analytic("tanh", "tanh")
np_arcsinh = _analytic("arcsinh", "asinh")
np_arccosh = _analytic("arccosh", "acosh")
np_arctanh = _analytic("arctanh", "atanh")
np_cbrt = unary("cbrt", _cbrt, floating, REAL)
np_arctan2 = _of_two_reals("arctan2", "atan2")
np_hypot = _of_two_reals("hypot", "hypot")
np_logaddexp = binary("logaddexp", _logaddexp, floating, REAL)
np_logaddexp2 = binary("logaddexp2", _logaddexp2, floating, REAL)
np_heaviside = binary("heaviside", _heaviside, floating, REAL)
np_radians = _scaling("radians", math.pi / 180)
np_deg2rad = _scaling("deg2rad", math.pi / 180)
np_degrees = _scaling("degrees", 180 / math.pi)
np_rad2deg = _scaling("rad2deg", 180 / math.pi)

np_floor = _rounding("floor")
np_ceil = _rounding("ceil")
np_trunc = _rounding("trunc")
np_rint = _analytic("rint", "rint")
np_copysign = _of_two_reals("copysign", "copysign")
np_nextafter = _of_two_reals("nextafter", "nextafter")
np_spacing = unary("spacing", _spacing, floating, REAL)
np_ldexp = unconverted("ldexp", _ldexp)
np_signbit = unary("signbit", _signbit, common, REAL)
np_isnan = unary("isnan", _isnan)
np_isinf = unary("isinf", _isinf)
np_isfinite = unary("isfinite", _isfinite)

np_equal = unconverted("equal", operators.operator_eq)
np_not_equal = unconverted("not_equal", operators.operator_ne)
np_less = unconverted("less", operators.operator_lt)
np_less_equal = unconverted("less_equal", operators.operator_le)
np_greater = unconverted("greater", operators.operator_gt)
np_greater_equal = unconverted("greater_equal", operators.operator_ge)
np_logical_and = unconverted("logical_and", _logical_and)
np_logical_or = unconverted("logical_or", _logical_or)
np_logical_xor = unconverted("logical_xor", _logical_xor)
np_logical_not = unary("logical_not", operators.operator_not_)

np_bitwise_and = binary("bitwise_and", operators.operator_and_, common, INTEGER)
np_bitwise_or = binary("bitwise_or", operators.operator_or_, common, INTEGER)
np_bitwise_xor = binary("bitwise_xor", operators.operator_xor, common, INTEGER)
np_left_shift = binary("left_shift", operators.operator_lshift, counting, INTEGER)
np_right_shift = binary("right_shift", operators.operator_rshift, counting, INTEGER)
np_invert = unary("invert", operators.operator_invert, common, INTEGER)
np_bitwise_count = unary("bitwise_count", _bit_count, common, INTEGER)


def _both_parts(split: Value, x: Value, second_type: Value, out1: Value, out2: Value) -> Value:
    given = operand(x)
    loop = floating(given, given)
    if kind(loop) == "c":
        reject("a real number is needed here, not ", given)
    first = elementwise(lambda a: split(convert(a, loop))[0], given)
    second = elementwise(lambda a: convert(split(convert(a, loop))[1], second_type or loop), given)
    return deliver(first, out1), deliver(second, out2)


def np_modf(x: Value, out1: Value = None, out2: Value = None, /) -> Value:
    return _both_parts(split_whole, x, None, out1, out2)


def np_frexp(x: Value, out1: Value = None, out2: Value = None, /) -> Value:
    return _both_parts(split_exponent, x, np.int32, out1, out2)


def np_divmod(x1: Value, x2: Value, out1: Value = None, out2: Value = None, /) -> Value:
    quotient, rest = np_floor_divide(x1, x2), np_remainder(x1, x2)
    return deliver(quotient, out1), deliver(rest, out2)
