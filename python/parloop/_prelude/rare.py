"""Functions of NumPy that few loops need, which NumPy itself computes while it holds the GIL."""

import importlib
from typing import Any

import numpy as np

from . import mixtures
from .asking import pack, unpack
from .axes import constant
from .dtypes import real_dtype
from .intrinsics import (
    OnHost,
    Value,
    answer_bytes,
    follows_numba,
    in_parallel_loop,
    in_try,
    kind_of,
    prelude,
    refuse,
    result_type,
)
from .linalg import linalg_svdvals
from .reductions import mean_dtype
from .releases import EIG_IS_COMPLEX

EigResult = type(np.linalg.eig(np.eye(1)))


@OnHost
def _computed(name: str, kinds: Any, arguments: Any, keywords: Any) -> bytes:
    module, _, function = name.rpartition(".")
    with np.errstate(all="ignore"):
        results = getattr(importlib.import_module(module), function)(*arguments, **dict(keywords))
    arrays = [np.asarray(x) for x in (results if len(kinds) > 1 else [results])]
    for array, (dtype, ndim) in zip(arrays, kinds, strict=True):
        if array.ndim != ndim or array.dtype != dtype:
            advice = "for a complex result, pass complex numbers" if array.dtype.kind == "c" else "pass float64"
            raise ValueError(
                f"{name} gives {array.ndim} axes of {array.dtype} for these values, where compiled code needs "
                f"{ndim} of {dtype}: {advice}"
            )
    return pack(*arrays)


def _results(name: Value, kinds: Value, *arguments: Value, keywords: Value = ()) -> Value:
    if in_try():
        refuse("a try statement cannot catch what ", name, " raises: call it before the try")
    return unpack(answer_bytes(_computed(name, kinds, arguments, keywords), name), kinds)


def by_numpy(name: Value, dtype: Value, ndim: Value, *arguments: Value, keywords: Value = ()) -> Value:
    """The result of a function, which must have this dtype and number of axes. `keywords` are pairs."""
    return _results(name, ((dtype, ndim),), *arguments, keywords=keywords)[0]


def _inexact(*values: Value) -> Value:
    return result_type(*(mean_dtype(np.asarray(x), None) for x in values))


def _eigen_dtype(a: Value) -> Value:
    return result_type(_inexact(a), np.complex64) if EIG_IS_COMPLEX else _inexact(a)


def linalg_eig(a: Value) -> Value:
    ndim = np.ndim(a)
    return EigResult(*_results("numpy.linalg.eig", ((_eigen_dtype(a), ndim - 1), (_eigen_dtype(a), ndim)), a))


def linalg_eigvals(a: Value) -> Value:
    return by_numpy("numpy.linalg.eigvals", _eigen_dtype(a), np.ndim(a) - 1, a)


def linalg_cond(x: Value, p: Value = None) -> Value:
    return by_numpy("numpy.linalg.cond", real_dtype(_inexact(x)), np.ndim(x) - 2, x, p)


def linalg_matrix_rank(A: Value, tol: Value = None) -> Value:
    a = np.asarray(A)
    if a.ndim < 2:
        return int(np.any(a != 0))
    s = linalg_svdvals(a)
    least = s.max(-1, keepdims=True, initial=0) * (max(a.shape[-2:]) * np.finfo(s.dtype).eps) if tol is None else tol
    return np.sum(s > least, -1)


def np_roots(p: Value) -> Value:
    return by_numpy("numpy.roots", _inexact(p), 1, p)


def np_geomspace(start: Value, stop: Value, num: Value = 50, endpoint: Value = True) -> Value:
    return by_numpy("numpy.geomspace", result_type(np.float64, start, stop), 1, start, stop, num, endpoint)


def np_kaiser(M: Value, beta: Value) -> Value:
    return by_numpy("numpy.kaiser", np.float64, 1, M, beta)


def np_unwrap(p: Value, discont: Value = None, axis: Value = -1, *, period: Value = 2 * np.pi) -> Value:
    a = np.asarray(p)
    return by_numpy("numpy.unwrap", result_type(a, period), a.ndim, a, discont, axis, keywords=(("period", period),))


