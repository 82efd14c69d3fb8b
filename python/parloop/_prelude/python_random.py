"""Python's random module. Each function takes its draws in Python's order, or in Numba's under Numba's rules."""

import functools
import math
import random

import numpy as np

from . import distributions as samplers
from . import draws
from .draws import PYTHON, draw_one, is_seeded_by_host, reseed
from .intrinsics import (
    OnHost,
    Value,
    allocate,
    convert,
    follows_numba,
    item_at,
    kind_of,
    perform,
    reject,
    result_type,
)
from .lists import as_index
from .random import forbid, numbas_integer_type, positions, swap
from .streams import unit, up_to


def _top_bits(word: Value, count: Value) -> Value:
    return word >> convert(64 - count, np.uint64)


def _standard_normal(word: Value, *_: Value) -> Value:
    return samplers.sample_normal(word)


_law = functools.partial(draws.law, PYTHON)
UNIT = _law(unit, "unit")
BITS = _law(_top_bits, "python_bits", result=np.uint64)
INTEGER = _law(up_to, "python_up_to", result=np.uint64)
# Numba's sampler of these two takes a mean and a deviation.
GAUSS = _law(_standard_normal, "python_gauss", "normal")
NORMAL = _law(_standard_normal, "python_normal", "normal")
EXPONENTIAL = _law(samplers.sample_exponential, "exponential")
GAMMA = _law(samplers.sample_gamma, "python_gamma")
BETA = _law(samplers.sample_beta, "python_beta")
PARETO = _law(samplers.sample_pythons_pareto, "python_pareto", "numba_python_pareto")
WEIBULL = _law(samplers.sample_weibull, "python_weibull")


def _number(x: Value) -> Value:
    """Python computes in the types of the parameters, and Numba in float64."""
    return float(x) if follows_numba() else x


def _typed_by(x: Value, *parameters: Value) -> Value:
    return x if follows_numba() else convert(x, result_type(x, *parameters))


@OnHost
def _seed_python(seed: Value) -> None:
    random.seed(seed)


def pyrandom_seed(a: Value = None) -> None:
    if is_seeded_by_host(PYTHON):
        perform(_seed_python(a))
    else:
        reseed(PYTHON, a)


def pyrandom_random() -> Value:
    return draw_one(UNIT)


def pyrandom_getrandbits(k: Value, /) -> Value:
    k = as_index(k)
    if follows_numba():
        if not 0 < k <= 64:
            raise OverflowError("getrandbits() limited to 64 bits")
        return draw_one(BITS, k)
    forbid(k < 0, "number of bits must be non-negative")
    if k > 63:
        raise OverflowError("more than 63 bits do not fit in an int")
    return convert(draw_one(BITS, k), int)


def _below(count: Value) -> Value:
    return convert(draw_one(INTEGER, convert(count - 1, np.uint64)), int)


def pyrandom_randint(a: Value, b: Value) -> Value:
    a, b = as_index(a), as_index(b)
    forbid(a > b, "empty range for randint()")
    return a + convert(draw_one(INTEGER, convert(b - a, np.uint64)), int)


def pyrandom_randrange(start: Value, stop: Value = None, step: Value = 1) -> Value:
    first, end = (0, as_index(start)) if stop is None else (as_index(start), as_index(stop))
    stride = as_index(step)
    forbid(stride == 0, "zero step for randrange()")
    forbid(first >= end if stride > 0 else first <= end, "empty range for randrange()")
    last = (convert(end - first if stride > 0 else first - end, np.uint64) - 1) // convert(abs(stride), np.uint64)
    chosen = first + stride * convert(draw_one(INTEGER, last), int)
    if follows_numba() and stop is not None and numbas_integer_type(start, stop, step) != np.int64:
        return convert(chosen, numbas_integer_type(start, stop, step))
    return chosen


def pyrandom_choice(seq: Value) -> Value:
    if len(seq) == 0:
        raise IndexError("Cannot choose from an empty sequence")
    return item_at(seq, _below(len(seq)))


def pyrandom_shuffle(x: Value) -> None:
    for last in range(len(x) - 1, 0, -1):
        other = _below(last + 1)
        if follows_numba():
            swap(x, last, other)
        else:  # the rows of an array are views, so this repeats some, as it does in Python
            x[last], x[other] = x[other], x[last]


