"""Compares a compiled function with the same function run by plain Python."""

import collections
import contextlib
import copy
import enum
import os
import types
import warnings
from unittest import mock

import numpy as np

from parloop import njit
from parloop._compiler import hooks
from parloop._runtime import settings

# PARLOOP_MIN_WORK under each launch policy. "eager" gives the smallest loop threads and the code of a large one.
# "default" is what users run: short loops stay on the calling thread, in variants of their own.
POLICIES = {"eager": 0, "default": 60_000}


@contextlib.contextmanager
def launch_policy(name):
    """Launches loops by one of POLICIES, in this process and in those that it starts."""
    try:
        with mock.patch.dict(os.environ, PARLOOP_MIN_WORK=str(POLICIES[name])):
            settings.apply(hooks)
            yield
    finally:
        settings.apply(hooks)


def assert_same(got, want, rtol=None):
    """The same structure, dtypes and shapes; integers exactly and floats within rounding."""
    if isinstance(want, tuple | list):
        assert type(got) is type(want) and len(got) == len(want), (got, want)
        for a, b in zip(got, want, strict=True):
            assert_same(a, b, rtol)
    elif isinstance(want, dict | collections.deque):
        assert type(got) is type(want), (got, want)
        assert_same(*(list(x.items() if isinstance(x, dict) else x) for x in (got, want)), rtol)
    elif isinstance(want, enum.Enum):
        assert got is want
    elif isinstance(want, np.random.Generator):
        assert repr(got.bit_generator.state) == repr(want.bit_generator.state)
    elif isinstance(want, str | bytes):
        assert got == want
    elif hasattr(want, "__dict__") and not callable(want) and not isinstance(want, np.ndarray | types.ModuleType):
        assert type(got) is type(want), (got, want)
        assert_same(*(sorted(vars(x).items()) for x in (got, want)), rtol)
    elif isinstance(want, np.ndarray | np.generic | int | float | complex):
        assert isinstance(got, np.ndarray) == isinstance(want, np.ndarray), (got, want)
        got, want = np.asarray(got), np.asarray(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.names:
            assert_same(*([x[name] for name in want.dtype.names] for x in (got, want)), rtol)
        elif want.dtype.kind in "fc":
            rtol = rtol if rtol is not None else 1e-5 if np.finfo(want.dtype).bits == 32 else 1e-12
            np.testing.assert_allclose(got, want, rtol=rtol, atol=rtol / 100)
        else:
            np.testing.assert_array_equal(got, want)
    else:
        assert got == want


def outcome(function, arguments):
    """The result and the arguments afterwards, or the exception."""
    try:
        return function(*arguments), arguments
    except Exception as error:
        return error


def check(function, *arguments, rtol=None, **options):
    """Asserts that `function` does the same compiled as plain, and returns the compiled function.

    Arguments are copied for each side, so views among them come apart: pass a base and slice it inside.
    """
    compiled = function if hasattr(function, "py_func") else njit(**{"parallel": True} | options)(function)
    with warnings.catch_warnings(action="ignore"):
        want = outcome(compiled.py_func, copy.deepcopy(arguments))
    got = outcome(compiled, copy.deepcopy(arguments))
    if isinstance(got, Exception) and type(got) is not type(want):
        raise got
    if isinstance(want, Exception):
        assert type(got) is type(want), f"did not raise {want!r}"
    else:
        assert_same(got, want, rtol)
    return compiled
