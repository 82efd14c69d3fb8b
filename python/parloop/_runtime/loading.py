"""Loads the extension, and leaves the importing thread free to run where it could before.

With OMP_PROC_BIND or OMP_PLACES set, loading OpenMP ties the thread to one core. Every thread and process that it
started later would inherit that. OpenMP's own workers are still bound as those variables say.
"""

import importlib
import os

_cores = os.sched_getaffinity(0)
importlib.import_module("parloop._engine")
if os.sched_getaffinity(0) != _cores:
    os.sched_setaffinity(0, _cores)
