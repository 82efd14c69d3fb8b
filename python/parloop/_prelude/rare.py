"""Functions of NumPy that few loops need, which NumPy itself computes while it holds the GIL."""

import importlib
from typing import Any

import numpy as np

from .asking import pack, unpack
from .dtypes import real_dtype
from .intrinsics import (
    OnHost,
    Value,
    answer_bytes,
    follows_numba,
    in_parallel_loop,
    in_try,
    kind_of,
    refuse,
    result_type,
)
from .linalg import linalg_svdvals
from .reductions import mean_dtype

EigResult = type(np.linalg.eig(np.eye(1)))


@OnHost
def _computed(name: str, kinds: Any, arguments: Any) -> bytes:
    module, _, function = name.rpartition(".")
    with np.errstate(all="ignore"):
        results = getattr(importlib.import_module(module), function)(*arguments)
    arrays = [np.asarray(x) for x in (results if len(kinds) > 1 else [results])]
    for array, (dtype, ndim) in zip(arrays, kinds, strict=True):
        if array.ndim != ndim or (array.dtype.kind == "c" and dtype.kind != "c"):
            raise ValueError(
                f"{name} gives {array.ndim} axes of {array.dtype} for these values, where compiled code needs "
                f"{ndim} of {dtype}: for a complex result, pass complex numbers"
            )
    return pack(*(array.astype(dtype) for array, (dtype, _) in zip(arrays, kinds, strict=True)))


def _results(name: Value, kinds: Value, *arguments: Value) -> Value:
    if in_try():
        refuse("a try statement cannot catch what ", name, " raises: call it before the try")
    return unpack(answer_bytes(_computed(name, kinds, arguments)), kinds)


def _result(name: Value, dtype: Value, ndim: Value, *arguments: Value) -> Value:
    return _results(name, ((dtype, ndim),), *arguments)[0]


def _inexact(*values: Value) -> Value:
    return result_type(*(mean_dtype(np.asarray(x), None) for x in values))


def linalg_eig(a: Value) -> Value:
    ndim = np.ndim(a)
    return EigResult(*_results("numpy.linalg.eig", ((_inexact(a), ndim - 1), (_inexact(a), ndim)), a))


def linalg_eigvals(a: Value) -> Value:
    return _result("numpy.linalg.eigvals", _inexact(a), np.ndim(a) - 1, a)


def linalg_cond(x: Value, p: Value = None) -> Value:
    return _result("numpy.linalg.cond", real_dtype(_inexact(x)), np.ndim(x) - 2, x, p)


def linalg_matrix_rank(A: Value, tol: Value = None) -> Value:
    a = np.asarray(A)
    if a.ndim < 2:
        return int(np.any(a != 0))
    s = linalg_svdvals(a)
    least = s.max(-1, keepdims=True) * (max(a.shape[-2:]) * np.finfo(s.dtype).eps) if tol is None else tol
    return np.sum(s > least, -1)


def np_roots(p: Value) -> Value:
    return _result("numpy.roots", _inexact(p), 1, p)


def np_geomspace(start: Value, stop: Value, num: Value = 50, endpoint: Value = True) -> Value:
    return _result("numpy.geomspace", result_type(np.float64, start, stop), 1, start, stop, num, endpoint)


def np_kaiser(M: Value, beta: Value) -> Value:
    return _result("numpy.kaiser", np.float64, 1, M, beta)


def np_unwrap(p: Value, discont: Value = None, axis: Value = -1) -> Value:
    return _result("numpy.unwrap", _inexact(p), np.ndim(p), p, discont, axis)


def polynomial_polyadd(c1: Value, c2: Value) -> Value:
    return _result("numpy.polynomial.polynomial.polyadd", _inexact(c1, c2), 1, c1, c2)


def polynomial_polysub(c1: Value, c2: Value) -> Value:
    return _result("numpy.polynomial.polynomial.polysub", _inexact(c1, c2), 1, c1, c2)


def polynomial_polymul(c1: Value, c2: Value) -> Value:
    return _result("numpy.polynomial.polynomial.polymul", _inexact(c1, c2), 1, c1, c2)


def polynomial_polydiv(c1: Value, c2: Value) -> Value:
    return _results("numpy.polynomial.polynomial.polydiv", ((_inexact(c1, c2), 1),) * 2, c1, c2)


def polynomial_polyint(c: Value, m: Value = 1) -> Value:
    return _result("numpy.polynomial.polynomial.polyint", _inexact(c), np.ndim(c), c, m)


def polynomial_polyval(x: Value, c: Value) -> Value:
    """Compiled, by Horner's rule."""
    c = np.asarray(c).astype(_inexact(c))
    if c.ndim != 1:
        refuse("polyval takes a vector of coefficients in compiled code")
    x = x if kind_of(x) == "scalar" else np.asarray(x)
    value = c[-1] + x * 0
    for k in range(len(c) - 2, -1, -1):
        value = c[k] + value * x
    return value


def _drawn(name: Value, kind: Value, ndim: Value, *arguments: Value) -> Value:
    if in_parallel_loop() or follows_numba():
        refuse(
            name, " is supported only outside parallel loops, and not under Numba's rules: use a Generator's methods"
        )
    draws = _result(name, kind.type, ndim, *arguments)
    return draws if ndim else kind(draws)


def _axes(size: Value, *parameters: Value) -> Value:
    if size is None:
        return max(tuple(np.ndim(x) for x in parameters), default=0)
    return 1 if kind_of(size) == "scalar" else len(size)


def random_f(dfnum: Value, dfden: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.f", float, _axes(size, dfnum, dfden), dfnum, dfden, size)


def random_hypergeometric(ngood: Value, nbad: Value, nsample: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.hypergeometric", int, _axes(size, ngood, nbad, nsample), ngood, nbad, nsample, size)


def random_logseries(p: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.logseries", int, _axes(size, p), p, size)


def random_negative_binomial(n: Value, p: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.negative_binomial", int, _axes(size, n, p), n, p, size)


def random_noncentral_chisquare(df: Value, nonc: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.noncentral_chisquare", float, _axes(size, df, nonc), df, nonc, size)


def random_power(a: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.power", float, _axes(size, a), a, size)


def random_vonmises(mu: Value, kappa: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.vonmises", float, _axes(size, mu, kappa), mu, kappa, size)


def random_wald(mean: Value, scale: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.wald", float, _axes(size, mean, scale), mean, scale, size)


def random_zipf(a: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.zipf", int, _axes(size, a), a, size)


def random_dirichlet(alpha: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.dirichlet", float, _axes(size) + 1, alpha, size)


def random_multinomial(n: Value, pvals: Value, size: Value = None) -> Value:
    return _drawn("numpy.random.multinomial", int, _axes(size) + 1, n, pvals, size)


def pyrandom_vonmisesvariate(mu: Value, kappa: Value) -> Value:
    return _drawn("random.vonmisesvariate", float, 0, mu, kappa)
