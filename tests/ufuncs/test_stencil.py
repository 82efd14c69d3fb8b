"""Stencils, beside the same arithmetic on shifted slices."""

import numpy as np
import pytest

from oracle import assert_same
from parloop import TypingError, guvectorize, njit, stencil

REACH = 2
A = np.random.default_rng(0).random((40, 50))


@stencil
def smooth(a):
    return 0.25 * (a[0, 1] + a[1, 0] + a[0, -1] + a[-1, 0])


def smoothed(a, border=0.0):
    out = np.full(a.shape, border, np.result_type(a, 0.25))
    out[1:-1, 1:-1] = 0.25 * (a[1:-1, 2:] + a[2:, 1:-1] + a[1:-1, :-2] + a[:-2, 1:-1])
    return out


def test_the_border_is_zero_and_the_kernel_sets_the_type():
    for a in (A, A.T[::2], A.astype("f4"), (A * 99).astype(int), A[:2], A[:, :1], A[:0]):
        assert_same(smooth(a), smoothed(a))
    assert smooth.neighborhood == ((-1, 1), (-1, 1))


def test_out_keeps_its_border_unless_there_is_a_cval():
    out, a = np.full(A.shape, 7.0), A.copy()
    assert smooth(A, out=out) is out
    assert_same(out, smoothed(A, 7.0))
    assert_same(stencil(cval=np.nan)(smooth.py_func)(A, out=out), smoothed(A, np.nan))
    assert_same(smooth(a, out=a)[1:-1, 1:-1], smoothed(A)[1:-1, 1:-1])
    assert_same(smooth(A[:1], out=np.ones((1, 50))), np.ones((1, 50)))


def test_constant_offsets_branches_and_further_arguments():
    @stencil(cval=-1, standard_indexing=("weights",))
    def ahead(a, b, weights, floor=0.5):
        step = REACH + 1
        if a[REACH] < floor:
            return 0
        return weights[0] * a[step] + weights[-1] * b[1]

    a, b = A[0], A[1]
    for keywords in ({}, {"floor": 0.2}):
        want = np.full(50, -1.0)
        want[:-3] = np.where(a[2:-1] < keywords.get("floor", 0.5), 0, 2 * a[3:] + 3 * b[1:-2])
        assert_same(ahead(a, b, np.array([2, 3]), **keywords), want)


def test_neighborhoods_with_loops_and_slices():
    @stencil(neighborhood=((-4, 0),))
    def trailing(a, width):
        total = 0.0
        for k in range(1 - width, 1):
            total += a[k]
        return total

    windows = np.lib.stride_tricks.sliding_window_view
    assert_same(trailing(A[0], 5), np.pad(windows(A[0], 5).sum(-1), (4, 0)))
    assert_same(stencil(lambda a: a[-1:2, 0:2].max())(A), np.pad(windows(A, (3, 2)).max((2, 3)), ((1, 1), (0, 1))))
    with pytest.raises(IndexError, match=r"offset -5 is outside the neighborhood \(-4, 0\)"):
        trailing(A[0], 6)


def test_a_neighborhood_beyond_the_array_leaves_only_border():
    far = stencil(lambda a, k: k * a[9223372036854775807] + a[-9223372036854775807], cval=1)
    assert_same(far(A[0], np.array(2.0)), np.ones(50))


def test_inside_compiled_code():
    @njit(parallel=True, target="cpu")
    def residual(a):
        return np.abs(smooth(a) - a).sum()

    @njit(parallel=True)
    def relax(a, steps):
        b = a.copy()
        for _ in range(steps):
            smooth(a, out=b)
            a, b = b, a
        return a

    @guvectorize(["f8[:, :], f8[:, :]"], "(m,n)->(m,n)")
    def each(image, out):
        out[:] = smooth(image)

    assert residual(A) == pytest.approx(np.abs(smoothed(A) - A).sum())
    assert (len(residual.last_run.loops), residual.last_run.temporaries) == (1, 0)
    want = A.copy()
    for _ in range(3):
        want[1:-1, 1:-1] = smoothed(want)[1:-1, 1:-1]
    assert_same(relax(A.copy(), 3), want)
    assert_same(each(np.stack([A, 2 * A])), np.stack([smoothed(A), smoothed(2 * A)]))


def assigns(a):
    a[0] = 1
    return 0


@pytest.mark.parametrize(
    "call, error, text",
    [
        (lambda: smooth(A[0]), ValueError, "2 dimensions"),
        (lambda: smooth(1.0), TypingError, "first argument"),
        (lambda: smooth(A, out=A.T.copy()), ValueError, "out has shape"),
        (lambda: smooth(A, out=A.astype(int)), TypeError, "Cannot cast"),
        (lambda: stencil(lambda a, k: a[k])(A[0], 1), ValueError, "give a neighborhood"),
        (lambda: stencil(lambda a, b: a[0] + b[0])(A[0], A[0, 1:]), ValueError, "not in standard_indexing"),
        (lambda: stencil(lambda a: a[1], cval=0.5)(np.arange(4)), ValueError, "cval"),
        (lambda: stencil(assigns)(A[0]), TypingError, "cannot assign"),
        (lambda: stencil(assigns, neighborhood=(1, 2)), ValueError, "neighborhood"),
        (lambda: stencil(assigns, standard_indexing=("a",)), ValueError, "standard_indexing"),
        (lambda: stencil("wrap"), ValueError, "constant"),
    ],
)
def test_errors(call, error, text):
    with pytest.raises(error, match=text):
        call()
