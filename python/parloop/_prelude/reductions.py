"""Reductions over a whole array or some of its axes."""

import math

import numpy as np

from .._runtime.threads import pndindex
from .axes import constant, other_axes, with_axes
from .creation import check_dtype_is_known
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
    reject,
    result_type,
    tabulate,
)
from .operators import as_dtype, kind
from .ufunc_rules import deliver

# Up to so many results, in all and for each row, threads share out the rows instead of the results.
MANY_RESULTS = 1 << 14
RESULTS_PER_ROW = 64


def with_reduced_axes(a: Value, axis: Value, action: Value) -> Value:
    """Calls `action` with the axes as constants in rising order."""
    if a.ndim == 0 and kind_of(axis) == "scalar" and axis in (0, -1):
        return action(())
    return with_axes(axis, a.ndim, lambda given: action(tuple(k for k in range(a.ndim) if k in given)))


def check_has_axis(a: Value, axis: Value) -> None:
    """Only NumPy's ufuncs let an array without axes be reduced along its first."""
    if a.ndim == 0 and kind_of(axis) == "scalar":
        raise np.exceptions.AxisError(axis, 0)


def reduced_count(a: Value, axis: Value) -> Value:
    return with_reduced_axes(a, axis, lambda axes: math.prod(tuple(a.shape[k] for k in axes)))


def over_axes(a: Value, axis: Value, keepdims: Value, reduce: Value) -> Value:
    """Applies `reduce(shape, element)` to each part of `a` that spans the axes."""

    def over(axes: Value) -> Value:
        kept = other_axes(axes, a.ndim)
        moved = permute(a, kept + axes)
        outer, inner = moved.shape[: len(kept)], moved.shape[len(kept) :]
        if len(kept) == 0 and (a.ndim == 0 or not constant(keepdims, "keepdims")):
            return reduce(inner, lambda index: peek(moved, index))
        if len(kept) == 0:
            total = reduce(inner, lambda index: peek(moved, index))
            return tabulate((1,) * a.ndim, lambda _: total)
        result = tabulate(outer, lambda at: reduce(inner, lambda index: peek(moved, at + index)))
        return with_kept_axes(result, axes, keepdims)

    return with_reduced_axes(a, axis, over)


def with_kept_axes(result: Value, axes: Value, keepdims: Value) -> Value:
    if not constant(keepdims, "keepdims"):
        return result
    return result[(..., *(None if k in axes else slice(None) for k in range(result.ndim + len(axes))))]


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


def sum_of_rows(rows: Value, shape: Value, dtype: Value, term: Value, weights: Value = None) -> Value:
    """An array of `shape` that sums `term(row + index)` over all rows, whose elements are neighbours in memory.

    Going row by row reads memory in its order, and can share a pass with other loops over the rows. But each thread
    then needs totals of its own, so a few long rows are summed column by column. The loop over rows stays outside that
    choice, where it can fuse. It alone reads `weights`, a factor for each row, so the expression for them fuses too.
    """

    def weight_of(factors: Value, row: Value) -> Value:
        return None if factors is None else convert(peek(factors, row), dtype)

    def weighted(index: Value, weight: Value) -> Value:
        return convert(term(index) if weight is None else term(index) * weight, widened(dtype))

    def total_at(factors: Value, index: Value) -> Value:
        total = convert(0, widened(dtype))
        for row in pndindex(rows):
            total += weighted(row + index, weight_of(factors, row))
        return convert(total, dtype)

    by_columns = math.prod(shape) > min(MANY_RESULTS, RESULTS_PER_ROW * math.prod(rows))
    if in_parallel_loop() or (is_constant(by_columns) and by_columns):
        return tabulate(shape, lambda index: total_at(weights, index))
    totals = allocate((choose(by_columns, 0, shape[0]), *shape[1:]), widened(dtype), True)
    kept = None if weights is None else allocate((choose(by_columns, rows[0], 0), *rows[1:]), dtype, False)
    for row in pndindex(rows):
        weight = weight_of(weights, row)
        if weights is not None and by_columns:
            poke(kept, row, weight)
        for index in pndindex(totals.shape):
            poke(totals, index, peek(totals, index) + weighted(row + index, weight))
    return tabulate(shape, lambda index: total_at(kept, index)) if by_columns else totals.astype(dtype, copy=False)


