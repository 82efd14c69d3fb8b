"""Other libraries' device arrays. Each vendor's libraries describe theirs in a way of their own."""

from typing import Any

import numpy as np

from .._errors import UnsupportedError
from .._runtime import codes
from .layout import Layout, foreign_layout
from .listing import Place, default_device, place_of

# DLPack's numbers for the kinds of device, by vendor.
DLPACK_KINDS = {codes.CUDA: 2, codes.HIP: 10, codes.OPENCL: 4}
_DEFAULT_STREAM = 1
_NEVER = (np.ndarray, np.generic, int, float, complex, type, type(None))  # common values, which are quick to rule out


def _dlpack_ordinal(value: Any, vendor: int) -> int | None:
    """The number of the vendor's device that the value says it is on, if any."""
    try:
        kind, ordinal = value.__dlpack_device__()
    except (AttributeError, BufferError, ValueError):  # as for a tensor on a device that DLPack has no name for
        return None
    return int(ordinal) if kind == DLPACK_KINDS[vendor] else None


def _likely_cuda_place(array: Any) -> Place:
    if (ordinal := _dlpack_ordinal(array, codes.CUDA)) is not None:
        return codes.CUDA, ordinal
    device = default_device("cuda")
    if isinstance(device, str):
        raise UnsupportedError(f"this GPU array cannot be used: {device}")
    return place_of(device)


def _cuda_layout(array: Any, interface: dict[str, Any]) -> Layout:
    if interface.get("mask") is not None:
        raise UnsupportedError("a masked GPU array is not supported")
    address, read_only = interface["data"]
    library, stream = type(array).__module__.partition(".")[0], interface.get("stream")
    if library == "torch":  # its interface names no stream
        stream = __import__("torch").cuda.current_stream(array.device).cuda_stream
    elif library in ("jax", "jaxlib"):
        array.block_until_ready()
        read_only = True
    dtype, shape, strides = np.dtype(interface["typestr"]), interface["shape"], interface.get("strides")
    stream = stream if stream and stream != _DEFAULT_STREAM else 0
    return foreign_layout(address, dtype, not read_only, shape, strides, _likely_cuda_place(array), stream)


def is_foreign(value: Any) -> bool:
    """Whether the value is an array in some device's memory."""
    if isinstance(value, _NEVER):
        return False
    return (
        _dlpack_ordinal(value, codes.HIP) is not None
        or hasattr(value, "__cuda_array_interface__")
        or hasattr(value, "__sycl_usm_array_interface__")
    )


def read(value: Any) -> Layout | np.ndarray[Any, Any] | None:
    """A device array's layout, once its library's pending work is ordered before ours. None for any other value.

    For one whose memory we cannot reach, this gives a copy on the host; see `sycl.Mirror`.
    """
    if isinstance(value, type):
        return None
    # This comes first, because PyTorch gives its tensors on AMD's GPUs a CUDA interface too.
    if (ordinal := _dlpack_ordinal(value, codes.HIP)) is not None:
        from . import dlpack

        return dlpack.read(value, (codes.HIP, ordinal))
    if isinstance(interface := getattr(value, "__cuda_array_interface__", None), dict):
        return _cuda_layout(value, interface)
    if isinstance(interface := getattr(value, "__sycl_usm_array_interface__", None), dict):
        from . import sycl

        return sycl.read(value, interface)
    return None
