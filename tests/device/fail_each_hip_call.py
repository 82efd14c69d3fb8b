"""Uses the stand-in for HIP once for each call that this takes, failing that call, or all from there on.

Usage: fail_each_hip_call.py one|all. Each run is a forked child, so that it starts the driver afresh. The stand-in runs
no kernel, so the function here is one that leaves its array as it was.
"""

import ctypes
import itertools
import os
import sys
import warnings

import numpy as np

from parloop import FallbackWarning, _engine, njit, prange

DONE = 42
SIZE = 135_000  # enough for copies through staging blocks
driver = ctypes.CDLL("libamdhip64.so.7")
calls, first, last = (ctypes.c_long.in_dll(driver, f"standIn{n}") for n in ("Calls", "FirstFailure", "LastFailure"))


@njit(parallel=True, target="hip")
def clip(a, limits, where):
    for i in prange(a.size):
        a[i] = min(a[i], limits[where[i]])


def attempt():
    a = np.arange(float(SIZE))
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            clip(a, np.array([np.inf]), np.zeros(SIZE, np.uint8))
    except RuntimeError as error:
        assert "GPU" in str(error)
        return "raised"
    assert np.array_equal(a, np.arange(SIZE))
    assert all(warning.category is FallbackWarning for warning in caught)
    return "fell-back" if caught else "unharmed"


clip._specialise((np.zeros(1), np.zeros(1), np.zeros(1, np.uint8)))
for number in itertools.count():
    if not (child := os.fork()):
        first.value, last.value = number, number if sys.argv[1] == "one" else 1 << 60
        print(attempt(), flush=True)
        assert not any(_engine.live_counts()), "a buffer leaked"
        assert driver.hipGetLastError() == 0, "another library would see our failure"
        os._exit(DONE if calls.value <= number else 0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        sys.exit(0 if status == DONE else f"exit status {status} when call {number} failed")
