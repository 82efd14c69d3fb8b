"""The user's classes, as compiled code holds their instances. _prelude/instances.py is the compiled half.

A class's *layout* lists the attributes that a function uses, and how each is held:

| Holding | For an attribute that | Cost |
|---|---|---|
| DIRECT | gets one value, for certain, while the instance is made | none: it is as good as a variable |
| CELL | is also assigned later | a cell, which is a register unless the instance is stored or returned |
| LATE | may be without a value | a cell that holds None, or the value in a tuple |

A layout only grows. When the front end meets a use that it does not allow, the compilation starts again.
"""

import abc
import copy
import dataclasses
import dis
import enum
import functools
import itertools
import sys
import types
import typing
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from .._errors import UnsupportedError
from .._prelude.structs import Copy, Part, original_of
from .._runtime import codes
from . import dataclass_methods
from .choices import Retry
from .passing import Passing

if TYPE_CHECKING:
    from .resolver import Resolver

DIRECT, CELL, LATE = range(3)
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_NEUTRAL_BASES = (object, abc.ABC, typing.Generic, types.SimpleNamespace)
_HOOKS = frozenset(("__new__", "__getattr__", "__getattribute__", "__setattr__", "__del__", "__array__", "__dlpack__"))
_LIBRARIES = frozenset(("numpy", "scipy", "numba", "parloop", *sys.stdlib_module_names)) - {"argparse"}


class Unset:
    """Stands for an attribute that an instance does not have."""

    _parloop_kind = codes.UNSET


UNSET = Unset()


def _own_bases(owner: type) -> list[type]:
    return [base for base in owner.__mro__ if base not in _NEUTRAL_BASES]


def _is_frozen(owner: type) -> bool:
    return bool(getattr(getattr(owner, "__dataclass_params__", None), "frozen", False))


def _is_plain_base(base: type) -> bool:
    allowed = {"__setattr__"} if _is_frozen(base) or hasattr(base, "_parloop_spec") else set()
    is_pythons = base.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE
    is_users = hasattr(base, "_parloop_spec") or str(base.__module__).partition(".")[0] not in _LIBRARIES
    return is_pythons and is_users and not vars(base).keys() & (_HOOKS - allowed)


def is_plain(owner: type) -> bool:
    """Whether instances are nothing but their attributes."""
    if type(owner) not in (type, abc.ABCMeta) or hasattr(owner, "to_numpy") or hasattr(owner, "__wrapper_address__"):
        return False
    bases = _own_bases(owner)
    return all(map(_is_plain_base, bases)) and (bool(bases) or owner is types.SimpleNamespace)


def _assigned_in(function: Any) -> Iterator[str]:
    """The attributes that a method assigns to its first parameter."""
    code = getattr(getattr(function, "py_func", function), "__code__", None)
    instructions = list(dis.get_instructions(code)) if code and code.co_argcount else []
    for before, instruction in itertools.pairwise(instructions):
        loaded = before.argval[-1] if isinstance(before.argval, tuple) and before.argval else before.argval
        if instruction.opname == "STORE_ATTR" and code and loaded == code.co_varnames[0]:
            yield instruction.argval


def _restart(compiler: "Resolver", owner: type) -> NoReturn:
    compiler.passing.struct_classes.pop(owner, None)
    raise Retry(compiler.values.choices)


def _struct_class(passing: Passing, owner: type) -> Any:
    if owner not in passing.struct_classes:
        from .._prelude.instances import Instance

        layout = tuple(passing.layouts.setdefault(owner, {}).items())
        members = {
            "_title": f"{owner.__name__} object",
            "_fields": tuple(f"<{k}>" for k in range(len(layout) + 1)),
            "python_class": owner,
            "__module__": __name__,
            "layout": layout,
            "cells": tuple(k + 1 for k, (_, holding) in enumerate(layout) if holding != DIRECT),
            "is_frozen": _is_frozen(owner),
            "keeps_types": hasattr(owner, "_parloop_export"),  # a structref casts a number to its field's first type
            "method_names": frozenset(n for base in _own_bases(owner) for n, v in vars(base).items() if callable(v)),
        }
        passing.struct_classes[owner] = type(owner.__name__, (Instance,), members)
    return passing.struct_classes[owner]


