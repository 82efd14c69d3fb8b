"""Most arguments are unboxed a short way. Any mixture of those and others must give plain Python's result."""

import numpy as np
import pytest

from parloop import njit


def shift(first, *others):
    for other in others:
        first += other
    return first, others[-1]


def mixtures():
    def views(*slices):
        return lambda a: (a[:8], *(a[part] if isinstance(part, slice) else part for part in slices))

    apart = [slice(8 * k, 8 * k + 8) for k in range(1, 20)]
    return {
        "apart": views(*apart[:2], 2, 0.5),
        "the last overlaps": views(*apart[:2], slice(4, 12)),
        "the last has gaps": views(2, apart[0], slice(16, 32, 2)),
        "a NumPy number between": views(apart[0], np.float32(0.5), apart[1]),
        "more arrays than there is room for": views(*apart),
        "more numbers than there is room for": views(*range(70), apart[0]),
    }


@pytest.mark.parametrize("name", mixtures())
def test_mixtures(name):
    ours, theirs = np.arange(160.0), np.arange(160.0)
    arguments = mixtures()[name](ours)
    first, last = njit(shift)(*arguments)
    shift(*mixtures()[name](theirs))
    assert np.array_equal(ours, theirs)
    assert first is arguments[0]
    assert last is arguments[-1] or last == arguments[-1]


def test_an_int_that_is_too_large_after_an_array():
    a = np.zeros(3)
    with pytest.raises(OverflowError):
        njit(shift)(a, 2**70)
    assert not a.any()
