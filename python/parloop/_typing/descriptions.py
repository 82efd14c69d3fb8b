"""The type objects that an overload's chooser is shown, made from what `describe_for_overload` of the prelude says.

Compiled code here does not tell a list from a typed list, or a dtype from a number's class, and a constant has both a
plain and a literal type. So a value has several *readings*, and a chooser that accepts none of one is shown the next.
"""

import importlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._errors import TypingError


class Reading(NamedTuple):
    types: Any  # the module of type objects: ours, or the real Numba's
    literal: bool
    second: bool  # whether lists are typed lists, and dtypes are classes

    @property
    def _is_ours(self) -> bool:
        return not self.types.__name__.startswith("numba.")

    def _of_dtype(self, dtype: np.dtype[Any]) -> Any:
        return importlib.import_module("parloop.numba" if self._is_ours else "numba").from_dtype(dtype)

    def _array(self, dtype: np.dtype[Any], ndim: int, layout: str) -> Any:
        array = self.types.Array(self._of_dtype(dtype), ndim, layout if layout in ("C", "F") else "A")
        if self._is_ours:
            array.dtype = self._of_dtype(dtype)  # a chooser expects a type object here
        return array

    def _tuple(self, named: type | None, items: list[Any]) -> Any:
        if not self._is_ours:
            return self.types.BaseTuple.from_types(items, named)
        return self.types.UniTuple(items[0], len(items)) if len(set(items)) == 1 else self.types.Tuple(items)

    def _object(self, value: object) -> Any:
        if isinstance(value, np.dtype):
            return self.types.DType(self._of_dtype(value))
        if not self._is_ours and hasattr(value, "_twin"):
            value = value._twin()
        try:
            return importlib.import_module("parloop.numba" if self._is_ours else "numba").typeof(value)
        except ValueError:
            return self._opaque("function" if callable(value) else "object")

    def _opaque(self, kind: str) -> Any:
        if not self._is_ours and kind != "function":
            raise TypingError(f"an overload cannot be chosen for an argument of the kind {kind}")
        return self.types.Type(kind)

    def read(self, words: Iterator[Any]) -> Any:
        """Reads one type from the words that describe it."""
        types, word = self.types, words.__next__
        match kind := word():
            case "none":
                return types.none
            case "scalar":
                return self._of_dtype(word())
            case "constant int":
                value = word()
                return types.IntegerLiteral(value) if self.literal else types.int64
            case "constant bool":
                value = bool(word())
                return types.BooleanLiteral(value) if self.literal else types.boolean
            case "constant string":
                value = word()
                return types.StringLiteral(value) if self.literal else types.unicode_type
            case "string":
                return types.unicode_type
            case "array":
                return self._array(word(), word(), word())
            case "dtype":
                return (types.NumberClass if self.second else types.DType)(self._of_dtype(word()))
            case "tuple":
                return self._tuple(word(), [self.read(words) for _ in range(word())])
            case "list":
                return (types.ListType if self.second else types.List)(self._item(words))
            case "dict":
                return types.DictType(self._item(words), self._item(words))
            case "optional":
                return types.Optional(self._item(words))
            case "object":
                return self._object(word())
            case "set" if not self._is_ours:
                return types.Set(self._item(words))
            case "set":
                return types.Type(f"set({self._item(words)})")
            case "slice" if not self._is_ours:
                return types.slice3_type if word() else types.slice2_type
            case "slice":
                return types.Type("slice<a:b:c>" if word() else "slice<a:b>")
            case "range" if not self._is_ours:
                return types.range_state64_type
        return self._opaque(kind)

    def _item(self, words: Iterator[Any]) -> Any:
        return self._replace(literal=False).read(words)


def readings(types: Any, prefer_literal: bool) -> list[Reading]:
    """In the order in which to try them."""
    return [
        Reading(types, literal, second) for second in (False, True) for literal in (prefer_literal, not prefer_literal)
    ]
