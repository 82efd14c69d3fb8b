"""Times a program for each kind of hint, before and after following it.

python bench/hints.py
"""

import os
import time
import warnings

os.environ["PARLOOP_CACHE"] = "0"

import numpy as np

from parloop import SerialLoopWarning, njit, prange

ROUNDS = 15
parallel = njit(parallel=True, target="cpu")
rng = np.random.default_rng(0)
VECTOR, MATRIX = rng.random(2_000_000), rng.random((1500, 1500))


def waves(a, out):
    for i in prange(a.size):
        out[i] = np.sin(a[i]) * np.exp(np.cos(a[i]))


def waves_in_a_range(a, out):
    for i in range(a.size):
        out[i] = np.sin(a[i]) * np.exp(np.cos(a[i]))


def next_wave_in_place(a):
    for i in prange(a.size - 1):
        a[i] = np.sin(a[i + 1])


def next_wave(a, out):
    for i in prange(a.size - 1):
        out[i] = np.sin(a[i + 1])


def along_rows(a):
    for i in prange(a.shape[0]):
        for j in range(1, a.shape[1]):
            a[i, j] = 0.5 * (a[i, j - 1] + a[i, j])


def down_columns(a):
    for i in prange(a.shape[1]):
        for j in range(1, a.shape[0]):
            a[j, i] = 0.5 * (a[j - 1, i] + a[j, i])


def with_a_list(a, out):
    for i in prange(a.size):
        terms = [a[i]]
        terms.append(a[i] * a[i])
        out[i] = sum(terms)


def without_a_list(a, out):
    for i in prange(a.size):
        out[i] = a[i] + a[i] * a[i]


def smooth(u):
    for _ in range(6):
        u[1:-1] = 0.5 * (u[:-2] + u[2:])


def smooth_by_swapping(u):
    new = u.copy()
    for _ in range(6):
        new[1:-1] = 0.5 * (u[:-2] + u[2:])
        u, new = new, u


def normalised(a):
    weights = np.exp(a)
    return weights / weights.sum()


def normalised_in_place(a):
    weights = np.exp(a)
    weights /= weights.sum()
    return weights


def by_columns(a, out):
    for j in prange(a.shape[1]):
        for i in range(a.shape[0]):
            out[i, j] = 2 * a[i, j]


def by_rows(a, out):
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = 2 * a[i, j]


def total(items):
    return sum(items)


def call(function, *arguments):
    return function, lambda: function(*arguments)


def growing(function, convert):
    """Each call has one more item than the last."""
    lengths = iter(range(1, 1000))
    return function, lambda: function(convert(range(next(lengths))))


def cases():
    """Words of the hint, what it is about, its cure, and the calls before and after."""
    a, out, m = VECTOR.copy(), VECTOR.copy(), MATRIX.copy()
    yield (
        "add parallel",
        "a missing `parallel=True`",
        "add it",
        call(njit(waves), a, out),
        call(parallel(waves), a, out),
    )
    before, after = call(njit(waves_in_a_range), a, out), call(parallel(waves), a, out)
    yield "with prange", "a `range` loop whose iterations are independent", "write `prange`", before, after
    before, after = call(parallel(next_wave_in_place), a), call(parallel(next_wave), a, out)
    yield (
        "cannot use threads",
        "the dependence that keeps a loop in order",
        "read one array, write another",
        before,
        after,
    )
    before, after = call(parallel(along_rows), m), call(parallel(down_columns), m)
    yield "vector lanes", "a recurrence that stops vector lanes", "put its axis first", before, after
    before, after = (call(parallel(f), a[:200_000], out) for f in (with_a_list, without_a_list))
    yield "uses a list", "a list or a call that stops vector lanes", "move it out of the loop", before, after
    before, after = (call(parallel(f), VECTOR.copy()) for f in (smooth, smooth_by_swapping))
    yield "swap", "a temporary for an assignment that overlaps", "swap two arrays", before, after
    before, after = (call(parallel(f), VECTOR) for f in (normalised, normalised_in_place))
    yield "in place", "a temporary that is read twice", "update it in place", before, after
    before, after = (call(parallel(f), MATRIX, m) for f in (by_columns, by_rows))
    yield "jumps through", "a strided access", "swap the loops, or the layout", before, after
    before, after = growing(njit(total), tuple), growing(njit(total), np.array)
    yield "keeps changing", "compiling again and again", "pass an array, not tuples", before, after


def seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def main():
    warnings.simplefilter("ignore", SerialLoopWarning)
    print("| The hint names | The change | Times as fast |\n|---|---|--:|")
    for words, subject, cure, (slow, before), (_, after) in cases():
        best = np.min([(seconds(before), seconds(after)) for _ in range(ROUNDS)], axis=0)
        assert any(words in hint for hint in slow.last_run.hints), slow.last_run
        print(f"| {subject} | {cure} | {best[0] / best[1]:.1f} |")


if __name__ == "__main__":
    main()
