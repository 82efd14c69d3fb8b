"""Random numbers: in parallel code, NumPy's distributions from streams that do not depend on threads or devices."""

import random

import numpy as np
import pytest

import parloop
from offload import TARGET
from oracle import check
from parloop import njit, pndindex, prange

COUNT = 40_000


def distance(a, b):
    """Kolmogorov and Smirnov's statistic, scaled so that samples of one distribution exceed 2.5 once in 100,000."""
    points = np.unique(np.concatenate([a, b]))
    shares = [np.searchsorted(np.sort(sample), points, "right") / len(sample) for sample in (a, b)]
    return abs(shares[0] - shares[1]).max() * (len(a) * len(b) / (len(a) + len(b))) ** 0.5


def chi_square_excess(counts):
    """By how many standard deviations these counts are more or less even than chance would make them."""
    freedom = counts.size - 1
    return abs(((counts - counts.mean()) ** 2).sum() / counts.mean() - freedom) / (2 * freedom) ** 0.5


DISTRIBUTIONS = {
    "random": [()],
    "random_sample": [()],
    "standard_normal": [()],
    "standard_exponential": [()],
    "standard_cauchy": [()],
    "uniform": [(-2.0, 5.0)],
    "normal": [(1.0, 3.0)],
    "lognormal": [(0.5, 0.7)],
    "laplace": [(1.0, 2.0)],
    "logistic": [(1.0, 2.0)],
    "gumbel": [(1.0, 2.0)],
    "exponential": [(2.5,)],
    "rayleigh": [(2.0,)],
    "weibull": [(1.7,), (0.0,)],
    "pareto": [(3.0,)],
    "triangular": [(-1.0, 0.5, 4.0)],
    "gamma": [(0.2, 2.0), (1.0, 1.0), (30.0, 0.5), (0.0, 1.0)],
    "standard_gamma": [(2.0,)],
    "beta": [(0.3, 0.5), (2.0, 7.0)],
    "chisquare": [(3.0,)],
    "standard_t": [(2.5,)],
    "geometric": [(0.2,), (1.0,)],
    "poisson": [(0.0,), (0.3,), (9.9,), (10.0,), (55.5,), (1e7,)],
    "binomial": [(0, 0.5), (7, 0.4), (20, 0.5), (100, 0.93), (10**6, 0.7), (5, 1.0), (5, 0.0)],
    "randint": [(0, 7), (-5, 10**6), (0, 3 << 61), (-(2**63), 2**63 - 1), (4, 5)],
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_numpys_distributions(name):
    function = getattr(np.random, name)

    @njit(parallel=True)
    def f(parameters):
        np.random.seed(1)
        single = np.full(COUNT, function(*parameters))
        for i in prange(COUNT):
            single[i] = function(*parameters)
        return single, function(*parameters, size=COUNT)

    for parameters in DISTRIBUTIONS[name]:
        want = getattr(np.random.RandomState(0), name)(*parameters, size=5 * COUNT)
        for got in f(parameters):
            assert got.dtype == want.dtype and distance(got, want) < 2.5, parameters


@pytest.mark.parametrize(
    "name, parameters",
    {
        "random": (),
        "uniform": (3, -1),
        "gauss": (1, 2),
        "normalvariate": (),
        "lognormvariate": (0, 1),
        "expovariate": (4,),
        "gammavariate": (0.5, 2),
        "betavariate": (2, 3),
        "paretovariate": (2,),
        "weibullvariate": (2, 3),
        "triangular": (4, 1, 2),
        "randint": (-1, 3),
        "randrange": (20, 3, -4),
        "getrandbits": (3,),
        "choice": ((1, 5, 6),),
    }.items(),
)
def test_pythons_distributions(name, parameters):
    function = getattr(random, name)

    def f():
        random.seed(2)
        out = np.full(COUNT, function(*parameters))
        for i in prange(COUNT):
            out[i] = function(*parameters)
        return out

    got, want = njit(parallel=True)(f)(), f()
    assert got.dtype == want.dtype and distance(got, want) < 2.5


def test_shapes_and_types():
    def f(a):
        r, single = np.random, np.float32(1)
        sized = r.rand(2, 3), r.randn(0), r.random((1, 2)), r.ranf(2), r.randint(5, size=2, dtype=np.uint8), r.rand()
        spread = r.normal(a, 1), r.uniform(0, a, (2, 3)), r.poisson(a), r.randint([1, 2], 9), r.binomial(3, a / 9)
        picked = r.choice(a), r.choice(4), r.choice(a, (2, 2)), r.choice(a, 2, False), r.choice(0, 0), r.permutation(a)
        weak = r.normal(single, single) * single, r.randint(3) * single, r.poisson() * single
        return (*sized, *spread, *picked, *weak, r.randint(2, dtype=bool), r.randint(0, 0, 0), r.permutation(3))

    a = np.array([1, 2, 3], np.float32)
    for got, want in zip(njit(parallel=True)(f)(a), f(a), strict=True):
        assert (np.asarray(got).dtype, np.shape(got)) == (np.asarray(want).dtype, np.shape(want))


@pytest.mark.parametrize(
    "function",
    [
        lambda n: np.random.seed(n),
        lambda n: np.random.rand(n),
        lambda n: np.random.randint(n),
        lambda n: np.random.randint(n, 5, dtype=np.uint8),
        lambda n: np.random.randint(300, dtype=np.uint8),
        lambda n: np.random.normal(0, [1, n]),
        lambda n: np.random.normal([1, 2], 1, 3),
        lambda n: np.random.uniform(n, np.inf),
        lambda n: np.random.poisson(n),
        lambda n: np.random.poisson(np.nan),
        lambda n: np.random.binomial(3, n),
        lambda n: np.random.beta(n, 1),
        lambda n: np.random.choice(n),
        lambda n: np.random.choice(2, 3, replace=False),
        lambda n: np.random.choice(2, p=[2, n]),
        lambda n: np.random.choice(2, p=[0.5, 0.4]),
        lambda n: np.random.choice(2, 2, False, [1.0, 0.0]),
        lambda n: random.randrange(n),
        lambda n: random.randint(0, n),
        lambda n: random.choice(range(n)),
        lambda n: random.sample([1, 2], 3),
    ],
)
def test_bad_parameters(function):
    with pytest.raises((ValueError, OverflowError, IndexError)):
        function(-1)
    check(function, -1)


def test_parameters_that_are_not_finite_end_the_rejection_loops():
    got = njit(lambda x: (np.random.gamma(x), np.random.gamma(np.inf), np.random.beta(x, 1)))(np.nan)
    np.testing.assert_array_equal(got, [np.nan, np.inf, np.nan])


def test_every_order_is_as_likely():
    @njit(parallel=True)
    def f():
        np.random.seed(3)
        random.seed(3)
        orders = np.empty((4, 6000, 3), np.int64)
        for i in prange(6000):
            items, rows = [0, 1, 2], np.array([[0, 0], [1, 1], [2, 2]])
            random.shuffle(items)
            np.random.shuffle(rows)
            orders[0, i], orders[1, i], orders[2, i] = items, rows[:, 1], np.random.permutation(3)
            orders[3, i] = random.sample(range(3), 3)
        return orders

    for orders in f():
        assert (np.sort(orders) == [0, 1, 2]).all()
        counts = np.unique(orders, axis=0, return_counts=True)[1]
        assert len(counts) == 6 and chi_square_excess(counts) < 6


@pytest.mark.parametrize("replace", [True, False])
def test_weighted_choice(replace):
    def f(p, replace):
        np.random.seed(4)
        out = np.empty(5000, np.int64)
        for i in prange(5000):
            out[i] = np.random.choice(len(p), 2, replace, p)[1]
        return out

    p = np.array([0.0, 0.7, 0.0, 0.2, 0.1, 0.0])
    got = njit(parallel=True)(f)(p, replace)
    assert set(got) == {1, 3, 4} and distance(got, f(p, replace)) < 2.5


def simulate(seed, n):
    np.random.seed(seed)
    random.seed(seed)
    out, counts = np.empty((n, 5)), np.empty((n, 5), np.int64)
    for i in prange(n):
        for j in prange(5):
            out[i, j] = np.random.rand() + random.random()
    for i, j in pndindex(n, 5):
        counts[i, j] = np.random.randint(1000) + np.random.poisson(3.0)
    return out, counts, np.random.random((n, 2)), np.array([np.random.rand()])


def assert_identical(got, want):
    for a, b in zip(got, want, strict=True):
        np.testing.assert_array_equal(a, b)


def test_a_seed_gives_the_same_numbers_for_any_thread_count():
    compiled = njit(parallel=True, target="cpu")(simulate)
    threads, want = parloop.get_num_threads(), compiled(5, 300)
    assert all(loop.target == "cpu" for loop in compiled.last_run.loops)
    assert len(np.unique(want[0])) == want[0].size
    assert not np.isin(compiled(6, 300)[0], want[0]).any()
    try:
        for count in range(1, threads + 1):
            parloop.set_num_threads(count)
            assert_identical(compiled(5, 300), want)
    finally:
        parloop.set_num_threads(threads)


@pytest.mark.gpu
def test_a_seed_gives_the_same_numbers_on_the_gpu():
    on_gpu = njit(parallel=True, target=TARGET)(simulate)
    assert_identical(on_gpu(5, 300), njit(parallel=True, target="cpu")(simulate)(5, 300))
    assert all(loop.target == TARGET for loop in on_gpu.last_run.loops)


def test_a_seed_in_the_body_gives_plain_pythons_draws():
    def f(seeds):
        out = np.empty((len(seeds), 6))
        for i in prange(len(seeds)):
            np.random.seed(seeds[i])
            random.seed(int(seeds[i]) - 2**40 * (i % 2))
            out[i, 0] = np.random.normal() + random.gauss(0, 1)
            out[i, 1:3] = np.random.gamma(2.0, 1.0, 2)
            for j in prange(3, 6):
                out[i, j] = np.random.rand()
        return out

    seeds, compiled = np.array([1, 2, 1] * 20), njit(parallel=True, target="cpu")(f)
    np.testing.assert_array_equal(compiled(seeds), f(seeds))
    assert [loop.target for loop in compiled.last_run.loops] == ["cpu"]


def test_draws_before_the_seed_of_an_iteration_differ():
    @njit(parallel=True)
    def f(n):
        out = np.empty((n, 2))
        for i in prange(n):
            out[i, 0] = np.random.rand()
            np.random.seed(None)
            out[i, 1] = np.random.rand()
        return out

    assert distance(f(2000).ravel(), np.linspace(0, 1, 10_000)) < 3 and len(np.unique(f(2000))) == 4000


def ticks(depth):
    return 0.0 if depth == 0 else ticks(depth - 1) + np.random.rand()


def in_a_loop(n):
    out = np.empty(n)
    for i in prange(n):
        out[i] = np.random.rand()
    return out


def from_pythons_module(n):
    out = np.empty(n)
    for i in prange(n):
        out[i] = random.random()
    return out


def in_a_recursion(n):
    out = np.full(n, ticks(2))
    for i in prange(n):
        out[i] = ticks(3)
    return out


@pytest.mark.parametrize(
    "function, module",
    [
        (in_a_loop, np.random),
        (in_a_recursion, np.random),
        (lambda n: np.random.normal(size=n) + 1, np.random),
        (from_pythons_module, random),
    ],
)
def test_a_seed_set_outside_decides_the_streams(function, module):
    compiled = njit(parallel=True, target="cpu")(function)

    def run(seed):
        module.seed(seed)
        return np.concatenate([compiled(500), compiled(500)])

    first = run(1)
    assert len(np.unique([first, run(2)])) == 2000 and np.array_equal(first, run(1))
    assert all(loop.target == "cpu" for loop in compiled.last_run.loops)


def test_the_two_modules_have_different_streams_in_the_same_state():
    random.seed(1)
    np.random.seed([1])
    assert not np.isin(njit(parallel=True)(in_a_loop)(99), njit(parallel=True)(from_pythons_module)(99)).any()


def test_neighbouring_draws_iterations_and_seeds_are_independent():
    @njit(parallel=True)
    def f(n):
        np.random.seed(0)
        by_iteration, by_seed = np.empty((n, n)), np.empty((n, n))
        for i in prange(n):
            for j in range(n):
                by_iteration[i, j] = np.random.rand()
        for i in prange(n):
            np.random.seed(i)
            by_seed[i] = np.random.rand(n)
        return by_iteration, by_seed

    for values in f(512):
        bits = (values * 2**53).astype(np.int64)
        for digits in bits >> 48, bits & 31:
            for pairs in digits[::2] * 32 + digits[1::2], digits[:, ::2] * 32 + digits[:, 1::2]:
                assert chi_square_excess(np.bincount(pairs.ravel(), minlength=1024)) < 4.5
