"""dict, and its relatives in the collections module."""

import collections
import itertools
import operator
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from .hashing import tag_of
from .intrinsics import (
    Value,
    admit,
    cell_get,
    cell_set,
    class_of,
    have_one_type,
    is_constant,
    is_struct,
    is_textual,
    item_at,
    kind_of,
    new_cell,
    prelude,
    present,
    python_numbers,
    refuse,
    reject,
    result_type,
    set_item_at,
)
from .iterators import NO_DEFAULT
from .operators import is_same_item
from .structs import Copy, Part, Struct, has, original_of
from .tables import FIRST, HEADER, Table, new_table

MOST_FIXED_KEYS = 64


def without_gaps(entries: Iterable[Any], gaps: list[bool]) -> Iterable[Any]:
    return itertools.compress(entries, itertools.chain(map(operator.not_, gaps), itertools.repeat(True)))


def is_unchanged(part: list[object], before: tuple[object, ...]) -> bool:
    return len(part) == len(before) and all(map(operator.is_, part, before))


def _is_mapping(x: Value) -> Value:
    return is_struct(x) and has(x, "items")


class Dict(Table):
    _title, python_class = "dict", dict

    @classmethod
    def to_python(cls, keys: Any, values: Any, gaps: Any, _: object, *more: object) -> object:
        original = original_of(keys, values, gaps)
        items = without_gaps(zip(keys, values, strict=True), gaps)
        if original is not None:
            return original
        return dict(items) if cls is Dict else cls.python_class(*more, dict(items))  # type: ignore[call-overload]

    @classmethod
    def from_python(cls, given: Any, *more: object, types: tuple[Any, Any] = (None, None)) -> Copy:
        """`types` are those of a typed dict's keys and values."""
        before = [
            tuple(map(kind.cast, items) if kind else items)
            for items, kind in zip((given.keys(), given.values()), types, strict=True)
        ]
        keys, values, gaps = Part(given, before[0], types[0]), Part(given, before[1], types[1]), Part(given, [False])

        def update() -> None:
            if any(gaps) or not is_unchanged(keys, before[0]) or not is_unchanged(values, before[1]):
                given.clear()
                for key, value in without_gaps(zip(keys, values, strict=True), gaps):
                    given[key] = value

        return Copy(cls, (keys, values, gaps, [0] * HEADER, *more), update)

    def _empty(self) -> Value:
        return new_table(class_of(self), [])

    def _missing(self, key: Value) -> Value:
        raise KeyError(key)

    def __getitem__(self, key: Value) -> Value:
        python_numbers()
        entry = self._find(key)
        return self._missing(key) if entry < 0 else item_at(self.value_list, entry)

    def __setitem__(self, key: Value, value: Value) -> None:
        self._put(key, value)

    def __delitem__(self, key: Value) -> None:
        if not self._discard(key):
            raise KeyError(key)

    def __reversed__(self) -> Value:
        return self._walk("keys", -1)

    def __eq__(self, other: Value) -> Value:
        return _have_same_items(self, other)

    def __or__(self, other: Value) -> Value:
        return self.copy().__ior__(other) if _is_mapping(other) else NotImplemented

    def __ior__(self, other: Value) -> Value:
        self.update(other)
        return self

    def get(self, key: Value, default: Value = None) -> Value:
        python_numbers()
        entry = self._find(key)
        return default if entry < 0 else item_at(self.value_list, entry)

    def setdefault(self, key: Value, default: Value = None) -> Value:
        key = self._as_key(key)
        tag = tag_of(key)
        entry, place = self._probe(key, tag)
        if entry < 0:
            self._add(key, default, tag, place)
            entry = len(self.key_list) - 1
        return item_at(self.value_list, entry)

    def pop(self, key: Value, default: Value = NO_DEFAULT) -> Value:
        python_numbers()
        entry, place = self._probe(key, tag_of(key))
        if entry < 0:
            if default is NO_DEFAULT:
                raise KeyError(key)
            return default
        value = item_at(self.value_list, entry)
        self._change(place)
        return value

    def _pop_entry(self, last: Value) -> Value:
        if len(self) == 0:
            raise KeyError("popitem(): dictionary is empty")
        entry = len(self.key_list) - 1 if last else item_at(self.slots, FIRST)
        item = self._entry(entry, "items")
        self._remove_entry(entry)
        return item

    def popitem(self) -> Value:
        return self._pop_entry(True)

    def _assign_all(self, other: Value) -> Value:
        for key, value in other.items() if _is_mapping(present(other)) else other:
            self._put(key, value)
        return self

    def update(self, other: Value = ()) -> None:
        self._assign_all(other)

    def copy(self) -> Value:
        return self._empty()._assign_all(self)

    def keys(self) -> Value:
        return View(self, "keys")

    def values(self) -> Value:
        return View(self, "values")

    def items(self) -> Value:
        return View(self, "items")


