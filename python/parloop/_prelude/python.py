"""Python's builtins, and parloop's own functions, in compiled code."""

import numpy as np

from .arithmetic import magnitude, round_decimal
from .intrinsics import (
    OnHost,
    Static,
    Value,
    assign_attribute,
    attribute,
    checked_convert,
    choose,
    convert,
    either,
    follows_numba,
    is_textual,
    is_weak,
    item_at,
    kind_of,
    perform,
    present,
    primitive,
    python_numbers,
    reject,
    result_type,
    sequence,
    thread_service,
)
from .iterators import NO_DEFAULT
from .operators import format_field, kind, settled
from .structs import has


def builtin_abs(x: Value) -> Value:
    x = present(x)
    if has(x, "__abs__"):
        return x.__abs__()
    if kind_of(x) != "scalar":
        return np.abs(x) if kind_of(x) == "array" else reject("abs() takes a number or an array, not ", x)
    if is_weak(x) and kind(x) == "i":
        python_numbers()
        return primitive("max", x, -x)
    return convert(x, int) if is_weak(x) and kind(x) == "b" else magnitude(x)


def _pick(operation: Value, best: Value, other: Value) -> Value:
    """The first of equals wins, and so does a NaN that comes first."""
    python_numbers()
    if kind_of(present(best)) == "scalar" and kind_of(present(other)) == "scalar":
        if follows_numba() and is_weak(present(best)) != is_weak(present(other)):
            dtype = result_type(best.dtype, other.dtype)
            best, other = convert(best, dtype), convert(other, dtype)
        if follows_numba():
            return primitive(operation, best, other)
        return either(other < best if operation == "lesser" else other > best, other, best)
    return other if (other < best if operation == "lesser" else other > best) else best


def _best_by_key(operation: Value, items: Value, key: Value) -> Value:
    python_numbers()
    best = item_at(items, 0)
    best_rank = key(best)
    for k in range(1, len(items)):
        item = item_at(items, k)
        rank = key(item)
        if rank < best_rank if operation == "lesser" else rank > best_rank:
            best, best_rank = item, rank
    return best


def _extreme(operation: Value, values: Value, key: Value, default: Value) -> Value:
    python_numbers()
    items = sequence(values[0]) if len(values) == 1 else values
    if len(items) == 0:
        if default is NO_DEFAULT:
            raise ValueError("min() or max() of an empty sequence")
        return default
    if key is not None:
        return _best_by_key(operation, items, key)
    best = item_at(items, 0)
    for k in range(1, len(items)):
        best = _pick(operation, best, item_at(items, k))
    return best


def builtin_min(*values: Value, key: Value = None, default: Value = NO_DEFAULT) -> Value:
    return _extreme("lesser", values, key, default)


def builtin_max(*values: Value, key: Value = None, default: Value = NO_DEFAULT) -> Value:
    return _extreme("greater", values, key, default)


def starred_builtin_min(*values: Value, key: Value = None) -> Value:
    return _extreme("lesser", ([*values[:-1], *values[-1]],), key, NO_DEFAULT)


def starred_builtin_max(*values: Value, key: Value = None) -> Value:
    return _extreme("greater", ([*values[:-1], *values[-1]],), key, NO_DEFAULT)


def _as_numba_widens(x: Value, other: Value) -> Value:
    """Numba's scalar arithmetic has no weak numbers, and does integers in 64 bits."""
    if not follows_numba() or kind_of(x) != "scalar" or kind_of(other) != "scalar":
        return x
    if kind(x) in ("f", "c") or kind(other) in ("f", "c"):
        return x if is_weak(x) and is_weak(other) else convert(x, result_type(x.dtype, other.dtype))
    return convert(x, np.uint64 if kind(x) == kind(other) == "u" else int)


def builtin_sum(items: Value, start: Value = 0) -> Value:
    python_numbers()
    if kind_of(items) == "array" and items.ndim > 1:
        if len(items) == 0 and kind_of(start) != "array":
            raise ValueError("sum() of no rows is a number, not an array: write a.sum(axis=0)")
        start = np.zeros(items.shape[1:], result_type(items, start)) + start
    for item in items:
        start = _as_numba_widens(start, item) + _as_numba_widens(item, start)
    return start


def builtin_any(items: Value) -> Value:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def builtin_all(items: Value) -> Value:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def _product_modulo(a: Value, b: Value, modulus: Value) -> Value:
    """Of residues. A large product would wrap, so it is built by doubling."""
    if modulus <= 1 << 32:
        return a * b % modulus
    product = np.uint64(0)
    while b:
        product = (product + a * (b & 1)) % modulus
        a, b = 2 * a % modulus, b >> 1
    return product


