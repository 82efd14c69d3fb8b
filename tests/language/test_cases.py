"""The programs in cases/, each compiled and as plain Python."""

import builtins
import types
import warnings
from pathlib import Path

import numpy as np
import pytest

from harness import Case
from oracle import assert_same, outcome

FILES = sorted((Path(__file__).parents[1] / "cases").glob("*.py"))
REPEATS = 5  # a race may need several calls to show


def leave_alone(function=None, *_, **__):
    return function if callable(function) else leave_alone


def plain_import(name, *arguments):
    if name != "parloop":
        return builtins.__import__(name, *arguments)
    decorators = dict.fromkeys(["njit", "jit", "vectorize", "guvectorize"], leave_alone)
    return types.SimpleNamespace(get_thread_id=lambda: 0, prange=range, pndindex=np.ndindex, **decorators)


def cases_of(path):
    plain = {"__builtins__": vars(builtins) | {"__import__": plain_import}}
    exec(compile(path.read_text(), path, "exec"), plain)
    return [pytest.param(path, k, v, id=f"{path.stem}.{k}") for k, v in plain.items() if isinstance(v, Case)]


def run(case):
    with warnings.catch_warnings(action="ignore"):
        return outcome(case.function, case.make_arguments(np.random.default_rng(7)))


@pytest.mark.parametrize(("path", "name", "plain"), [case for path in FILES for case in cases_of(path)])
def test_case(path, name, plain):
    module = {"__name__": path.stem}
    exec(compile(path.read_text(), path, "exec"), module)
    case, want = module[name], run(plain)
    for _ in range(REPEATS):
        got = run(case)
        if isinstance(want, Exception) or isinstance(got, Exception):
            assert type(got) is type(want), got
        else:
            assert_same(got, want)
    if not isinstance(want, Exception):
        targets = [loop.target for loop in case.function.last_run.loops]
        assert case.may_be_serial or "serial" not in targets
        assert targets or "prange" not in plain.function.__code__.co_names
