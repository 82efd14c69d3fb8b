"""Environment variables, the processor and the command line."""

import math
import os
import platform
import re
from pathlib import Path

import numpy as np
import pytest

import parloop
from parloop._runtime import settings
from processes import ROOT, run_python

IMPORT = "try:\n    import parloop\nexcept ValueError as error:\n    print(error)"


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("TARGET", "tpu", "auto, cpu, gpu, cuda, hip, opencl"),
        ("DEVICE", "cuda:one", "cuda, hip, opencl"),
        ("THREADING_LAYER", "workqueue", "omp, tbb"),
        ("CACHE", "no", "0, 1"),
        ("DISABLE_JIT", "true", "0, 1"),
        ("NUM_THREADS", "0", "from 1 to 1024"),
        ("NUM_THREADS", "²", "from 1 to 1024"),
        ("MIN_WORK", "-1", "from 0 to"),
        ("CPU", "skylake", "one of native"),
    ],
)
def test_a_bad_value_lists_the_good_ones(python, name, value, advice):
    message = python(IMPORT, **{f"PARLOOP_{name}": value})
    assert f"PARLOOP_{name} is {value!r}" in message and advice in message


def test_target_variable_yields_to_the_decorator(monkeypatch):
    monkeypatch.setenv("PARLOOP_TARGET", "cpu")
    reasons = [
        parloop.njit(parallel=True, **options)(lambda a: a + 1).explain(np.ones(3)).loops[0].reason
        for options in ({}, {"target": "auto"})
    ]
    assert reasons[0] == 'target="cpu"' != reasons[1]


def test_small_loops_stay_on_the_calling_thread(python):
    script = """
        import numpy as np
        from parloop import njit

        function = njit(parallel=True, target="cpu")(lambda a: np.sin(a))
        for size in (10, 1_000_000):
            function(np.ones(size))
            print("3 threads" in function.last_run.loops[0].notes)
    """
    assert python(script, PARLOOP_MIN_WORK=None, PARLOOP_NUM_THREADS=3).split() == ["False", "True"]


def test_default_thread_count_respects_affinity(python):
    script = f"import os\nos.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])\n"
    assert python(script + "import parloop\nprint(parloop.get_num_threads())", PARLOOP_NUM_THREADS=None) == "1\n"


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({}, math.inf),
        ({"cpu.max": "max 100000"}, math.inf),
        ({"cpu.max": "150000 100000"}, 1.5),
        ({"a/cpu.max": "200000 100000", "a/b/cpu.max": "800000 100000", "c/cpu.max": "1000 100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_cgroup_quota(tmp_path, files, quota):
    for name, text in (files | {"membership": "1:cpu:/x\n0::/a/b"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert settings.cpu_quota(str(tmp_path), str(tmp_path / "membership")) == quota


@pytest.mark.parametrize(("quota", "threads"), [(0.2, 1), (2.5, 3), (math.inf, 64)])
def test_default_thread_count_respects_the_quota(monkeypatch, quota, threads):
    monkeypatch.setattr(settings, "cpu_quota", lambda: quota)
    monkeypatch.setattr(parloop._engine, "processors", lambda: 64)
    assert settings._cores() == threads


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
@pytest.mark.parametrize(("processor", "registers"), [("x86-64", "xmm"), ("x86-64-v3", "xmm ymm")])
def test_workloads_on_older_processors(python, processor, registers):
    if "ymm" in registers and "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX2")
    script = f"""
        import re, sys
        sys.path.insert(0, {str(ROOT / "tests")!r})
        import workloads

        for name in workloads.NAMES:
            workloads.check(name, workloads.compiled(name, target="cpu"))
        code = workloads.compiled("mandelbrot").inspect("asm", *workloads.arguments("mandelbrot"))
        print(*sorted(set(re.findall("[xyz]mm", code))))
    """
    assert python(script, PARLOOP_CPU=processor).strip() == registers


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
@pytest.mark.parametrize(
    ("level", "flag", "bits"),
    [("x86-64", "sse2", 128), ("x86-64-v2", "sse4_2", 128), ("x86-64-v3", "avx2", 256), ("x86-64-v4", "avx512vl", 512)],
)
def test_a_level_is_used_only_if_the_processor_has_it(python, level, flag, bits):
    if flag not in Path("/proc/cpuinfo").read_text().split():
        assert f"PARLOOP_CPU is {level!r}; it must be one of native, x86-64" in python(IMPORT, PARLOOP_CPU=level)
        return
    script = """
        import numpy as np
        import parloop

        a = np.arange(1000.0)
        assert np.allclose(parloop.njit(lambda a: np.sin(a) + np.floor(a / 3))(a), np.sin(a) + a // 3)
        print(parloop._engine.host_description())
    """
    assert f", {level}, {bits}-bit vectors" in python(script, PARLOOP_CPU=level)


def test_info_says_what_is_missing_and_why(tmp_path):
    text = run_python(
        "-m", "parloop", "info", CUDA_VISIBLE_DEVICES=-1, CUDA_HOME=tmp_path, PARLOOP_NUM_THREADS=3, PARLOOP_CACHE=0
    )
    for row in (
        f"parloop +{re.escape(parloop.__version__)}",
        "threads +3 ",
        "cuda +none: .*(driver|CUDA_VISIBLE_DEVICES)",
        "hip",
        "opencl",
        "cache +off",
    ):
        assert re.search(f"(?m)^{row}", text), text
