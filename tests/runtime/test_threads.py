"""Threading layers, Python threads, fork and Ctrl-C."""

import shutil
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import parloop
from parloop import get_num_threads, get_thread_id, njit, prange, set_num_threads
from processes import environment

cpu = njit(parallel=True, target="cpu")
PACKAGE = Path(parloop.__file__).parent
needs_tbb = pytest.mark.skipif(not (PACKAGE / "libparloop_tbb.so").exists(), reason="built without TBB")
layers = pytest.mark.parametrize("layer", ["omp", pytest.param("tbb", marks=needs_tbb)])

# Each iteration takes long enough for the other threads to wake, so a few calls show more than one of them.
WORKERS = """
    import math, os, threading
    import numpy as np
    import parloop

    @parloop.njit(parallel=True, target="cpu")
    def work(ids):
        total = 0.0
        for i in parloop.prange(ids.size):
            ids[i] = parloop.get_thread_id()
            for j in range(2000):
                total += np.sin(i + j)
        return total

    def check_parallel():
        ids = np.zeros(512, np.int64)
        for _ in range(2000):
            assert math.isclose(work(ids), expected, abs_tol=1e-8)
            assert 0 <= ids.min() and ids.max() < parloop.get_num_threads()
            if ids.max() or len(os.sched_getaffinity(0)) == 1:
                return
        raise AssertionError("only one thread ever worked")

    expected = np.sin(np.arange(512)[:, None] + np.arange(2000)).sum()
    check_parallel()
"""


@pytest.fixture(autouse=True)
def _restore_thread_count():
    before = get_num_threads()
    yield
    set_num_threads(before)


@layers
def test_layer_runs_loops_in_parallel(python, layer):
    script = WORKERS + "    print(parloop.threading_layer(), 'libtbb' in open('/proc/self/maps').read())"
    assert python(script, PARLOOP_THREADING_LAYER=layer) == f"{layer} {layer == 'tbb'}\n"


def test_missing_tbb_says_what_to_install(python, tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "parloop", ignore=shutil.ignore_patterns("*tbb*", "_engine*.so"))
    (engine,) = PACKAGE.glob("_engine*.so")
    (tmp_path / "parloop" / engine.name).symlink_to(engine)
    script = "try:\n    import parloop\nexcept ImportError as error:\n    print(error)"
    message = python(script, PARLOOP_THREADING_LAYER="tbb")
    assert "TBB could not be loaded" in message and "libtbb12" in message


@layers
def test_fork_after_a_parallel_call(python, layer):
    script = """
    def fork(generations):
        if not (child := os.fork()):
            check_parallel()
            if generations > 1:
                fork(generations - 1)
            os._exit(0)
        check_parallel()
        assert os.waitpid(child, 0)[1] == 0

    fork(2)
    thread = threading.Thread(target=lambda: print(fork(1)))
    thread.start()
    thread.join()
    """
    assert python(WORKERS + script, PARLOOP_THREADING_LAYER=layer, timeout=60) == "None\n"


@layers
def test_fork_while_other_threads_compile_and_run(python, layer):
    script = """
    def churn():
        while not stop.is_set():
            parloop.njit(parallel=True)(lambda a: a * 2)(np.ones(100_000))

    stop = threading.Event()
    thread = threading.Thread(target=churn, daemon=True)
    thread.start()
    for _ in range(12):
        stop.wait(0.013)
        if not (child := os.fork()):
            __import__("signal").alarm(20)
            os._exit(int(parloop.njit(parallel=True)(lambda a: (a + 1)[::-1] * a)(np.ones(100_000))[0] != 2))
        assert os.waitpid(child, 0)[1] == 0
    stop.set()
    thread.join()
    print("done")
    """
    assert python(WORKERS + script, PARLOOP_THREADING_LAYER=layer) == "done\n"


