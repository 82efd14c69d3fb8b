"""The samplers of parallel code: each turns one random word and Python numbers into a Python number."""

import math

from .arithmetic import copysign, fabs
from .intrinsics import Value, choose, convert, primitive
from .streams import derived, open_unit, unit

LARGEST_SEARCHED_MEAN = 10  # above this, rejection beats walking up from zero


def _log(x: Value) -> Value:
    return primitive("log", x)


def _over(a: Value, b: Value) -> Value:
    return primitive("div", a, b)


def _log_factorial(k: Value) -> Value:
    return primitive("lgamma", k + 1.0)


def sample_uniform(word: Value, low: Value, high: Value) -> Value:
    return low + (high - low) * unit(word)


def sample_normal(word: Value, loc: Value = 0.0, scale: Value = 1.0) -> Value:
    """Box and Muller's method, which has no branch."""
    radius = primitive("sqrt", -2 * _log(open_unit(word)))
    return loc + scale * radius * primitive("cos", math.pi * unit(derived(word)))


def sample_lognormal(word: Value, mean: Value, sigma: Value) -> Value:
    return primitive("exp", sample_normal(word, mean, sigma))


def sample_exponential(word: Value, scale: Value = 1.0) -> Value:
    return -_log(open_unit(word)) * scale


def sample_laplace(word: Value, loc: Value, scale: Value) -> Value:
    return loc + choose(word & 1, scale, -scale) * sample_exponential(word)


def sample_logistic(word: Value, loc: Value, scale: Value) -> Value:
    return loc + scale * _log(_over(open_unit(word), 1 - open_unit(word)))


def sample_gumbel(word: Value, loc: Value, scale: Value) -> Value:
    return loc - scale * _log(sample_exponential(word))


def sample_rayleigh(word: Value, scale: Value) -> Value:
    return scale * primitive("sqrt", sample_exponential(word, 2.0))


def sample_weibull(word: Value, shape: Value) -> Value:
    return choose(shape == 0, 0.0, primitive("pow", sample_exponential(word), _over(1.0, shape)))


def sample_pareto(word: Value, shape: Value) -> Value:
    return primitive("expm1", _over(sample_exponential(word), shape))


def sample_pythons_pareto(word: Value, shape: Value) -> Value:
    return primitive("exp", _over(sample_exponential(word), shape))


def sample_cauchy(word: Value) -> Value:
    return primitive("tan", math.pi * (open_unit(word) - 0.5))


def sample_triangular(word: Value, left: Value, mode: Value, right: Value) -> Value:
    width, u = right - left, unit(word)
    rising = left + copysign(primitive("sqrt", u * width * (mode - left)), width)
    falling = right - copysign(primitive("sqrt", (1 - u) * width * (right - mode)), width)
    return choose(u <= _over(mode - left, width), rising, falling)


def _log_gamma_sample(word: Value, shape: Value) -> Value:
    """Marsaglia and Tsang's method (2000). A logarithm, since for a small shape the sample underflows."""
    d = choose(shape < 1, shape + 1, shape) - 1 / 3
    c = _over(1.0, primitive("sqrt", 9 * d))
    boost = choose(shape < 1, _over(_log(open_unit(word)), shape), 0.0)
    taken = 1
    while True:
        x = sample_normal(derived(word, taken))
        v = (1 + c * x) * (1 + c * x) * (1 + c * x)
        refused = _log(open_unit(derived(word, taken + 1))) >= 0.5 * x * x + d * (1 - v + _log(v))
        if not ((v <= 0) | refused):  # a NaN or an infinite shape ends the loop too
            return _log(d * v) + boost
        taken += 2


def sample_gamma(word: Value, shape: Value, scale: Value = 1.0) -> Value:
    return scale * primitive("exp", _log_gamma_sample(word, shape))


def sample_beta(word: Value, a: Value, b: Value) -> Value:
    odds = primitive("exp", _log_gamma_sample(derived(word, 1), b) - _log_gamma_sample(derived(word, 2), a))
    return _over(1.0, 1 + odds)


def sample_chisquare(word: Value, df: Value) -> Value:
    return sample_gamma(word, 0.5 * df, 2.0)


def sample_student(word: Value, df: Value) -> Value:
    return sample_normal(derived(word, 1)) * primitive("sqrt", _over(df, sample_chisquare(derived(word, 2), df)))


def sample_geometric(word: Value, p: Value) -> Value:
    failures = _over(_log(open_unit(word)), primitive("log1p", -p))
    return choose(failures < 2.0**63, convert(failures, int) + 1, 0x7FFFFFFFFFFFFFFF)


def _searched(word: Value, chance: Value, ratio: Value) -> Value:
    """Inversion, from the chance of 0 and the ratio of each later chance to the one before."""
    k, rest = 0, unit(word)
    while (rest >= chance) & (chance * ratio(k + 1) > 1e-20):
        k, rest, chance = k + 1, rest - chance, chance * ratio(k + 1)
    return k


def _by_transformed_rejection(word: Value, hat: Value, highest: Value, log_chance: Value) -> Value:
    """Hörmann's method (1993), which serves both the Poisson and the binomial distribution."""
    a, b, centre, squeeze, height = hat
    taken = 1
    while True:
        u, v = open_unit(derived(word, taken)) - 0.5, open_unit(derived(word, taken + 1))
        edge = 0.5 - fabs(u)
        k = primitive("floor", (_over(2 * a, edge) + b) * u + centre)
        if (k >= 0) & (k <= highest) and (
            (edge >= 0.07) & (v <= squeeze) or _log(_over(v * height, _over(a, edge * edge) + b)) <= log_chance(k)
        ):
            return convert(k, int)
        taken += 2


def sample_poisson(word: Value, mean: Value) -> Value:
    if not mean >= LARGEST_SEARCHED_MEAN:
        return _searched(word, primitive("exp", -mean), lambda k: _over(mean, k))
    b = 0.931 + 2.53 * primitive("sqrt", mean)
    hat = -0.059 + 0.02483 * b, b, mean + 0.43, 0.9277 - _over(3.6224, b - 2), 1.1239 + _over(1.1328, b - 3.4)
    return _by_transformed_rejection(word, hat, math.inf, lambda k: k * _log(mean) - mean - _log_factorial(k))


def _rare_successes(word: Value, n: Value, p: Value) -> Value:
    odds = _over(p, 1 - p)
    if not n * p >= LARGEST_SEARCHED_MEAN:
        return _searched(word, primitive("exp", n * primitive("log1p", -p)), lambda k: odds * _over(n - k + 1, k))
    spread, mode = primitive("sqrt", n * p * (1 - p)), primitive("floor", (n + 1) * p)
    b = 1.15 + 2.53 * spread
    hat = -0.0873 + 0.0248 * b + 0.01 * p, b, n * p + 0.5, 0.92 - _over(4.2, b), (2.83 + _over(5.1, b)) * spread

    def log_chance(k: Value) -> Value:
        ways = _log_factorial(mode) + _log_factorial(n - mode) - _log_factorial(k) - _log_factorial(n - k)
        return ways + (k - mode) * _log(odds)

    return _by_transformed_rejection(word, hat, n, log_chance)


def sample_binomial(word: Value, n: Value, p: Value) -> Value:
    count = _rare_successes(word, convert(n, float), min(p, 1 - p))
    return choose(p > 0.5, convert(n, int) - count, count)