def _sample_from_pool(count: Value, chosen: Value) -> None:
    """The last position in the pool takes the place of each one that is drawn."""
    pool = positions(count)
    for k in range(len(chosen)):
        place = _below(count - k)
        chosen[k], pool[place] = pool[place], pool[count - k - 1]


def _sample_by_trying(count: Value, chosen: Value) -> None:
    """A position that was drawn before is drawn again. A hash table holds each position plus one."""
    table, found = allocate((2 * len(chosen) + 1,), np.int64, True), 0
    while found < len(chosen):
        position = _below(count)
        slot = position % len(table)
        while table[slot] != 0 and table[slot] != position + 1:
            slot = (slot + 1) % len(table)
        if table[slot] == 0:
            table[slot], chosen[found] = position + 1, position
            found += 1


def pyrandom_sample(population: Value, k: Value) -> Value:
    if kind_of(population) == "array" and not follows_numba():
        reject("random.sample needs a list, a tuple or a range, not ", population)
    count, k = len(population), as_index(k)
    forbid(not 0 <= k <= count, "Sample larger than population or is negative")
    chosen, set_size = allocate((k,), np.int64, False), 1
    while set_size < 3 * k:
        set_size *= 4
    if count <= 21 + (set_size if k > 5 else 0):  # Python takes the method that needs less of its memory
        _sample_from_pool(count, chosen)
    else:
        _sample_by_trying(count, chosen)
    return [item_at(population, position) for position in chosen]


def pyrandom_uniform(a: Value, b: Value) -> Value:
    return _number(a) + (_number(b) - _number(a)) * pyrandom_random()


def pyrandom_triangular(low: Value = 0.0, high: Value = 1.0, mode: Value = None) -> Value:
    low, high = _number(low), _number(high)
    if mode is not None and follows_numba() and low == high:
        return low
    u = pyrandom_random()
    if mode is not None and low == high:
        return low + 0.0
    rising = 0.5 if mode is None else (_number(mode) - low) / (high - low)
    if u > rising:
        return high + (low - high) * math.sqrt((1.0 - u) * (1.0 - rising))
    return low + (high - low) * math.sqrt(u * rising)


def pyrandom_gauss(mu: Value = 0.0, sigma: Value = 1.0) -> Value:
    return _number(mu) + draw_one(GAUSS, -0.0, 1.0) * _number(sigma)


def pyrandom_normalvariate(mu: Value = 0.0, sigma: Value = 1.0) -> Value:
    return _number(mu) + draw_one(NORMAL, -0.0, 1.0) * _number(sigma)


def pyrandom_lognormvariate(mu: Value, sigma: Value) -> Value:
    return math.exp(pyrandom_normalvariate(mu, sigma))


def pyrandom_expovariate(lambd: Value = 1.0) -> Value:
    return draw_one(EXPONENTIAL, 1.0) / _number(lambd)


def pyrandom_gammavariate(alpha: Value, beta: Value) -> Value:
    forbid((alpha <= 0) | (beta <= 0), "gammavariate: alpha and beta must be > 0.0")
    return _typed_by(draw_one(GAMMA, float(alpha), float(beta)), alpha, beta)


def pyrandom_betavariate(alpha: Value, beta: Value) -> Value:
    forbid((alpha <= 0) | (beta <= 0), "gammavariate: alpha and beta must be > 0.0")
    return _typed_by(draw_one(BETA, float(alpha), float(beta)), alpha, beta)


def _power(law: Value, shape: Value) -> Value:
    """A draw that Python computes as a power of 1 / shape, with the errors of that."""
    x = draw_one(law, float(shape))
    if shape == 0:
        raise ZeroDivisionError("float division by zero")
    if x == math.inf and not follows_numba():
        raise OverflowError("Numerical result out of range")
    return _typed_by(x, shape)


def pyrandom_paretovariate(alpha: Value) -> Value:
    return _power(PARETO, alpha)


def pyrandom_weibullvariate(alpha: Value, beta: Value) -> Value:
    return _number(alpha) * _power(WEIBULL, beta)