def struct_class(compiler: "Resolver", owner: type) -> Any:
    """For making an instance. The attributes that the constructor assigns are added at once, which saves attempts."""
    if getattr(owner, "__abstractmethods__", None):
        raise UnsupportedError(f"{owner.__name__} is abstract, so it can have no instance")
    if getattr(owner, "_parloop_export", True) is None:
        raise UnsupportedError(f"{owner.__name__} has a constructor of its own, which only Numba can compile")
    if hasattr(owner, "_parloop_is_numbas"):
        compiler.made_of_numbas.add(owner)
    layout = compiler.passing.layouts.setdefault(owner, {})
    fields = [field.name for field in dataclasses.fields(owner)] if dataclasses.is_dataclass(owner) else []
    fields += [name for base in _own_bases(owner) for name in _assigned_in(vars(base).get("__init__"))]
    if new := [
        name for name in fields if name not in layout and member_kind(compiler, owner, name, None) != "property"
    ]:
        layout.update(dict.fromkeys(new, DIRECT))
        if owner in compiler.passing.struct_classes:
            _restart(compiler, owner)
    return _struct_class(compiler.passing, owner)


def field_of(_: object, kind: Any, name: str) -> tuple[int, int]:
    """An attribute's position among the fields or -1, and how it is held."""
    return next(((k + 1, holding) for k, (known, holding) in enumerate(kind.layout) if known == name), (-1, DIRECT))


def hold_attribute(compiler: "Resolver", owner: type, name: str, holding: int) -> NoReturn:
    layout = compiler.passing.layouts[owner]
    layout[name] = max(holding, layout.get(name, DIRECT))
    _restart(compiler, owner)


def settle_field(compiler: "Resolver", kind: Any, position: int) -> NoReturn:
    hold_attribute(compiler, kind.python_class, kind.layout[position - 1][0], LATE)


def pass_as_instance(compiler: "Resolver", value: object, name: str) -> None:
    """A global object starts as a constant, whose attributes can only be read. This makes it an instance, if it can."""
    owner = type(value)
    if is_plain(owner) and owner not in compiler.passing.layouts and (hasattr(owner, name) or name[:2] != "__"):
        compiler.passing.layouts[owner] = {}
        _restart(compiler, owner)


def _definer(owner: type, name: str, after: type | None = None) -> type | None:
    bases = owner.__mro__[owner.__mro__.index(after) + 1 :] if after in owner.__mro__ else owner.__mro__
    return next((base for base in bases if name in vars(base)), None)


def member_kind(_: object, owner: type, name: str, after: type | None) -> str:
    """What an instance gets from its class under a name. "nothing" is the `__init__` of object."""
    base = _definer(owner, name, after)
    member = vars(base)[name] if base else None
    if base is None or isinstance(member, types.MemberDescriptorType):
        return "missing"
    if base in _NEUTRAL_BASES and name == "__init__":
        return "nothing"
    if isinstance(member, property | classmethod):
        return "property" if isinstance(member, property) else "classmethod"
    if isinstance(member, functools.cached_property):
        return "cached"
    if isinstance(member, staticmethod):
        return "staticmethod"
    if isinstance(getattr(member, "py_func", member), types.FunctionType):
        return "method"
    if hasattr(member, "__get__"):
        raise UnsupportedError(f"{owner.__name__}.{name} is a {type(member).__name__}: make it a method or a property")
    return "value"


def class_member(compiler: "Resolver", owner: type, name: str, after: type | None, accessor: str) -> object:
    """The function or value behind `member_kind`'s answer. `accessor` picks a property's function."""
    base = _definer(owner, name, after)
    assert base
    member = vars(base)[name]
    if written := dataclass_methods.stand_in(base, name):
        return written
    if isinstance(member, functools.cached_property):
        compiler.depend_on(base, name)
        return member.func
    if not isinstance(member, property | classmethod):
        return compiler.attribute(base if after else owner, name)
    compiler.depend_on(base, name)
    return getattr(member, accessor) if isinstance(member, property) else member.__func__


def special_method(compiler: "Resolver", owner: type, name: str) -> tuple[object, ...]:
    """The user's version of a method such as `__add__`, as `Resolver.find` gives it."""
    base = _definer(owner, name)
    if (
        base in (None, *_NEUTRAL_BASES)
        or base.__module__ == "enum"
        or member_kind(compiler, owner, name, None) != "method"
    ):
        return ()
    return (class_member(compiler, owner, name, None, ""),)


def declared_type(_: object, owner: type, name: str) -> object:
    """The dtype to which a jitclass casts a number that is assigned to an attribute, or None."""
    kind = getattr(owner, "_parloop_spec", {}).get(name)
    return getattr(getattr(kind, "type", kind), "_parloop_dtype", None)


def _attribute(instance: object, name: str) -> object:
    """An instance's own attribute, and not one of its class."""
    owner = type(instance)
    if isinstance(getattr(owner, name, None), types.MemberDescriptorType) or not hasattr(instance, "__dict__"):
        return getattr(instance, name, UNSET)
    return vars(instance).get(name, UNSET)


