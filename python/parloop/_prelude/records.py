"""Structured arrays. Each field is a view of the records' words: see wrapped.py.

A dtype whose fields are not aligned is held as one with the same fields that are, and converted at the call's ends.
"""

from typing import Any

import numpy as np

from .._compiler.adapting import STRUCT, is_wrapped
from .._errors import TypingError
from .intrinsics import (
    Static,
    Value,
    checked_index,
    class_of,
    element_strides,
    is_list,
    is_textual,
    kind_of,
    present,
    reject,
    restride,
)
from .structs import Struct, has
from .wrapped import Wrapped, class_for

_WORDS = {1: "u1", 2: "u2", 4: "u4", 8: "u8", 16: "c16"}


def _unit(dtype: Any) -> int:
    """The size that an item's address must be a multiple of, so that views can step from one to the next."""
    dtype = dtype.base
    if dtype.names is not None:
        return max((_unit(dtype[name]) for name in dtype.names), default=1)
    return {"U": 4, "S": 1}.get(dtype.kind, dtype.itemsize)


def _aligned(dtype: Any) -> Any:
    if dtype.subdtype:
        return np.dtype((_aligned(dtype.base), dtype.shape))
    if dtype.names is None:
        if dtype.kind == "V" or dtype.char in "gG":
            raise TypingError(f"a field of dtype {dtype} is not supported: select the other fields first")
        return dtype.newbyteorder("=")
    formats = [_aligned(dtype[name]) for name in dtype.names]
    fits = all(dtype[n] == f and dtype.fields[n][1] % _unit(f) == 0 for n, f in zip(dtype.names, formats, strict=True))
    if fits and dtype.itemsize % _unit(dtype) == 0:
        return dtype
    offsets, end = [], 0
    for field in formats:
        offsets.append(end + -end % _unit(field))
        end = offsets[-1] + field.itemsize
    return np.dtype(
        {"names": dtype.names, "formats": formats, "offsets": offsets, "itemsize": end + -end % _unit(dtype)}
    )


@Static
def _place_of(_: object, kind: Any, key: str | int) -> tuple[object, ...] | None:
    """A field's byte offset, the dtype of its numbers, their shape and strides, and their wrapper or None."""
    names = kind.stored.names
    if key not in (names if isinstance(key, str) else range(-len(names), len(names))):
        return None
    dtype, offset = kind.stored.fields[key if isinstance(key, str) else names[key]][:2]
    wrapper = class_for(dtype.base) if is_wrapped(dtype.base) else None
    word = wrapper.word if wrapper else dtype.base
    shape = dtype.shape + ((wrapper.width,) if wrapper and wrapper.width else ())
    return offset, word, shape, tuple(step // word.itemsize for step in np.empty(shape, word).strides), wrapper


def passed_record(record: np.void) -> tuple[object, ...]:
    if record.dtype.names is None:
        raise TypingError("a value of plain dtype void is not supported: pass bytes")
    return STRUCT, Record, (np.asarray(record)[None], (0,))


class Records(Wrapped):
    @staticmethod
    def describe(dtype: Any) -> dict[str, object]:
        stored = _aligned(dtype)
        unit = _unit(stored)
        return {
            "stored": stored,
            "word": np.dtype(_WORDS[unit]),
            "width": stored.itemsize // unit,
            "names": dtype.names,
        }

    def _field(self, key: Value) -> Value:
        found = _place_of(class_of(self), key)
        if found is None:
            reject(self, " has no field ", key)
        offset, word, shape, strides, wrapper = found
        data = self._numbers()
        outer = tuple(step * (data.dtype.itemsize // word.itemsize) for step in element_strides(data)[:-1])
        view = restride(data, word, self.shape + shape, outer + strides, offset)
        return view if wrapper is None else wrapper(view)

    def _element(self, index: Value) -> Value:
        return Record(self, tuple(checked_index(index[k], self.shape[k], k) for k in range(self.ndim)))

    def __getitem__(self, index: Value) -> Value:
        return self._field(index) if is_textual(index) else self._subscript(index)

    def __setitem__(self, index: Value, value: Value) -> None:
        if is_textual(index):
            self._field(index)[...] = value
            return
        value, count = present(value), len(class_of(self).names)
        has_fields = has(value, "_field")
        if kind_of(value) == "list" or is_list(value):
            reject("a record is assigned from a tuple or from another record, not from ", value)
        if (has_fields or kind_of(value) == "tuple") and len(value.dtype.names if has_fields else value) != count:
            raise ValueError(f"this value does not have the {count} fields of the record")
        for k in tuple(range(count)):
            self._field(k)[index] = value._field(k) if has_fields else value[k] if kind_of(value) == "tuple" else value

    def __get_attribute__(self, name: Value) -> Value:
        return self._field(name)

    def __set_attribute__(self, name: Value, value: Value) -> None:
        self[name] = value


class Record(Struct):
    """One element, as the array and a position in it. So a field of each element is one array to the analyses."""

    _title, python_class = "record", np.void
    _array: Value
    _index: Value

    @classmethod
    def to_python(cls, array: Any, index: tuple[int, ...]) -> object:
        return array[index]

    def get_dtype(self) -> Value:
        return self._array.dtype

    def _field(self, key: Value) -> Value:
        return self._array._field(key)[self._index]

    def __len__(self) -> Value:
        return len(class_of(self._array).names)

    def __iter__(self) -> Value:
        return tuple(self._field(k) for k in tuple(range(len(self))))

    def __getitem__(self, key: Value) -> Value:
        return self._field(key)

    def __setitem__(self, key: Value, value: Value) -> None:
        self._array._field(key)[self._index] = value

    __get_attribute__, __set_attribute__ = __getitem__, __setitem__

    def copy(self) -> Value:
        return Record(self._array[tuple(slice(k, k + 1) for k in self._index)].copy(), (0,) * len(self._index))
