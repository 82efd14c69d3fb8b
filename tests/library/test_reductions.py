"""Reductions over a whole array or some of its axes."""

import numpy as np
import pytest

from tables import LAYOUTS, agree, sample


@pytest.mark.parametrize(
    ("dtype", "layout"), [("f4", "C"), ("i1", "Fortran"), ("u2", "zero stride"), ("?", "C"), ("c16", "backwards")]
)
def test_dtypes_and_layouts(dtype, layout):
    agree(
        """
        a.sum(), np.sum(a, 0), a.sum((0, -1), keepdims=True), a.sum(1, initial=2)
        a.prod(2), np.prod(a[0]), a.mean(), np.mean(a, 1)
        a.min(), np.amin(a, 1), np.min(a, keepdims=True)
        a.max(), np.amax(a, (0, 1)), np.max(a, 2, initial=1)
        a.any(), np.any(a, 0), a.all(), np.all(a, -1)
        a.argmin(), np.argmin(a, 1), a.argmax(), np.argmax(a, 0, keepdims=True)
        """,
        {"a": LAYOUTS[layout](sample((2, 3, 4), dtype))},
        *([{"a": np.zeros((2, 0, 4), dtype)}] if layout == "C" else []),
    )


@pytest.mark.parametrize("dtype", ["f8", "c8"])
def test_edge_values(dtype):
    rows = [[1, np.nan, 3, np.nan], [np.inf, -np.inf, 0, 1], [np.inf] * 4, [-np.inf] * 4, [-0.0] * 4, [2, 1, 2, 1]]
    agree(
        "a.min(), a.max(), a.argmin(), a.argmax(), a.any(), a.all(), a.real.sum()",
        *({"a": np.array(row, dtype)} for row in rows),
    )


def test_axes_known_only_at_run_time():
    agree(
        """
        a.sum(axis), a.max(axis, keepdims=True)
        a.mean((axis, 0))
        a.argmin(axis), a.std(axis)
        np.median(a, axis), a.cumsum(axis), np.diff(a, axis=axis)
        """,
        *({"a": sample((2, 3, 4)), "axis": axis} for axis in range(-4, 4)),
    )


def test_other_arguments():
    agree(
        """
        out = np.zeros(3); a.sum(1, out=out); out
        a.sum(dtype=np.int8), a.mean(0, np.float32), a.sum(()), a.sum((1, 0), keepdims=True)
        b = np.array(a[0, 0]); b.sum(), b.max(), b.argmax(), b.mean(keepdims=True), a[0, 0].sum(), np.sum([1, 2.5])
        a.sum(0, where=a > 0), a.prod(where=a == 2), a.mean(1, where=a[0] > 0)
        a.any(where=a == 0), a.all(1, where=a != 0)
        a.max(0, initial=-9, where=a < 0), a.min(initial=99, where=a > 0)
        a.max(where=a < 0)
        a[0].sum(where=a > 0)
        a.sum((0, 0))
        a.sum(2)
        a.sum(1.0)
        """,
        {"a": sample((3, 40), "i4")},
    )
