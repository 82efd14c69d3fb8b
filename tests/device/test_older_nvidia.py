"""GPUs and drivers that need CUDA 12's libNVVM, on the stand-in."""

import re
from pathlib import Path

import pytest

from offload import ONLY_CUDA, toolkit
from processes import ROOT, run_python
from support import stand_in


@pytest.fixture(scope="module")
def toolkits():
    """The folder of each release's real libNVVM."""
    found = {release: toolkit(release) for release in (12, 13)}
    if not all(found.values()):
        pytest.skip("needs the libNVVMs of CUDA 12 and 13, from pip")
    return found


def compiler_row(architecture, version, folder=None):
    variables = stand_in.environment() | {"CUDA_HOME": folder}
    text = run_python(
        "-m", "parloop", "info", STAND_IN_ARCHITECTURE=architecture, STAND_IN_VERSION=version, **variables
    )
    return re.search(rf"(?m)^cuda:0 +Stand-in, sm_{architecture}, .*\n +compiler: (.*)", text)[1]


@pytest.mark.parametrize(("architecture", "version", "release"), [(90, 13000, 13), (90, 12040, 12), (50, 13000, 12)])
def test_the_compiler_suits_the_card_and_the_driver(toolkits, architecture, version, release):
    assert compiler_row(architecture, version).startswith(f"{toolkits[release]}/")


@pytest.mark.parametrize(("architecture", "version"), [(61, 13000), (90, 12040)])
def test_info_says_what_to_install(toolkits, architecture, version):
    row = compiler_row(architecture, version, toolkits[13])
    assert f"sm_{architecture}" in row and "pip install 'parloop[cuda12]'" in row


def test_kernels_run_on_sm_50_under_an_early_cuda_12_driver(toolkits):
    """Its float64 additions swap, and the PTX has to claim an older version."""
    chosen = "scatter_add and (float64 or complex128) or reductions_of_every_length"
    arguments = ("-q", "-p", "no:cacheprovider", Path(__file__).with_name("test_kernels.py"), "-k", chosen)
    variables = {"STAND_IN_ARCHITECTURE": 50, "STAND_IN_VERSION": 12020, "STAND_IN_PTX": 82}
    assert "3 passed" in run_python(
        "-m", "pytest", *arguments, cwd=ROOT, **variables, **stand_in.environment(toolkits[12])
    )


def test_workloads_assemble(toolkits):
    arguments = ("-q", "-p", "no:cacheprovider", Path(__file__).with_name("test_ptx.py"))
    output = run_python("-m", "pytest", *arguments, cwd=ROOT, CUDA_HOME=toolkits[12], TEST_ARCHITECTURES="sm_50 sm_60")
    assert " passed" in output and "skipped" not in output, output


@pytest.mark.gpu
@ONLY_CUDA
def test_a_real_gpu_runs_the_code_of_cuda_12(toolkits):
    arguments = ("-q", "-p", "no:cacheprovider", Path(__file__).with_name("test_kernels.py"))
    output = run_python("-m", "pytest", *arguments, cwd=ROOT, CUDA_HOME=toolkits[12])
    assert " passed" in output and "skipped" not in output, output
