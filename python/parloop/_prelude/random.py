"""np.random and Python's random module. Both draw from the one current stream."""

import math
from collections.abc import Callable

import numpy as np

from . import distributions as samplers
from .intrinsics import (
    Value,
    allocate,
    check_writable,
    convert,
    follows_numba,
    item_at,
    kind_of,
    present,
    reject,
    tabulate,
)
from .lists import as_index
from .operators import as_dtype, kind
from .streams import below, draw, next_word, reseed, unit, up_to, word_at
from .ufunc_rules import operand

LARGEST_POISSON_MEAN = 9.2e18


def _forbid(wrong: Value, message: Value) -> None:
    if wrong.any() if kind_of(wrong) == "array" else wrong:
        raise ValueError(message)


def _real(x: Value) -> Value:
    x = operand(x)
    if kind(x) == "c":
        reject("a real number is needed here, not ", x)
    return convert(x, float) if kind_of(x) == "scalar" else x


def _not_negative(x: Value, message: Value) -> Value:
    _forbid(_real(x) < 0, message)
    return _real(x)


def _positive(x: Value, message: Value) -> Value:
    _forbid(_real(x) <= 0, message)
    return _real(x)


def _draw_real(sample: Value, size: Value, *parameters: Value) -> Value:
    return draw(lambda word, *values: sample(word, *(convert(x, float) for x in values)), size, *parameters)


def random_seed(seed: Value = None) -> None:
    if seed is not None and kind_of(present(seed)) == "scalar" and not follows_numba():
        _forbid((seed < 0) | (seed > 0xFFFFFFFF), "Seed must be between 0 and 2**32 - 1")
    reseed(seed)


def random_random(size: Value = None) -> Value:
    return draw(unit, size)


random_random_sample = random_ranf = random_sample = random_random


def random_rand(*shape: Value) -> Value:
    return draw(unit, shape if shape else None)


def random_standard_normal(size: Value = None) -> Value:
    return draw(samplers.sample_normal, size)


def random_randn(*shape: Value) -> Value:
    return random_standard_normal(shape if shape else None)


def _whole(n: Value) -> Value:
    n = operand(n)
    return int(n) if kind_of(n) == "scalar" and kind(n) in ("b", "f") else n


def _integer_between(word: Value, low: Value, high: Value) -> Value:
    start = convert(low, np.uint64)
    return start + up_to(word, convert(high, np.uint64) - start - 1)


def random_randint(low: Value, high: Value = None, size: Value = None, dtype: Value = int) -> Value:
    start, stop = (0, _whole(low)) if high is None else (_whole(low), _whole(high))
    result: Value = int if dtype is int else as_dtype(dtype)
    if kind(result) in ("f", "c"):
        reject("np.random.randint cannot give ", result)
    if size is None or np.prod(size) != 0:
        _forbid(start >= stop, "low >= high")
    bits = 1 if kind(result) == "b" else 8 * result.itemsize - (kind(result) == "i")
    _forbid(start < (-1 << bits if kind(result) == "i" else 0), "low is out of bounds for the dtype")
    if bits < 63:
        _forbid(stop > 1 << bits, "high is out of bounds for the dtype")
    return draw(lambda word, a, b: convert(_integer_between(word, a, b), result), size, start, stop)


def random_uniform(low: Value = 0.0, high: Value = 1.0, size: Value = None) -> Value:
    finite = np.isfinite(_real(high) - _real(low))
    if not (finite.all() if kind_of(finite) == "array" else finite):
        raise OverflowError("Range exceeds valid bounds")
    return _draw_real(samplers.sample_uniform, size, _real(low), _real(high))


def _located(name: str) -> Callable[..., Value]:
    sample = getattr(samplers, f"sample_{name}")

    def function(loc: Value = 0.0, scale: Value = 1.0, size: Value = None) -> Value:
        return _draw_real(sample, size, _real(loc), _not_negative(scale, "scale < 0"))

    function.__name__ = f"random_{name}"
    return function


random_normal = _located("normal")
random_laplace = _located("laplace")
random_logistic = _located("logistic")
random_gumbel = _located("gumbel")


def random_lognormal(mean: Value = 0.0, sigma: Value = 1.0, size: Value = None) -> Value:
    return _draw_real(samplers.sample_lognormal, size, _real(mean), _not_negative(sigma, "sigma < 0"))


def random_exponential(scale: Value = 1.0, size: Value = None) -> Value:
    return _draw_real(samplers.sample_exponential, size, _not_negative(scale, "scale < 0"))


def random_standard_exponential(size: Value = None) -> Value:
    return draw(samplers.sample_exponential, size)


