"""Python ints of 128 bits, for a product on its way into `%`, `//` or `>>`. frontend/integers.c calls these.

A wide number is its high and low halves as uint64, in two's complement, and a float that bounds its size.
"""

import numpy as np

from .intrinsics import Value, bitcast, choose, convert, primitive
from .operators import kind

HALF = 0xFFFFFFFF


def _unsigned(x: Value) -> Value:
    return convert(x, np.uint64)


def wide_number(x: Value) -> Value:
    high = _unsigned(0 if kind(x) == "u" else x >> 63)
    return high, _unsigned(x), primitive("fabs", convert(x, float))


def wide_sum(a: Value, b: Value) -> Value:
    low = a[1] + b[1]
    return a[0] + b[0] + _unsigned(low < a[1]), low, a[2] + b[2]


def wide_difference(a: Value, b: Value) -> Value:
    return a[0] - b[0] - _unsigned(a[1] < b[1]), a[1] - b[1], a[2] + b[2]


def _carry_of_product(x: Value, y: Value) -> Value:
    """The high half of the product of two uint64, from the products of their 32-bit halves."""
    middle = (x >> 32) * (y & HALF) + ((x & HALF) * (y & HALF) >> 32)
    other = (x & HALF) * (y >> 32) + (middle & HALF)
    return (x >> 32) * (y >> 32) + (middle >> 32) + (other >> 32)


def wide_product(a: Value, b: Value) -> Value:
    return _carry_of_product(a[1], b[1]) + a[0] * b[1] + a[1] * b[0], a[1] * b[1], a[2] * b[2]


def _next_digit(rest: Value, digit: Value, divisor: Value) -> Value:
    """One step of long division in base 2**32, by a divisor whose top bit is set: the digit and the new rest."""
    top = divisor >> 32
    guess = primitive("min", rest // top, HALF)  # at most two too large
    for _ in range(2):
        spare = rest - guess * top
        guess -= _unsigned((spare <= HALF) & (guess * (divisor & HALF) > (spare << 32 | digit)))
    return guess, (rest << 32 | digit) - guess * divisor


def _leading_zeros(x: Value) -> Value:
    """Without its second bit from the top, a number cannot round up to the next power of two as a float."""
    return 1086 - (bitcast(convert(x & ~(x >> 1), np.float64), np.uint64) >> 52)


def _divide(high: Value, low: Value, divisor: Value) -> Value:
    """Of unsigned numbers: the quotient's halves, and the remainder."""
    shift = _leading_zeros(divisor)
    upper = high // divisor
    rest, low = (high - upper * divisor) << shift | low >> (64 - shift), low << shift
    first, rest = _next_digit(rest, low >> 32, divisor << shift)
    second, rest = _next_digit(rest, low & HALF, divisor << shift)
    return upper, first << 32 | second, rest >> shift


def _negated_if(negate: Value, high: Value, low: Value) -> Value:
    return choose(negate, ~high + _unsigned(low == 0), high), choose(negate, -low, low)


def _floor_divide(high: Value, low: Value, divisor: Value) -> Value:
    """As Python divides. The quotient of -n rounds down to that of n - 1 with its bits flipped."""
    high, low = _negated_if(divisor < 0, high, low)
    size, flip = _unsigned(choose(divisor < 0, -divisor, divisor)), _unsigned(convert(high, np.int64) >> 63)
    high, low, rest = _divide(high ^ flip, low ^ flip, size)
    rest = convert((rest ^ flip) + (size & flip), int)
    return high ^ flip, low ^ flip, choose(divisor < 0, -rest, rest)


def _shift_right(high: Value, low: Value, count: Value) -> Value:
    signed, bits = convert(high, np.int64), _unsigned(count)
    shifted = choose(count < 64, low >> bits | high << (64 - bits), _unsigned(signed >> (count - 64)))
    return _unsigned(signed >> count), shifted


def wide_narrowed(operator: Value, a: Value, b: Value) -> Value:
    """The low 64 bits of `a % b`, `a // b` or `a >> b`, and whether they are all of it."""
    high, low, size = a
    if size > 1.7e38:
        raise OverflowError("this Python int does not fit in 128 bits: take the remainder after each product")
    if operator == "%":
        return _floor_divide(high, low, b)[2], True
    high, low = _floor_divide(high, low, b)[:2] if operator == "//" else _shift_right(high, low, b)
    return convert(low, int), convert(high == _unsigned(convert(low, np.int64) >> 63), bool)
