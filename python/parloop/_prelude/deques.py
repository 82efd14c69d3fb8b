"""collections.deque: the end of a list, which has spare places at its start."""

import collections
from typing import Any

from .dicts import is_unchanged
from .intrinsics import Value, append, cell_get, cell_set, class_of, item_at, new_cell, resize_list, set_item_at
from .iterators import Iterator
from .lists import as_index, existing_position, list_count, list_index
from .structs import Copy, Part, Struct, original_of

# The counters: the number of spare places, and how often an item has come or gone.
SPARE, CHANGES = range(2)


class Deque(Struct):
    _title, python_class = "deque", collections.deque
    places: Value
    counters: Value
    maxlen: Value

    @classmethod
    def to_python(cls, places: Any, counters: list[int], maxlen: int | None) -> object:
        original = original_of(places, counters)
        return collections.deque(places[counters[SPARE] :], maxlen) if original is None else original

    @classmethod
    def from_python(cls, given: collections.deque[Any]) -> Copy:
        before = tuple(given)
        places, counters = Part(given, before), Part(given, [0, 0])

        def update() -> None:
            if counters[CHANGES] or not is_unchanged(places, before):
                given.clear()
                given.extend(places[counters[SPARE] :])

        return Copy(cls, (places, counters, given.maxlen), update)

    def get_maxlen(self) -> Value:
        return self.maxlen

    def _spare(self) -> Value:
        return item_at(self.counters, SPARE)

    def _changed(self, spare: Value) -> None:
        set_item_at(self.counters, SPARE, spare)
        set_item_at(self.counters, CHANGES, item_at(self.counters, CHANGES) + 1)

    def __is__(self, other: Value) -> Value:
        return self.places is other.places

    def __len__(self) -> Value:
        return len(self.places) - self._spare()

    def __iter__(self) -> Value:
        return Walk(self, new_cell(0), item_at(self.counters, CHANGES))

    def __getitem__(self, index: Value) -> Value:
        return item_at(self.places, self._spare() + existing_position(index, len(self), "deque index out of range"))

    def __setitem__(self, index: Value, item: Value) -> None:
        set_item_at(self.places, self._spare() + existing_position(index, len(self), "deque index out of range"), item)

    def __eq__(self, other: Value) -> Value:
        return class_of(other) is Deque and list(self) == list(other)

    def append(self, item: Value) -> None:
        append(self.places, item)
        self._changed(self._spare())
        if self.maxlen is not None and len(self) > self.maxlen:
            self.popleft()

    def appendleft(self, item: Value) -> None:
        spare, count = self._spare(), len(self)
        if spare == 0:
            spare = count // 2 + 1
            for _ in range(spare):
                append(self.places, item)
            for k in range(count - 1, -1, -1):
                set_item_at(self.places, spare + k, item_at(self.places, k))
        set_item_at(self.places, spare - 1, item)
        self._changed(spare - 1)
        if self.maxlen is not None and len(self) > self.maxlen:
            self.pop()

    def pop(self) -> Value:
        if len(self) == 0:
            raise IndexError("pop from an empty deque")
        item = item_at(self.places, len(self.places) - 1)
        resize_list(self.places, len(self.places) - 1)
        self._changed(self._spare())
        return item

    def popleft(self) -> Value:
        if len(self) == 0:
            raise IndexError("pop from an empty deque")
        item, spare, count = item_at(self.places, self._spare()), self._spare() + 1, len(self) - 1
        if spare > 2 * count + 16:
            for k in range(count):
                set_item_at(self.places, k, item_at(self.places, spare + k))
            resize_list(self.places, count)
            spare = 0
        self._changed(spare)
        return item

    def extend(self, items: Value) -> None:
        for item in list(items):
            self.append(item)

    def extendleft(self, items: Value) -> None:
        for item in list(items):
            self.appendleft(item)

    def clear(self) -> None:
        resize_list(self.places, 0)
        self._changed(0)

    def copy(self) -> Value:
        return collections_deque(self, self.maxlen)

    def count(self, item: Value) -> Value:
        return list_count(self, item)

    def index(self, item: Value) -> Value:
        return list_index(list(self), item)

    def __as_list__(self) -> Value:
        return list(self)

    def _change_as_list(self, change: Value) -> None:
        items = list(self)
        change(items)
        self.clear()
        self.extend(items)

    def remove(self, item: Value) -> None:
        self._change_as_list(lambda items: items.remove(item))

    def insert(self, index: Value, item: Value) -> None:
        if self.maxlen is not None and len(self) == self.maxlen:
            raise IndexError("deque already at its maximum size")
        self._change_as_list(lambda items: items.insert(index, item))

    def __delitem__(self, index: Value) -> None:
        self._change_as_list(lambda items: items.pop(index))

    def __iadd__(self, items: Value) -> Value:
        self.extend(items)
        return self

    def reverse(self) -> None:
        items = list(self)
        self.clear()
        self.extendleft(items)

    def rotate(self, n: Value = 1) -> None:
        count = len(self)
        right = as_index(n) % max(count, 1)
        for _ in range(right if 2 * right <= count else 0):
            self.appendleft(self.pop())
        for _ in range(count - right if 2 * right > count else 0):
            self.append(self.popleft())


class Walk(Iterator):
    deque: Value
    position: Value
    changes: Value

    def __step__(self) -> Value:
        k = cell_get(self.position)
        if item_at(self.deque.counters, CHANGES) != self.changes:
            raise RuntimeError("deque mutated during iteration")
        if k >= len(self.deque):
            return None
        cell_set(self.position, k + 1)
        return (item_at(self.deque.places, self.deque._spare() + k),)


def collections_deque(iterable: Value = (), maxlen: Value = None) -> Value:
    if maxlen is not None and maxlen < 0:
        raise ValueError("maxlen must be non-negative")
    result = Deque([], [0, 0], None if maxlen is None else as_index(maxlen))
    for item in iterable:
        result.append(item)
    return result
