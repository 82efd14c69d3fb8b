"""Where each served function ran and for how long, and what to do when parloop cannot compile one."""

import threading
import time
import warnings
from typing import Any

from .._errors import FallbackWarning
from . import _fallback

PARLOOP, NUMBA, INTERPRETER = "parloop", "Numba", "interpreter"
is_kept = may_fall_back = False  # until `install`
is_reported = False  # without a report at exit, only the calls that compile or fall back need to be counted
_entries: dict[tuple[str, str, object], "Entry"] = {}


class _Helpers(threading.local):
    """Those that this thread's compilation has asked for. They count once it succeeds."""

    def __init__(self) -> None:
        self.entries: set[Entry] = set()


helpers = _Helpers()


class Entry:
    def __init__(self, function: Any, kind: str) -> None:
        self.name = f"{function.__module__}.{function.__qualname__}"
        self.kind = kind
        self.places: set[str] = set()
        self.calls = 0
        self.seconds = 0.0
        self.refusal: str | None = None
        code = getattr(function, "__code__", None)
        self._origin = (code.co_filename, code.co_firstlineno) if code else (function.__module__, 1)

    def record(self, place: str, start: float) -> None:
        self.seconds += time.perf_counter() - start
        self.calls += 1
        self.places.add(place)
        while helpers.entries:
            helpers.entries.pop().places.add(place)

    def fall_back(self, error: Exception, place: str) -> None:
        if not may_fall_back:
            self.refusal = self.refusal or str(error)
            raise _fallback.also_numbas(error) from None
        self.places.add(place)
        if self.refusal is None:
            self.refusal = str(error)
            where = "with Numba" if place == NUMBA else "in the interpreter"
            message = f"{self.name} runs {where}, as parloop cannot compile it: {error}"
            warnings.warn_explicit(message, FallbackWarning, *self._origin)


def entry_for(function: Any, kind: str) -> Entry:
    """One entry serves every function that is made from one definition, as by a factory."""
    entry = Entry(function, kind)
    return _entries.setdefault((entry.name, kind, getattr(function, "__code__", None)), entry)


def reached() -> list[Entry]:
    return [entry for entry in _entries.values() if entry.places or entry.refusal]


def _row(entry: Entry) -> tuple[str, ...]:
    usage = (str(entry.calls), f"{entry.seconds:.3f}") if entry.calls else ("helper" if entry.places else "0", "")
    reason = (entry.refusal or "").partition("\n")[0]
    return (entry.name, entry.kind, " and ".join(sorted(entry.places, reverse=True)), *usage, reason)


def report() -> str:
    entries = sorted(reached(), key=lambda entry: -entry.seconds)
    rows = [("function", "kind", "ran with", "calls", "seconds", "why not parloop"), *map(_row, entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    ours = sum(entry.places == {PARLOOP} and not entry.refusal for entry in entries)
    return "\n".join([*lines, f"{ours} of {len(entries)} functions compiled by parloop; seconds include compiling"])
