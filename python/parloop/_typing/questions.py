"""Lets compiled code ask Python to make a decision about types while it is being compiled.

The helpers at the end build the syntax with which matching.py and overloads.py add such questions to a function.
"""

import ast
from collections.abc import Callable, Iterator
from typing import TypeVar

from .._compiler.source import Tree
from .signatures import NUMBERS, Array, List, Tuple, Type, UniTuple, none, string

Node = TypeVar("Node", bound=ast.AST)


def _read(words: Iterator[str]) -> Type | None:
    """Reads one type from the words that describe it. Returns None at the word that ends a tuple."""
    kind = next(words)
    if kind == "scalar":
        return NUMBERS[next(words)]
    if kind == "array":
        element, rank, layout = NUMBERS[next(words)], int(next(words)), next(words)
        return Array(element, rank, layout if layout in ("C", "F") else "A")
    if kind == "list":
        return List(_read(words))
    if kind == "tuple":
        items = list(iter(lambda: _read(words), None))
        return UniTuple(items[0], len(items)) if len(set(items)) == 1 else Tuple(items)
    return None if kind == "end" else {"none": none, "string": string}.get(kind, Type(kind))


class Question:
    """A callback that the compiler reaches by reading attributes, which is all that it can do with a Python object.

    Compiled code describes the types of some values with one attribute for each word, and then reads `answer`, which
    calls the callback with those types. For a float64 and a 2-D C-ordered int32 array, the words are:

        tuple  scalar float64  array int32 2 C  end  answer

    _prelude/typed.py produces the words. `required` says which of the values must not be None.
    """

    def __init__(self, answer: Callable[[tuple[Type, ...]], object], required: tuple[bool, ...] = ()) -> None:
        self._answer = answer
        self._required = required
        self._words: tuple[str, ...] = ()

    def _parloop_reply(self, word: str) -> object:
        if word == "required":
            return self._required
        if word == "answer":
            return self._answer(getattr(_read(iter(self._words)), "types"))  # noqa: B009
        longer = Question(self._answer)
        longer._words = (*self._words, word)
        return longer


def name(text: str) -> ast.Name:
    return ast.Name(text, ast.Load())


def call(function: ast.expr, *arguments: ast.expr) -> ast.Call:
    return ast.Call(function, list(arguments), [])


def parameters(tree: Tree) -> list[ast.expr]:
    given = tree.args
    return [name(a.arg) for a in (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg) if a]


def placed(node: Node, at: ast.AST) -> Node:
    return ast.fix_missing_locations(ast.copy_location(node, at))


def with_body(tree: Tree, body: list[ast.stmt]) -> ast.FunctionDef:
    function = ast.FunctionDef(name=getattr(tree, "name", "<lambda>"), args=tree.args, body=body, decorator_list=[])
    return placed(function, tree)
