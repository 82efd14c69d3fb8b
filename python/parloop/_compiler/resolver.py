"""Answers the front end's questions about Python objects during one compilation.

The front end is C and holds Python objects only as handles. It asks a `Resolver` to look up a name (`find`), to say
what kind of thing an object is (`describe`), to copy a global's value (`freeze`), and for a function's syntax tree
(`define`).
"""

import builtins
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _prelude
from .._errors import UnsupportedError
from .._runtime import codes
from . import source

Description = tuple[int, str, object, int, bool]


class Definition:
    """A function to compile, with its options as bits from codes.py.

    Compiled code can call any object whose `_parloop_definition` attribute is a Definition.
    """

    def __init__(
        self,
        function: types.FunctionType,
        options: int = 0,
        local_types: dict[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        self.function = function
        self.options = options
        self.local_types = local_types or {}
        self.name = name or function.__name__
        self.lines = source.lines_of(function) if options & codes.DECORATED else None
        self.original: object = function
        self.rewrite: Callable[[source.Tree], source.Tree] | None = None
        self.names: dict[str, object] = {}  # extra globals, for the code that `rewrite` adds


def _found(mapping: Any, name: str) -> tuple[object, ...]:
    return (mapping[name],) if name in mapping else ()


def _global(function: types.FunctionType, name: str) -> tuple[object, ...]:
    names = function.__code__.co_freevars
    if name in names and function.__closure__:
        try:
            return (function.__closure__[names.index(name)].cell_contents,)
        except ValueError:
            return ()
    return _found(function.__globals__, name) or _found(function.__builtins__, name) or _found(vars(builtins), name)


def defaults_of(function: types.FunctionType) -> dict[str, object]:
    code, values = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(values) : code.co_argcount]
    return dict(zip(names, values, strict=True)) | (function.__kwdefaults__ or {})


def _name_of(value: object) -> str:
    name = getattr(value, "__name__", None)
    if not isinstance(name, str):
        return f"an object of type {type(value).__name__}"
    if isinstance(value, types.ModuleType):
        return f"the module {name}"
    module = "numpy" if isinstance(value, np.ufunc) and getattr(np, name, None) is value else None
    module = module or getattr(value, "__module__", None)
    return name if module in (None, "builtins", "__main__") else f"{module}.{name}"


def _dtype_number(value: object) -> int | None:
    if isinstance(value, np.dtype) or (isinstance(value, type) and value in np.sctypeDict.values()):
        return codes.DTYPE_NUMBERS.get(np.dtype(value))
    dtype = getattr(value, "_parloop_dtype", None)
    return codes.DTYPE_NUMBERS.get(dtype) if isinstance(dtype, np.dtype) else None


class Resolver:
    def __init__(self) -> None:
        self._definitions: dict[int, Definition] = {}
        self._counterparts: dict[int, tuple[object, object]] = {}
        self._follows_numba = False

    def find(self, kind: int, within: Any, name: str) -> tuple[object, ...]:
        """Looks up `name` in `within`. Returns `(value,)`, or `()` if it is missing, since None is a valid value."""
        if kind == codes.FIND_GLOBAL:
            return _found(within.names, name) or _global(within.function, name)
        if kind == codes.FIND_LIBRARY:
            return (function,) if (function := _prelude.find(name)) else ()
        if kind == codes.FIND_LOCAL_TYPE:
            return _found(within.local_types, name)
        if kind == codes.FIND_DEFAULT:
            return _found(
                defaults_of(within.function) if isinstance(within, Definition) else within._field_defaults, name
            )
        if reply := getattr(type(within), "_parloop_reply", None):
            return (reply(within, name),)
        owner = within.original if isinstance(within, Definition) else within
        return (getattr(owner, name),) if hasattr(owner, name) else ()

    def freeze(self, value: Any) -> object:
        """Copies a global's value, so that later changes to an array or a list do not reach the compiled code."""
        if type(value) is np.ndarray:
            return np.array(value, dtype=value.dtype.newbyteorder("="), order="C")
        if isinstance(value, tuple | list):
            items = [self.freeze(item) for item in value]
            return value._make(items) if hasattr(value, "_make") else tuple(items)
        if isinstance(value, np.ndarray):
            from .hooks import plain_array

            return self.freeze(plain_array(value))
        return value if isinstance(value, np.generic | int | float | complex | slice | range | None) else Opaque(value)

    def _definition(self, function: types.FunctionType, original: object) -> Definition:
        if id(original) not in self._definitions:
            library = _prelude.holds(function)
            name = _prelude.display_name(function) if library else None
            definition = Definition(function, codes.LIBRARY if library else 0, name=name)
            definition.original = original
            self._definitions[id(original)] = definition
        return self._definitions[id(original)]

    def _describe_callable(self, value: Any) -> Description | None:
        if name := _prelude.intrinsic_name(value):
            return (codes.INTRINSIC, name, value, 0, False)
        if _prelude.is_run_by_host(value):
            return (codes.DEFERRED, _name_of(value), value, 0, False)
        definition = getattr(value, "_parloop_definition", None)
        if not isinstance(definition, Definition) or isinstance(value, types.FunctionType | type):
            definition = self._undecorated(value)
        return (codes.FUNCTION, definition.name, definition, 0, False) if definition else None

    def _undecorated(self, value: Any) -> Definition | None:
        """The definition for a callable with none of its own: an overload, the prelude's version, or its source."""
        function = getattr(value, "_parloop_stand_in", None) or _prelude.stand_in(value) or value
        # A bound method is a new object at each lookup, so its id cannot be the key of a definition.
        value = function if isinstance(value, types.MethodType) and function is not value else value
        is_ours = isinstance(function, types.FunctionType) and _prelude.holds(function)
        if self._follows_numba and not is_ours and id(value) not in self._definitions:
            from .._typing import overloads

            if overloaded := overloads.definition_for(value):
                self._definitions[id(value)] = overloaded
        if id(value) in self._definitions or self._is_compilable(function):
            return self._definition(function, value)
        return None

    def _counterpart(self, value: Any) -> object:
        """Replaces a function, type or list class of the real Numba by ours. Other values are returned as given."""
        modules = (type(value).__module__, getattr(value, "__module__", None))
        if "numba" not in sys.modules or not any(str(module).startswith("numba.") for module in modules):
            return value
        if id(value) not in self._counterparts:
            from .._typing import numba_objects

            self._counterparts[id(value)] = (value, numba_objects.counterpart(value))
        return self._counterparts[id(value)][1]

    @staticmethod
    def _is_compilable(function: object) -> bool:
        """Functions of NumPy, SciPy and Numba are left out: an error at the call is clearer than one deep inside."""
        return isinstance(function, types.FunctionType) and not (function.__module__ or "").startswith(
            ("numpy.", "scipy.", "numba.")
        )

    def describe(self, value: Any) -> Description:
        """Classifies an object as (kind, name, handle, dtype number, whether the dtype is a Python number type)."""
        if isinstance(value, str):
            if "\0" in value:
                raise UnsupportedError("a string in compiled code cannot hold a zero character")
            return (codes.STRING, value, value, 0, False)
        value = self._counterpart(value)
        if isinstance(value, type) and value in codes.WEAK_NUMBERS:
            return (codes.DTYPE, "", value, codes.WEAK_NUMBERS[value], True)
        if (number := _dtype_number(value)) is not None:
            return (codes.DTYPE, "", value, number, False)
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            return (codes.TUPLE_CLASS, value.__name__, value, 0, False)
        described = self._describe_callable(value) if callable(value) else None
        return described or (codes.ELLIPSIS if value is ... else codes.OTHER, _name_of(value), value, 0, False)

    def define(self, definition: Definition) -> tuple[object, str, str, int]:
        """The function's syntax tree, file name, name for messages, and option bits."""
        function = definition.function
        library = definition.options & codes.LIBRARY
        tree = source.library_tree(function) if library else source.tree_of(function, definition.lines)
        tree = definition.rewrite(tree) if definition.rewrite else tree
        self._follows_numba |= bool(definition.options & codes.NUMBA_RULES)
        return (tree, function.__code__.co_filename, definition.name, definition.options)


class Opaque:
    """A global that compiled code knows only by its identity, such as a module."""

    def __init__(self, value: object) -> None:
        self.value = value
