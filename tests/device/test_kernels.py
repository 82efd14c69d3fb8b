"""What kernels compute."""

import itertools

import numpy as np
import pytest

import parloop
import workloads
from offload import ON_GPU, TARGET, check, every_function, numbers, offloaded, targets
from parloop import njit, pndindex, prange
from parloop._devices import selftest
from runtime.scratch_programs import scratch_programs

pytestmark = ON_GPU
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]


@pytest.mark.parametrize("name", workloads.NAMES)
def test_workload(name):
    function = workloads.compiled(name, target=TARGET)
    for place in (np.copy, parloop.to_device):
        workloads.check(name, function, place)
        assert set(targets(function)) == {TARGET}, function.last_run


def test_helper_in_pndindex():
    def helper(a, b):
        return a + 2 * b

    def fill(a):
        for index in pndindex(a.shape):
            a[index] = helper(0, 1)

    check(fill, np.zeros((5, 7, 9)))


def test_helpers_three_deep():
    @njit
    def third(x):
        return x * x if x > 0.5 else -x

    def second(x, n):
        for _ in range(n):
            x = third(x) + 0.25
        return x

    @njit
    def first(a, i):
        return second(a[i], i % 4)

    def apply(a):
        out = np.empty_like(a)
        for i in prange(a.size):
            out[i] = first(a, i)
        return out

    check(apply, numbers(1001))


@pytest.mark.parametrize("twice", [False, True], ids=["called on the CPU", "decorated twice"])
def test_helper_is_not_bound_to_a_target(twice):
    def escape_time(c):
        z = 0j
        for n in range(30):
            z = z * z + c
            if z.real * z.real + z.imag * z.imag > 4.0:
                return n
        return 30

    helper = njit(target="cpu")(escape_time)
    assert helper(1 + 1j) == 1
    helper = njit(target=TARGET)(helper) if twice else helper

    @offloaded
    def render(image):
        for row in prange(image.shape[0]):
            for col in range(image.shape[1]):
                image[row, col] = helper(complex(col / 16 - 2, row / 16 - 1))

    image = np.zeros((33, 47), np.uint8)
    render(image)
    assert targets(render) == [TARGET]
    assert image.tolist() == [[escape_time(complex(x / 16 - 2, y / 16 - 1)) for x in range(47)] for y in range(33)]


@pytest.mark.parametrize("dtype", [*INTEGERS, "float32", "float64", "complex64", "complex128"])
def test_scatter_add_loses_no_update(dtype):
    @offloaded
    def scatter(out, b, w):
        for i in prange(b.size):
            out[b[i]] += w[i]

    rng = np.random.default_rng(2)
    for bins in (7, 50_001):  # within a group's shared memory, and beyond it
        b, w = rng.integers(-bins, bins, 100_000), rng.integers(0, 9, 100_000).astype(dtype)
        w = w * (1 - 2j) if w.dtype.kind == "c" else w
        got, want = np.ones(bins, dtype), np.ones(bins, dtype)
        scatter(got, b, w)
        np.add.at(want, b, w)
        np.testing.assert_array_equal(got, want)
        assert targets(scatter) == [TARGET]


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint64", "float32", "float64"])
def test_scatter_min_max_and_product(dtype):
    def scatter(low, high, product, b, w, factors):
        for i in prange(b.size):
            low[b[i]] = min(low[b[i]], w[i])
            high[b[i]] = max(high[b[i]], w[i])
            product[b[i]] *= factors[i]

    rng = np.random.default_rng(3)
    b, w = rng.integers(0, 301, 2000), rng.integers(-100, 100, 2000).astype(dtype)
    factors = rng.choice([1, 1, 1, 1, 2], 2000).astype(dtype)
    check(scatter, np.full(301, 50, dtype), np.full(301, 50, dtype), np.ones(301, dtype), b, w, factors)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64"])
def test_scatter_bits(dtype):
    def scatter(every, some, odd, b, w):
        for i in prange(b.size):
            every[b[i]] &= w[i]
            some[b[i]] |= w[i]
            odd[b[i]] ^= w[i]

    rng = np.random.default_rng(4)
    b, w = rng.integers(0, 301, 900), rng.integers(-3, 3, 900).astype(dtype)
    check(scatter, np.full(301, -1).astype(dtype), np.zeros(301, dtype), np.zeros(301, dtype), b, w)


