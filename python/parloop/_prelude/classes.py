"""Questions about a value's class, and the methods of numbers."""

import builtins
import numbers
from typing import Any

import numpy as np

from .arithmetic import magnitude
from .intrinsics import (
    Static,
    Value,
    attribute,
    class_of,
    convert,
    follows_numba,
    host_value,
    is_constant,
    is_list,
    is_struct,
    is_textual,
    is_weak,
    kind_of,
    present,
    primitive,
    refuse,
    reject,
    result_type,
)
from .operators import is_finite, kind
from .structs import has, struct_is

CONTAINERS = (
    ("array", np.ndarray),
    ("tuple", tuple),
    ("slice", slice),
    ("range", range),
)
NUMPY_FAMILIES = (
    (np.generic, ("b", "u", "i", "f", "c")),
    (np.number, ("u", "i", "f", "c")),
    (np.integer, ("u", "i")),
    (np.signedinteger, ("i",)),
    (np.unsignedinteger, ("u",)),
    (np.inexact, ("f", "c")),
    (np.floating, ("f",)),
    (np.complexfloating, ("c",)),
)
ABSTRACT_FAMILIES = (
    (numbers.Number, ("u", "i", "f", "c")),
    (numbers.Complex, ("u", "i", "f", "c")),
    (numbers.Real, ("u", "i", "f")),
    (numbers.Integral, ("u", "i")),
)
NoneType = type(None)


def builtin_type(value: Value, /) -> Value:
    if kind_of(value) == "none":
        return NoneType
    value = present(value)
    if is_list(value):
        return list
    if is_textual(value):
        return str
    if has(value, "__type__"):
        return value.__type__()
    if is_struct(value):
        return (
            refuse("type() is not supported for ", value)
            if class_of(value).python_class is object
            else class_of(value).python_class
        )
    if kind_of(value) == "scalar" and class_of(value) is None:
        return result_type(value)
    if class_of(value) is not None:
        return class_of(value)
    for name, container in CONTAINERS:
        if kind_of(value) == name:
            return container
    return refuse("type() is not supported for ", value)


def _in_family(letter: Value, wanted: Value, families: Value) -> Value:
    for family, letters in families:
        if wanted is family:
            return letter in letters
    return False


def _number_is(x: Value, wanted: Value) -> Value:
    if kind_of(wanted) != "dtype":
        letter = "i" if is_weak(x) and kind(x) == "b" else kind(x)
        of_numpy = not is_weak(x) and _in_family(letter, wanted, NUMPY_FAMILIES)
        return of_numpy or _in_family(letter, wanted, ABSTRACT_FAMILIES)
    if is_weak(x):
        return wanted is result_type(x) or (wanted is int and kind(x) == "b")
    # NumPy's doubles derive from Python's float and complex.
    return wanted == x.dtype and (not is_weak(wanted) or kind(x) in ("f", "c"))


def builtin_isinstance(value: Value, wanted: Value, /) -> Value:
    if kind_of(wanted) == "tuple":
        return len(wanted) > 0 and (builtin_isinstance(value, wanted[0]) or builtin_isinstance(value, wanted[1:]))
    if kind_of(wanted) in ("scalar", "array", "string", "list", "none"):
        reject("isinstance() takes a class or a tuple of them, not ", wanted)
    if wanted is object:
        return True
    if value is None:
        return wanted is NoneType
    value = present(value)
    if kind_of(value) == "scalar":
        return _number_is(value, wanted) or (class_of(value) is not None and struct_is(value, wanted))
    if is_struct(value):
        return struct_is(value, wanted)
    return wanted is builtin_type(value) or (kind_of(value) == "tuple" and not is_list(value) and wanted is tuple)


def builtin_issubclass(kind: Value, wanted: Value, /) -> Value:
    if kind_of(wanted) == "tuple":
        return len(wanted) > 0 and (builtin_issubclass(kind, wanted[0]) or builtin_issubclass(kind, wanted[1:]))
    if kind_of(kind) == "dtype":
        return builtin_isinstance(convert(0, kind), wanted)
    return kind_of(wanted) == "object" and _derives(kind, wanted)


@Static
def _derives(_: object, kind: type, wanted: type) -> bool:
    return issubclass(kind, wanted)


@Static
def _class_has(_: object, owner: Any, name: str) -> bool:
    """`owner` may also be the name of one of Python's classes of numbers."""
    owner = getattr(builtins, owner) if isinstance(owner, str) else owner
    return hasattr(owner.type if isinstance(owner, np.dtype) else owner, name)


def builtin_hasattr(value: Value, name: Value, /) -> Value:
    """As in Python, also for an attribute that compiled code cannot use. Numba's numbers are all like Python's."""
    if not is_constant(name):
        refuse("hasattr() needs a constant name")
    if value is None:
        return _class_has(NoneType, name)
    value = present(value)
    if has(value, "__has_attribute__"):
        return value.__has_attribute__(name)
    if kind_of(value) == "scalar" and class_of(value) is None and (is_weak(value) or follows_numba()):
        return _class_has("complex" if kind(value) == "c" else "float" if kind(value) == "f" else "int", name)
    if is_struct(value) and not _class_has(builtin_type(value), name):
        refuse("hasattr() cannot tell whether ", value, " has been given that attribute: use isinstance()")
    if kind_of(value) == "dtype":
        refuse("hasattr() is not supported for ", value, ": use isinstance()")
    return _class_has(value if kind_of(value) == "object" else builtin_type(value), name)


def fits_sequence(value: Value, least: Value, exactly: Value) -> Value:
    """For a sequence pattern of `match`."""
    if value is None or kind_of(present(value)) not in ("tuple", "list", "range", "deque", "tuple of any length"):
        return False
    return len(value) == least if exactly else len(value) >= least


def matched_part(value: Value, kind: Value, position: Value) -> Value:
    """For a positional pattern within a class pattern. A builtin class gives the value itself."""
    names = host_value(kind, "__match_args__") if kind_of(kind) == "object" else None
    return value if names is None else attribute(value, names[position])


def scalar_item(x: Value) -> Value:
    if is_weak(x):
        reject("only NumPy's numbers have item(), not ", x)
    if x.dtype == np.uint64:
        return np.asarray(x).item()
    return convert(x, complex if kind(x) == "c" else float if kind(x) == "f" else bool if kind(x) == "b" else int)


def scalar_is_integer(x: Value) -> Value:
    if kind(x) == "c":
        reject(x, " has no method is_integer()")
    return convert((primitive("floor", x) == x) & is_finite(x), bool) if kind(x) == "f" else True


def _bits(x: Value) -> Value:
    if kind(x) in ("f", "c"):
        reject("only integers have bits to count, not ", x)
    return convert(x if kind(x) == "u" else magnitude(convert(x, int)), np.uint64)


def scalar_bit_count(x: Value) -> Value:
    return int(np.bitwise_count(_bits(x)))


def scalar_bit_length(x: Value) -> Value:
    bits = _bits(x)
    for shift in (1, 2, 4, 8, 16, 32):
        bits |= bits >> shift
    return scalar_bit_count(bits)
