"""Exports a DeviceArray through DLPack.

NumPy builds and frees the capsule as if for a host array. We then overwrite the field that says which device it is on.
"""

import ctypes
from typing import Any

import numpy as np

from .. import _engine

_CUDA = 2
# The byte offset of the DLDevice field for each kind of capsule (see dlpack.h). It follows the 8-byte data pointer,
# which is at offset 0 in the plain form and 32 in the versioned one.
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}
_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def device() -> tuple[int, int]:
    """The GPU as DLPack names it: (device type, device number)."""
    found = _engine.open_device()
    if isinstance(found, str):
        raise BufferError(found)
    return _CUDA, found[3]


def export(owner: object, shadow: np.ndarray[Any, Any], max_version: tuple[int, int] | None) -> object:
    """Makes the capsule. `shadow` is a NumPy array at the GPU address; the capsule keeps it and `owner` alive."""
    shadow.base.owner = owner  # type: ignore[union-attr]
    capsule = shadow.__dlpack__(max_version=max_version) if max_version else shadow.__dlpack__()
    name = _name(capsule)
    (ctypes.c_int32 * 2).from_address(_pointer(capsule, name) + _DEVICE_OFFSETS[name])[:] = list(device())
    return capsule
