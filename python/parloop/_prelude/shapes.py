"""Views and copies of another shape."""

import math
from typing import NamedTuple

import numpy as np

from .._runtime.threads import prange
from .axes import as_tuple, checked_axis, other_axes, replaced, with_axes, with_axis
from .creation import as_shape, contiguous, is_contiguous
from .intrinsics import (
    Value,
    allow_overlap,
    broadcast_shapes,
    check_writable,
    checked_convert,
    checked_index,
    choose,
    element_strides,
    is_constant,
    item_at,
    kind_of,
    layout_of,
    peek,
    permute,
    poke,
    read_only,
    refuse,
    restride,
    tabulate,
)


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


def _is_fortran(order: Value) -> Value:
    if order not in ("C", "F"):
        refuse("order must be the constant 'C' or 'F'")
    return order == "F"


def array_reshape(a: Value, *shape: Value, order: Value = "C") -> Value:
    a = np.asarray(a)
    shape = _resolved_shape(a.size, as_shape(shape[0]) if len(shape) == 1 else shape)
    if _is_fortran(order):
        return array_reshape(a.T, shape[::-1]).T
    if layout_of(a) == "C":
        return restride(a, a.dtype, shape, None, 0)
    possible, strides = _view_strides(a, shape)
    return restride(a, a.dtype, shape, strides, 0) if possible else restride(a.copy(), a.dtype, shape, None, 0)


def np_reshape(a: Value, shape: Value, order: Value = "C") -> Value:
    return array_reshape(a, shape, order=order)


def with_shape(a: Value, shape: Value) -> Value:
    """`a.shape = shape`, for the name that is assigned through."""
    shape = _resolved_shape(a.size, as_shape(shape))
    if layout_of(a) != "C" and not _view_strides(a, shape)[0]:
        raise AttributeError("Incompatible shape for in-place modification. Use `.reshape()` to make a copy.")
    return array_reshape(a, shape)


def np_ravel(a: Value, order: Value = "C") -> Value:
    a = contiguous(np.asarray(a).T if _is_fortran(order) else np.asarray(a))
    return a if a.ndim == 1 else restride(a, a.dtype, (a.size,), None, 0)


def array_flatten(a: Value, order: Value = "C") -> Value:
    return np_ravel(np.asarray(a).copy(order), order)


def _permuted(a: Value, axes: Value) -> Value:
    """For distinct axes from 0, which need not be constants."""
    if all(is_constant(k) for k in axes):
        return permute(a, axes)
    strides = element_strides(a)
    return restride(a, a.dtype, tuple(a.shape[k] for k in axes), tuple(strides[k] for k in axes), 0)


def _distinct_axes(axes: Value, ndim: Value) -> Value:
    axes = tuple(checked_axis(k, ndim) for k in as_tuple(axes))
    for k in range(len(axes)):
        if axes[k] in axes[:k]:
            raise ValueError("repeated axis")
    return axes


def np_transpose(a: Value, axes: Value = None) -> Value:
    if kind_of(a) == "scalar":
        return a
    a = np.asarray(a)
    if axes is None:
        return a.T
    if len(as_tuple(axes)) != a.ndim:
        raise ValueError("axes don't match array")
    return _permuted(a, _distinct_axes(axes, a.ndim))


def array_transpose(a: Value, *axes: Value) -> Value:
    return np_transpose(a, None if len(axes) == 0 else axes[0] if len(axes) == 1 else axes)


def np_swapaxes(a: Value, axis1: Value, axis2: Value) -> Value:
    a = np.asarray(a)
    i, j = checked_axis(axis1, a.ndim), checked_axis(axis2, a.ndim)
    return _permuted(a, tuple(j if k == i else i if k == j else k for k in range(a.ndim)))


def np_matrix_transpose(x: Value) -> Value:
    if np.asarray(x).ndim < 2:
        raise ValueError("matrix transpose with ndim < 2 is undefined")
    return np_swapaxes(x, -1, -2)


