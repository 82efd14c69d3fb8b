"""DLPack, the format in which libraries hand each other arrays. The structs are those of dlpack.h."""

import ctypes
from typing import Any

import numpy as np

from .._errors import UnsupportedError
from .layout import Layout, foreign_layout
from .listing import Place


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("kind", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_READ_ONLY, _IS_COPIED = 1, 2
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_DEFAULT_STREAM = 0  # on ROCm
_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _contents(capsule: object) -> tuple[_Tensor, int]:
    """The tensor and its flags, which are valid while the capsule lives."""
    name = _name(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(_pointer(capsule, name)), 0
    versioned = _Versioned.from_address(_pointer(capsule, b"dltensor_versioned"))
    if versioned.version[0] != 1:
        raise UnsupportedError(f"version {versioned.version[0]} of DLPack is not supported")
    return versioned.tensor, versioned.flags


def export(
    owner: object, shadow: np.ndarray[Any, Any], device: tuple[int, int], version: tuple[int, int] | None
) -> object:
    """Makes a capsule. `shadow` is a NumPy array at the device address; the capsule keeps it and `owner` alive.

    NumPy builds and frees the capsule as if for a host array. We only overwrite the field that names the device.
    """
    shadow.base.owner = owner  # type: ignore[union-attr]
    capsule = shadow.__dlpack__(max_version=version) if version else shadow.__dlpack__()
    _contents(capsule)[0].device[:] = device
    return capsule


def read(array: Any, likely_place: Place) -> Layout:
    """The layout of a ROCm array, whose library makes the default stream wait for its own.

    The capsule is only read, and frees itself. The memory is the array's, which the caller keeps alive.
    """
    try:
        capsule = array.__dlpack__(stream=_DEFAULT_STREAM, max_version=(1, 0))
    except TypeError:  # the protocol's way to find that a library has only the older form
        capsule = array.__dlpack__(stream=_DEFAULT_STREAM)
    tensor, flags = _contents(capsule)
    if flags & _IS_COPIED:
        raise UnsupportedError("this GPU array cannot be used: its library exports only a copy of it")
    if tensor.kind not in _KINDS or tensor.lanes != 1 or tensor.bits not in (8, 16, 32, 64, 128):
        raise UnsupportedError(f"a GPU array of dtype {getattr(array, 'dtype', 'unknown')} is not supported")
    dtype = np.dtype(f"{_KINDS[tensor.kind]}{tensor.bits // 8}")
    strides = [stride * dtype.itemsize for stride in tensor.strides[: tensor.rank]] if tensor.strides else None
    writable = not flags & _READ_ONLY and type(array).__module__.partition(".")[0] not in ("jax", "jaxlib")
    address = (tensor.data or 0) + tensor.byte_offset
    return foreign_layout(address, dtype, writable, tensor.shape[: tensor.rank], strides, likely_place)
