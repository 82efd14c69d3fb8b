"""Our versions of Numba's type objects, and a parser for signatures.

A signature is written with the objects, as in `float64(int32[:])`, or as a string of the same text.
"""

import ast
from collections.abc import Iterable
from typing import Any, NamedTuple, overload

import numpy as np

from .._stored import stored


@stored
class Type:
    """A type in a signature. Types are equal if their names are; one with no subclass has nothing but its name."""

    dtype: Any = None  # the NumPy dtype of a number, or of an array's elements
    ndim: int | None = None
    layout: str | None = None
    sample: Any = None  # an example value, for a number or a tuple of numbers

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __call__(self, *arguments: Any) -> "Signature":
        return Signature(tuple(map(as_type, arguments)), self)

    def cast(self, value: Any) -> Any:
        return value


@stored
class Signature(NamedTuple):
    arguments: tuple[Type, ...]
    result: Type | None  # None where it is left to inference

    @property
    def args(self) -> tuple[Type, ...]:
        return self.arguments

    @property
    def return_type(self) -> Type | None:
        return self.result

    def as_type(self) -> Type:
        return Type(f"function({self})")

    def __repr__(self) -> str:
        return f"{self.result or ''}({', '.join(map(repr, self.arguments))})"


@stored
class Scalar(Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.dtype = self._parloop_dtype = np.dtype(name)
        self.bitwidth = 8 * self.dtype.itemsize
        self.sample = self.dtype.type(0)

    def cast(self, value: Any) -> Any:
        if not isinstance(value, int | float | complex | np.number | np.bool_ | np.ndarray):
            raise TypeError(f"cannot cast {type(value).__name__} to {self}")
        return np.asarray(value).astype(self.dtype)[()]

    @overload
    def __call__(self, value: complex | np.generic | np.ndarray[Any, Any], /) -> Any: ...
    @overload
    def __call__(self, *arguments: Any) -> Signature: ...
    def __call__(self, *arguments: Any) -> Any:
        """`float32(1.5)` casts a number, and `float32(int64)` makes a signature."""
        if len(arguments) == 1 and isinstance(arguments[0], int | float | complex | np.generic | np.ndarray):
            return self.cast(arguments[0])
        return super().__call__(*arguments)

    def __getitem__(self, axes: Any) -> "Array":
        axes = axes if isinstance(axes, tuple) else (axes,)
        if not all(axis in (slice(None), slice(None, None, 1)) for axis in axes):
            raise TypeError(f"each axis of an array type is : or ::1, as in {self}[:, ::1]")
        return Array(self, len(axes), "C" if axes and axes[-1].step else "F" if axes and axes[0].step else "A")


@stored
class Boolean(Scalar):
    pass


@stored
class Number(Scalar):
    pass


@stored
class Integer(Number):
    @property
    def signed(self) -> bool:
        return bool(self.dtype.kind == "i")


@stored
class Float(Number):
    pass


@stored
class Complex(Number):
    pass


@stored
class NoneType(Type):
    pass


@stored
class Array(Type):
    def __init__(self, dtype: Any, ndim: int, layout: str, readonly: bool = False, aligned: bool = True) -> None:
        element = as_type(dtype)
        if not isinstance(element, Scalar) or layout not in ("C", "F", "A"):
            raise TypeError(f"an array type takes a type of numbers and 'C', 'F' or 'A', not {dtype} and {layout!r}")
        axes = ["::1" if (layout, k) in (("C", ndim - 1), ("F", 0)) else ":" for k in range(ndim)]
        super().__init__(f"{'readonly ' * readonly}{element}[{', '.join(axes) or '()'}]")
        self.dtype, self.ndim, self.layout, self.mutable = element.dtype, ndim, layout, not readonly


@stored
class BaseTuple(Type):
    def __init__(self, types: Iterable[Any]) -> None:
        self.types = tuple(map(as_type, types))
        self.count = len(self.types)
        super().__init__(f"tuple({', '.join(map(repr, self.types))})")
        samples = tuple(item.sample for item in self.types)
        self.sample = None if any(sample is None for sample in samples) else samples

    def cast(self, value: Any) -> Any:
        items = [kind.cast(item) for kind, item in zip(self.types, value, strict=True)]
        return value._make(items) if hasattr(value, "_make") else tuple(items)


@stored
class Tuple(BaseTuple):
    pass


@stored
class UniTuple(BaseTuple):
    def __init__(self, dtype: Any, count: int) -> None:
        super().__init__([dtype] * count)


@stored
class List(Type):
    def __init__(self, dtype: Any, reflected: bool = False) -> None:
        self.item_type = as_type(dtype)
        super().__init__(f"list({self.item_type})")


@stored
class Optional(Type):
    """A value of the given type, or None. It also describes a parameter that may be left out."""

    def __init__(self, type: Any) -> None:
        self.type = as_type(type)
        super().__init__(f"optional({self.type})")

    def cast(self, value: Any) -> Any:
        return None if value is None else self.type.cast(value)


@stored
class DictType(Type):
    def __init__(self, key_type: Any, value_type: Any) -> None:
        self.key_type, self.value_type = as_type(key_type), as_type(value_type)
        super().__init__(f"dict({self.key_type}, {self.value_type})")


@stored
class CPointer(Type):
    def __init__(self, dtype: Any, name: str = "") -> None:
        self.element: Any = dtype if isinstance(dtype, Type) else as_type(dtype)
        super().__init__(name or f"{self.element}*")


@stored
class Exotic(Type):
    """A record or a time, or an array of them. A signature takes any such value for it, as none can be cast."""

    def __getitem__(self, axes: Any) -> Type:
        return Type(f"array of {self}")


_SCALAR_CLASSES = {"b": Boolean, "i": Integer, "u": Integer, "f": Float, "c": Complex}
# NumPy's name for a type of numbers, then Numba's other names for it.
_SPELLINGS = (
    "bool boolean bool_ b1",
    "int8 i1 char",
    "int16 i2 short",
    "int32 i4 intc",
    "int64 i8 intp int_ long_ longlong ssize_t",
    "uint8 u1 byte uchar",
    "uint16 u2 ushort",
    "uint32 u4 uintc",
    "uint64 u8 uintp uint ulong ulonglong size_t",
    "float32 f4",
    "float64 f8 double",
    "complex64 c8",
    "complex128 c16",
)
NUMBERS: dict[str, Scalar] = {}
for _names in map(str.split, _SPELLINGS):
    NUMBERS |= dict.fromkeys(_names, _SCALAR_CLASSES[np.dtype(_names[0]).kind](_names[0]))

none = NoneType("none")
string = Type("unicode_type")
voidptr = CPointer(NUMBERS["uint8"], "void*")
NAMES: dict[str, Any] = {
    **NUMBERS,
    **{kind.__name__: kind for kind in (Array, Tuple, UniTuple, List, Optional, DictType, CPointer)},
    "voidptr": voidptr,
    "none": none,
    "void": none,
    "string": string,
    "unicode_type": string,
    "optional": Optional,
    "ListType": List,
    "Omitted": lambda default: Type(f"omitted({default!r})"),
}


def is_numbas(value: object) -> bool:
    """Whether the class of a value is, or derives from, one of Numba's own."""
    return any(kind.__module__.startswith("numba.") for kind in type(value).__mro__)


def _from_numba(foreign: Any) -> Type:
    kinds = {kind.__name__ for kind in type(foreign).__mro__}
    if "Type" not in kinds:
        raise TypeError(f"{foreign!r} is not a type")
    if "Array" in kinds and str(foreign.dtype) in NUMBERS:
        return Array(foreign.dtype, foreign.ndim, foreign.layout, not foreign.mutable)
    if "Omitted" in kinds:
        return Type(f"omitted({foreign.value!r})")
    if "BaseTuple" in kinds:
        return Tuple(foreign.types)
    if kinds & {"List", "ListType"}:
        return List(foreign.dtype)
    if "DictType" in kinds:
        return DictType(foreign.key_type, foreign.value_type)
    if "Optional" in kinds:
        return Optional(foreign.type)
    known = NAMES.get(foreign.name)
    return known if isinstance(known, Type) else Type(foreign.name)


def as_type(value: Any) -> Type:
    """A type from one of ours or Numba's, a string, or a NumPy dtype."""
    value = _read(value) if isinstance(value, str) else value
    if isinstance(value, Type):
        return value
    if value is None:
        return none
    if is_numbas(value):
        return _from_numba(value)
    numpys = isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic))
    if numpys and np.dtype(value).name in NUMBERS:
        return NUMBERS[np.dtype(value).name]
    if numpys and np.dtype(value).kind in "mMVSU":
        return Exotic(str(np.dtype(value)))
    raise TypeError(f"{value!r} is not a type: write one such as float64 or int32[:, ::1]")


