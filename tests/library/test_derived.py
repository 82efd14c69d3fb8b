"""Functions and arguments that are made from other functions, or that NumPy computes."""

import numpy as np
import pytest

from oracle import check
from parloop import UnsupportedError, njit
from parloop.numba import njit as numbas_njit
from tables import LAYOUTS, agree, sample

FLOATS = {"a": sample((3, 4)), "v": np.array([1.5, np.nan, -2, np.nan, 0])}
OTHERS = [
    {"a": sample((3, 4), np.uint8), "v": sample(5, np.uint8)},
    {"a": sample((3, 4), np.complex64), "v": sample(5, np.complex64)},
    {"a": np.zeros((0, 4)), "v": np.zeros(0)},
    {"a": np.array(2.5), "v": np.array(3)},
]
TABLES = {
    "compiled": """
        np.unique_all(v), np.unique_counts(a), np.unique_inverse(a), np.sort(np.unique_values(v))
        np.cumulative_sum(a, axis=1, include_initial=True), np.cumulative_prod(v)
        np.vecdot(a, a, axis=0), np.matvec(a, v[:4]), np.vecmat(v[:3], a)
        np.rollaxis(a[None], 2, 1), np.rollaxis(a[None], 0, 3), np.diag_indices_from(a[:, :3])
        np.array_equiv(a, v), np.array_equiv(a[None], a), np.isfortran(a.T)
        b = a.copy(); np.place(b, b > 0, v[:2]); b
        np.linalg.matrix_norm(a), np.linalg.vector_norm(a, keepdims=True), np.linalg.multi_dot((v[:3], a, a.T))
        np.linalg.matmul(a, np.linalg.matrix_transpose(a)), np.linalg.vecdot(a, a), np.linalg.tensordot(a, a)
        np.linalg.outer(v, v), np.linalg.cross(v[:3], v[2:]), np.linalg.diagonal(a, offset=1), np.linalg.trace(a)
        polyutils.trimseq(v), polyutils.as_series((v, 2, (1.0, 0.0))), polynomial.polyval(v, a)
    """,
    "arguments": """
        np.ediff1d(a, to_begin=v, to_end=1)
        b = a.T.repeat(3, 0); np.fill_diagonal(b, v, wrap=True); b
        np.unravel_index(np.arange(a.size), a.shape, order="F"), np.ravel_multi_index((1, 2), a.shape, order="F")
        np.intersect1d(a, v, True), np.setdiff1d(v, a[0], True), np.setxor1d(a, v), np.frombuffer(a, np.uint8, 3, 2)
        b = a[:, : len(a)].copy(); d = np.einsum("ii->i", b); d[1:] = 1; b[:1] = 0; b, d
        np.einsum("ij->i", a, dtype=complex)
        np.fmax.reduce(a, (0, 1), keepdims=True), np.subtract.reduce(v)
        np.subtract.reduce(a, None)
        b = a.copy(); np.add.at(b, (slice(None), [1, 1]), 1); np.maximum.at(b, b > 0, 3); b
        np.mean(a, axis=0)
        hasattr(a, "dump"), hasattr(a.sum(), "shape"), hasattr(1.5, "shape"), hasattr(None, "x"), hasattr(np, "sum")
    """,
    "by NumPy": """
        np.i0(v), np.sort_complex(v), np.unwrap(v, period=3)
        np.packbits(a, axis=1), np.unpackbits(v)
        np.histogram2d(a[0], a[1], (2, 3), ((0, 3), (0, 3))), np.polyfit(np.arange(4), a.T, 1), polynomial.polyder(v)
        np.linalg.tensorinv(np.eye(4).reshape(4, 2, 2), 1), np.linalg.tensorsolve(np.eye(3), a[:, 0])
        np.quantile(a, 0.3, axis=1, method="nearest"), np.percentile(a, [10, 50], method="midpoint", keepdims=True)
        np.insert(v, [0, 2], 1), np.unique(a, axis=1, return_inverse=True)
        np.pad(v, 2, "mean", stat_length=2), np.pad(a, 2, "reflect", reflect_type="odd")
        np.pad(v, 2, "edge", constant_values=2)
        np.fft.fftn(a, (2, 5), (0, 1)), np.fft.ifftn(a), np.fft.irfft2(a, norm="ortho"), np.fft.irfftn(a)
        np.fft.hfft(v), np.fft.rfftn(a), np.fft.rfft2(a), np.fft.ihfft(v, norm="forward")
    """,
}


@pytest.mark.parametrize("name", TABLES)
def test_floats(name):
    agree(TABLES[name], FLOATS)


@pytest.mark.slow
@pytest.mark.parametrize("name", TABLES)
def test_other_dtypes_and_shapes(name):
    agree(TABLES[name], *OTHERS, rtol=1e-4)


def test_functions_of_bytes_give_float16():
    check(lambda a: (np.sqrt(a), np.arctan2(a, 2), np.exp(a[0]), np.log1p(a, out=np.zeros(5))), sample(5, np.uint8))
    with pytest.raises(UnsupportedError, match="float16"):
        njit(lambda a: np.spacing(a))(sample(5, np.uint8))


@pytest.mark.parametrize(
    "function",
    [lambda v: np.nanquantile(v, [0.1, 0.2]), lambda v: np.bincount(v.astype(int), v), lambda v: np.roots(v)],
)
def test_where_emptiness_changes_numpys_type_it_is_an_error(function):
    with pytest.raises(ValueError, match="NumPy|numpy"):
        njit(function)(np.zeros(0, np.float32))


def test_the_report_says_what_numpy_computes():
    condition = njit(lambda a: np.linalg.cond(a))
    condition(np.eye(2))
    assert "calls numpy.linalg.cond in Python" in str(condition.last_run)


def test_times_as_counts_and_sorted_strings():
    def both(times, texts):
        ordered = np.sort(texts), texts.argsort(kind="stable")
        texts[1:].sort()
        return np.int64(times[0]), ordered

    check(both, np.array([7], "m8[s]"), np.array(["pear", "fig", "figs", "", "fig", "é"]))


def walked(a, b):
    return [x[()] for x in np.nditer(a)], [x - y for x, y in np.nditer((a, b))]


@pytest.mark.slow
def test_nditer_follows_memory():
    a, compiled = np.arange(24).reshape(2, 3, 4), njit(walked)
    views = [LAYOUTS["zero stride"](a), a[::-1, :, ::-1], a.transpose(1, 0, 2).copy().transpose(1, 0, 2)[:, ::-1]]
    for first in views:
        for second in (*views, a[:1, ::-1, :1]):
            assert compiled(first, second) == walked(first, second)


def test_nditer_writes_only_if_asked():
    def doubled(a):
        for x in np.nditer(a, op_flags=["readwrite"], order="F"):
            x[...] = 2 * x

    def unasked(a):
        for x in np.nditer(a):
            x[()] = 1

    check(lambda a: [x[()] for x in np.nditer(a.T[::-1])], sample((2, 3)))
    check(doubled, sample((2, 3)))
    check(doubled, np.zeros((0, 3)))
    check(unasked, a := np.zeros(2))
    numbas_njit(unasked)(a)
    assert a.tolist() == [1, 1]
