"""Kernels, residency and failures on a real OpenCL device: Intel's runtime for CPUs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from offload import assert_falls_back
from parloop import njit
from processes import ROOT, run_python
from support import intel_cpu

HERE = Path(__file__).parent
pytestmark = pytest.mark.skipif(not intel_cpu.folder(), reason="needs intel-opencl-rt")
FUNCTIONS = re.findall(r"X\([^,]+, (cl\w+)", (ROOT / "device" / "opencl" / "api.h").read_text())


def assert_valid(folder):
    modules = list(folder.glob("*.spv"))
    assert modules
    if not shutil.which("spirv-val"):
        pytest.skip("the modules ran, but checking them needs spirv-val")
    for module in modules:
        subprocess.run(["spirv-val", "--target-env", "spv1.2", module], check=True)


def run_tests(*arguments, **variables):
    output = run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments, cwd=ROOT, **variables)
    assert " passed" in output and "needs a real GPU" not in output, output
    return output


@pytest.mark.parametrize(
    "paths",
    [
        ["device/test_kernels.py"],
        ["device/test_residency.py", "device/test_device_array.py", "library/test_random.py"],
        pytest.param(["device/test_groups.py"], marks=pytest.mark.slow),
        pytest.param(["device/test_host_loops.py", "device/test_routines.py"], marks=pytest.mark.slow),
        pytest.param(["ufuncs/test_properties.py"], marks=pytest.mark.slow),
    ],
    ids=["kernels", "memory", "groups", "routines", "ufuncs"],
)
def test_gpu_tests_pass(paths, tmp_path):
    run_tests("-m", "gpu", *(HERE.parent / path for path in paths), **intel_cpu.altered(folder=tmp_path))
    assert_valid(tmp_path)


def test_cases_pass(tmp_path):
    run_tests(HERE.parent / "language" / "test_cases.py", PARLOOP_TARGET="opencl", **intel_cpu.altered(folder=tmp_path))
    assert_valid(tmp_path)


@pytest.mark.slow
def test_generated_programs_agree(tmp_path):
    arguments = ("--target", "opencl", "--programs", 200)
    run_python(HERE.parent / "fuzz" / "run.py", *arguments, **intel_cpu.altered(folder=tmp_path))
    assert_valid(tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ocloc"), reason="needs ocloc, from intel-opencl-icd")
def test_workloads_compile_for_a_real_gpu(tmp_path):
    assert not run_python(
        HERE / "run_programs.py", "workloads", PARLOOP_TARGET="opencl", **intel_cpu.altered(folder=tmp_path)
    )
    assert_valid(tmp_path)
    for module in tmp_path.glob("*.spv"):
        options = ["-spirv_input", "-device", "pvc", "-options", "-cl-fp32-correctly-rounded-divide-sqrt"]
        subprocess.run(["ocloc", "compile", "-q", "-file", module, *options], cwd=tmp_path, check=True)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_sub_devices():
    assert "skipped" not in run_tests(HERE / "several_devices.py", **intel_cpu.altered(split=1))


def test_inspect_needs_no_device():
    function = njit(parallel=True)(lambda a: (a * a).max())
    single, double = (function.inspect("spirv", np.ones(9, dtype)) for dtype in ("f4", "f8"))
    assert "OpEntryPoint Kernel" in single and "Float64" not in single and "Float64" in double


def test_no_loader(python, tmp_path):
    (tmp_path / "libOpenCL.so.1").touch()  # hides a real one
    assert_falls_back(python, "no OpenCL loader", target="opencl", LD_LIBRARY_PATH=tmp_path)


def test_old_loader(python, tmp_path):
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libOpenCL.so.1"]
    subprocess.run(command, input=b"int clGetPlatformIDs(void) { return 0; }", check=True)
    assert_falls_back(python, "too old", target="opencl", LD_LIBRARY_PATH=tmp_path)


def test_no_driver(python):
    assert_falls_back(
        python, "found no device", target="opencl", **intel_cpu.environment() | {"OCL_ICD_FILENAMES": None}
    )


def test_a_device_without_an_extension_that_all_kernels_need(python):
    extension = "cl_intel_unified_shared_memory"
    assert_falls_back(python, f"lacks {extension}", target="opencl", **intel_cpu.altered(hide=extension))


def test_a_device_without_float64_runs_the_other_loops(python):
    script = """
        import warnings
        import numpy as np
        import parloop

        warnings.simplefilter("ignore")
        function = parloop.njit(parallel=True, target="opencl")(lambda a: (a * 500).max())
        for dtype in ("f4", "f8"):
            print(function(np.ones(1000, dtype)), function.last_run.loops[0].target, function.last_run.loops[0].reason)
    """
    assert python(script, **intel_cpu.altered(hide="cl_khr_fp64")).splitlines() == [
        '500.0 opencl target="opencl"',
        "500.0 cpu fell back to the CPU: it needs float64, which the device lacks (cl_khr_fp64)",
    ]


def test_info_checks_a_device_that_has_only_the_essentials():
    text = run_python("-m", "parloop", "info", "--check", **intel_cpu.altered(hide="cl_khr_fp64"))
    rows = "".join(f" +{name}: ok\n" for name in ("arithmetic", "atomics", "shuffles", "barriers", "errors"))
    assert re.search(rf"(?m)^opencl:0 .*spirv64.*\n +compiler: LLVM .*\n{rows} +float64: left out", text), text


# The estimate of this loop's work is so large that "auto" goes to a GPU at once, and the loop ends at once.
AUTOMATIC = """
    import numpy as np
    import parloop

    @parloop.njit(parallel=True{options})
    def first_above(a, n):
        out = np.zeros_like(a)
        for i in parloop.prange(a.size):
            for k in range(n):
                if k > a[i]:
                    out[i] = k
                    break
        return out

    parloop.devices()  # the system has no device node for it, so it would not be looked for
    assert (first_above(np.arange(1000), 10**12) == np.arange(1, 1001)).all()
    print(first_above.last_run.loops[-1].target, first_above.last_run.loops[-1].reason)
