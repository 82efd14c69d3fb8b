"""np.linalg. NumPy's LAPACK does the work, except for norms, for tiny systems, and inside parallel loops.

Rounding decides whether a matrix that is nearly singular counts as singular. So outside parallel loops, LAPACK also
gets each tiny matrix that turns out to be near that.

As in NumPy, single precision is computed in double and rounded at the end.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.linalg._linalg import EighResult, QRResult, SlogdetResult, SVDResult

from .axes import as_tuple, broadcast_peek, constant, unboxed, with_axes
from .dtypes import real_dtype
from .intrinsics import (
    OnHost,
    Value,
    allocate,
    broadcast_shapes,
    convert,
    elementwise,
    foreign,
    foreign_rarely,
    in_parallel_loop,
    kind_of,
    peek,
    poke,
    primitive,
    result_type,
    tabulate,
)
from .operators import kind
from .products import conjugated
from .reductions import check_has_axis, mean_dtype, with_kept_axes
from .statistics import squared_size

# Up to this many elements in all, calling NumPy would take longer than the work.
TINY = 16 * 16
NO_DETERMINANT = "the determinant could not be computed"
# A matrix is taken to be nearly singular if a pivot is this much smaller than its largest element.
LEAST_PIVOT = 1e-7


def _lapack(compute: Callable[..., Value], inputs: int = 1) -> OnHost:
    """A routine over a flag, `inputs` arrays, and arrays for the results.

    Failure sets the flag, so that the error is raised from the user's line and holds no borrowed memory.
    """

    def routine(failed: Value, *arrays: Value) -> None:
        try:
            with np.errstate(all="ignore"):
                results = compute(*arrays[:inputs])
        except np.linalg.LinAlgError:
            failed[()] = True
            return
        for out, result in zip(arrays[inputs:], results if isinstance(results, tuple) else (results,), strict=True):
            out[...] = result

    return OnHost(routine)


def _least_squares(a: Value, b: Value, rcond: Value) -> Value:
    """The residuals, padded to their full length, share an array with their count and the rank."""
    x, residuals, rank, s = np.linalg.lstsq(a, b, None if np.isnan(rcond) else float(rcond))
    summary = np.zeros(2 + (b.shape[1] if b.ndim == 2 else 1))
    summary[: 2 + residuals.size] = rank, residuals.size, *residuals
    return x, np.concatenate((s, summary))


_INV, _DET, _SLOGDET = _lapack(np.linalg.inv), _lapack(np.linalg.det), _lapack(np.linalg.slogdet)
_SOLVE, _CHOLESKY, _QR = _lapack(np.linalg.solve, 2), _lapack(np.linalg.cholesky), _lapack(np.linalg.qr)
_EIGH, _EIGVALSH = _lapack(np.linalg.eigh), _lapack(np.linalg.eigvalsh)
_SVD, _SVDVALS = _lapack(lambda a, full: np.linalg.svd(a, bool(full)), 2), _lapack(np.linalg.svdvals)
_LSTSQ, _PINV = _lapack(_least_squares, 3), _lapack(lambda a, rcond: np.linalg.pinv(a, float(rcond)), 2)
_INV.offload("solver", "invert")
_SOLVE.offload("solver", "solve")
_CHOLESKY.offload("solver", "cholesky")


def _run(routine: Value, complaint: Value, *arrays: Value, call: Value = foreign) -> None:
    failed = allocate((), np.bool_, True)
    call(routine, failed, *arrays)
    if failed[()]:
        raise np.linalg.LinAlgError(complaint)


def _matrices(a: Value) -> Value:
    a = np.asarray(a)
    if a.ndim < 2:
        raise np.linalg.LinAlgError(f"{a.ndim}-dimensional array given. Array must be at least two-dimensional")
    return a


def _square(a: Value) -> Value:
    a = _matrices(a)
    if a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a


def _result_dtype(*arrays: Value) -> Value:
    return result_type(*(mean_dtype(a, None) for a in arrays))


def _copy_into(out: Value, a: Value) -> Value:
    """A plain loop, which unlike an array statement costs no launch."""
    for index in np.ndindex(out.shape):
        poke(out, index, broadcast_peek(a, index))
    return out


def _working_copy(a: Value, shape: Value, dtype: Value) -> Value:
    return _copy_into(allocate(shape, result_type(dtype, np.float64), False), a)


def _size(x: Value) -> Value:
    return abs(x.real) + abs(x.imag)


def _pivot_floor(m: Value) -> Value:
    """What each pivot must exceed. Inside a parallel loop there is no LAPACK to turn to. NaN if an element is."""
    largest = np.float64(0.0)
    if not in_parallel_loop():
        for index in np.ndindex(m.shape):
            largest = np.maximum(largest, _size(peek(m, index)))
    return largest * LEAST_PIVOT


def _is_too_small(pivot: Value, floor: Value) -> Value:
    return pivot <= floor if in_parallel_loop() else not pivot > floor


def _swap_rows(m: Value, i: Value, j: Value) -> None:
    for (k,) in np.ndindex(m.shape[1]):
        x, y = peek(m, (i, k)), peek(m, (j, k))
        poke(m, (i, k), y)
        poke(m, (j, k), x)


def _subtract_row(m: Value, target: Value, source: Value, factor: Value, first: Value) -> None:
    for (step,) in np.ndindex(max(m.shape[1] - first, 0)):
        k = first + step
        poke(m, (target, k), peek(m, (target, k)) - factor * peek(m, (source, k)))


def _pivot_row(m: Value, column: Value) -> Value:
    best, largest = column, np.float64(-1.0)
    for row in range(column, len(m)):
        if (size := _size(peek(m, (row, column)))) > largest:
            best, largest = row, size
    return best


def _eliminate(m: Value, rhs: Value) -> Value:
    """Makes `m` upper triangular with row pivoting, and treats `rhs` alike. Returns the permutation's sign, or 0."""
    sign, floor = np.int64(1), _pivot_floor(m)
    for (column,) in np.ndindex(len(m)):
        best = _pivot_row(m, column)
        if _is_too_small(_size(peek(m, (best, column))), floor):
            return np.int64(0)
        if best != column:
            sign = -sign
            _swap_rows(m, best, column)
            if rhs is not None:
                _swap_rows(rhs, best, column)
        for row in range(column + 1, len(m)):
            factor = peek(m, (row, column)) / peek(m, (column, column))
            _subtract_row(m, row, column, factor, column + 1)
            if rhs is not None:
                _subtract_row(rhs, row, column, factor, 0)
    return sign


