"""What moves between the host and the device, and when."""

import os
import threading
import warnings

import numpy as np
import pytest

import parloop
from offload import ON_GPU, TARGET, check, moved, offloaded, targets
from parloop import prange

pytestmark = ON_GPU


@offloaded
def triad(out, a, b):
    for i in prange(out.size):
        out[i] = a[i] + 2 * b[i]


@offloaded
def add_to(a, b):
    a += b


@pytest.mark.parametrize("n", [1, 1000, 2_500_003], ids=["one", "direct", "staged"])
def test_inputs_go_out_and_outputs_come_back(n):
    out, a, b = np.zeros(n), np.arange(n, dtype=float), np.ones(n)
    triad(out, a, b)
    np.testing.assert_array_equal(out, a + 2)
    assert moved(triad) == (2 * a.nbytes, out.nbytes)


def test_empty_arrays_move_nothing():
    triad(*np.zeros((3, 0)))
    assert moved(triad) == (0, 0)


def test_a_change_between_calls_is_seen():
    out, a, b = np.zeros(100), np.zeros(100), np.zeros(100)
    triad(out, a, b)
    a[50] = 7
    triad(out, a, b)
    np.testing.assert_array_equal(out, a)


def test_time_steps_stay_on_the_device():
    @offloaded
    def smooth(u, steps):
        for _ in range(steps):
            u[1:-1] = 0.5 * (u[:-2] + u[2:])

    u = np.arange(1000.0) ** 2
    check(smooth, u, 25)
    assert moved(smooth) == (u.nbytes, u.nbytes)


def test_a_temporary_never_visits_the_host():
    def variance(a):
        squares = a * a
        return (squares[::-1] - squares.mean()).max()

    a = np.arange(10_000.0)
    assert moved(check(variance, a)) == (a.nbytes, 0)


def test_partly_written_arrays_keep_the_rest():
    def some(a, n):
        zeros = np.zeros(a.size)
        for i in prange(n):
            a[2 * i] = -1.0
            zeros[3 * i] = 1.0
        return zeros

    check(some, np.arange(1000.0), 100)


def test_conditional_stores_keep_the_rest():
    def clip(out, a):
        for i in prange(out.size):
            if a[i] > 500:
                out[i] = a[i]

    check(clip, np.full(1000, 3.0), np.arange(1000.0))


def test_host_reads_and_writes_between_kernels():
    def steps(a):
        a *= 2
        first = a[1]
        a[2] = first + 100
        a += first
        return a[2]

    check(steps, np.arange(1000.0))


def test_a_serial_loop_between_kernels():
    @offloaded
    def steps(a):
        b = a * 2
        for i in prange(1, b.size):
            b[i] = b[i - 1] * 0.5 + b[i]
        return b[::-1] + a

    a = np.arange(1000.0)
    with pytest.warns(parloop.SerialLoopWarning):
        np.testing.assert_array_equal(steps(a), steps.py_func(a))
    assert targets(steps) == [TARGET, "serial", TARGET]
    assert moved(steps) == (2 * a.nbytes, 2 * a.nbytes)


def test_a_cpu_only_loop_between_kernels():
    @offloaded
    def steps(b):
        b *= 2
        c = np.empty_like(b)
        for i in prange(b.size):
            seen = [b[-1 - i]]
            while seen[-1] > 1:
                seen.append(seen[-1] / 2)
            c[i] = len(seen)
        return c[::-1] + b

    with pytest.warns(parloop.FallbackWarning) as caught:
        for _ in range(2):
            np.testing.assert_array_equal(steps(np.arange(500.0)), steps.py_func(np.arange(500.0)))
    assert len(caught) == 1
    assert targets(steps) == [TARGET, "cpu", TARGET]


def test_earlier_writes_reach_the_caller_after_an_error_in_a_kernel():
    @offloaded
    def steps(a, out, where):
        a += 1
        for i in prange(where.size):
            out[i] = a[where[i]]

    a = np.arange(1000.0)
    with pytest.raises(IndexError):
        steps(a, np.zeros(1000), np.arange(1, 1001))
    np.testing.assert_array_equal(a, np.arange(1.0, 1001))


def test_earlier_writes_reach_the_caller_after_an_error_on_the_host():
    @offloaded
    def steps(a, fail):
        a += 1
        if fail:
            raise KeyError("stop")

    a = np.zeros(1000)
    with pytest.raises(KeyError):
        steps(a, True)
    np.testing.assert_array_equal(a, 1)


VIEWS = {
    "strided": lambda m: (m[::2, ::3], m[1::2, 1::3].copy()),
    "reversed": lambda m: (m[::-1, ::-1], m.copy()),
    "transposed": lambda m: (m.T, m.copy()),
    "broadcast": lambda m: (m, np.broadcast_to(m[0].copy(), m.shape)),
    "interleaved": lambda m: (m[:, ::2], m[:, 1::2]),
    "shifted": lambda m: (m[1:], m[:-1]),
    "own transpose": lambda m: (m, m.T),
    "same": lambda m: (m, m),
}


@pytest.mark.parametrize("views", VIEWS.values(), ids=VIEWS)
def test_views_and_overlapping_arguments(views):
    got, want = np.arange(3600.0).reshape(60, 60), np.arange(3600.0).reshape(60, 60)
    add_to(*views(got))
    add_to.py_func(*views(want))
    np.testing.assert_array_equal(got, want)
    assert set(targets(add_to)) == {TARGET}


def test_threads_write_interleaved_columns():
    matrix, ones = np.zeros((20_000, 4)), np.ones(20_000)

    def work(column):
        for _ in range(10):
            add_to(matrix[:, column], ones)

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(matrix, 10)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_falls_back_and_the_parent_goes_on():
    a, ones = np.zeros(1000), np.ones(1000)
    add_to(a, ones)
    if not (child := os.fork()):
        status = 1
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                add_to(a, ones)
            status = int(not ((a == 2).all() and len(caught) == 1 and "fork" in str(caught[0].message)))
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    add_to(a, ones)
    np.testing.assert_array_equal(a, 2)
    assert set(targets(add_to)) == {TARGET}


def test_global_arrays_move_as_arguments_do():
    table, sums, scale = np.arange(1000.0), np.zeros(1000), 1.0

    @offloaded
    def accumulate():
        for i in prange(sums.size):
            sums[i] += table[i] * scale

    accumulate()
    table[:], scale = 1, 3.0
    accumulate()
    np.testing.assert_array_equal(sums, np.arange(1000.0) + 3)
    assert targets(accumulate) == [TARGET] and moved(accumulate) == (2 * sums.nbytes, sums.nbytes)


def test_copies_and_kernels_are_timed_apart():
    @offloaded
    def twice(a):
        a *= 2
        a[::2] += a[1::2]

    a = np.ones(100_000)
    twice(a)
    with parloop.profile() as times:
        twice(a)
    assert times.functions[0].copying > 0 and all(loop.seconds > 0 for loop in times.loops)
    twice(a)
    report = twice.last_run
    assert report.copy_seconds > 0 and all(loop.seconds > 0 for loop in report.loops)
    assert sum(loop.seconds for loop in report.loops) + report.copy_seconds <= report.seconds * (1 + 1e-9)
    twice(parloop.to_device(a))
    assert twice.last_run.copy_seconds == 0
