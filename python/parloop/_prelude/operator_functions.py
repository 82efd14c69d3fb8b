"""The operator module."""

from .intrinsics import Value, python_numbers


def operator_add(x: Value, y: Value, /) -> Value:
    python_numbers()
    return x + y


def operator_sub(x: Value, y: Value, /) -> Value:
    python_numbers()
    return x - y


def operator_mul(x: Value, y: Value, /) -> Value:
    python_numbers()
    return x * y


def operator_truediv(x: Value, y: Value, /) -> Value:
    return x / y


def operator_floordiv(x: Value, y: Value, /) -> Value:
    python_numbers()
    return x // y


def operator_mod(x: Value, y: Value, /) -> Value:
    return x % y


def operator_pow(x: Value, y: Value, /) -> Value:
    python_numbers()
    return x**y


def operator_eq(x: Value, y: Value, /) -> Value:
    return x == y


def operator_ne(x: Value, y: Value, /) -> Value:
    return x != y


def operator_lt(x: Value, y: Value, /) -> Value:
    return x < y


def operator_le(x: Value, y: Value, /) -> Value:
    return x <= y


def operator_gt(x: Value, y: Value, /) -> Value:
    return x > y


def operator_ge(x: Value, y: Value, /) -> Value:
    return x >= y


def operator_and_(x: Value, y: Value, /) -> Value:
    return x & y


def operator_or_(x: Value, y: Value, /) -> Value:
    return x | y


def operator_xor(x: Value, y: Value, /) -> Value:
    return x ^ y


def operator_lshift(x: Value, y: Value, /) -> Value:
    python_numbers()
    return x << y


def operator_rshift(x: Value, y: Value, /) -> Value:
    return x >> y


def operator_neg(x: Value, /) -> Value:
    python_numbers()
    return -x


def operator_pos(x: Value, /) -> Value:
    return +x


def operator_invert(x: Value, /) -> Value:
    return ~x


def operator_not_(x: Value, /) -> Value:
    return not x
