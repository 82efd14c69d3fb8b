"""Making arrays, and questions about dtypes."""

import numpy as np
import pytest

from parloop import njit
from tables import LAYOUTS, agree, sample


def test_constructors():
    agree(
        """
        np.empty((n, 2), np.int8).shape, np.ndarray((2, n), dtype=np.float32).dtype == np.float32
        np.zeros(n), np.ones((n, 2), "i4", "F"), np.full((2, n), 1.5), np.full(n, 3, np.uint8)
        np.full((2, 3), np.arange(n))
        np.array([[1, n], [2.5, 0]]), np.array((n, 1), np.int8, ndmin=2), np.array(n), np.array(range(n + 2))
        np.array([[1, n, 2], [3, 4, 5]], order="F").strides
        np.eye(n), np.eye(n, 4, -1, np.int16), np.identity(n, bool)
        np.tri(n), np.tri(n, 2, 1, int)
        np.tril_indices(n), np.triu_indices(n, 1, 4), np.diag_indices(n)
        np.indices((2, n)), np.fromfunction(lambda i, j: i * 10 + j, (n, 2))
        np.hanning(n), np.hamming(n), np.blackman(n), np.bartlett(n)
        """,
        *({"n": n} for n in (3, 0, 1, 6, -1)),
    )


@pytest.mark.parametrize(
    ("dtype", "layout"), [("f4", "C"), ("i2", "Fortran"), ("c16", "backwards"), ("?", "zero stride")]
)
def test_from_an_array(dtype, layout):
    agree(
        """
        np.zeros_like(a), np.ones_like(a, int), np.full_like(a, 2, shape=(3,)), np.empty_like(a, order="C").shape
        np.copy(a), a.copy("F"), np.asarray(a, np.complex64), np.asanyarray(a), np.astype(a, bool), a.astype(complex)
        b = np.ascontiguousarray(a); b, b.flags.c_contiguous, np.asfortranarray(a).flags.f_contiguous
        b = a.copy(); b.fill(1); b
        np.tril(a, k), np.triu(a, k), np.triu(a[:, 0])
        np.diag(a, k), np.diag(a[:, 0], k), np.diagflat(a[:1])
        a.diagonal(k), np.diagonal(a[None], k, 2, 1), a.trace(), np.trace(a, k)
        b = a.copy(); np.fill_diagonal(b, 7); np.fill_diagonal(b[1:], [1, 0]); b
        np.meshgrid(a[0], a[:, 0]), np.meshgrid(a[0], [1.5], a[:, 0], indexing="ij", sparse=True)
        """,
        *({"a": LAYOUTS[layout](sample((3, 4), dtype)), "k": k} for k in (0, 1, -2, 9)),
    )


def test_ranges_of_integers():
    agree(
        """
        np.arange(stop), np.arange(start, stop), np.arange(stop=stop, dtype=np.float32)
        np.arange(start, stop, step)
        np.arange(np.int16(start), np.int16(stop), dtype=np.int8)
        np.linspace(start, 7, stop), np.linspace(start, 7, stop, False), np.linspace(start, -7, stop, dtype=int)
        np.linspace(np.float32(start), 1, 5, retstep=True), np.linspace((0, 1j), step, stop)
        np.logspace(0, step, stop), np.logspace(0, 3, stop, base=2.0)
        np.mgrid[start:stop], np.mgrid[0:3, 0:2], np.mgrid[0:1:4j], np.mgrid[0:step:3j, 0:2]
        np.ogrid[0:3, start:8:2]
        """,
        *(
            dict(zip(("start", "stop", "step"), case, strict=True))
            for case in [(2, 9, 3), (5, 1, -2), (0, 0, 1), (1, 4, 0), (3, -4, -1)]
        ),
    )


def test_ranges_of_floats():
    cases = [
        (0.0, 1.0, 0.1),
        (1.0, 1.3, 0.1),
        (2.5, -1.0, -0.7),
        (0.0, np.nan, 1.0),
        (0.0, np.inf, 1.0),
        (0.0, 1.0, np.inf),
    ]
    agree(
        """
        np.arange(start, stop, step)
        np.arange(start, stop, step, np.float32)
        np.arange(stop)
        """,
        *(dict(zip(("start", "stop", "step"), case, strict=True)) for case in cases),
    )


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "i1", "u4", "i8", "?"])
def test_dtypes(dtype):
    agree(
        """
        f = np.finfo(a.dtype); f.eps, f.tiny, f.min, f.max, f.bits, f.resolution, f.smallest_subnormal
        i = np.iinfo(a.dtype); i.min, i.max, i.bits
        a.strides, a.itemsize, a.nbytes, a[0, 0].itemsize, a[0, 0].strides, a[0, 0].nbytes
        a.item(3), a.item(1, 2), a[:1, :1].item(), a[0, 0].item()
        a.item()
        np.iscomplexobj(a), np.isrealobj(a), np.isscalar(a), np.isscalar(a[0, 0])
        a.tolist()
        np.zeros(1, np.result_type(a, 1.0)), np.zeros(1, np.promote_types(a.dtype, "i2")), np.dtype("f4").itemsize
        np.issubdtype(a.dtype, np.floating), np.issubdtype(a.dtype, np.integer), np.issubdtype(a.dtype, np.int64)
        a.view(np.uint8), a.view(np.uint8).view(a.dtype), a.view()
        a.T.view(np.int16)
        """,
        {"a": sample((2, 4), dtype)},
    )


def test_the_largest_unsigned_integer():
    assert njit(lambda: np.iinfo(np.uint64).max)() == 2**64 - 1


def test_a_view_shares_memory():
    agree(
        """
        b = a.copy(); bits = b.view(np.int64); bits[0] ^= 1 << 62; b, a[1].view(np.uint64)
        b = a.copy(); b.view(np.complex128)[1] = 1j; b
        a[:3].view(np.complex128)
        """,
        {"a": sample(4)},
    )


def test_an_unaligned_view_is_refused():
    with pytest.raises(ValueError, match="aligned"):
        njit(lambda a: a[1:9].view(np.float64))(np.zeros(16, np.uint8))
