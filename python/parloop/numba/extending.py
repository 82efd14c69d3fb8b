"""The ways to extend compiled code that need only Python."""

import functools
import importlib
import typing
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from .._errors import UnsupportedError
from .._stored import stored
from ._served import Served

F = TypeVar("F", bound=Callable[..., Any])


@typing.overload
def register_jitable(function: F, **options: Any) -> F: ...
@typing.overload
def register_jitable(function: None = None, **options: Any) -> Callable[[F], F]: ...
def register_jitable(function: Any = None, **options: Any) -> Any:
    """Compiled code can call any Python function, so there is nothing to register."""
    return function or (lambda function: function)


def overload(function: object, jit_options: object = None, **options: Any) -> Callable[[F], F]:
    """Registers a function of the arguments' types that returns what compiled code runs in place of `function`."""
    from .._typing.overloads import REGISTERED, Chooser

    def register(chooser: Any) -> Any:
        REGISTERED.append((function, Chooser(chooser, bool(options.get("prefer_literal")))))
        return chooser

    return register


@stored
class _Intrinsic:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.__name__ = function.__name__

    def __call__(self, *args: Any) -> NoReturn:
        raise UnsupportedError(f"{self.__name__}() is an intrinsic, which only Numba can run")


def intrinsic(function: Any = None, **options: Any) -> Any:
    """Lets a module that defines intrinsics be imported; calling one is an error."""
    return _Intrinsic(function) if function else functools.partial(intrinsic)


def get_cython_function_address(module_name: str, function_name: str) -> int:
    from .._prelude.foreign import cython_function

    capsules = importlib.import_module(module_name).__pyx_capi__
    if function_name not in capsules:
        raise ValueError(f"No function '{function_name}' found in __pyx_capi__ of '{module_name}'")
    return cython_function(capsules[function_name])[1]


def is_jitted(function: object) -> bool:
    return isinstance(function, Served) and function._is_plain
