"""`parloop.profile()`: the time of all compiled calls, by function, loop and line."""

import collections
import linecache
import os
import struct
import textwrap
import threading
import time
import types
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .. import _engine, _prelude
from .._compiler import plans, report
from .._errors import Chain
from .._stored import public
from . import compile_listeners, times
from .times import Times, duration

if TYPE_CHECKING:
    from .._compiler.dispatcher import Dispatcher, Record

MAX_EVENTS = 200_000  # of the trace. The tables count everything
MAX_ROWS = 20  # of each printed table
_SHARED_ACCOUNTS = {times.COMPILING: "compiling", times.COPYING: "copying", times.WAITING: "waiting for the GPU"}

_active: tuple["Profile", ...] = ()
_lock = threading.RLock()  # a signal handler may make a call while its thread holds this


class FunctionTime(NamedTuple):
    """`seconds` is the time of running, without `compiling` and `copying`."""

    name: str
    file: str
    line: int
    calls: int
    seconds: float
    compiling: float
    copying: float


class LoopTime(NamedTuple):
    function: str
    file: str
    lines: tuple[int, ...]
    seconds: float


class LineTime(NamedTuple):
    file: str
    line: int
    seconds: float


class _Program:
    """The calls of one program. `loops` has the places of each account that is a loop's."""

    def __init__(self, dispatcher: "Dispatcher[..., Any]", record: "Record") -> None:
        self.dispatcher, self.record, code = dispatcher, record, dispatcher._shown_function().__code__
        self.function = (dispatcher.__name__, code.co_filename, code.co_firstlineno)
        self.loops = plans.places_by_account(record.plan)
        self.calls = 0
        self.seconds: dict[int, float] = collections.defaultdict(float)  # by account
        self.slowest: tuple[float, plans.Run, Times] | None = None

    def name_of(self, account: int) -> str:
        return _SHARED_ACCOUNTS.get(account) or f"loop on {_lines_text(report.lines_in(self.loops[account]))}"


class _Event(NamedTuple):
    program: _Program
    account: int | None  # None for a whole call
    thread: int
    start: float
    end: float


def _lines_text(lines: tuple[int, ...]) -> str:
    return f"line{'s' * (len(lines) != 1)} {', '.join(map(str, lines))}"


def _table(head: tuple[str, ...], numbers: int, rows: list[tuple[str, ...]]) -> list[str]:
    """The first `numbers` columns are aligned to the right."""
    if not rows:
        return []
    shown = [head, *rows[:MAX_ROWS]]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    pads = [str.rjust] * numbers + [str.ljust] * (len(head) - numbers)
    lines = ["  ".join(pad(x, n) for pad, x, n in zip(pads, row, widths, strict=True)).rstrip() for row in shown]
    return ["", *lines, *([f"and {len(rows) - MAX_ROWS} more"] if len(rows) > MAX_ROWS else [])]


