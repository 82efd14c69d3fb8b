"""Sharing a process with other users of OpenMP, its settings, and the system's limits on threads."""

import os
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import parloop
from parloop import get_num_threads, njit, set_num_threads

CORES = len(os.sched_getaffinity(0))
HAS_TBB = (Path(parloop.__file__).parent / "libparloop_tbb.so").exists()

# Steps for a script to take in any order. After `fork`, the child takes the remaining ones.
STEPS = """
import ctypes, os, signal, sys, threading, time
import numpy as np

def other_library():
    region = ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p)
    ctypes.CDLL("libgomp.so.1").GOMP_parallel(region, None, 3, 0)

def load():
    import parloop

def loop():
    import parloop

    @parloop.njit(parallel=True, target="cpu")
    def workers(ids):
        for i in parloop.prange(ids.size):
            ids[i] = parloop.get_thread_id()
            time_passes = 1
            for j in range(20_000):
                time_passes = time_passes * 5 % 1009
            ids[i] += time_passes == 0

    seen, ids = set(), np.empty(200, np.int64)
    while seen != set(range(parloop.get_num_threads())):
        ids[:] = -1
        workers(ids)
        seen |= set(ids.tolist())
        assert 0 <= min(seen) and max(seen) < parloop.get_num_threads()

def loop_on_a_thread():
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(1) as pool:
        pool.submit(loop).result()

def fork():
    if child := os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    signal.alarm(40)
"""


def take(python, steps, **variables):
    script = STEPS + "".join(f"{step}()\n" for step in steps.split()) + "print('done')"
    assert python(script, PARLOOP_NUM_THREADS=3, **variables) == "done\n"


@pytest.mark.parametrize(
    "steps",
    [
        "load other_library fork loop",
        "loop fork other_library loop",
        "other_library loop fork loop",
        "other_library fork loop loop_on_a_thread fork loop",
    ],
)
def test_fork_beside_another_user_of_openmp(python, steps):
    take(python, steps)


def test_workers_end_with_the_thread_that_needed_them(python):
    script = """
loop_on_a_thread()
before = len(os.listdir("/proc/self/task"))
for _ in range(10):
    loop_on_a_thread()
while len(os.listdir("/proc/self/task")) > before:
    time.sleep(0.01)
print("done")
"""
    assert python(STEPS + script, PARLOOP_NUM_THREADS=3, timeout=60) == "done\n"


@pytest.mark.parametrize(
    ("variables", "count"),
    [
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": " 37,2"}, 37),
        ({"OMP_NUM_THREADS": "5", "OMP_THREAD_LIMIT": "3"}, 3),
        ({"OMP_NUM_THREADS": "1", "PARLOOP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "many"}, None),
        ({"OMP_PROC_BIND": "true"}, None),
        ({"OMP_PLACES": "threads"}, None),
    ],
)
def test_openmps_variables(python, variables, count):
    script = """
        import os, parloop

        print(parloop.get_num_threads(), len(os.sched_getaffinity(0)))
        parloop.set_num_threads(parloop._runtime.settings._cores() if "PARLOOP_NUM_THREADS" not in os.environ else 1)
    """
    count = count or parloop._runtime.settings._cores()
    assert python(script, **{"PARLOOP_NUM_THREADS": None} | variables) == f"{count} {CORES}\n"


def test_threadpoolctl_limits_the_threads():
    double, a, limit = njit(parallel=True, target="cpu")(lambda a: a * 2), np.ones(100_000), get_num_threads()
    try:
        with threadpool_limits(1):
            double(a)
            assert get_num_threads() == 1 and "on the calling thread" in double.last_run.loops[0].notes
        double(a)
        assert f"{limit} threads" in double.last_run.loops[0].notes
        with threadpool_limits(1):
            set_num_threads(2)
            assert get_num_threads() == 2
    finally:
        set_num_threads(limit)


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"OMP_STACKSIZE": "1g"},
        pytest.param(
            {"PARLOOP_THREADING_LAYER": "tbb"},
            marks=pytest.mark.skipif(not HAS_TBB or CORES == 1, reason="needs TBB and two cores"),
        ),
    ],
)
def test_a_thread_that_cannot_start_is_an_exception(python, variables):
    """The address space is limited so that the threads' stacks do not fit."""
    script = """
        import os, resource
        import numpy as np
        import pytest
        import parloop

        total, a = parloop.njit(parallel=True, target="cpu")(lambda a: (a * 2).sum()), np.ones(100_000)
        parloop.set_num_threads(1)
        total(a)
        before = resource.getrlimit(resource.RLIMIT_AS)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        room = 500 << 20 if "OMP_STACKSIZE" in os.environ else 1 << 20
        resource.setrlimit(resource.RLIMIT_AS, (used + room, before[1]))
        parloop.set_num_threads(4)
        with pytest.raises(MemoryError, match="can't start new thread.*PARLOOP_NUM_THREADS"):
            total(a)
        resource.setrlimit(resource.RLIMIT_AS, before)
        print(total(a), any(parloop._engine.live_counts()))
    """
    assert python(script, **variables) == "200000.0 False\n"
