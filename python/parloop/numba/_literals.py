"""Numba's `literally`, which has a function compiled for each value of an argument."""

import functools
import inspect
import itertools
from typing import Any, TypeVar

import numpy as np

from .._compiler import decorators
from .._errors import LiteralNeeded, UnsupportedError
from .._prelude import typed

T = TypeVar("T")


def literally(x: T) -> T:
    """In compiled code, makes `x` a constant. It may be an integer or a string that was passed in."""
    return x


vars(literally)["_parloop_stand_in"] = typed.literally
_constant = functools.lru_cache(maxsize=None, typed=True)(typed.Constant)


class Specialised:
    """Calls a compiled function with some of its integer arguments as constants: as few as let it compile."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        revealed = typed.revealed

        def with_constants(*args: Any) -> Any:
            return function(*tuple(map(revealed, args)))

        self._signature = inspect.signature(function.py_func)
        self._compiled = decorators.njit(target=options.get("target"), _numba_rules=True)(with_constants)
        self._positions: frozenset[int] = frozenset()

    def _call(self, args: tuple[Any, ...], positions: frozenset[int]) -> Any:
        return self._compiled(*(_as_constant(x) if k in positions else x for k, x in enumerate(args)))

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        bound = self._signature.bind(*args, **keywords)
        bound.apply_defaults()
        if bound.kwargs:
            raise UnsupportedError("a function that needs literally() cannot have keyword-only parameters")
        args = bound.args
        others = [k for k, x in enumerate(args) if _is_integer(x) and k not in self._positions]
        for more in itertools.chain([()], itertools.combinations(others, 1), itertools.combinations(others, 2)):
            try:
                result = self._call(args, positions := self._positions.union(more))
            except LiteralNeeded:
                continue
            self._positions = positions
            return result
        return self._call(args, self._positions.union(others))


def _is_integer(x: object) -> bool:
    return isinstance(x, int | np.integer | np.bool_)


def _as_constant(x: Any) -> object:
    return _constant(x.item() if isinstance(x, np.generic) else x) if _is_integer(x) else x