def _inverse_modulo(a: Value, modulus: Value) -> Value:
    previous, current, rest = 1, 0, modulus
    while rest:
        previous, current = current, previous - a // rest * current
        a, rest = rest, a % rest
    if abs(a) != 1:
        raise ValueError("base is not invertible for the given modulus")
    return previous * a


def builtin_pow(base: Value, exp: Value, mod: Value = None) -> Value:
    if mod is None:
        python_numbers()
        if follows_numba() and kind(base) != "f":
            return _as_numba_widens(base, exp) ** _as_numba_widens(exp, base)
        return base**exp
    if kind(result_type(base, exp, mod)) not in ("b", "i", "u"):
        reject("pow() takes a modulus only if all its arguments are integers")
    base, exp, mod = int(base), int(exp), int(mod)
    if mod == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    base = (_inverse_modulo(base, mod) if exp < 0 else base) % mod
    modulus, count = convert(abs(mod), np.uint64), convert(abs(exp), np.uint64)
    power, result = convert(choose(base < 0, base - mod, base), np.uint64), 1 % modulus
    while count:
        if count & 1:
            result = _product_modulo(result, power, modulus)
        power, count = _product_modulo(power, power, modulus), count >> 1
    return int(result) % mod


def builtin_divmod(a: Value, b: Value) -> Value:
    a, b = _as_numba_widens(a, b), _as_numba_widens(b, a)
    python_numbers()
    return a // b, a % b


def _round_integer(n: Value, digits: Value) -> Value:
    if digits >= 0 or digits < -18:
        return n if digits >= 0 else 0
    unit = 10**-digits
    count, rest = n // unit, n % unit
    python_numbers()
    return (count + (2 * rest + (count & 1) > unit)) * unit


def builtin_round(number: Value, ndigits: Value = None) -> Value:
    number = present(number)
    if has(number, "__round__"):
        return number.__round__() if ndigits is None else number.__round__(ndigits)
    if kind_of(number) != "scalar" or kind(number) == "c":
        reject("round() takes a real number, not ", number, ": use np.round")
    if ndigits is None:
        whole = primitive("rint", number) if kind(number) == "f" else number
        return checked_convert(whole, int) if kind(number) == "f" and not follows_numba() else convert(whole, int)
    if kind(ndigits) in ("f", "c"):
        reject("the number of digits must be an integer, not ", ndigits)
    if follows_numba() and kind(number) != "f":
        number = float(number)
    if not is_weak(number):
        return np.round(number, ndigits)
    return round_decimal(number, int(ndigits)) if kind(number) == "f" else _round_integer(int(number), int(ndigits))


@OnHost
def _print(values: Value, sep: Value, end: Value, flush: Value) -> None:
    print(sep.join(map(str, values)) + end, end="", flush=flush)  # in one piece, as threads may print at once


@OnHost
def text_of(value: Value) -> str:
    return str(value)


@OnHost
def _representation(value: Value) -> str:
    return repr(value)


@OnHost
def _format(template: str, values: Value, named: Value) -> str:
    return template.format(*values, **dict(named))


@OnHost
def _print_more(values: Value, sep: Value, end: Value, flush: Value) -> None:
    _print((*values[:-1], *values[-1]), sep, end, flush)


def builtin_print(*values: Value, sep: Value = " ", end: Value = "\n", flush: Value = False) -> None:
    perform(_print(values, sep, end, flush))


def starred_builtin_print(*values: Value, sep: Value = " ", end: Value = "\n", flush: Value = False) -> None:
    perform(_print_more((*values[:-1], list(values[-1])), sep, end, flush))


def builtin_str(value: Value = "") -> Value:
    return value if is_textual(value) else settled(text_of(value), value)


def builtin_repr(value: Value, /) -> Value:
    return settled(_representation(value), value)


def builtin_format(value: Value, spec: Value = "", /) -> Value:
    return format_field(value, -1, spec)


def string_format(template: Value, /, *values: Value, **named: Value) -> Value:
    return settled(_format(template, values, named.items()), (values, named.values()))


def builtin_getattr(value: Value, name: Value, default: Value = NO_DEFAULT, /) -> Value:
    python_numbers()
    return attribute(value, name) if default is NO_DEFAULT or hasattr(value, name) else default


def builtin_setattr(value: Value, name: Value, new: Value, /) -> None:
    assign_attribute(value, name, new)


@Static
def constant_length(compiler: Value, text: str) -> int:
    compiler.needs_characters(text)
    return len(text)


def threads_get_thread_id() -> Value:
    return thread_service("thread_id")


def threads_get_num_threads() -> Value:
    return thread_service("thread_count")


def threads_set_num_threads(n: Value) -> None:
    limit = thread_service("thread_limit")
    if not 1 <= n <= limit:
        raise ValueError(f"The number of threads must be between 1 and {limit}")
    thread_service("set_threads", n)
