"""What the device tests share."""

import functools
import shutil
import sys
from pathlib import Path

import pytest

import oracle
from parloop import njit

cuda = njit(parallel=True, target="cuda")
ON_GPU = [pytest.mark.gpu, pytest.mark.filterwarnings("error::parloop.FallbackWarning")]


def targets(function):
    return [loop.target for loop in function.last_run.loops]


def check(function, *arguments, **options):
    """The oracle's check, and that every loop ran on the GPU."""
    compiled = oracle.check(function, *arguments, target="cuda", **options)
    assert set(targets(compiled)) == {"cuda"}, compiled.last_run
    return compiled


@functools.cache
def ptxas():
    wheels = (Path(entry, "nvidia", "cu13", "bin", "ptxas") for entry in sys.path)
    return next((path for path in wheels if path.exists()), shutil.which("ptxas"))
