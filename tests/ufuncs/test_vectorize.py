"""Element-wise ufuncs, beside NumPy's own."""

import math

import numpy as np
import pytest

from oracle import assert_same
from parloop import TypingError, njit, vectorize


@vectorize(["int64(int64, int64)", "float32(float32, float32)", "float64(float64, float64)"], identity=0)
def plus(a, b):
    """The sum."""
    return a + b


@vectorize(["f8(f8, f8)"], target="parallel")
def minus(a, b):
    return a - b


@vectorize
def scaled(x, factor):
    return x * factor + 1


@vectorize("float64(float64)", target="parallel")
def odds(p):
    if p >= 1:
        raise ValueError("not a probability")
    return p / (1 - p)


A = np.arange(24.0).reshape(2, 3, 4) - 7


def test_attributes():
    assert (plus.nin, plus.nout, plus.nargs, plus.ntypes, plus.identity, plus.signature) == (2, 1, 3, 3, 0, None)
    assert plus.types == ["ll->l", "ff->f", "dd->d"]
    assert (plus.__name__, plus.__doc__, plus.py_func(1, 2)) == ("plus", "The sum.", 3)


@pytest.mark.parametrize(
    "a, b",
    [
        (A, A[0, :, :1]),
        (A.T, 2),
        (A[:, :0], A[0, 0]),
        (A.astype("f4"), 2.5),
        (A.astype("f4"), np.float64(2.5)),
        (A.astype("i8"), 2.5),
        (A.astype("i2"), A.astype("f4")),
        (A.astype(">f8"), [1, 2, 3, 4]),
        (1, 2),
        (1, 2.5),
        (np.array(1.5), np.float32(2)),
    ],
)
def test_broadcasts_and_promotes(a, b):
    for _ in range(2):  # the second call takes the short way
        assert_same(plus(a, b), np.add(a, b))


def test_arrays_that_compiled_code_cannot_read_in_place():
    assert_same(plus(A, A), 2 * A)
    unaligned = np.zeros(A.size * 8 + 1, np.uint8)[1:].view(float)
    unaligned[:] = A.ravel()
    assert_same(plus(unaligned, unaligned), 2 * A.ravel())
    assert_same(plus(A.astype("f2"), A.astype("f2")), (2 * A).astype("f4"))
    for out in (unaligned, np.zeros(24, "f2"), np.zeros(24, ">f8")):
        assert plus(A.ravel(), 1, out) is out
        np.testing.assert_array_equal(out, A.ravel() + 1)


def test_without_signatures_the_kernel_sets_the_type():
    for x, factor in ((A.astype("f4"), 0.5), (A.astype("i1"), np.int8(100)), (A, 1j)):
        assert_same(scaled(x, factor), x * factor + 1)
    assert {"fd->f", "bb->b", "dD->D"} <= set(scaled.types)
    assert_same(scaled(A.astype("i1"), np.int8(100), dtype="i8"), A.astype("i8") * 100 + 1)


def test_out_where_and_dtype():
    def use(f):
        wide, narrow, shifted = np.full((2, 2, 3, 4), 9.0), np.full(A.shape, 9, "i4"), np.arange(5000.0)
        assert f(A, 1, out=(wide,), where=A > 0) is wide
        assert f(A, 0.5, narrow, casting="unsafe") is narrow
        f(shifted[:-1], 1, out=shifted[1:])
        chosen = f(A, 1, out=None, where=[True, False, True, False])[..., ::2]
        return wide, narrow, shifted, chosen, f(A, A, dtype="f4"), f(A, A, signature="ff->f"), f(1, 2, np.zeros(()))

    assert_same(use(plus), use(np.add))
    assert plus(A, A, order="F").flags.f_contiguous


def test_where_keeps_the_kernel_from_the_other_elements():
    p = np.array([0.5, 2.0, 0.75])
    assert_same(odds(p, out=np.zeros(3), where=p < 1), np.array([1.0, 0, 3]))