"""
ONLY_OPENCL = {"CUDA_VISIBLE_DEVICES": -1, "HIP_VISIBLE_DEVICES": -1, "PARLOOP_DEVICE": None}


def test_a_cpu_is_used_only_by_name(python):
    variables = intel_cpu.environment() | ONLY_OPENCL
    assert (
        python(AUTOMATIC.format(options=""), **variables | {"PARLOOP_DEVICE": "opencl:0"})
        == "cpu there is no usable GPU\n"
    )
    assert "opencl: its device is a CPU" in python(AUTOMATIC.format(options=', target="gpu"'), **variables)


def test_auto_refuses_a_gpu_that_fails_its_self_test(python):
    output = python(AUTOMATIC.format(options=""), **intel_cpu.altered(gpu=1, idle=1) | ONLY_OPENCL)
    assert output.startswith("cpu fell back to the CPU: opencl:0 failed its self-test")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_auto_goes_on_to_a_gpu_that_passes(python):
    output = python(AUTOMATIC.format(options=""), **intel_cpu.altered(gpu=1, idle=1, split=1) | ONLY_OPENCL)
    assert output.startswith("opencl ")


@pytest.mark.slow
@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_fails_in_turn(python, name):
    script = """
        import warnings
        import numpy as np
        import parloop

        @parloop.njit(parallel=True, target="opencl")
        def steps(a, where):
            a += 1
            return a[where].sum()

        a = np.arange(1000.0)
        try:
            with warnings.catch_warnings(action="ignore"):
                assert steps(a, np.arange(1000)) == 500500 and a[-1] == 1000
            print("right")
        except RuntimeError as error:
            print(error)
        print(parloop._engine.live_counts())
    """
    outcome, live = python(script, **intel_cpu.altered(fail=name)).splitlines()
    assert live == "(0, 0, 0)" and (outcome == "right" or name in outcome), outcome
