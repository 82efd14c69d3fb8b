"""Numba's chunk size. It is remembered for each thread, and has no effect: parloop sizes its own chunks."""

import contextlib
import threading
from collections.abc import Iterator

from .._prelude import typed

_thread = threading.local()


def get_parallel_chunksize() -> int:
    return int(getattr(_thread, "size", 0))


def set_parallel_chunksize(n: int) -> int:
    """Returns the size before."""
    if n < 0:
        raise ValueError("chunksize must be greater than or equal to zero")
    before, _thread.size = get_parallel_chunksize(), n
    return before


@contextlib.contextmanager
def parallel_chunksize(n: int) -> Iterator[None]:
    before = set_parallel_chunksize(n)
    try:
        yield
    finally:
        set_parallel_chunksize(before)


for _function in (get_parallel_chunksize, set_parallel_chunksize):
    vars(_function)["_parloop_stand_in"] = typed.asking_python(_function)