def random_rayleigh(scale: Value = 1.0, size: Value = None) -> Value:
    return _draw_real(samplers.sample_rayleigh, size, _not_negative(scale, "scale < 0"))


def random_weibull(a: Value, size: Value = None) -> Value:
    return _draw_real(samplers.sample_weibull, size, _not_negative(a, "a < 0"))


def random_pareto(a: Value, size: Value = None) -> Value:
    return _draw_real(samplers.sample_pareto, size, _positive(a, "a <= 0"))


def random_standard_cauchy(size: Value = None) -> Value:
    return draw(samplers.sample_cauchy, size)


def random_triangular(left: Value, mode: Value, right: Value, size: Value = None) -> Value:
    left, mode, right = _real(left), _real(mode), _real(right)
    _forbid((left > mode) | (mode > right) | (left == right), "left <= mode <= right and left < right must hold")
    return _draw_real(samplers.sample_triangular, size, left, mode, right)


def random_gamma(shape: Value, scale: Value = 1.0, size: Value = None) -> Value:
    return _draw_real(samplers.sample_gamma, size, _not_negative(shape, "shape < 0"), _not_negative(scale, "scale < 0"))


def random_standard_gamma(shape: Value, size: Value = None) -> Value:
    return random_gamma(shape, 1.0, size)


def random_beta(a: Value, b: Value, size: Value = None) -> Value:
    return _draw_real(samplers.sample_beta, size, _positive(a, "a <= 0"), _positive(b, "b <= 0"))


def random_chisquare(df: Value, size: Value = None) -> Value:
    return _draw_real(samplers.sample_chisquare, size, _positive(df, "df <= 0"))


def random_standard_t(df: Value, size: Value = None) -> Value:
    return _draw_real(samplers.sample_student, size, _positive(df, "df <= 0"))


def random_poisson(lam: Value = 1.0, size: Value = None) -> Value:
    lam = _real(lam)
    _forbid((lam < 0) | (lam != lam) | (lam > LARGEST_POISSON_MEAN), "lam < 0, lam is NaN or lam is too large")
    return _draw_real(samplers.sample_poisson, size, lam)


def random_geometric(p: Value, size: Value = None) -> Value:
    p = _real(p)
    _forbid((p <= 0) | (p > 1) | (p != p), "p <= 0, p > 1 or p is NaN")
    return _draw_real(samplers.sample_geometric, size, p)


def random_binomial(n: Value, p: Value, size: Value = None) -> Value:
    n, p = _whole(n), _real(p)
    _forbid((p < 0) | (p > 1) | (p != p), "p < 0, p > 1 or p is NaN")
    _forbid(n < 0, "n < 0")
    return draw(lambda word, count, chance: samplers.sample_binomial(word, count, float(chance)), size, n, p)


def _swap(x: Value, i: Value, j: Value) -> None:
    if kind_of(x) == "array" and x.ndim > 1:
        for index in np.ndindex(x.shape[1:]):
            x[i][index], x[j][index] = x[j][index], x[i][index]
    else:
        x[i], x[j] = x[j], x[i]


def _shuffle_front(x: Value, count: Value) -> None:
    base = next_word()
    for k in range(count):
        _swap(x, k, k + below(word_at(base, k), len(x) - k))


def random_shuffle(x: Value) -> None:
    if kind_of(x) == "array":
        check_writable(x)
    _shuffle_front(x, len(x))


def _positions(count: Value) -> Value:
    return tabulate((max(count, 0),), lambda index: index[0])


def random_permutation(x: Value) -> Value:
    shuffled = _positions(as_index(x)) if kind_of(x) == "scalar" else np.array(x)
    random_shuffle(shuffled)
    return shuffled


def _checked_chances(p: Value, count: Value) -> Value:
    p = np.asarray(p)
    if p.ndim != 1 or len(p) != count:
        raise ValueError("'a' and 'p' must have same size")
    total = 0.0
    for chance in p:
        _forbid(not chance >= 0, "probabilities are not non-negative")
        total += float(chance)
    _forbid(
        abs(total - 1) > math.sqrt(2.0**-23 if p.dtype == np.float32 else 2.0**-52), "probabilities do not sum to 1"
    )
    return p


def _running_totals(weights: Value) -> Value:
    totals, total = allocate((len(weights),), np.float64, False), 0.0
    for k in range(len(weights)):
        total += float(weights[k])
        totals[k] = total
    return totals


def _weighted_position(word: Value, totals: Value) -> Value:
    target = unit(word) * totals[-1]
    low, high = 0, len(totals) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if target < totals[middle] else (middle + 1, high)
    return low


