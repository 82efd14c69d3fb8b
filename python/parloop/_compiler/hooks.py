"""Functions that the extension calls by name, to convert unusual arguments and to build results and exceptions."""

import builtins
import sys
import types
from typing import Any, NoReturn

import numpy as np

from .. import _errors
from .._devices.array import DeviceArray, layout_of
from .._devices.layout import Layout
from .._devices.listing import Place, device_at
from .._errors import Chain, NoMatchError, TypingError, UnsupportedError
from .._runtime import codes, generators
from .definition import Definition

# What `adapt` can ask for: pass another value in its place; treat the object as a compile-time constant; read it as a
# named tuple of the given class; read it as a tuple that stands for a list; pass a copy in its place, and call
# `write_back` after the call; use the GPU memory at the given layout.
READ_INSTEAD, BY_IDENTITY, NAMED_TUPLE, LIST_ITEMS, MIRRORED, ON_DEVICE = range(6)


class Opaque:
    """A global that compiled code knows only by its identity, such as a module."""

    def __init__(self, value: object) -> None:
        self.value = value


class ListItems(tuple[object, ...]):
    """The items of a global list, which compiled code can read as those of a tuple."""


def is_usable(array: Any) -> bool:
    """Whether compiled code can work on an array where it lies."""
    if type(array) is not np.ndarray:
        return True
    whole = array.dtype.kind != "c" or not any(stride % array.itemsize for stride in array.strides)
    return array.dtype in codes.DTYPE_NUMBERS and array.flags.aligned and whole


