"""np.random.Generator."""

import numpy as np
import pytest

from language.support import check_in_order, check_parallel
from oracle import check
from parloop import njit, prange


def uniform(rng):
    bounded = rng.integers(5), rng.integers(-3, 2**40, 3), rng.integers(0, [3, 9], dtype=np.int32, endpoint=True)
    return rng.random(), rng.random((2, 2)), rng.random(3, np.float32), rng.uniform(1, 3, 2), bounded


def standard(rng):
    first = (
        rng.standard_normal(2),
        rng.standard_exponential(2, np.float32),
        rng.standard_gamma(0.5),
        rng.standard_cauchy(),
    )
    return first, rng.standard_t(3), rng.normal(np.arange(2), 2.0), rng.laplace(), rng.gumbel(), rng.logistic()


def continuous(rng):
    one = rng.exponential(2), rng.rayleigh(), rng.weibull(2), rng.pareto(2), rng.power(2), rng.chisquare(2)
    two = rng.lognormal(), rng.vonmises(0, 2), rng.beta(1, 2), rng.f(2, 3), rng.wald(1, 2), rng.gamma(2, 3)
    return one, two, rng.noncentral_chisquare(2, 1), rng.noncentral_f(2, 3, 1), rng.triangular(0, 1, 3)


def discrete(rng):
    counts = rng.poisson(30, 2), rng.geometric(0.1), rng.zipf(2), rng.logseries(0.5), rng.negative_binomial(3, 0.5)
    return counts, rng.binomial(1000, 0.3, 3), rng.binomial(5, 0.9)


def samples(rng):
    rows, items = np.arange(8).reshape(4, 2), [1, 2, 3]
    rng.shuffle(rows)
    rng.shuffle(items)
    picks = rng.choice(9), rng.choice(rows, 2), rng.choice(3, 4, p=[0.2, 0.5, 0.3])
    return rows, items, rng.permutation(5), picks, rng.choice(20, 15, replace=False), rng.choice(20000, 900, False)


def narrow(rng):
    whole = rng.integers(0, 256, 5, np.uint8), rng.integers(-5, 20000, 9, np.int16), rng.integers(0, 2, 35, bool)
    return whole, rng.integers(0, [1, 200, 3], (4, 3), np.uint8), rng.integers(-7, 7, dtype=np.int8)


def vectors(rng):
    counts = rng.multinomial(40, [0.2, 0.5, 0.3], 3), rng.multinomial(2, np.array([1.0, 0, 0]))
    return counts, rng.dirichlet([1, 2, 0.5]), rng.dirichlet(np.array([0.05, 0.02, 0]), (2, 2))


@pytest.mark.parametrize("function", [uniform, standard, continuous, discrete, samples, narrow, vectors])
def test_the_draws_and_the_state_are_numpys(function):
    compiled = check(function, np.random.default_rng(3), rtol=0, parallel=False)
    check(compiled, np.random.Generator(np.random.MT19937(1)), rtol=0)


def test_one_that_is_made_inside_goes_on_outside():
    def made(seed):
        rng = np.random.default_rng(seed)
        return rng.integers(10, size=3), rng.normal(), rng

    check(made, 5, rtol=0)


@pytest.mark.parametrize(
    "function", [lambda r: r.normal(0, -1), lambda r: r.integers(3, 3), lambda r: r.choice(2, 3, False)]
)
def test_bad_parameters(function):
    check(function, np.random.default_rng(0))


def test_a_shared_one_keeps_a_prange_in_order():
    def noise(rng, n):
        out = np.empty(n)
        for i in prange(n):
            out[i] = rng.random()
        return out

    assert "Generator" in str(check_in_order(noise, np.random.default_rng(0), 500).message)
    rng = np.random.default_rng(0)
    assert njit(lambda rng: rng)(rng) is rng


def test_one_for_each_iteration_is_parallel():
    def noise(n):
        out = np.empty(n)
        for i in prange(n):
            out[i] = np.random.default_rng([7, i]).normal()
        return out

    check_parallel(noise, 50)
