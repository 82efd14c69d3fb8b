"""Functions of NumPy that are a few calls of its others."""

from typing import Any

import numpy as np

from .axes import as_tuple, constant, replaced, with_axis
from .intrinsics import Value, follows_numba, kind_of, refuse, reject
from .operators import kind

# NumPy exports none of these classes of named tuples.
UniqueAllResult: Any = type(np.unique_all([0]))
UniqueCountsResult: Any = type(np.unique_counts([0]))
UniqueInverseResult: Any = type(np.unique_inverse([0]))


def np_unique_values(x: Value, /) -> Value:
    """NumPy leaves their order open."""
    return np.unique(x, equal_nan=False)


def np_unique_counts(x: Value, /) -> Value:
    return UniqueCountsResult(*np.unique(x, return_counts=True, equal_nan=False))


def np_unique_inverse(x: Value, /) -> Value:
    return UniqueInverseResult(*np.unique(x, return_inverse=True, equal_nan=False))


def np_unique_all(x: Value, /) -> Value:
    return UniqueAllResult(*np.unique(x, True, True, True, equal_nan=False))


def _running(scan: Value, identity: Value, x: Value, axis: Value, dtype: Value, include_initial: Value) -> Value:
    a = np.atleast_1d(x)
    if axis is None and a.ndim > 1:
        raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")

    def along(k: Value) -> Value:
        totals = scan(a, k, dtype)
        if not constant(include_initial, "include_initial"):
            return totals
        return np.concatenate((np.full(replaced(a.shape, k, 1), identity, totals.dtype), totals), k)

    return with_axis(0 if axis is None else axis, a.ndim, along)


def np_cumulative_sum(x: Value, /, *, axis: Value = None, dtype: Value = None, include_initial: Value = False) -> Value:
    return _running(np.cumsum, 0, x, axis, dtype, include_initial)


def np_cumulative_prod(
    x: Value, /, *, axis: Value = None, dtype: Value = None, include_initial: Value = False
) -> Value:
    return _running(np.cumprod, 1, x, axis, dtype, include_initial)


def np_vecdot(x1: Value, x2: Value, /, *, axis: Value = -1) -> Value:
    a, b = np.moveaxis(np.asarray(x1), axis, -1), np.moveaxis(np.asarray(x2), axis, -1)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot: the vectors have the lengths {a.shape[-1]} and {b.shape[-1]}")
    products = (np.conj(a) if kind(a) == "c" else a) * b
    return products.sum(-1, products.dtype)


def np_matvec(x1: Value, x2: Value, /) -> Value:
    if np.ndim(x1) < 2 or np.ndim(x2) < 1:
        raise ValueError("matvec takes a matrix and a vector")
    return (np.asarray(x1) @ np.asarray(x2)[..., None])[..., 0]


def np_vecmat(x1: Value, x2: Value, /) -> Value:
    if np.ndim(x1) < 1 or np.ndim(x2) < 2:
        raise ValueError("vecmat takes a vector and a matrix")
    a = np.asarray(x1)
    return ((np.conj(a) if kind(a) == "c" else a)[..., None, :] @ np.asarray(x2))[..., 0, :]


def np_rollaxis(a: Value, axis: Value, start: Value = 0) -> Value:
    if not -a.ndim <= start <= a.ndim:
        raise np.exceptions.AxisError(start, a.ndim)
    place = start + a.ndim if start < 0 else start
    return with_axis(axis, a.ndim, lambda k: np.moveaxis(a, k, place - (k < place)))


def np_diag_indices_from(arr: Value) -> Value:
    if arr.ndim < 2 or min(arr.shape) != max(arr.shape):
        raise ValueError("the input must have at least two dimensions, all of equal length")
    return np.diag_indices(arr.shape[0], arr.ndim)


def np_array_equiv(a1: Value, a2: Value) -> Value:
    a, b = np.asarray(a1), np.asarray(a2)
    for k in range(1, min(a.ndim, b.ndim) + 1):
        if a.shape[-k] != b.shape[-k] and a.shape[-k] != 1 and b.shape[-k] != 1:
            return False
    return bool(np.all(a == b))


def np_isfortran(a: Value) -> Value:
    return a.flags.f_contiguous and not a.flags.c_contiguous


