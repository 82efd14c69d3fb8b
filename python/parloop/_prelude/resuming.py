"""Generators that cross between Python and compiled code. frontend/resuming.c makes their programs."""

import functools
import weakref
from collections.abc import Iterator as Nodes
from typing import Any, ClassVar

import numpy as np

from .._compiler import hooks
from .._errors import OnlyPythonCanResume, UnsupportedError
from .._runtime import codes
from .asking import pack, parts_of, read_form
from .intrinsics import OnHost, Static, Value, answer_bytes, class_of, foreign, in_try, kind_of, read_only, refuse
from .iterators import Iterator
from .structs import Copy

_passed: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


@Static
def note_listening(compiler: Any) -> None:
    compiler.has_listening_generator = True


@Static
def check_resumable(compiler: Any, yields_containers: int) -> None:
    """Numba has no send() or throw(), and hands over copies of lists."""
    if compiler.passing.follows_numba:
        return
    if compiler.has_listening_generator:
        raise OnlyPythonCanResume("only compiled code can drive a generator that is sent values, or yields in a try")
    if yields_containers:
        raise OnlyPythonCanResume("Python would get copies of the containers or objects that this generator yields")


def _form(nodes: Nodes[tuple[int, int, int, int, Any]]) -> Any:
    """The form (see asking.py) of a result's type."""
    kind, number, flag, count, value = next(nodes)
    if kind == codes.SIG_ARRAY:
        return "array", codes.DTYPES[number], count
    if kind == codes.SIG_SCALAR and value is None:
        return "number", hooks.dtype(number, bool(flag))
    if kind == codes.SIG_DTYPE:
        return None
    parts = [_form(nodes) for _ in range(count)]
    is_text = kind == codes.SIG_STRING or str in (getattr(value, "python_class", None), getattr(value, "result", None))
    if is_text or kind == codes.SIG_NONE:
        return ("text",) if is_text else ("none",)
    if kind == codes.SIG_DEFERRED and flag:  # a number whose type depends on the path
        return parts[0]
    if kind in (codes.SIG_OPTIONAL, codes.SIG_LIST) and parts:
        return "optional" if kind == codes.SIG_OPTIONAL else "list", parts[0]
    if kind == codes.SIG_TUPLE and not flag and (value is None or issubclass(value, tuple)):
        return "tuple", value, *parts
    raise UnsupportedError("a generator that is passed in must yield numbers, arrays or strings: pass a list")


@OnHost
def _next_packed(key: int, kind: Any, arrays: object) -> bytes:
    step = next(((item,) for item in _passed[key]), None)
    return pack(*parts_of(step, kind.form))


@OnHost
def _may_have_changed(array: object) -> None:
    """Calling this keeps the compiler from assuming that an array still holds what it did."""


def _as_copy(x: Value) -> Value:
    """An array comes as a copy, so a write to it could not reach the generator."""
    if kind_of(x) == "tuple" and class_of(x) is None:
        return tuple(_as_copy(item) for item in x)
    return read_only(x) if kind_of(x) == "array" else x


class Resumed(Iterator):
    """A compiled generator that was passed in. Each step is a call of its own program."""

    _title = "generator"
    form: ClassVar[Any]
    key: Value
    arrays: Value  # its own arguments, which this call may have too

    def __step__(self) -> Value:
        if in_try(StopIteration):
            refuse("a try statement cannot catch what a generator that was passed in raises: make it in compiled code")
        raw = answer_bytes(_next_packed(self.key, class_of(self), self.arrays))
        for array in self.arrays:
            foreign(_may_have_changed, array)
        step = read_form(raw, 0, class_of(self).form)[0]
        return None if step is None else (_as_copy(step[0]),)


@functools.cache
def _class_for(form: object) -> Any:
    return type("generator", (Resumed,), {"form": form})


def _arrays_in(value: object) -> tuple[object, ...]:
    if isinstance(value, tuple):
        return tuple(array for item in value for array in _arrays_in(item))
    return (value,) if type(value) is np.ndarray and value.dtype in codes.DTYPE_NUMBERS else ()


def passed_generator(generator: Any) -> Copy:
    _passed[id(generator)] = generator
    return Copy(_class_for(_form(iter(generator._step_types()))), (id(generator), _arrays_in(generator._arguments())))
