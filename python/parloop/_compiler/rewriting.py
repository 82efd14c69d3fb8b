"""Tells the few functions whose syntax must be rewritten from the rest, which then do not pay for rewriter.py."""

import ast
import copy
import types

from .source import Tree

_REWRITTEN = frozenset(
    getattr(ast, kind)
    for kind in "Dict DictComp Set SetComp GeneratorExp Yield YieldFrom Match With Import ImportFrom Global".split()
)


def _needs_rewriting(function: types.FunctionType, tree: Tree) -> bool:
    names = function.__code__.co_names
    has_name = any(
        n in ("super", "dict", "stencil") or (n[0] == "_" and "__" in n[1:] and n[-2:] != "__") for n in names
    )
    return has_name or any(
        type(node) in _REWRITTEN or (type(node) is ast.FunctionDef and node.decorator_list and node is not tree)
        for node in ast.walk(tree)
    )


def rewritten(function: types.FunctionType, tree: Tree) -> Tree:
    if not _needs_rewriting(function, tree):
        return tree
    from .rewriter import Rewriter

    tree = copy.deepcopy(tree)
    result: Tree = ast.fix_missing_locations(Rewriter(function, tree).visit(tree))
    return result
