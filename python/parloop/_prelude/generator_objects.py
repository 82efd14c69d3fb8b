"""np.random.Generator. Its draws are NumPy's own, made in order by python/extension/random/generator.c."""

import math
from typing import Any

import numpy as np

from .. import _engine
from .asking import pack, unpack
from .intrinsics import (
    OnHost,
    Static,
    Value,
    allocate,
    answer_bytes,
    broadcast_shapes,
    cell_get,
    cell_set,
    class_of,
    convert,
    is_constant,
    kind_of,
    new_cell,
    poke,
    refuse,
    reject,
    sample,
)
from .operators import as_dtype, kind
from .structs import Copy, Part, Struct, original_of
from .ufunc_rules import stretched_peek

WORDS = 7  # of a `source` in generator.c
LOW_WORD = (1 << 64) - 1
LARGEST_POISSON_MEAN = (2**63 - 1) - 10 * math.sqrt(2**63 - 1)


@Static
def _sampler(_: object, name: str) -> int:
    return _engine.samplers.index(f"rng_{name}")


def _require(holds: Value, message: Value) -> None:
    if not holds:
        raise ValueError(message)


def _any(*_: Value) -> None:
    pass


def _not_negative(*parameters: Value) -> None:
    for x in parameters:
        _require(x != x or math.copysign(1.0, x) > 0, "a parameter of the distribution is negative")


def _positive(*parameters: Value) -> None:
    for x in parameters:
        _require(not x <= 0, "a parameter of the distribution is not positive")


def _positive_then_not_negative(*parameters: Value) -> None:
    _positive(*parameters[:-1])
    _not_negative(parameters[-1])


def _has_scale(_: Value, scale: Value) -> None:
    _not_negative(scale)


def _is_chance(p: Value) -> None:
    _require(0 <= p <= 1, "p < 0, p > 1 or p is NaN")


def _is_span(low: Value, high: Value) -> None:
    if not math.isfinite(high - low):
        raise OverflowError("high - low range exceeds valid bounds")
    _require(not high < low, "high - low < 0")


def _shape_for(size: Value, parameters: Value) -> Value:
    common = broadcast_shapes(*(x.shape for x in parameters if kind_of(x) == "array"))
    shape = common if size is None else (size,) if kind_of(size) == "scalar" else tuple(size)
    _require(broadcast_shapes(common, shape) == shape, "the parameters cannot be broadcast to the size")
    return common, shape


def _each(size: Value, dtype: Value, check: Value, draw: Value, given: Value) -> Value:
    """Nothing is drawn unless all the parameters pass the check."""
    parameters = tuple(x if kind_of(x) == "scalar" else np.asarray(x) for x in given)
    common, shape = _shape_for(size, parameters)
    for index in np.ndindex(common):
        check(*(stretched_peek(x, index) for x in parameters))
    if size is None and len(common) == 0:
        return convert(draw(*(stretched_peek(x, ()) for x in parameters)), dtype)
    draws = allocate(shape, dtype.type, False)
    for index in np.ndindex(shape):
        poke(draws, index, draw(*(stretched_peek(x, index) for x in parameters)))
    return draws


