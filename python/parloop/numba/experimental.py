"""`jitclass`. Compiled code takes any plain class, so this only compiles the methods and casts the attributes."""

import inspect
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, overload

from .._typing.signatures import NUMBERS, Type, as_type
from ._decorators import njit

T = TypeVar("T")
_ANNOTATED = {int: NUMBERS["int64"], float: NUMBERS["float64"], bool: NUMBERS["bool"], complex: NUMBERS["complex128"]}


def _compiled(member: Any) -> Any:
    if isinstance(member, property):
        return property(_compiled(member.fget), _compiled(member.fset), doc=member.__doc__)
    is_compiled = isinstance(member, types.FunctionType | staticmethod)
    return njit(member) if is_compiled and not inspect.isgeneratorfunction(member) else member


def _set_cast(instance: Any, name: str, value: object) -> None:
    kind = instance._parloop_spec.get(name)
    if kind is None and not isinstance(getattr(type(instance), name, None), property):
        raise AttributeError(f"{type(instance).__name__} has no field {name!r}")
    object.__setattr__(instance, name, kind.cast(value) if kind else value)


def _decorate(plain: Any, spec: Any) -> Any:
    annotations = inspect.get_annotations(plain, eval_str=True)
    fields = {
        name: kind if isinstance(kind, Type) else _ANNOTATED.get(kind, Type("any"))
        for name, kind in annotations.items()
    }
    for name, member in list(vars(plain).items()):
        if (compiled := _compiled(member)) is not member:
            setattr(plain, name, compiled)
    plain._parloop_spec = fields | {name: as_type(kind) for name, kind in dict(spec or ()).items()}
    plain.__setattr__ = _set_cast
    plain.class_type = types.SimpleNamespace(instance_type=Type(plain.__name__))
    return plain


@overload
def jitclass(cls_or_spec: type[T], spec: Any = None) -> type[T]: ...
@overload
def jitclass(
    cls_or_spec: Sequence[Any] | Mapping[str, Any] | None = None, spec: Any = None
) -> Callable[[type[T]], type[T]]: ...
def jitclass(cls_or_spec: Any = None, spec: Any = None) -> Any:
    if isinstance(cls_or_spec, type):
        return _decorate(cls_or_spec, spec)
    return lambda plain: _decorate(plain, spec if cls_or_spec is None else cls_or_spec)
