"""The type objects: `float32[:, ::1]`, `Tuple((int64, float64))`, `ListType(int32)` and the rest."""

from typing import TYPE_CHECKING

from .._typing.signatures import NAMES
from .._typing.signatures import Array as Array
from .._typing.signatures import BaseTuple as BaseTuple
from .._typing.signatures import Boolean as Boolean
from .._typing.signatures import Complex as Complex
from .._typing.signatures import Float as Float
from .._typing.signatures import Integer as Integer
from .._typing.signatures import List as List
from .._typing.signatures import NoneType as NoneType
from .._typing.signatures import Number as Number
from .._typing.signatures import Optional as Optional
from .._typing.signatures import Signature as Signature
from .._typing.signatures import Tuple as Tuple
from .._typing.signatures import Type as Type
from .._typing.signatures import UniTuple as UniTuple
from .._typing.signatures import none as none
from .._typing.signatures import string as string
from ._numbers import *  # noqa: F403

bool = boolean  # noqa: F405
void, optional, unicode_type, ListType = none, Optional, string, List


class Omitted(Type):
    """A parameter that keeps its default."""

    def __init__(self, value: object) -> None:
        super().__init__(f"omitted({value!r})")


class FunctionType(Type):
    def __init__(self, signature: Signature) -> None:
        super().__init__(f"function({signature})")


class DictType(Type):
    def __init__(self, key_type: Type, value_type: Type) -> None:
        super().__init__(f"dict({key_type}, {value_type})")


if not TYPE_CHECKING:  # a checker would export only the names that it can read here
    __all__ = ["BaseTuple", "Boolean", "Complex", "DictType", "Float", "FunctionType", "Integer", "NoneType", "Number"]
    __all__ += ["Type", *(name for name in NAMES if name != "bool")]