def _solve_in_place(m: Value, x: Value) -> Value:
    if _eliminate(m, x) == 0:
        return False
    for (step,) in np.ndindex(len(m)):
        row = len(m) - 1 - step
        for later in range(row + 1, len(m)):
            _subtract_row(x, row, later, peek(m, (row, later)), 0)
        for (k,) in np.ndindex(x.shape[1]):
            poke(x, (row, k), peek(x, (row, k)) / peek(m, (row, row)))
    return True


def _solve_here(a: Value, x: Value) -> Value:
    """`x` starts as the right-hand sides. Returns whether all the matrices were regular."""
    m, regular = _working_copy(a, x.shape[:-2] + a.shape[-2:], x.dtype), True
    for index in np.ndindex(x.shape[:-2]):
        regular &= _solve_in_place(m[index], x[index])
    return regular


def _is_tiny(a: Value) -> Value:
    return True if in_parallel_loop() else a.size <= TINY


def _here_or_in_lapack(is_tiny: Value, attempt: Value, routine: Value, complaint: Value, *arrays: Value) -> None:
    if not is_tiny:
        _run(routine, complaint, *arrays)
    elif not attempt():
        if in_parallel_loop():
            raise np.linalg.LinAlgError(complaint)
        _run(routine, complaint, *arrays, call=foreign_rarely)


def linalg_solve(a: Value, b: Value) -> Value:
    a, b = _square(a), np.asarray(b)
    if b.ndim == 1:
        return linalg_solve(a, b[:, None])[..., 0]
    if b.ndim == 0 or b.shape[-2] != a.shape[-1]:
        raise ValueError(f"solve: a right-hand side of shape {b.shape} does not fit matrices of shape {a.shape}")
    dtype = _result_dtype(a, b)
    x = allocate(broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:], result_type(dtype, np.float64), False)
    is_tiny = _is_tiny(a) and _is_tiny(x)
    _here_or_in_lapack(is_tiny, lambda: _solve_here(a, _copy_into(x, b)), _SOLVE, "Singular matrix", a, b, x)
    return x.astype(dtype, copy=False)


def _make_identity(x: Value) -> Value:
    for index in np.ndindex(x.shape):
        poke(x, index, index[-1] == index[-2])
    return x


def linalg_inv(a: Value) -> Value:
    a = _square(a)
    inverse = allocate(a.shape, result_type(_result_dtype(a), np.float64), False)
    _here_or_in_lapack(
        _is_tiny(a), lambda: _solve_here(a, _make_identity(inverse)), _INV, "Singular matrix", a, inverse
    )
    return inverse.astype(_result_dtype(a), copy=False)


