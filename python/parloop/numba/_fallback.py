"""What runs a function that parloop cannot compile: the real Numba if it is installed, or else the interpreter."""

import functools
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from .._errors import UnsupportedError
from .._stored import stored

# Numba's own decorators by name, once `install` has put ours in their place.
real: dict[str, Any] | None = None
_NUMBAS_ATTRIBUTES = ("compile", "disable_compile", "get_call_template", "nopython_signatures", "overloads", "stats")
_NUMBAS_PRIVATE = ("_compile_for_argtys", "_compile_for_args", "_can_compile", "_dispatcher", "_cache", "_type")
_NUMBAS_OTHERS = (
    "get_overload",
    "get_compile_result",
    "get_metadata",
    "typeof_pyval",
    "enable_caching",
    "add",
    "ufunc",
    "build_ufunc",
)


@stored
class Request(NamedTuple):
    """A decoration as the program wrote it."""

    decorator: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    function: types.FunctionType


def _make_dispatcher(decorator: Any, request: Request, keep: Callable[[Any], None]) -> None:
    options = dict(request.options)
    signatures = options.pop("signature_or_function", request.arguments[0] if request.arguments else None)
    keep(dispatcher := decorator(**options)(request.function))
    if signatures:
        try:
            for signature in signatures if isinstance(signatures, list) else [signatures]:
                dispatcher.compile(signature)
        except BaseException:
            keep(None)
            raise
        dispatcher.disable_compile()


def make(request: Request, ours: Any, keep: Callable[[Any], None]) -> None:
    plain = request.decorator in ("jit", "njit")
    if real and plain:
        _make_dispatcher(real[request.decorator], request, keep)
    elif real:
        keep(real[request.decorator](*request.arguments, **request.options)(request.function))
    else:
        keep(request.function if plain else _interpret(request, ours))


def _interpret(request: Request, ours: Any) -> Any:
    from . import _interpreted

    if isinstance(ours, Exception):
        raise ours
    if request.decorator == "stencil":
        cval, standard = request.options.get("cval", 0), request.options.get("standard_indexing", ())
        return _interpreted.stencil(request.function, ours.neighborhood, cval, standard)
    named = [
        request.options[name] for name in ("ftylist_or_function", "ftylist", "signature") if name in request.options
    ]
    return getattr(_interpreted, request.decorator)(request.function, *request.arguments, *named)


def offers(attribute: str) -> bool:
    """Whether this is one of the attributes that only Numba's own compiled functions have."""
    return bool(real) and (
        attribute in _NUMBAS_ATTRIBUTES + _NUMBAS_PRIVATE + _NUMBAS_OTHERS or attribute.startswith("inspect_")
    )


@functools.cache
def _joint_class(ours: type) -> Any:
    members = {"__module__": ours.__module__, "__reduce__": lambda self: (ours, self.args)}
    return type(ours.__name__, (sys.modules["numba.core.errors"].TypingError, ours), members)


def also_numbas(error: Exception) -> Exception:
    """The error in a form that `except numba.TypingError` catches too, unless it only says what parloop lacks."""
    if not real or isinstance(error, UnsupportedError):
        return error
    ours: type = type(error)
    joint: Exception = _joint_class(ours)(str(error), highlighting=False)
    return joint.with_traceback(error.__traceback__)


def type_in_numba(twin: Any) -> Any:
    from numba.core.registry import cpu_target  # type: ignore[import-untyped, import-not-found, unused-ignore]

    return cpu_target.typing_context.resolve_value_type(twin)
