"""Masks, index arrays and the functions built on them."""

import numpy as np
import pytest

from parloop import njit
from tables import LAYOUTS, agree, sample

SUBSCRIPTS = """
    i
    :, i
    i, :, i
    1, :, i
    :, i, i[:, None]
    ..., i
    None, i, None, 1
    :, i, ..., i
    [0, -1], 1:, ::-2
    a > 0
    a[:, :, 0] > 0
    :, a[0] > 0
    a[:, 0, 0] > 0, 1:, 2
    np.nonzero(a > 0)
    np.ix_(i, [True, False, True, True], i)
    i, :0
    i, [0, 1]
    i[:0], 9
    np.ones(2, bool)
    []
"""
INDICES = [[2, 0, -1], [1, 1, 1], [0, 5, 1], [-4], []]


def cases(layout):
    return ({"a": LAYOUTS[layout](sample((3, 4, 5))), "i": np.array(i, np.int32)} for i in INDICES)


def rows(template):
    return "\n".join(template.format(line.strip()) for line in SUBSCRIPTS.strip().splitlines())


@pytest.mark.parametrize("layout", ["C", "backwards"])
def test_reading(layout):
    agree(rows("a[{0}]"), *cases(layout))


def test_assigning_a_number():
    agree(rows("b = a.copy(); b[{0}] = 9; b"), *cases("C"))


def test_updating_in_place():
    agree(rows("b = a.copy('F'); b[{0}] += a[{0}] + 1; b"), *cases("C"))


def test_assigning_arrays():
    agree(
        """
        b = a.copy(); b[i] = b[:3]; b
        b = a.copy(); b[i] = np.arange(3); b
        b = a.copy(); b[i] = [[7.5]]; b
        b = a.copy(); b[b > 0] = b[::-1][: (b > 0).sum()]; b
        b = a.copy(); b[b > 0] = i; b
        b = a.copy(); b[b > 0] = np.ones((1, 1)); b
        b = a.copy(); b[b < -9] *= 1.5; b
        b = a > 0; b[b[::-1]] = False; b
        b = i.copy(); b[b] = i[::-1]; b
        a[i.astype(np.uint8)], a[i > 0] if len(i) == len(a) else a
        a[i * 1.0]
        """,
        *({"a": sample(6, "i8"), "i": np.array(i)} for i in ([2, 0, 1], [1, 1, -1], [0, 6, 1])),
    )


def test_a_bad_index_stores_nothing():
    a = np.zeros(4)

    @njit(parallel=True)
    def store(a, i):
        a[i] = 1

    with pytest.raises(IndexError):
        store(a, np.array([0, 1, 4]))
    assert not a.any()


def test_functions():
    agree(
        """
        np.nonzero(a), a.nonzero(), np.flatnonzero(a), np.argwhere(a > 0), np.argwhere(a[0, 0])
        np.take(a, i), a.take(i, 1), np.take(a, 1, 0), np.take(a, 2)
        np.take(a, i, 0, mode="wrap"), np.take(a, i, mode="clip")
        np.take_along_axis(a, i[None], 1)
        b = a.copy(); np.put_along_axis(b, i[:, None], 7, 0); b
        b = a.copy(); np.put(b, i, [7, 8]); b.put(0, 5); b
        b = a.copy(); np.putmask(b, b > 0, i.astype(np.int8)); b
        np.compress(i > 0, a, 1), a.compress(i), np.extract(a > 0, a)
        np.delete(a, i, 1), np.delete(a, 1), np.delete(a, np.s_[::2], 0)
        np.unravel_index(i, a.shape), np.unravel_index(5, a.shape)
        np.ravel_multi_index((i, 1), a.shape), np.ravel_multi_index((1, 2), a.shape)
        """,
        *({"a": sample((3, 4), "f4"), "i": np.array(i, np.int32)} for i in INDICES),
    )


def test_a_long_mask():
    agree("b = a.copy(); b[a > 0] = a[a > 0] ** 2; b, a.T[a.T > 0], np.nonzero(a > 4)", {"a": sample((70, 301))})
