"""Reads and checks the PARLOOP_* environment variables, and OpenMP's, and configures the engine."""

import math
import os
import re
import sys
from collections.abc import Sequence
from types import ModuleType

from .. import _engine
from . import codes

# In the order of pl_target.
DEVICE_TARGETS = ("gpu", *codes.VENDORS)
TARGETS = ("auto", "cpu", *DEVICE_TARGETS)
MAX_THREADS = 1024
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def _choice(name: str, allowed: Sequence[str], default: str) -> str:
    value = os.environ.get(f"PARLOOP_{name}") or default
    if value not in allowed:
        raise ValueError(f"PARLOOP_{name} is {value!r}; it must be one of {', '.join(allowed)}")
    return value


def _number(name: str, lowest: int, highest: int) -> int | None:
    value = os.environ.get(f"PARLOOP_{name}")
    if not value:
        return None
    if not (value.isascii() and value.isdigit() and lowest <= int(value) <= highest):
        raise ValueError(f"PARLOOP_{name} is {value!r}; it must be a whole number from {lowest} to {highest}")
    return int(value)


def default_target() -> str:
    return _choice("TARGET", TARGETS, "auto")


def parse_device(name: str, subject: str) -> tuple[int, int]:
    """The vendor and ordinal in a name such as "cuda:1". The ordinal is -1 if the name has none."""
    vendor, colon, number = name.partition(":")
    if vendor not in codes.VENDORS or (colon and not (number.isascii() and number.isdigit() and len(number) < 4)):
        vendors = ", ".join(codes.VENDORS)
        raise ValueError(f"{subject} is {name!r}; it must be one of {vendors}, alone or as in 'cuda:1'")
    return codes.VENDORS.index(vendor), int(number) if colon else -1


def _preferred_device() -> tuple[int, int]:
    name = os.environ.get("PARLOOP_DEVICE")
    return parse_device(name, "PARLOOP_DEVICE") if name else (-1, -1)


def jit_is_disabled() -> bool:
    return _choice("DISABLE_JIT", ("0", "1"), "0") == "1"


def _names_code() -> bool:
    """Whether perf is told the names of compiled functions. By default it is if Python tells it of its own."""
    pythons = "perf" in sys._xoptions or os.environ.get("PYTHONPERFSUPPORT", "0") not in ("", "0")
    return _choice("PERF", ("0", "1"), str(int(pythons))) == "1"


def _cpu_level() -> str | None:
    """The x86-64 level to compile for, or None for this machine's own processor. Only levels that it can run pass."""
    if not os.environ.get("PARLOOP_CPU"):
        return None
    level = _choice("CPU", ["native", *_engine.cpu_levels()], "native")
    return None if level == "native" else level


def _words(path: str) -> list[str]:
    try:
        with open(path) as file:
            return file.read().split()
    except OSError:
        return []


def _quota(words: list[str]) -> float:
    return int(words[0]) / int(words[1]) if len(words) == 2 and words[0].isdigit() else math.inf


def cpu_quota(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> float:
    """The CPU limit, in cores, that this process's cgroup and its ancestors set. Infinite if there is none."""
    quota = _quota(_words(f"{root}/cpu/cpu.cfs_quota_us") + _words(f"{root}/cpu/cpu.cfs_period_us"))
    group = next((line[3:] for line in _words(membership) if line.startswith("0::/")), "/").rstrip("/")
    while True:
        quota = min(quota, _quota(_words(f"{root}{group}/cpu.max")))
        if not group:
            return quota
        group = group.rpartition("/")[0]


def _cores() -> int:
    return max(1, math.ceil(min(_engine.processors(), cpu_quota(), MAX_THREADS)))


def _openmp_count(name: str) -> int | None:
    """The first number of one of OpenMP's variables. OpenMP itself warns of a bad value, and ignores it."""
    found = re.fullmatch(r"\s*\+?0*([1-9][0-9]{0,8})\s*(,.*)?", os.environ.get(f"OMP_{name}", ""))
    return int(found[1]) if found else None


def _openmp_stack_bytes() -> int:
    value = os.environ.get("OMP_STACKSIZE") or os.environ.get("GOMP_STACKSIZE", "")
    found = re.fullmatch(r"\s*([0-9]{1,18})\s*([bkmg]?)\s*", value.lower())
    return min(int(found[1]) << 10 * "bkmg".index(found[2] or "k"), sys.maxsize) if found else 0


def _thread_settings() -> tuple[int, int, int, int, str | None]:
    """The members of pl_thread_settings. OMP_NUM_THREADS is only a default: `set_num_threads` can go above it."""
    own, openmp = _number("NUM_THREADS", 1, MAX_THREADS), _openmp_count("NUM_THREADS")
    cores = own or _cores()
    usual = own or min(openmp or cores, _openmp_count("THREAD_LIMIT") or MAX_THREADS, MAX_THREADS)
    wants_tbb = _choice("THREADING_LAYER", ("omp", "tbb"), "omp") == "tbb"
    tbb = os.path.join(_PACKAGE, "libparloop_tbb.so") if wants_tbb else None
    return max(cores, usual), usual, openmp or _engine.processors(), _openmp_stack_bytes(), tbb


def cache_folder() -> str | None:
    if _choice("CACHE", ("0", "1"), "1") == "0":
        return None
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.environ.get("PARLOOP_CACHE_DIR") or os.path.join(home, "parloop")
    return None if folder.startswith("~") else os.path.abspath(folder)


def _cuda_folders() -> list[str]:
    """The folders to search for libNVVM, cuBLAS and cuSOLVER. If CUDA_HOME is set, no other is tried."""
    if named := os.environ.get("CUDA_HOME"):
        return [named]
    packages = ("cu13", "cuda_nvcc", "cublas", "cusolver")  # the last three are CUDA 12's
    wheels = [f"{entry}/nvidia/{package}" for package in packages for entry in sys.path if entry]
    return [*wheels, os.environ.get("CONDA_PREFIX") or sys.prefix, "/usr/local/cuda", "/usr/local/cuda-12", "/opt/cuda"]


def apply(hooks: ModuleType) -> None:
    """Configures the engine, once at import. The first two calls only check their variables, to fail early."""
    default_target()
    jit_is_disabled()
    min_work = _number("MIN_WORK", 0, 10**18)
    failure = _engine.configure(
        hooks,
        _thread_settings(),
        -1 if min_work is None else min_work,
        _cpu_level(),
        cache_folder(),
        f"{_engine.version} {os.confstr('CS_GNU_LIBC_VERSION')}",
        "\n".join([*_cuda_folders(), os.environ.get("ROCM_PATH") or "/opt/rocm"]),
        _preferred_device(),
        _names_code(),
    )
    if failure:
        raise ImportError(
            f"PARLOOP_THREADING_LAYER is 'tbb', but TBB could not be loaded ({failure}). "
            "Install it (libtbb12 on Debian and Ubuntu; libtbb-dev to build parloop), or use 'omp'."
        )
