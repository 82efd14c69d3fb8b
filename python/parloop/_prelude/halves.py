"""float16, as its bits: see wrapped.py. As in NumPy, each operation is done in float32, and its result is rounded."""

import operator
from typing import Any

import numpy as np

from .intrinsics import Value, bitcast, choose, convert, elementwise, is_weak, kind_of, primitive, result_type
from .operators import as_dtype, kind
from .structs import has
from .wrapped import Wrapped, class_for

_ROUNDED_FUNCTIONS = "abs absolute sqrt exp log sin cos tan tanh floor ceil rint square negative minimum maximum"


def _widened(bits: Value) -> Value:
    """The exponent's bias is put right by a product, which serves subnormal numbers too."""
    size = convert(bits & 0x7FFF, np.uint32) << 13
    finite = bitcast(bitcast(size, np.float32) * np.float32(2.0**112), np.uint32)
    sign = convert(bits & 0x8000, np.uint32) << 16
    return bitcast(choose(bits & 0x7C00 == 0x7C00, size | 0x7F800000, finite) | sign, np.float32)


def _rounded(x: Value) -> Value:
    x = convert(x, np.float64)
    size, sign = abs(x), convert(bitcast(x, np.uint64) >> 48, np.int64) & 0x8000
    bits = bitcast(size, np.int64)
    normal = ((bits + (1 << 41) - 1 + (bits >> 42 & 1)) >> 42) - (1008 << 10)
    subnormal = convert(primitive("rint", primitive("lesser", size, 1.0) * 2.0**24), np.int64)
    result = choose(size < 2.0**-14, subnormal, choose(size < 65520.0, normal, choose(x != x, 0x7E00, 0x7C00)))
    return convert(result | sign, np.uint16)


def _is_half(x: Value) -> Value:
    return has(x, "_rounds")


def _yields_to_half(x: Value) -> Value:
    """Whether NumPy makes float16 of this and a float16."""
    return _is_half(x) or (kind(x) != "c" if is_weak(x) else result_type(x).itemsize == 1)


def as_half(x: Value = 0.0, /) -> Value:
    return x if _is_half(x) else HALF(elementwise(_rounded, x if kind_of(x) == "scalar" else np.asarray(x)))


def _operation(function: Any) -> Any:
    def operation(*operands: Value) -> Value:
        stays = all(tuple(_yields_to_half(x) for x in operands))
        result = function(*(as_half(x).__numbers__() if stays or _is_half(x) else x for x in operands))
        return as_half(result) if stays and kind(result) == "f" else result

    return operation


def _mirrored(operation: Any) -> Any:
    def mirrored(a: Value, b: Value) -> Value:
        return operation(b, a)

    return mirrored


def _in_place(operation: Any) -> Any:
    def in_place(a: Value, b: Value) -> Value:
        return a._update(operation(a, b))

    return in_place


def _reduction(function: Any) -> Any:
    def reduction(a: Value, axis: Value = None) -> Value:
        result = function(a.__numbers__(), axis)
        return as_half(result) if kind(result) == "f" else result

    return reduction


class Half(Wrapped):
    @staticmethod
    def describe(dtype: np.dtype[Any]) -> dict[str, object]:
        members = {"stored": dtype, "word": np.dtype(np.uint16), "scalar_type": np.float16}
        for name in "add sub mul truediv floordiv mod pow".split():
            operation = _operation(getattr(operator, name))
            members |= {
                f"__{name}__": operation,
                f"__r{name}__": _mirrored(operation),
                f"__i{name}__": _in_place(operation),
            }
        members |= {f"__{name}__": _operation(getattr(operator, name)) for name in "eq ne lt le gt ge neg abs".split()}
        members |= {f"np_{n}": _operation(getattr(np, n)) for n in f"{_ROUNDED_FUNCTIONS} isnan isinf isfinite".split()}
        for name in "sum mean min max argmin argmax".split():
            members[name] = members[f"np_{name}"] = _reduction(getattr(np, name))
        return members

    def _rounds(self) -> None:
        """Marks this class."""

    def __numbers__(self) -> Value:
        return elementwise(_widened, self.data)

    def __bool__(self) -> Value:
        return bool(self.__numbers__())

    def _encoded(self, value: Value) -> Value:
        return as_half(value).data

    def _as_numbers(self, dtype: Value) -> Value:
        return self.__numbers__().astype(as_dtype(dtype))


HALF = class_for(np.dtype(np.float16))
