"""Choosing among a ufunc's signatures, as NumPy does."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._compiler.resolver import Computed
from .._errors import TypingError
from .._runtime import codes
from .._stored import stored

DType = np.dtype[Any]
# An operand's dtype, or the class of a Python number.
Given = DType | type
# NumPy's scalar classes compare by identity; a dtype would equal None. None leaves the type to inference.
Declared = tuple[type | None, ...]
CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")
_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


@stored
class Row(NamedTuple):
    """One signature."""

    inputs: Declared
    outputs: Declared
    as_array: tuple[bool, ...] = ()  # for each input, whether it is declared as an array

    def code(self) -> str:
        sides = ("".join(np.dtype(kind).char if kind else "*" for kind in side) for side in (self.inputs, self.outputs))
        return "->".join(sides)


class Loop(NamedTuple):
    """What the compiled drivers know of a call."""

    name: str
    kernel: object
    ordered: Computed  # a bool
    inputs: Declared
    outputs: Declared
    casting: str  # from the outputs' types to the arrays that the caller passes
    narrowing: str  # from the kernel's value to the output's type


def scalar_class(dtype: Any) -> type:
    dtype = np.dtype(dtype).newbyteorder("=")
    if dtype not in codes.DTYPE_NUMBERS:
        raise TypingError(f"compiled code has no dtype {dtype}")
    kind: type = codes.DTYPES[codes.DTYPE_NUMBERS[dtype]].type
    return kind


def category(given: Given) -> int:
    return _CATEGORIES.get(np.dtype(given).kind, len(_CATEGORIES))


def can_cast(given: Given, target: type | None, casting: Any) -> bool:
    """A Python number fits any type of its own kind or a higher one."""
    if target is None or (isinstance(given, type) and category(given) <= category(np.dtype(target))):
        return True
    return np.can_cast(given, target, casting)


def _first(rows: Sequence[Row], inputs: Sequence[Given], casting: str) -> Row | None:
    fitting = (row for row in rows if all(can_cast(x, t, casting) for x, t in zip(inputs, row.inputs, strict=True)))
    return next(fitting, None)


def _has(kinds: Declared, wanted: Sequence[Any]) -> bool:
    return all(w is None or kind is None or np.dtype(kind) == w for kind, w in zip(kinds, wanted, strict=False))


def choose(
    name: str, rows: Sequence[Row], inputs: Sequence[Given], outputs: Sequence[Given], fixed: Declared, casting: str
) -> Row:
    """The exact signature, else the first that the inputs reach safely. `fixed` holds the types that a caller named."""
    allowed = [row for row in rows if _has(row.inputs + row.outputs, fixed)]
    # Python's numbers adapt to the other operands only if one of those is of as high a kind.
    highest = max((category(x) for x in inputs if not isinstance(x, type)), default=-1)
    adapting = all(category(x) <= highest for x in inputs)
    usual = inputs if adapting else [np.dtype(x) for x in inputs]
    attempts = [(usual, "equiv")] + [(usual, "safe"), (inputs, "safe")] * (casting not in ("no", "equiv"))
    for given, rule in attempts + [(inputs, casting)] * any(fixed):
        if found := _first(allowed, given, rule):
            twins = (row for row in allowed if row.inputs == found.inputs and _has(row.outputs, outputs))
            return next(twins, found)
    described = ", ".join(f"Python {x.__name__}" if isinstance(x, type) else x.name for x in inputs)
    lacking = [k for k, x in enumerate(inputs) if not any(can_cast(x, row.inputs[k], "safe") for row in allowed)]
    cause = f"input {lacking[0]} cannot be cast safely to any of" if lacking else "they cannot be cast to any of"
    raise TypingError(
        f"ufunc '{name}' not supported for the input types ({described}): "
        f"{cause if allowed else 'the requested dtype is in none of'} {', '.join(row.code() for row in rows)}"
    )


def fixed_types(count: int, output_count: int, keywords: dict[str, Any]) -> Declared:
    """The types that `dtype=` or `signature=` names, for each operand."""
    dtype, signature = keywords.get("dtype"), keywords.get("signature")
    if dtype is not None and signature is not None:
        raise TypeError("cannot specify both 'signature' and 'dtype'")
    if signature is None:
        return () if dtype is None else (None,) * count + (scalar_class(dtype),) * output_count
    kinds = tuple(signature.replace("->", "")) if isinstance(signature, str) else signature
    if not isinstance(kinds, tuple) or len(kinds) != count + output_count:
        raise ValueError(f"signature must name {count + output_count} types, as a tuple or a string such as 'dd->d'")
    return tuple(None if kind is None else scalar_class(kind) for kind in kinds)


class Question:
    """Lets compiled code, which can only read attributes, ask for a loop: `question.strong.float32.weak.int64.loop`."""

    def __init__(self, answer: Callable[[tuple[Given, ...]], object], told: tuple[str, ...] = ()) -> None:
        self._answer, self._told = answer, told

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name != "loop":
            return Question(self._answer, (*self._told, name))
        weak = {codes.DTYPES[number].name: kind for kind, number in codes.WEAK_NUMBERS.items()}
        pairs = zip(self._told[::2], self._told[1::2], strict=True)
        return self._answer(tuple(weak[dtype] if how == "weak" else np.dtype(dtype) for how, dtype in pairs))