def passed_instance(
    passing: Passing, instance: Any, owner: type, read: Any = _attribute, write: Any = object.__setattr__
) -> Copy:
    """`owner`, `read` and `write` differ from the usual for the real Numba's jitclasses and structrefs."""
    kind = _struct_class(passing, owner)
    hiding = kind.method_names & getattr(instance, "__dict__", {}).keys() - passing.layouts[owner].keys()
    if hiding:  # attributes that hide methods
        passing.layouts[owner] |= dict.fromkeys(sorted(hiding), DIRECT)
        del passing.struct_classes[owner]
        kind = _struct_class(passing, owner)
    fields: list[object] = []
    first_values: list[object] = []
    cells: list[tuple[str, int, object, Part]] = []
    for name, holding in kind.layout:
        value = read(instance, name)
        if holding == DIRECT or (holding == CELL and value is UNSET):
            first_values += [None] * (holding != DIRECT)
            fields.append(value)
            continue
        first_values.append(value if holding == CELL else None if value is UNSET else (value,))
        cells.append((name, holding, value, Part(instance)))
        fields.append(cells[-1][-1])

    def update() -> None:
        for name, holding, before, cell in cells:
            boxed = None if not cell else cell if holding == CELL else cell[0]
            if boxed and boxed[0] is not before:
                write(instance, name, boxed[0])

    return Copy(kind, (Part(instance, [(0, *first_values)]), *fields), update if cells else None)


def instance_of(kind: Any, identity: list[object], *fields: Any) -> object:
    """The object for an instance that leaves compiled code."""
    original = original_of(identity, *(fields[k - 1] for k in kind.cells if fields[k - 1] is not UNSET))
    if original is not None:
        return original
    stale = original_of(identity)
    instance = kind.python_class.__new__(kind.python_class) if stale is None else copy.copy(stale)
    for (name, holding), field in zip(kind.layout, fields, strict=True):
        boxed = None if field is UNSET else (field,) if holding == DIRECT else field if holding == CELL else field[0]
        if boxed:
            object.__setattr__(instance, name, boxed[0])
    return instance._parloop_export() if kind.keeps_types else instance


def is_enumeration(owner: object) -> bool:
    if not isinstance(owner, enum.EnumType):
        return False
    is_strict = getattr(owner, "_boundary_", None) in (enum.STRICT, enum.CONFORM)
    return not issubclass(owner, enum.Flag) or is_strict != issubclass(owner, enum.IntFlag)


@functools.lru_cache(maxsize=1024)
def _member_class(owner: type[enum.Enum]) -> Any:
    from .._prelude.instances import Flags, IntFlags, Member, TextMember

    members = tuple(owner)
    names = {"_title": f"member of {owner.__name__}", "python_class": owner, "members": members, "__module__": __name__}
    base = Flags if issubclass(owner, enum.Flag) else TextMember if issubclass(owner, str) else Member
    for name in (name for name, member in vars(base).items() if name.startswith("__") and callable(member)):
        if getattr(getattr(owner, name, None), "__module__", "enum") != "enum":
            raise UnsupportedError(f"{owner.__name__} has its own {name}(), which compiled code lacks: use its value")
    if issubclass(owner, enum.Flag):
        base = IntFlags if issubclass(owner, int) else base
        return type(owner.__name__, (base,), names | {"every_bit": (~owner(0)).value})
    return type(owner.__name__, (base,), names | {"positions": {id(m): k for k, m in enumerate(members)}})


def passed_member(member: enum.Enum) -> Copy:
    kind = _member_class(type(member))
    return Copy(kind, (member.value if isinstance(member, enum.Flag) else kind.positions[id(member)],))


def flags_class(_: object, owner: type[enum.Enum]) -> Any:
    return _member_class(owner) if issubclass(owner, enum.Flag) else None


def has_int_flags(_: object, owner: type[enum.Enum]) -> bool:
    return issubclass(owner, enum.IntFlag)


def member_at(kind: Any, position: int) -> object:
    return kind.members[position]


def listed_members(_: object, owner: Any, by_value: int) -> tuple[object, ...] | None:
    if not is_enumeration(owner):
        return None
    if by_value and _definer(owner, "_missing_") not in (enum.Enum, enum.Flag):
        raise UnsupportedError(
            f"{owner.__name__} has _missing_(), so compiled code cannot look up its members by value"
        )
    return tuple(owner)


def named_members(_: object, owner: type[enum.Enum]) -> tuple[tuple[str, object], ...]:
    return tuple(owner.__members__.items())


def of_each_member(_: object, owner: type[enum.Enum], name: str) -> tuple[object, ...] | None:
    """None unless the attribute is one that each member has for itself."""
    is_own = name in ("name", "value") or all(name in vars(member) for member in owner)
    return tuple(getattr(member, name) for member in owner) if is_own else None
