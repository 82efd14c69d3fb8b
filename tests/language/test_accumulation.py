"""The middle rows of the prange table: accumulators, and names of which the last assignment wins."""

import numpy as np
import pytest

from language.support import Programs, check_in_order, check_parallel, define, floats, integers
from oracle import check
from parloop import AccumulatorWarning, get_num_threads, njit, pndindex, prange, set_num_threads

N = 3000
MANY = 20_000  # enough for threads to meet
parallel = Programs()

EVERY_TARGET = """
def accumulate(values, keys, totals, row, table):
    total = values[0]
    for i in prange(values.size):
        x = values[i]
        {0}
        {1}
        {2}
        {3}
    return total
"""
UPDATES = {
    "+": "{0} += x",
    "-": "{0} -= x",
    "*": "{0} *= x",
    "/": "{0} /= x",
    "&": "{0} &= x",
    "|": "{0} |= x",
    "^": "{0} ^= x",
    "min": "{0} = np.minimum({0}, x)",
    "max": "{0} = np.maximum(x, {0})",
}
COMBINATIONS = [
    *((operator, dtype) for operator in ("+", "*", "min") for dtype in ("i1", "u2", "i4", "u8", "f4", "f8", "?")),
    *((operator, dtype) for operator in "&|^" for dtype in ("u1", "i8", "?")),
    *[("-", "u4"), ("-", "f8"), ("/", "f8"), ("max", "i2"), ("max", "f8"), ("+", "c8"), ("+", "c16")],
]


@pytest.mark.parametrize(("operator", "dtype"), COMBINATIONS)
def test_each_operator_into_a_scalar_an_element_an_array_and_a_slice(operator, dtype):
    places = ("total", "totals[keys[i]]", "row[:]", "table[keys[i], 1:]")
    function = define(EVERY_TARGET.format(*map(UPDATES[operator].format, places)))["accumulate"]
    choices = {"*": [1, -1], "/": [0.5, 2, -1]}.get(operator, range(100))
    values = np.array(choices)[integers(len(choices), N)].astype(dtype)
    totals = (np.ones(shape, dtype) for shape in (5, 3, (5, 4)))
    check_parallel(function, values, integers(5, N), *totals)


@parallel(floats(N))
def several_scalars_under_conditions(a):
    total, count, least, most, seen = 0.0, 0, np.inf, -np.inf, False
    for i in prange(a.size):
        if a[i] > 0:
            total += a[i]
            count += 1
        elif a[i] < -5:
            total = total - a[i] - 1
            continue
        least = min(least, a[i])
        most = max(most, a[i])
        seen |= a[i] == 3
    return total, count, least, most, seen


@parallel(floats(N))
def extremes_by_comparison(a):
    least, most = np.inf, -np.inf
    for i in prange(a.size):
        if a[i] < least:
            least = a[i]
        if a[i] > most:
            most = a[i]
    return least, most


@parallel(integers(9, N), floats(N))
def extremes_of_groups(keys, a):
    least, most = np.full(9, np.inf), np.full(9, -np.inf)
    for i in prange(a.size):
        least[keys[i]] = min(least[keys[i]], a[i])
        if a[i] > most[keys[i]]:
            most[keys[i]] = a[i]
    return least, most


@parallel(floats(N))
def flags_by_and_and_or(a):
    every, some = True, False
    for i in prange(a.size):
        every = every and a[i] < 9
        some = some or a[i] > 9
    return every, some


@parallel(floats(N))
def running_value_comes_second(a):
    least, most, out = np.inf, -np.inf, np.empty(a.size)
    for i in prange(a.size):
        out[i] = a[i] * 2
        least = min(a[i], least)
        if i % 3:
            most = most if most > a[i] else a[i]
    return least, most, out


@parallel(floats(80, 40))
def sum_in_inner_loops(m):
    total = 0
    for i in prange(m.shape[0]):
        j = 0
        while j < m.shape[1] and m[i, j] < 9:
            total += m[i, j]
            j += 1
    return total


@parallel(floats(80, 40))
def sum_in_nested_pranges(m):
    total, columns = 0.0, np.zeros(m.shape[1])
    for i in prange(m.shape[0]):
        for j in prange(m.shape[1]):
            total += m[i, j]
            columns[j] += m[i, j]
    return total, columns


@parallel(floats(80, 40))
def sums_over_an_index_space(m):
    rows = np.zeros(m.shape[0])
    for i, j in pndindex(m.shape):
        rows[i] += m[i, j]
    return rows


@parallel(floats(500, 6))
def rows_added_in_place(m):
    total = np.zeros(m.shape[1])
    for i in prange(m.shape[0]):
        total += m[i] * 2
    return total


@parallel(floats(500, 6))
def rows_added_by_rebinding(m):
    start = total = np.ones(m.shape[1])
    for i in prange(m.shape[0]):
        total = total + m[i]
    return start, total


@parallel(floats(90))
def forces_on_both_of_a_pair(x):
    force = np.zeros(x.size)
    for i in prange(x.size):
        for j in range(i):
            force[i] += x[i] - x[j]
            force[j] -= x[i] - x[j]
    return force