def plain_array(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Views an ndarray subclass as a plain array. Refuses one that redefines operators, such as a masked array."""
    kind = type(array)
    special = ("__array_ufunc__", "__array_function__", "__mul__", "__getitem__")
    if kind is not np.memmap and any(getattr(kind, name) is not getattr(np.ndarray, name) for name in special):
        advice = "pass a.filled(...) and np.ma.getmaskarray(a)" if hasattr(array, "mask") else "pass np.asarray(a)"
        what = "a masked array" if hasattr(array, "mask") else f"an array of type {kind.__name__}"
        raise UnsupportedError(f"{what} would lose its meaning in compiled code: {advice}")
    return np.asarray(array)


def _refuse_array(array: np.ndarray[Any, Any]) -> NoReturn:
    if not array.dtype.isnative:
        raise UnsupportedError("the array is byte-swapped: pass a.astype(a.dtype.newbyteorder('='))")
    if array.dtype not in codes.DTYPE_NUMBERS:
        raise UnsupportedError(f"arrays of dtype {array.dtype} are not supported: convert with astype()")
    if array.ndim > codes.MAX_RANK:
        raise UnsupportedError(f"arrays may have up to {codes.MAX_RANK} dimensions")
    if max(array.shape, default=0) > codes.MAX_EXTENT:
        raise UnsupportedError("an axis of an array may have up to 2**48 elements")
    raise UnsupportedError("the array is unaligned, or its strides are not whole elements: pass a.copy()")


def adapt(value: Any) -> tuple[int, object]:
    """Tells the extension how to pass a value that it does not know: one of the actions above, and its object."""
    if type(value) is Opaque:
        return BY_IDENTITY, value.value
    if type(value) is ListItems:
        return LIST_ITEMS, None
    if type(value) is np.ndarray:
        _refuse_array(value)
    if (layout := layout_of(value)) is not None:
        return ON_DEVICE if isinstance(layout, Layout) else MIRRORED, layout
    if isinstance(value, str):
        return BY_IDENTITY, sys.intern(str(value))
    if isinstance(value, np.ndarray):
        return READ_INSTEAD, plain_array(value)
    if isinstance(value, tuple):
        return (NAMED_TUPLE, type(value)) if hasattr(value, "_fields") else (READ_INSTEAD, tuple(value))
    if isinstance(value, int | float | complex):
        plain: type = next(number for number in (int, float, complex) if isinstance(value, number))
        return READ_INSTEAD, plain(value)
    if isinstance(value, np.dtype):
        return BY_IDENTITY, codes.DTYPES[codes.DTYPE_NUMBERS[value]] if value in codes.DTYPE_NUMBERS else value
    if type(value).__module__.startswith("numba."):
        from .._typing import numba_objects

        if numba_objects.is_typed_list(value):
            return READ_INSTEAD, numba_objects.BorrowedList(value)
    if value is ... or isinstance(value, types.ModuleType) or (callable(value) and not hasattr(value, "to_numpy")):
        return BY_IDENTITY, value
    kind = type(value)
    advice = "pass its .to_numpy()" if hasattr(value, "to_numpy") else "pass numbers, arrays, tuples or lists of them"
    origin = "" if kind.__module__ == "builtins" else f"{kind.__module__.partition('.')[0]}."
    raise UnsupportedError(f"an argument of type {origin}{kind.__name__} is not supported: {advice}")


def sample_item(items: list[object]) -> object:
    """A value of the type that a typed list is declared to hold, or None."""
    return getattr(getattr(items, "item_type", None), "sample", None)


def refuse_tuple(limit: int) -> NoReturn:
    raise UnsupportedError(f"a tuple has more than {limit} values: use an array")


def refuse_list(items: list[object], position: int) -> NoReturn:
    first, other = (type(items[k]).__name__ for k in (0, position))
    detail = f"item {position} ({other}) differs from the first ({first})" if position else f"these are {first}"
    raise TypingError(f"a list must hold numbers, arrays, tuples or lists of one type, but {detail}")


def original(handle: object) -> object:
    return handle.original if isinstance(handle, Definition) else handle


def dtype(number: int, weak: bool) -> object:
    return type(codes.DTYPES[number].type().item()) if weak else codes.DTYPES[number]


def device_array(
    owner: object,
    address: int,
    number: int,
    writable: bool,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    place: Place,
) -> DeviceArray:
    return DeviceArray._over(owner, Layout(address, number, writable, shape, strides, place))


def write_back(kept: list[Any]) -> None:
    """`kept` has all that a call kept alive, and so each answer of `adapt`."""
    from .._devices import sycl

    sycl.write_back([item[1] for item in kept if type(item) is tuple and item[0] == MIRRORED])


def forget_locals(frames: types.TracebackType) -> None:
    import traceback

    traceback.clear_frames(frames)


def self_test_fault(vendor: int, ordinal: int) -> str | None:
    from .._devices import selftest

    device = device_at((vendor, ordinal))
    return device if isinstance(device, str) else selftest.fault(device)


def generator(number: int) -> tuple[object, ...]:
    return generators.FINDERS[number]()


def compile_error(kind: int, message: str, chain: Chain, cause: BaseException | None) -> BaseException:
    """The exception for a failed compilation. `cause` is what Python code raised during it, if anything."""
    if kind == codes.ERROR_HOST and cause is not None:
        if isinstance(cause, NoMatchError) and len(chain) > 1:  # a call inside compiled code failed to match
            cause = TypingError(*cause.args)
        if isinstance(cause, TypingError | OverflowError):
            return (type(cause) if isinstance(cause, TypingError) else TypingError)(_errors.located(str(cause), chain))
        return cause
    if kind == codes.ERROR_INTERNAL:
        return UnsupportedError(_errors.located(f"parloop failed on this code; please report it: {message}", chain))
    return (TypingError if kind == codes.ERROR_TYPING else UnsupportedError)(_errors.located(message, chain))


def runtime_error(name: str | None, template: str | None, value: Any, chain: Chain) -> BaseException:
    """The exception for a failure in compiled code: the builtin `name` with a formatted message, or else `value`."""
    if name and template is not None:
        value = getattr(builtins, name)(template.format(*value))
    if not isinstance(value, BaseException):
        value = TypeError("exceptions must derive from BaseException")
    return _errors.with_traceback(value, chain)
