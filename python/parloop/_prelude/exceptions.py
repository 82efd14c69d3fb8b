"""Exceptions that compiled code catches. frontend/handlers.c does the catching."""

import builtins
import functools
from typing import Any

from .intrinsics import OnHost, Static, Value, class_of, fields_of, present, refuse
from .structs import Struct


@functools.cache
def _maker(kind: type[BaseException]) -> OnHost:
    def formatted_error(template: str, values: tuple[object, ...]) -> BaseException:
        return kind(template.format(*values))

    formatted_error.__annotations__["return"] = kind
    return OnHost(formatted_error)


@Static
def error_maker(_: object, name: str) -> OnHost:
    """For a check of the front end's: the function that makes its exception from a format and values."""
    return _maker(getattr(builtins, name))


def _class_made_by(maker: Any) -> Any:
    return maker.result if isinstance(maker, OnHost) else maker


@Static
def ancestors_of(_: object, maker: object) -> tuple[type, ...]:
    return tuple(_class_made_by(maker).__mro__)


@Static
def _makes(_: object, maker: object, wanted: object) -> bool:
    return isinstance(wanted, type) and issubclass(_class_made_by(maker), wanted)


@Static
def _keeps_its_arguments(_: object, maker: Any) -> bool:
    return isinstance(maker, type) and all(
        k.__module__ == "builtins" or "__init__" not in vars(k) for k in maker.__mro__
    )


class Caught(Struct):
    """Has a field for each kind of exception that can arrive at a clause. All but one are None."""

    _title = "exception"

    @classmethod
    def to_python(cls, *kinds: BaseException | None) -> BaseException:
        return next(kind for kind in kinds if kind is not None)

    def __is_a__(self, wanted: Value) -> Value:
        found = False
        for k in tuple(range(len(fields_of(self)))):
            error = fields_of(self)[k]
            found |= error is not None and _makes(class_of(present(error)), wanted)
        return found

    def _arguments_from(self, k: Value) -> Value:
        error = fields_of(self)[k]
        if k + 1 < len(fields_of(self)) and error is None:
            return self._arguments_from(k + 1)
        error = present(error)
        if not _keeps_its_arguments(class_of(error)):
            refuse("the args of this exception are not known in compiled code: use str(error)")
        return fields_of(error)

    def get_args(self) -> Value:
        return self._arguments_from(0)
