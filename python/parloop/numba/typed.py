"""Typed containers. Compiled code reads and changes them as it does any list or dict."""

from collections.abc import Iterable
from typing import Any, Self, SupportsIndex, TypeVar

import numpy as np

from .._prelude import typed as _compiled
from .._typing.signatures import Type, as_type
from ._typeof import typeof

T = TypeVar("T")
K = TypeVar("K")
_CASTABLE = (int, float, complex, np.number, np.bool_, tuple)


class List(list[T]):
    """A list that casts each new item to one type: the one given to `empty_list`, or else its first item's."""

    _parloop_stand_in = staticmethod(_compiled.typed_list)
    item_type: Type | None = None

    def __init__(self, iterable: Iterable[T] = ()) -> None:
        self.extend(iterable)

    @classmethod
    def empty_list(cls, item_type: Any, allocated: int = 0) -> "List[Any]":
        items = cls()
        items.item_type = as_type(item_type)
        return items

    def _cast(self, item: Any) -> Any:
        if self.item_type is None and not isinstance(item, list):
            self.item_type = typeof(self[0] if self else item)
        return self.item_type.cast(item) if self.item_type else item

    def append(self, item: Any) -> None:
        super().append(self._cast(item))

    def extend(self, items: Iterable[Any]) -> None:
        super().extend([self._cast(item) for item in items])

    def insert(self, position: SupportsIndex, item: Any) -> None:
        super().insert(position, self._cast(item))

    def __setitem__(self, where: Any, value: Any) -> None:
        super().__setitem__(where, list(map(self._cast, value)) if isinstance(where, slice) else self._cast(value))

    def copy(self) -> Self:
        items = type(self)()
        items.item_type = self.item_type
        items.extend(self)
        return items


vars(List)["empty_list"].__func__._parloop_stand_in = _compiled.empty_list


class Dict(dict[K, T]):
    """A dict that casts its keys and values: to the types given to `empty`, or else to those of its first item."""

    _parloop_stand_in = staticmethod(_compiled.typed_dict)
    _parloop_types: tuple[Type | None, Type | None] = (None, None)

    def __init__(self, items: Any = ()) -> None:
        self.update(items)

    @classmethod
    def empty(cls, key_type: Any, value_type: Any, n_keys: int = 0) -> "Dict[Any, Any]":
        return cls._with_types((as_type(key_type), as_type(value_type)))

    @classmethod
    def _with_types(cls, types: tuple[Type | None, Type | None]) -> "Dict[Any, Any]":
        items = cls()
        items._parloop_types = types
        return items

    def __setitem__(self, key: K, value: T) -> None:
        key_type, value_type = self._parloop_types
        if key_type is None or value_type is None:
            first = next(iter(self.items()), (key, value))
            found = [typeof(x) if isinstance(x, _CASTABLE) else Type("any") for x in first]
            key_type, value_type = key_type or found[0], value_type or found[1]
            self._parloop_types = key_type, value_type
        super().__setitem__(key_type.cast(key), value_type.cast(value))

    def setdefault(self, key: K, default: Any = None) -> T:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, items: Any = (), /) -> None:
        for key, value in dict(items).items():
            self[key] = value

    def copy(self) -> Self:
        items = type(self)()
        items._parloop_types = self._parloop_types
        items.update(self)
        return items


vars(Dict)["empty"].__func__._parloop_stand_in = _compiled.empty_dict
