"""Products of vectors and matrices. Those with a vector are loops, which fuse; large matrices go to NumPy's BLAS."""

import numpy as np

from .._threads import prange
from .intrinsics import (
    OnHost,
    Value,
    allocate,
    broadcast_shapes,
    convert,
    foreign,
    in_parallel_loop,
    kind_of,
    layout_of,
    peek,
    reject,
    result_type,
    stretch,
    tabulate,
)
from .reductions import sum_of_rows
from .ufuncs import deliver, operand

# Below this many multiplications, a call of Python costs more than BLAS saves.
SMALL_PRODUCT = 4096


@OnHost
def _blas_matmul(a: Value, b: Value, out: Value) -> None:
    with np.errstate(all="ignore"):
        np.matmul(a, b, out=out)


def inner_product(n: Value, dtype: Value, left: Value, right: Value) -> Value:
    total = convert(0, dtype)
    for k in prange(n):
        total += convert(left(k), dtype) * convert(right(k), dtype)
    return total


def _matrix_times_vector(a: Value, x: Value, dtype: Value) -> Value:
    rows, n = a.shape
    if layout_of(a) not in ("F", "columns"):
        return tabulate((rows,), lambda i: inner_product(n, dtype, lambda k: peek(a, (*i, k)), lambda k: peek(x, (k,))))

    def scaled_column(k: Value) -> Value:
        factor = convert(peek(x, k), dtype)
        return lambda i: convert(peek(a, i + k), dtype) * factor

    return sum_of_rows((n,), (rows,), dtype, scaled_column)


def _batch_index(a: Value, index: Value) -> Value:
    own = index[len(index) - a.ndim : -2]
    return tuple(stretch(own[k], a.shape[k]) for k in range(a.ndim - 2))


def _matrix_times_matrix(a: Value, b: Value, dtype: Value) -> Value:
    n = a.shape[-1]
    shape = (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])

    def element(index: Value) -> Value:
        row, column = (*_batch_index(a, index), index[-2]), _batch_index(b, index)
        return inner_product(n, dtype, lambda k: peek(a, (*row, k)), lambda k: peek(b, (*column, k, index[-1])))

    if in_parallel_loop() or dtype.kind not in ("f", "c") or n * shape[-2] * shape[-1] < SMALL_PRODUCT:
        return tabulate(shape, element)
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


array_dot = np_dot
