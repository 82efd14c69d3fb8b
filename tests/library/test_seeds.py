"""Outside parallel code, draws are plain Python's own, and so is the state that they leave."""

import pickle
import random
import signal
import threading

import numpy as np
import pytest

from parloop import guvectorize, njit, prange, stencil, vectorize


def state():
    return pickle.dumps((np.random.get_state(legacy=False), random.getstate()))


def seeded(function, *arguments):
    np.random.seed(5)
    random.seed(5)
    try:
        result = function(*arguments)
    except (ValueError, ArithmeticError, IndexError) as error:
        result = type(error)
    return result, state()


def assert_identical(got, want):
    assert type(got) is type(want)
    if isinstance(want, tuple):
        for a, b in zip(got, want, strict=True):
            assert_identical(a, b)
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def check_draws(function, *cases, **options):
    compiled = njit(**options)(function)
    for arguments in cases or [()]:
        assert_identical(seeded(compiled, *arguments), seeded(function, *arguments))


NUMPYS = {
    "random": [()],
    "standard_normal": [()],
    "standard_exponential": [()],
    "standard_cauchy": [()],
    "uniform": [(-2.0, 5.0), (3.0, 1.0)],
    "normal": [(1.0, 3.0), (0.0, -0.0)],
    "lognormal": [(0.5, 0.7)],
    "laplace": [(1.0, 2.0)],
    "logistic": [(1.0, 2.0)],
    "gumbel": [(1.0, 2.0)],
    "exponential": [(2.5,)],
    "rayleigh": [(2.0,), (0.0,)],
    "weibull": [(1.7,), (0.0,), (2.0,)],
    "pareto": [(3.0,)],
    "triangular": [(-1.0, 0.5, 4.0), (0.0, 0.0, 1.0)],
    "gamma": [(0.2, 2.0), (1.0, 1.0), (30.0, 0.5), (0.0, 1.0), (1.1, 3.0), (np.nan, 1.0), (np.inf, 1.0)],
    "standard_gamma": [(2.0,)],
    "beta": [(0.3, 0.5), (2.0, 7.0), (1.0, 1.0), (0.5, 3.0), (1e-4, 2e-4)],
    "chisquare": [(3.0,), (2.0,), (0.5,)],
    "standard_t": [(2.5,)],
    "geometric": [(0.2,), (1.0,), (0.5,), (1 / 3,), (1e-9,), (1e-30,)],
    "poisson": [(0.0,), (0.3,), (9.9,), (10.0,), (55.5,), (1e7,)],
    "binomial": [
        *[(0, 0.5), (7, 0.4), (60, 0.5), (61, 0.5), (100, 0.93), (400, 0.3), (5, 1.0), (5, 0.0)],
        *[(10**6, 0.7), (10**4, 0.02), (10**12, 1e-11), (10**15, 0.4)],
    ],
    "randint": [(0, 7), (-5, 10**6), (0, 2**32), (0, 2**32 + 1), (0, 3 << 61), (-(2**63), 2**63 - 1), (4, 5), (3, 3)],
}


@pytest.mark.parametrize("name", NUMPYS)
def test_numpys_distributions(name):
    function = getattr(np.random, name)
    check_draws(lambda *given: (function(*given), function(*given, size=(3, 7001))), *NUMPYS[name])


@pytest.mark.parametrize(
    "name, cases",
    {
        "random": [()],
        "uniform": [(3, -1), (np.float32(1), np.float32(2))],
        "gauss": [(1, 2)],
        "normalvariate": [()],
        "lognormvariate": [(0, 1)],
        "expovariate": [(4,), (0,)],
        "gammavariate": [(0.5, 2.0), (1.0, 3.0), (4.5, 0.1), (0.0, 1.0)],
        "betavariate": [(2.0, 3.0), (1e-4, 0.3)],
        "paretovariate": [(2.0,), (0.0,), (1e-3,)],
        "weibullvariate": [(2.0, 3.0), (2.0, 0.0)],
        "triangular": [(4.0, 1.0, 2.0), (1.0, 1.0, 1.0), ()],
        "randint": [(-1, 3), (0, 7), (5, 5), (0, 2**40), (-(2**63), 2**63 - 1)],
        "randrange": [(20, 3, -4), (0, 10, 3), (-(2**63), 2**63 - 1, 5), (1, 1, 1), (1, 5, 0), (8,)],
        "getrandbits": [(0,), (3,), (32,), (33,), (63,)],
        "choice": [((1, 5, 6),), (range(10**12),)],
    }.items(),
)
def test_pythons_distributions(name, cases):
    function = getattr(random, name)
    check_draws(lambda *given: (function(*given), np.array([function(*given) for _ in range(2000)])), *cases)


@pytest.mark.parametrize("dtype", [bool, np.bool_, np.int8, np.uint8, np.int16, np.uint32, np.int64, np.uint64])
def test_integers_of_each_width(dtype):
    def f(high):
        r = np.random
        return r.randint(high, dtype=dtype), r.randint(0, high, 77, dtype), r.randint([0, 1], high, (9, 2), dtype)

    check_draws(f, (2,), (100,), (256,), (2**15,), (2**32,))


def test_parameters_that_are_arrays():
    def f(a):
        r = np.random
        return r.normal(a, a.T), r.uniform(0, a, (2, 3, 3)), r.poisson(9 * a), r.binomial([3, 90, 0], a), r.rand(0, 2)

    check_draws(f, (np.linspace(0, 1, 9, dtype=np.float32).reshape(3, 3).T,))