def polynomial_polyadd(c1: Value, c2: Value) -> Value:
    return by_numpy("numpy.polynomial.polynomial.polyadd", _inexact(c1, c2), 1, c1, c2)


def polynomial_polysub(c1: Value, c2: Value) -> Value:
    return by_numpy("numpy.polynomial.polynomial.polysub", _inexact(c1, c2), 1, c1, c2)


def polynomial_polymul(c1: Value, c2: Value) -> Value:
    return by_numpy("numpy.polynomial.polynomial.polymul", _inexact(c1, c2), 1, c1, c2)


def polynomial_polydiv(c1: Value, c2: Value) -> Value:
    return _results("numpy.polynomial.polynomial.polydiv", ((_inexact(c1, c2), 1),) * 2, c1, c2)


def polynomial_polyint(c: Value, m: Value = 1) -> Value:
    return by_numpy("numpy.polynomial.polynomial.polyint", _inexact(c), max(np.ndim(c), 1), c, m)


def polynomial_polyval(x: Value, c: Value, tensor: Value = True) -> Value:
    """Compiled, by Horner's rule."""
    c = np.asarray(c).astype(_inexact(c))
    c, x = np.atleast_1d(c), x if kind_of(x) == "scalar" else np.asarray(x)
    if c.ndim > 1 and constant(tensor, "tensor"):
        c = c[(...,) + (None,) * np.ndim(x)]
    value = c[-1] + x * 0
    for k in range(len(c) - 2, -1, -1):
        value = c[k] + value * x
    return value


def unique_along(a: Value, wanted: Value, axis: Value, equal_nan: Value) -> Value:
    """np.unique with an axis. `wanted` has its three `return_` options."""
    kinds = ((a.dtype, a.ndim), *((np.int64, 1) for flag in wanted if constant(flag, "each return_ option")))
    results = _results("numpy.unique", kinds, a, *wanted, axis, keywords=(("equal_nan", equal_nan),))
    return results if len(kinds) > 1 else results[0]


def np_i0(x: Value) -> Value:
    return np.asarray(by_numpy("numpy.i0", _inexact(x), np.ndim(x), x))


def np_sort_complex(a: Value) -> Value:
    dtype = np.asarray(a).dtype
    narrow = dtype.kind in ("i", "u") and dtype.itemsize <= 2
    return by_numpy(
        "numpy.sort_complex", dtype if dtype.kind == "c" else np.complex64 if narrow else np.complex128, np.ndim(a), a
    )


def np_packbits(a: Value, /, axis: Value = None, bitorder: Value = "big") -> Value:
    return by_numpy("numpy.packbits", np.uint8, 1 if axis is None else max(np.ndim(a), 1), a, axis, bitorder)


def np_unpackbits(a: Value, /, axis: Value = None, count: Value = None, bitorder: Value = "big") -> Value:
    return by_numpy("numpy.unpackbits", np.uint8, 1 if axis is None else max(np.ndim(a), 1), a, axis, count, bitorder)


def np_histogram2d(
    x: Value, y: Value, bins: Value = 10, range: Value = None, density: Value = None, weights: Value = None
) -> Value:
    even = np.float64 if range is not None else _inexact(np.empty(0, result_type(np.asarray(x), np.asarray(y))))
    kinds = ((np.float64, 2), (_edges_dtype(bins, 0, even), 1), (_edges_dtype(bins, 1, even), 1))
    return _results("numpy.histogram2d", kinds, x, y, bins, range, density, weights)


def _edges_dtype(bins: Value, k: Value, even: Value) -> Value:
    """`even` is that of edges which NumPy chooses."""
    own = bins[k] if kind_of(bins) == "tuple" and len(bins) == 2 else bins
    return even if kind_of(own) == "scalar" else np.asarray(own).dtype


def np_polyfit(x: Value, y: Value, deg: Value, rcond: Value = None, *, w: Value = None) -> Value:
    dtype = result_type(np.float64, _inexact(x, y)) if w is None else result_type(np.float64, _inexact(x, y, w))
    return by_numpy("numpy.polyfit", dtype, np.ndim(y), x, y, deg, rcond, False, w)


def linalg_tensorinv(a: Value, ind: Value = 2) -> Value:
    return by_numpy("numpy.linalg.tensorinv", _inexact(a), np.ndim(a), a, ind)


