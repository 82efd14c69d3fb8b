"""Answers the front end's questions about Python objects during one compilation.

The front end is C and holds Python objects only as handles. It asks a `Resolver` to look up a name (`find`), for the
value there (`constant`), to say what kind of thing an object is (`describe`), and for a function's syntax tree
(`define`). When it is done, `finish` gives the watches that tell a later call whether those answers still hold.
"""

import ast
import enum
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _prelude
from .._errors import UnsupportedError
from .._prelude.intrinsics import OnHost, Static
from .._prelude.structs import Struct
from .._runtime import codes
from . import hooks, rewriting, source, watches
from .adapting import Opaque, one_dtype
from .choices import Choices, History, Retry
from .definition import Definition, defaults_of
from .passing import Passing
from .places import NOTHING, Missing, Places, Reading, value_of_name
from .syntax import LIBRARY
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


def _is_plain_class(value: object) -> bool:
    if not isinstance(value, type) or value.__module__ in ("builtins", "numpy"):
        return False
    from . import classes

    return classes.is_plain(value) and value is not types.SimpleNamespace


def _tree_of(definition: Definition) -> source.Tree:
    function = definition.function
    if not definition.options & codes.LIBRARY:
        return rewriting.rewritten(function, source.tree_of(function))
    tree = source.library_tree(function)
    if function.__code__.co_flags & inspect.CO_GENERATOR:
        from . import generators

        assert isinstance(tree, ast.FunctionDef)
        generators.as_plain_function(tree, is_library=True)
        ast.fix_missing_locations(tree)
    return tree


