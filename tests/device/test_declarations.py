"""The drivers declare what they use of each vendor's interface themselves. Here that meets the vendor's headers."""

import os
import subprocess

import pytest

from processes import ROOT
from support import libraries


@pytest.mark.parametrize(("vendor", "header"), [("HIP", "hip/hip_runtime_api.h"), ("OPENCL", "CL/cl_ext.h")])
def test_our_declarations_agree_with_the_headers(vendor, header, tmp_path):
    libraries.need_header(header)
    source, program = libraries.HERE / "declarations.cpp", tmp_path / "check"
    command = [os.environ.get("CXX", "c++"), "-std=c++17", f"-DCHECK_{vendor}", f"-I{ROOT}", source, "-o", program]
    subprocess.run(command, check=True)
    assert subprocess.run([program]).returncode == 0, "this many constants differ"