@parallel(floats(N))
def deposits_on_neighbours(a):
    out = np.zeros(a.size + 1)
    for i in prange(a.size):
        out[i] += a[i]
        out[i + 1] += a[i] / 2
    return out


@parallel(integers(9, N), floats(N))
def deposits_on_computed_neighbours(keys, a):
    out = np.zeros(10)
    for i in prange(a.size):
        out[keys[i]] += a[i]
        out[keys[i] + 1] += 1 - a[i]
    return out


@parallel(integers(9, N), floats(N))
def wide_terms_into_narrow_elements(keys, a):
    sums, counts = np.zeros(9, np.float32), np.zeros(9, np.int32)
    for i in prange(a.size):
        sums[keys[i]] += a[i]
        counts[keys[i]] += np.int32(keys[i])
    return sums, counts


@parallel(integers(9, N), floats(N))
def accumulates_through_a_row_view(keys, a):
    table = np.zeros((9, 2))
    for i in prange(a.size):
        row = table[keys[i]]
        row[0] += a[i]
        row[1] += 1
    return table


def place_among(edges, x):
    low, high = 0, edges.size
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if edges[middle] < x else (low, middle)
    return low


@parallel(np.arange(-8.0, 8), floats(N))
def index_written_twice(edges, a):
    least = np.zeros(edges.size + 1)
    for i in prange(a.size):
        least[place_among(edges, a[i])] = min(least[place_among(edges, a[i])], -i)
    return least


def add_to(totals, key, x):
    totals[key] += x


@parallel(integers(9, N), floats(N))
def accumulates_in_a_helper(keys, a):
    totals = np.zeros(9)
    for i in prange(a.size):
        add_to(totals, keys[i], a[i])
    return totals


@parallel(floats(N))
def last_assignment_wins(a):
    last, where, found = 0.0, -1, False
    for i in prange(a.size):
        last = a[i] * 2
        if a[i] > 9:
            where, found = i, True
    return last, where, found, i


@parallel(floats(500, 6))
def last_array_wins(m):
    doubled = np.zeros(1)
    for i in prange(m.shape[0]):
        doubled = m[i] * 2
        m[i, 0] = doubled.sum()
    return doubled


@parallel(floats(500, 6))
def last_view_wins(m):
    for i in prange(m.shape[0]):
        row = m[i]
        row += 1
    return row


@parallel(floats(N), integers(9, N))
def one_value_from_many_iterations(a, keys):
    seen, flag = np.zeros(10, np.bool_), np.zeros(1)
    for i in prange(a.size):
        seen[keys[i]] = True
        if a[i] > 9:
            flag[0] = a.size
    return seen, flag


@parallel(floats(MANY, 3), integers(4, MANY))
def rows_of_a_small_literal_length(m, keys):
    total, table, squares = np.zeros(3), np.zeros((4, 3)), np.zeros((3, 3))
    for i in prange(len(m)):
        total += m[i]
        table[keys[i]] += m[i]
        squares += np.outer(m[i], m[i])
    return total, table, squares


@parallel(floats(MANY, 5))
def through_a_mask(m):
    counts, sums = np.zeros(5, np.int64), np.zeros(5)
    for i in prange(len(m)):
        counts[m[i] > 0] += 1
        sums[m[i] < 0] -= m[i][m[i] < 0]
    return counts, sums


@parallel(floats(MANY, 3), integers(7, MANY, 3) - 3)
def through_indices_that_may_repeat(loads, nodes):
    forces, stiffness = np.zeros(6), np.zeros((6, 6))
    for e in prange(len(nodes)):
        forces[nodes[e]] += loads[e]
        stiffness[np.ix_(nodes[e], nodes[e])] += np.outer(loads[e], loads[e])
    return forces, stiffness


@parallel(np.zeros((3, 3)), integers(3, MANY))
def through_a_new_axis(table, keys):
    for i in prange(keys.size):
        table[keys[i], :, None] += 1


@parallel(floats(N, 3))
def bounding_box(points):
    low, high = np.full(points.shape[1], np.inf), np.full(points.shape[1], -np.inf)
    for i in prange(len(points)):
        low = np.minimum(low, points[i])
        high = np.maximum(points[i], high)
    return low, high


@parallel(floats(N, 3))
def number_that_becomes_an_array(m):
    total = 0
    for i in prange(len(m)):
        total += m[i]
    return total


@parallel(floats(200, 2), np.full((200, 2), -0.0))
def own_element_under_branches(points, out):
    for i in prange(len(points)):
        for j in range(len(points)):
            if i == j:
                continue
            if points[j, 0] > points[i, 0]:
                out[i, 0] += points[j, 1]
            elif points[j, 0] > 100:
                out[i, 7] += 1
            else:
                out[i, 1] -= 1


@parallel(floats(N))
def extreme_among_some(a):
    largest = -100.0
    for i in prange(a.size):
        if a[i] < 3 and a[i] > largest:
            largest = a[i]
    return largest


@pytest.mark.parametrize(("function", "arguments"), parallel)
def test_no_update_is_lost(function, arguments):
    check_parallel(function, *arguments)