@pytest.mark.parametrize(
    "call",
    [
        lambda f: f(A),
        lambda f: f(A, A, A, A),
        lambda f: f(A, A[0].T),
        lambda f: f(A, A, A.copy(), out=A.copy()),
        lambda f: f(A, A, out=np.zeros(4)),
        lambda f: f(A, A, out=np.zeros((1, 3, 4))),
        lambda f: f(A, A, out=A.astype(int)),
        lambda f: f(A, A, out=A.astype("f4"), casting="safe"),
        lambda f: f(A, A, out=np.broadcast_to(A, A.shape)),
        lambda f: f(A, A, out=[0.0]),
        lambda f: f(A, A, out=(A, A)),
        lambda f: f(A, A, dtype=int),
        lambda f: f(A, A, out=None, where=A),
        lambda f: f(A, A, casting="any"),
        lambda f: f(A, A, axis=0),
        lambda f: f(A, "text"),
        lambda f: f(A.astype(int), 2**70),
        lambda f: f.reduce(A, axis=3),
        lambda f: f.reduce(A, axis=(0, 0)),
        lambda f: f.reduce(A, out=np.zeros(2)),
        lambda f: f.accumulate(A, axis=(0, 1)),
        lambda f: f.accumulate(1.0),
        lambda f: f.at(A.copy(), [2], 1),
        lambda f: f.at(A.copy(), [0.5], 1),
        lambda f: f.at(A.copy(), (0, 0, 0, 0), 1),
        lambda f: f.at(A.copy(), [0]),
        lambda f: f.at(A.copy(), [0, 1], np.ones(3)),
        lambda f: f.at([1], [0], 1),
    ],
)
def test_errors_have_numpys_types(call):
    with pytest.raises(Exception) as numpys:
        call(np.add)
    with pytest.raises(TypeError if isinstance(numpys.value, TypeError) else numpys.type):
        call(plus)


def test_an_impossible_cast_names_the_operand():
    with pytest.raises(TypeError, match=r"'minus'.*float64, complex128.*input 1"):
        minus(A, A * 1j)


def test_an_exception_reaches_the_caller_with_its_line():
    with pytest.raises(ValueError, match="not a probability") as caught:
        odds(np.where(np.arange(20000) == 15000, 2.0, 0.5))
    assert "raise ValueError" in str(caught.traceback[-1].statement)


def test_bad_decorations():
    for signatures in (["f8(f8, f8)"], ["f8(f8[:])"], ["void(f8)"], ["f8(nothing)"]):
        with pytest.raises(TypeError):
            vectorize(signatures)(lambda x: x)
    with pytest.raises(ValueError, match="parallel, auto, cpu, gpu, cuda, hip, opencl"):
        vectorize(target="tpu")
    with pytest.raises(ValueError, match="identity"):
        vectorize(identity="zero")(lambda x: x)
    with pytest.raises(TypingError, match="must return a number"):
        vectorize(lambda x: (x, x))(A)


def test_methods():
    def use(f):
        counts, grid, out = np.zeros(5), A.copy(), np.zeros((2, 4))
        f.at(counts, np.arange(9000) % 3, 1)
        f.at(grid, ([0, 0, 1], slice(1, None), [3, 3, -1]), np.array([1.0, 2.0]))
        f.at(grid, (1, slice(None, None, 2)), 5)
        f.at(grid, A > 3, 0.5)
        f.at(counts, [], 1)
        assert f.reduce(A, 1, out=out) is out
        folds = f.reduce(A), f.reduce(A, -1, keepdims=True), f.reduce(A[0, 0]), f.reduce(A, 1, initial=3, where=A > 0)
        return counts, grid, out, folds, f.accumulate(A, 1), f.accumulate(A[:0]), f.outer(A[0], [1, 2])

    assert_same(use(plus), use(np.add))
    assert_same(use(minus), use(np.subtract))
    assert_same(plus.reduce(A, None), A.sum())
    assert_same(plus.reduce(A.astype("i1"), (0, 2), "f4"), A.sum((0, 2), "f4"))
    assert_same(plus.reduce(A[:0]), np.zeros((3, 4)))
    assert_same(scaled.reduce(np.array([2, 3, 4])), np.int64((2 * 3 + 1) * 4 + 1))
    with pytest.raises(ValueError, match="not reorderable"):
        minus.reduce(A, None)
    with pytest.raises(ValueError, match="no identity"):
        minus.reduce(A[:0])
    with pytest.raises(ValueError, match="binary"):
        odds.reduce(A)


