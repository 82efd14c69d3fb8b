"""The benchmark's programs are right on the CPU."""

import pytest

import workloads
from oracle import POLICIES

pytestmark = pytest.mark.filterwarnings("error::parloop.SerialLoopWarning")


@pytest.mark.parametrize("name", workloads.NAMES)
def test_workload_is_right_and_parallel(name):
    function = workloads.compiled(name, target="cpu")
    workloads.check(name, function)
    assert {loop.target for loop in function.last_run.loops} == {"cpu"}
    assert any(note.endswith(" threads") for loop in function.last_run.loops for note in loop.notes)


@pytest.mark.parametrize("policy", POLICIES, indirect=True)
@pytest.mark.parametrize("name", workloads.EVERYDAY)
def test_everyday_program_is_right(name, policy):
    workloads.check(name, workloads.compiled(name, target="cpu"))
