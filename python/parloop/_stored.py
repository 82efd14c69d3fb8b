"""The names that pickles use. THIS FILE IS A STORED FORMAT: a pickle must load in every later release.

A pickle records each class or function as a module and a name. So that private code can move, pickles name only:

- public names, under their public module (see `publish`);
- the loaders in this file, and the private classes and functions in `_HOMES`, both under `parloop._stored`;
- `parloop._errors.NoMatchError` and `parloop._prelude.typed.unchanged`, which stay where they are. Tracebacks show the
  module of the first, and the compiler recognises the second as part of the prelude by its module.

Never remove or rename one of these. Pickles also hold what each is rebuilt from: a loader's or constructor's arguments,
a named tuple's fields, the attributes of a type object or report, and the keys of `targetoptions`. Add to those only
with a default. tests/stored/ has pickles from earlier releases.
"""

import functools
import importlib
import importlib.machinery
import importlib.util
import io
import marshal
import pickle
import sys
import types
from collections import namedtuple
from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")

_TYPES = (
    "Array",
    "BaseTuple",
    "Boolean",
    "CPointer",
    "Complex",
    "DictType",
    "Float",
    "Integer",
    "List",
    "NoneType",
    "Number",
    "Optional",
    "Scalar",
    "Signature",
    "Tuple",
    "Type",
    "UniTuple",
)
# The module that defines each object marked `@stored`. When one moves, only its value here changes.
_HOMES = {
    "Device": "_devices.listing",
    "Dispatcher": "_compiler.dispatcher",
    "Exotic": "_typing.signatures",
    "ElementwiseUFunc": "_ufuncs.elementwise",
    "GeneralizedUFunc": "_ufuncs.generalized",
    "Layout": "_ufuncs.layout",
    "Loop": "_compiler.report",
    "Request": "numba._fallback",
    "Row": "_ufuncs.loops",
    "Served": "numba._served",
    "Stencil": "_ufuncs.stencil",
    "_Intrinsic": "numba.extending",
    "_restore": "numba._served",
    "_set_our_threads": "numba._install",
    **dict.fromkeys(_TYPES, "_typing.signatures"),
}
# Release b383c9f named each object by the file that defined it. These are the files that have gone since, and the names
# that pickles can hold from each. The list of all that release's names is in tests/stored/test_stored.py.
_FORMER_MODULES = {
    "_decorators": ("njit",),
    "_device": ("Device", "devices", "to_device"),
    "_dispatcher": ("Dispatcher",),
    "_pickling": ("_fill_class", "_fill_function", "_fill_module", "_import", "_new_class", "_new_function", "_unpack"),
    "_report": ("Loop",),
    "_signatures": _TYPES,
    "_stencil": ("Stencil", "stencil"),
    "_threads": ("get_num_threads", "get_thread_id", "pndindex", "prange", "set_num_threads", "threading_layer"),
}


def stored(definition: T) -> T:
    """Marks a private class or function that pickles hold, and makes them name it as a member of this module."""
    named: Any = definition
    assert named.__module__ == f"parloop.{_HOMES.get(named.__name__)}", f"correct {named.__name__} in _HOMES"
    named.__module__ = __name__
    return definition


def public(definition: T) -> T:
    """As `publish`, for a member of `parloop` that is imported late and may be pickled before anyone asks for it."""
    named: Any = definition
    named.__module__ = "parloop"
    return definition


def publish(module: str, names: Iterable[str]) -> None:
    """Makes pickles name these members by their public module, and not by the private one that defines them."""
    for name in names:
        getattr(sys.modules[module], name).__module__ = module


def __getattr__(name: str) -> Any:
    """Finds a stored object for the unpickler. Its module is imported only now."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"parloop.{_HOMES[name]}"), name)


def _former_module(module: str, names: tuple[str, ...]) -> types.ModuleType:
    """A module with no file, in which the unpickler finds each of `names`: as a public name, or else a stored one."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module!r} exists only for old pickles, and has no attribute {name!r}")
        package = sys.modules["parloop"]
        return getattr(package if name in package.__all__ else sys.modules[__name__], name)

    former = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(module, None))
    vars(former)["__getattr__"] = find
    return former


# Importing `parloop._x` imports `parloop` first, so these are in place by the time that the unpickler looks.
for _name, _names in _FORMER_MODULES.items():
    sys.modules[f"parloop.{_name}"] = _former_module(f"parloop.{_name}", _names)


# The loaders. _compiler/pickling.py writes the pickles that call them.


def _new_function(code: bytes, module: str, source: str, cell_count: int) -> types.FunctionType:
    """The function with empty globals and closure, which `_fill_function` then fills."""
    cells = tuple(types.CellType() for _ in range(cell_count))
    function = types.FunctionType(marshal.loads(code), {"__name__": module}, closure=cells)
    vars(function)["_parloop_source"] = io.StringIO(source, newline="\n").readlines()
    return function


def _fill_function(function: types.FunctionType, state: tuple[Any, ...]) -> None:
    """This is a separate step because a function's globals may include the function itself."""
    names, cells, function.__defaults__, function.__kwdefaults__, function.__name__, function.__doc__ = state
    function.__globals__.update(names)
    for k, cell in enumerate(function.__closure__ or ()):
        if k in cells:
            cell.cell_contents = cells[k]


def _fill_module(module: types.ModuleType, members: dict[str, object]) -> None:
    vars(module).update(members)


def _import(name: str, submodules: list[str]) -> types.ModuleType:
    for submodule in submodules:
        # Release b383c9f listed a private module of ours whenever the function used a name such as `_source`.
        if not submodule.startswith("parloop._"):
            importlib.import_module(submodule)
    return importlib.import_module(name)


def _same_class(module: str, name: str, bases: tuple[type, ...], fields: object) -> type | None:
    """The receiver's own class, if it has one like the sender's: under multiprocessing, results then pickle back."""
    found = getattr(sys.modules.get(module), name, None)
    alike = isinstance(found, type) and issubclass(found, bases) and getattr(found, "_fields", None) == fields
    return found if alike else None


def _new_class(module: str, name: str, bases: tuple[type, ...], fields: Any, defaults: tuple[Any, ...]) -> type:
    """A named tuple class, or an exception class if `fields` is None."""
    if found := _same_class(module, name, bases, fields):
        return found
    if fields is None:
        return type(name, bases, {"__module__": module})
    return namedtuple(name, fields, rename=True, defaults=defaults, module=module)


def _fill_class(kind: type, members: dict[str, object]) -> None:
    for name, member in members.items():
        if name not in vars(kind):
            setattr(kind, name, member)


@functools.lru_cache(maxsize=128)
def _unpack(magic: bytes, packed: bytes) -> Any:
    """Loads a compiled function that was pickled by value. `magic` identifies the version of its bytecode.

    The result is cached: Dask unpickles a function for every task, and it should be compiled only once.
    """
    if magic != importlib.util.MAGIC_NUMBER:
        raise pickle.UnpicklingError(
            "this function was pickled by another version of Python: use the same on both sides"
        )
    return pickle.loads(packed)
