"""Exceptions that compiled code catches. frontend/handlers.c does the catching."""

import ast
import builtins
import functools
import types
from typing import Any

from .._compiler import source
from .intrinsics import OnHost, Static, Value, class_of, fields_of, present, python_numbers, refuse
from .structs import Struct

_KEYWORDS: dict[object, tuple[int, tuple[str, ...]]] = {}  # by maker: how many arguments have no name, and the names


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


@functools.cache
def _keyword_maker(kind: type[BaseException], positional: int, names: tuple[str, ...]) -> OnHost:
    def error(*values: object) -> BaseException:
        return kind(*values[:positional], **dict(zip(names, values[positional:], strict=True)))

    error.__annotations__["return"] = kind
    maker = OnHost(error)
    _KEYWORDS[maker] = positional, names
    return maker


@Static
def keyword_error_maker(_: object, kind: Any, positional: int, *names: str) -> OnHost:
    """For a call of an exception's class with keywords: the function that takes their values by position."""
    return _keyword_maker(kind, positional, names)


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


@Static
def _class_of_maker(_: object, maker: object) -> object:
    return _class_made_by(maker)


@Static
def _argument_kept_as(_: object, maker: Any, name: str) -> int:
    """The position of the argument that a class's `__init__` stores as an attribute, or -1."""
    function = _class_made_by(maker).__init__
    if not isinstance(function, types.FunctionType):
        return 0 if maker is StopIteration and name == "value" else -1
    tree = source.tree_of(function)
    positional, keywords = _KEYWORDS.get(maker, (len(tree.args.args), ()))
    names = [parameter.arg for parameter in tree.args.args][: positional + 1]
    names += keywords if len(names) == positional + 1 else ()
    stores = [ast.unparse(n) for n in ast.walk(tree) if isinstance(getattr(n, "ctx", None), ast.Store)]
    statements = list(map(ast.unparse, tree.body if isinstance(tree, ast.FunctionDef) else ()))
    target = f"{names[0]}.{name}"
    kept = (k for k, given in enumerate(names[1:]) if f"{target} = {given}" in statements and given not in stores)
    return next(kept, -1) if stores.count(target) == 1 else -1


def _arguments(error: Value) -> Value:
    if not _keeps_its_arguments(class_of(error)):
        refuse("the args of this exception are not known in compiled code: use str(error)")
    return fields_of(error)


def _attribute(error: Value, name: Value) -> Value:
    position = _argument_kept_as(class_of(error), name)
    if class_of(error) is StopIteration and position == len(fields_of(error)):
        return None
    if not 0 <= position < len(fields_of(error)):
        refuse("compiled code can read only those attributes of an exception that __init__ copies from its arguments")
    return fields_of(error)[position]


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

    def _apply(self, function: Value, k: Value) -> Value:
        """To the exception that has arrived, which is in field `k` or a later one."""
        python_numbers()
        error = fields_of(self)[k]
        if k + 1 < len(fields_of(self)) and error is None:
            return self._apply(function, k + 1)
        return function(present(error))

    def get_args(self) -> Value:
        return self._apply(_arguments, 0)

    def __type__(self) -> Value:
        return self._apply(lambda error: _class_of_maker(class_of(error)), 0)

    def __get_attribute__(self, name: Value) -> Value:
        return self._apply(lambda error: _attribute(error, name), 0)
