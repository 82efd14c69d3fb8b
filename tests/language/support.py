"""Helpers for the tests of the language."""

import itertools
import linecache
import warnings

import numpy as np
import pytest

import parloop
from oracle import check

_cells = itertools.count()


def floats(*shape):
    """Multiples of 1/4, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-40, 40, shape) / 4


def integers(bound, *shape):
    return np.random.default_rng(shape).integers(0, bound, shape)


def run_cell(source, names):
    """Runs source as a notebook cell would."""
    file = f"<cell {next(_cells)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), names)


def define(source, **names):
    """Runs a cell in a new notebook, and returns its names."""
    names = {"np": np, "njit": parloop.njit, "prange": parloop.prange, "__name__": "cell"} | names
    run_cell(source, names)
    return names


def run_and_listen(function, *arguments):
    with warnings.catch_warnings(record=True, action="always") as heard:
        compiled = check(function, *arguments)
    return compiled, [w for w in heard if w.category is parloop.SerialLoopWarning]


def check_parallel(function, *arguments):
    compiled, heard = run_and_listen(function, *arguments)
    targets = [loop.target for loop in compiled.last_run.loops]
    assert targets and "serial" not in targets and not heard, compiled.last_run
    return compiled


def check_in_order(function, *arguments):
    compiled, heard = run_and_listen(function, *arguments)
    assert "serial" in [loop.target for loop in compiled.last_run.loops], compiled.last_run
    assert len(heard) == 1
    return heard[0]


class Programs(list):
    """Collects functions, each with its arguments, as the parameters of one test."""

    def __call__(self, *arguments):
        def collect(function):
            self.append(pytest.param(function, arguments, id=function.__name__))
            return function

        return collect
