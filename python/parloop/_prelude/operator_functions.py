"""The operator module."""

from .intrinsics import Value, attribute, bound, python_numbers
from .lists import as_index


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


def operator_abs(x: Value, /) -> Value:
    return abs(x)


def operator_index(x: Value, /) -> Value:
    return as_index(x)


def operator_truth(x: Value, /) -> Value:
    return bool(x)


def operator_matmul(x: Value, y: Value, /) -> Value:
    return x @ y


def operator_is_(x: Value, y: Value, /) -> Value:
    return x is y


def operator_is_not(x: Value, y: Value, /) -> Value:
    return x is not y


def operator_contains(x: Value, y: Value, /) -> Value:
    return y in x


def operator_getitem(x: Value, y: Value, /) -> Value:
    return x[y]


def operator_setitem(x: Value, y: Value, value: Value, /) -> Value:
    x[y] = value


def operator_delitem(x: Value, y: Value, /) -> Value:
    del x[y]


def operator_iadd(x: Value, y: Value, /) -> Value:
    python_numbers()
    x += y
    return x


def operator_isub(x: Value, y: Value, /) -> Value:
    python_numbers()
    x -= y
    return x


def operator_imul(x: Value, y: Value, /) -> Value:
    python_numbers()
    x *= y
    return x


def operator_itruediv(x: Value, y: Value, /) -> Value:
    python_numbers()
    x /= y
    return x


def operator_ifloordiv(x: Value, y: Value, /) -> Value:
    python_numbers()
    x //= y
    return x


def operator_imod(x: Value, y: Value, /) -> Value:
    python_numbers()
    x %= y
    return x


def operator_ipow(x: Value, y: Value, /) -> Value:
    python_numbers()
    x **= y
    return x


def operator_iand(x: Value, y: Value, /) -> Value:
    python_numbers()
    x &= y
    return x


def operator_ior(x: Value, y: Value, /) -> Value:
    python_numbers()
    x |= y
    return x


def operator_ixor(x: Value, y: Value, /) -> Value:
    python_numbers()
    x ^= y
    return x


def operator_ilshift(x: Value, y: Value, /) -> Value:
    python_numbers()
    x <<= y
    return x


def operator_irshift(x: Value, y: Value, /) -> Value:
    python_numbers()
    x >>= y
    return x


def _items(keys: Value, x: Value) -> Value:
    return x[keys[0]] if len(keys) == 1 else tuple(x[key] for key in keys)


def operator_itemgetter(*keys: Value) -> Value:
    return bound(_items, keys)


def _attributes(names: Value, x: Value) -> Value:
    return attribute(x, names[0]) if len(names) == 1 else tuple(attribute(x, name) for name in names)


def operator_attrgetter(*names: Value) -> Value:
    return bound(_attributes, names)
