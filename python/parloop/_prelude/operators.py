"""What the front end calls for operators, conversions and statements that it does not handle itself."""

import math

import numpy as np

from .intrinsics import (
    OnHost,
    Static,
    Value,
    as_python_int,
    as_text,
    checked_convert,
    choose,
    convert,
    fields_of,
    follows_numba,
    is_constant,
    is_list,
    is_struct,
    is_textual,
    is_weak,
    kind_of,
    method_of,
    prefer_constant,
    prelude,
    present,
    primitive,
    python_numbers,
    refuse,
    reject,
    result_type,
)
from .structs import has

LARGEST_UNROLLED_POWER = 4
NAMED_FLOATS = ("-inf", "-Inf", "-infinity", "-Infinity", "inf", "+inf", "Inf", "infinity", "Infinity", "nan", "NaN")


def kind(x: Value) -> Value:
    """NumPy's letter for a number's, array's or dtype's kind."""
    return result_type(x).kind


def as_dtype(dtype: Value) -> Value:
    if kind_of(dtype) == "none":
        return np.float64
    if kind_of(dtype) == "dtype":
        return dtype.type
    spellings: Value = (
        (("f8", "float", "d", "double"), np.float64),
        (("f4", "f", "single"), np.float32),
        (("i8", "int", "intp", "l"), np.int64),
        (("i4", "i"), np.int32),
        (("i2",), np.int16),
        (("i1",), np.int8),
        (("u8", "uint"), np.uint64),
        (("u4",), np.uint32),
        (("u2",), np.uint16),
        (("u1", "B"), np.uint8),
        (("?", "b1"), np.bool_),
        (("c16", "complex"), np.complex128),
        (("c8",), np.complex64),
    )
    if kind_of(dtype) != "string":
        refuse("this function does not support ", dtype, " in compiled code")
    for names, known in spellings:
        if dtype == known.name or dtype in names:
            return known
    return refuse(dtype, " is not a dtype that compiled code has")


def only_element(a: Value, message: Value) -> Value:
    if a.size != 1:
        raise ValueError(message)
    return a[(0,) * a.ndim]


def truth(x: Value) -> Value:
    if kind_of(x) == "string":
        return x != ""
    if is_struct(x) or is_textual(x):
        return x.__bool__() if has(x, "__bool__") else not (is_textual(x) or has(x, "__len__")) or len(x) > 0
    if kind_of(x) == "optional":
        return x is not None and not not present(x)  # noqa: SIM208
    return only_element(
        x, "The truth value of an array with more than one element is ambiguous. Use a.any() or a.all()"
    )


def truth_of(x: Value) -> Value:
    return not not x  # noqa: SIM208


def _number_from_struct(x: Value, dtype: Value) -> Value:
    if has(x, "__count__") and dtype.kind in ("i", "u"):
        return construct_number(dtype, x.__count__(dtype))
    name = "__int__" if dtype.kind in ("i", "u") else "__float__" if dtype.kind == "f" else "__complex__"
    return construct_number(dtype, method_of(x, name)() if has(x, name) else prelude.as_numbers(x))


