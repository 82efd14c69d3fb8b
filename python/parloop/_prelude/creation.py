"""Making arrays."""

import numpy as np

from .intrinsics import (
    Value,
    allocate,
    checked_convert,
    convert,
    elementwise,
    item_at,
    kind_of,
    layout_of,
    peek,
    poke,
    present,
    refuse,
    reject,
    result_type,
    sample_item,
    tabulate,
)
from .operators import as_dtype


def as_shape(shape: Value) -> Value:
    return (shape,) if kind_of(present(shape)) == "scalar" else tuple(shape)


def _new(shape: Value, dtype: Value, zeroed: Value, order: Value) -> Value:
    if order not in ("C", "F"):
        refuse("order must be 'C' or 'F'")
    if order == "F":
        return allocate(as_shape(shape)[::-1], as_dtype(dtype), zeroed).T
    return allocate(as_shape(shape), as_dtype(dtype), zeroed)


def np_empty(shape: Value, dtype: Value = None, order: Value = "C") -> Value:
    return _new(shape, dtype, False, order)


def np_zeros(shape: Value, dtype: Value = None, order: Value = "C") -> Value:
    return _new(shape, dtype, True, order)


def np_full(shape: Value, fill_value: Value, dtype: Value = None, order: Value = "C") -> Value:
    if kind_of(fill_value) != "scalar":
        array = _new(shape, np.asarray(fill_value).dtype if dtype is None else dtype, False, order)
        array[...] = fill_value
        return array
    dtype = result_type(fill_value).type if dtype is None else as_dtype(dtype)
    value = dtype(fill_value) if result_type(fill_value).kind == "i" else convert(fill_value, dtype)
    if order == "F":
        return tabulate(as_shape(shape)[::-1], lambda _: value).T
    return tabulate(as_shape(shape), lambda _: value)


def np_ones(shape: Value, dtype: Value = None, order: Value = "C") -> Value:
    return np_full(shape, 1, as_dtype(dtype), order)


def _like(a: Value, dtype: Value, shape: Value) -> Value:
    a = np.asarray(a)
    order = "F" if layout_of(a) in ("F", "columns") and shape is None else "C"
    return a.shape if shape is None else shape, a.dtype if dtype is None else dtype, order


def np_empty_like(prototype: Value, dtype: Value = None, *, shape: Value = None) -> Value:
    return np_empty(*_like(prototype, dtype, shape))


def np_zeros_like(a: Value, dtype: Value = None, *, shape: Value = None) -> Value:
    return np_zeros(*_like(a, dtype, shape))


def np_ones_like(a: Value, dtype: Value = None, *, shape: Value = None) -> Value:
    return np_ones(*_like(a, dtype, shape))


def np_full_like(a: Value, fill_value: Value, dtype: Value = None, *, shape: Value = None) -> Value:
    shape, dtype, order = _like(a, dtype, shape)
    return np_full(shape, fill_value, dtype, order)


def _nested_dtype(x: Value) -> Value:
    """None for a sequence that holds nothing."""
    if kind_of(x) in ("scalar", "array"):
        return result_type(x).type
    if kind_of(x) == "range":
        return np.int64
    if kind_of(x) == "list":
        return None if sample_item(x) is None else _nested_dtype(sample_item(x))
    if kind_of(x) != "tuple":
        reject("cannot make an array of ", x)
    dtypes = tuple(_nested_dtype(item) for item in x if _nested_dtype(item) is not None)
    return result_type(*dtypes) if len(dtypes) else None


def _nested_shape(x: Value) -> Value:
    if kind_of(x) in ("scalar", "array"):
        return () if kind_of(x) == "scalar" else x.shape
    if kind_of(x) == "list" and sample_item(x) is not None:
        inner = _nested_shape(sample_item(x)) if kind_of(sample_item(x)) != "list" else _nested_shape(x[0])
        return (len(x), *(_nested_shape(x[0]) if len(x) else inner))
    return (len(x), *(_nested_shape(x[0]) if kind_of(x) == "tuple" and len(x) else ()))


def _fill_from(array: Value, index: Value, x: Value) -> None:
    if (kind_of(x) == "scalar") != (len(index) == array.ndim) and kind_of(x) != "array":
        reject("the items have different numbers of dimensions, so they do not form an array")
    if kind_of(x) == "scalar":
        poke(array, index, checked_convert(x, array.dtype))
    elif (x.shape != array.shape[len(index) :]) if kind_of(x) == "array" else len(x) != array.shape[len(index)]:
        raise ValueError("setting an array element with a sequence. The requested array has an inhomogeneous shape")
    elif kind_of(x) == "array":
        array[index] = x
    else:
        for k in range(len(x)):
            _fill_from(array, (*index, k), item_at(x, k))


def np_array(object: Value, dtype: Value = None, *, copy: Value = True) -> Value:
    x = present(object)
    if kind_of(x) == "array":
        return array_astype(x, x.dtype if dtype is None else dtype) if copy else np_asarray(x, dtype)
    array = allocate(_nested_shape(x), as_dtype(_nested_dtype(x) if dtype is None else dtype), False)
    _fill_from(array, (), x)
    return array


def np_asarray(a: Value, dtype: Value = None) -> Value:
    a = present(a)
    if kind_of(a) == "array" and (dtype is None or a.dtype == as_dtype(dtype)):
        return a
    return np_array(a, dtype)


def array_astype(a: Value, dtype: Value, *, copy: Value = True) -> Value:
    dtype = as_dtype(dtype)
    if kind_of(a) == "scalar":
        return convert(a, dtype)
    if not copy and a.dtype == dtype:
        return a
    if a.ndim == 0:
        return tabulate((), lambda _: convert(a[()], dtype))
    return elementwise(lambda x: convert(x, dtype), a)


def array_copy(a: Value, order: Value = "C") -> Value:
    if kind_of(a) == "scalar":
        return a
    if order != "C":
        return array_copy(a.T).T if order == "F" else array_astype(a, a.dtype)
    return tabulate(a.shape, lambda index: peek(a, index))


def np_copy(a: Value, order: Value = "K") -> Value:
    return array_copy(np.asarray(a), order)


def array_fill(a: Value, value: Value) -> None:
    a[...] = value
