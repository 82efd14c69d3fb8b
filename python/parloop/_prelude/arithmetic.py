"""Algorithms on single numbers that NumPy's functions and Python's both need."""

import math

import numpy as np

from .intrinsics import Value, bitcast, choose, convert, primitive, result_type
from .operators import is_finite, kind, repeated_power

SMALLEST_NORMAL = 2.0**-1022


def fabs(x: Value) -> Value:
    return primitive("fabs", x)


def copysign(x: Value, y: Value) -> Value:
    return primitive("copysign", x, y)


def is_infinite(x: Value) -> Value:
    return fabs(x) == math.inf


def magnitude(x: Value) -> Value:
    if kind(x) == "c":
        return primitive("hypot", x.real, x.imag)
    if kind(x) == "f":
        return fabs(x)
    return x if kind(x) in ("b", "u") else choose(x < 0, 0 - x, x)


def greatest_divisor(x: Value, y: Value) -> Value:
    """Unsigned, so that the lowest integer has a magnitude too."""
    a = convert(x if kind(x) == "u" else magnitude(convert(x, int)), np.uint64)
    b = convert(y if kind(y) == "u" else magnitude(convert(y, int)), np.uint64)
    while b != 0:
        a, b = b, a % b
    return convert(a, result_type(x, y))


def least_multiple(x: Value, y: Value) -> Value:
    return primitive("div", magnitude(x), greatest_divisor(x, y)) * magnitude(y)


def _power_of_two(n: Value) -> Value:
    return convert(bitcast((n + 1023) << 52, np.float64), float)


def split_exponent(x: Value) -> Value:
    """As frexp: a fraction of the type of `x`, and a Python int."""
    wide = convert(x, float)
    tiny = fabs(wide) < SMALLEST_NORMAL
    bits = convert(bitcast(choose(tiny, wide * 2.0**64, wide), np.int64), int)
    field = (bits >> 52) & 0x7FF
    fraction = convert(bitcast(bits + ((1022 - field) << 52), np.float64), result_type(x))
    ordinary = is_finite(wide) & (wide != 0)
    return choose(ordinary, fraction, x), choose(ordinary, field - choose(tiny, 1086, 1022), 0)


def scale_by_exponent(x: Value, n: Value) -> Value:
    """As ldexp. The first product is exact, so a subnormal result is rounded only once."""
    fraction, exponent = split_exponent(convert(x, float))
    total = primitive("max", primitive("min", convert(n, int), 4000), -4000) + exponent
    total = primitive("max", primitive("min", total, 2000), -2000)
    return convert(fraction * _power_of_two(total >> 1) * _power_of_two(total - (total >> 1)), result_type(x))


def split_whole(x: Value) -> Value:
    """As modf: the fraction and the whole part."""
    whole = primitive("trunc", x)
    return copysign(choose(is_infinite(x), 0.0, x - whole), x), whole


def power_of_ten(digits: Value) -> Value:
    """Exact up to 1e22, which a device's pow does not promise."""
    return repeated_power(10.0, primitive("min", magnitude(convert(digits, int)), 400))


def _halves(x: Value) -> Value:
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def _product_error(x: Value, y: Value) -> Value:
    """What rounding drops from `x * y`, by Dekker's method."""
    (a, b), (c, d) = _halves(x), _halves(y)
    return a * c - x * y + a * d + b * c + b * d


def round_decimal(x: Value, digits: Value) -> Value:
    """Python's round of a float: it goes by the exact value, so what only looks like a tie once scaled is none."""
    unit = power_of_ten(digits)
    if digits >= 0:
        scaled, excess = x * unit, _product_error(x, unit)
    else:
        scaled = primitive("div", x, unit)
        excess = x - scaled * unit - _product_error(scaled, unit)
    whole = primitive("rint", scaled)
    if (fabs(scaled - whole) == 0.5) & (fabs(excess) > 0):
        whole = scaled + copysign(0.5, excess)
    rounded = choose(whole == 0, 0.0, primitive("div", whole, unit) if digits >= 0 else whole * unit)
    return choose(fabs(scaled) < 2.0**53, copysign(rounded, x), x)
