"""Counting values into bins."""

import math

import numpy as np

from .._runtime.threads import pndindex, prange
from .axes import constant
from .intrinsics import Value, allocate, convert, follows_numba, kind_of, peek, poke, refuse, reject, result_type
from .operators import kind
from .sorting import insertion_point


def np_bincount(x: Value, weights: Value = None, minlength: Value = 0) -> Value:
    x = np.asarray(x)
    if kind(x) in ("f", "c"):
        raise TypeError(f"Cannot cast array data from {x.dtype.name} to int64 according to the rule 'safe'")
    if x.ndim != 1:
        raise ValueError("np.bincount needs an array of one dimension")
    if minlength < 0:
        raise ValueError("'minlength' must not be negative")
    amounts: Value = 1 if weights is None else np.asarray(weights)
    if weights is not None and amounts.shape != x.shape:
        raise ValueError("The weights and list don't have the same length.")
    if kind(amounts) == "c":
        raise TypeError("Cannot cast complex weights to float64 according to the rule 'safe'")
    if weights is not None and x.size == 0 and not follows_numba():
        raise ValueError("NumPy's bincount gives integers for no values, whatever the weights: test for that first")
    lowest, highest = 0, -1
    for k in prange(x.size):
        lowest, highest = min(lowest, convert(peek(x, (k,)), int)), max(highest, convert(peek(x, (k,)), int))
    if lowest < 0:
        raise ValueError("'list' argument must have no negative elements")
    if highest + 1 < 0:
        raise ValueError("array is too big")
    counts = allocate((max(highest + 1, int(minlength)),), np.int64 if weights is None else np.float64, True)
    for k in prange(x.size):
        at = (convert(peek(x, (k,)), int),)
        poke(counts, at, peek(counts, at) + convert(peek(amounts, (k,)), counts.dtype))
    return counts


def _outer_edges(a: Value, limits: Value) -> Value:
    if limits is not None:
        low, high = limits
    elif a.size == 0:
        low, high = convert(0, a.dtype), convert(1, a.dtype)
    else:
        low, high = a.min(), a.max()
    if low > high:
        raise ValueError("max must be larger than min in range parameter.")
    if not (abs(low * 1.0) < math.inf and abs(high * 1.0) < math.inf):
        raise ValueError(f"range of [{low}, {high}] is not finite")
    margin = 0.5 if low == high else 0.0
    return low - margin, high + margin


def np_histogram_bin_edges(a: Value, bins: Value = 10, range: Value = None) -> Value:
    a = np.asarray(a)
    if kind_of(bins) == "string":
        refuse("bins must be a number or the edges: rules such as 'auto' are not supported")
    if kind(a) == "c":
        reject("cannot make a histogram of ", a)
    if kind_of(bins) != "scalar":
        edges = np.asarray(bins)
        if edges.ndim != 1:
            raise ValueError("`bins` must be 1d, when an array")
        if np.any(edges[:-1] > edges[1:]):
            raise ValueError("`bins` must increase monotonically, when an array")
        return edges
    if kind(bins) not in ("i", "u"):
        raise TypeError("`bins` must be an integer, a string, or an array")
    if bins < 1:
        raise ValueError("`bins` must be positive, when an integer")
    low, high = _outer_edges(a, range)
    if follows_numba():
        low, high = np.float64(low), np.float64(high)
    edges = np.linspace(low, high, int(bins) + 1, dtype=result_type(low, high, a))
    if np.any(edges[:-1] >= edges[1:]):
        raise ValueError(f"Too many bins for data range. Cannot create {bins} finite-sized bins.")
    return edges


def _even_bin(edges: Value, x: Value) -> Value:
    """A guess by division, then a step either way where rounding put it on the wrong side of an edge."""
    last = edges.size - 2
    low, high = convert(peek(edges, (0,)), np.float64), convert(peek(edges, (last + 1,)), np.float64)
    k = min(max(convert((x - low) / (high - low) * (last + 1), int), 0), last)
    k -= int((k > 0) & (x < peek(edges, (k,))))
    return k + int((k < last) & (x >= peek(edges, (k + 1,))))


def np_histogram(
    a: Value, bins: Value = 10, range: Value = None, density: Value = None, weights: Value = None
) -> Value:
    a = np.asarray(a)
    a = a.astype(np.uint8) if kind(a) == "b" else a
    amounts: Value = 1 if weights is None else np.asarray(weights)
    if weights is not None and amounts.shape != a.shape:
        raise ValueError("weights should have the same shape as a.")
    edges = np_histogram_bin_edges(a, bins, range)
    dtype = result_type(amounts).type
    counts = allocate((max(edges.size - 1, 0),), result_type(dtype, np.float64) if kind(dtype) == "f" else dtype, True)
    if counts.size:
        low, high = peek(edges, (0,)), peek(edges, (counts.size,))
        for index in pndindex(a.shape):
            x = peek(a, index)
            if (x >= low) & (x <= high):
                k = _even_bin(edges, x) if kind_of(bins) == "scalar" else insertion_point(edges[1:-1], x, True)
                poke(counts, (k,), peek(counts, (k,)) + peek(amounts, index))
    if constant(density, "density"):
        return counts / np.diff(edges).astype(np.float64) / counts.sum(), edges
    return counts.astype(dtype, copy=False), edges
