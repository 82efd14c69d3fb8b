"""Large matrix products stay on the GPU."""

import numpy as np
import pytest

from offload import ONLY_CUDA
from oracle import assert_same
from parloop import njit, to_device

pytestmark = [pytest.mark.gpu, ONLY_CUDA]
LAYOUTS = {
    "plain": lambda a, b: (a[0], b[0]),
    "transposed": lambda a, b: (b[0].T, a[0].T),
    "cropped": lambda a, b: (a[1, 1:, 2:], b[2, 2:, :-3]),
    "batched": lambda a, b: (a, b),
    "broadcast": lambda a, b: (a[:1], b),
}


@njit(parallel=True, target="cuda")
def scaled_product(a, b):
    return (a @ b) * 2


def operands(dtype):
    rng = np.random.default_rng(0)
    parts = [rng.random(shape) + 1j * rng.random(shape) for shape in ((3, 70, 50), (3, 50, 60))]
    return [(x if np.dtype(dtype).kind == "c" else x.real).astype(dtype) for x in parts]


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_resident_product_moves_nothing(dtype, layout):
    a, b = operands(dtype)
    got = scaled_product(*LAYOUTS[layout](to_device(a), to_device(b)))
    assert_same(np.asarray(got), scaled_product.py_func(*LAYOUTS[layout](a, b)))
    assert (scaled_product.last_run.bytes_to_device, scaled_product.last_run.bytes_to_host) == (0, 0)
