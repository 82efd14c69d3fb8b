"""Questions about dtypes, and the bytes behind an array."""

from typing import NamedTuple

import numpy as np

from .creation import wrapper_of
from .intrinsics import (
    OnHost,
    Value,
    allocate,
    as_python_int,
    bitcast,
    convert,
    element_strides,
    follows_numba,
    foreign,
    kind_of,
    prelude,
    refuse,
    restride,
    result_type,
)
from .operators import as_dtype, kind


class FloatInfo(NamedTuple):
    bits: Value
    eps: Value
    epsneg: Value
    max: Value
    min: Value
    tiny: Value
    smallest_normal: Value
    smallest_subnormal: Value
    resolution: Value
    precision: Value
    nmant: Value
    nexp: Value
    maxexp: Value
    minexp: Value


class IntegerInfo(NamedTuple):
    bits: Value
    min: Value
    max: Value


SINGLE = FloatInfo(*(getattr(np.finfo(np.float32), name) for name in FloatInfo._fields))
DOUBLE = FloatInfo(*(getattr(np.finfo(np.float64), name) for name in FloatInfo._fields))


def _dtype_of(x: Value) -> Value:
    return result_type(x).type if kind_of(x) in ("scalar", "array") else as_dtype(x)


def real_dtype(dtype: Value) -> Value:
    return dtype if dtype.kind != "c" else np.float32 if dtype.itemsize == 8 else np.float64


def np_finfo(dtype: Value) -> Value:
    dtype = real_dtype(_dtype_of(dtype))
    if dtype.kind != "f":
        raise ValueError(f"data type {dtype.name} not inexact")
    return SINGLE if dtype.itemsize == 4 else DOUBLE


def np_iinfo(int_type: Value) -> Value:
    dtype = _dtype_of(int_type)
    if dtype.kind not in ("i", "u"):
        raise ValueError(f"Invalid integer data type '{dtype.kind}'.")
    bits = 8 * dtype.itemsize
    if dtype.kind == "u":
        return IntegerInfo(bits, 0, _python_number(~np.uint64(0)) if bits == 64 else (1 << bits) - 1)
    return IntegerInfo(bits, -1 << (bits - 1), ~(-1 << (bits - 1)))


def np_dtype(dtype: Value) -> Value:
    return as_dtype(dtype) if wrapper_of(dtype) is None else wrapper_of(dtype).exotic


def np_result_type(*values: Value) -> Value:
    return result_type(*(x if kind_of(x) in ("scalar", "array") else as_dtype(x) for x in values)).type


def np_promote_types(type1: Value, type2: Value) -> Value:
    return result_type(as_dtype(type1), as_dtype(type2))


def np_issubdtype(arg1: Value, arg2: Value) -> Value:
    dtype = as_dtype(arg1)
    for family, kinds in (
        (np.floating, ("f",)),
        (np.integer, ("i", "u")),
        (np.signedinteger, ("i",)),
        (np.unsignedinteger, ("u",)),
        (np.complexfloating, ("c",)),
        (np.inexact, ("f", "c")),
        (np.number, ("i", "u", "f", "c")),
        (np.generic, ("b", "i", "u", "f", "c")),
    ):
        if kind_of(arg2) == "object" and arg2 is family:
            return dtype.kind in kinds
    return dtype == as_dtype(arg2)


def get_array_itemsize(a: Value) -> Value:
    return a.dtype.itemsize


def get_array_nbytes(a: Value) -> Value:
    return a.size * a.dtype.itemsize


def get_array_strides(a: Value) -> Value:
    return () if kind_of(a) == "scalar" else tuple(stride * a.dtype.itemsize for stride in element_strides(a))


def _python_number(x: Value) -> Value:
    if x.dtype == np.uint64:
        return x if follows_numba() else as_python_int(x, True)
    return convert(x, bool if kind(x) == "b" else float if kind(x) == "f" else complex if kind(x) == "c" else int)


def array_item(a: Value, *args: Value) -> Value:
    a = np.asarray(a)
    index = args[0] if len(args) == 1 and kind_of(args[0]) == "tuple" else args
    if len(index) == 0 and a.size != 1:
        raise ValueError("can only convert an array of size 1 to a Python scalar")
    if len(index) > 1 and len(index) != a.ndim:
        raise ValueError("incorrect number of indices for array")
    return _python_number(a.flat[index[0]] if len(index) == 1 else a[index if len(index) else (0,) * a.ndim])


def array_tolist(a: Value) -> Value:
    return array_item(a) if a.ndim == 0 else [array_tolist(item) for item in a]


@OnHost
def _test_alignment(a: Value, aligned: Value) -> None:
    aligned[()] = a.flags.aligned


def _view_of_other_size(a: Value, dtype: Value) -> Value:
    old, new = a.dtype.itemsize, dtype.itemsize
    if a.ndim == 0:
        raise ValueError("Changing the dtype of a 0d array is only supported if the itemsize is unchanged")
    strides = element_strides(a)
    if strides[-1] != 1 and a.shape[-1] != 1 and a.size != 0:
        raise ValueError("To change to a dtype of a different size, the last axis must be contiguous")
    if a.shape[-1] * old % new:
        raise ValueError("When changing to a larger dtype, its size must divide the size in bytes of the last axis")
    for k in range(a.ndim - 1):
        if a.shape[k] > 1 and strides[k] * old % new:
            raise ValueError("the rows of this view would not be whole items apart: copy the array first")
    outer = tuple(stride * old // new for stride in strides[:-1])
    return restride(a, dtype, (*a.shape[:-1], a.shape[-1] * old // new), (*outer, 1), 0)


def array_view(a: Value, dtype: Value = None) -> Value:
    if wrapper_of(dtype) is not None:
        return prelude.viewed_as(wrapper_of(dtype), a)
    dtype = a.dtype if dtype is None else as_dtype(dtype)
    if kind_of(a) == "scalar":
        return bitcast(a, dtype)
    if dtype == a.dtype:
        return a[...]
    if dtype.kind == "b" and a.dtype.itemsize != 1:
        refuse("only an array of single bytes can be viewed as bool: use astype()")
    same_size = dtype.itemsize == a.dtype.itemsize
    view = restride(a, dtype, a.shape, element_strides(a), 0) if same_size else _view_of_other_size(a, dtype)
    if real_dtype(dtype).itemsize > real_dtype(a.dtype).itemsize:  # only the host knows the address
        aligned = allocate((), np.bool_, True)
        foreign(_test_alignment, view, aligned)
        if not aligned[()]:
            raise ValueError("this view would not be aligned: copy the array first")
    return view
