"""The first and last rows of the prange table: what runs in order, and what is parallel."""

import warnings

import numpy as np
import pytest

from language.support import Programs, check_in_order, check_parallel, floats, integers
from oracle import assert_same
from parloop import SerialLoopWarning, get_num_threads, get_thread_id, njit, pndindex, prange

N = 3000
in_order, parallel = Programs(), Programs()


@in_order(floats(N))
def running_sum_in_place(a):
    for i in prange(1, a.size):
        a[i] += a[i - 1]


@in_order(floats(N))
def shift_left(a):
    for i in prange(a.size - 1):
        a[i] = a[i + 1]


@in_order(floats(N), 7)
def lag_known_at_run_time(a, lag):
    for i in prange(lag, a.size):
        a[i] = a[i - lag] * 0.5


@in_order(floats(N))
def backward_recurrence(a):
    for i in prange(a.size - 2, -1, -1):
        a[i] += a[i + 1]


@in_order(floats(N))
def recurrence_by_twos(a):
    for i in prange(2, a.size, 2):
        a[i] += a[i - 2]


@in_order(floats(N))
def recurrence_round_a_ring(a):
    n = a.size
    for i in prange(n):
        a[i] += a[(i + 1) % n]


@in_order(floats(N))
def recurrence_with_a_clamped_index(a):
    for i in prange(a.size):
        a[i] += a[max(i - 1, 0)]


@in_order(floats(N))
def recurrence_under_a_guard(a):
    for i in prange(a.size):
        if i > 0:
            a[i] += a[i - 1]


@in_order(floats(N))
def recurrence_through_views(a):
    later, earlier = a[1:], a[:-1]
    for i in prange(later.size):
        later[i] += earlier[i]


@in_order(floats(N))
def recurrence_through_a_reversed_view(a):
    back = a[::-1]
    for i in prange(a.size):
        a[i] += back[i]


@in_order(floats(60, 50))
def recurrence_through_a_flat_view(m):
    flat = m.ravel()
    for i in prange(1, m.shape[0]):
        m[i, 0] += flat[(i - 1) * m.shape[1]]