@layers
def test_python_threads_compile_and_call_at_once(python, layer):
    script = """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        from parloop import njit

        shared = njit(parallel=True)(lambda a: (a * a).sum())
        start = threading.Barrier(6)

        def work(k):
            own = njit(parallel=True)(lambda a: shared(a) + k)
            a = np.arange(5000 + k).astype(["f8", "i8"][k % 2])
            matrix = np.ones((60, 60))
            start.wait()
            for _ in range(30):
                assert shared(a) == a @ a and own(a) == a @ a + k and (matrix @ matrix == 60).all()

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(6)))
        print(len(shared.signatures))
    """
    assert python(script, PARLOOP_THREADING_LAYER=layer, OPENBLAS_NUM_THREADS=2) == "2\n"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_same_bits_for_any_thread_count(dtype):
    @cpu
    def sums(a):
        total = 0.0
        for i in prange(a.size):
            total += a[i] * a[-1 - i]
        return total, a.sum(), np.prod(1 + a * 1e-9)

    rng = np.random.default_rng(0)
    for size in (5, 1001, 300_007):
        a = (rng.standard_normal(size) * 10 ** rng.uniform(-3, 3, size)).astype(dtype)
        results = set()
        for count in [1, 2, 3, 4] * 2:
            set_num_threads(count)
            results.add(np.array(sums(a)).tobytes())
        assert len(results) == 1


def test_thread_count_is_checked_and_belongs_to_its_thread():
    @cpu
    def highest_id(n):
        highest = 0
        for _ in prange(n):
            highest = max(highest, get_thread_id())
        return highest, get_num_threads()

    limit = get_num_threads()
    for bad in (0, limit + 1):
        with pytest.raises(ValueError, match=f"between 1 and {limit}"):
            set_num_threads(bad)
    set_num_threads(1)
    assert highest_id(1_000_000) == (0, 1)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(get_num_threads).result() == limit


def test_nested_parallel_calls():
    @cpu
    def inner(n):
        total = 0
        for j in prange(n):
            total += j
        return total

    @cpu
    def outer(n):
        out = np.empty(n, np.int64)
        for i in prange(n):
            out[i] = inner(i)
        return out

    np.testing.assert_array_equal(outer(500), [i * (i - 1) // 2 for i in range(500)])


def test_the_gil_is_released(python):
    script = """
        import sys, threading, time
        import numpy as np
        from parloop import njit

        @njit
        def spin(started, n):
            started[0] = x = 1
            while x != n:
                x = x * 5 % 1009
            return x

        started = np.zeros(1, np.int64)
        spin(started, 1)
        started[0] = 0
        threading.Thread(target=spin, args=(started, -1), daemon=True).start()
        while not started[0]:
            time.sleep(0.001)
        print("ran beside it")
    """
    assert python(script, timeout=60) == "ran beside it\n"


ENDLESS = {
    "many iterations": "for i in prange(n):\n    total += np.sin(i)",
    "long iterations": "for i in prange(8):\n    for j in range(n):\n        total += np.sin(i + j)",
    "only a worker is stuck": "for i in prange(4):\n    x = 1\n    while i == 3 and x and n > 9:\n"
    "        x = x * 5 % 1009\n    total += x",
    "serial": "for i in range(n):\n    total = np.sin(total + i)",
    "many launches": "a = np.ones(5000)\nfor i in range(n):\n    a[:] = np.sin(a)\ntotal = a[0]",
}
INTERRUPTED = """
import sys
import numpy as np
from parloop import njit, prange, _engine

@njit(parallel=True, target="cpu")
def endless(n):
    total = 0.0
{body}
    return total

before = endless(5)
try:
    print("started", flush=True)
    endless(1 << 60)
except KeyboardInterrupt:
    print(endless(5) == before, any(_engine.live_counts()))
"""


@pytest.mark.parametrize(
    ("kind", "layer"),
    [*((kind, "omp") for kind in ENDLESS), pytest.param("long iterations", "tbb", marks=needs_tbb)],
)
def test_ctrl_c_stops_a_call(kind, layer, tmp_path):
    script = tmp_path / "endless.py"
    handler = "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)"  # a background job has none
    script.write_text(handler + INTERRUPTED.format(body=textwrap.indent(ENDLESS[kind], "    ")))
    variables = environment(PARLOOP_THREADING_LAYER=layer)
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True, env=variables) as child:
        try:
            assert child.stdout.readline() == "started\n"
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == "True False\n"
        finally:
            child.kill()


def test_last_run_belongs_to_its_thread():
    function = cpu(lambda a: a + 1)
    thread = threading.Thread(target=function, args=(np.ones(3),))
    thread.start()
    thread.join()
    assert function.signatures and function.last_run is None
