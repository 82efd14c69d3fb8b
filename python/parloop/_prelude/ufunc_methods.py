"""The methods of ufuncs, such as np.add.outer. Python calls `ufunc_<method>` with the ufunc, to get what to compile."""

import math

import numpy as np

from .axes import as_tuple, other_axes, replaced, with_axes
from .intrinsics import (
    Value,
    allocate,
    broadcast_shapes,
    check_writable,
    checked_index,
    convert,
    is_constant,
    kind_of,
    peek,
    permute,
    poke,
    refuse,
    reject,
    tabulate,
)
from .operators import as_dtype, kind
from .releases import OUTER_KEEPS_NUMBERS_WEAK
from .ufunc_rules import Function, deliver, named, operand, stretched_peek, strong


def ufunc_outer(ufunc: Value) -> Function:
    def outer(a: Value, b: Value, /, *, out: Value = None, dtype: Value = None) -> Value:
        x, y = (operand(a), operand(b)) if OUTER_KEEPS_NUMBERS_WEAK else (np.asarray(a), np.asarray(b))
        x = x if kind_of(x) == "scalar" else x[(...,) + (None,) * np.ndim(y)]
        return ufunc(x, y, out) if dtype is None else ufunc(x, y, out, dtype=dtype)

    return named(f"{ufunc.__name__}.outer", outer)


def _with_axis_last(a: Value, axis: Value) -> Value:
    if kind_of(axis) != "scalar" or not is_constant(axis):
        refuse("the axis must be one constant integer here")
    if not -a.ndim <= axis < a.ndim:
        raise np.exceptions.AxisError(axis, a.ndim)
    return permute(a, tuple(k for k in range(a.ndim) if k != axis % a.ndim) + (axis % a.ndim,))


def _with_axes_merged(a: Value, axes: Value) -> Value:
    """With one last axis for all of these."""
    if len(axes) == 1:
        return _with_axis_last(a, axes[0])

    def merged(given: Value) -> Value:
        moved, kept = permute(a, other_axes(given, a.ndim) + given), a.ndim - len(given)
        return moved.reshape((*moved.shape[:kept], math.prod(moved.shape[kept:])))

    return with_axes(axes, a.ndim, merged)


def _running_type(ufunc: Value, a: Value, dtype: Value) -> Value:
    if dtype is not None:
        return as_dtype(dtype)
    if (ufunc is np.add or ufunc is np.multiply) and kind(a) in ("b", "i", "u"):
        return np.uint64 if kind(a) == "u" else np.int64
    return ufunc(convert(1, a.dtype), convert(1, a.dtype)).dtype


def _in_order(ufunc: Value, rows: Value, dtype: Value, initial: Value, identity: Value) -> Value:
    length = rows.shape[-1]
    if length == 0 and initial is None and identity is None:
        raise ValueError("zero-size array to a reduction operation which has no identity")

    def reduce_row(index: Value) -> Value:
        if initial is not None:
            total, first = convert(initial, dtype), 0
        elif identity is not None:
            total, first = convert(identity, dtype), 0
        else:
            total, first = convert(peek(rows, (*index, 0)), dtype), 1
        for k in range(first, length):
            total = convert(ufunc(total, convert(peek(rows, (*index, k)), dtype)), dtype)
        return total

    return tabulate(rows.shape[:-1], reduce_row) if rows.ndim > 1 else reduce_row(())


def ufunc_reduce(ufunc: Value) -> Function:
    identity = ufunc.identity
    is_reorderable = identity is not None or ufunc in (np.minimum, np.maximum, np.fmin, np.fmax)

    def reduce(
        array: Value,
        axis: Value = 0,
        dtype: Value = None,
        out: Value = None,
        keepdims: Value = False,
        initial: Value = None,
    ) -> Value:
        a = np.asarray(array)
        if initial is None and (ufunc is np.add or ufunc is np.multiply):
            return (np.sum if ufunc is np.add else np.prod)(a, axis, dtype, out, keepdims)
        if dtype is None and (ufunc is np.minimum or ufunc is np.maximum):
            return (np.min if ufunc is np.minimum else np.max)(a, axis, out, keepdims, initial)
        if initial is None and (ufunc is np.logical_and or ufunc is np.logical_or):
            return (np.all if ufunc is np.logical_and else np.any)(a, axis, out, keepdims)
        if (a.ndim if axis is None else len(as_tuple(axis))) > 1 and not is_reorderable:
            raise ValueError("this reduction operation is not reorderable, so at most one axis may be specified")
        axes = tuple(range(a.ndim)) if axis is None or (a.ndim == 0 and axis in (0, -1)) else as_tuple(axis)
        rows = _with_axes_merged(a, axes)
        result = _in_order(ufunc, rows, _running_type(ufunc, a, dtype), initial, identity)
        if keepdims:
            kept = tuple(1 if k in axes or k - a.ndim in axes else a.shape[k] for k in range(a.ndim))
            result = np.asarray(result).reshape(kept)[()]
        return deliver(result, out)

    return named(f"{ufunc.__name__}.reduce", reduce)


