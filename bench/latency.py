"""What a call on a tiny array costs beside Numba's serial njit, and how compile time grows with a function's length.

python bench/latency.py
"""

import linecache
import os
import time
import timeit

os.environ["PARLOOP_CACHE"] = "0"

import numba
import numpy as np

import parloop
from parloop import prange

CALLS, ROUNDS = 20_000, 25
STATEMENTS = {
    "scalar code in a `prange`": (
        "    for i in prange(a.size):\n        x = a[i]\n{}        a[i] = x\n",
        "        x = x * {0}.5 + a[i] if x < {0} else x - 1\n",
    ),
    "array expressions": ("    x = a\n{}    return x\n", "    x = x * 0.5 + a * {0}\n"),
    "loops, one after the other": ("{}", "    for i in prange(1, a.size): a[i] += a[0] * {0}\n"),
}


def total(a):
    result = 0.0
    for i in prange(a.size):
        result += a[i]
    return result


def scale(a):
    for i in prange(a.size):
        a[i] *= 1.0


def expression(a):
    return 2.0 * a + 1.0


def call_costs():
    print("| Call on 10 elements | Numba's serial `njit`, ns | `parallel=True` in parloop |\n|---|--:|--:|")
    a = np.ones(10)
    for function in (total, scale, expression):
        ours = parloop.njit(parallel=True)(function)
        theirs = numba.njit(type(function)(function.__code__, {"prange": range}))
        timers = [timeit.Timer("f(a)", globals={"f": f, "a": a}) for f in (theirs, ours)]
        best = np.min([[timer.timeit(CALLS) for timer in timers] for _ in range(ROUNDS)], axis=0) / CALLS * 1e9
        print(f"| {function.__name__} | {best[0]:.0f} | {best[1]:.0f} |")


def compile_seconds(frame, statement, count):
    source = "def f(a):\n" + frame.format("".join(statement.format(k + count) for k in range(count)))
    name, names = f"<{count} of {statement}>", {"prange": prange}
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    exec(compile(source, name, "exec"), names)
    start = time.perf_counter()
    parloop.njit(parallel=True, target="cpu")(names["f"])(np.zeros(10))
    return time.perf_counter() - start


def compile_times():
    print("| First call, ms | 50 statements | 500 |\n|---|--:|--:|")
    for title, parts in STATEMENTS.items():
        print(f"| {title} | " + " | ".join(f"{compile_seconds(*parts, n) * 1e3:.0f}" for n in (50, 500)) + " |")


if __name__ == "__main__":
    call_costs()
    print()
    compile_times()
