"""What the device tests share. They run on the vendor that PARLOOP_DEVICE names, or else on NVIDIA."""

import functools
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import oracle
from parloop import njit

TARGET = os.environ.get("PARLOOP_DEVICE", "").partition(":")[0] or "cuda"
offloaded = njit(parallel=True, target=TARGET)
ONLY_CUDA = pytest.mark.skipif(TARGET != "cuda", reason="only for NVIDIA")
ON_GPU = [pytest.mark.gpu, pytest.mark.filterwarnings("error::parloop.FallbackWarning")]


def targets(function):
    return [loop.target for loop in function.last_run.loops]


def notes(function):
    return [note for loop in function.last_run.loops for note in loop.notes]


def moved(function):
    return function.last_run.bytes_to_device, function.last_run.bytes_to_host


def numbers(*shape):
    return np.random.default_rng(1).random(shape)


def check(function, *arguments, **options):
    """The oracle's check, and that every loop ran on the GPU."""
    compiled = oracle.check(function, *arguments, target=TARGET, **options)
    assert set(targets(compiled)) == {TARGET}, compiled.last_run
    return compiled


def every_function(x, y):
    """Calls each function of ir/math.def that NumPy has."""
    exact = np.fabs(x), np.copysign(x, y), np.floor(x), np.ceil(x), np.trunc(x), np.rint(x), np.sqrt(x)
    binary = np.fmod(x, y), np.power(x, y), np.arctan2(x, y), np.hypot(x, y), np.nextafter(x, y)
    powers = np.cbrt(x), np.exp(x), np.exp2(x), np.expm1(x), np.log(x), np.log2(x), np.log10(x), np.log1p(x)
    circular = np.sin(x), np.cos(x), np.tan(x), np.arcsin(x), np.arccos(x), np.arctan(x)
    hyperbolic = np.sinh(x), np.cosh(x), np.tanh(x), np.arcsinh(x), np.arccosh(x), np.arctanh(x)
    return exact, binary, powers, circular, hyperbolic


def toolkit(release):
    """The folder in which pip has put a CUDA release's libNVVM and ptxas, or None."""
    folders = (Path(entry, "nvidia", "cuda_nvcc" if release == 12 else "cu13") for entry in sys.path)
    return next((folder for folder in folders if (folder / "bin" / "ptxas").exists()), None)


@functools.cache
def ptxas(arch):
    """CUDA 13 has dropped the architectures before sm_75."""
    folder = toolkit(12 if int(arch.removeprefix("sm_")) < 75 else 13)
    return folder / "bin" / "ptxas" if folder else shutil.which("ptxas")


_FALL_BACK = """
    import os, warnings
    import numpy as np
    import parloop

    @parloop.njit(parallel=True, target="{target}")
    def shift(a):
        a += 1
        return a - a.mean()

    {prepare}
    a = np.arange(100_000.0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            assert np.array_equal(shift(a), np.arange(100_000) - 49_999.5)
    assert np.array_equal(a, np.arange(2, 100_002))
    assert [warning.category for warning in caught] == [parloop.FallbackWarning], caught
    assert shift.last_run.loops[-1].target == "cpu"
    print(caught[0].message)
    print(shift.last_run.loops[-1].reason)
"""


def assert_falls_back(python, cause, prepare="", target="cuda", **variables):
    """In a new process, a function gives the right answer on the CPU, with one warning that names the cause."""
    warning, reason = python(_FALL_BACK.format(prepare=prepare, target=target), **variables).splitlines()
    assert cause in warning and cause in reason, warning
