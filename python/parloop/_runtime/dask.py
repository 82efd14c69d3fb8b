"""Divides the cores among Dask's task threads.

Otherwise each task would start a thread for every core. This module looks only at a Dask that is already imported.
"""

import sys
import threading
import types
import weakref

from .. import _engine


def _on_worker(limit: int) -> int | None:
    """This task's share of `limit` threads on a dask.distributed worker, or None elsewhere."""
    state = getattr(sys.modules.get("distributed.worker"), "thread_state", None)
    worker = getattr(state, "execution_state", {}).get("worker")
    return None if worker is None else limit // int(worker.state.nthreads)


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
    """The extension calls this at a thread's first compiled call. It keeps a count that the user has set."""
    if "dask" not in sys.modules:
        return
    limit = _engine.threads()[1]
    share = _on_worker(limit)
    share = _in_local_pool(limit) if share is None else share
    if share is not None:
        _engine.suggest_threads(max(share, 1))
