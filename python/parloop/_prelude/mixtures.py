"""Distributions that are drawn by way of others, in parallel loops and under Numba's rules.

Each takes its draws in Numba's order. Elsewhere NumPy draws them itself: see rare.py.
"""

import math

import numpy as np

from .intrinsics import Value, allocate, broadcast_shapes, convert, follows_numba, kind_of, poke
from .random import (
    forbid,
    random_binomial,
    random_chisquare,
    random_gamma,
    random_poisson,
    random_random,
    random_standard_exponential,
    random_standard_normal,
)
from .ufunc_rules import operand, stretched_peek


def _as_shape(size: Value) -> Value:
    return () if size is None else (size,) if kind_of(size) == "scalar" else tuple(size)


def each_drawn(one: Value, result: Value, size: Value, *given: Value) -> Value:
    """`one` of the parameters as floats: once, or for each element of an array."""
    parameters = tuple(operand(x) for x in given)
    common = broadcast_shapes(*(np.shape(x) for x in parameters))
    if size is None and len(common) == 0:
        return convert(one(*(convert(stretched_peek(x, ()), float) for x in parameters)), result)
    shape = common if size is None else _as_shape(size)
    forbid(broadcast_shapes(common, shape) != shape, "shape mismatch: the parameters cannot be broadcast to the size")
    draws = allocate(shape, result.type, False)
    for index in np.ndindex(shape):
        poke(draws, index, one(*(convert(stretched_peek(x, index), float) for x in parameters)))
    return draws


def one_f(dfnum: Value, dfden: Value) -> Value:
    above = random_chisquare(dfnum) * dfden
    return above / (random_chisquare(dfden) * dfnum)


def one_power(a: Value) -> Value:
    forbid(a <= 0, "a <= 0")
    return np.power(1 - np.exp(-random_standard_exponential()), 1 / a)


def one_negative_binomial(n: Value, p: Value) -> Value:
    forbid(not (n > 0 and 0 < p <= 1), "n must be positive, and p above 0 and at most 1")
    return random_poisson(random_gamma(n, (1 - p) / p))


def one_noncentral_chisquare(df: Value, nonc: Value) -> Value:
    forbid(df <= 0 or nonc < 0, "df <= 0 or nonc < 0")
    if nonc != nonc:
        return math.nan
    if df <= 1:
        return random_chisquare(df + 2 * random_poisson(nonc / 2))
    central = random_chisquare(df - 1)
    shifted = random_standard_normal() + math.sqrt(nonc)
    return central + shifted * shifted


def one_wald(mean: Value, scale: Value) -> Value:
    """By Michael, Schucany and Haas: one of the two roots for a chi-squared draw."""
    forbid(mean <= 0 or scale <= 0, "mean <= 0 or scale <= 0")
    normal = random_standard_normal()
    y = mean * normal * normal
    root = mean + mean / (2 * scale) * (y - math.sqrt(4 * scale * y + y * y))
    return root if random_random() <= mean / (mean + root) else mean * mean / root


def one_zipf(a: Value) -> Value:
    """By Devroye's rejection from a Pareto draw."""
    forbid(not a > 1, "a <= 1 or a is NaN")
    top = np.power(2.0, a - 1)
    while a < 1025:  # beyond that `top` is infinite, and no other value has any chance
        x = np.floor(np.power(1 - random_random(), -1 / (a - 1)))
        height, ratio = random_random(), np.power(1 + 1 / x, a - 1)
        if x < 2.0**63 and height * x * (ratio - 1) / (top - 1) <= ratio / top:
            return convert(x, int)
    return 1


def one_logseries(p: Value) -> Value:
    """By Kemp's second accelerated generator."""
    forbid(not 0 <= p < 1, "p < 0, p >= 1 or p is NaN")
    height = random_random()
    if height >= p:
        return 1
    q = 1 - np.exp(np.log(1 - p) * random_random())
    if 0 < height <= q * q:
        return convert(1 + np.log(height) / np.log(q), int)
    return 1 if height >= q else 2


def one_hypergeometric(ngood: Value, nbad: Value, nsample: Value) -> Value:
    """Takes the items one by one, and follows the rarer kind."""
    forbid(not (ngood >= 0 and nbad >= 0), "ngood < 0 or nbad < 0")
    forbid(not 1 - follows_numba() <= nsample <= ngood + nbad, "nsample < 1 or ngood + nbad < nsample")
    rarer = left = min(ngood, nbad)
    for taken in range(int(nsample)):
        if left <= 0:
            break
        left -= np.floor(random_random() + left / (ngood + nbad - taken))
    return nsample - (rarer - left) if ngood > nbad else rarer - left


def angle_about(mu: Value, kappa: Value, unit: Value) -> Value:
    """A von Mises draw from 0 to two pi, by Best and Fisher's rejection. `unit` draws from 0 to 1."""
    if kappa <= 1e-6:
        return math.tau * unit()
    if kappa != kappa:
        return math.nan
    half = 0.5 / kappa
    r, z = half + math.sqrt(1 + half * half), 0.0
    while True:
        z = math.cos(math.pi * unit())
        d, height = z / (r + z), unit()
        if height < 1 - d * d or height <= (1 - d) * math.exp(d):
            break
    turn = math.acos(max(-1.0, min(1.0, (1 / r + z) / (1 + 1 / r * z))))
    return (mu + turn if unit() > 0.5 else mu - turn) % math.tau


def one_vonmises(mu: Value, kappa: Value) -> Value:
    """NumPy's angles run from minus pi, and Numba's from 0."""
    forbid(kappa < 0, "kappa < 0")
    angle = angle_about(mu, kappa, random_random)
    return angle if follows_numba() or angle <= math.pi else angle - math.tau


def _vector(values: Value) -> Value:
    values = np.asarray(values)
    forbid(values.ndim != 1, "the parameters of the distribution must be a vector")
    return values.ravel()


def drawn_shares(alpha: Value, size: Value) -> Value:
    """np.random.dirichlet."""
    alpha = _vector(alpha)
    forbid(alpha <= 0, "alpha <= 0")
    shares = allocate((*_as_shape(size), len(alpha)), np.float64, False)
    for index in np.ndindex(shares.shape[:-1]):
        row, total = shares[index], 0.0
        for k in range(len(alpha)):
            row[k] = random_gamma(alpha[k], 1.0)
            total += row[k]
        for k in range(len(alpha)):
            row[k] /= total
    return shares


def drawn_counts(n: Value, pvals: Value, size: Value) -> Value:
    """np.random.multinomial."""
    chances = _vector(pvals)
    forbid(n < 0 or len(chances) == 0, "n < 0, or there are no pvals")
    forbid(~((chances >= 0) & (chances <= 1)), "pvals < 0, pvals > 1 or pvals contains NaNs")
    if not follows_numba():
        forbid(chances[:-1].astype(np.float64).sum() > 1 + 1e-12, "sum(pvals[:-1]) > 1.0")
    counts = allocate((*_as_shape(size), len(chances)), np.int64, True)
    for index in np.ndindex(counts.shape[:-1]):
        row, left, rest = counts[index], int(n), 1.0
        for k in range(len(chances) - 1):
            row[k] = random_binomial(left, min(float(chances[k]) / rest, 1.0))
            left, rest = left - int(row[k]), rest - float(chances[k])
            if left <= 0:
                break
        row[-1] += left
    return counts
