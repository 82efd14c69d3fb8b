"""Joining, splitting, repeating and padding."""

import numpy as np
import pytest

from parloop import njit
from tables import LAYOUTS, agree, sample


@pytest.mark.parametrize(("dtype", "layout"), [("f4", "C"), ("u1", "Fortran"), ("c16", "backwards")])
def test_dtypes_and_layouts(dtype, layout):
    agree(
        """
        np.concatenate((a, b)), np.concatenate([a, b], axis=None), np.append(a, 1.5)
        np.vstack((a, b[0])), np.hstack((a, a)), np.hstack((a[:, 0], 1)), np.dstack((a, a))
        np.stack((a, a), -1), np.column_stack((a[:, 0], a)), np.concatenate(a)
        np.r_[0, a[:, 0], 1:3], np.r_[a, b], np.r_[1, a[:, 0]], np.c_[a[:, 0], a], np.r_[0:1:3j]
        np.roll(a, 5), np.roll(a, (1, -7), (0, 1))
        np.repeat(a, 2), a.repeat([1, 0, 2, 3], 1), np.tile(a, 2), np.tile(a, (2, 1, 2))
        np.pad(a, 1), np.pad(a, ((0, 1), (2, 1)), constant_values=(4, 5))
        np.hsplit(a, 2), np.vsplit(a, [1, 9]), np.array_split(a, 3, 1)
        """,
        {"a": LAYOUTS[layout](sample((3, 4), dtype)), "b": sample((2, 4), "i2")},
        *([{"a": np.zeros((0, 4), dtype), "b": sample((2, 4), "i2")}] if layout == "C" else []),
    )


def test_counts_and_axes_known_only_at_run_time():
    agree(
        """
        np.concatenate((a, a[:1]), n)
        np.stack([a * k for k in range(n)], n)
        np.vstack([a[k:] for k in range(n)])
        np.split(a, n, 1)
        np.array_split(a, 2, n), np.array_split(a[0], n)
        first, second = np.split(a, [n]); first, second
        np.roll(a, n, n)
        np.repeat(a, n, n)
        np.repeat(a[0], np.arange(n, n + 4))
        np.tile(a, (n, 2))
        np.resize(a, (n, 5)), np.resize(a[:0], n)
        np.insert(a, n, 9), np.insert(a[0], -n, [1, 2])
        np.insert(a, 1, a[:, 0], n)
        np.pad(a, n, "edge"), np.pad(a, n, "wrap")
        np.pad(a, n, "reflect"), np.pad(a[:1], n, "reflect"), np.pad(a, (n, 1), "symmetric")
        """,
        *({"a": sample((3, 4)), "n": n} for n in (-1, 0, 1, 2, 3, 7)),
    )


def test_bad_input():
    agree(
        """
        np.concatenate((a, a[0]))
        np.concatenate((a, a.T))
        np.concatenate((1, 2))
        np.concatenate(())
        np.stack((a, a[1:]))
        np.repeat(a, [1, 2], 1)
        np.pad(a[:0], 1, "edge")
        """,
        {"a": sample((3, 4))},
    )


def test_a_length_that_would_wrap():
    with pytest.raises(ValueError, match="too big"):
        njit(lambda a, n: np.repeat(a, n))(np.zeros(4), 1 << 62)
