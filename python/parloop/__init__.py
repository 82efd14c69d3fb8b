"""parloop compiles array-heavy Python to fused, vectorised loops on CPU threads and GPUs."""

from . import _engine, _hooks, _settings
from ._decorators import jit, njit
from ._device import DeviceArray, devices, to_device
from ._errors import AccumulatorWarning, FallbackWarning, SerialLoopWarning, TypingError, UnsupportedError
from ._report import Report
from ._stencil import stencil
from ._threads import get_num_threads, get_thread_id, pndindex, prange, set_num_threads, threading_layer
from ._ufuncs import guvectorize, vectorize

__version__: str = _engine.version
__all__ = [
    "AccumulatorWarning",
    "DeviceArray",
    "FallbackWarning",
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
    "pndindex",
    "prange",
    "set_num_threads",
    "stencil",
    "threading_layer",
    "to_device",
    "vectorize",
]

_settings.apply(_hooks)