def _evaluate(node: ast.expr | None) -> Any:
    """Evaluates a signature's text without `eval`. Only the names in NAMES are known."""
    match node:
        case None:
            return None
        case ast.Constant(value):
            return value
        case ast.Name(name) | ast.Attribute(attr=name):
            if name not in NAMES:
                raise TypeError(f"there is no type {name!r}")
            return NAMES[name]
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(_evaluate, items))
        case ast.Slice(start, stop, step):
            return slice(_evaluate(start), _evaluate(stop), _evaluate(step))
        case ast.Subscript(element, axes):
            return _evaluate(element)[_evaluate(axes)]
        case ast.Call(callee, arguments, keywords):
            return _evaluate(callee)(*map(_evaluate, arguments), **{k.arg or "": _evaluate(k.value) for k in keywords})
    raise TypeError(f"{ast.unparse(node)} is not a type")


def _read(text: str) -> Any:
    try:
        return _evaluate(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, TypeError, ValueError) as error:
        raise TypeError(f"cannot read the signature {text!r}: {error.args[0]}") from None


def parse(signature: Any) -> Signature:
    """A signature from a string, a signature object of ours or Numba's, or a tuple of the arguments' types."""
    value = _read(signature) if isinstance(signature, str) else signature
    if hasattr(value, "return_type"):
        result = value.return_type
        return Signature(tuple(map(as_type, value.args)), None if result is None else as_type(result))
    if isinstance(value, tuple | list):
        return Signature(tuple(map(as_type, value)), None)
    if isinstance(signature, str) and isinstance(value, Type):
        return Signature((value,), None)
    raise TypeError(f"{signature!r} is not a signature: write one such as 'float64(float64[:], int64)'")
