"""Builds the C files of this folder into shared libraries, under build/support."""

import hashlib
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def folder():
    """Where the libraries of the present sources go."""
    sources = [
        *sorted(HERE.rglob("*.[ch]")),
        *sorted(HERE.glob("*.py")),
        ROOT / "base" / "memory.h",
        *sorted(ROOT.glob("device/*/api.h")),
    ]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return ROOT / "build" / "support" / digest.hexdigest()[:16]


def need_header(name):
    """Skips the test unless the system has this header."""
    if not Path("/usr/include", name).exists():
        import pytest

        pytest.skip(f"needs {name}, which `make test` installs")


def build(name, sources, *flags):
    """The path of the library, which is compiled unless it exists. Several processes may ask at once."""
    path = folder() / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{os.getpid()}")
        options = ["-shared", "-fPIC", "-O2", "-g", "-Wall", "-Werror", "-D_GNU_SOURCE", f"-I{ROOT}"]
        command = [os.environ.get("CC", "cc"), *options, *(HERE / source for source in sources), *flags, "-o", partial]
        subprocess.run(command, check=True)
        partial.replace(path)
    return path
