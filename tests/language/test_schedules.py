"""Plain loops get a parallel schedule where that is proved right, and the report says which, or why not."""

import numpy as np
import pytest

from oracle import check, launch_policy
from parloop import njit

pytestmark = pytest.mark.filterwarnings("error::parloop.SerialLoopWarning")


def table(rows=70, columns=45):
    return np.random.default_rng(0).integers(0, 40, (rows, columns))


def independent(a):
    for i in range(len(a)):
        for j in range(1, a.shape[1]):
            a[i, j] += a[i, j - 1]


def counting(a):
    counts, total = np.zeros(40, np.int64), 0
    for i in range(len(a)):
        counts[a[i, 0]] += 1
        total += a[i, 1]
    return counts, total


def sweep(a):
    for k in range(1, a.shape[1]):
        a[:, k] += a[:, k - 1]


def alignment(a):
    for i in range(1, len(a)):
        for j in range(1, a.shape[1]):
            a[i, j] += min(a[i - 1, j], a[i, j - 1], a[i - 1, j - 1])


def flat_alignment(a):
    flat, width = a.ravel(), a.shape[1]
    for i in range(1, len(a)):
        for j in range(1, width):
            flat[i * width + j] += min(flat[(i - 1) * width + j], flat[i * width + j - 1])


def seidel(a):
    for i in range(1, len(a) - 1):
        for j in range(1, a.shape[1] - 1):
            a[i, j] = (a[i - 1, j + 1] + a[i, j - 1] + a[i + 1, j]) % 97


def seidel_with_fixed_bounds(a):
    for i in range(20, 60):
        for j in range(1, 40):
            a[i, j] = (a[i - 1, j + 1] + a[i, j - 1] + min(j, 30)) % 97


def diffusion(a):
    b = a.copy()
    for _ in range(20):
        b[1:-1] = (a[:-2] + a[2:]) // 2
        a[1:-1] = (b[:-2] + b[2:]) // 2


def shortest_paths(a):
    for k in range(45):
        for i in range(45):
            for j in range(45):
                a[i, j] = min(a[i, j], a[i, k] + a[k, j])


def decay(a):
    level = np.float64(0)
    for i in range(len(a)):
        level = 0.9 * level + np.exp(a[i, 0] / 40)
    return level


def with_workspace(a):
    work = np.empty(a.shape[1], np.int64)
    for i in range(len(a)):
        work[0] = a[i, 0]
        for j in range(1, len(work)):
            work[j] = work[j - 1] // 2 + a[i, j]
        a[i] = work[::-1]


def trellis(a):
    for t in range(1, len(a)):
        for j in range(a.shape[1]):
            best = 0
            for k in range(a.shape[1]):
                best = max(best, a[t - 1, k] - abs(j - k))
            a[t, j] += best


def running_state(a):
    state = a[0]
    for t in range(1, len(a)):
        state = (state @ a[:45] + a[t]) % 101
    return state


@pytest.mark.parametrize(
    ("function", "note"),
    [
        (independent, "threads"),
        (counting, "reduction: sum of 'total'"),
        (sweep, "interchanged"),
        (alignment, "wavefront"),
        (flat_alignment, "wavefront"),
        (seidel, "wavefront"),
        (seidel_with_fixed_bounds, "wavefront"),
        (diffusion, "tiled in time"),
        (shortest_paths, "runs in parts"),
        (decay, "does not depend on earlier iterations"),
        (with_workspace, "threads"),
        (trellis, "as one kernel"),
        (running_state, "as one kernel"),
    ],
)
def test_schedule(function, note):
    with launch_policy("eager"):
        compiled = check(function, table(300), target="cpu")
    assert any(note in each for loop in compiled.last_run.loops for each in loop.notes)


def solutions(m):
    out = np.empty(m.shape[:2])
    for i in range(len(m)):
        out[i] = np.linalg.solve(m[i], m[i, 0]) * np.linalg.det(m[i])
    return out


def traces(m):
    total = 0.0
    for i in range(len(m)):
        total += np.trace(np.linalg.inv(m[i]) @ np.linalg.cholesky(m[i] @ m[i].T))
    return total


def medians(m):
    out = np.empty(len(m))
    for i in range(len(m)):
        out[i] = np.median(m[i] @ m[i])
    return out


def matrices(count, order):
    return np.random.default_rng(0).random((count, order, order)) + order * np.eye(order)


@pytest.mark.parametrize("function", [solutions, traces, medians])
def test_small_matrices_need_no_library_and_so_get_threads(function):
    with launch_policy("eager"):
        compiled = check(function, matrices(50, 3), target="cpu")
        assert [loop.lines[0] for loop in compiled.last_run.loops] == [function.__code__.co_firstlineno + 2]
        large = matrices(3, 70)
        np.testing.assert_allclose(compiled(large), function(large), rtol=1e-9, atol=1e110 * (function is solutions))


