"""Running out of address space, and interrupting loops that call back into Python."""

import pytest

LIMIT = """
    import resource

    def leave_room(megabytes):
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), resource.getrlimit(resource.RLIMIT_AS)[1]))
"""


def test_a_first_call_with_little_room_raises_memory_error(python):
    script = """
    import numpy as np
    from parloop import njit, prange

    @njit(parallel=True)
    def fourth_smallest(a):
        out = np.empty(len(a))
        for i in prange(len(a)):
            out[i] = np.sort(np.ones(50) * a[i])[3]
        return out.sum()

    a = np.ones(5000)
    for megabytes in range(4, 400, 2):
        leave_room(megabytes)
        try:
            print(fourth_smallest(a), megabytes > 4)
            break
        except MemoryError:
            pass
    """
    assert python(LIMIT + script, PARLOOP_CACHE=0) == "5000.0 True\n"


@pytest.mark.parametrize("items", ["[1.0] * n", "n * [(1, 2.0)]", "list(range(n))"])
def test_a_huge_list_fails_before_it_fills_the_memory(python, items):
    script = f"""
    from parloop import njit

    length = njit(lambda n: len({items}))
    assert length(3) == 3
    leave_room(1000)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    try:
        length(2**40)
    except MemoryError:
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000)
    """
    assert python(LIMIT + script) == "True\n"


def test_an_interrupt_stops_every_thread_that_calls_numpy(python):
    """The interrupt comes from inside the routine, and each thread may then make only a few more calls."""
    script = """
    import itertools, signal, threading
    import numpy as np
    from parloop import njit, prange

    @njit(parallel=True)
    def largest(matrix, count):
        total = 0.0
        for i in prange(count):
            total += svd(matrix + i)[1][0]
        return total

    calls, late, svd = itertools.count(), [], np.linalg.svd
    largest(np.eye(12), 1)

    def counted(*args, **keywords):
        if late:
            late.append(None)
        elif next(calls) > 200 and threading.current_thread() is threading.main_thread():
            late.append(None)
            signal.raise_signal(signal.SIGINT)
        return svd(*args, **keywords)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    np.linalg.svd = counted
    try:
        largest(np.eye(12), 10**9)
    except KeyboardInterrupt:
        print(len(late) < 1000)
    """
    assert python(script, PARLOOP_NUM_THREADS=2, OPENBLAS_NUM_THREADS=1) == "True\n"
