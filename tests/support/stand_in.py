"""Runs Python with a stand-in for an NVIDIA GPU, which executes the GPU's kernels on the host.

    python tests/support/stand_in.py tests/fuzz/run.py --target cuda
    python tests/support/stand_in.py -m pytest tests/device/test_kernels.py

cuda/stand_in.h tells how it works, and cuda/driver.c lists the variables that describe the device.
"""

import functools
import os
import shutil
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from parloop import _engine
from parloop._runtime import codes
from support import libraries

LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"


def _llc():
    found = shutil.which("llc-22") or shutil.which("llc")
    if not found:
        raise RuntimeError("the stand-in GPU needs LLVM's llc; on Debian or Ubuntu it is in llvm-22")
    return found


def _real_toolkit():
    """The paths of the real libNVVM and its libdevice, or None."""
    description = _engine.architecture_compiler((codes.CUDA, "sm_90"))[0]
    if not description:
        return None
    library = Path(description.rpartition(" (")[0])
    return library, next(path for folder in library.parents if (path := folder / LIBDEVICE).exists())


def _provide_libdevice(folder, content):
    (folder / LIBDEVICE).parent.mkdir(parents=True, exist_ok=True)
    partial = folder / f"libdevice.{os.getpid()}"
    partial.write_bytes(content)
    partial.replace(folder / LIBDEVICE)


@functools.cache
def environment(real_folder=None):
    """The variables that make a new process use the stand-in. None means that a variable must be unset.

    The real libNVVM that checks each kernel is the one in `real_folder`, or else the one that this process would use.
    """
    if "STAND_IN_LLC" in os.environ:  # this process uses it already
        return {}
    driver = libraries.build(
        "libcuda.so.1", ["cuda/driver.c", "cuda/threads.c"], "-Wl,-soname,libcuda.so.1", "-ldl", "-lm"
    )
    name = real_folder.name if real_folder else "usual"
    toolkit = libraries.build(f"{name}/lib/libnvvm.so.4", ["cuda/nvvm.c"], "-ldl").parents[1]
    libraries.build(f"{name}/lib/libcublas.so.13", ["cuda/cublas.c"])
    libraries.build(f"{name}/lib/libcusolver.so.12", ["cuda/cusolver.c"], "-lm")
    real = (real_folder / "nvvm/lib64/libnvvm.so", real_folder / LIBDEVICE) if real_folder else _real_toolkit()
    _provide_libdevice(toolkit, real[1].read_bytes() if real else b"unused")
    return {
        "LD_LIBRARY_PATH": ":".join(filter(None, [str(driver.parent), os.environ.get("LD_LIBRARY_PATH")])),
        "CUDA_HOME": str(toolkit),
        "CUDA_VISIBLE_DEVICES": None,
        "PARLOOP_DEVICE": None,
        "STAND_IN_LLC": _llc(),
        "STAND_IN_REAL_NVVM": real and str(real[0]),
    }


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    variables = {name: value for name, value in (os.environ | environment()).items() if value is not None}
    os.execve(sys.executable, [sys.executable, *sys.argv[1:]], variables)
