"""The type objects of values and dtypes."""

from typing import Any

import numpy as np

from .._typing.signatures import NUMBERS, Array, DictType, List, Tuple, Type, UniTuple, as_type, none, string


def from_dtype(dtype: Any) -> Type:
    return as_type(np.dtype(dtype))


def as_dtype(kind: Any) -> np.dtype[Any]:
    found = as_type(kind)
    if found not in NUMBERS.values():
        raise TypeError(f"{found} is not a type of numbers")
    dtype: np.dtype[Any] = found.dtype
    return dtype


def typeof(value: Any) -> Type:
    if isinstance(value, np.ndarray) and value.dtype.kind in "mMVSU":
        return Type(f"array of {value.dtype}")
    if isinstance(value, np.ndarray):
        layout = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "A"
        return Array(value.dtype, value.ndim, layout, readonly=not value.flags.writeable)
    if isinstance(value, str):
        return string
    if isinstance(value, int | float | complex | np.generic):
        return from_dtype(np.asarray(value).dtype)
    if isinstance(value, tuple):
        items = [typeof(item) for item in value]
        return UniTuple(items[0], len(items)) if len(set(items)) == 1 else Tuple(items)
    if isinstance(value, list) and (value or getattr(value, "item_type", None)):
        return List(getattr(value, "item_type", None) or typeof(value[0]))
    if isinstance(value, dict) and value:
        return DictType(*map(typeof, next(iter(value.items()))))
    if value is None:
        return none
    if hasattr(value, "py_func"):
        return Type("function")
    raise ValueError(f"cannot tell the type of {'an empty list' if value == [] else type(value).__name__}")
