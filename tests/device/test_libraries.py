"""Arrays of CuPy, PyTorch and JAX are used where they are."""

import os

import numpy as np
import pytest

from offload import ON_GPU, ONLY_CUDA, offloaded
from parloop import DeviceArray, to_device

pytestmark = [*ON_GPU, ONLY_CUDA]
HOST = np.arange(600, dtype=np.float32).reshape(20, 30)
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@offloaded
def double(a):
    a *= 2


@offloaded
def total(a):
    return a.sum()


def assert_nothing_moved(function):
    assert (function.last_run.bytes_to_device, function.last_run.bytes_to_host) == (0, 0)


def test_cupy_argument():
    cupy = pytest.importorskip("cupy")
    array, host = cupy.asarray(HOST), HOST.copy()
    double(array.T[::-2])
    host.T[::-2] *= 2
    np.testing.assert_array_equal(array.get(), host)
    assert_nothing_moved(double)


@pytest.mark.parametrize("convert", ["asarray", "from_dlpack"])
def test_cupy_shares_a_device_array(convert):
    cupy = pytest.importorskip("cupy")
    device = to_device(HOST)
    shared = getattr(cupy, convert)(device[::2])
    double(device)
    del device
    other = to_device(-HOST)  # would reuse the memory, had it been freed
    np.testing.assert_array_equal(shared.get(), 2 * HOST[::2])


def test_work_on_a_cupy_stream_is_waited_for():
    cupy = pytest.importorskip("cupy")
    total(cupy.zeros(1 << 25))
    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.zeros(1 << 25)
        for _ in range(200):
            array += 1
        assert total(array) == 200 << 25


def test_torch_argument():
    torch = pytest.importorskip("torch")
    tensor, host = torch.tensor(HOST, device="cuda"), HOST.copy()
    double(tensor[:, 1::3])
    host[:, 1::3] *= 2
    np.testing.assert_array_equal(tensor.cpu().numpy(), host)
    assert_nothing_moved(double)


def test_torch_takes_a_result():
    torch = pytest.importorskip("torch")
    result = offloaded(lambda a: a + 1)(torch.tensor(HOST, device="cuda"))
    assert type(result) is DeviceArray
    tensor = torch.from_dlpack(result)
    assert tensor.data_ptr() == result.__cuda_array_interface__["data"][0]
    np.testing.assert_array_equal(tensor.cpu().numpy(), HOST + 1)


def test_work_on_a_torch_stream_is_waited_for():
    torch = pytest.importorskip("torch")
    total(torch.zeros(1 << 25, dtype=torch.float64, device="cuda"))
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.zeros(1 << 25, dtype=torch.float64, device="cuda")
        for _ in range(200):
            tensor += 1
        assert total(tensor) == 200 << 25


def test_jax_arrays_are_read_only():
    jnp = pytest.importorskip("jax.numpy")
    array = jnp.asarray(HOST) + 1
    assert total(array) == (HOST + 1).sum()
    assert_nothing_moved(total)
    with pytest.raises(ValueError, match="read-only"):
        double(array)
    np.testing.assert_array_equal(jnp.from_dlpack(to_device(HOST)), HOST)
