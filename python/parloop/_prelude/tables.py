"""The hash table behind dicts and sets.

The *entries* lie in lists, in the order in which they came. A deleted one stays as a *gap* until the table is rebuilt.
`slots` starts with HEADER counters. The rest is probed linearly: a slot is 0, or a key's tag above the number of its
entry plus one. The tag's low bits say where the probe starts, so a deletion can close up behind itself.
runtime/table.c does the growing and the removing.
"""

from .hashing import tag_of
from .intrinsics import (
    Value,
    admit,
    append,
    as_item,
    cell_get,
    cell_set,
    change_table,
    follows_numba,
    item_at,
    keep_internal,
    new_cell,
    resize_list,
    set_item_at,
)
from .iterators import Iterator
from .operators import is_same_item
from .structs import Struct

# The counters: how many gaps there are, how often a key has come or gone, the first entry that is no gap, and how many
# more entries the slots are meant for than those of a new table.
GAPS, CHANGES, FIRST, MORE_ROOM, HEADER = range(5)
LEAST_SLOTS = 8
ENTRY_BITS = (1 << 32) - 1


class Table(Struct):
    key_list: Value
    value_list: Value  # None in a set
    gaps: Value  # for each entry, whether it is one. The list may be too short, or too long
    slots: Value

    def __is__(self, other: Value) -> Value:
        return self.key_list is other.key_list

    def __len__(self) -> Value:
        return len(self.key_list) - item_at(self.slots, GAPS)

    def __contains__(self, key: Value) -> Value:
        return self._find(key) >= 0

    def __iter__(self) -> Value:
        return self._walk(key_at, 1)

    def __prepare_fields__(self) -> None:
        keep_internal(self.slots)
        if len(self.slots) > HEADER:  # it is met for the second time
            return
        self._change()
        mask = len(self.slots) - HEADER - 1
        for entry in range(len(self.key_list)):
            tag = tag_of(item_at(self.key_list, entry))
            place = tag & mask
            while item_at(self.slots, HEADER + place):
                place = (place + 1) & mask
            set_item_at(self.slots, HEADER + place, tag << 32 | (entry + 1))

    def _walk(self, what: Value, direction: Value) -> Value:
        start = item_at(self.slots, FIRST) if direction > 0 else len(self.key_list) - 1
        return Entries(self, what, direction, new_cell(start), item_at(self.slots, CHANGES))

    def _count(self, counter: Value, change: Value) -> None:
        set_item_at(self.slots, counter, item_at(self.slots, counter) + change)

    def _is_gap(self, entry: Value) -> Value:
        return entry < len(self.gaps) and item_at(self.gaps, entry)

    def _as_key(self, key: Value) -> Value:
        return as_item(self.key_list, key) if follows_numba() else key

    def _probe(self, key: Value, tag: Value) -> Value:
        """The key's entry or -1, and the slot at which the search ended."""
        mask = len(self.slots) - HEADER - 1
        place = tag & mask
        while True:
            slot = item_at(self.slots, HEADER + place)
            entry = (slot & ENTRY_BITS) - 1
            if slot == 0 or (slot >> 32 == tag and is_same_item(item_at(self.key_list, entry), key)):
                return entry, place
            place = (place + 1) & mask

    def _find(self, key: Value) -> Value:
        return self._probe(key, tag_of(key))[0]

    def _put(self, key: Value, value: Value) -> None:
        key = self._as_key(key)
        tag = tag_of(key)
        entry, place = self._probe(key, tag)
        if entry < 0:
            self._add(key, value, tag, place)
        elif self.value_list is not None:
            set_item_at(self.value_list, entry, value)

    def _add(self, key: Value, value: Value, tag: Value, place: Value) -> None:
        append(self.key_list, key)
        if self.value_list is not None:
            append(self.value_list, value)
        set_item_at(self.slots, HEADER + place, tag << 32 | len(self.key_list))
        self._count(CHANGES, 1)
        if len(self.key_list) > LEAST_SLOTS // 2 + item_at(self.slots, MORE_ROOM):
            self._change()

    def _change(self, *place: Value) -> None:
        """Makes room, or removes the entry in a slot."""
        values = self.key_list if self.value_list is None else self.value_list
        change_table(self.slots, self.key_list, values, self.gaps, *place)

    def _discard(self, key: Value) -> Value:
        entry, place = self._probe(key, tag_of(key))
        if entry >= 0:
            self._change(place)
        return entry >= 0

    def _remove_entry(self, entry: Value) -> None:
        """Without comparing keys, since a NaN would not be found."""
        mask = len(self.slots) - HEADER - 1
        place = tag_of(item_at(self.key_list, entry)) & mask
        while item_at(self.slots, HEADER + place) & ENTRY_BITS != entry + 1:
            place = (place + 1) & mask
        self._change(place)

    def clear(self) -> None:
        resize_list(self.key_list, 0)
        if self.value_list is not None:
            resize_list(self.value_list, 0)
        resize_list(self.gaps, 0)
        self._count(CHANGES, 1)
        resize_list(self.slots, FIRST)
        resize_list(self.slots, HEADER + LEAST_SLOTS)
        set_item_at(self.slots, GAPS, 0)


def key_at(table: Value, entry: Value) -> Value:
    return item_at(table.key_list, entry)


def value_at(table: Value, entry: Value) -> Value:
    return item_at(table.value_list, entry)


def pair_at(table: Value, entry: Value) -> Value:
    return key_at(table, entry), value_at(table, entry)


def new_table(kind: Value, values: Value, *more: Value) -> Value:
    slots, gaps = keep_internal([]), []  # type: ignore[var-annotated]
    admit(slots, 0)
    admit(gaps, False)
    resize_list(slots, HEADER + LEAST_SLOTS)
    return kind([], values, gaps, slots, *more)


class Entries(Iterator):
    table: Value
    what: Value  # key_at, value_at or pair_at
    direction: Value
    position: Value
    changes: Value

    def __step__(self) -> Value:
        table, entry = self.table, cell_get(self.position)
        if entry >= 0 and item_at(table.slots, CHANGES) != self.changes:
            raise RuntimeError("a dict or a set changed size during iteration")
        while 0 <= entry < len(table.key_list):
            if not table._is_gap(entry):
                cell_set(self.position, entry + self.direction)
                return (self.what(table, entry),)
            entry += self.direction
        cell_set(self.position, -1)
        return None
