"""The wheel that `make wheel` built, and what importing the package costs."""

import email
import re
import shutil
import subprocess
import tomllib
import zipfile

import pytest

import parloop
from parloop import _engine
from processes import ROOT, run_python


@pytest.fixture
def wheel():
    paths = list(ROOT.glob("build/wheel/parloop-*.whl"))
    if not paths:
        pytest.skip("needs `make wheel`")
    (path,) = paths
    return path


def member(wheel, ending):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(ending))
        return archive.read(name).decode()


def test_wheel_is_small_and_for_every_python(wheel):
    assert "-cp311-abi3-" in wheel.name and wheel.stat().st_size < 35_000_000


def test_wheel_requires_only_numpy(wheel):
    requirements = email.message_from_string(member(wheel, "/METADATA")).get_all("Requires-Dist")
    assert [line for line in requirements if "extra ==" not in line] == ["numpy>=2"]
    assert any(line.startswith("nvidia-cuda-nvcc-cu12") and "cuda12" in line for line in requirements)
    assert any(line.startswith("nvidia-nvvm") and "cuda" in line for line in requirements)


def test_wheel_carries_its_notices(wheel):
    notices = member(wheel, "THIRD_PARTY_NOTICES")
    names = (
        "LLVM Exceptions",
        "zlib",
        "Advanced Micro Devices",
        "Zstandard",
        "NumPy",
        "isl",
        "SLEEF",
        "GMP",
        "libgomp",
    )
    assert [name for name in names if name not in notices] == []
    assert "Redistribution and use" in member(wheel, "/LICENSE")
    assert email.message_from_string(member(wheel, "/METADATA"))["License-Expression"] == "BSD-2-Clause"


def test_wheel_runs_the_example_outside_the_checkout(wheel, tmp_path):
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    assert "1 loop" in run_python("examples/mandelbrot.py", cwd=tmp_path, PYTHONPATH=tmp_path / "site")


def test_versions_agree():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == parloop.__version__


@pytest.mark.skipif(not shutil.which("readelf"), reason="needs binutils")
def test_extension_needs_no_llvm_or_cuda_and_exports_none():
    text = subprocess.check_output(["readelf", "-W", "--dynamic", "--dyn-syms", _engine.__file__], text=True)
    assert "PyInit__engine" in text
    assert not any(
        name in text for name in ("LLVM", "libcuda", "libnvvm", "libamdhip", "libOpenCL", "libtbb", "libpython")
    )


def test_import_loads_nothing_heavy(python):
    modules = python("import sys, parloop\nprint(*sys.modules)").split()
    ours = {f"parloop.{name}" for name in ("_prelude.reductions", "_compiler.report", "_devices.array", "_ufuncs")}
    assert not {"scipy", "numba", "pandas", "dask", *ours} & set(modules)


def test_a_report_pickles_under_its_public_name(python):
    pickled = python("import pickle, parloop\nprint(pickle.dumps(parloop.njit(lambda: 1).explain(), 0))")
    assert r"cparloop\nReport" in pickled and "_compiler" not in pickled


def test_import_loads_no_driver(python):
    assert not re.search(
        "libcuda|libnvvm|libamdhip|libOpenCL", python("import parloop\nprint(open('/proc/self/maps').read())")
    )


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_a_missing_llvm_says_what_to_install(tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path, f"-DLLVM_22_CONFIG={tmp_path}/absent"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and "apt-get install llvm-22-dev" in done.stderr


def test_the_uses_that_type_checkers_accept_also_run():
    assert run_python(ROOT / "tests/typing_checks/uses.py") == ""
