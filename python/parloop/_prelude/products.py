"""Products of vectors and matrices. Those with a vector are loops, which fuse; large matrices go to NumPy's BLAS."""

import math

import numpy as np

from .._runtime.threads import prange
from .axes import as_tuple, axis_last, broadcast_peek, other_axes, with_axes
from .intrinsics import (
    OnHost,
    Value,
    allocate,
    broadcast_shapes,
    convert,
    elementwise,
    foreign,
    in_parallel_loop,
    is_constant,
    is_threaded,
    kind_of,
    layout_of,
    peek,
    permute,
    prefer_constant,
    primitive,
    reject,
    result_type,
    stretch,
    tabulate,
    thread_service,
    unrounded_product,
)
from .operators import kind
from .reductions import sum_of_rows
from .releases import CROSS_LENGTHS
from .ufunc_rules import deliver, operand

# Below this many multiplications, a call of Python costs more than BLAS saves.
SMALL_PRODUCT = 32**3
# Up to this many in each, a stack of products does better with a product for each thread than in BLAS one by one.
MEDIUM_PRODUCT = 256**3


@OnHost
def _blas_matmul(a: Value, b: Value, out: Value) -> None:
    with np.errstate(all="ignore"):
        np.matmul(a, b, out=out)


_blas_matmul.offload("product", "multiply")


def is_on_device() -> Value:
    """Whether the call's large loops are known to go to a device: PL_SIDE_DEVICE."""
    return thread_service("side") == 2


def inner_product(n: Value, dtype: Value, left: Value, right: Value) -> Value:
    total = convert(0, dtype)
    for k in prange(n):
        a, b = convert(left(k), dtype), convert(right(k), dtype)
        total += unrounded_product(a, b) if dtype.kind == "f" else a * b
    return total


def _matrix_times_vector(a: Value, x: Value, dtype: Value) -> Value:
    rows, n = a.shape
    if layout_of(a) not in ("F", "columns"):
        return tabulate((rows,), lambda i: inner_product(n, dtype, lambda k: peek(a, (*i, k)), lambda k: peek(x, (k,))))
    return sum_of_rows((n,), (rows,), dtype, lambda index: convert(peek(a, index[::-1]), dtype), x)


def _batch_index(a: Value, index: Value) -> Value:
    own = index[len(index) - a.ndim : -2]
    return tuple(stretch(own[k], a.shape[k]) for k in range(a.ndim - 2))


def product_in_loops(a: Value, b: Value, shape: Value, dtype: Value) -> Value:
    n = a.shape[-1]

    def product_with(right: Value) -> Value:
        def element(index: Value) -> Value:
            row, column = (*_batch_index(a, index), index[-2]), _batch_index(right, index)
            return inner_product(n, dtype, lambda k: peek(a, (*row, k)), lambda k: peek(right, (*column, k, index[-1])))

        return tabulate(shape, element)

    # Lanes run along the rows of b. Copying it to make them contiguous costs one row's share of the work.
    return product_with(b if layout_of(b) in ("C", "rows") else b.copy())


