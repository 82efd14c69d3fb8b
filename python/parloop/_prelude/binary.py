"""bytearray, and integers as bytes."""

from typing import Any

import numpy as np

from .intrinsics import Value, admit, append, class_of, is_textual, is_weak, item_at, kind_of, reject, set_item_at
from .lists import as_index, existing_position
from .structs import Copy, Part, Struct, original_of
from .texts import Bytes, builtin_bytes


def _byte(x: Value) -> Value:
    if not 0 <= as_index(x) < 256:
        raise ValueError("byte must be in range(0, 256)")
    return as_index(x)


def _numbers_in(source: Value) -> Value:
    if is_textual(source):
        reject("a string has no bytes until it is encoded: use its encode()")
    numbers = [_byte(x) for x in (builtin_bytes(source) if kind_of(source) == "array" else source)]
    admit(numbers, 0)
    return numbers


def _is_binary(x: Value) -> Value:
    return class_of(x) is Bytes or class_of(x) is ByteArray


class ByteArray(Struct):
    _title, python_class = "bytearray", bytearray
    numbers: Value  # a list of ints

    @classmethod
    def to_python(cls, numbers: list[int]) -> object:
        original = original_of(numbers)
        return bytearray(numbers) if original is None else original

    @classmethod
    def from_python(cls, given: Any) -> Copy:
        numbers = Part(given, given)

        def update() -> None:
            if given != bytes(numbers):
                given[:] = numbers

        return Copy(cls, (numbers,), update)

    def __prepare_fields__(self) -> None:
        admit(self.numbers, 0)

    def __is__(self, other: Value) -> Value:
        return self.numbers is other.numbers

    def __len__(self) -> Value:
        return len(self.numbers)

    def __iter__(self) -> Value:
        return iter(self.numbers)

    def __getitem__(self, index: Value) -> Value:
        if kind_of(index) == "slice":
            return ByteArray(self.numbers[index])
        return item_at(self.numbers, existing_position(index, len(self), "bytearray index out of range"))

    def __setitem__(self, index: Value, value: Value) -> None:
        if kind_of(index) == "slice":
            self.numbers[index] = _numbers_in(value)
        else:
            byte = _byte(value)
            set_item_at(self.numbers, existing_position(index, len(self), "bytearray index out of range"), byte)

    def __delitem__(self, index: Value) -> None:
        del self.numbers[index]

    def __contains__(self, x: Value) -> Value:
        return bytes(x) in bytes(self) if _is_binary(x) else _byte(x) in self.numbers

    def __eq__(self, other: Value) -> Value:
        return self.numbers == list(other) if _is_binary(other) else NotImplemented

    def __add__(self, other: Value) -> Value:
        return ByteArray(self.numbers + list(other)) if _is_binary(other) else NotImplemented

    def __iadd__(self, other: Value) -> Value:
        if not _is_binary(other):
            reject("only bytes can be added to a bytearray, not ", other, ": use extend()")
        self.extend(other)
        return self

    def __mul__(self, times: Value) -> Value:
        return ByteArray(self.numbers * times)

    def append(self, x: Value) -> None:
        append(self.numbers, _byte(x))

    def extend(self, more: Value) -> None:
        self.numbers.extend(_numbers_in(more))

    def pop(self, index: Value = -1) -> Value:
        return self.numbers.pop(index)

    def clear(self) -> None:
        self.numbers.clear()

    def reverse(self) -> None:
        self.numbers.reverse()

    def copy(self) -> Value:
        return self[:]

    def count(self, part: Value) -> Value:
        return bytes(self).count(bytes(part)) if _is_binary(part) else self.numbers.count(_byte(part))

    def decode(self, encoding: Value = "utf-8", errors: Value = "strict") -> Value:
        return bytes(self).decode(encoding, errors)

    def hex(self) -> Value:
        return bytes(self).hex()


def builtin_bytearray(source: Value = (), /) -> Value:
    if kind_of(source) == "scalar" and as_index(source) < 0:
        raise ValueError("negative count")
    return ByteArray([0] * as_index(source) if kind_of(source) == "scalar" else _numbers_in(source))


def _is_big_endian(order: Value) -> Value:
    if order != "big" and order != "little":
        raise ValueError("byteorder must be either 'little' or 'big'")
    return order == "big"


def dtype_from_bytes(kind: Value, source: Value, /, byteorder: Value = "big", *, signed: Value = False) -> Value:
    if kind is not int:
        reject(kind, " has no from_bytes()")
    data = source if class_of(source) is Bytes else _numbers_in(source)
    is_big, number = _is_big_endian(byteorder), 0
    for k in range(len(data)):
        byte = data[k if is_big else len(data) - 1 - k]
        if not -(1 << 55) <= number < 1 << 55:
            raise OverflowError("the number does not fit in 64 bits")
        number = byte - 256 if signed and k == 0 and byte > 127 else number * 256 + byte
    return number


def scalar_to_bytes(x: Value, length: Value = 1, byteorder: Value = "big", *, signed: Value = False) -> Value:
    if not is_weak(x):
        reject(x, " has no to_bytes(): convert it with int()")
    if length < 0:
        raise ValueError("length argument must be non-negative")
    rest, is_big, codes, top = as_index(x), _is_big_endian(byteorder), np.empty(length, np.uint8), 0
    if rest < 0 and not signed:
        raise OverflowError("can't convert negative int to unsigned")
    for k in range(length):
        top, rest = rest & 255, rest >> 8
        codes[length - 1 - k if is_big else k] = top
    if rest != (-1 if signed and top > 127 else 0):
        raise OverflowError("int too big to convert")
    return Bytes(codes)