def np_place(arr: Value, mask: Value, vals: Value) -> None:
    if np.size(mask) != arr.size:
        raise ValueError("place: mask and data must be the same size")
    positions = np.flatnonzero(mask)
    if positions.size and np.size(vals) == 0:
        raise ValueError("Cannot insert from an empty array!")
    if kind_of(vals) == "array" and np.result_type(vals, arr) != arr.dtype:
        reject("np.place cannot cast ", vals, " safely for ", arr)
    np.put(arr, positions, vals)


def linalg_matmul(x1: Value, x2: Value, /) -> Value:
    return np.matmul(x1, x2)


def linalg_matrix_transpose(x: Value, /) -> Value:
    return np.matrix_transpose(x)


def linalg_vecdot(x1: Value, x2: Value, /, *, axis: Value = -1) -> Value:
    return np_vecdot(x1, x2, axis=axis)


def linalg_tensordot(x1: Value, x2: Value, /, *, axes: Value = 2) -> Value:
    return np.tensordot(x1, x2, axes)


def linalg_outer(x1: Value, x2: Value, /) -> Value:
    if np.ndim(x1) != 1 or np.ndim(x2) != 1:
        raise ValueError("Input arrays must be one-dimensional")
    return np.outer(x1, x2)


def linalg_cross(x1: Value, x2: Value, /) -> Value:
    if np.shape(x1)[-1] != 3 or np.shape(x2)[-1] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    return np.cross(x1, x2)


def linalg_diagonal(x: Value, /, *, offset: Value = 0) -> Value:
    return np.diagonal(x, offset, -2, -1)


def linalg_trace(x: Value, /, *, offset: Value = 0, dtype: Value = None) -> Value:
    return np.diagonal(x, offset, -2, -1).sum(-1, dtype)


def linalg_matrix_norm(x: Value, /, *, keepdims: Value = False, ord: Value = "fro") -> Value:
    return np.linalg.norm(x, ord, (-2, -1), keepdims)


def linalg_vector_norm(x: Value, /, *, axis: Value = None, keepdims: Value = False, ord: Value = 2) -> Value:
    if axis is None:
        norm = np.linalg.norm(np.ravel(x), ord)
        return np.full((1,) * np.ndim(x), norm)[()] if constant(keepdims, "keepdims") else norm
    if len(as_tuple(axis)) != 1:
        refuse("np.linalg.vector_norm takes one axis or None in compiled code")
    return np.linalg.norm(x, ord, axis, keepdims)


def linalg_multi_dot(arrays: Value) -> Value:
    """From left to right, which changes only the time and the rounding."""
    if kind_of(arrays) != "tuple" or len(arrays) < 2:
        refuse("np.linalg.multi_dot takes a tuple of at least two arrays, or a list that is written in the call")
    for k in tuple(range(len(arrays))):
        if np.ndim(arrays[k]) != 2 and len(arrays) > 2 and not (np.ndim(arrays[k]) == 1 and k in (0, len(arrays) - 1)):
            raise np.linalg.LinAlgError("only the first and the last of the arrays may be vectors")
    product = arrays[0]
    for k in tuple(range(1, len(arrays))):
        product = np.dot(product, arrays[k])
    return product


def polyutils_trimseq(seq: Value) -> Value:
    if kind_of(seq) == "tuple" and not follows_numba():
        refuse("trimseq takes an array or a list in compiled code")
    items = np.asarray(seq) if kind_of(seq) == "tuple" else seq
    if len(items) == 0 or items[-1] != 0:
        return items
    end = len(items)
    while end > 1 and items[end - 1] == 0:
        end -= 1
    return items[:end]


def polyutils_as_series(alist: Value, trim: Value = True) -> Value:
    if kind_of(alist) == "tuple":
        dtype = np.result_type(*(_series_dtype(item) for item in alist))
        return list(tuple(_series(item, dtype, trim) for item in alist))
    return [_series(item, _series_dtype(item), trim) for item in alist]


def _series_dtype(item: Value) -> Value:
    a = np.asarray(item)
    if kind(a) == "b":
        reject("coefficients cannot be booleans")
    return a.dtype if kind(a) in ("f", "c") else np.float64


def _series(item: Value, dtype: Value, trim: Value) -> Value:
    a = np.atleast_1d(item)
    if a.size == 0 or a.ndim != 1:
        raise ValueError("Coefficient array is empty or not 1-d")
    return (polyutils_trimseq(a.ravel()) if trim else a.ravel()).astype(dtype)