def _from_pivots(a: Value, signs: Value, logarithms: Value) -> Value:
    """Fills in the determinants; or, given an array for their logarithms, that and their signs.

    Returns whether they stand. NumPy multiplies by adding logarithms, which stays in range where a product may not.
    """
    work, stands = _working_copy(a, a.shape, signs.dtype), True
    for index in np.ndindex(signs.shape):
        m = work[index]
        product = sign = convert(_eliminate(m, None), m.dtype)
        logarithm = np.float64(0.0)
        for (k,) in np.ndindex(0 if sign == 0 else len(m)):
            pivot = peek(m, (k, k))
            product *= pivot if logarithms is None else pivot / abs(pivot)
            logarithm += primitive("log", abs(pivot))
        poke(signs, index, product)
        if logarithms is not None:
            poke(logarithms, index, -math.inf if sign == 0 else logarithm)
        stands &= 0 < _size(product) < math.inf
    return True if in_parallel_loop() else stands


def linalg_det(a: Value) -> Value:
    a = _square(a)
    determinants = allocate(a.shape[:-2], _result_dtype(a), False)
    _here_or_in_lapack(_is_tiny(a), lambda: _from_pivots(a, determinants, None), _DET, NO_DETERMINANT, a, determinants)
    return unboxed(determinants)


def linalg_slogdet(a: Value) -> Value:
    a = _square(a)
    signs = allocate(a.shape[:-2], _result_dtype(a), False)
    logarithms = allocate(a.shape[:-2], real_dtype(signs.dtype), False)
    arrays = a, signs, logarithms
    _here_or_in_lapack(_is_tiny(a), lambda: _from_pivots(*arrays), _SLOGDET, NO_DETERMINANT, *arrays)
    return SlogdetResult(unboxed(signs), unboxed(logarithms))


def _factor_in_place(m: Value) -> Value:
    floor = _pivot_floor(m)
    for row, column in np.ndindex(m.shape):
        rest = peek(m, (row, column))
        for k in range(column if column <= row else 0):
            rest -= peek(m, (row, k)) * conjugated(peek(m, (column, k)))
        if column != row:
            poke(m, (row, column), rest / peek(m, (column, column)).real if column < row else 0.0)
        elif _is_too_small(rest.real, floor):
            return False
        else:
            poke(m, (row, row), primitive("sqrt", rest.real))
    return True


def _factor_here(work: Value) -> Value:
    definite = True
    for index in np.ndindex(work.shape[:-2]):
        definite &= _factor_in_place(work[index])
    return definite


def linalg_cholesky(a: Value, *, upper: Value = False) -> Value:
    a = _square(a)
    if upper:
        return linalg_cholesky(a.mT).mT
    lower = allocate(a.shape, result_type(_result_dtype(a), np.float64), False)
    complaint = "Matrix is not positive definite"
    _here_or_in_lapack(_is_tiny(a), lambda: _factor_here(_copy_into(lower, a)), _CHOLESKY, complaint, a, lower)
    return lower.astype(_result_dtype(a), copy=False)


def _lower_half(a: Value, half: Value) -> Value:
    if half not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    return _square(a) if half == "L" else conjugated(_square(a).mT)


def linalg_eigh(a: Value, UPLO: Value = "L") -> Value:
    a = _lower_half(a, UPLO)
    vectors = allocate(a.shape, _result_dtype(a), False)
    values = allocate(a.shape[:-1], real_dtype(vectors.dtype), False)
    _run(_EIGH, "Eigenvalues did not converge", a, values, vectors)
    return EighResult(values, vectors)


def linalg_eigvalsh(a: Value, UPLO: Value = "L") -> Value:
    a = _lower_half(a, UPLO)
    values = allocate(a.shape[:-1], real_dtype(_result_dtype(a)), False)
    _run(_EIGVALSH, "Eigenvalues did not converge", a, values)
    return values


def linalg_svdvals(x: Value) -> Value:
    a = _matrices(x)
    s = allocate((*a.shape[:-2], min(a.shape[-2:])), real_dtype(_result_dtype(a)), False)
    _run(_SVDVALS, "SVD did not converge", a, s)
    return s


def linalg_svd(a: Value, full_matrices: Value = True, compute_uv: Value = True) -> Value:
    if not constant(compute_uv, "compute_uv"):
        return linalg_svdvals(a)
    a = _matrices(a)
    batch, (m, n), dtype = a.shape[:-2], a.shape[-2:], _result_dtype(a)
    u = allocate((*batch, m, m if full_matrices else min(m, n)), dtype, False)
    s = allocate((*batch, min(m, n)), real_dtype(dtype), False)
    vh = allocate((*batch, n if full_matrices else min(m, n), n), dtype, False)
    _run(_SVD, "SVD did not converge", a, np.asarray(full_matrices), u, s, vh)
    return SVDResult(u, s, vh)


