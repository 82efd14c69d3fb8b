"""Reads globals, closure variables, defaults and attributes as Python does, and leaves a watch on each place."""

import builtins
import operator
import sys
import types
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from .._errors import TypingError
from . import watches
from .adapting import Opaque
from .choices import Key
from .values import Values
from .watches import Watch

NOTHING: Any = object()


class Missing(NamedTuple):
    """A name or an attribute that has been deleted. Compiled code raises this error where it reads it."""

    error: type[Exception]
    message: str


class Reading:
    """The front end's handle for one place. Two names for one object get two, since either may change alone."""

    def __init__(self, watch: Watch, key: Key, value: object, missing: Missing | None = None) -> None:
        self.watch, self.key, self.value, self.missing = watch, key, value, missing
        self.seen: object = NOTHING  # the value as the front end sees it


def _cell_of(function: types.FunctionType, name: str) -> types.CellType | None:
    names = function.__code__.co_freevars
    return function.__closure__[names.index(name)] if name in names and function.__closure__ else None


def _contents(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return NOTHING


def _namespaces(function: types.FunctionType) -> list[dict[str, Any]]:
    chain = (function.__globals__, function.__builtins__, vars(builtins))  # type: ignore[attr-defined, unused-ignore]
    return list({id(names): names for names in chain}.values())


def _entry(names: dict[str, Any], name: str) -> object:
    try:
        return names[name]
    except KeyError:
        return NOTHING


def value_of_name(function: types.FunctionType, name: str) -> object:
    """What a name that is not local means in a function now, or NOTHING. This leaves no watch."""
    if cell := _cell_of(function, name):
        return _contents(cell)
    return next((value for names in _namespaces(function) if (value := _entry(names, name)) is not NOTHING), NOTHING)


def _title(owner: object) -> str:
    name = getattr(owner, "__qualname__", None) or getattr(owner, "__name__", None)
    return name if isinstance(name, str) else type(owner).__qualname__


def _no_attribute(owner: object, name: str) -> Missing:
    if isinstance(owner, types.ModuleType | type):
        subject = f"{'type object' if isinstance(owner, type) else 'module'} {owner.__name__!r}"
    else:
        subject = f"{type(owner).__name__!r} object"
    return Missing(AttributeError, f"{subject} has no attribute {name!r}")


class Places:
    """The places that one attempt at a compilation has read."""

    def __init__(self, values: Values) -> None:
        self._values = values
        self._readings: dict[Hashable, Reading | None] = {}
        self._attributes: dict[int, list[Watch]] = {}  # by the id of their holder
        self._identified: set[int] = set()  # the ids of objects for which no other may stand in
        self.keys: set[Key] = set()

    def _once(self, place: Hashable, read: Callable[[], Reading | None]) -> Reading | None:
        if place not in self._readings:
            self._readings[place] = read()
        return self._readings[place]

    def _watch_entry(self, names: dict[str, Any], name: str) -> Watch:
        if type(names) is dict:
            return self._values.watch(watches.ENTRY, names, sys.intern(name))
        return self._values.watch(watches.RESULT, names, operator.itemgetter(name))

    def code(self, function: types.FunctionType) -> None:
        self._values.watch(watches.FIELD, function, "__code__").expect(watches.SAME, function.__code__)

    def name(self, function: types.FunctionType, name: str) -> Reading | None:
        """A closure variable, a global or a builtin."""
        if cell := _cell_of(function, name):
            return self._once(id(cell), lambda: self._read_cell(function, cell, name))
        return self._once(("global", id(function.__globals__), name), lambda: self._read_global(function, name))

    def _read_cell(self, function: types.FunctionType, cell: types.CellType, name: str) -> Reading:
        message = f"cannot access free variable {name!r} where it is not associated with a value in enclosing scope"
        watch = self._values.watch(watches.FIELD, cell, "cell_contents")
        key = ("cell", function.__module__, function.__qualname__.rpartition(".")[0], name)
        return Reading(watch, key, _contents(cell), Missing(NameError, message))

    def _read_global(self, function: types.FunctionType, name: str) -> Reading:
        for names in _namespaces(function):
            watch, value = self._watch_entry(names, name), _entry(names, name)
            if value is not NOTHING:
                break
        key = ("global", function.__globals__.get("__name__"), name)
        return Reading(watch, key, value, Missing(NameError, f"name {name!r} is not defined"))

    def default(self, function: types.FunctionType, name: str) -> Reading | None:
        return self._once(("default", id(function), name), lambda: self._read_default(function, name))

    def _read_default(self, function: types.FunctionType, name: str) -> Reading | None:
        code, by_position, by_name = function.__code__, function.__defaults__ or (), function.__kwdefaults__ or {}
        key = ("default", function.__module__, function.__qualname__, name)
        position = code.co_varnames.index(name)
        if position >= code.co_argcount and name in by_name:
            parent = self._values.watch(watches.FIELD, function, "__kwdefaults__")
            parent.expect(watches.TYPE, type(by_name))
            return Reading(self._values.watch(watches.ENTRY, None, sys.intern(name), parent), key, by_name[name])
        if 0 <= (k := position - code.co_argcount + len(by_position)) < len(by_position):
            parent = self._values.watch(watches.FIELD, function, "__defaults__")
            parent.expect(watches.SIZES, type(by_position), (len(by_position),))
            return Reading(self._values.watch(watches.ITEM, None, k, parent), key, by_position[k])
        return None

    def attribute(self, owner: object, name: str) -> Reading | None:
        return self._once(("attribute", id(owner), name), lambda: self._read_attribute(owner, name))

    def _read_attribute(self, owner: object, name: str) -> Reading | None:
        _, stem = self._values.object_watches.get(id(owner), (None, ("object", _title(owner))))
        key, value = (*stem, name), getattr(owner, name, NOTHING)
        if type(owner) is types.ModuleType and name in vars(owner):
            watch = self._watch_entry(vars(owner), name)
        else:
            watch = self._values.watch(watches.ATTRIBUTE, owner, sys.intern(name))
            self._attributes.setdefault(id(owner), []).append(watch)
        if value is NOTHING and key not in self._values.history.places:
            return None
        return Reading(watch, key, value, _no_attribute(owner, name))

    def seen(self, reading: Reading) -> object:
        """What the front end sees at a place."""
        if reading.seen is not NOTHING:
            return reading.seen
        if reading.value is not NOTHING:
            self.keys.add(reading.key)
            reading.seen = self._values.live(reading.watch, reading.key, reading.value)
            return reading.seen
        assert reading.missing
        if reading.key not in self._values.history.places:  # a mistake that is worth reporting at once
            raise TypingError(reading.missing.message)
        return Opaque(reading.missing)

    def constant(self, reading: Reading | None) -> Any:
        """The value at a place, for a decision that is made in Python. Raises LookupError if there is none."""
        if reading is None or reading.value is NOTHING:
            raise LookupError
        self._values.keep_constant(reading.key)
        self.seen(reading)
        if isinstance(reading.value, np.ndarray | list):  # its contents may change unseen
            raise LookupError
        self.identify(reading.value)
        place = reading.watch
        if place.test not in (watches.SAME, watches.EQUAL):
            self._values.watch(place.access, place.holder, place.key, place.parent).expect(watches.SAME, reading.value)
        return reading.value

    def identify(self, value: object) -> None:
        """Notes that the program depends on this very object, and not only on the attributes that are watched."""
        self._identified.add(id(value))

    def loosen(self) -> None:
        """Lets an object that only holds attributes be replaced by another of its class, as in `config = Config()`.

        Its attributes are then read from whichever object is there. It must be the only object of its class that the
        function meets, since `is` could otherwise tell the two apart.
        """
        for identity, attributes in self._attributes.items():
            owner = attributes[0].holder
            is_plain = not callable(owner) and not isinstance(owner, types.ModuleType)
            is_alone = self._values.object_counts[type(owner)] == 1 and identity in self._values.object_watches
            if is_plain and is_alone and identity not in self._identified:
                parent, _ = self._values.object_watches[identity]
                parent.expect(watches.TYPE, type(owner))
                for watch in attributes:
                    watch.holder, watch.parent = None, parent

    def forget_values(self) -> None:
        """The program keeps its handles, which must not keep an array alive after its name is bound to another."""
        for reading in filter(None, self._readings.values()):
            reading.value = None
        for handle in self._values.inputs:
            handle.value = None
