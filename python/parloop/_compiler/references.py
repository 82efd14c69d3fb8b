"""Finds the globals and closure variables that a function uses, by reading its bytecode."""

import dis
import types
from collections.abc import Iterator

from .source import nested_code


def names_in(code: types.CodeType) -> set[str]:
    """The globals and attributes that are named anywhere in a function."""
    return {name for each in (code, *nested_code(code)) for name in each.co_names}


def globals_of(function: types.FunctionType) -> dict[str, object]:
    codes = (function.__code__, *nested_code(function.__code__))
    names = {i.argval for code in codes for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL"}
    return {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}


def cells_of(function: types.FunctionType) -> dict[int, object]:
    """The closure's variables that have a value, by position."""
    values = {}
    for k, cell in enumerate(function.__closure__ or ()):
        try:
            values[k] = cell.cell_contents
        except ValueError:
            continue
    return values


def _reached_from(function: types.FunctionType) -> Iterator[object]:
    """The values that a function uses from outside, including items of tuples and the module members that it names."""
    names, modules = names_in(function.__code__), set()
    pending = [*globals_of(function).values(), *cells_of(function).values(), function.__defaults__]
    pending += (function.__kwdefaults__ or {}).values()
    while pending:
        value = pending.pop()
        if isinstance(value, tuple):
            pending += value
        elif isinstance(value, types.ModuleType) and value not in modules:
            modules.add(value)
            pending += (vars(value)[name] for name in names if name in vars(value))
        yield value


def _is_random(value: object) -> bool:
    owner = getattr(value, "__self__", value)
    module = owner.__name__ if isinstance(owner, types.ModuleType) else getattr(owner, "__module__", None)
    return isinstance(module, str) and (module == "random" or module.startswith("numpy.random"))


def has_effects(function: types.FunctionType) -> bool:
    """Whether a function or its helpers may print or draw random numbers."""
    seen, pending = {function}, [function]
    while pending:
        function = pending.pop()
        if names_in(function.__code__) & {"print", "random"}:
            return True
        for value in _reached_from(function):
            if value is print or _is_random(value):
                return True
            helper = getattr(value, "py_func", value) if callable(value) else None
            ours = isinstance(helper, types.FunctionType) and not (helper.__module__ or "").startswith("numpy")
            if isinstance(helper, types.FunctionType) and ours and helper not in seen:
                seen.add(helper)
                pending.append(helper)
    return False
