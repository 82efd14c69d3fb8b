"""Arrays whose elements follow from their positions: ranges, grids, diagonals, triangles and windows."""

import math

import numpy as np

from .._runtime.threads import prange
from .axes import broadcast_peek, checked_axis, constant, other_axes, with_axes
from .creation import as_shape
from .intrinsics import (
    Value,
    broadcast_shapes,
    check_writable,
    choose,
    convert,
    element_strides,
    follows_numba,
    kind_of,
    peek,
    permute,
    poke,
    primitive,
    read_only,
    refuse,
    restride,
    result_type,
    tabulate,
)
from .operators import as_dtype, kind
from .ufunc_rules import operand


def _shape_of(x: Value) -> Value:
    return () if kind_of(x) == "scalar" else x.shape


def np_linspace(
    start: Value, stop: Value, num: Value = 50, endpoint: Value = True, retstep: Value = False, dtype: Value = None
) -> Value:
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    first, last = operand(start), operand(stop)
    exact = result_type(first, last, np.float64 if follows_numba() else float).type
    result = exact if dtype is None else as_dtype(dtype)
    parts = int(num) - int(bool(endpoint))

    def element(index: Value) -> Value:
        low, high = convert(broadcast_peek(first, index), exact), convert(broadcast_peek(last, index), exact)
        k, divisor = convert(index[0], exact), convert(max(parts, 1), exact)
        step = (high - low) / divisor
        x = choose(step == 0, k / divisor * (high - low), k * step) + low
        x = choose((index[0] == parts) & (parts > 0), high, x)
        return convert(primitive("floor", x.real) if result.kind in ("i", "u") else x, result)

    samples = tabulate((num, *broadcast_shapes(_shape_of(first), _shape_of(last))), element)
    if constant(retstep, "retstep"):
        return samples, (last - first) / convert(choose(parts > 0, parts, math.nan), exact)
    return samples


def np_logspace(
    start: Value, stop: Value, num: Value = 50, endpoint: Value = True, base: Value = 10.0, dtype: Value = None
) -> Value:
    powers = base ** np_linspace(start, stop, num, endpoint)
    return powers if dtype is None else powers.astype(dtype)


def np_eye(N: Value, M: Value = None, k: Value = 0, dtype: Value = None) -> Value:
    return tabulate((N, N if M is None else M), lambda index: convert(index[1] - index[0] == k, as_dtype(dtype)))


def np_identity(n: Value, dtype: Value = None) -> Value:
    return np_eye(n, n, 0, dtype)


def np_tri(N: Value, M: Value = None, k: Value = 0, dtype: Value = None) -> Value:
    shape = (max(N, 0), max(N if M is None else M, 0))
    return tabulate(shape, lambda index: convert(index[1] - index[0] <= k, as_dtype(dtype)))


def _triangle(m: Value, keeps: Value) -> Value:
    m = np.asarray(m)
    if m.ndim == 0:
        raise TypeError("a triangle needs an array with at least one dimension")
    zero = convert(0, m.dtype)
    return tabulate(
        m.shape * 2 if m.ndim == 1 else m.shape,
        lambda index: choose(keeps(index[-1] - index[-2]), peek(m, index[-m.ndim :]), zero),
    )


def np_tril(m: Value, k: Value = 0) -> Value:
    return _triangle(m, lambda diagonal: diagonal <= k)


def np_triu(m: Value, k: Value = 0) -> Value:
    return _triangle(m, lambda diagonal: diagonal >= k)


def np_tril_indices(n: Value, k: Value = 0, m: Value = None) -> Value:
    return np.nonzero(np_tri(n, m, k, np.bool_))


def np_triu_indices(n: Value, k: Value = 0, m: Value = None) -> Value:
    return np.nonzero(~np_tri(n, m, k - 1, np.bool_))


def np_diag_indices(n: Value, ndim: Value = 2) -> Value:
    return (np.arange(n),) * constant(ndim, "ndim")


