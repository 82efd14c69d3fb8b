"""python -m parloop run, with and without the real Numba."""

import importlib.util
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

from oracle import assert_same

WORKLOADS = Path(__file__).parents[2] / "bench" / "workloads"
needs_numba = pytest.mark.skipif(not importlib.util.find_spec("numba"), reason="needs Numba")


def python(folder, *arguments, without_numba=False, **environment):
    if without_numba:
        (folder / "hidden").mkdir(exist_ok=True)
        (folder / "hidden" / "numba.py").write_text("raise ImportError('not installed')")
        environment["PYTHONPATH"] = os.pathsep.join([str(folder / "hidden"), *filter(None, sys.path)])
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, timeout=600
    )


def run(folder, *arguments, **options):
    return python(folder, "-m", "parloop", "run", *arguments, **options)


def places(report):
    return dict(re.findall(r"^(\S+) +\w+ +(parloop and Numba|parloop|Numba|interpreter) +(?:\d|helper)", report, re.M))


DRIVER = """
import importlib, pickle, sys
import numpy as np
results = {}
for name in sys.argv[2:]:
    module = importlib.import_module(name)
    arguments = module.arguments(module.SIZES["tiny"], np.random.default_rng(0))
    results[name] = (module.run(*arguments), arguments), module.RTOL
pickle.dump(results, open(sys.argv[1], "wb"))
"""


@pytest.mark.slow
@needs_numba
def test_the_workloads_give_numbas_results(tmp_path):
    names = sorted(file.stem for file in WORKLOADS.glob("[a-z]*.py"))
    for name in names:
        source = (WORKLOADS / f"{name}.py").read_text()
        (tmp_path / f"{name}.py").write_text(source.replace("from parloop import", "from numba import"))
    (tmp_path / "driver.py").write_text(DRIVER)
    served = run(tmp_path, "--strict", "--report", "driver.py", "ours", *names)
    assert served.returncode == 0, served.stderr
    assert len(names) == 16 and all(places(served.stderr)[f"{name}.run"] == "parloop" for name in names)
    python(tmp_path, "driver.py", "theirs", *names, NUMBA_OPT="0").check_returncode()
    ours, theirs = (pickle.loads((tmp_path / file).read_bytes()) for file in ("ours", "theirs"))
    for name in names:
        assert_same(ours[name][0], theirs[name][0], rtol=theirs[name][1])


PROGRAM = """
import sys
import numba
import numpy as np
from numba.core.errors import NumbaPerformanceWarning
from numba.typed import List

@numba.njit("i8(i8)")
def triangle(n):
    return n + triangle(n - 1) if n else 0

@numba.njit
def collect(n):
    found = List.empty_list(numba.int64)
    for k in range(n):
        found.append(triangle(k))
    return found

@numba.extending.register_jitable
def refused(x):
    return x + 0 * len(np.polynomial.polynomial.Polynomial(np.ones(1)).coef)

@numba.njit
def guarded(items):
    items.append(refused(triangle(items[-1])))
    return len(items)

@numba.vectorize(["f8(f8)"])
def looked_up(x):
    return {1.0: 5.0, 2.0: 7.0}[refused(x)]

@numba.guvectorize(["void(f8[:], f8[:])"], "(n)->()")
def distinct(row, out):
    out[0] = refused(len({row[0]: 1, row[1]: 1}))

@numba.stencil
def rises(a):
    return refused({True: 1, False: -1}[a[1] > a[0]])

numba.set_num_threads(1)
items = collect(4)
print(__name__, sys.argv[1:], guarded(items), guarded(items), [int(x) for x in items])
print(looked_up(np.array([2.0, 1.0])), distinct(np.array([[1.0, 1.0], [1.0, 2.0]])))
if numba.__name__ != "numba":  # Numba's stencils have no dictionaries
    assert rises(np.array([1, 3, 2])).tolist() == [1, -1, 0]
sys.exit(3)
"""