def np_moveaxis(a: Value, source: Value, destination: Value) -> Value:
    a = np.asarray(a)
    moved, places = _distinct_axes(source, a.ndim), _distinct_axes(destination, a.ndim)
    if len(moved) != len(places):
        raise ValueError("`source` and `destination` arguments must have the same number of elements")

    def origin(place: Value) -> Value:
        for k in range(len(places)):
            if places[k] == place:
                return moved[k]
        axis = place - sum(int(other < place) for other in places)  # its rank among the axes that stay
        for k in range(a.ndim):
            axis += int(k <= axis and k in moved)
        return axis

    return _permuted(a, tuple(origin(place) for place in range(a.ndim)))


def np_expand_dims(a: Value, axis: Value) -> Value:
    a = np.asarray(a)
    ndim = a.ndim + len(as_tuple(axis))
    return with_axes(axis, ndim, lambda new: a[(*(None if k in new else slice(None) for k in range(ndim)), ...)])


def np_squeeze(a: Value, axis: Value = None) -> Value:
    a = np.asarray(a)
    if axis is None:
        if not all(is_constant(extent) for extent in a.shape):
            refuse("the number of dimensions must be known at compile time: give squeeze an axis")
        return np_squeeze(a, tuple(k for k in range(a.ndim) if a.shape[k] == 1))

    def without(axes: Value) -> Value:
        for k in axes:
            if a.shape[k] != 1:
                raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
        return permute(a, other_axes(axes, a.ndim))

    return with_axes(axis, a.ndim, without)


def _each_or_only(arrays: Value, function: Value) -> Value:
    results = tuple(function(np.asarray(a)) for a in arrays)
    return results[0] if len(results) == 1 else results


def np_atleast_1d(*arys: Value) -> Value:
    return _each_or_only(arys, lambda a: a[None] if a.ndim == 0 else a)


def np_atleast_2d(*arys: Value) -> Value:
    return _each_or_only(arys, lambda a: a[(None,) * (2 - a.ndim)] if a.ndim < 2 else a)


def np_atleast_3d(*arys: Value) -> Value:
    return _each_or_only(arys, lambda a: np_atleast_2d(a)[..., None] if a.ndim < 3 else a)


def np_flip(m: Value, axis: Value = None) -> Value:
    m = np.asarray(m)
    axes = tuple(range(m.ndim)) if axis is None else _distinct_axes(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if k in axes else 1) for k in range(m.ndim))]


def np_flipud(m: Value) -> Value:
    if np.asarray(m).ndim < 1:
        raise ValueError("Input must be >= 1-d.")
    return np_flip(m, 0)


def np_fliplr(m: Value) -> Value:
    if np.asarray(m).ndim < 2:
        raise ValueError("Input must be >= 2-d.")
    return np_flip(m, 1)


def np_rot90(m: Value, k: Value = 1, axes: Value = (0, 1)) -> Value:
    m = np.asarray(m)
    first, second = _distinct_axes(axes, m.ndim)
    if k % 2 == 0:
        return m if k % 4 == 0 else np_flip(m, axes)
    return np_swapaxes(np_flip(m, second if k % 4 == 1 else first), first, second)


def np_broadcast_shapes(*args: Value) -> Value:
    return broadcast_shapes(*(as_shape(shape) for shape in args))


def np_broadcast_to(array: Value, shape: Value) -> Value:
    a, shape = np.asarray(array), as_shape(shape)
    new = len(shape) - a.ndim
    if new < 0:
        raise ValueError("input operand has more dimensions than allowed by the axis remapping")
    for k in range(a.ndim):
        if (a.shape[k] != 1) & (a.shape[k] != shape[new + k]):
            raise ValueError(f"an array of shape {a.shape} could not be broadcast to {shape}")
    strides = tuple(choose(a.shape[k] == 1, 0, element_strides(a)[k]) for k in range(a.ndim))
    return read_only(restride(a, a.dtype, shape, (0,) * new + strides, 0))


def np_broadcast_arrays(*args: Value) -> Value:
    shape = broadcast_shapes(*(np_shape(a) for a in args))
    return tuple(np_broadcast_to(a, shape) for a in args)


def _reach(shape: Value, strides: Value) -> Value:
    """The lowest and highest offsets of an array's elements, as floats, which cannot wrap."""
    spans = tuple(float(shape[k] - 1) * strides[k] for k in range(len(shape)))
    return sum(min(span, 0.0) for span in spans), sum(max(span, 0.0) for span in spans)


