"""Runs four packages from PyPI under Numba and under parloop, compares their results, and counts what parloop compiled.

pip install numba numbagg librosa quantecon pynndescent
python bench/packages.py [--keep FOLDER] [PACKAGE ...]
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from packages_cases import CASES

LOOP_KINDS = ("parallel", "vectorize", "guvectorize")


def same(ours, theirs):
    """Equal shapes and dtypes, integers exactly, and floats within rounding of the largest value."""
    if isinstance(theirs, str) or isinstance(ours, str):  # an exception
        return False
    if isinstance(theirs, tuple | list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    if theirs.dtype.kind not in "fc":
        return np.array_equal(ours, theirs)
    tolerance = 1e-5 if np.finfo(theirs.dtype).bits == 32 else 1e-10
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return np.allclose(ours, theirs, rtol=0, atol=tolerance * scale, equal_nan=True)


def outcome(package, folder, compiler):
    """Numba's is kept, as it takes minutes to compile."""
    file = folder / f"{package}.{compiler}.pickle"
    if compiler == "parloop" or not file.exists():
        runner = ["-W", "ignore", "-m", "parloop", "run"] if compiler == "parloop" else []
        with tempfile.TemporaryDirectory() as cache:  # a hit in Numba's cache would hide the helpers that it compiled
            command = [sys.executable, *runner, Path(__file__).with_name("packages_cases.py"), package, file]
            subprocess.run(command, check=True, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    return pickle.loads(file.read_bytes())


def share(functions):
    return f"{sum(compiled for _, _, compiled, _ in functions)} of {len(functions)}"


def row(name, agreeing, calls, functions):
    loops = [function for function in functions if function[1] in LOOP_KINDS]
    others = [function for function in functions if function[1] not in LOOP_KINDS]
    return f"| {name} | {agreeing} of {calls} | {share(loops)} | {share(others)} |"


def compare(packages, folder):
    print("| Package | Calls with Numba's result | `parallel=True`, `vectorize`, `guvectorize` compiled | Others |")
    print("|---|---|---|---|")
    remarks, all_functions, all_agreeing, all_calls = [], [], 0, 0
    for package in packages:
        (theirs, _), (ours, functions) = (outcome(package, folder, compiler) for compiler in ("numba", "parloop"))
        differing = [name for name in theirs if not same(ours[name], theirs[name])]
        print(row(package, len(theirs) - len(differing), len(theirs), functions), flush=True)
        remarks += [f"{package} {name} differs: {ours[name]!s:.300}" for name in differing]
        for name, kind, compiled, why in functions:
            remarks += [] if compiled else [f"{name} ({kind}): {why or 'a helper of a function that fell back'}"]
        all_functions += functions
        all_agreeing, all_calls = all_agreeing + len(theirs) - len(differing), all_calls + len(theirs)
    print(row("all", all_agreeing, all_calls, all_functions), "", *remarks, sep="\n")
    return all_agreeing == all_calls


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("packages", nargs="*", default=list(CASES), help=f"among {', '.join(CASES)}")
    parser.add_argument("--keep", type=Path, help="a folder that keeps Numba's results between runs")
    given = parser.parse_args()
    if unknown := set(given.packages) - set(CASES):
        parser.error(f"there are no cases for {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        sys.exit(0 if compare(given.packages, folder) else 1)


if __name__ == "__main__":
    main()