def test_shuffles():
    def f(n):
        items, others, rows, more = list(range(n)), list(range(n)), np.arange(2 * n).reshape(n, 2), np.eye(n)
        np.random.shuffle(items)
        random.shuffle(others)
        np.random.shuffle(rows)
        random.shuffle(more)
        return items, others, rows, more, np.random.permutation(n), np.random.permutation(rows)

    check_draws(f, (1,), (2,), (300,))


def test_choices():
    def f(a, size, replace):
        p, r = a / a.sum(), np.random
        single = r.choice(a, None, replace), r.choice(len(a), None, replace, p)
        return (*single, r.choice(a, size, replace), r.choice(len(a), (size, 2), replace, p))

    check_draws(f, *((np.arange(20.0) ** 3, size, replace) for size in (0, 1, 9, 10, 30) for replace in (True, False)))


def test_samples():
    sizes = [(n, k) for n in (5, 21, 22, 85, 86, 277, 278, 10**12) for k in (1, 5, 6, 21, 22)]
    check_draws(lambda n, k: random.sample(range(n), k), *sizes)


@pytest.mark.parametrize("seed", [0, 2**32 - 1, 2**40, -7, 2.5, "text", (1, 2), np.arange(3)], ids=repr)
def test_a_seed_inside_sets_the_real_generator(seed):
    def f(seed):
        first = np.random.normal(), random.gauss(0, 1)
        if isinstance(seed, (int, float, str)):
            random.seed(seed)
        if not isinstance(seed, (float, str)):
            np.random.seed(seed)
        return first, np.random.normal(), random.gauss(0, 1)

    check_draws(f, (seed,))


def normals():
    return np.random.normal(), random.gauss(0, 1)


def test_a_waiting_normal_draw_crosses_in_both_directions():
    compiled = njit(normals)
    turns = [compiled, normals, normals, compiled, compiled, compiled, compiled]
    assert seeded(lambda: [turn() for turn in turns]) == seeded(lambda: [normals() for _ in turns])


def test_a_restored_state_counts():
    compiled = njit(normals)
    compiled()
    saved = np.random.get_state(), random.getstate()
    want = [compiled() for _ in range(3)]
    np.random.set_state(saved[0])
    random.setstate(saved[1])
    assert [compiled() for _ in range(3)] == want


def test_another_bit_generator():
    def f():
        return np.random.normal(size=3), np.random.randint(9, size=5), np.random.permutation(9), np.random.rand()

    original, results = np.random.get_bit_generator(), []
    try:
        for function in (njit(f), f):
            np.random.set_bit_generator(np.random.PCG64(1))
            results.append((function(), state()))
    finally:
        np.random.set_bit_generator(original)
    assert_identical(*results)


def test_draws_before_an_exception_count():
    def f(a):
        np.random.rand(3)
        for i in range(10):
            a[i] = np.random.normal() + random.gauss(0, 1)

    check_draws(f, (np.zeros(4),))


def walk(depth):
    return 0.0 if depth == 0 else np.random.rand() - walk(depth - 1) + random.random()


def test_the_order_of_draws_is_kept():
    def f(n):
        first, unused, second = np.random.rand(n), np.random.rand(n), np.random.rand(n)
        out = np.zeros((n, n))
        for i in prange(n):
            for j in range(n):
                out[j, i] = np.random.rand()
        return second - first, out, walk(5), np.random.rand() < np.random.rand()

    check_draws(f, (50,))
    check_draws(f, (50,), fastmath=True)


def test_sequential_code_in_a_parallel_function():
    helper = njit(lambda n: np.random.rand(n))

    def f(n):
        out = np.zeros(n)
        for i in range(n):
            out[i] = np.random.rand() + random.random()
        return out + 1, helper(n), np.random.permutation(n), np.random.normal()

    check_draws(f, (3000,), parallel=True)


def test_kernels_draw_in_order():
    @guvectorize(["void(float64[:], float64[:])"], "(n)->(n)", target="parallel")
    def by_row(row, out):
        out[:] = row + np.random.rand(len(row))

    by_element = vectorize(target="parallel")(lambda x: x + np.random.rand())
    by_neighbours = stencil(neighborhood=((0, 0), (0, 0)))(lambda a: a[0, 0] + np.random.rand())
    a = np.ones((300, 40))
    want = seeded(lambda: a + np.random.rand(300, 40))
    for kernel in (by_row, by_element, by_neighbours):
        assert_identical(seeded(kernel, a), want)
        assert_identical(seeded(njit(parallel=True)(lambda a: kernel(a)), a), want)


@pytest.mark.parametrize("module", [np.random, random], ids=["numpy", "python"])
def test_threads_share_one_sequence(module):
    def f(n):
        return np.array([module.random() for _ in range(n)])

    def work(function, n):
        for _ in range(3):
            parts.append(function(n))

    compiled, parts = njit(f), []
    compiled(1)
    module.seed(3)
    threads = [
        threading.Thread(target=work, args=job) for job in [(compiled, 400_000), (compiled, 1_100_000), (f, 9000)]
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    got, after = np.concatenate(parts), state()
    module.seed(3)
    assert np.array_equal(np.sort(got), np.sort(compiled(len(got)))) and after == state()


@pytest.mark.parametrize("module", [np.random, random], ids=["numpy", "python"])
def test_other_code_can_draw_during_a_long_call(module):
    @njit
    def forever():
        while module.random() < 2:
            pass

    def interrupt(*_):
        raise KeyboardInterrupt(module.random())

    def draw_and_signal():
        module.random()
        signal.raise_signal(signal.SIGUSR1)

    forever.explain()
    before, other = signal.signal(signal.SIGUSR1, interrupt), threading.Timer(0.2, draw_and_signal)
    try:
        with pytest.raises(KeyboardInterrupt):
            other.start()
            forever()
    finally:
        other.join()
        signal.signal(signal.SIGUSR1, before)
