"""np.random. Each function takes its draws in NumPy's order, or in Numba's where the caller follows Numba."""

import functools
import math
from collections.abc import Callable

import numpy as np

from . import distributions as samplers
from . import draws
from .draws import NUMPY, draw, draw_one, drop_leftover, is_seeded_by_host, reseed
from .intrinsics import (
    OnHost,
    Value,
    allocate,
    check_writable,
    convert,
    follows_numba,
    kind_of,
    perform,
    present,
    reject,
    result_type,
    tabulate,
)
from .lists import as_index
from .operators import as_dtype, kind
from .streams import unit, up_to
from .ufunc_rules import operand

LARGEST_POISSON_MEAN = 2.0**63 - 10 * 2.0**31.5

_law = functools.partial(draws.law, NUMPY)
_threaded_law = functools.partial(_law, numba_threads_it=True)
UNIT = _threaded_law(unit, "unit")
UNIFORM = _threaded_law(samplers.sample_uniform, "uniform")
NORMAL = _threaded_law(samplers.sample_normal, "normal")
LOGNORMAL = _threaded_law(samplers.sample_lognormal, "lognormal")
LAPLACE = _threaded_law(samplers.sample_laplace, "laplace")
LOGISTIC = _law(samplers.sample_logistic, "logistic")
GUMBEL = _law(samplers.sample_gumbel, "gumbel")
EXPONENTIAL = _threaded_law(samplers.sample_exponential, "exponential")
STANDARD_EXPONENTIAL = _law(samplers.sample_exponential, "exponential")
RAYLEIGH = _threaded_law(samplers.sample_rayleigh, "rayleigh", "numba_rayleigh")
WEIBULL = _threaded_law(samplers.sample_weibull, "weibull")
PARETO = _law(samplers.sample_pareto, "pareto", "numba_pareto")
CAUCHY = _law(samplers.sample_cauchy, "cauchy")
TRIANGULAR = _threaded_law(samplers.sample_triangular, "triangular", "numba_triangular")
GAMMA = _threaded_law(samplers.sample_gamma, "gamma", "python_gamma")
STANDARD_GAMMA = _law(samplers.sample_gamma, "gamma", "python_gamma")
BETA = _threaded_law(samplers.sample_beta, "beta", "python_beta")
CHISQUARE = _threaded_law(samplers.sample_chisquare, "chisquare", "numba_chisquare")
STUDENT = _law(samplers.sample_student, "student", "numba_student")
POISSON = _threaded_law(samplers.sample_poisson, "poisson", result=int)
GEOMETRIC = _threaded_law(samplers.sample_geometric, "geometric", "numba_geometric", int)
BINOMIAL = _threaded_law(samplers.sample_binomial, "binomial", "numba_binomial", int)
INTEGER = _threaded_law(up_to, "up_to", result=np.uint64)
INTEGER_16, INTEGER_8, BOOLEAN = (
    _threaded_law(up_to, f"up_to_{width}", result=np.uint64) for width in ("16_bits", "8_bits", "1_bit")
)
POSITION = _law(up_to, "up_to", result=int)


def forbid(wrong: Value, message: Value) -> None:
    if wrong.any() if kind_of(wrong) == "array" else wrong:
        raise ValueError(message)


def _real(x: Value) -> Value:
    x = operand(x)
    if kind(x) == "c":
        reject("a real number is needed here, not ", x)
    return convert(x, float) if kind_of(x) == "scalar" else x.astype(np.float64)


def _not_negative(x: Value, message: Value) -> Value:
    """NumPy refuses -0.0 too. Numba does not check these parameters."""
    x = _real(x)
    if not follows_numba():
        forbid(np.signbit(x) & (x == x), message)
    return x


def _positive(x: Value, message: Value) -> Value:
    x = _real(x)
    forbid(x <= 0, message)
    return x


def _positive_in_numba(x: Value, message: Value) -> Value:
    return _positive(x, message) if follows_numba() else _not_negative(x, message)


