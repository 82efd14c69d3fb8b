"""Spread, order statistics, reductions that skip NaN, and comparisons of whole arrays."""

import math

import numpy as np

from .axes import as_tuple, constant, other_axes, unboxed
from .dtypes import real_dtype
from .intrinsics import (
    Value,
    choose,
    convert,
    elementwise,
    follows_numba,
    kind_of,
    peek,
    permute,
    prelude,
    reject,
    result_type,
    tabulate,
)
from .operators import kind
from .products import conjugated
from .reductions import check_has_axis, mean_dtype, reduced_count, with_kept_axes, with_reduced_axes
from .scans import without_nan
from .sorting import insertion_point, sort_lanes
from .ufunc_rules import deliver, operand


def squared_size(x: Value) -> Value:
    return x.real * x.real + x.imag * x.imag if kind(x) == "c" else x * x


def _samples(a: Value) -> Value:
    """Numba computes these statistics of float32 in float64."""
    a = np.asarray(a)
    return a.astype(np.float64) if follows_numba() and a.dtype == np.float32 else a


def _centred_sum(a: Value, mean: Value, axis: Value, dtype: Value, keepdims: Value, skips_nan: Value) -> Value:
    def square(x: Value, centre: Value) -> Value:
        size = squared_size(x - centre)
        return choose(x != x, convert(0, size.dtype), size) if skips_nan else size

    return np.sum(elementwise(square, a, mean), axis, dtype, None, keepdims)


def np_var(
    a: Value, axis: Value = None, dtype: Value = None, out: Value = None, ddof: Value = 0, keepdims: Value = False
) -> Value:
    a = _samples(a)
    total = _centred_sum(a, np.mean(a, axis, dtype, None, axis is not None), axis, dtype, keepdims, False)
    freedom = np.float64(max(reduced_count(a, axis) - ddof, 0))
    return deliver((total / freedom).astype(total.dtype, copy=False), out)


def np_std(
    a: Value, axis: Value = None, dtype: Value = None, out: Value = None, ddof: Value = 0, keepdims: Value = False
) -> Value:
    return deliver(np.sqrt(np_var(a, axis, dtype, None, ddof, keepdims)), out)


