"""Arrays whose dtype the engine does not have: each is a struct around an array of numbers that holds its bits.

| dtype | The numbers | Module |
|---|---|---|
| datetime64, timedelta64 | int64 | times.py |
| float16 | uint16 | halves.py |
| fixed-width strings and bytes | uint32 or uint8, along one more axis | this one |
| structured | words as wide as the widest field, along one more axis | records.py |

There is a class for each dtype. A time or a float16 that is no array is the same struct around one number.
"""

import functools
import importlib
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._compiler.adapting import STRUCT, WORD_LAYOUTS, is_usable, is_wrapped
from .axes import checked_axis
from .creation import as_shape, wrapper_of
from .intrinsics import (
    Static,
    Value,
    allocate,
    as_text,
    class_of,
    convert,
    element_strides,
    is_list,
    is_struct,
    is_textual,
    item_at,
    kind_of,
    layout_of,
    peek,
    permute,
    poke,
    prelude,
    present,
    refuse,
    reject,
    restride,
    tabulate,
)
from .operators import as_dtype
from .structs import Struct, has

Array = np.ndarray[Any, Any]
_FAMILIES = {"m": "times.Time", "M": "times.Time", "f": "halves.Half", "V": "records.Records"}
# By the id of the numbers that stand for an argument: that argument, and a weak reference that removes the entry.
_ORIGINALS: dict[int, tuple[Array, object]] = {}


@functools.cache
def _class_for(dtype: np.dtype[Any]) -> Any:
    module, _, name = _FAMILIES.get(dtype.kind, "wrapped.Strings").partition(".")
    family = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    members = {
        "_title": f"value or array of {dtype}",
        "type_name": f"{dtype}",
        "exotic": dtype,
        "python_class": np.ndarray,
    }
    return type(name, (family,), members | family.describe(dtype))


def class_for(dtype: np.dtype[Any]) -> Any:
    return _class_for(dtype if dtype.names else dtype.newbyteorder("="))


@Static
def wrapper_for(_: object, dtype: Any) -> Any:
    """The class for a dtype or its name, or None if its arrays are not wrapped."""
    try:
        dtype = np.dtype(getattr(dtype, "dtype", dtype) if not isinstance(dtype, type) else dtype)
    except TypeError:
        return None
    return class_for(dtype) if is_wrapped(dtype) and dtype.itemsize else None


@Static
def _is_stored_as_given(_: object, kind: Any) -> bool:
    return bool(kind.stored == kind.exotic)


def _as_words(array: Array, kind: Any) -> Array:
    return (array[..., None] if kind.width else array).view(kind.word)  # type: ignore[no-any-return]


def passed_array(array: Array, converted: Callable[[np.dtype[Any]], Array]) -> tuple[object, ...]:
    """`converted` makes an aligned copy, whose changes go back to the array."""
    kind = class_for(array.dtype)
    numbers = _as_words(np.asarray(array), kind) if array.dtype == kind.stored else None
    if numbers is None or not is_usable(numbers):
        numbers = _as_words(converted(kind.stored), kind)
    elif kind.word.kind != "c":
        WORD_LAYOUTS[kind.stored] = kind, kind.word, kind.width
    key = id(numbers)
    _ORIGINALS[key] = array, weakref.ref(numbers, lambda _, forget=_ORIGINALS.pop: forget(key))  # type: ignore[misc]
    return STRUCT, kind, (numbers,)


def _is_all_of(view: Array, owner: object) -> bool:
    """An argument that owns its memory may have come by way of extension/words.c, and is then not in _ORIGINALS."""
    if type(owner) is not np.ndarray or not owner.flags.owndata or view.flags.writeable != owner.flags.writeable:
        return False
    return view.base is owner and (view.dtype, view.shape, view.strides) == (owner.dtype, owner.shape, owner.strides)


def passed_scalar(value: np.generic) -> tuple[object, ...]:
    kind = class_for(value.dtype)
    return STRUCT, kind, (np.asarray(value).view(kind.word)[()],)


def is_wrapped_value(x: Value) -> Value:
    return is_struct(x) and has(x, "_raw_index")


def new_wrapped(kind: Value, shape: Value, zeroed: Value) -> Value:
    """What lies between the fields of a record is zero, so that it gives nothing away."""
    extents = (*as_shape(shape), kind.width) if kind.width else as_shape(shape)
    return kind(allocate(extents, kind.word, zeroed or kind.width > 0))


def full_wrapped(kind: Value, shape: Value, value: Value) -> Value:
    result = new_wrapped(kind, shape, False)
    result[...] = value
    return result


