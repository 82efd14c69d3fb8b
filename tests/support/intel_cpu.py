"""Runs Python with Intel's OpenCL runtime for CPUs as its device. That runtime comes from the `test` group of packages.

python tests/support/intel_cpu.py tests/fuzz/run.py --target opencl
python tests/support/intel_cpu.py -m pytest -m gpu
"""

import importlib.metadata
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from support import libraries


def folder():
    """Where the runtime and its loader are, or None."""
    try:
        files = importlib.metadata.files("intel-opencl-rt")
    except importlib.metadata.PackageNotFoundError:
        return None
    return next(Path(file.locate()).resolve().parent for file in files if file.name == "libintelocl.so")


def environment():
    """The variables that give a new process this device, and no other of OpenCL's."""
    return {
        "LD_LIBRARY_PATH": str(folder()),
        "OCL_ICD_FILENAMES": str(folder() / "libintelocl.so"),
        "OCL_ICD_VENDORS": str(libraries.HERE),  # which lists no drivers
        "PARLOOP_DEVICE": "opencl",
    }


def altered(**changes):
    """The same through opencl/loader.c, which lists what the changes may be."""
    libraries.need_header("CL/cl_ext.h")
    loader = libraries.build(
        "opencl/libOpenCL.so.1", ["opencl/loader.c"], "-Wl,-soname,libOpenCL.so.1,-Bsymbolic", "-ldl"
    )
    paths = {"LD_LIBRARY_PATH": f"{loader.parent}:{folder()}", "STAND_IN_LOADER": str(folder() / "libOpenCL.so.1")}
    return environment() | paths | {f"STAND_IN_{name.upper()}": value for name, value in changes.items()}


if __name__ == "__main__":
    if len(sys.argv) < 2 or not folder():
        sys.exit(__doc__)
    os.execve(sys.executable, [sys.executable, *sys.argv[1:]], os.environ | environment())
