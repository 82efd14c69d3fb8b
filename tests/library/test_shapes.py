"""Views and copies of another shape."""

import numpy as np
import pytest

from parloop import UnsupportedError, njit
from tables import LAYOUTS, agree, sample


@pytest.mark.parametrize("layout", LAYOUTS)
def test_views(layout):
    agree(
        """
        a.reshape(-1, 2), np.reshape(a, (4, -1), order="F"), a.ravel(), np.ravel(a, "F"), a.flatten(), a.flatten("F")
        a.reshape(5, -1)
        a.transpose(), a.transpose(1, 0, 2), np.transpose(a, (-1, 0, 1)), a.T, a.mT, np.matrix_transpose(a)
        np.moveaxis(a, 0, -1), np.moveaxis(a, (0, 2), (1, 0)), a.swapaxes(0, 2), np.expand_dims(a, (0, -1))
        np.flip(a), np.flip(a, (0, 2)), np.fliplr(a), np.flipud(a), np.rot90(a), np.rot90(a, 3, (2, 0))
        np.broadcast_to(a[:, :1], (2, 2, 5, 4)), np.broadcast_arrays(a, 1.5), np.broadcast_shapes(a.shape, 1)
        np.atleast_1d(a, 1), np.atleast_2d(a[0, :, 0]), np.atleast_3d(a[0], a[0, :, 0], 2.5)
        np.shape(a), np.ndim(a), np.size(a), np.size(a, -1), a.shape, a.ndim, a.size
        [(index, x) for index, x in np.ndenumerate(a)]
        a.flat[5], a.flat[2:9:3], a.flat[np.array([[1, -1]])]
        b = a.copy().T; b.flat[::5] = [1, 2]; b.flat[3] = 9; b.flat[[0, 0]] = [3, 4]; b
        np.lib.stride_tricks.sliding_window_view(a, 2, -1), np.lib.stride_tricks.sliding_window_view(a, (1, 2, 3))
        """,
        {"a": LAYOUTS[layout](sample((2, 3, 4)))},
        *([{"a": np.zeros((2, 0, 4))}] if layout == "C" else []),
    )


def test_axes_known_only_at_run_time():
    agree(
        """
        np.swapaxes(a, i, j)
        np.moveaxis(a, i, j)
        np.transpose(a, (i, j, 1))
        np.expand_dims(a, i)
        np.squeeze(a, i), a.squeeze(i)
        np.flip(a, i), np.size(a, i)
        np.flip(a, (i, j))
        np.rot90(a, i)
        np.diagonal(a, 0, i, j)
        """,
        *({"a": sample((2, 1, 3), "i4"), "i": i, "j": j} for i in range(-4, 4) for j in (0, 2)),
    )


def test_no_axes():
    agree(
        """
        a.reshape(1, 1), a.ravel(), a.T, np.transpose(a), np.flip(a), np.expand_dims(a, 0), np.squeeze(a)
        np.broadcast_to(a, 3), np.shape(a), np.shape(1), a[()].T, a[()].shape, a[()].ndim, a[()].size, a[()][None]
        np.squeeze(np.zeros((1, 2, 1)) + a), np.ascontiguousarray(a)
        np.broadcast_to(np.zeros(2), (3,))
        np.broadcast_to(a, (-1,))
        b = np.broadcast_to(a, 3); b[0] = 1; b
        b = np.diag(np.eye(2)); b[0] = 1; b
        b = np.zeros(6); b.shape = (2, 3); np.moveaxis(b, 0, 1)[2] = a; b
        """,
        {"a": np.array(2.5)},
    )


def test_squeeze_needs_to_know_the_rank():
    with pytest.raises(UnsupportedError, match="give squeeze an axis"):
        njit(lambda a: a.squeeze())(np.zeros((1, 3)))


def test_as_strided_stays_inside_its_array():
    def windows(a, count, step):
        return np.lib.stride_tricks.as_strided(a, (count, 3), (step, a.strides[0])).sum(1)

    a, compiled = np.arange(10.0), njit(parallel=True)(windows)
    np.testing.assert_array_equal(compiled(a, 4, 16), windows(a, 4, 16))
    np.testing.assert_array_equal(compiled(a[::-1], 8, -8), windows(a[::-1], 8, -8))
    for count, step in [(9, 8), (2, -8), (2, 4), (5, 1 << 62)]:
        with pytest.raises(ValueError, match="as_strided"):
            compiled(a, count, step)
