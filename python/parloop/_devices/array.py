"""The list of GPUs, and `DeviceArray`: an array that stays on the GPU between calls."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _engine
from .._errors import UnsupportedError
from .._runtime import codes, settings
from .._stored import stored

# Where an array is in GPU memory: (address, position in codes.DTYPES, writable, shape, strides in elements).
Layout = tuple[int, int, bool, tuple[int, ...], tuple[int, ...]]
_DEFAULT_STREAM = 1


@stored
class Device(NamedTuple):
    """A GPU that parloop can use."""

    name: str
    architecture: str
    memory: int


def devices() -> list[Device]:
    """The GPU that loops can run on, or an empty list. `python -m parloop info` says why there is none."""
    found = _engine.open_device()
    return [] if isinstance(found, str) else [Device(found[0], f"sm_{found[1]}", found[4])]


def _dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(step)
        step *= extent
    return tuple(reversed(strides))


def _check(failure: str | None) -> None:
    if failure:
        raise RuntimeError(failure)


class DeviceArray:
    """An array in the GPU's memory. Make one with `to_device`, and read it with `np.asarray`."""

    __slots__ = ("__weakref__", "_layout", "_owner")
    _owner: object
    _layout: Layout

    def __init__(self) -> None:
        raise TypeError("use parloop.to_device() to make a DeviceArray")

    @classmethod
    def _over(cls, owner: object, layout: Layout) -> "DeviceArray":
        """An array over existing GPU memory, which `owner` keeps alive."""
        array = object.__new__(cls)
        array._owner, array._layout = owner, layout
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout[3]

    @property
    def dtype(self) -> np.dtype[Any]:
        return codes.DTYPES[self._layout[1]]

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(stride * self.dtype.itemsize for stride in self._layout[4])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> "DeviceArray":
        return self._view(self._shadow().T)

    def transpose(self, *axes: Any) -> "DeviceArray":
        return self._view(self._shadow().transpose(*axes))

    def __len__(self) -> int:
        return len(self._shadow())

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def _shadow(self) -> np.ndarray[Any, Any]:
        """A NumPy array that points at the GPU address, so NumPy can work out views. Never touch its elements."""
        interface = self.__cuda_array_interface__ | {"data": (self._layout[0] or 16, not self._layout[2])}
        return np.asarray(type("Shadow", (), {"__array_interface__": interface})())

    def _view(self, shadow: np.ndarray[Any, Any]) -> "DeviceArray":
        strides = tuple(stride // shadow.itemsize for stride in shadow.strides)
        return self._over(self._owner, (shadow.ctypes.data, *self._layout[1:3], shadow.shape, strides))

    def __getitem__(self, index: Any) -> Any:
        """A view by integers, slices, None and `...`. A single element is copied to the host."""
        items = index if isinstance(index, tuple) else (index,)
        for item in items:
            if isinstance(item, bool) or not (
                item is None or item is ... or isinstance(item, int | np.integer | slice)
            ):
                raise IndexError("a DeviceArray takes only integers, slices, None and '...' as indices")
        has_ellipsis = any(item is ... for item in items)
        view = self._view(self._shadow()[items if has_ellipsis else (*items, ...)])
        return view if view.ndim or has_ellipsis else np.asarray(view)[()]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot be read on the host without a copy")
        if not self.size:
            return np.empty(self.shape, dtype or self.dtype)
        reaches = [(extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True)]
        below = -sum(min(reach, 0) for reach in reaches)
        span = np.empty(sum(map(abs, reaches)) + self.dtype.itemsize, np.uint8)
        _check(_engine.device_copy(self._layout[0] - below, span.ctypes.data, span.size, False))
        view: np.ndarray[Any, Any] = np.ndarray(self.shape, self.dtype, span, below, self.strides)
        return np.array(view, dtype, copy=None if span.size == self.nbytes else True)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """This names no stream for the consumer to wait on, because our calls return only when their kernels end."""
        data = (self._layout[0] if self.size else 0, not self._layout[2])
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": data, "strides": self.strides}

    def __dlpack_device__(self) -> tuple[int, int]:
        from . import dlpack

        return dlpack.device()

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        from . import dlpack

        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            return np.asarray(self).__dlpack__(max_version=max_version, dl_device=dl_device)
        source = to_device(np.asarray(self)) if copy else self
        return dlpack.export(source, source._shadow(), max_version)

    def __reduce__(self) -> tuple[object, ...]:
        return to_device, (np.asarray(self),)


def _foreign_layout(array: Any, interface: dict[str, Any]) -> Layout:
    """The layout of another library's GPU array. Also waits for that library's pending work on it."""
    dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
    address, read_only = interface["data"]
    strides = interface.get("strides")
    if dtype not in codes.DTYPE_NUMBERS or interface.get("mask") is not None or len(shape) > codes.MAX_RANK:
        raise UnsupportedError(f"a masked GPU array, or one of dtype {dtype}, is not supported")
    if address % dtype.alignment or (strides and any(stride % dtype.itemsize for stride in strides)):
        raise UnsupportedError("the GPU array is unaligned, or its strides are not whole elements: pass a copy")
    library, stream = type(array).__module__.partition(".")[0], interface.get("stream")
    if library == "torch":  # its interface names no stream
        stream = __import__("torch").cuda.current_stream(array.device).cuda_stream
    elif library in ("jax", "jaxlib"):
        array.block_until_ready()
        read_only = True
    if failure := _engine.device_accept(address, stream if stream and stream != _DEFAULT_STREAM else 0):
        raise UnsupportedError(f"this GPU array cannot be used: {failure}")
    steps = tuple(stride // dtype.itemsize for stride in strides) if strides else _dense_strides(shape)
    return address, codes.DTYPE_NUMBERS[dtype], not read_only, shape, steps


def layout_of(value: Any) -> Layout | None:
    """The layout of a GPU array, whether ours or another library's. None for any other value."""
    if type(value) is DeviceArray:
        return value._layout
    interface = None if isinstance(value, type) else getattr(value, "__cuda_array_interface__", None)
    return _foreign_layout(value, interface) if isinstance(interface, dict) else None


def to_device(array: Any) -> Any:
    """Copies an array to the GPU, or wraps one that is already there. Without a GPU it gives a NumPy array."""
    if (layout := layout_of(array)) is not None:
        return array if type(array) is DeviceArray else DeviceArray._over(array, layout)
    from .._compiler.hooks import plain_array

    host = plain_array(array) if isinstance(array, np.ndarray) else np.asarray(array)
    dtype = host.dtype.newbyteorder("=")
    if dtype not in codes.DTYPE_NUMBERS:
        raise UnsupportedError(f"arrays of dtype {host.dtype} are not supported: convert with astype()")
    if settings.jit_is_disabled() or not devices():  # plain Python cannot compute with a DeviceArray
        return np.array(host, dtype, order="C")
    host = np.asarray(host, dtype, order="C")
    memory = _engine.device_alloc(host.nbytes)
    if isinstance(memory, str):
        raise MemoryError(memory)
    _check(_engine.device_copy(memory[1], host.ctypes.data, host.nbytes, True))
    return DeviceArray._over(
        memory[0], (memory[1], codes.DTYPE_NUMBERS[dtype], True, host.shape, _dense_strides(host.shape))
    )
