"""Compares tables of short programs with NumPy, many to a compilation.

A row is an expression, perhaps after statements that end in "; ". Rows must not change their arguments.
"""

import linecache
import warnings

import numpy as np
from numpy.polynomial import polynomial, polyutils

from oracle import assert_same
from parloop import TypingError, njit, prange

ROWS_PER_FUNCTION = 10
LAYOUTS = {
    "C": lambda a: a,
    "Fortran": np.asfortranarray,
    "backwards": lambda a: np.flip(np.repeat(np.flip(a), 2, -1)[..., ::2]),
    "zero stride": lambda a: np.broadcast_to(a[..., :1], a.shape),
}


def sample(shape, dtype=np.float64, seed=0):
    """Small numbers with repeats, which single precision adds exactly."""
    real, imaginary = np.random.default_rng(seed).integers(-20, 20, (2, *np.atleast_1d(shape).astype(int)))
    kind = np.dtype(dtype).kind
    values = {"b": real > 0, "u": abs(real), "i": real, "f": real / 4, "c": real // 4 + imaginary * 0.25j}[kind]
    return np.array(values, dtype)


def _define(rows, names, in_loop):
    """One function for all the rows: `row` picks the one to run, so that each may raise on its own."""
    lines = []
    for k, row in enumerate(rows):
        *statements, expression = row.split("; ")
        lines += [f"def row{k}({names}):", *(f"    {line}" for line in statements), f"    return {expression}"]
    lines.append(f"def table(row, {names}):")
    for k in range(len(rows)):
        call = f"row{k}({names})"
        lines += [f"    result{k} = None", f"    if row == {k}:"]
        if in_loop:
            lines += [f"        result{k} = np.zeros_like(np.stack(({call},) * 2))", "        for i in prange(2):"]
        lines.append(f"            result{k}[i] = {call}" if in_loop else f"        result{k} = {call}")
    lines.append(f"    return ({''.join(f'result{k}, ' for k in range(len(rows)))})")
    source = "\n".join(lines) + "\n"
    filename = f"<table {hash(source)}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    namespace = {"np": np, "polynomial": polynomial, "polyutils": polyutils, "prange": prange, "__name__": "table"}
    exec(compile(source, filename, "exec"), namespace)
    return njit(parallel=True)(namespace["table"])


def _outcome(function, row, arguments):
    try:
        return function(row, *arguments)[row]
    except Exception as error:
        return error


def _difference(got, want, rtol):
    if isinstance(want, Exception):
        return None if isinstance(got, TypingError) or isinstance(got, type(want)) else f"{got!r} instead of {want!r}"
    if isinstance(got, Exception):
        return repr(got)
    try:
        assert_same(got, want, rtol)
    except AssertionError as error:
        return f"{got!r} instead of {want!r} {error}"
    return None


def _mismatches(rows, cases, rtol, in_loop):
    function, found, reported = _define(rows, ", ".join(cases[0]), in_loop), [], set()
    for number, case in enumerate(cases):
        for k, row in enumerate(rows):
            with warnings.catch_warnings(action="ignore"):
                want = _outcome(function.py_func, k, case.values())
            assert not isinstance(want, NameError), want
            got = _outcome(function, k, case.values())
            if isinstance(got, TypingError) and len(rows) > 1:
                return [text for row in rows for text in _mismatches([row], cases, rtol, in_loop)]
            if (difference := _difference(got, want, rtol)) and row not in reported:
                reported.add(row)
                found.append(f"{row} in case {number}: {difference[:600]}")
    return found


def agree(table, *cases, rtol=None, in_loop=False):
    """Asserts that each line of `table` gives NumPy's value or exception for each case, a dict of arguments.

    Where NumPy raises, a refusal to compile also passes. `in_loop` runs the rows inside a parallel loop.
    """
    rows = [line.strip() for line in table.strip().splitlines()]
    groups = [rows[k : k + ROWS_PER_FUNCTION] for k in range(0, len(rows), ROWS_PER_FUNCTION)]
    found = [text for group in groups for text in _mismatches(group, cases, rtol, in_loop)]
    assert not found, "\n".join(found)
