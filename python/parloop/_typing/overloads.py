"""Numba's `overload`: compiled code calls an implementation that is picked by the argument types.

A *chooser* is the function that the user decorates with `overload`. It takes the types, and returns the function to
compile or None. A function may have several, each with its own parameters, so a call compiles as this would:

    def f(*args, x=ABSENT, y=ABSENT):            # every name that any chooser has
        return choose(call, args, (x, y))(args, (x, y))

`choose` describes the values to Python, and gets back a function that passes those given to the implementation.
"""

import ast
import contextlib
import importlib
import inspect
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .._compiler.definition import Definition
from .._compiler.source import Tree
from .._errors import TypingError, UnsupportedError
from .._prelude import typed
from .descriptions import Reading, readings
from .questions import call, name, placed


class Chooser(NamedTuple):
    function: Any
    prefer_literal: bool


# Each function with a chooser from parloop.numba.extending.overload. The real Numba keeps its own registry.
REGISTERED: list[tuple[object, Chooser]] = []


def choosers_in_numba(function: object) -> list[Chooser]:
    """The choosers registered with the real Numba, except its own, which depend on its internals."""
    templates = sys.modules.get("numba.core.typing.templates")
    kinds = [kind for value, kind in templates.builtin_registry.globals if value is function] if templates else []
    overloads = [t for kind in kinds for t in getattr(kind, "templates", ()) if hasattr(t, "_overload_func")]
    choosers = [Chooser(t._overload_func, t.prefer_literal) for t in overloads]
    return [chooser for chooser in choosers if not str(chooser.function.__module__).startswith("numba.")]


def _generated(like: types.FunctionType, header: str, result: ast.expr, names: dict[str, object]) -> Definition:
    """A function with these parameters that returns `result`. Messages show it at the place of `like`."""

    def rewrite(tree: Tree) -> Tree:
        function = ast.parse(f"def generated({header}): pass").body[0]
        assert isinstance(function, ast.FunctionDef)
        function.body = [ast.Return(result)]
        for node in ast.walk(function):
            ast.copy_location(node, tree)
        return placed(function, tree)

    definition = Definition(types.FunctionType(like.__code__, like.__globals__, like.__name__, None, like.__closure__))
    definition.rewrite, definition.names = rewrite, names
    return definition


class _Compiled:
    """Compiled code can call this, whatever overloads the definition's function has."""

    def __init__(self, definition: Definition) -> None:
        self._parloop_definition = definition

    def __call__(self) -> None:
        raise RuntimeError("this exists only in compiled code")


class _Forwarder(_Compiled):
    """Compiled code calls this with the two tuples of arguments, and it calls an implementation."""

    def __init__(self, chooser: Chooser, chosen: object, keywords: dict[str, int]) -> None:
        self.chosen = chosen
        forward = call(name("<chosen>"), ast.Starred(name("args")))
        forward.keywords = [
            ast.keyword(key, ast.Subscript(name("named"), ast.Constant(k))) for key, k in keywords.items()
        ]
        callee = _Compiled(Definition(chosen)) if isinstance(chosen, types.FunctionType) else chosen
        super().__init__(_generated(chooser.function, "args, named", forward, {"<chosen>": callee}))


def _asks_for_literals(chosen: object) -> bool:
    """Whether an implementation may be no more than a request to be chosen again, for literal types."""
    return "literally" in getattr(getattr(chosen, "__code__", None), "co_names", ())


class _Overloaded:
    """A function's choosers, and what they have chosen during one compilation."""

    def __init__(self, choosers: list[Chooser], types_module: str) -> None:
        self.choosers = choosers
        self.names = list(dict.fromkeys(key for chooser in choosers for key in _keywords_of(chooser.function)))
        self._types = importlib.import_module(types_module)
        self._chosen: dict[object, _Forwarder | None] = {}

    def _arguments(self, reading: Reading, description: Iterable[object]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        words: Any = iter(description)
        positional = tuple(reading.read(words) for _ in range(next(words)))
        return positional, {key: reading.read(words) for key in self.names if next(words)}

    def _try(self, chooser: Chooser, positional: tuple[Any, ...], named: dict[str, Any]) -> _Forwarder | None:
        key = (chooser, positional, *named.items())
        if key not in self._chosen:
            chosen = chooser.function(*positional, **named)
            places = {key: self.names.index(key) for key in named}
            self._chosen[key] = None if chosen is None else _Forwarder(chooser, chosen, places)
        return self._chosen[key]

    def choose(self, description: tuple[object, ...]) -> _Forwarder:
        """A chooser that raises has declined, as it may only have been shown the wrong reading."""
        failure: Exception | None = None
        for chooser in self.choosers:
            fitting: list[_Forwarder] = []
            for reading in readings(self._types, chooser.prefer_literal):
                positional, named = self._arguments(reading, description)
                if not _accepts(chooser.function, positional, named):
                    break
                try:
                    fitting += filter(None, [self._try(chooser, positional, named)])
                except Exception as error:
                    failure = failure or error
                if fitting and (reading.literal or not _asks_for_literals(fitting[-1].chosen)):
                    break
            if fitting:
                return fitting[-1]
        positional, named = self._arguments(Reading(self._types, False, False), description)
        given = ", ".join([*map(str, positional), *(f"{key}={kind}" for key, kind in named.items())])
        cause = f": it raised {failure!r}" if failure else ""
        raise TypingError(f"{self.choosers[0].function.__name__}() has no implementation for ({given}){cause}")


def _keywords_of(function: types.FunctionType) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


def _accepts(function: Callable[..., object], positional: tuple[Any, ...], named: dict[str, Any]) -> bool:
    with contextlib.suppress(TypeError):
        inspect.signature(function).bind(*positional, **named)
        return True
    return False


def definition_for(function: object) -> Definition | None:
    """What to compile for a call of an overloaded function, or None if the function has no chooser."""
    ours = [chooser for known, chooser in REGISTERED if known is function]
    choosers = ours or choosers_in_numba(function)
    if not choosers:
        return None
    overloaded = _Overloaded(choosers, "parloop.numba.types" if ours else "numba.core.types")
    arguments = name("_parloop_args"), ast.Tuple(list(map(name, overloaded.names)))
    body = call(call(name("<choose>"), name("<call>"), *arguments), *arguments)
    names = {"<choose>": typed.choose_overload, "<call>": typed.Description(overloaded.choose)}
    definition = _generated(choosers[0].function, ", ".join(["*_parloop_args", *overloaded.names]), body, names)
    definition.function.__kwdefaults__ = dict.fromkeys(overloaded.names, typed.ABSENT)
    definition.name, definition.original = getattr(function, "__name__", definition.name), function
    return definition


def refuse_if_lowered(function: object) -> None:
    """A function that was given a meaning in LLVM's terms must not be compiled from its Python body."""
    lowering = sys.modules.get("numba.core.imputils")
    for emitter, known, _ in lowering.builtin_registry.functions if lowering else ():
        if known is function and not str(emitter.__module__).startswith("numba."):
            raise UnsupportedError(
                f"{getattr(function, '__name__', function)}() is defined by lower_builtin, which only Numba can compile"
            )
