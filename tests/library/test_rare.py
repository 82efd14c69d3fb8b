"""The functions that few programs need."""

import random

import numpy as np
import pytest
from numpy.polynomial import polynomial

from oracle import assert_same, check
from parloop import njit
from tables import agree, sample


def test_small_functions():
    rows = """
        np.vander(v, 4), np.vander(v, increasing=True)
        np.tril_indices_from(a), np.triu_indices_from(a, 1)
        np.dsplit(a[None], 2), np.row_stack((v, v))
        np.trim_zeros(v * (v > 0)), np.trim_zeros(v * 0, "b"), np.setxor1d(v, a)
        np.asarray_chkfinite(a), np.fromiter((2 * x for x in v), np.float32, 2)
        np.add.reduceat(v, [0, 2, 1]), np.maximum.reduceat(a, [1, 3], axis=1)
        np.add.reduceat(v, [9])
        np.apply_along_axis(np.ptp, 1, a), np.apply_along_axis(np.outer, 0, a, v)
        np.einsum("ij,kj->ik", a, a), np.einsum("ii", a[:, :3]), np.einsum("...j,j", a, a[0]), np.einsum("ba", a)
        np.einsum("ij,j", a, v[:2])
    """
    agree(rows, *({"a": sample((3, 4), dtype), "v": sample(5, dtype)} for dtype in (np.float64, np.int32)))


def test_those_that_numpy_computes():
    def computed(a, p):
        values, vectors = np.linalg.eig(a + a.T)
        matrices = values, vectors, np.linalg.eigvals(a + 1j), np.linalg.cond(a), np.linalg.matrix_rank(a)
        sums = polynomial.polyadd(p, a[0]), polynomial.polysub(p, p), polynomial.polymul(p, p), polynomial.polyint(p)
        others = np.roots(p), np.geomspace(1, 8, 4), np.kaiser(5, 2.0), np.unwrap(p * 5)
        return matrices, sums, others, polynomial.polydiv(p, a[1]), polynomial.polyval(a, p)

    check(computed, sample((3, 3)), np.array([1, -3, 2]))


def test_a_complex_result_of_real_numbers_is_an_error():
    with pytest.raises(ValueError, match="pass complex"):
        njit(lambda p: np.roots(p))(np.array([1.0, 0, 1]))


def test_rare_distributions():
    def draws():
        r = np.random
        counts = r.hypergeometric(5, 6, 3), r.logseries(0.5, 2), r.negative_binomial(3, 0.5), r.zipf(2.0), r.rand()
        reals = r.f(2, 3), r.noncentral_chisquare(2, 1), r.power(np.ones(2)), r.vonmises(0, 1), r.wald(1, 1, (1, 2))
        return counts, reals, r.dirichlet([1, 2]), r.multinomial(5, [0.5, 0.5], 2), random.vonmisesvariate(0, 1)

    def seeded(function):
        np.random.seed(1)
        random.seed(1)
        return function()

    assert_same(seeded(njit(draws)), seeded(draws), 0)
