"""The `njit` and `jit` decorators, and the checks on their options."""

import types
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from .._runtime import settings
from .dispatcher import Dispatcher

P = ParamSpec("P")
R = TypeVar("R")

# "nopython" and the options after it are accepted for Numba's sake and have no effect: code is always compiled, cached,
# inlined and run without the GIL.
OPTIONS = (
    "parallel",
    "target",
    "fastmath",
    "locals",
    "boundscheck",
    "error_model",
    "forceobj",
    "nopython",
    "cache",
    "inline",
    "nogil",
    "debug",
    "forceinline",
    "looplift",
    "no_cpython_wrapper",
    "no_cfunc_wrapper",
)
_CHOICES = {"target": (None, *settings.TARGETS), "error_model": (None, "python", "numpy")}


def check_options(options: dict[str, Any]) -> None:
    """Raises for an unknown option or value. Also replaces the types in `locals` by type objects, in place."""
    for name, value in options.items():
        if name not in OPTIONS and name not in ("_numba_rules", "_signatures"):
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(OPTIONS)}")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(filter(None, _CHOICES[name]))}")
    if options.get("locals"):
        from .._typing.signatures import as_type

        options["locals"] = {name: as_type(kind) for name, kind in dict(options["locals"]).items()}


def _is_signature(value: Any) -> bool:
    return isinstance(value, str | list | tuple) or hasattr(value, "return_type")


def decorate(function: Any, options: dict[str, Any]) -> Any:
    """Wraps a function in a Dispatcher, or returns it plain under `forceobj`."""
    if isinstance(function, staticmethod):
        return staticmethod(decorate(function.__func__, options))
    if isinstance(function, Dispatcher):
        function, options = function.py_func, function.targetoptions | options
    elif hasattr(function, "recompile"):  # one of Numba's, or of parloop.numba
        function = function.py_func
    if not isinstance(function, types.FunctionType):
        raise TypeError(f"only Python functions can be compiled, not {type(function).__name__}")
    return function if options.get("forceobj") else Dispatcher(function, options)


@overload
def njit(function: Callable[P, R], /, **options: Any) -> Dispatcher[P, R]: ...
@overload
def njit(signatures: Any = None, /, **options: Any) -> Callable[[Callable[P, R]], Dispatcher[P, R]]: ...
def njit(function: Any = None, /, **options: Any) -> Any:
    """Compiles a function at its first call. With `parallel=True`, its loops run on threads or a GPU."""
    function = options.pop("signature_or_function", function)
    check_options(options)
    if _is_signature(function):
        from .._typing.matching import parse_all

        function, options["_signatures"] = None, parse_all(function)
    if function is None:
        return lambda function: decorate(function, options)
    return decorate(function, options)


jit = njit
