"""The methods of ufuncs, such as np.add.outer. Python calls `ufunc_<method>` with the ufunc, to get what to compile."""

import numpy as np

from .axes import replaced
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
from .ufunc_rules import Function, deliver, named, operand, stretched_peek, strong


def ufunc_outer(ufunc: Value) -> Function:
    def outer(a: Value, b: Value, /, *, out: Value = None, dtype: Value = None) -> Value:
        x, y = np.asarray(a), np.asarray(b)
        x = x[(...,) + (None,) * y.ndim]
        return ufunc(x, y, out) if dtype is None else ufunc(x, y, out, dtype=dtype)

    return named(f"{ufunc.__name__}.outer", outer)


def _with_axis_last(a: Value, axis: Value) -> Value:
    if kind_of(axis) != "scalar" or not is_constant(axis):
        refuse("the axis must be one constant integer here")
    if not -a.ndim <= axis < a.ndim:
        raise np.exceptions.AxisError(axis, a.ndim)
    return permute(a, tuple(k for k in range(a.ndim) if k != axis % a.ndim) + (axis % a.ndim,))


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
        rows = a.ravel() if axis is None else _with_axis_last(a, axis)
        result = _in_order(ufunc, rows, _running_type(ufunc, a, dtype), initial, identity)
        if keepdims:
            kept = tuple(1 if axis is None or k == axis % a.ndim else a.shape[k] for k in range(a.ndim))
            result = np.asarray(result).reshape(kept)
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


def _lookup(item: Value) -> Value:
    if kind_of(item) in ("slice", "none") or kind(operand(item)) not in ("i", "u"):
        refuse("ufunc.at takes integers and arrays of them as indices, not ", item)
    return np.array(item)


def ufunc_at(ufunc: Value) -> Function:
    def at(a: Value, indices: Value, b: Value = None, /) -> None:
        check_writable(a)
        lookups = tuple(_lookup(item) for item in (indices if kind_of(indices) == "tuple" else (indices,)))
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