def linalg_tensorsolve(a: Value, b: Value) -> Value:
    return by_numpy("numpy.linalg.tensorsolve", _inexact(a, b), np.ndim(a) - np.ndim(b), a, b)


def polynomial_polyder(c: Value, m: Value = 1) -> Value:
    return by_numpy("numpy.polynomial.polynomial.polyder", _inexact(c), max(np.ndim(c), 1), c, m)


def _is_compiled_draw() -> Value:
    """NumPy's own generator serves neither parallel loops nor Numba's rules."""
    return in_parallel_loop() or follows_numba()


def _drawn(name: Value, kind: Value, ndim: Value, *arguments: Value) -> Value:
    draws = by_numpy(name, kind.type, ndim, *arguments)
    return draws if ndim else kind(draws)


def _axes(size: Value, *parameters: Value) -> Value:
    if size is None:
        return max(tuple(np.ndim(x) for x in parameters), default=0)
    return 1 if kind_of(size) == "scalar" else len(size)


def _each_drawn(name: Value, one: Value, kind: Value, size: Value, *parameters: Value) -> Value:
    if _is_compiled_draw():
        return mixtures.each_drawn(one, kind, size, *parameters)
    return _drawn(name, kind, _axes(size, *parameters), *parameters, size)


def random_f(dfnum: Value, dfden: Value, size: Value = None) -> Value:
    return _each_drawn("numpy.random.f", mixtures.one_f, float, size, dfnum, dfden)


def random_hypergeometric(ngood: Value, nbad: Value, nsample: Value, size: Value = None) -> Value:
    return _each_drawn("numpy.random.hypergeometric", mixtures.one_hypergeometric, int, size, ngood, nbad, nsample)


def random_logseries(p: Value, size: Value = None) -> Value:
    return _each_drawn("numpy.random.logseries", mixtures.one_logseries, int, size, p)


def random_negative_binomial(n: Value, p: Value, size: Value = None) -> Value:
    return _each_drawn("numpy.random.negative_binomial", mixtures.one_negative_binomial, int, size, n, p)


def random_noncentral_chisquare(df: Value, nonc: Value, size: Value = None) -> Value:
    return _each_drawn("numpy.random.noncentral_chisquare", mixtures.one_noncentral_chisquare, float, size, df, nonc)


def random_power(a: Value, size: Value = None) -> Value:
    return _each_drawn("numpy.random.power", mixtures.one_power, float, size, a)


def random_vonmises(mu: Value, kappa: Value, size: Value = None) -> Value:
    return _each_drawn("numpy.random.vonmises", mixtures.one_vonmises, float, size, mu, kappa)


def random_wald(mean: Value, scale: Value, size: Value = None) -> Value:
    return _each_drawn("numpy.random.wald", mixtures.one_wald, float, size, mean, scale)


def random_zipf(a: Value, size: Value = None) -> Value:
    return _each_drawn("numpy.random.zipf", mixtures.one_zipf, int, size, a)


def random_dirichlet(alpha: Value, size: Value = None) -> Value:
    if _is_compiled_draw():
        return mixtures.drawn_shares(alpha, size)
    return _drawn("numpy.random.dirichlet", float, _axes(size) + 1, alpha, size)


def random_multinomial(n: Value, pvals: Value, size: Value = None) -> Value:
    if _is_compiled_draw():
        return mixtures.drawn_counts(n, pvals, size)
    return _drawn("numpy.random.multinomial", int, _axes(size) + 1, n, pvals, size)


def random_multivariate_normal(mean: Value, cov: Value, size: Value = None) -> Value:
    if _is_compiled_draw():
        refuse("here np.random.multivariate_normal is not supported: multiply normal draws by np.linalg.cholesky(cov)")
    return _drawn("numpy.random.multivariate_normal", float, _axes(size) + 1, mean, cov, size)


def pyrandom_vonmisesvariate(mu: Value, kappa: Value) -> Value:
    if _is_compiled_draw():
        return mixtures.angle_about(float(mu), float(kappa), prelude.pyrandom_random)
    return _drawn("random.vonmisesvariate", float, 0, mu, kappa)
