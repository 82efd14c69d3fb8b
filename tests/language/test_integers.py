"""Python's ints: exact, or an OverflowError. NumPy's integers wrap."""

import itertools
import math
import random

import numpy as np
import pytest

from language.support import Programs, check_parallel, integers
from oracle import check
from parloop import njit, prange

exact, too_large = Programs(), Programs()
EDGES = [0, 1, -1, 2, -3, 2**31, -(2**32) - 5, 10**12 + 39, 2**62 + 11, 2**63 - 1, -(2**63), -(2**63) + 1]
MASK = 2**64 - 1


@exact(integers(256, 300))
def fowler_noll_vo(data):
    h = 0xCBF29CE484222325
    for byte in data:
        h = ((h ^ int(byte)) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return h


@exact(12345, 50)
def split_mix(state, count):
    total = 0.0
    for _ in range(count):
        state = (state + 0x9E3779B97F4A7C15) & MASK
        z = ((state ^ (state >> 30)) * 0xBF58476D1CE4E5B9) & MASK
        z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) % 2**64
        total += ((z ^ (z >> 31)) >> 11) / (1 << 53)
    return total, state


@exact(88172645463325252, 40)
def xor_shift(x, count):
    for _ in range(count):
        x ^= (x << 13) & MASK
        x ^= x >> 7
        x ^= (x << 17) & MASK
    return x, x % 1000


@exact(7, 1000)
def masked_only_at_the_end(h, n):
    for i in range(n):
        h = h * 31 + i
    return h & 0xFFFFFFFF


def mixed(h, c):
    return h * 1000003 + c


@exact(500)
def masked_after_a_helper(n):
    h = 1
    for i in range(n):
        h = mixed(h, i) % 2**40
    return h


@exact(3, 200)
def congruential(x, n):
    for _ in range(n):
        x = (6364136223846793005 * x + 1442695040888963407) % (2**61 - 1)
    return x


@exact(2**62 + 5, 2**40 + 1)
def fixed_point(a, b):
    return a * b >> 48, -a * b // (b + 2), (a * b - b * b) % 1_000_000_007, a**2 % b


@exact(90)
def fibonacci(n):
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


@exact(5)
def constants_fold_exactly(n):
    return 2**63 - 1 - n, -(2**63) + n, (1 << 70) >> 68, 10**30 % 97, 1e-20 * 10**20 + n, n / 2**70


@exact(3, 39)
def powers(base, exponent):
    return base**exponent, (-2) ** 63, pow(base, exponent), 1 << exponent, math.prod((base, base, exponent))


@exact(np.array([2**62, 2**62, 2**62, 5]))
def numpy_integers_wrap(a):
    total = np.int64(0)
    for i in prange(len(a)):
        total += a[i] * 3
    return total, np.int64(2**62) * 4, (a * a).sum()


@exact(np.array([2**63 + 5, 7], np.uint64))
def unsigned_elements(a):
    return int(a[0]), int(a[0]) >> 1, int(a[0]) % 10, int(a[1]) - 10, int(a[0]) > int(a[1]), float(int(a[0]))


@exact(3000)
def terms_that_cancel(n):
    total = 0
    for i in prange(n):
        total += (2**62 - i) * (1 - 2 * (i & 1))
    return total


@too_large(21)
def factorial(n):
    product = 1
    for k in prange(1, n + 1):
        product *= k
    return product


@too_large(3_100_000)
def sum_of_squares(n):
    total = 0
    for i in prange(n):
        total += i * i
    return total


@too_large(2**40)
def stored_as_a_float(n):
    out = np.zeros(2)
    for i in prange(2):
        out[i] = n * n + i
    return out


@too_large(2**40)
def compared(n):
    return n * n > 5


@too_large(2**40)
def kept_in_a_list(n):
    return [n * n]


@too_large(2**40)
def masked_and_also_used(n):
    square = n * n
    return square & 255, square / 2


@too_large(-(2**63))
def negated(n):
    return -n


@too_large(-(2**63))
def absolute(n):
    return abs(n)


@too_large(-(2**63), -1)
def quotient(a, b):
    return a // b


@too_large(64)
def shifted(n):
    return 1 << n


@too_large(41)
def power(n):
    return 3**n


@too_large(2**62)
def built_in_sum(n):
    return sum([n, n, n])


@too_large(2**62)
def bound_of_a_range(n):
    return len(range(n * 4 + 3))  # wrapped, it would be 3


@too_large(30)
def library_factorial(n):
    return math.factorial(n)


@too_large(100)
def binomial(n):
    return math.comb(n, n // 2)


@too_large(1e19)
def truncated(x):
    return int(x) + math.floor(x) + round(x)


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(("function", "arguments"), exact)
def test_gives_pythons_answer(function, arguments, parallel):
    check(function, *arguments, parallel=parallel)


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(("function", "arguments"), too_large)
def test_raises_instead_of_wrapping(function, arguments, parallel):
    with pytest.raises(OverflowError):
        njit(parallel=parallel)(function)(*arguments)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ~(x - (2**63 - 1)) % 1009,
        lambda x: max((x & 7) - -(2**63), 0),
        lambda x: max((x & 7) + 2**62 + 2**62, 0),
    ],
)
def test_folding_does_not_hide_an_overflow(function):
    with pytest.raises(OverflowError):
        njit(function)(-50)


def test_a_difference_that_cancels_needs_no_check():
    check(lambda x: x - x, 2**63 - 1)


def test_the_error_names_the_line_and_the_cure():
    with pytest.raises(OverflowError, match=r"np\.int64") as caught:
        njit(factorial)(25)
    assert "product *= k" in str(caught.traceback[-1].statement)


def test_an_argument_beyond_64_bits_is_refused():
    with pytest.raises(OverflowError):
        njit(lambda x: x + 1)(2**64)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c: a * b % c,
        lambda a, b, c: a * b // c,
        lambda a, b, c: (a * b - c) % c,
        lambda a, b, c: a * b >> (c & 127),
        lambda a, b, c: (a + b - c) & 0xFFFF_FFFF_FFFF,
        lambda a, b, c: a << (b & 63),
        lambda a, b, c: a - b + c if a < b else a * c,
    ],
)
def test_extreme_operands(function):
    compiled, rng = njit(function), random.Random(1)
    drawn = [tuple(rng.getrandbits(rng.randrange(1, 64)) * rng.choice((1, -1)) for _ in "abc") for _ in range(3000)]
    for a, b, c in [*itertools.product(EDGES, repeat=3), *drawn]:
        if c == 0:
            continue
        want = function(a, b, c)
        try:
            assert compiled(a, b, c) == want, (a, b, c)
        except OverflowError:
            assert max(abs(want), abs(a - b) if a < b else 0) >= 2**63 or abs(a * b) >= 2**125, (a, b, c)


def test_checked_sums_and_counters_stay_parallel():
    def f(a):
        total = count = 0
        for i in prange(len(a)):
            total += i * int(a[i])
            if a[i] > 3:
                count += 1
        return total, count

    check_parallel(f, integers(9, 5000))


def test_indices_and_counters_are_not_checked_one_by_one():
    def f(a, width):
        count = 0
        for i in prange(len(a) // width):
            for j in range(width):
                count += 1 if a[i * width + j] > 0 else 0
        return count

    text = njit(parallel=True)(f).inspect("ir", np.ones(12), 3)
    assert "fits" in text and "fits" not in text.rsplit("func @", 1)[1]
