"""Ufuncs with core dimensions."""

import numpy as np
import pytest

from oracle import assert_same
from parloop import UnsupportedError, guvectorize, njit, prange


@guvectorize(["void(f4[:], f4[:], f4[:])", "void(f8[:], f8[:], f8[:])"], "(n), (n) -> ()", target="parallel")
def inner(a, b, out):
    out[0] = (a * b).sum()


@guvectorize(["f8[:, :], f8[:, :], f8[:, :]"], "(m,n),(n,p)->(m,p)")
def product(a, b, out):
    for i in prange(a.shape[0]):
        for j in range(b.shape[1]):
            out[i, j] = np.sum(a[i] * b[:, j])


@guvectorize(["void(f8[:], f8, f8[:], f8[:], i8[:])"], "(n),(),()->(n),()")
def clipped(row, low, high, out, count):
    count[0] = 0
    for k in range(row.size):
        out[k] = min(max(row[k], low), high[0])
        count[0] += out[k] != row[k]


@guvectorize("(n),()->(n)")
def add_to(row, amount, out):
    out += row + amount


A = np.random.default_rng(0).random((3, 4, 5))


def test_attributes():
    assert (inner.nin, inner.nout, inner.signature, inner.types) == (2, 1, "(n),(n)->()", ["ff->f", "dd->d"])
    assert (clipped.nin, clipped.nout, clipped.__name__) == (3, 2, "clipped")


def test_loop_dimensions_broadcast():
    single, whole = A.astype("f4"), (A * 9).astype("i4")
    for a, b in ((A, A[0]), (A[:, :1], A[:1]), (A[0, 0], A[1, 1]), (A[:0], A[0]), (A[..., :0], A[0, :, :0])):
        assert_same(inner(a, b), np.vecdot(a, b))
    assert_same(inner(single, single), np.vecdot(single, single))
    assert_same(inner(whole, [1, 2, 3, 4, 5]), np.vecdot(whole, np.arange(1.0, 6)))
    assert_same(product(A, A[0].T), A @ A[0].T)


def test_scalars_and_several_outputs():
    highs = np.array([[0.5], [0.7], [0.9]])
    want = np.clip(A, 0.2, highs[..., None])
    assert_same(clipped(A, 0.2, highs), (want, (want != A).sum(-1)))
    out = np.zeros(A.shape, "f4")
    got = clipped(A, 0.2, highs, out=(out, None))
    assert got[0] is out
    assert_same(got, (want.astype("f4"), (want != A).sum(-1)))
    assert_same(clipped(A[0, 0], 0, 1), (A[0, 0], np.int64(0)))


def test_outputs_keep_their_contents_and_may_add_loop_dimensions():
    out = np.ones((2, *A.shape))
    assert add_to(A, 2, out) is out
    assert_same(out, np.stack([A + 3] * 2))
    assert add_to.types == ["dl->d"]
    with pytest.raises(TypeError, match="pass them"):
        add_to(A, 2)


def test_fixed_repeated_and_output_only_dimensions():
    @guvectorize(["f8[:, :], f8[:], f8[:]"], "(n,n)->(2),(m)")
    def ends(matrix, pair, filled):
        pair[0], pair[1] = matrix[0, 0], matrix[-1, -1]
        filled[:] = filled.size

    square = A[..., :4]
    assert_same(ends(square, None, np.zeros((3, 7))), (square[:, [0, -1], [0, -1]], np.full((3, 7), 7.0)))
    with pytest.raises(ValueError, match="Output operand 1"):
        ends(square)
    with pytest.raises(ValueError, match="Input operand 0 has a mismatch in its core dimension 1"):
        ends(A, None, np.zeros((3, 7)))
    with pytest.raises(ValueError, match="Output operand 0 has a mismatch"):
        ends(square, np.zeros((3, 3)), np.zeros((3, 7)))


def test_a_layout_without_outputs_writes_in_place():
    @guvectorize(["f8[:], f8[:]"], "(n),()", target="parallel")
    def largest(row, best):
        best[0] = row.max()

    best = np.zeros((3, 4))
    assert largest(A, best) is None
    assert_same(best, A.max(-1))
    with pytest.raises(TypeError, match="writes to its Input operand 1"):
        largest(A, best.astype("f4"))
    with pytest.raises(TypeError, match="writes to its Input operand 1"):
        guvectorize(["f8[:], f8[:]"], "(n),(n)")(lambda row, out: np.sqrt(row, out))(A, A.astype("f4"))


def test_writes_to_a_broadcast_input_do_not_race():
    def fold(state, x):
        state[0] = (state[0] * 31 + x) % 1009

    @guvectorize(["i8, i8[:]"], "(),(n)", target="parallel")
    def through_helper(x, state):
        fold(state, x)

    @guvectorize(["i8, i8[:]"], "(),(n)", target="parallel")
    def directly(x, state):
        state[0] = (state[0] * 31 + x) % 1009

    xs, want = np.arange(100_000), [0]
    for x in xs.tolist():
        fold(want, x)
    for f in (through_helper, njit(parallel=True)(lambda x, state: directly(x, state))):
        for shape in ((1,), (1, 1)):
            state = np.zeros(shape, int)
            f(xs, state)
            assert state.item() == want[0]