def test_compiled_code_makes_the_same_calls():
    def use(a, small):
        out, counts = np.zeros(a.shape), np.zeros(3)
        plus(a, 1, out=out, where=a > 0)
        minus(out, a[0], out)
        plus.at(counts, np.array([0, 2, 2]), 1.5)
        calls = plus(small, 2.5), plus(1, 2), scaled(small, 3), minus.outer(a[0, 0], a[1, 1])
        return out, counts, calls, plus.reduce(a, axis=(0, 1)), minus.reduce(a, 1, keepdims=True), minus.accumulate(a)

    assert_same(njit(parallel=True)(use)(A, A.astype("f4")), use(A, A.astype("f4")))


def test_fuses_with_the_code_around_it():
    @njit(parallel=True, target="cpu")
    def total(a):
        return (minus(np.sin(a), scaled(a, 2.0)) ** 2).sum()

    assert total(A) == pytest.approx(((np.sin(A) - 2 * A - 1) ** 2).sum())
    assert (len(total.last_run.loops), total.last_run.temporaries) == (1, 0)


def test_targets_and_reports():
    def wave(x):
        return math.sin(x) * math.exp(-x)

    x = np.linspace(0, 5, 100_000)
    serial, f = vectorize(target="cpu")(wave), vectorize(target="parallel")(wave)
    assert f.last_run is None
    assert_same((serial(x), f(x)), (np.sin(x) * np.exp(-x),) * 2)
    (loop,) = f.last_run.loops
    assert "4 threads" in loop.notes and wave.__code__.co_firstlineno in loop.lines
    assert not serial.last_run.loops
    assert "return math.sin(x)" in str(f.explain(x))
    assert "define" in vectorize(target="cuda")(wave).inspect("nvvm", x, arch="sm_90")


def test_a_kernel_that_prints_runs_once_for_each_element_in_order(capsys):
    def show(x):
        print(x)

    @vectorize(target="parallel")
    def noisy(x):
        show(x)
        return x

    @njit(parallel=True)
    def unused(a):
        noisy(a)

    assert_same(noisy(np.arange(300)), np.arange(300))
    unused(np.arange(300))
    assert capsys.readouterr().out.split() == [str(k) for k in range(300)] * 2


def test_a_kernel_that_draws_repeats_no_number():
    @vectorize(["f8(f8)"], target="parallel")
    def jitter(x):
        return x + np.random.random()

    assert np.unique(jitter(np.zeros(50_000))).size == 50_000


def test_a_ufunc_still_runs_when_errstate_would_raise():
    with np.errstate(all="raise"), pytest.warns(RuntimeWarning, match="errstate"):
        assert vectorize(lambda x: 1 / x)(np.full(3, 2.0)).tolist() == [0.5] * 3


def test_reduceat():
    minus = vectorize(lambda x, y: x - y)
    inside = njit(lambda a, starts, axis: minus.reduceat(a, starts, axis))
    a, starts = np.arange(20).reshape(4, 5) ** 2, np.array([0, 3, 1, 1])
    for reduceat in (minus.reduceat, inside):
        for axis in (0, -1):
            assert_same(reduceat(a, starts, axis), np.subtract.reduceat(a, starts, axis))
        for outside in (-1, 4):
            with pytest.raises(IndexError, match=f"index {outside} out-of-bounds"):
                reduceat(a, np.array([0, outside]), 0)
    assert_same(minus.reduceat(a, []), np.subtract.reduceat(a, []))
    out = np.zeros((2, 5))
    assert minus.reduceat(a, [0, 2], out=out) is out
    assert_same(out, np.subtract.reduceat(a, [0, 2], dtype=float))
    with pytest.raises(TypeError, match="integers"):
        minus.reduceat(a, np.array([0.5]))
