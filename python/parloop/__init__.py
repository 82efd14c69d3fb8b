"""parloop compiles array-heavy Python to fused, vectorised loops on CPU threads and GPUs."""

from ._runtime import loading  # noqa: F401

# isort: split
from . import _engine, _stored
from ._compiler import hooks
from ._compiler.decorators import jit, njit
from ._compiler.objmode import objmode
from ._compiler.report import Report
from ._devices.array import DeviceArray, to_device
from ._devices.listing import devices
from ._errors import AccumulatorWarning, FallbackWarning, SerialLoopWarning, TypingError, UnsupportedError
from ._reports.profiles import Profile, profile
from ._runtime import settings
from ._runtime.threads import get_num_threads, get_thread_id, pndindex, prange, set_num_threads, threading_layer
from ._ufuncs import guvectorize, vectorize
from ._ufuncs.stencil import stencil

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

_stored.publish(__name__, __all__)
settings.apply(hooks)