def _draw_real(law: Value, size: Value, *parameters: Value) -> Value:
    return draw(law, size, law.result, lambda sampler, *values: sampler(*values), *parameters)


@OnHost
def _seed_numpy(seed: Value) -> None:
    np.random.seed(seed)


def random_seed(seed: Value = None) -> None:
    if is_seeded_by_host(NUMPY):
        perform(_seed_numpy(seed))
        return
    if seed is not None and kind_of(present(seed)) == "scalar" and not follows_numba():
        forbid((seed < 0) | (seed > 0xFFFFFFFF), "Seed must be between 0 and 2**32 - 1")
    reseed(NUMPY, seed)


def random_random(size: Value = None) -> Value:
    return _draw_real(UNIT, size)


random_random_sample = random_ranf = random_sample = random_random


def random_rand(*shape: Value) -> Value:
    return random_random(shape if shape else None)


def random_standard_normal(size: Value = None) -> Value:
    return _draw_real(NORMAL, size, -0.0, 1.0)


def random_randn(*shape: Value) -> Value:
    return random_standard_normal(shape if shape else None)


def _whole(n: Value) -> Value:
    n = operand(n)
    return int(n) if kind_of(n) == "scalar" and kind(n) in ("b", "f") else n


def integer_between(sampler: Value, low: Value, high: Value) -> Value:
    """From `low` up to but not including `high`, as the bits of a uint64."""
    start = convert(low, np.uint64)
    return start + sampler(convert(high, np.uint64) - start - 1)


def numbas_integer_type(*bounds: Value) -> Value:
    """As wide as the widest bound, and signed if any is."""
    widest, signed = 1, False
    for bound in bounds:
        widest, signed = max(widest, bound.dtype.itemsize), signed or kind(bound) == "i"
    return as_dtype((("u1", "u2", "u4", "u8"), ("i1", "i2", "i4", "i8"))[signed][(1, 2, 4, 8).index(widest)])


def _numbas_randint(start: Value, stop: Value, size: Value) -> Value:
    """An array is always signed."""
    dtype = numbas_integer_type(start, stop) if size is None else numbas_integer_type(start, stop, np.int8(0))
    if size is None or np.prod(size) != 0:
        forbid(start >= stop, "empty range for randrange()")
    return draw(INTEGER, size, int if dtype == np.int64 else dtype, integer_between, start, stop)


def _check_bounds(start: Value, stop: Value, dtype: Value) -> None:
    bits = 1 if kind(dtype) == "b" else 8 * dtype.itemsize - (kind(dtype) == "i")
    forbid(start < (-1 << bits if kind(dtype) == "i" else 0), "low is out of bounds for the dtype")
    if bits < 64:
        forbid(stop > np.uint64(1) << np.uint64(bits), "high is out of bounds for the dtype")
    forbid(start >= stop, "low >= high")


def random_randint(low: Value, high: Value = None, size: Value = None, dtype: Value = int) -> Value:
    start, stop = (0, _whole(low)) if high is None else (_whole(low), _whole(high))
    if follows_numba() and dtype is int:
        return _numbas_randint(start, stop, size)
    result: Value = dtype if dtype is int or dtype is bool else as_dtype(dtype)
    if kind(result) in ("f", "c"):
        reject("np.random.randint cannot give ", result)
    if size is None or np.prod(size) != 0:
        _check_bounds(start, stop, result)
    if result.itemsize > 2:
        return draw(INTEGER, size, result, integer_between, start, stop)
    drop_leftover(NUMPY)
    law = BOOLEAN if kind(result) == "b" else INTEGER_8 if result.itemsize == 1 else INTEGER_16
    return draw(law, size, result, integer_between, start, stop)


def random_uniform(low: Value = 0.0, high: Value = 1.0, size: Value = None) -> Value:
    low, high = _real(low), _real(high)
    finite = np.isfinite(high - low)
    if not follows_numba() and not (finite.all() if kind_of(finite) == "array" else finite):
        raise OverflowError("Range exceeds valid bounds")
    return _draw_real(UNIFORM, size, low, high)


