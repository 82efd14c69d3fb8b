"""parloop compiles array-heavy Python to fused, vectorised loops on CPU threads and GPUs."""

import importlib
from typing import TYPE_CHECKING

from ._runtime import loading  # noqa: F401

# isort: split
from . import _engine, _stored
from ._compiler import hooks
from ._compiler.decorators import jit, njit
from ._errors import AccumulatorWarning, FallbackWarning, SerialLoopWarning, TypingError, UnsupportedError
from ._runtime import settings
from ._runtime.threads import get_num_threads, get_thread_id, pndindex, prange, set_num_threads, threading_layer

# Importing these would lengthen the first call of programs that use none. Each has the module that defines it.
_LATE = {
    "DeviceArray": "_devices.array",
    "Profile": "_reports.profiles",
    "Report": "_compiler.report",
    "devices": "_devices.listing",
    "guvectorize": "_ufuncs",
    "objmode": "_compiler.objmode",
    "profile": "_reports.profiles",
    "stencil": "_ufuncs.stencil",
    "to_device": "_devices.array",
    "vectorize": "_ufuncs",
}

if TYPE_CHECKING:
    from ._compiler.objmode import objmode
    from ._compiler.report import Report
    from ._devices.array import DeviceArray, to_device
    from ._devices.listing import devices
    from ._reports.profiles import Profile, profile
    from ._ufuncs import guvectorize, vectorize
    from ._ufuncs.stencil import stencil
else:

    def __getattr__(name: str) -> object:
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_LATE[name]}"), name)
        _stored.publish(__name__, [name])
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LATE})


__version__: str = _engine.version
__all__ = [
    "AccumulatorWarning",
    "DeviceArray",
    "FallbackWarning",
    "Profile",
    "Report",
    "SerialLoopWarning",
    "TypingError",
    "UnsupportedError",
    "devices",
    "get_num_threads",
    "get_thread_id",
    "guvectorize",
    "jit",
    "njit",
    "objmode",
    "pndindex",
    "prange",
    "profile",
    "set_num_threads",
    "stencil",
    "threading_layer",
    "to_device",
    "vectorize",
]

_stored.publish(__name__, set(__all__) - set(_LATE))
settings.apply(hooks)
