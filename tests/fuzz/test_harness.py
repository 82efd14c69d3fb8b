"""The generator's harness notices each kind of fault, and survives it."""

from types import SimpleNamespace

import pytest

from fuzz import families
from fuzz.compare import Trial, examine, is_same_error
from fuzz.overflow import passes_64_bits
from fuzz.program import call
from fuzz.shrink import shrink
from fuzz.worker import Worker
from oracle import POLICIES
from processes import ROOT, run_python

# Plain Python gets the first arguments, the compiled call the second, and its repeat the third. So a program can be
# made to disagree without a fault in the compiler.
PROGRAM = """
import os, time
import numpy as np
from fuzz.inputs import Inputs
from parloop import prange

def kernel(a, x):
    y = 0
{body}
    return (y,), ()

XS = iter({xs})

def arguments(n, m):
    return Inputs(0, n, m).numbers(np.int64, n), next(XS)

SIZES = [(100, 1)]
"""


def program(*body, xs="[1, 1, 1]", **declarations):
    source = PROGRAM.format(body="\n".join(f"    {line}" for line in body), xs=xs)
    return source + "".join(f"{name} = {value!r}\n" for name, value in declarations.items())


@pytest.mark.parametrize(
    ("line", "xs", "kind"),
    [
        ("y = x", [1, 1, 1], "agreed"),
        ("y = x", [1, 2], "wrong value"),
        ("y = x", [1, 1.0], "wrong value"),
        ("a[x] = 500", [1, 2], "wrong value"),
        ("y = x", [1, 1, 2], "changes between calls"),
        ("y = a[x]", [100, 1], "missed error"),
        ("y = a[x]", [1, 100], "needless error"),
        ("y = a[x]", [100, 101], "wrong error"),
        ("y = a[100 // x]", [0, 1], "wrong error"),
        ("a[x] = 500; y = a[100]", [1, 2], "wrong state after an error"),
        ("y = x % 2", [2**63, 2**63, 2**63], "agreed"),
        ("y = x % 2", [1, 2**63, 1], "needless error"),
        ("y = os.getpid()", [1, 1], "refused"),
        ("y = missing", [1, 1], "invalid program"),
    ],
)
def test_verdicts(line, xs, kind):
    source = program(line, xs=xs, KEPT_AFTER_ERROR=[0])
    assert examine(source).kind == kind


def test_the_programs_own_errors_are_told_apart():
    assert is_same_error(KeyError("a"), KeyError("a")) and not is_same_error(KeyError("a"), KeyError("b"))


@pytest.mark.parametrize(
    ("line", "x", "passes"),
    [
        ("y = x + 1", 2**63 - 2, False),
        ("y = x + 1 - 1", 2**63 - 1, True),
        ("x += 1; x = 0", 2**63 - 1, True),
        ("y = -x > 0", -(2**63), True),
        ("y = abs(x) > 0", -(2**63), True),
        ("y = x + -9223372036854775808", 0, False),
        ("y = x * x % 7", 2**32, True),
        ("y = np.int64(x) * x", 2**32, False),
        ("y = len(range(x - 1, x, 5))", 2**63 - 1, False),
        ("y = a[100] + x * x", 2**32, False),
        ("y = 0", 2**63, True),
    ],
)
def test_whether_a_python_int_passes_64_bits(line, x, passes):
    assert passes_64_bits(program(line, xs=[x]), 100, 1) == passes


@pytest.mark.parametrize(
    ("read", "target", "missed"), [("i - 1", "cpu", True), ("i - 1", "serial", False), ("i", "cpu", False)]
)
def test_a_dependence_has_to_be_reported(read, target, missed):
    trial = Trial(program("for i in prange(100):", f"    a[i] = a[{read}] + 1", DEPENDENCES="provable"), "cpu")
    want = call(trial.program.kernel, trial.program.arguments(100, 1))
    assert trial.misses_dependence([SimpleNamespace(target=target, notes=[])], want, 100, 1) == missed


def test_only_the_eager_policy_gives_a_short_loop_threads():
    for policy in [*POLICIES, *POLICIES]:
        seen = examine(program("for i in prange(100):", "    a[i] += 1", POLICY=policy)).seen
        assert ("threads" in seen) == (policy == "eager")


def test_the_default_policy_is_the_documented_one():
    (row,) = (line for line in (ROOT / "docs/api.md").read_text().splitlines() if "| `PARLOOP_MIN_WORK`" in line)
    assert row.endswith(f"| {POLICIES['default']} |")


def test_large_sizes_get_threads_under_the_default_policy():
    assert any("threads" in examine(families.write("edges", seed, "default")).seen for seed in range(20))


def test_a_worker_outlives_a_crash_and_a_hang():
    with Worker() as worker:
        assert worker.examine(program("pass", xs="os._exit(3)")).kind == "crash"
        assert worker.examine(program("pass")).kind == "agreed"
        worker.timeout = 0.2
        assert worker.examine(program("pass", xs="time.sleep(100)")).kind == "hang"
        worker.timeout = 60
        assert worker.examine(program("pass")).kind == "agreed"


def test_a_failing_program_is_shrunk():
    shorter = shrink(program("unused = x + 1", "y = x * x", xs=[1, 2, 2]), examine)
    assert "x * x" in shorter and "unused" not in shorter


def test_the_command_summarises_by_family():
    output = run_python(ROOT / "tests/fuzz/run.py", "--family", "forwarding", "--programs", 4, "--jobs", 2)
    assert output.splitlines()[1].split()[:5] == ["forwarding", "4", "4", "0", "0"]
