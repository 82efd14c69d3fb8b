"""Kernels in which many threads share an iteration, or one thread takes several."""

import numpy as np
import pytest

from offload import ON_GPU, check, notes, numbers, offloaded
from parloop import prange

pytestmark = ON_GPU
GROUP = "256 GPU threads share each iteration"


def test_a_group_for_each_of_a_few_long_rows():
    def normalise(a):
        out, largest = np.empty_like(a), 0.0
        for i in prange(len(a)):
            total, count = 0.0, 0
            for j in range(a.shape[1]):
                total += a[i, j]
                count += a[i, j] > 0.5
            out[i, 0] = total / max(count, 1)
            for j in range(1, a.shape[1]):
                out[i, j] = a[i, j] / out[i, 0]
            largest = max(largest, total)
        return out, largest

    for width in (255, 1000, 5003):
        assert GROUP in notes(check(normalise, numbers(5, width)))


def test_a_group_divides_a_nest_among_its_warps():
    def conjugate(blocks, basis):
        out = np.empty_like(blocks)
        for b in prange(len(blocks)):
            out[b] = basis.T @ blocks[b] @ basis + blocks[b].sum()
        return out

    assert GROUP in notes(check(conjugate, numbers(3, 37, 37), numbers(37, 37)))


def test_an_inner_loop_that_may_raise_gets_no_group():
    @offloaded
    def row_sums(a, where):
        out = np.empty(len(where))
        for i in prange(len(where)):
            out[i] = a[where[i]].sum()
        return out

    where = np.zeros((3, 5000), np.int64)
    assert GROUP not in notes(check(row_sums, numbers(9), where))
    where[1, 4321] = 9
    with pytest.raises(IndexError):
        row_sums(numbers(9), where)


@pytest.mark.parametrize(("rows", "columns"), [(256, 132), (257, 131), (259, 129)])
def test_register_tiles_end_at_every_edge(rows, columns):
    def shortest(a, b):
        best = np.full((len(a), b.shape[1]), 0.4)
        for i in prange(len(a)):
            for j in range(b.shape[1]):
                for k in range(len(b)):
                    best[i, j] = min(best[i, j], a[i, k] + b[k, j])
        return best

    def windows(image, weights, out):
        for y in prange(1, len(out)):
            for x in range(2, out.shape[1]):
                total = 0.0
                for i in range(len(weights)):
                    for j in range(weights.shape[1]):
                        total += image[y + i, x + j] * weights[i, j]
                out[y, x] += total

    a, b, out = numbers(rows, 33), numbers(33, columns), numbers(rows + 1, 7)
    np.testing.assert_array_equal(offloaded(shortest)(a, b), np.minimum((a[:, :, None] + b).min(axis=1), 0.4))
    check(windows, numbers(rows + 3, 8), numbers(3, 2), out)


def test_a_wavefront_runs_on_the_device():
    def table(a, b):
        score, best = np.zeros((len(a) + 1, len(b) + 1), np.int64), np.int64(0)
        for i in range(1, len(a) + 1):
            for j in range(1, len(b) + 1):
                score[i, j] = max(score[i - 1, j - 1] + a[i - 1] * b[j - 1], score[i - 1, j], score[i, j - 1])
                best = max(best, score[i, j] - i)
        return score, best

    def sweep(u):
        for i in range(1, 28):
            for j in range(1, 40):
                u[i, j] = 0.25 * (u[i - 1, j + 1] + u[i, j - 1] + u[i + 1, j - 1] + u[i - 1, j - 1])

    rng = np.random.default_rng(0)
    for compiled in (check(table, rng.integers(-3, 4, 43), rng.integers(-3, 4, 37)), check(sweep, numbers(29, 41))):
        assert any("wavefront" in note for note in notes(compiled))
        assert any("share each iteration" in note for note in notes(compiled))