@in_order(floats(N))
def recurrence_up_a_tree(a):
    for i in prange(1, a.size):
        a[i] += a[i // 2]


@in_order(floats(N))
def compaction_in_place(a):
    for i in prange(a.size // 2):
        a[i] = a[2 * i]


@parallel(floats(N))
def reads_the_first_element(a):
    for i in prange(a.size):
        a[i] = a[i] - a[0] + 1


@in_order(floats(N))
def reads_a_window_that_it_writes(a):
    for i in prange(3, a.size):
        a[i] = a[i - 3 : i].max() - a[i]


@in_order(floats(200, 30))
def rows_build_on_rows(m):
    for i in prange(1, m.shape[0]):
        m[i] += m[i - 1]


@in_order(floats(200 * 30), 30)
def rows_build_on_rows_in_a_flat_array(a, width):
    for i in prange(1, a.size // width):
        for j in range(width):
            a[i * width + j] += a[(i - 1) * width + j]


@in_order(floats(60, 60))
def gauss_seidel(u):
    for i in prange(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            u[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4


@in_order(floats(60, 60))
def recurrence_in_an_index_space(u):
    for i, j in pndindex(u.shape[0], u.shape[1] - 1):
        u[i, j + 1] += u[i, j]


@in_order(floats(60, 60))
def transposes_in_place_wrongly(m):
    for i in prange(m.shape[0]):
        for j in range(m.shape[1]):
            m[i, j] = m[j, i] + 1


@in_order(np.tril(floats(80, 80), -1) / 64, floats(80))
def forward_substitution(lower, x):
    for i in prange(x.size):
        for j in range(i):
            x[i] -= lower[i, j] * x[j]


def step_from_the_left(a, i):
    a[i] += a[i - 1]


@in_order(floats(N))
def recurrence_in_a_helper(a):
    for i in prange(1, a.size):
        step_from_the_left(a, i)


@in_order(floats(N))
def neighbours_overwrite_each_other(a):
    out = np.zeros(a.size + 1)
    for i in prange(a.size):
        out[i] = a[i]
        out[i + 1] = -a[i]
    return out


@in_order(floats(500, 6))
def shared_scratch_row(m):
    work, out = np.empty(m.shape[1]), np.empty(m.shape[0])
    for i in prange(m.shape[0]):
        work[:] = m[i] * 2
        out[i] = work[0] - work[-1]
    return out, work


@in_order(floats(500, 6), np.zeros(6))
def shared_scratch_cleared_and_summed(m, work):
    out = np.empty(m.shape[0])
    for i in prange(m.shape[0]):
        work.fill(0)
        for j in range(m.shape[1]):
            work[j % 2] += m[i, j]
        out[i] = work.max()
    return out


@in_order(integers(6, 500, 4), np.zeros(6, np.int64))
def shared_scratch_at_computed_places(keys, counts):
    out = np.empty(keys.shape[0], np.int64)
    for i in prange(keys.shape[0]):
        counts[:] = 0
        for key in keys[i]:
            counts[key] += 1
        out[i] = counts.argmax()
    return out


@in_order(floats(N))
def scalar_cursor(a):
    out, count = np.zeros(a.size), 0
    for i in prange(a.size):
        if a[i] > 0:
            out[count] = a[i]
            count += 1
    return out[:count]


@in_order(integers(4, N))
def cursor_for_each_bucket(keys):
    fill, out = np.zeros(4, np.int64), np.zeros((4, keys.size), np.int64)
    for i in prange(keys.size):
        out[keys[i], fill[keys[i]]] = i
        fill[keys[i]] += 1
    return out


@in_order(integers(4, N), floats(N))
def running_total_for_each_group(keys, a):
    totals, out = np.zeros(4), np.zeros(a.size)
    for i in prange(a.size):
        totals[keys[i]] += a[i]
        out[i] = totals[keys[i]]
    return out


@in_order(integers(4, N), floats(N))
def smoothing_for_each_group(keys, a):
    level = np.zeros(4)
    for i in prange(a.size):
        level[keys[i]] = 0.5 * level[keys[i]] + a[i]
    return level


@in_order(integers(4, N), floats(N))
def best_place_for_each_group(keys, a):
    best, where = np.full(4, -np.inf), np.zeros(4, np.int64)
    for i in prange(a.size):
        if a[i] > best[keys[i]]:
            best[keys[i]] = a[i]
            where[keys[i]] = i
    return best, where


@in_order(floats(N))
def running_value_is_stored(a):
    total = 0.0
    for i in prange(a.size):
        total += a[i]
        a[i] = total


@in_order(floats(N))
def previous_element_in_a_variable(a):
    previous = 0.0
    for i in prange(a.size):
        a[i], previous = a[i] - previous, a[i]


@in_order(integers(9, N))
def two_families_of_operators(a):
    code = np.int64(0)
    for i in prange(a.size):
        code *= 31
        code += a[i]
    return code


@in_order(integers(9, N), np.ones(1, np.int64))
def two_families_on_one_element(a, code):
    for i in prange(a.size):
        code[0] *= 31
        code[0] += a[i]


@in_order(floats(N))
def subtracts_the_running_value(a):
    alternating = 0.0
    for i in prange(a.size):
        alternating = a[i] - alternating
    return alternating


@in_order(floats(N))
def sum_that_restarts(a):
    run = 0.0
    for i in prange(a.size):
        run = run + a[i] if a[i] > -9 else 0.0
    return run


@in_order(floats(N))
def search_with_break(a):
    found = -1
    for i in prange(a.size):
        if a[i] > 9:
            found = i
            break
    return found


@in_order(floats(N))
def search_with_return(a):
    for i in prange(a.size):
        if a[i] > 9:
            return i
    return -1


@in_order(floats(N))
def appends_to_a_shared_list(a):
    found = []
    for i in prange(a.size):
        if a[i] > 9:
            found.append(i)
    return found


@in_order([1.0] * 500)
def recurrence_in_a_list(items):
    for i in prange(1, len(items)):
        items[i] += items[i - 1]


@in_order(floats(50), floats(50))
def time_steps_written_as_prange(old, new):
    for _ in prange(21):
        new[:] = old[::-1] + 1
        old, new = new, old
    return old


@in_order(integers(9, N), floats(N))
def more_stores_than_elements(keys, a):
    latest = np.zeros(9)
    for i in prange(a.size):
        latest[keys[i]] = a[i]
    return latest


@parallel(floats(500, 6))
def flat_scratch_for_each_thread(m):
    work, out = np.empty(get_num_threads() * 2), np.empty(m.shape[0])
    for i in prange(m.shape[0]):
        mine = get_thread_id() * 2
        work[mine] = m[i, 0]
        work[mine + 1] = m[i, 1]
        out[i] = work[mine] - work[mine + 1]
    return out


@parallel(floats(N))
def even_elements_from_odd_ones(a):
    for i in prange(a.size // 2):
        a[2 * i] = a[2 * i + 1]


@parallel(floats(N))
def upper_half_from_lower(a):
    half = a.size // 2
    for i in prange(half):
        a[i + half] = a[i]


@parallel(floats(N + 1))
def reverses_in_place(a):
    n = a.size
    for i in prange(n // 2):
        a[i], a[n - 1 - i] = a[n - 1 - i], a[i]


@parallel(floats(N))
def first_element_is_only_read(a):
    for i in prange(1, a.size):
        a[i] -= a[0]


@parallel(floats(200, 30))
def recurrence_along_each_row(m):
    for i in prange(m.shape[0]):
        for j in range(1, m.shape[1]):
            m[i, j] += m[i, j - 1]


@parallel(floats(30, 200))
def time_loop_around_a_prange(m):
    for t in range(1, m.shape[0]):
        for j in prange(1, m.shape[1]):
            m[t, j] = m[t - 1, j - 1] + m[t - 1, j]


@parallel(floats(70))
def symmetric_fill(x):
    d = np.zeros((x.size, x.size))
    for i in prange(x.size):
        for j in range(i, x.size):
            d[i, j] = abs(x[i] - x[j])
            d[j, i] = d[i, j]
    return d


@parallel(floats(70, 70))
def transposes_in_place(m):
    for i in prange(m.shape[0]):
        for j in range(i):
            m[i, j], m[j, i] = m[j, i], m[i, j]


@parallel(floats(70))
def packed_triangle(x):
    out = np.zeros(x.size * (x.size + 1) // 2)
    for i in prange(x.size):
        for j in range(i + 1):
            out[i * (i + 1) // 2 + j] = x[i] * x[j]
    return out


@parallel(floats(40, 40) + 500 * np.eye(40))
def elimination(m):
    n = m.shape[0]
    for k in range(n - 1):
        for i in prange(k + 1, n):
            factor = m[i, k] / m[k, k]
            for j in range(k, n):
                m[i, j] -= factor * m[k, j]


@parallel(integers(9, 30), integers(9, 30))
def wavefront(a, b):
    n = a.size
    cost = np.zeros((n + 1, n + 1), np.int64)
    for d in range(2, 2 * n + 1):
        for i in prange(max(1, d - n), min(n, d - 1) + 1):
            j = d - i
            cost[i, j] = min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1]) + abs(a[i - 1] - b[j - 1])
    return cost


@parallel(floats(256))
def butterflies(a):
    half = 1
    while half < a.size:
        for block in prange(a.size // (2 * half)):
            for j in range(block * 2 * half, block * 2 * half + half):
                a[j], a[j + half] = a[j] + a[j + half], a[j] - a[j + half]
        half *= 2


@parallel(floats(40, 40))
def red_black_by_test(u):
    for colour in range(2):
        for i in prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                if (i + j) % 2 == colour:
                    u[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4


@parallel(floats(40, 40))
def red_black_by_continue(u):
    for colour in range(2):
        for i in prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                if (i + j) & 1 != colour:
                    continue
                u[i, j] = (u[i - 1, j] + u[i + 1, j]) / 2


@parallel(floats(40, 40))
def red_black_by_step(u):
    for colour in range(2):
        for i in prange(1, u.shape[0] - 1):
            for j in range(1 + (i + colour) % 2, u.shape[1] - 1, 2):
                u[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4


@parallel(floats(301))
def odd_even_sort(a):
    for phase in range(a.size):
        for i in prange(phase % 2, a.size - 1, 2):
            if a[i] > a[i + 1]:
                a[i], a[i + 1] = a[i + 1], a[i]


@parallel(floats(N + 5), 64)
def chunks(a, size):
    for chunk in prange((a.size + size - 1) // size):
        start = chunk * size
        for i in range(start + 1, min(start + size, a.size)):
            a[i] += a[i - 1]


@parallel(floats(N + 5), 64)
def chunks_by_slice(a, size):
    for start in prange(0, a.size, size):
        a[start : start + size] -= a[start : start + size].max()


@parallel(floats(N), 7)
def cyclic_chunks(a, workers):
    for worker in prange(workers):
        for i in range(worker, a.size, workers):
            a[i] *= 2


@parallel(floats(N), np.arange(0, N + 1, 30))
def segments(a, starts):
    for s in prange(starts.size - 1):
        for i in range(starts[s] + 1, starts[s + 1]):
            a[i] += a[i - 1]


@parallel(floats(N), np.random.default_rng(1).permutation(N))
def update_through_a_permutation(a, order):
    for i in prange(order.size):
        a[order[i]] = 0.5 * a[order[i]] + i


@parallel(floats(500, 6))
def scratch_row_for_each_thread(m):
    work, out = np.empty((get_num_threads(), m.shape[1])), np.empty(m.shape[0])
    for i in prange(m.shape[0]):
        mine = work[get_thread_id()]
        mine[:] = m[i] * 2
        out[i] = mine[0] - mine[-1]
    return out


@parallel(integers(9, N))
def counts_for_each_thread(keys):
    counts = np.zeros((get_num_threads(), 9), np.int64)
    for i in prange(keys.size):
        counts[get_thread_id(), keys[i]] += 1
    return counts.sum(axis=0)


@parallel(floats(500, 6))
def scratch_made_in_the_body(m):
    out = np.empty(m.shape[0])
    for i in prange(m.shape[0]):
        work = np.ones(i % 7 + 1)
        for j in range(m.shape[1]):
            work[j % work.size] += m[i, j]
            work[j % work.size] *= 2
        out[i] = work.sum()
    return out


@parallel(floats(N))
def one_iteration_writes_a_shared_element(a):
    first = np.zeros(1)
    for i in prange(a.size):
        a[i] += 1
        if i == 0:
            first[0] = a[i]
    return first


@parallel(floats(200, 30))
def break_leaves_only_an_inner_loop(m):
    out = np.full(m.shape[0], -1)
    for i in prange(m.shape[0]):
        for j in range(m.shape[1]):
            if m[i, j] > 8:
                out[i] = j
                break
    return out


@in_order(floats(N))
def heap_parent(a):
    for i in prange(1, a.size):
        a[i] += a[(i - 1) // 2]


@in_order(floats(N, 4))
def shared_stack(m):
    stack, out = np.zeros(9), np.zeros(len(m))
    for i in prange(len(m)):
        top = 0
        for x in m[i]:
            if x > 0:
                stack[top] = x
                top += 1
        while top:
            top -= 1
            out[i] = out[i] * 2 + stack[top]
    return out


@in_order(floats(N, 20))
def scratch_taken_from_a_list(m):
    spaces, out = [np.zeros(20), np.zeros(20)], np.zeros(len(m))
    for i in prange(len(m)):
        space = spaces[0]
        space[:] = m[i]
        out[i] = space[::-1] @ m[i]
    return out


@in_order(floats(50, 20))
def previous_row_of_a_list(m):
    rows = [row.copy() for row in m]
    for i in prange(1, len(rows)):
        rows[i][:] = rows[i - 1] + m[i]
    return rows


@in_order(floats(N, 3), integers(3, N))
def rows_of_a_list_accumulate(m, keys):
    totals = [np.zeros(m.shape[1]) for _ in range(3)]
    for i in prange(len(m)):
        totals[keys[i]] += m[i]
    return totals


@in_order(integers(3, N))
def append_to_buckets(keys):
    buckets = [[0] for _ in range(3)]
    for i in prange(keys.size):
        buckets[keys[i]].append(i)
    return buckets


@in_order(floats(N))
def append_to_one_of_two_lists(a):
    low, high = [0], [0]
    for i in prange(a.size):
        (low if a[i] < 0 else high).append(i)
    return low, high


@in_order(N)
def append_to_a_list_held_many_times(n):
    lists = [[0]] * n
    for i in prange(n):
        lists[i].append(i)
    return lists[0]


@parallel(300)
def append_to_a_list_of_its_own(n):
    lists = [[0] for _ in range(n)]
    for i in prange(n):
        for k in range(i % 5):
            lists[i].append(k)
    return lists


@parallel(floats(N))
def slice_of_one_element(a):
    out = np.zeros(a.size)
    for i in prange(a.size):
        out[i : i + 1] = a[i]
    return out


@parallel(floats(N, 4), np.random.default_rng(0).permutation(N))
def permuted_rows_in_place(m, order):
    for i in prange(order.size):
        m[order[i]] -= m[order[i]].max()


@parallel(floats(N))
def branches_for_the_boundary(a):
    out = np.empty_like(a)
    for i in prange(a.size):
        if i == 0:
            out[0] = a[1] - a[0]
        elif i == a.size - 1:
            out[-1] = a[-1] - a[-2]
        else:
            out[i] = a[i + 1] - a[i - 1]
    return out


@parallel(floats(12, 12) + 100 * np.eye(12))
def every_row_but_the_pivot(m):
    for pivot in range(len(m)):
        m[pivot] /= m[pivot, pivot]
        for i in prange(len(m)):
            if i != pivot:
                m[i] -= m[i, pivot] * m[pivot]


@parallel(floats(N))
def swap_the_halves(a):
    for i in prange(a.size):
        if i < a.size // 2:
            a[i], a[a.size - 1 - i] = a[a.size - 1 - i], a[i]


@parallel(floats(N), 7)
def guard_that_misses_the_pivot(a, pivot):
    for i in prange(a.size):
        if i != pivot + 1:
            a[i] += a[pivot]


@in_order(floats(N))
def mirror_under_a_guard_that_keeps_both_halves(a):
    for i in prange(a.size):
        if i != 5:
            a[i] += a[a.size - 1 - i]


@in_order(floats(N, 3), integers(8, N, 3))
def accumulation_spelled_out_or_through_flat(m, where):
    totals, grid = np.zeros(8), np.zeros((2, 4))
    for i in prange(len(m)):
        totals[where[i]] = totals[where[i]] + m[i]
        grid.flat[where[i]] += 1
    return totals, grid


@parallel(floats(N), 10**7)
def allocation_in_a_branch_not_taken(a, size):
    for i in prange(a.size):
        if size < 100:
            square = np.ones((size, size))
            square[i % size] = 2
            a[i] = square.sum()


@pytest.mark.parametrize(("function", "arguments"), in_order)
def test_a_dependence_keeps_the_order(function, arguments):
    check_in_order(function, *arguments)


@pytest.mark.parametrize(("function", "arguments"), parallel)
def test_independent_iterations_are_parallel(function, arguments):
    check_parallel(function, *arguments)


@pytest.mark.parametrize(
    ("function", "cause", "loop_line"),
    [(running_sum_in_place, "'a'", 2), (running_value_is_stored, "'total'", 3), (search_with_break, "break", 3)],
)
def test_the_warning_names_the_line_and_the_cause(function, cause, loop_line):
    warning = check_in_order(function, floats(N))
    assert (warning.filename, warning.lineno) == (__file__, function.__code__.co_firstlineno + loop_line)
    assert cause in str(warning.message)


def test_the_warning_comes_once():
    compiled = njit(parallel=True)(shift_left)
    with warnings.catch_warnings(record=True, action="always") as heard:
        for _ in range(3):
            compiled(floats(N))
    assert [w.category for w in heard if issubclass(w.category, SerialLoopWarning)] == [SerialLoopWarning]


def test_the_report_says_where_a_prange_was_trusted():
    compiled = check_parallel(segments, floats(N), np.arange(0, N + 1, 30))
    assert "trusted" in str(compiled.last_run)


def test_a_lag_of_zero_is_parallel():
    check_parallel(lag_known_at_run_time, floats(N), 0)


def add_one(source, target):
    for i in prange(target.size):
        target[i] = source[i] + 1


def add_one_at_once(source, target):
    target[:] = source + 1


VIEWS = {
    "same": (lambda a: (a, a), False),
    "halves": (lambda a: (a[: N // 2], a[N // 2 :]), False),
    "interleaved": (lambda a: (a[::2], a[1::2]), False),
    "shifted up": (lambda a: (a[:-1], a[1:]), True),
    "shifted down": (lambda a: (a[5:], a[:-5]), True),
    "reversed": (lambda a: (a[::-1], a), True),
    "strided": (lambda a: (a[: N // 2], a[::2]), True),
    "another dtype": (lambda a: (a.view(np.uint8)[:N], a), True),
    "zero strides": (lambda a: (np.broadcast_to(a[5:6], N), a), True),
}


@pytest.mark.filterwarnings("ignore::parloop.SerialLoopWarning")
@pytest.mark.parametrize("function", [add_one, add_one_at_once])
@pytest.mark.parametrize("name", VIEWS)
def test_overlapping_arguments(function, name):
    (views, ordered), got, want = VIEWS[name], floats(N), floats(N)
    compiled = njit(parallel=True)(function)
    compiled(*views(got))
    function(*views(want))
    assert_same(got, want, rtol=0)
    if function is add_one:
        assert (compiled.last_run.loops[0].target == "serial") == ordered
