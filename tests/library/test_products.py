"""Products of vectors and matrices."""

import numpy as np
import pytest

from tables import LAYOUTS, agree, sample


@pytest.mark.parametrize(
    ("dtype", "layout"), [("f4", "C"), ("i1", "Fortran"), ("c16", "backwards"), ("?", "zero stride")]
)
def test_dtypes_and_layouts(dtype, layout):
    agree(
        """
        a @ a.T, a @ v, a[:, 0] @ a, v @ v, np.matmul(a[None], a.T), a.dot(v), np.dot(a, 2)
        a @ a[:, 1:]
        np.vdot(a, a), np.inner(a, a), np.outer(v, a)
        np.tensordot(a, a), np.tensordot(a, a, (0, 0)), np.kron(a, v)
        """,
        *({"a": LAYOUTS[layout](sample((n, m), dtype)), "v": sample(m, dtype)} for n, m in [(3, 4), (20, 30)]),
        *([{"a": sample((2, 0), dtype), "v": sample(0, dtype)}] if layout == "C" else []),
    )


def test_cross():
    agree(
        "np.cross(a, b), np.cross(a[0], b), np.cross(a.T, b[:, None], axis=0), np.cross([1, 2], [b[0], 4])",
        *({"a": sample((5, n), "f4"), "b": sample(m, "i2")} for n, m in [(3, 3), (2, 3), (3, 2), (4, 3)]),
    )


def test_batches():
    agree(
        "a @ b, np.dot(a, b), a @ b[0, :, 0], a[0, 0, 0] @ b",
        {"a": sample((2, 1, 3, 4)), "b": sample((5, 4, 2), np.float32)},
    )
