"""The type objects: `float32[:, ::1]`, `Tuple((int64, float64))`, `ListType(int32)` and the rest."""

import abc
from typing import TYPE_CHECKING

import numpy as np

from .._typing.signatures import NAMES, as_type
from .._typing.signatures import Array as Array
from .._typing.signatures import BaseTuple as BaseTuple
from .._typing.signatures import Boolean as Boolean
from .._typing.signatures import Complex as Complex
from .._typing.signatures import CPointer as CPointer
from .._typing.signatures import DictType as DictType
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
from .._typing.signatures import voidptr as voidptr
from ._numbers import *  # noqa: F403

bool = boolean  # noqa: F405
void, optional, unicode_type, ListType = none, Optional, string, List


def NPDatetime(unit: str) -> Type:
    return as_type(np.dtype(f"M8[{unit}]"))


def NPTimedelta(unit: str) -> Type:
    return as_type(np.dtype(f"m8[{unit}]"))


class Omitted(Type):
    """A parameter that keeps its default."""

    def __init__(self, value: object) -> None:
        super().__init__(f"omitted({value!r})")


class Literal(Type):
    """The type of a constant, which an overload may ask for."""

    literal_value: object


class IntegerLiteral(Literal, Integer):
    def __init__(self, value: int) -> None:
        Integer.__init__(self, "int64")
        self.name, self.literal_value = f"Literal[int]({value})", value


class BooleanLiteral(Literal, Boolean):
    def __init__(self, value: object) -> None:
        Boolean.__init__(self, "bool")
        self.name, self.literal_value = f"Literal[bool]({value})", value


class StringLiteral(Literal):
    def __init__(self, value: str) -> None:
        super().__init__(f"Literal[str]({value})")
        self.literal_value = value


class DType(Type):
    """The type of a dtype."""

    def __init__(self, dtype: Type) -> None:
        super().__init__(f"dtype({dtype})")
        self.dtype = dtype


class NumberClass(Type):
    """The type of a class such as `np.float32`."""

    def __init__(self, instance_type: Type) -> None:
        super().__init__(f"class({instance_type})")
        self.dtype = self.instance_type = instance_type


class FunctionType(Type):
    def __init__(self, signature: Signature) -> None:
        super().__init__(f"function({signature})")


class DeferredType(Type):
    """For a jitclass that refers to itself. Attributes that are not numbers need no declared type here."""

    def __init__(self) -> None:
        super().__init__("deferred")

    def define(self, kind: Type) -> None:
        pass


class WrapperAddressProtocol(abc.ABC):
    """A C function that compiled code can call."""

    @abc.abstractmethod
    def __wrapper_address__(self) -> int: ...
    @abc.abstractmethod
    def signature(self) -> Signature: ...


if not TYPE_CHECKING:  # a checker would export only the names that it can read here
    __all__ = ["BaseTuple", "Boolean", "Complex", "Float", "FunctionType", "Integer", "NoneType", "Number"]
    __all__ += ["BooleanLiteral", "DType", "IntegerLiteral", "Literal", "NumberClass", "StringLiteral"]
    __all__ += ["Type", "WrapperAddressProtocol", *(name for name in NAMES if name != "bool")]
