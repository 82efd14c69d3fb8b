"""Turning what a caller passes into what compiled code takes, and results into what the caller expects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._compiler.adapting import is_usable as is_usable
from .._devices.array import DeviceArray, is_on_device, layout_of, to_device
from .._errors import UnsupportedError
from .._runtime import codes
from .loops import Given

_PLAIN = {np.ndarray, DeviceArray, bool, int, float, complex, type(None), *(dtype.type for dtype in codes.DTYPES)}


def as_operand(value: Any) -> Any:
    """A Python number, or else an array on the host or the device."""
    if type(value) in _PLAIN and value is not None:
        return value
    return to_device(value) if is_on_device(value) else np.asarray(value)


def as_array(value: Any) -> Any:
    operand = as_operand(value)
    return operand if type(operand) is DeviceArray else np.asarray(operand)


def as_output(value: Any) -> Any:
    if value is not None and not isinstance(value, np.ndarray) and not is_on_device(value):
        raise TypeError(f"return arrays must be of ArrayType, not {type(value).__name__}")
    if is_on_device(value) and isinstance(layout_of(value), np.ndarray):
        raise UnsupportedError("this array can only be copied, so it cannot be a ufunc's output: assign the result")
    return None if value is None else as_operand(value)


def as_mask(where: Any) -> Any:
    """None where every element is chosen."""
    if where is True:
        return None
    mask = as_array(where if hasattr(where, "dtype") else np.asarray(where, bool))
    if mask.dtype != bool:
        raise TypeError(f"Cannot cast where from {mask.dtype} to bool according to the rule 'safe'")
    return mask


def type_of(operand: Any) -> Given:
    given: Given = getattr(operand, "dtype", type(operand))
    return given


def readable(operand: Any, declared: type | None) -> Any:
    """The operand, or a copy if it is byte-swapped, unaligned or of a dtype that only NumPy can convert."""
    if is_usable(operand):
        return operand
    native = operand.dtype.newbyteorder("=")
    return operand.astype(native if native in codes.DTYPE_NUMBERS or declared is None else declared)


def overriders(values: Sequence[Any]) -> list[Any]:
    """The operands with an `__array_ufunc__` of their own, subclasses first. Device arrays' know only NumPy's."""
    found: list[Any] = []
    for value in values:
        kind = type(value)
        if kind in _PLAIN or any(type(other) is kind for other in found):
            continue
        if getattr(kind, "__array_ufunc__", np.ndarray.__array_ufunc__) is np.ndarray.__array_ufunc__:
            continue
        if not kind.__module__.startswith(("cupy", "dpnp", "dpctl")):
            found.insert(
                next((k for k, other in enumerate(found) if isinstance(value, type(other))), len(found)), value
            )
    return found


def wrapped(result: Any, context: tuple[Any, tuple[Any, ...], int] | None, inputs: Sequence[Any]) -> Any:
    """A new result as the subclass of ndarray, such as a masked array, that has the highest priority."""
    subclassed = [x for x in inputs if isinstance(x, np.ndarray) and type(x) is not np.ndarray]
    if not subclassed or type(result) is DeviceArray:
        return result
    array = np.asarray(result)
    return max(subclassed, key=lambda x: x.__array_priority__).__array_wrap__(array, context, not array.ndim)
