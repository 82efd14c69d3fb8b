"""Where an array is in a device's memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _engine
from .._errors import UnsupportedError
from .._runtime import codes
from .listing import Place


class Layout(NamedTuple):
    """unbox.c reads the fields, in this order."""

    address: int
    dtype_number: int  # its position in codes.DTYPES
    writable: bool
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    place: Place


def dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(step)
        step *= extent
    return tuple(reversed(strides))


def foreign_layout(
    address: int,
    dtype: np.dtype[Any],
    writable: bool,
    shape: Sequence[int],
    byte_strides: Sequence[int] | None,
    likely_place: Place,
    stream: int = 0,
) -> Layout:
    """Checks what another library says of its array, finds its device, and waits for the work on `stream`."""
    if dtype not in codes.DTYPE_NUMBERS or len(shape) > codes.MAX_RANK:
        raise UnsupportedError(f"a GPU array of dtype {dtype} with {len(shape)} dimensions is not supported")
    if address % dtype.alignment or any(stride % dtype.itemsize for stride in byte_strides or ()):
        raise UnsupportedError("the GPU array is unaligned, or its strides are not whole elements: pass a copy")
    place = _engine.device_accept(likely_place, address if all(shape) else 0, stream)
    if isinstance(place, str):
        raise UnsupportedError(f"this GPU array cannot be used: {place}")
    shape = tuple(shape)
    strides = tuple(stride // dtype.itemsize for stride in byte_strides) if byte_strides else dense_strides(shape)
    return Layout(address, codes.DTYPE_NUMBERS[dtype], writable, shape, strides, place)
