"""The settings that programs read or set. Only DISABLE_JIT has an effect, on functions decorated afterwards."""

import os

from .. import _engine

DISABLE_JIT = int(os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"))
NUMBA_NUM_THREADS = NUMBA_DEFAULT_NUM_THREADS = _engine.threads()[1]
THREADING_LAYER = _engine.threads()[2]
THREADING_LAYER_PRIORITY = [THREADING_LAYER]
BOUNDSCHECK = None
CACHE_DIR = ""
IS_32BITS = False
