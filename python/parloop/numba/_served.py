"""A function decorated under Numba's name: ours if it compiles, or else Numba's or the interpreter's."""

import functools
import sys
import time
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _engine
from .._errors import LiteralNeeded, NoMatchError, TypingError, UnsupportedError
from .._stored import stored
from . import _fallback, _ledger, _values
from ._fallback import Request
from ._literals import Specialised

_UFUNC_METHODS = ("reduce", "accumulate", "reduceat", "outer", "at")
_FINAL = frozenset((np.ndarray, int, float, bool, type(None)))


@stored
class Served(_engine.Served):
    """Its base class is in the extension (served.c), which calls `_call_slowly`, `_may_cure` and `_returned`."""

    def __init__(self, request: Request, ours: Any) -> None:
        """`ours` is the compiled function, or the error with which parloop refused the decoration."""
        functools.update_wrapper(self, request.function, updated=())
        self.py_func = request.function
        self._request = request
        self._ours = ours
        self._is_plain = request.decorator in ("jit", "njit")
        kind = "parallel" if request.options.get("parallel") else "njit"
        self._entry = _ledger.entry_for(request.function, kind if self._is_plain else request.decorator)
        self._refused = False
        self._other: Any = None
        self._specialised: Specialised | None = None

    def _twin(self) -> Any:
        """The same function under the real Numba. It is known before it compiles, as it may call itself."""
        if self._other is None:
            _fallback.make(self._request, self._ours, functools.partial(setattr, self, "_other"))
        return self._other

    @property  # type: ignore[misc]
    def __class__(self) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Libraries ask `isinstance(f, Dispatcher)` to learn whether compiled code can call a function."""
        return sys.modules["numba.core.registry"].CPUDispatcher if _fallback.real and self._is_plain else type(self)

    @property
    def _numba_type_(self) -> Any:
        """Numba asks for this when a function that it compiles calls this one."""
        if _fallback.real is None:
            raise AttributeError("_numba_type_")
        self._entry.places.add(_ledger.NUMBA)
        return _fallback.type_in_numba(self._twin())

    @property
    def _parloop_definition(self) -> Any:
        definition = self._ours._parloop_definition
        definition.original = self
        _ledger.helpers.entries.add(self._entry)
        return definition

    def _run_ours(self, method: str | None, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        ours = self._ours
        if type(ours) is UnsupportedError:
            raise ours
        try:
            ours = getattr(ours, method) if method else self._specialised or ours
            result = ours(*args, **keywords) if keywords else ours(*args)
        except LiteralNeeded:
            if self._specialised or not self._is_plain:
                raise
            self._specialised = Specialised(ours, self._request.options)
            self._set_shortcut(None)
            return self._run_ours(method, args, keywords)
        except OverflowError:
            if not any(map(_needs_uint64, args)):
                raise
            return self._run_ours(method, tuple(np.uint64(a) if _needs_uint64(a) else a for a in args), keywords)
        return result if type(result) in _FINAL or not self._is_plain else _values.returned(result, args)

    def _run_other(self, method: str | None, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        function = getattr(self._twin(), method) if method else self._twin()
        if _fallback.real is None:
            return function(*args, **keywords)
        lent: list[Any] = []
        keywords = {name: _values.for_numba(value, lent) for name, value in keywords.items()}
        try:
            return function(*_values.for_numba(args, lent), **keywords)
        finally:
            _values.take_back(lent)

    def _run(self, method: str | None, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        start, compiled = time.perf_counter(), not self._refused
        try:
            if compiled:
                return self._run_ours(method, args, keywords)
        except TypingError as error:
            compiled = False
            _ledger.helpers.entries.clear()
            if isinstance(error, NoMatchError):
                raise
            self._entry.fall_back(error, _other_place())
            self._refused = True
            self._set_shortcut(None)
        finally:
            if compiled:
                self._entry.record(_ledger.PARLOOP, start)
        try:
            return self._run_other(method, args, keywords)
        finally:
            self._entry.record(_other_place(), start)

    def _call_slowly(self, args: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
        result = (self._run if _ledger.is_kept else self._run_ours)(None, args, keywords or {})
        if self._is_plain and not (self._refused or self._specialised or _ledger.is_reported):
            self._set_shortcut(self._ours)
        return result

    @staticmethod
    def _may_cure(error: type[BaseException], args: tuple[Any, ...]) -> bool:
        """Whether a call that failed on the shortcut is worth making again by `_call_slowly`."""
        if issubclass(error, TypingError):
            return _ledger.is_kept or error is LiteralNeeded
        return issubclass(error, OverflowError) and any(map(_needs_uint64, args))

    _returned = staticmethod(_values.returned)

    def _follow_twin(self) -> None:
        """Once Numba's function takes no new types, ours must convert arguments to the same ones."""
        from .._typing import numba_objects

        self._ours = numba_objects.counterpart(self._twin())
        self._set_shortcut(None)

    def _disable_compile(self, val: bool = True) -> None:
        self._twin().disable_compile(val)
        self._follow_twin()

    @property
    def _frozen(self) -> Any:
        return self._twin()._frozen

    @_frozen.setter
    def _frozen(self, value: bool) -> None:
        self._twin()._frozen = value
        self._follow_twin()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and not _fallback.offers(name):
            raise AttributeError(name)
        if name == "disable_compile" and _fallback.real:
            return self._disable_compile
        if name in _UFUNC_METHODS and not self._is_plain:
            return lambda *args, **keywords: self._run(name, args, keywords)
        if hasattr(self._ours, name) or not _fallback.offers(name):
            return getattr(self._ours, name)
        return getattr(self._twin(), name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None or not self._is_plain else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<compiled function {self._entry.name}>"

    def __reduce__(self) -> str | tuple[Callable[..., Any], tuple[Any, ...]]:
        module, _, name = self._entry.name.rpartition(".")
        if module != "__main__" and getattr(sys.modules.get(module), name, None) is self:
            return name
        if isinstance(self._ours, Exception):
            return Served, (self._request, self._ours)
        return _restore, (self._request._replace(function=None), self._ours)  # type: ignore[arg-type]


def _other_place() -> str:
    return _ledger.NUMBA if _fallback.real else _ledger.INTERPRETER


def _needs_uint64(value: object) -> bool:
    return type(value) is int and 2**63 <= value < 2**64


@stored
def _restore(request: Request, ours: Any) -> Served:
    return Served(request._replace(function=ours.py_func), ours)
