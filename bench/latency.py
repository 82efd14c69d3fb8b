"""What a call on a tiny array costs beside Numba's serial njit, and what its globals add.

python bench/latency.py [--against SITE]

With --against, only the calls that read globals are timed, in turns with the parloop that is installed in SITE.
"""

import argparse
import linecache
import os
import subprocess
import sys
import timeit
from types import SimpleNamespace

os.environ["PARLOOP_CACHE"] = "0"

import numba
import numpy as np

import parloop
import parloop.numba
from parloop import prange

CALLS, ROUNDS = 20_000, 25
SUM_OF_TERMS = "def f(a):\n    t = 0.0\n    for i in prange(len(a)):\n        t += {}\n    return t\n"
NUMBERS, OF_NUMBERS = "A, B, C, D, E = 1.5, 2.5, 3.5, 4.5, 5", "(a[i] * A + B) * C + D * E"
# The globals, a term that reads them, and what changes after the first call.
GLOBALS = {
    "none but `prange` and `len`": ("", "a[i]", ""),
    "five numbers": (NUMBERS, OF_NUMBERS, ""),
    "five numbers that have changed": (NUMBERS, OF_NUMBERS, "A = B = C = D = 0.5; E = 6"),
    "three numbers, an array and a helper": (
        f"{NUMBERS}\nT = np.ones(10)\ndef g(x): return x + C",
        "g(a[i] * A + B) * T[i]",
        "",
    ),
    "five arrays": ("A, B, C, D, E = np.ones((5, 10))", "(a[i] * A[i] + B[i]) * C[i] + D[i] * E[i]", ""),
    "five attributes of an object": (
        "c = SimpleNamespace(A=1.5, B=2.5, C=3.5, D=4.5, E=5)",
        "(a[i] * c.A + c.B) * c.C + c.D * c.E",
        "",
    ),
    "five helpers": (
        "".join(f"def {name}(x): return x + 1\n" for name in "ABCDE"),
        "A(B(C(D(E(a[i])))))",
        "",
    ),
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
    print("| Call on 10 elements, ns | Numba's serial `njit` | `parallel=True` in parloop | The same under `run` |")
    print("|---|--:|--:|--:|")
    a, functions = np.ones(10), (total, scale, expression)
    numbas = [numba.njit(type(function)(function.__code__, {"prange": range})) for function in functions]
    parloop.numba.install()
    for function, theirs in zip(functions, numbas, strict=True):
        ours, served = (module.njit(parallel=True)(function) for module in (parloop, numba))
        timers = [timeit.Timer("f(a)", globals={"f": f, "a": a}) for f in (theirs, ours, served)]
        best = np.min([one_round(timers) for _ in range(10 * ROUNDS)], axis=0)
        print(f"| {function.__name__} | " + " | ".join(f"{time:.0f}" for time in best) + " |")


def define(source, **names):
    file = f"<{hash(source)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    names |= {"np": np, "prange": prange, "SimpleNamespace": SimpleNamespace}
    exec(compile(source, file, "exec"), names)
    return names


def global_timer(setup, term, change):
    names = define(f"{setup}\n{SUM_OF_TERMS.format(term)}")
    f, a = parloop.njit(parallel=True)(names["f"]), np.ones(10)
    f(a)
    exec(change, names)
    return timeit.Timer("f(a)", globals={"f": f, "a": a})


def one_round(timers):
    return [timer.timeit(CALLS // 10) / (CALLS // 10) * 1e9 for timer in timers]


def serve_rounds():
    """Times one round for each line of input, so that two processes can take turns."""
    timers = [global_timer(*case) for case in GLOBALS.values()]
    for _ in sys.stdin:
        print(*one_round(timers), flush=True)


def global_costs():
    print("| Globals that a call on 10 elements reads | ns |\n|---|--:|")
    timers = [global_timer(*case) for case in GLOBALS.values()]
    for title, best in zip(GLOBALS, np.min([one_round(timers) for _ in range(10 * ROUNDS)], axis=0), strict=True):
        print(f"| {title} | {best:.0f} |")


def global_costs_against(site):
    print("| Globals that a call on 10 elements reads | Other, ns | This | Difference | Ratio |\n|---|--:|--:|--:|--:|")
    timers, ours, theirs = [global_timer(*case) for case in GLOBALS.values()], [], []
    command, pipe = [sys.executable, __file__, "--serve"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=os.environ | {"PYTHONPATH": site}) as other:
        for _ in range(20 * ROUNDS):
            print(file=other.stdin, flush=True)
            theirs.append([float(word) for word in other.stdout.readline().split()])
            ours.append(one_round(timers))
    for title, before, now in zip(GLOBALS, np.min(theirs, axis=0), np.min(ours, axis=0), strict=True):
        print(f"| {title} | {before:.0f} | {now:.0f} | {now - before:+.0f} | {now / before:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", metavar="SITE")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve_rounds()
    elif options.against:
        global_costs_against(options.against)
    else:
        call_costs()
        print()
        global_costs()


if __name__ == "__main__":
    main()