@pytest.mark.parametrize("place", [pytest.param("Numba", marks=needs_numba), "interpreter"])
def test_falling_back(tmp_path, place):
    (tmp_path / "program.py").write_text(PROGRAM)
    done = run(tmp_path, "--report", "-m", "program", "--strict", "x", without_numba=place != "Numba")
    assert done.stdout == "__main__ ['--strict', 'x'] 5 6 [0, 1, 3, 6, 21, 231]\n[7. 5.] [1. 2.]\n", done.stderr
    assert done.returncode == 3
    assert len(re.findall(r"FallbackWarning: __main__.guarded .*Polynomial", done.stderr)) == 1
    ran = places(done.stderr)
    assert [ran[f"__main__.{name}"] for name in ("collect", "guarded", "looked_up")] == ["parloop", place, place]


def test_strict_makes_falling_back_an_error(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    done = run(tmp_path, "--strict", "program.py", without_numba=True)
    assert done.returncode == 1 and re.search("UnsupportedError: .*Polynomial", done.stderr) and not done.stdout


@needs_numba
def test_under_strict_a_mistake_is_numbas_error_too_but_a_gap_is_not(python):
    script = """
        import pickle, pytest, parloop.numba
        parloop.numba.install(strict=True)
        import numba
        from parloop.numba import _ledger

        with pytest.raises(numba.TypingError, match="cannot be indexed") as mistake:
            numba.njit(lambda x: x[0])(1)
        assert isinstance(mistake.value, parloop.TypingError)
        assert str(pickle.loads(pickle.dumps(mistake.value))) == str(mistake.value)
        with pytest.raises(parloop.UnsupportedError) as gap:
            numba.njit(lambda x: open(x))(1)
        assert not isinstance(gap.value, numba.TypingError)
        print(_ledger.report())
    """
    assert "0 of 2 functions compiled" in python(script)


@needs_numba
def test_a_served_function_passes_for_numbas_dispatcher(python):
    script = """
        import copy, pickle, parloop.numba
        parloop.numba.install(strict=True)
        import numba
        from numba.core.registry import CPUDispatcher

        double = numba.njit(lambda x: 2 * x)
        for function in (double, copy.copy(double), pickle.loads(pickle.dumps(double))):
            assert isinstance(function, CPUDispatcher) and numba.njit(lambda f: f(3))(function) == 6
        assert not isinstance(numba.vectorize(lambda x: x), CPUDispatcher)
        pointer = numba.types.FunctionType(numba.float64(numba.float64))
        assert numba.njit(numba.float64(pointer))(lambda f: f(1.5))(double) == 3
        print(len(double._twin().overloads))
    """
    assert python(script).strip() == "0"  # Numba compiled nothing


def test_a_wrong_call_is_an_error_and_no_reason_to_fall_back(tmp_path):
    source = "import parloop.numba\nparloop.numba.install()\nimport numba\nnumba.njit('f8(f8)')(lambda x: x)('a')\n"
    (tmp_path / "notebook.py").write_text(source)
    done = python(tmp_path, "notebook.py", without_numba=True)
    assert done.returncode == 1 and "No matching definition" in done.stderr and "FallbackWarning" not in done.stderr


@pytest.mark.parametrize(("arguments", "message"), [((), "name a script"), (("absent.py",), "there is no file")])
def test_usage_errors(tmp_path, arguments, message):
    done = run(tmp_path, *arguments)
    assert done.returncode == 2 and message in done.stderr


@needs_numba
def test_later_calls_take_the_shortcut_and_behave_as_the_first(python):
    script = """
        import mmap
        import numpy as np, pytest
        import parloop.numba

        parloop.numba.install()
        from numba import njit

        @njit
        def first(a, k=0):
            return a[k]

        twice = njit(lambda x: 2 * x)
        assert twice(1.0) == 2
        twice.compile("float64(float64)")
        twice.disable_compile()
        assert type(twice(1)) is float

        same = njit(lambda x: x)
        for _ in range(3):
            for dtype, kind in ((np.float64, float), (np.int64, int), (np.float32, float), (np.bool_, bool)):
                assert type(first(np.ones(2, dtype), 0)) is type(first(np.ones(2, dtype), k=1)) is kind
            with pytest.raises(IndexError):
                first(np.ones(2), 2)
            assert same(1) == 1 and same(2**63) == 2**63 and type(same((np.int8(1),))[0]) is int
        size = njit(lambda x: len(x))
        assert size((1, 2)) == size((1, 2)) == 2
        with pytest.warns(parloop.FallbackWarning):
            assert size(mmap.mmap(-1, 4)) == 4
        print(size((1, 2, 3)))
    """
    assert python(script) == "3\n"
