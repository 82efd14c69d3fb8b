"""Reductions over a whole array or some of its axes."""

import math

import numpy as np

from .._threads import pndindex
from .intrinsics import (
    Value,
    allocate,
    choose,
    convert,
    in_parallel_loop,
    is_constant,
    kind_of,
    layout_of,
    peek,
    permute,
    poke,
    primitive,
    refuse,
    reject,
    result_type,
    tabulate,
)
from .operators import as_dtype, kind
from .ufuncs import deliver

# With fewer results than this, and more rows, threads share out the rows instead of the results.
MANY_RESULTS = 4096


def static_axis(axis: Value, ndim: Value) -> Value:
    if not is_constant(axis):
        refuse("axis must be a constant: write it as a literal or a global")
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return int(axis) % ndim


def reduced_axes(a: Value, axis: Value) -> Value:
    if axis is None:
        return tuple(range(a.ndim))
    given = tuple(static_axis(k, a.ndim) for k in (axis if kind_of(axis) == "tuple" else (axis,)))
    axes = tuple(k for k in range(a.ndim) if k in given)
    if len(axes) != len(given):
        raise ValueError("duplicate value in 'axis'")
    return axes


def reduced_count(a: Value, axis: Value) -> Value:
    count = 1
    for k in reduced_axes(a, axis):
        count *= a.shape[k]
    return count


def over_axes(a: Value, axis: Value, keepdims: Value, reduce: Value) -> Value:
    """Applies `reduce(shape, element)` to each part of `a` that spans the axes."""
    axes = reduced_axes(a, axis)
    kept = tuple(k for k in range(a.ndim) if k not in axes)
    moved = permute(a, kept + axes)
    inner = moved.shape[len(kept) :]
    if len(kept) == 0 and not keepdims:
        return reduce(inner, lambda index: peek(moved, index))
    result = tabulate(moved.shape[: len(kept)], lambda outer: reduce(inner, lambda index: peek(moved, outer + index)))
    return _with_kept_axes(result, axes, keepdims)


def _with_kept_axes(result: Value, axes: Value, keepdims: Value) -> Value:
    if not is_constant(keepdims):
        refuse("keepdims must be a constant")
    if not keepdims:
        return result
    return result[tuple(None if k in axes else slice(None) for k in range(result.ndim + len(axes)))]


def in_memory_order(a: Value, axis: Value, keepdims: Value) -> Value:
    a = np.asarray(a)
    return a.T if axis is None and not keepdims and layout_of(a) in ("F", "columns") else a


def fold(a: Value, axis: Value, keepdims: Value, start: Value, step: Value, dtype: Value) -> Value:
    def reduce(shape: Value, element: Value) -> Value:
        total = start
        for index in pndindex(shape):
            total = step(total, element(index))
        return convert(total, dtype)

    return over_axes(in_memory_order(a, axis, keepdims), axis, keepdims, reduce)


def sum_dtype(a: Value, dtype: Value) -> Value:
    if dtype is not None:
        return as_dtype(dtype)
    return np.int64 if kind(a) in ("b", "i") else np.uint64 if kind(a) == "u" else a.dtype


def widened(dtype: Value) -> Value:
    """Single precision is summed in double, which is more accurate than NumPy's pairwise order."""
    return result_type(dtype, np.float64) if dtype.kind in ("f", "c") else dtype


def sum_of_rows(rows: Value, shape: Value, dtype: Value, term: Value) -> Value:
    """An array of `shape` that sums `term(row)(index)` over all rows, whose elements are neighbours in memory."""

    def total_at(index: Value) -> Value:
        total = convert(0, widened(dtype))
        for row in pndindex(rows):
            total += convert(term(row)(index), widened(dtype))
        return convert(total, dtype)

    if in_parallel_loop() or math.prod(shape) >= min(math.prod(rows), MANY_RESULTS):
        return tabulate(shape, total_at)
    totals = allocate(shape, widened(dtype), True)
    for row in pndindex(rows):
        element = term(row)
        for index in pndindex(shape):
            poke(totals, index, peek(totals, index) + convert(element(index), totals.dtype))
    return totals.astype(dtype, copy=False)


