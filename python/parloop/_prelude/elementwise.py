"""NumPy's element-wise functions, methods and attributes that are not ufuncs."""

import math

import numpy as np

from .arithmetic import is_infinite, power_of_ten
from .complex_math import complex_conjugate
from .intrinsics import (
    Value,
    broadcast_shapes,
    choose,
    convert,
    element_strides,
    elementwise,
    follows_numba,
    is_weak,
    kind_of,
    present,
    primitive,
    read_only,
    reject,
    restride,
    result_type,
    tabulate,
)
from .operators import kind
from .releases import CLIP_TAKES_ANY_INT
from .ufunc_rules import deliver, operand, promoted, stretched_peek, strong
from .ufuncs import maximum, minimum


def _as_numpy(x: Value) -> Value:
    x = operand(x)
    return strong(x, x.dtype)


def _at_least_0d(x: Value) -> Value:
    return x if kind_of(x) == "array" else tabulate((), lambda _: x)


def where_choose(condition: Value, x: Value, y: Value) -> Value:
    x, y = operand(x), operand(y)
    dtype = promoted(x, y)
    chosen = elementwise(lambda c, a, b: choose(c, convert(a, dtype), convert(b, dtype)), operand(condition), x, y)
    return _at_least_0d(chosen)


def np_where(condition: Value, /, *choices: Value) -> Value:
    if len(choices) == 0:
        return np.nonzero(condition)
    if len(choices) != 2:
        reject("np.where takes either both or neither of x and y")
    return where_choose(condition, choices[0], choices[1])


def np_select(condlist: Value, choicelist: Value, default: Value = 0) -> Value:
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("np.select needs as many cases as conditions, and at least one")
    if kind_of(condlist) != "tuple" or kind_of(choicelist) != "tuple":
        reject("write the lists of np.select in the call itself, or use tuples")
    dtype = result_type(_as_numpy(default) if follows_numba() else default, *choicelist).type
    if follows_numba() and kind(default) in ("i", "u") and kind(choicelist[0]) in ("f", "c"):
        dtype = result_type(*choicelist).type
    result = _as_numpy(default).astype(dtype)
    for k in range(len(condlist) - 1, -1, -1):
        if kind(condlist[k]) != "b":
            reject("a condition of np.select must be boolean, not ", condlist[k])
        result = where_choose(condlist[k], choicelist[k], result)
    return result


def np_choose(a: Value, choices: Value, out: Value = None, mode: Value = "raise") -> Value:
    if kind_of(choices) != "tuple":
        stacked = np.asarray(choices)
        shape = broadcast_shapes(_as_numpy(a).shape, stacked.shape[1:])

        def look_up(index: Value) -> Value:
            return stretched_peek(stacked[_choice(stretched_peek(operand(a), index), len(stacked), mode)], index)

        return deliver(tabulate(shape, look_up) if shape else look_up(()), out)
    options = tuple(operand(choice) for choice in choices)
    dtype = result_type(*options)

    def element(k: Value, *values: Value) -> Value:
        return tuple(convert(value, dtype) for value in values)[_choice(k, len(values), mode)]

    return deliver(elementwise(element, operand(a), *options), out)


def _choice(k: Value, count: Value, mode: Value) -> Value:
    if kind(k) in ("f", "c"):
        reject("np.choose chooses by integers, not ", k)
    if mode == "wrap":
        return convert(k, int) % count
    if mode == "clip":
        return min(max(convert(k, int), 0), count - 1)
    if mode != "raise":
        raise ValueError("clipmode must be one of 'clip', 'raise', or 'wrap'")
    if not 0 <= k < count:
        raise ValueError("invalid entry in choice array")
    return convert(k, int)


def np_copyto(dst: Value, src: Value, casting: Value = "same_kind", where: Value = True) -> None:
    if casting not in ("same_kind", "unsafe"):
        raise ValueError("casting must be 'same_kind' or 'unsafe' in compiled code")
    source = operand(src)
    source = strong(source, result_type(source, dst))
    deliver(source.astype(dst.dtype) if casting == "unsafe" else source, dst, where)


def _bound(a: Value, limit: Value, upper: Value) -> Value:
    """A Python int beyond the far end of the array's type sets no limit."""
    limit = operand(limit)
    if not (CLIP_TAKES_ANY_INT and is_weak(limit) and kind(limit) == "i" and kind(a) in ("i", "u")):
        return limit
    bits = 8 * a.dtype.itemsize - (kind(a) == "i")
    if upper:
        return limit if bits >= 63 else min(limit, (1 << bits) - 1)
    return max(limit, 0 if kind(a) == "u" else -1 << bits)


def array_clip(a: Value, min: Value = None, max: Value = None, out: Value = None) -> Value:
    if follows_numba() and out is None and kind_of(a) == "array":  # Numba's result has the array's dtype
        return _clipped(a, min, max, None).astype(a.dtype, copy=False)
    return _clipped(a, min, max, out)


def _clipped(a: Value, min: Value, max: Value, out: Value) -> Value:
    if min is None:
        return np.positive(a, out) if max is None else np.minimum(a, _bound(a, max, True), out)
    low = _bound(a, min, False)
    if max is None:
        return np.maximum(a, low, out)
    high = _bound(a, max, True)
    dtype = result_type(a, low, high)

    def element(x: Value, lowest: Value, highest: Value) -> Value:
        return minimum(maximum(convert(x, dtype), convert(lowest, dtype)), convert(highest, dtype))

    return deliver(elementwise(element, a, strong(low, dtype), strong(high, dtype)), out)


