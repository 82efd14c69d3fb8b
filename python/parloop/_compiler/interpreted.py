"""What `njit` returns under PARLOOP_DISABLE_JIT=1."""

import threading
import time
import types
from typing import Any

from .._reports import hints, profiles
from . import plans, report, source
from .dispatcher import Dispatcher, P, R, Record
from .report import Report

_calling = threading.local()  # `is_inside` while the thread is in a call of any such function


class Interpreted(Dispatcher[P, R]):
    """Calls run the plain function, so a debugger can step through it. `explain` and `inspect` still compile."""

    def __init__(self, function: types.FunctionType, options: dict[str, Any]) -> None:
        super().__init__(function, options)
        self._thread = threading.local()
        self._record = Record(-id(self), (), plans.Plan([], 0, [], []), [])  # no compiled program has that number

    def __call__(self, /, *args: P.args, **keywords: P.kwargs) -> R:
        is_helper, _calling.is_inside = getattr(_calling, "is_inside", False), True
        start = time.monotonic()
        try:
            return self.py_func(*args, **keywords)
        finally:
            end = time.monotonic()
            self._thread.seconds, _calling.is_inside = end - start, is_helper
            if not is_helper:  # which counts as part of its caller, as in compiled code
                profiles.note_plain_call(self, self._record, start, end)

    def __repr__(self) -> str:
        return f"<uncompiled function {self.__qualname__}>"

    @property
    def last_run(self) -> Report | None:
        """The report has one entry, for the whole function."""
        if (seconds := getattr(self._thread, "seconds", None)) is None:
            return None
        lines = report.numbered_source(self._function.__code__, source.lines_of(self._function))
        about = hints.Function(self.__name__, is_parallel=False, is_kernel=False, findings=list, recompiling=None)
        whole = Report(about, lines, self._record.plan, None, None, "cpu")
        whole.seconds = seconds
        whole.loops = [report.Loop(tuple(lines), "cpu", "plain Python, as PARLOOP_DISABLE_JIT is 1", (), seconds)]
        return whole