def tricks_as_strided(x: Value, shape: Value = None, strides: Value = None, *, writeable: Value = True) -> Value:
    """Unlike NumPy's, this checks that the view stays between the first and last bytes of `x`."""
    a = np.asarray(x)
    extents = a.shape if shape is None else tuple(int(extent) for extent in as_shape(shape))
    if strides is None:
        steps = element_strides(a) if len(extents) == a.ndim else _dense_strides(extents)
        if len(extents) != a.ndim and not is_contiguous(a):
            raise ValueError("mismatch in length of strides and shape")
        steps = _dense_strides(extents) if is_contiguous(a) else steps
    else:
        if any(int(stride) % a.dtype.itemsize != 0 for stride in strides):
            raise ValueError("as_strided needs strides that are multiples of the item size in compiled code")
        steps = tuple(int(stride) // a.dtype.itemsize for stride in strides)
    if len(steps) != len(extents):
        raise ValueError("mismatch in length of strides and shape")
    (low, high), (first, last) = _reach(extents, steps), _reach(a.shape, element_strides(a))
    if 0 not in extents and (a.size == 0 or low < first or high > last):
        raise ValueError("as_strided would reach outside the array's memory")
    if not writeable:
        return read_only(restride(a, a.dtype, extents, steps, 0))
    allow_overlap()
    return restride(a, a.dtype, extents, steps, 0)


def _windows(a: Value, width: Value, k: Value) -> Value:
    if not 0 <= width <= a.shape[k]:
        raise ValueError("window shape cannot be negative or larger than input array shape")
    shape, strides = replaced(a.shape, k, a.shape[k] - int(width) + 1), element_strides(a)
    return restride(a, a.dtype, (*shape, width), (*strides, strides[k]), 0)


def tricks_sliding_window_view(x: Value, window_shape: Value, axis: Value = None) -> Value:
    a, widths = np.asarray(x), as_shape(window_shape)
    ndim = a.ndim
    axes = tuple(range(ndim)) if axis is None else as_tuple(axis)
    if len(axes) != len(widths):
        raise ValueError("window_shape must have one length for each axis")
    for k in range(len(axes)):
        a = with_axis(axes[k], ndim, lambda along: _windows(a, widths[k], along))  # noqa: B023
    return read_only(a)


def np_shape(a: Value) -> Value:
    return () if kind_of(a) == "scalar" else np.asarray(a).shape


def np_ndim(a: Value) -> Value:
    return len(np_shape(a))


def np_size(a: Value, axis: Value = None) -> Value:
    shape = np_shape(a)
    return math.prod(shape) if axis is None else shape[checked_axis(axis, len(shape))]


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
        check_writable(self.array)
        if kind_of(k) == "scalar":
            poke(*self._locate(checked_index(k, self.array.size, 0)), checked_convert(value, self.array.dtype))
            return
        everywhere = tabulate((self.array.size,), lambda at: np.int64(at[0]))
        positions, values = np_ravel(everywhere[k]), np_ravel(np.array(value, self.array.dtype))
        count = positions.size if values.size else 0
        for n in prange(count) if kind_of(k) == "slice" else range(count):  # the values repeat if they are too few
            poke(*self._locate(peek(positions, (n,))), peek(values, (n % values.size,)))


class Numbered(NamedTuple):
    array: Value

    def __len__(self) -> int:
        return int(self.array.size)

    def __item__(self, k: Value) -> Value:
        index = unravel(k, self.array.shape)
        return index, peek(self.array, index)


def np_ndenumerate(arr: Value) -> Value:
    return Numbered(np.asarray(arr))


class Flags(NamedTuple):
    c_contiguous: Value
    f_contiguous: Value
    contiguous: Value


def get_array_flags(a: Value) -> Value:
    a = np.asarray(a)
    return Flags(is_contiguous(a), is_contiguous(a.T), is_contiguous(a))


def get_array_flat(a: Value) -> Value:
    return Flat(np.asarray(a))


def get_array_ndim(_: Value) -> Value:
    """Of a NumPy scalar; arrays have their own."""
    return 0


def get_array_shape(_: Value) -> Value:
    return ()


def get_array_size(_: Value) -> Value:
    return 1


def get_array_T(x: Value) -> Value:
    return x


array_ravel, array_swapaxes, array_squeeze, get_array_mT = np_ravel, np_swapaxes, np_squeeze, np_matrix_transpose
