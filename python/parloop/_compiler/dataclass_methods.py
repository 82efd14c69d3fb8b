"""The methods that `dataclass` generates have no source, so the same ones are written here."""

import dataclasses
import functools
import types
from typing import Any

from .. import _prelude

_COMPARISONS = {"__eq__": "==", "__lt__": "<", "__le__": "<=", "__gt__": ">", "__ge__": ">="}
_NOT_GIVEN = object()


def _initialiser(owner: Any, names: dict[str, object]) -> list[str]:
    given = {field.name for field in dataclasses.fields(owner)}
    takes = owner.__init__.__code__.co_varnames
    fields = [field for name, field in owner.__dataclass_fields__.items() if name in given or name in takes]
    heads: tuple[list[str], list[str]] = ([], [])
    body = []
    for field in fields:
        name, has_factory = field.name, field.default_factory is not dataclasses.MISSING
        has_default = has_factory or field.default is not dataclasses.MISSING
        names[f"_default_{name}"], names[f"_make_{name}"] = (
            _NOT_GIVEN if has_factory else field.default,
            field.default_factory,
        )
        value = name if field.init else f"_default_{name}"
        if field.init:
            heads[field.kw_only is True].append(f"{name}=_default_{name}" if has_default else name)
        if has_factory:
            value = f"_make_{name}() if {value} is _default_{name} else {value}"
        if name in given and (field.init or has_default):
            body.append(f"    _set_field(_self, {name!r}, {value})")
    if hasattr(owner, "__post_init__"):
        body.append(f"    _self.__post_init__({', '.join(f.name for f in fields if f.name not in given)})")
    parameters = ["_self", *heads[0], *["*"] * bool(heads[1]), *heads[1]]
    return [f"def __init__({', '.join(parameters)}):", *body, "    pass"]


def _values(owner: Any, variable: str, for_hash: bool = False) -> str:
    wanted = [f for f in dataclasses.fields(owner) if (f.hash if for_hash and f.hash is not None else f.compare)]
    return f"({''.join(f'{variable}.{field.name}, ' for field in wanted)})"


@functools.lru_cache(maxsize=1024)
def _written(owner: Any, name: str) -> types.FunctionType:
    names: dict[str, Any] = {"__name__": owner.__module__, "_set_field": _prelude.find("set_field")}
    if name == "__init__":
        lines = _initialiser(owner, names)
    elif name == "__hash__":
        lines = ["def __hash__(self):", f"    return hash({_values(owner, 'self', True)})"]
    else:
        comparison = f"{_values(owner, 'self')} {_COMPARISONS[name]} {_values(owner, 'other')}"
        lines = [
            f"def {name}(self, other):",
            f"    return {comparison} if type(other) is type(self) else NotImplemented",
        ]
    exec(compile("\n".join(lines), f"<dataclass {owner.__qualname__}>", "exec"), names)
    function: types.FunctionType = names[name]
    vars(function)["_parloop_source"] = [f"{line}\n" for line in lines]
    return function


def stand_in(owner: type, name: str) -> types.FunctionType | None:
    """None unless `dataclass` generated this method of the class."""
    code = getattr(vars(owner)[name], "__code__", None)
    is_generated = "__dataclass_fields__" in vars(owner) and code and code.co_filename == "<string>"
    return _written(owner, name) if is_generated and name in ("__init__", "__hash__", *_COMPARISONS) else None
