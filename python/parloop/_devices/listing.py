"""The list of devices, and the ways to name one."""

from typing import NamedTuple

from .. import _engine
from .._runtime import codes, settings
from .._stored import public, stored

# How the engine knows a device: (position in codes.VENDORS, ordinal).
Place = tuple[int, int]


@stored
class Device(NamedTuple):
    """A device that parloop can use. `str(device)` gives its short name, such as "cuda:1"."""

    name: str
    architecture: str
    memory: int
    target: str = "cuda"
    ordinal: int = 0
    is_gpu: bool = True

    def __str__(self) -> str:
        return f"{self.target}:{self.ordinal}"


def place_of(device: Device) -> Place:
    return codes.VENDORS.index(device.target), device.ordinal


def described(found: tuple[int, int, str, str, int, bool] | str) -> Device | str:
    """The engine's description as a Device. A string says why there is none, here and below."""
    if isinstance(found, str):
        return found
    vendor, ordinal, name, architecture, memory, is_gpu = found
    return Device(name, architecture, memory, codes.VENDORS[vendor], ordinal, is_gpu)


def device_at(place: Place) -> Device | str:
    return described(_engine.device_at(place))


def default_device(target: str) -> Device | str:
    """The device that a call with this target uses if its arguments are on the host."""
    return described(_engine.default_device(codes.VENDORS.index(target) if target in codes.VENDORS else -1))


def vendor_devices(vendor: int) -> list[Device | str]:
    """Each of a vendor's devices, or else one reason why it has none."""
    return [device_at((vendor, ordinal)) for ordinal in range(_engine.device_count(vendor) or 1)]


@public
def devices() -> list[Device]:
    """Every device that loops can run on. `python -m parloop info` says why one is missing."""
    found = (device for vendor in range(len(codes.VENDORS)) for device in vendor_devices(vendor))
    return [device for device in found if isinstance(device, Device)]


def named_device(name: Device | str) -> Device:
    """The device that a user asks for: an entry of `devices()`, "gpu", or a name such as "hip" or "cuda:1"."""
    if not isinstance(name, Device | str):
        raise TypeError(f"device must be an entry of devices() or a name such as 'cuda:1', not {type(name).__name__}")
    name = str(name)
    vendor, ordinal = (-1, -1) if name == "gpu" else settings.parse_device(name, "device")
    found = default_device(name) if ordinal < 0 else device_at((vendor, ordinal))
    if isinstance(found, str):
        raise ValueError(f"the device {name!r} cannot be used: {found}")
    return found