def add_up_the_tree(totals, node, x):
    totals[node] += x
    if node:
        add_up_the_tree(totals, node // 2, x)


def accumulates_in_a_recursive_helper(keys):
    totals = np.zeros(9, np.int64)
    for i in prange(keys.size):
        add_up_the_tree(totals, keys[i], 1)
    return totals


def accumulates_into_a_list(keys):
    counts = [0] * 9
    for i in prange(keys.size):
        counts[keys[i]] += 1
    return counts


def accumulates_into_listed_arrays(keys):
    counts = [np.zeros(2), np.zeros(5)]
    for i in prange(keys.size):
        counts[keys[i] % 2][1] += 1
    return counts


def accumulates_into_a_chosen_array(keys):
    odd, even = np.zeros(9), np.zeros(9)
    for i in prange(keys.size):
        (odd if i % 2 else even)[keys[i]] += 1
    return odd, even


def complex_products_in_elements(keys):
    turns = np.ones(keys.size, np.complex128)
    for i in prange(keys.size):
        turns[keys[i]] *= 1j
    return turns


def floats_into_integer_elements(keys):
    counts = np.zeros(keys.size, np.int64)
    for i in prange(keys.size):
        counts[keys[i]] += 1.5
    return counts


@pytest.mark.filterwarnings("ignore::parloop.SerialLoopWarning")
@pytest.mark.parametrize(
    "function",
    [
        accumulates_in_a_recursive_helper,
        accumulates_into_a_list,
        accumulates_into_listed_arrays,
        accumulates_into_a_chosen_array,
        complex_products_in_elements,
        floats_into_integer_elements,
    ],
)
def test_indirect_accumulation_loses_nothing(function):
    keys = integers(9, 100_000)
    want, compiled = function(keys), njit(parallel=True)(function)
    for _ in range(10):
        np.testing.assert_equal(compiled(keys), want)


def add_up_in_own_element(out, i, depth):
    out[i] += depth
    if depth:
        add_up_in_own_element(out, i, depth - 1)


def recursion_on_own_elements(n):
    out, table = np.zeros(n), np.zeros((n, 9))
    for i in prange(n):
        add_up_in_own_element(out, i, i % 5)
        add_up_the_tree(table[i], i % 9, 1.0)
    return out, table


def test_a_recursive_helper_forces_the_order_only_for_shared_elements():
    assert "recursive" in str(check_in_order(accumulates_in_a_recursive_helper, integers(9, N)).message)
    check_parallel(recursion_on_own_elements, N)


def total_that_grows(m):
    total = np.ones(1)
    for i in prange(m.shape[0]):
        total = total + m[i]
    return total


def last_of_some_arrays(m):
    kept = np.zeros(1)
    for i in prange(m.shape[0]):
        if m[i, 0] > 8:
            kept = m[i] * 2
    return kept


@pytest.mark.parametrize("function", [total_that_grows, last_of_some_arrays])
def test_an_array_that_must_be_carried_keeps_the_order(function):
    check_in_order(function, floats(500, 6))


def extremes_with_nans(a):
    first, second, by_numpy, cell = a[0], a[0], a[0], a[:2].copy()
    for i in prange(a.size):
        first = max(first, a[i])
        by_numpy = np.minimum(by_numpy, a[i])
        cell[0] = max(cell[0], a[i])
    for i in prange(a.size):
        second = max(a[i], second)
    for i in prange(a.size):
        cell[1] = min(a[i], cell[1])
    return first, second, by_numpy, cell


@pytest.mark.filterwarnings("ignore::parloop.SerialLoopWarning")
def test_min_and_max_treat_nans_as_python_does():
    compiled = njit(parallel=True)(extremes_with_nans)
    for places in ([], [0], [N // 2], [N - 3], [N - 1], [0, 17, N - 9]):
        a = floats(N)
        a[places] = np.nan
        check(compiled, a)


def test_a_prange_of_no_iterations_changes_nothing():
    check(several_scalars_under_conditions, floats(0))
    check(last_view_wins, floats(0, 6))


def sum_of_squares(a):
    total = 0
    for i in prange(a.size):
        total += a[i] * a[i]
    return total


@pytest.mark.parametrize("size", [5_003, 20_003, 100_003])
def test_a_sum_has_the_same_bits_for_any_thread_count(size):
    a, compiled = np.random.default_rng(0).random(size), njit(parallel=True, target="cpu")(sum_of_squares)
    before, sums = get_num_threads(), set()
    try:
        for threads in range(1, before + 1):
            set_num_threads(threads)
            sums |= {compiled(a), compiled(a)}
    finally:
        set_num_threads(before)
    assert len(sums) == 1


def test_a_whole_array_sum_is_as_accurate_as_pairwise_summation():
    a = np.full(5_000_000, 0.1, np.float32)
    assert abs(njit(parallel=True)(lambda a: a.sum())(a) / (float(a[0]) * a.size) - 1) < 2e-6


def test_a_sum_that_becomes_narrow_warns_and_wraps():
    with pytest.warns(AccumulatorWarning, match="'total'.*uint8"):
        check(sum_of_squares, np.full(100, 7, np.uint8))