def np_ptp(a: Value, axis: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    most, least = np.max(a, axis, None, keepdims), np.min(a, axis, None, keepdims)
    if follows_numba() and kind(most) in ("i", "u"):
        wide = np.int64 if kind(most) == "i" else np.float64
        most, least = most.astype(wide), least.astype(wide)
    return deliver(most - least, out)


def np_count_nonzero(a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
    return np.sum(np.asarray(a) != 0, axis, None, None, keepdims)


def _aligned_weights(a: Value, weights: Value, axis: Value) -> Value:
    if weights.ndim == a.ndim and weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if weights.ndim != 1 or a.ndim == 1 or kind_of(axis) != "scalar" or weights.size != np.size(a, axis):
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    return np.moveaxis(weights[(None,) * (a.ndim - 1)], -1, axis)


def np_average(
    a: Value, axis: Value = None, weights: Value = None, returned: Value = False, *, keepdims: Value = False
) -> Value:
    a = np.asarray(a)
    if weights is None:
        average = np.mean(a, axis, None, None, keepdims)
        scale = convert(reduced_count(a, axis), average.dtype)
    else:
        aligned = _aligned_weights(a, np.asarray(weights), axis)
        dtype = result_type(mean_dtype(a, None), aligned)
        scale = np.sum(aligned, axis, dtype, None, keepdims)
        if np.any(scale == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        average = np.sum(a.astype(dtype, copy=False) * aligned, axis, None, None, keepdims) / scale
    return (average, unboxed(np.full(average.shape, scale))) if constant(returned, "returned") else average


def np_nansum(a: Value, axis: Value = None, dtype: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    return np.sum(without_nan(a, 0), axis, dtype, out, keepdims)


def np_nanprod(a: Value, axis: Value = None, dtype: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    return np.prod(without_nan(a, 1), axis, dtype, out, keepdims)


def _count_numbers(a: Value, axis: Value, keepdims: Value) -> Value:
    return np.sum(a == a, axis, None, None, keepdims)


def np_nanmean(a: Value, axis: Value = None, dtype: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    a = _samples(a)
    total = np_nansum(a, axis, mean_dtype(a, dtype), None, keepdims)
    return deliver((total / _count_numbers(a, axis, keepdims)).astype(total.dtype, copy=False), out)


def np_nanvar(
    a: Value, axis: Value = None, dtype: Value = None, out: Value = None, ddof: Value = 0, keepdims: Value = False
) -> Value:
    a = _samples(a)
    if kind(a) not in ("f", "c"):
        return np_var(a, axis, dtype, out, ddof, keepdims)
    total = _centred_sum(a, np_nanmean(a, axis, dtype, None, axis is not None), axis, dtype, keepdims, True)

    def divided(x: Value, count: Value) -> Value:
        return convert(choose(count > ddof, x / (count - ddof), math.nan), total.dtype)

    return deliver(elementwise(divided, total, _count_numbers(a, axis, keepdims)), out)


def np_nanstd(
    a: Value, axis: Value = None, dtype: Value = None, out: Value = None, ddof: Value = 0, keepdims: Value = False
) -> Value:
    return deliver(np.sqrt(np_nanvar(a, axis, dtype, None, ddof, keepdims)), out)


def _nan_extreme(a: Value, axis: Value, keepdims: Value, reduce: Value, loser: Value) -> Value:
    a = np.asarray(a)
    best = reduce(without_nan(a, complex(loser, loser) if kind(a) == "c" else loser), axis, None, keepdims)
    if kind(a) not in ("f", "c"):
        return best
    seen = np.any(a == a, axis, None, keepdims)
    return elementwise(lambda x, is_number: choose(is_number, x, convert(math.nan, a.dtype)), best, seen)


def np_nanmin(a: Value, axis: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    return deliver(_nan_extreme(a, axis, keepdims, np.min, math.inf), out)


def np_nanmax(a: Value, axis: Value = None, out: Value = None, keepdims: Value = False) -> Value:
    return deliver(_nan_extreme(a, axis, keepdims, np.max, -math.inf), out)


def _with_numbers(a: Value, axis: Value, loser: Value) -> Value:
    a = np.asarray(a)
    if a.size and not np.all(np.any(a == a, axis)):
        raise ValueError("All-NaN slice encountered")
    return without_nan(a, loser)


def np_nanargmin(a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
    return np.argmin(_with_numbers(a, axis, math.inf), axis, keepdims=keepdims)


def np_nanargmax(a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
    return np.argmax(_with_numbers(a, axis, -math.inf), axis, keepdims=keepdims)


def _as_lanes(a: Value, axis: Value) -> Value:
    """A copy whose last axis holds all the reduced ones."""
    check_has_axis(a, axis)

    def gathered(axes: Value) -> Value:
        moved, kept = permute(a, other_axes(axes, a.ndim) + axes), a.ndim - len(axes)
        return moved.copy().reshape((*moved.shape[:kept], math.prod(moved.shape[kept:])))

    return with_reduced_axes(a, axis, gathered)


def _per_lane(a: Value, axis: Value, keepdims: Value, shape: Value, element: Value) -> Value:
    if not constant(keepdims, "keepdims"):
        return tabulate(shape, element) if len(shape) else element(())
    result = tabulate(shape, element)

    def kept(axes: Value) -> Value:
        leading = len(shape) + len(axes) - a.ndim
        return with_kept_axes(result, tuple(leading + k for k in axes), True)

    return with_reduced_axes(a, axis, kept)


def _numbers_in(lane: Value) -> Value:
    """How many items of a sorted lane come before the NaNs."""
    if kind(lane) not in ("f", "c"):
        return lane.size
    return int(insertion_point(lane, math.nan if kind(lane) == "f" else complex(-math.inf, math.nan), False))


def _median(a: Value, axis: Value, keepdims: Value, skips_nan: Value) -> Value:
    a = _samples(a)
    lanes, dtype = _as_lanes(a, axis), mean_dtype(a, None)
    n = lanes.shape[-1]
    if n:
        sort_lanes(lanes, None if skips_nan else np.array((n >> 1,)))  # NumPy is far faster with one position

    def middle(index: Value) -> Value:
        lane = lanes[index]
        count = _numbers_in(lane) if skips_nan else n
        if count == 0 or (kind(a) in ("f", "c") and not skips_nan and np.any(lane[n >> 1 :] != lane[n >> 1 :])):
            return convert(math.nan, dtype)
        high = convert(peek(lane, (count >> 1,)), dtype)
        return high if count & 1 else (convert(lane[: count >> 1].max(), dtype) + high) / 2

    return _per_lane(a, axis, keepdims, lanes.shape[:-1], middle)


def np_median(a: Value, axis: Value = None, *, overwrite_input: Value = False, keepdims: Value = False) -> Value:
    return _median(a, axis, keepdims, False)


def np_nanmedian(a: Value, axis: Value = None, *, overwrite_input: Value = False, keepdims: Value = False) -> Value:
    return _median(a, axis, keepdims, True)


def _interpolated(lane: Value, count: Value, fraction: Value, dtype: Value) -> Value:
    place = (count - 1) * fraction
    below = min(convert(place, int), count - 1)
    low, high = convert(peek(lane, (below,)), dtype), convert(peek(lane, (min(below + 1, count - 1),)), dtype)
    weight = convert(place - below, dtype)
    return choose(weight >= 0.5, high - (high - low) * (1 - weight), low + (high - low) * weight)


def _quantile_by_numpy(a: Value, q: Value, axis: Value, method: Value, keepdims: Value, skips_nan: Value) -> Value:
    picks = method in ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")
    reduced = 0 if constant(keepdims, "keepdims") else a.ndim if axis is None else len(as_tuple(axis))
    return prelude.by_numpy(
        "numpy.nanquantile" if skips_nan else "numpy.quantile",
        a.dtype if picks else result_type(a, q, 1.0).type,
        np.ndim(q) + a.ndim - reduced,
        *(a, q, axis),
        keywords=(("method", method), ("keepdims", keepdims)),
    )


def _quantile(a: Value, q: Value, axis: Value, method: Value, keepdims: Value, skips_nan: Value) -> Value:
    a = np.asarray(a)
    if kind(a) in ("b", "c"):
        reject("quantiles need an array of real numbers, not ", a)
    fractions = np.asarray(q)
    if skips_nan and fractions.ndim and a.size == 0 and not follows_numba():
        raise ValueError("NumPy drops the axes of `q` for an empty array: test for one first")
    if constant(method, "method") != "linear":
        return _quantile_by_numpy(a, q, axis, method, keepdims, skips_nan)
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError("Quantiles must be in the range [0, 1], and percentiles in the range [0, 100]")
    dtype = result_type(a, q) if kind(q) != "f" else result_type(a, q, 1.0)
    lanes = _as_lanes(a, axis)
    if lanes.shape[-1] == 0 and not skips_nan:
        raise IndexError("index -1 is out of bounds for axis 0 with size 0")
    sort_lanes(lanes)

    def element(index: Value) -> Value:
        lane = lanes[index[fractions.ndim :]]
        count = _numbers_in(lane)
        if count == 0 or (count < lane.size and not skips_nan):
            return convert(math.nan, dtype)
        return _interpolated(lane, count, peek(fractions, index[: fractions.ndim]), dtype)

    return _per_lane(a, axis, keepdims, fractions.shape + lanes.shape[:-1], element)


def np_quantile(a: Value, q: Value, axis: Value = None, *, method: Value = "linear", keepdims: Value = False) -> Value:
    return _quantile(a, operand(q), axis, method, keepdims, False)


def np_nanquantile(
    a: Value, q: Value, axis: Value = None, *, method: Value = "linear", keepdims: Value = False
) -> Value:
    return _quantile(a, operand(q), axis, method, keepdims, True)


def np_percentile(
    a: Value, q: Value, axis: Value = None, *, method: Value = "linear", keepdims: Value = False
) -> Value:
    return _quantile(a, operand(q) / 100, axis, method, keepdims, False)


def np_nanpercentile(
    a: Value, q: Value, axis: Value = None, *, method: Value = "linear", keepdims: Value = False
) -> Value:
    return _quantile(a, operand(q) / 100, axis, method, keepdims, True)


def _variables(m: Value, rowvar: Value) -> Value:
    m = np.asarray(m)
    if m.ndim > 2:
        raise ValueError("m has more than 2 dimensions")
    return np.atleast_2d(m) if m.ndim < 2 or rowvar else m.T


def np_cov(m: Value, y: Value = None, rowvar: Value = True, bias: Value = False, ddof: Value = None) -> Value:
    rows = _variables(m, rowvar) if y is None else np.concatenate((_variables(m, rowvar), _variables(y, rowvar)))
    rows = rows.astype(result_type(rows, np.float64), copy=False)
    centred = rows - rows.mean(1, keepdims=True)
    freedom = np.float64(max(rows.shape[1] - (int(not bias) if ddof is None else ddof), 0))
    covariance = (centred @ conjugated(centred).T) * (1 / freedom)
    if y is None and np.ndim(m) < 2:
        return covariance.reshape(())
    if len(rows) == 1:
        raise ValueError("NumPy drops the axes of the result for a matrix of one variable: pass it as a vector")
    return covariance


def _within_one(x: Value) -> Value:
    if kind(x) == "c":
        return convert(complex(_within_one(x.real), _within_one(x.imag)), x.dtype)
    return choose(x > 1, 1.0, choose(x < -1, -1.0, x))


def np_corrcoef(x: Value, y: Value = None, rowvar: Value = True) -> Value:
    c = np_cov(x, y, rowvar)
    if c.ndim == 0:
        return c / c
    deviations = np.sqrt(elementwise(lambda v: convert(v.real, real_dtype(c.dtype)), np.diag(c)))
    return elementwise(_within_one, c / deviations[:, None] / deviations)


def np_allclose(a: Value, b: Value, rtol: Value = 1e-05, atol: Value = 1e-08, equal_nan: Value = False) -> Value:
    return bool(np.all(np.isclose(a, b, rtol, atol, equal_nan)))


def np_array_equal(a1: Value, a2: Value, equal_nan: Value = False) -> Value:
    a, b = np.asarray(a1), np.asarray(a2)
    if a.shape != b.shape:
        return False
    return bool(np.all(elementwise(lambda x, y: (x == y) | (bool(equal_nan) & (x != x) & (y != y)), a, b)))


array_var, array_std = np_var, np_std
