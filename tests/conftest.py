"""Settings and checks that every test shares."""

import gc
import itertools
import os
import textwrap

os.environ.setdefault("PARLOOP_MIN_WORK", "0")
os.environ.setdefault("PARLOOP_CACHE", "0")
os.environ.setdefault("PARLOOP_NUM_THREADS", "4")

import pytest

from offload import TARGET
from oracle import POLICIES, launch_policy
from parloop import _engine
from parloop._devices.listing import default_device
from processes import ROOT, run_python


@pytest.fixture(autouse=True)
def policy(request):
    """The launch policy that the test runs under, where it is given one."""
    if not hasattr(request, "param"):
        yield None
        return
    with launch_policy(request.param):
        yield request.param


def pytest_generate_tests(metafunc):
    """Each test of the language runs under every launch policy."""
    if metafunc.definition.path.is_relative_to(ROOT / "tests" / "language"):
        metafunc.parametrize("policy", POLICIES, indirect=True)


def pytest_pyfunc_call(pyfuncitem):
    """The policies share a program's `arguments`, so each run gets lists of its own, which it may empty."""
    given = pyfuncitem.funcargs
    if given.get("policy") and "arguments" in given:
        given["arguments"] = tuple(list(item) if type(item) is list else item for item in given["arguments"])


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and isinstance(default_device(TARGET), str):
        pytest.skip("needs a real GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """No test may leave a buffer behind, on the host or the device, nor release one late."""
    before = _engine.live_counts()
    result = yield
    if _engine.live_counts() != before:
        gc.collect()
    after = _engine.live_counts()
    assert all(now <= then for now, then in zip(after, before, strict=True)), f"leaked buffers: {before} -> {after}"
    return result


@pytest.fixture
def python(tmp_path):
    """Runs a script in a new interpreter and returns what it printed. Keywords set its environment."""
    numbers = itertools.count()

    def run(source, **variables):
        script = tmp_path / f"script_{next(numbers)}.py"
        script.write_text(textwrap.dedent(source))
        return run_python(script, cwd=tmp_path, **variables)

    return run
