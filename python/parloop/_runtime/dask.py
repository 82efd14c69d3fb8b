"""Divides the cores among Dask's task threads.

Otherwise each task would start a thread for every core. This module looks only at a Dask that is already imported.
"""

import os
import sys
import threading
import types
import weakref

from .. import _engine


def _on_worker(limit: int) -> int | None:
    """This task's share of `limit` threads on a dask.distributed worker, or None elsewhere.

    Several workers may share a machine, so the OMP_NUM_THREADS that Dask's nanny process sets is also a limit.
    """
    state = getattr(sys.modules.get("distributed.worker"), "thread_state", None)
    worker = getattr(state, "execution_state", {}).get("worker")
    if worker is None:
        return None
    share: int = limit // worker.state.nthreads
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return min(share, int(allowed)) if allowed.isdecimal() and not os.environ.get("PARLOOP_NUM_THREADS") else share


def _in_local_pool(limit: int) -> int | None:
    """This task's share of `limit` threads under Dask's threaded scheduler, or None elsewhere.

    That scheduler does not tell a task its pool's size. The pool is found through the weak reference that its threads
    are started with.
    """
    frame: types.FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "dask.local":
        frame = frame.f_back
    arguments = getattr(threading.current_thread(), "_args", ())
    if frame is None or not arguments or not isinstance(arguments[0], weakref.ref):
        return None
    threads: int = getattr(arguments[0](), "_max_workers", 1)
    return limit // threads


def share_cores() -> None:
    """The extension calls this at a thread's first compiled call. It keeps a count that the user has lowered."""
    if "dask" not in sys.modules:
        return
    count, limit, _ = _engine.threads()
    share = _on_worker(limit)
    share = _in_local_pool(limit) if share is None else share
    if share is not None and count == limit:
        _engine.set_threads(max(share, 1))