def np_clip(
    a: Value, a_min: Value = None, a_max: Value = None, out: Value = None, *, min: Value = None, max: Value = None
) -> Value:
    return array_clip(_as_numpy(a), a_min if min is None else min, a_max if max is None else max, out)


def _rounded(x: Value, decimals: Value, unit: Value) -> Value:
    if kind(x) == "c":
        return primitive("complex", _rounded(x.real, decimals, unit), _rounded(x.imag, decimals, unit))
    if decimals < 0:
        return convert(primitive("rint", x / unit) * unit, x.dtype)
    return primitive("rint", x * unit) / unit if kind(x) == "f" else x


def np_round(a: Value, decimals: Value = 0, out: Value = None) -> Value:
    a = _as_numpy(a)
    if kind(decimals) in ("f", "c"):
        reject("the number of decimals must be an integer, not ", decimals)
    if kind(a) == "b":
        return np.rint(a, out)
    unit = power_of_ten(decimals)
    return deliver(elementwise(lambda x: _rounded(x, decimals, unit), a), out)


def np_around(a: Value, decimals: Value = 0, out: Value = None) -> Value:
    return np_round(a, decimals, out)


array_round = np_round


def np_fix(x: Value, out: Value = None) -> Value:
    return np.trunc(x, out)


def _part(a: Value, which: Value) -> Value:
    dtype = np.float32 if a.dtype == np.complex64 else np.float64
    return restride(a, dtype, a.shape, tuple(2 * step for step in element_strides(a)), which * dtype.itemsize)


def get_array_real(a: Value) -> Value:
    return _part(a, 0) if kind(a) == "c" else a


def get_array_imag(a: Value) -> Value:
    return _part(a, 1) if kind(a) == "c" else read_only(tabulate(a.shape, lambda _: convert(0, a.dtype)))


def np_real(val: Value) -> Value:
    return operand(val).real


def np_imag(val: Value) -> Value:
    return operand(val).imag


def array_conjugate(a: Value) -> Value:
    if kind(a) != "c":
        return a
    return np.conjugate(a) if kind_of(a) == "array" else complex_conjugate(a)


array_conj = scalar_conjugate = array_conjugate


def np_angle(z: Value, deg: Value = False) -> Value:
    def element(x: Value) -> Value:
        angle = np.arctan2(x.imag if kind(x) == "c" else 0, x.real)
        return angle * (180 / math.pi) if deg else angle

    z = _as_numpy(z)
    if kind(z) == "b" or z.dtype.itemsize > 1 or follows_numba():
        return elementwise(element, z)
    return element(z)  # in float16


def np_isclose(a: Value, b: Value, rtol: Value = 1e-05, atol: Value = 1e-08, equal_nan: Value = False) -> Value:
    def element(x: Value, y: Value, relative: Value, absolute: Value) -> Value:
        y = convert(y, result_type(y, 1.0))
        close = (abs(x - y) <= absolute + relative * abs(y)) & np.isfinite(y) | (x == y)
        return close | ((x != x) & (y != y)) if equal_nan else close

    return elementwise(element, operand(a), operand(b), operand(rtol), operand(atol))


def np_isposinf(x: Value, out: Value = None) -> Value:
    return np.logical_and(np.isinf(x), ~np.signbit(x), out)


def np_isneginf(x: Value, out: Value = None) -> Value:
    return np.logical_and(np.isinf(x), np.signbit(x), out)


def np_isreal(x: Value) -> Value:
    return elementwise(lambda z: z.imag == 0, operand(x))


def np_iscomplex(x: Value) -> Value:
    return elementwise(lambda z: z.imag != 0, operand(x))


def np_iscomplexobj(x: Value) -> Value:
    return kind(operand(x)) == "c"


def np_isrealobj(x: Value) -> Value:
    return kind(operand(x)) != "c"


def np_isscalar(element: Value) -> Value:
    return element is not None and kind_of(present(element)) in ("scalar", "string")


def np_sinc(x: Value) -> Value:
    def element(value: Value) -> Value:
        angle = math.pi * value
        return choose(angle == 0, 1.0, np.sin(angle) / angle)

    return elementwise(element, _as_numpy(x))


def np_nan_to_num(x: Value, copy: Value = True, nan: Value = 0.0, posinf: Value = None, neginf: Value = None) -> Value:
    def element(value: Value) -> Value:
        if kind(value) == "c":
            return primitive("complex", element(value.real), element(value.imag))
        if kind(value) != "f":
            return value
        largest = primitive("nextafter", convert(math.inf, value.dtype), 0.0)
        high = largest if posinf is None else convert(posinf, value.dtype)
        low = -largest if neginf is None else convert(neginf, value.dtype)
        return choose(
            value != value, convert(nan, value.dtype), choose(is_infinite(value), choose(value > 0, high, low), value)
        )

    result = elementwise(element, _as_numpy(x))
    return result if copy or kind_of(x) != "array" else deliver(result, x)