def _sum_over(a: Value, axes: Value, dtype: Value, keepdims: Value) -> Value:
    if 0 < len(axes) < a.ndim and axes[-1] == len(axes) - 1 and layout_of(a) in ("C", "rows"):
        rows, shape = a.shape[: len(axes)], a.shape[len(axes) :]
        total = sum_of_rows(rows, shape, dtype, lambda index: convert(peek(a, index), dtype))
        return with_kept_axes(total, axes, keepdims)
    zero = convert(0, widened(dtype))
    axis = None if len(axes) == a.ndim else axes
    return fold(a, axis, keepdims, zero, lambda total, x: total + convert(convert(x, dtype), zero.dtype), dtype)


def _selected(a: Value, where: Value, neutral: Value) -> Value:
    """`a` with a value that changes nothing in place of the elements that are left out."""
    a = np.asarray(a)
    if where is None:
        return a
    return np.where(np.broadcast_to(where, a.shape), a, convert(neutral, a.dtype))


def np_sum(
    a: Value,
    axis: Value = None,
    dtype: Value = None,
    out: Value = None,
    keepdims: Value = False,
    initial: Value = None,
    where: Value = None,
) -> Value:
    check_dtype_is_known(a, dtype)
    a = _selected(a, where, 0)
    dtype = sum_dtype(a, dtype)
    total = with_reduced_axes(a, axis, lambda axes: _sum_over(a, axes, dtype, keepdims))
    return deliver(total if initial is None else total + dtype(initial), out)


def np_prod(
    a: Value,
    axis: Value = None,
    dtype: Value = None,
    out: Value = None,
    keepdims: Value = False,
    initial: Value = 1,
    where: Value = None,
) -> Value:
    check_dtype_is_known(a, dtype)
    a = _selected(a, where, 1)
    dtype = sum_dtype(a, dtype)
    return deliver(fold(a, axis, keepdims, dtype(initial), lambda total, x: total * convert(x, dtype), dtype), out)


def mean_dtype(a: Value, dtype: Value) -> Value:
    return as_dtype(dtype) if dtype is not None else a.dtype if kind(a) in ("f", "c") else np.float64


def np_mean(
    a: Value,
    axis: Value = None,
    dtype: Value = None,
    out: Value = None,
    keepdims: Value = False,
    *,
    where: Value = None,
) -> Value:
    a = np.asarray(a)
    dtype = mean_dtype(a, dtype)
    total = np_sum(a, axis, dtype, None, keepdims, None, where)
    if where is None:
        check_has_axis(a, axis)
        count = np.float64(reduced_count(a, axis))
    else:
        count = np_sum(np.broadcast_to(where, a.shape), axis, np.float64, None, keepdims)
    return deliver((total / count).astype(dtype, copy=False), out)


def _far_end(dtype: Value, highest: Value) -> Value:
    if dtype.kind in ("f", "b"):
        return convert(math.inf if highest else -math.inf if dtype.kind == "f" else 0.0, dtype)
    if dtype.kind == "c":
        return convert(complex(math.inf, math.inf) if highest else complex(-math.inf, -math.inf), dtype)
    lowest = convert(1 << (8 * dtype.itemsize - 1), dtype) if dtype.kind == "i" else convert(0, dtype)
    return ~lowest if highest else lowest


def _beats(x: Value, best: Value, operation: Value) -> Value:
    """Complex numbers go by their real parts, then their imaginary ones; the first with a NaN wins."""
    low, high = (x, best) if operation == "min" else (best, x)
    ordered = (low.real < high.real) | ((low.real == high.real) & (low.imag < high.imag))
    return (best == best) & (ordered | (x != x))


