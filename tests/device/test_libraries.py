"""Arrays of CuPy, PyTorch and JAX are used where they are."""

import os

import numpy as np
import pytest

from offload import ON_GPU, ONLY_CUDA, assert_falls_back, offloaded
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


@pytest.mark.parametrize("form", ["plain", "subclass", "wrapped before", "wrapped after"])
def test_work_on_a_torch_stream_is_waited_for(form):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        for delay in (1, 100_000_000):  # the first round compiles and loads everything
            tensor = torch.zeros(1000, device="cuda")
            given = tensor.as_subclass(type("Mine", (torch.Tensor,), {})) if form == "subclass" else tensor
            given = to_device(given) if form == "wrapped before" else given
            torch.cuda._sleep(delay)
            tensor += 1
            assert total(to_device(given) if form == "wrapped after" else given) == 1000


def test_lent_memory_is_not_reused_while_torch_still_reads_it():
    torch = pytest.importorskip("torch")
    filled, ones = offloaded(lambda a, value: a * value), to_device(np.ones(100_000))
    for delay in (1, 100_000_000):
        with torch.cuda.stream(torch.cuda.Stream()):
            tensor = torch.from_dlpack(filled(ones, 1.0))
            kept = torch.empty_like(tensor)
            torch.cuda._sleep(delay)
            kept.copy_(tensor)
            del tensor
        filled(ones, 2.0)
        torch.cuda.synchronize()
        assert kept.max().item() == 1


def test_a_tensor_whose_values_are_pending_is_refused():
    torch = pytest.importorskip("torch")
    z = torch.tensor([1 + 2j, 3 - 4j], device="cuda")
    for lazy in (z.conj(), z.conj().imag):
        with pytest.raises(TypeError, match="resolve_conj"):
            total(lazy)
    assert total(z.conj().resolve_conj()) == 4 + 2j


def test_a_fork_after_torch_started_the_driver(python):
    pytest.importorskip("torch")
    prepare = 'import torch; torch.ones(1, device="cuda"); os.fork() and os._exit(os.wait()[1] != 0)'
    assert_falls_back(python, "does not survive a fork", prepare)


def test_jax_arrays_are_read_only():
    jnp = pytest.importorskip("jax.numpy")
    array = jnp.asarray(HOST) + 1
    assert total(array) == (HOST + 1).sum()
    assert_nothing_moved(total)
    with pytest.raises(ValueError, match="read-only"):
        double(array)
    np.testing.assert_array_equal(jnp.from_dlpack(to_device(HOST)), HOST)
