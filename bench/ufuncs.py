"""Times a moving-window gufunc, a transcendental ufunc and a stencil beside Numba's, on CPU threads.

    python bench/ufuncs.py [--repeats N] [--scale X]

Both libraries compile the same kernels in one process. Their calls alternate, and each one's best time counts.
"""

import argparse
import math
import os
import time

# Otherwise each library's idle threads spin while the other's work.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import numba
import numpy as np

import parloop


def moving_mean(series, width, out):
    """A running sum: each step waits for the one before."""
    total = 0.0
    for k in range(series.size):
        total += series[k]
        if k >= width:
            total -= series[k - width]
        out[k] = total / min(k + 1, width)


def moving_deviation(series, width, out):
    """Two passes over each window."""
    out[: width - 1] = np.nan
    for end in range(width, series.size + 1):
        mean = 0.0
        for k in range(end - width, end):
            mean += series[k]
        mean /= width
        squares = 0.0
        for k in range(end - width, end):
            squares += (series[k] - mean) ** 2
        out[end - 1] = math.sqrt(squares / width)


def damped_wave(t, frequency):
    return math.exp(-0.1 * t) * math.sin(frequency * t) + math.log(1.0 + t)


def five_point(a):
    return 0.2 * (a[0, 0] + a[-1, 0] + a[1, 0] + a[0, -1] + a[0, 1])


def as_window(library, kernel):
    return library.guvectorize(["void(f8[:], i8, f8[:])"], "(n),()->(n)", target="parallel")(kernel)


def as_ufunc(library, kernel):
    return library.vectorize(["f8(f8, f8)"], target="parallel")(kernel)


def as_stencil(library, kernel):
    if library is parloop:
        return parloop.stencil(kernel, target="parallel")
    applied = numba.stencil(kernel)  # which is threaded only within a parallel function
    return numba.njit(parallel=True)(lambda a: applied(a))


def best_times(functions, arguments, repeats):
    best = [math.inf] * len(functions)
    for _ in range(repeats):
        for k, function in enumerate(functions):
            start = time.perf_counter()
            function(*arguments)
            best[k] = min(best[k], time.perf_counter() - start)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of rows")
    options = parser.parse_args()
    threads = min(parloop.get_num_threads(), numba.get_num_threads())
    parloop.set_num_threads(threads)
    numba.set_num_threads(threads)
    table = np.random.default_rng(0).random((max(int(1000 * options.scale), 3), 2000))
    print(f"{threads} threads, {table.shape[0]} x {table.shape[1]} float64, Numba {numba.__version__}")
    print(f"{'kernel':18}{'Numba ms':>10}{'parloop ms':>12}{'ratio':>8}")
    for build, kernel, arguments in (
        (as_window, moving_mean, (table, 20)),
        (as_window, moving_deviation, (table, 20)),
        (as_ufunc, damped_wave, (table * 10, table[0] * 5)),
        (as_stencil, five_point, (table,)),
    ):
        theirs, ours = build(numba, kernel), build(parloop, kernel)
        np.testing.assert_allclose(ours(*arguments), theirs(*arguments), rtol=1e-10, atol=1e-12)
        slow, fast = best_times((theirs, ours), arguments, options.repeats)
        print(f"{kernel.__name__:18}{slow * 1e3:10.2f}{fast * 1e3:12.2f}{slow / fast:8.2f}")


if __name__ == "__main__":
    main()