def _have_same_items(a: Value, b: Value) -> Value:
    if not _is_mapping(b) or len(a) != len(b):
        return False
    for key, value in a.items():  # noqa: SIM110
        if key not in b or not is_same_item(value, b[key]):
            return False
    return True


class View(Struct):
    _title = "view of a dict"
    table: Value
    what: Value

    @classmethod
    def to_python(cls, table: object, what: str) -> object:
        return getattr(table, what)()

    def __len__(self) -> Value:
        return len(self.table)

    def __iter__(self) -> Value:
        return self.table._walk(self.what, 1)

    def __reversed__(self) -> Value:
        return self.table._walk(self.what, -1)

    def __contains__(self, item: Value) -> Value:
        return item in (self.table if self.what == "keys" else self.__iter__())

    def _as_set(self) -> Value:
        return reject("the values of a dict are not a set") if self.what == "values" else set(self)

    def __eq__(self, other: Value) -> Value:
        return self._as_set() == (other._as_set() if class_of(other) is View else other)

    def __and__(self, other: Value) -> Value:
        return self._as_set().intersection(other)

    def __or__(self, other: Value) -> Value:
        return self._as_set().union(other)

    def __sub__(self, other: Value) -> Value:
        return self._as_set().difference(other)


class DefaultDict(Dict):
    _title, python_class = "defaultdict", collections.defaultdict
    default_factory: Value

    @classmethod
    def to_python(cls, keys: Any, values: Any, gaps: Any, _: object, *more: object) -> object:
        return super().to_python(keys, values, gaps, _, *(f.type if isinstance(f, np.dtype) else f for f in more))

    def _empty(self) -> Value:
        return new_table(DefaultDict, [], self.default_factory)

    def __getitem__(self, key: Value) -> Value:
        entry = self._find(key)
        if entry < 0:
            if self.default_factory is None:
                raise KeyError(key)
            return self.setdefault(key, self.default_factory())
        return item_at(self.value_list, entry)


class OrderedDict(Dict):
    _title, python_class = "OrderedDict", collections.OrderedDict

    def __eq__(self, other: Value) -> Value:
        return _have_same_items(self, other) and (class_of(other) is not OrderedDict or list(self) == list(other))

    def popitem(self, last: Value = True) -> Value:
        return self._pop_entry(last)

    def move_to_end(self, key: Value, last: Value = True) -> None:
        if not is_constant(last) or not last:
            refuse("move_to_end() can only move a key to the last place in compiled code")
        self._put(key, self.pop(key))


class Counter(Dict):
    _title, python_class = "Counter", collections.Counter

    def _missing(self, key: Value) -> Value:
        return 0

    def __delitem__(self, key: Value) -> None:
        self._discard(key)

    def __eq__(self, other: Value) -> Value:
        if class_of(other) is not Counter:
            return _have_same_items(self, other)
        return all([self[key] == other[key] for key in list(self) + list(other)])

    def __ior__(self, other: Value) -> Value:
        return refuse("the operators of Counter are not supported: use update() or subtract()")

    def _tally(self, key: Value, change: Value) -> None:
        python_numbers()
        entry = self._find(key)
        if entry < 0:
            self._put(key, change)
        else:
            set_item_at(self.value_list, entry, item_at(self.value_list, entry) + change)

    def _tally_all(self, other: Value, sign: Value) -> None:
        if _is_mapping(other):
            for key, count in other.items():
                self._tally(key, count if sign > 0 else -count)
        else:
            for key in other:
                self._tally(key, sign)

    def update(self, other: Value = ()) -> None:
        self._tally_all(other, 1)

    def subtract(self, other: Value = ()) -> None:
        self._tally_all(other, -1)

    def total(self) -> Value:
        return sum(self.values())

    def most_common(self, n: Value = None) -> Value:
        ranked = sorted(self.items(), key=lambda item: item[1], reverse=True)
        return ranked if n is None else ranked[: max(n, 0)]


