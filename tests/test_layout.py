"""The C folders depend on each other in one direction."""

import re

import pytest

from processes import ROOT

ORDER = "base ir frontend analysis opt parfor threading device runtime gufunc lower engine python".split()


def sources(folder):
    paths = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".h", ".cpp", ".def")]
    assert paths
    return paths


def includes(path):
    return re.findall(r'(?m)^\s*#\s*include\s*([<"])(.*?)[>"]', path.read_text())


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_includes_only_those_before_it(folder):
    allowed = ORDER[: ORDER.index(folder) + 1]
    for path in sources(folder):
        for quote, name in includes(path):
            assert quote == "<" or name.partition("/")[0] in allowed, f"{path.name} includes {name}"


@pytest.mark.parametrize(
    ("pattern", "folders"),
    [(r"Python\.h|numpy/", {"python"}), ("llvm-c/", {"lower", "engine"}), (r"omp\.h|.*tbb/", {"threading"})],
)
def test_a_library_stays_in_its_folder(pattern, folders):
    users = {
        folder for folder in ORDER for path in sources(folder) for _, name in includes(path) if re.match(pattern, name)
    }
    assert users and users <= folders


def test_only_the_driver_file_calls_cuda():
    driver_call = re.compile(r"\bcu[A-Z][a-z]")
    users = [
        str(path.relative_to(ROOT))
        for folder in ORDER
        for path in sources(folder)
        if driver_call.search(path.read_text())
    ]
    assert users == ["device/cuda/driver.c"]
