"""What all ufuncs share. Each is a rule that picks the type to compute in, and a function of elements of that type."""

from collections.abc import Callable

import numpy as np

from .intrinsics import (
    Value,
    checked_convert,
    convert,
    elementwise,
    follows_numba,
    is_constant,
    is_weak,
    kind_of,
    peek,
    prelude,
    present,
    refuse,
    reject,
    result_type,
    stretch,
)
from .operators import as_dtype, kind

Function = Callable[..., Value]
KINDS = ("b", "u", "i", "f", "c")


def operand(x: Value) -> Value:
    x = present(x)
    return x if kind_of(x) == "scalar" or kind_of(x) == "array" else np.asarray(x)


def strong(x: Value, dtype: Value) -> Value:
    """A Python number takes the operation's type before the loop, so that it raises even for an empty array."""
    return checked_convert(x, dtype.type) if is_weak(x) else x


def stretched_peek(x: Value, index: Value) -> Value:
    """The element of a number or an array at an index of a shape that it broadcasts to."""
    if kind_of(x) != "array":
        return x
    return peek(x, tuple(stretch(index[len(index) - x.ndim + k], x.shape[k]) for k in range(x.ndim)))


def _casts_within_kind(x: Value, dtype: Value) -> Value:
    return KINDS.index(kind(x)) <= KINDS.index(kind(dtype)) or (is_weak(x) and kind(x) == "i" and kind(dtype) == "u")


def deliver(result: Value, out: Value, where: Value = True) -> Value:
    """Stores a result in the output argument, if there is one."""
    everywhere = kind_of(where) == "scalar" and is_constant(where) and where
    if out is None:
        if not everywhere:
            refuse("where= needs out=: without it the other elements would have no value")
        return result
    out = present(out[0] if kind_of(out) == "tuple" and len(out) == 1 else out)
    if kind_of(out) != "array":
        reject("the output argument must be an array, not ", out)
    if not _casts_within_kind(result, out):
        reject("cannot store ", result, " in the output argument, ", out)
    if not everywhere:
        result = np.where(where, result.astype(out.dtype), out)
    if kind_of(result) == "array" and result.ndim > out.ndim:
        raise ValueError("the output argument has too few dimensions")
    out[...] = result if kind_of(result) == "array" else convert(result, out.dtype)
    return out


def promoted(x: Value, y: Value) -> Value:
    """Numba has no weak numbers."""
    return result_type(x.dtype, y.dtype) if follows_numba() else result_type(x, y).type


def common(x: Value, y: Value) -> Value:
    """Numba's ufuncs let any integer take the type of a float beside it."""
    if follows_numba() and (kind(x) in ("f", "c")) != (kind(y) in ("f", "c")):
        return x.dtype if kind(x) in ("f", "c") else y.dtype
    return promoted(x, y)


def counting(x: Value, y: Value) -> Value:
    """For what has no version for booleans."""
    return np.int8 if kind(common(x, y)) == "b" else common(x, y)


def dividing(x: Value, y: Value) -> Value:
    if follows_numba() and kind(common(x, y)) not in ("f", "c"):
        return floating(x, y)
    return common(x, y) if kind(common(x, y)) in ("f", "c") else np.float64


def doubled(x: Value, y: Value) -> Value:
    return result_type(common(x, y), np.float64)


def floating(x: Value, y: Value) -> Value:
    """The narrowest float that holds each operand."""
    dtype = common(x, y)
    if kind(dtype) == "f" or kind(dtype) == "c":
        return dtype
    if _gives_half(floating, None, x, y):
        refuse("NumPy computes this in float16 for ", x, ", which is not supported here: convert with astype() first")
    return np.float32 if _widest(x, y) <= 2 else np.float64


def _widest(x: Value, y: Value) -> Value:
    return common(x, y).itemsize if is_weak(x) or is_weak(y) else max(x.dtype.itemsize, y.dtype.itemsize)


def _gives_half(rule: Value, dtype: Value, x: Value, y: Value) -> Value:
    return rule is floating and dtype is None and not follows_numba() and _widest(x, y) == 1


def _as_half(result: Value, out: Value, where: Value) -> Value:
    """NumPy computes in float32 and rounds that, except where it steps from one float16 to the next."""
    if kind(result) != "f":
        return deliver(result, out, where)
    half = prelude.as_half(result)
    return deliver(half, None, where) if out is None else deliver(half.__numbers__(), out, where)


def _loop_type(name: Value, rule: Value, kinds: Value, dtype: Value, x: Value, y: Value) -> Value:
    chosen = rule(x, y) if dtype is None else as_dtype(dtype)
    if kind(chosen) not in kinds or (dtype is not None and rule(chosen(0), chosen(0)) != chosen):
        reject("np.", name, " is not defined for ", chosen.name)
    if dtype is not None and not (_casts_within_kind(x, chosen) and _casts_within_kind(y, chosen)):
        reject("np.", name, " cannot convert its operands to ", chosen.name, ": use astype()")
    return chosen


def named(name: str, function: Function) -> Function:
    function.__name__ = f"np_{name}"
    return function


def unary(name: str, element: Function, rule: Function = common, accepts: str = "buifc") -> Function:
    kinds = tuple(accepts)

    def ufunc(x: Value, /, out: Value = None, *, where: Value = True, dtype: Value = None) -> Value:
        given = operand(x)
        if _gives_half(rule, dtype, given, given) and name != "spacing":
            return _as_half(ufunc(elementwise(lambda a: convert(a, np.float32), given)), out, where)
        loop = _loop_type(name, rule, kinds, dtype, given, given)
        result = elementwise(lambda a: element(convert(a, loop)), strong(given, loop))
        return deliver(result, out, where)

    return named(name, ufunc)


def binary(name: str, element: Function, rule: Function = common, accepts: str = "buifc") -> Function:
    kinds = tuple(accepts)

    def ufunc(x1: Value, x2: Value, /, out: Value = None, *, where: Value = True, dtype: Value = None) -> Value:
        x, y = operand(x1), operand(x2)
        if _gives_half(rule, dtype, x, y) and name != "nextafter":
            return _as_half(ufunc(*(prelude.as_half(v).__numbers__() for v in (x, y))), out, where)
        loop = _loop_type(name, rule, kinds, dtype, x, y)
        result = elementwise(lambda a, b: element(convert(a, loop), convert(b, loop)), strong(x, loop), strong(y, loop))
        return deliver(result, out, where)

    return named(name, ufunc)


def unconverted(name: str, element: Function) -> Function:
    """A function of two operands that keep their own types."""

    def ufunc(x1: Value, x2: Value, /, out: Value = None, *, where: Value = True) -> Value:
        x, y = operand(x1), operand(x2)
        if follows_numba() or (is_weak(x) and is_weak(y)):
            x, y = strong(x, x.dtype), strong(y, y.dtype)
        return deliver(elementwise(element, x, y), out, where)

    return named(name, ufunc)