def test_an_output_that_overlaps_an_input():
    @guvectorize(["f8[:], f8[:]"], "(n)->(n)")
    def reverse(row, out):
        for k in range(row.size):
            out[k] = row[-1 - k]

    a = A.copy()
    assert_same(reverse(a, a), A[..., ::-1].copy())


def test_axis_axes_and_keepdims():
    def use(vecdot, matmul):
        kept, turned = np.zeros((3, 1, 5)), np.zeros((3, 4, 3))
        assert vecdot(A, A, axis=1, keepdims=True, out=kept) is kept
        assert matmul(A, A, turned, axes=[(0, 2), (2, 0), (0, 2)]) is turned
        down = vecdot(A, A, axis=0)
        dots = vecdot(A, A[0], axes=[1, (0,)]), vecdot(A, A, keepdims=True), vecdot(A[0, 0], A[0, 0], keepdims=True)
        return kept, turned, down, dots, matmul(A, A, axes=[(1, 2), (2, 1), (1, 0)]), vecdot(A, A, dtype="f4")

    assert_same(use(inner, product), use(np.vecdot, np.matmul))


@pytest.mark.parametrize(
    "call",
    [
        lambda f, _: f(A, A[..., :4]),
        lambda f, _: f(A, 1.0),
        lambda f, _: f(A, A[:2]),
        lambda f, _: f(A, A, out=np.zeros(4)),
        lambda f, _: f(A, A, out=np.zeros((1, 4))),
        lambda f, _: f(A, A, out=np.zeros((3, 4), int)),
        lambda f, _: f(A, A, out=np.broadcast_to(0.0, (3, 4))),
        lambda f, _: f(A, A, where=True),
        lambda f, _: f(A, A, axis=3),
        lambda f, _: f(A, A, axis=0, axes=[0, 0]),
        lambda f, _: f(A, A, axes=(0, 0)),
        lambda f, _: f(A, A, axes=[0]),
        lambda f, _: f(A, A, axes=[(0, 1), 0]),
        lambda _, g: g(A, A, axis=0),
        lambda _, g: g(A, A, keepdims=True),
        lambda _, g: g(A, A, axes=[(0, 0), (0, 1), (0, 1)]),
    ],
)
def test_errors_have_numpys_types(call):
    with pytest.raises(Exception) as numpys:
        call(np.vecdot, np.matmul)
    with pytest.raises(TypeError if isinstance(numpys.value, TypeError) else numpys.type):
        call(inner, product)


def test_a_mismatch_names_the_operand_and_the_sizes():
    with pytest.raises(ValueError, match=r"inner: Input operand 1 .* \(n\),\(n\)->\(\) \(size 4 is different from 5"):
        inner(A, A[..., :4])


@pytest.mark.parametrize(
    "layout", ["", "n->n", "(n", "(n)(n)", "(n)->(n)->(n)", "(n m)->()", "(0)->()", "->(n)", "(,)"]
)
def test_malformed_layouts(layout):
    with pytest.raises(ValueError, match="layout"):
        guvectorize(layout)


def test_bad_decorations():
    for signatures, layout in ((["f8[:], f8"], "(n)->()"), (["f8[:, :], f8[:]"], "(n)->(n)"), ([], "(n),(n)->(n)")):
        with pytest.raises(TypeError):
            guvectorize(signatures, layout)(lambda a, out: None)
    with pytest.raises(UnsupportedError, match="optional"):
        guvectorize("(n?)->()")
    with pytest.raises(ValueError, match="writable_args"):
        guvectorize("(n)->()", writable_args=("b",))(lambda a, out: None)


def test_an_exception_reaches_the_caller():
    @guvectorize(["f8[:], i8, f8[:]"], "(n),()->()", target="parallel")
    def pick(row, k, out):
        out[0] = row[k]

    with pytest.raises(IndexError, match="index 5 is out of bounds"):
        pick(A[0, 0], np.where(np.arange(9000) == 7000, 5, 0))


def test_compiled_code_makes_the_same_calls():
    def use(a):
        out, rows = np.ones(a.shape), np.zeros((3, 4))
        add_to(a, 2, out)
        for i in prange(3):
            inner(a[i], a[0, 0], out=rows[i])
        return out, rows, inner(a, a[:, :1]) + 1, clipped(a, 0.2, 0.8), inner(a[0, 0], a[0, 0])

    assert_same(njit(parallel=True)(use)(A), use(A))


def test_rows_are_shared_among_threads_and_need_no_temporaries():
    rows = np.ones((5000, 8))
    assert_same(inner(rows, rows), np.full(5000, 8.0))
    (loop,) = inner.last_run.loops
    assert "4 threads" in loop.notes and inner.last_run.temporaries == 0
