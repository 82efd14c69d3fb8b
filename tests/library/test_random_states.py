"""np.random.RandomState, and the distributions that are drawn by way of others."""

import random

import numpy as np
import pytest

from oracle import assert_same
from parloop import SerialLoopWarning, UnsupportedError, njit, prange
from parloop.numba import njit as numbas_njit


def some_draws(state):
    return state.normal(scale=2), state.rand(2), state.randint(9, size=3, dtype=np.int8), state.permutation(4)


@pytest.mark.parametrize("bits", [np.random.MT19937, np.random.PCG64])
def test_a_state_that_is_passed_in_is_advanced(bits):
    ours, theirs = np.random.RandomState(bits(1)), np.random.RandomState(bits(1))
    assert_same([COMPILED(ours), some_draws(ours), COMPILED(ours)], [some_draws(theirs) for _ in range(3)], 0)


COMPILED = njit(some_draws, parallel=True)


def test_states_made_in_compiled_code():
    def made(seed):
        totals, state = np.zeros(3), np.random.RandomState(seed)
        for i in prange(3):
            totals[i] = np.random.RandomState(seed + i).gamma(2.0)
        return totals, state.randn(), state

    *ours, state = njit(made, parallel=True)(5)
    *theirs, plain = made(5)
    assert_same([*ours, state.randn(2)], [*theirs, plain.randn(2)], 0)


def test_seeding_and_sharing():
    def shared(state):
        state.seed(3)
        draws = np.zeros(50)
        for i in prange(50):
            draws[i] = state.rand()
        return draws

    compiled = njit(shared, parallel=True)
    with pytest.warns(SerialLoopWarning):
        assert_same(compiled(np.random.RandomState()), shared(np.random.RandomState()), 0)
    with pytest.raises(TypeError, match="MT19937"):
        compiled(np.random.RandomState(np.random.PCG64(0)))
    with pytest.raises(UnsupportedError, match=r"RandomState\.zipf"):
        njit(lambda state: state.zipf(2))(np.random.RandomState())


def test_multivariate_normal():
    def pairs():
        np.random.seed(2)
        return np.random.multivariate_normal(np.zeros(2), np.eye(2), 3)

    assert_same(njit(pairs)(), pairs(), 0)


def mixtures(out):
    r = np.random
    out[:4] = r.f(3.0, 9.0), r.power(2.0), r.noncentral_chisquare(3.0, 1.5), r.noncentral_chisquare(0.5, 1.5)
    out[4:8] = r.wald(1.0, 2.0), r.vonmises(3.0, 2.0), random.vonmisesvariate(1.0, 4.0), r.dirichlet([1.0, 2.0])[0]
    out[8:11] = r.negative_binomial(3, 0.4), r.zipf(4.5), r.logseries(0.6)
    out[11:] = r.hypergeometric(7, 5, 4), r.hypergeometric(2, 9, 6), r.multinomial(9, [0.2, 0.5, 0.3])[1]


def many(count, draw):
    np.random.seed(1)
    random.seed(1)
    draws = np.zeros((count, 14))
    for i in prange(count):
        draw(draws[i])
    return draws


@pytest.mark.slow
def test_in_a_parallel_loop_they_have_numpys_distributions():
    stats = pytest.importorskip("scipy.stats")
    ours, theirs = njit(many, parallel=True)(4000, mixtures), many(4000, mixtures)
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-4


@pytest.mark.slow
def test_under_numbas_rules_they_have_its_draws():
    numba = pytest.importorskip("numba")

    def seeded(draw):
        np.random.seed(1)
        random.seed(1)
        draws = np.zeros((200, 14))
        for row in draws:
            draw(row)
        return draws, np.random.wald(1.0, 2.0, 3), np.random.multinomial(4, np.ones(4) / 4, (2, 2))

    assert_same(numbas_njit(seeded)(mixtures), numba.njit(seeded)(numba.njit(mixtures)))