@public
class Profile:
    """Records the compiled calls of every thread while its `with` block runs. Printing it gives the tables."""

    def __init__(self) -> None:
        self.seconds = 0.0  # of the block
        self._programs: dict[int, _Program] = {}
        self._events: list[_Event] = []
        self._threads: dict[int, str] = {}
        self._dropped = 0
        self._started = 0.0

    def __enter__(self) -> Self:
        global _active
        with _lock:
            if self in _active:
                raise RuntimeError("this profile is already recording")
            _active = (*_active, self)
            _engine.set_recorder(_note_call)
        self._started = time.monotonic()
        return self

    def __exit__(self, kind: object, error: object, traceback: types.TracebackType | None) -> None:
        global _active
        self.seconds += time.monotonic() - self._started
        with _lock:
            _active = tuple(profile for profile in _active if profile is not self)
            _engine.set_recorder(_note_call if _active else None)

    def _program(self, dispatcher: "Dispatcher[..., Any]", record: "Record") -> _Program:
        if record.number not in self._programs:
            self._programs[record.number] = _Program(dispatcher, record)
        return self._programs[record.number]

    def _add_event(self, program: _Program, account: int | None, start: float, end: float) -> None:
        if len(self._events) == MAX_EVENTS:
            self._dropped += 1
            return
        thread = threading.get_native_id()
        if thread not in self._threads:
            self._threads[thread] = threading.current_thread().name
        self._events.append(_Event(program, account, thread, start, end))

    def _loop_seconds(self) -> list[tuple[_Program, list[Chain], float]]:
        with _lock:
            return [
                (program, places, seconds)
                for program in self._programs.values()
                for account, places in program.loops.items()
                if (seconds := program.seconds.get(account))
            ]

    @property
    def functions(self) -> list[FunctionTime]:
        """The slowest first. A helper is compiled into its caller, and counts as part of it."""
        groups = collections.defaultdict(list)
        rows = []
        with _lock:
            for program in self._programs.values():
                groups[program.function].append(program)
            for function, programs in groups.items():
                compiling, copying = (sum(p.seconds[k] for p in programs) for k in (times.COMPILING, times.COPYING))
                running = max(sum(sum(p.seconds.values()) for p in programs) - compiling - copying, 0.0)
                rows.append(FunctionTime(*function, sum(p.calls for p in programs), running, compiling, copying))
        return sorted(rows, key=lambda row: -(row.seconds + row.compiling + row.copying))

    @property
    def loops(self) -> list[LoopTime]:
        """The slowest first. Loops that stand on the same lines share a row."""
        totals: dict[tuple[tuple[str, str, int], tuple[int, ...]], float] = collections.defaultdict(float)
        for program, places, seconds in self._loop_seconds():
            totals[program.function, report.lines_in(places)] += seconds
        rows = (LoopTime(name, file, lines, seconds) for ((name, file, _), lines), seconds in totals.items())
        return sorted(rows, key=lambda row: -row.seconds)

    @property
    def lines(self) -> list[LineTime]:
        """The slowest first, in helpers too. The lines that were fused into one loop share its time equally."""
        totals: dict[tuple[str, int], float] = collections.defaultdict(float)
        for _, places, seconds in self._loop_seconds():
            lines = {(chain[0][0], chain[0][2]) for chain in places if chain}
            for line in lines:
                totals[line] += seconds / len(lines)
        return sorted((LineTime(*line, seconds) for line, seconds in totals.items()), key=lambda row: -row.seconds)

    @property
    def hints(self) -> list[str]:
        """Those of the slowest call of each of the slowest functions."""
        hints: list[str] = []
        for row in self.functions[:MAX_ROWS]:
            with _lock:
                calls = [(p.slowest, p) for p in self._programs.values() if p.function == row[:3] and p.slowest]
            if calls:
                (_, run, measured), program = max(calls, key=lambda call: call[0][0])
                found = program.dispatcher._report(program.record, run, measured).hints
                hints += [f"{row.name}: {hint}" for hint in found]
        return hints

    def __str__(self) -> str:
        functions = self.functions
        running = sum(row.seconds for row in functions)
        compiling, copying = sum(row.compiling for row in functions), sum(row.copying for row in functions)

        def timed(seconds: float) -> tuple[str, str]:
            return duration(seconds), f"{seconds / running if running else 0:.0%}"

        def place(file: str, line: int) -> str:
            return f"{os.path.basename(file)}:{line}"

        def apart(seconds: float) -> str:
            return duration(seconds) if seconds else "-"

        rows = [
            f"{duration(self.seconds)} in all: {duration(running)} running compiled code, "
            f"{duration(compiling)} compiling" + (f", {duration(copying)} copying" if copying else "")
        ]
        by_function: list[tuple[str, ...]] = [
            (*timed(f.seconds), str(f.calls), apart(f.compiling), apart(f.copying), f.name, place(f.file, f.line))
            for f in functions
        ]
        rows += _table(("running", "share", "calls", "compiling", "copying", "function", ""), 5, by_function)
        by_loop: list[tuple[str, ...]] = [(*timed(x.seconds), x.function, _lines_text(x.lines)) for x in self.loops]
        rows += _table(("running", "share", "loop", ""), 2, by_loop)
        by_line: list[tuple[str, ...]] = [
            (*timed(x.seconds), place(x.file, x.line), linecache.getline(x.file, x.line).strip()) for x in self.lines
        ]
        rows += _table(("running", "share", "line", ""), 2, by_line)
        if hints := self.hints:
            rows += ["", *(textwrap.fill(f"Hint for {hint}", 110, subsequent_indent="    ") for hint in hints)]
        if self._dropped:
            rows += ["", f"The trace has the first {MAX_EVENTS:,} events, and lacks {self._dropped:,}."]
        return "\n".join(rows)

    __repr__ = __str__

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes each call and loop in the Trace Event format, which Perfetto opens."""
        import json

        process = os.getpid()
        with _lock:
            events, threads = list(self._events), dict(self._threads)
        origin = min((event.start for event in events), default=0.0)
        rows: list[dict[str, object]] = [
            {"ph": "M", "name": "thread_name", "pid": process, "tid": thread, "args": {"name": name}}
            for thread, name in threads.items()
        ]
        for program, account, thread, start, end in events:
            function, file, line = program.function
            name = function if account is None else program.name_of(account)
            # Whole nanoseconds, so that rounding cannot make an event stick out of the one around it.
            first, last = round((start - origin) * 1e9), round((end - origin) * 1e9)
            about = {"function": function, "file": file, "line": line}
            rows.append(
                {"ph": "X", "name": name, "pid": process, "tid": thread, "args": about}
                | {"ts": first / 1e3, "dur": (last - first) / 1e3}
            )
        with open(path, "w", encoding="utf-8", errors="backslashreplace") as output:
            json.dump({"traceEvents": rows}, output, ensure_ascii=False)  # Perfetto shows escapes as they are written


@public
def profile() -> Profile:
    """Times every compiled call inside a `with` block: `with parloop.profile() as times: ...`, then `print(times)`."""
    return Profile()


def _is_internal(dispatcher: "Dispatcher[..., Any]") -> bool:
    """parloop's own compiled routines, such as the large sort, count in the line that called them."""
    return _prelude.holds(dispatcher._shown_function())


