"""A short, fixed run of each family of generated programs. run.py makes long ones."""

import os
import warnings

import pytest

from fuzz import families
from fuzz.compare import LEAST_ROUNDINGS, difference
from fuzz.program import call, call_backwards, load
from fuzz.worker import Worker

SEEDS = range(24)


def programs(family):
    return [(seed, families.write(family, seed, families.policy_of(seed))) for seed in SEEDS]


@pytest.mark.parametrize("family", families.FAMILIES)
def test_generated_programs_do_what_python_does(family):
    with Worker(os.environ.get("PARLOOP_TARGET") or "cpu") as worker:
        for seed, source in programs(family):
            verdict = worker.examine(source)
            assert verdict.kind == "agreed", f"--family {family} --seed {seed}: {verdict.detail}\n{source}"


@pytest.mark.parametrize("family", families.FAMILIES)
def test_a_prange_that_is_said_to_be_independent_is(family):
    for _, source in programs(family):
        program = load(source)
        for n, m in program.SIZES if program.DEPENDENCES == "none" else []:
            if n * m > 200:
                continue
            with warnings.catch_warnings(action="ignore"):
                want, backwards = call(program.kernel, program.arguments(n, m)), call_backwards(source, n, m)
            assert want.error or not difference(backwards, want, LEAST_ROUNDINGS), source
