"""The benchmark's programs, at their tiny size."""

import copy
import functools
import importlib.util

import numpy as np

from parloop import njit
from processes import ROOT

FOLDER = ROOT / "bench" / "workloads"
NAMES = sorted(path.stem for path in FOLDER.glob("*.py"))
EVERYDAY = sorted(f"../everyday/{path.stem}" for path in FOLDER.with_name("everyday").glob("*.py"))


def _load(name):
    spec = importlib.util.spec_from_file_location(name, FOLDER / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def arguments(name):
    module = _load(name)
    return module.arguments(module.SIZES["tiny"], np.random.default_rng(0))


def compiled(name, **options):
    return njit(**options)(_load(name).run)


def _values(result, given):
    return [*(result if isinstance(result, tuple) else [result]), *given]


@functools.cache
def _expected(name):
    """What plain Python gives, with the helpers undecorated too."""
    module, given = _load(name), arguments(name)
    vars(module).update({key: value.py_func for key, value in vars(module).items() if hasattr(value, "py_func")})
    return _values(module.run(*given), given), module.RTOL


def check(name, function, place=copy.copy):
    """Asserts that `function` gives the workload's results. `place` is applied to each array argument."""
    given = [place(value) if isinstance(value, np.ndarray) else value for value in arguments(name)]
    expected, rtol = _expected(name)
    for got, want in zip(_values(function(*given), given), expected, strict=True):
        got, want = np.asarray(got), np.asarray(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind in "fc":
            np.testing.assert_allclose(got, want, rtol=rtol, atol=rtol * np.abs(want).max())
        else:
            np.testing.assert_array_equal(got, want)
