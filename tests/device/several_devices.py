"""Tests that need two devices of one vendor. The other files run them on stand-ins, and on OpenCL's sub-devices."""

import threading
import types

import numpy as np
import pytest

import parloop
from offload import ON_GPU, TARGET, offloaded, targets
from parloop import to_device

pytestmark = ON_GPU
HOST = np.arange(1000.0)


@pytest.fixture
def two():
    found = [device for device in parloop.devices() if device.target == TARGET]
    if len(found) < 2:
        pytest.skip("needs two devices")
    return found[:2]


@offloaded
def centre(a, b):
    return a + b - a.mean()


def test_they_are_listed_and_named(two):
    assert [str(device) for device in two] == [f"{TARGET}:0", f"{TARGET}:1"]
    assert [to_device(HOST, name).device for name in (TARGET, f"{TARGET}:1", two[1])] == [two[0], two[1], two[1]]


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [(f"{TARGET}:99", ValueError, "no device of that number"), ("tpu", ValueError, "cuda, hip"), (1, TypeError, "int")],
)
def test_a_wrong_name(two, name, error, words):
    with pytest.raises(error, match=words):
        to_device(HOST, name)


def test_a_call_runs_where_its_arguments_are(two):
    for device in (*two, two[0]):
        result = centre(to_device(HOST, device), HOST)
        assert result.device == device and set(targets(centre)) == {TARGET}
        assert centre.last_run.bytes_to_device == HOST.nbytes
        np.testing.assert_array_equal(result, 2 * HOST - 499.5)


def test_arguments_on_two_devices(two):
    a, b = (to_device(HOST, device) for device in two)
    with pytest.raises(ValueError, match=f"two devices, {TARGET}:0 and {TARGET}:1"):
        centre(a, b)
    assert to_device(b) is b and to_device(b, two[1]) is b
    np.testing.assert_array_equal(centre(a, to_device(b[::-1], a.device)), 499.5)


def test_threads_use_different_devices_at_once(two):
    function, results, together = offloaded(lambda a, k: (a * k).sum()), {}, threading.Barrier(4)

    def work(k):
        array = to_device(HOST, two[k % 2])
        together.wait()
        results[k] = {function(array, k) for _ in range(20)}

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {k: {k * HOST.sum()} for k in range(4)}


if TARGET == "cuda":

    def test_another_librarys_array_is_found_by_its_address(two):
        array = to_device(HOST, two[1])
        foreign = types.SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__)
        assert centre(foreign, HOST).device == two[1]
        assert array.__dlpack_device__() == (2, 1)