def wrapped_array_of(kind: Value, items: Value) -> Value:
    """np.array(items, dtype), for an array or a flat sequence."""
    if kind_of(items) == "array" or is_wrapped_value(items):
        return full_wrapped(kind, items.shape, items)
    result = new_wrapped(kind, len(items), False)
    for k in range(len(items)):
        result[k] = item_at(items, k)
    return result


def viewed_as(kind: Value, numbers: Value) -> Value:
    if kind.width or numbers.dtype.itemsize != kind.word.itemsize:
        refuse("an array can be viewed as times or float16 of its own item size, and as no other such dtype")
    return kind(numbers.view(kind.word))


class Wrapped(Struct):
    data: Value
    exotic: ClassVar[np.dtype[Any]]  # the dtype as the user sees it
    stored: ClassVar[np.dtype[Any]]  # the same, in the machine's byte order and aligned
    word: ClassVar[np.dtype[Any]]  # of `data`
    width: ClassVar[int] = 0  # the length of the extra axis, if there is one

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Value:
            """`shape` and the like, which the front end finds under other names."""

    @classmethod
    def to_python(cls, data: Any) -> object:
        if id(data) in _ORIGINALS:
            return _ORIGINALS[id(data)][0]
        if not isinstance(data, np.ndarray):
            return np.asarray(data, cls.word).view(cls.stored)[()]
        whole = (data if data.strides[-1:] in ((), (data.itemsize,)) or not cls.width else data.copy()).view(cls.stored)
        result = (whole[..., 0] if cls.width else whole).astype(cls.exotic, copy=False)
        return data.base if _is_all_of(result, data.base) else result

    def _like(self, data: Value) -> Value:
        return class_of(self)(data)

    def _extra(self) -> Value:
        return (class_of(self).width,) if class_of(self).width else ()

    def _numbers(self) -> Value:
        """`data`, with the length of the extra axis as a constant."""
        data = self.data
        if not class_of(self).width:
            return data
        strides = None if layout_of(data) == "C" else (*element_strides(data)[:-1], 1)
        return restride(data, data.dtype, self.shape + self._extra(), strides, 0)

    def __is_a__(self, wanted: Value) -> Value:
        return wanted is np.ndarray if kind_of(self.data) == "array" else wanted is class_of(self).scalar_type

    def get_ndim(self) -> Value:
        return self.data.ndim - len(self._extra()) if kind_of(self.data) == "array" else 0

    def get_shape(self) -> Value:
        return self.data.shape[: self.ndim] if self.ndim else ()

    def get_size(self) -> Value:
        size = 1
        for extent in self.shape:
            size *= extent
        return size

    def get_dtype(self) -> Value:
        return class_of(self).exotic

    def get_itemsize(self) -> Value:
        return self.dtype.itemsize

    def get_T(self) -> Value:
        return self._like(permute(self.data, tuple(range(self.ndim))[::-1] + (self.ndim,) * len(self._extra())))

    def __len__(self) -> Value:
        return self.shape[0] if self.ndim else reject(self, " has no length")

    def __bool__(self) -> Value:
        return reject("the truth of ", self, " is not supported: compare it with something")

    def _raw_index(self, index: Value) -> Value:
        items = index if kind_of(index) == "tuple" and not is_list(index) else (index,)
        return items + (slice(None),) * len(self._extra())

    def _picks_one(self, index: Value) -> Value:
        items = self._raw_index(index)
        return len(items) == self.data.ndim and len(tuple(0 for x in items if kind_of(x) == "scalar")) == self.ndim

    def _element(self, index: Value) -> Value:
        return self._like(self.data[index])

    def _subscript(self, index: Value) -> Value:
        if self._picks_one(index):
            return self._element(self._raw_index(index)[: self.ndim])
        return self._like(self._numbers()[self._raw_index(index)])

    def __getitem__(self, index: Value) -> Value:
        return self._subscript(index)

    def __item__(self, k: Value) -> Value:
        return self[k]

    def __setitem__(self, index: Value, value: Value) -> None:
        value = present(value)
        if kind_of(value) == "list" or is_list(value):
            value = wrapped_array_of(class_of(self), value)
        self._numbers()[self._raw_index(index)] = self._encoded(value)

    def copy(self) -> Value:
        return self._like(self._numbers().copy())

    def fill(self, value: Value) -> None:
        self[...] = value

    def reshape(self, *shape: Value) -> Value:
        return self._like(self._numbers().reshape((as_shape(shape[0]) if len(shape) == 1 else shape) + self._extra()))

    def ravel(self) -> Value:
        return self.reshape(self.size)

    def flatten(self) -> Value:
        return self.copy().ravel()

    def view(self, dtype: Value) -> Value:
        if not class_of(self).width:
            return self.data.view(dtype)
        if wrapper_of(dtype) is not None or not _is_stored_as_given(class_of(self)):
            refuse(self, " cannot be viewed as this dtype in compiled code: view it before the call")
        numbers = self._numbers()
        if as_dtype(dtype).itemsize == self.itemsize:
            return numbers.view(dtype)[..., 0]
        if self.ndim == 0:
            raise ValueError("Changing the dtype of a 0d array is only supported if the itemsize is unchanged")
        steps, width = element_strides(numbers), class_of(self).width
        if self.size and self.shape[-1] != 1 and steps[-2] != width:
            raise ValueError("To change to a dtype of a different size, the last axis must be contiguous")
        strides = None if layout_of(numbers) == "C" else (*steps[:-2], 1)
        return restride(numbers, numbers.dtype, (*self.shape[:-1], self.shape[-1] * width), strides, 0).view(dtype)

    def astype(self, dtype: Value) -> Value:
        kind = None if kind_of(dtype) == "dtype" else wrapper_for(dtype)
        if kind is None:
            return self._as_numbers(dtype)
        return (
            kind(kind(self.data)._encoded(self))
            if kind_of(self.data) == "scalar"
            else full_wrapped(kind, self.shape, self)
        )

    def _as_numbers(self, dtype: Value) -> Value:
        return refuse(self, " cannot be converted to ", dtype, " in compiled code")

    def _update(self, result: Value) -> Value:
        """The end of `+=` and the like."""
        if kind_of(self.data) == "scalar":
            return result
        self[...] = result
        return self

    def _viewed(self, move: Value) -> Value:
        """The view that `move` would make of an array of numbers."""
        numbers = self._numbers()
        if not class_of(self).width:
            return self._like(move(numbers))
        firsts = move(numbers[..., 0])
        strides = (*element_strides(firsts), 1)
        return self._like(restride(firsts, numbers.dtype, firsts.shape + self._extra(), strides, 0))

    def _picked(self, pick: Value) -> Value:
        """The new array that `pick` would make from the elements of an array of numbers."""
        if not class_of(self).width:
            return self._like(pick(self.data))
        return self.ravel()[pick(np.arange(self.size).reshape(self.shape))]

    def transpose(self, *axes: Value) -> Value:
        return self._viewed(lambda a: a.transpose(*axes))

    def np_transpose(a: Value, axes: Value = None) -> Value:
        return a._viewed(lambda x: np.transpose(x, axes))

    def np_swapaxes(a: Value, axis1: Value, axis2: Value) -> Value:
        return a._viewed(lambda x: np.swapaxes(x, axis1, axis2))

    def np_moveaxis(a: Value, source: Value, destination: Value) -> Value:
        return a._viewed(lambda x: np.moveaxis(x, source, destination))

    def np_expand_dims(a: Value, axis: Value) -> Value:
        return a._viewed(lambda x: np.expand_dims(x, axis))

    def np_squeeze(a: Value, axis: Value = None) -> Value:
        return a._viewed(lambda x: np.squeeze(x, axis))

    def np_flip(m: Value, axis: Value = None) -> Value:
        return m._viewed(lambda x: np.flip(x, axis))

    def np_take(a: Value, indices: Value, axis: Value = None) -> Value:
        return a._picked(lambda x: np.take(x, indices, axis))

    def np_repeat(a: Value, repeats: Value, axis: Value = None) -> Value:
        return a._picked(lambda x: np.repeat(x, repeats, axis))

    def np_roll(a: Value, shift: Value, axis: Value = None) -> Value:
        return a._picked(lambda x: np.roll(x, shift, axis))

    def np_tile(A: Value, reps: Value) -> Value:
        return A._picked(lambda x: np.tile(x, reps))

    def np_delete(arr: Value, obj: Value, axis: Value = None) -> Value:
        return arr._picked(lambda x: np.delete(x, obj, axis))

    swapaxes, squeeze, take, repeat = np_swapaxes, np_squeeze, np_take, np_repeat

    def np_ravel(a: Value) -> Value:
        return a.ravel()

    def np_reshape(a: Value, shape: Value) -> Value:
        return a.reshape(shape)

    def np_asarray(a: Value, dtype: Value = None) -> Value:
        if is_wrapped_value(a) and a.ndim and (dtype is None or wrapper_of(dtype) is class_of(a)):
            return a
        return np.array(a, dtype)

    def np_ascontiguousarray(a: Value, dtype: Value = None) -> Value:
        array: Value = np.asarray(a, dtype) if not is_wrapped_value(a) or a.ndim else np.array([a], dtype)
        if not is_wrapped_value(array):
            return np.ascontiguousarray(array)
        return array._like(np.ascontiguousarray(array._numbers()))

    def np_array(items: Value, dtype: Value = None) -> Value:
        if dtype is not None:
            return items.astype(dtype) if is_wrapped_value(items) else wrapped_array_of(wrapper_for(dtype), items)
        return wrapped_array_of(class_of(items if is_wrapped_value(items) else items[0]), items)

    def np_copy(a: Value) -> Value:
        return a.copy()

    def np_shape(a: Value) -> Value:
        return a.shape

    def np_empty_like(a: Value, dtype: Value = None) -> Value:
        return np.empty(a.shape, a.dtype if dtype is None else dtype)

    def np_zeros_like(a: Value, dtype: Value = None) -> Value:
        return np.zeros(a.shape, a.dtype if dtype is None else dtype)

    def np_full(shape: Value, fill_value: Value, dtype: Value = None) -> Value:
        return full_wrapped(class_of(fill_value) if dtype is None else wrapper_for(dtype), shape, fill_value)

    def np_concatenate(arrays: Value, axis: Value = 0) -> Value:
        for other in arrays:
            if class_of(other) is not class_of(arrays[0]):
                refuse("these arrays must have one dtype to be joined in compiled code: use astype()")
        if axis is None:
            return arrays[0]._like(np.concatenate([part.ravel()._numbers() for part in arrays]))
        parts = [part._numbers() for part in arrays]
        return arrays[0]._like(np.concatenate(parts, checked_axis(axis, arrays[0].ndim)))

    def np_where(condition: Value, x: Value, y: Value) -> Value:
        if class_of(x) is not class_of(y) or class_of(x).width:
            refuse("np.where chooses between times or float16 of one dtype in compiled code: use astype()")
        return x._like(np.where(condition, x.data, y.data))


