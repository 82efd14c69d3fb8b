"""NumPy's element-wise functions."""

import math
from collections.abc import Callable

import numpy as np

from .intrinsics import (
    Value,
    checked_convert,
    choose,
    convert,
    elementwise,
    follows_numba,
    is_weak,
    kind_of,
    present,
    primitive,
    refuse,
    reject,
    result_type,
)
from .operators import is_finite, kind
from .python import magnitude

Function = Callable[..., Value]


def operand(x: Value) -> Value:
    return present(x) if kind_of(present(x)) in ("scalar", "array") else np.asarray(x)


def strong(x: Value, dtype: Value) -> Value:
    """A Python number takes the operation's type before the loop, so that it raises even for an empty array."""
    return checked_convert(x, dtype.type) if is_weak(x) else x


def deliver(result: Value, out: Value) -> Value:
    if out is None:
        return result
    order = ("b", "u", "i", "f", "c")
    if order.index(kind(result)) > order.index(kind(out)):
        reject("cannot store ", result, " in the output argument, ", out)
    if result.ndim > out.ndim:
        raise ValueError("the output argument has too few dimensions")
    out[...] = result if kind_of(result) == "array" else convert(result, out.dtype)
    return out


def inexact(x: Value) -> Value:
    """A number as the float that NumPy's math functions would use."""
    if kind(x) in ("f", "c"):
        return x
    if result_type(x).itemsize == 1 and not follows_numba():
        refuse("NumPy computes this in float16 for ", x, ", which compiled code lacks: convert with astype() first")
    return convert(x, result_type(x.dtype, np.float32))


def _named(name: str, function: Function) -> Function:
    function.__name__ = f"np_{name}"
    return function


def unary(name: str, element: Function) -> Function:
    def ufunc(x: Value, out: Value = None) -> Value:
        x = operand(x)
        return deliver(elementwise(element, strong(x, result_type(x))), out)

    return _named(name, ufunc)


def binary(name: str, element: Function) -> Function:
    def ufunc(x1: Value, x2: Value, out: Value = None) -> Value:
        x1, x2 = operand(x1), operand(x2)
        dtype = result_type(x1, x2)
        return deliver(elementwise(element, strong(x1, dtype), strong(x2, dtype)), out)

    return _named(name, ufunc)


def _math(name: str, c_name: str) -> Function:
    def element(x: Value) -> Value:
        return primitive(c_name, inexact(x))

    return unary(name, element)


def _math2(name: str, c_name: str) -> Function:
    def element(x: Value, y: Value) -> Value:
        dtype = result_type(x, y)
        return primitive(c_name, inexact(convert(x, dtype)), inexact(convert(y, dtype)))

    return binary(name, element)


np_sqrt = _math("sqrt", "sqrt")
np_exp = _math("exp", "exp")
np_log = _math("log", "log")
np_sin = _math("sin", "sin")
np_cos = _math("cos", "cos")
np_tanh = _math("tanh", "tanh")
np_arcsin = _math("arcsin", "asin")
np_arctan2 = _math2("arctan2", "atan2")


def _sign(x: Value) -> Value:
    if kind(x) == "b":
        reject("np.sign is not defined for booleans")
    if kind(x) == "c":
        return choose(x == 0, x, x / magnitude(x))
    one = convert(1, x.dtype)
    return choose(x > 0, one, choose(x < 0, -one, choose(x == 0, convert(0, x.dtype), x)))


def _radians(x: Value) -> Value:
    return inexact(x) * (math.pi / 180)


def _isnan(x: Value) -> Value:
    return x != x


def _isfinite(x: Value) -> Value:
    return is_finite(x.real) & is_finite(x.imag) if kind(x) in ("f", "c") else True


def minimum(x: Value, y: Value) -> Value:
    return choose((x <= y) | (x != x), x, y) if kind(result_type(x, y)) == "c" else primitive("min", x, y)


def maximum(x: Value, y: Value) -> Value:
    return choose((x >= y) | (x != x), x, y) if kind(result_type(x, y)) == "c" else primitive("max", x, y)


np_absolute = unary("absolute", magnitude)
np_sign = unary("sign", _sign)
np_radians = unary("radians", _radians)
np_isnan = unary("isnan", _isnan)
np_isfinite = unary("isfinite", _isfinite)
np_minimum = binary("minimum", minimum)
np_maximum = binary("maximum", maximum)
