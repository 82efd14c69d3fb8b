"""A short, fixed run of the program generator. run.py makes long ones."""

import pytest

pytest.importorskip("hypothesis")

from hypothesis import HealthCheck, Phase, given, settings

from fuzz.compare import examine, reduce
from fuzz.programs import programs

# Python ints wrap in compiled code, which is a difference that the comparison has to notice.
WRAPS = """
def kernel(x):
    unused = x + 1
    y = float(x * x)
    return (x, y), ()

def arguments(n, m):
    return (2**40,)

SIZES = [(1, 1)]
"""


@settings(
    max_examples=40, derandomize=True, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(programs())
def test_generated_programs_do_what_python_does(source):
    found, _ = examine(source)
    assert found is None, f"{found}\n{source}"


def test_a_difference_is_found_and_reduced():
    assert "result 1" in examine(WRAPS)[0]
    shorter = reduce(WRAPS, lambda source: examine(source)[0])
    assert "x * x" in shorter and "unused" not in shorter