class RandomGenerator(Struct):
    _title, python_class = "Generator", np.random.Generator
    identity: Value
    words: Value

    @classmethod
    def to_python(cls, identity: object, words: Any) -> object:
        if (original := original_of(identity)) is not None:
            return original
        _, *state, has_half, half = words.tolist()
        bits = np.random.PCG64(0)
        numbers: Any = {"state": state[0] << 64 | state[1], "inc": state[2] << 64 | state[3]}
        bits.state = {"bit_generator": "PCG64", "state": numbers, "has_uint32": has_half, "uinteger": half}
        return np.random.Generator(bits)

    @classmethod
    def from_python(cls, given: Any) -> Copy:
        words = np.zeros(WORDS, np.uint64)
        words[0] = given.bit_generator.ctypes.bit_generator.value
        return Copy(cls, (Part(given, [0]), words))

    def __is__(self, other: Value) -> Value:
        return self.identity is other.identity

    def _one(self, name: Value, result: Value, *parameters: Value) -> Value:
        return sample(self.words, _sampler(name), result, *parameters)

    def _draw(self, name: Value, size: Value, check: Value, *parameters: Value, result: Value = float) -> Value:
        def draw(*values: Value) -> Value:
            return self._one(name, int if result is int else float, *(convert(x, float) for x in values))

        return _each(size, result, lambda *values: check(*(convert(x, float) for x in values)), draw, parameters)

    def _standard(self, name: Value, single: Value, size: Value, dtype: Value, check: Value, *shape: Value) -> Value:
        dtype = as_dtype(dtype)
        if dtype.kind != "f":
            reject("the dtype must be float32 or float64, not ", dtype)
        draws = self._draw(name if dtype == np.float64 else single, size, check, *shape)
        return draws if kind_of(draws) == "scalar" else draws.astype(dtype, copy=False)

    def random(self, size: Value = None, dtype: Value = None) -> Value:
        return self._standard("random", "random_single", size, dtype, _any)

    def standard_normal(self, size: Value = None, dtype: Value = None) -> Value:
        return self._standard("standard_normal", "standard_normal_single", size, dtype, _any)

    def standard_exponential(self, size: Value = None, dtype: Value = None) -> Value:
        return self._standard("standard_exponential", "standard_exponential_single", size, dtype, _any)

    def standard_gamma(self, shape: Value, size: Value = None, dtype: Value = None) -> Value:
        return self._standard("standard_gamma", "standard_gamma_single", size, dtype, _not_negative, shape)

    def standard_cauchy(self, size: Value = None) -> Value:
        return self._draw("standard_cauchy", size, _any)

    def standard_t(self, df: Value, size: Value = None) -> Value:
        return self._draw("standard_t", size, _positive, df)

    def uniform(self, low: Value = 0.0, high: Value = 1.0, size: Value = None) -> Value:
        return self._draw("uniform", size, _is_span, low, high)

    def normal(self, loc: Value = 0.0, scale: Value = 1.0, size: Value = None) -> Value:
        return self._draw("normal", size, _has_scale, loc, scale)

    def laplace(self, loc: Value = 0.0, scale: Value = 1.0, size: Value = None) -> Value:
        return self._draw("laplace", size, _has_scale, loc, scale)

    def gumbel(self, loc: Value = 0.0, scale: Value = 1.0, size: Value = None) -> Value:
        return self._draw("gumbel", size, _has_scale, loc, scale)

    def logistic(self, loc: Value = 0.0, scale: Value = 1.0, size: Value = None) -> Value:
        return self._draw("logistic", size, _has_scale, loc, scale)

    def lognormal(self, mean: Value = 0.0, sigma: Value = 1.0, size: Value = None) -> Value:
        return self._draw("lognormal", size, _has_scale, mean, sigma)

    def vonmises(self, mu: Value, kappa: Value, size: Value = None) -> Value:
        return self._draw("vonmises", size, _has_scale, mu, kappa)

    def exponential(self, scale: Value = 1.0, size: Value = None) -> Value:
        return self._draw("exponential", size, _not_negative, scale)

    def rayleigh(self, scale: Value = 1.0, size: Value = None) -> Value:
        return self._draw("rayleigh", size, _not_negative, scale)

    def weibull(self, a: Value, size: Value = None) -> Value:
        return self._draw("weibull", size, _not_negative, a)

    def pareto(self, a: Value, size: Value = None) -> Value:
        return self._draw("pareto", size, _positive, a)

    def power(self, a: Value, size: Value = None) -> Value:
        return self._draw("power", size, _positive, a)

    def chisquare(self, df: Value, size: Value = None) -> Value:
        return self._draw("chisquare", size, _positive, df)

    def beta(self, a: Value, b: Value, size: Value = None) -> Value:
        return self._draw("beta", size, _positive, a, b)

    def f(self, dfnum: Value, dfden: Value, size: Value = None) -> Value:
        return self._draw("f", size, _positive, dfnum, dfden)

    def wald(self, mean: Value, scale: Value, size: Value = None) -> Value:
        return self._draw("wald", size, _positive, mean, scale)

    def gamma(self, shape: Value, scale: Value = 1.0, size: Value = None) -> Value:
        return self._draw("gamma", size, _not_negative, shape, scale)

    def noncentral_chisquare(self, df: Value, nonc: Value, size: Value = None) -> Value:
        return self._draw("noncentral_chisquare", size, _positive_then_not_negative, df, nonc)

    def noncentral_f(self, dfnum: Value, dfden: Value, nonc: Value, size: Value = None) -> Value:
        return self._draw("noncentral_f", size, _positive_then_not_negative, dfnum, dfden, nonc)

    def triangular(self, left: Value, mode: Value, right: Value, size: Value = None) -> Value:
        return self._draw(
            "triangular",
            size,
            lambda a, b, c: _require(not (a > b or b > c or a == c), "left, mode and right must rise"),
            left,
            mode,
            right,
        )

    def poisson(self, lam: Value = 1.0, size: Value = None) -> Value:
        return self._draw(
            "poisson",
            size,
            lambda x: _require(0 <= x <= LARGEST_POISSON_MEAN, "lam is negative, NaN or too large"),
            lam,
            result=int,
        )

    def geometric(self, p: Value, size: Value = None) -> Value:
        return self._draw(
            "geometric", size, lambda x: _require(0 < x <= 1, "p <= 0, p > 1 or p contains NaNs"), p, result=int
        )

    def zipf(self, a: Value, size: Value = None) -> Value:
        return self._draw("zipf", size, lambda x: _require(x > 1, "a <= 1 or a is NaN"), a, result=int)

    def logseries(self, p: Value, size: Value = None) -> Value:
        return self._draw("logseries", size, lambda x: _require(0 <= x < 1, "p < 0, p >= 1 or p is NaN"), p, result=int)

    def negative_binomial(self, n: Value, p: Value, size: Value = None) -> Value:
        return self._draw("negative_binomial", size, _is_negative_binomial, n, p, result=int)

    def binomial(self, n: Value, p: Value, size: Value = None) -> Value:
        def check(count: Value, chance: Value) -> None:
            _is_chance(chance)
            _require(count >= 0, "n < 0")

        return _each(
            size, int, check, lambda a, b: self._one("binomial", int, convert(a, int), convert(b, float)), (n, p)
        )

    def _up_to(self, highest: Value) -> Value:
        return self._one("up_to", int, convert(highest, int))

    def _narrow_up_to(self, highest: Value, bits: Value, spare: Value) -> Value:
        """Lemire's method, on so many bits. `spare` holds what is left of a 32-bit draw, and how many bits that is."""
        mask = (1 << bits) - 1
        while highest:
            word, left = cell_get(spare)
            if left == 0:
                word, left = self._up_to((1 << 32) - 1), 32
            cell_set(spare, (word >> bits, left - bits))
            scaled = (word & mask) * (highest + 1)
            if scaled & mask >= (mask - highest) % (highest + 1):
                return scaled >> bits
        return 0

    def integers(
        self, low: Value, high: Value = None, size: Value = None, dtype: Value = np.int64, endpoint: Value = False
    ) -> Value:
        dtype = as_dtype(dtype)
        if dtype.kind not in ("i", "u", "b"):
            reject("the dtype must be one of integers, not ", dtype)
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        spare = new_cell((0, 0)) if dtype.itemsize < 4 else None

        def whole(x: Value) -> Value:
            return int(x) if kind(x) == "f" else x

        def check(a: Value, b: Value) -> None:
            _require(whole(a) < whole(b) or (endpoint and whole(a) == whole(b)), "low >= high")
            highest = whole(b) if endpoint else whole(b) - 1
            _require(whole(a) >= least and highest <= most, "the bounds do not fit the dtype")

        def draw(a: Value, b: Value) -> Value:
            span = convert(b, int) - convert(a, int) - (not endpoint)
            if spare is None:
                return convert(a, int) + self._up_to(span)
            return convert(a, int) + self._narrow_up_to(span, 1 if dtype.kind == "b" else 8 * dtype.itemsize, spare)

        return _each(size, dtype, check, draw, (0, low) if high is None else (low, high))

    def multinomial(self, n: Value, pvals: Value, size: Value = None) -> Value:
        chances = _vector(pvals)
        _require(n >= 0, "n < 0")
        _require(len(chances) > 0 and ((chances >= 0) & (chances <= 1)).all(), "pvals must be probabilities")
        _require(chances[:-1].sum() <= 1 + 1e-12, "sum(pvals[:-1]) > 1.0")
        draws = np.zeros((*_shape_for(size, ())[1], len(chances)), np.int64)
        for index in np.ndindex(draws.shape[:-1]):
            left, rest = int(n), 1.0
            for k in range(len(chances) - 1):
                count = self._one("binomial", int, left, float(chances[k] / rest))
                draws[(*index, k)] = count
                left, rest = left - count, rest - chances[k]
                if left <= 0:
                    break
            draws[(*index, -1)] = max(left, 0)
        return draws

    def _break_stick(self, alpha: Value, out: Value) -> None:
        tails, rest = np.cumsum(alpha[::-1])[::-1], 1.0
        for k in range(len(alpha) - 1):
            share = self._one("beta", float, float(alpha[k]), float(tails[k + 1]))
            out[k], rest = rest * share, rest * (1 - share)
            if tails[k + 1] == 0:
                break
        out[-1] = rest

    def dirichlet(self, alpha: Value, size: Value = None) -> Value:
        weights = _vector(alpha)
        _require(not (weights < 0).any(), "alpha < 0")
        draws = np.zeros((*_shape_for(size, ())[1], len(weights)))
        for index in np.ndindex(draws.shape[:-1]):
            row, total = draws[index], np.float64(0)
            if (weights < 0.1).all():  # all the gamma draws might be zero
                if weights.any():
                    self._break_stick(weights, row)
                continue
            for k in range(len(weights)):
                row[k] = self._one("standard_gamma", float, float(weights[k]))
                total += row[k]
            row *= 1 / total
        return draws

    def shuffle(self, x: Value, axis: Value = 0) -> None:
        x = np.swapaxes(x, 0, axis) if kind_of(x) == "array" else x
        for i in range(len(x) - 1, 0, -1):
            j = self._one("masked_up_to", int, i)
            if kind_of(x) == "array" and x.ndim > 1:
                x[i], x[j] = x[j].copy(), x[i].copy()
            else:
                x[i], x[j] = x[j], x[i]

    def permutation(self, x: Value, axis: Value = 0) -> Value:
        result = np.arange(x) if kind_of(x) == "scalar" else np.array(x)
        self.shuffle(result, axis)
        return result

    def _shuffle_from(self, picks: Value, first: Value) -> None:
        for i in range(len(picks) - 1, first - 1, -1):
            j = self._up_to(i)
            picks[i], picks[j] = picks[j], picks[i]

    def _distinct(self, population: Value, count: Value, shuffle: Value) -> Value:
        """The end of a shuffle if that is much of the population, or else Floyd's algorithm."""
        _require(count <= population, "Cannot take a larger sample than population when replace is False")
        if population > 10000 and count > population // (50 if shuffle else 20):
            everyone = np.arange(population)
            self._shuffle_from(everyone, max(population - count, 1))
            return everyone[population - count :].copy()
        picks, taken = np.empty(count, np.int64), set()
        for k in range(count):
            pick = self._up_to(population - count + k)
            picks[k] = pick = population - count + k if pick in taken else pick
            taken.add(pick)
        if shuffle:
            self._shuffle_from(picks, 1)
        return picks

    def _weighted(self, population: Value, p: Value, size: Value) -> Value:
        given = np.asarray(p)
        weights = given.astype(np.float64)
        tolerance = math.sqrt(np.finfo(given.dtype if given.dtype.kind == "f" else np.float64).eps)
        _require(weights.ndim == 1 and len(weights) == population, "a and p must have same size")
        _require((weights >= 0).all() and abs(weights.sum() - 1) <= tolerance, "p must be probabilities that sum to 1")
        for k in range(1, len(weights)):
            weights[k] += weights[k - 1]
        return np.searchsorted(weights / weights[-1], self.random(size), side="right")

    def choice(
        self,
        a: Value,
        size: Value = None,
        replace: Value = True,
        p: Value = None,
        axis: Value = 0,
        shuffle: Value = True,
    ) -> Value:
        population = a if kind_of(a) == "scalar" else np.asarray(a).shape[axis]
        count = 1 if size is None else size if kind_of(size) == "scalar" else math.prod(size)
        _require(
            population > 0 or count == 0, "a must be a positive integer, or not empty, unless no samples are taken"
        )
        if p is not None:
            if not (is_constant(replace) and replace):
                refuse("Generator.choice with p needs replace=True in compiled code")
            picks = self._weighted(population, p, size)
        elif replace:
            picks = self.integers(0, max(population, 1), size)
        else:
            distinct = self._distinct(population, count, shuffle)
            picks = distinct[0] if size is None else distinct.reshape(size)
        if kind_of(a) == "scalar":
            return int(picks) if size is None else picks
        return np.take(a, picks, axis)


def _vector(given: Value) -> Value:
    values = np.asarray(given, np.float64)
    return values if values.ndim == 1 else refuse("this parameter must be a vector in compiled code")


def _is_negative_binomial(n: Value, p: Value) -> None:
    _require(n > 0 and 0 < p <= 1, "n must be positive, and p above 0 and at most 1")
    _require((1 - p) / p * (n + 10 * math.sqrt(n)) <= LARGEST_POISSON_MEAN, "n too large or p too small")


@OnHost
def _seeded(seed: Any) -> bytes:
    state = np.random.PCG64(seed).state["state"]
    halves = (half for number in (state["state"], state["inc"]) for half in (number >> 64, number & LOW_WORD))
    return pack(np.array([0, *halves, 0, 0], np.uint64))


def random_default_rng(seed: Value = None) -> Value:
    if class_of(seed) is RandomGenerator:
        return seed
    if kind_of(seed) == "scalar":
        _require(seed >= 0, "expected non-negative integer")
    seeded, words = unpack(answer_bytes(_seeded(seed)), ((np.uint64, 1),))[0], allocate((WORDS,), np.uint64, False)
    for k in range(WORDS):
        poke(words, (k,), seeded[k])
    return RandomGenerator(new_cell(), words)
