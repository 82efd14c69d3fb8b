"""Loads a generated program and runs it as plain Python.

A program is the text of a module, so that a failing one can be saved, edited and run again. It defines:

kernel            the function under test. It returns two tuples: exact results, and results that re-association may
                  round differently.
arguments(n, m)   fresh arguments for a call, the same each time.
SIZES             the (n, m) of each call.
POLICY            the launch policy, one of `oracle.POLICIES`.

It may also define:

PARALLEL          False to compile without `parallel=True`.
DEPENDENCES       "none" if the iterations of each outermost prange may run in any order. "provable" if any dependence
                  between them is one that the compiler has to find and report.
KEPT_AFTER_ERROR  the positions of the arguments whose contents the contract fixes after an exception.
MAY_FUSE          True if two loops that raise one type of exception may be fused, so that either message is right.
FORGETS           True to compile a second time and make the calls in the opposite order.
"""

import linecache
import types
from typing import NamedTuple

import numpy as np

FILE = "<generated program>"
DEFAULTS = {"POLICY": "eager", "PARALLEL": True, "DEPENDENCES": None, "KEPT_AFTER_ERROR": (), "FORGETS": False}
DEFAULTS |= {"MAY_FUSE": False}


class Outcome(NamedTuple):
    arguments: tuple
    error: Exception | None
    exact: tuple = ()
    rounded: tuple = ()


def load(source, tree=None, **names):
    """The program's names as attributes. `tree` is run in place of the source, with `names` among its globals."""
    linecache.cache[FILE] = (len(source), None, source.splitlines(keepends=True), FILE)
    module = types.ModuleType("generated")
    vars(module).update(DEFAULTS | names)
    exec(compile(tree or source, FILE, "exec"), vars(module))
    return module


def call(function, arguments):
    try:
        with np.errstate(all="ignore"):
            exact, rounded = function(*arguments)
    except Exception as error:
        return Outcome(arguments, error.with_traceback(None))
    return Outcome(arguments, None, exact, rounded)


def call_backwards(source, n, m):
    """Runs the program with each outermost prange in reverse, which changes the outcome only if it has a dependence."""
    module, depth = load(source), 0

    def backwards(indices):
        nonlocal depth
        depth += 1
        try:
            yield from list(indices)[::-1] if depth == 1 else indices
        finally:
            depth -= 1

    module.prange = lambda *bounds: backwards(range(*bounds))
    module.pndindex = lambda *shape: backwards(np.ndindex(*shape))
    return call(module.kernel, module.arguments(n, m))
