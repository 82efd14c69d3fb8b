"""Runs each cell twice, with parloop's decorators and with plain Python's stand-ins for them, and compares."""

import textwrap
import warnings

import numpy as np

import parloop
from language.support import define, run_cell
from oracle import assert_same

IMPORTS = "import collections, dataclasses, enum, heapq, math, types\nx = np.arange(5.0)\n"


def _undecorated(function=None, **options):
    return function or (lambda function: function)


def _plain_vectorize(function):
    return lambda a: np.array([function(item) for item in a])


class Notebook:
    def __init__(self, source):
        self.compiled = define(IMPORTS, vectorize=parloop.vectorize)
        self.plain = define(IMPORTS, njit=_undecorated, vectorize=_plain_vectorize)
        self.run(source)

    def run(self, source):
        for names in (self.compiled, self.plain):
            run_cell(textwrap.dedent(source), names)

    def check(self, expression="f(x)"):
        try:
            with warnings.catch_warnings(action="ignore"):
                want = eval(expression, self.plain)
        except Exception as error:
            want = error
        try:
            got = eval(expression, self.compiled)
        except Exception as error:
            if (type(error), str(error)) != (type(want), str(want)):
                raise
        else:
            assert not isinstance(want, Exception), f"did not raise {want!r}"
            assert_same(got, want)

    def follow(self, *changes, expression="f(x)"):
        """Checks the expression twice at first, and twice after each change."""
        for change in ("", *changes):
            self.run(change)
            self.check(expression)
            self.check(expression)


def count_programs(monkeypatch):
    """A list that grows by one whenever a function has been compiled."""
    compiled, dispatcher = [], type(parloop.njit(lambda: 0))
    record = dispatcher._compiled
    monkeypatch.setattr(dispatcher, "_compiled", lambda self, *args: compiled.append(self) or record(self, *args))
    return compiled