def linalg_qr(a: Value) -> Value:
    a = _matrices(a)
    batch, (m, n), dtype = a.shape[:-2], a.shape[-2:], _result_dtype(a)
    q, r = allocate((*batch, m, min(m, n)), dtype, False), allocate((*batch, min(m, n), n), dtype, False)
    _run(_QR, "the QR factorization failed", a, q, r)
    return QRResult(q, r)


def linalg_pinv(a: Value, rcond: Value = 1e-15) -> Value:
    a = _matrices(a)
    inverse = allocate(a.mT.shape, _result_dtype(a), False)
    _run(_PINV, "SVD did not converge", a, np.asarray(float(rcond)), inverse)
    return inverse


def linalg_lstsq(a: Value, b: Value, rcond: Value = None) -> Value:
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise np.linalg.LinAlgError("Incompatible dimensions")
    x, count = allocate((a.shape[1], *b.shape[1:]), _result_dtype(a, b), False), min(a.shape)
    rest = allocate((count + 2 + math.prod(b.shape[1:]),), np.float64, False)
    cutoff = np.asarray(math.nan if rcond is None else float(rcond))
    _run(_LSTSQ, "SVD did not converge in Linear Least Squares", a, b, cutoff, x, rest)
    residuals, real = rest[count + 2 :][: int(rest[count + 1])], real_dtype(x.dtype)
    return x, residuals.astype(real), np.int32(rest[count]), rest[:count].astype(real)


def linalg_matrix_power(a: Value, n: Value) -> Value:
    """The dtype cannot depend on the sign of `n`, so only floats take negative powers."""
    a = _square(a)
    if n < 0 and kind(a) not in ("f", "c"):
        raise ValueError("a negative power of an integer matrix is a float matrix: convert it with astype() first")
    factor = linalg_inv(a) if kind(a) in ("f", "c") and n < 0 else a
    result, rest = tabulate(a.shape, lambda index: convert(index[-1] == index[-2], a.dtype)), abs(n)
    while rest > 0:
        if rest & 1:
            result = result @ factor
        rest >>= 1
        if rest:
            factor = factor @ factor
    return result


def _vector_norm(x: Value, order: Value, axis: Value, keepdims: Value) -> Value:
    if kind_of(order) == "string":
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if order is None or order == 2:
        return np.sqrt(np.sum(elementwise(squared_size, x), axis, keepdims=keepdims))
    if order == math.inf:
        return np.max(abs(x), axis, keepdims=keepdims, initial=0)
    if order == -math.inf:
        return np.min(abs(x), axis, keepdims=keepdims)
    dtype = real_dtype(x.dtype)
    if order == 0:
        return np.sum(x != 0, axis, dtype, keepdims=keepdims)
    if order == 1:
        return np.sum(abs(x), axis, keepdims=keepdims)
    power = convert(order, dtype)
    return np.sum(abs(x) ** power, axis, keepdims=keepdims) ** (1 / power)


def _matrix_norm(x: Value, order: Value) -> Value:
    """Over the last two axes."""
    if order is None or order == "fro":
        return _vector_norm(x, None, (-2, -1), False)
    if order == "nuc":
        return linalg_svdvals(x).sum(-1)
    if kind_of(order) == "string" or abs(order) not in (1, 2, math.inf):
        raise ValueError("Invalid norm order for matrices.")
    sizes = linalg_svdvals(x) if abs(order) == 2 else abs(x).sum(-2) if abs(order) == 1 else abs(x).sum(-1)
    return sizes.max(-1, initial=0) if order > 0 else sizes.min(-1)


def linalg_norm(x: Value, ord: Value = None, axis: Value = None, keepdims: Value = False) -> Value:
    x = np.asarray(x)
    x = x.astype(mean_dtype(x, None), copy=False)
    check_has_axis(x, axis)
    count = x.ndim if axis is None else len(as_tuple(axis))
    if count == 1 or (ord is None and axis is None):
        return _vector_norm(x, ord, axis, keepdims)
    if count != 2:
        raise ValueError("Improper number of dimensions to norm.")

    def over(axes: Value) -> Value:
        norms = _matrix_norm(np.moveaxis(x, axes, (-2, -1)), ord)
        return with_kept_axes(np.asarray(norms), axes, True) if constant(keepdims, "keepdims") else norms

    return with_axes(axis, x.ndim, over)
