"""Arrays of dpnp and dpctl, which live in SYCL's unified shared memory.

SYCL runs on OpenCL or on Level Zero. On OpenCL we work in the array's own context, with no copy. Level Zero's addresses
mean nothing to OpenCL, so there a call works on a copy.
"""

import ctypes
import functools
import sys
import threading
import warnings
import weakref
from typing import Any

import numpy as np

from .. import _engine
from .._errors import FallbackWarning, UnsupportedError
from .._runtime import codes
from .layout import Layout, foreign_layout
from .listing import Place, described, place_of

# SYCL's interface is C++, and dpctl does not pass these two on: sycl::context::get() and sycl::device::get().
_NATIVE_CONTEXT, _NATIVE_DEVICE = "_ZNK4sycl3_V17context3getEv", "_ZNK4sycl3_V16device3getEv"
# A queue of each context that we have met. It lets dpnp take our results there.
queues: dict[Place, Any] = {}
_places: dict[tuple[Any, Any], Place | str] = {}


def _native_handle(function: str, wrapper: Any) -> int:
    """The OpenCL handle behind a dpctl object. A symbol is found through any library that is linked to its own."""
    library = ctypes.CDLL(sys.modules[type(wrapper).__module__].__file__)
    get = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p)((function, library))
    return int(get(wrapper.addressof_ref()))


def _adopt(queue: Any) -> Place | str:
    if queue.backend.name != "opencl":
        return f"it is on SYCL's {queue.backend.name} back end; set ONEAPI_DEVICE_SELECTOR=opencl:gpu to avoid that"
    try:
        handles = _native_handle(_NATIVE_CONTEXT, queue.sycl_context), _native_handle(_NATIVE_DEVICE, queue.sycl_device)
    except AttributeError:
        return "this release of SYCL does not give out its OpenCL context"
    device = described(_engine.device_adopt(codes.OPENCL, *handles))
    if isinstance(device, str):
        return device
    queues[place_of(device)] = queue
    return place_of(device)


def _place_of(queue: Any) -> Place | str:
    """Our device in a queue's context, or why there is none."""
    key = queue.sycl_context, queue.sycl_device
    if key not in _places:
        _places[key] = _adopt(queue)
    return _places[key]


class Mirror:
    """A copy on the host of a whole allocation. Arrays that share the allocation share the copy too."""

    _lock = threading.Lock()

    def __init__(self, memory: Any) -> None:
        self._memory = memory
        self._original = memory.copy_to_host()
        self._bytes = self._original.copy()
        self.__array_interface__ = self._bytes.__array_interface__

    def refresh(self) -> None:
        """For a copy that outlived the call that made it. One with changes is in use by a call further out."""
        if np.array_equal(self._bytes, self._original):
            self._original = self._memory.copy_to_host()
            self._bytes[:] = self._original

    def write_back(self) -> None:
        """Writes only the bytes that have changed, since another thread may be changing others."""
        changed = self._bytes != self._original
        if changed.any():
            with self._lock:
                self._memory.copy_from_host(np.where(changed, self._bytes, self._memory.copy_to_host()))


class _Mirrors(threading.local):
    """Those of this thread's present call, by the address of their allocation."""

    def __init__(self) -> None:
        self.open: weakref.WeakValueDictionary[int, Mirror] = weakref.WeakValueDictionary()


_mirrors = _Mirrors()


def mirror_of(copy: np.ndarray[Any, Any]) -> Mirror:
    base: Any = copy
    while not isinstance(base, Mirror):
        base = base.base
    return base


def write_back(copies: list[np.ndarray[Any, Any]]) -> None:
    """Ends a call. A result may keep a copy alive, so the next call must not find it."""
    _mirrors.open.clear()
    for mirror in dict.fromkeys(map(mirror_of, copies)):
        mirror.write_back()


@functools.cache
def warn_of_copying(reason: str) -> None:
    warnings.warn(f"a SYCL array is copied through the host at each call: {reason}", FallbackWarning, stacklevel=5)


def _allocation(array: Any) -> Any:
    plain = array.get_array() if hasattr(array, "get_array") else array  # dpnp wraps the array that has the memory
    return plain.usm_data


def read(array: Any, interface: dict[str, Any]) -> Layout | np.ndarray[Any, Any]:
    if not hasattr(array, "sycl_queue") or not hasattr(array, "shape"):
        raise UnsupportedError(f"of SYCL's arrays, only dpnp's and dpctl's are supported, not {type(array).__name__}")
    queue, dtype, shape = array.sycl_queue, np.dtype(interface["typestr"]), interface["shape"]
    address = interface["data"][0] + interface.get("offset", 0) * dtype.itemsize
    strides = [stride * dtype.itemsize for stride in interface["strides"]] if interface.get("strides") else None
    writable = bool(array.flags.writable)
    queue.wait()
    place = _place_of(queue)
    if not isinstance(place, str):
        return foreign_layout(address, dtype, writable, shape, strides, place)
    warn_of_copying(place)
    memory = _allocation(array)
    start = memory.__sycl_usm_array_interface__["data"][0]
    if mirror := _mirrors.open.get(start):
        mirror.refresh()
    else:
        mirror = _mirrors.open[start] = Mirror(memory)
    copy: np.ndarray[Any, Any] = np.ndarray(
        shape, dtype, np.asarray(mirror), address - start if all(shape) else 0, strides
    )
    copy.flags.writeable = writable
    return copy
