"""Answers the front end's questions about Python objects during one compilation.

The front end is C and holds Python objects only as handles. It asks a `Resolver` to look up a name (`find`), for the
value there (`constant`), to say what kind of thing an object is (`describe`), and for a function's syntax tree
(`define`). When it is done, `finish` gives the watches that tell a later call whether those answers still hold.
"""

import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _prelude
from .._errors import UnsupportedError
from .._runtime import codes
from . import hooks, source, watches
from .choices import Choices, History, Retry
from .definition import Definition, defaults_of
from .places import NOTHING, Missing, Places, Reading, value_of_name
from .values import Input, Values

Description = tuple[int, str, object, int, bool]


class Translated(Exception):
    """Ends a trial, which only asks whether the front end accepts the function."""


class Computed:
    """A constant for the prelude that depends on the user's globals, and so is computed anew for each compilation."""

    def __init__(self, compute: Callable[["Resolver"], object]) -> None:
        self.compute = compute


def _found(mapping: Any, name: object) -> tuple[object, ...]:
    return (mapping[name],) if name in mapping else ()


def _is_users_method(kind: type, name: str) -> bool:
    """Of a named tuple's class, compiled code can use only the methods, and they alone are worth a watch."""
    method = getattr(kind, name, None)
    function = getattr(method, "py_func", method)
    return isinstance(function, types.FunctionType) and not _prelude.holds(function)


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


def _table(request: str) -> object:
    """The array that frontend/tables.c asks for. Every float comes as a float64."""
    number, _, digits = request.partition(":")
    dtype = codes.DTYPES[int(number)]
    return np.frombuffer(bytes.fromhex(digits), ">f8" if dtype.kind == "f" else ">i8").astype(dtype)


