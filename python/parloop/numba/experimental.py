"""`jitclass`, which leaves a class to the interpreter."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, overload

from .._errors import UnsupportedError
from . import _ledger

T = TypeVar("T")


@overload
def jitclass(cls_or_spec: type[T], spec: Any = None) -> type[T]: ...
@overload
def jitclass(
    cls_or_spec: Sequence[Any] | Mapping[str, Any] | None = None, spec: Any = None
) -> Callable[[type[T]], type[T]]: ...
def jitclass(cls_or_spec: Any = None, spec: Any = None) -> Any:
    if not isinstance(cls_or_spec, type):
        return jitclass
    _ledger.entry_for(cls_or_spec, "jitclass").fall_back(
        UnsupportedError("classes are not compiled"), _ledger.INTERPRETER
    )
    return cls_or_spec