def _matrix_times_matrix(a: Value, b: Value, dtype: Value) -> Value:
    shape = (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    each, is_stack = a.shape[-1] * shape[-2] * shape[-1], len(shape) > 2 and is_threaded() and dtype.kind == "f"
    if (
        in_parallel_loop()
        or dtype.kind not in ("f", "c")
        or each <= SMALL_PRODUCT
        or (is_stack and each <= MEDIUM_PRODUCT and not is_on_device())
    ):
        return product_in_loops(a, b, shape, dtype)
    out = allocate(shape, dtype, False)
    foreign(_blas_matmul, a, b, out)
    return out


def _matmul(a: Value, b: Value) -> Value:
    dtype = result_type(a, b)
    n, m = a.shape[-1], b.shape[-2 if b.ndim > 1 else 0]
    if n != m:
        raise ValueError(f"matmul: the operands' core dimensions do not match (size {m} is different from {n})")
    if a.ndim == 1 and b.ndim == 1:
        return inner_product(n, dtype, lambda k: peek(a, (k,)), lambda k: peek(b, (k,)))
    if a.ndim + b.ndim == 3:
        return _matrix_times_vector(a, b, dtype) if b.ndim == 1 else _matrix_times_vector(b.T, a, dtype)
    if a.ndim == 1:
        return _matrix_times_matrix(a[None], b, dtype)[..., 0, :]
    return _matrix_times_matrix(a, b, dtype) if b.ndim > 1 else _matrix_times_matrix(a, b[:, None], dtype)[..., 0]


def np_matmul(x1: Value, x2: Value, out: Value = None) -> Value:
    a, b = operand(x1), operand(x2)
    if kind_of(a) != "array" or kind_of(b) != "array" or a.ndim == 0 or b.ndim == 0:
        reject("@ needs two arrays with at least one dimension, not ", a, " and ", b, ": use * to scale")
    return deliver(_matmul(a, b), out)


def np_dot(a: Value, b: Value, out: Value = None) -> Value:
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim == 0 or b.ndim == 0:
        return deliver(a * b, out)
    if a.ndim > 1 and b.ndim > 2:
        stacked = a[(..., *(None,) * (b.ndim - 1), slice(None))]
        return deliver(_matmul(stacked, b)[..., 0, :], out)
    return deliver(_matmul(a, b), out)


def conjugated(a: Value) -> Value:
    return elementwise(lambda z: primitive("complex", z.real, -z.imag), a) if kind(a) == "c" else a


def np_vdot(a: Value, b: Value) -> Value:
    return _matmul(conjugated(np.ravel(a)), np.ravel(b))


def np_inner(a: Value, b: Value) -> Value:
    a, b = np.asarray(a), np.asarray(b)
    return np_dot(a, b if b.ndim < 2 or a.ndim == 0 else np.swapaxes(b, -1, -2))


def np_outer(a: Value, b: Value, out: Value = None) -> Value:
    x, y = np.asarray(a), np.asarray(b)
    x, y = x if x.ndim == 1 else x.ravel(), y if y.ndim == 1 else y.ravel()
    return deliver(tabulate((x.size, y.size), lambda index: peek(x, index[:1]) * peek(y, index[1:])), out)


def np_tensordot(a: Value, b: Value, axes: Value = 2) -> Value:
    a, b = np.asarray(a), np.asarray(b)
    of_a, of_b = (tuple(range(-axes, 0)), tuple(range(axes))) if kind_of(axes) == "scalar" else axes
    count = len(as_tuple(of_a))
    left = with_axes(of_a, a.ndim, lambda summed: permute(a, other_axes(summed, a.ndim) + summed))
    right = with_axes(of_b, b.ndim, lambda summed: permute(b, summed + other_axes(summed, b.ndim)))
    rows, shared, columns = left.shape[: a.ndim - count], left.shape[a.ndim - count :], right.shape[count:]
    if len(as_tuple(of_b)) != count or shared != right.shape[:count]:
        raise ValueError("shape-mismatch for sum")
    n = math.prod(shared)
    return _matmul(left.reshape(math.prod(rows), n), right.reshape(n, math.prod(columns))).reshape(rows + columns)


def np_kron(a: Value, b: Value) -> Value:
    x = np.array(a, copy=False, ndmin=np.ndim(b))
    y = np.array(b, copy=False, ndmin=x.ndim)
    axes = tuple(range(x.ndim))

    def element(index: Value) -> Value:
        block, within = tuple(index[k] // y.shape[k] for k in axes), tuple(index[k] % y.shape[k] for k in axes)
        return peek(x, block) * peek(y, within)

    return tabulate(tuple(x.shape[k] * y.shape[k] for k in axes), element) if x.ndim else element(())


def np_cross(a: Value, b: Value, *, axis: Value = -1) -> Value:
    """Two vectors of length 2 give a result with an axis fewer, so their length must be known at compile time."""
    x, y = axis_last(np.asarray(a), axis), axis_last(np.asarray(b), axis)
    prefer_constant(x.shape[-1])
    prefer_constant(y.shape[-1])
    if x.shape[-1] not in CROSS_LENGTHS or y.shape[-1] not in CROSS_LENGTHS:
        raise ValueError("incompatible dimensions for cross product")
    if is_constant(x.shape[-1]) and is_constant(y.shape[-1]) and x.shape[-1] == y.shape[-1] == 2:
        return np.asarray(x[..., 0] * y[..., 1] - x[..., 1] * y[..., 0])
    if x.shape[-1] == 2 and y.shape[-1] == 2:
        raise ValueError("np.cross needs a vector of length 3 in compiled code: write a[0] * b[1] - a[1] * b[0]")
    dtype = result_type(x, y)

    def component(v: Value, index: Value, k: Value) -> Value:
        return convert(broadcast_peek(v, (*index[:-1], k)) if k < v.shape[-1] else convert(0, v.dtype), dtype)

    def element(index: Value) -> Value:
        i, j = (index[-1] + 1) % 3, (index[-1] + 2) % 3
        return component(x, index, i) * component(y, index, j) - component(x, index, j) * component(y, index, i)

    return np.moveaxis(tabulate((*broadcast_shapes(x.shape[:-1], y.shape[:-1]), 3), element), -1, axis)


array_dot = np_dot
