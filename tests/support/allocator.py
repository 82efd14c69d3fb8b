"""Counts the engine's allocations, and makes one of them fail."""

import ctypes
import functools

from parloop import _engine
from support import libraries


@functools.cache
def _installed():
    library = ctypes.CDLL(libraries.build("libfailing_allocator.so", ["failing_allocator.c"]))
    library.failing_allocator_install(ctypes.CDLL(_engine.__file__).pl_memory_set_allocator)
    library.failing_allocator_fail_after.argtypes = [ctypes.c_int64]
    library.failing_allocator_fail_after.restype = ctypes.c_int64
    return library


def fail_after(countdown):
    """See failing_allocator.h."""
    return _installed().failing_allocator_fail_after(countdown)
