"""The type objects: `float32[:, ::1]`, `Tuple((int64, float64))`, `ListType(int32)` and the rest."""

from .._typing.signatures import (
    NAMES,
    BaseTuple,
    Boolean,
    Complex,
    Float,
    Integer,
    NoneType,
    Number,
    Optional,
    Signature,
    Type,
    none,
)

globals().update(NAMES)
void, optional = none, Optional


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


__all__ = ["BaseTuple", "Boolean", "Complex", "DictType", "Float", "FunctionType", "Integer", "NoneType", "Number"]
__all__ += ["Type", *(name for name in NAMES if name != "bool")]