def np_diagonal(a: Value, offset: Value = 0, axis1: Value = 0, axis2: Value = 1) -> Value:
    a = np.asarray(a)
    if a.ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    if checked_axis(axis1, a.ndim) == checked_axis(axis2, a.ndim):
        raise ValueError("axis1 and axis2 cannot be the same")
    moved = with_axes((axis1, axis2), a.ndim, lambda axes: permute(a, other_axes(axes, a.ndim) + axes))
    corner = moved[..., max(-int(offset), 0) :, max(int(offset), 0) :]
    strides = element_strides(corner)
    shape = (*corner.shape[:-2], min(corner.shape[-2:]))
    return read_only(restride(corner, a.dtype, shape, (*strides[:-2], strides[-2] + strides[-1]), 0))


def np_diag(v: Value, k: Value = 0) -> Value:
    v = np.asarray(v)
    if v.ndim == 2:
        return np_diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    n, zero = v.size + abs(int(k)), convert(0, v.dtype)
    return tabulate((n, n), lambda index: peek(v, (min(index),)) if index[1] - index[0] == k else zero)


def np_diagflat(v: Value, k: Value = 0) -> Value:
    return np_diag(np.ravel(v), k)


def np_trace(a: Value, offset: Value = 0, axis1: Value = 0, axis2: Value = 1, dtype: Value = None) -> Value:
    return np.sum(np_diagonal(a, offset, axis1, axis2), -1, dtype)


def np_fill_diagonal(a: Value, val: Value, wrap: Value = False) -> None:
    if a.ndim < 2:
        raise ValueError("array must be at least 2-d")
    if a.ndim > 2 and min(a.shape) != max(a.shape):
        raise ValueError("All dimensions of input must be of equal length")
    check_writable(a)
    values = np.array(val, a.dtype).ravel()
    if a.ndim == 2 and wrap:
        a.flat[:: a.shape[1] + 1] = values
        return
    for k in prange(min(a.shape) if values.size else 0):
        poke(a, (k,) * a.ndim, peek(values, (k % values.size,)))


def _spread(vectors: Value, axes: Value, sparse: Value) -> Value:
    """Each vector along its own axis of a grid. `axes` is its own inverse."""
    shape = tuple(vectors[k].size for k in axes)

    def grid(vector: Value, axis: Value) -> Value:
        own = tuple(shape[k] if k == axis or not sparse else 1 for k in range(len(shape)))
        return tabulate(own, lambda index: peek(vector, (index[axis],)))

    return tuple(grid(vectors[k], axes[k]) for k in range(len(axes)))