def test_a_threaded_loop_leaves_a_nearly_singular_matrix_to_lapack():
    m = matrices(50, 3)
    m[20] = np.diag([1.0, 1e-200, 1.0]) + np.triu(m[20], 1)
    with launch_policy("eager"):
        compiled = check(solutions, m, target="cpu")
        m[30] = 1
        with pytest.raises(np.linalg.LinAlgError, match="Singular"):
            compiled(m)


def test_a_singular_matrix_stops_the_writes_to_an_argument():
    def invert(m, out):
        for i in range(len(m)):
            out[i] = np.linalg.inv(m[i])

    m, out = matrices(50, 3), np.zeros((50, 3, 3))
    m[30] = 1
    with launch_policy("eager"), pytest.raises(np.linalg.LinAlgError):
        njit(parallel=True)(invert)(m, out)
    assert out[:30].all() and not out[30:].any()


@pytest.mark.parametrize(("nan", "large", "error"), [(10, 200, ValueError), (200, 10, IndexError)])
def test_of_two_kinds_of_error_in_a_threaded_loop_the_earlier_is_raised(nan, large, error):
    def count(x):
        bins = np.zeros(10, np.int64)
        for i in range(len(x)):
            bins[int(x[i])] += 1
        return bins

    x = np.ones(300)
    with launch_policy("eager"):
        compiled = check(count, x, target="cpu")
        assert len(compiled.last_run.loops) == 1
        x[nan], x[large] = np.nan, 99
        with pytest.raises(error):
            compiled(x)


@pytest.mark.parametrize("parallel", [True, False])
def test_long_rows_are_added_several_at_a_time(parallel):
    def f(a, x):
        totals = np.zeros(a.shape[1], a.dtype)
        for i in range(1, len(a)):
            if i != 6:
                for j in range(a.shape[1]):
                    totals[j] += a[i, j] * i
        return totals, a.T @ (a @ x), a.sum(axis=0)

    compiled = njit(parallel=parallel, target="cpu")(f)
    for rows, columns in (203, 900), (101, 1777), (402, 300), (30, 1900):
        a = table(rows, columns)
        for got, want in zip(compiled(a, a[0]), f(a, a[0]), strict=True):
            np.testing.assert_array_equal(got, want)


def test_a_workspace_that_keeps_a_value_stays_shared():
    def f(a):
        work = np.zeros(a.shape[1], np.int64)
        for i in range(len(a)):
            for j in range(i % 2, len(work)):
                work[j] = a[i, j]
            a[i] = work[::-1]

    with launch_policy("eager"):
        assert "an element of 'work'" in str(check(f, table(300), target="cpu").last_run)


def test_few_iterations_of_array_code_leave_the_threads_to_the_loop_inside():
    def f(a):
        out = np.zeros((2, len(a) - 3), np.int64)
        for k in range(2):
            for i in range(len(a) - 3):
                out[k, i] = (a[i : i + 3] * k).sum()
        return out

    assert [loop.lines[0] - f.__code__.co_firstlineno for loop in check(f, table(9000)).last_run.loops][-1] == 3


def test_the_report_names_the_dependence():
    def f(a):
        for i in range(1, len(a)):
            a[i] = a[i - 1] * 3

    assert "an element of 'a' that another one writes" in str(check(f, np.ones(200_000, np.int64)).last_run)


@pytest.mark.parametrize("bad", [None, 0, 77_777, 199_999])
def test_an_error_leaves_what_python_would(bad):
    def f(out, values, places):
        for i in range(len(out)):
            out[i] = values[places[i]]

    places, got, want = np.arange(200_000) % 5, np.zeros(200_000), np.zeros(200_000)
    if bad is not None:
        places[bad] = 5
    for function, out in (njit(parallel=True)(f), got), (f, want):
        try:
            function(out, np.arange(1.0, 6), places)
        except IndexError:
            out[0] -= 100
    np.testing.assert_array_equal(got, want)


def test_a_fused_gather_raises_before_a_later_index():
    def f(a, picks):
        chosen = a[picks]
        last = a[len(a)]
        return chosen.sum() + last

    with pytest.raises(IndexError, match="index 77 "):
        njit(parallel=True)(f)(np.ones(5), np.array([0, 77]))


def test_without_parallel_every_bit_stays():
    def f(a):
        totals = np.zeros(a.shape[1])
        for j in range(a.shape[1]):
            for i in range(len(a)):
                totals[j] += a[i, j]
        total = 0.0
        for i, j in np.ndindex(a.shape):
            total += a[i, j]
        return totals, total

    check(f, np.random.default_rng(0).standard_normal((500, 300)), parallel=False, rtol=0)


def selected_sum(a, b):
    return a[a > 7].sum()


def selected_update(a, b):
    mask = a > b
    a[mask] = a[mask] * 2 - b[mask]


def named_selection(a, b):
    kept = a[b < 30]
    return kept.sum() + kept.max() + len(kept)


@pytest.mark.parametrize(("function", "masks"), [(selected_sum, 0), (selected_update, 1), (named_selection, 1)])
def test_a_selection_needs_no_memory(function, masks):
    assert check(function, table().ravel(), table()[::-1].ravel()).last_run.temporaries <= masks
