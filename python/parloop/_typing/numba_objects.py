"""Converts objects of the real Numba to ours, when compiled code calls them or receives them.

Numba is never imported here: a program that has such an object has imported it already.
"""

import functools
import importlib
import sys
from typing import Any

from .._compiler import decorators
from .._compiler.passing import Passing
from .._errors import TypingError, UnsupportedError
from .._prelude import typed
from .._prelude.structs import Copy
from .._runtime import threads
from . import signatures, structrefs

_BY_NAME = {
    "prange": threads.prange,
    "pndindex": threads.pndindex,
    "get_num_threads": threads.get_num_threads,
    "set_num_threads": threads.set_num_threads,
    "get_thread_id": threads.get_thread_id,
    "literal_unroll": typed.unchanged,
    "literally": typed.literally,
}


def _is_a(value: object, module: str, name: str) -> bool:
    """By its true class, as the functions that `parloop.numba` serves pass for Numba's."""
    return issubclass(type(value), getattr(sys.modules.get(f"numba.{module}"), name, ()))


def is_typed_list(value: object) -> bool:
    return _is_a(value, "typed.typedlist", "List")


def as_numbas(given: signatures.Type) -> Any:
    """The real Numba's type object for one of ours."""
    theirs = sys.modules["numba.core.types"]
    if isinstance(given, signatures.Array):
        return theirs.Array(as_numbas(signatures.as_type(given.dtype)), given.ndim, given.layout)
    if isinstance(given, signatures.BaseTuple):
        return theirs.BaseTuple.from_types([as_numbas(item) for item in given.types])
    if isinstance(given, signatures.List):
        return theirs.List(as_numbas(given.item_type))
    known = getattr(theirs, "boolean" if given.name == "bool" else given.name, None)
    if not isinstance(known, theirs.Type):
        raise TypingError(f"Numba has no type for a value of the kind {given}")
    return known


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


@functools.lru_cache(maxsize=256)
def _mirror(theirs: Any) -> type:
    """A plain class with the methods and fields of a jitclass."""
    members: dict[str, Any] = {name: method.py_func for name, method in theirs.jit_methods.items()}
    members |= {name: staticmethod(method.py_func) for name, method in theirs.jit_static_methods.items()}
    for name, parts in theirs.jit_props.items():
        members[name] = property(*(getattr(parts.get(part), "py_func", None) for part in ("get", "set")))
    members["_parloop_spec"] = {name: signatures.as_type(kind) for name, kind in theirs.struct.items()}
    return type(theirs.class_name, (), members | {"_parloop_is_numbas": True})


def has_contents(value: object) -> bool:
    return (
        structrefs.is_proxy(value)
        or _is_a(value, "typed.typeddict", "Dict")
        or _is_a(value, "experimental.jitclass._box", "Box")
    )


def copy_of(value: Any, passing: Passing) -> Copy | None:
    """For one of Numba's typed dicts, or an instance of its jitclass."""
    from .._compiler import classes
    from .._prelude.dicts import Dict

    if _is_a(value, "typed.typeddict", "Dict"):
        kind = signatures.as_type(value._numba_type_) if value._typed else None
        types = getattr(kind, "key_type", None), getattr(kind, "value_type", None)
        held = value._numba_type_.value_type if kind else None
        return Dict.from_python(value, types=types, convert=lambda item: as_theirs(item, held))
    if structrefs.is_proxy(value):
        return structrefs.copy_of(value, passing)
    if not has_contents(value):
        return None
    owner: Any = _mirror(value._numba_type_.class_type)

    def read(instance: object, name: str) -> object:
        kind = owner._parloop_spec.get(name)
        return classes.UNSET if kind is None else kind.cast(getattr(instance, name))

    def write(instance: object, name: str, new: object) -> None:
        setattr(instance, name, as_theirs(new, value._numba_type_.struct[name]))

    return classes.passed_instance(passing, value, owner, read, write)


class _External:
    """Numba's `ExternalFunction`, a C function that its LLVM knows by name, under the WrapperAddressProtocol."""

    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs

    def signature(self) -> Any:
        return self._theirs.sig

    def __wrapper_address__(self) -> int:
        importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()  # names Numba's own
        address: int | None = importlib.import_module("llvmlite.binding").address_of_symbol(self._theirs.symbol)
        if not address:
            raise UnsupportedError(f"there is no C function {self._theirs.symbol}: load its library before the call")
        return address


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
    if _is_a(value, "core.types", "ExternalFunction"):
        return _External(value)
    if _is_a(value, "core.types", "Type"):
        return signatures.as_type(value)
    if value is (list_class := getattr(sys.modules.get("numba.typed.typedlist"), "List", typed)):
        from ..numba.typed import List

        return List
    if value == getattr(list_class, "empty_list", None):
        return typed.empty_list
    if value is (dict_class := getattr(sys.modules.get("numba.typed.typeddict"), "Dict", typed)):
        from ..numba.typed import Dict

        return Dict
    if value == getattr(dict_class, "empty", None):
        return typed.empty_dict
    if _is_a(value, "experimental.jitclass.base", "JitClassType"):
        return _mirror(value.class_type)
    if isinstance(value, type) and hasattr(value, "_numba_box_"):
        return structrefs.mirror(value)
    name = getattr(value, "__name__", "")
    if name in ("carray", "farray", "set_parallel_chunksize", "get_parallel_chunksize"):
        return getattr(importlib.import_module("parloop.numba"), name)
    return _BY_NAME[name] if name in _BY_NAME and getattr(sys.modules["numba"], name, None) is value else value


def as_theirs(value: Any, kind: Any) -> Any:
    """A list or a dict that compiled code has made, for a place that holds Numba's type `kind`."""
    theirs = sys.modules["numba.typed"]
    if isinstance(value, BorrowedList):
        return value.give_back()
    if isinstance(value, list) and not _is_a(kind, "core.types", "List"):
        items = theirs.List.empty_list(kind.item_type) if kind else theirs.List()
        for item in value:
            items.append(as_theirs(item, kind and kind.item_type))
        return items
    if isinstance(value, dict):
        entries = theirs.Dict.empty(kind.key_type, kind.value_type) if kind else theirs.Dict()
        for key, item in value.items():
            entries[key] = as_theirs(item, kind and kind.value_type)
        return entries
    return value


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
                self.original.append(
                    as_theirs(item, self.original._numba_type_.item_type if self.original._typed else None)
                )
        return self.original

    __del__ = give_back
