"""Keeps Dask's task threads from each starting as many threads as there are cores. Dask is never imported here."""

import os
import sys
import threading
import types
import weakref

from .. import _engine


def _on_worker(limit: int) -> int | None:
    """A nanny sets OMP_NUM_THREADS for its worker, which may share the machine with others."""
    state = getattr(sys.modules.get("distributed.worker"), "thread_state", None)
    worker = getattr(state, "execution_state", {}).get("worker")
    if worker is None:
        return None
    share: int = limit // worker.state.nthreads
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return min(share, int(allowed)) if allowed.isdecimal() and not os.environ.get("PARLOOP_NUM_THREADS") else share


def _in_local_pool(limit: int) -> int | None:
    """The threaded scheduler tells a task nothing, but a pool's thread is started with a reference to its pool."""
    frame: types.FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "dask.local":
        frame = frame.f_back
    arguments = getattr(threading.current_thread(), "_args", ())
    if frame is None or not arguments or not isinstance(arguments[0], weakref.ref):
        return None
    threads: int = getattr(arguments[0](), "_max_workers", 1)
    return limit // threads


def share_cores() -> None:
    """Runs at a thread's first call of a compiled function. A count that the user has lowered stays."""
    if "dask" not in sys.modules:
        return
    count, limit, _ = _engine.threads()
    share = _on_worker(limit)
    share = _in_local_pool(limit) if share is None else share
    if share is not None and count == limit:
        _engine.set_threads(max(share, 1))
