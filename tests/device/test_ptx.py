"""Kernels pass the real libNVVM and ptxas, with no GPU."""

import os
import re
import subprocess

import numpy as np
import pytest

import workloads
from offload import offloaded, ptxas
from parloop import njit, pndindex, prange

pytestmark = pytest.mark.parametrize("arch", os.environ.get("TEST_ARCHITECTURES", "sm_75 sm_90 sm_120").split())


@pytest.fixture
def assemble(arch, tmp_path):
    """Returns a function's PTX, once ptxas has accepted each of its modules."""
    if not ptxas(arch):
        pytest.skip("needs ptxas")

    def run(function, *arguments):
        text = function.inspect("ptx", *arguments, arch=arch)
        modules = re.split(r"(?m)^(?=\.version )", text)[1:]
        assert modules and all(f".target {arch}" in module and ".entry" in module for module in modules)
        assert ".extern .func" not in text
        for module in modules:
            (tmp_path / "kernel.ptx").write_text(module)
            subprocess.run([ptxas(arch), f"-arch={arch}", "-O1", "kernel.ptx"], cwd=tmp_path, check=True)
        return text

    return run


@pytest.mark.parametrize("name", workloads.NAMES)
def test_workload(name, assemble):
    function, arguments = workloads.compiled(name, target="cpu"), workloads.arguments(name)
    text = assemble(function, *arguments)
    assert text.count(".entry") >= len(function.explain(*arguments).loops)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_scatter_is_atomic(dtype, arch, assemble):
    @offloaded
    def scatter(out, b, w):
        for i in prange(b.size):
            out[b[i]] += w[i]

    text = assemble(scatter, np.zeros(4, dtype), np.zeros(9, int), np.ones(9, dtype))
    instruction = r"cas\.b64" if (arch, dtype) == ("sm_50", "float64") else rf"add\.f{dtype[-2:]}"
    assert re.search(rf"\b(atom|red)\.[\w.]*{instruction}", text)


def test_small_helpers_leave_no_call(assemble):
    @njit
    def third(a, b):
        return a + 2 * b

    def second(a, b):
        return third(a, b) * b

    @njit
    def first(a, b):
        return second(a, b) - a

    @offloaded
    def fill(a, b):
        for index in pndindex(a.shape):
            a[index] = first(0, 1)
        for i in prange(b.size):
            b[i] = first(b[i], i)

    text = assemble(fill, np.zeros((3, 4)), np.zeros(5))
    assert text.count(".entry") == 2
    assert not re.search(r"\bcall\b|\.func\b", text)
