"""Numba's decorators, served by parloop's."""

import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import parloop

from .._errors import UnsupportedError
from . import _fallback, _ledger
from ._fallback import Request
from ._served import Served


def _is_disabled(decorator: str) -> bool:
    config = sys.modules["numba.core.config" if _fallback.real else f"{__package__}.config"]
    return bool(config.DISABLE_JIT) and decorator in ("jit", "njit")


def _serve(decorator: str, arguments: tuple[Any, ...], options: dict[str, Any], function: Any) -> Any:
    if isinstance(function, staticmethod):
        return staticmethod(_serve(decorator, arguments, options, function.__func__))
    function = function if isinstance(function, types.FunctionType) else getattr(function, "py_func", function)
    if _is_disabled(decorator):
        return function
    try:
        ours = getattr(parloop, decorator)(*arguments, **options, _numba_rules=True)(function)
    except (TypeError, ValueError) as error:
        if not (_ledger.may_fall_back and isinstance(function, types.FunctionType)):
            raise
        ours = UnsupportedError(str(error))
    return function if ours is function else Served(Request(decorator, arguments, options, function), ours)


def _decorator(name: str) -> Callable[..., Any]:
    def decorator(*arguments: Any, **options: Any) -> Any:
        if _fallback.real and sys._getframe(1).f_globals.get("__name__", "").startswith("numba."):
            return _fallback.real[name](*arguments, **options)  # Numba builds its own parts with these
        if len(arguments) == 1 and callable(arguments[0]) and hasattr(arguments[0], "__name__"):
            return _serve(name, (), options, arguments[0])
        return lambda function: _serve(name, arguments, options, function)

    decorator.__name__ = decorator.__qualname__ = name
    decorator.__doc__ = f"`parloop.{name}` with Numba's arithmetic."
    return decorator


NAMES = ("jit", "njit", "vectorize", "guvectorize", "stencil")
if TYPE_CHECKING:  # they take the same arguments as parloop's, and what they return has the same members
    jit, njit = parloop.jit, parloop.njit
    vectorize, guvectorize, stencil = parloop.vectorize, parloop.guvectorize, parloop.stencil
else:
    jit, njit, vectorize, guvectorize, stencil = map(_decorator, NAMES)
