"""Notices a function that is compiled again and again, and why."""

import collections
import types
import weakref
from collections.abc import Hashable

from .times import duration

# A function's first few types are no mistake, nor are a few functions from one factory.
MANY_COMPILATIONS, MANY_DECORATIONS = 5, 10


class _Made:
    """The functions that one `def` has made and that were compiled."""

    def __init__(self) -> None:
        self.functions: weakref.WeakSet[types.FunctionType] = weakref.WeakSet()
        self.count, self.seconds = 0, 0.0


_made: weakref.WeakKeyDictionary[types.CodeType, _Made] = weakref.WeakKeyDictionary()


class Compilations:
    """Those of one compiled function."""

    def __init__(self, function: types.FunctionType) -> None:
        self._function = function
        self._count, self._seconds = 0, 0.0
        self._signature: tuple[str, ...] = ()
        self._constants: dict[str, Hashable] = {}
        self._causes: collections.Counter[tuple[str, bool]] = collections.Counter()  # a name, and whether a parameter's

    def add(self, signature: tuple[str, ...], constants: dict[str, Hashable], seconds: float) -> None:
        """`constants` tells apart the values of the globals that were compiled in, by name."""
        code = self._function.__code__
        if signature != self._signature:
            pairs = zip(code.co_varnames, signature, self._signature, strict=False)
            self._causes.update((name, True) for name, new, old in pairs if new != old)
        else:
            self._causes.update(
                (name, False) for name, new in constants.items() if self._constants.get(name, new) != new
            )
        self._signature, self._constants = signature, constants
        self._count += 1
        self._seconds += seconds
        if self._function not in (made := _made.setdefault(code, _Made())).functions:
            made.functions.add(self._function)
            made.count += 1
            made.seconds += seconds

    def hint(self) -> str | None:
        function, made = f"{self._function.__name__}()", _made.get(self._function.__code__)
        if made and made.count >= MANY_DECORATIONS:
            return (
                f"{function} has been defined and compiled {made.count} times, which took {duration(made.seconds)}. "
                "Define it once, outside any function or loop, and pass what varies as arguments."
            )
        for (name, is_parameter), changes in self._causes.most_common(1):
            if changes + 1 < MANY_COMPILATIONS:
                break
            fact = f"{function} has been compiled {self._count} times, which took {duration(self._seconds)}"
            if is_parameter:
                return (
                    f"{fact}: the type of '{name}' keeps changing. Each dtype, layout, length of a tuple, string and "
                    "function is a type of its own. Pass arrays of one dtype and layout, and numbers."
                )
            return f"{fact}: '{name}' keeps changing, and must be a constant. Pass the numbers that vary as arguments."
        return None
