"""Dicts whose keys are part of their type, so that their values need no common one. Each set of keys is a class."""

import functools
from typing import Any, ClassVar

import numpy as np

from .dicts import Dict, have_same_items, new_dict
from .intrinsics import (
    Static,
    Value,
    cell_get,
    cell_set,
    class_of,
    have_one_type,
    is_constant,
    is_textual,
    kind_of,
    new_cell,
    python_numbers,
    refuse,
    result_type,
)
from .structs import Copy, Struct

MOST_FIXED_KEYS = 64


class FixedDict(Struct):
    """A dict with constant strings as keys, and values of different types. This one was passed in."""

    _title, python_class = "dict of mixed values", dict
    names: ClassVar[tuple[str, ...]]
    contents: Value

    @classmethod
    def to_python(cls, contents: tuple[Any, ...]) -> object:
        return dict(zip(cls.names, contents, strict=True))

    def _position(self, key: Value) -> Value:
        position = -1
        for k in tuple(range(len(class_of(self).names))):
            position = k if class_of(self).names[k] == key else position
        return position

    def __len__(self) -> Value:
        return len(class_of(self).names)

    def __iter__(self) -> Value:
        return class_of(self).names

    def __contains__(self, key: Value) -> Value:
        return self._position(key) >= 0

    def __getitem__(self, key: Value) -> Value:
        python_numbers()
        if self._position(key) < 0:
            raise KeyError(key)
        return self.values()[self._position(key)]

    def __setitem__(self, key: Value, value: Value) -> None:
        refuse("**keywords, and a dict of mixed values that is passed in, cannot be changed: use a dataclass")

    def pop(self, *_: Value) -> None:
        self[""] = None

    update = setdefault = __delitem__ = pop

    def __eq__(self, other: Value) -> Value:
        return have_same_items(self, other)

    def get(self, key: Value, default: Value = None) -> Value:
        python_numbers()
        return self[key] if key in self else default

    def __keywords__(self) -> Value:
        return self.items()

    def keys(self) -> Value:
        return class_of(self).names

    def values(self) -> Value:
        return self.contents

    def items(self) -> Value:
        return tuple((class_of(self).names[k], self.values()[k]) for k in tuple(range(len(class_of(self).names))))


class OwnFixedDict(FixedDict):
    """One that compiled code has made. Each value is in a cell."""

    @classmethod
    def to_python(cls, contents: tuple[Any, ...]) -> object:
        return super().to_python(tuple(cell[0] for cell in contents))

    def __setitem__(self, key: Value, value: Value) -> None:
        if not is_constant(self._position(key)) or self._position(key) < 0:
            refuse("a dict whose values have different types keeps its keys, and is assigned to with a constant one")
        cell_set(self.contents[self._position(key)], value)

    def values(self) -> Value:
        return tuple(cell_get(cell) for cell in self.contents)


def _rough_type(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    return tuple(map(_rough_type, value)) if isinstance(value, tuple) else type(value)


@functools.cache
def _with_names(base: Any, *names: str) -> Any:
    return type(base.__name__, (base,), {"names": names})


@Static
def _class_with(_: object, base: Any, *names: str) -> Any:
    return _with_names(base, *names)


def passed_keywords(given: dict[str, Any]) -> Copy:
    return Copy(_with_names(FixedDict, *given), (tuple(given.values()),))


def keyword_dict(*items: Value) -> Value:
    """Stands for a function's `**keywords`."""
    return _class_with(FixedDict, *(key for key, _ in items))(tuple(value for _, value in items))


def passed_dict(given: dict[Any, Any]) -> Copy:
    is_small = len(given) <= MOST_FIXED_KEYS and all(type(key) is str for key in given)
    if is_small and (len(set(map(_rough_type, given.values()))) > 1 or any(map(callable, given.values()))):
        return passed_keywords(given)
    return Dict.from_python(given)


def _are_alike(a: Value, b: Value) -> Value:
    if kind_of(a) == "scalar" and kind_of(b) == "scalar":
        return result_type(a).kind == result_type(b).kind
    return (kind_of(a) == kind_of(b) or (is_textual(a) and is_textual(b))) and have_one_type(a, b)


def dict_display(*items: Value) -> Value:
    """Stands for `{key: value, ...}`."""
    names = tuple(key for key, _ in items if kind_of(key) == "string" and is_constant(key))
    if len(names) == len(items) and len(tuple(0 for _, value in items if not _are_alike(items[0][1], value))):
        return _class_with(OwnFixedDict, *names)(tuple(new_cell(value) for _, value in items))
    table = new_dict()
    if len(items) > 2:  # a loop needs far less code
        return table._assign_all(list(items))
    return table._assign_all(items)