def construct_number(dtype: Value, x: Value = 0, imag: Value = None) -> Value:
    """A call of int, float, np.float32 and the like."""
    x = present(x)
    if (is_textual(x) or kind_of(x) == "bytes object") and dtype is not bool:
        if kind_of(x) == "string" and is_constant(x) and dtype.kind in ("f", "c") and x in NAMED_FLOATS:
            return convert(math.nan if x in ("nan", "NaN") else -math.inf if x in NAMED_FLOATS[:4] else math.inf, dtype)
        return prelude.number_in(x, dtype, imag)
    if imag is not None:
        if dtype.kind != "c":
            reject(dtype, " takes one argument in compiled code")
        if kind(x) == "c" or kind(imag) == "c":
            return convert(convert(x, complex) + convert(imag, complex) * 1j, dtype)
        return convert(primitive("complex", convert(x, float), convert(imag, float)), dtype)
    if dtype is bool:
        return convert(not not x, bool)  # noqa: SIM208
    if is_struct(x):
        return _number_from_struct(x, dtype)
    if not is_weak(dtype):
        if kind_of(x) != "scalar":
            return np.array(x, dtype) if kind_of(x) != "array" else x.astype(dtype)
        return checked_convert(x, dtype) if is_weak(x) and not follows_numba() else convert(x, dtype)
    if kind_of(x) == "array":
        if x.ndim:
            reject("only a 0-d array converts to a Python number, not ", x, ": index it first")
        x = x[()]
    if dtype is int and kind_of(x) == "scalar" and x.dtype == np.uint64 and not follows_numba():
        return as_python_int(x)
    if dtype is int and kind_of(x) == "scalar" and (kind(x) == "u" or follows_numba()):
        return convert(x, int)
    return checked_convert(x, dtype)


def construct_numba_number(dtype: Value, x: Value = 0, imag: Value = None) -> Value:
    """In Numba int, float and complex change only a number's kind, and keep its width where they can."""
    x = present(x)
    if is_weak(dtype) and kind_of(x) == "scalar":
        if (dtype is int and kind(x) in ("i", "u")) or (dtype is float and kind(x) == "f"):
            return x
        narrow = x.dtype == np.float32 and (imag is None or imag.dtype == np.float32)
        if dtype is complex and (narrow or (x.dtype == np.complex64 and imag is None)):
            return construct_number(np.complex64, x, imag)
    return construct_number(dtype, x, imag)


@OnHost
def chosen_case(joined: Value, tags: Value, cases: Value) -> Value:
    """A number whose type depended on the path. Each case is its exact value, or a type if `joined` holds that."""
    case = cases[tags.index(True) + 1 if any(tags) else 0]
    kind = case.type if isinstance(case, np.dtype) else case
    return kind(joined if kind in (complex, np.complex64, np.complex128) else joined.real) if callable(kind) else case


@OnHost
def _conversion_error(value: Value, dtype: Value) -> OverflowError:
    try:
        return OverflowError(f"Python integer {int(value)} out of bounds for {dtype}")
    except (ValueError, OverflowError) as error:
        return error.with_traceback(None)  # type: ignore[return-value]  # inside a try, a NaN has a check of its own


def conversion_error(value: Value, dtype: Value) -> Value:
    return _conversion_error(value, dtype)


def assertion_error(*message: Value) -> Value:
    return AssertionError(*message)


def float_remainder(a: Value, b: Value) -> Value:
    rest = primitive("fmod", a, b)
    return choose(rest == 0, primitive("copysign", 0.0, b), choose((rest < 0) != (b < 0), rest + b, rest))


def float_quotient(a: Value, b: Value) -> Value:
    """Python's and NumPy's algorithm, whose result agrees with the remainder."""
    rest = primitive("fmod", a, b)
    exact = primitive("div", a - rest, b) - choose((rest != 0) & ((rest < 0) != (b < 0)), 1, 0)
    whole = primitive("floor", exact)
    whole = choose(exact - whole > 0.5, whole + 1, whole)
    plain = primitive("div", a, b)
    return choose(b == 0, plain, choose(exact == 0, primitive("copysign", 0.0, plain), whole))