def np_sum(a: Value, axis: Value = None, dtype: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    a = np.asarray(a)
    dtype = sum_dtype(a, dtype)
    axes = reduced_axes(a, axis)
    if 0 < len(axes) < a.ndim and axes[-1] == len(axes) - 1 and layout_of(a) in ("C", "rows"):
        rows, shape = a.shape[: len(axes)], a.shape[len(axes) :]
        total = sum_of_rows(rows, shape, dtype, lambda row: lambda index: convert(peek(a, row + index), dtype))
        return deliver(_with_kept_axes(total, axes, keepdims), out)
    zero = convert(0, widened(dtype))
    return deliver(
        fold(a, axis, keepdims, zero, lambda total, x: total + convert(convert(x, dtype), zero.dtype), dtype), out
    )


def np_prod(a: Value, axis: Value = None, dtype: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    dtype = sum_dtype(np.asarray(a), dtype)
    return deliver(fold(a, axis, keepdims, convert(1, dtype), lambda total, x: total * convert(x, dtype), dtype), out)


def np_mean(a: Value, axis: Value = None, dtype: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    a = np.asarray(a)
    dtype = as_dtype(dtype) if dtype is not None else a.dtype if kind(a) in ("f", "c") else np.float64
    total = np_sum(a, axis, dtype, None, keepdims)
    return deliver((total / np.float64(reduced_count(a, axis))).astype(dtype, copy=False), out)


def _far_end(dtype: Value, highest: Value) -> Value:
    if dtype.kind in ("f", "b"):
        return convert(math.inf if highest else -math.inf if dtype.kind == "f" else 0.0, dtype)
    if dtype.kind == "c":
        reject("the minimum and maximum of complex arrays are not supported: use abs() or .real")
    lowest = convert(1 << (8 * dtype.itemsize - 1), dtype) if dtype.kind == "i" else convert(0, dtype)
    return ~lowest if highest else lowest


def extreme(a: Value, axis: Value, keepdims: Value, initial: Value, operation: Value) -> Value:
    a = np.asarray(a)
    if initial is None and reduced_count(a, axis) == 0:
        raise ValueError(f"zero-size array to reduction operation {operation}imum which has no identity")
    start = _far_end(a.dtype, operation == "min") if initial is None else a.dtype.type(initial)
    return fold(a, axis, keepdims, start, lambda best, x: primitive(operation, best, x), a.dtype)


def np_min(a: Value, axis: Value = None, out: Value = None, keepdims: Value = False, initial: Value = None) -> Value:
    return deliver(extreme(a, axis, keepdims, initial, "min"), out)


def np_max(a: Value, axis: Value = None, out: Value = None, keepdims: Value = False, initial: Value = None) -> Value:
    return deliver(extreme(a, axis, keepdims, initial, "max"), out)


def np_any(a: Value, axis: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    return deliver(fold(a, axis, keepdims, np.False_, lambda seen, x: seen | (x != 0), np.bool_), out)


def np_all(a: Value, axis: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    return deliver(fold(a, axis, keepdims, np.True_, lambda seen, x: seen & (x != 0), np.bool_), out)


def flat_position(index: Value, shape: Value) -> Value:
    position = 0
    for k in range(len(shape)):
        position = position * shape[k] + index[k]
    return position


def _arg_extreme(a: Value, axis: Value, keepdims: Value, operation: Value) -> Value:
    """Two plain reductions: the extreme, then the first place that holds it, or a NaN."""
    a = np.asarray(a)
    if reduced_count(a, axis) == 0:
        raise ValueError(f"attempt to get arg{operation} of an empty sequence")

    def reduce(shape: Value, element: Value) -> Value:
        best = _far_end(a.dtype, operation == "min")
        for index in pndindex(shape):
            best = primitive(operation, best, element(index))
        first = beyond = np.int64(math.prod(shape) - 1)
        for index in pndindex(shape):
            x = element(index)
            first = primitive("min", first, choose((x == best) | (x != x), flat_position(index, shape), beyond))
        return first

    return over_axes(a, axis, keepdims, reduce)


def np_argmin(a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
    return _arg_extreme(a, axis, keepdims, "min")


def np_argmax(a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
    return _arg_extreme(a, axis, keepdims, "max")


array_sum, array_prod, array_mean, array_any, array_all = np_sum, np_prod, np_mean, np_any, np_all
array_min = np_amin = np_min
array_max = np_amax = np_max
array_argmin, array_argmax = np_argmin, np_argmax
