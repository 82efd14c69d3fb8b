"""Arrays that stay on the device between calls."""

import gc
import pickle
import types

import numpy as np
import pytest

import parloop
from offload import ON_GPU, ONLY_CUDA, TARGET, offloaded, targets
from oracle import assert_same
from parloop import DeviceArray, _engine, njit, to_device

pytestmark = ON_GPU
HOST = np.arange(120.0).reshape(4, 5, 6)


@offloaded
def double(a):
    a *= 2


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "complex128", ">f8"])
def test_round_trip(dtype):
    for host in (HOST.astype(dtype), HOST.astype(dtype).T[::-2], np.zeros((0, 3), dtype), np.ones((), dtype)):
        device = to_device(host)
        assert (device.shape, device.ndim, device.size, device.nbytes) == (
            host.shape,
            host.ndim,
            host.size,
            host.nbytes,
        )
        assert_same(np.asarray(device), host.astype(host.dtype.newbyteorder("=")), rtol=0)


@pytest.mark.parametrize("index", [1, np.s_[::-1], np.s_[1:3, ::2, -1], np.s_[..., None, 2], np.s_[3:1]], ids=repr)
def test_a_slice_is_a_view(index):
    device, host = to_device(HOST), HOST.copy()
    assert_same(np.asarray(device[index]), host[index])
    double(device[index])
    host[index] *= 2
    assert_same(np.asarray(device), host)


def test_random_views_select_what_numpy_does():
    rng, whole = np.random.default_rng(0), to_device(HOST)
    choices = [None, 0, -1, 2, *(slice(a, b, c) for a in (None, 1, -2, 9) for b in (None, 0, 3) for c in (None, 2, -1))]
    for _ in range(300):
        order = rng.permutation(3)
        items = [choices[k] for k in rng.integers(len(choices), size=rng.integers(4))]
        items.insert(rng.integers(len(items) + 1), ...)
        assert_same(np.asarray(whole.transpose(order)[tuple(items)]), HOST.transpose(order)[tuple(items)])


def test_an_array_knows_its_device():
    device = to_device(HOST).device
    assert device.target == TARGET and device in parloop.devices()
    assert offloaded(lambda a: a + 1)(to_device(HOST, device))[1:].device == device
    assert hasattr(to_device(HOST), "__cuda_array_interface__") == (TARGET == "cuda")


def test_elements_and_bad_indices():
    device = to_device(HOST)
    assert_same(device[1, 2, -1], HOST[1, 2, -1])
    assert_same(np.asarray(device.T), HOST.T)
    for index in (4, (0, 0, 0, 0), [0, 1], True):
        with pytest.raises(IndexError):
            device[index]
    with pytest.raises(ValueError, match="copy"):
        np.asarray(device, copy=False)


@pytest.mark.parametrize("target", [TARGET, "auto"])
def test_arrays_return_on_the_device_and_scalars_on_the_host(target):
    function = njit(parallel=True, target=target)(lambda a: (a + 1, a[1:], a.sum()))
    more, view, total = function(to_device(HOST))
    assert (type(more), type(view)) == (DeviceArray, DeviceArray)
    assert_same((np.asarray(more), np.asarray(view), total), function.py_func(HOST))
    assert set(targets(function)) == {TARGET}
    assert (function.last_run.bytes_to_device, function.last_run.bytes_to_host) == (0, 0)


def test_host_and_device_arguments_mix():
    @offloaded
    def exchange(a, b):
        a += b
        b -= a

    device, host = to_device(HOST), np.ones_like(HOST)
    exchange(device, host)
    assert_same((np.asarray(device), host), (HOST + 1, -HOST))


def test_cpu_code_writes_a_device_array():
    @njit(target="cpu")
    def poke(a):
        a[1, 2, 3] = -a[0, 0, 1]

    device, host = to_device(HOST), HOST.copy()
    poke(device)
    poke.py_func(host)
    assert_same(np.asarray(device), host)


def test_a_view_keeps_the_memory_and_then_frees_it():
    gc.collect()
    before = _engine.live_counts()
    view = to_device(HOST)[2]
    other = to_device(-HOST)
    assert_same(np.asarray(view), HOST[2])
    del view, other
    gc.collect()
    assert _engine.live_counts() == before


def test_pickle():
    pickled = pickle.dumps(to_device(HOST)[::2])
    assert b"parloop._" not in pickled
    copy = pickle.loads(pickled)
    assert type(copy) is DeviceArray
    assert_same(np.asarray(copy), HOST[::2])


def foreign(device, **changes):
    return types.SimpleNamespace(__cuda_array_interface__=device.__cuda_array_interface__ | changes, owner=device)


@ONLY_CUDA
def test_cuda_array_interface_shares_memory():
    device = to_device(HOST)
    double(foreign(device, strides=None))
    assert_same(np.asarray(device), 2 * HOST)


@ONLY_CUDA
def test_cuda_array_interface_is_checked():
    device = to_device(HOST)
    with pytest.raises(ValueError, match="read-only"):
        double(foreign(device, data=(device.__cuda_array_interface__["data"][0], True)))
    with pytest.raises(parloop.UnsupportedError, match="not on the GPU"):
        double(foreign(device, data=(HOST.ctypes.data, False)))
    with pytest.raises(parloop.UnsupportedError, match="float16"):
        double(foreign(device, typestr="<f2"))


def test_dlpack_names_the_device_and_copies_to_the_host():
    device = to_device(HOST)
    assert device.__dlpack_device__()[0] == {"cuda": 2, "hip": 10, "opencl": 4}[TARGET]
    assert_same(np.from_dlpack(device, device="cpu"), HOST)
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(device)


def test_too_large_for_the_device():
    function = offloaded(lambda a, n: np.full(n, a[0, 0, 1]))
    with pytest.raises(MemoryError):
        function(to_device(HOST), 1 << 50)
    assert_same(np.asarray(function(to_device(HOST), 5)), np.ones(5))


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@ONLY_CUDA
def test_an_array_that_has_only_dlpack():
    device, host = to_device(HOST), HOST.copy()
    double(OnlyDlpack(device[1:, ::2]))
    host[1:, ::2] *= 2
    assert_same(np.asarray(device), host)


@ONLY_CUDA
def test_a_reversed_view_is_exported_only_as_a_copy():
    view = to_device(HOST)[::-1]
    with pytest.raises(BufferError, match="copy=True"):
        view.__dlpack__()
    _, _, shape, strides, flags = _engine.dlpack_describe(view.__dlpack__(copy=True, max_version=(1, 0)))
    assert (shape, strides, flags) == (HOST.shape, (30, 6, 1), 2)


def test_a_traceback_holds_no_array_whose_memory_is_gone(python):
    script = f"""
        import traceback
        import numpy as np
        import parloop

        def interrupt(*arguments, **keywords):
            raise KeyboardInterrupt

        decompose = parloop.njit(parallel=True, target="{TARGET}")(lambda a: np.linalg.qr(a + 1)[0])
        np.linalg._linalg._makearray = interrupt
        device = parloop.to_device(np.ones((3000, 3000)))
        for call in (lambda: device[3000], lambda: device.transpose(2, 2), lambda: decompose(device)):
            try:
                call()
            except BaseException as error:
                text = "".join(traceback.TracebackException.from_exception(error, capture_locals=True).format())
                print(type(error).__name__, "DeviceArray(" in text)
    """
    assert python(script).splitlines() == ["IndexError True", "AxisError True", "KeyboardInterrupt True"]
