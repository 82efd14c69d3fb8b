"""Variables whose numeric type depends on the path taken."""

import math

import numpy as np
import pytest

from language.support import Programs, check_parallel, floats
from oracle import check
from parloop import prange

programs = Programs()
BYTES = np.array([200, 0, 100, 255, 3], np.uint8)
SINGLES = np.array([0.3, -1.5, 2.7, 0.0], np.float32)
LARGE = np.array([2**53 + 1, -4, 2**60 + 3])


@programs(SINGLES)
def constant_beside_singles(a):
    out = np.zeros(len(a))
    for i in prange(len(a)):
        level = a[i] if a[i] > 0 else 0.1
        out[i] = level * 3
    return out


@programs(BYTES)
def sentinel_beside_bytes(a):
    out = np.zeros(len(a), np.int64)
    for i in prange(len(a)):
        value = a[i] if a[i] else -1
        out[i] = value + value
    return out


@programs(LARGE)
def large_integer_beside_a_float(a):
    out = np.zeros(len(a), np.int64)
    for i in prange(len(a)):
        value = a[i] if a[i] > 0 else 0.5
        out[i] = value % 10
    return out


@programs(LARGE)
def running_best(a):
    best = -math.inf
    for x in a:
        best = max(best, x)
    return int(best) - 1


@programs(LARGE)
def parallel_best(a):
    best = math.inf
    for i in prange(len(a)):
        if -a[i] < best:
            best = -a[i]
    return best


@programs(SINGLES, 0)
def start_of_a_loop_that_never_runs(a, n):
    total = 0.1
    for i in range(n):
        total += a[i]
    return total


@programs(SINGLES)
def first_iteration_sees_the_start(a):
    previous, out = 0.1, np.zeros(len(a))
    for i in range(len(a)):
        out[i] = previous * 7
        previous = a[i]
    return out


def clamp(x, low, high):
    if x < low:
        return low
    return high if x > high else x


@programs(SINGLES)
def helper_with_several_returns(a):
    out = np.zeros(len(a))
    for i in prange(len(a)):
        out[i] = clamp(a[i], -1, 2.1) / 3
    return out


@programs(BYTES)
def built_in_extremes(a):
    out = np.zeros(len(a), np.int64)
    for i in prange(len(a)):
        out[i] = min(a[i], 150) * 2 + max(int(a[i]), 0.5) // 1
    return out


@programs(SINGLES)
def items_of_a_list(a):
    items = [0.1]
    items.append(a[0])
    return float(items[0] * 3), float(items[1] * 3)


@programs(SINGLES, 1)
def as_an_operand_of_an_array(a, k):
    scale = a[k] if a[k] > 0 else 0.1
    return float((a * scale)[0]), math.sqrt(scale), float(abs(scale) ** 2)


@programs(SINGLES, 1)
def only_pythons_numbers_raise(a, k):
    divisor = a[k] if a[k] > 0 else 0
    return 1 / divisor


@programs(np.array([True, False]), 0)
def magnitude_of_a_flag_or_an_int(flags, k):
    return int(abs(flags[k] if flags[k] else -2))


@programs(3)
def truth_value_beside_an_int(n):
    flag = n > 2 if n % 2 else n
    return ~int(flag), flag + flag


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(("function", "arguments"), programs)
def test_has_the_value_of_its_path(function, arguments, parallel):
    check(function, *arguments, parallel=parallel, rtol=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_sums_and_extremes_that_start_as_pythons_numbers_are_parallel(dtype):
    def f(a):
        total, best, some = 0, 0.0, 0.0
        for i in prange(len(a)):
            total += a[i]
            best = max(best, a[i])
            if a[i] > 2:
                some += a[i]
        return total, best, float(some)

    check_parallel(f, floats(3000).astype(dtype))
