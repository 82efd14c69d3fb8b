"""PARLOOP_DISABLE_JIT=1."""

import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import parloop
import parloop.numba
from parloop import prange


@pytest.fixture(autouse=True)
def _disable(monkeypatch):
    monkeypatch.setenv("PARLOOP_DISABLE_JIT", "1")


def total(a, scale=1.0):
    """Adds up."""
    result = 0.0
    for i in prange(a.size):
        result += a[i] * scale
    return result


@pytest.mark.parametrize("package", [parloop, parloop.numba])
def test_the_plain_function_runs(package):
    function = package.njit(parallel=True)(lambda self: {"frame": sys._getframe().f_code, "self": self})
    assert function(self=3) == {"frame": function.py_func.__code__, "self": 3}


@pytest.mark.parametrize("package", [parloop, parloop.numba])
def test_every_public_member_works(package, capsys):
    function, a = package.njit(parallel=True, target="cpu")(total), np.ones(3)
    assert function.py_func is total and function.__doc__ == "Adds up." and function.targetoptions["parallel"]
    assert inspect.signature(function) == inspect.signature(total)
    assert function.last_run is None and function.signatures == []
    assert function(a, scale=2) == 6
    report = function.last_run
    assert "PARLOOP_DISABLE_JIT" in report.loops[0].reason and report.temporaries == report.bytes_to_device == 0
    assert "result += a[i] * scale" in str(report) and "result += a[i] * scale" in report._repr_html_()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: function.last_run).result() is None
    assert len(function.explain(a).loops) == 1 and "func" in function.inspect("ir", a)
    function.parallel_diagnostics()
    assert "total: 1 loop" in capsys.readouterr().out
    function.recompile()
    assert function.signatures == []


def test_a_profile_has_the_outermost_calls():
    helper = parloop.njit(total)
    function = parloop.njit(lambda a: helper(a) + helper(a))
    with parloop.profile() as times:
        function(np.ones(3))
        function(np.ones(3))
    (row,) = times.functions
    assert row.calls == 2 and 0 < row.seconds <= times.seconds and "<lambda>" in str(times)


def test_the_receiver_of_a_pickle_decides(monkeypatch):
    sent = pickle.dumps(parloop.njit(lambda x: x + 1.25))
    monkeypatch.delenv("PARLOOP_DISABLE_JIT")
    received = pickle.loads(sent)
    assert received(1) == 2.25 and received.signatures == [("int",)]


def test_a_ufunc_can_call_a_plain_function():
    helper = parloop.njit(lambda x: x + 1)
    assert parloop.vectorize(lambda x: helper(x))(np.arange(2)).tolist() == [1, 2]


def test_arrays_stay_on_the_host():
    assert type(parloop.to_device(np.ones(2))) is np.ndarray
