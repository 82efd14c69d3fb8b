"""Makes `import numba` give parloop's decorators."""

import importlib
import sys
from typing import Any

from .. import _engine, _prelude
from .._runtime import generators, threads
from .._stored import stored
from . import _decorators, _fallback, _ledger, extending


def _stand_in_for_numba() -> None:
    for name, module in list(sys.modules.items()):
        if name == __package__ or name.startswith(f"{__package__}."):
            sys.modules[name.removeprefix("parloop.")] = module


@stored
def _set_our_threads(n: int) -> None:
    """Sets our thread count to Numba's, or to the most that we have."""
    threads.set_num_threads(min(n, _engine.threads()[1]))


def _share_thread_count(numba: Any) -> None:
    """Programs size scratch arrays by Numba's count and index them by our thread numbers, so ours is never larger."""
    set_theirs = numba.set_num_threads

    def set_num_threads(n: int) -> None:
        set_theirs(n)
        _set_our_threads(n)

    vars(set_num_threads)["_parloop_stand_in"] = _prelude.stand_in(threads.set_num_threads)
    numba.extending.overload(set_num_threads)(lambda n: lambda n: set_theirs(n))
    numba.set_num_threads = set_num_threads
    numba.threading_layer = threads.threading_layer
    threads.set_num_threads(min(numba.config.NUMBA_NUM_THREADS, threads.get_num_threads()))


def _take_over(numba: Any) -> None:
    """Only the decorators are replaced, so all that is built on Numba's other parts still works."""
    for part in ("extending", "typed"):
        importlib.import_module(f"numba.{part}")
    _fallback.real = {name: getattr(numba, name) for name in _decorators.NAMES}
    for name in _decorators.NAMES:
        setattr(numba, name, getattr(_decorators, name))
    _share_thread_count(numba)
    helpers = importlib.import_module("numba._helperlib")
    generators.real_numbas_state = lambda module: getattr(helpers, f"rnd_get_{module}_state_ptr")()
    is_theirs = numba.extending.is_jitted
    numba.extending.is_jitted = lambda function: extending.is_jitted(function) or is_theirs(function)


def install(strict: bool = False) -> None:
    """Has parloop serve Numba's decorators in every module that is imported from now on.

    A function that it cannot compile goes to Numba, or else to the interpreter; with `strict`, that is an error.
    """
    _ledger.is_kept, _ledger.may_fall_back = True, not strict
    try:
        numba = importlib.import_module("numba")
    except ImportError:
        _stand_in_for_numba()
        return
    if numba.njit is not _decorators.njit:
        _take_over(numba)
