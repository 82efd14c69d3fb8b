"""Compares a generated program, compiled, with what plain Python does."""

import re
import warnings
from typing import NamedTuple

import numpy as np

import parloop
from fuzz.overflow import is_too_wide, passes_64_bits
from fuzz.program import call, call_backwards, load
from oracle import launch_policy
from parloop import _engine

LEAST_ROUNDINGS = 1000  # a rounded result may be off by this many units in the last place, or by one for each term
MOST_RUN_BACKWARDS = 5000  # n * m, above which a second plain run costs more than it finds
BAD_INDEX = re.compile(r"index (-?\d+) is out of bounds")


class Verdict(NamedTuple):
    """`kind` is "agreed", "refused" (it does not compile), or a few words for the way in which the program failed."""

    kind: str
    detail: str = ""
    seen: frozenset = frozenset()  # what its calls did: "cpu", "device", "serial", "threads", "lanes" and "raised"

    @property
    def status(self):
        return self.kind if self.kind in ("agreed", "refused") else "failed"


class DisagreementError(Exception):
    """Its arguments are the kind and the detail of a verdict."""


def value_difference(got, want, roundings=0):
    """None, or how two numbers or arrays differ by more than so many roundings."""
    if is_too_wide(want):
        return None if type(got) is int and got == want else f"is {got}, not {want}"
    got, want = np.asarray(got), np.asarray(want)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    if np.array_equal(got, want):
        return None
    if roundings:
        same = np.isclose(got, want, rtol=roundings * float(np.finfo(want.dtype).eps), atol=0, equal_nan=True)
    else:
        same = (got == want) | ((got != got) & (want != want))
    if same.all():
        return None
    place = tuple(int(k) for k in np.argwhere(~same)[0])
    return f"at {place} is {got[place]}, not {want[place]}"


def _memory(array):
    """All the memory that an array is a view of."""
    while getattr(array, "base", None) is not None:
        array = array.base
    return array


def argument_difference(got, want):
    if isinstance(want, list):
        return next(filter(None, map(argument_difference, got, want)), None)
    if not isinstance(want, np.ndarray) or not (found := value_difference(_memory(got), _memory(want))):
        return None
    return value_difference(got, want) or f"has a changed neighbour: its buffer {found}"


def is_same_error(got, want):
    """Whether two exceptions have one type and, as far as their messages can tell, one cause."""
    if type(got) is not type(want):
        return False
    if isinstance(want, KeyError | AssertionError):  # a program raises these itself
        return str(got) == str(want)
    indices = [BAD_INDEX.match(str(error)) for error in (got, want)]
    return not all(indices) or indices[0][1] == indices[1][1]


def difference(got, want, roundings=0, kept_after_error=()):
    """None, or the kind and the detail of the first difference between two outcomes."""
    if not is_same_error(got.error, want.error):
        kind = "wrong error" if got.error and want.error else "needless error" if got.error else "missed error"
        return kind, f"gives {got.error or 'a result'!r}, not {want.error or 'a result'!r}"
    for part, allowed in (("exact", 0), ("rounded", roundings)):
        for position, pair in enumerate(zip(getattr(got, part), getattr(want, part), strict=True)):
            if found := value_difference(*pair, allowed):
                return "wrong value", f"{part} result {position} {found}"
    for position in kept_after_error if want.error else range(len(want.arguments)):
        if found := argument_difference(got.arguments[position], want.arguments[position]):
            return "wrong state after an error" if want.error else "wrong value", f"argument {position} {found}"
    return None


class Trial:
    """The calls of one program. Each method raises DisagreementError at the first fault."""

    def __init__(self, source, target):
        self.source, self.target, self.program = source, target, load(source)
        self.seen = set()
        self.outcomes = {}  # of the compiled calls that returned, by their sizes

    def compile(self):
        return parloop.njit(parallel=self.program.PARALLEL, target=self.target)(self.program.kernel)

    def run(self):
        compiled = self.compile()
        for n, m in self.program.SIZES:
            self.compare(compiled, n, m)
        if self.target == "cpu":
            self.repeat(compiled, "when it is repeated")
            if self.program.FORGETS:
                self.repeat(self.compile(), "after other calls than before")

    def compare(self, compiled, n, m):
        program, where = self.program, f"for n={n}, m={m}: "
        want = call(program.kernel, program.arguments(n, m))
        if isinstance(want.error, NameError | TypeError | AttributeError):
            raise DisagreementError("invalid program", where + repr(want.error))
        got = call(compiled, program.arguments(n, m))
        if isinstance(got.error, parloop.TypingError):
            raise DisagreementError("refused", where + str(got.error))
        if program.MAY_FUSE and want.error and type(got.error) is type(want.error):
            got = got._replace(error=want.error)
        found = difference(got, want, max(LEAST_ROUNDINGS, n * m), program.KEPT_AFTER_ERROR)
        if found and not (isinstance(got.error, OverflowError) and passes_64_bits(self.source, n, m)):
            raise DisagreementError(found[0], where + found[1])
        if got.error:
            self.seen.add("raised")
            return
        self.outcomes[n, m] = got
        self.note_loops(compiled.last_run.loops)
        if self.misses_dependence(compiled.last_run.loops, want, n, m):
            raise DisagreementError("missed dependence", where + "the order of a prange matters, but no loop kept it")

    def note_loops(self, loops):
        for loop in loops:
            if re.search("fell back.*(failed|could not|does not hold)", loop.reason):
                raise DisagreementError("device fault", loop.reason)
            self.seen.add(loop.target if loop.target in ("cpu", "serial") else "device")
            self.seen.update("threads" for note in loop.notes if re.fullmatch(r"\d+ threads", note))
            self.seen.update("lanes" for note in loop.notes if note.startswith("vectorised"))

    def misses_dependence(self, loops, want, n, m):
        """A race seldom shows in the values, as one thread may finish a short loop before the others wake."""
        if self.program.DEPENDENCES != "provable" or not self.program.PARALLEL or n * m > MOST_RUN_BACKWARDS:
            return False
        if not loops or any(loop.target == "serial" or "runs in parts" in " ".join(loop.notes) for loop in loops):
            return False
        return difference(call_backwards(self.source, n, m), want, LEAST_ROUNDINGS + n * m) is not None

    def repeat(self, compiled, when):
        """The same arguments give the same bits, whatever ran in between and on however many threads."""
        threads = parloop.get_num_threads()
        try:
            for number, ((n, m), first) in enumerate(reversed(self.outcomes.items())):
                parloop.set_num_threads(1 + (number + 2) % threads)
                if found := difference(call(compiled, self.program.arguments(n, m)), first):
                    raise DisagreementError("changes between calls", f"for n={n}, m={m}, {when}: {found[1]}")
        finally:
            parloop.set_num_threads(threads)


def examine(source, target="cpu"):
    trial, live = Trial(source, target), _engine.live_counts()
    try:
        with launch_policy(trial.program.POLICY), warnings.catch_warnings(action="ignore"):
            trial.run()
    except DisagreementError as error:
        return Verdict(*error.args, frozenset(trial.seen))
    trial.outcomes.clear()
    leaked = any(now > then for now, then in zip(_engine.live_counts(), live, strict=True))
    return Verdict("leaked buffer" if leaked else "agreed", "", frozenset(trial.seen))
