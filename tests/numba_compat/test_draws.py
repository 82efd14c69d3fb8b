"""Seeded draws equal the real Numba's."""

import random
import threading

import numpy as np
import pytest

from parloop.numba import njit, prange
from processes import run_python

numba = pytest.importorskip("numba")


def continuous(seed):
    np.random.seed(seed)
    r, out = np.random, np.empty((500, 22))
    for i in range(len(out)):
        out[i, :6] = r.rand(), r.randn(), r.normal(1, -2), r.uniform(3, 1), r.lognormal(0.0, 2.0), r.exponential(3)
        out[i, 6:11] = r.gamma(0.3, 2), r.gamma(1.0), r.standard_gamma(7.5), r.beta(0.5, 0.5), r.chisquare(3)
        out[i, 11:15] = r.standard_t(4), r.standard_cauchy(), r.laplace(1, 2), r.logistic(1, 2)
        out[i, 15:19] = r.gumbel(1, 2), r.rayleigh(2), r.weibull(1.5), r.pareto(2.5)
        out[i, 19:] = r.triangular(0, 1, 5), r.triangular(1.0, 1.0, 1.0), r.standard_exponential()
    return (out,)


def discrete(seed):
    np.random.seed(seed)
    r, out = np.random, np.empty((500, 13), np.int64)
    for i in range(len(out)):
        out[i, :5] = r.randint(9), r.randint(-3, 2**40), r.randint(1), r.poisson(3.0), r.poisson(500.0)
        out[i, 5:9] = r.binomial(20, 0.8), r.binomial(5000, 0.3), r.binomial(4, 1.0), r.binomial(0, 0.5)
        out[i, 9:] = r.geometric(0.5), r.geometric(0.01), r.choice(7), r.choice(7, None, False)
    rows = np.arange(20).reshape(10, 2)
    r.shuffle(rows)
    return out, rows, r.permutation(9), r.choice(rows[:, 0], 4, False), r.randint(np.uint8(1), np.int32(9), 5)


def pythons(seed):
    random.seed(seed)
    r, out, bits = random, np.empty((500, 15)), np.empty(500, np.uint64)
    for i in range(len(out)):
        out[i, :5] = r.random(), r.uniform(1, 4), r.gauss(1, 2), r.normalvariate(1, 2), r.lognormvariate(0.0, 1.0)
        out[i, 5:9] = r.expovariate(2.0), r.gammavariate(3, 2), r.betavariate(0.6, 2), r.paretovariate(3.0)
        out[i, 9:12] = r.weibullvariate(2, 3), r.triangular(1, 4), r.triangular(1, 4, 2)
        out[i, 12:] = r.randint(1, 8), r.randrange(2**40), r.randrange(30, 2, -3)
        bits[i] = r.getrandbits(1 + i % 64)
    rows = np.arange(20).reshape(10, 2)
    r.shuffle(rows)
    return out, bits, rows


def in_parallel(seed):
    np.random.seed(seed)
    before, out = np.random.gumbel(0, 1, 5), np.empty((50, 2))
    for i in prange(len(out)):
        np.random.seed(seed + i)
        out[i, 0], out[i, 1] = np.random.normal(), np.random.gamma(2.0)
    return before, out


@pytest.mark.parametrize("function", [continuous, discrete, pythons, in_parallel])
def test_the_same_draws(function):
    ours, theirs = njit(parallel=function is in_parallel)(function), numba.njit(function)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(globals(), "prange", numba.prange)
        for seed in (3, -1, 2**40 + 5):
            for got, want in zip(ours(seed), theirs(seed), strict=True):
                np.testing.assert_array_equal(got, want, strict=True)


def test_the_state_belongs_to_compiled_code_and_to_one_thread():
    seed, draw = njit(lambda n: np.random.seed(n)), njit(lambda: np.random.rand())
    seed(1)
    np.random.seed(2)
    other = threading.Thread(target=lambda: (seed(3), draw()))
    other.start()
    other.join()
    assert (draw(), np.random.rand()) == (np.random.RandomState(1).rand(), np.random.RandomState(2).rand())


def test_functions_that_fall_back_share_the_sequence(tmp_path):
    (tmp_path / "script.py").write_text(
        "import numpy as np\n"
        "from numba import njit\n"
        "exec('def sourceless(): return np.random.normal()')\n"
        "theirs, ours = njit(sourceless), njit(lambda: np.random.normal())\n"
        "njit(lambda: np.random.seed(4))()\n"
        "assert [ours(), theirs(), theirs(), ours()] == list(np.random.RandomState(4).normal(size=4))\n"
    )
    run_python("-m", "parloop", "run", "script.py", cwd=tmp_path)
