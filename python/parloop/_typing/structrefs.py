"""The real Numba's structrefs, which compiled code sees as instances of a plain class.

Their fields lie in Numba's memory, so small functions that Numba compiles read and write them. Methods that were
registered for their types are not found here, and a function that calls one goes to Numba.
"""

import functools
import importlib
from typing import Any

from .._compiler import classes
from .._compiler.passing import Passing
from .._prelude.structs import Copy
from . import overloads, signatures


def is_proxy(value: object) -> bool:
    return hasattr(type(value), "_numba_box_")


def _defined(lines: list[str], name: str) -> Any:
    names: dict[str, Any] = {"__name__": "structref"}
    exec(compile("\n".join(lines), "<structref>", "exec"), names)
    vars(names[name])["_parloop_source"] = [f"{line}\n" for line in lines]
    return names[name]


@functools.lru_cache(maxsize=1024)
def _accessor(statement: str) -> Any:
    return importlib.import_module("numba.core.decorators").njit(_defined(["def f(s, x):", f"    {statement}"], "f"))


@functools.lru_cache(maxsize=256)
def mirror(proxy: type) -> type:
    """It can be called only if the proxy has the constructor that `define_proxy` gives."""
    members: dict[str, Any] = {"_parloop_spec": {}, "_parloop_export": None, "__module__": "structref"}
    for chooser, _ in overloads.choosers_in_numba(proxy):
        if "struct_typeclass" in chooser.__globals__:
            fields = chooser.__code__.co_varnames[: chooser.__code__.co_argcount]
            lines = [f"def __init__(_self, {', '.join(fields)}):", *(f"    _self.{name} = {name}" for name in fields)]
            members["__init__"] = _defined(lines, "__init__")
            members["_parloop_export"] = functools.partialmethod(_export, proxy, fields)
    return type(proxy.__name__, (), members)


def _export(instance: object, proxy: type, fields: tuple[str, ...]) -> object:
    from .numba_objects import as_theirs

    base = importlib.import_module("numba.experimental.structref").StructRefProxy
    return base.__new__(proxy, *(as_theirs(getattr(instance, name), None) for name in fields))


def copy_of(value: Any, passing: Passing) -> Copy:
    from .numba_objects import as_theirs

    kinds = value._numba_type_.field_dict
    values = _accessor(f"return ({''.join(f's.{name}, ' for name in kinds)})")(value, None)
    found = dict(zip(kinds, values, strict=True))

    def read(_: object, name: str) -> object:
        return _our_type(kinds[name]).cast(found[name]) if name in found else classes.UNSET

    def write(_: object, name: str, new: object) -> None:
        _accessor(f"s.{name} = x")(value, as_theirs(new, kinds[name]))

    return classes.passed_instance(passing, value, mirror(type(value)), read, write)  # type: ignore[arg-type]


_our_type = functools.lru_cache(maxsize=1024)(signatures.as_type)
