"""Numba's names with Numba's arithmetic, for existing code: `from parloop.numba import njit, prange`."""

# ruff: noqa: F405

from .. import _stored
from .._compiler.objmode import objmode
from .._errors import TypingError
from .._prelude.typed import unchanged as literal_unroll
from .._runtime.threads import get_num_threads, get_thread_id, pndindex, prange, set_num_threads, threading_layer
from .._typing.signatures import none
from . import config, core, errors, experimental, extending, typed, types
from . import np as np  # not in __all__, since a star import must not hide NumPy
from ._callbacks import carray, cfunc, farray
from ._chunks import get_parallel_chunksize, parallel_chunksize, set_parallel_chunksize
from ._decorators import guvectorize, jit, njit, stencil, vectorize
from ._install import install
from ._literals import literally
from ._numbers import *  # noqa: F403
from ._typeof import from_dtype, typeof
from .errors import NumbaDeprecationWarning, NumbaError, NumbaPerformanceWarning, NumbaWarning
from .types import DeferredType as deferred_type
from .types import optional, void

__version__ = "0.68.0"  # the release whose rules are followed; packages compare against it


__all__ = [
    "NumbaDeprecationWarning",
    "NumbaError",
    "NumbaPerformanceWarning",
    "NumbaWarning",
    "TypingError",
    "carray",
    "cfunc",
    "config",
    "core",
    "deferred_type",
    "errors",
    "experimental",
    "extending",
    "farray",
    "from_dtype",
    "get_num_threads",
    "get_parallel_chunksize",
    "get_thread_id",
    "guvectorize",
    "install",
    "jit",
    "literal_unroll",
    "literally",
    "njit",
    "none",
    "objmode",
    "optional",
    "parallel_chunksize",
    "pndindex",
    "prange",
    "set_num_threads",
    "set_parallel_chunksize",
    "stencil",
    "threading_layer",
    "typed",
    "typeof",
    "types",
    "vectorize",
    "void",
]
__all__ += ["b1", "bool_", "boolean", "char", "i1", "i2", "i4", "int8", "int16", "int32", "int64", "intc", "short"]
__all__ += ["byte", "i8", "int_", "intp", "long_", "longlong", "ssize_t", "u1", "u2", "uchar", "uint8", "uint16"]
__all__ += ["size_t", "u4", "u8", "uint", "uint32", "uint64", "uintc", "uintp", "ulong", "ulonglong", "ushort"]
__all__ += ["c8", "c16", "complex64", "complex128", "double", "f4", "f8", "float32", "float64"]
_stored.publish(__name__, ["from_dtype", "guvectorize", "install", "jit", "njit", "stencil", "typeof", "vectorize"])
_stored.publish(__name__, ["carray", "cfunc", "farray", "literally"])
_stored.publish(__name__, ["get_parallel_chunksize", "parallel_chunksize", "set_parallel_chunksize"])
