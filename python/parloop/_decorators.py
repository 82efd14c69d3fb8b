"""njit and jit."""

import types
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from . import _settings
from ._dispatcher import Dispatcher

P = ParamSpec("P")
R = TypeVar("R")

# The last five change nothing here: code is always compiled, cached, inlined and run without the GIL.
OPTIONS = (
    "parallel",
    "target",
    "fastmath",
    "locals",
    "boundscheck",
    "error_model",
    "nopython",
    "cache",
    "inline",
    "nogil",
    "debug",
)
_CHOICES = {"target": (None, *_settings.TARGETS), "error_model": (None, "python", "numpy")}


def check_options(options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name not in OPTIONS and name != "_numba_rules":
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(OPTIONS)}")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(filter(None, _CHOICES[name]))}")


def decorate(function: Any, options: dict[str, Any]) -> Any:
    if isinstance(function, staticmethod):
        return staticmethod(decorate(function.__func__, options))
    if isinstance(function, Dispatcher):
        function, options = function.py_func, function.targetoptions | options
    if not isinstance(function, types.FunctionType):
        raise TypeError(f"only Python functions can be compiled, not {type(function).__name__}")
    return function if _settings.jit_is_disabled() else Dispatcher(function, options)


@overload
def njit(function: Callable[P, R], /, **options: Any) -> Dispatcher[P, R]: ...
@overload
def njit(signatures: Any = None, /, **options: Any) -> Callable[[Callable[P, R]], Dispatcher[P, R]]: ...
def njit(function: Any = None, /, **options: Any) -> Any:
    """Compiles a function at its first call. With `parallel=True`, its loops run on threads or a GPU."""
    check_options(options)
    if function is None:
        return lambda function: decorate(function, options)
    return decorate(function, options)


jit = njit
