"""Numba's names with Numba's arithmetic, for existing code: `from parloop.numba import njit, prange`."""

import contextlib
from collections.abc import Iterator
from typing import Any

from .. import _stored
from .._errors import TypingError
from .._prelude.typed import unchanged as literal_unroll
from .._runtime.threads import get_num_threads, get_thread_id, pndindex, prange, set_num_threads, threading_layer
from .._typing.signatures import NUMBERS as _NUMBERS
from .._typing.signatures import none
from . import config, core, errors, experimental, extending, np, typed, types
from ._decorators import guvectorize, jit, njit, stencil, vectorize
from ._install import install
from ._typeof import from_dtype, typeof
from .errors import NumbaDeprecationWarning, NumbaError, NumbaPerformanceWarning, NumbaWarning
from .types import optional, void

__version__ = "0.68.0"  # the release whose rules are followed; packages compare against it
globals().update({name: kind for name, kind in _NUMBERS.items() if name != "bool"})
literally = literal_unroll


@contextlib.contextmanager
def objmode(**types: Any) -> Iterator[None]:
    """Compiled code has no `with`, so this serves only functions that fell back to the interpreter."""
    yield


__all__ = [
    "NumbaDeprecationWarning",
    "NumbaError",
    "NumbaPerformanceWarning",
    "NumbaWarning",
    "TypingError",
    "config",
    "core",
    "errors",
    "experimental",
    "extending",
    "from_dtype",
    "get_num_threads",
    "get_thread_id",
    "guvectorize",
    "install",
    "jit",
    "literal_unroll",
    "literally",
    "njit",
    "none",
    "np",
    "objmode",
    "optional",
    "pndindex",
    "prange",
    "set_num_threads",
    "stencil",
    "threading_layer",
    "typed",
    "typeof",
    "types",
    "vectorize",
    "void",
]
__all__ += [name for name in _NUMBERS if name != "bool"]
__all__.remove("np")  # a star import must not hide NumPy
_stored.publish(__name__, ["from_dtype", "guvectorize", "install", "jit", "njit", "stencil", "typeof", "vectorize"])
