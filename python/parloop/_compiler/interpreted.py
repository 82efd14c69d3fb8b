"""What `njit` returns under PARLOOP_DISABLE_JIT=1."""

import threading
import time
import types
from typing import Any

from .._reports import hints
from . import report, source
from .dispatcher import Dispatcher, P, R
from .report import Report


class Interpreted(Dispatcher[P, R]):
    """Calls run the plain function, so a debugger can step through it. `explain` and `inspect` still compile."""

    def __init__(self, function: types.FunctionType, options: dict[str, Any]) -> None:
        super().__init__(function, options)
        self._thread = threading.local()

    def __call__(self, /, *args: P.args, **keywords: P.kwargs) -> R:
        start = time.perf_counter()
        try:
            return self.py_func(*args, **keywords)
        finally:
            self._thread.seconds = time.perf_counter() - start

    def __repr__(self) -> str:
        return f"<uncompiled function {self.__qualname__}>"

    @property
    def last_run(self) -> Report | None:
        """The report has one entry, for the whole function."""
        if (seconds := getattr(self._thread, "seconds", None)) is None:
            return None
        lines = report.numbered_source(self._function.__code__, source.lines_of(self._function))
        about = hints.Function(self.__name__, is_parallel=False, is_kernel=False, findings=list, recompiling=None)
        whole = Report(about, lines, report.Plan([], 0, [], []), None, None, "cpu")
        whole.seconds = seconds
        whole.loops = [report.Loop(tuple(lines), "cpu", "plain Python, as PARLOOP_DISABLE_JIT is 1", (), seconds)]
        return whole
