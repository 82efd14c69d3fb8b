"""datetime64 and timedelta64, as counts of their units: see wrapped.py. NumPy says which units an operation uses."""

from fractions import Fraction
from typing import Any

import numpy as np

from .._errors import TypingError
from .intrinsics import (
    Static,
    Value,
    choose,
    class_of,
    convert,
    elementwise,
    follows_numba,
    is_constant,
    is_textual,
    is_weak,
    kind_of,
    primitive,
    refuse,
    reject,
    result_type,
)
from .operators import as_dtype, is_finite, kind
from .structs import has
from .wrapped import Wrapped, class_for

NAT = np.int64(-(2**63))
_SECONDS: dict[str, int | Fraction] = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1}
_SECONDS |= {unit: Fraction(1, 1000**k) for k, unit in enumerate(("ms", "us", "ns", "ps", "fs", "as"), 1)}
_MONTHS = {"Y": 12, "M": 1}


def _ratio(ratio: Fraction) -> tuple[int, int]:
    if max(ratio.numerator, ratio.denominator) >= 2**63:
        raise TypingError("these units of time are too far apart to be converted")
    return ratio.numerator, ratio.denominator


@Static
def _conversion(_: object, source: Any, target: Any) -> tuple[object, ...]:
    """A ratio, then 1 from months to days or -1 for the other way or 0, and another ratio."""
    (old, old_count), (new, new_count) = np.datetime_data(source.exotic), np.datetime_data(target.exotic)
    if source.exotic.kind != target.exotic.kind or (new == "generic" != old):
        raise TypingError(f"{source.exotic} cannot be converted to {target.exotic} in compiled code")
    if old == "generic":
        return (1, 1), 0, (1, 1)
    first, second = (
        Fraction(_MONTHS.get(u) or Fraction(_SECONDS[u], 86400)) * n for u, n in ((old, old_count), (new, new_count))
    )
    if (old in _MONTHS) == (new in _MONTHS):
        return _ratio(first / second), 0, (1, 1)
    if source.exotic.kind == "m":
        raise TypingError(f"{source.exotic} cannot be converted to {target.exotic}: months differ in length")
    return _ratio(first), 1 if old in _MONTHS else -1, _ratio(1 / second)


@Static
def _loop(_: object, name: str, *operands: Any) -> tuple[object, ...]:
    """The operands' and the result's class or dtype. Those given are classes of times, or dtypes."""
    try:
        dtypes = getattr(np, name).resolve_dtypes((*(getattr(x, "exotic", x) for x in operands), None))
    except TypeError as error:
        raise TypingError(str(error)) from None
    return tuple(class_for(dtype) if dtype.kind in "mM" else dtype for dtype in dtypes)


@Static
def _constant(_: object, maker: Any, *arguments: Any) -> object:
    try:
        return maker(*arguments)
    except ValueError as error:
        raise TypingError(str(error)) from None


def _first_day(months: Value) -> Value:
    """Years are counted from March, so that a leap day comes last, in eras of 400."""
    years, month = (months + 1970 * 12 - 2) // 12, (months - 2) % 12
    return years * 365 + years // 4 - years // 100 + years // 400 + (153 * month + 2) // 5 - 719468


