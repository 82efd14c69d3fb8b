"""What `njit` returns under PARLOOP_DISABLE_JIT=1."""

import threading
import types
from typing import Any

from . import report, source
from .dispatcher import Dispatcher, P, R
from .report import Report


class Interpreted(Dispatcher[P, R]):
    """Calls run the plain function, so a debugger can step through it. `explain` and `inspect` still compile."""

    def __init__(self, function: types.FunctionType, options: dict[str, Any]) -> None:
        super().__init__(function, options)
        self._thread = threading.local()

    def __call__(self, /, *args: P.args, **keywords: P.kwargs) -> R:
        self._thread.has_run = True
        return self.py_func(*args, **keywords)

    def __repr__(self) -> str:
        return f"<uncompiled function {self.__qualname__}>"

    @property
    def last_run(self) -> Report | None:
        """The report has one entry, for the whole function."""
        if not getattr(self._thread, "has_run", False):
            return None
        lines = report.numbered_source(self._function.__code__, source.lines_of(self._function))
        whole = Report(self.__name__, lines, report.Plan([], 0, []), None, "cpu")
        whole.loops = [report.Loop(tuple(lines), "cpu", "ran as plain Python, as PARLOOP_DISABLE_JIT is 1", ())]
        return whole
