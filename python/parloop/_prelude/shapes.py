"""Views and copies of another shape."""

import math
from typing import NamedTuple

import numpy as np

from .creation import as_shape
from .intrinsics import (
    Value,
    check_writable,
    checked_convert,
    checked_index,
    choose,
    element_strides,
    item_at,
    kind_of,
    layout_of,
    peek,
    poke,
    refuse,
    restride,
)


def is_contiguous(a: Value) -> Value:
    if layout_of(a) == "C":
        return True
    dense, expected = True, 1
    for extent, stride in zip(a.shape[::-1], element_strides(a)[::-1]):  # noqa: B905
        dense &= (extent == 1) | (stride == expected)
        expected *= extent
    return dense | (a.size == 0)


def _resolved_shape(size: Value, shape: Value) -> Value:
    unknown, known = 0, 1
    for extent in shape:
        unknown += int(extent < 0)
        known *= choose(extent < 0, 1, int(extent))
    if unknown > 1:
        raise ValueError("can only specify one unknown dimension")
    if (known == 0 or size % known != 0) if unknown else known != size:
        raise ValueError(f"cannot reshape array of size {size} into shape {shape}")
    return tuple(choose(extent < 0, size // max(known, 1), int(extent)) for extent in shape)


def _dense_strides(shape: Value) -> Value:
    return tuple(math.prod(shape[k + 1 :]) for k in range(len(shape)))


def _view_strides(a: Value, shape: Value) -> Value:
    """Whether `a` can take this shape without a copy, and the strides that it then has."""
    old_strides, old_steps, steps = element_strides(a), _dense_strides(a.shape), _dense_strides(shape)
    possible, below, below_stride = True, 0, 0
    for k in range(a.ndim - 1, -1, -1):
        if a.shape[k] != 1:  # two axes that do not run on in memory must stay apart
            apart = False
            for step in steps:
                apart |= step == old_steps[k]
            possible &= apart | (below == 0) | (old_strides[k] == below * below_stride)
            below, below_stride = a.shape[k], old_strides[k]

    def stride(step: Value) -> Value:
        found = 0
        for k in range(a.ndim - 1, -1, -1):
            if (a.shape[k] != 1) & (step >= old_steps[k]):
                found = old_strides[k] * (step // max(old_steps[k], 1))
        return found

    return possible | (a.size == 0), tuple(stride(step) for step in steps)


def array_reshape(a: Value, *shape: Value) -> Value:
    a = np.asarray(a)
    shape = _resolved_shape(a.size, as_shape(shape[0]) if len(shape) == 1 else shape)
    if layout_of(a) == "C":
        return restride(a, a.dtype, shape, None, 0)
    possible, strides = _view_strides(a, shape)
    return restride(a, a.dtype, shape, strides, 0) if possible else restride(a.copy(), a.dtype, shape, None, 0)


def np_reshape(a: Value, shape: Value) -> Value:
    return array_reshape(a, shape)


def with_shape(a: Value, shape: Value) -> Value:
    """`a.shape = shape`, for the name that is assigned through."""
    shape = _resolved_shape(a.size, as_shape(shape))
    if layout_of(a) != "C" and not _view_strides(a, shape)[0]:
        raise AttributeError("Incompatible shape for in-place modification. Use `.reshape()` to make a copy.")
    return array_reshape(a, shape)


def np_ravel(a: Value) -> Value:
    a = np.asarray(a)
    if a.ndim == 1 and layout_of(a) == "C":
        return a
    return restride(a if is_contiguous(a) else a.copy(), a.dtype, (a.size,), None, 0)


def array_flatten(a: Value) -> Value:
    return np_ravel(np.asarray(a).copy())


array_ravel = np_ravel


def unravel(position: Value, shape: Value) -> Value:
    return item_at(np.ndindex(shape), position)


class Flat(NamedTuple):
    array: Value

    def _locate(self, k: Value) -> Value:
        a = self.array
        return (np_ravel(a), (k,)) if layout_of(a) == "C" else (a, unravel(k, a.shape))

    def __len__(self) -> int:
        return int(self.array.size)

    def __item__(self, k: Value) -> Value:
        return peek(*self._locate(k))

    def __getitem__(self, k: Value) -> Value:
        if kind_of(k) != "scalar":
            return np_ravel(self.array)[k].copy()
        return self.__item__(checked_index(k, self.array.size, 0))

    def __setitem__(self, k: Value, value: Value) -> None:
        if kind_of(k) != "scalar":
            refuse(".flat can be assigned one element at a time: use reshape(-1) for slices")
        check_writable(self.array)
        poke(*self._locate(checked_index(k, self.array.size, 0)), checked_convert(value, self.array.dtype))


def get_array_flat(a: Value) -> Value:
    return Flat(np.asarray(a))


def get_array_ndim(_: Value) -> Value:
    """Of a NumPy scalar; arrays have their own."""
    return 0


def get_array_shape(_: Value) -> Value:
    return ()


def get_array_size(_: Value) -> Value:
    return 1