class Resolver:
    """Without `live`, every value is frozen, as under Numba's rules."""

    def __init__(self, history: History, choices: Choices, live: bool, trial: bool) -> None:
        self.values = Values(history, choices)
        self.places = Places(self.values)
        self.inputs: tuple[object, ...] = ()  # their values, in the order of the program's parameters
        self.progress = 0  # the number of names looked up
        self._live, self._trial = live, trial
        self._input_watches: list[watches.Watch] = []
        self._definitions: dict[int, Definition] = {}
        self._counterparts: dict[int, tuple[object, object]] = {}
        self._frozen: dict[int, object] = {}
        self._tables: dict[str, object] = {}
        self._computed: dict[Computed, object] = {}
        self._snapshot: dict[tuple[object, str], object] = {}
        self._follows_numba = False
        self._has_unordered_kernel = False

    def is_live(self, definition: Definition) -> bool:
        """Whether a call must see changes to a function's code, defaults and globals."""
        return self._live and not definition.options & (codes.LIBRARY | codes.NUMBA_RULES)

    def find(self, kind: int, within: Any, name: str) -> tuple[object, ...]:
        """Looks up `name` in `within`. Returns `(value,)`, or `()` if it is missing, since None is a valid value."""
        self.progress += 1
        if kind == codes.FIND_GLOBAL:
            return _found(within.names, name) or self._find_global(within, name)
        if kind == codes.FIND_LIBRARY:
            return (function,) if (function := _prelude.find(name)) else ()
        if kind == codes.FIND_TABLE:
            return _found(self._tables, name) or (self._tables.setdefault(name, _table(name)),)
        if kind == codes.FIND_LOCAL_TYPE:
            return _found(within.local_types, name)
        if kind == codes.FIND_DEFAULT:
            return self._find_default(within, name)
        return self._find_attribute(within, name, kind == codes.FIND_LIVE_ATTRIBUTE)

    def _find_global(self, definition: Definition, name: str) -> tuple[object, ...]:
        if self.is_live(definition):
            return (self.places.name(definition.function, name),)
        key = (definition.function, name)
        if noted := _found(definition.snapshot, key) or _found(self._snapshot, key):
            return noted
        value = value_of_name(definition.function, name)
        return () if value is NOTHING else (value,)

    def _find_default(self, within: Any, name: str) -> tuple[object, ...]:
        if not isinstance(within, Definition):
            return _found(within._field_defaults, name)
        if not self.is_live(within):
            return _found(defaults_of(within.function), name)
        return (reading,) if (reading := self.places.default(within.function, name)) else ()

    def _find_attribute(self, within: Any, name: str, live: bool) -> tuple[object, ...]:
        if reply := getattr(type(within), "_parloop_reply", None):
            return (reply(within, name),)
        owner = within.original if isinstance(within, Definition) else within
        if isinstance(owner, type) and issubclass(owner, tuple):
            live = _is_users_method(owner, name) or (live and not name.startswith("_"))
        if live and self._live:
            return (reading,) if (reading := self.places.attribute(owner, name)) else ()
        if isinstance(owner, types.ModuleType) and (noted := _found(self._snapshot, (owner, name))):
            return noted
        self.places.identify(owner)
        value = getattr(owner, name, NOTHING)
        return () if value is NOTHING else (value,)

    def constant(self, found: object) -> object:
        """What `find` gave, or a literal, as numbers, tuples and Opaque objects. Some of the last may be inputs."""
        if isinstance(found, Reading):
            return self.places.seen(found)
        if isinstance(found, hooks.Opaque):
            return found
        if id(found) not in self._frozen:  # the front end keeps `found` alive
            self._frozen[id(found)] = self.values.frozen(self._with_computed(found))
        return self._frozen[id(found)]

    def _with_computed(self, value: object) -> object:
        if isinstance(value, Computed):
            if value not in self._computed:
                self._computed[value] = value.compute(self)
            return self._computed[value]
        if type(value) is tuple:
            return tuple(map(self._with_computed, value))
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return value._make(map(self._with_computed, value))
        return value

    def orders_kernel(self) -> bool:
        """Whether a ufunc or a stencil must run in order, because the program may write to a global."""
        self._has_unordered_kernel = not self.values.choices.ordered
        return self.values.choices.ordered

    def input(self, handle: Input) -> tuple[object, bool, bool]:
        """An input's present value, whether its shape is a constant, and whether it is a frozen copy."""
        return handle.value, handle.watch.test == watches.SIZES, handle.frozen

    def prefer(self, preference: int, handle: Input | None) -> None:
        """Starts again with what the front end prefers, if that is possible."""
        choices = self.values.choices
        if preference == codes.PREFER_CONSTANT and handle and handle.key:
            raise Retry(choices._replace(constant=choices.constant | {handle.key}))
        if preference == codes.PREFER_LISTS and choices.pass_lists is None and self.values.has_constant_lists:
            raise Retry(choices._replace(pass_lists=True))

    def choose_inputs(self, handles: list[Input]) -> tuple[object, ...]:
        """Is told which inputs the program takes, and returns their values."""
        self._input_watches = [handle.watch for handle in handles]
        self.inputs = tuple(handle.value for handle in handles)
        return self.inputs

    def finish(self, written: list[Input], exported: list[object], changes_given_list: bool) -> tuple[watches.Row, ...]:
        """Returns the program's watches. `exported` holds the objects that it returns, raises or prints."""
        if changes_given_list:  # that list may be a global too
            self.prefer(codes.PREFER_LISTS, None)
        if self._has_unordered_kernel and any(not handle.frozen for handle in written):
            raise Retry(self.values.choices._replace(ordered=True))
        if self._trial:
            raise Translated
        for value in exported:
            self.places.identify(value)
        self.places.loosen()
        return watches.rows_of(self.values.watches, self._input_watches)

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
        if isinstance(value, Input):
            return (codes.INPUT, "", value, 0, False)
        if isinstance(value, Missing):
            return (codes.MISSING, value.message, value.error, 0, False)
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
        if self.is_live(definition):
            self.places.code(function)
        tree = source.library_tree(function) if library else source.tree_of(function)
        tree = definition.rewrite(tree) if definition.rewrite else tree
        self._snapshot |= definition.snapshot
        self._follows_numba |= bool(definition.options & codes.NUMBA_RULES)
        return (tree, function.__code__.co_filename, definition.name, definition.options)