def _name_of(value: object) -> str:
    name = "NotImplemented" if value is NotImplemented else getattr(value, "__name__", None)
    if not isinstance(name, str):
        return f"an object of type {type(value).__name__}"
    if isinstance(getattr(value, "__self__", None), np.ufunc):
        return f"{_name_of(value.__self__)}.{name}"  # type: ignore[attr-defined]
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

    def __init__(self, history: History, choices: Choices, passing: Passing, live: bool, trial: bool) -> None:
        self.values = Values(history, choices, passing)
        self.passing = passing
        self.made_of_numbas: set[type] = set()  # the real jitclasses of which the program makes instances
        self.has_listening_generator = False  # one that send() or throw() could reach
        self._evaluated: dict[tuple[object, ...], object] = {}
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
        self._follows_numba = self._has_entry = False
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
        if name.startswith(LIBRARY):
            return (_prelude.find(name.removeprefix(LIBRARY)),)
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
        if isinstance(owner, type) and issubclass(owner, Struct):
            return self._find_in_struct_class(owner, name)
        if isinstance(owner, type) and issubclass(owner, tuple):
            live = _is_users_method(owner, name) or (live and not name.startswith("_"))
        if live and self._live:
            return (reading,) if (reading := self.places.attribute(owner, name)) else ()
        if isinstance(owner, types.ModuleType) and (noted := _found(self._snapshot, (owner, name))):
            return noted
        self.places.identify(owner)
        value = getattr(owner, name, NOTHING)
        return () if value is NOTHING else (value,)

    def _find_in_struct_class(self, kind: type[Struct], name: str) -> tuple[object, ...]:
        """One that stands for a class of the user's has that class's special methods too."""
        value = getattr(kind, name, NOTHING)
        if name.startswith("__") and not isinstance(value, types.FunctionType):
            from . import classes

            is_users = kind.__module__ == classes.__name__
            return classes.special_method(self, kind.python_class, name) if is_users else ()
        return () if value is NOTHING else (value,)

    def attribute(self, owner: object, name: str) -> object:
        """An attribute that exists, as `find` gives it."""
        return self._find_attribute(owner, name, not self._follows_numba)[0]

    def depend_on(self, owner: object, name: str) -> None:
        """Makes a later call compile again if the attribute is another object then."""
        if isinstance(found := self.attribute(owner, name), Reading):
            self.places.constant(found)

    def evaluate(self, function: Static, arguments: list[object]) -> object:
        key = (function, *(x if isinstance(x, str | int) else (id(x),) for x in arguments))
        if key not in self._evaluated:
            for argument in arguments:
                self.places.identify(argument)
            self._evaluated[key] = function.function(self, *map(hooks.original, arguments))
        return self._evaluated[key]

    def needs_characters(self, text: str) -> None:
        """If the string was passed in, the next one will be taken apart too, so it had better be data."""
        passing = self.passing
        if text in (passing.strings_met or ()) and not (passing.strings_as_data or passing.keeps_constants):
            passing.strings_as_data = True
            raise Retry(self.values.choices)

    def constant(self, found: object) -> object:
        """What `find` gave, or a literal, as numbers, tuples and Opaque objects. Some of the last may be inputs."""
        if isinstance(found, Reading):
            return self.places.seen(found)
        if isinstance(found, Opaque):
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
        for owner in self.made_of_numbas:
            if any(getattr(kind, "python_class", None) is owner for kind in exported):
                raise UnsupportedError(f"only Numba can hand a new instance of its jitclass {owner.__name__} to Python")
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
            return (codes.DEFERRED, _name_of(value), value, 0, isinstance(value, OnHost) and value.result is str)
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

            overloads.refuse_if_lowered(value)
            if overloaded := overloads.definition_for(value):
                self._definitions[id(value)] = overloaded
        if id(value) in self._definitions or self._is_compilable(function):
            return self._definition(function, value)
        return None

    def _counterpart(self, value: Any) -> object:
        """Replaces a function, type or list class of the real Numba by ours. Other values are returned as given."""
        modules = (type(value).__module__, getattr(value, "__module__", None))
        is_structref = isinstance(value, type) and hasattr(value, "_numba_box_")
        if "numba" not in sys.modules or not (is_structref or any(str(m).startswith("numba.") for m in modules)):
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
        if isinstance(value, str) and not isinstance(value, enum.Enum):
            if "\0" in value:
                raise UnsupportedError("a constant string cannot hold a zero character: use chr(0)")
            return (codes.STRING, value, value, 0, False)
        if isinstance(value, Input):
            return (codes.INPUT, "", value, 0, False)
        if isinstance(value, Missing):
            return (codes.MISSING, value.message, value.error, 0, False)
        if isinstance(value, type) and issubclass(value, Struct):
            return (codes.STRUCT_CLASS, value._title, value, 0, False)
        if isinstance(value, Static) or hasattr(type(value), "_parloop_kind"):
            return (getattr(value, "_parloop_kind", codes.STATIC), _name_of(value), value, 0, False)
        value = self._counterpart(value)
        if isinstance(value, type) and value in codes.WEAK_NUMBERS:
            return (codes.DTYPE, "", value, codes.WEAK_NUMBERS[value], True)
        if (number := _dtype_number(value)) is not None:
            return (codes.DTYPE, "", value, number, False)
        if isinstance(value, np.dtype) or value is np.float16:
            return (codes.OTHER, f"the dtype {np.dtype(value)}", one_dtype(np.dtype(value)), 0, False)
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            maker = next(kind for kind in value.__mro__ if "__new__" in vars(kind))
            return (codes.TUPLE_CLASS, value.__name__, value, 0, "_fields" not in vars(maker))
        described = self._describe_callable(value) if callable(value) else None
        kind = (
            codes.ELLIPSIS if value is ... else codes.CLASS if not described and _is_plain_class(value) else codes.OTHER
        )
        return described or (kind, _name_of(value), value, 0, False)

    def define(self, definition: Definition) -> tuple[object, str, str, int]:
        """The function's syntax tree, file name, name for messages, and option bits."""
        function = definition.function
        if self.is_live(definition):
            self.places.code(function)
        tree = _tree_of(definition)
        is_pasted, self._has_entry = definition.is_pasted and self._has_entry, True
        tree = definition.rewrite(tree) if definition.rewrite and not is_pasted else tree
        self._snapshot |= definition.snapshot
        self._follows_numba |= bool(definition.options & codes.NUMBA_RULES)
        return (tree, function.__code__.co_filename, definition.name, definition.options)