def _month_of(days: Value) -> Value:
    era, day = (days + 719468) // 146097, (days + 719468) % 146097
    year = (day - day // 1460 + day // 36524 - day // 146096) // 365
    day -= 365 * year + year // 4 - year // 100
    return (era * 400 + year - 1970) * 12 + (5 * day + 2) // 153 + 2


def _in_units(x: Value, target: Value) -> Value:
    """The counts of a time, of a constant string, or of plain numbers."""
    if is_textual(x):
        x = _constant(target.scalar_type, x)
    if not has(x, "_times"):
        if kind(x) not in ("b", "i", "u"):
            refuse("a time is made from an integer, not from ", x)
        return x.astype(np.int64) if kind_of(x) == "array" else convert(x, np.int64)
    if class_of(x) is target:
        return x.data
    first, calendar, second = _conversion(class_of(x), target)

    def converted(count: Value) -> Value:
        middle = count * first[0] // first[1]
        middle = middle if calendar == 0 else _first_day(middle) if calendar > 0 else _month_of(middle)
        return choose(count == NAT, NAT, middle * second[0] // second[1])

    return elementwise(converted, x.data)


def _apply(name: Value, function: Value, a: Value, b: Value) -> Value:
    """`function` takes counts in the loop's units, or plain numbers, and whether either is NaT."""
    if not (has(a, "_times") or kind_of(a) in ("scalar", "array")) or not (
        has(b, "_times") or kind_of(b) in ("scalar", "array")
    ):
        return refuse(
            "a time cannot be combined with ", b if has(a, "_times") else a, ": use np.datetime64 or np.timedelta64"
        )
    loop = _loop(name, *(class_of(x) if has(x, "_times") else result_type(x).type for x in (a, b)))
    timed = tuple(kind_of(wanted) != "dtype" for wanted in loop)
    x, y = _in_units(a, loop[0]) if timed[0] else a, _in_units(b, loop[1]) if timed[1] else b
    result = elementwise(lambda p, q: function(p, q, (timed[0] and p == NAT) | (timed[1] and q == NAT), timed[2]), x, y)
    return loop[2](result) if timed[2] else result


def _truncated(x: Value) -> Value:
    return choose(is_finite(x) & (abs(x) < 2.0**63), convert(x, np.int64), NAT)


def _product(p: Value, q: Value, missing: Value, _: Value) -> Value:
    return choose(missing, NAT, _truncated(p * q) if kind(p * q) == "f" else convert(p * q, np.int64))


def _quotient(p: Value, q: Value, missing: Value, gives_time: Value) -> Value:
    if not gives_time:
        return choose(missing, np.nan, primitive("div", convert(p, np.float64), convert(q, np.float64)))
    if kind(q) == "f":
        return choose(missing, NAT, _truncated(p / q))
    q = convert(q, np.int64)
    return choose(missing | (q == 0), NAT, abs(p) // abs(q) * choose((p < 0) != (q < 0), -1, 1))


def _floor_quotient(p: Value, q: Value, missing: Value, gives_time: Value) -> Value:
    return _quotient(p, q, missing, True) if gives_time else choose(missing, np.int64(0), p // q)


class Time(Wrapped):
    @staticmethod
    def describe(dtype: np.dtype[Any]) -> dict[str, object]:
        return {"stored": dtype, "word": np.dtype(np.int64), "scalar_type": dtype.type}

    def _times(self) -> None:
        """Marks this family of classes."""

    def _encoded(self, value: Value) -> Value:
        return _in_units(value, class_of(self))

    def _as_numbers(self, dtype: Value) -> Value:
        return self.data.astype(as_dtype(dtype))

    def __count__(self, dtype: Value) -> Value:
        """For `np.int64(x)` and the like. What Python's `int` gives depends on the unit."""
        if is_weak(dtype) and not follows_numba():
            refuse("use np.int64() or astype() for the count of ", self)
        return self.data

    def __word__(self) -> Value:
        return convert(self.data, np.uint64)

    def __add__(self, other: Value) -> Value:
        return _apply("add", lambda p, q, missing, _: choose(missing, NAT, p + q), self, other)

    def __sub__(self, other: Value) -> Value:
        return _apply("subtract", lambda p, q, missing, _: choose(missing, NAT, p - q), self, other)

    def __rsub__(self, other: Value) -> Value:
        return -self + other

    def __mul__(self, other: Value) -> Value:
        return _apply("multiply", _product, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Value) -> Value:
        return _apply("divide", _quotient, self, other)

    def __floordiv__(self, other: Value) -> Value:
        return _apply("floor_divide", _floor_quotient, self, other)

    def __mod__(self, other: Value) -> Value:
        return _apply("remainder", lambda p, q, missing, _: choose(missing | (q == 0), NAT, p % q), self, other)

    def __iadd__(self, other: Value) -> Value:
        return self._update(self + other)

    def __isub__(self, other: Value) -> Value:
        return self._update(self - other)

    def __imul__(self, other: Value) -> Value:
        return self._update(self * other)

    def __itruediv__(self, other: Value) -> Value:
        return self._update(self / other)

    def __ifloordiv__(self, other: Value) -> Value:
        return self._update(self // other)

    def __imod__(self, other: Value) -> Value:
        return self._update(self % other)

    def __neg__(self) -> Value:
        return _loop("negative", class_of(self))[1](-self.data)

    def __abs__(self) -> Value:
        return _loop("absolute", class_of(self))[1](abs(self.data))

    def __eq__(self, other: Value) -> Value:
        return _apply("equal", lambda p, q, missing, _: (p == q) & ~missing, self, other)

    def __ne__(self, other: Value) -> Value:
        return ~(self == other)

    def __lt__(self, other: Value) -> Value:
        return _apply("less", lambda p, q, missing, _: (p < q) & ~missing, self, other)

    def __le__(self, other: Value) -> Value:
        return _apply("less", lambda p, q, missing, _: (p <= q) & ~missing, self, other)

    def __gt__(self, other: Value) -> Value:
        return _apply("less", lambda p, q, missing, _: (p > q) & ~missing, self, other)

    def __ge__(self, other: Value) -> Value:
        return _apply("less", lambda p, q, missing, _: (p >= q) & ~missing, self, other)

    def np_isnat(x: Value) -> Value:
        return x.data == NAT

    def np_minimum(a: Value, b: Value) -> Value:
        return _apply("minimum", lambda p, q, missing, _: min(p, q), a, b)

    def np_maximum(a: Value, b: Value) -> Value:
        return _apply("maximum", lambda p, q, missing, _: choose(missing, NAT, max(p, q)), a, b)

    def _nat_last(self) -> Value:
        """Counts in the same order, but for NaT, which wraps round to the end."""
        return self.data - 1

    def min(self, axis: Value = None) -> Value:
        return self._like(self.data.min(axis))

    def max(self, axis: Value = None) -> Value:
        return self._like(self._nat_last().max(axis) + 1)

    def argmin(self, axis: Value = None) -> Value:
        return self.data.argmin(axis)

    def argmax(self, axis: Value = None) -> Value:
        return self._nat_last().argmax(axis)

    def argsort(self, axis: Value = -1, kind: Value = None) -> Value:
        return np.argsort(self._nat_last(), axis, kind)

    def sum(self, axis: Value = None) -> Value:
        total = np.where((self.data == NAT).any(axis), NAT, self.data.sum(axis))
        return _loop("add", class_of(self), class_of(self))[2](total[()])

    def np_sort(a: Value, axis: Value = -1) -> Value:
        return a._like(np.sort(a._nat_last(), axis) + 1)

    def np_searchsorted(a: Value, v: Value, side: Value = "left") -> Value:
        common = _loop("less", class_of(a), class_of(v))[0]
        return np.searchsorted(_in_units(a, common) - 1, _in_units(v, common) - 1, side)

    def np_diff(a: Value) -> Value:
        return a[..., 1:] - a[..., :-1]

    np_min, np_max, np_argmin, np_argmax, np_argsort, np_sum = min, max, argmin, argmax, argsort, sum
    np_abs = np_absolute = __abs__


def _new_time(maker: Value, value: Value, unit: Value) -> Value:
    if is_textual(value) and not is_constant(value):
        refuse("a time can be made from a string only if that is a constant")
    if is_textual(value) or value is None:
        return _constant(maker, value) if unit is None else _constant(maker, value, unit)
    if unit is None and has(value, "_times"):
        return value
    target = class_of(_constant(maker, 0) if unit is None else _constant(maker, 0, unit))
    return target(_in_units(value, target))


def np_datetime64(value: Value = None, unit: Value = None, /) -> Value:
    return _new_time(np.datetime64, value, unit)


def np_timedelta64(value: Value = 0, unit: Value = None, /) -> Value:
    return _new_time(np.timedelta64, value, unit)


def np_isnat(x: Value, /) -> Value:
    """Time has its own."""
    return reject("np.isnat takes datetime64 or timedelta64, not ", x)
