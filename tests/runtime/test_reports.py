"""explain, last_run and inspect."""

import re

import numpy as np
import pytest

import parloop
from parloop import njit, prange

cpu = njit(parallel=True, target="cpu")
A = np.arange(100.0)


def centred(a):
    b = a * 2  # <script>alert("&")</script>
    c = b + 1
    return c[::-1] - c.mean()


def line(function, offset):
    return function.__code__.co_firstlineno + offset


def test_explain_compiles_without_running():
    @cpu
    def clear(a):
        a[:] = 0

    a = A.copy()
    report = clear.explain(a)
    assert type(report) is parloop.Report and len(report.loops) == 1
    assert clear.last_run is None and clear.signatures == [("float64[::1]",)]
    np.testing.assert_array_equal(a, A)


def test_a_loop_lists_the_lines_fused_into_it():
    def chain(a):
        b = a * 2
        c = b + 1
        return c * c

    report = cpu(chain).explain(A)
    assert [(loop.lines, loop.target) for loop in report.loops] == [(tuple(line(chain, k) for k in (1, 2, 3)), "cpu")]
    assert (report.temporaries, report.bytes_to_device, report.bytes_to_host) == (0, 0, 0)


def test_a_temporary_is_counted():
    @cpu
    def smooth(u):
        u[1:-1] = u[:-2] + u[2:]

    assert smooth.explain(A).temporaries == 1


def test_text_is_the_annotated_source():
    function = cpu(centred)
    function(A)
    text = str(function.last_run)
    assert text.startswith("centred: 2 loops")
    assert re.search(rf"{line(centred, 2)} #1[ #\d]*\|     c = b \+ 1\n", text)
    assert '#2 cpu: target="cpu"' in text


def test_html_escapes_the_source():
    html = cpu(centred).explain(A)._repr_html_()
    assert "&lt;script&gt;alert(&quot;&amp;&quot;)" in html and "<script" not in html


def test_last_run_shows_what_the_arguments_caused():
    @cpu
    def copy(out, a):
        for i in prange(out.size):
            out[i] = a[i] + 1

    a = np.zeros(100)
    with pytest.warns(parloop.SerialLoopWarning):
        copy(a[1:], a[:-1])
    np.testing.assert_array_equal(a, A)
    assert copy.last_run.loops[0].target == "serial" and "overlap" in copy.last_run.loops[0].reason
    copy(a[50:], a[:50])
    assert copy.last_run.loops[0].target == "cpu"


def test_parallel_diagnostics_prints_each_signature(capsys):
    function = cpu(centred)
    function(A)
    function(A.astype(np.float32))
    function.parallel_diagnostics()
    assert capsys.readouterr().out.count("centred: 2 loops") == 2


@pytest.mark.parametrize(
    ("stage", "sign"),
    [("ir", "parfor"), ("llvm", "define "), ("asm", ".text"), ("nvvm", "nvvm.annotations"), ("ptx", ".target sm_80")],
)
def test_inspect(stage, sign):
    assert sign in cpu(centred).inspect(stage, A, arch="sm_80")


def test_inspect_refuses_what_it_does_not_know():
    function = cpu(centred)
    with pytest.raises(ValueError, match="ir, llvm, asm, nvvm, ptx"):
        function.inspect("sass", A)
    with pytest.raises(ValueError, match="sm_90"):
        function.inspect("ptx", A, arch="hopper")
    with pytest.raises(parloop.UnsupportedError, match="sm_35"):
        function.inspect("ptx", A, arch="sm_35")
