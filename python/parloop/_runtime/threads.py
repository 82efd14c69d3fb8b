"""`prange`, `pndindex` and the thread count.

These bodies run only when Python calls them. In compiled code the compiler substitutes its own versions.
"""

import operator
from collections.abc import Iterator
from typing import Any, SupportsIndex

import numpy as np

from .. import _engine


def prange(*bounds: SupportsIndex) -> range:
    """`range`, whose iterations may run in parallel under `parallel=True`."""
    return range(*bounds)


def pndindex(*shape: Any) -> Iterator[tuple[int, ...]]:
    """`np.ndindex`, whose iterations may run in parallel under `parallel=True`."""
    return np.ndindex(*shape)


def get_num_threads() -> int:
    """The number of threads that parallel loops started from this thread may use."""
    return _engine.threads()[0]


def set_num_threads(n: int) -> None:
    """Sets how many threads this thread's parallel loops may use, from 1 to PARLOOP_NUM_THREADS."""
    limit = _engine.threads()[1]
    if not 1 <= operator.index(n) <= limit:
        raise ValueError(f"The number of threads must be between 1 and {limit}")
    _engine.set_threads(n)


def get_thread_id() -> int:
    """In a parallel loop, the worker's number below `get_num_threads()`; elsewhere 0."""
    return 0


def threading_layer() -> str:
    """The layer in use: "omp" or "tbb"."""
    return _engine.threads()[2]
