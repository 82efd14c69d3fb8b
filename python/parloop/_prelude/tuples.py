"""Tuples whose length is known only at run time, and the attributes of named tuples."""

import inspect
from typing import Any

from .fixed_dicts import dict_display
from .hashing import SCRAMBLER, mixed, word_of
from .intrinsics import (
    Static,
    Value,
    bound,
    class_of,
    host_value,
    is_list,
    item_at,
    kind_of,
    method_of,
    python_numbers,
    refuse,
    reject,
    sample_item,
)
from .lists import existing_position, list_count, list_index
from .operators import compare_sequences
from .structs import Struct


def _is_tuple(x: Value) -> Value:
    return class_of(x) is LongTuple or (kind_of(x) == "tuple" and not is_list(x))


class LongTuple(Struct):
    """Its items have one type, and lie in a list that never changes."""

    _title, python_class = "tuple of any length", tuple
    items: Value

    @classmethod
    def to_python(cls, items: list[object]) -> object:
        return tuple(items)

    def __len__(self) -> Value:
        return len(self.items)

    def __item__(self, k: Value) -> Value:
        return item_at(self.items, k)

    def __as_list__(self) -> Value:
        return self.items

    def __getitem__(self, index: Value) -> Value:
        if kind_of(index) == "slice":
            return LongTuple(self.items[index])
        return item_at(self.items, existing_position(index, len(self), "tuple index out of range"))

    def __word__(self) -> Value:
        word = SCRAMBLER
        for item in self.items:
            word = mixed(word, word_of(item))
        return word

    def _compared(self, operator: Value, other: Value) -> Value:
        if not _is_tuple(other):
            return NotImplemented
        return compare_sequences(operator, self.items, other.items if class_of(other) is LongTuple else list(other))

    def __eq__(self, other: Value) -> Value:
        return self._compared("==", other)

    def __lt__(self, other: Value) -> Value:
        return self._compared("<", other)

    def __le__(self, other: Value) -> Value:
        return self._compared("<=", other)

    def __gt__(self, other: Value) -> Value:
        return self._compared(">", other)

    def __ge__(self, other: Value) -> Value:
        return self._compared(">=", other)

    def __add__(self, other: Value) -> Value:
        return LongTuple([*self.items, *other]) if _is_tuple(other) else NotImplemented

    def __radd__(self, other: Value) -> Value:
        return LongTuple([*other, *self.items]) if _is_tuple(other) else NotImplemented

    def __mul__(self, times: Value) -> Value:
        return LongTuple(self.items * times)

    __rmul__ = __mul__

    def count(self, item: Value) -> Value:
        return list_count(self.items, item)

    def index(self, item: Value, *bounds: Value) -> Value:
        return list_index(self.items, item, *bounds)


def long_tuple(items: Value) -> Value:
    return items if class_of(items) is LongTuple else LongTuple(list(items))


def index_of_rank(index: Value, rank: Value) -> Value:
    """For `a[tuple(items)]`, whose result needs a known number of axes."""
    if len(index) > rank:
        raise IndexError("too many indices for array")
    if len(index) < rank:
        raise ValueError("an index whose length is known only at run time needs an item for each axis")
    return tuple(item_at(index, k) for k in tuple(range(rank)))


def starred_builtin_zip(rows: Value, strict: Value = False) -> Value:
    """`zip(*rows)`. Rows that are tuples of one length give a tuple of columns, each with its own type."""
    rows = list(rows)
    return Columns(rows) if kind_of(sample_item(rows)) == "tuple" else _columns([iter(row) for row in rows], strict)


def _columns(sources: Value, strict: Value) -> Value:
    while sources:
        column: list[Value] = []
        for source in sources:
            step = source.__step__()
            if step is None:
                if strict and (column or any([other.__step__() is not None for other in sources[1:]])):
                    raise ValueError("zip() arguments have different lengths")
                return
            column.append(step[0])
        yield LongTuple(column)


class Columns(Struct):
    _title = "result of zip()"
    rows: Value

    def __len__(self) -> Value:
        return len(sample_item(self.rows)) if len(self.rows) else 0

    def __item__(self, k: Value) -> Value:
        return LongTuple([row[k] for row in self.rows])


@Static
def _getter(_: object, kind: Any, name: str) -> object:
    member = getattr(kind, name, None)
    return member.fget if isinstance(member, property) else None


def _replaced(x: Value, /, **changes: Value) -> Value:
    names = class_of(x)._fields
    for name in changes.keys():  # noqa: SIM118
        if name not in names:
            reject(x, " has no field ", name)
    return class_of(x)(*(changes.get(names[k], item_at(x, k)) for k in tuple(range(len(names)))))


def _as_dict(x: Value) -> Value:
    names = class_of(x)._fields
    return dict_display(*((names[k], item_at(x, k)) for k in tuple(range(len(names)))))


def named_tuple_attribute(x: Value, name: Value) -> Value:
    """One that is no field."""
    python_numbers()
    if name in ("_replace", "_asdict"):
        return bound(_replaced if name == "_replace" else _as_dict, x)
    if method_of(x, name) is not None and not is_static(class_of(x), name):
        return method_of(x, name)
    if _getter(class_of(x), name) is not None:
        return _getter(class_of(x), name)(x)
    found = host_value(class_of(x), name)
    return refuse(x, " has no attribute '", name, "' in compiled code") if found is None else found


@Static
def is_static(_: object, kind: Any, name: str) -> bool:
    return isinstance(inspect.getattr_static(kind, name, None), staticmethod)
