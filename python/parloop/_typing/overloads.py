"""Numba's `overload`: compiled code calls an implementation that is picked by the argument types.

A *chooser* is the function that the user decorates with `overload`. It takes the types, and returns the function to
compile or None.
"""

import ast
import copy
import functools
import sys
import types
from collections.abc import Callable
from typing import Any

from .._compiler.definition import Definition, defaults_of
from .._compiler.source import Tree
from .._errors import TypingError, UnsupportedError
from .._prelude import typed
from . import signatures
from .questions import Question, call, name, parameters, placed, with_body
from .signatures import Array, BaseTuple, List, Type

# The (function, chooser) pairs from parloop.numba.extending.overload. The real Numba keeps its own registry.
REGISTERED: list[tuple[object, types.FunctionType]] = []


def _as_ours(given: Type) -> Type:
    """The type to give a chooser, which expects an array's `dtype` to be a type object and not a NumPy dtype."""
    if isinstance(given, Array):
        given = copy.copy(given)
        given.dtype = signatures.as_type(given.dtype)
    return given


def as_numbas(given: Type) -> Any:
    """The real Numba's type object for one of ours."""
    theirs = sys.modules["numba.core.types"]
    if isinstance(given, Array):
        return theirs.Array(as_numbas(signatures.as_type(given.dtype)), given.ndim, given.layout)
    if isinstance(given, BaseTuple):
        return theirs.BaseTuple.from_types([as_numbas(item) for item in given.types])
    if isinstance(given, List):
        return theirs.List(as_numbas(given.item_type))
    known = getattr(theirs, "boolean" if given.name == "bool" else given.name, None)
    if not isinstance(known, theirs.Type):
        raise TypingError(f"an overload cannot be chosen for an argument of the kind {given}")
    return known


def _registered_with_numba(function: object) -> list[types.FunctionType]:
    """The choosers registered with the real Numba, except its own, which depend on its internals."""
    templates = sys.modules.get("numba.core.typing.templates")
    kinds = [kind for value, kind in templates.builtin_registry.globals if value is function] if templates else []
    choosers = [getattr(t, "_overload_func", None) for kind in kinds for t in getattr(kind, "templates", ())]
    return [chooser for chooser in choosers if chooser and not str(chooser.__module__).startswith("numba.")]


def _choose(choosers: list[types.FunctionType], convert: Callable[[Type], Any], given: tuple[Type, ...]) -> object:
    for chooser in choosers:
        code, defaults = chooser.__code__, defaults_of(chooser)
        named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        values = [
            None if kind == signatures.none and defaults.get(parameter, ...) is None else convert(kind)
            for parameter, kind in zip(named, given, strict=False)
        ]
        rest = [convert(item) for kind in given[len(named) :] for item in getattr(kind, "types", ())]
        keywords = dict(zip(named[code.co_argcount :], values[code.co_argcount :], strict=True))
        if (chosen := chooser(*values[: code.co_argcount], *rest, **keywords)) is not None:
            return chosen
    raise TypingError(f"{choosers[0].__name__}() has no implementation for ({', '.join(map(repr, given))})")


def _calling_the_choice(tree: Tree) -> Tree:
    """Replaces a chooser's body by a call that passes all its arguments to the chosen implementation."""
    given = tree.args
    forward = call(call(name("<ask>"), name("<choice>"), ast.Tuple(parameters(tree))))
    forward.args = [name(a.arg) for a in (*given.posonlyargs, *given.args)]
    forward.args += [ast.Starred(name(given.vararg.arg))] if given.vararg else []
    forward.keywords = [ast.keyword(a.arg, name(a.arg)) for a in given.kwonlyargs]
    return with_body(tree, [placed(ast.Return(forward), tree)])


def definition_for(function: object) -> Definition | None:
    """What to compile for a call of an overloaded function, or None if the function has no chooser."""
    ours = [chooser for known, chooser in REGISTERED if known is function]
    choosers = ours or _registered_with_numba(function)
    if not choosers:
        return None
    choose = functools.cache(functools.partial(_choose, choosers, _as_ours if ours else as_numbas))
    definition = Definition(choosers[0], name=getattr(function, "__name__", None))
    definition.original = function
    definition.rewrite = _calling_the_choice
    definition.names = {"<ask>": typed.ask, "<choice>": Question(choose)}
    return definition


def refuse_if_lowered(function: object) -> None:
    """A function that was given a meaning in LLVM's terms must not be compiled from its Python body."""
    lowering = sys.modules.get("numba.core.imputils")
    for emitter, known, _ in lowering.builtin_registry.functions if lowering else ():
        if known is function and not str(emitter.__module__).startswith("numba."):
            raise UnsupportedError(
                f"{getattr(function, '__name__', function)}() is defined by lower_builtin, which only Numba can compile"
            )