def test_reductions_of_every_length():
    @offloaded
    def summary(a):
        total, low, count = 1.5, 2.0, 0
        for i in prange(a.size):
            total += a[i]
            low = min(low, a[i])
            count += a[i] > 0.5
        return total, low, count

    for n in (1, 31, 32, 33, 255, 257, 1025, 3_000_001):
        a = numbers(n)
        assert summary(a) == (pytest.approx(1.5 + a.sum(), rel=1e-12), a.min(), (a > 0.5).sum())
        assert targets(summary) == [TARGET]


def test_reductions_along_each_axis():
    @offloaded
    def sums(a):
        return a.sum(axis=0), a.max(axis=1)

    for shape in ((1, 1), (3, 100_001), (100_001, 3), (2001, 2003)):
        check(sums, numbers(*shape))


def test_nan_reaches_the_extremes():
    a = numbers(10_000)
    a[7777] = np.nan
    check(lambda a: (a.min(), a.max(), a.sum()), a)


def test_products_and_sums_are_not_contracted():
    a, b = numbers(2, 5000)
    function = offloaded(lambda a, b, c: a * b - c)
    assert not function(a, b, a * b).any()


@pytest.mark.parametrize("width", [3, 700])
def test_scratch_array_of_each_iteration(width):
    def reverse_running_sums(a):
        out = np.empty_like(a)
        for i in prange(a.shape[0]):
            sums = np.zeros(a.shape[1] + 1)
            for j in range(a.shape[1]):
                sums[j + 1] = sums[j] + a[i, j]
            for j in range(a.shape[1]):
                out[i, j] = sums[a.shape[1] - j]
        return out

    check(reverse_running_sums, numbers(30_000 // width, width))


def test_scratch_array_of_constant_size():
    def commonest_digit(a):
        out = np.empty(a.size, np.int64)
        for i in prange(a.size):
            counts, n = np.zeros(10, np.int64), a[i]
            while n:
                counts[n % 10] += 1
                n //= 10
            out[i] = counts.argmax()
        return out

    check(commonest_digit, np.arange(1, 1500) ** 4)


def test_index_error_names_the_index_and_the_gpu_goes_on():
    @offloaded
    def gather(a, where):
        out = np.empty(where.size)
        for i in prange(where.size):
            out[i] = a[where[i]]
        return out

    a, where = numbers(100), np.arange(5000) % 100
    for _ in range(2):
        where[4321] = 10**12
        with pytest.raises(IndexError, match=r"1000000000000 .*100") as caught:
            gather(a, where)
        assert "a[where[i]]" in str(caught.traceback[-1].statement)
        where[4321] = -1
        check(gather, a, where)


def test_raise_in_a_helper_keeps_its_message():
    def root(x):
        if x < 0:
            raise ValueError("negative input")
        return x**0.5

    @offloaded
    def total(a):
        t = 0.0
        for i in prange(a.size):
            t += root(a[i])
        return t

    with pytest.raises(ValueError, match="negative input"):
        total(numbers(100_000) - 0.5)
    check(total, numbers(1000))


def test_error_in_one_row_of_a_shared_reduction():
    @offloaded
    def row_sums(a, where):
        out = np.empty(where.shape[0])
        for i in prange(where.shape[0]):
            t = 0.0
            for j in range(where.shape[1]):
                t += a[where[i, j]]
            out[i] = t
        return out

    where = np.zeros((300, 20_000), np.int32)
    where[123, 4567] = 9
    with pytest.raises(IndexError):
        row_sums(np.ones(9), where)
    np.testing.assert_array_equal(row_sums(np.ones(10), where), 20_000)


def test_complex_numbers_from_outside_the_loop():
    def rotate(a, z, angle):
        return a * (z * z) + np.exp(-2j * angle * a.real) / z

    check(rotate, numbers(1000) + 1j, 0.5 - 2j, 0.3)
    check(rotate, (numbers(1000) + 1j).astype(np.complex64), np.complex64(0.5 - 2j), 0.3)


def test_a_product_in_any_loop_order():
    def product(a, b):
        c = np.zeros((len(a), b.shape[1]))
        for i in prange(len(a)):
            for k in range(len(b)):
                factor = a[i, k]
                for j in range(b.shape[1]):
                    c[i, j] += factor * b[k, j]
        return c

    check(product, numbers(70, 50), numbers(50, 45))


def test_integer_totals_carry_past_32_bits():
    def add_up(keys, values):
        totals = np.zeros(7, np.int64)
        for i in prange(keys.size):
            totals[keys[i]] += values[i]
        return totals

    rng = np.random.default_rng(0)
    check(add_up, rng.integers(0, 7, 100_000), rng.integers(-(2**33), 2**34, 100_000))


@pytest.mark.parametrize(("function", "arguments"), scratch_programs)
def test_scratch_arrays(function, arguments):
    check(function, *arguments)


def test_python_integers_divide_by_zero():
    @offloaded
    def divide(out, k):
        for i in prange(out.size):
            out[i] = 100 // (i - k)

    with pytest.raises(ZeroDivisionError):
        divide(np.zeros(1000, np.int64), 500)
    check(divide, np.zeros(1000, np.int64), -1)


@pytest.mark.parametrize("operation", ["+", "-", "*"])
def test_python_integers_overflow_exactly_where_they_must(operation):
    def combine(out, a, b, which):
        for i in prange(out.size):
            x, y = int(a[i]), int(b[i])
            out[i] = x + y if which == 0 else x - y if which == 1 else x * y

    function, which = offloaded(combine), "+-*".index(operation)
    edges = [0, 1, -1, 2, -2, 3037000499, -3037000500, 2**62, -(2**62), 2**63 - 1, -(2**63)]
    for x, y in itertools.product(edges, edges):
        out, want = np.zeros(1, np.int64), (x + y, x - y, x * y)[which]
        if -(2**63) <= want < 2**63:
            function(out, np.array([x]), np.array([y]), which)
            assert out[0] == want and targets(function) == [TARGET]
        else:
            with pytest.raises(OverflowError):
                function(out, np.array([x]), np.array([y]), which)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_mathematical_function(dtype):
    values = np.array([0, -0.0, 1e-40, 0.3, -0.7, 1, 2.5, -3.5, 17.25, np.inf, -np.inf, np.nan], dtype)
    x, y = (grid.ravel() for grid in np.meshgrid(values, values))
    with np.errstate(all="ignore"):
        check(every_function, x, y)


def test_the_self_test_passes():
    assert [remark for _, passed, remark in selftest.outcomes(parloop.to_device([1]).device) if not passed] == []


@pytest.mark.parametrize("place", [np.copy, parloop.to_device], ids=["host", "device"])
def test_of_several_errors_the_first_is_raised(place):
    @offloaded
    def gather(out, a, where):
        for i in prange(where.size):
            out[i] = a[where[i]]

    @offloaded
    def follow(a, where):
        for i in prange(where.size):
            where[i] = a[where[i]] + 1000

    where = np.arange(100_000) % 10
    where[31::7] = 100 + np.arange(where[31::7].size)
    with pytest.raises(IndexError, match="index 100 "):
        gather(place(np.zeros(where.size)), place(np.zeros(10)), place(where))
    with pytest.raises(IndexError, match="index 100 "):  # it overwrites what it reads, so it needs the host's copy
        follow(place(np.arange(10)), where)


def test_an_integer_is_narrowed_and_then_widened():
    def convert(a, small, out):
        for i in prange(len(a)):
            out[i] = np.int32(np.uint8(a[i])) + np.int32(np.int16(a[i])) * small

    check(convert, np.arange(-500, 500) * 977, np.int8(-3), np.zeros(1000))


def test_subnormal_sums_are_kept():
    def add_up(bins, keys, values):
        for i in prange(keys.size):
            bins[keys[i]] += values[i]

    tiny = np.finfo(np.float32).tiny
    starts, values = np.float32([[0, 1e-42, 1.5 * tiny, -0.0, 1e-42], [1e-42, 0, -tiny, 0, 1]]).repeat(4000, axis=1)
    function, got = offloaded(add_up), starts.copy()
    function(got, np.arange(got.size), values)
    assert got.tobytes() == (starts + values).tobytes() and targets(function) == [TARGET]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_out_of_range_convert_as_on_the_cpu(dtype):
    def casts(x):
        signed = x.astype(np.int8), x.astype(np.int16), x.astype(np.int32), x.astype(np.int64)
        return signed + (x.astype(np.uint8), x.astype(np.uint16), x.astype(np.uint32), x.astype(np.uint64))

    sizes = [np.nan, np.inf, 1e30, 1.5, 300, 7e4, 2**31, 3e9, 5e9, 2**63, 1e19, 2**64]
    x = np.tile(np.array([sign * size for size in sizes for sign in (1, -1)], dtype), 20)
    for got, want in zip(offloaded(casts)(x), njit(parallel=True, target="cpu")(casts)(x), strict=True):
        np.testing.assert_array_equal(got, want)
