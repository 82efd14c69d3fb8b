"""Pickles compiled functions, ufuncs and stencils.

One that the receiver can import goes by name. Any other goes by value: its bytecode, its source and everything that it
uses are packed into an inner pickle. What is written here is a stored format, and _stored.py has the loaders.
"""

import importlib.util
import io
import marshal
import pickle
import sys
import types
from typing import Any

from .._stored import _fill_class, _fill_function, _fill_module, _import, _new_class, _new_function, _unpack
from .._ufuncs.kernel import Kernel
from . import references, source
from .dispatcher import Dispatcher
from .snapshot import Snapshot


def _marshalled(code: types.CodeType) -> bytes:
    """Equal functions must give equal bytes, for the receiver's cache.

    Marshal's formats after the second depend on reference counts. From Python 3.14, code holds slices, which only a
    later format has. A fresh copy of the code then has the same counts each time.
    """
    if sys.version_info < (3, 14):
        return marshal.dumps(code, 2)
    return marshal.dumps(marshal.loads(marshal.dumps(code)))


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


class _Packer(pickle.Pickler):
    """Writes the inner pickle. Functions, modules and classes that the receiver cannot import go by value."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._texts: dict[str, str] = {}
        self._names: set[str] = set()
        self._frozen: Snapshot = {}

    def _compiled(self, value: Any) -> Any:
        self._frozen |= (value._kernel if isinstance(value, Kernel) else value)._parloop_definition.snapshot
        if isinstance(value, Kernel):
            return type(value), value._recipe()
        return Dispatcher, (value.py_func, value.targetoptions)

    def _function(self, function: types.FunctionType) -> Any:
        code = function.__code__
        self._names |= references.names_in(code)
        text = "".join(source.lines_of(function))
        text = self._texts.setdefault(text, text)  # share one string, so that pickle writes each file once
        arguments = (_marshalled(code), function.__module__, text, len(code.co_freevars))
        names, cells, frozen = references.globals_of(function), references.cells_of(function), self._frozen
        uses = (
            {name: frozen.get((function, name), value) for name, value in names.items()},
            {k: frozen.get((function, code.co_freevars[k]), value) for k, value in cells.items()},
        )
        state = (*uses, function.__defaults__, function.__kwdefaults__, function.__name__, function.__doc__)
        return _new_function, arguments, state, None, None, _fill_function

    def _module(self, module: types.ModuleType) -> Any:
        name = module.__name__
        if _is_importable_module(name):
            # The function may use `package.part`, which the receiver then has to import too.
            parts = (f"{name}.{part}" for part in sorted(self._names))
            return _import, (name, [part for part in parts if part in sys.modules and not part.startswith("parloop._")])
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


def reduce_dispatcher(function: Any) -> str | tuple[Any, ...]:
    if _is_importable(function):
        name: str = function.__qualname__
        return name
    file = io.BytesIO()
    _Packer(file).dump(function)
    return _unpack, (importlib.util.MAGIC_NUMBER, file.getvalue())
