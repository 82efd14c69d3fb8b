"""The values that a function reads from outside, as they are when it is decorated.

Numba compiles a function with explicit signatures at once, which freezes its globals and those of its helpers. We
compile at the first call, so we note the values and use them then.
"""

import types
from typing import Any

import numpy as np

from . import references

# By the function or module in which a name is looked up, and the name.
Snapshot = dict[tuple[object, str], object]


def _copied(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.copy("K")
    if type(value) in (tuple, list):
        return tuple(map(_copied, value))
    return value._make(map(_copied, value)) if isinstance(value, tuple) and hasattr(value, "_make") else value


def _note(snapshot: Snapshot, owner: object, values: dict[str, object], names: set[str]) -> None:
    for name, value in values.items():
        if (owner, name) in snapshot:
            continue
        snapshot[owner, name] = _copied(value)
        if isinstance(value, types.ModuleType):
            _note(snapshot, value, {name: vars(value)[name] for name in names & vars(value).keys()}, names)
        elif isinstance(value, types.FunctionType) and value.__module__ == getattr(owner, "__module__", None):
            _note_function(snapshot, value)
        elif callable(value) and isinstance(helper := getattr(value, "py_func", None), types.FunctionType):
            _note_function(snapshot, helper)


def _note_function(snapshot: Snapshot, function: types.FunctionType) -> None:
    code = function.__code__
    values = references.globals_of(function)
    values |= {code.co_freevars[k]: value for k, value in references.cells_of(function).items()}
    values.pop(function.__name__, None)  # the name is not yet bound to this function
    _note(snapshot, function, values, references.names_in(code))


def take(function: types.FunctionType) -> Snapshot:
    snapshot: Snapshot = {}
    _note_function(snapshot, function)
    return snapshot
