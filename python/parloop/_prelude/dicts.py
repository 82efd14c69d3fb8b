"""dict, and its relatives in the collections module."""

import collections
import importlib
import itertools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from .hashing import tag_of
from .intrinsics import (
    Value,
    admit,
    allow_mixing,
    class_of,
    follows_numba,
    is_struct,
    item_at,
    prelude,
    present,
    python_numbers,
    reject,
    set_item_at,
)
from .iterators import NO_DEFAULT
from .operators import is_same_item
from .structs import Copy, Part, Struct, has, original_of
from .tables import FIRST, HEADER, Table, key_at, new_table, pair_at, value_at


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
        if not keys and any(types := tuple(getattr(part, "item_type", None) for part in (keys, values))):
            return importlib.import_module("parloop.numba.typed").Dict._with_types(types)
        return dict(items) if cls is Dict else cls.python_class(*more, dict(items))  # type: ignore[call-overload]

    @classmethod
    def from_python(cls, given: Any, *more: object, types: tuple[Any, Any] = (None, None), convert: Any = None) -> Copy:
        """`types` are those of a typed dict's keys and values, and `convert` makes a value fit for it."""
        before = [
            tuple(map(kind.cast, items) if kind else items)
            for items, kind in zip((given.keys(), given.values()), types, strict=True)
        ]
        keys, values, gaps = Part(given, before[0], types[0]), Part(given, before[1], types[1]), Part(given, [False])

        def update() -> None:
            if any(gaps) or not is_unchanged(keys, before[0]) or not is_unchanged(values, before[1]):
                fitting = list(map(convert, values)) if convert else values
                given.clear()
                for key, value in without_gaps(zip(keys, fitting, strict=True), gaps):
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
        return self._walk(key_at, -1)

    def __eq__(self, other: Value) -> Value:
        return have_same_items(self, other)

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
        item = pair_at(self, entry)
        self._remove_entry(entry)
        return item

    def popitem(self) -> Value:
        return self._pop_entry(True)

    def _assign_all(self, other: Value) -> Value:
        for key, value in other.items() if _is_mapping(present(other)) else other:
            self._put(key, value)
        return self

    def update(self, other: Value = (), /, **more: Value) -> None:
        self._assign_all(other)._assign_all(more.items())

    def copy(self) -> Value:
        return self._empty()._assign_all(self)

    def keys(self) -> Value:
        return View(self, key_at)

    def values(self) -> Value:
        return View(self, value_at)

    def items(self) -> Value:
        return View(self, pair_at)


def have_same_items(a: Value, b: Value) -> Value:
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
    def to_python(cls, table: object, what: object) -> object:
        return getattr(table, "keys" if what is key_at else "values" if what is value_at else "items")()

    def __len__(self) -> Value:
        return len(self.table)

    def __iter__(self) -> Value:
        return self.table._walk(self.what, 1)

    def __reversed__(self) -> Value:
        return self.table._walk(self.what, -1)

    def __contains__(self, item: Value) -> Value:
        return item in (self.table if self.what is key_at else self.__iter__())

    def _as_set(self) -> Value:
        return reject("the values of a dict are not a set") if self.what is value_at else set(self)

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
        return have_same_items(self, other) and (class_of(other) is not OrderedDict or list(self) == list(other))

    def popitem(self, last: Value = True) -> Value:
        return self._pop_entry(last)

    def move_to_end(self, key: Value, last: Value = True) -> None:
        value = self.pop(key)
        others = [] if last else list(self.items())
        if not last:
            self.clear()
        self._put(key, value)
        self._assign_all(others)


class Counter(Dict):
    _title, python_class = "Counter", collections.Counter

    def _missing(self, key: Value) -> Value:
        return 0

    def __delitem__(self, key: Value) -> None:
        self._discard(key)

    def __eq__(self, other: Value) -> Value:
        if class_of(other) is not Counter:
            return have_same_items(self, other)
        return all([self[key] == other[key] for key in list(self) + list(other)])

    def _combined(self, other: Value, combine: Value) -> Value:
        """Only positive counts are kept."""
        if class_of(other) is not Counter:
            return NotImplemented
        result = collections_Counter()
        for key in list(self) + [key for key in other if key not in self]:
            count = combine(self[key], other[key])
            if count > 0:
                result._put(key, count)
        return result

    def _update_to(self, result: Value) -> Value:
        for key in [key for key in self if key not in result]:
            self._discard(key)
        return self._assign_all(result)

    def __add__(self, other: Value) -> Value:
        return self._combined(other, operator.add)

    def __sub__(self, other: Value) -> Value:
        return self._combined(other, operator.sub)

    def __and__(self, other: Value) -> Value:
        return self._combined(other, min)

    def __or__(self, other: Value) -> Value:
        return self._combined(other, max)

    def __iadd__(self, other: Value) -> Value:
        return self._update_to(self + other)

    def __isub__(self, other: Value) -> Value:
        return self._update_to(self - other)

    def __iand__(self, other: Value) -> Value:
        return self._update_to(self & other)

    def __ior__(self, other: Value) -> Value:
        return self._update_to(self | other)

    def elements(self) -> Value:
        for key, count in self.items():
            for _ in range(count):
                yield key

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

    def update(self, other: Value = (), /, **more: Value) -> None:
        self._tally_all(other, 1)
        self._tally_all(more, 1)

    def subtract(self, other: Value = (), /, **more: Value) -> None:
        self._tally_all(other, -1)
        self._tally_all(more, -1)

    def total(self) -> Value:
        return sum(self.values())

    def most_common(self, n: Value = None) -> Value:
        ranked = sorted(self.items(), key=lambda item: item[1], reverse=True)
        return ranked if n is None else ranked[: max(n, 0)]


def new_dict() -> Value:
    return new_table(Dict, [] if follows_numba() else allow_mixing([]))


def dict_of_parts(*parts: Value) -> Value:
    """Stands for a display with `**` in it."""
    table = new_dict()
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
