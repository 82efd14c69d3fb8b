"""Lists that are passed in with items of several types, such as `[0, 0.5]` or instances of different classes.

Each type's items come in a list of their own. The call starts by putting them together, in a list of inferred type.
"""

from typing import Any

import numpy as np

from .._errors import TypingError
from .intrinsics import Value, allow_mixing, append, item_at, set_item_at
from .structs import Copy, Part, Struct, WholeList, prepare

MOST_TYPES = 32


class MixedList(Struct):
    _title, python_class = "list", list
    items: Value
    is_filled: Value  # a list of one flag
    columns: Value  # a list for each type
    places: Value  # for each item, the position of its column and its position in that

    def __fill__(self) -> None:
        items, columns = allow_mixing(self.items), self.columns
        prepare(columns)
        for column, row in self.places:
            for k in tuple(range(len(columns))):
                if column == k:
                    append(items, item_at(columns[k], row))
        set_item_at(self.is_filled, 0, True)


def _type_of(item: object) -> object:
    if isinstance(item, tuple):
        return type(item), *map(_type_of, item)
    if isinstance(item, np.ndarray):
        return item.dtype, item.ndim
    return (type(item), id(item)) if callable(item) and hasattr(item, "__name__") else type(item)


def _is_as_before(item: object, before: object) -> bool:
    """Numbers, strings and tuples come back as new objects."""
    if isinstance(item, tuple) and isinstance(before, tuple):
        return len(item) == len(before) and all(map(_is_as_before, item, before))
    is_value = type(item) is type(before) and isinstance(item, int | float | complex | str | np.number)
    return item is before or (is_value and repr(item) == repr(before))


def passed_mixed_list(given: list[Any]) -> Copy:
    before = tuple(given)
    kinds = list(map(_type_of, before))
    numbers = {kind: k for k, kind in enumerate(sorted(set(kinds), key=repr))}
    if len(numbers) > MOST_TYPES:
        raise TypingError(f"a list that is passed in can hold up to {MOST_TYPES} types or functions")
    columns, places = tuple(Part(given) for _ in numbers), []
    for item, kind in zip(before, kinds, strict=True):
        places.append((numbers[kind], len(columns[numbers[kind]])))
        columns[numbers[kind]].append(item)
    items, is_filled = WholeList(given), [False]

    def update() -> None:
        if is_filled[0] and not _is_as_before(tuple(items), before):
            list.__setitem__(given, slice(None), items)

    return Copy(MixedList, (items, is_filled, columns, places), update)