def unrolled_power(x: Value, n: Value) -> Value:
    if n <= 1:
        return x if n == 1 else convert(1, result_type(x))
    half = unrolled_power(x, n // 2)
    square = primitive("mul", half, half)
    return primitive("mul", square, x) if n % 2 else square


def repeated_power(x: Value, n: Value) -> Value:
    if is_constant(n) and n <= 64:
        return unrolled_power(x, int(n))
    result = convert(1, result_type(x))
    while n > 0:
        result = choose(n & 1, primitive("mul", result, x), result)
        x = primitive("mul", x, x)
        n = primitive("shr", n, convert(1, result_type(n)))
    return result


def _exact_power(x: Value, n: Value) -> Value:
    python_numbers()
    result = 1
    while True:
        if n & 1:
            result *= x
        n >>= 1
        if not n:
            return result
        x *= x


def integer_power(x: Value, n: Value) -> Value:
    if follows_numba() and n < 0:
        if x == 0:
            raise ZeroDivisionError("0 cannot be raised to a negative power")
        return choose((x == 1) | (x == -1), choose(n & 1, x, x * x), convert(0, result_type(x)))
    if is_weak(x):
        prefer_constant(n)  # its sign decides the result's type
    if is_weak(x) and is_constant(n) and n < 0:
        return real_power(convert(x, float), convert(n, float))
    if n < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    return _exact_power(x, n) if is_weak(x) else repeated_power(x, n)


def is_finite(x: Value) -> Value:
    return primitive("fabs", x) < math.inf


def real_power(x: Value, y: Value) -> Value:
    strict = is_weak(x) and not follows_numba()
    whole = primitive("floor", y) == y
    if strict and is_constant(x) and is_constant(y) and x < 0 and not whole:
        return complex_power(convert(x, complex), convert(y, complex))
    if strict and (y < 0) & (x == 0) & is_finite(y):
        raise ZeroDivisionError("0.0 cannot be raised to a negative power")
    if strict and (not whole) & (x < 0) & is_finite(x) & is_finite(y):
        raise ValueError("a negative number to a fractional power is complex: write complex(x) ** y")
    if is_constant(y) and whole and -2 <= y <= LARGEST_UNROLLED_POWER:
        result = unrolled_power(x, int(y)) if y >= 0 else unrolled_power(primitive("div", 1.0, x), int(-y))
    elif is_constant(y) and y == 0.5:
        result = primitive("sqrt", x)
        result = choose(x == -math.inf, math.inf, result + 0.0) if strict else result  # where pow differs from sqrt
    else:
        result = primitive("pow", x, y)
    if (
        strict
        and not (is_constant(y) and 0 <= y <= 1)
        and (primitive("fabs", result) == math.inf) & is_finite(x) & is_finite(y)
    ):
        raise OverflowError(34, "Numerical result out of range")
    return result


def complex_power(x: Value, y: Value) -> Value:
    dtype = result_type(x)
    one = convert(1, dtype)
    if is_weak(x) and (x == 0) & ((y.real < 0) | (y.imag != 0)):
        raise ZeroDivisionError("0.0 to a negative or complex power")
    if (y.imag == 0) & (primitive("floor", y.real) == y.real) & (primitive("fabs", y.real) <= 100):
        product = repeated_power(x, convert(primitive("fabs", y.real), int))
        return primitive("div", one, product) if y.real < 0 else product
    if x == 0:
        return convert(choose(y.real > 0, 0j, complex(math.nan, math.nan)), dtype)
    a, b = convert(x, complex), convert(y, complex)
    size, angle = primitive("hypot", a.real, a.imag), primitive("atan2", a.imag, a.real)
    length = primitive("pow", size, b.real) * primitive("exp", -angle * b.imag)
    phase = angle * b.real + b.imag * primitive("log", size)
    return convert(complex(length * primitive("cos", phase), length * primitive("sin", phase)), dtype)


def scalar_power(x: Value, y: Value) -> Value:
    """`x ** y`, both of the result's type."""
    if kind(x) == "c":
        return complex_power(x, y)
    return real_power(x, y) if kind(x) == "f" else integer_power(x, y)


def takes_elements(ufunc: Value, count: Value) -> Value:
    """Whether a call with this many arguments gives one element for each of theirs, in a new array."""
    return ufunc.nin == count and ufunc.nout == 1 and ufunc.signature is None


def is_same_item(a: Value, b: Value) -> Value:
    """Equality within a container. Python first asks whether the two are one object."""
    if has(a, "__is__") and a is b:
        return True
    if a == b:
        return True
    if kind_of(a) == "scalar" and kind_of(b) == "scalar" and not follows_numba() and (a != a) & (b != b):
        raise ValueError(
            "in a container, Python tells NaNs apart by identity, which compiled code cannot: use math.isnan"
        )
    return False


def contains(container: Value, item: Value) -> Value:
    if kind_of(container) == "array":
        return np.any(container == item)
    if kind_of(container) == "range" and kind_of(item) == "scalar" and kind(item) in ("i", "u"):
        steps = (item - container.start) // container.step
        return (item - container.start) % container.step == 0 and 0 <= steps < len(container)
    container = as_text(container) if is_textual(container) else container
    if has(container, "__contains__"):
        return container.__contains__(item)
    for member in container:  # noqa: SIM110
        if is_same_item(member, item):
            return True
    return False


@Static
def equals_text(_: object, x: object, text: str) -> bool:
    """An object such as a dtype may equal its name."""
    return (x == text) is True


def optional_equality(a: Value, b: Value, wanted: Value) -> Value:
    if a is None or b is None:
        return (a is None and b is None) == wanted
    return convert(present(a) == present(b), bool) == wanted


def compare_sequences(operator: Value, a: Value, b: Value) -> Value:
    if operator in ("==", "!=") and len(a) != len(b):
        return operator == "!="
    for k in range(min(len(a), len(b))):
        if not is_same_item(a[k], b[k]):
            if operator in ("==", "!="):
                return operator == "!="
            return bool(a[k] < b[k]) == (operator in ("<", "<="))
    return (len(a) == len(b) and operator in ("==", "<=", ">=")) or (
        len(a) < len(b) if operator in ("<", "<=") else len(a) > len(b)
    )


@OnHost
def joined_texts(*parts: Value) -> str:
    return "".join(parts)


@OnHost
def formatted(value: Value, conversion: int, spec: str | None) -> str:
    converters = {ord("r"): repr, ord("s"): str, ord("a"): ascii}
    return format(converters[conversion](value) if conversion >= 0 else value, spec or "")


@OnHost
def _interpolated(template: str, values: Value) -> str:
    return str(template % values)


def cannot_change(x: Value) -> Value:
    if kind_of(x) == "optional":
        return cannot_change(fields_of(x)[0])
    if kind_of(x) == "tuple":
        return len(tuple(0 for item in x if not cannot_change(item))) == 0
    return is_textual(x) or not (
        kind_of(x) in ("array", "list", "choice") or (is_struct(x) and kind_of(x) != "exception")
    )


def settled(text: Value, source: Value) -> Value:
    """A string stays a mere call until it is needed, unless what it is made from could change before then."""
    return text if cannot_change(source) else as_text(text)


def join_text(*parts: Value) -> Value:
    return joined_texts(*parts)


def format_field(value: Value, conversion: Value, spec: Value) -> Value:
    return settled(formatted(value, conversion, spec), value)


def other_operator(operator: Value, a: Value, b: Value) -> Value:
    """Operators between things that are not both numbers or arrays."""
    left, right = "list" if is_list(a) else kind_of(a), "list" if is_list(b) else kind_of(b)
    if operator == "%" and is_textual(a):
        return settled(_interpolated(a, b), b)
    if operator == "+" and left in ("string", "message") and right in ("string", "message"):
        return joined_texts(a, b)
    if operator in ("==", "!=", "<", "<=", ">", ">=") and left == right and left in ("tuple", "list"):
        return compare_sequences(operator, a, b)
    if operator in ("==", "!="):
        return operator == "!="
    if operator == "+" and left == "list" and right == "list":
        joined = list(a)
        joined.extend(b)
        return joined
    if operator == "*" and (left, right) in (("list", "scalar"), ("scalar", "list")):
        items, times = (a, b) if left == "list" else (b, a)
        repeated = [item for item in items]  # noqa: C416
        repeated *= times
        return repeated
    return reject("cannot apply ", operator, " to ", a, " and ", b)
