"""Converts objects of the real Numba to ours, when compiled code calls them or receives them.

Numba is never imported here: a program that has such an object has imported it already.
"""

import sys
from typing import Any

from .._compiler import decorators
from .._prelude import typed
from .._runtime import threads
from . import signatures

_BY_NAME = {
    "prange": threads.prange,
    "pndindex": threads.pndindex,
    "get_num_threads": threads.get_num_threads,
    "set_num_threads": threads.set_num_threads,
    "get_thread_id": threads.get_thread_id,
    "literal_unroll": typed.unchanged,
    "literally": typed.unchanged,
}


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(f"numba.{module}"), name, ()))


def is_typed_list(value: object) -> bool:
    return _is_a(value, "typed.typedlist", "List")


def _from_dispatcher(theirs: Any) -> object:
    options = {name: value for name, value in theirs.targetoptions.items() if name in decorators.OPTIONS}
    declared = None if theirs._can_compile else theirs.nopython_signatures
    return decorators.njit(declared, **options, locals=theirs.locals, _numba_rules=True)(theirs.py_func)


def _from_ufunc(theirs: Any) -> object:
    from .. import vectorize

    declared = [result.signature for result in theirs._dispatcher.overloads.values()] if theirs._frozen else []
    return vectorize(declared, _numba_rules=True)(theirs._dispatcher.py_func)


def _from_gufunc(theirs: Any) -> object:
    from .. import guvectorize

    builder = theirs.gufunc_builder
    return guvectorize([] if theirs.is_dynamic else builder._sigs, builder.signature, _numba_rules=True)(
        builder.py_func
    )


def _from_stencil(theirs: Any) -> object:
    from .. import stencil

    return stencil(**theirs.options, _numba_rules=True)(theirs.kernel_ir.func_id.func)


def counterpart(value: Any) -> object:
    """Our version of one of Numba's objects, or else the object itself."""
    if _is_a(value, "core.dispatcher", "Dispatcher"):
        return _from_dispatcher(value)
    if _is_a(value, "np.ufunc.dufunc", "DUFunc"):
        return _from_ufunc(value)
    if _is_a(value, "core.ccallback", "CFunc"):
        return decorators.njit(value._sig, _numba_rules=True)(value._pyfunc)
    if _is_a(value, "np.ufunc.gufunc", "GUFunc"):
        return _from_gufunc(value)
    if _is_a(value, "stencils.stencil", "StencilFunc"):
        return _from_stencil(value)
    if _is_a(value, "core.extending", "_Intrinsic") and not value.__module__.startswith("numba."):
        from .numba_intrinsics import translated

        return translated(value)
    if _is_a(value, "core.types", "Type"):
        return signatures.as_type(value)
    if value is (list_class := getattr(sys.modules.get("numba.typed.typedlist"), "List", typed)):
        from ..numba.typed import List

        return List
    if value == getattr(list_class, "empty_list", None):
        return typed.empty_list
    name = getattr(value, "__name__", "")
    return _BY_NAME[name] if name in _BY_NAME and getattr(sys.modules["numba"], name, None) is value else value


class BorrowedList(list[Any]):
    """A plain copy of one of Numba's typed lists, for one call. Changes are written back when the copy is freed."""

    def __init__(self, original: Any) -> None:
        self.original = original
        self._before: list[Any] = []
        item_type = signatures.as_type(original._numba_type_.item_type) if original._typed else signatures.none
        self.item_type = item_type
        self._before = [item_type.cast(item) if item_type.sample is not None else item for item in original]
        self.extend(self._before)  # the items were cast because Numba returns them as Python numbers

    def give_back(self) -> Any:
        if len(self) != len(self._before) or any(a is not b for a, b in zip(self, self._before, strict=True)):
            self._before = list(self)
            if len(self.original):
                self.original.clear()
            for item in self:
                self.original.append(item.give_back() if isinstance(item, BorrowedList) else item)
        return self.original

    __del__ = give_back