def _located(name: str, law: draws.Law) -> Callable[..., Value]:
    def function(loc: Value = 0.0, scale: Value = 1.0, size: Value = None) -> Value:
        return _draw_real(law, size, _real(loc), _not_negative(scale, "scale < 0"))

    function.__name__ = f"random_{name}"
    return function


random_normal = _located("normal", NORMAL)
random_laplace = _located("laplace", LAPLACE)
random_logistic = _located("logistic", LOGISTIC)
random_gumbel = _located("gumbel", GUMBEL)


def random_lognormal(mean: Value = 0.0, sigma: Value = 1.0, size: Value = None) -> Value:
    return _draw_real(LOGNORMAL, size, _real(mean), _not_negative(sigma, "sigma < 0"))


def random_exponential(scale: Value = 1.0, size: Value = None) -> Value:
    return _draw_real(EXPONENTIAL, size, _not_negative(scale, "scale < 0"))


def random_standard_exponential(size: Value = None) -> Value:
    return _draw_real(STANDARD_EXPONENTIAL, size, 1.0)


def random_rayleigh(scale: Value = 1.0, size: Value = None) -> Value:
    return _draw_real(RAYLEIGH, size, _positive_in_numba(scale, "scale < 0"))


def random_weibull(a: Value, size: Value = None) -> Value:
    return _draw_real(WEIBULL, size, _not_negative(a, "a < 0"))


def random_pareto(a: Value, size: Value = None) -> Value:
    return _draw_real(PARETO, size, _real(a) if follows_numba() else _positive(a, "a <= 0"))


def random_standard_cauchy(size: Value = None) -> Value:
    return _draw_real(CAUCHY, size)


def random_triangular(left: Value, mode: Value, right: Value, size: Value = None) -> Value:
    left, mode, right = _real(left), _real(mode), _real(right)
    if not follows_numba():
        forbid((left > mode) | (mode > right) | (left == right), "left <= mode <= right and left < right must hold")
    return _draw_real(TRIANGULAR, size, left, mode, right)


def random_gamma(shape: Value, scale: Value = 1.0, size: Value = None) -> Value:
    return _draw_real(GAMMA, size, _positive_in_numba(shape, "shape < 0"), _positive_in_numba(scale, "scale < 0"))


def random_standard_gamma(shape: Value, size: Value = None) -> Value:
    return _draw_real(STANDARD_GAMMA, size, _positive_in_numba(shape, "shape < 0"), 1.0)


def random_beta(a: Value, b: Value, size: Value = None) -> Value:
    return _draw_real(BETA, size, _positive(a, "a <= 0"), _positive(b, "b <= 0"))


def random_chisquare(df: Value, size: Value = None) -> Value:
    return _draw_real(CHISQUARE, size, _positive(df, "df <= 0"))


def random_standard_t(df: Value, size: Value = None) -> Value:
    return _draw_real(STUDENT, size, _positive(df, "df <= 0"))


def random_poisson(lam: Value = 1.0, size: Value = None) -> Value:
    lam = _real(lam)
    forbid((lam < 0) | (lam != lam) | (lam > LARGEST_POISSON_MEAN), "lam < 0, lam is NaN or lam is too large")
    return _draw_real(POISSON, size, lam)


def random_geometric(p: Value, size: Value = None) -> Value:
    p = _real(p)
    forbid((p <= 0) | (p > 1) | (p != p), "p <= 0, p > 1 or p is NaN")
    return _draw_real(GEOMETRIC, size, p)


def random_binomial(n: Value, p: Value, size: Value = None) -> Value:
    n, p = _whole(n), _real(p)
    if kind(n) == "f":
        reject("the numbers of trials must be integers, not ", n)
    forbid((p < 0) | (p > 1) | (p != p), "p < 0, p > 1 or p is NaN")
    forbid(n < 0, "n < 0")
    return draw(BINOMIAL, size, int, lambda sampler, count, chance: sampler(convert(count, int), chance), n, p)