def ufunc_accumulate(ufunc: Value) -> Function:
    def accumulate(array: Value, axis: Value = 0, dtype: Value = None, out: Value = None) -> Value:
        a = np.asarray(array)
        running = _running_type(ufunc, a, dtype)
        result = allocate(a.shape, running, False)
        source, target = _with_axis_last(a, axis), _with_axis_last(result, axis)
        for index in np.ndindex(source.shape[:-1]):
            total = convert(0, running)
            for k in range(source.shape[-1]):
                value = convert(peek(source, (*index, k)), running)
                total = convert(ufunc(total, value), running) if k else value
                poke(target, (*index, k), total)
        return deliver(result, out)

    return named(f"{ufunc.__name__}.accumulate", accumulate)


def ufunc_reduceat(ufunc: Value) -> Function:
    def reduceat(array: Value, indices: Value, axis: Value = 0, dtype: Value = None, out: Value = None) -> Value:
        a, starts = np.asarray(array), np.asarray(indices)
        if starts.ndim != 1 or kind(starts) not in ("i", "u"):
            reject("reduceat takes a vector of integers, not ", starts)
        rows, running = _with_axis_last(a, axis), _running_type(ufunc, a, dtype)
        for start in starts:
            if not 0 <= start < rows.shape[-1]:
                raise IndexError(f"index {start} out-of-bounds in reduceat [0, {rows.shape[-1]})")

        def segment(index: Value) -> Value:
            k, row = index[axis], index[: axis % a.ndim] + index[axis % a.ndim + 1 :]
            total = convert(peek(rows, (*row, starts[k])), running)
            for j in range(int(starts[k]) + 1, int(starts[k + 1]) if k + 1 < len(starts) else rows.shape[-1]):
                total = convert(ufunc(total, convert(peek(rows, (*row, j)), running)), running)
            return total

        return deliver(tabulate(replaced(a.shape, axis % a.ndim, len(starts)), segment), out)

    return named(f"{ufunc.__name__}.reduceat", reduceat)


def _is_lookup(item: Value) -> Value:
    return kind_of(item) not in ("slice", "none", "object") and kind(operand(item)) in ("i", "u")


def _lookups(a: Value, indices: Value) -> Value:
    """Arrays of integers for the leading axes. Any other index is applied to each axis's coordinates."""
    items = indices if kind_of(indices) == "tuple" else (indices,)
    if all(tuple(_is_lookup(item) for item in items)):
        return tuple(np.array(item) for item in items)
    if a.ndim == 0:
        reject("too many indices for ", a)

    def picked(k: Value) -> Value:
        coordinates = np.arange(a.shape[k])[(...,) + (None,) * (a.ndim - 1 - k)]
        return np.array(np.broadcast_to(coordinates, a.shape)[indices])

    return tuple(picked(k) for k in range(a.ndim))


def ufunc_at(ufunc: Value) -> Function:
    def at(a: Value, indices: Value, b: Value = None, /) -> None:
        check_writable(a)
        lookups = _lookups(a, indices)
        if len(lookups) > a.ndim:
            reject("too many indices for ", a)
        picked = broadcast_shapes(*(lookup.shape for lookup in lookups))
        shape = picked + a.shape[len(lookups) :]
        values = None if b is None else strong(b, b.dtype) if kind_of(b) == "scalar" else np.array(b)
        if values is not None and broadcast_shapes(values.shape, shape) != shape:
            raise ValueError("array is not broadcastable to correct shape")

        def locate(index: Value) -> Value:
            return tuple(checked_index(stretched_peek(lookups[k], index), a.shape[k], k) for k in range(len(lookups)))

        for index in np.ndindex(picked):  # nothing is stored if any index is out of bounds
            locate(index)
        for index in np.ndindex(shape):
            place = locate(index[: len(picked)]) + index[len(picked) :]
            old = peek(a, place)
            poke(a, place, ufunc(old) if values is None else ufunc(old, stretched_peek(values, index)))

    # Unlike NumPy's other functions, this one tells a list from a tuple, so its name must not start as theirs do.
    at.__name__ = f"{ufunc.__name__}.at"
    return at