def _distinct_positions(count: Value, wanted: Value, p: Value) -> Value:
    _forbid(wanted > count, "Cannot take a larger sample than population when 'replace=False'")
    if p is None:
        positions = _positions(count)
        _shuffle_front(positions, wanted)
        return positions[:wanted].copy()
    _forbid(np.count_nonzero(p) < wanted, "Fewer non-zero entries in p than size")
    # Each candidate arrives after an exponential wait, at its own rate, and the first to arrive are taken.
    return np.argsort(random_standard_exponential(count) / np.abs(p))[:wanted].copy()


def _chosen_positions(count: Value, size: Value, replace: Value, p: Value) -> Value:
    if size is not None and not replace:
        shape = (size,) if kind_of(size) == "scalar" else tuple(size)
        _forbid(min(0, 0, *shape) < 0, "negative dimensions are not allowed")
        return _distinct_positions(count, int(math.prod(shape)), p).reshape(shape)
    if p is None:
        return draw(below, size, count)
    totals = _running_totals(p)
    return draw(lambda word: _weighted_position(word, totals), size)


def random_choice(a: Value, size: Value = None, replace: Value = True, p: Value = None) -> Value:
    a = operand(a)
    if kind_of(a) == "array" and a.ndim != 1:
        raise ValueError("a must be 1-dimensional")
    count = as_index(a) if kind_of(a) == "scalar" else len(a)
    if size is None or np.prod(size) != 0:
        _forbid(count <= 0, "'a' cannot be empty unless no samples are taken")
    positions = _chosen_positions(count, size, replace, None if p is None else _checked_chances(p, count))
    return positions if kind_of(a) == "scalar" else a[positions]


def pyrandom_seed(a: Value = None) -> None:
    reseed(a)


def pyrandom_random() -> Value:
    return unit(next_word())


def pyrandom_getrandbits(k: Value, /) -> Value:
    _forbid(as_index(k) < 0, "number of bits must be non-negative")
    if k > 63:
        raise OverflowError("more than 63 bits do not fit in an int")
    return int(next_word() >> convert(64 - as_index(k), np.uint64))


def pyrandom_randint(a: Value, b: Value) -> Value:
    _forbid(a > b, "empty range for randint()")
    return int(_integer_between(next_word(), as_index(a), as_index(b) + 1))


def pyrandom_randrange(start: Value, stop: Value = None, step: Value = 1) -> Value:
    choices = range(start) if stop is None else range(start, stop, step)
    _forbid(len(choices) == 0, "empty range for randrange()")
    return pyrandom_choice(choices)


def pyrandom_choice(seq: Value) -> Value:
    if len(seq) == 0:
        raise IndexError("Cannot choose from an empty sequence")
    return item_at(seq, below(next_word(), len(seq)))


def pyrandom_shuffle(x: Value) -> None:
    random_shuffle(x)


def pyrandom_sample(population: Value, k: Value) -> Value:
    _forbid(not 0 <= k <= len(population), "Sample larger than population or is negative")
    return [item_at(population, position) for position in _distinct_positions(len(population), k, None)]


def pyrandom_uniform(a: Value, b: Value) -> Value:
    return samplers.sample_uniform(next_word(), a, b)


def pyrandom_triangular(low: Value = 0.0, high: Value = 1.0, mode: Value = None) -> Value:
    peak = 0.5 * (low + high) if mode is None else mode
    return samplers.sample_triangular(next_word(), float(low), float(peak), float(high))


def pyrandom_gauss(mu: Value = 0.0, sigma: Value = 1.0) -> Value:
    return mu + sigma * samplers.sample_normal(next_word())


pyrandom_normalvariate = pyrandom_gauss


def pyrandom_lognormvariate(mu: Value, sigma: Value) -> Value:
    return math.exp(pyrandom_gauss(mu, sigma))


def pyrandom_expovariate(lambd: Value = 1.0) -> Value:
    return samplers.sample_exponential(next_word()) / lambd


def pyrandom_gammavariate(alpha: Value, beta: Value) -> Value:
    _forbid((alpha <= 0) | (beta <= 0), "gammavariate: alpha and beta must be > 0.0")
    return samplers.sample_gamma(next_word(), float(alpha), float(beta))


def pyrandom_betavariate(alpha: Value, beta: Value) -> Value:
    return random_beta(alpha, beta)


def pyrandom_paretovariate(alpha: Value) -> Value:
    return math.exp(samplers.sample_exponential(next_word()) / alpha)


def pyrandom_weibullvariate(alpha: Value, beta: Value) -> Value:
    return alpha * math.pow(samplers.sample_exponential(next_word()), 1.0 / beta)
