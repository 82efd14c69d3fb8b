"""Runs packages' own tests under `python -m parloop run --strict`, and counts the functions that parloop compiled.

A test that fails is run again under Numba with index checks, which tells the package's faults from parloop's.

pip install pytest hypothesis polars galois interpolation numpy_groupies pandas resampy sparse stumpy tslearn
python bench/packages_suites.py [--keep FOLDER] [PACKAGE ...]
"""

import argparse
import importlib.metadata
import json
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

MEMORY_LIMIT = 8 * 2**30  # of address space: Numba's compiler can exhaust a machine


class Suite(NamedTuple):
    paths: list[str]  # within the source distribution, or the wheel
    cases: int  # how many of each test function's cases are run, at most
    options: tuple[str, ...] = ()
    in_wheel: bool = False


def files(folder: str, names: str) -> list[str]:
    return [f"{folder}/test_{name}.py" for name in names.split()]


# The files that reach most compiled code, in a few minutes each. None downloads data, starts a cluster or needs a GPU.
SUITES = {
    "galois": Suite(
        [
            *files("tests", "berlekamp_massey fibonacci_lfsr galois_lfsr"),
            *files("tests/codes", "bch reed_solomon"),
            *files("tests/fields", "arithmetic advanced_arithmetic fft linalg ntt numpy_functions numpy_ufuncs sqrt"),
            *files("tests/polys", "arithmetic arithmetic_methods lagrange_poly operations"),
        ],
        2,
        ("-k", "not python and not valid_codes"),
    ),
    "interpolation": Suite(["interpolation"], 10),
    "numpy_groupies": Suite(
        [
            "numpy_groupies/tests/kernels",
            "numpy_groupies/tests/labeling",
            *files("numpy_groupies/tests", "callable complex funcs gather mode nan nunique quantile strings topk"),
            *files("numpy_groupies/tests/mt", "callable groups moments ordered positions"),
        ],
        1,
        ("-k", "not purepy and not [numpy"),
    ),
    "pandas": Suite(
        [
            *files("pandas/tests/window", "numba online"),
            *(
                f"pandas/tests/{part}/test_numba.py"
                for part in ("apply", "groupby", "groupby/aggregate", "groupby/transform")
            ),
        ],
        3,
        in_wheel=True,
    ),
    "resampy": Suite(["tests"], 2),
    "sparse": Suite(files("sparse/numba_backend/tests", "compressed compressed_convert coo dot elemwise"), 2),
    "stumpy": Suite(
        files("tests", "aamp aampi core maamp mpdist mstump scraamp scrump stump stumpi"),
        1,
        ("-k", "not mpdisted"),
    ),
    "tslearn": Suite(
        files("tests", "barycenters clustering metrics neighbors piecewise svm variablelength"),
        2,
        ("--confcutdir=tests",),  # the conftest.py above that folder downloads a list of data sets
    ),
}


def source_of(package: str, folder: Path) -> Path:
    """The folder that the paths of the tests start from. Few wheels hold their tests, so most are downloaded."""
    if SUITES[package].in_wheel:
        return Path(str(importlib.metadata.distribution(package).locate_file("")))
    version = importlib.metadata.version(package)
    source = folder / f"{package}-{version}"
    if not source.exists():
        download = ["download", "-q", "--no-deps", "--no-binary", package, "-d", str(folder), f"{package}=={version}"]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        with tarfile.open(f"{source}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
    return source


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


def run_tests(package: str, folder: Path, compiler: str, only: list[str]) -> Any:
    """What packages_plugin.py has noted. pytest's own output is left in `folder`."""
    source, suite = source_of(package, folder), SUITES[package]
    with tempfile.TemporaryDirectory() as scratch, open(folder / f"{package}.{compiler}.log", "w") as log:
        notes = Path(scratch, "notes.json")
        runner = ["-m", "parloop", "run", "--strict"] if compiler == "parloop" else []
        options = ["-p", "packages_plugin", "-p", "no:cacheprovider", "-o", "addopts=", "--tb=short", *suite.options]
        options += [f"--notes={notes}", f"--cases={suite.cases}", *(f"--only={test}" for test in only)]
        path = os.pathsep.join(filter(None, [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]))
        settings = {"PYTHONPATH": path, "NUMBA_CACHE_DIR": scratch} | ({} if runner else {"NUMBA_BOUNDSCHECK": "1"})
        command = [sys.executable, *runner, "-m", "pytest", *options, *suite.paths]
        status = subprocess.run(
            command, cwd=source, env=os.environ | settings, stdout=log, stderr=log, preexec_fn=limit_memory
        ).returncode
        if status not in (0, 1) or not notes.exists():
            sys.exit(f"the tests of {package} ended with status {status}: see {log.name}")
        return json.loads(notes.read_text())


def report(packages: list[str], folder: Path) -> bool:
    """Whether every test passes that does so under Numba."""
    print("| Package | Tests passed | Fail under Numba too | Functions compiled |\n|---|---|---|---|")
    remarks, all_well = [], True
    for package in packages:
        version = importlib.metadata.version(package)
        notes = run_tests(package, folder, "parloop", [])
        failed, passed, functions = notes["failed"], notes["passed"], notes["functions"]
        theirs = run_tests(package, folder, "numba", list(failed))["failed"] if failed else {}
        compiled = sum(refusal is None for _, refusal in functions)
        counts = f"{passed} of {passed + len(failed)} | {len(theirs)} | {compiled} of {len(functions)}"
        print(f"| {package} {version} | {counts} |", flush=True)
        for test, why in failed.items():
            remarks.append(f"{package} {test} fails{' under Numba too' if test in theirs else ''}: {why:.300}")
        remarks += [f"{name} was refused: {refusal:.300}" for name, refusal in functions if refusal]
        all_well &= failed.keys() <= theirs.keys()
    print("", *remarks, sep="\n")
    return all_well


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("packages", nargs="*", default=list(SUITES), help=f"among {', '.join(SUITES)}")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the sources and pytest's output")
    given = parser.parse_args()
    if unknown := set(given.packages) - set(SUITES):
        parser.error(f"no tests are chosen for {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        sys.exit(0 if report(given.packages, folder) else 1)


if __name__ == "__main__":
    main()
