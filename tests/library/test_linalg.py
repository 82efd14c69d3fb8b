"""np.linalg, through LAPACK and inside parallel loops."""

import numpy as np
import pytest

from oracle import outcome
from parloop import njit, prange
from tables import LAYOUTS, agree, sample

SYSTEMS = """
    np.linalg.inv(a)
    np.linalg.solve(a, b)
    np.linalg.det(a)
    np.linalg.slogdet(a)[1] * np.linalg.slogdet(a).sign
    np.linalg.cholesky(a @ np.conj(a).mT)
"""


@pytest.mark.parametrize("in_loop", [False, True])
@pytest.mark.parametrize(
    ("dtype", "layout", "batch"), [("f4", "C", ()), ("i4", "Fortran", (2,)), ("c16", "backwards", ())]
)
def test_systems(dtype, layout, batch, in_loop):
    cases = ({"a": LAYOUTS[layout](sample((*batch, n, n), dtype, 3)), "b": sample(n, dtype)} for n in (2, 5, 17))
    agree(SYSTEMS, *cases, rtol=1e-4 if dtype == "f4" else 1e-9, in_loop=in_loop)


def test_bad_systems():
    shapes = [((3, 3), 3), ((2, 3), 2), ((3, 3), 2), ((0, 0), 0)]
    agree(SYSTEMS, *({"a": np.ones(shape), "b": np.ones(n)} for shape, n in shapes))


@pytest.mark.parametrize("routine", [np.linalg.inv, np.linalg.det, np.linalg.cholesky])
def test_lapack_decides_about_a_nearly_singular_matrix(routine):
    compiled, rng = njit(lambda a: routine(a)), np.random.default_rng(0)
    halves = [rng.integers(-3, 4, (4, 3)) / 3 for _ in range(40)]
    for a in [np.arange(1.0, 10).reshape(3, 3), np.full((2, 2), np.nan), *(half @ half.T for half in halves)]:
        got, want = outcome(compiled, (a,)), outcome(routine, (a,))
        assert type(got) is type(want)
        if not isinstance(want, Exception):
            np.testing.assert_array_equal(got[0], want[0])


@pytest.mark.parametrize("routine", [np.linalg.inv, np.linalg.cholesky])
def test_a_failure_inside_a_parallel_loop(routine):
    @njit(parallel=True)
    def each(stack):
        out = np.empty_like(stack)
        for i in prange(len(stack)):
            out[i] = routine(stack[i])
        return out

    with pytest.raises(np.linalg.LinAlgError):
        each(np.stack([np.eye(3), np.ones((3, 3))]))


@pytest.mark.parametrize("dtype", ["f8", "c8"])
def test_factorizations(dtype):
    agree(
        """
        np.linalg.eigh(a), np.linalg.eigvalsh(a, "U")
        np.linalg.svd(a), np.linalg.svd(a, False), np.linalg.svd(a, compute_uv=False), np.linalg.svdvals(a)
        np.linalg.qr(a), np.linalg.pinv(a)
        np.linalg.lstsq(a, a[:, 0] ** 2), np.linalg.lstsq(a, a[::-1, :2], rcond=1e-3)
        np.linalg.matrix_power(a, len(a) - 1), np.linalg.matrix_power(a, -2)
        np.linalg.cholesky(a @ np.conj(a).T + np.eye(len(a)), upper=True), np.linalg.solve(a[None], a.T)
        """,
        *({"a": sample(shape, dtype)} for shape in [(4, 4), (5, 3), (2, 4)]),
        rtol=1e-3 if dtype == "c8" else 1e-9,
    )


@pytest.mark.parametrize("dtype", ["f4", "i2", "c16"])
def test_norms(dtype):
    agree(
        """
        np.linalg.norm(a), np.linalg.norm(a, axis=0, keepdims=True), np.linalg.norm(a[0], 1), np.linalg.norm(a, "fro")
        np.linalg.norm(a, order, 1)
        np.linalg.norm(a, order)
        np.linalg.norm(a[None], "nuc", (2, 1), True)
        np.linalg.norm(a[0], "fro")
        """,
        *({"a": sample((3, 4), dtype), "order": order} for order in (0.0, 1.0, 2.0, 3.0, -1.0, -2.0, np.inf, -np.inf)),
    )


@pytest.mark.parametrize("dtype", ["f4", "i2", "c16"])
def test_fourier_transforms(dtype):
    agree(
        """
        np.fft.fft(a), np.fft.ifft(a, n, 0, "ortho")
        np.fft.rfft(a.real, n)
        np.fft.rfft(a, axis=0)
        np.fft.irfft(a), np.fft.irfft(a, n, norm="forward")
        np.fft.fft2(a), np.fft.ifft2(a), np.fft.fftshift(a), np.fft.ifftshift(a, 1)
        np.fft.fftfreq(n), np.fft.rfftfreq(n, 0.5)
        """,
        *({"a": sample((3, 5), dtype), "n": n} for n in (0, 4, 7)),
    )
