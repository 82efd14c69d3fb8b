"""What both kinds of ufunc show to callers and to other libraries."""

import inspect
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .._devices.array import DeviceArray
from . import loops, operands
from .kernel import Kernel
from .loops import Declared, Given, Loop, Row

KEYWORDS = frozenset({"dtype", "signature", "casting", "order", "subok"})


class UFunc(Kernel):
    nin: int
    nout: int
    identity: Any
    signature: str | None = None

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, {"error_model": "numpy"} | options if options.get("_numba_rules") else options)
        code = self.py_func.__code__
        if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) or not code.co_argcount:
            raise TypeError(f"{self.__name__}() must name each of its parameters, and have at least one")
        self._rows: tuple[Row, ...] = ()
        self._seen: dict[str, None] = {}
        self._chosen: dict[object, tuple[Loop, Row]] = {}

    @property
    def nargs(self) -> int:
        return self.nin + self.nout

    @property
    def types(self) -> list[str]:
        """The signatures in NumPy's letters or, if none were listed, those of the calls from Python so far."""
        return [row.code() for row in self._rows] or list(self._seen)

    @property
    def ntypes(self) -> int:
        return len(self.types)

    def __repr__(self) -> str:
        return f"<compiled ufunc {self.__qualname__}>"

    def _note_types(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if not self._rows:
            sides = ("".join(np.dtype(operands.type_of(x)).char for x in side) for side in (inputs, outputs))
            self._seen["->".join(sides)] = None

    def _inferred_row(self, inputs: Sequence[Given], fixed: Declared, casting: str) -> Row:
        """Without signatures, `dtype=` also converts the inputs that can be, so that it sets the arithmetic."""
        fixed = fixed or (None,) * self.nargs
        for k, (given, kind) in enumerate(zip(inputs, fixed, strict=False)):
            if loops.category(given) > loops.category(complex) or not loops.can_cast(given, kind, casting):
                raise TypeError(f"ufunc '{self.__name__}' not supported for input {k}, of dtype {np.dtype(given)}")
        result = fixed[-1] if self.signature is None else None
        implied = (result if loops.can_cast(given, result, casting) else None for given in inputs)
        return Row(tuple(kind or other for kind, other in zip(fixed, implied, strict=False)), fixed[self.nin :])

    def _choose(
        self,
        inputs: tuple[Given, ...],
        outputs: tuple[Given, ...] = (),
        fixed: Declared = (),
        casting: str = "same_kind",
    ) -> tuple[Loop, Row]:
        key = (inputs, tuple(map(type, inputs)), outputs, fixed, casting)  # a dtype equals its Python class
        if (found := self._chosen.get(key)) is None:
            if casting not in loops.CASTINGS:
                raise ValueError(f"casting must be one of {', '.join(loops.CASTINGS)}, not {casting!r}")
            if self._rows:
                row = loops.choose(self.__name__, self._rows, inputs, outputs, fixed, casting)
            else:
                row = self._inferred_row(inputs, fixed, casting)
            narrowing = "unsafe" if self._rows else casting
            loop = Loop(self.__name__, self._kernel, self._ordered, row.inputs, row.outputs, casting, narrowing)
            found = self._chosen[key] = (loop, row)
        return found

    def _choose_for(self, inputs: Sequence[Any], outputs: Sequence[Any], keywords: dict[str, Any]) -> tuple[Loop, Row]:
        given = tuple(map(operands.type_of, inputs))
        passed = () if any(x is None for x in outputs) else tuple(x.dtype for x in outputs)
        if not keywords:
            return self._choose(given, passed)
        fixed = loops.fixed_types(self.nin, self.nout, keywords)
        return self._choose(given, passed, fixed, keywords.get("casting", "same_kind"))

    def _split(
        self, args: tuple[Any, ...], keywords: dict[str, Any], allowed: Collection[str]
    ) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """The inputs, and an output or None for each. `out` is taken from the keywords."""
        if not self.nin <= len(args) <= self.nargs:
            counts = f"from {self.nin} to {self.nargs}" if self.nout else self.nin
            raise TypeError(f"{self.__name__}() takes {counts} positional arguments but {len(args)} were given")
        outputs = args[self.nin :]
        if "out" in keywords:
            if outputs:
                raise TypeError("cannot specify 'out' as both a positional and keyword argument")
            outputs = self._outputs(keywords.pop("out"))
        for name in keywords:
            if name not in allowed:
                raise TypeError(f"{self.__name__}() got an unexpected keyword argument {name!r}")
        if keywords.get("order") not in (None, "C", "F", "A", "K"):
            raise ValueError(f"order must be one of 'C', 'F', 'A' or 'K', not {keywords['order']!r}")
        return args[: self.nin], outputs + (None,) * (self.nout - len(outputs))

    def _outputs(self, out: Any) -> tuple[Any, ...]:
        if not isinstance(out, tuple) and self.nout != 1 and out is not None:
            raise TypeError("'out' must be a tuple of arrays")
        if isinstance(out, tuple) and len(out) != self.nout:
            raise ValueError("The 'out' tuple must have exactly one entry per ufunc output")
        return out if isinstance(out, tuple) else (out,) * self.nout

    def _delegate(
        self, method: str, inputs: tuple[Any, ...], outputs: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        """The answer of an operand that overrides ufuncs, or NotImplemented if none does."""
        others = operands.overriders((*inputs, *outputs, keywords.get("where")))
        if not others:
            return NotImplemented
        keywords = keywords | {"out": outputs} if any(x is not None for x in outputs) else keywords
        for other in others:
            if type(other).__array_ufunc__ is None:
                raise TypeError(f"operand '{type(other).__name__}' does not support ufuncs (__array_ufunc__=None)")
        for other in others:
            if (result := other.__array_ufunc__(self, method, *inputs, **keywords)) is not NotImplemented:
                return result
        names = ", ".join(repr(type(other).__name__) for other in others)
        raise TypeError(f"operand type(s) all returned NotImplemented from __array_ufunc__ of {self.__name__}: {names}")

    def _finish(self, result: Any, k: int, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Output `k`, which the call allocated, in the order and of the class that the caller expects."""
        if keywords.get("order") in ("C", "F") and type(result) is not DeviceArray and result.ndim:
            result = np.asarray(result, order=keywords["order"])
        context = (self, inputs, k) if self.signature is None else None
        return operands.wrapped(result, context, inputs) if keywords.get("subok", True) else result
