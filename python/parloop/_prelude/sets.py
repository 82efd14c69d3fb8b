"""set and frozenset. Their items come in the order in which they were added."""

from typing import Any

import numpy as np

from .dicts import is_unchanged, without_gaps
from .hashing import SCRAMBLER, mixed, word_of
from .intrinsics import Value, class_of, item_at
from .structs import Copy, Part, original_of
from .tables import HEADER, Table, new_table


def _is_set(x: Value) -> Value:
    return class_of(x) is Set or class_of(x) is FrozenSet


def _as_set(items: Value) -> Value:
    return items if _is_set(items) else builtin_set(items)


def _common(members: Value, items: Value) -> Value:
    return [item for item in items if item in members]


class AnySet(Table):
    @classmethod
    def to_python(cls, keys: Any, _: None, gaps: Any, __: object) -> object:
        original = original_of(keys, gaps)
        return cls.python_class(without_gaps(keys, gaps)) if original is None else original

    @classmethod
    def from_python(cls, given: Any) -> Copy:
        before = tuple(given)
        keys, gaps = Part(given, before), Part(given, [False])

        def update() -> None:
            if any(gaps) or not is_unchanged(keys, before):
                given.clear()
                given.update(without_gaps(keys, gaps))

        return Copy(cls, (keys, None, gaps, [0] * HEADER), update if cls is Set else None)

    def _add_all(self, items: Value) -> Value:
        for item in items:
            self._put(item, None)
        return self

    def _like(self, items: Value) -> Value:
        return new_table(class_of(self), None)._add_all(items)

    def copy(self) -> Value:
        return self._like(self)

    def union(self, *others: Value) -> Value:
        result = self.copy()
        for other in others:
            result._add_all(other)
        return result

    def intersection(self, *others: Value) -> Value:
        result = self if len(others) else self.copy()
        for other in others:
            result = self._like(_common(result, other))
        return result

    def starred_union(self, *others: Value) -> Value:
        result = self.union(*others[:-1])
        for other in others[-1]:
            result._add_all(other)
        return result

    def starred_intersection(self, *others: Value) -> Value:
        result = self.intersection(*others[:-1])
        for other in others[-1]:
            result = result.intersection(other)
        return result

    def difference(self, *others: Value) -> Value:
        result = self if len(others) else self.copy()
        for other in others:
            unwanted = _as_set(other)
            result = self._like([item for item in result if item not in unwanted])
        return result

    def symmetric_difference(self, other: Value) -> Value:
        other = _as_set(other)
        return self.difference(other)._add_all([item for item in other if item not in self])

    def isdisjoint(self, other: Value) -> Value:
        for item in other:  # noqa: SIM110
            if item in self:
                return False
        return True

    def issuperset(self, other: Value) -> Value:
        for item in other:  # noqa: SIM110
            if item not in self:
                return False
        return True

    def issubset(self, other: Value) -> Value:
        return _as_set(other).issuperset(self)

    def __or__(self, other: Value) -> Value:
        return self.union(other) if _is_set(other) else NotImplemented

    def __and__(self, other: Value) -> Value:
        if not _is_set(other):
            return NotImplemented
        return self._like(_common(other, self) if len(self) < len(other) else _common(self, other))

    def __sub__(self, other: Value) -> Value:
        return self.difference(other) if _is_set(other) else NotImplemented

    def __xor__(self, other: Value) -> Value:
        return self.symmetric_difference(other) if _is_set(other) else NotImplemented

    def __eq__(self, other: Value) -> Value:
        return len(self) == len(other) and self.issuperset(other) if _is_set(other) else NotImplemented

    def __ge__(self, other: Value) -> Value:
        return self.issuperset(other) if _is_set(other) else NotImplemented

    def __gt__(self, other: Value) -> Value:
        return len(self) > len(other) and self.issuperset(other) if _is_set(other) else NotImplemented


class FrozenSet(AnySet):
    _title, python_class = "frozenset", frozenset

    def __word__(self) -> Value:
        word = np.uint64(0)
        for item in self:
            word += mixed(SCRAMBLER, word_of(item))
        return word

    def clear(self) -> None:
        raise AttributeError("'frozenset' object has no attribute 'clear'")


class Set(AnySet):
    _title, python_class = "set", set

    def add(self, item: Value) -> None:
        self._put(item, None)

    def discard(self, item: Value) -> None:
        self._discard(item)

    def remove(self, item: Value) -> None:
        if not self._discard(item):
            raise KeyError(item)

    def pop(self) -> Value:
        if len(self) == 0:
            raise KeyError("pop from an empty set")
        item = item_at(self.key_list, len(self.key_list) - 1)
        self._remove_entry(len(self.key_list) - 1)
        return item

    def update(self, *others: Value) -> None:
        for other in others:
            self._add_all(other)

    def difference_update(self, *others: Value) -> None:
        for other in others:
            for item in list(other):
                self._discard(item)

    def intersection_update(self, *others: Value) -> None:
        for other in others:
            wanted = _as_set(other)
            for item in [item for item in self if item not in wanted]:
                self._discard(item)

    def symmetric_difference_update(self, other: Value) -> None:
        for item in builtin_set(other):
            if not self._discard(item):
                self._put(item, None)

    def __ior__(self, other: Value) -> Value:
        return self._add_all(other) if _is_set(other) else NotImplemented

    def __iand__(self, other: Value) -> Value:
        self.intersection_update(other)
        return self

    def __isub__(self, other: Value) -> Value:
        self.difference_update(other)
        return self

    def __ixor__(self, other: Value) -> Value:
        self.symmetric_difference_update(other)
        return self


def builtin_set(items: Value = (), /) -> Value:
    return new_table(Set, None)._add_all(items)


def builtin_frozenset(items: Value = (), /) -> Value:
    return new_table(FrozenSet, None)._add_all(items)
