"""Statistics, scans and histograms."""

import numpy as np
import pytest

from oracle import assert_same
from parloop import njit, numba
from tables import LAYOUTS, agree, sample

MIXES = [("f4", "C"), ("i2", "Fortran"), ("c16", "backwards"), ("?", "zero stride")]


@pytest.mark.parametrize(("dtype", "layout"), MIXES)
def test_spread_and_scans(dtype, layout):
    agree(
        """
        a.var(), np.var(a, 0, ddof=1), a.std(), np.std(a, -1, keepdims=True)
        np.count_nonzero(a), np.count_nonzero(a, 1)
        np.average(a), np.average(a, 1, np.arange(5), True)
        a.cumsum(), np.cumsum(a, 0), a.cumprod(1), np.cumprod(a[:, 0], dtype=complex)
        np.diff(a), np.diff(a, 2, 0), np.diff(a, prepend=0)
        np.convolve(a[:, 0], a[0]), np.correlate(a[:, 0], a[0], "same")
        np.array_equal(a, a.copy()), np.array_equal(a, a.T), np.array_equal(a, 1), np.allclose(a, a + 1e-9)
        np.cov(a), np.cov(a[:, 0])
        """,
        {"a": LAYOUTS[layout](sample((4, 5), dtype))},
        *([{"a": np.zeros((0, 5), dtype)}] if layout == "C" else []),
    )


@pytest.mark.parametrize(("dtype", "layout"), MIXES[:2])
def test_order_statistics(dtype, layout):
    agree(
        """
        np.ptp(a), np.ptp(a, 0)
        np.median(a), np.median(a, 0, keepdims=True)
        np.percentile(a, 30)
        np.quantile(a, [0, 0.55, 1], 1, keepdims=True)
        np.quantile(a, 1.5)
        """,
        *({"a": LAYOUTS[layout](sample(shape, dtype))} for shape in [(4, 5), (3, 301), (0, 2)]),
    )


def test_nan():
    holes = sample((4, 5))
    holes[0, 1] = holes[2] = holes[3, 3:] = np.nan
    agree(
        """
        np.nansum(a), np.nanprod(a, 1), np.nanmean(a, 1), np.nancumsum(a, 0), np.nancumprod(a)
        np.nanvar(a), np.nanstd(a, 1, ddof=3)
        np.nanmin(a, 1), np.nanmax(a)
        np.nanargmin(a), np.nanargmax(a, 0)
        np.nanargmin(a, 1)
        np.median(a, 1), np.nanmedian(a, 1)
        np.quantile(a, 0.3, 1), np.nanquantile(a, 0.3, 1), np.nanpercentile(a, 80)
        np.array_equal(a, a), np.array_equal(a, a, equal_nan=True), np.allclose(a, a), a.var()
        """,
        {"a": holes},
        {"a": sample((4, 5))},
        {"a": np.full((2, 2), np.nan)},
    )


def test_complex_medians():
    holes = sample((3, 6), complex)
    holes[0, 1], holes[1, 2] = complex(np.nan, 0), complex(1, np.nan)
    agree("np.isnan(np.median(a, 1)), np.median(a[2]), np.nanmedian(a[0]), np.nanmedian(a[1])", {"a": holes})


def test_numbas_rules_widen_single_precision():
    def statistics(a):
        return a.std(), a.var(), np.median(a), np.nanmean(a), np.nanvar(a), np.linspace(a[0], a[1], 3)

    a = sample(9, np.float32)
    assert_same(numba.njit(statistics)(a), statistics(a.astype(np.float64)))


def test_nan_functions_of_integers():
    agree("np.nansum(a), np.nanmean(a), np.nanvar(a), np.nanmin(a), np.nanargmax(a)", {"a": sample(7, "u1")})


@pytest.mark.parametrize("dtype", ["i8", "f8", "f4"])
def test_long_scans(dtype):
    cases = ({"a": (np.random.default_rng(n).random(n) * 9).astype(dtype)} for n in (1 << 17, 200_001))
    agree("a.cumsum(), np.all(np.diff(a.cumsum()) >= 0)", *cases)


def test_a_scan_that_is_not_parallel_keeps_numpys_order():
    a = np.random.default_rng(0).random(200_001)
    np.testing.assert_array_equal(njit(lambda a: a.cumsum())(a), a.cumsum())


def test_neighbours():
    agree(
        """
        np.convolve(a, b), np.convolve(a, b, "same"), np.convolve(a, b, mode="valid")
        np.correlate(a, b), np.correlate(a, b, "same"), np.correlate(a, b, "full")
        np.diff(a, len(b)), np.diff(a, append=b), np.ediff1d(a)
        np.trapezoid(a), np.trapezoid(a, a * a), np.polyval(b, a), np.polyval(b, 2)
        np.cov(a, b, bias=True), np.corrcoef(a, b), np.cov(np.stack((a, b), 1), rowvar=False, ddof=0)
        np.average(a, weights=b)
        np.gradient(a), np.gradient(np.outer(a, b), 0.5, 2), np.gradient(np.outer(a, b).astype(int), 3, axis=1)
        """,
        *({"a": sample(n), "b": sample(m, seed=1)} for n, m in [(7, 4), (4, 7), (3, 6), (5, 5), (2, 1), (0, 3)]),
    )


def test_interp():
    x = np.array([-9, 0, 0.5, 1, 2, 2.5, 4, 9, np.nan, np.inf])
    knots = [([0, 1, 2, 4], [3, -1, 5, 2]), ([1], [2]), ([0, 1, 1, 4], [0, 1, np.inf, np.inf]), ([], []), ([0, 1], [1])]
    agree(
        "np.interp(x, xp, fp), np.interp(x, xp, fp, -7, right=7), np.interp(0.25, xp, fp)",
        *({"x": x, "xp": np.array(xp, float), "fp": np.array(fp, float)} for xp, fp in knots),
    )


def test_bincount():
    agree(
        """
        np.bincount(a), np.bincount(a, minlength=30), np.bincount(np.append(a, 1), np.append(a / 2, 1))
        np.bincount(np.append(a, 1), np.ones(3))
        np.bincount(np.append(a, 0.5))
        """,
        *({"a": a} for a in (abs(sample(500, "i2")), sample(9, "i2"), sample(0, "i2"))),
    )


@pytest.mark.parametrize("dtype", ["f8", "f4", "u1"])
def test_histogram(dtype):
    arrays = [sample(500, dtype), np.ones(3, dtype), np.zeros(0, dtype), np.linspace(0, 1, 71).astype(dtype)]
    agree(
        """
        np.histogram(a), np.histogram_bin_edges(a, 3)
        np.histogram(a, 7, (0, 1), weights=a * 0.5)
        np.histogram(a, [-1, 0.5, 0.5, 2, 4], density=True)
        """,
        *({"a": a} for a in arrays),
        *([{"a": np.array([0, np.nan, 1], dtype)}] if dtype != "u1" else []),
    )


def test_bad_bins():
    agree(
        """
        np.histogram(a, 0)
        np.histogram(a, [2, 1])
        np.histogram(a, 3, (1, 0))
        np.histogram(a, [1])
        np.histogram(a, weights=a[1:])
        """,
        {"a": sample(5)},
    )