def np_meshgrid(*xi: Value, copy: Value = True, sparse: Value = False, indexing: Value = "xy") -> Value:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    if not constant(copy, "copy"):
        refuse("np.meshgrid makes new arrays, which need no memory where they fuse: leave out copy=False")
    vectors, axes = tuple(np.ravel(x) for x in xi), tuple(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        return _spread(vectors, (1, 0, *axes[2:]), sparse)
    return _spread(vectors, axes, sparse)


def np_indices(dimensions: Value, dtype: Value = int) -> Value:
    shape = as_shape(dimensions)
    return tabulate((len(shape), *shape), lambda index: convert(index[1:][index[0]], as_dtype(dtype)))


def np_fromfunction(function: Value, shape: Value, *, dtype: Value = float) -> Value:
    def coordinate(axis: Value) -> Value:
        return tabulate(shape, lambda index: convert(index[axis], as_dtype(dtype)))

    return function(*(coordinate(axis) for axis in range(len(shape))))


def _grid_axis(part: Value) -> Value:
    """The start, step and count that a slice stands for; an imaginary step is a count that includes the stop."""
    if kind_of(part) != "slice" or part.stop is None:
        refuse("np.mgrid and np.ogrid take slices that have a stop")
    start, step = 0 if part.start is None else part.start, 1 if part.step is None else part.step
    if kind(step) == "c":
        count = int(abs(step))
        return start, (part.stop - start) / (count - 1) if count != 1 else 1.0, count
    return start, step, math.ceil((part.stop - start) / step)


def grid_item(index: Value, sparse: Value) -> Value:
    """`np.mgrid[index]`, or `np.ogrid[index]` if sparse."""
    parts = index if kind_of(index) == "tuple" else (index,)
    axes = tuple(_grid_axis(part) for part in parts)
    dtype = result_type(0, *(part.stop for part in parts), *(x for axis in axes for x in axis[:2])).type
    if kind_of(index) != "tuple" and (index.step is None or kind(index.step) != "c"):
        return np.arange(axes[0][0], index.stop, axes[0][1], dtype=dtype)
    starts, steps = tuple(convert(axis[0], dtype) for axis in axes), tuple(convert(axis[1], dtype) for axis in axes)
    shape = tuple(axis[2] for axis in axes)

    def vector(k: Value) -> Value:
        return tabulate((max(shape[k], 0),), lambda at: at[0] * steps[k] + starts[k])

    if kind_of(index) != "tuple":
        return vector(0)
    if sparse:
        return _spread(tuple(vector(k) for k in range(len(axes))), tuple(range(len(axes))), True)
    return tabulate((len(axes), *shape), lambda at: at[1:][at[0]] * steps[at[0]] + starts[at[0]])


def joined_items(index: Value, as_columns: Value) -> Value:
    """`np.r_[index]`, or `np.c_[index]`. Python numbers take the dtype of the arrays beside them."""
    items = index if kind_of(index) == "tuple" else (index,)
    if any(kind_of(item) == "string" for item in items):
        refuse("np.r_ and np.c_ take no strings in compiled code: use np.concatenate")
    parts = tuple(grid_item(item, False) if kind_of(item) == "slice" else operand(item) for item in items)
    arrays = tuple(np.array(part, result_type(*parts), copy=False, ndmin=1) for part in parts)
    return np.column_stack(arrays) if as_columns else np.concatenate(arrays)


def _window(M: Value, shape: Value) -> Value:
    """`shape` maps a position from -1 to 1 to its weight."""
    return tabulate((max(M, 0),), lambda k: np.float64(1.0 if M == 1 else shape((2 * k[0] + 1 - M) / (M - 1))))


def np_hanning(M: Value) -> Value:
    return _window(M, lambda x: 0.5 + 0.5 * primitive("cos", math.pi * x))


def np_hamming(M: Value) -> Value:
    return _window(M, lambda x: 0.54 + 0.46 * primitive("cos", math.pi * x))


def np_blackman(M: Value) -> Value:
    return _window(M, lambda x: 0.42 + 0.5 * primitive("cos", math.pi * x) + 0.08 * primitive("cos", 2 * math.pi * x))


def np_bartlett(M: Value) -> Value:
    return _window(M, lambda x: 1 - abs(x))


array_diagonal, array_trace = np_diagonal, np_trace


def np_vander(x: Value, N: Value = None, increasing: Value = False) -> Value:
    x = np.asarray(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    powers = np.ones((len(x), len(x) if N is None else N), np.promote_types(x.dtype, np.int64))
    rising = powers[:, :: 1 if increasing else -1]
    for k in range(1, powers.shape[1]):
        rising[:, k] = rising[:, k - 1] * x
    return powers


def _rows_and_columns(arr: Value) -> Value:
    if arr.ndim != 2:
        raise ValueError("input array must be 2-d")
    return arr.shape


def np_tril_indices_from(arr: Value, k: Value = 0) -> Value:
    return np.tril_indices(_rows_and_columns(arr)[0], k, arr.shape[1])


def np_triu_indices_from(arr: Value, k: Value = 0) -> Value:
    return np.triu_indices(_rows_and_columns(arr)[0], k, arr.shape[1])
