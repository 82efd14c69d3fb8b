"""Exceptions and warnings, and how they point at the user's source."""

import linecache
import types
import warnings
from collections.abc import Iterator
from typing import NamedTuple

MAX_CALLERS = 3


class TypingError(TypeError):
    """The function cannot be compiled for these arguments."""


class UnsupportedError(TypingError):
    """The function uses something that compiled code does not have."""


# Pickles name this class where it stands: see _stored.py before moving it.
class NoMatchError(TypingError):
    """The arguments fit none of a function's explicit signatures."""


class LiteralNeeded(TypingError):
    """Numba's `literally` was given a value that is not a constant."""


class SerialLoopWarning(UserWarning):
    """A `prange` loop runs in order, because its iterations depend on each other."""


class FallbackWarning(UserWarning):
    """A loop that was meant for a device ran on the CPU, an array was copied, or plain Python ran."""


class AccumulatorWarning(UserWarning):
    """A sum that starts as a Python int becomes a narrow NumPy integer, and may wrap."""


class Place(NamedTuple):
    file: str
    function: str
    line: int
    column: int  # in UTF-8 bytes, as the syntax tree counts


# A source position, followed by the calls that led there, innermost first. Each item has the fields of a Place.
Chain = list[tuple[str, str, int, int]]


def _excerpt(place: Place) -> list[str]:
    line = linecache.getline(place.file, place.line).rstrip()
    before = line.encode()[: place.column].decode(errors="ignore").lstrip().expandtabs(1)
    return [f"    {line.lstrip().expandtabs(1)}", f"    {' ' * len(before)}^"] if line else []


def located(message: str, chain: Chain) -> str:
    """The message, then the line with a caret, then the calls that led there."""
    if not chain:
        return message
    here, *callers = (Place(*place) for place in chain)
    lines = [message, f"  {here.file}:{here.line}, in {here.function}", *_excerpt(here)]
    shown = callers if len(callers) <= MAX_CALLERS + 1 else [*callers[: MAX_CALLERS - 1], None, callers[-1]]
    for caller in shown:
        lines.append(f"  called from {caller.file}:{caller.line}, in {caller.function}" if caller else "  ...")
    return "\n".join(lines)


def without_columns(code: types.CodeType, line: int) -> types.CodeType:
    """Code that claims to be all on one line, without the columns that a traceback would underline."""
    units = len(code.co_code) // 2
    no_columns = b"".join(bytes([0xE8 + min(units - done, 8) - 1, 0]) for done in range(0, units, 8))
    return code.replace(co_firstlineno=line, co_linetable=no_columns)


def _never_started() -> Iterator[None]:
    yield


def _frame_at(place: Place) -> types.FrameType:
    """A frame that claims to be at a place. It is a generator's, because one that had run would refer to its callers,
    which hold the error: that cycle would keep their arrays alive until the next garbage collection."""
    code = _never_started.__code__.replace(co_filename=place.file, co_name=place.function, co_qualname=place.function)
    generator = types.FunctionType(without_columns(code, place.line), {"__name__": place.function})()
    frame: types.FrameType = generator.gi_frame
    return frame


def with_traceback(error: BaseException, chain: Chain) -> BaseException:
    traceback = None
    for place in chain:
        traceback = types.TracebackType(traceback, _frame_at(Place(*place)), 0, place[2])
    return error.with_traceback(traceback)


def warn(message: str, category: type[Warning], chain: Chain) -> None:
    file, _, line, _ = chain[0]
    warnings.warn_explicit(message, category, file, line)


class OnlyPythonCanResume(UnsupportedError):
    """Compiled code could use this generator, but cannot hand it to Python. The function then runs uncompiled."""