class FixedDict(Struct):
    """A dict with constant strings as keys, and values of different types. This one was passed in."""

    _title, python_class = "dict of mixed values", dict
    names: Value
    contents: Value

    @classmethod
    def to_python(cls, names: tuple[str, ...], contents: tuple[Any, ...]) -> object:
        return dict(zip(names, contents, strict=True))

    def _position(self, key: Value) -> Value:
        position = -1
        for k in tuple(range(len(self.names))):
            position = k if self.names[k] == key else position
        return position

    def __len__(self) -> Value:
        return len(self.names)

    def __iter__(self) -> Value:
        return self.names

    def __contains__(self, key: Value) -> Value:
        return self._position(key) >= 0

    def __getitem__(self, key: Value) -> Value:
        python_numbers()
        if self._position(key) < 0:
            raise KeyError(key)
        return self.values()[self._position(key)]

    def __setitem__(self, key: Value, value: Value) -> None:
        refuse("a dict whose values have different types cannot be changed once it is passed in: use a dataclass")

    def __eq__(self, other: Value) -> Value:
        return _have_same_items(self, other)

    def get(self, key: Value, default: Value = None) -> Value:
        python_numbers()
        return self[key] if key in self else default

    def keys(self) -> Value:
        return self.names

    def values(self) -> Value:
        return self.contents

    def items(self) -> Value:
        return tuple((self.names[k], self.values()[k]) for k in tuple(range(len(self.names))))


class OwnFixedDict(FixedDict):
    """One that compiled code has made. Each value is in a cell."""

    @classmethod
    def to_python(cls, names: tuple[str, ...], contents: tuple[Any, ...]) -> object:
        return super().to_python(names, tuple(cell[0] for cell in contents))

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


def passed_dict(given: dict[Any, Any], constant: Any) -> Copy:
    """`constant` makes a value one that compiled code knows by its identity."""
    is_small = len(given) <= MOST_FIXED_KEYS and all(type(key) is str for key in given)
    if is_small and (len(set(map(_rough_type, given.values()))) > 1 or any(map(callable, given.values()))):
        return Copy(FixedDict, (tuple(constant(sys.intern(key)) for key in given), tuple(given.values())))
    return Dict.from_python(given)


def _are_alike(a: Value, b: Value) -> Value:
    if kind_of(a) == "scalar" and kind_of(b) == "scalar":
        return result_type(a).kind == result_type(b).kind
    return (kind_of(a) == kind_of(b) or (is_textual(a) and is_textual(b))) and have_one_type(a, b)


def dict_display(*items: Value) -> Value:
    """Stands for `{key: value, ...}`."""
    names = tuple(key for key, _ in items if kind_of(key) == "string" and is_constant(key))
    if len(names) == len(items) and len(tuple(0 for _, value in items if not _are_alike(items[0][1], value))):
        return OwnFixedDict(names, tuple(new_cell(value) for _, value in items))
    table = new_table(Dict, [])
    if len(items) > 2:  # a loop needs far less code
        return table._assign_all(list(items))
    return table._assign_all(items)


def dict_of_parts(*parts: Value) -> Value:
    """Stands for a display with `**` in it."""
    table = new_table(Dict, [])
    for part in parts:
        table._assign_all(part)
    return table


def builtin_dict(items: Value = (), /) -> Value:
    return dict_of_parts(items)


def dict_fromkeys(keys: Value, value: Value = None, /) -> Value:
    return dict_of_parts([(key, value) for key in keys])


def collections_defaultdict(default_factory: Value = None, items: Value = (), /) -> Value:
    return new_table(DefaultDict, [], default_factory)._assign_all(items)


def collections_OrderedDict(items: Value = (), /) -> Value:
    return new_table(OrderedDict, [])._assign_all(items)


def collections_Counter(items: Value = (), /) -> Value:
    counter = new_table(Counter, [])
    admit(counter.value_list, 0)
    counter.update(items)
    return counter


def empty_typed_dict(key_type: Value, value_type: Value) -> Value:
    table = new_table(Dict, [])
    prelude.declare(table.key_list, key_type)
    prelude.declare(table.value_list, value_type)
    return table
