"""parloop.profile(), its command line, and other profilers."""

import cProfile
import json
import os
import pstats
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import parloop
import parloop.numba
from parloop import njit, prange
from parloop._reports import profiles
from processes import environment, run_python

cpu = njit(parallel=True, target="cpu")
A = np.arange(5000.0)


def doubled(a):
    return a * 2


def model(a, scale=1.0):
    b = doubled(a)
    total = (b * scale).sum()
    for i in prange(a.size):
        if a[i] < 0:
            raise ValueError("negative")
    return total


def line(function, offset):
    return function.__code__.co_firstlineno + offset


def test_time_by_function_loop_and_line():
    function, halve = cpu(model), parloop.vectorize(target="cpu")(doubled)
    with parloop.profile() as times:
        for _ in range(3):
            function(A)
        with pytest.raises(ValueError, match="negative"):
            function(-A)
        thread = threading.Thread(target=halve, args=(A,))
        thread.start()
        thread.join()
    function(A)
    rows = {row.name: row for row in times.functions}
    assert {name: row.calls for name, row in rows.items()} == {"model": 4, "doubled": 1}
    assert rows["model"][1:3] == (__file__, line(model, 0)) and rows["model"].compiling > 0 == rows["model"].copying
    assert {line(model, k) for k in (1, 2, 3)} == {k for x in times.loops if x.function == "model" for k in x.lines}
    assert {line(doubled, 1), line(model, 2), line(model, 3)} <= {row.line for row in times.lines}
    in_loops = sum(row.seconds for row in times.loops)
    assert 0 < in_loops == pytest.approx(sum(row.seconds for row in times.lines))
    assert in_loops <= sum(row.seconds for row in times.functions) <= times.seconds
    assert "total = (b * scale).sum()" in str(times)


def test_a_large_sort_counts_once_and_in_the_users_line():
    @cpu
    def ranked(a):
        return np.argsort(a)

    with parloop.profile() as times:
        ranked(np.random.default_rng(0).random(600_000))
    assert [row.name for row in times.functions] == ["ranked"]
    assert {row.file for row in times.lines} == {__file__} and all(x.startswith("ranked") for x in times.hints)


def test_profiles_nest_and_an_empty_one_prints():
    function = njit(doubled)
    with parloop.profile() as outer:
        function(1)
        with parloop.profile() as inner:
            function(1)
        with parloop.profile() as empty:
            pass
        function(1)
        with pytest.raises(RuntimeError, match="already recording"), outer:
            pass
    assert [(x.functions[0].calls, x.functions[0].compiling > 0) for x in (outer, inner)] == [(3, True), (1, False)]
    assert empty.functions == empty.loops == empty.lines == [] and "in all" in str(empty)


def test_a_trace_nests_loops_in_calls(tmp_path, monkeypatch):
    function = cpu(model)
    function.__name__ = 'a "näme"\n\udc80'
    function(A)
    monkeypatch.setattr(profiles, "MAX_EVENTS", 50)
    with parloop.profile() as times:
        for _ in range(100):
            function(A)
    times.save_trace(tmp_path / "trace.json")
    text = (tmp_path / "trace.json").read_text("utf-8")
    named, call, *events = json.loads(text)["traceEvents"]
    assert "näme" in text
    assert named["args"]["name"] == threading.current_thread().name and call["name"] == function.__name__
    assert events[0]["name"].startswith("loop on line") and events[0]["tid"] == call["tid"] == named["tid"]
    assert call["ts"] <= events[0]["ts"] and events[0]["ts"] + events[0]["dur"] <= call["ts"] + call["dur"] + 1e-6
    assert len(events) == 49 and times.functions[0].calls == 100 and "the first 50 events" in str(times)


SCRIPT = """
import os, sys
import numpy as np
from {package} import njit

@njit(parallel=True)
def total(a):
    return np.sqrt(a).sum()

print(total(np.ones(10_000)), *sys.argv[1:], os.getpid())
"""


def test_the_command_line_reports_even_after_a_failure(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT.format(package="parloop") + "os.chdir('/')\nsys.exit(3)")
    command = [sys.executable, "-m", "parloop", "profile", "--trace", "trace.json", "script.py", "--trace"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 3 and done.stdout.startswith("10000.0 --trace")
    assert "script.py:8  return np.sqrt(a).sum()" in done.stdout
    assert "total" in {event["name"] for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "name a script"), (["absent.py"], "no file"), (["--trace", "no/t", "x"], "cannot write")],
)
def test_a_bad_command_line(arguments, words, tmp_path):
    command = [sys.executable, "-m", "parloop", "profile", *arguments]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 2 and words in done.stderr


def test_a_numba_program_is_profiled_through_run(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT.format(package="numba"))
    assert "script.py:8" in run_python("-m", "parloop", "profile", "-m", "parloop", "run", "script.py", cwd=tmp_path)


@pytest.mark.parametrize("decorate", [cpu, parloop.numba.njit])
def test_cprofile_shows_a_function_by_name(decorate):
    function, kernel = decorate(model), parloop.vectorize(doubled)
    with cProfile.Profile() as profiler:
        assert function(A) == function(A, scale=1.0) == kernel(A).sum()
        with pytest.raises(ValueError, match="negative"):
            function(-A)
    calls = {place: row[0] for place, row in pstats.Stats(profiler).stats.items()}
    assert calls[__file__, line(model, 0), "model"] == 3 and calls[__file__, line(doubled, 0), "doubled"] == 1
    assert not any("_call_bound" in name for _, _, name in calls)


@pytest.mark.parametrize(("variables", "wanted"), [({}, False), ({"PARLOOP_PERF": 1}, True)])
def test_perf_is_told_the_names(variables, wanted, tmp_path):
    script = tmp_path / "line\nbreak.py"
    maps = "print(*(line.split()[0] for line in open('/proc/self/maps') if 'x' in line.split()[1]))"
    script.write_text(SCRIPT.format(package="parloop") + maps)
    first, executable = run_python(script, PYTHONPERFSUPPORT=None, **variables).splitlines()
    path = Path(f"/tmp/perf-{first.split()[-1]}.map")
    assert path.exists() == wanted
    if wanted:
        rows = [row.split(" ", 2) for row in path.read_text().splitlines()]
        os.remove(path)
        title = f"parloop::total:{tmp_path}/line?break.py"
        assert [row[2] for row in rows] == [title, f"{title}:loop on line 8"]
        spans = [[int(end, 16) for end in span.split("-")] for span in executable.split()]
        for start, size in ((int(row[0], 16), int(row[1], 16)) for row in rows):
            assert any(low <= start < start + size <= high for low, high in spans)
