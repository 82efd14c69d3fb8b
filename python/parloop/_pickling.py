"""Pickling compiled functions: by name where the receiver can import them, else with their source and all they use."""

import functools
import importlib
import importlib.util
import io
import marshal
import pickle
import sys
import types
from collections import namedtuple
from typing import Any

from . import _references, _source
from ._dispatcher import Dispatcher
from ._kernels import Kernel

_MARSHAL_VERSION = 2  # later ones depend on reference counts, and equal functions must give equal bytes


def _is_sent_by_value(module: str) -> bool:
    cloudpickle = sys.modules.get("cloudpickle")
    registered = cloudpickle.list_registry_pickle_by_value() if cloudpickle else ()
    return any(module == name or module.startswith(f"{name}.") for name in registered)


def _is_importable_module(name: str | None) -> bool:
    if name is None or name in ("__main__", "__mp_main__") or _is_sent_by_value(name):
        return False
    return getattr(sys.modules.get(name), "__spec__", None) is not None


def _is_importable(value: Any) -> bool:
    if not _is_importable_module(value.__module__):
        return False
    found: object = sys.modules[value.__module__]
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _new_function(code: bytes, module: str, source: str, cell_count: int) -> types.FunctionType:
    cells = tuple(types.CellType() for _ in range(cell_count))
    function = types.FunctionType(marshal.loads(code), {"__name__": module}, closure=cells)
    vars(function)["_parloop_source"] = io.StringIO(source, newline="\n").readlines()
    return function


def _fill_function(function: types.FunctionType, state: tuple[Any, ...]) -> None:
    """A second step, since what a function refers to may refer to it."""
    names, cells, function.__defaults__, function.__kwdefaults__, function.__name__, function.__doc__ = state
    function.__globals__.update(names)
    for k, cell in enumerate(function.__closure__ or ()):
        if k in cells:
            cell.cell_contents = cells[k]


def _fill_module(module: types.ModuleType, members: dict[str, object]) -> None:
    vars(module).update(members)


def _import(name: str, submodules: list[str]) -> types.ModuleType:
    for submodule in submodules:
        importlib.import_module(submodule)
    return importlib.import_module(name)


def _same_class(module: str, name: str, bases: tuple[type, ...], fields: object) -> type | None:
    """The receiver's own class, if it has one like the sender's: under multiprocessing, results then pickle back."""
    found = getattr(sys.modules.get(module), name, None)
    alike = isinstance(found, type) and issubclass(found, bases) and getattr(found, "_fields", None) == fields
    return found if alike else None


def _new_class(module: str, name: str, bases: tuple[type, ...], fields: Any, defaults: tuple[Any, ...]) -> type:
    if found := _same_class(module, name, bases, fields):
        return found
    if fields is None:
        return type(name, bases, {"__module__": module})
    return namedtuple(name, fields, rename=True, defaults=defaults, module=module)


def _fill_class(kind: type, members: dict[str, object]) -> None:
    for name, member in members.items():
        if name not in vars(kind):
            setattr(kind, name, member)


class _Packer(pickle.Pickler):
    """Sends by value the functions, named tuples and exception classes that the receiver cannot import."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._sources: dict[types.FunctionType, list[str]] = {}
        self._texts: dict[str, str] = {}
        self._names: set[str] = set()

    def _compiled(self, value: Any) -> Any:
        if isinstance(value, Kernel):
            self._sources[value.py_func] = value._lines
            return type(value), value._recipe()
        self._sources[value.py_func] = value._parloop_definition.lines
        return type(value), (value.py_func, value.targetoptions)

    def _function(self, function: types.FunctionType) -> Any:
        code = function.__code__
        self._names |= _references.names_in(code)
        text = "".join(self._sources.get(function) or _source.lines_of(function))
        source = self._texts.setdefault(text, text)  # one object is written once
        arguments = (marshal.dumps(code, _MARSHAL_VERSION), function.__module__, source, len(code.co_freevars))
        uses = (_references.globals_of(function), _references.cells_of(function))
        state = (*uses, function.__defaults__, function.__kwdefaults__, function.__name__, function.__doc__)
        return _new_function, arguments, state, None, None, _fill_function

    def _module(self, module: types.ModuleType) -> Any:
        name = module.__name__
        if _is_importable_module(name):
            return _import, (
                name,
                [f"{name}.{part}" for part in sorted(self._names) if f"{name}.{part}" in sys.modules],
            )
        members = {key: value for key, value in vars(module).items() if not key.startswith("__")}
        return types.ModuleType, (name,), members, None, None, _fill_module

    @staticmethod
    def _class(kind: Any) -> Any:
        is_tuple = issubclass(kind, tuple)
        fields, defaults = (kind._fields, tuple(kind._field_defaults.values())) if is_tuple else (None, ())
        arguments = (kind.__module__, kind.__name__, (tuple,) if is_tuple else kind.__bases__, fields, defaults)
        own = (item for item in vars(kind).items() if isinstance(item[1], types.FunctionType | Dispatcher))
        methods = {name: method for name, method in own if method.__module__ == kind.__module__}
        return _new_class, arguments, methods, None, None, _fill_class

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return self._module(value)
        if isinstance(value, Dispatcher | Kernel) and not _is_importable(value):
            return self._compiled(value)
        if isinstance(value, types.FunctionType) and not _is_importable(value):
            return self._function(value)
        if not isinstance(value, type) or _is_importable(value):
            return NotImplemented
        if issubclass(value, BaseException) or hasattr(value, "_field_defaults"):
            return self._class(value)
        cloudpickle = sys.modules.get("cloudpickle")
        return (pickle.loads, (cloudpickle.dumps(value),)) if cloudpickle else NotImplemented


@functools.lru_cache(maxsize=128)
def _unpack(magic: bytes, packed: bytes) -> Any:
    """Dask unpickles a function for every task, and it should be compiled only once."""
    if magic != importlib.util.MAGIC_NUMBER:
        raise pickle.UnpicklingError(
            "this function was pickled by another version of Python: use the same on both sides"
        )
    return pickle.loads(packed)


def reduce_dispatcher(function: Any) -> str | tuple[Any, ...]:
    if _is_importable(function):
        name: str = function.__qualname__
        return name
    file = io.BytesIO()
    _Packer(file).dump(function)
    return _unpack, (importlib.util.MAGIC_NUMBER, file.getvalue())