def swap(x: Value, i: Value, j: Value) -> None:
    if kind_of(x) == "array" and x.ndim > 1:
        for index in np.ndindex(x.shape[1:]):
            x[i][index], x[j][index] = x[j][index], x[i][index]
    else:
        x[i], x[j] = x[j], x[i]


def random_shuffle(x: Value) -> None:
    if kind_of(x) == "array":
        check_writable(x)
        if x.size == 0 and not follows_numba():
            return
    for last in range(len(x) - 1, 0, -1):
        swap(x, last, draw_one(POSITION, np.uint64(last)))


def positions(count: Value) -> Value:
    return tabulate((max(count, 0),), lambda index: index[0])


def random_permutation(x: Value) -> Value:
    shuffled = positions(as_index(x)).astype(result_type(x, np.int64)) if kind_of(x) == "scalar" else np.array(x)
    random_shuffle(shuffled)
    return shuffled


def _checked_chances(p: Value, count: Value) -> Value:
    p = np.asarray(p)
    if p.ndim != 1 or len(p) != count:
        raise ValueError("'a' and 'p' must have same size")
    total = 0.0
    for chance in p:
        forbid(not chance >= 0, "probabilities are not non-negative")
        total += float(chance)
    forbid(abs(total - 1) > math.sqrt(2.0**-23 if p.dtype == np.float32 else 2.0**-52), "probabilities do not sum to 1")
    return p


def _running_shares(weights: Value) -> Value:
    totals, total = allocate((len(weights),), np.float64, False), 0.0
    for k in range(len(weights)):
        total += float(weights[k])
        totals[k] = total
    for k in range(len(weights)):
        totals[k] /= total
    return totals


def _position_among(shares: Value, u: Value) -> Value:
    low, high = 0, len(shares) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if u < shares[middle] else (middle + 1, high)
    return low


def _distinct_by_weight(wanted: Value, p: Value) -> Value:
    """Each round draws as many as are still missing, keeps the new ones, and takes those out of the running."""
    forbid(np.count_nonzero(p) < wanted, "Fewer non-zero entries in p than size")
    weights, chosen, found = p.astype(np.float64), allocate((wanted,), np.int64, False), 0
    while found < wanted:
        shares = _running_shares(weights)
        for _ in range(wanted - found):
            position = _position_among(shares, draw_one(UNIT))
            if weights[position]:
                weights[position], chosen[found] = 0, position
                found += 1
    return chosen


def _distinct_positions(count: Value, size: Value, p: Value) -> Value:
    shape = (size,) if kind_of(size) == "scalar" else tuple(size)
    wanted = int(math.prod(shape))
    forbid(wanted > count, "Cannot take a larger sample than population when 'replace=False'")
    forbid(min(0, 0, *shape) < 0, "negative dimensions are not allowed")
    return (random_permutation(count)[:wanted].copy() if p is None else _distinct_by_weight(wanted, p)).reshape(shape)


def _chosen_positions(count: Value, size: Value, replace: Value, p: Value) -> Value:
    if size is not None and not replace:
        return _distinct_positions(count, size, p)
    if p is not None:
        shares = _running_shares(p)
        return draw(UNIT, size, int, lambda sampler: _position_among(shares, sampler()))
    if size is None and not replace and not follows_numba():
        return int(random_permutation(count)[0])
    return draw(POSITION, size, int, lambda sampler: sampler(convert(count - 1, np.uint64)))


def random_choice(a: Value, size: Value = None, replace: Value = True, p: Value = None) -> Value:
    a = operand(a)
    if kind_of(a) == "array" and a.ndim != 1:
        raise ValueError("a must be 1-dimensional")
    count = as_index(a) if kind_of(a) == "scalar" else len(a)
    if size is None or np.prod(size) != 0:
        forbid(count <= 0, "'a' cannot be empty unless no samples are taken")
    chosen = _chosen_positions(count, size, replace, None if p is None else _checked_chances(p, count))
    return chosen if kind_of(a) == "scalar" else a[chosen]
