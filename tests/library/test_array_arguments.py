"""Arguments of less usual kinds: lists, scalars, 0-d arrays, narrow integers and mixed dtypes."""

import numpy as np
import pytest

from tables import ROWS_PER_FUNCTION, agree, sample

ROWS = """
    np.median(a.astype(np.int8)*6), np.percentile(a.astype(np.uint8), [50, 99.5])
    np.quantile(a.astype(np.int64), 1), np.quantile(a, 0)
    np.quantile(a.astype(np.float32), np.float64(0.3)), np.percentile(a.astype(np.float32), (10, 20))
    np.var(a.astype(np.float32), dtype=np.float64), np.var(a, dtype=np.float32)
    np.std([1, 2, 3]), np.median([1, 2]), np.cumsum([1, 2]), np.sort([3, 1]), np.diff([1, 4]), np.unique([1, 1])
    np.argsort((2, 1))
    np.var(a[0, 0]), np.median(a[0, 0]), np.cumsum(a[0, 0]), np.ptp(a[0, 0]), np.nanmax(a[0, 0])
    np.count_nonzero(a[0,0])
    np.std(np.array(2.0)), np.nansum(np.array(2.0)), np.nanmean(np.array(2.0)), np.average(np.array(2.))
    np.argsort(np.array(2.))
    np.sort(np.array(2.0))
    np.unique(np.array(2.0), return_inverse=True)
    np.roll(np.array(2.0), 1), np.tile(2.0, 3), np.repeat(2, 3), np.pad(a[0], (1, 2)), np.tile(a, ())
    np.zeros(u), np.eye(u), np.arange(u), np.linspace(0, 1, u), np.tile(a, u), np.repeat(a, u), np.roll(a, u)
    np.tri(u)
    np.diff(a, u), np.split(a, u, 1), np.partition(a[0], u)[2], np.bincount([1], minlength=2), np.histogram(a, u)
    np.diag(a, u), np.rot90(a, u), a.reshape(u, -1), np.take(a, u), np.delete(a, u), np.insert(a, u, 1)
    np.arange(np.int8(100), np.int8(127), np.int8(50))
    np.arange(np.float32(0), np.float32(1), np.float32(0.1))
    np.arange(3, dtype=complex), np.arange(0.5, 3, dtype=int), np.arange(-3, 3, 0.5, dtype=int)
    np.arange(True, 3)
    np.arange(250, 260, dtype=np.uint8)
    np.arange(300, 310, dtype=np.uint8)
    np.full(3, 300, np.uint8)
    np.full(3, 2.7, int), np.full_like(a.astype(int), 0.5), np.full((), 1), np.zeros(()), np.ones([2, 3])
    np.zeros(a.shape[::-1])
    np.zeros(np.array([2, 3]))
    a.reshape([2, 6]), a.reshape(np.array(a.shape[::-1]))
    np.transpose(a, [1, 0]), np.flip(a, [0]), np.roll(a, [1, 1], [0, 1]), np.tile(a, [1, 2])
    a.transpose([1, 0])
    np.linalg.norm([3, 4]), np.linalg.norm(a[0, 0]), np.linalg.norm(a[:0]), np.linalg.norm(a[0], np.inf)
    np.linalg.norm(a, axis=(0, 1))
    np.linalg.norm(a[0], ord=2), np.linalg.norm(a, ord=2), np.linalg.norm(a[:0, 0], np.inf)
    np.linalg.det([[1, 2], [3, 4]]), np.linalg.inv([[1., 2], [3, 4]])
    w, v = np.linalg.eigh(a @ a.T); w, np.linalg.eigh(a @ a.T).eigenvalues
    np.dot([1, 2], [3, 4]), np.outer([1, 2], 3), np.inner(2, a), np.kron(2, 3), np.dot(2, 3)
    np.concatenate(([1, 2], [3.5])), np.hstack([1, 2]), np.vstack([[1, 2], [3, 4]]), np.stack([1, 2])
    np.append([], a)
    np.concatenate((a, a), dtype=np.float32), np.column_stack((a[0], a[1]))
    np.concatenate((a, a), dtype=np.int32)
    np.searchsorted(a[0].astype(np.float32), 0.1), np.searchsorted([1, 2, 3], 2)
    np.searchsorted([1, 2, 3], [2, 5], side="right")
    np.searchsorted(np.arange(3, dtype=np.uint8), -1), np.searchsorted(np.arange(3, dtype=np.uint8), 300)
    np.digitize(a, np.zeros(0)), np.digitize(2, [1, 2, 3]), np.isin(2, [1, 2]), np.isin(a, 1.0)
    np.histogram(a, bins=3, range=(-1, 1)), np.histogram(a, np.linspace(-5, 5, 4), weights=a.astype(np.float32))
    np.histogram(a.astype(np.int8) * 25, 4), np.histogram(a > 0, 2), np.histogram(a, 4, weights=a.astype(np.int16))
    np.histogram(a.astype(np.float32), 3, range=[0.1, 0.7]), np.histogram([1, 2, 2], 2, density=True)
    np.bincount(a[0] > 0), np.bincount([0, 1, 1], [0.5, 1, 2])
    np.interp(a, [0, 1], [1j, 2]), np.interp([1, 2], (0, 4), (0, 8))
    np.average(a, 0, a + 9), np.average(a.astype(np.int8), weights=np.ones(a.shape, np.float32))
    np.average(a, returned=True)
    np.ptp(a > 0)
    np.nanmin(a + 0j), np.nanvar(a + 1j), np.nanmean(a.astype(np.float32), 0), np.nanstd(a.astype(np.float32))
    np.array_equal([1, 2], (1, 2)), np.array_equal(1, 1), np.allclose(1, 1.0), np.allclose(a, a + 1, atol=2)
    np.allclose(a, 0, rtol=1e-3, atol=1e-3)
    np.finfo(float).eps, np.finfo(np.float32).max, np.iinfo(int).max, np.iinfo(np.int32).min, np.finfo("f8").tiny
    np.finfo(np.complex64).eps
    np.finfo(a.dtype.type).eps, a.dtype.type(3), np.zeros(2, np.dtype(np.int32))
    np.dtype("float32").type(1), a.dtype == np.dtype(float)
    np.meshgrid(), np.meshgrid(a[0]), np.indices((2,)), np.mgrid[0:u, 0:2], np.mgrid[0.0:1:0.25], np.mgrid[0:1:1j]
    np.mgrid[1:0]
    x, y = np.mgrid[0:3, 0:2]; x * y
    np.array([a[0], a[1]]), np.array([a[0, 0], 1]), np.array([]), np.array([[], []]), np.array([True, 2])
    np.array(a, order="C", copy=True)
    np.array([(i, i * 0.5) for i in range(3)]), np.array([[i] * 2 for i in range(2)]), np.asarray([r for r in a])
    np.sum([r for r in a], 0), np.mean([x for x in a[0]]), np.max([1, 2.5])
    np.concatenate([[i] * i for i in range(1, 3)])
    a[[True, False, True]], a[[[0], [1]], [0, 1]], a[(0, 1), (1, 2)], a[range(2)], a[np.array(1)]
    a[np.array(1), [0]]
    a[[i for i in range(2)]], a[:, [k for k in range(0)]]
    b = a.copy(); b[[0, 1]] = b[[1, 0]]; b[:, [0, 1]] = [1, 2]; b[[0]] = a[0]; b[[0, 0]] += 1; b
    b = a.astype(int); b[[0]] += 0.5; b
    b = a.astype(np.uint8); b[[0]] = 300; b
    b = a.astype(np.uint8); b[b > 0] = [300]; b
    b = a.copy(); b[b > 0] = 1j; b
    b = a.copy(); b[b > 100] = []; b[b > 100] = np.zeros(0); b
    b = a.copy(); b[b[:, 0] > 0] = a[0]; b[:, b[0] > 0] = 0; b
    np.diff(a.astype(np.uint8)), np.diff(a, 0), np.cumsum(a.astype(np.int8) * 20, dtype=np.int8)
    np.cumsum(a > 0, dtype=bool)
    np.trace(a.astype(np.int8)), np.cov(a[0], a[1]), np.corrcoef(a), np.corrcoef(a[0]), np.cov(a, rowvar=0)
    np.sum(a, axis=np.int32(1)), np.sum(a, axis=-1, keepdims=1), np.argmax(a, keepdims=True)
    np.median(a, (0, 1), keepdims=True)
    np.sum(np.array(2.), axis=0), np.max(np.array(2.), axis=-1)
    np.max(a[:0], axis=1), np.argmax(a[:0], axis=1), np.mean(a[:0], 0), np.median(a[:0], 1)
    np.take(a, []), np.take(a, [True, False]), np.take([1, 2], 1)
    np.linspace(0, 1, 5.0)
    np.linspace(a[0], a[1], 3), np.linspace(1, 1, 3), np.linspace(0, np.inf, 3)
    np.linspace(np.int8(-100), np.int8(100), 3)
    np.convolve([1, 2], [1, 2, 3]), np.convolve(a[0], np.ones(3) / 3, mode="valid"), np.convolve(2, 3)
""".strip().splitlines()


@pytest.mark.parametrize("first", range(0, len(ROWS), ROWS_PER_FUNCTION))
def test_rows(first):
    agree("\n".join(ROWS[first : first + ROWS_PER_FUNCTION]), {"a": sample((3, 4)), "u": np.uint8(2)})
