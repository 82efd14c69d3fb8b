"""Typed containers. Compiled code reads and changes a `List` as it does any list."""

from collections.abc import Iterable
from typing import Any, Self, SupportsIndex, TypeVar

from .._prelude import typed as _compiled
from .._typing.signatures import Type, as_type
from ._typeof import typeof

T = TypeVar("T")
K = TypeVar("K")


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
    """Compiled code has no dictionaries, so this serves only Python."""

    @classmethod
    def empty(cls, key_type: Any, value_type: Any, n_keys: int = 0) -> "Dict[Any, Any]":
        return cls()
