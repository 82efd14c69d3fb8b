"""Child interpreters, for what can only happen once in a process."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def environment(**variables):
    """This process's variables with some changed; None removes one. Three are never inherited."""
    merged = os.environ | {"PARLOOP_TARGET": None, "OMP_NUM_THREADS": None, "OPENBLAS_NUM_THREADS": "1"} | variables
    return {name: str(value) for name, value in merged.items() if value is not None}


def run_python(*arguments, cwd=None, timeout=280, **variables):
    """Asserts that the interpreter ends well, and returns its output."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=timeout
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout
