"""Explicit signatures: choosing one for a call, and casting the arguments and the result to it.

The casts are added to the function's syntax tree, so they also apply when compiled code calls it. In outline:

    def f(a, b):          def f(a, b):
        return a + b  ->      (a, b), result = conform(arguments, (a, b))
                              return conform(result, (a + b,))[0][0]

`conform` is in _prelude/typed.py. `arguments` and `result` are Questions (see questions.py) that this module answers.
"""

import ast
import copy
import functools
import inspect
from typing import Any

import numpy as np

from .._compiler.definition import Definition
from .._compiler.source import Tree
from .._errors import NoMatchError, TypingError
from .._prelude import typed
from .questions import Question, call, name, parameters, placed, with_body
from .signatures import Array, BaseTuple, DictType, Exotic, List, Optional, Scalar, Signature, Type, none, parse, string

# The cost of each kind of conversion. As in Numba, one conversion costs more than any number of milder ones.
EXACT, PROMOTION, SAFE, UNSAFE = 0, 1, 1 << 10, 1 << 20
# The cost of converting a value, and a plan for it. A plan is None to leave the value alone, a dtype to cast it,
# "C" or "F" to check at run time that an array has that layout, or a tuple of plans for a tuple's items.
Match = tuple[int, object]


def _match_numbers(given: np.dtype[Any], wanted: np.dtype[Any]) -> Match | None:
    if given == wanted:
        return EXACT, None if wanted.kind == "b" else wanted
    if np.can_cast(given, wanted):
        return PROMOTION if given.kind == wanted.kind else SAFE, wanted
    return None if given.kind == "c" and wanted.kind != "c" else (UNSAFE, wanted)


def _match_arrays(given: Array, wanted: Array) -> Match | None:
    if (given.dtype, given.ndim) != (wanted.dtype, wanted.ndim):
        return None
    if wanted.layout in (given.layout, "A"):
        return EXACT if given.layout == wanted.layout else SAFE, None
    return UNSAFE, wanted.layout  # a view may be contiguous without the compiler knowing


def _match_all(given: tuple[Type, ...], wanted: tuple[Type, ...]) -> Match | None:
    matches = [match for match in map(_match, given, wanted) if match]
    if not len(given) == len(wanted) == len(matches):
        return None
    return sum(cost for cost, _ in matches), tuple(plan for _, plan in matches)


def _match_lists(given: Type, wanted: Type) -> Match | None:
    """A list is shared with the caller, so its items cannot be cast."""
    same = given == wanted or (_match(given, wanted) and not isinstance(wanted, Scalar))
    return (EXACT, None) if given == none or same else None


def _match(given: Type, wanted: Type) -> Match | None:
    if isinstance(wanted, Optional):
        inner = (EXACT, None) if given.name in ("none", "optional") else _match(given, wanted.type)
        return inner and (inner[0] + SAFE, inner[1])
    if isinstance(given, Scalar) and isinstance(wanted, Scalar):
        return _match_numbers(given.dtype, wanted.dtype)
    if isinstance(given, Array) and isinstance(wanted, Array):
        return _match_arrays(given, wanted)
    if isinstance(given, BaseTuple) and isinstance(wanted, BaseTuple):
        return _match_all(given.types, wanted.types)
    if isinstance(given, List) and isinstance(wanted, List):
        return _match_lists(given.item_type, wanted.item_type)
    if isinstance(wanted, DictType):
        return (EXACT, None) if given.name == "dict" else None
    if wanted.name.startswith("omitted("):
        return UNSAFE, None
    both_opaque = (
        type(given) is Type and type(wanted) in (Type, Exotic) and string not in (given, wanted)
    )  # functions, for instance
    return (EXACT, None) if given == wanted or both_opaque else None


def _is_required(wanted: Type | None) -> bool:
    """Whether a value of this declared type cannot be None."""
    return isinstance(wanted, Scalar | Array | BaseTuple | List)


def _answer_for_result(function: str, wanted: Type | None, given: tuple[Type, ...]) -> object:
    match = (EXACT, None) if wanted is None else _match_all(given, (wanted,))
    if match is None:
        raise TypingError(f"{function}() returns {given[0]}, but its signature says {wanted}")
    return match[1], None


def _answer_for_arguments(function: str, signatures: list[Signature], given: tuple[Type, ...]) -> object:
    matches = [(match, signature) for signature in signatures if (match := _match_all(given, signature.arguments))]
    if not matches:
        accepted = " or ".join(repr(Signature(signature.arguments, None)) for signature in signatures)
        types = ", ".join(map(repr, given))
        raise NoMatchError(f"No matching definition for argument type(s) {types}: {function}() takes {accepted}")
    (_, plan), (_, result) = min(matches, key=lambda pair: pair[0][0])
    return plan, Question(functools.partial(_answer_for_result, function, result), (_is_required(result),))


class _CastReturns(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        value: ast.expr = call(name("<conform>"), name("<result>"), ast.Tuple([node.value or ast.Constant(None)]))
        for _ in range(2):
            value = ast.Subscript(value, ast.Constant(0))
        return placed(ast.Return(value), node)


def _with_casts(tree: Tree) -> Tree:
    body = [placed(ast.Return(tree.body), tree.body)] if isinstance(tree, ast.Lambda) else tree.body
    targets = ast.Tuple([ast.Tuple(parameters(tree)), name("<result>")])
    entry = ast.Assign([targets], call(name("<conform>"), name("<arguments>"), ast.Tuple(parameters(tree))))
    return with_body(tree, [placed(entry, tree), *map(_CastReturns().visit, copy.deepcopy(body))])


def parse_all(signatures: Any) -> list[Signature]:
    return [parse(signature) for signature in (signatures if isinstance(signatures, list) else [signatures])]


def impose(definition: Definition, signatures: list[Signature]) -> None:
    """Makes a definition accept only these signatures, and cast to the one that fits best."""
    code = definition.function.__code__
    count = code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & inspect.CO_VARARGS)
    for signature in signatures:
        if len(signature.arguments) != count:
            raise TypeError(f"{definition.name}() has {count} parameters, which the signature {signature} does not")
    required = tuple(all(_is_required(s.arguments[k]) for s in signatures) for k in range(count))
    question = Question(functools.partial(_answer_for_arguments, definition.name, signatures), required)
    definition.rewrite = _with_casts
    definition.names = {"<conform>": typed.conform, "<arguments>": question}