class Strings(Wrapped):
    @staticmethod
    def describe(dtype: np.dtype[Any]) -> dict[str, object]:
        word = np.dtype(np.uint32 if dtype.kind == "U" else np.uint8)
        return {"stored": dtype, "word": word, "width": dtype.itemsize // word.itemsize}

    def _element(self, index: Value) -> Value:
        """A copy without the zeros at its end."""
        row = self._numbers()[index]
        length = len(row)
        while length > 0 and peek(row, (length - 1,)) == 0:
            length -= 1
        codes = allocate((length,), row.dtype, False)
        for k in range(length):
            poke(codes, (k,), peek(row, (k,)))
        return prelude.Text(codes) if row.dtype == np.uint32 else prelude.Bytes(codes)

    def _codes(self, value: Value) -> Value:
        codes = as_text(value).codes if is_textual(value) else value.codes if has(value, "decode") else None
        codes = value._numbers() if has(value, "_codes") else codes
        if codes is None or codes.dtype != self.data.dtype:
            reject(self, " cannot take ", value)
        return codes

    def _encoded(self, value: Value) -> Value:
        codes = self._codes(value)
        return tabulate(codes.shape[:-1] + self._extra(), lambda index: _code_or_zero(codes, index))

    def __eq__(self, other: Value) -> Value:
        a, b = self._numbers(), self._codes(other)
        longest = max(a.shape[-1], b.shape[-1])
        padded = tuple(tabulate((*x.shape[:-1], longest), _reader(x)) for x in (a, b))
        return (padded[0] == padded[1]).all(axis=-1)

    def __ne__(self, other: Value) -> Value:
        return ~(self == other)

    def argsort(self, axis: Value = -1, kind: Value = None) -> Value:
        if self.ndim != 1 or axis not in (0, -1):
            refuse("only a vector of strings can be sorted in compiled code")
        return np.lexsort(self._numbers().T[::-1])

    def np_sort(a: Value, axis: Value = -1, kind: Value = None) -> Value:
        return a[a.argsort(axis)]

    def sort(self, axis: Value = -1, kind: Value = None) -> None:
        self[...] = self[self.argsort(axis)]

    np_argsort = argsort


def _code_or_zero(codes: Value, index: Value) -> Value:
    return peek(codes, index) if index[-1] < codes.shape[-1] else convert(0, codes.dtype)


def _reader(codes: Value) -> Value:
    return lambda index: _code_or_zero(codes, index)