def _complex_extreme(shape: Value, element: Value, best: Value, operation: Value) -> Value:
    place = np.int64(0)
    for index in np.ndindex(shape):
        if _beats(element(index), best, operation):
            best, place = element(index), np.int64(flat_position(index, shape))
    return best, place


def extreme(a: Value, axis: Value, keepdims: Value, initial: Value, operation: Value, where: Value = None) -> Value:
    if where is not None and initial is None:
        raise ValueError(f"reduction operation '{operation}imum' has no identity, so a where mask needs 'initial'")
    a = _selected(a, where, initial)
    if initial is None and reduced_count(a, axis) == 0:
        raise ValueError(f"zero-size array to reduction operation {operation}imum which has no identity")
    start = _far_end(a.dtype, operation == "min") if initial is None else a.dtype.type(initial)
    if kind(a) == "c":
        return over_axes(a, axis, keepdims, lambda shape, at: _complex_extreme(shape, at, start, operation)[0])
    return fold(a, axis, keepdims, start, lambda best, x: primitive(operation, best, x), a.dtype)


def np_min(
    a: Value, axis: Value = None, out: Value = None, keepdims: Value = False, initial: Value = None, where: Value = None
) -> Value:
    return deliver(extreme(a, axis, keepdims, initial, "min", where), out)


def np_max(
    a: Value, axis: Value = None, out: Value = None, keepdims: Value = False, initial: Value = None, where: Value = None
) -> Value:
    return deliver(extreme(a, axis, keepdims, initial, "max", where), out)


def np_any(a: Value, axis: Value = None, out: Value = None, keepdims: Value = False, *, where: Value = None) -> Value:
    return deliver(
        fold(_selected(a, where, 0), axis, keepdims, np.False_, lambda seen, x: seen | (x != 0), np.bool_), out
    )


def np_all(a: Value, axis: Value = None, out: Value = None, keepdims: Value = False, *, where: Value = None) -> Value:
    return deliver(
        fold(_selected(a, where, 1), axis, keepdims, np.True_, lambda seen, x: seen & (x != 0), np.bool_), out
    )


def flat_position(index: Value, shape: Value) -> Value:
    position = 0
    for k in range(len(shape)):
        position = position * shape[k] + index[k]
    return position


def _arg_extreme(a: Value, axis: Value, keepdims: Value, operation: Value) -> Value:
    """Two plain reductions: the extreme, then the first place that holds it, or a NaN."""
    a = np.asarray(a)
    if kind_of(axis) == "tuple":
        reject("arg", operation, " takes one axis, not ", axis)
    if reduced_count(a, axis) == 0:
        raise ValueError(f"attempt to get arg{operation} of an empty sequence")

    def reduce(shape: Value, element: Value) -> Value:
        best = _far_end(a.dtype, operation == "min")
        if kind(a) == "c":
            return _complex_extreme(shape, element, best, operation)[1]
        for index in pndindex(shape):
            best = primitive(operation, best, element(index))
        first = beyond = np.int64(math.prod(shape) - 1)
        for index in pndindex(shape):
            x = element(index)
            first = primitive("min", first, choose((x == best) | (x != x), flat_position(index, shape), beyond))
        return first

    return over_axes(a, axis, keepdims, reduce)


def np_argmin(a: Value, axis: Value = None, out: Value = None, *, keepdims: Value = False) -> Value:
    return deliver(_arg_extreme(a, axis, keepdims, "min"), out)


def np_argmax(a: Value, axis: Value = None, out: Value = None, *, keepdims: Value = False) -> Value:
    return deliver(_arg_extreme(a, axis, keepdims, "max"), out)


array_sum, array_prod, array_mean, array_any, array_all = np_sum, np_prod, np_mean, np_any, np_all
array_min = np_amin = np_min
array_max = np_amax = np_max
array_argmin, array_argmax = np_argmin, np_argmax