def _note_call(dispatcher: "Dispatcher[..., Any]", start: float, end: float, spans: bytes) -> None:
    """The extension calls this after each call. The times are those of time.monotonic."""
    if _is_internal(dispatcher) or not (last := dispatcher._last_times()):
        return
    record, run, measured = last
    with _lock:
        for each in _active:
            program = each._program(dispatcher, record)
            program.calls += 1
            for account, seconds in enumerate(measured.seconds):
                program.seconds[account] += seconds
            running = measured.total - measured.seconds[times.COMPILING]
            if not program.slowest or running > program.slowest[0]:
                program.slowest = (running, run, measured)
            each._add_event(program, None, start, end)
            for first, last_moment, account in struct.iter_unpack("ddq", spans):
                each._add_event(program, account, first, last_moment)


def _note_compiling(dispatcher: "Dispatcher[..., Any]", record: "Record", start: float, end: float) -> None:
    if not _active or _is_internal(dispatcher):
        return
    with _lock:
        for each in _active:
            program = each._program(dispatcher, record)
            program.seconds[times.COMPILING] += end - start
            each._add_event(program, times.COMPILING, start, end)


def note_plain_call(dispatcher: "Dispatcher[..., Any]", record: "Record", start: float, end: float) -> None:
    """A call under PARLOOP_DISABLE_JIT, which has no loops to tell apart."""
    if not _active:
        return
    with _lock:
        for each in _active:
            program = each._program(dispatcher, record)
            program.calls += 1
            program.seconds[times.OTHER] += end - start
            each._add_event(program, None, start, end)


def _in_child() -> None:
    """A forked child's calls could never reach the parent's profile, and another thread may have held the lock."""
    global _active, _lock
    _active, _lock = (), threading.RLock()
    _engine.set_recorder(None)


compile_listeners.append(_note_compiling)
os.register_at_fork(after_in_child=_in_child)
