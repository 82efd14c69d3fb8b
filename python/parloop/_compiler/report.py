"""Reports: where each loop runs, and why.

The engine gives a `Plan` when it compiles a function and a `Run` after each call. `Report` turns them into words.
"""

import linecache
from typing import Any, NamedTuple

from .. import _engine
from .._devices.listing import default_device, place_of
from .._errors import Chain
from .._runtime import codes
from .._stored import stored


class LoopPlan(NamedTuple):
    """What the compiler decided about one loop. describe.c fills in the fields, in this order."""

    kernel: int
    serial: str | None
    library: bool
    chain: Chain
    places: list[Chain]
    notes: list[str]
    threaded: bool
    host_only: str | None
    why_ordered: str | None


class Plan(NamedTuple):
    """What the compiler decided about a function. `temporaries` counts the intermediate arrays that it allocates."""

    loops: list[LoopPlan]
    temporaries: int
    notes: list[str]


class Outcome(NamedTuple):
    """How one loop ran in a call. `ran` is one of the RAN_ codes."""

    ran: int
    lanes: int
    checked: bool
    private_copies: bool
    workers: int
    fallback: str | None


class Run(NamedTuple):
    """What happened in one call: an Outcome for each kernel, and `why` the call ran on the CPU or the GPU."""

    outcomes: list[Any]
    why: int
    cpu_time: float
    device_time: float
    bytes_to_device: int
    bytes_to_host: int
    vendor: int


@stored
class Loop(NamedTuple):
    """One loop after fusion. `lines` are in the reported function; `notes` describe fusion, reductions and checks."""

    lines: tuple[int, ...]
    target: str
    reason: str
    notes: tuple[str, ...]


def _time(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms"


def _placement(run: Run, target: str) -> str:
    """Says why a call ran on the CPU or on the GPU."""
    cpu, device = _time(run.cpu_time), _time(run.device_time)
    if run.why == codes.BY_TIMES:
        return f"calls of this size took {device} on the GPU" + (f" and {cpu} on the CPU" if run.cpu_time else "")
    if run.why in (codes.NOT_YET, codes.BY_ESTIMATE):
        estimate = (
            f"the call takes about {cpu} on the CPU, and the GPU would need at least {device} for copies and launches"
        )
        waiting = run.why == codes.NOT_YET and run.device_time < run.cpu_time
        return f"{estimate}; the saving so far does not cover starting the GPU and compiling" if waiting else estimate
    return {
        codes.SMALL: "too little work to consider a GPU",
        codes.NO_DEVICE: "there is no usable GPU",
        codes.BY_DATA: "the arguments are on the GPU",
    }.get(run.why, f'target="{target}"')


def _planned(plan: LoopPlan, target: str) -> tuple[str, str]:
    """Where a loop would run and why, judging by the plan alone."""
    if plan.serial:
        return "serial", plan.serial
    if not plan.threaded:
        return "cpu", "on the calling thread, as the function lacks parallel=True"
    if target == "cpu":
        return "cpu", 'target="cpu"'
    if plan.host_only:
        return "cpu", f"cannot run on a GPU: {plan.host_only}"
    if target == "auto":
        return (
            "cpu",
            "it moves to a GPU once that would pay" if _engine.device_may_exist() else "there is no usable GPU",
        )
    device = default_device(target)
    if isinstance(device, str):
        return "cpu", f"fell back to the CPU: {device}"
    failure = _engine.device_compiler(place_of(device))[1]
    return ("cpu", f"fell back to the CPU: {failure}") if failure else (device.target, f'target="{target}"')


def _observed(plan: LoopPlan, outcome: Outcome, run: Run, target: str) -> tuple[str, str]:
    """Where a loop did run, and why."""
    if outcome.ran == codes.RAN_IN_ORDER:
        return "serial", plan.why_ordered or "its iterations meet in memory"
    if outcome.fallback:
        return "cpu", f"fell back to the CPU: {outcome.fallback}"
    if not plan.threaded:
        return _planned(plan, target)
    return codes.VENDORS[run.vendor] if outcome.ran == codes.RAN_DEVICE else "cpu", _placement(run, target)


def _how_it_ran(outcome: Outcome) -> list[str]:
    if outcome.ran == codes.RAN_DEVICE:
        notes = [
            f"{outcome.workers} GPU threads share each iteration"
            if outcome.workers > 1
            else "one GPU thread an iteration"
        ]
    else:
        notes = [f"{outcome.workers} threads" if outcome.workers > 1 else "on the calling thread"]
        if outcome.lanes > 1:
            notes.append(f"vectorised in {outcome.lanes} lanes")
        else:
            notes.append("not run in lanes: they would not pay, or the body allocates, calls or updates atomically")
    if outcome.private_copies:
        worker = "group of threads" if outcome.ran == codes.RAN_DEVICE else "thread"
        notes.append(f"each {worker} accumulates into a private copy")
    if outcome.checked:
        notes.append("indices are checked inside the loop: the range test before it did not pass")
    return notes


def _loop(plan: LoopPlan, run: Run | None, target: str) -> Loop | None:
    outcome = Outcome(*run.outcomes[plan.kernel]) if run and plan.kernel >= 0 else None
    notes = list(plan.notes)
    if run and outcome and outcome.ran:
        where, reason = _observed(plan, outcome, run, target)
        notes += _how_it_ran(outcome)
    elif outcome and plan.library:
        return None
    else:
        where, reason = _planned(plan, target)
        notes += ["no iteration ran in this call"] if outcome else []
        notes += [f"runs in order if {plan.why_ordered}"] if plan.why_ordered else []
    return Loop(tuple(sorted({chain[-1][2] for chain in plan.places if chain})), where, reason, tuple(notes))


class Report:
    """The loops of one compiled function. Printing it gives the annotated source."""

    def __init__(self, name: str, source: dict[int, str], plan: Plan, run: Run | None, target: str) -> None:
        self.loops = [loop for each in plan.loops if (loop := _loop(each, run, target))]
        self.temporaries = plan.temporaries
        self.bytes_to_device = run.bytes_to_device if run else 0
        self.bytes_to_host = run.bytes_to_host if run else 0
        self._name, self._source, self._notes = name, source, list(dict.fromkeys(plan.notes))

    def _marks(self, line: int) -> str:
        return " ".join(f"#{k}" for k, loop in enumerate(self.loops, 1) if line in loop.lines)

    def _summary(self) -> str:
        summary = f"{self._name}: {len(self.loops)} loop{'s' * (len(self.loops) != 1)}, "
        summary += f"{self.temporaries} temporar{'y' if self.temporaries == 1 else 'ies'}"
        if self.bytes_to_device or self.bytes_to_host:
            summary += f", {self.bytes_to_device:,} bytes to the GPU and {self.bytes_to_host:,} back"
        return summary

    @staticmethod
    def _details(loop: Loop) -> list[str]:
        fused = [f"fused from lines {', '.join(map(str, loop.lines))}"] if len(loop.lines) > 1 else []
        return fused + list(loop.notes)

    def __str__(self) -> str:
        width = max((len(self._marks(line)) for line in self._source), default=0)
        rows = [self._summary(), ""]
        rows += [f"{line:5} {self._marks(line):{width}} | {text}".rstrip() for line, text in self._source.items()]
        for k, loop in enumerate(self.loops, 1):
            rows += ["", f"#{k} {loop.target}: {loop.reason}", *(f"   {note}" for note in self._details(loop))]
        return "\n".join([*rows, *([""] if self._notes else []), *self._notes])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from html import escape

        colours = {"cpu": "#3b82f633", "serial": "#f9731644"} | dict.fromkeys(codes.VENDORS, "#22c55e33")
        rows = []
        for line, text in self._source.items():
            colour = next((colours[loop.target] for loop in self.loops if line in loop.lines), "none")
            rows.append(f'<div style="background:{colour}">{line:5} {self._marks(line):6} {escape(text)}</div>')
        loops = "".join(
            f'<li><b style="background:{colours[loop.target]}">{loop.target}</b>: {escape(loop.reason)}'
            f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in self._details(loop))}</ul></li>"
            for loop in self.loops
        )
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._notes)
        return f"<div><b>{escape(self._summary())}</b><pre>{''.join(rows)}</pre><ol>{loops}</ol>{notes}</div>"


def numbered_source(code: Any, lines: list[str] | None) -> dict[int, str]:
    lines = lines or linecache.getlines(code.co_filename)
    last = max(end or 0 for _, end, _, _ in code.co_positions())
    return {k: lines[k - 1].rstrip() for k in range(code.co_firstlineno, min(last, len(lines)) + 1)}
